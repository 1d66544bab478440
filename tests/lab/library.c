/* libheddle-lab, as a program sees it. */
#include <fenv.h>
#include <heddle/lab.h>
#include <heddle/policy.h>
#include <heddle/sim.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "suite.h"

static char warning[2048];

static void keep_warning(const char *message, void *user)
{
    (void)user;
    snprintf(warning, sizeof warning, "%s", message);
}

#define SETUP(...) (&(heddle_lab_setup)HEDDLE_LAB_SETUP(.warn = keep_warning, __VA_ARGS__))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static heddle_graph *load(const char *source, uint64_t seed)
{
    heddle_graph *g;
    assert_ok(heddle_graph_load(&g, source, SETUP(.seed = seed)));
    return g;
}

static heddle_result figures_of(const heddle_graph *g, const heddle_lab_setup *setup)
{
    heddle_result *result;
    assert_ok(heddle_simulate(g, setup, &result));
    heddle_result figures = *result;
    heddle_lab_free(result);
    return figures;
}

START_TEST(a_built_graph_runs_on_its_own_network)
{
    const heddle_graph_task tasks[] = {
        {.name = "last", .kind = "k", .costs = (double[]){INFINITY, INFINITY, 4}},
        {.costs = (double[]){2, INFINITY, INFINITY}},
        {.name = "any", .seconds = 1}};
    const heddle_graph_edge edges[] = {{.from = 1, .to = 0, .delay = 12}, {.from = 1, .to = 0, .delay = 6}};
    heddle_graph *g;
    assert_ok(heddle_graph_build(
        &g,
        &(heddle_graph_parts)HEDDLE_GRAPH_PARTS(.name = "mine", .tasks = tasks, .edges = edges,
                                                .task_count = 3, .edge_count = 2, .processors = 3,
                                                .links = (double[]){0, 1, 4, 1, 0, 1, 4, 1, 0}),
        SETUP(.seed = 0)));
    assert_mentions(warning, "mine: 1 edges repeat");
    const heddle_graph_info *info = heddle_graph_describe(g);
    ck_assert(info->task_count == 3 && info->edge_count == 1 && info->processors == 3 && !info->seeded);
    ck_assert_str_eq(heddle_graph_machine(g, "cpu=9"), "its own network of 3");

    heddle_result *r;
    assert_ok(heddle_simulate(g, SETUP(.policy = "heft", .machine = "cpu=9"), &r));
    assert_mentions(warning, "not on cpu=9");
    ck_assert(r->makespan == 2 + 3 + 4 && r->critical_path == 6 && r->workers == 3 && r->task_count == 3);
    ck_assert(isnan(r->optimum) && isnan(r->joules) && isnan(r->policy_seconds) && r->speedup == INFINITY);
    heddle_slot slot = r->schedule[1];
    ck_assert(!strcmp(r->schedule[0].task, "1") && !strcmp(slot.task, "last") && !strcmp(slot.kind, "k"));
    ck_assert(slot.worker == 2 && slot.cores == 1 && slot.start == 5 && slot.end == 9);
    heddle_lab_free(r);

    int status = heddle_find_optimum(g, SETUP(.seed = 0), 60, &r);
    ck_assert(status == HEDDLE_UNSUPPORTED || (status == 0 && r->optimum == 9));
    heddle_lab_free(r);
    heddle_graph_free(g);
}
END_TEST

START_TEST(a_graph_that_is_split_and_built_again_gives_the_same_schedule)
{
    heddle_graph *g = load(_i ? "layered:tasks=40:ccr=3:processors=0" : "layered:tasks=40:ccr=3", 5), *again;
    heddle_graph_parts *parts;
    assert_ok(heddle_graph_split(g, &parts));
    assert_ok(heddle_graph_build(&again, parts, NULL));
    ck_assert(heddle_graph_describe(g)->seeded && parts->edge_count == heddle_graph_describe(g)->edge_count);
    heddle_lab_free(parts);
    heddle_result a = figures_of(g, SETUP(.policy = "heft")), b = figures_of(again, SETUP(.policy = "heft"));
    ck_assert(a.makespan == b.makespan && a.bytes_moved == b.bytes_moved && a.peak_bytes == b.peak_bytes);
    heddle_graph_free(g);
    heddle_graph_free(again);
}
END_TEST

START_TEST(what_no_graph_may_hold_is_refused)
{
    static const double costs[] = {1, 1};
    static const struct {
        heddle_graph_task task;
        heddle_graph_edge edge;
        int processors;
        const char *message;
    } bad[] = {{{.name = "a"}, {0, 1, 0, 0}, 0, "'a' is defined twice"},
               {{.seconds = -1}, {0, 1, 0, 0}, 0, "task '1' has a negative"},
               {{.seconds = NAN}, {0, 1, 0, 0}, 0, "task '1' has a duration of"},
               {{.seconds = 1, .flops = 1}, {0, 1, 0, 0}, 0, "only one of"},
               {{.costs = costs}, {0, 1, 0, 0}, 0, "no processors"},
               {{.cores = -2}, {0, 1, 0, 0}, 0, "the cores of task '1'"},
               {{.name = "\xff"}, {0, 1, 0, 0}, 0, "UTF-8"},
               {{.seconds = 1}, {0, 2, 0, 0}, 0, "but there are 2"},
               {{.seconds = 1}, {1, 1, 0, 0}, 0, "cycle"},
               {{.seconds = 1}, {0, 1, 1, 1}, 0, "not both"},
               {{.seconds = 1}, {0, 1, 0, NAN}, 0, "has a delay of"},
               {{.seconds = 1}, {0, 1, 0, 0}, 5000, "up to 4096 processors"}};
    heddle_graph *g;
    for (size_t i = 0; i < COUNT(bad); i++) {
        heddle_graph_parts parts =
            HEDDLE_GRAPH_PARTS(.tasks = (heddle_graph_task[]){{.name = "a"}, bad[i].task}, .task_count = 2,
                               .edges = &bad[i].edge, .edge_count = 1, .processors = bad[i].processors);
        assert_fails(heddle_graph_build(&g, &parts, NULL), HEDDLE_BAD_ARGUMENT, bad[i].message);
        ck_assert_ptr_null(g);
    }
    heddle_result *r;
    assert_fails(heddle_graph_build(&g, &(heddle_graph_parts){0}, NULL), HEDDLE_BAD_ARGUMENT,
                 "HEDDLE_GRAPH_PARTS");
    assert_fails(heddle_graph_load(&g, "lu", &(heddle_lab_setup){0}), HEDDLE_BAD_ARGUMENT,
                 "HEDDLE_LAB_SETUP");
    assert_fails(heddle_graph_load(&g, "absent.dot", NULL), HEDDLE_IO_ERROR, "absent.dot");
    assert_fails(heddle_simulate(NULL, NULL, &r), HEDDLE_BAD_ARGUMENT, "NULL");
    assert_fails(heddle_lab_check(NULL, SETUP(.policy = "hefty")), HEDDLE_BAD_OPTION, "heft");

    assert_ok(heddle_graph_build(&g, &(heddle_graph_parts)HEDDLE_GRAPH_PARTS(.task_count = 0), NULL));
    ck_assert_double_eq(figures_of(g, NULL).makespan, 0);
    assert_fails(heddle_graph_write(g, "/absent/g.dot", HEDDLE_GRAPH_DOT, 0, NULL), HEDDLE_IO_ERROR,
                 "/absent/g.dot");
    heddle_graph_free(g);
}
END_TEST

static void place_on_last(heddle_sched *s, heddle_job *job)
{
    ck_assert_int_eq(heddle_job_describe(job).label[0], 't');
    heddle_place(s, job, heddle_worker_count(heddle_sched_runtime(s)) - 1, 0);
}

START_TEST(the_programs_own_policy_runs_and_is_timed)
{
    static const heddle_policy last = HEDDLE_POLICY(.name = "last", .ready = place_on_last);
    heddle_graph *g = load("layered:tasks=30:processors=0:ccr=0", 1);
    setenv("HEDDLE_POLICY", "heft", 1);
    heddle_result r = figures_of(g, SETUP(.own_policy = &last, .flags = HEDDLE_TIME_POLICY));
    unsetenv("HEDDLE_POLICY");
    ck_assert_double_eq_tol(r.makespan, r.work, 1e-9);
    ck_assert_double_eq_tol(r.joules, r.work * (10 + 3 * 2), 1e-6);
    ck_assert_double_ge(r.policy_seconds, 0);
    ck_assert_double_lt(figures_of(g, SETUP(.own_policy = &last, .policy = "heft")).makespan, r.makespan);
    heddle_graph_free(g);
}
END_TEST

/* Each edge has a datum of its own, which lives from the start of one task to the end of the other. */
START_TEST(the_peak_is_the_most_data_alive_at_any_start)
{
    heddle_graph *g = load(_i ? "layered:tasks=60" : "layered:tasks=6000:shape=0.1", (uint64_t)_i);
    heddle_graph_parts *parts;
    heddle_result *r;
    assert_ok(heddle_graph_split(g, &parts));
    assert_ok(heddle_simulate(g, SETUP(.policy = _i % 2 ? "heft" : "eager"), &r));
    double peak = 0;
    for (const heddle_slot *slot = r->schedule; slot < r->schedule + r->task_count; slot++) {
        double alive = 0;
        for (const heddle_graph_edge *e = parts->edges; e < parts->edges + parts->edge_count; e++)
            if (r->schedule[e->from].start <= slot->start && r->schedule[e->to].end > slot->start)
                alive += e->delay * (1 << 20);
        peak = alive > peak ? alive : peak;
    }
    ck_assert_double_eq((double)r->peak_bytes, peak);
    heddle_lab_free(r);
    heddle_lab_free(parts);
    heddle_graph_free(g);
}
END_TEST

START_TEST(tasks_of_several_cores_never_take_more_than_there_are)
{
    enum { TASKS = 40 };
    heddle_graph_task tasks[TASKS];
    heddle_graph_edge edges[TASKS - 1];
    uint64_t random = 7;
    for (size_t i = 0; i < TASKS; i++) {
        tasks[i] = (heddle_graph_task){.seconds = 1 + hd_random_unit(&random),
                                       .cores = 1 + (int)(hd_random(&random) % 6)};
        if (i)
            edges[i - 1] = (heddle_graph_edge){.from = hd_random(&random) % i, .to = i};
    }
    heddle_graph *g;
    assert_ok(
        heddle_graph_build(&g,
                           &(heddle_graph_parts)HEDDLE_GRAPH_PARTS(.tasks = tasks, .task_count = TASKS,
                                                                   .edges = edges, .edge_count = TASKS - 1),
                           NULL));
    for (int p = 0; heddle_policy_at(p); p++) {
        heddle_result *r;
        if (strcmp(heddle_policy_at(p)->name, "fixed") == 0)
            continue;
        assert_ok(heddle_simulate(g, SETUP(.policy = heddle_policy_at(p)->name, .machine = "cpu=5"), &r));
        assert_mentions(warning, "more cores than the 5");
        for (size_t i = 0; i < TASKS; i++) {
            heddle_slot slot = r->schedule[i];
            int used = 0;
            for (const heddle_slot *other = r->schedule; other < r->schedule + TASKS; other++)
                used += other->start <= slot.start && other->end > slot.start + 1e-9 ? other->cores : 0;
            ck_assert(used <= 5 && slot.cores == (tasks[i].cores < 5 ? tasks[i].cores : 5));
            ck_assert_double_eq_tol((slot.end - slot.start) * slot.cores, tasks[i].seconds * tasks[i].cores,
                                    1e-9);
        }
        heddle_lab_free(r);
    }
    heddle_graph_free(g);
}
END_TEST

static void write_random_table(const char *path, uint64_t *random)
{
    FILE *out = fopen(path, "we");
    ck_assert(out && fputs("kind,cpu,cpu0,gpu,p,p1\n", out) >= 0);
    for (int kind = 0; kind < 3; kind++) {
        fprintf(out, "k%d", kind);
        for (int column = 0; column < 5; column++) {
            unsigned draw = hd_random(random) % 8;
            fprintf(out, draw == 0 ? "," : draw == 1 && column % 3 ? ",inf" : ",%u", draw * draw - 1);
        }
        fputc('\n', out);
    }
    ck_assert_int_eq(fclose(out), 0);
}

/* A simulation fails if it beats its own bound. Small graphs with few edges come near that. */
START_TEST(bounds_hold_under_any_table)
{
    enum { TASKS = 9 };
    static const char *const machines[] = {"cpu=3,gpu=1", "cpu=2,gpu=2", "nodes=2,cpu=2", "cpu=3",
                                           "classic=3"};
    static const char *const policies[] = {"heft", "sufferage", "dmda", "eager"}, *const kinds[] = {
                                                                                      "k0", "k1", "k2"};
    char path[1024];
    const char *folder = make_folder();
    snprintf(path, sizeof path, "%s/t.csv", folder);
    for (uint64_t seed = 0; seed < (uint64_t)test_size(100, 5000); seed++) {
        uint64_t random = seed;
        heddle_graph_task tasks[TASKS];
        for (size_t i = 0; i < TASKS; i++)
            tasks[i] = (heddle_graph_task){.kind = kinds[hd_random(&random) % 3],
                                           .seconds = 20 * hd_random_unit(&random),
                                           .cores = seed % 3 ? 1 : 1 + (int)(hd_random(&random) % 3)};
        heddle_graph_edge edge = {.from = 0, .to = 1 + hd_random(&random) % (TASKS - 1), .bytes = 1 << 20};
        heddle_graph *g;
        heddle_graph_parts parts =
            HEDDLE_GRAPH_PARTS(.tasks = tasks, .task_count = TASKS, .edges = &edge, .edge_count = 1);
        assert_ok(heddle_graph_build(&g, &parts, NULL));
        write_random_table(path, &random);
        heddle_lab_setup *setup = SETUP(.seed = seed, .machine = machines[seed % COUNT(machines)],
                                        .durations = path, .options = seed % 4 ? "" : "noise=0.5");
        double least = INFINITY;
        for (size_t p = 0; p < COUNT(policies); p++) {
            setup->policy = policies[p];
            least = fmin(least, figures_of(g, setup).makespan);
        }
        heddle_result *best = NULL;
        if (seed % 20 == 19 && heddle_find_optimum(g, setup, 600, &best) != HEDDLE_UNSUPPORTED)
            ck_assert_msg(best && best->optimum <= least * (1 + 1e-6), "seed %d: %s", (int)seed,
                          heddle_error());
        heddle_lab_free(best);
        heddle_graph_free(g);
    }
    remove_folder(folder);
}
END_TEST

static void *load_and_simulate(void *path)
{
    heddle_graph *g;
    heddle_result *r = NULL;
    if (heddle_graph_load(&g, path, NULL) == 0)
        heddle_simulate(g, &(heddle_lab_setup)HEDDLE_LAB_SETUP(.policy = "heft"), &r);
    heddle_graph_free(g);
    return r;
}

START_TEST(threads_may_read_and_simulate_side_by_side)
{
    char path[1024];
    const char *folder = make_folder();
    snprintf(path, sizeof path, "%s/g.dot", folder);
    heddle_graph *g = load("layered:tasks=300", 3);
    assert_ok(heddle_graph_write(g, path, HEDDLE_GRAPH_DOT, 0, NULL));
    double makespan = figures_of(g, SETUP(.policy = "heft")).makespan;
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, load_and_simulate, path), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert(result && ((heddle_result *)result)->makespan == makespan);
        heddle_lab_free(result);
    }
    heddle_graph_free(g);
    remove_folder(folder);
}
END_TEST

START_TEST(a_sweep_lists_every_combination)
{
    heddle_sweep *sweep;
    assert_ok(heddle_graph_sweep("layered:Tasks=8,16,beta=1:ccr=0.1,2,10", 6, &sweep));
    ck_assert(sweep->graph_count == 6 && sweep->parameter_count == 2);
    ck_assert_str_eq(sweep->parameters[0], "tasks");
    ck_assert_str_eq(sweep->sources[3], "layered:Tasks=16,beta=1:ccr=0.1");
    ck_assert(sweep->values[10] == 16 && sweep->values[11] == 10);
    heddle_lab_free(sweep);
    assert_ok(heddle_graph_sweep("no generator:a=1,2", 1, &sweep));
    ck_assert(sweep->graph_count == 1 && !sweep->parameter_count);
    ck_assert_str_eq(sweep->sources[0], "no generator:a=1,2");
    heddle_lab_free(sweep);
    ck_assert(heddle_graph_sweep("layered:tasks=8,16", 1, &sweep) == HEDDLE_BAD_ARGUMENT && !sweep);
}
END_TEST

/* A policy that holds a stack of jobs, for the program to place. */
static void hold_job(heddle_sched *s, heddle_job *job)
{
    heddle_job **held = heddle_sched_state(s);
    *(heddle_job **)heddle_job_state(job) = *held;
    *held = job;
}

static bool until_a_job_is_held(heddle_sched *s, void *found)
{
    return !(*(bool *)found = *(heddle_job **)heddle_sched_state(s));
}

static bool place_one(heddle_sched *s, void *worker)
{
    heddle_job **held = heddle_sched_state(s), *job = *held;
    *held = *(heddle_job **)heddle_job_state(job);
    heddle_place(s, job, *(int *)worker, 0);
    return false;
}

START_TEST(the_program_decides_for_a_simulation_in_steps)
{
    static const heddle_policy holder =
        HEDDLE_POLICY(.name = "holder", .ready = hold_job, .state_size = sizeof(void *),
                      .job_size = sizeof(void *));
    const heddle_graph_task tasks[] = {{.seconds = 1}, {.seconds = 2}, {.seconds = 2}, {.seconds = 4}};
    const heddle_graph_edge edges[] = {{0, 1, 0, 0}, {0, 2, 0, 0}, {1, 3, 0, 0}, {2, 3, 0, 0}};
    heddle_graph_parts parts =
        HEDDLE_GRAPH_PARTS(.tasks = tasks, .task_count = 4, .edges = edges, .edge_count = 4);
    heddle_graph *g;
    heddle_simulation *simulation;
    assert_ok(heddle_graph_build(&g, &parts, NULL));
    assert_fails(heddle_simulation_open(g, SETUP(.policy = "nonesuch"), &simulation), HEDDLE_BAD_OPTION,
                 "nonesuch");
    assert_ok(heddle_simulation_open(g, SETUP(.own_policy = &holder, .machine = "cpu=2"), &simulation));
    const double ready_at[] = {0, 1, 1, 3, 7};
    for (int decision = 0; decision < 5; decision++) {
        bool found;
        assert_ok(heddle_drive(simulation->runtime, until_a_job_is_held, &found));
        ck_assert_double_eq_tol(heddle_now(simulation->runtime), ready_at[decision], 1e-9);
        ck_assert(found == (decision < 4));
        if (found)
            assert_ok(heddle_drive(simulation->runtime, place_one, &(int){decision % 2}));
    }
    heddle_result *result;
    assert_ok(heddle_simulation_close(simulation, &result));
    ck_assert_double_eq_tol(result->makespan, 7, 1e-9);
    heddle_lab_free(result);
    heddle_graph_free(g);

    heddle_runtime *live;
    assert_ok(heddle_start(&live, "cpus=1 cuda=0 opencl=0 models=off"));
    assert_fails(heddle_drive(live, place_one, NULL), HEDDLE_UNSUPPORTED, "simulation");
    ck_assert_int_eq(heddle_stop(live), HEDDLE_UNSUPPORTED);
}
END_TEST

/* The bound compares the two tasks' durations on the GPU, where both are infinite. */
START_TEST(a_program_keeps_its_floating_point_traps)
{
    static const char table[] = "kind,cpu,gpu\nk,2,inf\n";
    char path[] = "/tmp/heddle-durations-XXXXXX";
    int file = mkstemp(path);
    ck_assert_int_eq(write(file, table, strlen(table)), strlen(table));
    close(file);
    const heddle_graph_task tasks[] = {{.kind = "k", .seconds = 1}, {.kind = "k", .seconds = 1}};
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO);
    int traps = fegetexcept();
    heddle_graph *g;
    assert_ok(heddle_graph_build(&g, &(heddle_graph_parts)HEDDLE_GRAPH_PARTS(.tasks = tasks, .task_count = 2),
                                 NULL));
    heddle_result figures =
        figures_of(g, SETUP(.policy = "heft", .machine = "cpu=1,gpu=1", .durations = path));
    unlink(path);
    ck_assert_double_eq(figures.makespan, 4);
    ck_assert_int_eq(fegetexcept(), traps);
    ck_assert_int_eq(fetestexcept(FE_INVALID | FE_DIVBYZERO), 0);
    heddle_graph_free(g);
}
END_TEST

DEFINE_SUITE("library", ONCE(the_program_decides_for_a_simulation_in_steps),
             ONCE(a_program_keeps_its_floating_point_traps), ONCE(a_sweep_lists_every_combination),
             ONCE(a_built_graph_runs_on_its_own_network),
             TIMES(a_graph_that_is_split_and_built_again_gives_the_same_schedule, 2),
             ONCE(what_no_graph_may_hold_is_refused), ONCE(the_programs_own_policy_runs_and_is_timed),
             TIMES(the_peak_is_the_most_data_alive_at_any_start, 8),
             ONCE(tasks_of_several_cores_never_take_more_than_there_are), ONCE(bounds_hold_under_any_table),
             ONCE(threads_may_read_and_simulate_side_by_side))
