/* A simulation that the program moves on from one decision to the next. */
#include "api/block.h"
#include "dispatch/place.h"
#include "run/service.h"

#include <heddle/sim.h>

typedef struct decider {
    bool (*decide)(heddle_sched *s, void *user);
    void *user;
} decider;

static bool must_stop(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)patient;
    const decider *asked = goal->context;
    heddle_sched s = {.rt = rt};
    bool goes_on = hd_call_as_policy(&s, asked->decide, asked->user);
    hd_flush(&s);
    return !goes_on || hd_ended(rt) == hd_graph_submitted(&rt->graph);
}

int heddle_drive(heddle_runtime *handle, bool (*decide)(heddle_sched *s, void *user), void *user)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (status || (status = hd_check_can_block(&caller, INFINITY, __func__)))
        return hd_refuse(&caller, status);
    if (!decide)
        return hd_refuse(&caller, heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_drive needs a function"));
    if (!caller.rt->simulation)
        return hd_refuse(&caller, heddle_fail(HEDDLE_UNSUPPORTED, "heddle_drive needs a simulation"));
    decider asked = {decide, user};
    return hd_block_until(
        caller.rt,
        &(hd_goal){.reached = must_stop, .context = &asked, .what = __func__, .seconds = INFINITY});
}
