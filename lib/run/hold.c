#include "run/hold.h"

#include "dispatch/failure.h"
#include "dispatch/wake.h"
#include "run/end.h"

void hd_free_hold(hd_hold *hold)
{
    free(hold->entry);
    free(hold);
}

void hd_forget_hold(hd_runtime *rt, hd_hold *hold)
{
    hd_lock_take(&rt->holds_lock);
    hd_list_remove(&rt->holds, &hold->link);
    hd_unlock(&rt->holds_lock);
    hd_free_hold(hold);
}

/* Later readers were accepted because this acquire was to write a value. */
static void fail_unwritten(hd_runtime *rt, hd_task *task)
{
    hd_store_set_cause(&rt->store, task->slots[0].as.datum, heddle_error());
    hd_fail_outputs(rt, task);
}

bool hd_start_acquire(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    hd_hold *hold = task->extras.user;
    hd_lock_take(&rt->holds_lock);
    bool abandoned = hold->abandoned;
    if (hold->started && !abandoned)
        *hold->started = true;
    hd_unlock(&rt->holds_lock);
    if (!abandoned)
        return true;
    hd_scope *scope = hd_scope_of(&rt->graph.scopes, task);
    if (!hold->had_value) {
        heddle_fail(HEDDLE_TIMED_OUT, "the acquire that was to write it timed out");
        fail_unwritten(rt, task);
    }
    hd_forget_hold(rt, hold);
    hd_subtract(hd_node_of(task->slots[0].as.datum)->abandoned, 1, seq_cst);
    hd_ring_waiters(rt);
    hd_end(s, task, 0);
    hd_count_ended(s, scope, true);
    return false;
}

static void refuse(hd_runtime *rt, hd_task *task, int status)
{
    char label[HD_LABEL_SIZE];
    if (status == HEDDLE_SKIPPED)
        hd_explain_skip(rt, task);
    hd_fail_within(status, "%s cannot be acquired",
                   hd_store_label(&rt->store, task->slots[0].as.datum, label));
    /* A value that only could not be fetched is intact. */
    if (task->slots[0].mode == HD_WRITE)
        fail_unwritten(rt, task);
    else if (status == HEDDLE_SKIPPED)
        hd_fail_outputs(rt, task);
    hd_forget_hold(rt, task->extras.user);
}

/* From the end of this on, any thread may release the task. */
static heddle_view give(hd_runtime *rt, hd_task *task)
{
    hd_hold *hold = task->extras.user;
    hd_datum *datum = task->slots[0].as.datum;
    /* The new holder may be another thread, or MPI, and neither is ordered with a default stream. */
    hd_device *device = rt->store.memories[task->extras.memory].device;
    if (device && device->driver->await_program)
        device->driver->await_program(device);
    hd_heal_outputs(rt, task);
    heddle_view view = hd_slot_view(&rt->store, task->slots, task->extras.memory);
    hd_lock_take(&rt->holds_lock);
    hold->task = task;
    hd_list_append(&hd_node_of(datum)->holds, &hold->on_node);
    if (hold->entry) {
        hd_box_set *held = &hd_node_of(datum->root)->held;
        *held = (hd_box_set){held->top, hd_box_of(datum)->rank, sizeof hold};
        hd_box_set_insert(held, hold->entry);
    }
    hd_add(rt->lingering, 1, relaxed);
    hd_add(rt->granting, 1, relaxed);
    hd_unlock(&rt->holds_lock);
    return view;
}

void hd_grant(heddle_sched *s, hd_task *task, int status)
{
    hd_runtime *rt = s->rt;
    const hd_hold *hold = task->extras.user, copy = {.granted = hold->granted, .user = hold->user};
    hd_scope *scope = hd_scope_of(&rt->graph.scopes, task);
    uint16_t thread = task->thread;
    heddle_view view = {0};
    if (status)
        refuse(rt, task, status);
    else
        view = give(rt, task);
    hd_frame frame;
    hd_enter_callback(s, &frame, thread);
    copy.granted(status, view, copy.user);
    hd_leave(s, &frame);
    if (status)
        hd_end(s, task, status);
    else
        hd_subtract(rt->granting, 1, release);
    hd_count_ended(s, scope, true);
}
