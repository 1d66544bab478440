/* What the suites of tasks and of workers share: codelets on one integer, and counters for them. */
#ifndef TESTS_STARPU_BODIES_H
#define TESTS_STARPU_BODIES_H

#include "fixture.h"

#define BODY(which, ...)                                                                             \
    static void which##_body(void **buffers, void *arg);                                             \
    static struct starpu_codelet which = {.cpu_funcs = {which##_body}, .name = #which, __VA_ARGS__}; \
    static void which##_body(STARPU_ATTRIBUTE_UNUSED void **buffers, STARPU_ATTRIBUTE_UNUSED void *arg)

static atomic_int counter, observed;
static int64_t home;
static starpu_data_handle_t x;

static inline void start_with_x(void)
{
    start();
    x = integers(false, &home, 1, 1, 1);
}

static inline void stop_with_x(int64_t expected)
{
    starpu_data_unregister(x);
    starpu_shutdown();
    ck_assert_int_eq(home, expected);
}

BODY(counts, .nbuffers = 0)
{
    counter++;
}

#endif
