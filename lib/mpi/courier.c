/* The courier's thread: its inbox, its loop, its sleep and its halt. */
#include "protocol.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* MPI cannot wake a sleeper, so the courier polls. It shares a core with a worker, so after a short spin it
 * naps, for longer the longer nothing has happened. All in seconds. */
static const double SPIN = 100e-6, SHORTEST_NAP = 20e-6, LONGEST_NAP = 500e-6, IDLE_NAP = 50e-3;

double hd_mpi_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double nap_after(double quiet)
{
    double nap = quiet / 8;
    if (quiet > 1) /* so that waiting for a rank that is far behind costs under 1% of a core */
        return 8 * LONGEST_NAP;
    return quiet < SPIN ? 0 : nap < SHORTEST_NAP ? SHORTEST_NAP : nap > LONGEST_NAP ? LONGEST_NAP : nap;
}

void hd_mpi_pause(double since)
{
    double nap = nap_after(hd_mpi_clock() - since);
    if (nap > 0)
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
}

/* The caller has just stored its news. That store and this load, and their counterparts in sleep_for(), are
 * sequentially consistent, so one side sees the other. */
static void wake(courier *c)
{
    if (!atomic_load_explicit(&c->asleep, memory_order_seq_cst))
        return;
    pthread_mutex_lock(&c->lock);
    atomic_store_explicit(&c->asleep, false, memory_order_relaxed);
    pthread_mutex_unlock(&c->lock);
    pthread_cond_signal(&c->wake);
}

static void sleep_for(courier *c, double seconds, int64_t freed_seen)
{
    double end = hd_mpi_clock() + seconds;
    struct timespec deadline = {.tv_sec = (time_t)end, .tv_nsec = (long)((end - (double)(time_t)end) * 1e9)};
    pthread_mutex_lock(&c->lock);
    atomic_store_explicit(&c->asleep, true, memory_order_seq_cst);
    if (!atomic_load_explicit(&c->inbox, memory_order_seq_cst) &&
        !atomic_load_explicit(&c->stopping, memory_order_seq_cst) &&
        atomic_load_explicit(&c->freed, memory_order_seq_cst) == freed_seen &&
        (c->halted || !atomic_load_explicit(&c->halt_status, memory_order_seq_cst)))
        pthread_cond_timedwait(&c->wake, &c->lock, &deadline);
    atomic_store_explicit(&c->asleep, false, memory_order_relaxed);
    pthread_mutex_unlock(&c->lock);
}

void hd_mpi_post(courier *c, event *e, void (*handle)(courier *c, event *e))
{
    e->handle = handle;
    e->next = atomic_load_explicit(&c->inbox, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&c->inbox, &e->next, e, memory_order_seq_cst,
                                                  memory_order_relaxed))
        continue;
    wake(c);
}

void hd_mpi_freed(courier *c, size_t bytes)
{
    atomic_fetch_add_explicit(&c->freed, (int64_t)bytes, memory_order_seq_cst);
    wake(c);
}

static bool handle_events(courier *c)
{
    if (!atomic_load_explicit(&c->inbox, memory_order_relaxed))
        return false;
    event *newest = atomic_exchange_explicit(&c->inbox, NULL, memory_order_acquire), *oldest = NULL;
    for (event *next; newest; newest = next) {
        next = newest->next;
        newest->next = oldest;
        oldest = newest;
    }
    for (event *next; oldest; oldest = next) {
        next = oldest->next;
        oldest->handle(c, oldest);
    }
    return true;
}

static void record_halt(courier *c, int status, const char *reason, bool is_news)
{
    pthread_mutex_lock(&c->lock);
    if (!atomic_load_explicit(&c->halt_status, memory_order_relaxed)) {
        c->halt.header = (packet){.kind = HALT, .from = c->rank, .as.status = status};
        snprintf(c->halt.reason, sizeof c->halt.reason, "%s", reason);
        c->halt_is_news = is_news;
        atomic_store_explicit(&c->halt_status, status, memory_order_seq_cst);
    }
    pthread_mutex_unlock(&c->lock);
    wake(c);
}

int hd_mpi_halt(courier *c, int status)
{
    record_halt(c, status, heddle_error(), true);
    return status;
}

void hd_mpi_halt_for_memory(courier *c)
{
    hd_mpi_halt(c, heddle_fail(HEDDLE_NO_MEMORY, "rank %d has no memory for a message", c->rank));
}

int hd_mpi_halted(courier *c)
{
    int status = atomic_load_explicit(&c->halt_status, memory_order_acquire);
    return status ? heddle_fail(status, "%s", c->halt.reason) : 0;
}

static void abandon_all(courier *c)
{
    c->halted = true;
    hd_mpi_abandon_sends(c);
    hd_mpi_abandon_receives(c);
}

static void act_on_halt(courier *c)
{
    if (c->halted || !atomic_load_explicit(&c->halt_status, memory_order_acquire))
        return;
    for (int rank = 0; c->halt_is_news && rank < c->ranks; rank++)
        if (rank != c->rank)
            hd_mpi_send_lasting(c, rank, PACKET_TAG, &c->halt, sizeof c->halt);
    abandon_all(c);
}

void hd_mpi_dispatch(courier *c, const packet *p, size_t size)
{
    if (c->halted && p->kind != PULL)
        return;
    switch (p->kind) {
    case VALUE:
    case OFFER:
    case FAILURE:
        hd_mpi_on_announcement(c, p, size);
        break;
    case HALT:
        record_halt(c, p->as.status, payload_of(p), false);
        break;
    case WAITING_EARLY:
        hd_mpi_on_waiting_early(c, p);
        break;
    case AUDIT:
        hd_mpi_on_audit(c, p);
        break;
    default:
        hd_mpi_on_answer(c, p);
    }
}

static void *run(void *argument)
{
    courier *c = argument;
    double last_active = 0;
    while (!atomic_load_explicit(&c->stopping, memory_order_acquire)) {
        int64_t freed = atomic_load_explicit(&c->freed, memory_order_relaxed);
        bool active = handle_events(c);
        hd_mpi_advance_sends(c);
        hd_mpi_advance_receives(c);
        active |= hd_mpi_wire_poll(c);
        hd_mpi_watch_early_peers(c);
        act_on_halt(c);

        double now = hd_mpi_clock();
        if (active)
            last_active = now;
        double nap = nap_after(now - last_active);
        if (nap == 0)
            continue;
        if (c->request_count > 1 || c->gathering) /* MPI may move bytes only while it is being called */
            nap = SHORTEST_NAP;
        else if (!c->open_receives && !c->deliveries && !c->logs)
            nap = IDLE_NAP;
        sleep_for(c, nap, freed);
    }
    return NULL;
}

/* The thread takes no signals, which stay the program's. */
static int start_thread(courier *c)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = pthread_create(&c->thread, NULL, run, c);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (error)
        return heddle_fail(HEDDLE_NO_MEMORY, "cannot start the thread for messages: %s", strerror(error));
    pthread_setname_np(c->thread, "heddle-mpi");
    c->running = true;
    return 0;
}

int hd_mpi_courier_create(courier **made, heddle_runtime *rt, MPI_Comm comm, int rank, int ranks,
                          bool checking)
{
    courier *c = *made = calloc(1, sizeof *c);
    if (!c)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    *c = (courier){.rt = rt, .comm = comm, .rank = rank, .ranks = ranks, .checking = checking};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&c->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&c->lock, NULL);

    c->peers = calloc((size_t)ranks, sizeof *c->peers);
    int status = c->peers ? hd_mpi_audit_open(c) : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    if (!status)
        status = hd_mpi_wire_open(c);
    return status ? status : start_thread(c);
}

void hd_mpi_courier_join(courier *c)
{
    if (!c->running)
        return;
    atomic_store_explicit(&c->stopping, true, memory_order_seq_cst);
    wake(c);
    pthread_join(c->thread, NULL);
    c->running = false;
    record_halt(c, HEDDLE_CANCELLED, "the ranks have stopped", false);
    abandon_all(c);
    handle_events(c);
}

void hd_mpi_courier_free(courier *c)
{
    if (!c)
        return;
    hd_mpi_courier_join(c);
    hd_mpi_wire_free(c);
    hd_mpi_audit_free(c);
    pthread_cond_destroy(&c->wake);
    pthread_mutex_destroy(&c->lock);
    free(c->peers);
    free(c);
}

void hd_mpi_count_traffic(const courier *c, heddle_mpi_info *info)
{
    info->messages_sent = atomic_load_explicit(&c->messages_sent, memory_order_relaxed);
    info->messages_received = atomic_load_explicit(&c->messages_received, memory_order_relaxed);
    info->bytes_sent = atomic_load_explicit(&c->bytes_sent, memory_order_relaxed);
    info->bytes_received = atomic_load_explicit(&c->bytes_received, memory_order_relaxed);
}
