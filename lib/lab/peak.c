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

/* Gives each datum two changes, which stay zeros if it is not used. */
static void list_changes(const graph *g, const trial_slot *slots, change *changes)
{
    for (size_t i = 0; i < g->order_count; i++) {
        uint32_t task = g->order[i];
        for (uint32_t u = g->tasks.at[task].first_use; u < g->tasks.at[task + 1].first_use; u++) {
            change *made = &changes[2 * (size_t)g->uses.at[u].datum], *freed = made + 1;
            double bytes = (double)g->data.at[g->uses.at[u].datum].bytes;
            if (made->bytes == 0 || slots[task].start < made->time)
                *made = (change){slots[task].start, bytes};
            if (slots[task].end >= freed->time)
                *freed = (change){slots[task].end, -bytes};
        }
    }
}

/* To sort all changes would take long, so time is cut into spans. The level between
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
    size_t count = 2 * g->data.count;
    change *changes = calloc(count + 1, sizeof *changes);
    span *spans = calloc(SPANS, sizeof *spans);
    int status = changes && spans ? 0 : trace_no_memory();
    if (!status) {
        list_changes(g, outcome->slots, changes);
        double peak = greatest_level(changes, count, outcome->figures.makespan, spans);
        outcome->figures.peak_bytes = (uint64_t)fmin(peak, 0x1p62);
    }
    free(changes);
    free(spans);
    return status;
}
