#include "api/acquire.h"

#include "api/block.h"
#include "run/handover.h"
#include "run/hold.h"

static bool is_mine(const hd_hold *hold)
{
    return !hold->abandoned && pthread_equal(hold->owner, pthread_self());
}

bool hd_thread_holds(hd_runtime *rt)
{
    bool found = false;
    hd_lock_take(&rt->holds_lock);
    for (hd_link *link = rt->holds.first; link && !found; link = link->next)
        found = is_mine(hd_container(link, hd_hold, link));
    hd_unlock(&rt->holds_lock);
    return found;
}

static bool blocks_caller(const hd_hold *hold, bool writes)
{
    return hold->task && hold->blocking && is_mine(hold) && (writes || hold->writes);
}

static const hd_hold *find_conflict_on(const hd_node *node, bool writes)
{
    for (hd_link *link = node->holds.first; link; link = link->next)
        if (blocks_caller(hd_container(link, hd_hold, on_node), writes))
            return hd_container(link, hd_hold, on_node);
    return NULL;
}

static const hd_hold *find_conflict(const hd_node *node, bool writes)
{
    const hd_node *root = hd_node_of(node->datum.root);
    const hd_hold *hold = find_conflict_on(node, writes);
    if (hold || !hd_directory_of(&node->datum) || (hold = find_conflict_on(root, writes)))
        return hold;
    HD_EACH_BOX (entry, &root->held, hd_box_of(&node->datum))
        if (blocks_caller(hd_entry_item(&root->held, entry), writes))
            return hd_entry_item(&root->held, entry);
    return NULL;
}

/* A program may acquire thousands of slices at once, so they are found by their boxes. */
static hd_hold *new_hold(hd_runtime *rt, heddle_data data, hd_hold wanted)
{
    const hd_node *node = hd_graph_node(&rt->graph, data);
    hd_hold *hold = malloc(sizeof *hold);
    if (hold)
        *hold = wanted;
    if (!hold || !node || !node->datum.parent || !node->datum.bytes)
        return hold;
    const hd_box *box = hd_box_of(&node->datum);
    if ((hold->entry = hd_box_set_make(&(hd_box_set){NULL, box->rank, sizeof hold}, box, &hold)))
        return hold;
    free(hold);
    return NULL;
}

int hd_check_not_held(hd_runtime *rt, heddle_data data, bool writes)
{
    char label[HD_LABEL_SIZE];
    const hd_node *node = hd_graph_node(&rt->graph, data);
    hd_lock_take(&rt->holds_lock);
    const hd_hold *hold = node ? find_conflict(node, writes) : NULL;
    if (hold)
        heddle_fail(HEDDLE_BAD_CONTEXT,
                    "this thread has acquired %s, and would wait for itself: release it first",
                    hd_store_label(&rt->store, hold->task->slots[0].as.datum, label));
    hd_unlock(&rt->holds_lock);
    return hold ? HEDDLE_BAD_CONTEXT : 0;
}

/* The hold is the runtime's once it is requested. */
static int request(const hd_caller *caller, heddle_arg access, int memory, hd_hold wanted,
                   hd_hold **requested)
{
    hd_runtime *rt = caller->rt;
    if (memory < 0 || memory >= rt->store.memory_count || memory == rt->store.disk)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "data cannot be acquired in memory %d", memory);
    if (caller->scope->body)
        return heddle_fail(HEDDLE_BAD_CONTEXT, "data cannot be acquired in a body's group");
    hd_hold *hold = *requested = new_hold(rt, access.as.data, wanted);
    if (!hold)
        return hd_no_memory();
    hold->owner = pthread_self();
    hold->writes = access.type != HEDDLE_ARG_READ;
    hold->had_value = true;
    hd_lock_take(&rt->holds_lock);
    hd_list_append(&rt->holds, &hold->link);
    hd_unlock(&rt->holds_lock);

    hd_extras extras = hd_no_extras;
    extras.memory = memory;
    extras.user = hold;
    hd_submission sub;
    hd_follow_homes(rt, &access, 1);
    hd_submission_open(&sub, rt, caller->scope, caller->self, caller->frame);
    int status = hd_graph_acquire(&sub.by, access, &extras, wanted.started ? &hold->had_value : NULL);
    if (status)
        hd_forget_hold(rt, hold);
    return hd_submission_close(&sub, status);
}

int heddle_acquire_async(heddle_runtime *handle, heddle_arg access, int memory,
                         void (*granted)(int status, heddle_view view, void *user), void *user)
{
    hd_caller caller;
    hd_hold *hold;
    int status = hd_caller_of(&caller, handle, HD_OR_CALLBACK, __func__);
    if (!status && !granted)
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_acquire_async() needs a callback");
    return hd_refuse(&caller, status ? status
                                     : request(&caller, access, memory,
                                               (hd_hold){.granted = granted, .user = user}, &hold));
}

static void raise_with_view(int status, heddle_view view, void *signal)
{
    ((hd_signal *)signal)->view = view;
    hd_signal_raise(status, signal);
}

/* Once it has started, the hold may be gone, and only copies are left to wait for. */
static bool abandon(hd_runtime *rt, heddle_data data, hd_hold *hold, const bool *started)
{
    hd_lock_take(&rt->holds_lock);
    bool in_time = !*started;
    if (in_time) {
        hold->abandoned = true;
        hd_add(hd_graph_node(&rt->graph, data)->abandoned, 1, relaxed);
    }
    hd_unlock(&rt->holds_lock);
    return in_time;
}

static bool none_is_abandoned(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)patient;
    hd_node *node = hd_graph_node(&rt->graph, *(const heddle_data *)goal->context);
    return !node || !hd_load(node->abandoned, seq_cst);
}

/* A new acquire could not pass one that has timed out, and polls would pile up. Takes its time off `seconds`.
 */
static int outwait_abandoned(hd_runtime *rt, heddle_data data, double *seconds)
{
    double start = hd_clock_now(&rt->machine.clock);
    int status = hd_block_until(
        rt, &(hd_goal){
                .reached = none_is_abandoned, .context = &data, .what = "an acquire", .seconds = *seconds});
    *seconds = fmax(0, *seconds - (hd_clock_now(&rt->machine.clock) - start));
    return status;
}

int heddle_acquire_for(heddle_runtime *handle, heddle_arg access, int memory, double seconds,
                       heddle_view *view)
{
    hd_caller caller;
    hd_signal signal;
    hd_hold *hold = NULL;
    bool started = false, limited = !isinf(seconds);
    if (view)
        *view = (heddle_view){0};
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, "heddle_acquire");
    if (status || (status = hd_check_can_block(&caller, seconds, "heddle_acquire")) ||
        (status = hd_check_not_held(caller.rt, access.as.data, access.type != HEDDLE_ARG_READ)))
        return hd_refuse(&caller, status);
    if (limited && (status = outwait_abandoned(caller.rt, access.as.data, &seconds)))
        return status;
    hd_signal_init(&signal, caller.rt);
    hd_hold wanted = {
        .blocking = true, .started = limited ? &started : NULL, .granted = raise_with_view, .user = &signal};
    if ((status = request(&caller, access, memory, wanted, &hold)))
        return hd_refuse(&caller, status);
    if (limited && (status = hd_signal_await(&signal, "an acquire", seconds)) &&
        abandon(caller.rt, access.as.data, hold, &started))
        return status;
    if (!(status = hd_signal_wait(&signal, "an acquire")) && view)
        *view = signal.view;
    return status;
}

int heddle_acquire_in(heddle_runtime *rt, heddle_arg access, int memory, heddle_view *view)
{
    return heddle_acquire_for(rt, access, memory, INFINITY, view);
}

int heddle_acquire(heddle_runtime *rt, heddle_arg access, heddle_view *view)
{
    return heddle_acquire_for(rt, access, HEDDLE_HOST, INFINITY, view);
}

/* The caller's own acquire is preferred, so that the window knows who still holds one. NULL is any datum. */
static hd_hold *find_granted(hd_runtime *rt, const hd_node *node)
{
    assert(hd_is_locked(&rt->holds_lock));
    for (hd_link *link = node ? node->holds.first : rt->holds.first; link; link = link->next) {
        hd_hold *hold = node ? hd_container(link, hd_hold, on_node) : hd_container(link, hd_hold, link);
        if (node ? is_mine(hold) : hold->task != NULL)
            return hold;
    }
    return node && node->holds.first ? hd_container(node->holds.first, hd_hold, on_node) : NULL;
}

static void hand_back_overdue(hd_runtime *rt, heddle_data data)
{
    hd_submission sub;
    hd_submission_open_here(&sub, rt, hd_root(rt));
    int status = hd_graph_hand_back_overdue(&sub.by, data);
    if (status)
        hd_scope_fail(&rt->graph.scopes, hd_root(rt), sub.by.thread, status);
    hd_submission_unlock(&sub);
}

static bool release_one(hd_runtime *rt, const hd_frame *within, const hd_node *node)
{
    hd_lock_take(&rt->holds_lock);
    /* The stop must not take a datum from a callback that is still using it. */
    hd_hold *found = node || !hd_load(rt->granting, acquire) ? find_granted(rt, node) : NULL;
    hd_node *released = found ? hd_node_of(found->task->slots[0].as.datum) : NULL;
    if (found) {
        hd_list_remove(&rt->holds, &found->link);
        hd_list_remove(&released->holds, &found->on_node);
        if (found->entry)
            hd_box_set_remove(&hd_node_of(released->datum.root)->held, found->entry);
        hd_add(rt->visitors, 1, relaxed); /* its end may let another thread stop the runtime */
    }
    hd_unlock(&rt->holds_lock);
    if (!found)
        return false;
    heddle_sched s = {.rt = rt};
    hd_node *root = hd_node_of(released->datum.root);
    heddle_data overdue = hd_load(root->has_overdue, relaxed) ? root->datum.handle : (heddle_data){0};
    hd_follow_program(rt, found->task->extras.memory);
    hd_end(&s, found->task, 0);
    hd_subtract(rt->lingering, 1, release);
    hd_free_hold(found);
    hd_flush_within(&s, within);
    if (overdue.serial)
        hand_back_overdue(rt, overdue);
    hd_subtract(rt->visitors, 1, release);
    return true;
}

int heddle_acquired_tensor(heddle_runtime *handle, heddle_data data, heddle_tensor *tensor)
{
    hd_caller caller;
    hd_node *node;
    char label[HD_LABEL_SIZE];
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (status || (status = hd_graph_find_node(&caller.rt->graph, data, true, &node)))
        return status;
    if (!tensor)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_acquired_tensor() needs a place for the result");
    hd_lock_take(&caller.rt->holds_lock);
    const hd_hold *hold = find_granted(caller.rt, node);
    if (hold)
        *tensor = hd_slot_tensor(&caller.rt->store, hold->task->slots, hold->task->extras.memory);
    hd_unlock(&caller.rt->holds_lock);
    return hold ? 0
                : heddle_fail(HEDDLE_BAD_ARGUMENT, "%s is not acquired",
                              hd_store_label(&caller.rt->store, &node->datum, label));
}

int heddle_release(heddle_runtime *handle, heddle_data data)
{
    hd_caller caller;
    hd_node *node;
    char label[HD_LABEL_SIZE];
    int status = hd_caller_of(&caller, handle, HD_ANYWHERE, __func__);
    if (!status && !(status = hd_graph_find_node(&caller.rt->graph, data, true, &node)) &&
        !release_one(caller.rt, caller.frame, node))
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "%s is not acquired",
                             hd_store_label(&caller.rt->store, &node->datum, label));
    return hd_refuse(&caller, status);
}

void hd_release_all(hd_runtime *rt)
{
    while (release_one(rt, NULL, NULL))
        continue;
}
