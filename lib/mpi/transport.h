/* The state of the progress thread, which is the engine's and the one thread of a rank that talks to the
 * others. The program and the bodies of the tasks that send and receive hand it events, and it finishes those
 * tasks. Only that thread uses a field, or a function that takes a transport, unless a comment says
 * otherwise. */
#ifndef HD_MPI_TRANSPORT_H
#define HD_MPI_TRANSPORT_H

#include "base/heap.h"
#include "base/list.h"
#include "base/sync.h"
#include "cuda_aware.h"
#include "engine.h"
#include "packet.h"
#include "table.h"

#include <heddle/mpi.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    PULLS_AT_ONCE = 8,
    SENDS_AT_ONCE = 4,
    PACKETS_AT_ONCE = 64, /* MPI slows down with each request that it holds */
    MOST_REQUESTS = PULLS_AT_ONCE + SENDS_AT_ONCE + PACKETS_AT_ONCE
};

typedef struct transport transport;

typedef struct credit {
    int unused_values; /* VALUE packets sent to a peer and not yet credited */
    int used_values;   /* and those from it that this rank has yet to credit */
} credit;

struct transport {
    /* These are fixed at the start, and any thread may read them. */
    heddle_runtime *rt;
    MPI_Comm packet_comm, value_comm; /* apart, or MPI would search all unread packets at each pull */
    int rank, ranks;
    bool checking;
    cuda_context cuda;

    /* halt.c and progress.c. These are shared between threads. */
    engine engine;
    atomic_int halt_status;
    atomic_int_fast64_t freed; /* bytes of dropped copies */
    atomic_uint_fast64_t messages_sent, messages_received, bytes_sent, bytes_received;
    pthread_mutex_t halt_lock; /* so that only the first halt is kept */
    bool must_tell_of_halt;
    struct {
        packet header;
        char reason[REASON_SIZE];
    } halt;
    bool halted; /* the progress thread has acted on halt_status */

    /* wire.c */
    MPI_Request listener; /* for the next packet */
    int packets_in_flight;
    struct queued_packet *first_unsent, *last_unsent;
    packet *listening;
    void (*on_packet)(transport *t, const packet *p, size_t size);
    int64_t packets_unreceived; /* sent less received, which adds up to 0 over all ranks at the end */

    /* send.c */
    credit *credits;                /* by rank */
    struct send_group *open_groups; /* whose ready sends wait for more */
    hd_list deliveries;
    hd_heap pulled; /* deliveries, by priority */
    int sending;
    uint64_t pull_count;

    /* receive.c */
    table matches;
    hd_heap shut_gates, to_pull; /* receives */
    unsigned tags_in_use;        /* a bit for each */
    size_t open_receives;
    uint64_t receive_count, tasks_ended;
    double tasks_counted; /* when tasks_ended was read */

    /* history.c */
    pthread_mutex_t history_lock; /* the program's thread writes the histories */
    struct history *histories;    /* by rank */
    double next_probe, probe_interval;
    uint64_t messages_at_probe;

    /* audit.c */
    struct audit_log *logs; /* on rank 0 in check mode */
    uint64_t waits_logged;  /* the program's */
    atomic_uint_fast64_t waits_audited;
};

static inline void count_up(atomic_uint_fast64_t *counter, uint64_t amount)
{
    uint64_t old = atomic_load_explicit(counter, memory_order_relaxed); /* each has one writer */
    atomic_store_explicit(counter, old + amount, memory_order_release);
}

#endif
