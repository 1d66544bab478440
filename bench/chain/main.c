/* Times a chain of tiny kernels on one datum: bare, as a CUDA graph, as Heddle's tasks, and as a
 * replayed region. Each time runs from the first launch or submission until the last kernel has ended. The
 * methods take turns, and each figure is the median of five rounds after one to warm up. */
#include "chain.h"

#include <stdio.h>
#include <string.h>

#include "timing.h"

enum { ROUNDS = 5, EARLY_REPLAYS = 3, MAX_LENGTH = 10000000 };
enum method { BARE, GRAPH, TASKS, REPLAY, METHODS };

typedef struct trial {
    const chain_api *api;
    heddle_runtime *rt;
    heddle_data counter;
    heddle_region *region;
    int length;
} trial;

static int submit_chain(void *user)
{
    const trial *t = user;
    for (int i = 0; i < t->length; i++)
        HEDDLE_SUBMIT(t->rt, &t->api->increment, heddle_update(t->counter));
    return 0;
}

static int run_method(trial *t, enum method method)
{
    if (method == TASKS)
        return submit_chain(t) || heddle_wait_in_place(t->rt);
    if (method == REPLAY)
        return heddle_replay(t->rt, t->region, NULL, 0) || heddle_wait_in_place(t->rt);
    if (method == GRAPH)
        return t->api->graph ? t->api->graph(t->length) : 0;
    return t->api->bare(t->length);
}

static int measure(trial *t, double microseconds[METHODS])
{
    static int counted;
    counted = 0;
    t->counter = heddle_vector(t->rt, &counted, 1, sizeof counted);
    if (heddle_record(t->rt, &t->region, submit_chain, t))
        return 1;
    for (int i = 0; i < EARLY_REPLAYS; i++) /* a region becomes a graph only once it has been used again */
        if (run_method(t, REPLAY))
            return 1;
    double samples[METHODS][1 + ROUNDS];
    for (int round = 0; round <= ROUNDS; round++) {
        for (int method = 0; method < METHODS; method++) {
            double start = bench_now();
            if (run_method(t, method))
                return 1;
            samples[method][round] = (bench_now() - start) / t->length * 1e6;
        }
    }
    for (int method = 0; method < METHODS; method++)
        microseconds[method] = bench_median(samples[method] + 1, ROUNDS);

    int bare, launches = (1 + ROUNDS) * t->length;
    if (heddle_forget(t->rt, t->region) || heddle_unregister(t->rt, t->counter) ||
        t->api->read_counter(&bare))
        return 1;
    if (counted != 2 * launches + EARLY_REPLAYS * t->length || bare != (t->api->graph ? 2 : 1) * launches)
        return heddle_fail(HEDDLE_FAILED, "the counters are wrong: %d by tasks and %d bare", counted, bare);
    return 0;
}

static void print_row(const char *name, const double microseconds[METHODS], enum method method)
{
    printf("  %-12s %7.2f us a kernel  %5.2f of bare\n", name, microseconds[method],
           microseconds[method] / microseconds[BARE]);
}

static int compare_on(const chain_api *api, int length)
{
    trial t = {.api = api, .length = length};
    if (heddle_start_with(&t.rt,
                          &(heddle_setup)HEDDLE_SETUP(.options = "models=off", .overrides = api->options))) {
        printf("%s: skipped: %s\n", api->name, heddle_error());
        return 0;
    }
    int worker = heddle_worker_count(t.rt) - 1;
    const heddle_worker_info *device = heddle_worker_at(t.rt, worker);
    double microseconds[METHODS];
    int failed = 0;
    if (device->kind == HEDDLE_CPU) {
        printf("%s: skipped: there is no such device\n", api->name);
    } else if (api->open(t.rt, worker, length) || measure(&t, microseconds)) {
        fprintf(stderr, "%s: %s\n", api->name, heddle_error());
        failed = 1;
    } else {
        printf("%s, %d kernels\n", device->name, length);
        print_row(api->bare_name, microseconds, BARE);
        if (api->graph)
            print_row("bare graph", microseconds, GRAPH);
        print_row("Heddle", microseconds, TASKS);
        print_row("replayed", microseconds, REPLAY);
        if (api->graph)
            printf("  replayed is %.2f of the bare graph\n", microseconds[REPLAY] / microseconds[GRAPH]);
        api->close();
    }
    return heddle_stop(t.rt) || failed;
}

int main(int argc, char **argv)
{
    const char *which = argc > 1 ? argv[1] : "all";
    bool all = strcmp(which, "all") == 0, cuda = strcmp(which, "cuda") == 0,
         opencl = strcmp(which, "opencl") == 0;
    char *rest = NULL;
    long length = argc > 2 ? strtol(argv[2], &rest, 10) : 20000;
    if (argc > 3 || !(all || cuda || opencl) || (rest && *rest) || length < 1 || length > MAX_LENGTH) {
        fprintf(stderr, "usage: %s [all|cuda|opencl] [KERNELS, from 1 to %d]\n", argv[0], MAX_LENGTH);
        return 2;
    }
    int failed = 0;
    if (all || cuda)
        failed |= compare_on(&chain_on_cuda, (int)length);
    if (all || opencl)
        failed |= compare_on(&chain_on_opencl, (int)length);
    return failed;
}
