#include "dispatch/push.h"

#include "dispatch/children.h"
#include "dispatch/cost.h"
#include "dispatch/forecast.h"
#include "dispatch/sources.h"
#include "dispatch/wake.h"

enum { FIRST_KIND_QUEUE = HEDDLE_KIND_QUEUE(0), FIRST_DEQUE = HEDDLE_DEQUE(0), CPU_ONLY = 1 << HEDDLE_CPU };

static void prefetch_inputs(hd_runtime *rt, const hd_task *task, int memory)
{
    if (memory == HEDDLE_HOST && rt->store.memory_count == 1)
        return;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (((slot->mode & (HD_READ | HD_COMMUTE | HD_UNORDERED)) == HD_READ &&
             !hd_is_in(slot->as.datum, memory, rt->store.memory_count) &&
             !hd_suits_parcel(&rt->store, slot, memory)) ||
            (slot->mode & HD_COMMUTE && hd_load(slot->as.datum->commuters, relaxed) == 1))
            hd_store_want(&rt->store, slot->as.datum, memory);
}

/* A task's end reads an edge and then counts down the task that the edge lies in, which would be two cache
 * misses in a row. That task's first line most often comes just before the edge's. */
HD_INLINE void prefetch_first_successor(hd_task *task)
{
    const char *edge = (const char *)hd_first_edge(hd_load(task->successors, relaxed));
    if (edge) {
        __builtin_prefetch(edge, 0);
        __builtin_prefetch(edge - offsetof(hd_task, tail), 1);
    }
}

void hd_send_to(heddle_sched *s, hd_task *task, hd_worker *worker)
{
    if (task->flags & HD_IS_CHILD && worker->role == HD_CPU_WORKER) {
        hd_add_child(s, task, worker);
        return;
    }
    hd_placement_of(task)->queue = worker->index;
    hd_queue_push(&worker->own, task, 1U << worker->info.kind);
    if (worker != s->worker)
        hd_wake_later(s, worker);
}

hd_worker *hd_capable_worker(hd_runtime *rt, const hd_task *task, unsigned kinds, const hd_worker *except)
{
    int pinned = hd_task_extras(task)->worker,
        first = pinned >= 0 ? pinned : (int)(hd_task_serial(task) % (unsigned)rt->machine.worker_count);
    for (int step = 0; step < rt->machine.worker_count; step++) {
        hd_worker *worker = &rt->workers[(first + step) % rt->machine.worker_count];
        if (worker != except && kinds & 1U << worker->info.kind && hd_can_run(rt, task, worker))
            return worker;
    }
    return NULL;
}

/* For a task that only some workers of a kind accept, such as those of one simulated node. */
static hd_worker *least_loaded_worker(hd_runtime *rt, const hd_task *task, unsigned kinds)
{
    if (hd_task_extras(task)->worker >= 0)
        return hd_capable_worker(rt, task, kinds, NULL);
    hd_worker *best = NULL;
    uint64_t least = UINT64_MAX;
    for (hd_worker *worker = rt->workers; least && worker < rt->workers + rt->machine.worker_count;
         worker++) {
        uint64_t load = hd_load(worker->own.length, relaxed);
        if (rt->machine.clock.simulated)
            load += (uint64_t)worker->staged_count + (uint64_t)worker->in_flight;
        if (load < least && kinds & 1U << worker->info.kind && hd_can_run(rt, task, worker)) {
            least = load;
            best = worker;
        }
    }
    return best;
}

bool hd_send_elsewhere(heddle_sched *s, hd_task *task, const hd_worker *except, bool only_cpu)
{
    hd_worker *worker = hd_capable_worker(s->rt, task, only_cpu ? CPU_ONLY : ~0U, except);
    if (worker && worker->role == HD_CPU_WORKER && task->flags & HD_IS_CHILD &&
        hd_task_extras(task)->worker < 0)
        hd_add_child(s, task, NULL);
    else if (worker)
        hd_send_to(s, task, worker);
    return worker;
}

/* If no worker can run the task, its device is lost, and any will do to fail it. */
static void send_to_survivor(heddle_sched *s, hd_task *task)
{
    if (hd_send_elsewhere(s, task, NULL, false))
        return;
    uint8_t none = 0;
    hd_replace(task->skip_status, &none, HEDDLE_DEVICE_FAULT, relaxed, relaxed);
    hd_send_to(s, task, s->rt->workers);
}

static hd_worker *deque_owner(const hd_runtime *rt, int queue)
{
    return queue <= FIRST_DEQUE && queue > FIRST_DEQUE - rt->machine.worker_count
               ? &rt->workers[FIRST_DEQUE - queue]
               : NULL;
}

unsigned hd_kinds_served(const hd_runtime *rt, int queue)
{
    if (queue <= FIRST_KIND_QUEUE && queue > FIRST_KIND_QUEUE - HEDDLE_KINDS)
        return 1U << (FIRST_KIND_QUEUE - queue);
    return (queue >= HEDDLE_HERE && queue < 0) || deque_owner(rt, queue) ? rt->machine.kinds : 0;
}

/* For a task that not all the workers of any kind can run. */
static void push_irregular(heddle_sched *s, hd_task *task, int queue)
{
    hd_runtime *rt = s->rt;
    hd_team *team = hd_team_of(task);
    unsigned served = hd_kinds_served(rt, queue),
             kinds = team ? hd_placement_of(task)->team_kinds & served : 0;
    if (kinds) {
        hd_placement_of(task)->queue = queue;
        hd_queue_push(&team->queue, task, kinds);
        hd_wake_team_later(s, team);
        return;
    }
    hd_worker *worker = least_loaded_worker(rt, task, served);
    if (worker)
        hd_send_to(s, task, worker);
    else
        send_to_survivor(s, task);
}

/* For a queue that several workers serve. */
static void push_common(heddle_sched *s, hd_task *task, int queue)
{
    hd_runtime *rt = s->rt;
    unsigned kinds = task->kinds & hd_kinds_served(rt, queue);
    if (hd_unlikely(task->flags & HD_IS_CHILD) && hd_kinds_served(rt, queue) & CPU_ONLY &&
        hd_send_elsewhere(s, task, NULL, true))
        return;
    if (hd_unlikely(!kinds)) {
        push_irregular(s, task, queue);
        return;
    }
    if ((queue == HEDDLE_LOCAL || queue == HEDDLE_HERE) && s->worker && s->worker->role != HD_SERVICE_WORKER)
        queue = HEDDLE_DEQUE(s->worker->index);
    hd_worker *owner = deque_owner(rt, queue);
    if (owner && !hd_load(rt->steals, relaxed))
        hd_set(rt->steals, true, seq_cst);
    hd_placement_of(task)->queue = queue;
    hd_queue_push(owner                    ? &owner->deque
                  : queue == HEDDLE_SHARED ? &rt->shared
                  : queue >= HEDDLE_HERE   ? &rt->inbox
                                           : &rt->by_kind[FIRST_KIND_QUEUE - queue],
                  task, kinds);
    if (owner && owner != s->worker)
        hd_wake_later(s, owner);
    hd_wake_kinds_later(s, kinds);
}

static void push_local(heddle_sched *s, hd_task *task, double key)
{
    if (hd_likely(key == 0 && task->kinds == CPU_ONLY && s->ring && hd_ring_push(s->ring, &task, 1))) {
        if (hd_unlikely(
                s->rt->runnable)) /* the simulator looks for something to steal only if it may be there */
            hd_set(s->rt->steals, true, relaxed);
        hd_wake_kinds_later(s, CPU_ONLY);
        return;
    }
    hd_placement_of(task)->key = key;
    push_common(s, task, HEDDLE_LOCAL);
}

void hd_spill_next(hd_worker *worker)
{
    hd_task *task = worker->next;
    worker->next = NULL;
    if (task && worker->role == HD_DEVICE_WORKER)
        hd_send_to(&worker->sched, task, worker);
    else if (task && worker->next_is_shared)
        push_common(&worker->sched, task, HEDDLE_SHARED);
    else if (task)
        push_local(&worker->sched, task, worker->next_key);
}

void hd_requeue(heddle_sched *s, hd_task *task)
{
    if (hd_placement_of(task)->queue == HD_AMONG_CHILDREN)
        hd_add_child(s, task, NULL);
    else if (hd_placement_of(task)->queue >= 0)
        hd_send_to(s, task, &s->rt->workers[hd_placement_of(task)->queue]);
    else
        push_common(s, task, hd_placement_of(task)->queue);
}

/* A task that this worker would take straight back out of the shared queue need not pass through its lock.
 * Simulated workers end their tasks at the same instant, and must then choose among all that became ready. */
static bool keep_from_shared(hd_worker *worker, hd_task *task)
{
    if (worker->next && worker->next_is_shared)
        hd_spill_next(worker); /* or a later spill would put the two out of their order of arrival */
    if (worker->next || task->kinds != CPU_ONLY || worker->rt->machine.clock.simulated ||
        hd_best_key(worker) < INFINITY || !hd_ring_is_empty(&worker->ring) ||
        hd_intakes_have_tasks(worker->rt))
        return false;
    hd_placement_of(task)->queue = HEDDLE_SHARED;
    worker->next = task;
    worker->next_key = hd_placement_of(task)->key;
    worker->next_is_shared = true;
    return true;
}

/* Nor need the next link of a chain pass through its device's own queue. */
static bool keep_on_device(hd_worker *worker, hd_task *task)
{
    if (!task->early || worker->next || hd_load(worker->own.length, relaxed) ||
        worker->rt->machine.clock.simulated)
        return false;
    hd_placement_of(task)->queue = worker->index;
    worker->next = task;
    worker->next_key = hd_placement_of(task)->key;
    return true;
}

void hd_push(heddle_sched *s, hd_task *task, int queue, double key)
{
    hd_runtime *rt = s->rt;
    hd_worker *self = s->worker;
    hd_set(task->state, HD_PLACED, relaxed);
    if (hd_unlikely(rt->trace)) {
        if (!hd_task_trace(task)->placed)
            hd_task_trace(task)->placed = hd_clock_now(&rt->machine.clock);
        hd_task_trace(task)->queue = queue;
        hd_task_trace(task)->key = key;
        hd_task_trace(task)->early = task->early;
    }
    if (hd_unlikely(task->flags & HD_NEEDS_CLAIM || rt->options.check)) { /* it may have to be requeued */
        hd_placement_of(task)->key = key;
        hd_placement_of(task)->queue = HEDDLE_LOCAL;
    }
    if (hd_unlikely(task->flags & HD_IS_CHILD) && queue < 0) {
        hd_placement_of(task)->key = key;
        push_common(s, task, queue);
        return;
    }
    bool on_core = self && self->role == HD_CPU_WORKER;
    if (queue == HEDDLE_HERE && on_core && task->kinds & CPU_ONLY) {
        if (self->next && key < self->next_key)
            hd_spill_next(self);
        if (!self->next) {
            self->next = task;
            self->next_key = key;
            self->next_is_shared = false;
            prefetch_first_successor(task);
            return;
        }
    }
    if (queue == HEDDLE_HERE || queue == HEDDLE_LOCAL) {
        push_local(s, task, key);
        return;
    }
    hd_placement_of(task)->key = key;
    if (queue == HEDDLE_SHARED && on_core && keep_from_shared(self, task))
        return;
    if (queue < 0) {
        push_common(s, task, queue);
        return;
    }
    if (hd_forecasts(rt))
        hd_forecast_placed(s, task, &rt->workers[queue]);
    if (!hd_load(task->skip_status, relaxed))
        prefetch_inputs(rt, task, rt->workers[queue].info.memory);
    if (self != &rt->workers[queue] || !keep_on_device(self, task))
        hd_send_to(s, task, &rt->workers[queue]);
}

/* A device that has not been timed is taken to be twice as fast as a core, if the task is long enough to
 * repay a launch. */
static hd_worker *faster_device(hd_runtime *rt, hd_task *task, const hd_worker *core)
{
    const double worth_a_trial = 200e-6;
    bool known = false;
    double on_core = core ? hd_predict(rt, task, core, &known, NULL) : INFINITY;
    bool tries = core && known && on_core > worth_a_trial;
    double soonest = on_core + (core ? hd_fetch_seconds(rt, task, core->info.memory, NULL) : 0);
    hd_worker *best = NULL;
    for (hd_worker *device = rt->workers + rt->machine.core_count; device->role == HD_DEVICE_WORKER;
         device++) {
        if (!hd_can_run(rt, task, device))
            continue;
        double seconds = hd_predict(rt, task, device, &known, NULL);
        seconds = !known && tries ? fmin(seconds, on_core / 2) : seconds;
        double end = seconds * (double)(1 + hd_load(device->own.length, relaxed)) +
                     hd_fetch_seconds(rt, task, device->info.memory, NULL);
        if (end < soonest) {
            soonest = end;
            best = device;
        }
    }
    return best;
}

void hd_push_child(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    if (hd_likely(task->kinds == CPU_ONLY && !(task->flags & HD_IRREGULAR))) {
        hd_add_child(s, task, NULL);
        return;
    }
    hd_placement_of(task)->key = HD_CHILD_KEY;
    hd_worker *device = faster_device(rt, task, hd_capable_worker(rt, task, CPU_ONLY, NULL));
    if (device)
        hd_send_to(s, task, device);
    else if (!hd_send_elsewhere(s, task, NULL, true))
        send_to_survivor(s, task);
}
