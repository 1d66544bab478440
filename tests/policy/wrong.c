/* A plug-in that is wrong in the way that its option `fault` says. Built with OTHER_VERSION it is for another
 * interface, and with NOT_A_PLUGIN it is none. */
#include <heddle/policy.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool commits(const heddle_sched *s, const char *fault)
{
    return strcmp(heddle_sched_option(s, "fault"), fault) == 0;
}

static void ready(heddle_sched *s, heddle_job *job)
{
    int *seen = heddle_sched_state(s);
    bool now = ++*seen == 40; /* late enough that the smaller graphs pass */
    if (now && commits(s, "lose"))
        return;
    if (now && commits(s, "crash"))
        raise(SIGKILL); /* sanitizers would catch a real one */
    if (now && commits(s, "exit"))
        _Exit(0);
    while (now && commits(s, "loop"))
        heddle_sched_random(s);
    if (commits(s, "chatter"))
        puts("placing");
    if (now && commits(s, "twice"))
        heddle_place(s, job, HEDDLE_SHARED, 0);
    if (commits(s, "incapable"))
        heddle_place(s, job, heddle_worker_count(heddle_sched_runtime(s)) - 1, 0);
    else
        heddle_place(s, job, now && commits(s, "nowhere") ? 1000 : HEDDLE_SHARED, 0);
}

static const heddle_option options[] = {{"fault", "none", "what to do wrong"}, {0}};

#ifdef NOT_A_PLUGIN
#define heddle_plugin something_else
#endif
#ifdef OTHER_VERSION
#undef HEDDLE_POLICY_INTERFACE
#define HEDDLE_POLICY_INTERFACE 99
#endif

const heddle_policy heddle_plugin =
    HEDDLE_POLICY(.name = "wrongdoer", .summary = "breaks a rule", .options = options,
                  .state_size = sizeof(int), .ready = ready);
