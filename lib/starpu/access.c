#include "access.h"

#include "codelets.h"
#include "datum.h"
#include "launch.h"

static const heddle_codelet on_host =
    HEDDLE_CODELET(.name = "starpu: to the host", .cpu = hd_sp_nothing, .flags = HEDDLE_PROMPT);

void hd_sp_end_sharing(hd_sp_handle *handle)
{
    hd_sp_handle *original = handle->original ? handle->original : handle;
    if (original->duplicate)
        original->duplicate->original = NULL;
    original->duplicate = NULL;
}

static void set_value(hd_sp_handle *handle, enum hd_sp_value value)
{
    handle->value = value;
    if (value != HD_SP_WHOLE_VALUE)
        hd_set(handle->plain, false, relaxed);
}

/* Changes each value that is `from` in a tree, but for one plan's children. `from` may be -1 for any. */
static void set_values(hd_sp_handle *handle, int from, enum hd_sp_value to, const hd_sp_plan *except)
{
    if (from < 0 || (int)handle->value == from)
        set_value(handle, to);
    for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next)
        for (unsigned i = 0; plan != except && i < plan->count; i++)
            set_values(plan->children[i], from, to, NULL);
}

/* The relatives that may overlap it now have a part, if they had the opposite. */
static void note_value(hd_sp_handle *handle, enum hd_sp_value value)
{
    if (handle->value == value)
        return;
    set_values(handle, -1, value, NULL);
    for (; handle->plan; handle = handle->plan->parent) {
        hd_sp_plan *plan = handle->plan;
        hd_sp_handle *parent = plan->parent;
        if (parent->value != HD_SP_PART_VALUE || parent->written != plan)
            plan->spread = 0;
        if (!(plan->spread >> value & 1)) /* once for all its children, or the cost would be a product */
            set_values(parent, HD_SP_WHOLE_VALUE - (int)value, HD_SP_PART_VALUE, plan);
        plan->spread |= 1U << value;
        parent->written = plan;
    }
}

/* Submits one of a datum's own codelets, which writes `target` or combines `source` into it. */
static void run(struct starpu_codelet *codelet, void *arg, hd_sp_handle *target, hd_sp_handle *source)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = arg;
    task->nbuffers = source ? 2 : 1;
    task->handles[0] = target;
    task->handles[1] = source;
    task->modes[0] = source ? STARPU_RW : STARPU_W;
    task->modes[1] = STARPU_R;
    task->dyn_modes = memcpy(hd_sp_resize(NULL, sizeof task->modes), task->modes, sizeof task->modes);
    hd_sp_placement placement;
    if (!hd_sp_place(task, &placement))
        hd_sp_die("no worker can run the reduction's codelets of datum '%s'", hd_sp_name_of(target));
    heddle_arg args[HD_SP_MOST_EXTRAS + 3];
    args[1] = source ? heddle_update(hd_sp_datum(target)) : heddle_write(hd_sp_datum(target));
    args[2] = source ? heddle_read(hd_sp_datum(source)) : (heddle_arg){0};
    hd_sp_send(task, &placement, args, 3);
    note_value(target, HD_SP_WHOLE_VALUE);
}

static void initialise(hd_sp_handle *handle, hd_sp_handle *target)
{
    if (!handle->reduction.initialise)
        hd_sp_die("datum '%s' is read, but it was never written, or was invalidated", hd_sp_name_of(handle));
    run(handle->reduction.initialise, handle->reduction.initialise_arg, target, NULL);
}

static void complete(hd_sp_handle *handle);

static void initialise_children(const hd_sp_plan *plan)
{
    for (unsigned i = 0; i < plan->count; i++)
        if (plan->children[i]->reduction.initialise)
            complete(plan->children[i]);
}

/* StarPU reads a parent of which only some children were written. The rest are initialised, or undefined. */
static void complete(hd_sp_handle *handle)
{
    static const heddle_codelet undefined = HEDDLE_CODELET(.name = "starpu: undefined", .cpu = hd_sp_nothing,
                                                           .cuda = hd_sp_nothing, .opencl = hd_sp_nothing);
    if (handle->value == HD_SP_NO_VALUE)
        initialise(handle, handle);
    if (handle->value == HD_SP_WHOLE_VALUE)
        return;
    if (handle->written && !handle->written->aliased)
        initialise_children(handle->written);
    hd_sp_handle *whole = handle;
    while (whole->is_slice)
        whole = hd_sp_parent(whole);
    if (whole->is_array)
        hd_sp_check(heddle_set_initialiser(hd_sp.rt, hd_sp_datum(whole), &undefined));
    note_value(handle, HD_SP_WHOLE_VALUE);
}

/* A prefetch could otherwise still be reading an idle datum's home while its alias is written. */
static bool forgets_when_idle(const hd_sp_handle *handle)
{
    return hd_sp.has_devices && !handle->is_slice;
}

/* Aliased children lie in the parent's host memory, so a task there that names them all moves the value. */
static void join(hd_sp_plan *plan, heddle_arg of_parent, heddle_arg (*of_child)(heddle_data))
{
    heddle_arg *args = hd_sp_resize(NULL, (plan->count + 1) * sizeof *args);
    args[0] = of_parent;
    for (unsigned i = 0; i < plan->count; i++)
        args[i + 1] = of_child(hd_sp_datum(plan->children[i]));
    hd_sp_check(heddle_submit(hd_sp.rt, &on_host, args, plan->count + 1));
    free(args);
}

static void forget(const hd_sp_handle *idle)
{
    if (forgets_when_idle(idle))
        hd_sp_check(heddle_discard(hd_sp.rt, idle->data));
}

/* Gives the children the value. If they are to be written, the parent's readers end first. */
static void open_plan(hd_sp_plan *plan, bool writes)
{
    hd_sp_handle *parent = plan->parent;
    bool is_blank = parent->value == HD_SP_NO_VALUE;
    if (!is_blank)
        complete(parent);
    heddle_data whole = hd_sp_datum(parent);
    join(plan,
         (is_blank ? heddle_write
          : writes ? heddle_update
                   : heddle_read)(whole),
         plan->is_open ? heddle_read : heddle_write);
    plan->is_open = true;
    if (writes) {
        forget(parent);
        parent->active = plan;
    }
}

/* Gives the parent the value. If it is to be written, the children's readers end first, and they lose it. */
static void collect_plan(hd_sp_plan *plan, bool writes)
{
    hd_sp_handle *parent = plan->parent;
    if (parent->value == HD_SP_PART_VALUE && parent->active == plan)
        initialise_children(plan);
    join(plan, (forgets_when_idle(parent) ? heddle_write : heddle_update)(hd_sp_datum(parent)),
         writes ? heddle_update : heddle_read);
    for (unsigned i = 0; writes && i < plan->count; i++)
        forget(plan->children[i]);
    plan->is_open = !writes;
    parent->active = NULL;
}

static void gather(hd_sp_handle *handle, const hd_sp_plan *except, bool writes)
{
    if (!handle->root->aliased_plans)
        return;
    writes |= handle->value == HD_SP_NO_VALUE; /* it may be initialised */
    for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next) {
        if (plan == except || (plan->aliased && !(writes ? plan->is_open : plan == handle->active)))
            continue;
        for (unsigned i = 0; i < plan->count; i++)
            gather(plan->children[i], NULL, writes);
        if (plan->aliased)
            collect_plan(plan, writes);
    }
}

static void reach(hd_sp_handle *handle, bool writes)
{
    hd_sp_plan *plan = handle->plan;
    if (!plan)
        return;
    hd_sp_handle *parent = plan->parent;
    reach(parent, writes);
    gather(parent, plan, writes);
    /* Only the plan that was written knows which elements still need their first value. */
    if (parent->value == HD_SP_PART_VALUE && parent->written != plan && parent->reduction.initialise)
        complete(parent);
    if (plan->aliased && (writes ? parent->active != plan : !plan->is_open))
        open_plan(plan, writes);
}

static void write_through(hd_sp_handle *handle)
{
    if (handle->write_through & 1)
        hd_sp_check(HEDDLE_SUBMIT(hd_sp.rt, &on_host, heddle_read(handle->data)));
    for (unsigned node = 1; node < starpu_memory_nodes_get_count(); node++)
        if (handle->write_through >> node & 1)
            hd_sp_check(heddle_prefetch(hd_sp.rt, handle->data, hd_sp_memory_of((int)node)));
}

/* The partial results are combined as a tree, and then into the datum. */
static void close_reduction(hd_sp_handle *handle)
{
    hd_sp_reduction *reduction = &handle->reduction;
    size_t used = STARPU_MIN(reduction->contributions, (size_t)hd_sp.worker_count);
    reduction->contributions = 0;
    for (size_t step = 1; step < used; step *= 2)
        for (size_t i = 0; i + step < used; i += 2 * step)
            run(reduction->combine, reduction->combine_arg, reduction->partials[i],
                reduction->partials[i + step]);
    reach(handle, true);
    gather(handle, NULL, true);
    complete(handle);
    run(reduction->combine, reduction->combine_arg, handle, reduction->partials[0]);
    write_through(handle);
    for (size_t i = 0; i < used; i++)
        hd_sp_retire(reduction->partials[i], (heddle_task){0});
    hd_subtract(handle->root->detours, 1, relaxed);
}

static void close_tree(hd_sp_handle *handle, const hd_sp_plan *except)
{
    if (handle->reduction.contributions)
        close_reduction(handle);
    for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next)
        while (plan != except && plan->reducing.first) {
            hd_sp_handle *child = hd_container(plan->reducing.first, hd_sp_handle, reduction.link);
            hd_list_remove(&plan->reducing, &child->reduction.link);
            close_tree(child, NULL);
        }
}

/* All of a datum's family may overlap it, except the other children of the plans that it lies in. */
static void close_reductions(hd_sp_handle *handle)
{
    for (const hd_sp_plan *from = NULL; handle; from = handle->plan, handle = hd_sp_parent(handle))
        close_tree(handle, from);
}

static void open_reduction(hd_sp_handle *handle)
{
    close_reductions(handle);
    hd_add(handle->root->detours, 1, relaxed);
    for (; handle->plan; handle = handle->plan->parent)
        if (!hd_list_has(&handle->plan->reducing, &handle->reduction.link))
            hd_list_append(&handle->plan->reducing, &handle->reduction.link);
}

static heddle_arg contribute(hd_sp_handle *handle)
{
    hd_sp_reduction *reduction = &handle->reduction;
    size_t width = (size_t)hd_sp.worker_count, turn = reduction->contributions;
    if (!reduction->combine || !reduction->initialise)
        hd_sp_die("datum '%s' is reduced into: call starpu_data_set_reduction_methods() first",
                  hd_sp_name_of(handle));
    if (!turn)
        open_reduction(handle);
    if (!reduction->partials)
        reduction->partials = hd_sp_zeros(width * sizeof *reduction->partials);
    if (turn < width) {
        starpu_data_register_same(&reduction->partials[turn], handle);
        reduction->partials[turn]->is_array = handle->is_array;
        initialise(handle, reduction->partials[turn]);
    }
    return heddle_commute(reduction->partials[reduction->contributions++ % width]->data);
}

static heddle_arg scratch(hd_sp_handle *handle)
{
    if (!handle->is_array && !handle->workspace) {
        starpu_data_register_same(&handle->workspace, handle);
        handle->workspace->is_workspace = true;
        handle->workspace->stands_for = hd_sp_ref(handle); /* which its tasks name */
        handle->workspace->is_array = false;
    }
    heddle_data data = hd_sp_datum(handle->workspace ? handle->workspace : handle);
    hd_set(handle->has_scratch, true, release);
    return heddle_scratch(data);
}

static void settle(hd_sp_handle *handle, bool writes)
{
    close_reductions(handle);
    writes |= handle->value == HD_SP_NO_VALUE; /* it may be initialised */
    reach(handle, writes);
    gather(handle, NULL, writes);
}

void hd_sp_settle(hd_sp_handle *handle)
{
    settle(handle, true);
}

bool hd_sp_is_settled(const hd_sp_handle *handle, int mode)
{
    if (mode & (STARPU_SCRATCH | STARPU_REDUX))
        return true;
    for (const hd_sp_plan *from = NULL; handle; from = handle->plan, handle = hd_sp_parent(handle))
        for (const hd_sp_plan *plan = handle->plans; plan; plan = plan->next) {
            bool is_active = plan == handle->active;
            if (plan->aliased && (plan == from ? !(mode & STARPU_W ? is_active : plan->is_open)
                                               : (mode & STARPU_W ? plan->is_open : is_active)))
                return false;
        }
    return true;
}

heddle_arg hd_sp_access(hd_sp_handle *handle, int mode, bool keeps)
{
    if (mode & STARPU_SCRATCH)
        return scratch(handle);
    if (mode & (STARPU_W | STARPU_REDUX))
        hd_sp_end_sharing(handle->root);
    if (mode & STARPU_REDUX)
        return contribute(handle);
    settle(handle, mode & STARPU_W);
    hd_sp_datum(handle);
    if (!(mode & STARPU_R) && mode & STARPU_W &&
        (handle->value == HD_SP_NO_VALUE || (!keeps && handle->value == HD_SP_PART_VALUE)))
        return heddle_write(handle->data);
    complete(handle);
    return hd_sp_plain_access(handle, mode, keeps);
}

void hd_sp_accessed(hd_sp_handle *handle, int mode)
{
    if (mode & (STARPU_SCRATCH | STARPU_REDUX))
        return;
    note_value(handle, HD_SP_WHOLE_VALUE);
    if (!handle->write_through)
        hd_set(handle->plain, !handle->duplicate, release);
    else if (mode & STARPU_W)
        write_through(handle);
}

/* A child's elements may be another child's too, so Heddle forgets only a whole family's value. */
void hd_sp_invalidate(hd_sp_handle *handle)
{
    hd_sp_end_sharing(handle->root);
    hd_sp_settle(handle);
    if (!handle->plan && (handle->data.serial || handle->home >= 0))
        hd_sp_check(heddle_discard(hd_sp.rt, hd_sp_datum(handle)));
    note_value(handle, HD_SP_NO_VALUE);
}

void hd_sp_write_back(hd_sp_handle *handle)
{
    settle(handle, false);
    if (handle->home != HEDDLE_HOST || !hd_sp.has_devices)
        return;
    if (handle->value == HD_SP_WHOLE_VALUE)
        hd_sp_check(HEDDLE_SUBMIT(hd_sp.rt, &on_host, heddle_read(hd_sp_datum(handle))));
    for (unsigned i = 0; handle->value == HD_SP_PART_VALUE && handle->written && i < handle->written->count;
         i++)
        hd_sp_write_back(handle->written->children[i]);
}

void hd_sp_after_tasks(hd_sp_handle *handle, heddle_end_callback ended, void *user)
{
    hd_sp_settle(handle);
    bool is_blank = handle->value == HD_SP_NO_VALUE;
    if (!is_blank)
        complete(handle);
    hd_sp_check(HEDDLE_SUBMIT(hd_sp.rt, &on_host,
                              (is_blank ? heddle_write : heddle_update)(hd_sp_datum(handle)),
                              heddle_on_end(ended, user)));
}

typedef struct retirement {
    hd_sp_handle *handle;
    hd_sp_plan *plan;
    heddle_task event;
} retirement;

static void free_plan(hd_sp_plan *plan)
{
    for (unsigned i = 0; i < plan->count; i++) {
        for (hd_sp_plan *inner = plan->children[i]->plans, *next; inner; inner = next) {
            next = inner->next;
            free_plan(inner);
        }
        hd_sp_unref(plan->children[i]);
    }
    free(plan);
}

static void retired(int status, void *user)
{
    retirement *r = user;
    hd_sp_check_outcome(status, "an unregistration");
    for (hd_sp_plan *plan = r->plan, *next; plan; plan = next) {
        next = plan->next;
        free_plan(plan);
    }
    hd_sp_unref(r->handle);
    if (r->event.serial)
        hd_sp_signal(r->event);
    free(r);
}

static retirement *retirement_of(hd_sp_handle *handle, hd_sp_plan *plans, heddle_task event)
{
    retirement *r = hd_sp_resize(NULL, sizeof *r);
    *r = (retirement){handle, plans, event};
    return r;
}

static void unregister_parts(hd_sp_handle *handle);

/* Unregisters what a plan's children have in Heddle. Their handles last until the parent's tasks end. */
static void unregister_children(hd_sp_plan *plan)
{
    for (unsigned i = 0; i < plan->count; i++) {
        hd_sp_handle *child = plan->children[i];
        unregister_parts(child);
        if (!child->is_slice && child->data.serial)
            hd_sp_end_datum(child, retired, retirement_of(hd_sp_ref(child), NULL, (heddle_task){0}));
    }
    hd_subtract(plan->parent->root->detours, plan->aliased, relaxed);
    plan->parent->root->aliased_plans -= plan->aliased;
}

static void unregister_parts(hd_sp_handle *handle)
{
    if (handle->workspace)
        hd_sp_retire(handle->workspace, (heddle_task){0});
    for (hd_sp_plan *plan = handle->plans; plan; plan = plan->next)
        unregister_children(plan);
}

void hd_sp_retire(hd_sp_handle *handle, heddle_task event)
{
    hd_sp_end_sharing(handle);
    hd_sp_settle(handle);
    unregister_parts(handle);
    retirement *r = retirement_of(handle, handle->plans, event);
    if (handle->data.serial)
        hd_sp_end_datum(handle, retired, r);
    else
        hd_sp_check(HEDDLE_SUBMIT(hd_sp.rt, &on_host, heddle_on_end(retired, r)));
}

/* Heddle sends a result home early only if no task will change it, and the task that gathers the children
 * counts as one that does. Without this hint they would all cross the link after the last had been computed.
 */
static void send_children_home(const hd_sp_plan *plan)
{
    for (unsigned i = 0; plan && !plan->aliased && i < plan->count; i++) {
        const hd_sp_handle *child = plan->children[i];
        if (child->plans)
            for (const hd_sp_plan *inner = child->plans; inner; inner = inner->next)
                send_children_home(inner);
        else if (child->data.serial && child->value == HD_SP_WHOLE_VALUE)
            hd_sp_check(heddle_prefetch(hd_sp.rt, child->data, HEDDLE_HOST));
    }
}

void hd_sp_retire_plan(hd_sp_plan *plan, heddle_task event)
{
    hd_sp_handle *parent = plan->parent;
    hd_sp_settle(parent);
    if (hd_sp.has_devices)
        send_children_home(plan);
    if (parent->value == HD_SP_PART_VALUE)
        complete(parent);
    for (hd_sp_plan **link = &parent->plans; *link;)
        if (*link == plan)
            *link = plan->next;
        else
            link = &(*link)->next;
    plan->next = NULL;
    if (parent->written == plan)
        parent->written = NULL;
    unregister_children(plan);
    hd_sp_after_tasks(parent, retired, retirement_of(hd_sp_ref(parent), plan, event));
}
