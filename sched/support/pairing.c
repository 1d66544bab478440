#include "pairing.h"

#include <math.h>

#include "plan/costs.h"

/* A ready task on one worker. Its cost there is its start plus `bias`. */
typedef struct offer {
    double ready, seconds, bias;
} offer;

typedef struct choice {
    size_t candidate;
    int worker;
    double cost, regret;
} choice;

/* All zeros unless the rule needs it. */
typedef struct level {
    double median; /* of a task's durations */
    double path;   /* its static level: the longest path of those to an exit, with no copies */
} level;

typedef struct pairing {
    heddle_plan *plan;
    hd_pairing_rule rule;
    level *levels; /* by task */
    double top_level;
    hd_heap ready, next_round;   /* of tasks that are not candidates yet */
    HD_ARRAY(size_t) candidates; /* at most `horizon` tasks */
    HD_ARRAY(offer) offers;      /* a row of workers for each of those */
} pairing;

const heddle_option hd_pairing_options[] = {
    {"horizon", "1024", "the most ready tasks to weigh in one step; more wait their turn"}, {0}};

int hd_pairing_start(heddle_sched *s)
{
    double *horizon = heddle_sched_state(s);
    int status = heddle_sched_number(s, "horizon", horizon);
    if (!status && *horizon < 1)
        return heddle_fail(HEDDLE_BAD_OPTION, "horizon is %g, but must be at least 1", *horizon);
    return status;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static bool find_levels(pairing *self)
{
    heddle_plan *plan = self->plan;
    double *seconds = malloc((size_t)plan->workers * sizeof *seconds);
    if (!seconds)
        return false;
    for (size_t index = plan->count; index-- > 0;) {
        const heddle_plan_task *task = &plan->tasks[index];
        const heddle_plan_slot *slots = heddle_plan_slots(plan, index);
        level *own = &self->levels[index];
        size_t capable = 0;
        for (int worker = 0; worker < plan->workers; worker++)
            if (slots[worker].seconds < INFINITY)
                seconds[capable++] = slots[worker].seconds;
        qsort(seconds, capable, sizeof *seconds, ascending);
        own->median = capable ? (seconds[(capable - 1) / 2] + seconds[capable / 2]) / 2 : 0;
        for (size_t i = 0; i < task->output_count; i++)
            own->path = fmax(own->path, self->levels[task->outputs[i].task].path);
        own->path += own->median;
        self->top_level = fmax(self->top_level, own->path);
    }
    free(seconds);
    return true;
}

static bool enlist(const pairing *self, hd_heap *list, size_t task)
{
    return hd_heap_push(list, (hd_heap_entry){.key = -self->levels[task].path, .order = task});
}

static bool add_candidate(pairing *self, size_t task)
{
    if (!hd_array_append(self->candidates, task))
        return false;
    const heddle_plan_slot *slots = heddle_plan_slots(self->plan, task);
    /* A dynamic level is the static level and the median, less the end. This makes it a cost, above 0. */
    double handicap = 2 * self->top_level - self->levels[task].path - self->levels[task].median;
    for (const heddle_plan_slot *slot = slots; slot < slots + self->plan->workers; slot++) {
        bool by_start = self->rule.cost == HD_BY_START && slot->seconds < INFINITY;
        if (!hd_array_append(self->offers,
                             (offer){slot->ready, slot->seconds, by_start ? 0 : slot->seconds + handicap}))
            return false;
    }
    return self->offers.count > 0;
}

static void remove_candidate(pairing *self, size_t candidate)
{
    size_t workers = (size_t)self->plan->workers;
    self->candidates.at[candidate] = self->candidates.at[--self->candidates.count];
    self->offers.count -= workers;
    memmove(self->offers.at + candidate * workers, self->offers.at + self->offers.count,
            workers * sizeof(offer));
}

/* Of workers that tie, the faster wins, and then the first. */
static choice weigh(const pairing *self, size_t candidate)
{
    const heddle_plan *plan = self->plan;
    const offer *offers = self->offers.at + candidate * (size_t)plan->workers;
    choice best = {.candidate = candidate, .cost = INFINITY};
    double second = INFINITY;
    for (int w = 0; w < plan->workers; w++) {
        double cost =
            (offers[w].ready > plan->free_at[w] ? offers[w].ready : plan->free_at[w]) + offers[w].bias;
        if (hd_clearly_less(cost, best.cost) ||
            (!hd_clearly_less(best.cost, cost) && offers[w].seconds < offers[best.worker].seconds)) {
            second = best.cost;
            best.cost = cost;
            best.worker = w;
        } else if (cost < second) {
            second = cost;
        }
    }
    best.regret = hd_clearly_less(best.cost, second) ? second - best.cost : 0;
    return best;
}

static bool goes_before(const pairing *self, const choice *a, const choice *b)
{
    double low = self->rule.first == HD_LEAST_COST      ? a->cost
                 : self->rule.first == HD_GREATEST_COST ? b->cost
                                                        : b->regret;
    double high = self->rule.first == HD_LEAST_COST      ? b->cost
                  : self->rule.first == HD_GREATEST_COST ? a->cost
                                                         : a->regret;
    if (hd_clearly_less(low, high) || hd_clearly_less(high, low))
        return low < high;
    size_t x = self->candidates.at[a->candidate], y = self->candidates.at[b->candidate];
    return self->levels[x].path != self->levels[y].path ? self->levels[x].path > self->levels[y].path : x < y;
}

static bool book_one(pairing *self)
{
    heddle_plan *plan = self->plan;
    choice best = weigh(self, 0);
    for (size_t candidate = 1; candidate < self->candidates.count; candidate++) {
        choice next = weigh(self, candidate);
        if (goes_before(self, &next, &best))
            best = next;
    }
    size_t index = self->candidates.at[best.candidate];
    remove_candidate(self, best.candidate);
    heddle_plan_book(plan, index, best.worker, plan->free_at[best.worker]);
    const heddle_plan_task *task = &plan->tasks[index];
    for (const heddle_plan_edge *edge = task->outputs; edge < task->outputs + task->output_count; edge++)
        if (plan->tasks[edge->task].unbooked_inputs == 0 &&
            !enlist(self, self->rule.in_rounds ? &self->next_round : &self->ready, edge->task))
            return false;
    return true;
}

static bool book_all(pairing *self, double horizon)
{
    for (size_t task = 0; task < self->plan->count; task++)
        if (self->plan->tasks[task].input_count == 0 && !enlist(self, &self->ready, task))
            return false;
    for (;;) {
        if (self->candidates.count == 0 && self->ready.count == 0) {
            hd_heap empty = self->ready;
            self->ready = self->next_round;
            self->next_round = empty;
        }
        while (self->ready.count > 0 && (double)self->candidates.count < horizon)
            if (!add_candidate(self, hd_heap_take(&self->ready, 0).order))
                return false;
        if (self->candidates.count == 0)
            return true;
        if (!book_one(self))
            return false;
    }
}

int hd_pairing_plan(heddle_sched *s, heddle_plan *plan, hd_pairing_rule rule)
{
    const double *horizon = heddle_sched_state(s);
    pairing self = {.plan = plan, .rule = rule, .levels = calloc(plan->count, sizeof(level))};
    bool room = self.levels && (rule.cost == HD_BY_END || find_levels(&self)) && book_all(&self, *horizon);
    free(self.levels);
    free(self.ready.at);
    free(self.next_round.at);
    free(self.candidates.at);
    free(self.offers.at);
    return room ? 0 : hd_policy_no_memory();
}
