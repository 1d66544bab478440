/* A simulation that the program steps one decision at a time.
 *
 * The simulator calls its policy, and an agent wants to call the simulator. So the simulation has a thread of
 * its own, and the two take turns. A coroutine would not do, as Heddle keeps what a thread is inside of by
 * thread. */
#include "base/array.h"
#include "base/clock.h"
#include "lab.h"
#include "policy.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

/* The program or the simulation. */
typedef struct side {
    sem_t turn;      /* which the other posts */
    atomic_int core; /* that it last ran on */
} side;

typedef struct episode {
    PyObject ob_base;
    PyObject *args; /* which hold the graph and the set-up's strings */
    const heddle_graph *graph;
    heddle_lab_setup setup;
    pthread_t thread;
    bool running;         /* the thread is yet to be joined */
    atomic_bool stepping; /* one of the program's threads is in a method */
    side program, simulation;

    /* Whose turn it is may use the rest. */
    int workers;
    float *observation;
    heddle_forecast *forecast;
    HD_ARRAY(heddle_job *) held; /* until the whole graph is submitted, and its paths are known */
    bool submitted, finished, abandoned;
    int action;
    double horizon; /* the latest end that was forecast for any decision */
    int status;
    char message[512];
    heddle_result *result;
} episode;

static _Thread_local episode *own; /* on a simulation's thread */

/* A turn takes a few microseconds, which is less than a sleep and a wake-up. Yielding is only for a core that
 * the two share, since on a busy machine it gives a whole time slice away. */
static bool spin_for_turn(side *self, side *other)
{
    const double seconds = 50e-6;
    int core = sched_getcpu();
    hd_set(self->core, core, relaxed);
    for (double start = hd_real_time(); sem_trywait(&self->turn);) {
        if (hd_real_time() - start > seconds)
            return false;
        if (hd_load(other->core, relaxed) == core)
            sched_yield();
        else
            hd_relax();
    }
    return true;
}

static void take_turn(side *self, side *other)
{
    if (!spin_for_turn(self, other))
        while (sem_wait(&self->turn) && errno == EINTR)
            continue;
}

/* The simulation's side */

static void decide(heddle_sched *s, heddle_job *job)
{
    if (own->abandoned)
        return;
    hp_observe(s, job, own->forecast, own->observation);
    sem_post(&own->program.turn);
    take_turn(&own->simulation, &own->program);
    if (own->abandoned) {
        heddle_sched_fail(s, "the episode was abandoned");
        return;
    }
    own->horizon = fmax(own->horizon, heddle_now(heddle_sched_runtime(s)) + own->forecast[own->action].end);
    heddle_place(s, job, own->action, -heddle_job_critical_path(s, job));
}

static int on_start(heddle_sched *s)
{
    own->workers = heddle_worker_count(heddle_sched_runtime(s));
    own->observation = calloc((size_t)own->workers * HP_FEATURES, sizeof *own->observation);
    own->forecast = calloc((size_t)own->workers, sizeof *own->forecast);
    return own->observation && own->forecast ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
}

static void on_ready(heddle_sched *s, heddle_job *job)
{
    if (own->submitted)
        decide(s, job);
    else if (!hd_array_append(own->held, job))
        heddle_sched_fail(s, "out of memory");
}

static void on_blocked(heddle_sched *s)
{
    own->submitted = true;
    for (size_t i = 0; i < own->held.count; i++)
        decide(s, own->held.at[i]);
    own->held.count = 0;
}

static const heddle_policy agent = HEDDLE_POLICY(.name = "agent", .summary = "asks the program",
                                                 .start = on_start, .ready = on_ready, .blocked = on_blocked);

static void *run(void *argument)
{
    own = argument;
    own->status = heddle_simulate(own->graph, &own->setup, &own->result);
    snprintf(own->message, sizeof own->message, "%s", heddle_error());
    own->finished = true;
    sem_post(&own->program.turn);
    return NULL;
}

/* The program's side */

static void wait_for_turn(episode *self)
{
    PyThreadState *saved = PyEval_SaveThread();
    take_turn(&self->program, &self->simulation);
    if (self->finished) {
        pthread_join(self->thread, NULL);
        self->running = false;
    }
    PyEval_RestoreThread(saved);
}

static bool has_failed(const episode *self)
{
    if (self->finished && self->status)
        hp_raise_with(self->status, self->message);
    return self->finished && self->status;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    hp_graph *graph;
    heddle_lab_setup setup;
    if (!PyArg_ParseTuple(args, "O!O&", hp.graph, &graph, hp_to_setup, &setup))
        return NULL;
    episode *self = (episode *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->args = Py_NewRef(args);
    self->graph = graph->graph;
    self->setup = setup;
    self->setup.own_policy = &agent;
    sem_init(&self->program.turn, 0, 0);
    sem_init(&self->simulation.turn, 0, 0);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    self->running = pthread_create(&self->thread, NULL, run, self) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (self->running)
        wait_for_turn(self);
    else
        PyErr_SetString(PyExc_MemoryError, "cannot start a thread for the simulation");
    if (PyErr_Occurred() || has_failed(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void deallocate(episode *self)
{
    if (self->running) {
        self->abandoned = true;
        sem_post(&self->simulation.turn);
        wait_for_turn(self);
    }
    heddle_lab_free(self->result);
    free(self->observation);
    free(self->forecast);
    free(self->held.at);
    Py_DECREF(self->args);
    hp_free_instance((PyObject *)self);
}

static PyObject *observe(episode *self, PyObject *unused)
{
    (void)unused;
    PyObject *rows = hp_new_observation(self->workers);
    if (rows && !self->finished)
        memcpy(PyArray_DATA((PyArrayObject *)rows), self->observation,
               (size_t)PyArray_NBYTES((PyArrayObject *)rows));
    return rows;
}

/* The rewards of an episode add up to minus its makespan. */
static PyObject *take_step(episode *self, Py_ssize_t action)
{
    if (self->finished)
        return PyErr_Format(hp.error, "the episode is over; reset the environment");
    if (action < 0 || action >= self->workers || !self->observation[action * HP_FEATURES + HP_RUNS_THERE])
        return PyErr_Format(PyExc_ValueError, "there is no worker %zd that can run this task", action);
    double before = self->horizon;
    self->action = (int)action;
    sem_post(&self->simulation.turn);
    wait_for_turn(self);
    if (has_failed(self))
        return NULL;
    return Py_BuildValue("NdOON", observe(self, NULL),
                         before - (self->finished ? self->result->makespan : self->horizon),
                         self->finished ? Py_True : Py_False, Py_False,
                         self->finished ? hp_describe_result(self->result, false) : PyDict_New());
}

static PyObject *step(episode *self, PyObject *number)
{
    Py_ssize_t action = PyNumber_AsSsize_t(number, NULL);
    if (PyErr_Occurred())
        return NULL;
    if (hd_exchange(self->stepping, true, acquire))
        return PyErr_Format(hp.error, "another thread is stepping this environment");
    PyObject *outcome = take_step(self, action);
    hd_set(self->stepping, false, release);
    return outcome;
}

static PyMethodDef methods[] = {
    {"observe", HP_METHOD(observe), METH_NOARGS, NULL}, {"step", HP_METHOD(step), METH_O, NULL}, {0}};
static PyType_Slot slots[] = {
    HP_SLOT(tp_new, create), HP_SLOT(tp_dealloc, deallocate), {Py_tp_methods, methods}, {0}};
PyType_Spec hp_episode_spec = {"heddle._core.Episode", sizeof(episode), 0, Py_TPFLAGS_DEFAULT, slots};
