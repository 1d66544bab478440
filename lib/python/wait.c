/* Waits. Each is a series of short ones without the GIL, between which ended tasks are collected and Python's
 * signal handlers run. */
#include "runtime.h"

#include <math.h>

_Thread_local bool hp_in_body;
_Thread_local hp_runtime *hp_body_runtime;

static const double POLL_SECONDS = 0.02;

enum { RAISED = -1 }; /* beside the statuses */

bool hp_enter(hp_runtime *runtime)
{
    hp_lock(runtime);
    bool open = !hp_is_closed(runtime);
    runtime->callers += open;
    hp_unlock(runtime);
    return open;
}

void hp_leave(hp_runtime *runtime)
{
    hp_lock(runtime);
    runtime->callers--;
    hp_unlock(runtime);
}

void hp_cancel(hp_runtime *runtime, bool interrupts)
{
    hp_lock(runtime);
    if (!hp_is_closed(runtime)) {
        runtime->cancelled_at = runtime->submitted;
        PyThreadState *saved = PyEval_SaveThread();
        heddle_cancel_all(runtime->rt);
        PyEval_RestoreThread(saved);
        for (hp_thread *each = hd_load(runtime->threads, acquire); each && interrupts; each = each->next)
            if (hd_load(each->in_body, relaxed) &&
                PyThreadState_SetAsyncExc(each->id, PyExc_KeyboardInterrupt))
                hd_set(each->interrupted, true, release);
    }
    hp_unlock(runtime);
}

static bool check_signals(hp_runtime *runtime)
{
    if (!PyErr_CheckSignals())
        return true;
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        hp_cancel(runtime, true);
    return false;
}

typedef int (*timed_wait)(heddle_runtime *rt, const void *what, double seconds);

/* The caller has entered. A simulation's clock has no scale that we know, so there the waits grow. */
static int await(hp_runtime *runtime, timed_wait wait, const void *what, double seconds)
{
    if (hp_in_body) {
        PyErr_SetString(hp.error,
                        "a body or a policy cannot wait for tasks; pass it the future as an argument");
        return RAISED;
    }
    double step = POLL_SECONDS;
    for (;;) {
        step = fmin(step, seconds);
        PyThreadState *saved = PyEval_SaveThread();
        int status = wait(runtime->rt, what, step);
        PyEval_RestoreThread(saved);
        if (status != HEDDLE_TIMED_OUT || (seconds -= step) <= 0)
            return status;
        hp_collect(runtime, HP_SWEEP_SOME);
        if (!check_signals(runtime))
            return RAISED;
        step *= runtime->simulated ? 2 : 1;
    }
}

static int for_task(heddle_runtime *rt, const void *task, double seconds)
{
    return heddle_wait_task_for(rt, *(const heddle_task *)task, seconds);
}

static int for_all(heddle_runtime *rt, const void *unused, double seconds)
{
    (void)unused;
    return heddle_wait_for(rt, seconds);
}

typedef struct acquisition {
    heddle_arg access;
    int memory;
} acquisition;

static int for_datum(heddle_runtime *rt, const void *what, double seconds)
{
    const acquisition *wanted = what;
    int status = heddle_acquire_for(rt, wanted->access, wanted->memory, seconds, NULL);
    return status ? status : heddle_release(rt, wanted->access.as.data);
}

bool hp_wait_for_half(hp_runtime *runtime, bool briefly)
{
    if (!hp_enter(runtime))
        return true;
    hp_collect(runtime, HP_SWEEP_SOME);
    hp_lock(runtime);
    hd_link *middle = runtime->in_flight.first;
    for (size_t i = 0; i < runtime->in_flight_count / 2; i++)
        middle = middle->next;
    heddle_task task = middle ? hd_container(middle, hp_future, link)->task : (heddle_task){0};
    hp_unlock(runtime);
    int status = task.serial ? await(runtime, for_task, &task, briefly ? POLL_SECONDS : INFINITY) : 0;
    hp_leave(runtime);
    if (status == RAISED)
        return false;
    hp_collect(runtime, briefly ? HP_SWEEP_SOME : HP_SWEEP_ALL);
    return check_signals(runtime);
}

/* After a failure every array is registered afresh, which clears its mark. */
bool hp_wait_for_all(hp_runtime *runtime)
{
    if (!hp_enter(runtime))
        return true;
    int status = await(runtime, for_all, NULL, INFINITY);
    hp_leave(runtime);
    if (status == RAISED)
        return false;
    char message[1024];
    snprintf(message, sizeof message, "%s", status ? heddle_error() : "");
    bool any;
    hp_collect(runtime, HP_SWEEP_ALL);
    hp_future *failure = hp_take_failure(runtime, &any);
    if (status || any)
        hp_collect(runtime, HP_SWEEP_EVEN_HELD);
    /* Only the wait's message says why a task was skipped for no Python failure, or which rule a policy
     * broke. */
    bool wait_says_more =
        status && failure && (failure->status == HEDDLE_SKIPPED || failure->status == HEDDLE_POLICY_FAULT);
    if (failure && !wait_says_more)
        hp_raise_failure(failure);
    else if (failure || (status && !any) || status == HEDDLE_POLICY_FAULT)
        hp_raise_with(status, message);
    Py_XDECREF((PyObject *)failure);
    return !PyErr_Occurred();
}

static bool wait_for_view(hp_runtime *runtime, const hp_view *view)
{
    acquisition wanted = {heddle_update(view->data), view->block->memory};
    int status = await(runtime, for_datum, &wanted, INFINITY);
    if (status != HEDDLE_SKIPPED)
        return !status || (status != RAISED && hp_raise(status));
    hp_collect(runtime, HP_SWEEP_SOME);
    hp_lock(runtime);
    PyObject *failure = Py_XNewRef(view->block->failure);
    hp_unlock(runtime);
    if (failure)
        hp_raise_failure((hp_future *)failure);
    else
        hp_raise(status);
    Py_XDECREF(failure);
    return false;
}

bool hp_wait_for_object(hp_runtime *runtime, PyObject *object)
{
    if (!hp_enter(runtime))
        return true;
    hp_garbage garbage = {0};
    hp_view *view = NULL;
    hp_lock(runtime);
    int status = hp_is_registered(&runtime->registry, object)
                     ? hp_view_of(&runtime->registry, object, &view, &garbage)
                     : 0;
    if (view)
        hp_use_block(view->block);
    hp_unlock(runtime);
    bool done = view                        ? wait_for_view(runtime, view)
                : status == HP_BLOCK_IN_USE ? hp_wait_for_all(runtime)
                                            : !status || hp_raise(status);
    hp_lock(runtime);
    if (view)
        hp_leave_block(&runtime->registry, view->block);
    runtime->callers--;
    hp_unlock(runtime);
    hp_drop_garbage(&garbage);
    if (done)
        hp_collect(runtime, HP_SWEEP_SOME);
    return done;
}

/* Gives the outcome, or RAISED. Waiting for a task that has ended makes sure that it can be collected. */
static int wait_for_task(hp_runtime *runtime, heddle_task task, double seconds)
{
    if (!hp_enter(runtime))
        return 0;
    int status = await(runtime, for_task, &task, seconds);
    hp_leave(runtime);
    if (status == HEDDLE_TIMED_OUT)
        hp_raise(status);
    if (status == HEDDLE_TIMED_OUT || status == RAISED)
        return RAISED;
    hp_collect(runtime, HP_SWEEP_SOME);
    return status;
}

/* The program may change the value, and so must come after all the tasks that took it. */
static bool wait_for_takers(hp_future *future, double seconds)
{
    hp_runtime *runtime = future->runtime;
    hp_lock(runtime);
    heddle_task writer = future->writer;
    size_t readers = future->readers.count;
    hp_unlock(runtime);
    int status = writer.serial ? wait_for_task(runtime, writer, seconds) : 0;
    if (status > 0)
        return hp_wait_for_all(runtime);
    for (size_t i = 0; i < readers && status != RAISED; i++) {
        hp_lock(runtime);
        heddle_task reader = i < future->readers.count ? future->readers.at[i] : (heddle_task){0};
        hp_unlock(runtime);
        status = reader.serial ? wait_for_task(runtime, reader, seconds) : 0;
    }
    return status != RAISED && hp_wait_for_object(runtime, future->value);
}

PyObject *hp_result(hp_future *future, double seconds)
{
    bool is_known = hp_in_body && hp_has_ended(future);
    if (!is_known && future->task.serial && wait_for_task(future->runtime, future->task, seconds) == RAISED)
        return NULL;
    if (!hp_has_ended(future))
        return PyErr_Format(hp.error, "the task belongs to the process that this one was forked from");
    if (future->status)
        return hp_raise_failure(future);
    if (!is_known && future->value && !hp_is_constant(future->value) && !wait_for_takers(future, seconds))
        return NULL;
    hd_set(future->given_out, true, relaxed);
    return Py_NewRef(future->value ? future->value : Py_None);
}
