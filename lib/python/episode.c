/* A simulation that the program steps one decision at a time. Its policy only holds the jobs that are ready.
 */
#include "base/list.h"
#include "lab.h"
#include "policy.h"

#include <heddle/sim.h>
#include <math.h>

typedef struct episode {
    PyObject ob_base;
    PyObject *args;                /* which hold the graph and the set-up's strings */
    atomic_bool stepping;          /* one of the program's threads is in a method */
    heddle_simulation *simulation; /* NULL once it is over */
    int workers;
    heddle_job *job;           /* that the next decision is about, or NULL */
    float *observation;        /* of that job, */
    heddle_forecast *forecast; /* with a row for each worker */
    int action;                /* the worker for it, or UNDECIDED */
    double horizon;            /* the latest end that was forecast for any decision */
} episode;

enum { UNDECIDED = -1 };

typedef struct held_job {
    hd_link link;
    heddle_job *job;
} held_job;

static void hold(heddle_sched *s, heddle_job *job)
{
    held_job *held = heddle_job_state(job);
    held->job = job;
    hd_list_append(heddle_sched_state(s), &held->link);
}

static const heddle_policy agent =
    HEDDLE_POLICY(.name = "agent", .summary = "asks the program", .ready = hold,
                  .state_size = sizeof(hd_list), .job_size = sizeof(held_job));

static heddle_job *take_held(heddle_sched *s)
{
    hd_list *held = heddle_sched_state(s);
    hd_link *first = held->first;
    if (!first)
        return NULL;
    hd_list_remove(held, first);
    return hd_container(first, held_job, link)->job;
}

/* Carries out the action, and stops the simulation at the next job. */
static bool decide(heddle_sched *s, void *user)
{
    episode *self = user;
    if (self->action != UNDECIDED) {
        self->horizon =
            fmax(self->horizon, heddle_now(heddle_sched_runtime(s)) + self->forecast[self->action].end);
        heddle_place(s, self->job, self->action, -heddle_job_critical_path(s, self->job));
        self->action = UNDECIDED;
        self->job = NULL;
    }
    if (!self->job && (self->job = take_held(s)))
        hp_observe(s, self->job, self->forecast, self->observation);
    return !self->job;
}

/* Cancelled jobs end once they are placed. A wait would first take time to be sure that they were lost. */
static bool place_all(heddle_sched *s, void *user)
{
    episode *self = user;
    for (; self->job || (self->job = take_held(s)); self->job = NULL)
        heddle_place(s, self->job, HEDDLE_SHARED, 0);
    return true;
}

static int finish(episode *self, heddle_result **result)
{
    heddle_simulation *simulation = self->simulation;
    self->simulation = NULL;
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_simulation_close(simulation, result);
    PyEval_RestoreThread(saved);
    return status;
}

/* To the next decision, or else to the end, which gives a result. It is too brief to let go of the GIL. */
static bool advance(episode *self, heddle_result **result)
{
    *result = NULL;
    int status = heddle_drive(self->simulation->runtime, decide, self);
    if (!status && (!self->job || self->action != UNDECIDED))
        status = finish(self, result);
    return !status || hp_raise(status);
}

static bool begin(episode *self, const heddle_graph *graph, heddle_lab_setup *setup)
{
    setup->own_policy = &agent;
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_simulation_open(graph, setup, &self->simulation);
    PyEval_RestoreThread(saved);
    if (status)
        return hp_raise(status);
    self->action = UNDECIDED;
    self->workers = heddle_worker_count(self->simulation->runtime);
    self->observation = calloc((size_t)self->workers * HP_FEATURES, sizeof *self->observation);
    self->forecast = calloc((size_t)self->workers, sizeof *self->forecast);
    if (!self->observation || !self->forecast)
        return PyErr_NoMemory();
    heddle_result *result;
    bool advanced = advance(self, &result);
    heddle_lab_free(result);
    return advanced;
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
    if (!begin(self, graph->graph, &setup))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void deallocate(episode *self)
{
    if (self->simulation && heddle_cancel_all(self->simulation->runtime) == 0) { /* not after a fork */
        heddle_drive(self->simulation->runtime, place_all, self);
        finish(self, NULL);
    }
    free(self->observation);
    free(self->forecast);
    Py_DECREF(self->args);
    hp_free_instance((PyObject *)self);
}

static PyObject *observe(episode *self, PyObject *unused)
{
    (void)unused;
    PyObject *rows = hp_new_observation(self->workers);
    if (rows && self->simulation)
        memcpy(PyArray_DATA((PyArrayObject *)rows), self->observation,
               (size_t)PyArray_NBYTES((PyArrayObject *)rows));
    return rows;
}

/* The rewards of an episode add up to minus its makespan. */
static PyObject *take_step(episode *self, Py_ssize_t action)
{
    if (!self->simulation)
        return PyErr_Format(hp.error, "the episode is over; reset the environment");
    if (action < 0 || action >= self->workers || !self->observation[action * HP_FEATURES + HP_RUNS_THERE])
        return PyErr_Format(PyExc_ValueError, "there is no worker %zd that can run this task", action);
    double before = self->horizon;
    heddle_result *result;
    self->action = (int)action;
    if (!advance(self, &result))
        return NULL;
    PyObject *outcome = Py_BuildValue(
        "NdOON", observe(self, NULL), before - (result ? result->makespan : self->horizon),
        result ? Py_True : Py_False, Py_False, result ? hp_describe_result(result, false) : PyDict_New());
    heddle_lab_free(result);
    return outcome;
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
