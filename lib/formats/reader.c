#include "reader.h"

#include "decode.h"
#include "support.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAGIC_SIZE = sizeof HEDDLE_TRACE_MAGIC - 1,
    PREAMBLE_SIZE = MAGIC_SIZE + 1 + 8,
    MOST_PARTS = 1 << 20, /* workers, memories or ranks */
    MOST_LANES = 1 << 10
};

typedef struct stream {
    uint64_t task, datum, clock;
} stream;

struct trace_reader {
    char *path;
    FILE *file;
    int status;
    bool finished, complete;
    trace_machine machine;

    uint64_t chunk_offset; /* in the file */
    uint8_t chunk[HEDDLE_TRACE_MAX_CHUNK];
    bool chunk_is_short;
    trace_cursor cursor;
    HD_ARRAY(stream) streams;
    stream *stream;

    trace_names codelets;
    uint32_t slots[HEDDLE_TRACE_CODELET_SLOTS]; /* a codelet's index + 1 */
    uint64_t submissions;
    trace_task *open; /* submitted, and still gathering what follows */
    HD_ARRAY(trace_access) accesses;
    HD_ARRAY(trace_edge) edges;
    trace_table in_flight; /* from serial to task */
    trace_task *ended;     /* the last one given */
    char text[HEDDLE_TRACE_MAX_TEXT + 1];
};

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static bool stop(trace_reader *reader, int status)
{
    reader->finished = true;
    if (!reader->status)
        reader->status = status;
    return false;
}

static bool damaged(trace_reader *reader, const char *how)
{
    uint64_t offset = reader->chunk_offset + (uint64_t)(reader->cursor.at - reader->chunk);
    return stop(reader, heddle_fail(HEDDLE_IO_ERROR, "the trace '%s' is damaged before byte %" PRIu64 ": %s",
                                    reader->path, offset, how));
}

static bool reach_end_of_file(trace_reader *reader)
{
    if (ferror(reader->file))
        return stop(reader,
                    heddle_fail(HEDDLE_IO_ERROR, "cannot read '%s': %s", reader->path, strerror(errno)));
    return stop(reader, 0);
}

/* Whether the fields just read were all there and in range. */
static bool is_whole(trace_reader *reader)
{
    if (reader->cursor.fault == CURSOR_OUT_OF_RANGE)
        return damaged(reader, "a number is out of range");
    if (reader->cursor.fault == CURSOR_RAN_OUT)
        return reader->chunk_is_short ? reach_end_of_file(reader) : damaged(reader, "a record is incomplete");
    return !reader->finished;
}

static bool load_chunk(trace_reader *reader)
{
    uint8_t head[8];
    size_t length = 0;
    for (int numbers = 0, byte; numbers < 2 && length < sizeof head; numbers += byte < 0x80) {
        if ((byte = getc(reader->file)) == EOF)
            return reach_end_of_file(reader);
        head[length++] = (uint8_t)byte;
    }
    reader->chunk_offset += (uint64_t)(reader->cursor.end - reader->chunk) + length;
    reader->cursor = (trace_cursor){reader->chunk, reader->chunk, CURSOR_SOUND};

    trace_cursor fields = {head, head + length, CURSOR_SOUND};
    size_t number = (size_t)decode_below(&fields, HEDDLE_TRACE_WORKER_STREAMS + reader->machine.worker_count);
    size_t count = (size_t)decode_below(&fields, HEDDLE_TRACE_MAX_CHUNK + 1);
    if (fields.fault)
        return damaged(reader, "a chunk has no valid head");
    if (!LIST_REACH(reader->streams, number + 1))
        return stop(reader, HEDDLE_NO_MEMORY);
    reader->stream = &reader->streams.at[number];
    size_t loaded = fread(reader->chunk, 1, count, reader->file);
    reader->chunk_is_short = loaded < count;
    reader->cursor.end += loaded;
    return true;
}

/* The next record's tag, without taking it; -1 if there is none. */
static int peek(trace_reader *reader)
{
    while (!reader->finished && reader->cursor.at == reader->cursor.end)
        load_chunk(reader);
    return reader->finished ? -1 : *reader->cursor.at;
}

static char *copy_text(trace_reader *reader)
{
    char *copy = strdup(decode_text(&reader->cursor, reader->text));
    if (!copy)
        stop(reader, trace_no_memory());
    return copy;
}

/* The machine */

static bool expect(trace_reader *reader, enum heddle_trace_tag tag)
{
    int found = peek(reader);
    if (found < 0)
        return false;
    reader->cursor.at++;
    return found == (int)tag || damaged(reader, "the machine is not described");
}

static bool read_worker(trace_reader *reader, trace_worker *worker)
{
    trace_cursor *cursor = &reader->cursor;
    worker->kind = decode_below(cursor, HEDDLE_KINDS);
    worker->memory = decode_below(cursor, reader->machine.memory_count);
    int lanes = decode_below(cursor, MOST_LANES);
    worker->lanes = lanes ? lanes : 1;
    worker->flops = decode_real(cursor);
    worker->name = copy_text(reader);
    worker->identity = copy_text(reader);
    return is_whole(reader);
}

static bool read_machine(trace_reader *reader)
{
    trace_cursor *cursor = &reader->cursor;
    trace_machine *machine = &reader->machine;
    if (!expect(reader, HEDDLE_TRACE_MACHINE))
        return false;
    int workers = decode_below(cursor, MOST_PARTS), memories = decode_below(cursor, MOST_PARTS);
    machine->simulated = decode_below(cursor, 2);
    machine->rank = decode_below(cursor, MOST_PARTS);
    machine->ranks = decode_below(cursor, MOST_PARTS + 1);
    machine->origin = decode_number(cursor);
    machine->policy = copy_text(reader);
    machine->host = copy_text(reader);
    if (!is_whole(reader))
        return false;
    machine->workers = calloc((size_t)workers + 1, sizeof *machine->workers);
    machine->memories = calloc((size_t)memories + 1, sizeof *machine->memories);
    if (!machine->workers || !machine->memories)
        return stop(reader, trace_no_memory());
    machine->worker_count = workers;
    machine->memory_count = memories;
    for (int i = 0; i < workers; i++)
        if (!expect(reader, HEDDLE_TRACE_WORKER) || !read_worker(reader, &machine->workers[i]))
            return false;
    for (int i = 0; i < memories && is_whole(reader) && expect(reader, HEDDLE_TRACE_MEMORY); i++) {
        machine->memories[i].capacity = decode_number(cursor) - 1;
        machine->memories[i].name = copy_text(reader);
    }
    return is_whole(reader);
}

/* Tasks */

static void free_task(trace_task *task)
{
    if (!task)
        return;
    free(task->label);
    free(task->accesses);
    free(task->edges);
    free(task);
}

static void read_codelet(trace_reader *reader)
{
    uint32_t index, *slot = &reader->slots[decode_below(&reader->cursor, HEDDLE_TRACE_CODELET_SLOTS)];
    decode_text(&reader->cursor, reader->text);
    if (!is_whole(reader))
        return;
    if (trace_names_add(&reader->codelets, reader->text, &index))
        *slot = index + 1;
    else
        stop(reader, HEDDLE_NO_MEMORY);
}

static bool read_submission(trace_reader *reader)
{
    trace_cursor *cursor = &reader->cursor;
    trace_task task = {.index = reader->submissions++, .worker = -1};
    task.serial = decode_change(cursor, &reader->stream->task);
    task.at[STAGE_SUBMITTED] = seconds(decode_change(cursor, &reader->stream->clock));
    uint64_t since_parent = decode_number(cursor);
    task.parent = since_parent ? task.serial - since_parent : 0;
    int packed = decode_below(cursor, 2 * HEDDLE_TRACE_CODELET_SLOTS << HEDDLE_KINDS);
    int codelet = packed % (2 * HEDDLE_TRACE_CODELET_SLOTS);
    task.barred = (unsigned)packed / (2 * HEDDLE_TRACE_CODELET_SLOTS);
    task.internal = codelet & 1;
    task.priority = (int)decode_signed(cursor);
    task.flops = decode_real(cursor);
    const char *label = decode_text(cursor, reader->text);
    if (!is_whole(reader))
        return false;
    if (!reader->slots[codelet / 2])
        return damaged(reader, "a task's codelet has no name");
    if (trace_table_get(&reader->in_flight, task.serial))
        return damaged(reader, "a task is submitted twice");
    task.codelet_index = reader->slots[codelet / 2] - 1;
    task.codelet = reader->codelets.texts.at[task.codelet_index];
    if (!(reader->open = malloc(sizeof task)))
        return stop(reader, trace_no_memory());
    *reader->open = task;
    reader->accesses.count = reader->edges.count = 0;
    return !*label || (reader->open->label = strdup(label)) || stop(reader, trace_no_memory());
}

static bool belongs_to_submission(trace_reader *reader)
{
    return is_whole(reader) && (reader->open || damaged(reader, "an access or edge follows no submission"));
}

static void read_access(trace_reader *reader)
{
    uint64_t datum = decode_change(&reader->cursor, &reader->stream->datum);
    int mode = decode_below(&reader->cursor, 4);
    uint64_t bytes = decode_number(&reader->cursor);
    if (!belongs_to_submission(reader))
        return;
    trace_access *access = LIST_ADD(reader->accesses);
    if (access)
        *access = (trace_access){datum, bytes, mode & 1, mode >> 1};
    else
        stop(reader, HEDDLE_NO_MEMORY);
}

static void read_edge(trace_reader *reader)
{
    uint64_t back = (uint64_t)decode_signed(&reader->cursor), bytes = decode_number(&reader->cursor);
    if (!belongs_to_submission(reader))
        return;
    trace_edge *edge = LIST_ADD(reader->edges);
    if (edge)
        *edge = (trace_edge){reader->open->serial - back, bytes};
    else
        stop(reader, HEDDLE_NO_MEMORY);
}

static void *duplicate(trace_reader *reader, const void *items, size_t bytes)
{
    if (!bytes)
        return NULL;
    void *copy = malloc(bytes);
    if (!copy) {
        stop(reader, trace_no_memory());
        return NULL;
    }
    return memcpy(copy, items, bytes);
}

/* Chunks of other streams may come between a task's records. They are over at the next submission, at the
 * task's own run or members, or at the end. */
static bool open_task_is_over(const trace_reader *reader, int tag)
{
    if (tag != HEDDLE_TRACE_RUN && tag != HEDDLE_TRACE_MEMBER)
        return tag < 0 || tag == HEDDLE_TRACE_SUBMIT;
    trace_cursor ahead = {reader->cursor.at + 1, reader->cursor.end, CURSOR_SOUND};
    uint64_t last = reader->stream->task;
    return decode_change(&ahead, &last) == reader->open->serial;
}

static bool give_open_task(trace_reader *reader, trace_event *event)
{
    trace_task *task = reader->open;
    task->access_count = reader->accesses.count;
    task->accesses = duplicate(reader, reader->accesses.at, task->access_count * sizeof *task->accesses);
    task->edge_count = reader->edges.count;
    task->edges = duplicate(reader, reader->edges.at, task->edge_count * sizeof *task->edges);
    if (reader->status || !trace_table_put(&reader->in_flight, task->serial, (uintptr_t)task))
        return stop(reader, HEDDLE_NO_MEMORY);
    reader->open = NULL;
    *event = (trace_event){.type = TRACE_SUBMITTED, .task = task};
    return true;
}

static bool read_run(trace_reader *reader, trace_event *event)
{
    trace_cursor *cursor = &reader->cursor;
    uint64_t serial = decode_change(cursor, &reader->stream->task);
    trace_task *task = (trace_task *)(uintptr_t)trace_table_get(&reader->in_flight, serial);
    if (!task)
        return is_whole(reader) && damaged(reader, "a task ends that is not in flight");
    task->worker = decode_below(cursor, reader->machine.worker_count + 1) - 1;
    task->lane = decode_below(cursor, MOST_LANES);
    task->status = (int)decode_signed(cursor);
    task->queue = (int)decode_signed(cursor);
    int batch = decode_below(cursor, INT_MAX);
    task->batch = batch / 2;
    task->early = batch & 1;
    task->key = decode_real(cursor);
    task->deciding = seconds(decode_number(cursor));
    task->predicted = seconds(decode_number(cursor));
    uint64_t time = decode_change(cursor, &reader->stream->clock);
    for (int stage = STAGE_READY; stage < STAGES; stage++) {
        time += stage == STAGE_READY ? 0 : decode_number(cursor);
        task->at[stage] = seconds(time) > task->at[stage - 1] ? seconds(time) : task->at[stage - 1];
    }
    if (!is_whole(reader))
        return false;
    trace_table_remove(&reader->in_flight, serial);
    reader->ended = task;
    *event = (trace_event){.type = TRACE_ENDED, .task = task};
    return true;
}

static bool read_member(trace_reader *reader, trace_event *event)
{
    trace_cursor *cursor = &reader->cursor;
    *event = (trace_event){.type = TRACE_STOOD_BY};
    trace_member *member = &event->member;
    member->task = decode_change(cursor, &reader->stream->task);
    member->width = decode_below(cursor, reader->machine.worker_count + 1);
    member->worker = decode_below(cursor, reader->machine.worker_count);
    uint64_t start = decode_change(cursor, &reader->stream->clock);
    member->start = seconds(start);
    member->end = seconds(start + decode_number(cursor));
    return is_whole(reader) && (member->width > 1 || damaged(reader, "a task of one core has a member"));
}

static bool read_energy(trace_reader *reader, trace_event *event)
{
    *event = (trace_event){.type = TRACE_DREW};
    event->energy.worker = decode_below(&reader->cursor, reader->machine.worker_count);
    event->energy.joules = decode_real(&reader->cursor);
    return is_whole(reader) && ((event->energy.joules >= 0 && event->energy.joules < 1e300) ||
                                damaged(reader, "an energy is out of range"));
}

/* Data */

static bool read_data_event(trace_reader *reader, int tag, trace_event *event)
{
    trace_cursor *cursor = &reader->cursor;
    *event = (trace_event){0};
    trace_data_event *data = &event->data;
    if (tag != HEDDLE_TRACE_USED)
        data->datum = decode_change(cursor, &reader->stream->datum);
    if (tag == HEDDLE_TRACE_NAME) {
        event->type = TRACE_NAMED;
        data->name = decode_text(cursor, reader->text);
    } else if (tag == HEDDLE_TRACE_COPY) {
        event->type = TRACE_COPIED;
        data->from = decode_below(cursor, reader->machine.memory_count);
        data->to = decode_below(cursor, reader->machine.memory_count);
        data->bytes = decode_number(cursor);
        data->demanded = decode_below(cursor, 2);
        data->start = seconds(decode_change(cursor, &reader->stream->clock));
        data->end = data->start + seconds(decode_number(cursor));
    } else {
        event->type = tag == HEDDLE_TRACE_EVICT ? TRACE_EVICTED : TRACE_MEMORY_USED;
        data->start = data->end = seconds(decode_change(cursor, &reader->stream->clock));
        data->from = decode_below(cursor, reader->machine.memory_count);
        data->bytes = decode_number(cursor);
    }
    return is_whole(reader);
}

/* True if the record makes an event. */
static bool read_record(trace_reader *reader, int tag, trace_event *event)
{
    reader->cursor.at++;
    switch (tag) {
    case HEDDLE_TRACE_CODELET:
        read_codelet(reader);
        return false;
    case HEDDLE_TRACE_SUBMIT:
        read_submission(reader);
        return false;
    case HEDDLE_TRACE_ACCESS:
        read_access(reader);
        return false;
    case HEDDLE_TRACE_EDGE:
        read_edge(reader);
        return false;
    case HEDDLE_TRACE_RUN:
        return read_run(reader, event);
    case HEDDLE_TRACE_MEMBER:
        return read_member(reader, event);
    case HEDDLE_TRACE_ENERGY:
        return read_energy(reader, event);
    case HEDDLE_TRACE_COPY:
    case HEDDLE_TRACE_EVICT:
    case HEDDLE_TRACE_USED:
    case HEDDLE_TRACE_NAME:
        return read_data_event(reader, tag, event);
    case HEDDLE_TRACE_END:
        reader->complete = true;
        if (reader->cursor.at < reader->cursor.end || getc(reader->file) != EOF)
            return damaged(reader, "something follows the end");
        return stop(reader, 0);
    default:
        return damaged(reader, "a record is of no known kind");
    }
}

bool trace_next(trace_reader *reader, trace_event *event)
{
    free_task(reader->ended);
    reader->ended = NULL;
    for (;;) {
        int tag = peek(reader);
        if (reader->status)
            return false;
        if (reader->open && open_task_is_over(reader, tag))
            return give_open_task(reader, event);
        if (tag < 0)
            return false;
        if (read_record(reader, tag, event))
            return true;
    }
}

bool trace_recognise(const void *start, size_t count)
{
    return count >= MAGIC_SIZE && !memcmp(start, HEDDLE_TRACE_MAGIC, MAGIC_SIZE);
}

static int read_head(trace_reader *reader)
{
    const char *path = reader->path;
    uint8_t preamble[PREAMBLE_SIZE];
    reader->file = fopen(path, "rb");
    size_t count = reader->file ? fread(preamble, 1, sizeof preamble, reader->file) : 0;
    if (!reader->file || ferror(reader->file))
        return heddle_fail(HEDDLE_IO_ERROR, "cannot read '%s': %s", path, strerror(errno));
    if (!trace_recognise(preamble, count))
        return heddle_fail(HEDDLE_IO_ERROR, "'%s' is %s", path, count ? "not a Heddle trace" : "empty");
    if (count > MAGIC_SIZE && (preamble[MAGIC_SIZE] < 1 || preamble[MAGIC_SIZE] > HEDDLE_TRACE_VERSION))
        return heddle_fail(HEDDLE_IO_ERROR,
                           "the trace '%s' has format version %d, and this Heddle reads 1 to %d", path,
                           preamble[MAGIC_SIZE], HEDDLE_TRACE_VERSION);
    reader->chunk_offset = count;
    reader->cursor = (trace_cursor){reader->chunk, reader->chunk, CURSOR_SOUND};
    if (read_machine(reader) || reader->status)
        return reader->status;
    return heddle_fail(HEDDLE_IO_ERROR, "the trace '%s' is cut off before its first event", path);
}

int trace_open(trace_reader **reader, const char *path)
{
    trace_reader *opened = calloc(1, sizeof *opened);
    int status = opened && (opened->path = strdup(path)) ? read_head(opened) : trace_no_memory();
    if (status)
        trace_close(opened);
    *reader = status ? NULL : opened;
    return status;
}

void trace_close(trace_reader *reader)
{
    if (!reader)
        return;
    trace_machine *machine = &reader->machine;
    for (int i = 0; i < machine->worker_count; i++) {
        free(machine->workers[i].name);
        free(machine->workers[i].identity);
    }
    for (int i = 0; i < machine->memory_count; i++)
        free(machine->memories[i].name);
    free(machine->workers);
    free(machine->memories);
    free(machine->policy);
    free(machine->host);
    for (size_t i = 0; i < reader->in_flight.room; i++)
        free_task((trace_task *)(uintptr_t)reader->in_flight.cells[i].value);
    free(reader->in_flight.cells);
    free_task(reader->open);
    free_task(reader->ended);
    free(reader->accesses.at);
    free(reader->edges.at);
    free(reader->streams.at);
    trace_names_free(&reader->codelets);
    if (reader->file)
        fclose(reader->file);
    free(reader->path);
    free(reader);
}

const trace_machine *trace_machine_of(const trace_reader *reader)
{
    return &reader->machine;
}

int trace_status(const trace_reader *reader)
{
    return reader->status;
}

bool trace_was_cut(const trace_reader *reader)
{
    return reader->finished && !reader->complete;
}
