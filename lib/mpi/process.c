#include "process.h"

#include "polling.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t initialising = PTHREAD_MUTEX_INITIALIZER;
static atomic_int running;

void hd_mpi_count_running(int change)
{
    atomic_fetch_add_explicit(&running, change, memory_order_relaxed);
}

/* MPI_Finalize() waits for all ranks, so a process that fails or has not stopped goes without it, and the
 * launcher ends the others. When all ranks fail together one of them usually says why, so that one gets a
 * second to do so. */
static void finalise(int exit_status, void *initialiser)
{
    int finalised, ranks = 1;
    MPI_Finalized(&finalised);
    if (finalised || (intptr_t)initialiser != getpid() ||
        atomic_load_explicit(&running, memory_order_relaxed))
        return;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (exit_status == 0 || ranks == 1) {
        MPI_Finalize();
        return;
    }
    fflush(NULL);
    sleep(1);
}

int hd_mpi_initialise(void)
{
    int initialised, finalised, level = MPI_THREAD_SINGLE, status = 0;
    MPI_Finalized(&finalised);
    if (finalised)
        return heddle_fail(HEDDLE_UNSUPPORTED, "MPI has been finalised, and cannot be started again");
    pthread_mutex_lock(&initialising);
    MPI_Initialized(&initialised);
    if (initialised)
        MPI_Query_thread(&level);
    else if (!(status = hd_mpi_status_of(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level))))
        on_exit(finalise, (void *)(intptr_t)getpid());
    pthread_mutex_unlock(&initialising);
    if (status || level == MPI_THREAD_MULTIPLE)
        return status;
    return heddle_fail(HEDDLE_UNSUPPORTED,
                       "Heddle needs MPI_THREAD_MULTIPLE, but MPI runs at MPI_THREAD_%s; %s",
                       level == MPI_THREAD_SINGLE     ? "SINGLE"
                       : level == MPI_THREAD_FUNNELED ? "FUNNELED"
                                                      : "SERIALIZED",
                       initialised ? "ask MPI_Init_thread() for it, or let Heddle initialise MPI"
                                   : "this MPI was built without it");
}
