#include "dispatch/place.h"

#include "dispatch/cost.h"
#include "dispatch/failure.h"
#include "dispatch/push.h"
#include "dispatch/wake.h"

void hd_policy_changed(heddle_sched *s)
{
    assert(!s->rt->policy.serial || hd_is_locked(&s->rt->policy.lock));
    hd_policy *policy = &s->rt->policy;
    if (policy->table->idle && hd_load(policy->held, relaxed) > 0) {
        hd_add(policy->epoch, 1, seq_cst); /* pairs with a worker's announcing that it will sleep */
        s->has_wakes = s->wake_all = true;
    }
}

/* A policy cannot know of a lost device, and may fall back on a worker that cannot run the job. A lost worker
 * passes a job on or fails it, and so does the shared queue if no worker is left for it. */
static bool allow_for_loss(hd_runtime *rt, int *queue)
{
    if (!hd_load(rt->has_lost, relaxed))
        return false;
    if (*queue >= 0 && !hd_load(rt->workers[*queue].lost, relaxed))
        *queue = HEDDLE_SHARED;
    return true;
}

static bool is_sound(hd_runtime *rt, hd_task *job, int *chosen, double key)
{
    int queue = *chosen;
    unsigned kinds = queue < 0 ? hd_kinds_served(rt, queue) : 0;
    if (hd_likely(job->kinds & kinds && !isnan(key)))
        return true;
    if (isnan(key))
        hd_blame_policy(rt, job, "gave a key that is not a number");
    else if (queue >= rt->machine.worker_count || (queue < 0 && !kinds))
        hd_blame_policy(rt, job, "chose queue %d, which does not exist", queue);
    else if ((queue < 0 ? hd_capable_worker(rt, job, kinds, NULL) != NULL
                        : hd_can_run(rt, job, &rt->workers[queue])) ||
             allow_for_loss(rt, chosen))
        return true;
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
    hd_push(s, task, s->queue, s->key);
}

void heddle_place(heddle_sched *s, heddle_job *job, int queue, double key)
{
    hd_runtime *rt = s->rt;
    uint8_t state = HD_HELD;
    if (hd_unlikely(!job || s->choosing_victim)) {
        hd_blame_policy(rt, job, job ? "placed a task while choosing a victim" : "placed a null job");
        return;
    }
    if (hd_unlikely(job == s->offered && s->decided)) {
        hd_blame_policy(rt, job, "placed a task twice");
        hd_set(job->skip_status, HEDDLE_POLICY_FAULT, relaxed);
        return;
    }
    if (job != s->offered && !hd_replace(job->state, &state, HD_PLACED, acq_rel, relaxed)) {
        hd_blame_policy(rt, job, state < HD_HELD ? "placed a task that is not ready" : "placed a task twice");
        return;
    }
    bool early = job == s->offered && job == s->subject;
    if (early && queue != hd_load(job->device, relaxed)) {
        hd_blame_policy(rt, job, "committed a task early to another queue than its device's");
        hd_set(job->skip_status, HEDDLE_POLICY_FAULT, relaxed);
        return;
    }
    /* A policy may take all cores for alike. Some member of a job's team takes the place of one outside it.
     */
    if (hd_unlikely(job->flags & HD_IRREGULAR) && hd_team_of(job) && queue >= 0 &&
        queue < rt->machine.worker_count && !hd_team_of(job)->has[queue])
        queue = HEDDLE_SHARED;
    if (hd_unlikely(!is_sound(rt, job, &queue, key))) {
        hd_set(job->skip_status, HEDDLE_POLICY_FAULT, relaxed);
        queue = queue >= 0 && queue < rt->machine.worker_count ? queue : 0;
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
    hd_push(s, job, queue, key);
}

/* Gives whether the policy placed the job. */
static bool offer(heddle_sched *s, hd_task *task, int early_worker)
{
    hd_runtime *rt = s->rt;
    hd_frame frame;
    HD_TRACE_TIME(rt, task, ready);
    s->offered = task;
    s->subject = early_worker >= 0 ? task : NULL;
    s->decided = false;
    hd_set(task->state, early_worker >= 0 ? HD_OFFERED_EARLY : HD_HELD, release);
    hd_enter_policy(s, &frame);
    if (early_worker >= 0)
        rt->policy.table->early(s, task, early_worker);
    else
        rt->policy.table->ready(s, task);
    hd_leave(s, &frame);
    if (hd_unlikely(rt->trace) && s->offered && (s->decided || rt->policy.serial || early_worker >= 0)) {
        double now = hd_clock_now(&rt->machine.clock);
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
    hd_set(task->skip_status, HEDDLE_POLICY_FAULT, relaxed);
    hd_set(task->state, HD_PLACED, relaxed);
    hd_placement_of(task)->key = 0;
    hd_send_to(s, task, hd_service_worker(s->rt));
}

void hd_abandon_held(heddle_sched *s)
{
    assert(hd_is_locked(&s->rt->graph.takeover_lock));
    hd_runtime *rt = s->rt;
    hd_policy_lock(rt);
    hd_set(rt->policy.broken, true, relaxed);
    hd_task_walk walk = {0};
    for (hd_task *task; (task = hd_graph_next_alive(&rt->graph, &walk));) {
        uint8_t held = HD_HELD;
        if (hd_replace(task->state, &held, HD_PLACED, acq_rel, relaxed)) {
            hd_subtract(rt->policy.held, 1, relaxed);
            abandon(s, task);
        }
    }
    hd_policy_unlock(rt);
}

/* The choice of a width shares the idle cores among those that are counted here. */
static void count_if_wide(hd_runtime *rt, hd_task *task)
{
    if (hd_unlikely(hd_is_wide(task))) {
        hd_placement_of(task)->counted_wide = true;
        hd_add(rt->wide_tasks, 1, relaxed);
    }
}

static void place_unoffered(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    enum hd_role role = hd_task_role(task);
    HD_TRACE_TIME(rt, task, ready);
    hd_set(task->state, HD_PLACED, relaxed);
    if (role == HD_CHILD) {
        count_if_wide(rt, task);
        hd_push_child(s, task);
    } else if (role != HD_EVENT) {
        hd_placement_of(task)->key = 0;
        hd_list_append(&s->to_run, &task->claim.link);
    }
}

static void become_ready(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    uint8_t state = hd_load(task->state, relaxed);
    if (hd_unlikely(state == HD_RAN)) {
        hd_list_append(&s->to_run, &task->claim.link);
    } else if (hd_unlikely(state == HD_DEMOTED)) {
        hd_set(task->state, HD_PLACED, relaxed);
        hd_requeue(s, task);
    } else if (hd_unlikely(hd_task_role(task) != HD_JOB)) {
        place_unoffered(s, task);
    } else if (hd_unlikely(!hd_policy_listens(rt))) {
        abandon(s, task);
    } else {
        count_if_wide(rt, task);
        if (offer(s, task, -1))
            return;
        hd_add(rt->policy.held, 1, seq_cst);
        hd_policy_changed(s);
    }
}

static bool commit_early(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    int device = hd_load(task->device, relaxed);
    if (device < 0 || hd_load(task->skip_status, relaxed))
        return false;
    hd_worker *worker = &rt->workers[device];
    if (hd_task_role(task) != HD_JOB || hd_task_extras(task)->may_resize || !rt->policy.table->early ||
        !hd_policy_listens(rt) || task->codelet->flags & HEDDLE_BLOCKING || !hd_can_run(rt, task, worker))
        return false;
    if (offer(s, task, device))
        return true;
    hd_set(task->state, HD_WAITING, relaxed);
    return false;
}

void hd_advance(heddle_sched *s, hd_task *task, enum hd_progress progress)
{
    assert(!s->rt->policy.serial || hd_is_locked(&s->rt->policy.lock));
    if (progress == HD_NOW_ISSUABLE && !commit_early(s, task))
        progress = hd_task_count_down(task, 1);
    if (progress == HD_NOW_READY)
        become_ready(s, task);
}

void hd_let_go_on(heddle_sched *s, hd_list *granted)
{
    while (granted->first) {
        hd_task *task = hd_task_of_link(granted->first);
        hd_list_remove(granted, granted->first);
        enum hd_progress progress = hd_task_count_down(task, HD_UNISSUED + 1);
        if (progress != HD_STILL_WAITS)
            hd_advance(s, task, progress);
    }
}

void hd_tell_started(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    hd_frame frame;
    hd_policy_lock(rt);
    if (hd_task_role(task) == HD_JOB && hd_policy_listens(rt)) {
        hd_enter_policy(&worker->sched, &frame);
        rt->policy.table->started(&worker->sched, task, worker->index);
        hd_leave(&worker->sched, &frame);
        hd_policy_changed(&worker->sched);
    }
    hd_policy_unlock(rt);
    hd_spill_next(worker); /* it must not wait behind the body that is about to run */
    hd_wake_now(&worker->sched);
}

bool hd_call_as_policy(heddle_sched *s, bool (*function)(heddle_sched *s, void *user), void *user)
{
    hd_frame frame;
    bool result = true;
    hd_policy_lock(s->rt);
    if (hd_policy_listens(s->rt)) {
        hd_enter_policy(s, &frame);
        result = function(s, user);
        hd_leave(s, &frame);
        hd_policy_changed(s);
    }
    hd_policy_unlock(s->rt);
    return result;
}

static bool call_blocked(heddle_sched *s, void *stalled)
{
    s->stalled = *(bool *)stalled;
    s->rt->policy.table->blocked(s);
    s->stalled = false;
    return true;
}

void hd_tell_blocked(heddle_sched *s, bool stalled)
{
    if (s->rt->policy.table->blocked)
        hd_call_as_policy(s, call_blocked, &stalled);
}

static int vet(void *context, hd_task *task)
{
    return hd_vet(((heddle_sched *)context)->rt, task);
}

void hd_admit(void *context, hd_task *task, uint64_t bias)
{
    heddle_sched *s = context;
    hd_runtime *rt = s->rt;
    for (hd_scope *scope = task->flags & HD_SCOPED ? task->scope : NULL; scope;
         scope = hd_scope_counts_in(scope))
        hd_add(scope->in_flight, 1, relaxed);
    if (!bias && hd_task_role(task) == HD_CHILD) { /* no policy need know */
        place_unoffered(s, task);
        return;
    }
    /* Most tasks are not ready yet, and then only a policy that hears of submissions needs its lock. */
    bool tells = rt->policy.table->submitted && hd_task_role(task) == HD_JOB;
    if (tells)
        hd_policy_lock(rt);
    hd_set(task->state, HD_WAITING, release);
    if (tells && hd_policy_listens(rt))
        rt->policy.table->submitted(s, task);
    enum hd_progress progress = bias ? hd_task_count_down(task, bias) : HD_NOW_READY;
    if (!tells && progress == HD_STILL_WAITS)
        return;
    if (!tells)
        hd_policy_lock(rt);
    if (progress != HD_STILL_WAITS)
        hd_advance(s, task, progress);
    hd_policy_unlock(rt);
    if (hd_unlikely(s->wakes_at_once))
        hd_wake_now(s);
}

const hd_graph_hooks hd_dispatch_hooks = {vet, hd_admit};
