/* A body that waits keeps its worker, which runs the body's descendants meanwhile. */
#ifndef HD_HELP_H
#define HD_HELP_H

#include "dispatch/children.h"
#include "run/family.h"
#include "run/launch.h"
#include "run/service.h"

/* Returns once `scope`, the body's own or a group in it, has at most `most` tasks in flight. With
 * `may_give_up` it also returns, with false, when they cannot move until the body does. */
bool hd_help_until(hd_worker *worker, hd_scope *scope, uint32_t most, bool may_give_up);

/* A bare child has no data to stage and no successors to release, so its parent runs it much like a call. */
HD_INLINE void hd_run_bare_child(hd_worker *worker, hd_scope *body, hd_task *task)
{
    heddle_call call = {.runtime = &worker->rt->handle,
                        .task = task,
                        .codelet = task->codelet,
                        .device = worker->device,
                        .worker = worker->index};
    int status = hd_launch_bodies(&worker->sched, (heddle_call *[]){&call}, 1, 0);
    hd_bump(worker->run, 1);
    if (hd_unlikely(status || (task->extended && (!hd_is_spent(task->children) ||
                                                  worker->spare_scope_count >= HD_MOST_SPARE_SCOPES)))) {
        hd_body_over(&worker->sched, task, status);
        hd_flush(&worker->sched);
        return;
    }
    if (task->extended)
        hd_keep_spare_scope(worker, task->children);
    hd_set(task->successors, 0, release);
    hd_bump(worker->children_ended, 1);
    body->uncounted--;
}

/* The short way through a body's wait. Gives whether it has got all the body's children to their end. */
HD_INLINE bool hd_run_bare_children(hd_worker *worker, hd_scope *body)
{
    hd_runtime *rt = worker->rt;
    while ((uint32_t)hd_own_count(body)) {
        bool is_free = !worker->staged.first && !hd_is_paused(rt) && !hd_load(rt->gangs, relaxed);
        hd_task *task = hd_likely(is_free) ? hd_take_bare_child(worker, body) : NULL;
        if (!task)
            return false;
        if (hd_unlikely(hd_load(task->skip_status, relaxed))) {
            hd_add_child(&worker->sched, task, NULL);
            return false;
        }
        hd_run_bare_child(worker, body, task);
    }
    return true;
}

#endif
