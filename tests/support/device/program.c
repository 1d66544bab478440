/* What a test's program calls: starting on a rig, and the ready-made bodies. */
#include "rig.h"

#include "run/lane.h"

int test_rig_start_with(test_rig *rig, heddle_runtime **rt, const heddle_setup *setup)
{
    const hd_driver *drivers[] = {&rig->driver, NULL};
    return hd_start_with_drivers(rt, setup, drivers);
}

int test_rig_start(test_rig *rig, heddle_runtime **rt, const char *options)
{
    const heddle_setup setup = HEDDLE_SETUP(.options = options);
    return test_rig_start_with(rig, rt, &setup);
}

void test_stage_in(heddle_runtime *rt, size_t piece_bytes, size_t chunk_bytes)
{
    rt->runtime->store.staging_queue.piece_bytes = piece_bytes;
    rt->runtime->store.staging_queue.chunk_bytes = chunk_bytes;
}

void test_bundle_eagerly(heddle_runtime *rt)
{
    for (int w = 0; w < heddle_worker_count(rt); w++)
        if (rt->runtime->workers[w].lanes)
            rt->runtime->workers[w].lanes->bundle_share = HD_MOST_BATCHED;
}

size_t test_launch_size(const heddle_call *call)
{
    hd_lane *lane = &call->runtime->runtime->workers[call->worker].lanes->at[call->lane];
    return hd_launch_at(lane, hd_placement_of(call->task)->launch)->count;
}

int test_body(heddle_call *call)
{
    return test_enqueue(call, call->codelet->cpu);
}

int test_body_with_status(heddle_call *call)
{
    return test_status(call) ? test_body(call) : HEDDLE_NO_MEMORY;
}

int test_batch_body(heddle_call *const *calls, size_t count)
{
    int status = 0;
    for (size_t i = 0; i < count && !status; i++)
        status = test_body(calls[i]);
    return status;
}
