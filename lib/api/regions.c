/* The public calls that record, replay and forget regions. */
#include "api/block.h"
#include "api/window.h"
#include "replay/capture.h"
#include "replay/fusion.h"
#include "replay/record.h"
#include "replay/replay.h"

static void unregister_temporaries(const heddle_region *region)
{
    for (size_t i = 0; i < region->temporaries.count; i++)
        if (!heddle_describe(&region->rt->handle, region->temporaries.at[i], NULL, NULL))
            heddle_unregister_async(&region->rt->handle, region->temporaries.at[i]);
}

/* This also runs when a C++ exception leaves the callback. */
static void end_recording(heddle_region **unfinished)
{
    if (!*unfinished)
        return;
    hd_self.innermost = (*unfinished)->frame.outer;
    unregister_temporaries(*unfinished);
    hd_free_region(*unfinished);
}

static int record(const hd_caller *caller, heddle_region **recorded, int (*submit)(void *user), void *user)
{
    __attribute__((cleanup(end_recording))) heddle_region *region = calloc(1, sizeof *region);
    if (!region)
        return hd_no_memory();
    region->rt = caller->rt;
    region->older_data = hd_graph_latest_datum(&caller->rt->graph);
    region->frame = (hd_frame){
        .outer = caller->self->innermost, .rt = caller->rt, .region = region, .kind = HD_RECORDING};
    caller->self->innermost = &region->frame;
    int status = submit(user);
    if (status || (status = hd_complete_region(region)))
        return status;
    caller->self->innermost = region->frame.outer;
    hd_lock_take(&caller->rt->graph.takeover_lock);
    hd_list_append(&caller->rt->regions, &region->link);
    hd_unlock(&caller->rt->graph.takeover_lock);
    *recorded = region;
    region = NULL;
    return 0;
}

int heddle_record(heddle_runtime *handle, heddle_region **recorded, int (*submit)(void *user), void *user)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (recorded)
        *recorded = NULL;
    if (!status && (!recorded || !submit))
        return hd_refuse(
            &caller,
            heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_record() needs a place for the region, and a function"));
    return status ? hd_refuse(&caller, status) : record(&caller, recorded, submit, user);
}

static bool is_past(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)rt, (void)patient;
    return hd_capture_is_past(goal->context);
}

static void await_capture(hd_runtime *rt, hd_capture_wait *wait)
{
    if (!wait->region)
        return;
    hd_block_until(rt,
                   &(hd_goal){.reached = is_past, .context = wait, .what = "a replay", .seconds = INFINITY});
    hd_forbid_captures(rt);
}

int heddle_replay(heddle_runtime *handle, heddle_region *region, const heddle_arg *values, size_t count)
{
    hd_caller caller;
    hd_submission sub;
    hd_list dead = {0};
    hd_capture_wait wait = {0};
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (status)
        return hd_refuse(&caller, status);
    if (!region || region->rt != caller.rt)
        return hd_refuse(&caller,
                         heddle_fail(HEDDLE_BAD_HANDLE, "the region is null, or belongs to another runtime"));
    if (caller.scope->body)
        return hd_refuse(&caller,
                         heddle_fail(HEDDLE_BAD_CONTEXT, "a region cannot be replayed as a body's children"));
    hd_follow_region_homes(region, values, count);
    hd_submission_open(&sub, caller.rt, caller.scope, caller.self, NULL);
    hd_pass_window(&caller, &sub, hd_load(region->is_fused, relaxed) ? 1 : region->calls.count, true);
    sub.sched.wakes_at_once = true;
    hd_graph_lock_takeover(&sub.by);
    status = hd_replay(&sub.by, region, values, count, &wait);
    hd_fusions_sweep(region, &dead);
    hd_set(sub.intake->by_program, sub.by.shard->next_serial - 1, relaxed);
    status = hd_submission_close(&sub, status);
    hd_fusions_free(&dead);
    await_capture(caller.rt, &wait);
    return status;
}

int heddle_forget(heddle_runtime *handle, heddle_region *region)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (!status && region && region->rt != caller.rt)
        status = heddle_fail(HEDDLE_BAD_HANDLE, "the region belongs to another runtime");
    if (status || !region)
        return status;
    unregister_temporaries(region);
    hd_forget_region(region);
    return 0;
}
