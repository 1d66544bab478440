#include "measure.h"
#include "host.h"
#include "sides.h"

#include <heddle/sim.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/words.h"

void app_report(app_run *run, const char *key, json_t *value)
{
    if (!run->reported)
        run->reported = json_object();
    json_object_set_new(run->reported, key, value);
}

int app_explain(int status, const char *meaning)
{
    char detail[1024];
    snprintf(detail, sizeof detail, "%s", heddle_error());
    return heddle_fail(status, "%s (%s)", meaning, detail);
}

static bool runs_bodies(const heddle_runtime *rt)
{
    return !*heddle_option_value(rt, "simulate") || hd_is_on(heddle_option_value(rt, "bodies"));
}

static int start(app_run *run, const char *defaults, const char *options)
{
    const heddle_setup setup = HEDDLE_SETUP(.options = defaults, .overrides = options);
    int status = run->transport->start(run, &setup);
    if (run->rank > 0)
        command_silence();
    if (status)
        run->rt = NULL;
    return status;
}

static int start_untraced(app_run *run, const char *options)
{
    char *untraced;
    if (asprintf(&untraced, "%s trace='' digests='' models=off", options) < 0)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    int status = start(run, "require=fp64 bodies=off", untraced);
    free(untraced);
    return status;
}

/* Whether the options would give only CPU workers, though they leave the OpenCL devices to Heddle. The
 * runtime that finds out must not take the name of the trace. */
static bool lacks_device(app_run *run, const char *options)
{
    int status = start_untraced(run, options);
    if (status)
        return false;
    const heddle_runtime *rt = run->rt;
    bool lacks = heddle_worker_at(rt, heddle_worker_count(rt) - 1)->kind == HEDDLE_CPU &&
                 !*heddle_option_value(rt, "simulate") &&
                 strcmp(heddle_option_value(rt, "opencl"), "auto") == 0;
    run->transport->stop(run);
    return lacks;
}

/* A runtime starts even so, for the ranks to agree that they fail. It leaves an earlier trace alone. */
static int refuse_input(app_run *run, const char *options, int status)
{
    char cause[4096];
    snprintf(cause, sizeof cause, "%s", heddle_error());
    int started = start_untraced(run, options);
    return started ? started : app_agree(run, heddle_fail(status, "%s", cause));
}

static int read_input(app_run *run)
{
    int status = run->file ? app_read_matrix(run->file, run->app->shape, &run->matrix) : 0;
    if (run->file)
        run->size = run->matrix.order;
    return status || !run->rhs_file ? status : app_read_rhs(run);
}

static void warn_of_repeats(const char *file, size_t line)
{
    if (line)
        command_warn("%s, line %zu: an entry is given again; repeated entries are added together", file,
                     line);
}

int app_open(app_run *run, const char *options)
{
    int status = read_input(run);
    if (status)
        return refuse_input(run, options, status);
    bool started = run->app->needs_device && lacks_device(run, options) &&
                   start(run, "require=fp64 opencl=1", options) == 0;
    status = started ? 0 : start(run, "require=fp64", options);
    if (status)
        return status;
    warn_of_repeats(run->file, run->matrix.repeated_line);
    warn_of_repeats(run->rhs_file, run->rhs_repeated_line);
    run->computes = runs_bodies(run->rt);
    if (run->rhs && !run->computes)
        return app_agree(
            run, heddle_fail(HEDDLE_BAD_ARGUMENT, "a simulation solves for --rhs only with --bodies"));
    run->state = calloc(1, run->app->state_size + 1);
    status = run->state ? run->app->prepare(run) : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
    return app_agree(run, status);
}

int app_close(app_run *run)
{
    int status = run->rt ? run->transport->stop(run) : 0;
    if (run->state && run->app->destroy)
        run->app->destroy(run);
    free(run->state);
    sparse_matrix_free(&run->matrix);
    free(run->rhs);
    free(run->solution);
    run->rhs = run->solution = NULL;
    app_free_blocks(run);
    run->rt = NULL;
    run->state = NULL;
    return status;
}

/* The submitting thread blocks for long stretches, so another draws the progress line. */
typedef struct watcher {
    const app_run *run;
    uint64_t ended_before, expected;
    sem_t finished;
    pthread_t thread;
} watcher;

static void *watch(void *argument)
{
    watcher *self = argument;
    struct timespec until;
    do {
        heddle_runtime *rt = self->run->rt;
        uint64_t done = heddle_count(rt, HEDDLE_TASKS_ENDED, HEDDLE_ALL) - self->ended_before;
        uint64_t known = heddle_count(rt, HEDDLE_TASKS_SUBMITTED, HEDDLE_ALL) - self->ended_before;
        uint64_t total = known > self->expected ? known : self->expected;
        if (done < total)
            command_progress(self->run->app->name, done, total);
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += 200000000;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
    } while (sem_timedwait(&self->finished, &until) != 0);
    command_progress(self->run->app->name, 1, 1);
    return NULL;
}

static int time_compute(app_run *run, double *seconds)
{
    watcher progress = {.run = run,
                        .ended_before = heddle_count(run->rt, HEDDLE_TASKS_ENDED, HEDDLE_ALL),
                        .expected = run->expected_tasks / (uint64_t)run->ranks};
    sem_init(&progress.finished, 0, 0);
    bool watched = isatty(STDERR_FILENO) && pthread_create(&progress.thread, NULL, watch, &progress) == 0;
    double began = heddle_now(run->rt);
    int status = app_agree(run, run->app->compute(run));
    *seconds = heddle_now(run->rt) - began;
    sem_post(&progress.finished);
    if (watched)
        pthread_join(progress.thread, NULL);
    sem_destroy(&progress.finished);
    return status;
}

enum { LAUNCHES = HEDDLE_KINDS, BYTES_MOVED, EVICTIONS, JOULES, COUNTS = JOULES + HEDDLE_KINDS };

static void add_counts(heddle_runtime *rt, double sign, double counts[COUNTS])
{
    for (int i = 0; i < heddle_worker_count(rt); i++) {
        counts[heddle_worker_at(rt, i)->kind] += sign * (double)heddle_count(rt, HEDDLE_TASKS_RUN, i);
        counts[JOULES + heddle_worker_at(rt, i)->kind] += sign * heddle_joules(rt, i);
    }
    counts[LAUNCHES] += sign * (double)heddle_count(rt, HEDDLE_LAUNCHES, HEDDLE_ALL);
    counts[BYTES_MOVED] += sign * (double)heddle_count(rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL);
    counts[EVICTIONS] += sign * (double)heddle_count(rt, HEDDLE_EVICTIONS, HEDDLE_ALL);
}

int app_measure(app_run *run, app_sample *sample)
{
    *sample = (app_sample){.residual = NAN};
    double counts[COUNTS] = {0};
    int status = app_agree(run, run->app->fill(run));
    if (status || (status = app_wait(run)))
        return status;
    add_counts(run->rt, -1, counts);
    if ((status = time_compute(run, &sample->seconds)))
        return status;
    add_counts(run->rt, 1, counts);
    if ((status = app_sum(run, counts, COUNTS)))
        return status;
    for (int kind = 0; kind < HEDDLE_KINDS; kind++) {
        sample->tasks[kind] = counts[kind];
        sample->joules[kind] = counts[JOULES + kind] > 0 ? counts[JOULES + kind] : NAN;
    }
    sample->launches = counts[LAUNCHES];
    sample->bytes_moved = counts[BYTES_MOVED];
    sample->evictions = counts[EVICTIONS];
    if (!run->computes)
        return 0;
    status = app_agree(run, run->app->check(run));
    sample->residual = run->residual;
    return status;
}
