/* Living beside the program's own MPI calls, and beside the other ranks of a node. */
#include "scenario.h"
#include "test_device.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* Each half of the world runs a graph of its own, while the program listens for anything at all on the same
 * communicator and sends under the tags that Heddle uses. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): a broken expectation leaves the request open
void beside_own_calls(void)
{
    MPI_Comm half;
    MPI_Request listening;
    int own_rank, own_ranks, heard = -1;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Comm_rank(half, &own_rank);
    MPI_Comm_size(half, &own_ranks);
    MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &listening);

    heddle_mpi *mpi;
    const heddle_setup setup = HEDDLE_SETUP(.options = "cpus=1 cuda=0 opencl=0 models=off");
    expect_ok(heddle_mpi_start(&mpi, half, &setup));
    expect(heddle_mpi_describe(mpi).rank == own_rank && heddle_mpi_describe(mpi).ranks == own_ranks);
    heddle_data x = filled(mpi, LARGE, 0, rank % 2);
    for (int step = 0; step < 10; step++) {
        expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, step % own_ranks, &increase, heddle_update(x), heddle_int(10)));
        if (step == 5)
            MPI_Send(&own_rank, 1, MPI_INT, (own_rank + 1) % own_ranks, 0, half);
        expect(total(1) == (uint64_t)ranks);
    }
    MPI_Wait(&listening, MPI_STATUS_IGNORE);
    expect(heard == (own_rank + own_ranks - 1) % own_ranks);
    expect(value_of(mpi, x) == 100 + rank % 2);
    expect_ok(heddle_mpi_stop(mpi));
    MPI_Comm_free(&half);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static int threads_that_take(int signal)
{
    glob_t threads;
    int count = 0;
    expect_ok(glob("/proc/self/task/*/status", 0, NULL, &threads));
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char line[256];
        FILE *status = fopen(threads.gl_pathv[i], "r");
        while (status && fgets(line, sizeof line, status))
            count += strncmp(line, "SigBlk:", 7) == 0 && !(strtoull(line + 7, NULL, 16) >> (signal - 1) & 1);
        if (status)
            fclose(status);
    }
    globfree(&threads);
    return count;
}

void signals_stay_the_programs(void)
{
    int before = threads_that_take(SIGUSR1);
    heddle_mpi *mpi = start("");
    expect(value_of(mpi, filled(mpi, SMALL, 0, 3)) == 3);
    expect(before > 0 && threads_that_take(SIGUSR1) == before);
    expect_ok(heddle_mpi_stop(mpi));
}

static uint64_t workers_of_kind(const heddle_runtime *rt, int kind)
{
    uint64_t count = 0;
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        count += heddle_worker_at(rt, worker)->kind == kind;
    return count;
}

/* The launcher must not have bound the ranks. */
void cores_are_shared(void)
{
    heddle_runtime *alone;
    expect_ok(heddle_start(&alone, "cuda=0 opencl=0 models=off bind=off"));
    uint64_t cores = workers_of_kind(alone, HEDDLE_CPU);
    expect_ok(heddle_stop(alone));

    heddle_mpi *mpi = start("cpus=auto bind=on");
    uint64_t workers = total(workers_of_kind(heddle_mpi_runtime(mpi), HEDDLE_CPU));
    expect(workers <= (cores > (uint64_t)ranks ? cores : (uint64_t)ranks) &&
           workers + (uint64_t)ranks > cores);
    int core = heddle_worker_at(heddle_mpi_runtime(mpi), 0)->core, first = core;
    MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
    expect(rank == 0 || core < 0 || core != first || cores < (uint64_t)ranks);
    expect_ok(heddle_mpi_stop(mpi));

    for (int devices = 1; devices <= 2 * ranks; devices += 2 * ranks - 1) {
        rig = test_rig_create((test_config){.devices = devices});
        mpi = start("");
        heddle_runtime *rt = heddle_mpi_runtime(mpi);
        expect(workers_of_kind(rt, HEDDLE_CUDA) == (devices == 1 ? 1 : 2));
        uint64_t cards = 0;
        for (int worker = 1; worker < heddle_worker_count(rt); worker++)
            cards |= UINT64_C(1) << (strstr(heddle_worker_at(rt, worker)->name, "test")[4] - '0');
        expect(total(cards) == (devices == 1 ? (uint64_t)ranks : (UINT64_C(1) << devices) - 1));
        expect_ok(heddle_mpi_stop(mpi));
        expect(test_rig_destroy(rig) == 0);
    }

    /* Each rank sees cards of its own; then all see the same, but not in one order. */
    for (int same = 0; same < 2; same++) {
        char bus[] = {(char)(same ? 'a' : 'a' + rank), 0};
        rig = test_rig_create((test_config){.devices = ranks, .bus = bus, .reversed = rank % 2});
        mpi = start("");
        heddle_runtime *rt = heddle_mpi_runtime(mpi);
        expect(workers_of_kind(rt, HEDDLE_CUDA) == (same ? 1 : (uint64_t)ranks));
        expect(!same || heddle_worker_at(rt, heddle_worker_count(rt) - 1)->address[1] == '0' + rank);
        expect_ok(heddle_mpi_stop(mpi));
        expect(test_rig_destroy(rig) == 0);
    }
    rig = NULL;
}

void start_fails_on_one(void)
{
    heddle_mpi *mpi;
    const heddle_setup setup = HEDDLE_SETUP(.options = rank == 1 ? "polcy=eager" : "cpus=1 cuda=0 opencl=0");
    expect_error(heddle_mpi_start(&mpi, MPI_COMM_WORLD, &setup), HEDDLE_BAD_OPTION, "rank 1: ");
    expect(!mpi && strstr(heddle_error(), "polcy"));
    expect_error(heddle_mpi_start(&mpi, MPI_COMM_NULL, NULL), HEDDLE_BAD_ARGUMENT, "communicator");
}
