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

static hd_sp_hold *new_hold(size_t claims)
{
    hd_add(hd_sp_holds, 1, relaxed);
    return hd_sp_zeros(sizeof(hd_sp_hold) + claims * sizeof(hd_sp_claim));
}

static void add_claim(hd_sp_hold *hold, hd_list *list, hd_sp_handle *kept)
{
    hd_sp_claim *added = &hold->claims[hold->count++];
    *added = (hd_sp_claim){.list = list, .hold = hold, .handle = kept};
    hd_list_append(list, &added->link);
}

/* For claims that a later one stands for. */
static void drop_claims(hd_list *claims)
{
    for (hd_link *link = claims->first; link; link = link->next)
        hd_container(link, hd_sp_claim, link)->list = NULL;
    *claims = (hd_list){0};
}

static void connect_all(hd_sp_gate *gate, const hd_list *claims)
{
    for (hd_link *link = claims->first; link; link = link->next)
        hd_sp_connect(&hd_container(link, hd_sp_claim, link)->hold->issued, gate);
}

static void end_merger(hd_sp_step *step)
{
    free(step);
}

/* Puts one empty step in the place of many, or m followers of n claims would need m times n edges. */
static void merge(hd_list *claims)
{
    hd_sp_step *step = hd_sp_resize(NULL, sizeof *step);
    *step = (hd_sp_step){.issue = end_merger,
                         .gate.opened = hd_sp_step_opened,
                         .hold = new_hold(1),
                         .waiting = true,
                         .is_merger = true};
    connect_all(&step->gate, claims);
    drop_claims(claims);
    add_claim(step->hold, claims, NULL);
}

static void follow_all(hd_sp_gate *gate, hd_list *claims)
{
    enum { MOST_EDGES = 4 };
    const hd_link *beyond = claims->first;
    for (int i = 0; beyond && i < MOST_EDGES; i++)
        beyond = beyond->next;
    if (beyond && gate->opened) /* a probe leaves nothing behind */
        merge(claims);
    connect_all(gate, claims);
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

static void follow_plan(hd_sp_gate *gate, hd_sp_plan *plan, enum hd_sp_sort sort)
{
    follow_all(gate, &plan->writes);
    if (sort != HD_SP_READS)
        follow_all(gate, &plan->reads);
    if (sort == HD_SP_BARRIER)
        follow_all(gate, &plan->unordered);
}

/* All of a datum's family may overlap it, except the other children of the plans that it lies in. */
static void follow(hd_sp_gate *gate, hd_sp_use use)
{
    const hd_sp_plan *from = NULL;
    for (hd_sp_handle *handle = use.handle; handle && use.sort != HD_SP_UNORDERED;
         handle = hd_sp_parent(handle)) {
        follow_one(gate, handle, use.sort);
        for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next)
            if (plan != from)
                follow_plan(gate, plan, use.sort);
        from = handle->plan;
    }
}

/* A use has a claim in its datum's queue, and one in each plan that the datum lies in. */
static size_t count_claims(const hd_sp_use *uses, size_t count)
{
    size_t claims = 0;
    for (size_t i = 0; i < count; i++)
        for (const hd_sp_handle *handle = uses[i].handle; handle; handle = hd_sp_parent(handle))
            claims++;
    return claims;
}

static void claim(hd_sp_hold *hold, hd_sp_use use)
{
    hd_sp_queue *queue = &use.handle->queue;
    bool is_ordered = use.sort != HD_SP_UNORDERED;
    if (is_ordered && !joins(queue, use.sort)) {
        queue->latest = !queue->latest;
        queue->sort = (int)use.sort;
        drop_claims(&queue->groups[queue->latest]);
    }
    add_claim(hold, is_ordered ? &queue->groups[queue->latest] : &queue->unordered, hd_sp_ref(use.handle));
    for (hd_sp_plan *plan = use.handle->plan; plan; plan = plan->parent->plan)
        add_claim(hold,
                  !is_ordered               ? &plan->unordered
                  : use.sort == HD_SP_READS ? &plan->reads
                                            : &plan->writes,
                  NULL);
    for (hd_sp_plan *plan = use.handle->plans; plan && use.sort == HD_SP_BARRIER; plan = plan->next) {
        drop_claims(&plan->reads);
        drop_claims(&plan->writes);
    }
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
    if (count)
        step->hold = new_hold(count_claims(uses, count));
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
