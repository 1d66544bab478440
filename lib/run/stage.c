#include "run/stage.h"

#include "dispatch/children.h"
#include "dispatch/failure.h"
#include "dispatch/place.h"
#include "dispatch/push.h"
#include "dispatch/wake.h"
#include "run/claim.h"
#include "run/end.h"

static void count_staged(hd_worker *worker, const hd_task *task, int change)
{
    bool had_any = worker->staged_count;
    worker->staged_count += change;
    worker->starved_count += task->claim.stage == HD_UNCLAIMED ? change : 0;
    hd_set(worker->starved, worker->starved_count > 0, relaxed);
    if (had_any == (worker->staged_count > 0))
        return;
    hd_set(worker->awaits_data, !had_any, seq_cst);
    if (worker->role == HD_CPU_WORKER)
        hd_add(worker->rt->awaiting_data, change, seq_cst);
}

void hd_keep_staged(hd_worker *worker, hd_task *task)
{
    hd_list_append(&worker->staged, &task->claim.link);
    count_staged(worker, task, 1);
}

static bool can_run_under(const hd_worker *worker, const hd_task *task, const hd_scope *awaited)
{
    return !awaited || hd_descends(task, awaited) ||
           (task->flags & HD_IS_CHILD &&
            (hd_placement_of(task)->queue == worker->index || hd_child_is_confined(task)));
}

void hd_unclaim_staged(hd_worker *worker, const hd_scope *awaited)
{
    for (hd_link *link = worker->staged.first, *next; link; link = next) {
        hd_task *task = hd_task_of_link(link);
        next = link->next;
        if (can_run_under(worker, task, awaited))
            continue;
        count_staged(worker, task, -1);
        if (task->claim.stage != HD_UNCLAIMED)
            hd_unclaim(&worker->sched, task);
        if (task->flags & HD_IS_CHILD) {
            hd_list_remove(&worker->staged, link);
            hd_requeue(&worker->sched, task);
        } else {
            count_staged(worker, task, 1);
        }
    }
    hd_wake_now(&worker->sched);
}

/* The caller has read the store's epoch, which changes after a copy ends, so this needs no order. */
static bool awaits_copy(const hd_task *task)
{
    hd_datum *awaited = task->claim.stage == HD_RESERVED ? task->claim.awaited : NULL;
    return awaited && hd_load(awaited->copies, relaxed);
}

bool hd_staged_can_retry(hd_worker *worker)
{
    if (!hd_staged_may_move(worker))
        return false;
    for (hd_link *link = worker->staged.first; link; link = link->next)
        if (!awaits_copy(hd_task_of_link(link)))
            return true;
    return false;
}

void hd_unstage(hd_worker *worker, const hd_scope *awaited, hd_list *retry)
{
    if (!hd_staged_may_move(worker))
        return;
    worker->store_epoch = hd_load(worker->rt->store.epoch, seq_cst);
    for (hd_link *link = worker->staged.first, *next; link; link = next) {
        hd_task *task = hd_task_of_link(link);
        next = link->next;
        if (awaits_copy(task) || !can_run_under(worker, task, awaited))
            continue;
        hd_list_remove(&worker->staged, link);
        count_staged(worker, task, -1);
        hd_list_append(retry, link);
    }
}

/* What looks like a failure may be healed by a predecessor that is still running, so the task comes back
 * once they have all ended. */
static void demote(heddle_sched *s, hd_task *task)
{
    hd_unclaim(s, task);
    task->early = false;
    hd_set(task->state, HD_DEMOTED, relaxed);
    hd_policy_lock(s->rt);
    hd_advance(s, task, hd_task_count_down(task, 1));
    hd_policy_unlock(s->rt);
}

static void give_up(hd_worker *worker, hd_task *task, int status, bool preset)
{
    heddle_sched *s = &worker->sched;
    bool lost = hd_load(worker->lost, relaxed);
    if (task->early) {
        if (!preset && status != HEDDLE_NO_MEMORY && !lost) /* a copy failed, and has said so only once */
            hd_set(task->skip_status, (uint8_t)hd_report(s->rt, task, status), relaxed);
        demote(s, task);
        return;
    }
    if (!preset && worker->role == HD_DEVICE_WORKER && (lost || status == HEDDLE_NO_MEMORY)) {
        hd_unclaim(s, task);
        if (hd_send_elsewhere(s, task, worker, !lost))
            return;
    }
    if (preset)
        hd_report_skip(s->rt, task, status);
    else
        hd_report(s->rt, task, status);
    hd_end(s, task, status);
}

/* A device that has work hides a copy behind that. A blocking body may use its data off its lane. */
static hd_parcel *parcel_for(hd_worker *worker, const hd_task *task)
{
    if (worker->in_flight || !worker->device->copies_on_any_lane || hd_task_extras(task)->learn)
        return NULL;
    for (const heddle_codelet *variant = task->codelet; variant; variant = variant->alternative)
        if (variant->flags & HEDDLE_BLOCKING)
            return NULL;
    return &worker->parcel;
}

bool hd_stage_slowly(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    if (task->claiming && task->claim.stage == HD_GRANTED)
        return true;
    int skip_status = hd_load(task->skip_status, relaxed);
    if (!skip_status && hd_failed_input(rt, task))
        skip_status = HEDDLE_SKIPPED;
    if (skip_status) {
        give_up(worker, task, skip_status, true);
        return false;
    }
    bool had_room = task->claiming && task->claim.stage != HD_UNCLAIMED;
    if (hd_unlikely(rt->trace) &&
        (!hd_task_trace(task)->taken ||
         (!had_room && task->flags & HD_NEEDS_CLAIM && !(task->flags & HD_HAS_FUTURES))))
        HD_TRACE_TIME(rt, task, taken);
    int status = hd_load(worker->lost, relaxed)
                     ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost", worker->info.name)
                     : hd_claim_in(&worker->sched, task, worker->info.memory, parcel_for(worker, task));
    if (status == HD_TOO_EARLY)
        demote(&worker->sched, task);
    if (status == HD_EXCLUDED || status == HD_TOO_EARLY)
        return false;
    if (!had_room && task->claim.stage != HD_UNCLAIMED)
        HD_TRACE_TIME(rt, task, reserved);
    if (status == HD_WAIT)
        hd_keep_staged(worker, task);
    else if (status)
        give_up(worker, task, status, false);
    if (status)
        return false;
    if (hd_failed_input(rt, task) && !task->early) { /* its device was lost since the look above */
        hd_parcel_free(&rt->store, &worker->parcel);
        give_up(worker, task, HEDDLE_SKIPPED, true);
        return false;
    }
    HD_TRACE_TIME(rt, task, fetched);
    if (!task->early)
        hd_heal_outputs(rt, task);
    return true;
}
