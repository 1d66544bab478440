/* Peak memory, as the scheduling papers count it: a datum takes room once, from the start of the first task
 * that uses it to the end of the last. */
#include "figures.h"

#include <math.h>

typedef struct change {
    double time, bytes; /* the latter are below 0 for what is freed */
} change;

/* At one instant, what is freed goes first. */
static int in_order(const void *left, const void *right)
{
    const change *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* Gives each task two changes, at its start and its end. */
static int list_changes(const graph *g, const trial_slot *slots, change *changes)
{
    uint32_t(*users)[2] = calloc(g->data.count + 1, sizeof *users); /* the first and the last, plus 1 */
    if (!users)
        return trace_no_memory();
    for (size_t i = 0; i < g->order_count; i++) {
        uint32_t task = g->order[i];
        changes[2 * (size_t)task].time = slots[task].start;
        changes[2 * (size_t)task + 1].time = slots[task].end;
        for (uint32_t u = g->tasks.at[task].first_use; u < g->tasks.at[task + 1].first_use; u++) {
            uint32_t *ends = users[g->uses.at[u].datum];
            ends[0] = ends[0] && slots[ends[0] - 1].start <= slots[task].start ? ends[0] : task + 1;
            ends[1] = ends[1] && slots[ends[1] - 1].end >= slots[task].end ? ends[1] : task + 1;
        }
    }
    for (size_t datum = 0; datum < g->data.count; datum++)
        if (users[datum][0]) {
            changes[2 * (users[datum][0] - (size_t)1)].bytes += (double)g->data.at[datum].bytes;
            changes[2 * (users[datum][1] - (size_t)1) + 1].bytes -= (double)g->data.at[datum].bytes;
        }
    free(users);
    return 0;
}

/* To sort all changes would be a tenth of a whole simulation, so time is cut into spans. The level between
 * spans is known without sorting, and only a span that could rise above the greatest such level is looked
 * into. */
enum { SPANS = 4096 };

typedef struct span {
    double before, gained, freed;
} span;

static span *span_at(span *spans, double time, double makespan)
{
    return &spans[makespan > 0 ? (size_t)(time / makespan * (SPANS - 1)) : 0];
}

static double greatest_level(change *changes, size_t count, double makespan, span *spans)
{
    for (size_t i = 0; i < count; i++) {
        span *s = span_at(spans, changes[i].time, makespan);
        *(changes[i].bytes > 0 ? &s->gained : &s->freed) += fabs(changes[i].bytes);
    }
    double peak = 0;
    for (span *s = spans + 1; s < spans + SPANS; s++)
        peak = fmax(peak, s->before = s[-1].before + s[-1].gained - s[-1].freed);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const span *s = span_at(spans, changes[i].time, makespan);
        if (changes[i].bytes != 0 && s->before + s->gained > peak)
            changes[kept++] = changes[i];
    }
    qsort(changes, kept, sizeof *changes, in_order);
    for (size_t i = 0; i < kept; i++)
        peak = fmax(peak, span_at(spans, changes[i].time, makespan)->before += changes[i].bytes);
    return peak;
}

int figures_find_peak(trial_outcome *outcome)
{
    const graph *g = outcome->durations.g;
    change *changes = calloc(2 * g->tasks.count, sizeof *changes);
    span *spans = calloc(SPANS, sizeof *spans);
    int status = changes && spans ? list_changes(g, outcome->slots, changes) : trace_no_memory();
    if (!status)
        outcome->figures.peak_bytes = (uint64_t)fmin(
            greatest_level(changes, 2 * g->tasks.count, outcome->figures.makespan, spans), 0x1p62);
    free(changes);
    free(spans);
    return status;
}
