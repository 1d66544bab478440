/* Turns each event into its record. */
#include "trace/trace.h"

#include "base/error.h"
#include "trace/streams.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { CACHED_NAME_SIZE = 64 };

struct hd_trace {
    hd_streams streams;
    pthread_mutex_t shared_lock; /* makes its holder the shared stream's writer */
    /* What each slot stands for in the file. Names are compared, as a codelet's address may be reused. */
    char codelets[HEDDLE_TRACE_CODELET_SLOTS][CACHED_NAME_SIZE];
};

static hd_stream *graph_stream(hd_trace *trace)
{
    return &trace->streams.all[HEDDLE_TRACE_GRAPH_STREAM];
}

static hd_stream *worker_stream(const hd_trace *trace, int worker)
{
    return &trace->streams.all[HEDDLE_TRACE_WORKER_STREAMS + worker];
}

static hd_stream *lock_shared(hd_trace *trace)
{
    pthread_mutex_lock(&trace->shared_lock);
    return &trace->streams.all[HEDDLE_TRACE_SHARED_STREAM];
}

static void end_shared(hd_trace *trace, hd_stream *stream, const uint8_t *end)
{
    hd_record_end(stream, end);
    pthread_mutex_unlock(&trace->shared_lock);
}

static void record_machine(hd_trace *trace, const hd_trace_machine *machine)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t origin =
        (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - hd_nanoseconds(machine->now);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);

    hd_stream *stream = graph_stream(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_MACHINE, 2);
    at = hd_put_number(at, (uint64_t)machine->worker_count);
    at = hd_put_number(at, (uint64_t)machine->memory_count);
    at = hd_put_number(at, machine->simulated);
    at = hd_put_number(at, (uint64_t)trace->streams.file.rank);
    at = hd_put_number(at, (uint64_t)trace->streams.file.ranks);
    at = hd_put_number(at, machine->simulated ? 0 : origin);
    at = hd_put_text(at, machine->policy);
    hd_record_end(stream, hd_put_text(at, machine->simulated ? "" : host));

    for (int i = 0; i < machine->worker_count; i++) {
        const heddle_worker_info *worker = machine->workers[i];
        at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_WORKER, 2);
        at = hd_put_number(at, (uint64_t)worker->kind);
        at = hd_put_number(at, (uint64_t)worker->memory);
        at = hd_put_number(at, (uint64_t)worker->lanes);
        at = hd_put_real(at, worker->flops);
        at = hd_put_text(at, worker->name);
        hd_record_end(stream, hd_put_text(at, worker->identity));
    }
    for (int i = 0; i < machine->memory_count; i++) {
        const heddle_memory_info *memory = machine->memories[i];
        at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_MEMORY, 1);
        at = hd_put_number(at, memory->capacity == SIZE_MAX ? 0 : (uint64_t)memory->capacity + 1);
        hd_record_end(stream, hd_put_text(at, memory->name));
    }
    hd_stream_empty(&trace->streams, stream);
}

int hd_trace_open(hd_trace **trace, const hd_options *options, const hd_trace_machine *machine)
{
    *trace = NULL;
    hd_trace *opened = calloc(1, sizeof *opened);
    if (!opened)
        return hd_no_memory();
    int status = hd_streams_open(&opened->streams, options,
                                 HEDDLE_TRACE_WORKER_STREAMS + machine->worker_count, !machine->simulated);
    if (status) {
        free(opened);
        return status;
    }
    pthread_mutex_init(&opened->shared_lock, NULL);
    record_machine(opened, machine);
    *trace = opened;
    return 0;
}

int hd_trace_close(hd_trace *trace)
{
    if (!trace)
        return 0;
    int status = hd_streams_close(&trace->streams);
    pthread_mutex_destroy(&trace->shared_lock);
    free(trace);
    return status;
}

/* Gives a slot that stands for the name, and first records that it does where that is news. */
static unsigned codelet_slot(hd_trace *trace, const char *name)
{
    unsigned hash = 0;
    size_t length = 0;
    for (; name[length]; length++)
        hash = hash * 31 + (unsigned char)name[length];
    unsigned slot = hash % HEDDLE_TRACE_CODELET_SLOTS;
    char *cached = trace->codelets[slot];
    bool fits = length < CACHED_NAME_SIZE;
    if (fits && !memcmp(cached, name, length + 1))
        return slot;
    memcpy(cached, fits ? name : "", fits ? length + 1 : 1);
    hd_stream *stream = graph_stream(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_CODELET, 1);
    hd_record_end(stream, hd_put_text(hd_put_number(at, slot), name));
    return slot;
}

void hd_trace_submitted(hd_trace *trace, const hd_trace_submission *submission)
{
    bool named = submission->codelet && *submission->codelet;
    unsigned slot = codelet_slot(trace, named ? submission->codelet : "unnamed");
    hd_stream *stream = graph_stream(trace);
    if (hd_stream_nearly_full(stream)) /* or it would be full, and have to wait, just as a worker writes */
        hd_stream_try_to_empty(&trace->streams, stream);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_SUBMIT, 1);
    at = hd_put_change(at, &stream->task, submission->task);
    at = hd_put_change(at, &stream->clock, hd_nanoseconds(submission->time));
    at = hd_put_number(at, submission->parent ? submission->task - submission->parent : 0);
    at = hd_put_number(at,
                       (submission->barred * HEDDLE_TRACE_CODELET_SLOTS + slot) * 2 + submission->internal);
    at = hd_put_signed(at, submission->priority);
    at = hd_put_real(at, submission->flops);
    hd_record_end(stream, hd_put_text(at, submission->label));
}

void hd_trace_accessed(hd_trace *trace, uint64_t datum, size_t bytes, bool reads, bool writes)
{
    hd_stream *stream = graph_stream(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_ACCESS, 0);
    at = hd_put_change(at, &stream->datum, datum);
    at = hd_put_number(at, reads + 2U * writes);
    hd_record_end(stream, hd_put_number(at, bytes));
}

void hd_trace_edge(hd_trace *trace, uint64_t predecessor, size_t bytes)
{
    hd_stream *stream = graph_stream(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_EDGE, 0);
    at = hd_put_signed(at, (int64_t)(stream->task - predecessor));
    hd_record_end(stream, hd_put_number(at, bytes));
}

/* Writes the time from *reached on to a stage. Stages never run backwards, and none passes `limit`, which
 * may come from a device's clock. */
static uint8_t *put_stage(uint8_t *at, uint64_t *reached, double stage, uint64_t limit)
{
    uint64_t time = hd_nanoseconds(stage);
    time = time < limit ? time : limit;
    uint64_t gap = time > *reached ? time - *reached : 0;
    *reached += gap;
    return hd_put_number(at, gap);
}

static void record_run(hd_trace *trace, hd_stream *stream, const hd_trace_run *run)
{
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_RUN, 0);
    at = hd_put_change(at, &stream->task, run->task);
    at = hd_put_number(at, run->worker < 0 ? 0 : (uint64_t)run->worker + 1);
    at = hd_put_number(at, run->lane < 0 ? 0 : (uint64_t)run->lane);
    at = hd_put_signed(at, run->status);
    at = hd_put_signed(at, run->queue);
    at = hd_put_number(at, (run->batch < 1 ? 1 : (uint64_t)run->batch) * 2 + run->early);
    at = hd_put_real(at, run->key);
    at = hd_put_number(at, hd_nanoseconds(run->deciding));
    at = hd_put_number(at, hd_nanoseconds(run->predicted));

    uint64_t start = run->start > 0 ? hd_nanoseconds(run->start) : UINT64_MAX;
    uint64_t reached = hd_nanoseconds(run->ready);
    reached = reached < start ? reached : start;
    at = hd_put_change(at, &stream->clock, reached);
    at = put_stage(at, &reached, run->placed, start);
    at = put_stage(at, &reached, run->taken, start);
    at = put_stage(at, &reached, run->reserved, start);
    at = put_stage(at, &reached, run->fetched, start);
    at = put_stage(at, &reached, run->start, start);
    at = put_stage(at, &reached, run->end, UINT64_MAX);
    hd_record_end(stream, put_stage(at, &reached, run->finished, UINT64_MAX));
}

void hd_trace_ran(hd_trace *trace, int stream, const hd_trace_run *run)
{
    if (stream != HD_TRACE_ANY) {
        record_run(trace, worker_stream(trace, stream), run);
        return;
    }
    record_run(trace, lock_shared(trace), run);
    pthread_mutex_unlock(&trace->shared_lock);
}

void hd_trace_stood_by(hd_trace *trace, int leader, const hd_trace_member *member)
{
    uint64_t start = hd_nanoseconds(member->start);
    hd_stream *stream = worker_stream(trace, leader);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_MEMBER, 0);
    at = hd_put_change(at, &stream->task, member->task);
    at = hd_put_number(at, (uint64_t)member->width);
    at = hd_put_number(at, (uint64_t)member->worker);
    at = hd_put_change(at, &stream->clock, start);
    hd_record_end(stream, put_stage(at, &start, member->end, UINT64_MAX));
}

bool hd_trace_nearly_full(const hd_trace *trace, int stream)
{
    return hd_stream_nearly_full(worker_stream(trace, stream));
}

void hd_trace_try_to_write(hd_trace *trace, int stream)
{
    hd_stream_try_to_empty(&trace->streams, worker_stream(trace, stream));
}

void hd_trace_copied(hd_trace *trace, const hd_trace_copy *copy)
{
    uint64_t start = hd_nanoseconds(copy->start);
    hd_stream *stream = lock_shared(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_COPY, 0);
    at = hd_put_change(at, &stream->datum, copy->datum);
    at = hd_put_number(at, (uint64_t)copy->from);
    at = hd_put_number(at, (uint64_t)copy->to);
    at = hd_put_number(at, copy->bytes);
    at = hd_put_number(at, copy->demanded);
    at = hd_put_change(at, &stream->clock, start);
    end_shared(trace, stream, put_stage(at, &start, copy->end, UINT64_MAX));
}

void hd_trace_evicted(hd_trace *trace, double time, int memory, uint64_t datum, size_t bytes)
{
    hd_stream *stream = lock_shared(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_EVICT, 0);
    at = hd_put_change(at, &stream->datum, datum);
    at = hd_put_change(at, &stream->clock, hd_nanoseconds(time));
    at = hd_put_number(at, (uint64_t)memory);
    end_shared(trace, stream, hd_put_number(at, bytes));
}

void hd_trace_memory_used(hd_trace *trace, double time, int memory, size_t bytes)
{
    hd_stream *stream = lock_shared(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_USED, 0);
    at = hd_put_change(at, &stream->clock, hd_nanoseconds(time));
    at = hd_put_number(at, (uint64_t)memory);
    end_shared(trace, stream, hd_put_number(at, bytes));
}

void hd_trace_named(hd_trace *trace, uint64_t datum, const char *name)
{
    hd_stream *stream = lock_shared(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_NAME, 1);
    at = hd_put_change(at, &stream->datum, datum);
    end_shared(trace, stream, hd_put_text(at, name));
}

void hd_trace_energy(hd_trace *trace, int worker, double joules)
{
    hd_stream *stream = lock_shared(trace);
    uint8_t *at = hd_record_begin(&trace->streams, stream, HEDDLE_TRACE_ENERGY, 0);
    end_shared(trace, stream, hd_put_real(hd_put_number(at, (uint64_t)worker), joules));
}
