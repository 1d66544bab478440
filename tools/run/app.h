/* What an application of `heddle run` is, and what it may call.
 *
 * With --mpi every rank runs the same application and makes the same calls in the same order. So an
 * application gives a home only to the data that is app_mine(), registers the rest with a NULL home, and
 * uses the app_ functions below in place of their heddle_ namesakes. In one process they are the same. */
#ifndef TOOLS_RUN_APP_H
#define TOOLS_RUN_APP_H

#include "command.h"
#include "matrix_market.h"
#include "random.h"

#include <math.h>

typedef struct app_run app_run;

/* An application NAME defines `const app NAME_app`, and its meson.build adds NAME to `applications`. The
 * steps return 0 or heddle_fail(). `prepare` runs once; `fill`, `compute` and `check` run for each
 * repetition. */
typedef struct app {
    const char *name, *summary;
    bool takes_file, takes_iterations, takes_mpi; /* one that takes a file takes --rhs too */
    enum matrix_shape shape;                      /* that the file must have */
    bool needs_device; /* with no other device, it gets an OpenCL one that is really the CPU */
    size_t state_size; /* run->state starts as this many zero bytes */
    /* Settles run->size and run->tile, registers data. A failure here is bad input. */
    int (*prepare)(app_run *run);
    /* Gives the data their first values. Not timed. Without run->computes it must not touch them. */
    int (*fill)(app_run *run);
    /* Timed: submits the work, and returns once it has ended and the result is home. Sets run->flops. */
    int (*compute)(app_run *run);
    /* Sets run->residual and run->tolerance, and run->solution if there is a run->rhs. Called only if
     * run->computes. */
    int (*check)(app_run *run);
    /* Frees what `prepare` made, even if that failed, after the runtime has stopped. May be NULL. */
    void (*destroy)(app_run *run);
} app;

struct app_run {
    const app *app;
    heddle_runtime *rt;
    void *state;
    const char *file;              /* or NULL */
    sparse_matrix matrix;          /* what the file holds, or all zeros */
    size_t size, tile, iterations; /* from the file or the flags; 0 leaves one to the application */
    /* False in a simulation that runs no bodies. Data is then never touched, so there is nothing to fill or
     * check, and an iteration runs a fixed number of times. */
    bool computes;
    int rank, ranks;

    const char *rhs_file;   /* or NULL */
    double *rhs, *solution; /* with that file: `size` rows of `sides` numbers each, row after row */
    size_t sides;

    uint64_t expected_tasks; /* in one `compute`, for the progress line; 0 if that is not known */
    double flops;
    double residual, tolerance; /* a relative error, and the most that passes */

    /* The framework's own. */
    json_t *reported;
    size_t rhs_repeated_line;
    const struct app_transport *transport;
    void *transport_state;
    struct app_block *blocks;
    char *lent; /* pinned memory that app_allocate() hands out first */
    size_t lent_bytes;
};

/* Adds a key to the output, such as "logdet". It takes over `value`. */
void app_report(app_run *run, const char *key, json_t *value);

/* Puts what a failure means to the user before the runtime's message about it. Returns `status`. */
int app_explain(int status, const char *meaning);

/* Zeroed, page-aligned memory for the homes of data, pinned if there are devices, and freed after the runtime
 * has stopped. Without run->computes it costs nothing. NULL, with a message, if it does not fit. */
void *app_allocate(app_run *run, size_t count, size_t element_size);

/* A number in [-0.5, 0.5) that depends only on the arguments, for inputs that any thread or rank can make. */
static inline double app_random(uint64_t seed, uint64_t index)
{
    return (double)(int64_t)(random_bits(seed, index) >> 11) * 0x1p-53 - 0.5;
}

/* NaN wins, so that it fails a check. */
static inline double app_larger(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

/* ||b - Ax|| / (||A|| ||x||) for a column x of run->solution, from the first two, in the infinity norm. */
double app_backward_error(const app_run *run, size_t side, double largest_residual, double matrix_norm);

/* Calls work(user, item, thread) for each item, on threads numbered below app_thread_count(). Item i always
 * goes to thread i modulo that count. It serves filling and checking, which must work with no CPU worker. */
void app_parallel(size_t items, void (*work)(void *user, size_t item, size_t thread), void *user);
size_t app_thread_count(void);
/* The same with a thread for each item, of which there may be APP_MOST_THREADS. */
enum { APP_MOST_THREADS = 64 };
void app_at_once(size_t items, void (*work)(void *user, size_t item, size_t thread), void *user);

/* One process or several */

/* As `j` below, it makes `i` a place in a row of blocks, dealt over all the ranks. */
#define APP_1D SIZE_MAX

/* Whether place (i, j) of a grid of data belongs to this rank. */
bool app_mine(const app_run *run, size_t i, size_t j);
/* Says that a datum just registered belongs at (i, j), and returns it. An error shows at the next wait. */
heddle_data app_place(app_run *run, heddle_data data, size_t i, size_t j);

int app_submit(app_run *run, const heddle_codelet *codelet, const heddle_arg *args, size_t count);
#define APP_SUBMIT(run, codelet, ...)                           \
    app_submit(run, codelet, (const heddle_arg[]){__VA_ARGS__}, \
               sizeof((const heddle_arg[]){__VA_ARGS__}) / sizeof(heddle_arg))

int app_begin_reduction(app_run *run, heddle_data data, enum heddle_reduction_start start,
                        const heddle_codelet *identity, const heddle_codelet *combine);
int app_discard(app_run *run, heddle_data data);
/* Frees other ranks' copies of a datum. Call it after the last task that reads a value, and after an owner
 * has changed one in an acquire. In one process it does nothing. */
int app_drop_copies(app_run *run, heddle_data data);
/* Waits for the tasks of every rank. */
int app_wait(app_run *run);
/* Copies the first `bytes` of a vector's value to `to`, on every rank. A rank fills or reads its own data
 * with heddle_acquire(), after an app_wait(). */
int app_read(app_run *run, heddle_data data, void *to, size_t bytes);
/* 0 if `status` is 0 on every rank; otherwise all get the status and message of one that failed. */
int app_agree(app_run *run, int status);
/* Replaces each number by its sum over the ranks. */
int app_sum(app_run *run, double *numbers, size_t count);

/* The workers of all ranks, and the GPUs among them with their memory in all. */
typedef struct app_census {
    double workers, gpus, gpu_bytes;
} app_census;
int app_take_census(app_run *run, app_census *census);

/* Whether a memory-bound problem of this size is best left to the GPUs, in a piece for each. Cores beside
 * them add little, and smaller pieces cost launches and copies. */
static inline bool app_suits_gpus(const app_run *run, const app_census *census, double bytes)
{
    return census->gpus >= run->ranks && bytes <= census->gpu_bytes / 2;
}

#endif
