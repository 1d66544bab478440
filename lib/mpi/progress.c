#include "progress.h"

#include "audit.h"
#include "halt.h"
#include "history.h"
#include "inbox.h"
#include "polling.h"
#include "receive.h"
#include "send.h"
#include "wire.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const double IDLE_NAP = 50e-3; /* in seconds, while this rank expects nothing */

static void abandon_all(transport *t)
{
    t->halted = true;
    hd_mpi_abandon_sends(t);
    hd_mpi_abandon_receives(t);
}

static void act_on_halt(transport *t)
{
    if (t->halted || !atomic_load_explicit(&t->halt_status, memory_order_acquire))
        return;
    for (int rank = 0; t->must_tell_of_halt && rank < t->ranks; rank++)
        if (rank != t->rank)
            hd_mpi_send_lasting(t, rank, PACKET_TAG, &t->halt, sizeof t->halt);
    abandon_all(t);
}

static void dispatch(transport *t, const packet *p, size_t size)
{
    if (t->halted && p->kind != PULL)
        return;
    switch (p->kind) {
    case VALUE:
    case OFFER:
    case FAILURE:
        hd_mpi_on_announcement(t, p, size);
        break;
    case HALT:
        hd_mpi_halt_here(t, p->as.status, payload_of(p));
        break;
    case PROBE:
    case PROBE_ANSWER:
        hd_mpi_on_probe(t, p);
        break;
    case AUDIT:
        hd_mpi_on_audit(t, p);
        break;
    default:
        hd_mpi_on_answer(t, p);
    }
}

static void *run(void *argument)
{
    transport *t = argument;
    double last_active = 0;
    pthread_setname_np(pthread_self(), "heddle-mpi");
    int status = hd_mpi_enter_context(&t->cuda);
    if (status)
        hd_mpi_halt(t, status);
    while (!atomic_load_explicit(&t->stopping, memory_order_acquire)) {
        int64_t freed = atomic_load_explicit(&t->freed, memory_order_relaxed);
        bool active = hd_mpi_handle_events(t);
        hd_mpi_advance_sends(t);
        hd_mpi_advance_receives(t);
        active |= hd_mpi_wire_poll(t);
        double now = hd_mpi_clock();
        hd_mpi_probe_if_stuck(t, now);
        act_on_halt(t);

        if (active)
            last_active = now;
        double nap = hd_mpi_nap_after(now - last_active);
        if (nap == 0)
            continue;
        if (t->request_count > 1 || t->open_groups) /* MPI may move bytes only while it is being called */
            nap = SHORTEST_NAP;
        else if (!t->open_receives && !t->deliveries.first && !t->logs)
            nap = IDLE_NAP;
        hd_mpi_sleep(t, nap, freed);
    }
    return NULL;
}

/* The thread takes no signals, which stay the program's. */
static int start_thread(transport *t)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = pthread_create(&t->thread, NULL, run, t);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (error)
        return heddle_fail(HEDDLE_NO_MEMORY, "cannot start the progress thread: %s", strerror(error));
    t->running = true;
    return 0;
}

int hd_mpi_transport_create(transport **made, const transport *fixed)
{
    transport *t = *made = malloc(sizeof *t);
    if (!t)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    *t = *fixed;
    t->on_packet = dispatch;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&t->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&t->lock, NULL);
    pthread_mutex_init(&t->history_lock, NULL);

    t->credits = calloc((size_t)t->ranks, sizeof *t->credits);
    int status = t->credits ? hd_mpi_audit_open(t) : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    if (!status)
        status = hd_mpi_history_open(t);
    if (!status)
        status = hd_mpi_wire_open(t);
    return status ? status : start_thread(t);
}

static void join_thread(transport *t)
{
    if (!t->running)
        return;
    atomic_store_explicit(&t->stopping, true, memory_order_seq_cst);
    hd_mpi_wake(t);
    pthread_join(t->thread, NULL);
    t->running = false;
    hd_mpi_halt_here(t, HEDDLE_CANCELLED, "the ranks have stopped");
    abandon_all(t);
    hd_mpi_handle_events(t);
}

void hd_mpi_transport_drain(transport *t)
{
    join_thread(t);
    hd_mpi_wire_drain(t);
}

void hd_mpi_transport_free(transport *t)
{
    if (!t)
        return;
    join_thread(t);
    hd_mpi_wire_free(t);
    hd_mpi_audit_free(t);
    pthread_cond_destroy(&t->wake);
    pthread_mutex_destroy(&t->lock);
    pthread_mutex_destroy(&t->history_lock);
    free(t->histories);
    free(t->credits);
    free(t->pulled.at);
    free(t->shut_gates.at);
    free(t->to_pull.at);
    free(t);
}

void hd_mpi_count_traffic(const transport *t, heddle_mpi_info *info)
{
    info->messages_sent = atomic_load_explicit(&t->messages_sent, memory_order_relaxed);
    info->messages_received = atomic_load_explicit(&t->messages_received, memory_order_relaxed);
    info->bytes_sent = atomic_load_explicit(&t->bytes_sent, memory_order_relaxed);
    info->bytes_received = atomic_load_explicit(&t->bytes_received, memory_order_relaxed);
}
