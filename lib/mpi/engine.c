#include "engine.h"

#include "polling.h"

#include <heddle.h>
#include <signal.h>

static const double IDLE_NAP = 50e-3; /* in seconds */

enum { TESTED_AT_ONCE = 128 }; /* so that a completion costs no more when thousands are pending */

/* The caller's store and this load, and their counterparts in sleep_for(), are sequentially consistent, so
 * one side sees the other. */
static void rouse(engine *e)
{
    if (hd_load(e->asleep, seq_cst) && hd_exchange(e->asleep, false, seq_cst))
        hd_bell_ring(&e->bell);
}

static void sleep_for(engine *e, double seconds)
{
    unsigned heard = hd_bell_count(&e->bell);
    hd_set(e->asleep, true, seq_cst);
    if (!hd_load(e->inbox, seq_cst) && !hd_exchange(e->woken, false, seq_cst))
        hd_bell_wait(&e->bell, heard, seconds);
    hd_set(e->asleep, false, relaxed);
}

void hd_mpi_wake(engine *e)
{
    hd_exchange(e->woken, true, seq_cst);
    rouse(e);
}

void hd_mpi_post(engine *e, event *posted, void (*handle)(void *owner, event *posted))
{
    posted->handle = handle;
    posted->next = hd_load(e->inbox, relaxed);
    while (!hd_replace(e->inbox, &posted->next, posted, seq_cst, relaxed))
        continue;
    rouse(e);
}

bool hd_mpi_handle_events(engine *e)
{
    if (!hd_load(e->inbox, relaxed))
        return false;
    event *newest = hd_exchange(e->inbox, NULL, acquire), *oldest = NULL;
    for (event *next; newest; newest = next) {
        next = newest->next;
        newest->next = oldest;
        oldest = newest;
    }
    for (event *next; oldest; oldest = next) {
        next = oldest->next;
        oldest->handle(e->owner, oldest);
    }
    return true;
}

bool hd_mpi_succeeded(engine *e, int error)
{
    if (error)
        e->protocol->fail(e->owner, error);
    return !error;
}

static bool reserve(engine *e, size_t requests)
{
    return hd_array_reserve(e->requests, requests) && hd_array_reserve(e->transfers, requests);
}

bool hd_mpi_track(engine *e, int error, const MPI_Request *request, transfer what)
{
    if (!hd_mpi_succeeded(e, error || reserve(e, 1) ? error : MPI_ERR_NO_MEM))
        return false;
    e->requests.at[e->requests.count++] = *request;
    e->transfers.at[e->transfers.count++] = what;
    return true;
}

/* Ends one of the transfers from `first` on, if it can. The last then takes its place. */
static bool end_one(engine *e, size_t first)
{
    size_t left = e->requests.count - first;
    int count = left < TESTED_AT_ONCE ? (int)left : TESTED_AT_ONCE, index = MPI_UNDEFINED, done = 0;
    MPI_Status status;
    bool whole = hd_mpi_succeeded(e, MPI_Testany(count, e->requests.at + first, &index, &done, &status));
    if (index == MPI_UNDEFINED)
        return false;
    size_t place = first + (size_t)index;
    transfer what = e->transfers.at[place];
    e->requests.at[place] = e->requests.at[--e->requests.count];
    e->transfers.at[place] = e->transfers.at[--e->transfers.count];
    int bytes = 1;
    if (whole && what.receiving)
        MPI_Get_count(&status, MPI_BYTE, &bytes);
    what.end(e->owner, what.subject, whole && bytes != 0);
    return true;
}

bool hd_mpi_poll_transfers(engine *e)
{
    bool any = false;
    for (size_t first = 0; first < e->requests.count;)
        if (end_one(e, first))
            any = true;
        else
            first += TESTED_AT_ONCE;
    return any;
}

static void *run(void *argument)
{
    engine *e = argument;
    double last_busy = 0;
    pthread_setname_np(pthread_self(), "heddle-mpi");
    if (e->protocol->begin)
        e->protocol->begin(e->owner);
    while (!hd_load(e->stopping, acquire)) {
        bool had_events = hd_mpi_handle_events(e);
        enum pace pace = e->protocol->round(e->owner);
        double now = hd_real_time();
        if (had_events || pace == PACE_BUSY)
            last_busy = now;
        double nap = hd_mpi_nap_after(now - last_busy);
        if (nap > 0)
            sleep_for(e, pace == PACE_MOVING ? SHORTEST_NAP : pace == PACE_IDLE ? IDLE_NAP : nap);
    }
    return NULL;
}

int hd_mpi_engine_start(engine *e, const protocol *rules, void *owner, size_t requests)
{
    *e = (engine){.protocol = rules, .owner = owner};
    hd_bell_init(&e->bell);
    if (!reserve(e, requests))
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");

    sigset_t all, old; /* the thread takes no signals, which stay the program's */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = pthread_create(&e->thread, NULL, run, e);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    e->running = !error;
    return error ? heddle_fail(HEDDLE_NO_MEMORY, "cannot start the progress thread: %s", strerror(error)) : 0;
}

bool hd_mpi_engine_stop(engine *e)
{
    if (!e->running)
        return false;
    hd_set(e->stopping, true, release);
    hd_mpi_wake(e);
    pthread_join(e->thread, NULL);
    e->running = false;
    return true;
}

void hd_mpi_engine_free(engine *e)
{
    if (!e->protocol)
        return;
    hd_bell_destroy(&e->bell);
    free(e->requests.at);
    free(e->transfers.at);
}
