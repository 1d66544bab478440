#include "progress.h"

#include "audit.h"
#include "halt.h"
#include "history.h"
#include "polling.h"
#include "receive.h"
#include "send.h"
#include "wire.h"

#include <stdlib.h>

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

static void begin(void *owner)
{
    transport *t = owner;
    int status = hd_mpi_enter_context(&t->cuda);
    if (status)
        hd_mpi_halt(t, status);
}

static enum pace run_round(void *owner)
{
    transport *t = owner;
    hd_mpi_advance_sends(t);
    hd_mpi_advance_receives(t);
    bool active = hd_mpi_wire_poll(t);
    hd_mpi_probe_if_stuck(t, hd_real_time());
    act_on_halt(t);
    if (active)
        return PACE_BUSY;
    if (t->engine.requests.count || t->open_groups)
        return PACE_MOVING;
    return t->open_receives || t->deliveries.first || t->logs ? PACE_EXPECTING : PACE_IDLE;
}

static void fail(void *owner, int error)
{
    hd_mpi_halt(owner, hd_mpi_status_of(error));
}

static const protocol rules = {begin, run_round, fail};

int hd_mpi_transport_create(transport **made, const transport *fixed)
{
    transport *t = *made = malloc(sizeof *t);
    if (!t)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    *t = *fixed;
    t->on_packet = dispatch;
    t->listener = MPI_REQUEST_NULL;
    pthread_mutex_init(&t->halt_lock, NULL);
    pthread_mutex_init(&t->history_lock, NULL);

    t->credits = calloc((size_t)t->ranks, sizeof *t->credits);
    int status = t->credits ? hd_mpi_audit_open(t) : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    if (!status)
        status = hd_mpi_history_open(t);
    if (!status)
        status = hd_mpi_wire_open(t);
    return status ? status : hd_mpi_engine_start(&t->engine, &rules, t, MOST_REQUESTS);
}

static void join_thread(transport *t)
{
    if (!hd_mpi_engine_stop(&t->engine))
        return;
    hd_mpi_halt_here(t, HEDDLE_CANCELLED, "the ranks have stopped");
    abandon_all(t);
    hd_mpi_handle_events(&t->engine);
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
    hd_mpi_engine_free(&t->engine);
    pthread_mutex_destroy(&t->halt_lock);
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
