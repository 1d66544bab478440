/* One table a file, with times in seconds. */
#include "export.h"
#include "formats/text.h"

#include <inttypes.h>
#include <string.h>

static void put_text(FILE *out, const char *text)
{
    fputc(',', out);
    lab_write_csv(out, text);
}

static void put_task(export_job *job, const rec_task *task)
{
    recording *rec = job->rec;
    FILE *out = job->out;
    rec_text_buffer text;
    fprintf(out, "%d,%" PRIu64, rec->sources.at[task->source].rank, task->serial);
    put_text(out, rec_codelet(rec, task));
    put_text(out, rec_text(rec, task->label, text));
    put_text(out, export_outcomes[task->outcome]);
    fputc(',', out);
    if (task->worker >= 0)
        fprintf(out, "%d", task->worker);
    put_text(out, task->worker < 0 ? "" : rec->workers.at[task->worker].name);
    put_text(out, task->worker < 0 ? "" : export_kinds[rec->workers.at[task->worker].kind]);
    fprintf(out, ",%d,", task->lane);
    export_nanoseconds(out, task->at[STAGE_SUBMITTED], 9);
    for (int stage = STAGE_READY; stage < STAGES; stage++) {
        fputc(',', out);
        if (task->outcome != OUTCOME_UNFINISHED)
            export_nanoseconds(out, task->at[stage], 9);
    }
    fputc(',', out);
    if (task->predicted > 0)
        fprintf(out, "%.7g", task->predicted);
    put_text(out, export_queue(task, text));
    fprintf(out, ",%.15g,", task->key);
    export_nanoseconds(out, task->deciding, 9);
    fprintf(out, ",%d,%d,%d,%.15g,%" PRIu64 ",%d,%d,%" PRIu64 ",", task->early, task->batch, task->priority,
            task->flops, rec_task_bytes(rec, task), task->critical, task->internal, task->parent);
    for (uint32_t i = 0; i < task->edge_count; i++)
        fprintf(out, i ? " %" PRIu64 : "%" PRIu64,
                rec_task_at(rec, rec_edge_at(rec, task->first_edge + i).from).serial);
    fprintf(out, ",%d,", task->width);
    for (uint32_t i = 0; i < task->member_count; i++)
        fprintf(out, i ? " %d" : "%d", rec_member_at(rec, task->first_member + i).worker);
    fputc('\n', out);
}

static void put_tasks(export_job *job)
{
    fputs(
        "rank,serial,codelet,label,outcome,worker,worker_name,kind,lane,submitted,ready,placed,taken,"
        "reserved,fetched,"
        "start,end,finished,predicted,queue,key,deciding,early,batch,priority,flops,bytes,critical,internal,"
        "parent,predecessors,width,members\n",
        job->out);
    for (uint64_t i = 0; i < job->rec->tasks.count; i++) {
        rec_task task = rec_task_at(job->rec, i);
        if (export_covers_task(job, &task))
            put_task(job, &task);
    }
}

static void put_members(export_job *job)
{
    recording *rec = job->rec;
    fputs("rank,serial,codelet,worker,worker_name,start,end\n", job->out);
    for (uint64_t i = 0; i < rec->members.count; i++) {
        rec_member member = rec_member_at(rec, i);
        if (!export_covers(job, member.start, member.end))
            continue;
        rec_task task = rec_task_at(rec, member.task);
        fprintf(job->out, "%d,%" PRIu64, rec->sources.at[task.source].rank, task.serial);
        put_text(job->out, rec_codelet(rec, &task));
        fprintf(job->out, ",%d", member.worker);
        put_text(job->out, rec->workers.at[member.worker].name);
        fprintf(job->out, ",%.9f,%.9f\n", member.start, member.end);
    }
}

static void put_datum_events(export_job *job, enum trace_event_type type, const char *header)
{
    recording *rec = job->rec;
    fputs(header, job->out);
    for (uint64_t i = 0; i < rec->timeline.count; i++) {
        rec_moment moment = rec_moment_at(rec, i);
        if (moment.kind != MOMENT_DATUM)
            continue;
        rec_datum_event event = rec_datum_event_at(rec, moment.index);
        if (event.type != type || !export_covers(job, event.start, event.end))
            continue;
        const rec_memory *memory = &rec->memories.at[event.from];
        fprintf(job->out, "%d,%.9f", rec->sources.at[memory->source].rank, event.start);
        put_text(job->out, memory->name);
        fprintf(job->out, ",%" PRIu64, event.bytes);
        rec_text_buffer name;
        if (type != TRACE_MEMORY_USED)
            put_text(job->out, rec_datum_name(rec, memory->source, event.datum, name));
        if (type == TRACE_COPIED) {
            put_text(job->out, rec->memories.at[event.to].name);
            fprintf(job->out, ",%.9f,%d", event.end, event.demanded);
        }
        fputc('\n', job->out);
    }
}

static void put_messages(export_job *job)
{
    recording *rec = job->rec;
    fputs("from_rank,send,to_rank,receive,start,end,bytes,label\n", job->out);
    for (uint64_t i = 0; i < rec->messages.count; i++) {
        rec_task receive = rec_task_at(rec, rec_message_at(rec, i)), send = rec_task_at(rec, receive.sender);
        if (!export_covers(job, send.at[STAGE_START], receive.at[STAGE_FINISHED]))
            continue;
        fprintf(job->out, "%d,%" PRIu64 ",%d,%" PRIu64 ",%.9f,%.9f,%" PRIu64,
                rec->sources.at[send.source].rank, send.serial, rec->sources.at[receive.source].rank,
                receive.serial, send.at[STAGE_START], receive.at[STAGE_FINISHED],
                rec_task_bytes(rec, &receive));
        rec_text_buffer label;
        put_text(job->out, rec_text(rec, receive.label, label));
        fputc('\n', job->out);
    }
}

void export_csv(export_job *job)
{
    if (job->table == TABLE_TASKS)
        put_tasks(job);
    else if (job->table == TABLE_MEMBERS)
        put_members(job);
    else if (job->table == TABLE_COPIES)
        put_datum_events(job, TRACE_COPIED, "rank,start,from,bytes,datum,to,end,demanded\n");
    else if (job->table == TABLE_EVICTIONS)
        put_datum_events(job, TRACE_EVICTED, "rank,time,memory,bytes,datum\n");
    else if (job->table == TABLE_MEMORY)
        put_datum_events(job, TRACE_MEMORY_USED, "rank,time,memory,bytes\n");
    else
        put_messages(job);
}
