/* What defines each policy. Every trait is also shown to be absent from `eager`. */
#include "stage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MIB = 1 << 20 };

static bool runs_by_priority_on(const char *policy, const char *machine)
{
    heddle_runtime *rt = open_stage(policy, machine);
    role tasks[6];
    for (int i = 0; i < 6; i++) {
        tasks[i] = (role){.seconds = {1}};
        PLAY(rt, &tasks[i], heddle_priority(i));
    }
    close_stage(rt);
    bool descending = true;
    for (int i = 1; i < 6; i++)
        descending = descending && tasks[i].start < tasks[i - 1].start;
    return descending;
}

static bool runs_by_priority(const char *policy)
{
    return runs_by_priority_on(policy, "cpu=1");
}

static bool runs_by_priority_on_a_device(const char *policy)
{
    return runs_by_priority_on(policy, "gpu=1");
}

enum { DRAWS = 2000 };

/* Returns a hash of who ran what. */
static unsigned draw(const char *policy, const char *options, int *on_fast)
{
    static role tasks[DRAWS];
    heddle_runtime *rt = open_stage(policy, options);
    for (int i = 0; i < DRAWS; i++) {
        tasks[i] = (role){.seconds = {3, 1}};
        PLAY(rt, &tasks[i], heddle_priority(0));
    }
    close_stage(rt);
    unsigned hash = 0;
    *on_fast = 0;
    for (int i = 0; i < DRAWS; i++) {
        hash = hash * 31 + (unsigned)tasks[i].worker;
        *on_fast += tasks[i].worker;
    }
    return hash;
}

static bool draws_by_speed_from_the_seed(const char *policy)
{
    int on_fast;
    unsigned first = draw(policy, "cpu=2 seed=1", &on_fast);
    return draw(policy, "cpu=2 seed=1", &on_fast) == first &&
           draw(policy, "cpu=2 seed=2", &on_fast) != first && abs(on_fast - DRAWS * 3 / 4) < DRAWS / 20;
}

/* Returns how many of two parents' children ran away from their parent. */
static int strays(const char *policy, const int children[2])
{
    heddle_runtime *rt = open_stage(policy, "cpu=2");
    role parents[2] = {{.seconds = {1}}, {.seconds = {1.5}}}, tasks[2][8];
    for (int p = 0; p < 2; p++) {
        heddle_task parent;
        PLAY(rt, &parents[p], heddle_handle(&parent));
        for (int i = 0; i < children[p]; i++) {
            tasks[p][i] = (role){.seconds = {1}};
            PLAY(rt, &tasks[p][i], heddle_after(parent));
        }
    }
    close_stage(rt);
    int count = 0;
    for (int p = 0; p < 2; p++)
        for (int i = 0; i < children[p]; i++)
            count += tasks[p][i].worker != parents[p].worker;
    return count;
}

static bool keeps_released_tasks_until_another_worker_idles(const char *policy)
{
    return strays(policy, (int[]){4, 4}) == 0 && strays(policy, (int[]){8, 0}) == 4;
}

static bool takes_the_earliest_end(const char *policy)
{
    heddle_runtime *rt = open_stage(policy, "cpu=2");
    role tasks[12];
    for (int i = 0; i < 12; i++) {
        tasks[i] = (role){.seconds = {10.5, 1}};
        PLAY(rt, &tasks[i], heddle_priority(0));
    }
    return close_stage(rt) == 11 && tasks[10].worker == 0;
}

/* Where a task runs whose input takes 4 s to leave worker 1, which is busy for a while. */
static int reader_goes_to(const char *policy, double busy)
{
    heddle_runtime *rt = open_stage(policy, "classic=2");
    role writer = {.seconds = {1}}, blocker = {.seconds = {busy}}, reader = {.seconds = {1}};
    heddle_data data = edge(rt, 4);
    PLAY(rt, &writer, heddle_write(data), heddle_on_worker(1));
    assert_ok(heddle_wait(rt));
    PLAY(rt, &blocker, heddle_on_worker(1));
    PLAY(rt, &reader, heddle_read(data));
    close_stage(rt);
    return reader.worker;
}

static bool weighs_copies_against_waiting(const char *policy)
{
    return reader_goes_to(policy, 7) == 1 && reader_goes_to(policy, 9) == 0;
}

/* The faster worker saves 1 s, and takes 80 J more. */
static bool spares_energy(const char *policy)
{
    const char *folder = make_folder();
    char path[512];
    snprintf(path, sizeof path, "%s/two.machine", folder);
    FILE *file = fopen(path, "w");
    ck_assert(file);
    fputs("heddle-machine 2\nmemory host\nworker hot kind=cpu flops=1G idle=5W busy=105W\n"
          "worker cool kind=cpu flops=1G idle=5W busy=15W\n",
          file);
    fclose(file);
    heddle_runtime *rt = open_stage(policy, path);
    remove_folder(folder);
    role task = {.seconds = {1, 2}};
    PLAY(rt, &task, heddle_priority(0));
    close_stage(rt);
    return task.worker == 1;
}

/* What is copied in for a grid of tasks that read a datum for their column, and perhaps one for their row. */
static uint64_t mebibytes_loaded(const char *policy, int rows, int columns, bool reads_row)
{
    static role task = {.seconds = {0.1}};
    heddle_runtime *rt = open_stage(policy, "gpu=1 device-memory=8MiB");
    char *home = malloc((size_t)(rows + columns) * MIB);
    heddle_data data[32];
    for (int i = 0; i < rows + columns; i++)
        data[i] = heddle_vector(rt, home + (size_t)i * MIB, MIB, 1);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            PLAY(rt, &task, heddle_read(data[reads_row ? i : rows + j]), heddle_read(data[rows + j]));
    assert_ok(heddle_wait(rt));
    uint64_t bytes = heddle_count(rt, HEDDLE_BYTES_RECEIVED, 1);
    close_stage(rt);
    free(home);
    return bytes / MIB;
}

/* In submission order, each row would load nearly every column again. */
static bool runs_first_what_lacks_least(const char *policy)
{
    return mebibytes_loaded(policy, 4, 28, false) == 28;
}

static bool loads_what_unlocks_most(const char *policy)
{
    return mebibytes_loaded(policy, 16, 16, true) < 100;
}

static bool gives_each_kind_what_it_speeds_up_most(const char *policy)
{
    enum { EACH = 20 };
    heddle_runtime *rt = open_stage(policy, "cpu=2");
    role suited[EACH], unsuited[EACH];
    for (int i = 0; i < EACH; i++) {
        suited[i] = (role){.seconds = {30, 1}};
        unsuited[i] = (role){.seconds = {4, 1}};
        assert_ok(HEDDLE_SUBMIT(rt, &other_act, heddle_pointer(&unsuited[i])));
        PLAY(rt, &suited[i], heddle_priority(0));
    }
    double makespan = close_stage(rt);
    bool fast_starts_with_them = true;
    for (int i = 0; i < EACH; i++)
        fast_starts_with_them = fast_starts_with_them && suited[i].worker == 1 && suited[i].start < EACH;
    /* The slow worker helps with the others, and stops in time not to be the last to end. */
    return fast_starts_with_them && unsuited[0].worker == 0 && makespan == 32;
}

/* The chain comes last but ranks first, and `filler` ranks last but fits in the gap before `late`. */
static bool ranks_upward_and_fills_gaps(const char *policy)
{
    heddle_runtime *rt = open_stage(policy, "classic=2");
    role filler = {.seconds = {2}}, first = {.seconds = {3, 50}}, late = {.seconds = {50, 4}};
    heddle_data data = edge(rt, 1);
    PLAY(rt, &filler, heddle_priority(0));
    PLAY(rt, &first, heddle_write(data));
    PLAY(rt, &late, heddle_read(data));
    return close_stage(rt) == 8 && filler.worker == 1 && filler.start == 0;
}

/* The first task alone is faster on worker 0, but the chain as a whole on worker 1. */
static bool keeps_the_critical_path_on_one_worker(const char *policy)
{
    heddle_runtime *rt = open_stage(policy, "classic=2");
    role chain[3] = {{.seconds = {1, 5}}, {.seconds = {9, 2}}, {.seconds = {1, 3}}}, aside = {.seconds = {2}};
    heddle_data data = edge(rt, 0.25);
    PLAY(rt, &chain[0], heddle_write(data));
    PLAY(rt, &chain[1], heddle_update(data));
    PLAY(rt, &chain[2], heddle_update(data));
    PLAY(rt, &aside, heddle_priority(0));
    return close_stage(rt) == 10 && chain[0].worker + chain[1].worker + chain[2].worker == 3 &&
           aside.worker == 0;
}

/* The earliest finish for the first task would strand its large output. */
static bool looks_ahead(const char *policy)
{
    heddle_runtime *rt = open_stage(policy, "classic=2");
    role first = {.seconds = {1, 2}}, second = {.seconds = {30, 1}};
    heddle_data data = edge(rt, 10);
    PLAY(rt, &first, heddle_write(data));
    PLAY(rt, &second, heddle_read(data));
    return close_stage(rt) == 3;
}

static const struct {
    bool (*shown_by)(const char *policy);
    const char *policy, *absent_from; /* the second is its nearest relative, if not `eager` */
} traits[] = {{runs_by_priority, "prio", NULL},
              {draws_by_speed_from_the_seed, "random", NULL},
              {keeps_released_tasks_until_another_worker_idles, "ws", NULL},
              {keeps_released_tasks_until_another_worker_idles, "lws", NULL},
              {runs_by_priority, "lws", "ws"},
              {takes_the_earliest_end, "dm", NULL},
              {takes_the_earliest_end, "dmda", NULL},
              {weighs_copies_against_waiting, "dmda", "dm"},
              {weighs_copies_against_waiting, "dmdar", "dmdar:beta=0"},
              {weighs_copies_against_waiting, "dmdas", "dmdas:alpha=0"},
              {spares_energy, "dmda:gamma=0.013", "dmda:gamma=0.012"},
              {spares_energy, "dmdas:gamma=1", "dmdas"},
              {runs_first_what_lacks_least, "dmdar", "dmda"},
              {runs_first_what_lacks_least, "dmdas", NULL},
              {runs_by_priority_on_a_device, "dmdas", "dmdar"},
              {gives_each_kind_what_it_speeds_up_most, "heteroprio", "dm"},
              {loads_what_unlocks_most, "darts", "dmda"},
              {ranks_upward_and_fills_gaps, "heft", "dmda"},
              {keeps_the_critical_path_on_one_worker, "cpop", "heft"},
              {looks_ahead, "peft", "heft"},
              {looks_ahead, "lookahead", "heft"}};

START_TEST(a_policy_shows_its_trait_and_eager_does_not)
{
    ck_assert_msg(traits[_i].shown_by(traits[_i].policy), "%s lacks its trait", traits[_i].policy);
    ck_assert_msg(!traits[_i].shown_by("eager"), "eager has the trait of %s", traits[_i].policy);
    if (traits[_i].absent_from)
        ck_assert_msg(!traits[_i].shown_by(traits[_i].absent_from), "%s has the trait of %s",
                      traits[_i].absent_from, traits[_i].policy);
}
END_TEST

START_TEST(eager_serves_in_order_of_arrival)
{
    heddle_runtime *rt = open_stage("eager", "cpu=2");
    role tasks[6];
    for (int i = 0; i < 6; i++) {
        tasks[i] = (role){.seconds = {1}};
        PLAY(rt, &tasks[i], heddle_priority(i));
    }
    close_stage(rt);
    for (int i = 0; i < 6; i++)
        ck_assert_double_eq(tasks[i].start, floor(i / 2.0));
}
END_TEST

/* Under noise the tasks end when dm does not expect it. Once all have, both queues count as empty. */
START_TEST(dm_corrects_its_forecast_as_tasks_end)
{
    heddle_runtime *rt = open_stage("dm", "cpu=2 noise=2");
    for (int round = 0; round < 20; round++) {
        role long_one = {.seconds = {100}}, short_one = {.seconds = {1, 1.01}};
        PLAY(rt, &long_one, heddle_on_worker(0));
        assert_ok(heddle_wait(rt));
        PLAY(rt, &short_one, heddle_priority(0));
        assert_ok(heddle_wait(rt));
        ck_assert_int_eq(short_one.worker, 0);
    }
    close_stage(rt);
}
END_TEST

/* Worker 0 releases two urgent tasks and takes one. Then worker 1 releases a task that can wait. */
START_TEST(auto_keeps_the_priorities_of_large_tasks_across_cores)
{
    heddle_runtime *rt = open_stage("auto", "cpu=2");
    role parents[] = {{.seconds = {1}}, {.seconds = {2}}};
    role tasks[] = {{.seconds = {10}}, {.seconds = {1}}, {.seconds = {1}}};
    heddle_task handles[2];
    for (int p = 0; p < 2; p++)
        PLAY(rt, &parents[p], heddle_on_worker(p), heddle_handle(&handles[p]));
    for (int i = 0; i < 3; i++)
        PLAY(rt, &tasks[i], heddle_write(heddle_vector(rt, NULL, MIB / 8, 1)), heddle_after(handles[i / 2]),
             heddle_priority(3 - i));
    close_stage(rt);
    ck_assert_double_lt(tasks[1].start, tasks[2].start);
}
END_TEST

START_TEST(wrong_options_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"policy=dmda:alpha=-1", "alpha"},          {"policy=dmdas:beta=much", "beta"},
        {"policy=dmdar:delta=1", "delta"},          {"policy=darts:horizon=0", "horizon"},
        {"policy=etf:horizon=0", "horizon"},        {"policy=fixed", "file="},
        {"policy=fixed:file=x:unlisted=y", "share"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        heddle_runtime *rt;
        const heddle_setup setup =
            HEDDLE_SETUP(.options = "env=off simulate=cpu=1", .overrides = cases[i][0]);
        assert_fails(heddle_start_with(&rt, &setup), HEDDLE_BAD_OPTION, cases[i][1]);
    }
}
END_TEST

DEFINE_SUITE("behaviour", TIMES(a_policy_shows_its_trait_and_eager_does_not, sizeof traits / sizeof *traits),
             ONCE(eager_serves_in_order_of_arrival), ONCE(dm_corrects_its_forecast_as_tasks_end),
             ONCE(auto_keeps_the_priorities_of_large_tasks_across_cores),
             ONCE(wrong_options_are_refused_by_name))
