#include "study.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

const char *const study_options[STUDY_OPTIONS] = {"noise", "estimates"};

static size_t drawn_slots(const study *s, size_t which_case, bool wanted)
{
    size_t tasks = s->cases.at[which_case].about->task_count;
    bool drawn = wanted && which_case < STUDY_MAX_DRAWN_CASES && tasks <= STUDY_MAX_DRAWN_TASKS;
    return drawn ? tasks * s->policies.count : 0;
}

static int share_results(study *s, bool keep_schedules)
{
    size_t slots = 0;
    for (size_t c = 0; c < s->cases.count; c++)
        slots += drawn_slots(s, c, keep_schedules);
    s->shared_size = study_run_count(s) * sizeof(study_run) + slots * sizeof(heddle_slot);
    void *shared = mmap(NULL, s->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of memory for the results");
    s->runs = s->shared = shared;
    heddle_slot *next = (heddle_slot *)(s->runs + study_run_count(s));
    for (size_t c = 0; c < s->cases.count; c++) {
        s->cases.at[c].schedules = drawn_slots(s, c, keep_schedules) ? next : NULL;
        next += drawn_slots(s, c, keep_schedules);
    }
    return 0;
}

static void ignore(const char *message, void *user)
{
    (void)message, (void)user;
}

static int simulate_case(const study *s, const study_case *c, size_t policy, size_t seed,
                         heddle_result **result)
{
    heddle_lab_setup setup = s->setup, quiet = HEDDLE_LAB_SETUP(.seed = s->setup.seed + seed, .warn = ignore);
    char *options;
    if (asprintf(&options, "%s noise=%s estimates=%s", s->setup.options,
                 study_option_text(c->options[STUDY_NOISE]).text,
                 study_option_text(c->options[STUDY_ESTIMATES]).text) < 0)
        return trace_no_memory();
    setup.options = options;
    setup.machine = c->machine;
    setup.policy = s->choices.at[policy];
    setup.seed = quiet.seed;
    heddle_graph *regenerated = NULL;
    int status = seed > 0 && c->about->seeded ? heddle_graph_load(&regenerated, c->about->name, &quiet) : 0;
    status = status ? status : heddle_simulate(regenerated ? regenerated : c->graph, &setup, result);
    heddle_graph_free(regenerated);
    free(options);
    return status;
}

/* A schedule that is kept points into its case's graph, which is at the same address in the parent. */
static void perform_run(const study *s, size_t index)
{
    size_t seed = index % s->seeds, policy = index / s->seeds % s->policies.count;
    const study_case *c = &s->cases.at[index / s->seeds / s->policies.count];
    study_run *run = &s->runs[index];
    heddle_result *result = NULL;
    if (simulate_case(s, c, policy, seed, &result)) {
        snprintf(run->error, sizeof run->error, "%s", heddle_error());
        return;
    }
    if (seed == 0 && c->schedules)
        memcpy(c->schedules + policy * result->task_count, result->schedule,
               result->task_count * sizeof(heddle_slot));
    run->figures = *result;
    run->figures.schedule = NULL;
    run->done = true;
    heddle_lab_free(result);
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
    for (size_t p = 0; p < s->policies.count; p++)
        free(s->policies.at[p]);
    for (size_t p = 0; p < s->choices.count; p++)
        free(s->choices.at[p]);
    for (size_t g = 0; g < s->graphs.count; g++)
        heddle_graph_free(s->graphs.at[g]);
    free(s->graphs.at);
    free(s->choices.at);
    for (int option = 0; option < STUDY_OPTIONS; option++)
        free(s->values[option].at);
    trace_names_free(&s->warnings);
    trace_names_free(&s->swept);
    free(s->cases.at);
    free(s->policies.at);
    if (s->shared)
        munmap(s->shared, s->shared_size);
}

/* The value that a generator's description gives a parameter, or NAN. */
static double value_in(const char *source, const char *parameter)
{
    double value = NAN;
    size_t length = strlen(parameter);
    for (const char *at = source; (at = strpbrk(at, ":,"));)
        if (strncasecmp(++at, parameter, length) == 0 && at[length] == '=')
            value = strtod(at + length + 1, NULL);
    return isnan(value) || heddle_graph_is_generated(source) ? value : NAN;
}

double study_parameter(const study *s, size_t which_case, const char *parameter)
{
    const study_case *c = &s->cases.at[which_case];
    for (int option = 0; option < STUDY_OPTIONS; option++)
        if (strcmp(parameter, study_options[option]) == 0)
            return c->options[option];
    return value_in(c->about->name, parameter);
}

lab_word study_option_text(double value)
{
    return value < INFINITY ? lab_exact(value) : (lab_word){"none"};
}

void study_write_options(FILE *out, const study_case *c)
{
    for (int option = 0; option < STUDY_OPTIONS; option++)
        if (c->options[option] > 0)
            fprintf(out, ", %s %s", study_options[option], study_option_text(c->options[option]).text);
}
