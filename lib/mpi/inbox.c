#include "inbox.h"

#include "polling.h"

/* The caller's store and this load, and their counterparts in hd_mpi_sleep(), are sequentially consistent, so
 * one side sees the other. */
void hd_mpi_wake(transport *t)
{
    if (!hd_load(t->asleep, seq_cst))
        return;
    pthread_mutex_lock(&t->lock);
    hd_set(t->asleep, false, relaxed);
    pthread_mutex_unlock(&t->lock);
    pthread_cond_signal(&t->wake);
}

void hd_mpi_sleep(transport *t, double seconds, int64_t freed_seen)
{
    double end = hd_mpi_clock() + seconds;
    struct timespec deadline = {.tv_sec = (time_t)end, .tv_nsec = (long)((end - (double)(time_t)end) * 1e9)};
    pthread_mutex_lock(&t->lock);
    hd_set(t->asleep, true, seq_cst);
    if (!hd_load(t->inbox, seq_cst) && !hd_load(t->stopping, seq_cst) &&
        hd_load(t->freed, seq_cst) == freed_seen && (t->halted || !hd_load(t->halt_status, seq_cst)))
        pthread_cond_timedwait(&t->wake, &t->lock, &deadline);
    hd_set(t->asleep, false, relaxed);
    pthread_mutex_unlock(&t->lock);
}

void hd_mpi_post(transport *t, event *e, void (*handle)(transport *t, event *e))
{
    e->handle = handle;
    e->next = hd_load(t->inbox, relaxed);
    while (!hd_replace(t->inbox, &e->next, e, seq_cst, relaxed))
        continue;
    hd_mpi_wake(t);
}

void hd_mpi_freed(transport *t, size_t bytes)
{
    hd_add(t->freed, (int64_t)bytes, seq_cst);
    hd_mpi_wake(t);
}

bool hd_mpi_handle_events(transport *t)
{
    if (!hd_load(t->inbox, relaxed))
        return false;
    event *newest = hd_exchange(t->inbox, NULL, acquire), *oldest = NULL;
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
