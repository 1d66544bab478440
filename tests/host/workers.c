/* Prints how many workers a runtime gets, and on how many CPUs they may run. With OpenMP it is a program, and
 * without, a module for late.c. */
#include <heddle.h>
#include <sched.h>
#include <stdio.h>

int count_workers(void);

static int add_affinity(heddle_call *call)
{
    cpu_set_t own, *all = heddle_pointer_of(call, 0);
    int status = sched_getaffinity(0, sizeof own, &own);
    CPU_OR(all, all, &own);
    return status;
}

int count_workers(void)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "affinity", .cpu = add_affinity);
    cpu_set_t before, after, all;
    CPU_ZERO(&all);
    heddle_runtime *rt;
    if (sched_getaffinity(0, sizeof before, &before) || heddle_start(&rt, "cuda=0 opencl=0 models=off"))
        return 1;
    int workers = heddle_worker_count(rt), status = 0;
    for (int worker = 0; worker < workers && !status; worker++) {
        heddle_submit(rt, &codelet, (heddle_arg[]){heddle_pointer(&all), heddle_on_worker(worker)}, 2);
        status = heddle_wait(rt);
    }
    printf("%d workers on %d CPUs\n", workers, CPU_COUNT(&all));
    return heddle_stop(rt) || status || sched_getaffinity(0, sizeof after, &after) ||
           !CPU_EQUAL(&before, &after);
}

#ifdef _OPENMP
int main(void)
{
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    return threads ? count_workers() : 1;
}
#endif
