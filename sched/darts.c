/* Data-aware reactive task scheduling: a device chooses the next datum to load, and the jobs follow. */
#include "builtin.h"

#include <math.h>
#include <stdlib.h>

#include "base/heap.h"
#include "plan/costs.h"

/* What loading a datum would bring to the device in hand. */
typedef struct offer {
    uint64_t survey; /* the rest is stale unless this is the present one */
    bool present;
    int priority;
    unsigned unlocked, nearly; /* jobs that lack only this, and this and one more */
    size_t bytes;
    double work;
} offer;

/* What a job of the pool lacks, if not the slot of a single datum. */
enum { NOTHING = -1, SEVERAL = -2, UNABLE = -3 };

typedef struct device {
    heddle_job *helping; /* of a worker in host memory: the job that it took, until that ends */
    hd_heap plan;
    HD_ARRAY(unsigned) planned_uses; /* by slot, of the planned jobs that have not ended */
} device;

typedef struct darts {
    hd_costs costs;
    int device_count;
    device *devices; /* by worker */
    hd_heap pool;    /* ready jobs that are not planned, by priority */
    size_t horizon;
    uint64_t arrivals, survey;
    HD_ARRAY(offer) offers;  /* by slot */
    HD_ARRAY(int64_t) lacks; /* by place in the pool */
} darts;

typedef struct darts_job {
    device *planned_on;
    int uses;
    int priced_on; /* a worker, plus 1 */
    double seconds;
} darts_job;

static bool is_device(const darts *self, int worker)
{
    return self->costs.on[worker].memory != HEDDLE_HOST;
}

static int start(heddle_sched *s)
{
    darts *self = heddle_sched_state(s);
    double horizon;
    int status = heddle_sched_number(s, "horizon", &horizon);
    if (!status && !(horizon >= 1 && horizon <= 1e9))
        status = heddle_fail(HEDDLE_BAD_OPTION, "horizon is %g, but must be from 1 to 1e9", horizon);
    if (!status)
        status = hd_costs_start(&self->costs, s);
    if (status)
        return status;
    self->horizon = (size_t)horizon;
    for (int worker = 0; worker < self->costs.workers; worker++)
        self->device_count += is_device(self, worker);
    self->devices = calloc((size_t)self->costs.workers, sizeof *self->devices);
    return self->devices ? 0 : hd_policy_no_memory();
}

static void stop(heddle_sched *s)
{
    darts *self = heddle_sched_state(s);
    for (int worker = 0; self->devices && worker < self->costs.workers; worker++) {
        free(self->devices[worker].plan.at);
        free(self->devices[worker].planned_uses.at);
    }
    free(self->devices);
    free(self->pool.at);
    free(self->offers.at);
    free(self->lacks.at);
    free(self->costs.on);
}

static void ready(heddle_sched *s, heddle_job *job)
{
    darts *self = heddle_sched_state(s);
    heddle_job_info info = heddle_job_describe(job);
    darts_job *mine = heddle_job_state(job);
    mine->uses = info.uses;
    bool for_devices = false, room = true;
    for (int worker = self->costs.workers - 1; worker >= 0 && !for_devices; worker--)
        for_devices = is_device(self, worker) && heddle_job_runs_on(s, job, worker);
    if (!for_devices) {
        heddle_place(s, job, HEDDLE_SHARED, -(double)info.priority);
        return;
    }
    for (int i = 0; room && i < info.uses; i++) {
        size_t slots = (size_t)heddle_job_use(s, job, i).data.slot + 1;
        room = hd_array_reach(self->offers, slots);
    }
    if (!room || !hd_array_reach(self->lacks, self->pool.count + 1) ||
        !hd_heap_push(&self->pool, (hd_heap_entry){-(double)info.priority, self->arrivals++, job}))
        hd_policy_give_up(s);
}

/* Credits a job to the data that it lacks on a device. Returns what it lacks. */
static int64_t survey_job(darts *self, heddle_sched *s, const hd_heap_entry *entry, int worker)
{
    darts_job *mine = heddle_job_state(entry->item);
    if (mine->priced_on != worker + 1) {
        mine->priced_on = worker + 1;
        mine->seconds = heddle_job_seconds(s, entry->item, worker, NULL);
    }
    if (mine->seconds == INFINITY)
        return UNABLE;
    offer *missing[2];
    int count = 0;
    for (int i = 0; i < mine->uses; i++) {
        heddle_use use = heddle_job_use(s, entry->item, i);
        offer *datum = &self->offers.at[use.data.slot];
        if (!use.reads)
            continue;
        if (datum->survey != self->survey)
            *datum = (offer){.survey = self->survey,
                             .present = heddle_data_is_in(s, use.data, self->costs.on[worker].memory),
                             .bytes = use.bytes};
        if (datum->present)
            continue;
        if (count == 2)
            return SEVERAL;
        missing[count++] = datum;
    }
    if (count == 0)
        return NOTHING;
    if (count == 2) {
        missing[0]->nearly++;
        missing[1]->nearly++;
        return SEVERAL;
    }
    int priority = (int)-entry->key;
    if (missing[0]->unlocked++ == 0 || priority > missing[0]->priority)
        missing[0]->priority = priority;
    missing[0]->work += mine->seconds;
    return missing[0] - self->offers.at;
}

static bool is_better(const heddle_sched *s, int memory, const offer *a, const offer *b)
{
    double x = heddle_link_seconds(s, HEDDLE_HOST, memory, a->bytes) * b->work;
    double y = heddle_link_seconds(s, HEDDLE_HOST, memory, b->bytes) * a->work;
    if (hd_clearly_less(x, y) || hd_clearly_less(y, x))
        return x < y;
    if (a->unlocked != b->unlocked)
        return a->unlocked > b->unlocked;
    return a->priority != b->priority ? a->priority > b->priority : a->nearly > b->nearly;
}

/* Of what the first `span` jobs of the pool lack: nothing if possible, else the best datum to load. */
static int64_t best_lack(const darts *self, const heddle_sched *s, int memory, size_t span)
{
    int64_t best = SEVERAL;
    for (size_t i = 0; i < span; i++) {
        int64_t lack = self->lacks.at[i];
        if (lack == NOTHING)
            return NOTHING;
        if (lack >= 0 && lack != best &&
            (best < 0 || is_better(s, memory, &self->offers.at[lack], &self->offers.at[best])))
            best = lack;
    }
    return best;
}

/* Moves a job to a device's plan, leaving a hole in the pool. */
static bool plan_job(darts *self, const heddle_sched *s, device *target, hd_heap_entry *entry)
{
    darts_job *mine = heddle_job_state(entry->item);
    if (!hd_array_reach(target->planned_uses, self->offers.count) || !hd_heap_push(&target->plan, *entry))
        return false;
    for (int i = 0; i < mine->uses; i++)
        target->planned_uses.at[heddle_job_use(s, entry->item, i).data.slot]++;
    mine->planned_on = target;
    entry->item = NULL;
    return true;
}

static bool refill(darts *self, heddle_sched *s, int worker)
{
    size_t span = self->pool.count < self->horizon ? self->pool.count : self->horizon;
    self->survey++;
    for (size_t i = 0; i < span; i++)
        self->lacks.at[i] = survey_job(self, s, &self->pool.at[i], worker);
    int64_t wanted = best_lack(self, s, self->costs.on[worker].memory, span);
    /* With nothing to unlock, it takes one job: the top priority. Else it leaves others their share. */
    size_t share = wanted == SEVERAL ? 1 : (self->pool.count - 1) / (size_t)self->device_count + 1;
    bool room = true;
    for (size_t i = 0; room && share > 0 && i < span; i++)
        if (self->lacks.at[i] == wanted) {
            room = plan_job(self, s, &self->devices[worker], &self->pool.at[i]);
            share--;
        }
    hd_heap_sweep(&self->pool, span);
    return room;
}

/* A worker in host memory has nothing to load. It takes the top job, if the devices are busy for longer. It
 * takes one at a time, since a job that waits to commute leaves it idle. */
static void help(darts *self, heddle_sched *s, int worker)
{
    hd_costs_price(&self->costs, s, self->pool.at[0].item);
    double own = self->costs.on[worker].seconds, overtaken_by = 0;
    if (own == INFINITY)
        return;
    for (int other = 0; other < self->costs.workers; other++)
        if (is_device(self, other))
            overtaken_by += own / fmax(self->costs.on[other].seconds, 1e-12);
    if (overtaken_by == 0 || (!self->devices[worker].helping && (double)self->pool.count >= overtaken_by)) {
        hd_heap_entry top = hd_heap_take(&self->pool, 0);
        self->devices[worker].helping = top.item;
        heddle_place(s, top.item, worker, top.key);
    }
}

static void idle(heddle_sched *s, int worker)
{
    darts *self = heddle_sched_state(s);
    hd_heap *plan = &self->devices[worker].plan;
    if (plan->count == 0 && self->pool.count > 0) {
        if (!is_device(self, worker)) {
            help(self, s, worker);
        } else if (!refill(self, s, worker)) {
            hd_policy_give_up(s);
            return;
        }
    }
    if (plan->count > 0) {
        hd_heap_entry next = hd_heap_take(plan, 0);
        heddle_place(s, next.item, worker, next.key);
    }
}

/* Lets go of what is held for devices that have been lost. */
static void blocked(heddle_sched *s)
{
    darts *self = heddle_sched_state(s);
    for (int worker = 0; worker < self->costs.workers; worker++)
        hd_pass_on_if_lost(s, &self->devices[worker].plan, worker);
    if (self->pool.count > 0)
        hd_pass_on_if_lost(s, &self->pool, hd_costs_price(&self->costs, s, self->pool.at[0].item));
}

static void ended(heddle_sched *s, heddle_job *job, int worker)
{
    const darts *self = heddle_sched_state(s);
    if (worker >= 0 && worker < self->costs.workers && self->devices[worker].helping == job)
        self->devices[worker].helping = NULL;
    const darts_job *mine = heddle_job_state(job);
    for (int i = 0; mine->planned_on && i < mine->uses; i++)
        mine->planned_on->planned_uses.at[heddle_job_use(s, job, i).data.slot]--;
}

static size_t victim(heddle_sched *s, int memory, const heddle_use *candidates, size_t count)
{
    const darts *self = heddle_sched_state(s);
    size_t best = 0, fewest = SIZE_MAX;
    for (size_t i = 0; i < count && fewest > 0; i++) {
        size_t slot = candidates[i].data.slot, uses = 0;
        for (int worker = 0; worker < self->costs.workers; worker++) {
            const device *each = &self->devices[worker];
            if (self->costs.on[worker].memory == memory && slot < each->planned_uses.count)
                uses += each->planned_uses.at[slot];
        }
        if (uses < fewest) {
            fewest = uses;
            best = i;
        }
    }
    return best;
}

static const heddle_option options[] = {{"horizon", "2048", "how many ready jobs are weighed for one load"},
                                        {0}};

const heddle_policy hd_policy_darts =
    HEDDLE_POLICY(.name = "darts", .summary = "for scarce memory: load the datum that unlocks the most work",
                  .options = options, .state_size = sizeof(darts), .job_size = sizeof(darts_job),
                  .start = start, .stop = stop, .ready = ready, .idle = idle, .blocked = blocked,
                  .ended = ended, .victim = victim);
