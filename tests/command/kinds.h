/* For tests of the applications that use the dense bodies. */
#ifndef TESTS_KINDS_H
#define TESTS_KINDS_H

#include "run_heddle.h"

#define CPU_ONLY "--cuda 0 --opencl 0"

/* The flags for one kind of worker alone. */
static const struct {
    const char *flags, *tasks;
} kinds[] = {{CPU_ONLY, "tasks.cpu"},
             {"--cpus 0 --opencl 0 --cuda 1", "tasks.cuda"},
             {"--cpus 0 --cuda 0 --opencl 1", "tasks.opencl"}};

/* False, after saying so, if the build has no bodies for a kind or the machine has no such device. */
static inline bool can_use(int kind)
{
    const bool built[] = {true, WITH_CUDA, WITH_CLBLAST};
    if (!built[kind])
        skip_without(kind == HEDDLE_CUDA ? "toolkit" : "clblast",
                     "the applications were built without those bodies");
    return built[kind] &&
           (kind == HEDDLE_CPU || has_devices(kind == HEDDLE_CUDA ? "--cuda 1" : "--opencl 1"));
}

static inline void assert_right(outcome run)
{
    assert_exit(run, 0);
    ck_assert_double_lt(number_at(run, "residual"), 1e-13);
}

#endif
