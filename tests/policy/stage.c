#include "stage.h"

#include <heddle/policy.h>
#include <heddle/sim.h>
#include <stdio.h>

static int do_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

static double seconds_of(const heddle_call *call, int worker)
{
    const role *which = heddle_pointer_of(call, 0);
    while (worker > 0 && (worker >= STAGE_WORKERS || which->seconds[worker] == 0))
        worker--;
    return which->seconds[worker];
}

const heddle_codelet act =
    HEDDLE_CODELET(.name = "act", .cpu = do_nothing, .cuda = do_nothing, .seconds = seconds_of);
const heddle_codelet other_act =
    HEDDLE_CODELET(.name = "other act", .cpu = do_nothing, .cuda = do_nothing, .seconds = seconds_of);

static void note(const heddle_call *call, double start, double seconds, void *user)
{
    (void)seconds;
    (void)user;
    role *which = heddle_pointer_of(call, 0);
    which->worker = heddle_worker_of(call);
    which->start = start;
}

static heddle_runtime *open_named(const char *name, const heddle_policy *own, const char *options)
{
    char all[1024];
    snprintf(all, sizeof all, "env=off models=off policy='%s' simulate=%s", name, options);
    const heddle_setup setup = HEDDLE_SETUP(.options = all, .policy = own);
    heddle_runtime *rt;
    assert_ok(heddle_start_with(&rt, &setup));
    assert_ok(heddle_watch(rt, note, NULL));
    return rt;
}

heddle_runtime *open_stage(const char *policy, const char *options)
{
    return open_named(policy, NULL, options);
}

heddle_runtime *open_stage_with(const heddle_policy *own, const char *options)
{
    return open_named(own->name, own, options);
}

double close_stage(heddle_runtime *rt)
{
    assert_ok(heddle_wait(rt));
    double makespan = heddle_now(rt);
    assert_ok(heddle_stop(rt));
    return makespan;
}

heddle_data edge(heddle_runtime *rt, double delay)
{
    return heddle_vector(rt, NULL, (size_t)(delay * (1 << 20)), 1);
}

int policy_count(void)
{
    int count = 0;
    while (heddle_policy_at(count))
        count++;
    return count;
}
