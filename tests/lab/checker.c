#include "checker.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct placement {
    int worker;
    double start, end;
} placement;

typedef struct check {
    const graph *g;
    known_machine machine;
    placement *of; /* by task; the worker is -1 until it is listed */
    double slack;
} check;

static double number_of(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key)) ? json_number_value(json_object_get(object, key))
                                                        : NAN;
}

static double expected_duration(const check *c, uint32_t task, int worker)
{
    if (c->g->processors)
        return c->g->costs.at[(size_t)task * (size_t)c->g->processors + (size_t)worker];
    double rate = worker < c->machine.cpus ? 20e9 : 1e12;
    return (c->g->tasks.at[task].seconds * 20e9 + c->g->tasks.at[task].flops) / rate;
}

static double least_delay(const check *c, int from, int to, uint64_t bytes)
{
    if (from == to || (!c->machine.classic && from < c->machine.cpus && to < c->machine.cpus))
        return 0;
    return c->machine.classic ? (double)bytes / 1048576 : bytes ? 10e-6 + (double)bytes / 16e9 : 0;
}

static const char *read_rows(const check *c, const json_t *rows)
{
    json_t *numbers = json_object();
    for (uint32_t task = 0; task < c->g->names.texts.count; task++) {
        c->of[task].worker = -1;
        if (!c->g->tasks.at[task].hidden)
            json_object_set_new(numbers, graph_name(c->g, task), json_integer(task));
    }
    const char *fault =
        json_array_size(rows) == json_object_size(numbers) ? NULL : "a task is absent or extra";
    for (size_t i = 0; i < json_array_size(rows) && !fault; i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *number = json_object_get(numbers, json_string_value(json_object_get(row, "task")));
        uint32_t task = (uint32_t)json_integer_value(number);
        placement p = {(int)number_of(row, "worker"), number_of(row, "start"), number_of(row, "end")};
        if (!number || c->of[task].worker >= 0)
            fault = "a task is unknown or runs twice";
        else if (p.worker < 0 || p.worker >= c->machine.cpus + c->machine.gpus)
            fault = "no such worker";
        else if (!(p.start >= 0 && p.end >= p.start))
            fault = "a task has no proper span";
        else if (!c->machine.noisy && fabs(p.end - p.start - expected_duration(c, task, p.worker)) > c->slack)
            fault = "a task has the wrong duration";
        c->of[task] = p;
    }
    json_decref(numbers);
    return fault;
}

static const char *check_edges(const check *c)
{
    for (const graph_edge *e = c->g->edges.at; e < c->g->edges.at + c->g->edges.count; e++) {
        placement from = c->of[e->from], to = c->of[e->to];
        if (from.worker >= 0 && to.worker >= 0 && to.start < from.end - c->slack)
            return "a task starts before its predecessor ends";
    }
    return NULL;
}

/* Whatever a task reads must have had time to come from its latest writer, or from the host. */
static const char *check_transfers(const check *c)
{
    const graph *g = c->g;
    uint32_t *writers = calloc(g->data.count + 1, sizeof *writers);
    const char *fault = NULL;
    for (size_t i = 0; i < g->order_count; i++) {
        uint32_t task = g->order[i];
        for (uint32_t u = g->tasks.at[task].first_use; u < g->tasks.at[task + 1].first_use; u++) {
            graph_use use = g->uses.at[u];
            placement from = writers[use.datum] ? c->of[writers[use.datum] - 1] : (placement){-1, 0, 0};
            bool known = c->of[task].worker >= 0 && (from.worker >= 0 || !writers[use.datum]);
            double delay = least_delay(c, from.worker, c->of[task].worker, g->data.at[use.datum].bytes);
            if (known && use.reads && c->of[task].start < from.end + delay - c->slack)
                fault = "a task starts before its input can have arrived";
            if (use.writes)
                writers[use.datum] = task + 1;
        }
    }
    free(writers);
    return fault;
}

static int by_worker_then_time(const void *a, const void *b)
{
    const placement *p = a, *q = b;
    if (p->worker != q->worker)
        return p->worker - q->worker;
    return p->start != q->start ? (p->start > q->start) - (p->start < q->start)
                                : (p->end > q->end) - (p->end < q->end);
}

/* This sorts the placements, so it comes last. */
static const char *check_workers(const check *c, const json_t *output)
{
    size_t count = c->g->names.texts.count;
    double last = 0;
    qsort(c->of, count, sizeof *c->of, by_worker_then_time);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && c->of[i].worker == c->of[i - 1].worker && c->of[i].start < c->of[i - 1].end - c->slack)
            return "two tasks overlap on a worker";
        last = fmax(last, c->of[i].end);
    }
    if (last != number_of(output, "makespan"))
        return "the makespan is not the last end";
    return number_of(output, "lower_bound") <= last ? NULL : "the lower bound is above the makespan";
}

const char *schedule_fault(const graph *g, known_machine machine, const json_t *output)
{
    check c = {g, machine, calloc(g->tasks.count, sizeof(placement)), 1e-12 * number_of(output, "makespan")};
    const char *fault = read_rows(&c, json_object_get(output, "schedule"));
    fault = fault ? fault : check_edges(&c);
    fault = fault ? fault : check_transfers(&c);
    fault = fault ? fault : check_workers(&c, output);
    free(c.of);
    return fault;
}

int load_graph(graph *g, const char *source)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), source);
    *g = (graph){0};
    return graph_load(g, *source == '/' || graph_is_generator(source) ? source : path, 1);
}

outcome simulate_checked(const char *source, known_machine machine, const char *flags)
{
    graph g;
    assert_ok(load_graph(&g, source));
    char choice[64] = "";
    if (g.processors)
        machine = (known_machine){g.processors, 0, true, machine.noisy};
    else if (machine.classic)
        snprintf(choice, sizeof choice, "--machine classic=%d", machine.cpus);
    else
        snprintf(choice, sizeof choice, "--machine cpu=%d,gpu=%d", machine.cpus, machine.gpus);
    outcome run = run_heddle("simulate --json '%s' %s %s", source, choice, flags);
    assert_exit(run, 0);
    const char *fault = schedule_fault(&g, machine, run.json);
    ck_assert_msg(!fault, "simulate %s %s %s: %s", source, choice, flags, fault);
    graph_free(&g);
    return run;
}
