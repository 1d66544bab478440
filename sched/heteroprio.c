/* Ready jobs wait in a bucket for each codelet, and an idle worker takes from the bucket that it speeds up
 * most. A bucket is judged by the job at its head. */
#include "builtin.h"

#include <math.h>
#include <stdlib.h>

#include "base/heap.h"
#include "plan/costs.h"

/* How a bucket looks to one worker. */
typedef struct appeal {
    double speedup; /* over the fastest worker unlike it; 0 if it cannot run the job */
    double backlog; /* how many jobs the faster workers would run while it runs one */
} appeal;

typedef struct bucket {
    const heddle_codelet *codelet;
    hd_heap jobs;
    appeal *appeals; /* by worker */
    bool judged;     /* the appeals are those of the present head */
} bucket;

typedef struct heteroprio {
    hd_costs costs;
    HD_ARRAY(bucket) buckets;
    size_t filled; /* the buckets past these are empty, and kept for reuse */
    uint64_t arrivals;
    /* By worker, the job that it last took although others are faster, until that starts. A job that waits to
     * commute leaves its worker idle, and a slow worker must not come back until it has them all. */
    heddle_job **borrowed;
} heteroprio;

static int start(heddle_sched *s)
{
    heteroprio *self = heddle_sched_state(s);
    int status = hd_costs_start(&self->costs, s);
    if (status)
        return status;
    self->borrowed = calloc((size_t)self->costs.workers, sizeof *self->borrowed);
    return self->borrowed ? 0 : hd_policy_no_memory();
}

static void stop(heddle_sched *s)
{
    heteroprio *self = heddle_sched_state(s);
    for (size_t i = 0; i < self->buckets.count; i++) {
        free(self->buckets.at[i].jobs.at);
        free(self->buckets.at[i].appeals);
    }
    free(self->buckets.at);
    free(self->borrowed);
    free(self->costs.on);
}

static bucket *bucket_for(heteroprio *self, const heddle_codelet *codelet)
{
    for (size_t i = 0; i < self->filled; i++)
        if (self->buckets.at[i].codelet == codelet)
            return &self->buckets.at[i];
    if (!hd_array_reach(self->buckets, self->filled + 1))
        return NULL;
    bucket *fresh = &self->buckets.at[self->filled];
    if (!fresh->appeals)
        fresh->appeals = calloc((size_t)self->costs.workers, sizeof *fresh->appeals);
    if (!fresh->appeals || !hd_array_reserve(fresh->jobs, 1))
        return NULL;
    fresh->codelet = codelet;
    self->filled++;
    return fresh;
}

static void ready(heddle_sched *s, heddle_job *job)
{
    heteroprio *self = heddle_sched_state(s);
    heddle_job_info info = heddle_job_describe(job);
    double key = -(double)info.priority;
    if (info.worker >= 0) {
        heddle_place(s, job, info.worker, key);
        return;
    }
    bucket *home = bucket_for(self, info.codelet);
    if (!home || !hd_heap_push(&home->jobs, (hd_heap_entry){key, self->arrivals++, job}))
        hd_policy_give_up(s);
    else if (home->jobs.at[0].item == job)
        home->judged = false;
}

static appeal appeal_to(const hd_costs *costs, const hd_price *seat)
{
    if (seat->seconds == INFINITY)
        return (appeal){0};
    double own = fmax(seat->seconds, 1e-12), rival = INFINITY, backlog = 0;
    for (const hd_price *other = costs->on; other < costs->on + costs->workers; other++) {
        if (other->seconds != seat->seconds || other->twin != seat->twin)
            rival = fmin(rival, fmax(other->seconds, 1e-12));
        if (other->seconds < seat->seconds)
            backlog += own / fmax(other->seconds, 1e-12);
    }
    return (appeal){rival / own, backlog};
}

static void judge(heteroprio *self, const heddle_sched *s, bucket *which)
{
    hd_costs_price(&self->costs, s, which->jobs.at[0].item);
    for (int worker = 0; worker < self->costs.workers; worker++) {
        const hd_price *seat = &self->costs.on[worker];
        bool same = seat->twin < worker && self->costs.on[seat->twin].seconds == seat->seconds;
        which->appeals[worker] = same ? which->appeals[seat->twin] : appeal_to(&self->costs, seat);
    }
    which->judged = true;
}

static bool is_better(const bucket *a, const bucket *b, int worker)
{
    double x = a->appeals[worker].speedup, y = b->appeals[worker].speedup;
    if (hd_clearly_less(x, y) || hd_clearly_less(y, x))
        return x > y;
    const hd_heap_entry *first = a->jobs.at, *second = b->jobs.at;
    return first->key != second->key ? first->key < second->key : first->order < second->order;
}

static hd_heap_entry take_head(heteroprio *self, bucket *which)
{
    hd_heap_entry head = hd_heap_take(&which->jobs, 0);
    which->judged = false;
    if (which->jobs.count == 0) {
        bucket emptied = *which;
        *which = self->buckets.at[--self->filled];
        self->buckets.at[self->filled] = emptied;
    }
    return head;
}

static void idle(heddle_sched *s, int worker)
{
    heteroprio *self = heddle_sched_state(s);
    bucket *best = NULL;
    for (size_t i = 0; i < self->filled; i++) {
        bucket *each = &self->buckets.at[i];
        if (!each->judged)
            judge(self, s, each);
        const appeal *mine = &each->appeals[worker];
        bool may_take =
            mine->backlog == 0 || ((double)each->jobs.count > mine->backlog && !self->borrowed[worker]);
        if (mine->speedup > 0 && may_take && (!best || is_better(each, best, worker)))
            best = each;
    }
    if (!best)
        return;
    if (best->appeals[worker].backlog > 0)
        self->borrowed[worker] = best->jobs.at[0].item;
    hd_heap_entry head = take_head(self, best);
    heddle_place(s, head.item, worker, head.key);
}

static void started_or_ended(heddle_sched *s, heddle_job *job, int worker)
{
    heteroprio *self = heddle_sched_state(s);
    if (worker >= 0 && worker < self->costs.workers && self->borrowed[worker] == job)
        self->borrowed[worker] = NULL;
}

/* Judges the buckets afresh, as a device may have been lost. A job that nobody can run is let go, to fail. */
static void blocked(heddle_sched *s)
{
    heteroprio *self = heddle_sched_state(s);
    for (size_t i = 0; i < self->filled; i++) {
        bucket *each = &self->buckets.at[i];
        each->judged = false;
        if (self->costs.on[hd_costs_price(&self->costs, s, each->jobs.at[0].item)].seconds == INFINITY)
            heddle_place(s, take_head(self, each).item, HEDDLE_SHARED, 0);
    }
}

/* With the buckets empty, the fastest worker would get the job anyway. */
static void early(heddle_sched *s, heddle_job *job, int worker)
{
    heteroprio *self = heddle_sched_state(s);
    if (self->filled > 0)
        return;
    double fastest = self->costs.on[hd_costs_price(&self->costs, s, job)].seconds;
    int rivals = 0;
    for (int other = 0; other < self->costs.workers; other++)
        rivals += other != worker && self->costs.on[other].seconds == fastest;
    if (rivals == 0 && self->costs.on[worker].seconds == fastest)
        heddle_place(s, job, worker, -(double)heddle_job_priority(job));
}

const heddle_policy hd_policy_heteroprio =
    HEDDLE_POLICY(.name = "heteroprio",
                  .summary = "each kind of worker takes the codelets that it speeds up most",
                  .state_size = sizeof(heteroprio), .start = start, .stop = stop, .ready = ready,
                  .idle = idle, .started = started_or_ended, .ended = started_or_ended, .blocked = blocked,
                  .early = early);
