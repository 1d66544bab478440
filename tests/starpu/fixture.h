/* What the suites of the StarPU interface share. TEST_DEVICE is `cuda` or `opencl` to add such workers. */
#ifndef TESTS_STARPU_FIXTURE_H
#define TESTS_STARPU_FIXTURE_H

#include <signal.h>
#include <starpu.h>
#include <stdatomic.h>

#include "suite.h"

#define INSERT(...) ck_assert_int_eq(starpu_task_insert(__VA_ARGS__, 0), 0)
#define VALUE(type, value) STARPU_VALUE, &(type){value}, sizeof(type)

/* With two cores. False if the device that TEST_DEVICE names is absent. */
bool start(void);
#define START()   \
    if (!start()) \
    return

/* The worker that is a device, or else a core. */
int some_device(void);
#define ON_DEVICE STARPU_EXECUTE_ON_WORKER, some_device()

/* Runs `misuse` in a new process after a start, and asserts that this aborts with `part` in its message. */
void assert_dies(void (*misuse)(void), const char *part);

/* A user's own interface: a matrix of integers, which works on any device. */
typedef struct tile {
    enum starpu_data_interface_id id;
    uintptr_t base;
    size_t offset; /* in bytes */
    uint32_t rows, cols, ld;
} tile;
extern atomic_int live_tiles; /* allocations */
/* These cut as starpu_matrix_filter_block() does, along the dimension in `filter_arg`. */
heddle_starpu_filter cut_tile;

/* A matrix of integers under either interface, with no home if that is NULL. */
starpu_data_handle_t integers(bool is_own, int64_t *home, uint32_t rows, uint32_t cols, uint32_t ld);
/* A buffer of either, as a tile. */
tile tile_of(const void *buffer);

/* These take any modes, and run on any worker. */
extern struct starpu_codelet set;     /* (x, int k): x = k */
extern struct starpu_codelet mix;     /* (x, y..., int k): x = 3 x + k + the sum of all the y */
extern struct starpu_codelet add;     /* (x, y..., int k): x += k + the sum of all the y */
extern struct starpu_codelet zero;    /* (x): x = 0 */
extern struct starpu_codelet combine; /* (x, y): x += y, element by element */

/* The first element, through an acquire. */
int64_t first_of(starpu_data_handle_t handle);

/* A callback that adds 1 to an atomic_int. */
void count(void *counter);

/* Plans a cut in two along a dimension. */
void plan_halves(starpu_data_handle_t x, bool is_own, unsigned dim, starpu_data_handle_t *halves);

#endif
