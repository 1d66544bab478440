/* WITH_LABELS gives every task a label. WITH_DEVICES leaves the devices on, though no task can use one. */
#include "runtime.h"
#include "workers.h"

#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>

static heddle_runtime *rt;
static heddle_data data[CELL_COUNT];

static int body(heddle_call *call)
{
    (void)call;
    work();
    return 0;
}
static const heddle_codelet codelet = HEDDLE_CODELET(.name = "work", .cpu = body);

static void require(int status)
{
    if (status) {
        fprintf(stderr, "heddle: %s\n", heddle_error());
        exit(EXIT_FAILURE);
    }
}

void runtime_run(int threads, int cell_count, void (*program)(void))
{
#ifdef WITH_DEVICES
    (void)threads; /* the process is bound to that many cores, and the devices take their share */
    require(heddle_start(&rt, NULL));
#else
    char options[32];
    snprintf(options, sizeof options, "cpus=%d cuda=0 opencl=0", threads);
    require(heddle_start(&rt, options));
    bench_require_workers("Heddle", heddle_worker_count(rt), threads);
#endif
    for (int i = 0; i < cell_count; i++)
        data[i] = heddle_vector(rt, &cells[i].value, 1, sizeof cells[i].value);
    program();
    if (heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL) !=
        heddle_count(rt, HEDDLE_TASKS_SUBMITTED, HEDDLE_ALL))
        require(heddle_fail(HEDDLE_FAILED, "the workers did not run each task once"));
    require(heddle_stop(rt));
}

void runtime_submit(int count, const int *uses)
{
    heddle_arg args[MAX_USES + 1];
    for (int i = 0; i < count; i++)
        args[i] = i == 0 ? heddle_update(data[uses[i]]) : heddle_read(data[uses[i]]);
#ifdef WITH_LABELS
    args[count++] = heddle_label("work (12, 34, 56)");
#endif
    require(heddle_submit(rt, &codelet, args, (size_t)count));
}

void runtime_wait(void)
{
    require(heddle_wait_in_place(rt));
}
