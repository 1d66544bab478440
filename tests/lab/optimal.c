/* The lower bounds and heddle simulate --optimal, against a search of every schedule. */
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "checker.h"

enum { MOST_TASKS = 8, MOST_PROCESSORS = 4 };

typedef struct instance {
    int tasks, processors;
    double cost[MOST_TASKS][MOST_PROCESSORS], speed[MOST_PROCESSORS][MOST_PROCESSORS];
    double delay[MOST_TASKS][MOST_TASKS]; /* below 0 where there is no edge */
} instance;

static double draw(uint64_t *random, unsigned below)
{
    return (double)(hd_random(random) % below);
}

/* Some have equal processors, unequal links, tasks that take no time, or tasks that cannot run somewhere. */
static instance draw_instance(uint64_t seed)
{
    uint64_t random = seed;
    instance x = {.tasks = 3 + (int)draw(&random, MOST_TASKS - 2),
                  .processors = 2 + (int)draw(&random, MOST_PROCESSORS - 1)};
    unsigned most_delay = (unsigned[]){5, 40, 200}[seed % 3];
    for (int t = 0; t < x.tasks; t++) {
        for (int p = 0; p < x.processors; p++)
            x.cost[t][p] = p && seed % 4 == 0        ? x.cost[t][0]
                           : p && !draw(&random, 12) ? INFINITY
                                                     : draw(&random, 12) * 3.1;
        for (int from = 0; from < t; from++)
            x.delay[from][t] = draw(&random, 3) ? -1 : draw(&random, most_delay) / 2;
    }
    for (int p = 0; p < x.processors; p++)
        for (int q = 0; q <= p; q++)
            x.speed[p][q] = x.speed[q][p] = seed % 5 ? 1 : 1 + draw(&random, 4);
    return x;
}

static void write_instance(const instance *x)
{
    char text[4096];
    FILE *out = fmemopen(text, sizeof text, "w");
    fputs("digraph { links=\"", out);
    for (int i = 0; i < x->processors * x->processors; i++)
        fprintf(out, " %g", x->speed[i / x->processors][i % x->processors]);
    fputs("\"\n", out);
    for (int t = 0; t < x->tasks; t++) {
        fprintf(out, "t%d [cost=\"", t);
        for (int p = 0; p < x->processors; p++)
            fprintf(out, " %.17g", x->cost[t][p]);
        fputs("\"]\n", out);
        for (int from = 0; from < t; from++)
            if (x->delay[from][t] >= 0)
                fprintf(out, "t%d -> t%d [comm=%g]\n", from, t, x->delay[from][t]);
    }
    fputs("}", out);
    fclose(out);
    write_scratch_file("g", text);
}

typedef struct partial {
    unsigned placed;
    int on[MOST_TASKS];
    double end[MOST_TASKS], free_at[MOST_PROCESSORS], latest_start, makespan;
} partial;

/* Tasks are placed in the order of their starts, which reaches every schedule in which none could start
 * earlier. */
static void try_all(const instance *x, const partial *so_far, double *best)
{
    if (so_far->placed + 1 == 1U << x->tasks)
        *best = so_far->makespan;
    for (int t = 0; t < x->tasks; t++)
        for (int p = 0; p < x->processors && !(so_far->placed >> t & 1); p++) {
            double start = so_far->free_at[p];
            for (int from = 0; from < t; from++) {
                int q = so_far->on[from];
                if (x->delay[from][t] >= 0)
                    start = so_far->placed >> from & 1
                                ? fmax(start,
                                       so_far->end[from] + (p == q ? 0 : x->delay[from][t] / x->speed[p][q]))
                                : INFINITY;
            }
            partial next = *so_far;
            next.placed |= 1U << t;
            next.on[t] = p;
            next.latest_start = start;
            next.makespan = fmax(next.makespan, next.end[t] = next.free_at[p] = start + x->cost[t][p]);
            if (start >= so_far->latest_start && next.makespan < *best)
                try_all(x, &next, best);
        }
}

static double optimum_of(uint64_t seed)
{
    instance x = draw_instance(seed);
    write_instance(&x);
    double best = INFINITY;
    try_all(&x, &(partial){0}, &best);
    return best;
}

static bool has_solver(void)
{
    outcome run = run_heddle("simulate lu:tiles=1 --optimal");
    if (strstr(run.err, "without Z3"))
        skip_without("z3", run.err);
    return !strstr(run.err, "without Z3");
}

START_TEST(no_bound_is_above_the_optimum)
{
    for (long seed = 0; seed < 200; seed++) {
        double optimum = optimum_of((uint64_t)seed);
        double bound = number_at(run_heddle("simulate g --policy eager --json"), "lower_bound");
        ck_assert_msg(bound <= optimum + 1e-9, "seed %ld: the bound is %g, and the optimum %g", seed, bound,
                      optimum);
    }
}
END_TEST

START_TEST(the_solver_finds_the_optimum_and_fixed_replays_it)
{
    for (long seed = 0; seed < test_size(50, 200) && (seed || has_solver()); seed++) {
        double optimum = optimum_of((uint64_t)seed);
        double found = number_at(run_heddle("simulate g --optimal --csv s.csv --json"), "optimum");
        ck_assert_msg(fabs(found - optimum) < 1e-9, "seed %ld: %g, not %g", seed, found, optimum);
        ck_assert_double_eq(number_at(run_heddle("simulate g --policy fixed:file=s.csv --json"), "makespan"),
                            found);
    }
}
END_TEST

static const struct {
    const char *text;
    double bound, tolerance;
} bounded[] = {{"digraph { node [cost=3]; a [cost=2]; a -> {b c} [comm=10] }", 8, 0},
               {"digraph { node [cost=3]; d [cost=2]; {a b c} -> d [comm=4] }", 9, 0},
               {"digraph { a [cost=\"1 9\"]; b [cost=\"9 1\"]; a -> b [comm=5] }", 7, 0},
               {"digraph { node [cost=\"1 3\"]; a b c d e f g h }", 6, 0.01}};

START_TEST(bounds_count_transfers_and_unequal_workers)
{
    write_scratch_file("g", bounded[_i].text);
    double bound = number_at(run_heddle("simulate g --policy random --json"), "lower_bound");
    ck_assert_double_le(fabs(bound - bounded[_i].bound), bounded[_i].tolerance);
}
END_TEST

START_TEST(the_papers_example_has_an_optimum_of_73)
{
    const char *path = shared_file("graphs/heft-paper.dot");
    if (path && has_solver())
        ck_assert_double_eq(number_at(simulate_checked(path, (known_machine){0}, "--optimal 100"), "optimum"),
                            73);
}
END_TEST

START_TEST(cores_that_share_a_memory_pay_no_delays)
{
    write_scratch_file("g", "digraph { node [cost=3]; a b; node [cost=2]; c -> d [comm=50]; e }");
    if (has_solver())
        ck_assert_double_eq(number_at(run_heddle("simulate g -m cpu=2 --optimal --json"), "optimum"), 6);
}
END_TEST

START_TEST(without_a_proof_the_best_schedule_comes_with_no_optimum)
{
    static const char *const graphs[] = {"layered:tasks=100:ccr=5", "layered:tasks=200:ccr=5"};
    if (!has_solver())
        return;
    double planned = number_at(run_heddle("simulate %s --policy heft --json", graphs[_i]), "makespan");
    outcome run = simulate_checked(graphs[_i], (known_machine){0}, "--optimal 0.2");
    ck_assert_ptr_null(json_object_get(run.json, "optimum"));
    ck_assert_double_le(number_at(run, "makespan"), planned);
    ck_assert_int_eq(strstr(run.err, "up to 128 tasks") != NULL, _i);
}
END_TEST

START_TEST(what_is_outside_the_classic_model_is_refused)
{
    static const char *const cases[][2] = {{"-m cpu=2,gpu=1", "classic model"},
                                           {"--noise 0.1", "classic model"},
                                           {"-m classic=2 --device-memory 1GiB", "classic model"},
                                           {"--policy heft", "not both"},
                                           {"--optimal -1", "above 0"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases && has_solver(); i++) {
        outcome run = run_heddle("simulate --optimal lu:tiles=2 %s", cases[i][0]);
        assert_exit(run, 2);
        assert_mentions(run.err, cases[i][1]);
    }
}
END_TEST

DEFINE_SUITE("optimal", ONCE(no_bound_is_above_the_optimum),
             ONCE(the_solver_finds_the_optimum_and_fixed_replays_it),
             ROWS(bounds_count_transfers_and_unequal_workers, bounded),
             ONCE(the_papers_example_has_an_optimum_of_73), ONCE(cores_that_share_a_memory_pay_no_delays),
             TIMES(without_a_proof_the_best_schedule_comes_with_no_optimum, 2),
             ONCE(what_is_outside_the_classic_model_is_refused))
