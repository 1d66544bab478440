/* The build points some of the library's calls at these. */
#include "scenario.h"
#include "test_device.h"

#include <stdatomic.h>
#include <stdlib.h>

int stand_in_start_with(heddle_runtime **rt, const heddle_setup *setup);
int stand_in_query_cuda_support(void);
void *stand_in_malloc(size_t bytes);
void *stand_in_calloc(size_t count, size_t bytes);
void *stand_in_realloc(void *old, size_t bytes);

test_rig *rig;
bool mpi_is_cuda_aware;
static atomic_long countdown;

int stand_in_start_with(heddle_runtime **rt, const heddle_setup *setup)
{
    return rig ? test_rig_start_with(rig, rt, setup) : heddle_start_with(rt, setup);
}

int stand_in_query_cuda_support(void)
{
    return mpi_is_cuda_aware;
}

long fail_allocation(long nth)
{
    return atomic_exchange_explicit(&countdown, nth, memory_order_relaxed);
}

static bool strikes(void)
{
    return atomic_fetch_sub_explicit(&countdown, 1, memory_order_relaxed) == 1;
}

void *stand_in_malloc(size_t bytes)
{
    return strikes() ? NULL : malloc(bytes);
}

void *stand_in_calloc(size_t count, size_t bytes)
{
    return strikes() ? NULL : calloc(count, bytes);
}

void *stand_in_realloc(void *old, size_t bytes)
{
    return strikes() ? NULL : realloc(old, bytes);
}
