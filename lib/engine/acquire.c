/* An acquire is a task whose body is the program, from the grant until the release. */
#include "engine/engine.h"

static void forget_hold(heddle_runtime *rt, hd_hold *hold)
{
    hd_lock_take(&rt->holds_lock);
    hd_list_remove(&rt->holds, &hold->link);
    hd_unlock(&rt->holds_lock);
    free(hold);
}

static void explain_failure(heddle_runtime *rt, const hd_datum *datum, int status)
{
    char label[HD_LABEL_SIZE];
    hd_store_label(&rt->store, datum, label);
    if (status != HEDDLE_SKIPPED) {
        hd_fail_within(status, "%s cannot be acquired", label);
        return;
    }
    hd_lock_take(&rt->failure_lock);
    bool known = hd_load(rt->failure, relaxed);
    heddle_fail(status, "%s cannot be acquired, as it is marked failed%s%s", label, known ? "; first, " : "",
                known ? rt->failure_text : "");
    hd_unlock(&rt->failure_lock);
}

void hd_grant(heddle_sched *s, hd_task *task, int status)
{
    heddle_runtime *rt = s->rt;
    hd_hold *hold = task->extras.user, copy = {.granted = hold->granted, .user = hold->user};
    hd_datum *datum = task->slots[0].as.datum;
    heddle_view view = {0};
    if (status) {
        /* Later readers were accepted on the promise of a value. One that only could not be fetched is
         * intact. */
        if (status == HEDDLE_SKIPPED || task->slots[0].mode == HD_WRITE)
            hd_fail_outputs(task);
        explain_failure(rt, datum, status);
        forget_hold(rt, hold);
    } else {
        /* The new holder may be another thread, or MPI, and neither is ordered with a default stream. */
        hd_device *device = rt->store.memories[task->extras.memory].device;
        if (device && device->driver->await_program)
            device->driver->await_program(device);
        hd_heal_outputs(task);
        view = hd_store_view(&rt->store, &datum->replicas[task->extras.memory]);
        hd_lock_take(&rt->holds_lock);
        hold->task = task; /* from here on any thread may release it */
        hd_list_append(&hd_node_of(datum)->holds, &hold->on_node);
        rt->held_tiles += datum->parent != NULL;
        hd_add(rt->live_acquires, 1, relaxed);
        hd_add(rt->granting, 1, relaxed);
        hd_unlock(&rt->holds_lock);
    }
    hd_frame frame;
    if (s->worker)
        hd_spill_next(s->worker);
    hd_wake_now(s);
    hd_enter(&frame, rt, HD_IN_CALLBACK, NULL);
    copy.granted(status, view, copy.user);
    hd_leave(&frame);
    if (status)
        hd_end(s, task, status);
    else
        hd_subtract(rt->granting, 1, release);
    hd_count_ended(s, true);
}

static bool is_mine(const hd_hold *hold)
{
    return pthread_equal(hold->owner, pthread_self());
}

bool hd_thread_holds(heddle_runtime *rt)
{
    bool found = false;
    hd_lock_take(&rt->holds_lock);
    for (hd_link *link = rt->holds.first; link && !found; link = link->next)
        found = is_mine(hd_container(link, hd_hold, link));
    hd_unlock(&rt->holds_lock);
    return found;
}

static bool contains(const hd_datum *outer, const hd_datum *datum)
{
    while (datum && datum != outer)
        datum = datum->parent;
    return datum;
}

static bool blocks_caller(const hd_hold *hold, bool writes)
{
    return hold->task && hold->blocking && is_mine(hold) && (writes || hold->writes);
}

/* Programs acquire thousands of tiles at once, so only a parent's acquire looks through them all. */
static const hd_hold *find_conflict(heddle_runtime *rt, const hd_node *node, bool writes, bool has_tiles)
{
    for (const hd_datum *above = &node->datum; above; above = above->parent)
        for (hd_link *link = hd_node_of(above)->holds.first; link; link = link->next)
            if (blocks_caller(hd_container(link, hd_hold, on_node), writes))
                return hd_container(link, hd_hold, on_node);
    for (hd_link *link = has_tiles && rt->held_tiles ? rt->holds.first : NULL; link; link = link->next) {
        const hd_hold *hold = hd_container(link, hd_hold, link);
        if (blocks_caller(hold, writes) && contains(&node->datum, hold->task->slots[0].as.datum))
            return hold;
    }
    return NULL;
}

int hd_check_not_held(heddle_runtime *rt, heddle_data data, bool writes)
{
    char label[HD_LABEL_SIZE];
    hd_lock_take(&rt->graph.lock);
    const hd_node *node = hd_graph_node(&rt->graph, data);
    hd_lock_take(&rt->holds_lock);
    const hd_hold *hold = node ? find_conflict(rt, node, writes, node->history.grid) : NULL;
    if (hold)
        heddle_fail(HEDDLE_BAD_CONTEXT,
                    "this thread has acquired %s, and would wait for itself: release it first",
                    hd_store_label(&rt->store, hold->task->slots[0].as.datum, label));
    hd_unlock(&rt->holds_lock);
    hd_unlock(&rt->graph.lock);
    return hold ? HEDDLE_BAD_CONTEXT : 0;
}

static int request(heddle_runtime *rt, heddle_arg access, int memory, hd_hold wanted)
{
    if (memory < 0 || memory >= rt->store.memory_count || memory == rt->store.disk)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "data cannot be acquired in memory %d", memory);
    hd_hold *hold = malloc(sizeof *hold);
    if (!hold)
        return hd_no_memory();
    *hold = wanted;

    hold->owner = pthread_self();
    hold->writes = access.type != HEDDLE_ARG_READ;
    hd_lock_take(&rt->holds_lock);
    hd_list_append(&rt->holds, &hold->link);
    hd_unlock(&rt->holds_lock);

    hd_extras extras = hd_no_extras;
    extras.memory = memory;
    extras.user = hold;
    hd_turn turn;
    hd_follow_homes(rt, &access, 1);
    hd_turn_open_for(&turn, rt, NULL);
    int status = hd_graph_acquire(&turn.by, access, &extras);
    if (status)
        forget_hold(rt, hold);
    return hd_turn_close(&turn, status);
}

int heddle_acquire_async(heddle_runtime *rt, heddle_arg access, int memory,
                         void (*granted)(int status, heddle_view view, void *user), void *user)
{
    int status = hd_check_context(rt, HD_OR_CALLBACK, __func__);
    if (status || !granted)
        return status ? status : heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_acquire_async() needs a callback");
    return request(rt, access, memory, (hd_hold){.granted = granted, .user = user});
}

static void raise_with_view(int status, heddle_view view, void *signal)
{
    ((hd_signal *)signal)->view = view;
    hd_signal_raise(status, signal);
}

int heddle_acquire_in(heddle_runtime *rt, heddle_arg access, int memory, heddle_view *view)
{
    hd_signal signal;
    hd_signal_init(&signal, rt);
    int status = hd_check_context(rt, HD_PROGRAM_ONLY, "heddle_acquire");
    if (!status)
        status = hd_check_not_held(rt, access.as.data, access.type != HEDDLE_ARG_READ);
    if (!status)
        status = request(rt, access, memory,
                         (hd_hold){.blocking = true, .granted = raise_with_view, .user = &signal});
    if (!status)
        status = hd_signal_wait(&signal, "an acquire");
    if (view)
        *view = status ? (heddle_view){0} : signal.view;
    return status;
}

int heddle_acquire(heddle_runtime *rt, heddle_arg access, heddle_view *view)
{
    return heddle_acquire_in(rt, access, HEDDLE_HOST, view);
}

/* The caller's own acquire is preferred, so that the window knows who still holds one. NULL is any datum. */
static hd_hold *find_granted(heddle_runtime *rt, const hd_node *node)
{
    for (hd_link *link = node ? node->holds.first : rt->holds.first; link; link = link->next) {
        hd_hold *hold = node ? hd_container(link, hd_hold, on_node) : hd_container(link, hd_hold, link);
        if (node ? is_mine(hold) : hold->task != NULL)
            return hold;
    }
    return node && node->holds.first ? hd_container(node->holds.first, hd_hold, on_node) : NULL;
}

static void hand_back_overdue(heddle_runtime *rt, heddle_data data)
{
    hd_turn turn;
    hd_turn_open_for(&turn, rt, NULL);
    int status = hd_graph_hand_back_overdue(&turn.by, data);
    if (status)
        hd_keep_failure(rt, NULL, status);
    hd_turn_close(&turn, 0);
}

static bool release_one(heddle_runtime *rt, const hd_node *node)
{
    hd_lock_take(&rt->holds_lock);
    /* The stop must not take a datum from a callback that is still using it. */
    hd_hold *found = node || !hd_load(rt->granting, acquire) ? find_granted(rt, node) : NULL;
    if (found) {
        const hd_datum *datum = found->task->slots[0].as.datum;
        hd_list_remove(&rt->holds, &found->link);
        hd_list_remove(&hd_node_of(datum)->holds, &found->on_node);
        rt->held_tiles -= datum->parent != NULL;
        hd_add(rt->visitors, 1, relaxed); /* its end may let another thread stop the runtime */
    }
    hd_unlock(&rt->holds_lock);
    if (!found)
        return false;
    heddle_sched s = {.rt = rt};
    hd_follow_program(rt, found->task->extras.memory);
    hd_node *released = hd_node_of(found->task->slots[0].as.datum);
    heddle_data overdue = hd_load(released->overdue, relaxed) ? released->datum.handle : (heddle_data){0};
    hd_end(&s, found->task, 0);
    hd_subtract(rt->live_acquires, 1, release);
    free(found);
    hd_flush(&s);
    if (overdue.serial)
        hand_back_overdue(rt, overdue);
    hd_subtract(rt->visitors, 1, release);
    return true;
}

int heddle_release(heddle_runtime *rt, heddle_data data)
{
    hd_node *node;
    char label[HD_LABEL_SIZE];
    int status = hd_check_context(rt, HD_ANYWHERE, __func__);
    if (status || (status = hd_graph_find_node(&rt->graph, data, true, &node)) || release_one(rt, node))
        return status;
    return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s is not acquired",
                       hd_store_label(&rt->store, &node->datum, label));
}

void hd_release_all(heddle_runtime *rt)
{
    while (release_one(rt, NULL))
        continue;
}
