#include "durations.h"

#include <math.h>
#include <strings.h>

static graph_size size_of(const graph *g, uint32_t task)
{
    if (task < g->sizes.count)
        return g->sizes.at[task];
    graph_size size = {g->tasks.at[task].flops, 0};
    for (uint32_t u = g->tasks.at[task].first_use; u < g->tasks.at[task + 1].first_use; u++)
        size.bytes += (double)g->data.at[g->uses.at[u].datum].bytes;
    return size;
}

/* Flops are the better guide where both have them, and then the time goes with them. */
static double nearest_timing(const durations *d, const duration_rule *rule, graph_size size)
{
    double seconds = 0, least = INFINITY;
    for (const heddle_timing *t = d->timings.at + rule->first; t < d->timings.at + rule->first + rule->count;
         t++) {
        bool scales = size.flops > 0 && t->flops > 0;
        double ratio = scales ? size.flops / t->flops : (size.bytes + 1) / ((double)t->bytes + 1);
        if (fmax(ratio, 1 / ratio) < least) {
            least = fmax(ratio, 1 / ratio);
            seconds = scales ? t->seconds * ratio : t->seconds;
        }
    }
    return seconds;
}

static double on_one_worker(const durations *d, uint32_t task, int worker)
{
    const graph_task *own = &d->g->tasks.at[task];
    size_t class = (size_t)d->class_of[worker],
           end = d->rules.count && !own->hidden ? d->rows[own->kind].end : 0;
    const duration_rule *rule =
        end ? &d->rules.at[end - d->classes.count + class] : &(const duration_rule){0};
    switch (rule->type) {
    case RULE_SECONDS:
        return rule->value;
    case RULE_SHARE:
        return own->flops / (rule->value * d->rates[worker]);
    case RULE_TIMINGS:
        return nearest_timing(d, rule, size_of(d->g, task));
    default:
        return durations_own(d, task, worker);
    }
}

double durations_in_general(const durations *d, uint32_t task, int worker)
{
    return on_one_worker(d, task, worker) / durations_width_on(d, task, worker);
}

static bool joins_class(const durations *d, const heddle_runtime *rt, const int *column_of, int worker)
{
    if (!worker || d->g->processors || (column_of && column_of[worker] != column_of[worker - 1]))
        return false;
    const heddle_worker_info *a = heddle_worker_at(rt, worker - 1), *b = heddle_worker_at(rt, worker);
    return a->kind == b->kind && a->flops == b->flops && strcmp(a->identity, b->identity) == 0;
}

static int survey_workers(durations *d, const heddle_runtime *rt, const int *column_of)
{
    int *cores_in = calloc((size_t)heddle_memory_count(rt), sizeof *cores_in);
    d->class_of = calloc((size_t)d->workers, sizeof *d->class_of);
    d->rates = calloc((size_t)d->workers, sizeof *d->rates);
    d->rows = calloc(d->g->kinds.texts.count + 1, sizeof *d->rows);
    int status = cores_in && d->class_of && d->rates && d->rows ? 0 : trace_no_memory();
    for (int worker = 0; worker < d->workers && !status; worker++) {
        const heddle_worker_info *info = heddle_worker_at(rt, worker);
        if (!joins_class(d, rt, column_of, worker) &&
            (status = LIST_PUSH(d->classes, (worker_class){worker, 0, info->kind, info->flops})))
            break;
        d->class_of[worker] = (int)d->classes.count - 1;
        d->classes.at[d->classes.count - 1].count++;
        d->rates[worker] = info->flops;
        d->kinds |= 1U << info->kind;
        if (info->kind == HEDDLE_CPU && ++cores_in[info->memory] > d->widest)
            d->widest = cores_in[info->memory];
    }
    free(cores_in);
    const heddle_worker_info *first = heddle_worker_at(rt, 0);
    d->cpu_rate = first->kind == HEDDLE_CPU ? first->flops : GRAPH_CORE_FLOPS;
    return status;
}

static void survey_tasks(durations *d, const heddle_lab_setup *setup)
{
    const graph *g = d->g;
    size_t narrowed = 0;
    const char *bodiless = NULL;
    for (size_t i = 0; i < g->order_count; i++) {
        const graph_task *task = &g->tasks.at[g->order[i]];
        d->wide |= task->cores > 1 && d->widest > 1;
        narrowed += task->cores > d->widest;
        if (!bodiless && !(d->kinds & (~task->barred | d->rows[task->kind].able)))
            bodiless = graph_name(g, g->order[i]);
    }
    d->plain = !d->wide && !d->rules.count;
    if (narrowed && g->processors)
        lab_warn(setup, g, "%zu tasks ask for several cores, but each takes only one of its processors",
                 narrowed);
    else if (narrowed && d->kinds & 1 << HEDDLE_CPU)
        lab_warn(setup, g,
                 "%zu tasks ask for more cores than the %d that they can have here, and so take longer",
                 narrowed, d->widest);
    if (bodiless)
        lab_warn(setup, g, "task '%s' has no body for this machine, so it and its like run on any worker",
                 bodiless);
}

static bool classes_follow_identities(const durations *d, const heddle_runtime *rt)
{
    for (const worker_class *a = d->classes.at; a < d->classes.at + d->classes.count; a++)
        for (const worker_class *b = d->classes.at; b < a; b++)
            if (strcmp(heddle_worker_at(rt, a->first)->identity, heddle_worker_at(rt, b->first)->identity) ==
                0)
                return false;
    return !d->g->processors;
}

int durations_open(durations *d, const graph *g, const heddle_runtime *rt, const heddle_lab_setup *setup)
{
    *d = (durations){.g = g, .workers = heddle_worker_count(rt), .widest = 1};
    if (g->processors && d->workers != g->processors)
        return heddle_fail(HEDDLE_BAD_OPTION, "%s has costs for %d processors, but the options leave %d",
                           g->source, g->processors, d->workers);
    for (size_t i = 0; i < g->costs.count; i++)
        d->choosy |= g->costs.at[i] == INFINITY;
    const char *source = setup->durations ? setup->durations : "";
    bool stored = strcasecmp(source, "models") == 0, tabled = *source && !stored;
    duration_table table = {0};
    int status = tabled ? duration_table_read(&table, rt, source) : 0;
    status = status ? status : survey_workers(d, rt, table.column_of);
    status = status ? status : durations_from_measurements(d, rt);
    if (!status && *source)
        status = stored ? durations_from_models(d, rt, setup) : durations_from_table(d, &table, setup);
    duration_table_free(&table);
    if (!status)
        survey_tasks(d, setup);
    d->by_identity = !status && classes_follow_identities(d, rt);
    return status;
}

void durations_free(durations *d)
{
    free(d->rates);
    free(d->class_of);
    free(d->classes.at);
    free(d->rules.at);
    free(d->rows);
    free(d->timings.at);
}
