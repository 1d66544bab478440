/* The task graph for Graphviz: a colour a codelet, the critical path in red, messages dashed. */
#include "export.h"

#include <inttypes.h>

/* Graphviz reads entities and backslashes in a label. */
static void put_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '&')
            fputs("&amp;", out);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
}

static void put_id(export_job *job, const rec_task *task)
{
    if (job->rec->sources.count > 1)
        fprintf(job->out, "r%" PRIu32 "_", task->source);
    fprintf(job->out, "t%" PRIu64, task->serial);
}

static void put_node(export_job *job, const rec_task *task)
{
    recording *rec = job->rec;
    FILE *out = job->out;
    rec_text_buffer label;
    fputs("  ", out);
    put_id(job, task);
    fputs(" [label=\"", out);
    put_escaped(out, rec_codelet(rec, task));
    fputs("\\n", out);
    if (task->label)
        put_escaped(out, rec_text(rec, task->label, label));
    else
        fprintf(out, "#%" PRIu64, task->serial);
    if (task->outcome != OUTCOME_DONE)
        fprintf(out, "\\n(%s)", export_outcomes[task->outcome]);
    fprintf(out, "\", fillcolor=\"#%06x60\"%s%s", rec->colours.at[task->codelet],
            task->internal ? ", shape=ellipse" : "", task->critical ? ", color=red, penwidth=2" : "");
    if (task->worker >= 0) {
        fputs(", worker=\"", out);
        put_escaped(out, rec->workers.at[task->worker].name);
        fputs("\", started=", out);
        export_nanoseconds(out, task->at[STAGE_START], 9);
        fputs(", seconds=", out);
        export_nanoseconds(out, task->at[STAGE_END] - task->at[STAGE_START], 9);
    }
    if (task->width > 1)
        fprintf(out, ", cores=%d", task->width);
    fputs("];\n", out);
}

static void put_edge(export_job *job, rec_edge edge, const rec_task *to, bool message)
{
    rec_task from = rec_task_at(job->rec, edge.from);
    if (!export_covers_task(job, &from))
        return;
    fputs("  ", job->out);
    put_id(job, &from);
    fputs(" -> ", job->out);
    put_id(job, to);
    fprintf(job->out, " [bytes=%" PRIu64 "%s%s];\n", edge.bytes, message ? ", style=dashed" : "",
            from.critical && to->critical ? ", color=red" : "");
}

void export_dot(export_job *job)
{
    recording *rec = job->rec;
    fputs("digraph heddle {\n  node [shape=box, style=\"rounded,filled\", fontname=Helvetica];\n", job->out);
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        if (!export_covers_task(job, &task))
            continue;
        put_node(job, &task);
        for (uint32_t e = 0; e < task.edge_count; e++)
            put_edge(job, rec_edge_at(rec, task.first_edge + e), &task, false);
        if (task.sender != NO_TASK)
            put_edge(job, (rec_edge){task.sender, rec_task_bytes(rec, &task)}, &task, true);
    }
    fputs("}\n", job->out);
}
