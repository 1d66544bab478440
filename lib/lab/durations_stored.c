/* Durations from the models that real runs have stored: a codelet stands for the kind of task of its name. */
#include "durations.h"

#include "formats/text.h"

typedef struct gatherer {
    durations *d;
    const heddle_runtime *rt;
    uint32_t kind;  /* of the latest timing that was kept, */
    char *identity; /* its worker's, or NULL, */
    size_t first;   /* and where those of that kind and identity begin */
    int status;
} gatherer;

static bool keep(gatherer *x, const heddle_timing *timing, uint32_t kind)
{
    durations *d = x->d;
    if (!x->identity || kind != x->kind || strcmp(x->identity, timing->identity) != 0) {
        free(x->identity);
        *x = (gatherer){d, x->rt, kind, strdup(timing->identity), d->timings.count, 0};
    }
    heddle_timing nameless = {.bytes = timing->bytes, .flops = timing->flops, .seconds = timing->seconds};
    bool kept = x->identity && !LIST_PUSH(d->timings, nameless);
    duration_rule rule = {RULE_TIMINGS, 0, x->first, d->timings.count - x->first};
    for (size_t c = 0; c < d->classes.count && kept; c++)
        if (strcmp(heddle_worker_at(x->rt, d->classes.at[c].first)->identity, timing->identity) == 0)
            kept = durations_set(d, kind, c, rule);
    return kept;
}

static void gather(const heddle_timing *timing, void *user)
{
    gatherer *x = user;
    uint32_t kind;
    if (!x->status && timing->kind == HEDDLE_TIMING_TASK &&
        trace_names_find(&x->d->g->kinds, timing->codelet, &kind) && !keep(x, timing, kind))
        x->status = trace_no_memory();
}

static int visit(gatherer *x, const heddle_lab_setup *setup)
{
    char *options = NULL;
    size_t length;
    FILE *out = open_memstream(&options, &length);
    if (out)
        lab_write_option(out, "cache", heddle_option_value(x->rt, "cache"));
    int status = out && fclose(out) == 0 ? 0 : trace_no_memory();
    heddle_setup where =
        HEDDLE_SETUP(.options = "env=off", .overrides = options, .warn = setup->warn, .user = setup->user);
    status = status ? status : heddle_models_visit(&where, gather, x);
    free(options);
    free(x->identity);
    return status ? status : x->status;
}

int durations_from_models(durations *d, const heddle_runtime *rt, const heddle_lab_setup *setup)
{
    const graph *g = d->g;
    int status = visit(&(gatherer){.d = d, .rt = rt}, setup);
    size_t found = 0, missing = 0;
    const char *kind = "", *identity = "";
    for (size_t i = 0; i < g->kinds.texts.count * d->classes.count && !status; i++) {
        size_t class = i % d->classes.count, end = d->rows[i / d->classes.count].end;
        if (end && d->rules.at[end - d->classes.count + class].type == RULE_TIMINGS) {
            found++;
        } else if (graph_shows_kind(g, (uint32_t)(i / d->classes.count)) && !missing++) {
            kind = g->kinds.texts.at[i / d->classes.count];
            identity = heddle_worker_at(rt, d->classes.at[class].first)->identity;
        }
    }
    if (missing && !found)
        return GRAPH_ERROR("no stored model fits %s on this machine, such as one for '%s' on '%s'; "
                           "'heddle info --save' writes the machine that trained them",
                           g->source, kind, identity);
    if (missing)
        lab_warn(setup, g,
                 "%zu pairs of a kind of task and a worker have no stored model, and keep the graph's "
                 "cost, such as '%s' on '%s'",
                 missing, kind, identity);
    return status;
}
