#include "run.h"
#include "test_device.h"

#include <stdlib.h>

static int step_with_0(heddle_call *call)
{
    return take_step_with(call, false);
}

static int step_with_1(heddle_call *call)
{
    return take_step_with(call, true);
}

/* The parameter is read now, as by a real launch: a later replay may change it before the kernel runs. */
static int enqueue(heddle_call *call, bool with_status)
{
    if (with_status && !test_status(call))
        return HEDDLE_NO_MEMORY;
    return test_enqueue(call, parameter_of(call) ? step_with_1 : step_with_0);
}

static void *allocate(const heddle_site *site, size_t bytes)
{
    (void)site;
    return must_allocate(bytes, 1);
}

static int copy(void *queue, bool inward, void *to, void *from, size_t bytes)
{
    (void)inward;
    return test_enqueue_copy(queue, to, from, bytes);
}

const backend test_backend = {"test devices", HEDDLE_CUDA, enqueue, test_synchronise, allocate, free, copy};
