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

/* What overlaps an argument that the task writes may change. */
static bool is_read_only(const hd_task *task, const hd_slot *slot)
{
    if (slot->mode != HD_READ)
        return false;
    for (const hd_slot *other = task->slots;
         hd_directory_of(slot->as.datum) && other < task->slots + task->slot_count; other++)
        if (other->mode & HD_WRITE && hd_data_overlap(other->as.datum, slot->as.datum))
            return false;
    return true;
}

int hd_check_before(hd_runtime *rt, hd_task *task, int memory)
{
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        uint64_t sum = 0;
        int status = is_read_only(task, slot)
                         ? hd_store_checksum(&rt->store, slot->as.datum, hd_slot_replica(slot, memory), &sum)
                         : 0;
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
        if (!is_read_only(task, slot))
            continue;
        uint64_t sum;
        int status = hd_store_checksum(&rt->store, slot->as.datum, hd_slot_replica(slot, memory), &sum);
        if (status)
            return hd_report(rt, task, status);
        if (slot->checksum == (uint32_t)(sum ^ sum >> 32))
            continue;
        heddle_fail(HEDDLE_FAILED, "it wrote to argument %d, %s, which it declared read-only",
                    (int)(slot - task->slots), hd_store_label(&rt->store, slot->as.datum, label));
        hd_report(rt, task, HEDDLE_FAILED);
        hd_store_set_cause(&rt->store, slot->as.datum, heddle_error());
        hd_store_fail(&rt->store, slot->as.datum);
        return HEDDLE_FAILED;
    }
    return 0;
}
