#include "inbox.h"

#include "polling.h"

/* The caller's store and this load, and their counterparts in hd_mpi_sleep(), are sequentially consistent, so
 * one side sees the other. */
void hd_mpi_wake(transport *t)
{
    if (!atomic_load_explicit(&t->asleep, memory_order_seq_cst))
        return;
    pthread_mutex_lock(&t->lock);
    atomic_store_explicit(&t->asleep, false, memory_order_relaxed);
    pthread_mutex_unlock(&t->lock);
    pthread_cond_signal(&t->wake);
}

void hd_mpi_sleep(transport *t, double seconds, int64_t freed_seen)
{
    double end = hd_mpi_clock() + seconds;
    struct timespec deadline = {.tv_sec = (time_t)end, .tv_nsec = (long)((end - (double)(time_t)end) * 1e9)};
    pthread_mutex_lock(&t->lock);
    atomic_store_explicit(&t->asleep, true, memory_order_seq_cst);
    if (!atomic_load_explicit(&t->inbox, memory_order_seq_cst) &&
        !atomic_load_explicit(&t->stopping, memory_order_seq_cst) &&
        atomic_load_explicit(&t->freed, memory_order_seq_cst) == freed_seen &&
        (t->halted || !atomic_load_explicit(&t->halt_status, memory_order_seq_cst)))
        pthread_cond_timedwait(&t->wake, &t->lock, &deadline);
    atomic_store_explicit(&t->asleep, false, memory_order_relaxed);
    pthread_mutex_unlock(&t->lock);
}

void hd_mpi_post(transport *t, event *e, void (*handle)(transport *t, event *e))
{
    e->handle = handle;
    e->next = atomic_load_explicit(&t->inbox, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&t->inbox, &e->next, e, memory_order_seq_cst,
                                                  memory_order_relaxed))
        continue;
    hd_mpi_wake(t);
}

void hd_mpi_freed(transport *t, size_t bytes)
{
    atomic_fetch_add_explicit(&t->freed, (int64_t)bytes, memory_order_seq_cst);
    hd_mpi_wake(t);
}

bool hd_mpi_handle_events(transport *t)
{
    if (!atomic_load_explicit(&t->inbox, memory_order_relaxed))
        return false;
    event *newest = atomic_exchange_explicit(&t->inbox, NULL, memory_order_acquire), *oldest = NULL;
    for (event *next; newest; newest = next) {
        next = newest->next;
        newest->next = oldest;
        oldest = newest;
    }
    for (event *next; oldest; oldest = next) {
        next = oldest->next;
        oldest->handle(t, oldest);
    }
    return true;
}
