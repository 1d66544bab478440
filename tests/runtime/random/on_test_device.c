#include "run.h"
#include "test_device.h"

#include <stdlib.h>

static int enqueue(heddle_call *call, bool with_status)
{
    _Static_assert(sizeof(call_step) <= TEST_ARGUMENT_BYTES, "a step must fit a launch");
    if (with_status && !test_status(call))
        return HEDDLE_NO_MEMORY;
    call_step s = step_of(call);
    return test_launch(call, take_step_of, &s, sizeof s);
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
