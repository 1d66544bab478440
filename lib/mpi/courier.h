/* The courier is the one thread of a rank that talks to the others. The program and the bodies of the tasks
 * that send and receive hand it events, and it finishes those tasks.
 *
 * A message is known by its origin, its destination and its number among that pair's messages. Both ends
 * count alike, because neither may leave out a call that concerns both. */
#ifndef HD_MPI_COURIER_H
#define HD_MPI_COURIER_H

#include "containers.h"
#include "image.h"

#include <heddle/mpi.h>
#include <stdatomic.h>

enum {
    SMALL_VALUE = 8192, /* up to this many bytes travel unasked, and need no memory set aside */
    TREE_RANKS = 4,     /* with fewer ranks, no tree is faster than its root */
    REASON_SIZE = 1024
};

/* The id of a message that only says how a task ended. */
#define NO_DATUM UINT64_MAX

typedef struct courier courier;

typedef struct event {
    struct event *next;
    void (*handle)(courier *c, struct event *e);
} event;

typedef struct envelope {
    int peer, priority;
    uint64_t number;
    uint64_t id, bytes; /* of the datum */
} envelope;

/* One value of a datum on its owner. Sends of it that are ready together make one tree. */
typedef struct version {
    atomic_uint references, expected; /* the sends submitted that the courier has yet to see */
    unsigned sends;                   /* the program's */
    struct outgoing *gathered;        /* the courier's, from here on */
    struct version *next;
    double first_ready, last_submitted;
} version;

/* A send task. It is freed when it ends, or by the courier if its body never ran. */
typedef struct outgoing {
    event ready;
    courier *courier;
    envelope envelope;
    version *version; /* or NULL to go alone */
    unsigned place;   /* in the order of submission, among its version's sends */
    double submitted;
    heddle_task task; /* null unless its body ran */
    replica source;
    struct outgoing *next;
} outgoing;

/* A receive task, and for a large value the gate before it, which keeps it from taking memory until the
 * value is on offer. The courier frees it. */
typedef struct incoming {
    event at_gate, gate_ended, at_replica, ended;
    courier *courier;
    envelope envelope;
    int64_t after_freeing; /* the gate stays shut until dropped copies have given back this many bytes */
    heddle_task gate, task;
    replica target;
    int tasks_left; /* the courier's, from here on */
    bool known, holds_gate, holds_replica, has_ended, queued, settled;
    int status;
    struct notice *notice;
} incoming;

/* *made may be set even after a failure, and is then to be freed. */
int hd_mpi_courier_create(courier **made, heddle_runtime *rt, MPI_Comm comm, int rank, int ranks,
                          bool checking);
/* Collective, once no rank has a task left. */
void hd_mpi_courier_drain(courier *c);
void hd_mpi_courier_free(courier *c);

/* Any thread. */
void hd_mpi_post(courier *c, event *e, void (*handle)(courier *c, event *e));
void hd_mpi_freed(courier *c, size_t bytes);
void hd_mpi_version_release(version *v);
void hd_mpi_outgoing_free(outgoing *send);
void hd_mpi_count_traffic(const courier *c, heddle_mpi_info *info);
double hd_mpi_clock(void);

/* Gives up for good, on all ranks, with this thread's message: every message fails from now on. It is the
 * way out when ranks can no longer agree on what comes next. Returns `status`. Any thread. */
int hd_mpi_halt(courier *c, int status);
/* The status of the halt, with its message set, or 0. */
int hd_mpi_halted(courier *c);

/* The handlers of the events above. */
void hd_mpi_on_send_ready(courier *c, event *e);
void hd_mpi_on_at_gate(courier *c, event *e);
void hd_mpi_on_gate_ended(courier *c, event *e);
void hd_mpi_on_at_replica(courier *c, event *e);
void hd_mpi_on_receive_ended(courier *c, event *e);

/* The rest is for the program's thread. */

/* Numbers the next message to or from envelope->peer. */
void hd_mpi_number(courier *c, envelope *envelope, bool sending);
/* This rank has reached a wait. If a call of its was `refused`, it may have come early. */
void hd_mpi_wait_begins(courier *c, bool refused);
/* Returns once check mode has seen all ranks reach the wait in step, or halted. */
void hd_mpi_wait_for_audit(courier *c);
void hd_mpi_wait_ends(courier *c);
/* Completes a collective without burning a core. `error` is the status of the call that began it. */
int hd_mpi_complete(int error, MPI_Request *request);
/* 0, or HEDDLE_IO_ERROR with MPI's message. */
int hd_mpi_status_of(int error);

#endif
