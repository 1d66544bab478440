/* Getting a value to the ranks that want it, down a binomial tree. */
#ifndef HD_MPI_SEND_H
#define HD_MPI_SEND_H

#include "image.h"
#include "transport.h"

enum { TREE_RANKS = 4 }; /* with fewer ranks, no tree is faster than its root */

/* The sends of one value of a datum from its owner. Those that are ready together make one tree. */
typedef struct send_group {
    atomic_uint references, expected; /* the sends submitted that the progress thread has yet to see */
    unsigned sends;                   /* the program's */
    struct outgoing *ready;           /* the progress thread's, from here on */
    struct send_group *next;
    double first_ready, last_submitted;
} send_group;

/* A send task. It is freed when it ends, or by the progress thread if its body never ran. */
typedef struct outgoing {
    event ready;
    transport *transport;
    envelope envelope;
    send_group *group; /* or NULL to go alone */
    unsigned place;    /* in the order of submission, among its group's sends */
    bool unchanged;    /* the peer has had this very value before, and may well have it still */
    bool failed;       /* there is no value, and the peer is to hear that */
    double submitted;
    heddle_task task; /* null unless its body ran */
    location source;
    struct outgoing *next;
} outgoing;

/* Any thread. */
void hd_mpi_group_release(send_group *group);
void hd_mpi_outgoing_free(outgoing *send);

/* The handler of an outgoing's event. */
void hd_mpi_on_send_ready(void *owner, event *e);
/* Passes what a packet announced on to its followers. Takes `image`; NULL passes on a failure. */
void hd_mpi_pass_on(transport *t, const packet *arrived, void *image);
void hd_mpi_on_answer(transport *t, const packet *p);
void hd_mpi_advance_sends(transport *t);
void hd_mpi_abandon_sends(transport *t);

#endif
