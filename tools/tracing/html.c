/* One page that works offline: the files of page/, with the recording between them as JSON.
 *
 * Tables are written a few thousand rows to an element, so that the page can show its progress. Each is an
 * object of columns, in which [value, count] repeats a value. A name that starts with '+' holds changes. */
#include "export.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

extern const char *const page_before_data[], *const page_after_data[]; /* lines, up to a NULL */

enum { ROWS_AN_ELEMENT = 8192 };

typedef struct table {
    export_job *job;
    const char *name;
    const char *const *columns; /* one that starts with '$' holds places for rec_text() */
    size_t width;
    HD_ARRAY(double) cells;
} table;

#define TABLE(job, name, columns)                             \
    {                                                         \
        job, name, columns, sizeof columns / sizeof *columns, \
        {                                                     \
            0                                                 \
        }                                                     \
    }

static double cell_at(const table *t, size_t row, size_t column)
{
    const double *cell = &t->cells.at[row * t->width + column];
    return row && *t->columns[column] == '+' ? *cell - *(cell - t->width) : *cell;
}

static void put_cell(const table *t, size_t column, double value)
{
    FILE *out = t->job->out;
    rec_text_buffer text;
    if (*t->columns[column] == '$')
        export_json_text(t->job, rec_text(t->job->rec, (uint64_t)value, text));
    else if (fabs(value) < 1e18 && value == floor(value))
        fprintf(out, "%" PRId64, (int64_t)value);
    else if (isfinite(value))
        fprintf(out, "%.9g", value);
    else
        fputs(isnan(value) ? "0" : value > 0 ? "1e999" : "-1e999", out);
}

static void put_column(const table *t, size_t column, size_t rows)
{
    enum { SHORTEST_REPEAT = 4 };
    FILE *out = t->job->out;
    fprintf(out, "%c\"%s\":[", column ? ',' : '{', t->columns[column]);
    for (size_t row = 0, count; row < rows; row += count) {
        double value = cell_at(t, row, column);
        for (count = 1; row + count < rows && cell_at(t, row + count, column) == value;)
            count++;
        count = count < SHORTEST_REPEAT ? 1 : count;
        if (row)
            fputc(',', out);
        if (count > 1)
            fputc('[', out);
        put_cell(t, column, value);
        if (count > 1)
            fprintf(out, ",%zu]", count);
    }
    fputc(']', out);
}

static void put_element(table *t)
{
    size_t rows = t->cells.count / t->width;
    fprintf(t->job->out, "<script type=\"application/json\" data-table=\"%s\" data-rows=\"%zu\">", t->name,
            rows);
    for (size_t column = 0; column < t->width; column++)
        put_column(t, column, rows);
    fputs("}</script>\n", t->job->out);
    t->cells.count = 0;
}

static void add_row(table *t, const double *row)
{
    if (t->cells.count == ROWS_AN_ELEMENT * t->width)
        put_element(t);
    if (!LIST_REACH(t->cells, t->cells.count + t->width)) {
        t->job->rec->status = HEDDLE_NO_MEMORY;
        return;
    }
    for (size_t column = 0; column < t->width; column++)
        t->cells.at[t->cells.count - t->width + column] = row[column];
}

static void finish(table *t)
{
    put_element(t);
    free(t->cells.at);
}

static double nanoseconds(double seconds)
{
    return (double)export_whole_nanoseconds(seconds);
}

static double time_before(const rec_task *task, int stage)
{
    return nanoseconds(task->at[stage]) - nanoseconds(task->at[stage - 1]);
}

static void add_task(table *tasks, trace_names *queues, uint64_t index, const rec_task *task)
{
    char words[32];
    uint32_t queue = 0;
    if (!trace_names_add(queues, export_queue(task, words), &queue))
        tasks->job->rec->status = HEDDLE_NO_MEMORY;
    // clang-format off
    add_row(tasks, (const double[]){
        (double)index, (double)task->serial, (double)task->parent, task->source, task->codelet,
        (double)task->label, task->track, task->outcome, task->internal, task->early, task->critical,
        nanoseconds(task->at[STAGE_SUBMITTED]), time_before(task, STAGE_READY), time_before(task, STAGE_PLACED),
        time_before(task, STAGE_TAKEN), time_before(task, STAGE_RESERVED), time_before(task, STAGE_FETCHED),
        time_before(task, STAGE_START), time_before(task, STAGE_END), time_before(task, STAGE_FINISHED),
        nanoseconds(task->predicted), nanoseconds(task->deciding), queue, task->key, task->priority,
        task->batch, task->width, task->flops, task->edge_count, task->access_count});
    // clang-format on
}

static void put_tasks(export_job *job, trace_names *queues)
{
    // clang-format off
    static const char *const task_columns[] = {
        "+id", "+serial", "parent", "source", "codelet",
        "$label", "track", "outcome", "internal", "early", "critical",
        "+submitted", "ready", "placed",
        "taken", "reserved", "fetched",
        "start", "end", "finished",
        "predicted", "deciding", "queue", "key", "priority",
        "batch", "width", "flops", "edges", "accesses"};
    // clang-format on
    static const char *const edge_columns[] = {"back"}, *const access_columns[] = {"datum", "mode", "bytes"};
    table tasks = TABLE(job, "tasks", task_columns), edges = TABLE(job, "edges", edge_columns);
    table accesses = TABLE(job, "accesses", access_columns);
    recording *rec = job->rec;
    for (uint64_t i = 0; i < rec->tasks.count && !rec->status; i++) {
        rec_task task = rec_task_at(rec, i);
        if (!export_covers_task(job, &task))
            continue;
        add_task(&tasks, queues, i, &task);
        for (uint32_t e = 0; e < task.edge_count; e++)
            add_row(&edges, (const double[]){(double)(i - rec_edge_at(rec, task.first_edge + e).from)});
        for (uint32_t a = 0; a < task.access_count; a++) {
            trace_access use = rec_access_at(rec, task.first_access + a);
            add_row(&accesses,
                    (const double[]){(double)use.datum, use.reads + 2 * use.writes, (double)use.bytes});
        }
    }
    finish(&tasks);
    finish(&edges);
    finish(&accesses);
}

static void put_members(export_job *job)
{
    static const char *const columns[] = {"+id", "track", "+start", "+end"};
    table members = TABLE(job, "members", columns);
    for (uint64_t i = 0; i < job->rec->members.count && !job->rec->status; i++) {
        rec_member member = rec_member_at(job->rec, i);
        if (export_covers(job, member.start, member.end))
            add_row(&members, (const double[]){(double)member.task, member.track, nanoseconds(member.start),
                                               nanoseconds(member.end)});
    }
    finish(&members);
}

/* Levels from before `from` stay, as the last of them holds on into the view. */
static void put_datum_events(export_job *job)
{
    static const char *const copy_columns[] = {"+start", "end", "track", "datum", "bytes", "demanded"};
    static const char *const memory_columns[] = {"+time", "memory", "datum", "bytes"};
    table copies = TABLE(job, "copies", copy_columns), evictions = TABLE(job, "evictions", memory_columns);
    table levels = TABLE(job, "levels", memory_columns);
    recording *rec = job->rec;
    double *before = calloc(rec->memories.count + 1, sizeof *before);
    if (!before)
        rec->status = trace_no_memory();
    for (uint64_t i = 0; before && i < rec->timeline.count && !rec->status; i++) {
        rec_moment moment = rec_moment_at(rec, i);
        if (moment.kind != MOMENT_DATUM || moment.time > job->until)
            continue;
        rec_datum_event event = rec_datum_event_at(rec, moment.index);
        double start = nanoseconds(event.start), datum = (double)event.datum, bytes = (double)event.bytes;
        if (event.end < job->from) {
            if (event.type == TRACE_MEMORY_USED)
                before[event.from] = bytes;
        } else if (event.type == TRACE_COPIED) {
            add_row(&copies, (const double[]){start, nanoseconds(event.end) - start, event.track, datum,
                                              bytes, event.demanded});
        } else {
            add_row(event.type == TRACE_EVICTED ? &evictions : &levels,
                    (const double[]){start, event.from, datum, bytes});
        }
    }
    for (size_t i = 0; before && i < rec->memories.count; i++)
        if (before[i] > 0)
            add_row(&levels, (const double[]){0, (double)i, 0, before[i]});
    free(before);
    finish(&copies);
    finish(&evictions);
    finish(&levels);
}

static void put_messages(export_job *job)
{
    static const char *const columns[] = {"send", "receive", "from", "to", "start", "end"};
    table messages = TABLE(job, "messages", columns);
    recording *rec = job->rec;
    for (uint64_t i = 0; i < rec->messages.count; i++) {
        uint64_t index = rec_message_at(rec, i);
        rec_task receive = rec_task_at(rec, index), send = rec_task_at(rec, receive.sender);
        if (export_covers(job, send.at[STAGE_START], receive.at[STAGE_FINISHED]))
            add_row(&messages, (const double[]){(double)receive.sender, (double)index, send.source,
                                                receive.source, nanoseconds(send.at[STAGE_START]),
                                                nanoseconds(receive.at[STAGE_FINISHED])});
    }
    finish(&messages);
}

static void put_names(export_job *job)
{
    static const char *const columns[] = {"source", "+datum", "$name"};
    table names = TABLE(job, "names", columns);
    for (uint64_t i = 0; i < job->rec->names.count && i < HTML_MOST_EVENTS; i++) {
        rec_name name = rec_name_at(job->rec, i);
        add_row(&names, (const double[]){(double)name.source, (double)name.datum, (double)name.text});
    }
    finish(&names);
}

static void put_head(export_job *job, const trace_names *queues)
{
    recording *rec = job->rec;
    json_t *tracks = json_array(), *codelets = json_array(), *queue_names = json_array(),
           *memories = json_array();
    int failed = 0;
    for (size_t i = 0; i < rec->tracks.count; i++) {
        const rec_track *t = &rec->tracks.at[i];
        failed |= json_array_append_new(tracks, json_pack("{ss si si si si si}", "name", t->name, "source",
                                                          (int)t->source, "worker", t->worker, "link",
                                                          t->link, "lane", t->lane, "level", t->level));
    }
    for (uint32_t i = 0; i < rec->codelets.texts.count; i++)
        failed |=
            json_array_append_new(codelets, json_pack("{ss so}", "name", rec->codelets.texts.at[i], "colour",
                                                      json_sprintf("#%06x", rec->colours.at[i])));
    for (size_t i = 0; i < queues->texts.count; i++)
        failed |= json_array_append_new(queue_names, json_string(queues->texts.at[i]));
    for (size_t i = 0; i < rec->memories.count; i++)
        failed |= json_array_append_new(memories, json_integer(rec->memories.at[i].source));
    json_t *head = json_pack("{sO so so so so sf sf sb}", "summary", job->summary, "tracks", tracks,
                             "codelets", codelets, "queues", queue_names, "memorySources", memories, "from",
                             nanoseconds(fmax(job->from, rec->start)), "until",
                             nanoseconds(fmin(job->until, rec->end)), "shortened", job->shortened);
    fputs("<script type=\"application/json\" id=\"head\">", job->out);
    export_json(job, failed ? NULL : head);
    fputs("</script>\n", job->out);
    json_decref(head);
}

/* A browser holds only so much. Ends the page's time before the event that would be one too many. */
static void fit_in_page(export_job *job)
{
    uint64_t events = 0;
    for (uint64_t i = 0; i < job->rec->timeline.count; i++) {
        double time = rec_moment_at(job->rec, i).time;
        if (export_covers(job, time, time) && ++events > HTML_MOST_EVENTS) {
            job->until = time;
            job->shortened = true;
            return;
        }
    }
}

static void put_lines(FILE *out, const char *const *lines)
{
    for (; *lines; lines++)
        fputs(*lines, out);
}

void export_html(export_job *job)
{
    trace_names queues = {0};
    fit_in_page(job);
    put_lines(job->out, page_before_data);
    put_tasks(job, &queues);
    put_members(job);
    put_datum_events(job);
    put_messages(job);
    put_names(job);
    put_head(job, &queues);
    put_lines(job->out, page_after_data);
    trace_names_free(&queues);
}
