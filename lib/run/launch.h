/* The one place where bodies are called: on a core, on a lane, or on whichever thread for a prompt task. */
#ifndef HD_LAUNCH_H
#define HD_LAUNCH_H

#include "dispatch/place.h"

/* Turns what a body returned into a status, and reports a failure. */
int hd_explain_body(hd_runtime *rt, hd_task *task, int returned);

static inline int hd_body_status(hd_runtime *rt, hd_task *task, int returned)
{
    return hd_likely(!returned && hd_load(task->skip_status, relaxed) != HEDDLE_BAD_ARGUMENT)
               ? 0
               : hd_explain_body(rt, task, returned);
}

/* Check mode: hashes what a task only reads, and afterwards fails it if that has changed. */
int hd_check_before(hd_runtime *rt, hd_task *task, int memory);
int hd_check_after(hd_runtime *rt, hd_task *task, int memory);

/* For each task of a launch, before it. It gives a failure that it has reported, or 0. */
static inline int hd_prepare_launch(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    if (hd_unlikely(rt->policy.table->started))
        hd_tell_started(worker, task);
    return hd_unlikely(rt->options.check) ? hd_check_before(rt, task, worker->info.memory) : 0;
}

/* Gives what the body returned. On its own, it is for a body that runs as a part of another task. */
static inline int hd_call_bodies(heddle_call *const *calls, size_t count, double seconds)
{
    hd_device *device = calls[0]->device;
    return device->driver->launch(device, HD_LANE_COMPUTE + calls[0]->lane, calls, count, seconds);
}

/* Runs or enqueues one task, or a batch, which is predicted to take `seconds`. It gives a failure that it has
 * reported, or 0. */
HD_INLINE int hd_launch_bodies(heddle_sched *s, heddle_call *const *calls, size_t count, double seconds)
{
    const heddle_worker_info *where = &calls[0]->device->info;
    hd_task *first = calls[0]->task;
    hd_frame frame;
    hd_error_clear();
    hd_enter(s, &frame,
             where->kind == HEDDLE_CPU || where->features & HEDDLE_SIMULATED ? HD_IN_BODY : HD_IN_DEVICE_BODY,
             calls[0], first->thread);
    int returned = hd_call_bodies(calls, count, seconds);
    hd_leave(s, &frame);
    int status = hd_body_status(s->rt, first, returned);
    for (size_t i = 1; i < count && !status; i++)
        status = hd_body_status(s->rt, calls[i]->task, 0);
    return status;
}

#endif
