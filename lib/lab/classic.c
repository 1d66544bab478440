#include "classic.h"

#include <math.h>

#include "area.h"

int classic_of(classic *c, const durations *d, bool shared, const trial_slot *drawn)
{
    const graph *g = d->g;
    *c = (classic){.g = g,
                   .tasks = g->order_count,
                   .processors = (size_t)d->workers,
                   .shared = shared,
                   .equal = d->classes.count == 1};
    if (!(c->seconds = calloc(c->tasks * c->processors + 1, sizeof *c->seconds)))
        return trace_no_memory();
    for (size_t i = 0; i < c->tasks * c->processors; i++) {
        uint32_t task = g->order[i / c->processors];
        double seconds = durations_of(d, task, (int)(i % c->processors));
        c->seconds[i] = drawn && seconds < INFINITY ? seconds * drawn[task].luck : seconds;
    }
    return flow_of(&c->flow, g);
}

void classic_free(classic *c)
{
    free(c->seconds);
    flow_free(&c->flow);
}

/* Paths with transfers */

/* A predecessor, as a task on some processor sees it. Going backwards, it is a successor and time runs the
 * other way. */
typedef struct source {
    double arrival;        /* of its data, if it runs elsewhere */
    double start, seconds; /* if it runs here */
} source;

enum { MOST_SOURCES = 16 };

/* The earliest end of some sources on one processor, which is by order of their earliest starts. `sorted`
 * holds all but the last so. */
static double serial_end(source *sorted, size_t count, source last)
{
    size_t at = count - 1;
    for (; at > 0 && sorted[at - 1].start > last.start; at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = last;
    double end = 0;
    for (size_t i = 0; i < count; i++)
        end = fmax(end, sorted[i].start) + sorted[i].seconds;
    return end;
}

/* Each source either runs here, one at a time, or pays for its transfer. It is best to keep here those whose
 * data would come last, so only their number is open. `latest` is in that order. */
static double join_sources(const source *latest, size_t count)
{
    source here[MOST_SOURCES];
    double least = count ? latest[0].arrival : 0;
    for (size_t kept = 1; kept <= count; kept++)
        least = fmin(least,
                     fmax(serial_end(here, kept, latest[kept - 1]), kept < count ? latest[kept].arrival : 0));
    return least;
}

static double earliest_on(const classic *c, const double *earliest, const flow_edge *edges, size_t count,
                          bool backwards, size_t here)
{
    source latest[MOST_SOURCES + 1];
    size_t listed = 0;
    double alone = 0;
    for (const flow_edge *edge = edges; edge < edges + count; edge++) {
        size_t other = backwards ? edge->to : edge->from;
        const double *starts = earliest + other * c->processors;
        source next = {INFINITY, starts[here], classic_seconds(c, other, here)};
        for (size_t p = 0; p < c->processors; p++)
            if (p != here)
                next.arrival = fmin(next.arrival, starts[p] + classic_seconds(c, other, p) +
                                                      classic_delay(c, edge, p, here));
        alone = fmax(alone, fmin(next.arrival, next.start + next.seconds));
        size_t at = listed;
        for (; at > 0 && latest[at - 1].arrival < next.arrival; at--)
            latest[at] = latest[at - 1];
        latest[at] = next;
        listed += listed < MOST_SOURCES; /* to leave one out only weakens the bound */
    }
    return fmax(alone, join_sources(latest, listed));
}

static int bound_paths(const classic *c, classic_bounds *bounds)
{
    uint32_t *first_out;
    flow_edge *out = GROUP_BY(c->flow.edges, flow_edge, from, c->tasks, &first_out);
    const size_t *first_in = c->flow.first;
    for (size_t task = 0; out && task < c->tasks; task++)
        for (size_t p = 0; p < c->processors; p++)
            bounds->head[task * c->processors + p] =
                fmax(classic_release(c, task), earliest_on(c, bounds->head, c->flow.edges.at + first_in[task],
                                                           first_in[task + 1] - first_in[task], false, p));
    for (size_t task = c->tasks; out && task-- > 0;) {
        double through = INFINITY;
        for (size_t p = 0, i = task * c->processors; p < c->processors; p++, i++) {
            bounds->tail[i] = earliest_on(c, bounds->tail, out + first_out[task],
                                          first_out[task + 1] - first_out[task], true, p);
            through = fmin(through, bounds->head[i] + c->seconds[i] + bounds->tail[i]);
        }
        bounds->makespan = fmax(bounds->makespan, through);
    }
    int status = out ? 0 : HEDDLE_NO_MEMORY;
    free(first_out);
    free(out);
    return status;
}

static double bound_work(const classic *c)
{
    double sum = 0;
    for (size_t task = 0; c->equal && task < c->tasks; task++)
        sum += classic_seconds(c, task, 0);
    return c->equal ? sum / (double)c->processors : area_bound(c->seconds, c->tasks, c->processors, NULL);
}

bool classic_is_small(const graph *g, int processors)
{
    return (double)(g->order_count + g->edges.count + g->uses.count) * processors * processors <= 1e7 &&
           (double)g->order_count * processors <= 1e5;
}

int classic_bound(const classic *c, classic_bounds *bounds)
{
    *bounds = (classic_bounds){calloc(c->tasks * c->processors + 1, sizeof *bounds->head),
                               calloc(c->tasks * c->processors + 1, sizeof *bounds->tail), bound_work(c)};
    return bounds->head && bounds->tail ? bound_paths(c, bounds) : trace_no_memory();
}

void classic_bounds_free(classic_bounds *bounds)
{
    free(bounds->head);
    free(bounds->tail);
}
