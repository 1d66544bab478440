#include "story.h"

#include "suite.h"

#include <stdio.h>
#include <stdlib.h>

static void ignore_warning(const char *message, void *user)
{
    (void)message;
    (void)user;
}

hd_trace *story_open(const char *path, bool simulated)
{
    static const heddle_worker_info workers[] = {
        {.name = "cpu0", .identity = "a core", .kind = HEDDLE_CPU, .lanes = 1, .flops = 1e10},
        {.name = "cpu1", .identity = "a core", .kind = HEDDLE_CPU, .lanes = 1, .flops = 1e10},
        {.name = "gpu", .identity = "a card", .kind = HEDDLE_CUDA, .memory = 1, .lanes = 2, .flops = 1e13}};
    static const heddle_memory_info memories[] = {{"host", SIZE_MAX}, {"gpu", 4096}};
    hd_trace_machine machine = {.policy = "story",
                                .simulated = simulated,
                                .worker_count = 3,
                                .memory_count = 2,
                                .workers = (const heddle_worker_info *[]){workers, workers + 1, workers + 2},
                                .memories = (const heddle_memory_info *[]){memories, memories + 1}};
    hd_trace *trace;
    assert_ok(hd_trace_open(&trace, &(hd_options){.trace = path, .warn = ignore_warning}, &machine));
    return trace;
}

static void submit(hd_trace *trace, uint64_t task, const char *codelet, const char *label, uint64_t after)
{
    hd_trace_submitted(trace, &(hd_trace_submission){.task = task, .codelet = codelet, .label = label});
    if (after)
        hd_trace_edge(trace, after, 1024);
}

static void run(hd_trace *trace, hd_trace_run what)
{
    hd_trace_ran(trace, what.worker < 0 ? HD_TRACE_ANY : what.worker, &what);
}

void story_write(const char *path)
{
    hd_trace *trace = story_open(path, true);
    hd_trace_named(trace, 7, "A<1>");
    submit(trace, 1, "load", NULL, 0);
    hd_trace_accessed(trace, 7, 1024, false, true);
    submit(trace, 2, "left", NULL, 1);
    hd_trace_submitted(
        trace, &(hd_trace_submission){
                   .task = 3, .codelet = "right", .label = HOSTILE_LABEL, .priority = -2, .flops = 6e9});
    hd_trace_accessed(trace, 7, 1024, true, false);
    hd_trace_accessed(trace, 8, 2048, true, true);
    hd_trace_edge(trace, 1, 1024);
    hd_trace_edge(trace, 1, 0);
    submit(trace, 4, "join", "the end", 2);
    hd_trace_edge(trace, 3, 2048);
    submit(trace, 5, "after", NULL, 4);
    hd_trace_submitted(trace, &(hd_trace_submission){.task = 6, .codelet = "acquire", .internal = true});
    hd_trace_edge(trace, 2, 0);

    run(trace, (hd_trace_run){.task = 1, .queue = -1, .ready = 1, .start = 1, .end = 3, .predicted = 1});
    run(trace, (hd_trace_run){.task = 2, .queue = -3, .ready = 3, .start = 3, .end = 5, .predicted = 2});
    hd_trace_evicted(trace, 3.75, 1, 9, 4096);
    hd_trace_memory_used(trace, 4, 1, 3072);
    hd_trace_copied(
        trace,
        &(hd_trace_copy){.datum = 7, .to = 1, .bytes = 1024, .demanded = true, .start = 4, .end = 4.75});
    run(trace, (hd_trace_run){.task = 3,
                              .worker = 2,
                              .lane = 1,
                              .queue = 2,
                              .early = true,
                              .key = -1.5,
                              .deciding = 0.5,
                              .ready = 3,
                              .placed = 3.5,
                              .taken = 3.75,
                              .reserved = 4,
                              .fetched = 4.75,
                              .start = 5,
                              .end = 8,
                              .predicted = 3});
    hd_trace_copied(trace, &(hd_trace_copy){.datum = 8, .from = 1, .bytes = 2048, .start = 8, .end = 9});
    hd_trace_memory_used(trace, 9, 1, 1024);
    run(trace, (hd_trace_run){.task = 4,
                              .worker = 1,
                              .status = HEDDLE_FAILED,
                              .ready = 8,
                              .fetched = 9,
                              .start = 9,
                              .end = 10});
    run(trace, (hd_trace_run){.task = 5, .worker = -1, .status = HEDDLE_SKIPPED, .ready = 10});
    run(trace, (hd_trace_run){.task = 6, .worker = -1, .ready = 5});
    assert_ok(hd_trace_close(trace));
}

static hd_trace *open_rank(const char *path, const char *rank)
{
    setenv("OMPI_COMM_WORLD_RANK", rank, 1);
    setenv("OMPI_COMM_WORLD_SIZE", "2", 1);
    hd_trace *trace = story_open(path, true);
    unsetenv("OMPI_COMM_WORLD_RANK");
    unsetenv("OMPI_COMM_WORLD_SIZE");
    return trace;
}

void story_write_ranks(const char *path, double behind)
{
    hd_trace *trace = open_rank(path, "0");
    submit(trace, 1, "produce", NULL, 0);
    submit(trace, 2, "mpi_send", "0>1 #0", 1);
    run(trace, (hd_trace_run){.task = 1, .end = 2});
    run(trace, (hd_trace_run){.task = 2, .worker = -1, .ready = 2, .start = 2, .end = 2, .finished = 6});
    assert_ok(hd_trace_close(trace));

    trace = open_rank(path, "1");
    submit(trace, 1, "mpi_receive", "0>1 #0", 0);
    hd_trace_accessed(trace, 1, 1024, false, true);
    submit(trace, 2, "consume", NULL, 1);
    run(trace, (hd_trace_run){.task = 1, .worker = -1, .finished = 3 - behind});
    run(trace,
        (hd_trace_run){.task = 2, .worker = 1, .ready = 3 - behind, .start = 3 - behind, .end = 7 - behind});
    assert_ok(hd_trace_close(trace));
}

void story_write_chains(const char *path, uint64_t tasks)
{
    hd_trace *trace = story_open(path, true);
    for (uint64_t i = 0; i < tasks; i++) {
        uint64_t step = i / 2;
        double start = 1e-6 * (double)step;
        submit(trace, i + 1, "step", NULL, step ? i - 1 : 0);
        run(trace,
            (hd_trace_run){
                .task = i + 1, .worker = (int)(i % 2), .ready = start, .start = start, .end = start + 1e-6});
    }
    assert_ok(hd_trace_close(trace));
}
