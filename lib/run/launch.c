#include "run/launch.h"

#include "dispatch/failure.h"

int hd_explain_body(hd_runtime *rt, hd_task *task, int returned)
{
    if (hd_load(task->skip_status, relaxed) == HEDDLE_BAD_ARGUMENT)
        return HEDDLE_BAD_ARGUMENT; /* it misused its call, which was reported then */
    if (returned == HEDDLE_CANCELLED && hd_is_cancelled(rt, task)) {
        hd_report_skip(rt, task, returned);
        return returned;
    }
    return hd_report(rt, task, hd_adopt_status(returned, "its body returned"));
}

int hd_launch_retile(hd_worker *worker, hd_task *task, int lane)
{
    int status = hd_store_retile(&worker->rt->store, task->slots, task->slot_count, worker->info.memory,
                                 worker->device, HD_LANE_COMPUTE + lane);
    return status ? hd_report(worker->rt, task, status) : 0;
}

int hd_check_objects(hd_runtime *rt, hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        int status = slot->mode & HD_WRITE ? hd_store_check_object(&rt->store, slot->as.datum) : 0;
        if (status)
            return hd_report(rt, task, status);
    }
    return 0;
}

int hd_check_before(hd_runtime *rt, hd_task *task, int memory)
{
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        uint64_t sum = 0;
        int status =
            slot->mode == HD_READ ? hd_store_checksum(&rt->store, hd_slot_replica(slot, memory), &sum) : 0;
        if (status)
            return hd_report(rt, task, status);
        if (slot->mode == HD_READ)
            slot->checksum = (uint32_t)(sum ^ sum >> 32);
    }
    return 0;
}

int hd_check_after(hd_runtime *rt, hd_task *task, int memory)
{
    char label[HD_LABEL_SIZE];
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (slot->mode != HD_READ)
            continue;
        uint64_t sum;
        int status = hd_store_checksum(&rt->store, hd_slot_replica(slot, memory), &sum);
        if (status)
            return hd_report(rt, task, status);
        if (slot->checksum == (uint32_t)(sum ^ sum >> 32))
            continue;
        heddle_fail(HEDDLE_FAILED, "it wrote to argument %d, %s, which it declared read-only",
                    (int)(slot - task->slots), hd_store_label(&rt->store, slot->as.datum, label));
        hd_report(rt, task, HEDDLE_FAILED);
        hd_store_set_cause(&rt->store, slot->as.datum, heddle_error());
        hd_set(slot->as.datum->failed, true, relaxed);
        return HEDDLE_FAILED;
    }
    return 0;
}
