/* Usage: footprint [TASKS]
 * Finds the peak memory of a long run on two cores. Every task reads one datum that nothing ever writes, so
 * its readers pile up unless the runtime forgets them, and updates one of 23 others. */
#include "cores.h"

#include <sched.h>
#include <stdalign.h>
#include <sys/resource.h>

enum { CORES = 2, SUMS = 23 };

static int add_step(heddle_call *call)
{
    *(long *)heddle_view_of(call, 1).ptr += *(const long *)heddle_view_of(call, 0).ptr;
    return 0;
}
static const heddle_codelet add = HEDDLE_CODELET(.name = "add", .cpu = add_step);

/* The submitting thread has to share the cores too, which `cpus=2` would not make it do. */
static void keep_to_first_cores(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        require(heddle_fail(HEDDLE_FAILED, "the process's CPUs are not known"));
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > CORES; cpu--)
        CPU_CLR(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus))
        require(heddle_fail(HEDDLE_FAILED, "the process could not be bound"));
}

int main(int argc, char **argv)
{
    long tasks = size_argument(argc, argv, 1, 10000000, 1 << 30);
    keep_to_first_cores();
    heddle_runtime *rt;
    require(heddle_start(&rt, NULL));
    int cores = heddle_worker_count(rt);
    static long step = 1;
    static struct {
        alignas(128) long value;
    } sums[SUMS];
    heddle_data read = heddle_vector(rt, &step, 1, sizeof step), updated[SUMS];
    for (int i = 0; i < SUMS; i++)
        updated[i] = heddle_vector(rt, &sums[i].value, 1, sizeof(long));

    double start = bench_now();
    for (long i = 0; i < tasks; i++)
        require(HEDDLE_SUBMIT(rt, &add, heddle_read(read), heddle_update(updated[i % SUMS])));
    require(heddle_wait(rt));
    double seconds = bench_now() - start;
    require(heddle_stop(rt));

    for (int i = 0; i < SUMS; i++)
        if (sums[i].value != tasks / SUMS + (i < tasks % SUMS))
            require(heddle_fail(HEDDLE_FAILED, "sum %d is wrong", i));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld readers of one datum on %d cores: a peak of %.1f MiB, and %.0f ns a task.\n", tasks, cores,
           (double)usage.ru_maxrss / 1024, 1e9 * seconds / (double)tasks);
    return 0;
}
