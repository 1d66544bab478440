/* Runs the tasks that need no worker, on whichever thread makes them ready. One that has to wait for room
 * or a copy goes to the steward. */
#include "engine/engine.h"

static int memory_of(const hd_task *task)
{
    int memory = hd_task_extras(task)->memory;
    return memory >= 0 ? memory : HEDDLE_HOST;
}

/* A value moves on the device that has most of what the host lacks. */
hd_worker *hd_retile_worker(heddle_runtime *rt, const hd_task *task)
{
    hd_worker *best = NULL;
    size_t most = 0;
    bool copies = task->slots[0].mode & (HD_READ | HD_WRITE);
    for (int w = rt->cpu_count; w < rt->worker_count && !rt->options.check && task->extras.memory < 0; w++) {
        hd_worker *worker = &rt->workers[w];
        size_t bytes = 0;
        if (!worker->moves || hd_load(worker->lost, relaxed))
            continue;
        if (!copies && hd_load(((hd_task *)task)->device, relaxed) == w)
            return worker; /* it only orders and drops, which the lanes can do without a trip to the host */
        for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
            hd_replica *replicas = slot->as.datum->replicas;
            if (slot->mode & HD_READ && !hd_replica_is(&replicas[HEDDLE_HOST], HD_VALID) &&
                hd_replica_is(&replicas[worker->info.memory], HD_VALID))
                bytes += slot->as.datum->bytes;
        }
        if (bytes > most && hd_fits(rt, task, worker->info.memory)) {
            most = bytes;
            best = worker;
        }
    }
    return best;
}

void hd_pass_on_failure(const hd_task *retile)
{
    bool failed = hd_failed_input(retile);
    /* Tiles that take over from a discarded parent must not keep a failure from before the discard. */
    bool valueless = retile->slots[0].mode & HD_ORDER && !hd_load(((hd_task *)retile)->doom, relaxed);
    for (uint32_t i = 1; valueless && i < retile->slot_count; i++)
        hd_store(retile->slots[i].as.datum->failed, false, relaxed);
    for (const hd_slot *slot = retile->slots; slot < retile->slots + retile->slot_count; slot++)
        if (slot->mode & HD_WRITE)
            hd_store(slot->as.datum->failed, failed, relaxed);
}

static bool needs_store(const heddle_runtime *rt, const hd_task *task)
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

/* Replicas must be dropped even when a value cannot be had, or a late write-back could overwrite a result.
 * An unregistration goes on with the other tiles. */
static void settle_for_less(heddle_sched *s, hd_task *task, int status)
{
    const hd_datum *only =
        hd_task_role(task) == HD_REMOVE && task->claim.stage == HD_RESERVED ? task->claim.awaited : NULL;
    hd_store(task->doom, (uint8_t)hd_report(s->rt, task, status), relaxed);
    hd_fail_outputs(task);
    hd_unclaim(s, task);
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (!only || slot->as.datum == only)
            slot->mode = (uint8_t)(HD_ORDER | (slot->mode & ~(HD_READ | HD_WRITE)));
    if (!only)
        task->extras.memory = HEDDLE_HOST;
}

static void run_prompt(heddle_sched *s, hd_task *task)
{
    heddle_runtime *rt = s->rt;
    heddle_call call = {
        .runtime = rt, .task = task, .codelet = task->codelet, .device = &rt->host, .worker = -1};
    hd_frame frame;
    hd_heal_outputs(task);
    HD_TRACE_TIME(rt, task, start);
    hd_error_clear();
    hd_enter(&frame, rt, HD_IN_BODY, &call);
    int returned = task->codelet->cpu(&call);
    hd_leave(&frame);
    HD_TRACE_TIME(rt, task, end);
    hd_body_over(s, task, hd_body_status(rt, task, returned));
}

static int removal_status(heddle_runtime *rt, hd_task *task)
{
    char label[HD_LABEL_SIZE];
    int doom = hd_load(task->doom, relaxed);
    const hd_datum *failed = hd_failed_input(task);
    if (!failed && task->slot_count == 1 && hd_load(task->slots[0].as.datum->failed, relaxed))
        failed = task->slots[0].as.datum;
    if (!doom && !failed)
        return 0;
    return heddle_fail(doom ? doom : HEDDLE_SKIPPED, "%s %s",
                       hd_store_label(&rt->store, failed ? failed : task->slots[0].as.datum, label),
                       doom && doom != HEDDLE_SKIPPED ? "could not be brought home" : "is marked failed");
}

static void act(heddle_sched *s, hd_task *task)
{
    int status = 0;
    switch (hd_task_role(task)) {
    case HD_ACQUIRE:
        hd_grant(s, task, 0);
        return;
    case HD_RETILE:
        hd_pass_on_failure(task);
        hd_store_retile(&s->rt->store, task->slots, task->slot_count, HEDDLE_HOST, NULL, 0);
        break;
    case HD_REMOVE:
        status = removal_status(s->rt, task);
        break;
    case HD_SETTLE:
        hd_heal_outputs(task);
        break;
    default:
        run_prompt(s, task);
        return;
    }
    hd_end(s, task, status);
}

void hd_serve(heddle_sched *s, hd_task *task)
{
    heddle_runtime *rt = s->rt;
    bool acquires = hd_task_role(task) == HD_ACQUIRE, may_fail = acquires || !hd_task_is_internal(task);
    if (hd_task_role(task) == HD_PREFETCH) {
        hd_store_want(&rt->store, task->slots[0].as.datum, memory_of(task));
        hd_end(s, task, 0);
        return;
    }
    int doom = may_fail ? hd_load(task->doom, relaxed) : 0;
    if (may_fail && !doom && hd_failed_input(task))
        doom = HEDDLE_SKIPPED;
    task->queue = rt->worker_count;
    int status = doom ? doom : needs_store(rt, task) ? hd_claim_in(s, task, memory_of(task)) : 0;
    while (status > 0 && !may_fail) {
        settle_for_less(s, task, status);
        status = hd_claim_in(s, task, memory_of(task));
    }
    if (!status && may_fail && hd_failed_input(task)) /* its device was lost since the look above */
        status = doom = HEDDLE_SKIPPED;
    if (!status) {
        act(s, task);
    } else if (status == HD_WAIT && s->worker == hd_steward(rt)) {
        hd_keep_staged(s->worker, task);
    } else if (status == HD_WAIT) {
        hd_send_to(s, task, hd_steward(rt));
    } else if (acquires) {
        hd_grant(s, task, status);
    } else if (status != HD_EXCLUDED) {
        if (doom)
            hd_report_doom(rt, task, status);
        else
            hd_report(rt, task, status);
        hd_end(s, task, status);
    }
}
