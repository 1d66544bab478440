/* Gives the stand-in every symbol that the driver looks for. Those that no other file defines refuse. */
#include "inside.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define REFUSE(name, suffix, parameters)                       \
    __attribute__((weak)) unsigned cu##name##suffix parameters \
    {                                                          \
        return HD_CUDA_ERROR_NOT_SUPPORTED;                    \
    }
HD_CUDA_FUNCTIONS(REFUSE) // NOLINT(misc-unused-parameters)
