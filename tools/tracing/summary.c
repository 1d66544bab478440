/* The figures of a whole recording, as the JSON that `--json`, the printed summary and the page all use. */
#include "export.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EXAMPLES = 5 }; /* of tasks that failed or never ended */

/* The tasks of one codelet that ran on one kind of worker. */
typedef struct group {
    uint64_t tasks, predictions, critical_tasks, cores;
    double seconds, least, most, flops, flop_seconds, prediction_error;
} group;

typedef struct totals {
    recording *rec;
    bool broken; /* a part could not be allocated */
    group (*groups)[HEDDLE_KINDS];
    uint64_t tasks, internal, early, outcomes[OUTCOMES];
    double work, deciding, waits[CAUSES];
    json_t *troubles;
} totals;

static void append(totals *sum, json_t *array, json_t *item)
{
    sum->broken |= json_array_append_new(array, item) != 0;
}

static json_t *count(uint64_t value)
{
    return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

static json_t *ratio(double above, double below)
{
    return below > 0 && isfinite(above / below) ? json_real(above / below) : json_null();
}

static void add_to_group(group *g, const rec_task *task, double seconds)
{
    g->least = g->tasks++ ? fmin(g->least, seconds) : seconds;
    g->most = fmax(g->most, seconds);
    g->seconds += seconds;
    g->cores += (uint64_t)task->width;
    g->critical_tasks += task->critical;
    if (task->flops > 0) {
        g->flops += task->flops;
        g->flop_seconds += seconds;
    }
    if (task->predicted > 0 && seconds > 0) {
        g->predictions++;
        g->prediction_error += fabs(task->predicted - seconds) / seconds;
    }
}

static void add_task(totals *sum, const rec_task *task)
{
    recording *rec = sum->rec;
    if (task->worker >= 0) {
        double seconds = task->at[STAGE_END] - task->at[STAGE_START];
        int kind = rec->workers.at[task->worker].kind;
        sum->work += kind == HEDDLE_CPU ? 0 : seconds;
        add_to_group(&sum->groups[task->codelet][kind], task, seconds);
    }
    if (task->internal) {
        sum->internal++;
        return;
    }
    sum->tasks++;
    sum->early += task->early;
    sum->deciding += task->deciding;
    for (int stage = STAGE_READY; stage <= STAGE_START; stage++)
        sum->waits[stage] += task->at[stage] - task->at[stage - 1];
    bool troubled = task->outcome == OUTCOME_FAILED || task->outcome == OUTCOME_UNFINISHED;
    rec_text_buffer label;
    if (++sum->outcomes[task->outcome] <= MOST_EXAMPLES && troubled)
        append(sum, sum->troubles,
               json_pack("{si so ss ss ss}", "rank", rec->sources.at[task->source].rank, "task",
                         count(task->serial), "codelet", rec_codelet(rec, task), "label",
                         rec_text(rec, task->label, label), "outcome", export_outcomes[task->outcome]));
}

static json_t *by_cause(totals *sum, const double *seconds, int first, int last)
{
    json_t *object = json_object();
    for (int cause = first; cause <= last; cause++)
        sum->broken |= json_object_set_new(object, export_causes[cause], json_real(seconds[cause])) != 0;
    return object;
}

static json_t *outcomes_of(totals *sum)
{
    json_t *object = json_object();
    for (int i = 0; i < OUTCOMES; i++)
        sum->broken |= json_object_set_new(object, export_outcomes[i], count(sum->outcomes[i])) != 0;
    return object;
}

static json_t *ranks_of(totals *sum)
{
    json_t *array = json_array();
    for (size_t i = 0; i < sum->rec->sources.count; i++) {
        const rec_source *source = &sum->rec->sources.at[i];
        append(sum, array,
               json_pack("{si so? ss sb sf}", "rank", source->rank, "file", json_string(source->path), "host",
                         source->host, "cut", source->cut, "clock_shift", source->shift));
    }
    return array;
}

/* Of those workers that have a figure; null if none has. */
static json_t *joules_of(const rec_worker *workers, size_t number)
{
    double joules = 0;
    bool metered = false;
    for (size_t i = 0; i < number; i++) {
        joules += workers[i].joules;
        metered |= workers[i].metered;
    }
    return ratio(joules, metered);
}

static json_t *workers_of(totals *sum)
{
    const recording *rec = sum->rec;
    json_t *array = json_array();
    for (size_t i = 0; i < rec->workers.count; i++) {
        const rec_worker *worker = &rec->workers.at[i];
        append(sum, array,
               json_pack("{si ss ss ss so sf so so}", "rank", rec->sources.at[worker->source].rank, "name",
                         worker->name, "identity", worker->identity, "kind", export_kinds[worker->kind],
                         "tasks", count(worker->tasks), "busy", worker->busy, "idle",
                         by_cause(sum, worker->idle, 0, CAUSES - 1), "joules", joules_of(worker, 1)));
    }
    return array;
}

static json_t *codelets_of(totals *sum)
{
    json_t *array = json_array();
    for (size_t i = 0; i < sum->rec->codelets.texts.count; i++) {
        for (int kind = 0; kind < HEDDLE_KINDS; kind++) {
            const group *g = &sum->groups[i][kind];
            if (g->tasks)
                append(sum, array,
                       json_pack("{ss ss so sf so sf sf so so so so}", "name", sum->rec->codelets.texts.at[i],
                                 "kind", export_kinds[kind], "tasks", count(g->tasks), "seconds", g->seconds,
                                 "mean", ratio(g->seconds, (double)g->tasks), "min", g->least, "max", g->most,
                                 "gflops", ratio(g->flops / 1e9, g->flop_seconds), "prediction_error",
                                 ratio(g->prediction_error, (double)g->predictions), "critical_tasks",
                                 count(g->critical_tasks), "mean_width",
                                 ratio((double)g->cores, (double)g->tasks)));
        }
    }
    return array;
}

static json_t *links_of(totals *sum)
{
    const recording *rec = sum->rec;
    json_t *array = json_array();
    for (size_t i = 0; i < rec->links.count; i++) {
        const rec_link *link = &rec->links.at[i];
        const rec_memory *from = &rec->memories.at[link->from];
        append(sum, array,
               json_pack("{si ss ss so so so sf}", "rank", rec->sources.at[from->source].rank, "from",
                         from->name, "to", rec->memories.at[link->to].name, "copies", count(link->copies),
                         "demanded", count(link->demanded), "bytes", count(link->bytes), "busy", link->busy));
    }
    return array;
}

static json_t *memories_of(totals *sum)
{
    const recording *rec = sum->rec;
    json_t *array = json_array();
    for (size_t i = 0; i < rec->memories.count; i++) {
        const rec_memory *memory = &rec->memories.at[i];
        append(sum, array,
               json_pack("{si ss so so so so}", "rank", rec->sources.at[memory->source].rank, "name",
                         memory->name, "capacity",
                         memory->capacity == UINT64_MAX ? json_null() : count(memory->capacity), "peak",
                         count(memory->peak), "evictions", count(memory->evictions), "evicted_bytes",
                         count(memory->evicted_bytes)));
    }
    return array;
}

static json_t *messages_of(recording *rec)
{
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < rec->messages.count; i++) {
        rec_task receive = rec_task_at(rec, rec_message_at(rec, i));
        bytes += rec_task_bytes(rec, &receive);
    }
    return json_pack("{so so so}", "count", count(rec->messages.count), "bytes", count(bytes), "unmatched",
                     count(rec->unmatched_messages));
}

static json_t *round_trips_of(recording *rec)
{
    rec_round_trips found = rec_find_round_trips(rec);
    return json_pack("{so so so}", "data", count(found.data), "waits", count(found.rounds), "bytes",
                     count(found.bytes));
}

static json_t *assemble(totals *sum)
{
    recording *rec = sum->rec;
    bool cut = false;
    for (size_t i = 0; i < rec->sources.count; i++)
        cut |= rec->sources.at[i].cut;
    uint64_t bytes_moved = 0;
    for (size_t i = 0; i < rec->links.count; i++)
        bytes_moved += rec->links.at[i].bytes;
    // clang-format off
    return json_pack("{ss sb sb so so so so so sf sf sf sf so sf so so so so so so so so so so so}",
                     "policy", rec->sources.at[0].policy,
                     "simulated", rec->sources.at[0].simulated,
                     "cut", cut,
                     "task_count", count(sum->tasks),
                     "internal_tasks", count(sum->internal),
                     "edge_count", count(rec->edges.count),
                     "outcomes", outcomes_of(sum),
                     "troubles", sum->troubles,
                     "start", rec->start,
                     "makespan", rec->end - rec->start,
                     "work", sum->work,
                     "critical_path", fmin(rec->critical_seconds, rec->end - rec->start), /* sums round */
                     "critical_tasks", count(rec->critical_tasks),
                     "policy_seconds", sum->deciding,
                     "joules", joules_of(rec->workers.at, rec->workers.count),
                     "issued_early", count(sum->early),
                     "waits", by_cause(sum, sum->waits, STAGE_READY, STAGE_START),
                     "bytes_moved", count(bytes_moved),
                     "round_trips", round_trips_of(rec),
                     "messages", messages_of(rec),
                     "ranks", ranks_of(sum),
                     "workers", workers_of(sum),
                     "codelets", codelets_of(sum),
                     "links", links_of(sum),
                     "memories", memories_of(sum));
    // clang-format on
}

json_t *summary_of(recording *rec)
{
    totals sum = {.rec = rec, .groups = calloc(rec->codelets.texts.count + 1, sizeof *sum.groups)};
    json_t *summary = NULL;
    if (sum.groups) {
        sum.troubles = json_array();
        for (uint64_t i = 0; i < rec->tasks.count; i++) {
            rec_task task = rec_task_at(rec, i);
            if (!rec->status)
                add_task(&sum, &task);
        }
        /* A core's time includes what it stood by for, and counts a child inside its parent's wait once. */
        for (size_t i = 0; i < rec->workers.count; i++)
            sum.work += rec->workers.at[i].kind == HEDDLE_CPU ? rec->workers.at[i].busy : 0;
        summary = assemble(&sum);
    }
    free(sum.groups);
    if (!rec->status && (!summary || sum.broken))
        rec->status = trace_no_memory();
    if (!rec->status)
        return summary;
    json_decref(summary);
    return NULL;
}
