/* Finds a worker its next task. */
#ifndef HD_TAKE_H
#define HD_TAKE_H

#include "dispatch/runtime.h"

hd_task *hd_take(hd_worker *worker);
/* Only a child, for a core whose body waits or that has no room for other tasks. `awaited` may be NULL. */
hd_task *hd_take_child(hd_worker *worker, const hd_scope *awaited, bool thorough);
/* Whether hd_take() might succeed. It reads everything afresh, for a worker that is about to sleep. */
bool hd_work_visible(hd_worker *worker);
bool hd_work_offered(hd_worker *worker); /* likewise, without stealing */
/* Whether hd_take_child() might, in the same way. */
bool hd_child_work_visible(hd_worker *worker, const hd_scope *awaited);

/* The workers from `from` up to `to` places after some worker, going round. A list of these ends with zeros.
 */
typedef struct hd_victims {
    int from, to;
} hd_victims;

static inline hd_worker *hd_worker_after(const hd_worker *worker, int places)
{
    int index = worker->index + places, count = worker->rt->machine.worker_count;
    return &worker->rt->workers[index < count ? index : index - count];
}

/* The other workers, nearest first, if the policy steals that way; else, or without memory, NULL. */
const hd_victims *hd_rank_victims(hd_worker *worker);

#endif
