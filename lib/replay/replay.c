#include "replay/replay.h"

#include "base/first_error.h"
#include "replay/fusion.h"
#include "run/handover.h"

#include <string.h>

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
        bool is_datum = i < count && values[i].type && values[i].type < HEDDLE_ARG_INT;
        if (i < count && recorded->type && (is_datum ? HEDDLE_ARG_READ : values[i].type) != recorded->type)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "value %zu is not of the type that was recorded", i);
        region->values[i] = i < count ? values[i] : *recorded;
    }
    return 0;
}

/* A handle of another runtime must not pass for one that a memo knows. */
static uint64_t datum_at(const heddle_region *region, size_t parameter)
{
    const heddle_data *data = &region->values[parameter].as.data;
    if (region->recorded_values.at[parameter].type != HEDDLE_ARG_READ)
        return 0;
    return data->runtime == region->rt->graph.runtime ? data->serial : UINT64_MAX;
}

static bool has_the_data(const heddle_region *region, const hd_variant *variant)
{
    for (size_t i = 0; i < region->recorded_values.count; i++)
        if (variant->data[i] != datum_at(region, i))
            return false;
    return true;
}

/* Puts the variant for these data first. If there is none, the one that was used longest ago makes way. */
static hd_variant *choose_variant(heddle_region *region)
{
    hd_variant *first = region->variants, *found = first;
    while (found < first + HD_VARIANTS - 1 && !has_the_data(region, found))
        found++;
    if (!has_the_data(region, found)) {
        found->memo.complete = false;
        for (size_t i = 0; i < region->recorded_values.count; i++)
            found->data[i] = datum_at(region, i);
    }
    if (found != first) {
        hd_variant chosen = *found;
        memmove(first + 1, first, (size_t)(found - first) * sizeof *first);
        *first = chosen;
    }
    return first;
}

static int make_call(hd_submitter *by, const hd_recorded *call)
{
    switch (call->action) {
    case HD_DO_SUBMIT:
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
    hd_first_error first = {0};
    hd_fusion_retire(region, region->variants);
    hd_memo_begin(by, &region->variants->memo);
    for (const hd_recorded *call = region->calls.at; call < end; call++)
        for (heddle_arg *arg = call->args; arg < call->args + call->count; arg++) {
            if (arg->reserved >> 8)
                arg->as = region->values[(arg->reserved >> 8) - 1].as;
            if (arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED)
                hd_memo_include(by, arg->as.data);
        }
    for (int closing = 0; closing < 2; closing++)
        for (const hd_recorded *call = region->calls.at; call < end; call++) {
            int status = !closing                        ? make_call(by, call)
                         : call->action >= HD_DO_RESTART ? hd_graph_close_reduction(by, call->args->as.data)
                                                         : 0;
            if (status)
                hd_first_error_keep(&first, refuse(by, status));
        }
    hd_memo_end(by, !first.status);
    return hd_first_error_raise(&first);
}

static int replay(hd_submitter *by, heddle_region *region, hd_capture_wait *wait)
{
    hd_variant *variant = choose_variant(region);
    if (!hd_memo_holds(by, &variant->memo))
        return infer(by, region);
    if (!variant->tried_fusing)
        variant->fusion = hd_fuse(by, region);
    variant->tried_fusing = true;
    hd_set(region->is_fused, variant->fusion != NULL, relaxed);
    int status = variant->fusion ? hd_fusion_submit(by, region, wait)
                                 : hd_memo_replay(by, &variant->memo, region->values);
    if (status)
        refuse(by, hd_fail_within(status, "a replay was refused"));
    return status;
}

/* A replay changes the accesses that are parameters, under a lock that is not held here. */
void hd_follow_region_homes(heddle_region *region, const heddle_arg *values, size_t count)
{
    hd_runtime *rt = region->rt;
    unsigned waits = hd_load(rt->waits, relaxed) + 1;
    hd_follow_homes(rt, values, count);
    if (!hd_load(rt->follows_homes, relaxed) || hd_load(region->followed, acquire) == waits)
        return;
    hd_follow_homes(rt, region->recorded_values.at, region->recorded_values.count);
    for (const hd_recorded *call = region->calls.at; call < region->calls.at + region->calls.count; call++)
        for (const heddle_arg *arg = call->args; arg < call->args + call->count; arg++)
            if (!(arg->reserved >> 8))
                hd_follow_homes(rt, arg, 1);
    hd_set(region->followed, waits, release);
}

int hd_replay(hd_submitter *by, heddle_region *region, const heddle_arg *values, size_t count,
              hd_capture_wait *wait)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    int status = take_values(region, values, count);
    return status ? refuse(by, hd_fail_within(status, "a replay was refused")) : replay(by, region, wait);
}
