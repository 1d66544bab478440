/* The Paje format, for ViTE, pj_dump and the R scripts built on it. Its events are in the order of time. */
#include "export.h"

#include <inttypes.h>

enum event {
    CONTAINER_TYPE,
    STATE_TYPE,
    EVENT_TYPE,
    VARIABLE_TYPE,
    LINK_TYPE,
    VALUE,
    CREATE,
    DESTROY,
    PUSH,
    POP,
    NEW_EVENT,
    SET_VARIABLE,
    START_LINK,
    END_LINK,
    EVENTS
};

#define NAMED "% Alias string\n% Type string\n% Name string\n"
#define TIMED "% Time date\n% Type string\n% Container string\n"

static const char *const definitions[EVENTS][2] = {
    {"DefineContainerType", NAMED},
    {"DefineStateType", NAMED},
    {"DefineEventType", NAMED},
    {"DefineVariableType", NAMED "% Color color\n"},
    {"DefineLinkType", NAMED "% StartContainerType string\n% EndContainerType string\n"},
    {"DefineEntityValue", NAMED "% Color color\n"},
    {"CreateContainer", TIMED "% Alias string\n% Name string\n"},
    {"DestroyContainer", "% Time date\n% Type string\n% Name string\n"},
    {"PushState", TIMED "% Value string\n% Id string\n% Label string\n"},
    {"PopState", TIMED},
    {"NewEvent", TIMED "% Value string\n"},
    {"SetVariable", TIMED "% Value double\n"},
    {"StartLink", TIMED "% StartContainer string\n% Value string\n% Key string\n"},
    {"EndLink", TIMED "% EndContainer string\n% Value string\n% Key string\n"}};

/* Paje has no escapes and no empty text, and its readers have short lines. */
static void put_text(FILE *out, const char *prefix, const char *text)
{
    enum { LONGEST = 200 };
    fprintf(out, " \"%s%s", prefix, *text ? "" : "-");
    for (size_t i = 0; text[i] && (i < LONGEST || (text[i] & 0xc0) == 0x80); i++)
        fputc(text[i] == '"' ? '\'' : (unsigned char)text[i] < ' ' ? ' ' : text[i], out);
    fputc('"', out);
}

static void begin_line(FILE *out, enum event event, double time)
{
    fprintf(out, "%d ", event);
    export_nanoseconds(out, time, 9);
}

static void put_types(export_job *job)
{
    FILE *out = job->out;
    for (int i = 0; i < EVENTS; i++)
        fprintf(out, "%%EventDef Paje%s %d\n%s%%EndEventDef\n", definitions[i][0], i, definitions[i][1]);
    fprintf(out, "%d R 0 Rank\n%d W R Worker\n%d L R Link\n%d M R Memory\n", CONTAINER_TYPE, CONTAINER_TYPE,
            CONTAINER_TYPE, CONTAINER_TYPE);
    fprintf(out, "%d T W Task\n%d C L Copy\n", STATE_TYPE, STATE_TYPE);
    fprintf(out, "%d E M Eviction\n%d U M Used \"0.2 0.5 0.7\"\n", EVENT_TYPE, VARIABLE_TYPE);
    fprintf(out, "%d G 0 Message R R\n", LINK_TYPE);
    fprintf(out, "%d demanded C demanded \"0.8 0.3 0.2\"\n%d ahead C ahead \"0.4 0.6 0.7\"\n", VALUE, VALUE);
    for (uint32_t i = 0; i < job->rec->codelets.texts.count; i++) {
        unsigned colour = job->rec->colours.at[i];
        fprintf(out, "%d codelet%" PRIu32 " T", VALUE, i);
        put_text(out, "", job->rec->codelets.texts.at[i]);
        fprintf(out, " \"%.2f %.2f %.2f\"\n", (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                (colour & 255) / 255.0);
    }
}

static void create(export_job *job, char type, size_t number, uint32_t source, const char *name)
{
    char rank[32] = "";
    if (job->rec->sources.count > 1)
        snprintf(rank, sizeof rank, "rank %d ", job->rec->sources.at[source].rank);
    fprintf(job->out, "%d 0 %c R%" PRIu32 " %c%zu", CREATE, type, source, type, number);
    put_text(job->out, rank, name);
    fputc('\n', job->out);
}

static void create_containers(export_job *job)
{
    const recording *rec = job->rec;
    for (size_t i = 0; i < rec->sources.count; i++)
        fprintf(job->out, "%d 0 R 0 R%zu \"rank %d\"\n", CREATE, i, rec->sources.at[i].rank);
    for (size_t i = 0; i < rec->tracks.count; i++)
        create(job, rec->tracks.at[i].link < 0 ? 'W' : 'L', i, rec->tracks.at[i].source,
               rec->tracks.at[i].name);
    for (size_t i = 0; i < rec->memories.count; i++)
        create(job, 'M', i, rec->memories.at[i].source, rec->memories.at[i].name);
}

static void add_span(export_job *job, spool *moments, enum moment_kind kind, uint64_t index, double start,
                     double end)
{
    if (!export_covers(job, start, end))
        return;
    rec_add_start(moments, kind, index, start, end);
    if (end > start)
        spool_append(moments, 1, &(rec_moment){end, index, kind, PART_END});
}

static void gather(export_job *job, spool *moments)
{
    recording *rec = job->rec;
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        if (task.track >= 0)
            add_span(job, moments, MOMENT_TASK, i, task.at[STAGE_START], task.at[STAGE_END]);
        if (task.sender != NO_TASK)
            add_span(job, moments, MOMENT_MESSAGE, i, rec_task_at(rec, task.sender).at[STAGE_START],
                     task.at[STAGE_FINISHED]);
    }
    for (uint64_t i = 0; i < rec->members.count; i++) {
        rec_member member = rec_member_at(rec, i);
        add_span(job, moments, MOMENT_MEMBER, i, member.start, member.end);
    }
    for (uint64_t i = 0; i < rec->datum_events.count; i++) {
        rec_datum_event event = rec_datum_event_at(rec, i);
        add_span(job, moments, MOMENT_DATUM, i, event.start, event.end);
    }
    spool_sort(moments, rec_moment_order);
}

static void put_task(export_job *job, const rec_moment *moment, rec_task task)
{
    if (moment->part != PART_END) {
        rec_text_buffer label;
        begin_line(job->out, PUSH, moment->time);
        fprintf(job->out, " T W%d codelet%" PRIu32 " %" PRIu64, task.track, task.codelet, task.serial);
        put_text(job->out, "", rec_text(job->rec, task.label, label));
        fputc('\n', job->out);
    }
    if (moment->part != PART_START) {
        begin_line(job->out, POP, moment->time);
        fprintf(job->out, " T W%d\n", task.track);
    }
}

static void put_member(export_job *job, const rec_moment *moment)
{
    rec_member member = rec_member_at(job->rec, moment->index);
    rec_task task = rec_task_at(job->rec, member.task);
    task.track = member.track;
    put_task(job, moment, task);
}

static void put_message(export_job *job, const rec_moment *moment)
{
    rec_task receive = rec_task_at(job->rec, moment->index);
    if (moment->part != PART_END) {
        begin_line(job->out, START_LINK, moment->time);
        fprintf(job->out, " G 0 R%" PRIu32 " message %" PRIu64 "\n",
                rec_task_at(job->rec, receive.sender).source, moment->index);
    }
    if (moment->part != PART_START) {
        begin_line(job->out, END_LINK, moment->time);
        fprintf(job->out, " G 0 R%" PRIu32 " message %" PRIu64 "\n", receive.source, moment->index);
    }
}

static void put_datum_event(export_job *job, const rec_moment *moment)
{
    FILE *out = job->out;
    rec_datum_event event = rec_datum_event_at(job->rec, moment->index);
    if (event.type == TRACE_MEMORY_USED) {
        begin_line(out, SET_VARIABLE, moment->time);
        fprintf(out, " U M%d %" PRIu64 "\n", event.from, event.bytes);
        return;
    }
    if (moment->part != PART_END) {
        begin_line(out, event.type == TRACE_COPIED ? PUSH : NEW_EVENT, moment->time);
        if (event.type == TRACE_COPIED)
            fprintf(out, " C L%d %s %" PRIu64, event.track, event.demanded ? "demanded" : "ahead",
                    event.datum);
        else
            fprintf(out, " E M%d", event.from);
        rec_text_buffer name;
        put_text(out, "",
                 rec_datum_name(job->rec, job->rec->memories.at[event.from].source, event.datum, name));
        fputc('\n', out);
    }
    if (moment->part != PART_START && event.type == TRACE_COPIED) {
        begin_line(out, POP, moment->time);
        fprintf(out, " C L%d\n", event.track);
    }
}

void export_paje(export_job *job)
{
    spool moments = SPOOL_OF(rec_moment, &job->rec->status);
    gather(job, &moments);
    put_types(job);
    create_containers(job);
    rec_moment moment = {0};
    for (uint64_t i = 0; i < moments.count && !job->rec->status; i++) {
        spool_read(&moments, i, 1, &moment);
        if (moment.kind == MOMENT_TASK)
            put_task(job, &moment, rec_task_at(job->rec, moment.index));
        else if (moment.kind == MOMENT_MEMBER)
            put_member(job, &moment);
        else if (moment.kind == MOMENT_MESSAGE)
            put_message(job, &moment);
        else
            put_datum_event(job, &moment);
    }
    for (size_t i = 0; i < job->rec->sources.count; i++) {
        begin_line(job->out, DESTROY, moment.time);
        fprintf(job->out, " R R%zu\n", i);
    }
    spool_free(&moments);
}
