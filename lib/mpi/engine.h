/* A thread that drives MPI. Other threads post it events, and it tests the requests that are under way and
 * sleeps when nothing happens. It knows no protocol: libheddle-mpi and libheddle-starpumpi each run their own
 * on it. Only that thread calls these functions, unless a comment says otherwise. */
#ifndef HD_MPI_ENGINE_H
#define HD_MPI_ENGINE_H

#include "base/array.h"
#include "base/sync.h"

#include <mpi.h>
#include <pthread.h>

typedef struct event {
    struct event *next;
    void (*handle)(void *owner, struct event *e);
} event;

/* What a request of MPI's is for. It is not `whole` if it failed, or was to receive and got no bytes. */
typedef struct transfer {
    void (*end)(void *owner, void *subject, bool whole);
    void *subject;
    bool receiving;
} transfer;

/* How soon the next round is due. */
enum pace {
    PACE_BUSY,      /* something has just happened */
    PACE_MOVING,    /* bytes are under way, which MPI may move only while it is being called */
    PACE_EXPECTING, /* another rank will send something */
    PACE_IDLE
};

typedef struct protocol {
    void (*begin)(void *owner);           /* as the thread starts; may be NULL */
    enum pace (*round)(void *owner);      /* after each batch of events; it polls MPI if it may */
    void (*fail)(void *owner, int error); /* MPI has given an error */
} protocol;

typedef struct engine {
    const protocol *protocol;
    void *owner; /* for the protocol's functions, events and transfers */

    _Atomic(event *) inbox; /* the newest first */
    atomic_bool asleep, woken, stopping;
    hd_bell bell;
    pthread_t thread;
    bool running;

    HD_ARRAY(MPI_Request) requests;
    HD_ARRAY(transfer) transfers; /* one for each request */
} engine;

/* These three are for the program's thread. The first sets room aside for `requests` at once; it gives a
 * status, and is to be followed by the last even if it fails. After the stop, the caller may use the engine
 * as its thread did. The stop gives whether the thread was running. */
int hd_mpi_engine_start(engine *e, const protocol *rules, void *owner, size_t requests);
bool hd_mpi_engine_stop(engine *e);
void hd_mpi_engine_free(engine *e);

/* Has `handle` called on the thread, in the order of posting. Any thread. */
void hd_mpi_post(engine *e, event *posted, void (*handle)(void *owner, event *posted));
/* Has another round run, which sees what the caller has stored. Any thread. */
void hd_mpi_wake(engine *e);
/* Returns whether there were any. */
bool hd_mpi_handle_events(engine *e);

/* Tells the protocol of an error, and returns whether there was none. */
bool hd_mpi_succeeded(engine *e, int error);
/* Takes over a request. `error` is the status of the call that began it. After false, `end` is not called. */
bool hd_mpi_track(engine *e, int error, const MPI_Request *request, transfer what);
/* Ends the transfers that are complete. Returns whether there were any. */
bool hd_mpi_poll_transfers(engine *e);

#endif
