/* What one rank knows of the shared graph. Only the program's thread uses it. */
#ifndef HD_MPI_RANK_H
#define HD_MPI_RANK_H

#include "courier.h"

#include <pthread.h>

/* What a datum needs only once it involves a second rank. */
typedef struct sharing {
    heddle_data data;
    version *version;
    const heddle_codelet *identity, *combine; /* set while a reduction is open */
    struct sharing *earlier, *later;          /* among the open reductions */
    uint64_t others[]; /* on the owner, a bit for each rank with a copy, or with a part of the reduction */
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

/* The tasks that this rank has seen for some rank since the last wait. Kept in check mode. */
typedef struct tally {
    uint64_t count, hash;
} tally;

typedef struct failure {
    int status;
    char reason[REASON_SIZE];
} failure;

struct heddle_mpi {
    heddle_runtime *rt;
    courier *courier;
    pthread_t starter;
    MPI_Comm comm, courier_comm;
    int rank, ranks, squarest_rows;
    bool checking, tracing;
    bool direct;             /* MPI takes CUDA pointers, and this rank has a CUDA device */
    struct cluster *cluster; /* set if one process stands for all the nodes of a simulated machine */

    uint32_t runtime_id; /* as in its handles */
    datum *data;         /* by slot */
    size_t data_room;
    sharing *first_reduction, *last_reduction;
    int64_t owned_bytes, dropped_bytes;

    heddle_arg *args; /* room to rewrite a task's arguments */
    size_t args_room;
    tally *tallies, *their_tallies;

    failure of_call, since_wait; /* the first of each */
};

/* What a message is for. */
typedef struct purpose {
    int priority;
    bool for_device;
} purpose;

/* start.c */
bool hd_mpi_option_is_on(const heddle_runtime *rt, const char *name);

/* wait.c */
/* Keeps a status other than 0, with this thread's message, unless there is one already. */
void hd_mpi_keep_first(failure *kept, int status);
/* Notes a status other than 0, with this thread's message, for the end of the call and for the next wait.
 * A call goes on after an error, because the other ranks still count on its messages. Returns `status`. */
int hd_mpi_note(heddle_mpi *mpi, int status);
/* Collective. Gives all ranks the same one of their statuses, with its message. */
int hd_mpi_agree(heddle_mpi *mpi, int status);
/* Collective. Waits until every rank has come to its stop. */
int hd_mpi_last_wait(heddle_mpi *mpi);

/* Gives the status with which a public function must return at once, or 0. A refusal leaves `mpi` alone,
 * because the program's thread may be using it. */
static inline int begin_call(heddle_mpi *mpi, const char *function)
{
    if (!mpi) {
        heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the heddle_mpi is NULL", function);
        return HEDDLE_BAD_ARGUMENT;
    }
    if (heddle_pin(mpi->rt, NULL, 0)) /* does nothing, and only the program may do it */
        return heddle_fail(HEDDLE_BAD_CONTEXT,
                           "%s is for the program, not a body, a callback, a region or a forked process",
                           function);
    mpi->of_call.status = 0;
    return 0;
}

static inline int end_call(const heddle_mpi *mpi)
{
    return mpi->of_call.status ? heddle_fail(mpi->of_call.status, "%s", mpi->of_call.reason) : 0;
}

/* ownership.c. These and the next groups note their own errors. */
static inline datum *hd_mpi_find(const heddle_mpi *mpi, heddle_data data)
{
    datum *d = data.slot < mpi->data_room && data.runtime == mpi->runtime_id ? &mpi->data[data.slot] : NULL;
    return d && d->serial == data.serial && data.serial ? d : NULL;
}
int hd_mpi_check_rank(heddle_mpi *mpi, int rank, const char *function);
/* NULL after halting for want of memory. */
sharing *hd_mpi_sharing(heddle_mpi *mpi, heddle_data data, datum *d);
/* Makes sure that a rank, or HEDDLE_MPI_ALL, has the current value. */
void hd_mpi_fetch(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why);
/* A rank has just written a new value: the other copies go, and the owner gets it. */
void hd_mpi_written(heddle_mpi *mpi, heddle_data data, datum *d, int rank, purpose why);
void hd_mpi_forget_copies(heddle_mpi *mpi, heddle_data data, datum *d);
void hd_mpi_free_data(heddle_mpi *mpi);

static inline bool has_rank(const sharing *s, int rank)
{
    return s->others[rank / 64] >> rank % 64 & 1;
}

static inline void add_rank(sharing *s, int rank)
{
    s->others[rank / 64] |= UINT64_C(1) << rank % 64;
}

/* reduction.c */
void hd_mpi_contribute(heddle_mpi *mpi, heddle_data data, datum *d, int rank);
void hd_mpi_combine_parts(heddle_mpi *mpi, datum *d);
/* Ends a reduction without a word to the other ranks. */
void hd_mpi_unlist_reduction(heddle_mpi *mpi, sharing *s);

static inline bool is_reducing(const datum *d)
{
    return d->sharing && d->sharing->combine;
}

static inline void close_reduction(heddle_mpi *mpi, datum *d)
{
    if (is_reducing(d))
        hd_mpi_combine_parts(mpi, d);
}

/* tasks.c: the tasks that stand for messages in a rank's own graph. */
/* `v` may be NULL. */
void hd_mpi_send(heddle_mpi *mpi, heddle_data data, const datum *d, version *v, int to, purpose why);
void hd_mpi_receive(heddle_mpi *mpi, heddle_data into, uint64_t id, int from, purpose why);
/* Tells a rank how a task ended; a null one counts as failed. The second gives a task that ends alike. */
void hd_mpi_send_outcome(heddle_mpi *mpi, heddle_task task, int to, purpose why);
heddle_task hd_mpi_receive_outcome(heddle_mpi *mpi, int from, purpose why);
/* Frees a received value's memory after the tasks submitted so far. */
void hd_mpi_free_copy(heddle_mpi *mpi, heddle_data data);
/* Marks a datum's value as failed. */
void hd_mpi_spoil(heddle_mpi *mpi, heddle_data data);
/* A body, and its duration. */
int hd_mpi_do_nothing(heddle_call *call);
double hd_mpi_no_time(const heddle_call *call, int worker);

/* cluster.c */
/* Sets mpi->cluster and mpi->ranks if the runtime simulates several nodes. */
int hd_mpi_cluster_open(heddle_mpi *mpi);
void hd_mpi_cluster_free(struct cluster *cluster);
int hd_mpi_cluster_submit(heddle_mpi *mpi, int node, const heddle_codelet *codelet, const heddle_arg *args,
                          size_t count);
/* Accesses a datum on a node, in no time. */
int hd_mpi_cluster_touch(heddle_mpi *mpi, int node, heddle_arg access);

#endif
