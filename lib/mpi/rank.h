/* What one rank knows of the shared graph. Only the program's thread uses it. */
#ifndef HD_MPI_RANK_H
#define HD_MPI_RANK_H

#include "base/first_error.h"
#include "transport.h"

/* What the owner knows of the other ranks, a set of ranks each. */
enum rank_set {
    HOLDERS,   /* have a copy */
    CURRENT,   /* the holders that were sent the present value */
    TRUSTING,  /* the holders that will let a task read their copy without asking */
    SERVED,    /* have been holders since the last wait */
    WITH_PART, /* have added into the open reduction */
    RANK_SETS
};

/* What a datum needs only once it involves a second rank. */
typedef struct sharing {
    heddle_data data;
    uint64_t version; /* as heddle_data_version() gave it, when this library last used the value here */
    uint64_t period;  /* in which the copy here, or the TRUSTING ones, were last sent or confirmed */
    uint64_t *sets;   /* NULL until this rank has shared it as its owner */
    struct send_group *group;                 /* of the present value's sends */
    const heddle_codelet *identity, *combine; /* set while a reduction is open */
    hd_link in_copied, in_reductions;
} sharing;

typedef struct datum {
    uint64_t serial, id;
    sharing *sharing;
    size_t owned_bytes; /* its size on its owner, else 0 */
    int owner;
    bool has_copy, has_part; /* never on the owner */
    bool likely_on_device;   /* its last writer here had a CUDA body */
    bool is_marked;          /* to visit a datum once, though a task names it twice */
} datum;

/* The tasks that this rank has seen for some rank since the last wait. */
typedef struct tally {
    uint64_t count;
    uint64_t hash; /* in check mode */
} tally;

struct heddle_mpi {
    heddle_runtime *rt;
    transport *transport;
    pthread_t starter;
    MPI_Comm comm, packet_comm; /* the first is for collectives and pulled values */
    int rank, ranks, squarest_rows;
    bool checking, tracing;
    struct cluster *cluster; /* set if one process stands for all the nodes of a simulated machine */

    uint32_t runtime_id;  /* as in its handles */
    HD_ARRAY(datum) data; /* by slot */
    hd_list copied;       /* sharings with a copy here, or with ranks SERVED */
    hd_list reductions;   /* sharings with an open reduction, oldest first */
    /* A new period begins when a wait has handed arrays back. No copy is trusted beyond its period. */
    uint64_t period;
    int64_t owned_bytes, dropped_bytes;

    HD_ARRAY(heddle_arg) args; /* room to rewrite a task's arguments */
    tally *tallies;            /* by rank, and then one for the tasks that run on all */
    int64_t *scratch; /* four numbers for each tally, so that a wait's collectives need no new memory */

    hd_first_error of_call, since_wait; /* the first of each */
};

/* What a message is for. */
typedef struct purpose {
    int priority;
    bool for_device;
} purpose;

#endif
