/* Turns a call's accesses into Heddle's arguments, and holds the program back when too much is in flight. */
#include "task.h"
#include "turns.h"

/* A loop may make an array for each task, and the window counts only tasks. After so many new bytes the
 * program waits for half of those in flight, which keeps about twice this alive. */
static const size_t MOST_NEW_BYTES = (size_t)1 << 30;

enum { MOST_HINTS = 8 };
enum { UNSUITED = HP_BLOCK_IN_USE - 1 }; /* beside the statuses */

/* Thousands of contexts in flight would keep the cycle collector busy. Gives a reference to drop, or NULL. */
static PyObject *share_context(hp_future *future)
{
    PyObject *own = future->context, *latest = future->runtime->context;
    if (!own)
        return NULL;
    uintptr_t variables = hp_variables_of(own);
    bool same = variables && variables == future->runtime->variables;
    future->runtime->variables = variables;
    future->context = future->runtime->context = Py_NewRef(same ? latest : own);
    return same ? own : latest;
}

static int find_views(hp_future *future, hp_garbage *garbage)
{
    hp_registry *registry = &future->runtime->registry;
    for (int i = 0; i < future->access_count; i++) {
        hp_access *access = &future->accesses[i];
        uint64_t removals = registry->removals;
        int status =
            hp_is_future(access->object) ? 0 : hp_view_of(registry, access->object, &access->view, garbage);
        if (status)
            return status;
        if (registry->removals != removals)
            i = -1;
    }
    return 0;
}

/* A datum that is more than the view keeps the rest of its value. */
static heddle_arg access_to(const hp_access *access)
{
    heddle_data data = access->view->data;
    return access->mode == HP_IN || !access->view->block   ? heddle_read(data)
           : access->mode == HP_COMMUTE                    ? heddle_commute(data)
           : access->mode == HP_OUT && access->view->exact ? heddle_write(data)
                                                           : heddle_update(data);
}

static heddle_arg value_of(PyObject *value)
{
    return PyLong_Check(value)    ? heddle_int(PyLong_AsLongLong(value))
           : PyFloat_Check(value) ? heddle_double(PyFloat_AsDouble(value))
           : PyBytes_Check(value) ? heddle_bytes(PyBytes_AsString(value), (size_t)PyBytes_Size(value))
                                  : (heddle_arg){0}; /* an array */
}

static size_t count_arguments(const hp_future *future, const hp_body *body)
{
    size_t count = (size_t)body->count + 1 + MOST_HINTS;
    for (const hp_access *access = future->accesses; access < future->accesses + future->access_count;
         access++)
        count +=
            access->view ? 1 : 2 + (access->mode == HP_IN ? 0 : ((hp_future *)access->object)->readers.count);
    return count;
}

static heddle_arg *add_edges(heddle_arg *arg, const hp_future *input, enum hp_mode mode)
{
    if (input->task.serial)
        *arg++ = heddle_after(input->task);
    if (input->writer.serial)
        *arg++ = heddle_after(input->writer);
    for (size_t i = 0; i < input->readers.count && mode != HP_IN; i++)
        *arg++ = heddle_after(input->readers.at[i]);
    return arg;
}

static heddle_arg *add_hints(heddle_arg *arg, hp_future *future, const hp_task *task, double flops)
{
    *arg++ = heddle_on_end(hp_note_end, future);
    *arg++ = heddle_handle(&future->task);
    if (task->priority)
        *arg++ = heddle_priority(task->priority);
    if (flops > 0)
        *arg++ = heddle_flops(flops);
    if (task->most_cores)
        *arg++ = heddle_cores(task->least_cores, task->most_cores);
    if (task->worker >= 0)
        *arg++ = heddle_on_worker(task->worker);
    if (task->kind >= 0 || (future->stays_on_host && future->runtime->has_cuda))
        *arg++ = heddle_on_kind(task->kind >= 0 ? task->kind : HEDDLE_CPU);
    return arg;
}

/* A native body's tensor would be more than the view. That of a fresh copy would not. */
static int refuse_view(hp_future *future, const hp_access *access)
{
    if (PyArray_Check(access->object) && access->view->dims <= HEDDLE_MAX_DIMS && access->view->element) {
        future->unsuited = access->parameter + 1;
        return UNSUITED;
    }
    return heddle_fail(HEDDLE_BAD_ARGUMENT,
                       "argument %d of task '%s' has over %d dimensions, or repeats or splits the elements "
                       "of a device array, so a native body cannot take it",
                       access->parameter + 1, future->body->codelet->name, HEDDLE_MAX_DIMS);
}

static int list_arguments(hp_future *future, const hp_task *task, const hp_body *body, double flops)
{
    hp_runtime *runtime = future->runtime;
    runtime->args.count = 0;
    if (future->stays_on_host && task->kind == HEDDLE_CUDA)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "task '%s' has an array that its CUDA body cannot take through DLPack",
                           body->codelet->name);
    size_t most = count_arguments(future, body);
    if (!hd_array_reserve(runtime->args, most))
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for a task's arguments");
    heddle_arg *arg = runtime->args.at;
    for (Py_ssize_t i = 0; i < body->count && body->native; i++)
        *arg++ = value_of(PyTuple_GetItem(future->args, i));
    if (future->context)
        *arg++ = body->native ? heddle_int((intptr_t)future) : heddle_pointer(future);
    for (hp_access *access = future->accesses; access < future->accesses + future->access_count; access++) {
        hp_future *input = (hp_future *)access->object;
        if (!access->view && !hd_array_reserve(input->readers, (size_t)future->access_count))
            return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for a task's arguments");
        if (!access->view)
            arg = add_edges(arg, input, access->mode);
        else if (!body->native)
            *arg++ = access_to(access);
        else if (access->view->exact)
            runtime->args.at[access->parameter] = access_to(access);
        else
            return refuse_view(future, access);
    }
    runtime->args.count = (size_t)(add_hints(arg, future, task, flops) - runtime->args.at);
    return 0;
}

static void note_takers(const hp_future *future)
{
    for (const hp_access *access = future->accesses; access < future->accesses + future->access_count;
         access++) {
        hp_future *input = (hp_future *)access->object;
        if (access->view || (hp_has_ended(input) && (!input->value || hp_is_constant(input->value))))
            continue;
        if (access->mode == HP_IN) {
            input->readers.at[input->readers.count++] = future->task;
        } else {
            input->readers.count = 0;
            input->writer = future->task;
        }
    }
}

/* A simulation moves only while the program blocks in it, and then does not take long. */
static int hand_over(hp_runtime *runtime, const heddle_codelet *codelet)
{
    PyThreadState *saved = runtime->registry.lets_go ? PyEval_SaveThread() : NULL;
    int status = (runtime->simulated ? heddle_submit : heddle_try_submit)(
        runtime->rt, codelet, runtime->args.at, runtime->args.count);
    if (saved)
        PyEval_RestoreThread(saved);
    return status;
}

/* A refusal marks what the task would write, so it counts as a task that failed, and that the program has
 * seen. */
static int submit_locked(hp_future *future, const hp_task *task, const hp_body *body,
                         const heddle_codelet *codelet, double flops, hp_garbage *garbage)
{
    int status = find_views(future, garbage);
    if (status || (status = list_arguments(future, task, body, flops)))
        return status;
    /* The body may run at once, and tells by the count of references whether anyone wants its value. */
    Py_INCREF((PyObject *)future);
    if ((status = hand_over(future->runtime, codelet)) == HEDDLE_WINDOW_FULL) {
        Py_DECREF((PyObject *)future);
        return status;
    }
    hp_note_submission(future);
    if (status) {
        future->seen = true;
        future->seen_at = future->number;
        hp_note_end(status, future);
    } else if (future->has_futures) {
        note_takers(future);
    }
    return status;
}

bool hp_submit(hp_future *future, const hp_task *task, const hp_body *body, double flops)
{
    hp_runtime *runtime = future->runtime;
    const heddle_codelet *codelet = hp_codelet_in(runtime, body);
    int status = HEDDLE_WINDOW_FULL;
    while (codelet && (status == HEDDLE_WINDOW_FULL || status == HP_BLOCK_IN_USE)) {
        hp_garbage garbage = {0};
        hp_lock(runtime);
        bool closed = hp_is_closed(runtime), has_new_blocks = runtime->registry.new_blocks;
        bool is_heavy = runtime->registry.new_bytes > MOST_NEW_BYTES && runtime->in_flight_count > 1;
        PyObject *spare = closed ? NULL : share_context(future);
        if (is_heavy)
            runtime->registry.new_bytes = 0;
        status = closed || is_heavy ? HEDDLE_WINDOW_FULL
                                    : submit_locked(future, task, body, codelet, flops, &garbage);
        hp_unlock(runtime);
        if (status > 0 && status != HEDDLE_WINDOW_FULL)
            hp_raise(status);
        Py_XDECREF(spare);
        if (garbage.at)
            hp_drop_garbage(&garbage);
        if (closed || ((status == HEDDLE_WINDOW_FULL || status == HP_BLOCK_IN_USE) &&
                       !hp_wait_for_half(runtime, status == HEDDLE_WINDOW_FULL && !is_heavy)))
            return false;
        if (!status)
            hp_offer_turn(future, body);
        if (!status && (has_new_blocks || hd_load(runtime->ended, relaxed)))
            hp_collect(runtime, HP_SWEEP_SOME);
    }
    return !status;
}
