#include "halt.h"

#include <stdio.h>

static void record_halt(transport *t, int status, const char *reason, bool must_tell)
{
    pthread_mutex_lock(&t->halt_lock);
    if (!atomic_load_explicit(&t->halt_status, memory_order_relaxed)) {
        t->halt.header = (packet){.kind = HALT, .from = t->rank, .as.status = status};
        snprintf(t->halt.reason, sizeof t->halt.reason, "%s", reason);
        t->must_tell_of_halt = must_tell;
        atomic_store_explicit(&t->halt_status, status, memory_order_seq_cst);
    }
    pthread_mutex_unlock(&t->halt_lock);
    hd_mpi_wake(&t->engine);
}

int hd_mpi_halt(transport *t, int status)
{
    record_halt(t, status, heddle_error(), true);
    return status;
}

void hd_mpi_halt_here(transport *t, int status, const char *reason)
{
    record_halt(t, status, reason, false);
}

int hd_mpi_halt_for_memory(transport *t)
{
    return hd_mpi_halt(t, heddle_fail(HEDDLE_NO_MEMORY, "rank %d has no memory for a message", t->rank));
}

int hd_mpi_halted(transport *t)
{
    int status = atomic_load_explicit(&t->halt_status, memory_order_acquire);
    return status ? heddle_fail(status, "%s", t->halt.reason) : 0;
}
