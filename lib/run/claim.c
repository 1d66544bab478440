#include "run/claim.h"

#include "dispatch/push.h"

static void requeue_all(heddle_sched *s, hd_list *woken)
{
    while (woken->first) {
        hd_task *task = hd_task_of_link(woken->first);
        hd_list_remove(woken, woken->first);
        hd_requeue(s, task);
    }
}

static void set_up_claim(hd_runtime *rt, hd_task *task)
{
    bool checked = rt->options.check && hd_task_role(task) == HD_JOB && !(task->flags & HD_IS_CHILD);
    task->claim = (hd_claim){.slots = task->slots,
                             .count = task->slot_count,
                             .futures = task->flags & HD_HAS_FUTURES ? task->claim.futures : NULL,
                             .serial = hd_task_is_internal(task) ? UINT64_MAX : hd_task_serial(task),
                             .keeps_blocks = task->flags & HD_IS_CHILD || hd_task_extras(task)->learn,
                             /* In check mode readers take turns, so that the one who writes is known. */
                             .exclusive_modes = checked ? HD_READ : HD_COMMUTE};
    task->claiming = true;
}

/* Nothing can move, and this task is to fail so that the others can. */
static bool is_deadlock_victim(hd_runtime *rt, const hd_task *task)
{
    int who = hd_load(rt->deadlock_victim, seq_cst);
    return who && (who == HD_ANY_TASK || task->flags & HD_IS_CHILD) &&
           hd_replace(rt->deadlock_victim, &who, HD_NOBODY, relaxed, relaxed);
}

int hd_claim_in(heddle_sched *s, hd_task *task, int memory, hd_parcel *parcel)
{
    hd_list woken = {0};
    if (!task->claiming)
        set_up_claim(s->rt, task);
    task->claim.memory = memory;
    task->claim.early = task->early;
    int status = hd_store_claim(&s->rt->store, &task->claim, &woken, parcel);
    requeue_all(s, &woken);
    if (status == HD_WAIT && hd_unlikely(is_deadlock_victim(s->rt, task)))
        return heddle_fail(
            HEDDLE_NO_MEMORY,
            "there is no room for its data in %s: parents hold the memory until their children end",
            s->rt->store.memories[memory].info.name);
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
