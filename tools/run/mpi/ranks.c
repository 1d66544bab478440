/* The calls of app.h under --mpi.
 *
 * An application stops at its first error, and all ranks have to stop at the same place. So a call that can
 * fail on one rank alone keeps quiet, and the next wait reports it on all. */
#include "run/transport.h"

#include <heddle/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

typedef struct ranks_state {
    heddle_mpi *mpi;
    uint64_t placed;
} ranks_state;

static heddle_mpi *mpi_of(const app_run *run)
{
    return ((const ranks_state *)run->transport_state)->mpi;
}

static int start(app_run *run, const heddle_setup *setup)
{
    static ranks_state state;
    state = (ranks_state){0};
    run->transport_state = &state;
    int status = heddle_mpi_start(&state.mpi, MPI_COMM_WORLD, setup), initialised;
    MPI_Initialized(&initialised);
    if (initialised)
        MPI_Comm_rank(MPI_COMM_WORLD, &run->rank);
    run->rt = heddle_mpi_runtime(state.mpi);
    run->ranks = heddle_mpi_describe(state.mpi).ranks;
    return status;
}

static int sum(app_run *run, double *numbers, size_t count)
{
    (void)run;
    enum { MOST = 1 << 28 };
    for (size_t done = 0; done < count; done += MOST)
        MPI_Allreduce(MPI_IN_PLACE, numbers + done, count - done < MOST ? (int)(count - done) : MOST,
                      MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return 0;
}

static int stop(app_run *run)
{
    heddle_mpi_info info = heddle_mpi_describe(mpi_of(run));
    double traffic[] = {(double)info.messages_sent, (double)info.bytes_sent};
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    int64_t peak = (int64_t)usage.ru_maxrss * 1024;
    sum(run, traffic, 2);
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    if (!*heddle_option_value(run->rt, "simulate")) {
        app_report(run, "messages", json_integer((json_int_t)traffic[0]));
        app_report(run, "bytes_sent", json_integer((json_int_t)traffic[1]));
        app_report(run, "peak_rank_bytes", json_integer(peak));
    }
    return heddle_mpi_stop(mpi_of(run));
}

static int agree(app_run *run, int status)
{
    int teller = status ? run->rank : run->ranks;
    MPI_Allreduce(MPI_IN_PLACE, &teller, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (teller == run->ranks)
        return 0;
    struct {
        int status;
        char reason[1024];
    } failure = {.status = status};
    snprintf(failure.reason, sizeof failure.reason, "%s", heddle_error());
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, teller, MPI_COMM_WORLD);
    return heddle_fail(failure.status, "%s", failure.reason);
}

static int owner(const app_run *run, size_t i, size_t j)
{
    return j == APP_1D ? (int)(i % (size_t)run->ranks) : heddle_mpi_block_cyclic(mpi_of(run), i, j, 0);
}

static bool is_placed(const app_run *run, heddle_data data)
{
    return heddle_mpi_owner(mpi_of(run), data, NULL) != HEDDLE_MPI_ALL;
}

/* Equal slices are one datum, which may so be placed twice. */
static int place(app_run *run, heddle_data data, int rank)
{
    ranks_state *state = run->transport_state;
    if (!is_placed(run, data))
        heddle_mpi_own(state->mpi, data, rank, state->placed++);
    return 0;
}

static int submit(app_run *run, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    heddle_mpi_submit(mpi_of(run), HEDDLE_MPI_OWNER, codelet, args, count);
    return 0;
}

static int begin_reduction(app_run *run, heddle_data data, enum heddle_reduction_start start_with,
                           const heddle_codelet *identity, const heddle_codelet *combine)
{
    heddle_mpi_begin_reduction(mpi_of(run), data, start_with, identity, combine);
    return 0;
}

static int drop_copies(app_run *run, heddle_data data)
{
    if (is_placed(run, data))
        heddle_mpi_drop(mpi_of(run), data);
    return 0;
}

static int discard(app_run *run, heddle_data data)
{
    drop_copies(run, data);
    heddle_discard(run->rt, data);
    return 0;
}

static int wait_for_all(app_run *run)
{
    return heddle_mpi_wait_in_place(mpi_of(run));
}

static int read_everywhere(app_run *run, heddle_data data, void *to, size_t bytes)
{
    if (is_placed(run, data))
        heddle_mpi_gather(mpi_of(run), &data, 1, HEDDLE_MPI_ALL);
    int status = app_one_process.read(run, data, to, bytes);
    /* A failed value has failed on every rank, and the wait knows why. */
    int cause = status ? wait_for_all(run) : 0;
    return cause ? cause : status;
}

const app_transport app_mpi = {.start = start,
                               .stop = stop,
                               .agree = agree,
                               .owner = owner,
                               .place = place,
                               .submit = submit,
                               .begin_reduction = begin_reduction,
                               .discard = discard,
                               .drop_copies = drop_copies,
                               .wait = wait_for_all,
                               .read = read_everywhere,
                               .sum = sum};
