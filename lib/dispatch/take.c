#include "dispatch/take.h"

#include "base/random.h"
#include "dispatch/children.h"
#include "dispatch/place.h"
#include "dispatch/push.h"
#include "dispatch/sources.h"
#include "dispatch/wake.h"

#include <limits.h>

enum { MOST_STOLEN = 32 };

/* Each look at the inbox costs the submitter a cache miss, and so does each task that a worker touches while
 * the submitter still links to it. So workers look less often while a thread submits fast.
 */
#define INBOX_PERIOD 4e-6
#define BUSY_INBOX_PERIOD 40e-6

/* Keeps the first of a batch and puts the rest in the worker's own ring, which is empty. */
static hd_task *take_batch(hd_worker *worker, hd_ring *ring, uint64_t tail)
{
    hd_task *tasks[MOST_STOLEN];
    size_t count = hd_ring_take(ring, tail, tasks, MOST_STOLEN);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(tasks[i], 1);
    if (count > 1) {
        hd_ring_push(&worker->ring, tasks + 1, count - 1);
        if (hd_unlikely(worker->simulated))
            hd_set(worker->rt->steals, true, relaxed);
        hd_wake_kinds_later(&worker->sched, 1U << HEDDLE_CPU);
    }
    return count ? tasks[0] : NULL;
}

static hd_task *take_from_intake(hd_worker *worker, hd_intake *intake, double *now)
{
    hd_ring *ring = &intake->ring;
    uint64_t tail = hd_load(ring->known_tail, acquire);
    if (hd_unlikely(worker->simulated)) {
        tail = hd_load(ring->tail, acquire);
    } else if (tail <= hd_load(ring->head, relaxed)) {
        *now = *now ? *now : hd_real_time();
        bool busy = hd_load(intake->core, relaxed) >= 0;
        if (*now - hd_load(ring->looked, relaxed) < (busy ? BUSY_INBOX_PERIOD : INBOX_PERIOD))
            return NULL;
        hd_set(ring->looked, *now, relaxed);
        tail = hd_load(ring->tail, acquire);
        hd_set(ring->known_tail, tail, release);
    }
    return take_batch(worker, ring, tail);
}

/* Each worker begins at another, so that they share the submitters out. */
static hd_task *take_from_inbox(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    int count = hd_load(rt->open_intake_count, acquire);
    double now = 0;
    for (int left = count, i = count > 1 ? worker->index % count : 0; left;
         left--, i = i + 1 < count ? i + 1 : 0) {
        hd_task *task = take_from_intake(worker, rt->open_intakes[i], &now);
        if (task)
            return task;
    }
    return NULL;
}

static hd_task *take_keyless(hd_worker *worker)
{
    hd_task *task;
    if (worker->role != HD_CPU_WORKER)
        return NULL;
    return hd_ring_take(&worker->ring, hd_load(worker->ring.tail, relaxed), &task, 1)
               ? task
               : take_from_inbox(worker);
}

static bool has_keyless(hd_worker *worker)
{
    return !hd_ring_is_empty(&worker->ring) || hd_intakes_have_tasks(worker->rt);
}

static hd_task *take_queued(hd_worker *worker)
{
    double key;
    hd_queue *best = hd_best_source(worker, &key);
    hd_task *task = worker->next;
    if (task && key >= worker->next_key && (worker->next_key <= 0 || !has_keyless(worker))) {
        worker->next = NULL;
        return task;
    }
    if (task) {
        hd_spill_next(worker);
        best = hd_best_source(worker, &key);
    }
    for (; best; best = hd_best_source(worker, &key))
        if ((key > 0 && (task = take_keyless(worker))) || (task = hd_queue_pop(best, worker->info.kind)))
            return task;
    return take_keyless(worker);
}

static bool policy_may_answer(hd_worker *worker)
{
    hd_policy *policy = &worker->rt->policy;
    return policy->table->idle && hd_load(policy->held, seq_cst) > 0 &&
           hd_load(policy->epoch, seq_cst) != worker->policy_epoch && hd_policy_listens(worker->rt) &&
           !hd_load(worker->lost, relaxed);
}

/* Gives the policy's epoch before it was asked. */
static unsigned ask_policy(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    hd_frame frame;
    hd_policy_lock(rt);
    unsigned epoch = hd_load(rt->policy.epoch, seq_cst);
    long held = hd_load(rt->policy.held, relaxed);
    hd_enter_policy(&worker->sched, &frame);
    if (hd_policy_listens(rt))
        rt->policy.table->idle(&worker->sched, worker->index);
    hd_leave(&worker->sched, &frame);
    if (hd_load(rt->policy.held, relaxed) < held)
        hd_policy_changed(&worker->sched);
    hd_policy_unlock(rt);
    return epoch;
}

static hd_task *steal_from(hd_worker *worker, hd_worker *victim, bool keyed)
{
    int kind = worker->info.kind;
    hd_task *task =
        keyed && hd_queue_best(&victim->deque, kind) < INFINITY ? hd_queue_pop(&victim->deque, kind) : NULL;
    if (task || worker->role != HD_CPU_WORKER || victim->role != HD_CPU_WORKER ||
        hd_ring_is_empty(&victim->ring))
        return task;
    return take_batch(worker, &victim->ring, hd_load(victim->ring.tail, acquire));
}

static hd_task *steal(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    bool keyed = hd_load(rt->steals, relaxed);
    int others = rt->machine.worker_count - 1;
    if (!others || (!keyed && (worker->role != HD_CPU_WORKER || worker->simulated)))
        return NULL;
    const hd_victims *nearest = hd_rank_victims(worker);
    int first = nearest ? 0 : (int)(hd_random(&worker->random) % (unsigned)others);
    const hd_victims at_random[] = {{1 + first, 1 + others}, {1, 1 + first}, {0, 0}};
    for (const hd_victims *run = nearest ? nearest : at_random; run->from; run++)
        for (int step = run->from; step < run->to; step++) {
            hd_task *task = steal_from(worker, hd_worker_after(worker, step), keyed);
            if (task)
                return task;
        }
    return NULL;
}

static hd_task *take_offered(hd_worker *worker)
{
    hd_task *task = NULL;
    if (worker->role == HD_CPU_WORKER && !worker->next && hd_unlikely(hd_load(worker->child_count, relaxed)))
        task = hd_take_own_child(worker, NULL, true);
    return task ? task : take_queued(worker);
}

hd_task *hd_take(hd_worker *worker)
{
    hd_task *task = take_offered(worker);
    if (hd_likely(task))
        return task;
    if (policy_may_answer(worker)) {
        unsigned epoch = ask_policy(worker);
        if ((task = take_offered(worker)))
            return task;
        worker->policy_epoch = epoch;
    }
    return worker->role == HD_CPU_WORKER && (task = hd_steal_child(worker, NULL, true)) ? task
                                                                                        : steal(worker);
}

static bool policy_may_have_children(hd_worker *worker)
{
    return hd_unlikely(worker->rt->graph.places_children) && policy_may_answer(worker);
}

hd_task *hd_take_child(hd_worker *worker, const hd_scope *awaited, bool thorough)
{
    hd_task *task = hd_take_own_child(worker, awaited, thorough);
    if (hd_likely(task))
        return task;
    if (policy_may_have_children(worker)) {
        unsigned epoch = ask_policy(worker);
        if ((task = hd_take_own_child(worker, awaited, true)))
            return task;
        worker->policy_epoch = epoch;
    }
    return hd_steal_child(worker, awaited, thorough);
}

bool hd_child_work_visible(hd_worker *worker, const hd_scope *awaited)
{
    return hd_child_visible(worker, awaited) || policy_may_have_children(worker);
}

bool hd_work_offered(hd_worker *worker)
{
    if (worker->role == HD_SERVICE_WORKER)
        return hd_queue_best(&worker->own, HEDDLE_CPU) < INFINITY;
    return worker->next || hd_best_key(worker) < INFINITY || policy_may_answer(worker) ||
           (worker->role == HD_CPU_WORKER && !hd_ring_is_empty(&worker->ring));
}

bool hd_work_visible(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    bool is_cpu = worker->role == HD_CPU_WORKER, keyed = hd_load(rt->steals, seq_cst);
    if (worker->role == HD_SERVICE_WORKER)
        return hd_work_offered(worker);
    if (hd_work_offered(worker) || (is_cpu && (hd_intakes_have_tasks(rt) || hd_child_visible(worker, NULL))))
        return true;
    for (int w = 0; w < rt->machine.worker_count; w++)
        if ((keyed && hd_queue_best(&rt->workers[w].deque, worker->info.kind) < INFINITY) ||
            (is_cpu && w < rt->machine.core_count && !hd_ring_is_empty(&rt->workers[w].ring)))
            return true;
    return false;
}

static int distance(const hd_worker *from, const hd_worker *to)
{
    enum { OTHER_NODE = 100, OTHER_MEMORY = 200 };
    if (from->info.memory != to->info.memory)
        return OTHER_MEMORY;
    if (from->info.numa_node != to->info.numa_node)
        return OTHER_NODE;
    return from->bound && to->bound ? hd_core_distance(&from->rt->machine.topology, from->core, to->core) : 0;
}

/* Ties go round the workers from the thief onwards, so that thieves do not all start at one victim. */
const hd_victims *hd_rank_victims(hd_worker *worker)
{
    int count = worker->rt->machine.worker_count;
    if (worker->victims || !(worker->rt->policy.table->flags & HEDDLE_STEAL_NEAREST))
        return worker->victims;
    HD_ARRAY(hd_victims) runs = {0};
    bool whole = true;
    /* There are only a few distances, so a pass for each is far cheaper than a sort. */
    for (int wanted = 0, next; wanted < INT_MAX && whole; wanted = next) {
        next = INT_MAX;
        for (int step = 1; step < count && whole; step++) {
            int far = distance(worker, hd_worker_after(worker, step));
            if (far == wanted && runs.count && runs.at[runs.count - 1].to == step)
                runs.at[runs.count - 1].to++;
            else if (far == wanted)
                whole = hd_array_append(runs, (hd_victims){step, step + 1});
            else if (far > wanted && far < next)
                next = far;
        }
    }
    if (whole && hd_array_append(runs, (hd_victims){0, 0}))
        return worker->victims = runs.at;
    free(runs.at);
    return NULL;
}
