#include "runtime.h"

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
    char options[32];
    snprintf(options, sizeof options, "cpus=%d cuda=0 opencl=0", threads);
    require(heddle_start(&rt, options));
    for (int i = 0; i < cell_count; i++)
        data[i] = heddle_vector(rt, &cells[i].value, 1, sizeof cells[i].value);
    program();
    require(heddle_stop(rt));
}

void runtime_submit(int count, const int *uses)
{
    heddle_arg args[MAX_USES];
    for (int i = 0; i < count; i++)
        args[i] = i == 0 ? heddle_update(data[uses[i]]) : heddle_read(data[uses[i]]);
    require(heddle_submit(rt, &codelet, args, (size_t)count));
}

void runtime_wait(void)
{
    require(heddle_wait_in_place(rt));
}
