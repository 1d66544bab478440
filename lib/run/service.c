#include "run/service.h"

#include "dispatch/failure.h"
#include "dispatch/push.h"
#include "dispatch/wake.h"
#include "run/claim.h"
#include "run/family.h"
#include "run/hold.h"
#include "run/launch.h"
#include "run/stage.h"

static int memory_of(const hd_task *task)
{
    int memory = hd_task_extras(task)->memory;
    return memory >= 0 ? memory : HEDDLE_HOST;
}

static bool needs_store(const hd_runtime *rt, const hd_task *task)
{
    if (rt->store.watches_homes || task->claiming || task->flags & HD_NEEDS_CLAIM ||
        memory_of(task) != HEDDLE_HOST)
        return true;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & (HD_READ | HD_CHANGES) &&
            (hd_load(slot->as.datum->tracked, acquire) || (slot->mode & HD_DROP && slot->as.datum->home < 0)))
            return true;
    return false;
}

/* Replicas must be dropped even when a value cannot be had, or a late write-back could overwrite a result. */
static void go_on_without_value(heddle_sched *s, hd_task *task, int status)
{
    hd_set(task->skip_status, (uint8_t)hd_report(s->rt, task, status), relaxed);
    hd_fail_outputs(s->rt, task);
    hd_unclaim(s, task);
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        /* Dropping a slice takes memory too, and a datum that is marked failed is as good. */
        unsigned lost = HD_READ | HD_WRITE | (slot->as.datum->parent ? HD_DROP : 0);
        slot->mode = (uint8_t)(HD_ORDER | (slot->mode & ~lost));
    }
    task->extras.memory = HEDDLE_HOST;
}

static void run_prompt(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    heddle_call call = {.runtime = &rt->handle,
                        .task = task,
                        .codelet = task->codelet,
                        .device = &rt->machine.host,
                        .worker = -1};
    hd_heal_outputs(rt, task);
    HD_TRACE_TIME(rt, task, start);
    int status = hd_launch_bodies(s, (heddle_call *[]){&call}, 1, 0);
    HD_TRACE_TIME(rt, task, end);
    hd_body_over(s, task, status);
}

static int removal_status(hd_runtime *rt, hd_task *task)
{
    char label[HD_LABEL_SIZE];
    int skip_status = hd_load(task->skip_status, relaxed);
    const hd_datum *datum = task->slots[0].as.datum;
    if (!skip_status && !hd_store_is_failed(&rt->store, datum))
        return 0;
    if (skip_status && skip_status != HEDDLE_SKIPPED)
        return heddle_fail(skip_status, "%s could not be brought home",
                           hd_store_label(&rt->store, datum, label));
    hd_store_explain_failed(&rt->store, datum);
    /* With no caller to tell, a wait must say that the home is left without its value. */
    if (datum->home >= 0 && !task->extras.on_end && !(task->flags & HD_IS_CHILD))
        hd_scope_fail(&rt->graph.scopes, hd_scope_of(&rt->graph.scopes, task), task->thread, HEDDLE_SKIPPED);
    return HEDDLE_SKIPPED;
}

static void act(heddle_sched *s, hd_task *task)
{
    int status = 0;
    switch (hd_task_role(task)) {
    case HD_ACQUIRE:
        hd_grant(s, task, 0);
        return;
    case HD_REMOVE:
        status = removal_status(s->rt, task);
        break;
    case HD_SETTLE:
        hd_heal_outputs(s->rt, task);
        break;
    default:
        run_prompt(s, task);
        return;
    }
    hd_end(s, task, status);
}

void hd_serve(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    bool acquires = hd_task_role(task) == HD_ACQUIRE, may_fail = acquires || !hd_task_is_internal(task);
    if (hd_task_role(task) == HD_PREFETCH) {
        hd_store_want(&rt->store, task->slots[0].as.datum, memory_of(task));
        hd_end(s, task, 0);
        return;
    }
    if (acquires && !hd_start_acquire(s, task))
        return;
    int skip_status = may_fail ? hd_load(task->skip_status, relaxed) : 0;
    if (may_fail && !skip_status && hd_failed_input(rt, task))
        skip_status = HEDDLE_SKIPPED;
    hd_placement_of(task)->queue = rt->machine.worker_count;
    int status = skip_status             ? skip_status
                 : needs_store(rt, task) ? hd_claim_in(s, task, memory_of(task), NULL)
                                         : 0;
    while (status > 0 && !may_fail) {
        go_on_without_value(s, task, status);
        status = hd_claim_in(s, task, memory_of(task), NULL);
    }
    if (!status && may_fail && hd_failed_input(rt, task)) /* its device was lost since the look above */
        status = skip_status = HEDDLE_SKIPPED;
    if (!status && may_fail && hd_unlikely(rt->store.hollow))
        status = hd_store_back(&rt->store, task->slots, task->slot_count, memory_of(task));
    if (!status) {
        act(s, task);
    } else if (status == HD_WAIT && s->worker == hd_service_worker(rt)) {
        hd_keep_staged(s->worker, task);
    } else if (status == HD_WAIT) {
        hd_send_to(s, task, hd_service_worker(rt));
    } else if (acquires) {
        hd_grant(s, task, status);
    } else if (status != HD_EXCLUDED) {
        if (skip_status)
            hd_report_skip(rt, task, status);
        else
            hd_report(rt, task, status);
        hd_end(s, task, status);
    }
}

void hd_flush_slowly(heddle_sched *s)
{
    /* Another thread may stop the runtime once these have ended, or take it for stuck while they run. */
    bool visits = !s->worker && s->to_run.first;
    if (visits)
        hd_add(s->rt->visitors, 1, seq_cst);
    for (hd_wake_now(s); s->to_run.first; hd_wake_now(s)) {
        hd_task *task = hd_task_of_link(s->to_run.first);
        uint8_t state = hd_load(task->state, relaxed);
        hd_list_remove(&s->to_run, s->to_run.first);
        if (state == HD_RAN)
            hd_conclude(s, task);
        else if (state == HD_ENDING)
            hd_end_parent(s, task);
        else
            hd_serve(s, task);
    }
    if (visits)
        hd_subtract(s->rt->visitors, 1, release);
}
