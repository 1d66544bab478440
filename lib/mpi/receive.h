/* Matching the packets that announce values with the tasks that receive them. */
#ifndef HD_MPI_RECEIVE_H
#define HD_MPI_RECEIVE_H

#include "image.h"
#include "transport.h"

/* A receive task, and for a large value the gate: a task before it, which keeps it from taking memory until
 * the value is on offer. The progress thread frees it. */
typedef struct incoming {
    event at_gate, gate_ended, at_replica, ended;
    transport *transport;
    envelope envelope;
    int64_t after_freeing; /* the gate stays shut until dropped copies have given back this many bytes */
    bool has_last_value;   /* the target holds what the peer last sent of this datum */
    bool varies;           /* the packet tells its size */
    heddle_task gate, task;
    location target;
    void **parcel;  /* for a resizable array: gets the image, for a later task to unpack */
    int tasks_left; /* the progress thread's, from here on */
    bool known, holds_gate, holds_replica, has_ended, queued, concluded;
    int status;
    struct match *match;
} incoming;

/* The handlers of its events. */
void hd_mpi_on_at_gate(void *owner, event *e);
void hd_mpi_on_gate_ended(void *owner, event *e);
void hd_mpi_on_at_replica(void *owner, event *e);
void hd_mpi_on_receive_ended(void *owner, event *e);

/* For a VALUE, an OFFER or a FAILURE. */
void hd_mpi_on_announcement(transport *t, const packet *p, size_t size);
void hd_mpi_advance_receives(transport *t);
void hd_mpi_abandon_receives(transport *t);

#endif
