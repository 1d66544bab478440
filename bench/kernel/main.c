/* Portable kernels beside plain C loops, hand-written CUDA and cuFFT, and a start from the cache.
 * Usage: kernels [MiB of signals for the host-to-host FFT, 4096 by default] */
#include "bench.h"
#include "timing.h"

#include <ftw.h>
#include <stdio.h>

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(axpy, (__global const double *restrict x, __global double *restrict y, double a), {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
})

HEDDLE_KERNEL(stencil,
              (__global const double *restrict x, long x_ld, long x_plane, __global double *restrict y,
               long y_ld, long y_plane, double a),
              {
                  long i = (long)get_global_id(0) + 1, j = (long)get_global_id(1) + 1,
                       k = (long)get_global_id(2) + 1;
                  long n = i + j * x_ld + k * x_plane;
                  y[i + j * y_ld + k * y_plane] = x[n] + a * (x[n - 1] + x[n + 1] + x[n - x_ld] +
                                                              x[n + x_ld] + x[n - x_plane] + x[n + x_plane]);
              })

static void inside(const heddle_call *call, size_t range[3])
{
    (void)call;
    for (int axis = 0; axis < 3; axis++)
        range[axis] -= 2;
}

static const heddle_kernel kernels[] = {HEDDLE_KERNEL_OF(axpy), HEDDLE_KERNEL_OF(stencil, .range = inside)};

enum { ROUNDS = 9, MAX_SIDES = 8 };

void must(int status)
{
    if (status) {
        fprintf(stderr, "%s\n", heddle_error());
        exit(EXIT_FAILURE);
    }
}

void *must_allocate(size_t bytes)
{
    void *memory = aligned_alloc(4096, (bytes + 4095) / 4096 * 4096);
    if (!memory) {
        perror("cannot allocate");
        exit(EXIT_FAILURE);
    }
    return memset(memory, 0, bytes);
}

void time_sides(const side *sides, double *seconds, int count, int repeats)
{
    double samples[MAX_SIDES][ROUNDS];
    for (int round = -2; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++) {
            double start = bench_now();
            sides[i].run(sides[i].user, repeats);
            samples[i][round < 0 ? 0 : round] = (bench_now() - start) / repeats;
        }
    }
    for (int i = 0; i < count; i++)
        seconds[i] = bench_median(samples[i], ROUNDS);
}

void report(const char *what, const char *peer, double bytes, double own_seconds, double peer_seconds)
{
    double ratio = peer_seconds / own_seconds;
    printf("%-32s %8.1f GB/s   %-14s %8.1f GB/s   ratio %.3f\n", what, bytes / own_seconds / 1e9, peer,
           bytes / peer_seconds / 1e9, ratio);
    fflush(stdout);
}

void run_series(void *user, int repeats)
{
    const series *tasks = user;
    for (int i = 0; i < repeats; i++)
        must(heddle_submit(tasks->rt, tasks->codelet, tasks->args, 4));
    must(heddle_wait_in_place(tasks->rt));
}

size_t problem_bytes(const problem *work)
{
    return work->rows * work->cols * work->layers * sizeof(double);
}

double problem_traffic(const problem *work)
{
    return (double)problem_bytes(work) * (work->stencil ? 2 : 3);
}

series open_series(heddle_runtime *rt, int worker, const problem *work)
{
    heddle_codelet *codelet;
    must(heddle_kernel_create(rt, &kernels[work->stencil], &codelet));
    int memory = heddle_worker_at(rt, worker)->memory;
    heddle_view x = {.ptr = work->x,
                     .element_size = sizeof(double),
                     .rows = work->rows,
                     .cols = work->cols,
                     .layers = work->layers},
                y = x;
    y.ptr = work->y;
    return (series){rt,
                    codelet,
                    {heddle_read(heddle_register(rt, memory, x)),
                     heddle_update(heddle_register(rt, memory, y)), heddle_double(0.125),
                     heddle_on_worker(worker)}};
}

void close_series(const series *tasks)
{
    must(heddle_unregister(tasks->rt, tasks->args[0].as.data));
    must(heddle_unregister(tasks->rt, tasks->args[1].as.data));
}

typedef struct loops_task {
    heddle_runtime *rt;
    problem *work;
} loops_task;

static int loops_body(heddle_call *call)
{
    run_plain_loops(heddle_pointer_of(call, 0), (int)heddle_int_of(call, 1));
    return 0;
}

/* All the repeats are one task, so that the loops have the same core and pay for nothing else. */
static void run_loops_on_worker(void *user, int repeats)
{
    static const heddle_codelet loops = HEDDLE_CODELET(.name = "loops", .cpu = loops_body);
    const loops_task *task = user;
    must(HEDDLE_SUBMIT(task->rt, &loops, heddle_pointer(task->work), heddle_int(repeats),
                       heddle_on_worker(0)));
    must(heddle_wait_in_place(task->rt));
}

static void bench_cpu(heddle_runtime *rt, const char *what, problem work, int repeats)
{
    work.x = must_allocate(problem_bytes(&work));
    work.y = must_allocate(problem_bytes(&work));
    series tasks = open_series(rt, 0, &work);
    double seconds[2];
    time_sides((side[]){{run_series, &tasks}, {run_loops_on_worker, &(loops_task){rt, &work}}}, seconds, 2,
               repeats);
    report(what, "plain C", problem_traffic(&work), seconds[0], seconds[1]);
    close_series(&tasks);
    free(work.x);
    free(work.y);
}

static heddle_runtime *start(const char *cache)
{
    char options[128];
    heddle_runtime *rt;
    snprintf(options, sizeof options, "cpus=1 models=off cache=%s", cache);
    must(heddle_start(&rt, options));
    return rt;
}

static void bench_start(const char *what, const char *cache)
{
    heddle_runtime *rt = start(cache);
    size_t compiled = 0, devices = (size_t)heddle_worker_count(rt) - 1;
    double begun = bench_now();
    for (int i = 0; i < 2; i++) {
        heddle_codelet *codelet;
        must(heddle_kernel_create(rt, &kernels[i], &codelet));
        for (int worker = 1; worker < heddle_worker_count(rt); worker++) {
            heddle_kernel_info info = HEDDLE_KERNEL_INFO();
            must(heddle_kernel_describe(codelet, worker, &info));
            compiled += info.compiled;
        }
    }
    printf("%-32s compiled %zu of %zu kernels on devices, in %.1f ms\n", what, compiled, 2 * devices,
           1e3 * (bench_now() - begun));
    must(heddle_stop(rt));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int main(int argc, char **argv)
{
    char cache[] = "/tmp/heddle-bench-XXXXXX", *end = NULL;
    long fft_mib = argc > 1 ? strtol(argv[1], &end, 10) : 4096;
    if (argc > 2 || (end && *end) || fft_mib < 8 || fft_mib > 1 << 20) {
        fprintf(stderr, "usage: %s [MiB of signals for the host-to-host FFT, at least 8]\n", argv[0]);
        return 2;
    }
    if (!mkdtemp(cache)) {
        perror("cannot make a cache");
        return EXIT_FAILURE;
    }
    bench_start("first start", cache);
    bench_start("second start", cache);

    heddle_runtime *rt = start(cache);
    bench_cpu(rt, "CPU axpy, 2^16", (problem){.rows = 1 << 16, .cols = 1, .layers = 1}, 500);
    bench_cpu(rt, "CPU axpy, 2^23", (problem){.rows = 1 << 23, .cols = 1, .layers = 1}, 10);
    bench_cpu(rt, "CPU stencil, 66x34x34", (problem){.stencil = true, .rows = 66, .cols = 34, .layers = 34},
              200);
    bench_cpu(rt, "CPU stencil, 258x130x130",
              (problem){.stencil = true, .rows = 258, .cols = 130, .layers = 130}, 10);
    bool measured = false;
#ifdef HAVE_CUFFT
    for (int worker = 1; worker < heddle_worker_count(rt) && !measured; worker++)
        if ((measured = heddle_worker_at(rt, worker)->kind == HEDDLE_CUDA))
            bench_card(rt, worker, (size_t)fft_mib);
#endif
    if (!measured)
        puts("skipped: the lines that need a CUDA device and the toolkit");
    must(heddle_stop(rt));
    nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return 0;
}
