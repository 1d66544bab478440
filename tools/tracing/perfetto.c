/* The JSON trace events that Perfetto opens: a process a rank, a thread a track, a flow an edge. */
#include "export.h"

#include <inttypes.h>
#include <math.h>

static void begin_event(export_job *job, char phase, const char *name, uint32_t source, int track,
                        double time)
{
    fprintf(job->out, ",\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%d,\"ts\":", phase, source + 1,
            track + 1);
    export_nanoseconds(job->out, time, 3);
    fputs(",\"name\":", job->out);
    export_json_text(job, name);
}

/* Both ends are rounded first, so that neighbours never overlap. */
static void begin_slice(export_job *job, const char *name, int track, double start, double end)
{
    begin_event(job, 'X', name, job->rec->tracks.at[track].source, track, start);
    int64_t length = export_whole_nanoseconds(end) - export_whole_nanoseconds(start);
    fprintf(job->out, ",\"dur\":%" PRId64 ".%03d", length / 1000, (int)(length % 1000));
}

static void put_names(export_job *job)
{
    const recording *rec = job->rec;
    for (uint32_t i = 0; i < rec->sources.count; i++) {
        fprintf(job->out, "%s{\"ph\":\"M\",\"pid\":%" PRIu32 ",\"name\":\"process_name\",", i ? ",\n" : "",
                i + 1);
        fprintf(job->out, "\"args\":{\"name\":\"rank %d\"}}", rec->sources.at[i].rank);
    }
    for (size_t i = 0; i < rec->tracks.count; i++) {
        begin_event(job, 'M', "thread_name", rec->tracks.at[i].source, (int)i, 0);
        fputs(",\"args\":{\"name\":", job->out);
        export_json_text(job, rec->tracks.at[i].name);
        fputs("}}", job->out);
    }
}

/* A flow is tied to the slices that are under way at its ends. */
static void put_flow(export_job *job, const char *name, uint64_t id, uint64_t index, const rec_task *to)
{
    rec_task from = rec_task_at(job->rec, index);
    if (from.track < 0 || !export_covers_task(job, &from))
        return;
    begin_event(job, 's', name, from.source, from.track, from.at[STAGE_START]);
    fprintf(job->out, ",\"cat\":\"%s\",\"id\":%" PRIu64 "}", name, id);
    begin_event(job, 'f', name, to->source, to->track, to->at[STAGE_START]);
    fprintf(job->out, ",\"cat\":\"%s\",\"id\":%" PRIu64 ",\"bp\":\"e\"}", name, id);
}

static void put_member(export_job *job, const rec_task *task, rec_member member)
{
    begin_slice(job, rec_codelet(job->rec, task), member.track, member.start, member.end);
    fprintf(job->out, ",\"cat\":\"member\",\"args\":{\"task\":%" PRIu64 ",\"width\":%d}}", task->serial,
            task->width);
}

static void put_task(export_job *job, const rec_task *task)
{
    recording *rec = job->rec;
    FILE *out = job->out;
    rec_text_buffer text;
    begin_slice(job, rec_codelet(rec, task), task->track, task->at[STAGE_START], task->at[STAGE_END]);
    fprintf(out, ",\"cat\":\"task\",\"args\":{\"task\":%" PRIu64 ",\"outcome\":\"%s\",\"queue\":\"%s\"",
            task->serial, export_outcomes[task->outcome], export_queue(task, text));
    if (task->label) {
        fputs(",\"label\":", out);
        export_json_text(job, rec_text(rec, task->label, text));
    }
    if (task->width > 1)
        fprintf(out, ",\"width\":%d", task->width);
    if (task->key != 0 && isfinite(task->key))
        fprintf(out, ",\"key\":%.15g", task->key);
    if (task->predicted > 0)
        fprintf(out, ",\"predicted_us\":%.7g", task->predicted * 1e6);
    for (int stage = STAGE_READY; stage <= STAGE_START; stage++) {
        if (task->at[stage] > task->at[stage - 1]) {
            fprintf(out, ",\"wait_%s_us\":", export_causes[stage]);
            export_nanoseconds(out, task->at[stage] - task->at[stage - 1], 3);
        }
    }
    fputs(task->critical ? ",\"critical\":true}}" : "}}", out);
    for (uint32_t i = 0; i < task->member_count; i++)
        put_member(job, task, rec_member_at(rec, task->first_member + i));
    for (uint64_t e = task->first_edge; e < task->first_edge + task->edge_count; e++)
        put_flow(job, "dependency", e + 1, rec_edge_at(rec, e).from, task);
}

/* A receive is posted ahead, so its message ends at a mark of its own, on a thread past the tracks. */
static void put_message(export_job *job, uint64_t number)
{
    recording *rec = job->rec;
    rec_task receive = rec_task_at(rec, rec_message_at(rec, number)), send = rec_task_at(rec, receive.sender);
    if (!export_covers(job, send.at[STAGE_START], receive.at[STAGE_FINISHED]))
        return;
    for (int side = 0; side < 2; side++) {
        uint32_t source = side ? receive.source : send.source;
        int thread = (int)(rec->tracks.count + source);
        double time = side ? receive.at[STAGE_FINISHED] : send.at[STAGE_START];
        begin_event(job, 'X', side ? "received" : "sent", source, thread, time);
        fprintf(job->out, ",\"dur\":0.001,\"cat\":\"message\",\"args\":{\"bytes\":%" PRIu64 "}}",
                rec_task_bytes(rec, &receive));
        begin_event(job, side ? 'f' : 's', "message", source, thread, time);
        fprintf(job->out, ",\"cat\":\"message\",\"id\":%" PRIu64 "%s}", rec->edges.count + number + 1,
                side ? ",\"bp\":\"e\"" : "");
    }
}

static void put_datum_event(export_job *job, const rec_datum_event *event)
{
    const rec_memory *memory = &job->rec->memories.at[event->from];
    if (event->type == TRACE_MEMORY_USED) {
        begin_event(job, 'C', memory->name, memory->source, -1, event->start);
        fprintf(job->out, ",\"args\":{\"bytes\":%" PRIu64 "}}", event->bytes);
        return;
    }
    rec_text_buffer name;
    rec_datum_name(job->rec, memory->source, event->datum, name);
    if (event->type == TRACE_COPIED) {
        begin_slice(job, name, event->track, event->start, event->end);
        fprintf(job->out, ",\"cat\":\"copy\",\"args\":{\"demanded\":%s", event->demanded ? "true" : "false");
    } else {
        begin_event(job, 'i', "eviction", memory->source, -1, event->start);
        fputs(",\"s\":\"p\",\"cat\":\"eviction\",\"args\":{\"datum\":", job->out);
        export_json_text(job, name);
        fputs(",\"memory\":", job->out);
        export_json_text(job, memory->name);
    }
    fprintf(job->out, ",\"bytes\":%" PRIu64 "}}", event->bytes);
}

void export_perfetto(export_job *job)
{
    recording *rec = job->rec;
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", job->out);
    put_names(job);
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        if (task.track >= 0 && export_covers_task(job, &task))
            put_task(job, &task);
    }
    for (uint32_t i = 0; rec->messages.count && i < rec->sources.count; i++) {
        begin_event(job, 'M', "thread_name", i, (int)(rec->tracks.count + i), 0);
        fputs(",\"args\":{\"name\":\"messages\"}}", job->out);
    }
    for (uint64_t i = 0; i < rec->messages.count; i++)
        put_message(job, i);
    for (uint64_t i = 0; i < rec->datum_events.count; i++) {
        rec_datum_event event = rec_datum_event_at(rec, i);
        if (export_covers(job, event.start, event.end))
            put_datum_event(job, &event);
    }
    fputs("\n]}\n", job->out);
}
