#include "study.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "sweep.h"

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
    trial_setup setup = {.machine = c->machine,
                         .policy = s->choices.at[policy],
                         .seed = s->first_seed + seed,
                         .options = s->options,
                         .noise = c->noise};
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
    for (size_t p = 0; p < s->choices.count; p++)
        free(s->choices.at[p]);
    for (size_t g = 0; g < s->graphs.count; g++)
        graph_free(&s->graphs.at[g]);
    free(s->graphs.at);
    free(s->choices.at);
    free(s->noises.at);
    trace_names_free(&s->swept);
    free(s->cases.at);
    free(s->policies.at);
    if (s->shared)
        munmap(s->shared, s->shared_size);
}

double study_parameter(const study *s, size_t which_case, const char *parameter)
{
    const study_case *c = &s->cases.at[which_case];
    return strcmp(parameter, "noise") == 0 ? c->noise : sweep_value(c->graph->source, parameter);
}
