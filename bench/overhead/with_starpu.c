#include "runtime.h"
#include "workers.h"

#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static starpu_data_handle_t handles[CELL_COUNT];

static void body(void **buffers, void *values)
{
    (void)buffers;
    (void)values;
    work();
}
static struct starpu_codelet codelet = {.cpu_funcs = {body}, .nbuffers = STARPU_VARIABLE_NBUFFERS};

static void require(int status)
{
    if (status) {
        fprintf(stderr, "starpu: %s\n", strerror(-status));
        exit(EXIT_FAILURE);
    }
}

void runtime_run(int threads, int cell_count, void (*program)(void))
{
    /* Otherwise it binds its workers to cores outside the process's share. */
    setenv("STARPU_WORKERS_GETBIND", "1", 0);
    setenv("STARPU_SILENT", "1", 0);
    /* The window that Heddle has on cores: once full, it lets half drain. */
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "12288", 0);
    setenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS", "6144", 0);

    struct starpu_conf settings;
    require(starpu_conf_init(&settings));
    settings.ncpus = threads;
    settings.ncuda = settings.nopencl = 0;
    require(starpu_init(&settings));
    bench_require_workers("StarPU", starpu_cpu_worker_get_count(), threads);
    for (int i = 0; i < cell_count; i++)
        starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)&cells[i].value,
                                      sizeof cells[i].value);
    program();
    for (int i = 0; i < cell_count; i++)
        starpu_data_unregister(handles[i]);
    starpu_shutdown();
}

#ifdef WITH_INSERTION
void runtime_submit(int count, const int *uses)
{
    struct starpu_data_descr buffers[STARPU_NMAXBUFS];
    for (int i = 0; i < count; i++)
        buffers[i] = (struct starpu_data_descr){handles[uses[i]], i == 0 ? STARPU_RW : STARPU_R};
    require(starpu_task_insert(&codelet, STARPU_DATA_MODE_ARRAY, buffers, count, 0));
}
#else
/* Filling in the task is StarPU's fastest way to submit; starpu_task_insert() costs more. */
void runtime_submit(int count, const int *uses)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    for (task->nbuffers = 0; task->nbuffers < count; task->nbuffers++) {
        task->handles[task->nbuffers] = handles[uses[task->nbuffers]];
        task->modes[task->nbuffers] = task->nbuffers == 0 ? STARPU_RW : STARPU_R;
    }
    require(starpu_task_submit(task));
}
#endif

void runtime_wait(void)
{
    require(starpu_task_wait_for_all());
}
