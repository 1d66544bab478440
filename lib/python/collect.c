/* What follows the end of a task: its arguments are let go, and a failure is kept until the program has seen
 * it. */
#include "runtime.h"

void hp_note_end(int status, void *record)
{
    hp_future *future = record;
    hp_runtime *runtime = future->runtime;
    future->status = status;
    if (status)
        future->message =
            strdup(status == HEDDLE_CANCELLED || status == HEDDLE_SKIPPED ? heddle_status_text(status)
                                                                          : heddle_error());
    /* After the push another thread may free it. */
    hd_set(future->ended, true, release);
    future->next_ended = hd_load(runtime->ended, relaxed);
    while (!hd_replace(runtime->ended, &future->next_ended, future, release, relaxed))
        continue;
}

void hp_note_submission(hp_future *future)
{
    hp_runtime *runtime = future->runtime;
    future->number = ++runtime->submitted;
    hd_list_append(&runtime->in_flight, &future->link);
    runtime->in_flight_count++;
    for (int i = 0; i < future->access_count; i++)
        if (future->accesses[i].view)
            hp_use_block(future->accesses[i].view->block);
}

/* Of the failures that the program cannot ask about, only the earliest matters. The rest would hold on to
 * their tracebacks' arrays. */
static void prune_failures(hp_runtime *runtime, hp_garbage *garbage)
{
    uint64_t earliest = UINT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < runtime->failures.count; i++) {
        hp_future *failure = runtime->failures.at[i];
        bool unreachable = Py_REFCNT((PyObject *)failure) == 1;
        if (failure->seen || (unreachable && failure->number > earliest)) {
            hp_add_garbage(garbage, (PyObject *)failure);
            continue;
        }
        earliest = unreachable ? failure->number : earliest;
        runtime->failures.at[kept++] = failure;
    }
    runtime->failures.count = kept;
}

static void keep_failure(hp_runtime *runtime, hp_future *failure, hp_garbage *garbage)
{
    failure->seen = false;
    if (runtime->failures.count == runtime->failures.room) {
        prune_failures(runtime, garbage);
        (void)hd_array_reserve(runtime->failures, runtime->failures.count + 1);
    }
    if (hd_array_append(runtime->failures, failure))
        Py_INCREF((PyObject *)failure);
    else
        runtime->has_failed = false; /* so the wait reports Heddle's own message */
}

static hp_future *origin_of(hp_future *future)
{
    return future->cause ? future->cause : future;
}

/* Failures are known by block, so of two in one array this gives the later. */
static hp_future *find_cause(hp_future *skipped)
{
    for (hp_access *access = skipped->accesses; access < skipped->accesses + skipped->access_count;
         access++) {
        hp_future *input = (hp_future *)access->object;
        if (!access->view && hp_has_ended(input) && input->status)
            return origin_of(input);
        if (access->view && access->view->block && access->view->block->failure && access->mode != HP_OUT)
            return (hp_future *)access->view->block->failure;
    }
    hp_runtime *runtime = skipped->runtime;
    return runtime->failures.count ? runtime->failures.at[runtime->failures.count - 1] : NULL;
}

/* A program that has caught a failure knows that the tasks before that are void, as they would not have been
 * called in a sequential run. One that it calls afterwards, and is skipped too, is news again. */
static void note_failure(hp_runtime *runtime, hp_future *future, hp_garbage *garbage)
{
    runtime->has_failed = true;
    if (future->status == HEDDLE_SKIPPED)
        future->cause = (hp_future *)Py_XNewRef((PyObject *)find_cause(future));
    if (future->status == HEDDLE_CANCELLED && future->number <= runtime->cancelled_at) {
        future->seen = true;
        future->seen_at = runtime->cancelled_at;
    }
    hp_future *origin = origin_of(future);
    if (origin->seen ? future->number > origin->seen_at : origin == future)
        keep_failure(runtime, origin, garbage);
    for (hp_access *access = future->accesses; access < future->accesses + future->access_count; access++)
        if (access->view && access->view->block && access->mode != HP_IN) {
            hp_add_garbage(garbage, access->view->block->failure);
            access->view->block->failure = Py_NewRef((PyObject *)origin);
        }
}

/* Gives them in the order of their ends, in which a cause comes before what it skips. */
static hp_future *take_ended(hp_runtime *runtime, hp_garbage *garbage)
{
    hp_future *first = NULL;
    for (hp_future *future = hd_exchange(runtime->ended, NULL, acquire), *next; future;
         first = future, future = next) {
        next = future->next_ended;
        __builtin_prefetch(future->inline_accesses);
        future->next_ended = first;
    }
    for (hp_future *future = first; future; future = future->next_ended) {
        hd_list_remove(&runtime->in_flight, &future->link);
        runtime->in_flight_count--;
        if (future->status)
            note_failure(runtime, future, garbage);
        for (int i = 0; i < future->access_count; i++)
            if (future->accesses[i].view)
                hp_leave_block(&runtime->registry, future->accesses[i].view->block);
    }
    return first;
}

void hp_clear_arguments(hp_future *future)
{
    while (future->access_count)
        Py_DECREF(future->accesses[--future->access_count].object);
    if (future->accesses != future->inline_accesses)
        free(future->accesses);
    future->accesses = future->inline_accesses;
    Py_CLEAR(future->body);
    Py_CLEAR(future->args);
    Py_CLEAR(future->context);
}

void hp_collect(hp_runtime *runtime, enum hp_sweep sweep)
{
    hp_garbage garbage = {0};
    hp_lock(runtime);
    hp_future *future = take_ended(runtime, &garbage);
    hp_unlock(runtime);
    for (hp_future *next; future; future = next) {
        next = future->next_ended;
        hp_clear_arguments(future);
        if (future->status || (future->value && !hp_is_constant(future->value)))
            PyObject_GC_Track(future); /* only now can it be in a cycle that is garbage */
        Py_DECREF((PyObject *)future);
    }
    hp_lock(runtime);
    if (!hp_is_closed(runtime))
        hp_sweep(&runtime->registry, sweep, &garbage);
    hp_unlock(runtime);
    hp_drop_garbage(&garbage);
}

PyObject *hp_raise_failure(hp_future *future)
{
    hp_runtime *runtime = future->runtime;
    hp_lock(runtime);
    hp_future *origin = origin_of(future);
    origin->seen = true;
    origin->seen_at = runtime->submitted;
    hp_unlock(runtime);
    if (origin->error)
        return hp_reraise(origin->error);
    const char *message = origin->message ? origin->message : heddle_status_text(origin->status);
    return origin->error_type && origin->status == HEDDLE_FAILED
               ? PyErr_Format(origin->error_type, "%s", message)
               : hp_raise_with(origin->status, message);
}

hp_future *hp_take_failure(hp_runtime *runtime, bool *any)
{
    hp_garbage garbage = {0};
    hp_future *earliest = NULL;
    hp_lock(runtime);
    while (runtime->failures.count) {
        hp_future *failure = runtime->failures.at[--runtime->failures.count];
        if (!failure->seen && (!earliest || failure->number < earliest->number))
            earliest = failure;
        hp_add_garbage(&garbage, (PyObject *)failure);
    }
    Py_XINCREF((PyObject *)earliest);
    *any = runtime->has_failed;
    runtime->has_failed = false;
    hp_unlock(runtime);
    hp_drop_garbage(&garbage);
    return earliest;
}
