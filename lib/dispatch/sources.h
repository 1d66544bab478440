/* Looks at the queues that a worker takes from. */
#ifndef HD_SOURCES_H
#define HD_SOURCES_H

#include "dispatch/runtime.h"

static inline void hd_consider_source(const hd_worker *worker, hd_queue *queue, hd_queue **best, double *key)
{
    double front = hd_queue_best(queue, worker->info.kind);
    if (front < *key) {
        *key = front;
        *best = queue;
    }
}

/* The one with the lowest key in front, or NULL. */
static inline hd_queue *hd_best_source(const hd_worker *worker, double *key)
{
    hd_queue *best = NULL;
    *key = INFINITY;
    for (int i = 0; i < HD_SOURCES; i++)
        hd_consider_source(worker, worker->sources[i], &best, key);
    for (hd_team *team = hd_load(worker->rt->teams, seq_cst); hd_unlikely(team); team = team->next)
        if (team->has[worker->index])
            hd_consider_source(worker, &team->queue, &best, key);
    return best;
}

static inline double hd_best_key(const hd_worker *worker)
{
    double key;
    hd_best_source(worker, &key);
    return key;
}

/* Whether any thread that is not a worker has a task in its ring. */
static inline bool hd_intakes_have_tasks(hd_runtime *rt)
{
    for (int i = hd_load(rt->open_intake_count, seq_cst); i--;)
        if (!hd_ring_is_empty(&rt->open_intakes[i]->ring))
            return true;
    return false;
}

#endif
