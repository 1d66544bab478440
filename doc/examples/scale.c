/* A body for Python, which native.py builds and calls. */
#include <heddle.h>

int scale_cpu(heddle_call *call);

int scale_cpu(heddle_call *call)
{
    heddle_tensor x = heddle_tensor_of(call, 0);
    if (x.dims != 1 || x.element_size != sizeof(double))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "it takes a vector of doubles");
    for (size_t i = 0; i < x.extent[0]; i++)
        ((double *)x.ptr)[(ptrdiff_t)i * x.stride[0]] *= heddle_double_of(call, 1);
    return 0;
}
