#include "order.h"

#include "handle.h"

hd_sp_use hd_sp_use_of(starpu_data_handle_t handle, int mode, bool sequential)
{
    if (!sequential || !hd_load(handle->sequential, relaxed) || mode & STARPU_SCRATCH)
        return (hd_sp_use){handle, HD_SP_UNORDERED};
    return (hd_sp_use){handle, mode & STARPU_REDUX     ? HD_SP_REDUCES
                               : !(mode & STARPU_W)    ? HD_SP_READS
                               : mode & STARPU_COMMUTE ? HD_SP_COMMUTES
                                                       : HD_SP_WRITES};
}

static void follow_all(hd_sp_gate *gate, const hd_list *claims)
{
    for (hd_link *link = claims->first; link; link = link->next)
        hd_sp_connect(&hd_container(link, hd_sp_claim, link)->hold->issued, gate);
}

static bool joins(const hd_sp_queue *queue, enum hd_sp_sort sort)
{
    return sort < HD_SP_WRITES && (int)sort == queue->sort;
}

static void follow_one(hd_sp_gate *gate, hd_sp_handle *handle, enum hd_sp_sort sort)
{
    hd_sp_queue *queue = &handle->queue;
    follow_all(gate, &queue->groups[joins(queue, sort) ? !queue->latest : queue->latest]);
    if (sort == HD_SP_BARRIER)
        follow_all(gate, &queue->unordered);
}

static void follow_tree(hd_sp_gate *gate, hd_sp_handle *handle, enum hd_sp_sort sort,
                        const hd_sp_plan *except)
{
    follow_one(gate, handle, sort);
    for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next)
        for (unsigned i = 0; plan != except && i < plan->count; i++)
            follow_tree(gate, plan->children[i], sort, NULL);
}

/* All of a datum's family may overlap it, except the other children of the plans that it lies in. */
static void follow(hd_sp_gate *gate, hd_sp_use use)
{
    const hd_sp_plan *from = NULL;
    for (hd_sp_handle *handle = use.handle; handle && use.sort != HD_SP_UNORDERED;
         handle = hd_sp_parent(handle)) {
        follow_tree(gate, handle, use.sort, from);
        from = handle->plan;
    }
}

static void claim(hd_sp_hold *hold, hd_sp_use use)
{
    hd_sp_queue *queue = &use.handle->queue;
    if (use.sort != HD_SP_UNORDERED && !joins(queue, use.sort)) {
        queue->latest = !queue->latest;
        queue->sort = (int)use.sort;
        hd_list *oldest = &queue->groups[queue->latest]; /* which the group after it stands for */
        for (hd_link *link = oldest->first; link; link = link->next)
            hd_container(link, hd_sp_claim, link)->list = NULL;
        *oldest = (hd_list){0};
    }
    hd_sp_claim *added = &hold->claims[hold->count++];
    added->list = use.sort == HD_SP_UNORDERED ? &queue->unordered : &queue->groups[queue->latest];
    added->hold = hold;
    added->handle = hd_sp_ref(use.handle);
    hd_list_append(added->list, &added->link);
}

void hd_sp_order(hd_sp_step *step, const hd_sp_use *uses, size_t count)
{
    step->gate.opened = hd_sp_step_opened;
    step->hold = NULL;
    for (size_t i = 0; i < count && hd_load(hd_sp_holds, relaxed); i++)
        follow(&step->gate, uses[i]);
    if (!step->gate.missing && !(step->tag_gate && step->tag_gate->missing) && !step->lingers) {
        hd_sp_pass(&step->gate);
        if (step->tag_gate)
            hd_sp_pass(step->tag_gate);
        hd_sp_unlock();
        step->issue(step);
        return;
    }
    if (count) {
        step->hold = hd_sp_zeros(sizeof *step->hold + count * sizeof *step->hold->claims);
        hd_add(hd_sp_holds, 1, relaxed);
    }
    for (size_t i = 0; i < count; i++)
        claim(step->hold, uses[i]);
    hd_sp_add_pending(1);
    step->waiting = true;
    hd_sp_try_step(step);
    hd_sp_unlock();
}

typedef struct ordered_call {
    hd_sp_step step;
    void (*function)(void *arg);
    max_align_t arg[];
} ordered_call;

static void call_locked(void *user)
{
    ordered_call *call = user;
    hd_sp_lock();
    call->function(call->arg);
    hd_sp_unlock();
    free(call);
}

static void issue_call(hd_sp_step *step)
{
    hd_sp_as_callback(call_locked, hd_container(step, ordered_call, step));
}

void hd_sp_in_order(hd_sp_use use, void (*function)(void *arg), const void *arg, size_t bytes)
{
    ordered_call *call = hd_sp_resize(NULL, sizeof *call + bytes);
    *call = (ordered_call){.step.issue = issue_call, .function = function};
    memcpy(call->arg, arg, bytes);
    hd_sp_lock();
    hd_sp_order(&call->step, &use, 1);
}

bool hd_sp_would_wait(hd_sp_use use)
{
    hd_sp_gate probe = {0};
    hd_sp_lock();
    follow(&probe, use);
    bool waits = probe.missing;
    hd_sp_drop_gate(&probe);
    hd_sp_unlock();
    return waits;
}
