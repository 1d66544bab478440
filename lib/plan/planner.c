#include "planner.h"

int hd_planner_start(hd_planner *self, heddle_sched *s)
{
    int status = hd_follower_start(&self->follower, s);
    if (status || (status = hd_plan_start(&self->plan, s)))
        return status;
    self->turns = calloc((size_t)self->plan.costs.workers, sizeof *self->turns);
    return self->turns ? 0 : hd_policy_no_memory();
}

void hd_planner_stop(hd_planner *self)
{
    free(self->turns);
    free(self->unplanned.at);
    free(self->neighbours.at);
    hd_plan_stop(&self->plan);
    hd_follower_stop(&self->follower);
}

void hd_planner_submitted(hd_planner *self, heddle_sched *s, heddle_job *job)
{
    hd_step *step = heddle_job_state(job);
    step->task = (uint32_t)self->unplanned.count;
    if (!self->follower.failed && !hd_array_append(self->unplanned, job))
        hd_follower_give_up(&self->follower, s);
}

static bool add_input(hd_plan *plan, heddle_job *source, int use, size_t bytes)
{
    const hd_step *step = source ? heddle_job_state(source) : NULL;
    return hd_plan_add_input(
        plan, (hd_input){source, bytes, use, step && !step->scheduled ? step->task : HD_NO_TASK});
}

static bool add_task(hd_planner *self, const heddle_sched *s, heddle_job *job)
{
    hd_follower *follower = &self->follower;
    if (!hd_plan_add_task(&self->plan, job))
        return false;
    for (int i = 0, uses = heddle_job_describe(job).uses; follower->costs.memories > 1 && i < uses; i++) {
        heddle_use use = heddle_job_use(s, job, i);
        hd_producer from = hd_follower_producer(follower, use.data);
        if (use.reads && !add_input(&self->plan, from.job, from.job ? from.use : i, use.bytes))
            return false;
        if (use.writes && !hd_follower_note_write(follower, use.data, (hd_producer){job, i}))
            return false;
    }
    size_t count = heddle_job_predecessors(s, job, self->neighbours.at, self->neighbours.room);
    if (count > self->neighbours.room) {
        if (!hd_array_reserve(self->neighbours, count))
            return false;
        count = heddle_job_predecessors(s, job, self->neighbours.at, self->neighbours.room);
    }
    for (size_t i = 0; i < count; i++)
        if (!add_input(&self->plan, self->neighbours.at[i], -1, 0))
            return false;
    return true;
}

static bool gather(hd_planner *self, heddle_sched *s)
{
    hd_plan *plan = &self->plan;
    if (self->follower.unfinished == 0) {
        self->follower.clock = 0;
        memset(plan->free_at, 0, (size_t)plan->costs.workers * sizeof *plan->free_at);
    }
    hd_plan_open(plan, s, self->follower.clock);
    for (size_t i = 0; i < self->unplanned.count; i++)
        if (!add_task(self, s, self->unplanned.at[i]))
            return false;
    return hd_plan_close(plan);
}

/* Ordered by all three fields, these respect dependencies even among jobs that take no time. */
typedef struct booking {
    double start, end;
    size_t task;
} booking;

static int by_time(const void *a, const void *b)
{
    const booking *x = a, *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (x->end != y->end)
        return x->end < y->end ? -1 : 1;
    return x->task < y->task ? -1 : 1;
}

static bool hand_over(hd_planner *self, heddle_sched *s, size_t index)
{
    const heddle_plan_task *task = &self->plan.tasks.at[index];
    hd_step *step = heddle_job_state(task->job);
    step->start = task->start;
    step->end = task->end;
    step->worker = task->worker;
    step->turn = self->turns[task->worker]++;
    HD_EACH_INPUT (input, &self->plan, index)
        if (input->job && input->use >= 0 &&
            !hd_follower_deliver(&self->follower, (hd_producer){input->job, input->use}, task->worker))
            return false;
    hd_follower_add(&self->follower, s, task->job);
    return !self->follower.failed;
}

static bool hand_all_over(hd_planner *self, heddle_sched *s)
{
    size_t count = self->plan.tasks.count;
    booking *order = malloc(count * sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = (booking){self->plan.tasks.at[i].start, self->plan.tasks.at[i].end, i};
    qsort(order, count, sizeof *order, by_time);
    bool room = true;
    for (size_t i = 0; room && i < count; i++)
        room = hand_over(self, s, order[i].task);
    free(order);
    return room;
}

static void check_bookings(hd_plan *plan)
{
    if (plan->tried.count > 0)
        hd_plan_fault(plan, HD_NO_TASK, "began a trial that it did not undo");
    for (size_t task = 0; task < plan->tasks.count; task++)
        if (plan->tasks.at[task].worker < 0)
            hd_plan_fault(plan, task, "never booked a task");
}

void hd_planner_blocked(hd_planner *self, heddle_sched *s, int (*method)(heddle_sched *s, heddle_plan *plan))
{
    hd_plan *plan = &self->plan;
    if (!self->follower.failed && self->unplanned.count > 0) {
        if (!gather(self, s))
            hd_plan_fault(plan, HD_NO_TASK, "out of host memory");
        else if (method(s, &plan->shown))
            hd_plan_fault(plan, HD_NO_TASK, *heddle_error() ? heddle_error() : "its plan failed");
        check_bookings(plan);
        if (!*plan->fault && !hand_all_over(self, s))
            hd_plan_fault(plan, HD_NO_TASK, "out of host memory");
        if (*plan->fault) {
            self->follower.failed = true;
            heddle_sched_fail(s, plan->fault);
        }
        self->unplanned.count = 0;
        hd_plan_clear(plan);
    }
    hd_follower_blocked(&self->follower, s);
}
