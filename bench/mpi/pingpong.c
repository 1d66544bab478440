#include "pingpong.h"

#include <heddle/mpi.h>

static heddle_mpi *mpi;

static int increment_cpu(heddle_call *call)
{
    ++*(int64_t *)heddle_view_of(call, 0).ptr;
    return 0;
}

static void play(void *ball)
{
    static const heddle_codelet increment = HEDDLE_CODELET(.name = "increment", .cpu = increment_cpu);
    for (int trip = 0; trip < TRIPS; trip++)
        for (int player = 1; player >= 0; player--)
            HEDDLE_MPI_SUBMIT_ON(mpi, player, &increment, heddle_update(*(heddle_data *)ball));
    heddle_mpi_wait_in_place(mpi);
}

int main(void)
{
    const heddle_setup setup = HEDDLE_SETUP(.options = "cuda=0 opencl=0 models=off");
    int status = heddle_mpi_start(&mpi, MPI_COMM_WORLD, &setup), rank = heddle_mpi_describe(mpi).rank;
    int64_t count = 0;
    double seconds = 0;
    if (!status) {
        heddle_data ball = heddle_vector(heddle_mpi_runtime(mpi), &count, 1, sizeof count);
        heddle_mpi_own(mpi, ball, 0, 0);
        seconds = time_trips(play, &ball);
        status = heddle_mpi_stop(mpi);
    }
    if (status)
        fprintf(stderr, "%s\n", heddle_error());
    return status || (rank == 0 && report_trips(seconds, count));
}
