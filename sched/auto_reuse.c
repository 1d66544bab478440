/* Orders the submitted tasks so that data which does not fit is loaded few times.
 *
 * A chain is a run of tasks that update one datum with no reader in between. Chains are taken in the order in
 * which the program finishes them, as many at a time as fill most of the memory, and those advance together
 * step by step. Outputs then stay put and each input serves a whole block, whichever way the loops were
 * written: a right-looking factorisation becomes a blocked left-looking one. */
#include "auto.h"

#include <math.h>
#include <stdlib.h>

/* The rest of the memory holds one step's inputs, and the next step's as they arrive. */
#define OUTPUT_SHARE 0.6
/* Turns are below 0, so that one which overtakes gets the device's urgent lane. */
#define FIRST_TURN (-0x1p52)

typedef struct hd_reuse_entry {
    heddle_job *job; /* NULL once it is placed */
    bool held;
    size_t chain; /* the entry that begins it */
    size_t step;
    size_t last, bytes, block; /* of the chain that begins here */
} entry;

static hd_auto_job *state_of(const heddle_job *job)
{
    return heddle_job_state(job);
}

void hd_reuse_start(hd_reuse *reuse, size_t capacity)
{
    *reuse = (hd_reuse){.next_turn = FIRST_TURN, .capacity = capacity};
    pthread_mutex_init(&reuse->mutex, NULL);
}

void hd_reuse_stop(hd_reuse *reuse)
{
    pthread_mutex_destroy(&reuse->mutex);
    free(reuse->entries.at);
}

/* Drops the entries of placed jobs before it grows, since a program need never block. */
static bool make_room(hd_reuse *reuse)
{
    size_t kept = 0;
    for (size_t i = 0; i < reuse->entries.count; i++)
        if (reuse->entries.at[i].job) {
            state_of(reuse->entries.at[i].job)->entry = (int)kept;
            reuse->entries.at[kept++] = reuse->entries.at[i];
        }
    reuse->entries.count = kept;
    reuse->first_held = 0;
    return (kept < INT32_MAX / 4 && hd_array_reserve(reuse->entries, kept + 64)) ||
           kept < reuse->entries.room;
}

void hd_reuse_expect(hd_reuse *reuse, heddle_job *job)
{
    pthread_mutex_lock(&reuse->mutex);
    if (reuse->entries.count < reuse->entries.room || make_room(reuse)) {
        state_of(job)->entry = (int)reuse->entries.count;
        atomic_store_explicit(&state_of(job)->turn, HD_UNPLANNED, memory_order_relaxed);
        reuse->entries.at[reuse->entries.count++] = (entry){.job = job};
    }
    pthread_mutex_unlock(&reuse->mutex);
}

bool hd_reuse_holds(hd_reuse *reuse, heddle_job *job)
{
    pthread_mutex_lock(&reuse->mutex);
    bool unplanned = atomic_load_explicit(&state_of(job)->turn, memory_order_relaxed) == HD_UNPLANNED;
    if (unplanned) {
        size_t index = (size_t)state_of(job)->entry;
        reuse->entries.at[index].held = true;
        reuse->first_held = index < reuse->first_held ? index : reuse->first_held;
    }
    pthread_mutex_unlock(&reuse->mutex);
    return unplanned;
}

static void give_turn(hd_reuse *reuse, heddle_sched *s, entry *next, hd_auto_placer place)
{
    double turn = reuse->next_turn++;
    atomic_store_explicit(&state_of(next->job)->turn, turn, memory_order_release);
    if (next->held)
        place(s, next->job, turn);
    next->job = NULL;
    next->held = false;
}

void hd_reuse_release_one(hd_reuse *reuse, heddle_sched *s, hd_auto_placer place)
{
    pthread_mutex_lock(&reuse->mutex);
    while (reuse->first_held < reuse->entries.count && !reuse->entries.at[reuse->first_held].held)
        reuse->first_held++;
    if (reuse->first_held < reuse->entries.count)
        give_turn(reuse, s, &reuse->entries.at[reuse->first_held], place);
    pthread_mutex_unlock(&reuse->mutex);
}

static size_t count_slots(const hd_reuse *reuse, heddle_sched *s)
{
    size_t slots = 0;
    for (size_t i = 0; i < reuse->entries.count; i++) {
        heddle_use use;
        for (int u = 0; (use = heddle_job_use(s, reuse->entries.at[i].job, u)).data.serial; u++)
            slots = use.data.slot >= slots ? (size_t)use.data.slot + 1 : slots;
    }
    return slots;
}

/* `open` has, for each datum, one more than the first entry of the chain that may still go on. */
static void find_chains(hd_reuse *reuse, heddle_sched *s, size_t *open)
{
    for (size_t i = 0; i < reuse->entries.count; i++) {
        entry *next = &reuse->entries.at[i];
        heddle_use use, output = {.bytes = 0};
        for (int u = 0; (use = heddle_job_use(s, next->job, u)).data.serial; u++) {
            if (!use.writes)
                open[use.data.slot] = 0;
            else if (use.bytes > output.bytes)
                output = use;
        }
        size_t continued = output.reads ? open[output.data.slot] : 0;
        entry *first = continued ? &reuse->entries.at[continued - 1] : next;
        next->chain = (size_t)(first - reuse->entries.at);
        next->step = continued ? reuse->entries.at[first->last].step + 1 : 0;
        first->last = i;
        first->bytes = output.bytes;
        if (output.bytes)
            open[output.data.slot] = next->chain + 1;
    }
}

static void find_blocks(hd_reuse *reuse)
{
    size_t block = 0, filled = 0;
    for (size_t i = 0; i < reuse->entries.count; i++) {
        entry *first = &reuse->entries.at[reuse->entries.at[i].chain];
        if (first->last != i)
            continue;
        if (filled && (double)(filled + first->bytes) > OUTPUT_SHARE * (double)reuse->capacity) {
            block++;
            filled = 0;
        }
        filled += first->bytes;
        first->block = block;
    }
    for (size_t i = 0; i < reuse->entries.count; i++) {
        reuse->entries.at[i].block = reuse->entries.at[reuse->entries.at[i].chain].block;
        reuse->entries.at[i].last = i; /* from here on, its place in the submission order */
    }
}

static int compare_turns(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    if (x->block != y->block)
        return x->block < y->block ? -1 : 1;
    if (x->step != y->step)
        return x->step < y->step ? -1 : 1;
    return (x->last > y->last) - (x->last < y->last);
}

void hd_reuse_plan(hd_reuse *reuse, heddle_sched *s, hd_auto_placer place)
{
    pthread_mutex_lock(&reuse->mutex);
    if (reuse->entries.count)
        make_room(reuse);
    size_t *open = reuse->entries.count ? calloc(count_slots(reuse, s) + 1, sizeof *open) : NULL;
    if (open) { /* otherwise the submission order has to do */
        find_chains(reuse, s, open);
        find_blocks(reuse);
        qsort(reuse->entries.at, reuse->entries.count, sizeof *reuse->entries.at, compare_turns);
    }
    free(open);
    for (size_t i = 0; i < reuse->entries.count; i++)
        give_turn(reuse, s, &reuse->entries.at[i], place);
    reuse->entries.count = reuse->first_held = 0;
    pthread_mutex_unlock(&reuse->mutex);
}

/* A datum's first few uses in the program stand for its first in the plan. */
static double next_turn_of(heddle_sched *s, heddle_data data)
{
    enum { FIRST_FEW = 8 };
    heddle_job *jobs[FIRST_FEW];
    double soonest = INFINITY;
    for (size_t i = heddle_data_jobs(s, data, jobs, FIRST_FEW); i--;) {
        double turn = atomic_load_explicit(&state_of(jobs[i])->turn, memory_order_relaxed);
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
