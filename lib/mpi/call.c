#include "call.h"

#include "halt.h"

/* A refusal here goes to the runtime alone, because the program's thread may be using `mpi`. */
int hd_mpi_begin_call(heddle_mpi *mpi, const char *function)
{
    if (!mpi) {
        heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the heddle_mpi is NULL", function);
        return HEDDLE_BAD_ARGUMENT;
    }
    if (heddle_pin(mpi->rt, NULL, 0)) /* does nothing, and only the program may do it */
        return heddle_refuse(
            mpi->rt,
            heddle_fail(HEDDLE_BAD_CONTEXT,
                        "%s is for the program, not a body, a callback, a region or a forked process",
                        function));
    mpi->of_call.status = 0;
    return 0;
}

int hd_mpi_end_call(const heddle_mpi *mpi)
{
    return hd_first_error_raise(&mpi->of_call);
}

/* The runtime tells this thread's own waits. The other ranks must hear of it even if a plain wait here has.
 */
int hd_mpi_note_error(heddle_mpi *mpi, int status)
{
    hd_first_error_keep(&mpi->of_call, status);
    hd_first_error_keep(&mpi->since_wait, status);
    heddle_refuse(mpi->rt, status);
    return status;
}

/* Without its records this rank cannot keep in step with the others. */
void hd_mpi_note_no_memory(heddle_mpi *mpi)
{
    int status =
        heddle_fail(HEDDLE_NO_MEMORY, "rank %d has no memory to keep track of data and messages", mpi->rank);
    hd_mpi_note(mpi, mpi->transport ? hd_mpi_halt(mpi->transport, status) : status);
}

int hd_mpi_check_rank(heddle_mpi *mpi, int rank, const char *function)
{
    if (rank >= 0 && rank < mpi->ranks)
        return 0;
    return hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: there is no rank %d among %d", function,
                                        rank, mpi->ranks));
}
