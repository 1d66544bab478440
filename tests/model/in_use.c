/* The models as a program and the command see them. */
#include "run_heddle.h"

#include <heddle/policy.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static heddle_runtime *start(const char *more, const heddle_policy *policy)
{
    char options[1024];
    snprintf(options, sizeof options, "env=off cpus=1 cuda=0 opencl=0 cache='%s' %s", scratch_folder(), more);
    heddle_runtime *rt;
    const heddle_setup setup = HEDDLE_SETUP(.options = options, .policy = policy);
    assert_ok(heddle_start_with(&rt, &setup));
    return rt;
}

static int nap(heddle_call *call)
{
    (void)call;
    return nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

static int hurry(heddle_call *call)
{
    atomic_fetch_add((atomic_int *)heddle_pointer_of(call, 0), 1);
    return 0;
}

static const heddle_codelet napper = HEDDLE_CODELET(.name = "nap", .cpu = nap);
static const heddle_codelet dozer = HEDDLE_CODELET(.name = "doze\x1b", .cpu = nap);

static double predicted;
static bool known;

static void predict_and_place(heddle_sched *s, heddle_job *job)
{
    predicted = heddle_job_seconds(s, job, 0, &known);
    heddle_place(s, job, 0, 0);
}

static const heddle_policy oracle = HEDDLE_POLICY(.name = "oracle", .ready = predict_and_place);

static void run_once(const heddle_codelet *codelet, const char *options)
{
    heddle_runtime *rt = start(options, &oracle);
    for (int i = 0; i < 3; i++) /* a prediction counts as known after this many timings */
        assert_ok(HEDDLE_SUBMIT(rt, codelet));
    assert_ok(heddle_stop(rt));
}

START_TEST(a_second_run_knows_what_the_first_timed)
{
    run_once(&napper, "");
    ck_assert(!known);
    run_once(&napper, "");
    ck_assert(known && predicted >= 0.01);
    run_once(&napper, "models=off");
    ck_assert(!known);
}
END_TEST

static double an_hour(const heddle_call *call, int worker)
{
    (void)call;
    (void)worker;
    return 3600;
}

START_TEST(a_cost_function_replaces_the_model)
{
    static const heddle_codelet costed = HEDDLE_CODELET(.name = "nap", .cpu = nap, .seconds = an_hour);
    run_once(&napper, "");
    run_once(&costed, "");
    ck_assert(known && predicted == 3600);
}
END_TEST

START_TEST(the_faster_of_two_bodies_is_chosen)
{
    static const heddle_codelet fast = HEDDLE_CODELET(.name = "fast", .cpu = hurry);
    static const heddle_codelet fast_first =
        HEDDLE_CODELET(.name = "fast", .cpu = hurry, .alternative = &napper);
    static const heddle_codelet slow_first = HEDDLE_CODELET(.name = "nap", .cpu = nap, .alternative = &fast);
    atomic_int hurried = 0;
    heddle_runtime *rt = start("", NULL);
    for (int i = 0; i < 100; i++)
        assert_ok(HEDDLE_SUBMIT(rt, _i ? &fast_first : &slow_first, heddle_pointer(&hurried)));
    assert_ok(heddle_stop(rt));
    ck_assert_int_ge(hurried, 85);
}
END_TEST

START_TEST(the_command_lists_shows_and_forgets)
{
    ck_assert_uint_eq(json_array_size(value_at(run_heddle("model list --cache . --json"), "models")), 0);
    run_once(&napper, "");
    run_once(&dozer, "");
    outcome listed = run_heddle("model list --cache .");
    assert_mentions(listed.out, "nap");
    assert_mentions(listed.out, "doze?");
    ck_assert_double_ge(number_at(run_heddle("model show nap --cache . --json"), "timings.0.seconds"), 0.01);

    ck_assert_int_eq(run_heddle("model forget --cache .").status, 2);
    ck_assert_int_eq(run_heddle("model forget nap --device 'no such' --cache .").status, 2);
    ck_assert_double_eq(number_at(run_heddle("model forget nap --cache . --json"), "forgotten"), 1);
    ck_assert_int_eq(run_heddle("model show nap --cache .").status, 2);
    run_once(&dozer, "");
    ck_assert(known);

    write_scratch_file("models/notes.txt", "not a model");
    ck_assert_double_eq(number_at(run_heddle("model forget --all --cache . --json"), "forgotten"), 1);
    ck_assert_str_eq(run_shell("ls models").out, "notes.txt\n");
}
END_TEST

DEFINE_SUITE("models in use", ONCE(a_second_run_knows_what_the_first_timed),
             ONCE(a_cost_function_replaces_the_model), TIMES(the_faster_of_two_bodies_is_chosen, 2),
             ONCE(the_command_lists_shows_and_forgets))
