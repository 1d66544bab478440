/* Reads trace files into a recording. */
#include "recording.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct loader {
    recording *rec;
    uint32_t source;
    uint64_t first_task;
    int first_worker, first_memory;
    spool serials;               /* of this file's tasks */
    spool members;               /* as the file has them */
    HD_ARRAY(uint32_t) codelets; /* from the file's index to the recording's, plus 1 */
    HD_ARRAY(rec_edge) edges;
} loader;

static uint64_t store_text(recording *rec, const char *text)
{
    uint16_t length = (uint16_t)strlen(text);
    uint64_t place = spool_append(&rec->texts, sizeof length, &length);
    spool_append(&rec->texts, length, text);
    return place;
}

const char *rec_text(recording *rec, uint64_t text, rec_text_buffer buffer)
{
    uint16_t length = 0;
    if (text)
        spool_read(&rec->texts, text, sizeof length, &length);
    spool_read(&rec->texts, text + sizeof length, length, buffer);
    buffer[length] = '\0';
    return buffer;
}

static int name_order(const void *left, const void *right)
{
    const rec_name *a = left, *b = right;
    if (a->source != b->source)
        return REC_COMPARE(a->source, b->source);
    return a->datum != b->datum ? REC_COMPARE(a->datum, b->datum) : REC_COMPARE(a->text, b->text);
}

const char *rec_datum_name(recording *rec, uint32_t source, uint64_t datum, rec_text_buffer buffer)
{
    rec_name past_latest = {source, datum, UINT64_MAX};
    uint64_t low = 0, high = rec->names.count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        rec_name name = rec_name_at(rec, middle);
        if (name_order(&name, &past_latest) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    rec_name name = low ? rec_name_at(rec, low - 1) : (rec_name){0};
    if (low && name.source == source && name.datum == datum)
        return rec_text(rec, name.text, buffer);
    snprintf(buffer, sizeof(rec_text_buffer), "datum %" PRIu64, datum);
    return buffer;
}

uint64_t rec_task_bytes(recording *rec, const rec_task *task)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < task->access_count; i++)
        bytes += rec_access_at(rec, task->first_access + i).bytes;
    return bytes;
}

/* A chart has little room: "cuda0 NVIDIA H100" becomes "cuda0". */
static char *brief(const char *name)
{
    bool is_device = !strncmp(name, "cuda", 4) || !strncmp(name, "opencl", 6);
    return is_device ? strndup(name, strcspn(name, " ")) : strdup(name);
}

/* Real CPU workers all bear the name of their hardware. */
static char *worker_name(const trace_worker *worker, int number)
{
    char *name;
    if (worker->kind != HEDDLE_CPU || strcmp(worker->name, worker->identity) != 0)
        return brief(worker->name);
    return asprintf(&name, "cpu%d", number) < 0 ? NULL : name;
}

static bool add_machine(recording *rec, const char *path, const trace_machine *machine)
{
    uint32_t number = (uint32_t)rec->sources.count;
    rec_source *source = LIST_ADD(rec->sources);
    if (!source)
        return false;
    *source = (rec_source){.path = strdup(path),
                           .policy = strdup(machine->policy),
                           .host = strdup(machine->host),
                           .rank = machine->ranks > 1 ? machine->rank : (int)number,
                           .ranks = machine->ranks,
                           .simulated = machine->simulated,
                           .origin = machine->origin,
                           .first_task = rec->tasks.count};
    bool sound = source->path && source->policy && source->host;
    for (int i = 0; sound && i < machine->worker_count; i++) {
        const trace_worker *from = &machine->workers[i];
        rec_worker *worker = LIST_ADD(rec->workers);
        if (worker)
            *worker = (rec_worker){.name = worker_name(from, i),
                                   .identity = strdup(from->identity),
                                   .source = number,
                                   .kind = from->kind,
                                   .lanes = from->lanes};
        sound = worker && worker->name && worker->identity;
    }
    for (int i = 0; sound && i < machine->memory_count; i++) {
        const trace_memory *from = &machine->memories[i];
        rec_memory *memory = LIST_ADD(rec->memories);
        if (memory)
            *memory = (rec_memory){.name = brief(from->name), .source = number, .capacity = from->capacity};
        sound = memory && memory->name;
    }
    return sound;
}

/* Searches the file's tasks from `low`, which it tries first, to before `high`. */
static uint64_t find_task(loader *load, uint64_t serial, uint64_t low, uint64_t high)
{
    for (uint64_t probe = low; low < high; probe = low + (high - low) / 2) {
        uint64_t found;
        spool_read(&load->serials, probe, 1, &found);
        if (found == serial)
            return load->first_task + probe;
        if (found < serial)
            low = probe + 1;
        else
            high = probe;
    }
    return NO_TASK;
}

/* Serials rise by at least 1 a task, which bounds how far back one can be, and mostly finds it at once. */
static uint64_t find_predecessor(loader *load, const trace_task *task, uint64_t serial)
{
    if (serial >= task->serial)
        return NO_TASK;
    uint64_t back = task->serial - serial;
    return find_task(load, serial, back < task->index ? task->index - back : 0, task->index);
}

static int edge_order(const void *a, const void *b)
{
    return REC_COMPARE(((const rec_edge *)a)->from, ((const rec_edge *)b)->from);
}

static bool add_edges(loader *load, const trace_task *from, rec_task *task)
{
    load->edges.count = 0;
    if (!LIST_REACH(load->edges, from->edge_count + 1))
        return false;
    rec_edge *edges = load->edges.at;
    for (size_t i = 0; i < from->edge_count; i++)
        edges[i] = (rec_edge){find_predecessor(load, from, from->edges[i].predecessor), from->edges[i].bytes};
    qsort(edges, from->edge_count, sizeof *edges, edge_order);
    uint32_t kept = 0;
    for (size_t i = 0; i < from->edge_count && edges[i].from != NO_TASK; i++) {
        if (kept && edges[kept - 1].from == edges[i].from)
            edges[kept - 1].bytes += edges[i].bytes;
        else
            edges[kept++] = edges[i];
    }
    task->edge_count = kept;
    task->first_edge = spool_append(&load->rec->edges, kept, edges);
    return true;
}

/* libheddle-mpi does its work in ordinary tasks. */
static bool is_own(const trace_task *task)
{
    return task->internal || !strncmp(task->codelet, REC_MPI_PREFIX, strlen(REC_MPI_PREFIX));
}

/* The program's codelets get the palette's colours in turn, and Heddle's own are grey. */
static bool add_codelet(recording *rec, const trace_task *task, uint32_t *number)
{
    static const unsigned palette[] = {0x3b75af, 0xe8852c, 0x4a9e57, 0x9166b8, 0x2aa5b5, 0xc9a718,
                                       0xd070ae, 0x8a5a44, 0x7d9fd6, 0x8fae2f, 0x4b4f9e, 0xb5506b};
    if (!trace_names_add(&rec->codelets, task->codelet, number) ||
        !LIST_REACH(rec->colours, *number + (size_t)1))
        return false;
    if (!rec->colours.at[*number])
        rec->colours.at[*number] =
            is_own(task) ? 0x8c96a1 : palette[rec->colours_taken++ % (sizeof palette / sizeof *palette)];
    return true;
}

static bool add_task(loader *load, const trace_task *from)
{
    recording *rec = load->rec;
    rec_task task = {.serial = from->serial,
                     .parent = from->parent,
                     .label = from->label ? store_text(rec, from->label) : 0,
                     .first_access = spool_append(&rec->accesses, from->access_count, from->accesses),
                     .access_count = (uint32_t)from->access_count,
                     .sender = NO_TASK,
                     .flops = from->flops,
                     .source = load->source,
                     .worker = -1,
                     .priority = from->priority,
                     .width = 1,
                     .track = -1,
                     .outcome = OUTCOME_UNFINISHED,
                     .internal = is_own(from)};
    for (int stage = 0; stage < STAGES; stage++)
        task.at[stage] = from->at[STAGE_SUBMITTED];
    if (!LIST_REACH(load->codelets, from->codelet_index + (size_t)1) || !add_edges(load, from, &task))
        return false;
    uint32_t *known = &load->codelets.at[from->codelet_index];
    if (*known)
        task.codelet = *known - 1;
    else if (!add_codelet(rec, from, &task.codelet))
        return false;
    *known = task.codelet + 1;
    spool_append(&load->serials, 1, &from->serial);
    spool_append(&rec->tasks, 1, &task);
    return true;
}

static enum outcome outcome_of(int status)
{
    switch (status) {
    case HEDDLE_OK:
        return OUTCOME_DONE;
    case HEDDLE_SKIPPED:
        return OUTCOME_SKIPPED;
    case HEDDLE_CANCELLED:
        return OUTCOME_CANCELLED;
    default:
        return OUTCOME_FAILED;
    }
}

static void end_task(loader *load, const trace_task *from)
{
    rec_task task = rec_task_at(load->rec, load->first_task + from->index);
    memcpy(task.at, from->at, sizeof task.at);
    task.key = from->key;
    task.deciding = (float)from->deciding;
    task.predicted = (float)from->predicted;
    task.outcome = (uint8_t)outcome_of(from->status);
    bool ran = from->worker >= 0 && task.outcome <= OUTCOME_FAILED;
    task.worker = ran ? load->first_worker + from->worker : -1;
    task.lane = from->lane;
    task.queue = from->queue;
    task.batch = from->batch;
    task.early = from->early;
    spool_write(&load->rec->tasks, load->first_task + from->index, 1, &task);
}

static int member_order(const void *left, const void *right)
{
    const trace_member *a = left, *b = right;
    if (a->task != b->task)
        return REC_COMPARE(a->task, b->task);
    return a->start != b->start ? REC_COMPARE(a->start, b->start) : REC_COMPARE(a->worker, b->worker);
}

/* This comes last, as a member's record can precede its task's end. Those of a task that has none go. */
static void add_members(loader *load)
{
    recording *rec = load->rec;
    spool_sort(&load->members, member_order);
    for (uint64_t i = 0; i < load->members.count && !rec->status; i++) {
        trace_member from;
        spool_read(&load->members, i, 1, &from);
        uint64_t index = find_task(load, from.task, 0, load->serials.count);
        if (index == NO_TASK)
            continue;
        rec_task task = rec_task_at(rec, index);
        if (task.worker < 0)
            continue;
        rec_member member = {.task = index, .worker = load->first_worker + from.worker};
        member.start = fmin(fmax(from.start, task.at[STAGE_START]), task.at[STAGE_END]);
        member.end = fmin(fmax(from.end, member.start), task.at[STAGE_END]);
        task.first_member = spool_append(&rec->members, 1, &member) - task.member_count++;
        task.width = from.width;
        spool_write(&rec->tasks, index, 1, &task);
    }
}

static void add_datum_event(loader *load, const trace_event *event)
{
    const trace_data_event *data = &event->data;
    if (event->type == TRACE_NAMED) {
        rec_name name = {load->source, data->datum, store_text(load->rec, data->name)};
        spool_append(&load->rec->names, 1, &name);
        return;
    }
    rec_datum_event item = {.datum = data->datum,
                            .bytes = data->bytes,
                            .start = data->start,
                            .end = data->end,
                            .from = load->first_memory + data->from,
                            .to = load->first_memory + data->to,
                            .type = (uint8_t)event->type,
                            .demanded = data->demanded};
    spool_append(&load->rec->datum_events, 1, &item);
}

static void add_energy(loader *load, const trace_event *event)
{
    rec_worker *worker = &load->rec->workers.at[load->first_worker + event->energy.worker];
    worker->metered = true;
    worker->joules = event->energy.joules;
}

static int load_events(loader *load, trace_reader *reader)
{
    recording *rec = load->rec;
    for (trace_event event; !rec->status && trace_next(reader, &event);) {
        if (event.type == TRACE_SUBMITTED && !add_task(load, event.task))
            return HEDDLE_NO_MEMORY;
        if (event.type == TRACE_ENDED)
            end_task(load, event.task);
        if (event.type == TRACE_STOOD_BY)
            spool_append(&load->members, 1, &event.member);
        else if (event.type == TRACE_DREW)
            add_energy(load, &event);
        else if (!event.task)
            add_datum_event(load, &event);
    }
    add_members(load);
    rec->sources.at[load->source].task_count = rec->tasks.count - load->first_task;
    rec->sources.at[load->source].cut = trace_was_cut(reader);
    return rec->status ? rec->status : trace_status(reader);
}

static int load_file(recording *rec, const char *path)
{
    trace_reader *reader;
    int status = trace_open(&reader, path);
    if (status)
        return status;
    loader load = {.rec = rec,
                   .source = (uint32_t)rec->sources.count,
                   .first_task = rec->tasks.count,
                   .first_worker = (int)rec->workers.count,
                   .first_memory = (int)rec->memories.count,
                   .serials = SPOOL_OF(uint64_t, &rec->status),
                   .members = SPOOL_OF(trace_member, &rec->status)};
    status =
        add_machine(rec, path, trace_machine_of(reader)) ? load_events(&load, reader) : trace_no_memory();
    spool_free(&load.serials);
    spool_free(&load.members);
    free(load.codelets.at);
    free(load.edges.at);
    trace_close(reader);
    return status;
}

int rec_load(recording *rec, const char *const *paths, size_t count)
{
    *rec = (recording){.tasks = SPOOL_OF(rec_task, &rec->status),
                       .edges = SPOOL_OF(rec_edge, &rec->status),
                       .accesses = SPOOL_OF(trace_access, &rec->status),
                       .datum_events = SPOOL_OF(rec_datum_event, &rec->status),
                       .texts = SPOOL_OF(char, &rec->status),
                       .members = SPOOL_OF(rec_member, &rec->status),
                       .names = SPOOL_OF(rec_name, &rec->status),
                       .messages = SPOOL_OF(uint64_t, &rec->status),
                       .timeline = SPOOL_OF(rec_moment, &rec->status)};
    store_text(rec, "");
    for (size_t i = 0; i < count && !rec->status; i++)
        rec->status = load_file(rec, paths[i]);
    spool_sort(&rec->names, name_order);
    if (!rec->status)
        rec_join_ranks(rec);
    if (!rec->status)
        rec_lay_out(rec);
    if (!rec->status)
        rec_find_critical_path(rec);
    return rec->status;
}

void rec_free(recording *rec)
{
    for (size_t i = 0; i < rec->sources.count; i++) {
        free(rec->sources.at[i].path);
        free(rec->sources.at[i].policy);
        free(rec->sources.at[i].host);
    }
    for (size_t i = 0; i < rec->workers.count; i++) {
        free(rec->workers.at[i].name);
        free(rec->workers.at[i].identity);
    }
    for (size_t i = 0; i < rec->memories.count; i++)
        free(rec->memories.at[i].name);
    for (size_t i = 0; i < rec->tracks.count; i++)
        free(rec->tracks.at[i].name);
    free(rec->sources.at);
    free(rec->workers.at);
    free(rec->memories.at);
    free(rec->links.at);
    free(rec->tracks.at);
    free(rec->colours.at);
    trace_names_free(&rec->codelets);
    spool *spools[] = {&rec->tasks,   &rec->edges, &rec->accesses, &rec->datum_events, &rec->texts,
                       &rec->members, &rec->names, &rec->messages, &rec->timeline};
    for (size_t i = 0; i < sizeof spools / sizeof *spools; i++)
        spool_free(spools[i]);
}
