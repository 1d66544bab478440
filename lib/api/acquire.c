#include "api/acquire.h"

#include "api/block.h"
#include "run/handover.h"
#include "run/hold.h"

static hd_hold *hold_on_node(hd_link *link)
{
    return link ? hd_container(link, hd_hold, on_node) : NULL;
}

#define EACH_HOLD(hold, node)                                          \
    for (hd_hold * (hold) = hold_on_node((node)->holds.first); (hold); \
         (hold) = hold_on_node((hold)->on_node.next))

static bool is_mine(const hd_hold *hold)
{
    return !hold->abandoned && !hold->released && pthread_equal(hold->owner, pthread_self());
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
    EACH_HOLD (hold, node)
        if (blocks_caller(hold, writes))
            return hold;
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

static hd_hold *any_granted(hd_runtime *rt)
{
    assert(hd_is_locked(&rt->holds_lock));
    for (hd_link *link = rt->holds.first; link; link = link->next)
        if (hd_container(link, hd_hold, link)->task)
            return hd_container(link, hd_hold, link);
    return NULL;
}

/* The caller's own acquire is preferred, so that the window knows who still holds one. */
static hd_hold *find_granted(const hd_node *node)
{
    hd_hold *first = NULL;
    EACH_HOLD (hold, node) {
        if (is_mine(hold))
            return hold;
        first = first || hold->released ? first : hold;
    }
    return first;
}

static const hd_replica *replica_of(const hd_hold *hold)
{
    return hd_slot_replica(hold->task->slots, hold->task->extras.memory);
}

static bool shares_replica(const hd_node *node, const hd_hold *hold)
{
    EACH_HOLD (other, node)
        if (other != hold && replica_of(other) == replica_of(hold))
            return true;
    return false;
}

/* A release does not say which of a datum's acquires it is for, so one hold stays on each replica until all
 * are released. */
static void take_released(hd_node *node, hd_hold *latest, hd_list *ending)
{
    bool in_use = find_granted(node);
    if (in_use && !shares_replica(node, latest))
        return;
    for (hd_hold *hold = latest; hold; hold = in_use ? NULL : hold_on_node(node->holds.first)) {
        hd_list_remove(&node->holds, &hold->on_node);
        hd_list_append(ending, &hold->link);
    }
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
    hd_hold *found = node ? find_granted(node) : hd_load(rt->granting, acquire) ? NULL : any_granted(rt);
    hd_list ending = {0};
    heddle_data overdue = {0};
    if (found) {
        hd_node *released = hd_node_of(found->task->slots[0].as.datum),
                *root = hd_node_of(released->datum.root);
        found->released = true;
        hd_list_remove(&rt->holds, &found->link);
        if (found->entry)
            hd_box_set_remove(&root->held, found->entry);
        take_released(released, found, &ending);
        if (hd_load(root->has_overdue, relaxed))
            overdue = root->datum.handle;
        hd_add(rt->visitors, 1, relaxed); /* its end may let another thread stop the runtime */
    }
    hd_unlock(&rt->holds_lock);
    if (!found)
        return false;
    heddle_sched s = {.rt = rt};
    for (hd_link *link = ending.first, *next; link; link = next) {
        hd_hold *hold = hd_container(link, hd_hold, link);
        next = link->next;
        hd_follow_program(rt, hold->task->extras.memory);
        hd_end(&s, hold->task, 0);
        hd_subtract(rt->lingering, 1, release);
        hd_free_hold(hold);
    }
    hd_flush_within(&s, within);
    if (overdue.serial)
        hand_back_overdue(rt, overdue);
    hd_subtract(rt->visitors, 1, release);
    return true;
}

int heddle_acquired_tensor(heddle_runtime *handle, heddle_data data, int memory, heddle_tensor *tensor)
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
    const hd_hold *hold = hold_on_node(node->holds.first);
    while (hold && hold->task->extras.memory != memory)
        hold = hold_on_node(hold->on_node.next);
    if (hold)
        *tensor = hd_slot_tensor(&caller.rt->store, hold->task->slots, memory);
    hd_unlock(&caller.rt->holds_lock);
    return hold ? 0
                : heddle_fail(HEDDLE_BAD_ARGUMENT, "%s is not acquired in memory %d",
                              hd_store_label(&caller.rt->store, &node->datum, label), memory);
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
