/* Orders the submitted tasks so that data which does not fit is loaded few times.
 *
 * A chain is a run of tasks that update one datum with no reader in between. Chains are taken in the order in
 * which the program finishes them, as many at a time as fill most of the memory, and those advance together
 * step by step. Outputs then stay put and each input serves a whole block, whichever way the loops were
 * written: a right-looking factorisation becomes a blocked left-looking one. */
#include "auto.h"

#include <math.h>

/* The rest of the memory holds one step's inputs, and the next step's as they arrive. */
#define OUTPUT_SHARE 0.6

typedef struct entry {
    uint32_t job, chain; /* the second is the job that begins it */
    uint32_t step;
    uint32_t last, block; /* these and the bytes are of the chain that begins here */
    size_t bytes;
} entry;

/* `open` has, for each datum, one more than the first job of the chain that may still go on. */
static void find_chains(const hd_auto_graph *graph, entry *entries, uint32_t *open)
{
    for (uint32_t job = 0; job < graph->count; job++) {
        hd_auto_use output = {0};
        size_t bytes = 0;
        HD_EACH_USE (use, graph, job) {
            if (!use->writes) {
                open[use->datum] = 0;
            } else if (graph->data.at[use->datum].bytes > bytes) {
                output = *use;
                bytes = graph->data.at[use->datum].bytes;
            }
        }
        uint32_t continued = output.reads ? open[output.datum] : 0, chain = continued ? continued - 1 : job;
        entries[job] = (entry){
            .job = job, .chain = chain, .step = continued ? entries[entries[chain].last].step + 1 : 0};
        entries[chain].last = job;
        entries[chain].bytes = bytes;
        if (bytes)
            open[output.datum] = chain + 1;
    }
}

static void find_blocks(entry *entries, size_t count, size_t capacity)
{
    uint32_t block = 0;
    size_t filled = 0;
    for (size_t job = 0; job < count; job++) {
        entry *first = &entries[entries[job].chain];
        if (first->last != job)
            continue;
        if (filled && (double)(filled + first->bytes) > OUTPUT_SHARE * (double)capacity) {
            block++;
            filled = 0;
        }
        filled += first->bytes;
        first->block = block;
    }
    for (size_t job = 0; job < count; job++)
        entries[job].block = entries[entries[job].chain].block;
}

static int compare_turns(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    if (x->block != y->block)
        return x->block < y->block ? -1 : 1;
    if (x->step != y->step)
        return x->step < y->step ? -1 : 1;
    return (x->job > y->job) - (x->job < y->job);
}

bool hd_auto_reuse(const hd_auto_graph *graph, size_t capacity, uint32_t *order)
{
    entry *entries = calloc(graph->count, sizeof *entries);
    uint32_t *open = calloc(graph->data.count + 1, sizeof *open);
    bool room = entries && open;
    if (room) {
        find_chains(graph, entries, open);
        find_blocks(entries, graph->count, capacity);
        qsort(entries, graph->count, sizeof *entries, compare_turns);
        for (size_t i = 0; i < graph->count; i++)
            order[i] = entries[i].job;
    }
    free(entries);
    free(open);
    return room;
}

/* A datum's first few uses in the program stand for its first in the plan. */
static double next_turn_of(heddle_sched *s, heddle_data data)
{
    enum { FIRST_FEW = 8 };
    heddle_job *jobs[FIRST_FEW];
    double soonest = INFINITY;
    for (size_t i = heddle_data_jobs(s, data, jobs, FIRST_FEW); i--;) {
        double turn = hd_turn(hd_auto_state(jobs[i]));
        soonest = turn < 0 && turn < soonest ? turn : soonest;
    }
    return soonest;
}

size_t hd_reuse_victim(heddle_sched *s, const heddle_use *candidates, size_t count)
{
    size_t best = 0;
    double latest = -INFINITY;
    for (size_t i = 0; i < count && latest < INFINITY; i++) {
        double turn = candidates[i].reads ? next_turn_of(s, candidates[i].data) : INFINITY;
        if (turn > latest) {
            latest = turn;
            best = i;
        }
    }
    return best;
}
