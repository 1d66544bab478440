#include "replay/replay.h"

#include "replay/fusion.h"
#include "run/handover.h"

static int refuse(hd_submitter *by, int status)
{
    return hd_scope_fail(&by->graph->scopes, by->scope, by->thread, status);
}

static int take_values(heddle_region *region, const heddle_arg *values, size_t count)
{
    if (count > region->recorded_values.count || (count && !values))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%zu values were given, and the region has %zu parameters",
                           count, region->recorded_values.count);
    for (size_t i = 0; i < region->recorded_values.count; i++) {
        const heddle_arg *recorded = &region->recorded_values.at[i];
        if (i < count && recorded->type && values[i].type != recorded->type)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "value %zu is not of the type that was recorded", i);
        region->values[i] = i < count ? values[i] : *recorded;
    }
    return 0;
}

static int make_call(hd_submitter *by, const heddle_region *region, const hd_recorded *call)
{
    switch (call->action) {
    case HD_DO_SUBMIT:
        for (heddle_arg *arg = call->args; arg < call->args + call->count; arg++)
            if (arg->reserved >> 8)
                arg->as.integer = region->values[(arg->reserved >> 8) - 1].as.integer;
        return hd_graph_submit(by, call->codelet, call->args, call->count);
    case HD_DO_DISCARD:
        return hd_graph_discard(by, call->args->as.data);
    default:
        return hd_graph_begin_reduction(by, call->args->as.data, call->action == HD_DO_ACCUMULATE,
                                        call->codelet, call->combine);
    }
}

/* A refusal does not stop the later calls, as it would not outside a region. */
static int infer(hd_submitter *by, heddle_region *region)
{
    const hd_recorded *end = region->calls.at + region->calls.count;
    int first_error = 0;
    hd_fusion_retire(region);
    hd_memo_begin(by, &region->memo);
    for (const hd_recorded *call = region->calls.at; call < end; call++)
        for (const heddle_arg *arg = call->args; arg < call->args + call->count; arg++)
            if (arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED)
                hd_memo_include(by, arg->as.data);
    for (int closing = 0; closing < 2; closing++)
        for (const hd_recorded *call = region->calls.at; call < end; call++) {
            int status = !closing                        ? make_call(by, region, call)
                         : call->action >= HD_DO_RESTART ? hd_graph_close_reduction(by, call->args->as.data)
                                                         : 0;
            if (status)
                refuse(by, first_error = status);
        }
    hd_memo_end(by, !first_error);
    return first_error;
}

static int replay(hd_submitter *by, heddle_region *region, hd_capture_wait *wait)
{
    if (!hd_memo_holds(by, &region->memo))
        return infer(by, region);
    if (!region->tried_fusing)
        region->fusion = hd_fuse(by, region);
    region->tried_fusing = true;
    hd_set(region->is_fused, region->fusion != NULL, relaxed);
    int status = region->fusion ? hd_fusion_submit(by, region, wait)
                                : hd_memo_replay(by, &region->memo, region->values);
    if (status)
        refuse(by, hd_fail_within(status, "a replay was refused"));
    return status;
}

void hd_follow_region_homes(heddle_region *region)
{
    hd_runtime *rt = region->rt;
    unsigned waits = hd_load(rt->waits, relaxed) + 1;
    if (!hd_load(rt->follows_homes, relaxed) || hd_load(region->followed, acquire) == waits)
        return;
    for (size_t i = 0; i < region->calls.count; i++)
        hd_follow_homes(rt, region->calls.at[i].args, region->calls.at[i].count);
    hd_set(region->followed, waits, release);
}

int hd_replay(hd_submitter *by, heddle_region *region, const heddle_arg *values, size_t count,
              hd_capture_wait *wait)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    int status = take_values(region, values, count);
    return status ? refuse(by, hd_fail_within(status, "a replay was refused")) : replay(by, region, wait);
}
