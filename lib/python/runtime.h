/* A runtime, and the futures of its tasks.
 *
 * A future is also the record of its task. A task's end pushes it on a list, without the GIL. Whichever of
 * the program's threads next calls the runtime collects it, and lets go of its arguments. */
#ifndef HP_RUNTIME_H
#define HP_RUNTIME_H

#include "registry.h"

#include <pthread.h>

/* The values of heddle._arguments.Mode. */
enum hp_mode { HP_UNMARKED, HP_IN, HP_OUT, HP_INOUT, HP_COMMUTE, HP_MODES };

typedef struct hp_access {
    PyObject *object; /* an ndarray, a device array, a future, or an object that stands for itself */
    hp_view *view;    /* NULL for a future */
    int parameter;    /* the one that the array is; -1 if it lies inside one, or is no array */
    enum hp_mode mode;
} hp_access;

enum { HP_INLINE_ACCESSES = 4 };

typedef struct hp_future {
    PyObject ob_base;
    struct hp_runtime *runtime;
    heddle_task task;
    uint64_t number; /* in the order of submission */

    /* Until it is collected. */
    hd_link link; /* among those in flight */
    struct hp_future *next_ended;
    struct hp_body *body;
    PyObject *args;
    PyObject *context; /* which tasks may share, so a body runs in a copy; NULL if no body is in Python */
    hp_access *accesses;
    int access_count, access_room;
    int unsuited;       /* 1 + the parameter whose array a native body can take only a copy of, or 0 */
    bool has_futures;   /* among the arguments, at any depth */
    bool has_replicas;  /* a body on a core may need other views than those in `args` */
    bool stays_on_host; /* some argument cannot go to a device */

    /* From the body and the task's end. */
    atomic_bool ended;
    atomic_bool given_out; /* the program has had its value */
    int status;
    PyObject *value, *error; /* NULL for None */
    PyObject *error_type;    /* for a native body's failure, or NULL for the usual one */
    char *message;           /* Heddle's, if it did not succeed */

    /* Under the mutex. */
    struct hp_future *cause;       /* of a skipped task, the one that failed, if that is known */
    bool seen;                     /* the program knows of its failure, */
    uint64_t seen_at;              /* since this many tasks had been submitted */
    heddle_task writer;            /* the last task to take the value and be allowed to change it, */
    HD_ARRAY(heddle_task) readers; /* and those that have taken it since */

    hp_access inline_accesses[HP_INLINE_ACCESSES];
} hp_future;

/* A thread that has run Python bodies. Several may run those of one device. */
typedef struct hp_thread {
    _Alignas(64) struct hp_thread *next;
    unsigned long id; /* Python's number for it */
    atomic_bool in_body;
    atomic_bool interrupted;        /* an exception may be pending for it */
    double began;                   /* its body, if that is being timed, or 0 */
    PyObject *callers_context;      /* of its last Python body, */
    PyObject *context;              /* the copy that it ran in, */
    PyObject *untouched;            /* another, which keeps the address below from being reused, */
    uintptr_t variables;            /* and hp_variables_of() both before that body */
    _Alignas(64) atomic_uint turns; /* bodies that it has ended */
} hp_thread;

typedef struct hp_runtime {
    PyObject ob_base;
    heddle_runtime *rt;
    uint64_t number;     /* unique in the process, from 1 */
    PyObject *kernels;   /* from a body's kernel and codelet, to the address of the codelet made of them */
    PyObject *policy;    /* or NULL */
    PyObject *on_worker; /* called on each worker's thread as it starts */
    _Atomic(hp_thread *) threads, latest_thread; /* all, and the last to run a brief body */
    struct {
        size_t count; /* of brief tasks since the program last gave way, */
        int misses;   /* and how often in a row that was in vain */
    } batch;          /* under the GIL */
    bool simulated, has_cuda;
    atomic_bool closed;
    _Atomic(hp_future *) ended; /* and not yet collected, the latest first */

    pthread_mutex_t mutex; /* guards the rest */
    hp_registry registry;
    hd_list in_flight;
    size_t in_flight_count;
    size_t callers;                   /* threads that use `rt` outside the mutex */
    uint64_t submitted, cancelled_at; /* tasks, in all and at the last cancellation */
    bool has_failed;                  /* since the last wait */
    HD_ARRAY(hp_future *) failures;   /* that the next wait may have to raise */
    PyObject *context;                /* of the latest task that has one, */
    uintptr_t variables;              /* and the address of what it holds */
    HD_ARRAY(heddle_arg) args;        /* of the task being submitted */
} hp_runtime;

extern PyType_Spec hp_runtime_spec, hp_leaver_spec, hp_future_spec;

static inline bool hp_is_future(PyObject *object)
{
    return Py_IS_TYPE(object, hp.future);
}

static inline bool hp_has_ended(hp_future *future)
{
    return hd_load(future->ended, acquire);
}

static inline bool hp_is_closed(hp_runtime *runtime)
{
    return hd_load(runtime->closed, acquire);
}

/* Whether tasks may share an object with no regard for order. */
static inline bool hp_is_constant(PyObject *object)
{
    return object == Py_None || PyFloat_CheckExact(object) || PyLong_Check(object) ||
           PyUnicode_Check(object) || PyBytes_Check(object) || PyComplex_CheckExact(object) ||
           PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool);
}

static inline void hp_lock(hp_runtime *runtime)
{
    if (pthread_mutex_trylock(&runtime->mutex) == 0)
        return;
    PyThreadState *saved = PyEval_SaveThread();
    pthread_mutex_lock(&runtime->mutex);
    PyEval_RestoreThread(saved);
}

static inline void hp_unlock(hp_runtime *runtime)
{
    pthread_mutex_unlock(&runtime->mutex);
}

static inline void hp_clear_contexts(hp_thread *thread)
{
    Py_CLEAR(thread->callers_context);
    Py_CLEAR(thread->context);
    Py_CLEAR(thread->untouched);
}

/* collect.c */

/* A task's end callback. */
void hp_note_end(int status, void *record);
/* Counts a task as in flight, once it has its views, and takes over a reference. Under the mutex. */
void hp_note_submission(hp_future *future);
/* Deals with the tasks that have ended, and then sweeps the registry. */
void hp_collect(hp_runtime *runtime, enum hp_sweep sweep);
/* Lets go of what only a task in flight needs. */
void hp_clear_arguments(hp_future *future);
/* Raises what a collected task failed with, or was skipped for. Returns NULL. */
PyObject *hp_raise_failure(hp_future *future);
/* The earliest failure since the last call that the program has not seen, or NULL. `any` tells whether there
 * was one at all. */
hp_future *hp_take_failure(hp_runtime *runtime, bool *any);

/* wait.c. These give false with an exception set, such as KeyboardInterrupt. */

/* Whether this thread is in a body, or in a policy. */
extern _Thread_local bool hp_in_body;
extern _Thread_local hp_runtime *hp_body_runtime; /* in a body */

/* Between these, a runtime does not close. The first is false, with no exception, if it has. */
bool hp_enter(hp_runtime *runtime);
void hp_leave(hp_runtime *runtime);
/* Waits for about half of the tasks in flight, or briefly if `briefly`. */
bool hp_wait_for_half(hp_runtime *runtime, bool briefly);
/* Waits for all tasks, and raises the earliest failure that the program has not seen. */
bool hp_wait_for_all(hp_runtime *runtime);
/* Waits until the program may use an object. */
bool hp_wait_for_object(hp_runtime *runtime, PyObject *object);
/* A future's value, once the tasks that took it are done with it. */
PyObject *hp_result(hp_future *future, double seconds);
/* Cancels all tasks, and if `interrupts`, raises KeyboardInterrupt in the Python bodies that are running. */
void hp_cancel(hp_runtime *runtime, bool interrupts);

#endif
