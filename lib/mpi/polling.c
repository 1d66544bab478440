#include "polling.h"

#include <heddle.h>
#include <time.h>

/* A thread that polls shares its core with a worker, so after a short spin it naps, for longer the longer
 * nothing has happened. */
static const double SPIN = 100e-6, LONGEST_NAP = 500e-6;

double hd_mpi_nap_after(double quiet)
{
    double nap = quiet / 8;
    if (quiet > 1) /* so that waiting for a rank that is far behind costs under 1% of a core */
        return 8 * LONGEST_NAP;
    return quiet < SPIN ? 0 : nap < SHORTEST_NAP ? SHORTEST_NAP : nap > LONGEST_NAP ? LONGEST_NAP : nap;
}

void hd_mpi_pause(double since)
{
    double nap = hd_mpi_nap_after(hd_real_time() - since);
    if (nap > 0)
        nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
}

int hd_mpi_status_of(int error)
{
    if (error == MPI_SUCCESS)
        return 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return heddle_fail(HEDDLE_IO_ERROR, "MPI failed: %s", text);
}

int hd_mpi_complete(int error, MPI_Request *request)
{
    double since = hd_real_time();
    for (int done = 0; !error && !done;) {
        error = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (!done)
            hd_mpi_pause(since);
    }
    return hd_mpi_status_of(error);
}
