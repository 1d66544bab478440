/* One program on several processes. Link with libheddle-mpi.
 *
 * Every rank makes the same calls in the same order, and Heddle sends what each task needs. A rank may leave
 * out a task, scatter, gather or drop unless it runs it or is its root, owns one of its data, or holds a copy
 * of one that it writes or drops. Calls come from the program, one thread at a time. Those marked
 * "collective" block until all ranks have made them. Any function that returns a status can give the four
 * errors of heddle.h. The next wait reports them too, on every rank. A call from a body, a callback or a
 * region that is being recorded is refused with HEDDLE_BAD_CONTEXT, which also fails that body or record. */
#ifndef HEDDLE_MPI_H
#define HEDDLE_MPI_H

#include <heddle.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct heddle_mpi heddle_mpi;

/* In place of a rank. */
enum { HEDDLE_MPI_ALL = -1, HEDDLE_MPI_OWNER = -2 };

/* Starts a runtime on each rank of `comm`, with a share of its node's cores and devices. `setup` may be NULL.
 * Heddle's messages never meet the program's. If MPI is not initialised, this does so, and finalises it when
 * the process exits with status 0. Collective; if one rank fails, all do, and *mpi is NULL. Errors as
 * heddle_start(); HEDDLE_UNSUPPORTED if MPI has been finalised or runs below MPI_THREAD_MULTIPLE. */
HEDDLE_API int heddle_mpi_start(heddle_mpi **mpi, MPI_Comm comm, const heddle_setup *setup);

/* Waits, stops the runtime and frees `mpi`, whatever it returns. Collective, with nothing acquired that a
 * task or message waits for. Errors as heddle_mpi_wait(). */
HEDDLE_API int heddle_mpi_stop(heddle_mpi *mpi);

/* Waits for the tasks of all ranks, and hands the program back its arrays as heddle_wait() does: those of the
 * data that this rank owns or has gathered hold their results. The owner may change such an array, and later
 * tasks on any rank see that. Collective. Every rank gets the same status and message: those of a failure or
 * refusal since the last wait, or HEDDLE_BAD_ARGUMENT if the ranks' graphs were found to differ. */
HEDDLE_API int heddle_mpi_wait(heddle_mpi *mpi);

/* As heddle_mpi_wait(), but leaves data where it is, as heddle_wait_in_place() does. */
HEDDLE_API int heddle_mpi_wait_in_place(heddle_mpi *mpi);

/* This rank's runtime, for registering, acquiring and unregistering data. */
HEDDLE_API heddle_runtime *heddle_mpi_runtime(const heddle_mpi *mpi);

typedef struct heddle_mpi_info {
    int rank, ranks;
    /* Values that have left and reached this rank so far. Passing one on down a tree counts as sending. */
    uint64_t messages_sent, messages_received, bytes_sent, bytes_received;
    uint64_t reserved[4];
} heddle_mpi_info;

/* All zeros if `mpi` is NULL. */
HEDDLE_API heddle_mpi_info heddle_mpi_describe(const heddle_mpi *mpi);

/* Ownership */

/* The rank of tile (i, j) when tiles are dealt over a grid of ranks with `grid_rows` rows. With 0, or a
 * number that does not divide the ranks, the grid is the squarest. */
HEDDLE_API int heddle_mpi_block_cyclic(const heddle_mpi *mpi, size_t i, size_t j, int grid_rows);

/* Says which rank holds a datum's value. The others register the same shape, normally with no home, and
 * have memory for it only while they hold a copy. At other times they may write it, for a scatter, and a read
 * gives HEDDLE_NO_VALUE. `id` is any number by which all ranks know the datum; it lets Heddle notice ranks
 * that disagree. A datum with no owner is private to each rank. */
HEDDLE_API int heddle_mpi_own(heddle_mpi *mpi, heddle_data data, int owner, uint64_t id);

/* A datum's owner, or HEDDLE_MPI_ALL if it has none. `held` may be NULL, and is set to whether this rank
 * owns it, holds a copy, or has a part in its open reduction. */
HEDDLE_API int heddle_mpi_owner(const heddle_mpi *mpi, heddle_data data, bool *held);

/* The next four take effect after the tasks submitted so far, and do not wait for them. */

/* Hands a datum and its value to a new owner, and drops the copies. No rank that will use the datum
 * again may leave it out. HEDDLE_NO_VALUE. */
HEDDLE_API int heddle_mpi_move(heddle_mpi *mpi, heddle_data data, int owner);

/* Gives each datum's owner the value that `root` has for it. HEDDLE_NO_VALUE. */
HEDDLE_API int heddle_mpi_scatter(heddle_mpi *mpi, const heddle_data *data, size_t count, int root);

/* Gives `root`, or HEDDLE_MPI_ALL, a copy of each datum's present value, which it may then acquire.
 * HEDDLE_NO_VALUE. */
HEDDLE_API int heddle_mpi_gather(heddle_mpi *mpi, const heddle_data *data, size_t count, int root);

/* Frees the copies of a datum that other ranks hold; a later reader gets a new one. Copies also go when the
 * datum is written or unregistered. Call it too when the owner has changed the value without this library, or
 * a task that reads an old copy fails the next wait. */
HEDDLE_API int heddle_mpi_drop(heddle_mpi *mpi, heddle_data data);

/* Tasks */

/* As heddle_submit(), on the given rank. With HEDDLE_MPI_OWNER that is the owner of the first datum that the
 * task writes, or else of the first that it reads, or else reduces into. A task that has no owned data, or
 * writes only private data, runs on every rank, as does one for HEDDLE_MPI_ALL; it may not write owned data
 * or ask for a handle. What a task writes goes back to its owner. Its end callback runs, and its refusal is
 * returned, only where it runs. A handle serves in heddle_after() on any rank. */
HEDDLE_API int heddle_mpi_submit(heddle_mpi *mpi, int rank, const heddle_codelet *codelet,
                                 const heddle_arg *args, size_t count);

/* As heddle_begin_reduction(). Each rank adds into a part of its own, and the owner combines the parts at
 * the next access of another kind, or the next wait. A rank with a part may not leave that access out. */
HEDDLE_API int heddle_mpi_begin_reduction(heddle_mpi *mpi, heddle_data data,
                                          enum heddle_reduction_start start, const heddle_codelet *identity,
                                          const heddle_codelet *combine);

/* HEDDLE_MPI_SUBMIT(mpi, codelet, arguments...) and HEDDLE_MPI_SUBMIT_ON(mpi, rank, codelet, arguments...) */
#define HEDDLE_MPI_SUBMIT(mpi, ...) HEDDLE_MPI_SUBMIT_ON(mpi, HEDDLE_MPI_OWNER, __VA_ARGS__)

#ifdef __cplusplus
}

template <class... Args>
int heddle_mpi_submit_args(heddle_mpi *mpi, int rank, const heddle_codelet *codelet, const Args &...args)
{
    const heddle_arg list[] = {args..., heddle_arg()};
    return heddle_mpi_submit(mpi, rank, codelet, list, sizeof...(args));
}
#define HEDDLE_MPI_SUBMIT_ON(...) heddle_mpi_submit_args(__VA_ARGS__)
#else
#define HEDDLE_MPI_SUBMIT_ON(...) HEDDLE_MPI_SUBMIT_LIST(__VA_ARGS__, {HEDDLE_ARG_NONE, 0, {{0, 0, 0}}})
#define HEDDLE_MPI_SUBMIT_LIST(mpi, rank, codelet, ...)                      \
    heddle_mpi_submit(mpi, rank, codelet, (const heddle_arg[]){__VA_ARGS__}, \
                      sizeof((const heddle_arg[]){__VA_ARGS__}) / sizeof(heddle_arg) - 1)
#endif

#endif
