/* Starting and stopping on all ranks. */
#include "agree.h"
#include "base/words.h"
#include "call.h"
#include "cluster.h"
#include "directory.h"
#include "polling.h"
#include "process.h"
#include "progress.h"
#include "share.h"
#include "wait.h"

#include <stdio.h>

/* A rank may rightly wait for another far longer than a task waits within one process. */
#define DEFAULT_OPTIONS "stall=60 "

static int duplicate(MPI_Comm comm, MPI_Comm *copy)
{
    int error = MPI_Comm_dup(comm, copy);
    return hd_mpi_status_of(error ? error : MPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN));
}

static int start_runtime(heddle_mpi *mpi, const heddle_setup *given)
{
    heddle_setup setup = HEDDLE_SETUP();
    if (given && given->size == sizeof setup)
        setup = *given;
    bool has_share = setup.core_shares || setup.device_shares;
    heddle_setup share = setup;
    int status = hd_mpi_find_share(mpi->comm, true, has_share ? &share : &setup);
    if (status)
        return status;
    if (given && given->size != sizeof setup) /* only now, as the other ranks were waiting for this one */
        return heddle_fail(HEDDLE_BAD_ARGUMENT, given->size > sizeof setup
                                                    ? "the set-up is from a later Heddle than " HEDDLE_VERSION
                                                    : "the set-up must be made with HEDDLE_SETUP()");
    char *options;
    if (asprintf(&options, DEFAULT_OPTIONS "%s", setup.options ? setup.options : "") < 0)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    setup.options = options;
    status = heddle_start_with(&mpi->rt, &setup);
    free(options);
    return status;
}

static int start_transport(heddle_mpi *mpi)
{
    int asked = hd_is_on(heddle_option_value(mpi->rt, "check")), checking = 0;
    int status = hd_mpi_status_of(MPI_Allreduce(&asked, &checking, 1, MPI_INT, MPI_MAX, mpi->comm));
    if (status)
        return status;
    mpi->checking = checking;
    mpi->tracing = *heddle_option_value(mpi->rt, "trace") != '\0';
    mpi->tallies = calloc((size_t)mpi->ranks + 1, sizeof *mpi->tallies);
    mpi->scratch = calloc((size_t)mpi->ranks + 1, 4 * sizeof *mpi->scratch);
    if (!mpi->tallies || !mpi->scratch)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    transport fixed = {.rt = mpi->rt,
                       .packet_comm = mpi->packet_comm,
                       .value_comm = mpi->comm,
                       .rank = mpi->rank,
                       .ranks = mpi->ranks,
                       .checking = checking};
    /* In check mode a device's readers run one at a time, and a send would hold up the rest until it was
     * pulled. */
    if (!asked)
        fixed.cuda = hd_mpi_direct_context(mpi->rt);
    return hd_mpi_transport_create(&mpi->transport, &fixed);
}

static int squarest_rows(int ranks)
{
    int rows = 1;
    for (int tried = 1; tried <= ranks / tried; tried++)
        if (ranks % tried == 0)
            rows = tried;
    return rows;
}

/* Keeps the message of `status` if that is not 0. */
static int take_down(heddle_mpi *mpi, int status)
{
    hd_first_error first = {0};
    hd_first_error_keep(&first, status);
    if (mpi->rt)
        heddle_stop(mpi->rt);
    hd_mpi_transport_free(mpi->transport);
    hd_mpi_cluster_free(mpi->cluster);
    hd_mpi_free_data(mpi);
    free(mpi->args.at);
    free(mpi->tallies);
    free(mpi->scratch);
    if (mpi->packet_comm != MPI_COMM_NULL)
        MPI_Comm_free(&mpi->packet_comm);
    if (mpi->comm != MPI_COMM_NULL)
        MPI_Comm_free(&mpi->comm);
    return hd_first_error_raise(&first);
}

static int check_communicator(MPI_Comm comm)
{
    int is_inter = 0;
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &is_inter) || is_inter)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_mpi_start needs a communicator of one group");
    return 0;
}

int heddle_mpi_start(heddle_mpi **started, MPI_Comm comm, const heddle_setup *setup)
{
    if (started)
        *started = NULL;
    heddle_mpi draft = {.starter = pthread_self(), .comm = MPI_COMM_NULL, .packet_comm = MPI_COMM_NULL};
    int status = hd_mpi_initialise();
    if (status || (status = check_communicator(comm)))
        return status;
    MPI_Comm_rank(comm, &draft.rank);
    MPI_Comm_size(comm, &draft.ranks);
    if ((status = duplicate(comm, &draft.comm)) || (status = duplicate(comm, &draft.packet_comm)))
        return take_down(&draft, status);

    heddle_mpi *mpi = malloc(sizeof *mpi);
    status = start_runtime(&draft, setup);
    if (!status && !started) /* only now, so that the other ranks hear of it */
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_mpi_start: the place for the result is NULL");
    if (!status)
        status = mpi ? hd_mpi_cluster_open(&draft) : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    status = hd_mpi_agree(&draft, status);
    if (!status && !draft.cluster)
        status = hd_mpi_agree(&draft, start_transport(&draft));
    if (status || !mpi || !started) {
        free(mpi);
        return take_down(&draft, status);
    }
    draft.squarest_rows = squarest_rows(draft.ranks);
    *mpi = draft;
    *started = mpi;
    hd_mpi_count_running(1);
    return 0;
}

int heddle_mpi_stop(heddle_mpi *mpi)
{
    int status = hd_mpi_begin_call(mpi, __func__);
    if (status)
        return status;
    hd_first_error first = {0};
    hd_first_error_keep(&first, hd_mpi_last_wait(mpi));
    if (mpi->transport)
        hd_mpi_transport_drain(mpi->transport);
    /* Bringing data home can fail on one rank alone. */
    status = heddle_stop(mpi->rt);
    mpi->rt = NULL;
    hd_first_error_keep(&first, hd_mpi_agree(mpi, status));
    status = take_down(mpi, hd_first_error_raise(&first));
    free(mpi);
    hd_mpi_count_running(-1);
    return status;
}

heddle_runtime *heddle_mpi_runtime(const heddle_mpi *mpi)
{
    return mpi ? mpi->rt : NULL;
}

heddle_mpi_info heddle_mpi_describe(const heddle_mpi *mpi)
{
    heddle_mpi_info info = {.rank = mpi ? mpi->rank : 0, .ranks = mpi ? mpi->ranks : 0};
    if (mpi && mpi->transport)
        hd_mpi_count_traffic(mpi->transport, &info);
    return info;
}
