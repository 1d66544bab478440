/* Usage: submitters [TASKS]
 * Times 1, 2, 4 and 8 threads that share the submission of a fixed number of tasks. Each task adds to one of
 * its thread's own counters. In the second line every task also reads one datum that all threads share. */
#include "cores.h"

#include <pthread.h>
#include <stdalign.h>

enum { REPEATS = 5, MAX_THREADS = 8, COUNTERS = 64 };

typedef struct counter {
    alignas(128) long value;
} counter;

typedef struct submitter {
    counter counters[COUNTERS];
    heddle_runtime *rt;
    heddle_arg shared; /* a read, or no argument */
    long tasks;
    pthread_t thread;
} submitter;

static int add_one(heddle_call *call)
{
    ++*(long *)heddle_view_of(call, 0).ptr;
    return 0;
}
static const heddle_codelet add = HEDDLE_CODELET(.name = "add", .cpu = add_one);

static void *submit(void *argument)
{
    submitter *self = argument;
    heddle_data data[COUNTERS];
    for (int i = 0; i < COUNTERS; i++) {
        self->counters[i].value = 0;
        data[i] = heddle_vector(self->rt, &self->counters[i].value, 1, sizeof(long));
    }
    size_t count = self->shared.type == HEDDLE_ARG_NONE ? 1 : 2;
    for (long i = 0; i < self->tasks; i++) {
        heddle_arg args[] = {heddle_update(data[i % COUNTERS]), self->shared};
        require(heddle_submit(self->rt, &add, args, count));
    }
    for (int i = 0; i < COUNTERS; i++)
        require(heddle_unregister(self->rt, data[i]));
    return NULL;
}

static void check(const submitter *done)
{
    for (int i = 0; i < COUNTERS; i++)
        if (done->counters[i].value != done->tasks / COUNTERS + (i < done->tasks % COUNTERS))
            require(heddle_fail(HEDDLE_FAILED, "counter %d is wrong", i));
}

/* From the creation of the threads until they have all unregistered their data. */
static double seconds_per_task(heddle_runtime *rt, heddle_arg shared, int threads, long tasks)
{
    static submitter all[MAX_THREADS];
    long each = (tasks + threads - 1) / threads;
    double start = bench_now();
    for (submitter *one = all; one < all + threads; one++) {
        *one = (submitter){.rt = rt, .shared = shared, .tasks = each};
        if (pthread_create(&one->thread, NULL, submit, one))
            require(heddle_fail(HEDDLE_NO_MEMORY, "a thread could not be created"));
    }
    for (int i = 0; i < threads; i++)
        pthread_join(all[i].thread, NULL);
    double seconds = bench_now() - start;
    for (int i = 0; i < threads; i++)
        check(&all[i]);
    return seconds / (double)(each * threads);
}

static void print_row(heddle_runtime *rt, const char *title, heddle_arg shared, long tasks)
{
    double alone = 0;
    printf("%-14s", title);
    for (int threads = 1; threads <= MAX_THREADS; threads *= 2) {
        double samples[REPEATS];
        for (int i = 0; i < REPEATS; i++)
            samples[i] = seconds_per_task(rt, shared, threads, tasks);
        double median = bench_median(samples, REPEATS);
        if (threads == 1)
            alone = median;
        printf(" %7.1f (%4.2fx)", 1e9 * median, alone / median);
    }
    printf("\n");
}

int main(int argc, char **argv)
{
    long tasks = size_argument(argc, argv, 1, 1 << 19, 1 << 30);
    heddle_runtime *rt = start_on_cores();
    static counter shared;
    printf("Nanoseconds a task on %d cores from 1, 2, 4 and 8 threads, and the rate against one thread.\n",
           heddle_worker_count(rt));
    print_row(rt, "separate data", (heddle_arg){.type = HEDDLE_ARG_NONE}, tasks);
    print_row(rt, "a shared read", heddle_read(heddle_vector(rt, &shared.value, 1, sizeof(long))), tasks);
    require(heddle_stop(rt));
    return 0;
}
