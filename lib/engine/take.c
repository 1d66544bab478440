/* Finds a worker its next task. */
#include "base/random.h"
#include "engine/engine.h"

enum { MOST_STOLEN = 32 };

/* Each look at the inbox costs the submitter a cache miss, and so does each task that a worker touches while
 * the submitter still links to it. Behind a thread that submits fast, workers therefore keep their distance.
 */
#define INBOX_PERIOD 4e-6
#define BUSY_INBOX_PERIOD 40e-6

static hd_queue *best_source(const hd_worker *worker, double *key)
{
    hd_queue *best = NULL;
    *key = INFINITY;
    for (int i = 0; i < HD_SOURCES; i++) {
        double front = hd_queue_best(worker->sources[i], worker->info.kind);
        if (front < *key) {
            *key = front;
            best = worker->sources[i];
        }
    }
    return best;
}

double hd_best_key(const hd_worker *worker)
{
    double key;
    best_source(worker, &key);
    return key;
}

/* Keeps the first of a batch and puts the rest in the worker's own ring, which is empty. */
static hd_task *take_batch(hd_worker *worker, hd_ring *ring, uint64_t tail)
{
    hd_task *tasks[MOST_STOLEN];
    size_t count = hd_ring_take(ring, tail, tasks, MOST_STOLEN);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(tasks[i], 1);
    if (count > 1) {
        hd_ring_push(&worker->ring, tasks + 1, count - 1);
        if (hd_load(worker->rt->sleepers, seq_cst))
            worker->sched.has_wakes = worker->sched.wake_cpu = true;
    }
    return count ? tasks[0] : NULL;
}

static hd_task *take_from_inbox(hd_worker *worker)
{
    hd_ring *ring = &worker->rt->inbox_ring;
    uint64_t tail = hd_load(ring->known_tail, acquire);
    if (tail <= hd_load(ring->head, relaxed)) {
        double now = hd_real_time();
        bool busy = hd_load(worker->rt->submitter_core, relaxed) >= 0;
        if (now - hd_load(ring->looked, relaxed) < (busy ? BUSY_INBOX_PERIOD : INBOX_PERIOD))
            return NULL;
        hd_store(ring->looked, now, relaxed);
        tail = hd_load(ring->tail, acquire);
        hd_store(ring->known_tail, tail, release);
    }
    return take_batch(worker, ring, tail);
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
    return !hd_ring_is_empty(&worker->ring) || !hd_ring_is_empty(&worker->rt->inbox_ring);
}

static hd_task *take_queued(hd_worker *worker)
{
    double key;
    hd_queue *best = best_source(worker, &key);
    hd_task *task = worker->next;
    if (task && key >= worker->next_key && (worker->next_key <= 0 || !has_keyless(worker))) {
        worker->next = NULL;
        return task;
    }
    if (task) {
        hd_spill_next(worker);
        best = best_source(worker, &key);
    }
    for (; best; best = best_source(worker, &key))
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

static hd_task *ask_policy(hd_worker *worker)
{
    heddle_runtime *rt = worker->rt;
    hd_frame frame;
    hd_policy_lock(rt);
    unsigned epoch = hd_load(rt->policy.epoch, seq_cst);
    long held = hd_load(rt->policy.held, relaxed);
    hd_enter(&frame, rt, HD_UNDER_LOCK, NULL);
    if (hd_policy_listens(rt))
        rt->policy.table->idle(&worker->sched, worker->index);
    hd_leave(&frame);
    if (hd_load(rt->policy.held, relaxed) < held)
        hd_policy_changed(&worker->sched);
    hd_policy_unlock(rt);
    hd_task *task = take_queued(worker);
    if (!task)
        worker->policy_epoch = epoch;
    return task;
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
    heddle_runtime *rt = worker->rt;
    bool keyed = hd_load(rt->steals, relaxed);
    int others = rt->worker_count - 1;
    if (!others || (!keyed && worker->role != HD_CPU_WORKER))
        return NULL;
    int first = worker->victims ? 0 : (int)(hd_random(&worker->random) % (unsigned)others);
    for (int turn = 0; turn < others; turn++) {
        int victim = worker->victims ? worker->victims[turn]
                                     : (worker->index + 1 + (first + turn) % others) % rt->worker_count;
        hd_task *task = steal_from(worker, &rt->workers[victim], keyed);
        if (task)
            return task;
    }
    return NULL;
}

/* A waiting body takes its newest descendant, as a call would. An idle worker takes the oldest child, which
 * is likely to be the largest. */
static hd_link *find_child(hd_worker *worker, const hd_task *ancestor)
{
    hd_list *list = &worker->rt->nested;
    for (hd_link *link = ancestor ? list->last : list->first; link;
         link = ancestor ? link->previous : link->next) {
        const hd_task *task = hd_task_of_link(link);
        int pinned = task->extras.worker;
        if (pinned >= 0 ? pinned == worker->index : !ancestor || hd_descends(task, ancestor))
            return link;
    }
    return NULL;
}

hd_task *hd_take_child(hd_worker *worker, const hd_task *ancestor)
{
    heddle_runtime *rt = worker->rt;
    if (!hd_load(rt->nested_count, seq_cst))
        return NULL;
    hd_lock_take(&rt->nested_lock);
    hd_link *link = find_child(worker, ancestor);
    if (link) {
        hd_list_remove(&rt->nested, link);
        hd_subtract(rt->nested_count, 1, relaxed);
    }
    hd_unlock(&rt->nested_lock);
    return link ? hd_task_of_link(link) : NULL;
}

bool hd_child_visible(hd_worker *worker, const hd_task *ancestor)
{
    if (!hd_load(worker->rt->nested_count, seq_cst))
        return false;
    hd_lock_take(&worker->rt->nested_lock);
    bool found = find_child(worker, ancestor);
    hd_unlock(&worker->rt->nested_lock);
    return found;
}

hd_task *hd_take(hd_worker *worker)
{
    hd_task *task;
    if (worker->role == HD_CPU_WORKER && !worker->next && hd_unlikely(task = hd_take_child(worker, NULL)))
        return task;
    if (hd_likely(task = take_queued(worker)))
        return task;
    if (policy_may_answer(worker) && (task = ask_policy(worker)))
        return task;
    return steal(worker);
}

bool hd_work_offered(hd_worker *worker)
{
    if (worker->role == HD_STEWARD)
        return hd_queue_best(&worker->own, HEDDLE_CPU) < INFINITY;
    return worker->next || hd_best_key(worker) < INFINITY || policy_may_answer(worker);
}

bool hd_work_visible(hd_worker *worker)
{
    heddle_runtime *rt = worker->rt;
    bool is_cpu = worker->role == HD_CPU_WORKER, keyed = hd_load(rt->steals, seq_cst);
    if (worker->role == HD_STEWARD)
        return hd_work_offered(worker);
    if (hd_work_offered(worker) ||
        (is_cpu && (!hd_ring_is_empty(&rt->inbox_ring) || hd_child_visible(worker, NULL))))
        return true;
    for (int w = 0; w < rt->worker_count; w++)
        if ((keyed && hd_queue_best(&rt->workers[w].deque, worker->info.kind) < INFINITY) ||
            (is_cpu && w < rt->cpu_count && !hd_ring_is_empty(&rt->workers[w].ring)))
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
    return from->bound && to->bound ? hd_core_distance(&from->rt->topology, from->core, to->core) : 0;
}

/* Ties go round the workers from the thief onwards, so that thieves do not all start at one victim. */
static int compare_victims(const void *a, const void *b, void *context)
{
    const hd_worker *thief = context, *workers = thief->rt->workers;
    int x = *(const int *)a, y = *(const int *)b, count = thief->rt->worker_count;
    int nearer = distance(thief, &workers[x]) - distance(thief, &workers[y]);
    return nearer ? nearer : (x + count - thief->index) % count - (y + count - thief->index) % count;
}

void hd_rank_victims(hd_worker *worker)
{
    int count = worker->rt->worker_count;
    if (!(worker->rt->policy.table->flags & HEDDLE_STEAL_NEAREST) ||
        !(worker->victims = malloc((size_t)count * sizeof(int))))
        return;
    for (int i = 0; i < count - 1; i++)
        worker->victims[i] = (worker->index + 1 + i) % count;
    qsort_r(worker->victims, (size_t)count - 1, sizeof(int), compare_victims, worker);
}
