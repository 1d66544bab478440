/* Offers tasks to the policy, checks its decisions, and carries them out. */
#include "engine/engine.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_KIND_QUEUE = HEDDLE_KIND_QUEUE(0), FIRST_DEQUE = HEDDLE_DEQUE(0), CPU_ONLY = 1 << HEDDLE_CPU };

void hd_policy_lock(heddle_runtime *rt)
{
    if (rt->policy.serial)
        hd_lock_take(&rt->policy.lock);
}

void hd_policy_unlock(heddle_runtime *rt)
{
    if (rt->policy.serial)
        hd_unlock(&rt->policy.lock);
}

void hd_blame_policy(heddle_runtime *rt, const hd_task *task, const char *format, ...)
{
    char deed[512], label[HD_LABEL_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(deed, sizeof deed, format, args);
    va_end(args);
    heddle_fail(HEDDLE_POLICY_FAULT, "policy '%s' %s%s%s", rt->policy.table->name, deed, task ? ": " : "",
                task ? hd_task_label(task, label) : "");
    hd_keep_failure(rt, NULL, HEDDLE_POLICY_FAULT);
}

void hd_policy_changed(heddle_sched *s)
{
    hd_policy *policy = &s->rt->policy;
    if (policy->table->idle && hd_load(policy->held, relaxed) > 0) {
        hd_add(policy->epoch, 1, seq_cst); /* pairs with a worker's announcing that it will sleep */
        s->has_wakes = s->wake_all = true;
    }
}

static void wake_kinds(heddle_sched *s, unsigned kinds)
{
    heddle_runtime *rt = s->rt;
    s->wake_cpu |= kinds & CPU_ONLY && hd_load(rt->sleepers, seq_cst);
    s->wake_kinds |= (uint8_t)(kinds & ~(unsigned)CPU_ONLY);
    s->has_wakes |= s->wake_cpu || s->wake_kinds;
}

static void prefetch_inputs(heddle_runtime *rt, const hd_task *task, int memory)
{
    if (memory == HEDDLE_HOST && rt->store.memory_count == 1)
        return;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if ((slot->mode & (HD_READ | HD_COMMUTE | HD_UNORDERED)) == HD_READ ||
            (slot->mode & HD_COMMUTE && hd_load(slot->as.datum->commuters, relaxed) == 1))
            hd_store_want(&rt->store, slot->as.datum, memory);
}

void hd_send_to(heddle_sched *s, hd_task *task, hd_worker *worker)
{
    task->queue = worker->index;
    hd_queue_push(&worker->own, task, 1U << worker->info.kind);
    if (worker != s->worker)
        hd_wake_later(s, worker);
}

static hd_worker *capable_worker(heddle_runtime *rt, const hd_task *task, unsigned kinds,
                                 const hd_worker *except)
{
    int pinned = hd_task_extras(task)->worker,
        first = pinned >= 0 ? pinned : (int)(hd_task_serial(task) % (unsigned)rt->worker_count);
    for (int turn = 0; turn < rt->worker_count; turn++) {
        hd_worker *worker = &rt->workers[(first + turn) % rt->worker_count];
        if (worker != except && kinds & 1U << worker->info.kind && hd_can_run(rt, task, worker))
            return worker;
    }
    return NULL;
}

/* For a task that only some workers of a kind accept, such as those of one simulated node. */
static hd_worker *least_loaded_worker(heddle_runtime *rt, const hd_task *task, unsigned kinds)
{
    if (hd_task_extras(task)->worker >= 0)
        return capable_worker(rt, task, kinds, NULL);
    hd_worker *best = NULL;
    uint64_t least = UINT64_MAX;
    for (hd_worker *worker = rt->workers; least && worker < rt->workers + rt->worker_count; worker++) {
        uint64_t load = hd_load(worker->own.length, relaxed);
        if (rt->clock.simulated)
            load += (uint64_t)worker->staged_count + hd_lanes_load(worker).launches;
        if (load < least && kinds & 1U << worker->info.kind && hd_can_run(rt, task, worker)) {
            least = load;
            best = worker;
        }
    }
    return best;
}

static void push_nested(heddle_sched *s, hd_task *task)
{
    heddle_runtime *rt = s->rt;
    int pinned = hd_task_extras(task)->worker;
    task->queue = HD_NESTED;
    hd_lock_take(&rt->nested_lock);
    hd_list_append(&rt->nested, &task->claim.link);
    hd_add(rt->nested_count, 1, seq_cst); /* pairs with a worker's announcing that it will sleep */
    hd_unlock(&rt->nested_lock);
    for (int w = 0; w < rt->cpu_count; w++)
        if (w == pinned || hd_load(rt->workers[w].state, seq_cst) == HD_IN_WAIT)
            hd_wake_later(s, &rt->workers[w]);
    wake_kinds(s, CPU_ONLY);
}

bool hd_send_elsewhere(heddle_sched *s, hd_task *task, const hd_worker *except, bool only_cpu)
{
    hd_worker *worker = capable_worker(s->rt, task, only_cpu ? CPU_ONLY : ~0U, except);
    if (worker && worker->role == HD_CPU_WORKER && hd_task_role(task) == HD_CHILD)
        push_nested(s, task);
    else if (worker)
        hd_send_to(s, task, worker);
    return worker;
}

static hd_worker *deque_owner(const heddle_runtime *rt, int queue)
{
    return queue <= FIRST_DEQUE && queue > FIRST_DEQUE - rt->worker_count ? &rt->workers[FIRST_DEQUE - queue]
                                                                          : NULL;
}

static unsigned kinds_served(const heddle_runtime *rt, int queue)
{
    if (queue <= FIRST_KIND_QUEUE && queue > FIRST_KIND_QUEUE - HEDDLE_KINDS)
        return 1U << (FIRST_KIND_QUEUE - queue);
    return (queue >= HEDDLE_HERE && queue < 0) || deque_owner(rt, queue) ? rt->kinds : 0;
}

/* For a queue that several workers serve. */
static void push_common(heddle_sched *s, hd_task *task, int queue)
{
    heddle_runtime *rt = s->rt;
    unsigned kinds = task->kinds & kinds_served(rt, queue);
    if (hd_unlikely(!kinds)) {
        hd_worker *worker = least_loaded_worker(rt, task, kinds_served(rt, queue));
        hd_send_to(s, task, worker ? worker : rt->workers); /* with its device lost, it fails there */
        return;
    }
    if ((queue == HEDDLE_LOCAL || queue == HEDDLE_HERE) && s->worker && s->worker->role != HD_STEWARD)
        queue = HEDDLE_DEQUE(s->worker->index);
    hd_worker *owner = deque_owner(rt, queue);
    if (owner && !hd_load(rt->steals, relaxed))
        hd_store(rt->steals, true, seq_cst);
    task->queue = queue;
    hd_queue_push(owner                    ? &owner->deque
                  : queue == HEDDLE_SHARED ? &rt->shared
                  : queue >= HEDDLE_HERE   ? &rt->inbox
                                           : &rt->by_kind[FIRST_KIND_QUEUE - queue],
                  task, kinds);
    if (owner && owner != s->worker)
        hd_wake_later(s, owner);
    if (rt->clock.simulated)
        hd_stir_all(rt);
    else
        wake_kinds(s, kinds);
}

static void push_local(heddle_sched *s, hd_task *task, double key)
{
    if (hd_likely(key == 0 && task->kinds == CPU_ONLY && s->ring && hd_ring_push(s->ring, &task, 1))) {
        wake_kinds(s, CPU_ONLY);
        return;
    }
    task->key = key;
    push_common(s, task, HEDDLE_LOCAL);
}

void hd_spill_next(hd_worker *worker)
{
    hd_task *task = worker->next;
    worker->next = NULL;
    if (task && worker->next_is_shared)
        push_common(&worker->sched, task, HEDDLE_SHARED);
    else if (task)
        push_local(&worker->sched, task, worker->next_key);
}

void hd_requeue(heddle_sched *s, hd_task *task)
{
    if (task->queue == HD_NESTED)
        push_nested(s, task);
    else if (task->queue >= 0)
        hd_send_to(s, task, &s->rt->workers[task->queue]);
    else
        push_common(s, task, task->queue);
}

/* A task that this worker would take straight back out of the shared queue need not pass through its lock. */
static bool keep_from_shared(hd_worker *worker, hd_task *task)
{
    if (worker->next && worker->next_is_shared)
        hd_spill_next(worker); /* or a later spill would put the two out of their order of arrival */
    if (worker->next || task->kinds != CPU_ONLY || worker->rt->clock.simulated ||
        hd_best_key(worker) < INFINITY || !hd_ring_is_empty(&worker->ring) ||
        !hd_ring_is_empty(&worker->rt->inbox_ring))
        return false;
    task->queue = HEDDLE_SHARED;
    worker->next = task;
    worker->next_key = task->key;
    worker->next_is_shared = true;
    return true;
}

static void carry_out(heddle_sched *s, hd_task *task, int queue, double key)
{
    heddle_runtime *rt = s->rt;
    hd_worker *self = s->worker;
    hd_store(task->state, HD_PLACED, relaxed);
    if (hd_unlikely(rt->trace)) {
        if (!hd_task_trace(task)->placed)
            hd_task_trace(task)->placed = hd_clock_now(&rt->clock);
        hd_task_trace(task)->queue = queue;
        hd_task_trace(task)->key = key;
        hd_task_trace(task)->early = task->early;
    }
    if (hd_unlikely(task->flags & HD_NEEDS_CLAIM || rt->options.check)) { /* it may have to be requeued */
        task->key = key;
        task->queue = HEDDLE_LOCAL;
    }
    bool on_core = self && self->role == HD_CPU_WORKER;
    if (queue == HEDDLE_HERE && on_core && task->kinds & CPU_ONLY) {
        if (self->next && key < self->next_key)
            hd_spill_next(self);
        if (!self->next) {
            self->next = task;
            self->next_key = key;
            self->next_is_shared = false;
            return;
        }
    }
    if (queue == HEDDLE_HERE || queue == HEDDLE_LOCAL) {
        push_local(s, task, key);
        return;
    }
    task->key = key;
    if (queue == HEDDLE_SHARED && on_core && keep_from_shared(self, task))
        return;
    if (queue < 0) {
        push_common(s, task, queue);
        return;
    }
    if (!hd_load(task->doom, relaxed))
        prefetch_inputs(rt, task, rt->workers[queue].info.memory);
    hd_send_to(s, task, &rt->workers[queue]);
}

static bool is_sound(heddle_runtime *rt, hd_task *job, int queue, double key)
{
    unsigned kinds = queue < 0 ? kinds_served(rt, queue) : 0;
    if (hd_likely(job->kinds & kinds && !isnan(key)))
        return true;
    if (isnan(key))
        hd_blame_policy(rt, job, "gave a key that is not a number");
    else if (queue >= rt->worker_count || (queue < 0 && !kinds))
        hd_blame_policy(rt, job, "chose queue %d, which does not exist", queue);
    else if ((queue < 0 ? capable_worker(rt, job, kinds, NULL) != NULL
                        : hd_can_run(rt, job, &rt->workers[queue])) ||
             hd_load(rt->has_lost, relaxed))
        return true; /* a policy cannot know of a lost device, whose worker will pass the job on */
    else if (queue < 0)
        hd_blame_policy(rt, job, "chose a queue with no worker that can run a task");
    else
        hd_blame_policy(rt, job, "chose worker %d (%s), which cannot run a task", queue,
                        rt->workers[queue].info.name);
    return false;
}

static void carry_out_offered(heddle_sched *s)
{
    hd_task *task = s->offered;
    s->offered = NULL;
    task->early = hd_load(task->state, relaxed) == HD_OFFERED_EARLY;
    carry_out(s, task, s->queue, s->key);
}

void heddle_place(heddle_sched *s, heddle_job *job, int queue, double key)
{
    heddle_runtime *rt = s->rt;
    uint8_t state = HD_HELD;
    if (hd_unlikely(!job || s->choosing_victim)) {
        hd_blame_policy(rt, job, job ? "placed a task while choosing a victim" : "placed a null job");
        return;
    }
    if (hd_unlikely(job == s->offered && s->decided)) {
        hd_blame_policy(rt, job, "placed a task twice");
        hd_store(job->doom, HEDDLE_POLICY_FAULT, relaxed);
        return;
    }
    if (job != s->offered && !hd_replace(job->state, &state, HD_PLACED, acq_rel, relaxed)) {
        hd_blame_policy(rt, job, state < HD_HELD ? "placed a task that is not ready" : "placed a task twice");
        return;
    }
    bool early = job == s->offered && job == s->subject;
    if (early && queue != hd_load(job->device, relaxed)) {
        hd_blame_policy(rt, job, "committed a task early to another queue than its device's");
        hd_store(job->doom, HEDDLE_POLICY_FAULT, relaxed);
        return;
    }
    if (hd_unlikely(!is_sound(rt, job, queue, key))) {
        hd_store(job->doom, HEDDLE_POLICY_FAULT, relaxed);
        queue = queue >= 0 && queue < rt->worker_count ? queue : 0;
        key = 0;
    }
    key = key > DBL_MAX ? DBL_MAX : key;
    /* The job on offer stays with us until the callback returns, so that the policy can go on using it. */
    if (hd_likely(job == s->offered)) {
        s->decided = true;
        s->queue = queue;
        s->key = key;
        return;
    }
    if (s->offered && s->decided)
        carry_out_offered(s);
    hd_subtract(rt->policy.held, 1, relaxed);
    carry_out(s, job, queue, key);
}

/* Gives whether the policy placed the job. */
static bool offer(heddle_sched *s, hd_task *task, int early_worker)
{
    heddle_runtime *rt = s->rt;
    hd_frame frame;
    HD_TRACE_TIME(rt, task, ready);
    s->offered = task;
    s->subject = early_worker >= 0 ? task : NULL;
    s->decided = false;
    hd_store(task->state, early_worker >= 0 ? HD_OFFERED_EARLY : HD_HELD, release);
    hd_sched_enter(s, &frame, HD_UNDER_LOCK, NULL);
    if (early_worker >= 0)
        rt->policy.table->early(s, task, early_worker);
    else
        rt->policy.table->ready(s, task);
    hd_sched_leave(s, &frame);
    if (hd_unlikely(rt->trace) && s->offered && (s->decided || rt->policy.serial || early_worker >= 0)) {
        double now = hd_clock_now(&rt->clock);
        hd_task_trace(task)->deciding += now - hd_task_trace(task)->ready;
        hd_task_trace(task)->placed = s->decided ? now : 0;
    }
    if (s->offered && s->decided)
        carry_out_offered(s);
    s->offered = s->subject = NULL;
    return s->decided;
}

static void abandon(heddle_sched *s, hd_task *task)
{
    hd_store(task->doom, HEDDLE_POLICY_FAULT, relaxed);
    hd_store(task->state, HD_PLACED, relaxed);
    task->key = 0;
    hd_send_to(s, task, hd_steward(s->rt));
}

void hd_abandon_held(heddle_sched *s)
{
    heddle_runtime *rt = s->rt;
    hd_policy_lock(rt);
    hd_store(rt->policy.broken, true, relaxed);
    for (uint32_t slot = 0; slot < hd_table_capacity(&rt->graph.tasks); slot++) {
        hd_task *task = hd_table_at(&rt->graph.tasks, slot);
        uint8_t held = HD_HELD;
        if (hd_replace(task->state, &held, HD_PLACED, acq_rel, relaxed)) {
            hd_subtract(rt->policy.held, 1, relaxed);
            abandon(s, task);
        }
    }
    hd_policy_unlock(rt);
}

static void place_unoffered(heddle_sched *s, hd_task *task)
{
    heddle_runtime *rt = s->rt;
    enum hd_role role = hd_task_role(task);
    hd_worker *worker = role == HD_RETILE ? hd_retile_worker(rt, task) : NULL;
    HD_TRACE_TIME(rt, task, ready);
    hd_store(task->state, HD_PLACED, relaxed);
    task->key = 0;
    if (worker)
        hd_send_to(s, task, worker);
    /* A simulated body that waits keeps its worker, so its children run at once, in no time. */
    else if (role != HD_CHILD || (rt->clock.simulated && task->codelet->cpu))
        hd_list_append(&s->chores, &task->claim.link);
    else if (!hd_send_elsewhere(s, task, NULL, true) && !hd_send_elsewhere(s, task, NULL, false))
        hd_send_to(s, task, rt->workers);
}

static void become_ready(heddle_sched *s, hd_task *task)
{
    heddle_runtime *rt = s->rt;
    uint8_t state = hd_load(task->state, relaxed);
    if (hd_unlikely(state == HD_RAN)) {
        hd_list_append(&s->chores, &task->claim.link);
    } else if (hd_unlikely(state == HD_DEMOTED)) {
        hd_store(task->state, HD_PLACED, relaxed);
        hd_requeue(s, task);
    } else if (hd_unlikely(hd_task_role(task) != HD_JOB)) {
        place_unoffered(s, task);
    } else if (hd_unlikely(!hd_policy_listens(rt))) {
        abandon(s, task);
    } else if (!offer(s, task, -1)) {
        hd_add(rt->policy.held, 1, seq_cst);
        hd_policy_changed(s);
    }
}

static bool commit_early(heddle_sched *s, hd_task *task)
{
    heddle_runtime *rt = s->rt;
    int device = hd_load(task->device, relaxed);
    if (device < 0 || hd_load(task->doom, relaxed))
        return false;
    hd_worker *worker = &rt->workers[device];
    if (hd_task_role(task) == HD_RETILE && hd_retile_worker(rt, task) == worker) {
        HD_TRACE_TIME(rt, task, ready);
        hd_store(task->state, HD_PLACED, relaxed);
        task->early = true;
        task->key = 0;
        hd_send_to(s, task, worker);
        return true;
    }
    if (hd_task_role(task) != HD_JOB || !rt->policy.table->early || !hd_policy_listens(rt) ||
        task->codelet->flags & HEDDLE_BLOCKING || !hd_can_run(rt, task, worker))
        return false;
    if (offer(s, task, device))
        return true;
    hd_store(task->state, HD_WAITING, relaxed);
    return false;
}

void hd_advance(heddle_sched *s, hd_task *task, enum hd_progress progress)
{
    if (progress == HD_NOW_ISSUABLE && !commit_early(s, task))
        progress = hd_task_count_down(task, 1);
    if (progress == HD_NOW_READY)
        become_ready(s, task);
}

void hd_tell_started(hd_worker *worker, hd_task *task)
{
    heddle_runtime *rt = worker->rt;
    hd_frame frame;
    hd_policy_lock(rt);
    if (hd_task_role(task) == HD_JOB && hd_policy_listens(rt)) {
        hd_enter(&frame, rt, HD_UNDER_LOCK, NULL);
        rt->policy.table->started(&worker->sched, task, worker->index);
        hd_leave(&frame);
        hd_policy_changed(&worker->sched);
    }
    hd_policy_unlock(rt);
    hd_spill_next(worker); /* it must not wait behind the body that is about to run */
    hd_wake_now(&worker->sched);
}

void hd_tell_blocked(heddle_runtime *rt, bool stalled)
{
    heddle_sched s = {.rt = rt, .stalled = stalled};
    hd_frame frame;
    if (!rt->policy.table->blocked)
        return;
    hd_policy_lock(rt);
    if (hd_policy_listens(rt)) {
        hd_enter(&frame, rt, HD_UNDER_LOCK, NULL);
        rt->policy.table->blocked(&s);
        hd_leave(&frame);
        hd_policy_changed(&s);
    }
    hd_policy_unlock(rt);
    hd_flush(&s);
}
