/* Runs the tasks that need no worker, on whichever thread makes them ready. One that has to wait for room
 * or a copy goes to the service worker. */
#ifndef HD_SERVICE_H
#define HD_SERVICE_H

#include "dispatch/runtime.h"

/* Runs one of the runtime's own tasks, or a prompt one. */
void hd_serve(heddle_sched *s, hd_task *task);
void hd_flush_slowly(heddle_sched *s);

/* The loop that makes a thread's wake-ups and empties its `to_run`. Call it with no lock held. */
static inline void hd_flush(heddle_sched *s)
{
    if (hd_unlikely(s->to_run.first || s->has_wakes))
        hd_flush_slowly(s);
}

/* The same for a public call that was made within `frame`, which may be NULL. A callback or a prompt body
 * leaves its tasks to the loop that called it, so that no chain of them grows the stack. */
static inline void hd_flush_within(heddle_sched *s, const hd_frame *frame)
{
    if (hd_unlikely(s->to_run.first) && frame &&
        (frame->kind == HD_IN_CALLBACK || (frame->kind == HD_IN_BODY && frame->call->worker < 0)))
        hd_list_splice(&frame->sched->to_run, &s->to_run);
    hd_flush(s);
}

#endif
