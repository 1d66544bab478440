/* `heddle policy check`: runs each seed in a process of its own, so that a crash or a loop is a finding. */
#include "kit.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum fault { LOST, TWICE, INCAPABLE, BROKEN_RULE, WRONG_RESULT, CRASH, LOOP, FAULTS, NO_FAULT };

static const struct {
    const char *name;
    const char *sign; /* in the core's message */
} faults[FAULTS] = {
    {"lost task", "still holds"}, {"double placement", "twice"}, {"incapable worker", "cannot run"},
    {"broken rule", NULL},        {"failed run", NULL},          {"crash", NULL},
    {"endless loop", NULL}};

/* A policy that sleeps for ever uses no processor time, so it gets this many times as much on the clock. */
enum { WALL_CLOCK_FACTOR = 5 };

/* The child writes it in shared memory. */
typedef struct verdict {
    bool started, finished;
    int status;
    char message[1024];
} verdict;

typedef struct finding {
    int64_t count;
    trial first;
    char message[1024];
} finding;

typedef struct check {
    const char *policy;
    int64_t timeout, tried;
    bool here;
    verdict *verdict;
    finding findings[FAULTS];
} check;

static void run_trial(const check *c, const trial *which)
{
    c->verdict->status = trial_run(which, c->policy, &c->verdict->started);
    snprintf(c->verdict->message, sizeof c->verdict->message, "%s", heddle_error());
    c->verdict->finished = true;
}

static _Noreturn void be_child(const check *c, const trial *which)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGPROF, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = c->timeout}, NULL);
    alarm((unsigned)(c->timeout * WALL_CLOCK_FACTOR));
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what the policy prints must not spoil the JSON */
    run_trial(c, which);
    fflush(stdout);
    _exit(0);
}

static enum fault fault_in(const verdict *said)
{
    if (said->status != HEDDLE_POLICY_FAULT)
        return said->status ? WRONG_RESULT : NO_FAULT;
    enum fault fault = LOST;
    while (faults[fault].sign && !strstr(said->message, faults[fault].sign))
        fault++;
    return fault;
}

static enum fault judge_ending(const check *c, int ending)
{
    char *message = c->verdict->message;
    size_t room = sizeof c->verdict->message;
    if (c->verdict->finished)
        return fault_in(c->verdict);
    if (!WIFSIGNALED(ending)) {
        snprintf(message, room, "the process exited with status %d", WEXITSTATUS(ending));
        return CRASH;
    }
    if (WTERMSIG(ending) == SIGPROF)
        snprintf(message, room, "no end after %" PRId64 " s of processor time", c->timeout);
    else if (WTERMSIG(ending) == SIGALRM)
        snprintf(message, room, "it hangs: no end after %" PRId64 " s", c->timeout * WALL_CLOCK_FACTOR);
    else
        snprintf(message, room, "signal %d (%s)", WTERMSIG(ending), strsignal(WTERMSIG(ending)));
    return WTERMSIG(ending) == SIGPROF || WTERMSIG(ending) == SIGALRM ? LOOP : CRASH;
}

/* False, with errno, if no process could be made. */
static bool try_seed(const check *c, const trial *which, enum fault *fault)
{
    int ending = 0;
    *c->verdict = (verdict){0};
    if (c->here) {
        run_trial(c, which);
    } else {
        fflush(NULL);
        pid_t child = fork();
        if (child == 0)
            be_child(c, which);
        if (child < 0 || waitpid(child, &ending, 0) < 0)
            return false;
    }
    *fault = judge_ending(c, ending);
    return true;
}

static json_t *describe(const check *c, bool passed)
{
    json_t *list = json_array();
    for (int fault = 0; fault < FAULTS; fault++) {
        const finding *found = &c->findings[fault];
        if (found->count > 0)
            json_array_append_new(list,
                                  json_pack("{ss sI sI ss si so}", "fault", faults[fault].name, "seed",
                                            (json_int_t)found->first.seed, "count", (json_int_t)found->count,
                                            "machine", found->first.machine, "tasks", found->first.tasks,
                                            "message", command_json_text(found->message)));
    }
    return json_pack("{so sb sI so}", "policy", command_json_text(c->policy), "passed", passed, "seeds",
                     (json_int_t)c->tried, "faults", list);
}

static void print_finding(const check *c, enum fault fault)
{
    const finding *found = &c->findings[fault];
    printf("%s: %s with seed %" PRIu64 " (%" PRId64 " of %" PRId64 " seeds)\n  %s\n  %d tasks on %s%s\n"
           "  reproduce: heddle policy check %s --seed %" PRIu64 ", and add --here under a debugger\n",
           c->policy, faults[fault].name, found->first.seed, found->count, c->tried, found->message,
           found->first.tasks, found->first.machine,
           found->first.simulated ? "" : "; these are real threads, so it may take several tries", c->policy,
           found->first.seed);
}

static int report(const check *c, const command_line *line)
{
    bool passed = true;
    for (enum fault fault = LOST; fault < FAULTS; fault++) {
        passed = passed && c->findings[fault].count == 0;
        if (c->findings[fault].count > 0 && !command_wants_json(line))
            print_finding(c, fault);
    }
    if (command_wants_json(line) && command_print_json(describe(c, passed)) != EXIT_OK)
        return EXIT_RUN_FAILED;
    if (passed && !command_wants_json(line))
        printf("%s: passed %" PRId64 " seeded graphs and machines\n", c->policy, c->tried);
    return passed ? EXIT_OK : EXIT_RUN_FAILED;
}

static int try_seeds(check *c, const command_line *line, int64_t first, int64_t seeds)
{
    /* Each loop costs the whole timeout, so the first one ends the check. */
    for (enum fault fault = NO_FAULT; c->tried < seeds && fault != LOOP;) {
        trial which = trial_of((uint64_t)(first + c->tried));
        if (!try_seed(c, &which, &fault))
            return command_fail(EXIT_RUN_FAILED, "cannot run a process: %s", strerror(errno));
        if (c->tried == 0 && c->verdict->finished && !c->verdict->started)
            return command_fail(EXIT_BAD_INPUT, "%s", c->verdict->message);
        if (fault != NO_FAULT && c->findings[fault].count++ == 0) {
            c->findings[fault].first = which;
            memcpy(c->findings[fault].message, c->verdict->message, sizeof c->verdict->message);
        }
        c->tried++;
        command_progress("seeds", (uint64_t)(fault == LOOP ? seeds : c->tried), (uint64_t)seeds);
    }
    return report(c, line);
}

int policy_check(const command_line *line, const char *policy)
{
    check c = {.policy = policy, .timeout = 3, .here = command_value(line, "here")};
    int64_t first = 1, seeds = command_value(line, "seed") ? 1 : 200;
    if (!command_number(line, "seed", 0, INT64_MAX / 2, &first) ||
        !command_number(line, "seeds", 1, INT32_MAX, &seeds) ||
        !command_number(line, "timeout", 1, 86400, &c.timeout))
        return EXIT_BAD_INPUT;
    signal(SIGCHLD, SIG_DFL);
    c.verdict = mmap(NULL, sizeof *c.verdict, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (c.verdict == MAP_FAILED)
        return command_fail(EXIT_RUN_FAILED, "out of host memory");
    int status = try_seeds(&c, line, first, seeds);
    munmap(c.verdict, sizeof *c.verdict);
    return status;
}
