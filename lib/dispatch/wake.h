/* How workers and the program's threads sleep, and are woken.
 *
 * A worker announces its state and then looks for work once more; whoever adds work then looks at the
 * states. Both sides use sequentially consistent operations, so at least one sees the other. New work wakes
 * a CPU worker only if none is searching, and the last searcher to find something passes the duty on. */
#ifndef HD_WAKE_H
#define HD_WAKE_H

#include "dispatch/runtime.h"

void hd_wake(hd_worker *worker);
void hd_wake_all(hd_runtime *rt);
/* Wakes one sleeping core, unless one is searching. */
void hd_wake_a_core(hd_runtime *rt);
/* The store's hook: wakes those who wait for data or have copies to issue. */
void hd_wake_for_data(void *runtime);
/* Wakes an idle core to fill or empty staging buffers, or to feed a lane. False if the caller cannot count on
 * one. */
bool hd_wake_for_errand(hd_runtime *rt);

/* These note a wake-up, and hd_wake_now() makes those that are noted, once the caller has dropped its locks.
 */
void hd_wake_later(heddle_sched *s, hd_worker *worker);
void hd_wake_team_later(heddle_sched *s, const hd_team *team);
void hd_wake_now(heddle_sched *s);

/* In a simulation, a wake-up marks a worker as one to be stepped. */
void hd_mark_runnable(hd_worker *worker);
void hd_mark_all_runnable(hd_runtime *rt);

/* For work that any worker of these kinds may take, in a queue that is already visible. */
static inline void hd_wake_kinds_later(heddle_sched *s, unsigned kinds)
{
    hd_runtime *rt = s->rt;
    if (hd_unlikely(rt->runnable)) {
        hd_mark_all_runnable(rt);
        return;
    }
    s->wake_cpu |= kinds & 1U << HEDDLE_CPU && hd_load(rt->sleepers, seq_cst);
    s->wake_kinds |= (uint8_t)(kinds & ~(1U << HEDDLE_CPU));
    s->has_wakes |= s->wake_cpu || s->wake_kinds;
}

/* Sleeps in a state unless `has_work` holds once that state is visible to wakers. */
void hd_doze(hd_worker *worker, enum hd_worker_state state, double seconds,
             bool (*has_work)(hd_worker *, void *), void *context);
/* `except` may be NULL. In a simulation this says nothing, and is true. */
bool hd_all_asleep(hd_runtime *rt, const hd_worker *except);
/* Whether the memory whose copies a worker issues may have some. */
bool hd_has_copy_requests(const hd_worker *worker);

/* Says which core an intake's thread is submitting from, or with -1 that it blocks. Gives whether it has
 * moved onto a worker that is awake. */
bool hd_submitter_moves(hd_runtime *rt, hd_intake *intake, int core);

/* Rings for the program's threads if enough tasks have ended. `worker` is the caller, or NULL. */
void hd_tell_waiters(hd_runtime *rt, hd_worker *worker);

/* Rings for them, after a sequentially consistent change to something that one may be waiting for. */
static inline void hd_ring_waiters(hd_runtime *rt)
{
    if (hd_load(rt->waiters, seq_cst))
        hd_bell_ring(&rt->bell);
}

/* Has a worker's staged tasks tried again, though the store has not changed. */
static inline void hd_owe_retry(hd_worker *worker)
{
    worker->store_epoch--;
}

#endif
