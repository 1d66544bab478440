/* Gets a task that a worker has taken its data, or decides that it must not run. */
#include "engine/engine.h"

const hd_datum *hd_failed_input(const hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & HD_READ && hd_load(slot->as.datum->failed, relaxed))
            return slot->as.datum;
    return NULL;
}

void hd_heal_outputs(const hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & HD_CHANGES && !(slot->mode & HD_READ) && hd_load(slot->as.datum->failed, relaxed))
            hd_store(slot->as.datum->failed, false, relaxed);
}

static void requeue_all(heddle_sched *s, hd_list *woken)
{
    while (woken->first) {
        hd_task *task = hd_task_of_link(woken->first);
        hd_list_remove(woken, woken->first);
        hd_requeue(s, task);
    }
}

static void set_up_claim(heddle_runtime *rt, hd_task *task)
{
    bool checked = rt->options.check && hd_task_role(task) == HD_JOB;
    task->claim = (hd_claim){.slots = task->slots,
                             .count = task->slot_count,
                             .futures = task->flags & HD_HAS_FUTURES ? task->claim.futures : NULL,
                             .serial = hd_task_is_internal(task) ? UINT64_MAX : hd_task_serial(task),
                             .keeps_blocks = hd_task_extras(task)->scope || task->flags & HD_FUSED,
                             /* In check mode readers take turns, so that the one who writes is known. */
                             .exclusive_modes = checked ? HD_READ : HD_COMMUTE};
    task->claiming = true;
}

int hd_claim_in(heddle_sched *s, hd_task *task, int memory)
{
    hd_list woken = {0};
    if (!task->claiming)
        set_up_claim(s->rt, task);
    task->claim.memory = memory;
    int status = hd_store_claim(&s->rt->store, &task->claim, &woken);
    requeue_all(s, &woken);
    return status;
}

void hd_unclaim(heddle_sched *s, hd_task *task)
{
    hd_list woken = {0};
    if (!task->claiming)
        set_up_claim(s->rt, task);
    hd_store_release(&s->rt->store, &task->claim, &woken);
    requeue_all(s, &woken);
}

static void count_staged(hd_worker *worker, const hd_task *task, int change)
{
    bool had_any = worker->staged_count;
    worker->staged_count += change;
    worker->starved_count += task->claim.stage == HD_UNCLAIMED ? change : 0;
    hd_store(worker->starved, worker->starved_count > 0, relaxed);
    if (had_any == (worker->staged_count > 0))
        return;
    hd_store(worker->awaits_data, !had_any, seq_cst);
    if (worker->role == HD_CPU_WORKER)
        hd_add(worker->rt->awaiting_data, change, seq_cst);
}

void hd_keep_staged(hd_worker *worker, hd_task *task)
{
    hd_list_append(&worker->staged, &task->claim.link);
    count_staged(worker, task, 1);
}

void hd_loosen_staged(hd_worker *worker, const hd_task *ancestor)
{
    for (hd_link *link = worker->staged.first; link; link = link->next) {
        hd_task *task = hd_task_of_link(link);
        if (task->claim.stage == HD_UNCLAIMED || hd_descends(task, ancestor))
            continue;
        count_staged(worker, task, -1);
        hd_unclaim(&worker->sched, task);
        count_staged(worker, task, 1);
    }
    hd_wake_now(&worker->sched);
}

static bool awaits_copy(const hd_task *task)
{
    hd_datum *awaited = task->claim.stage == HD_RESERVED ? task->claim.awaited : NULL;
    return awaited && hd_load(awaited->copies, acquire);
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

void hd_unstage(hd_worker *worker, const hd_task *ancestor, hd_list *retry)
{
    if (!hd_staged_may_move(worker))
        return;
    worker->store_epoch = hd_load(worker->rt->store.epoch, seq_cst);
    for (hd_link *link = worker->staged.first, *next; link; link = next) {
        hd_task *task = hd_task_of_link(link);
        next = link->next;
        if (awaits_copy(task) || (ancestor && !hd_descends(task, ancestor) &&
                                  !(hd_task_role(task) == HD_CHILD && task->extras.worker >= 0)))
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
    hd_store(task->state, HD_DEMOTED, relaxed);
    hd_advance(s, task, hd_task_count_down(task, 1));
}

static void give_up(hd_worker *worker, hd_task *task, int status, bool doomed)
{
    heddle_sched *s = &worker->sched;
    bool lost = hd_load(worker->lost, relaxed);
    if (task->early) {
        if (!doomed && status != HEDDLE_NO_MEMORY && !lost) /* a copy failed, and has said so only once */
            hd_store(task->doom, (uint8_t)hd_report(s->rt, task, status), relaxed);
        demote(s, task);
        return;
    }
    if (!doomed && worker->role == HD_DEVICE_WORKER &&
        (hd_task_is_internal(task) || lost || status == HEDDLE_NO_MEMORY)) {
        hd_unclaim(s, task);
        if (hd_task_is_internal(task)) {
            hd_send_to(s, task, hd_steward(s->rt));
            return;
        }
        if (worker->info.kind != HEDDLE_CPU && hd_send_elsewhere(s, task, worker, !lost))
            return;
    }
    if (doomed)
        hd_report_doom(s->rt, task, status);
    else
        hd_report(s->rt, task, status);
    hd_end(s, task, status);
}

static bool stage_slowly(hd_worker *worker, hd_task *task)
{
    heddle_runtime *rt = worker->rt;
    bool internal = hd_task_is_internal(task);
    if (task->claiming && task->claim.stage == HD_GRANTED)
        return true;
    int doom = hd_load(task->doom, relaxed);
    if (!doom && !internal && hd_failed_input(task))
        doom = HEDDLE_SKIPPED;
    if (doom && internal) {
        hd_store(task->doom, 0, relaxed);
        give_up(worker, task, doom, false);
        return false;
    }
    if (doom) {
        give_up(worker, task, doom, true);
        return false;
    }
    bool had_room = task->claiming && task->claim.stage != HD_UNCLAIMED;
    if (hd_unlikely(rt->trace) &&
        (!hd_task_trace(task)->taken ||
         (!had_room && task->flags & HD_NEEDS_CLAIM && !(task->flags & HD_HAS_FUTURES))))
        hd_mark_time(rt, &hd_task_trace(task)->taken);
    int status = hd_load(worker->lost, relaxed)
                     ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost", worker->info.name)
                     : hd_claim_in(&worker->sched, task, worker->info.memory);
    if (status == HD_EXCLUDED)
        return false;
    if (!had_room && task->claim.stage != HD_UNCLAIMED)
        HD_TRACE_TIME(rt, task, reserved);
    if (status == HD_WAIT)
        hd_keep_staged(worker, task);
    else if (status)
        give_up(worker, task, status, false);
    if (status)
        return false;
    if (!internal && hd_failed_input(task) && !task->early) { /* its device was lost since the look above */
        give_up(worker, task, HEDDLE_SKIPPED, true);
        return false;
    }
    HD_TRACE_TIME(rt, task, fetched);
    if (!task->early && !internal)
        hd_heal_outputs(task);
    return true;
}

bool hd_stage(hd_worker *worker, hd_task *task)
{
    bool simple = worker->info.memory == HEDDLE_HOST && !(task->flags & HD_NEEDS_CLAIM) && !task->claiming &&
                  !hd_load(task->doom, relaxed) && !worker->rt->options.check;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count && simple; slot++)
        simple = !slot->mode ||
                 !(hd_load(slot->as.datum->tracked, acquire) || hd_load(slot->as.datum->failed, relaxed));
    return hd_likely(simple) || stage_slowly(worker, task);
}

int hd_check_before(heddle_runtime *rt, hd_task *task, int memory)
{
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        uint64_t sum = 0;
        int status =
            slot->mode == HD_READ ? hd_store_checksum(&rt->store, hd_slot_replica(slot, memory), &sum) : 0;
        if (status)
            return hd_report(rt, task, status);
        if (slot->mode == HD_READ)
            slot->size = (uint32_t)(sum ^ sum >> 32);
    }
    return 0;
}

int hd_check_after(heddle_runtime *rt, hd_task *task, int memory)
{
    char label[HD_LABEL_SIZE];
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (slot->mode != HD_READ)
            continue;
        uint64_t sum;
        int status = hd_store_checksum(&rt->store, hd_slot_replica(slot, memory), &sum);
        if (!status && slot->size != (uint32_t)(sum ^ sum >> 32)) {
            hd_store(slot->as.datum->failed, true, relaxed);
            status =
                heddle_fail(HEDDLE_FAILED, "it wrote to argument %d, %s, which it declared read-only",
                            (int)(slot - task->slots), hd_store_label(&rt->store, slot->as.datum, label));
        }
        if (status)
            return hd_report(rt, task, status);
    }
    return 0;
}
