#include "run.h"
#include "test_device.h"

static int enqueue(heddle_call *call, bool with_status)
{
    if (with_status && !test_status(call))
        return HEDDLE_NO_MEMORY;
    return test_enqueue(call, take_step_here);
}

const backend test_backend = {"test devices", HEDDLE_CUDA, enqueue, test_synchronise};
