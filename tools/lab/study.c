#include "study.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

static size_t drawn_slots(const study *s, size_t which_case, bool wanted)
{
    const graph *g = s->cases.at[which_case].graph;
    bool drawn = wanted && which_case < STUDY_MAX_DRAWN_CASES && g->order_count <= STUDY_MAX_DRAWN_TASKS;
    return drawn ? g->tasks.count * s->policies.count : 0;
}

static int share_results(study *s, bool keep_schedules)
{
    size_t slots = 0;
    for (size_t c = 0; c < s->cases.count; c++)
        slots += drawn_slots(s, c, keep_schedules);
    s->shared_size = study_run_count(s) * sizeof(study_run) + slots * sizeof(trial_slot);
    void *shared = mmap(NULL, s->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for the results");
    s->runs = s->shared = shared;
    trial_slot *next = (trial_slot *)(s->runs + study_run_count(s));
    for (size_t c = 0; c < s->cases.count; c++) {
        s->cases.at[c].schedules = drawn_slots(s, c, keep_schedules) ? next : NULL;
        next += drawn_slots(s, c, keep_schedules);
    }
    return 0;
}

static void perform_run(const study *s, size_t index)
{
    size_t seed = index % s->seeds, policy = index / s->seeds % s->policies.count;
    const study_case *c = &s->cases.at[index / s->seeds / s->policies.count];
    trial_setup setup = {c->machine, s->policies.at[policy], s->first_seed + seed, s->options};
    graph regenerated = {.quiet = true};
    const graph *g = seed > 0 && c->graph->seeded ? &regenerated : c->graph;
    int status = g == c->graph ? 0 : graph_load(&regenerated, c->graph->source, setup.seed);

    bool kept = seed == 0 && c->schedules;
    trial_slot *slots =
        kept ? c->schedules + policy * g->tasks.count : calloc(g->tasks.count + 1, sizeof *slots);
    study_run *run = &s->runs[index];
    if (!status)
        status = slots ? trial_simulate(g, &setup, slots, &run->figures) : trace_no_memory();
    run->done = status == 0;
    if (status)
        snprintf(run->error, sizeof run->error, "%s", heddle_error());
    if (!kept)
        free(slots);
    graph_free(&regenerated);
}

/* Waits for one process. `running` maps each process to its run, plus 1. */
static void collect(const study *s, trace_table *running)
{
    int how;
    pid_t process = wait(&how);
    uint64_t number = process > 0 ? trace_table_get(running, (uint64_t)process) : 0;
    if (process < 0 && errno == ECHILD)
        running->count = 0;
    if (!number)
        return;
    trace_table_remove(running, (uint64_t)process);
    study_run *run = &s->runs[number - 1];
    if (!run->done && !*run->error)
        snprintf(run->error, sizeof run->error, "it ended early: %s",
                 WIFSIGNALED(how) ? strsignal(WTERMSIG(how)) : "the policy called exit");
}

int study_perform(study *s, int jobs, bool keep_schedules)
{
    int status = share_results(s, keep_schedules);
    size_t total = study_run_count(s), next = 0;
    trace_table running = {0};
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL);
    while (running.count || (next < total && !status)) {
        command_progress("comparing", next - running.count, total);
        if (next == total || status || running.count == (size_t)jobs) {
            collect(s, &running);
            continue;
        }
        pid_t process = fork();
        if (process == 0) {
            perform_run(s, next);
            fflush(stdout);
            _exit(0);
        }
        if (process < 0)
            status = heddle_fail(HEDDLE_NO_MEMORY, "cannot start a process: %s", strerror(errno));
        else if (!trace_table_put(&running, (uint64_t)process, ++next))
            status = HEDDLE_NO_MEMORY;
    }
    command_progress("comparing", total, total);
    free(running.cells);
    return status;
}

void study_free(study *s)
{
    for (size_t c = 0; c < s->cases.count; c++)
        free(s->cases.at[c].machine);
    for (size_t p = 0; p < s->policies.count; p++)
        free(s->policies.at[p]);
    free(s->cases.at);
    free(s->policies.at);
    if (s->shared)
        munmap(s->shared, s->shared_size);
}

/* Statistics */

/* The 97.5% quantile of Student's t: a table, then the first terms of its expansion about the normal. */
static double t_quantile(size_t freedom)
{
    static const double table[] = {0, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
    double n = (double)freedom;
    return freedom < 10 ? table[freedom] : 1.95996 + 2.37227 / n + 2.8225 / (n * n) + 2.5558 / (n * n * n);
}

static double measure_of(const trial_figures *f, enum study_measure measure)
{
    switch (measure) {
    case MEASURE_MAKESPAN:
        return f->makespan;
    case MEASURE_BOUND:
        return f->lower_bound;
    case MEASURE_RATIO:
        return f->lower_bound > 0 ? f->makespan / f->lower_bound : 1;
    default:
        return (double)f->bytes_moved;
    }
}

estimate study_estimate(const study *s, size_t which_case, size_t policy, enum study_measure measure)
{
    size_t first = which_case == STUDY_ALL_CASES ? 0 : which_case;
    size_t cases = which_case == STUDY_ALL_CASES ? s->cases.count : 1;
    estimate e = {0};
    double squares = 0; /* about the running mean, by Welford's method */
    for (size_t seed = 0; seed < s->seeds; seed++) {
        double sample = 1; /* a geometric mean, so that one extreme case does not hide the rest */
        for (size_t c = first; c < first + cases; c++) {
            const study_run *run = study_run_at(s, c, policy, seed);
            sample *= run->done ? pow(measure_of(&run->figures, measure), 1 / (double)cases) : NAN;
        }
        if (isnan(sample))
            continue;
        double step = sample - e.mean;
        e.mean += step / (double)++e.samples;
        squares += step * (sample - e.mean);
    }
    if (e.samples > 1)
        e.margin = t_quantile(e.samples - 1) * sqrt(squares / (double)(e.samples - 1) / (double)e.samples);
    return e;
}

study_score study_duel(const study *s, size_t policy, size_t other)
{
    study_score score = {0};
    for (size_t c = 0; c < s->cases.count; c++)
        for (size_t seed = 0; seed < s->seeds; seed++) {
            const study_run *a = study_run_at(s, c, policy, seed), *b = study_run_at(s, c, other, seed);
            double lead = b->figures.makespan - a->figures.makespan;
            if (!a->done || !b->done)
                continue;
            if (fabs(lead) <= 1e-9 * a->figures.makespan)
                score.ties++;
            else if (lead > 0)
                score.wins++;
            else
                score.losses++;
        }
    return score;
}
