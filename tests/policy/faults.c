/* Policies that hold jobs, and policies that are wrong, on real threads. */
#include "stage.h"
#include "test_device.h"

#include <heddle/policy.h>
#include <stdio.h>

static int increment(heddle_call *call)
{
    ++*(int *)heddle_view_of(call, 0).ptr;
    return 0;
}

static const heddle_codelet counter = HEDDLE_CODELET(.name = "counter", .cpu = increment);

static int start(heddle_runtime **rt, const char *policy, const char *more)
{
    char options[1024];
    snprintf(options, sizeof options, "env=off models=off cpus=2 cuda=0 opencl=0 policy='%s' %s", policy,
             more);
    return heddle_start(rt, options);
}

static int count_to_100(heddle_runtime *rt, heddle_arg extra)
{
    int count = 0;
    heddle_data data = heddle_vector(rt, &count, 1, sizeof count);
    for (int i = 1; i <= 100; i++) {
        char label[16];
        snprintf(label, sizeof label, "step %d", i);
        HEDDLE_SUBMIT(rt, &counter, heddle_update(data), heddle_label(label), extra);
    }
    int status = heddle_stop(rt);
    ck_assert(status || count == 100);
    return status;
}

static void hold(heddle_sched *s, heddle_job *job)
{
    *(heddle_job **)heddle_sched_state(s) = job;
}

static void let_go(heddle_sched *s)
{
    heddle_job **held = heddle_sched_state(s);
    if (*held)
        heddle_place(s, *held, HEDDLE_SHARED, 0);
    *held = NULL;
}

static const char *const machines[] = {"cpus=2", "cpus=2 window=8", "simulate=cpu=2 bodies=on",
                                       "simulate=cpu=2 bodies=on window=8"};

START_TEST(a_chain_ends_under_a_policy_that_places_only_while_the_program_waits)
{
    static const heddle_policy hoarder = HEDDLE_POLICY(.name = "hoarder", .state_size = sizeof(heddle_job *),
                                                       .ready = hold, .blocked = let_go);
    const heddle_setup setup =
        HEDDLE_SETUP(.options = "env=off cuda=0 opencl=0", .overrides = machines[_i], .policy = &hoarder);
    heddle_runtime *rt;
    assert_ok(heddle_start_with(&rt, &setup));
    assert_ok(count_to_100(rt, heddle_priority(0)));
}
END_TEST

static const char *const planners[] = {"heft", "cpop", "peft"};

START_TEST(a_chain_ends_under_a_planner)
{
    heddle_runtime *rt;
    assert_ok(start(&rt, planners[_i % 3], machines[_i / 3]));
    assert_ok(count_to_100(rt, heddle_priority(0)));
}
END_TEST

/* The plan puts the long chain first, but it cannot start until the program has had the other task. */
START_TEST(a_planner_gives_way_when_its_next_job_is_behind_an_acquire)
{
    heddle_runtime *rt;
    assert_ok(start(&rt, planners[_i], "cpus=1"));
    int counts[2] = {0};
    heddle_data held = heddle_vector(rt, &counts[0], 1, sizeof(int));
    assert_ok(heddle_acquire(rt, heddle_update(held), NULL));
    for (int i = 0; i < 10; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &counter, heddle_update(held)));
    heddle_task free_task;
    heddle_data other = heddle_vector(rt, &counts[1], 1, sizeof(int));
    assert_ok(HEDDLE_SUBMIT(rt, &counter, heddle_update(other), heddle_handle(&free_task)));
    assert_ok(heddle_wait_task(rt, free_task));
    assert_ok(heddle_release(rt, held));
    assert_ok(heddle_stop(rt));
    ck_assert(counts[0] == 10 && counts[1] == 1);
}
END_TEST

static int receive(heddle_call *call)
{
    *(heddle_task *)heddle_pointer_of(call, 1) = heddle_defer(call);
    return 0;
}

static int answer(heddle_call *call)
{
    return heddle_finish(heddle_runtime_of(call), *(heddle_task *)heddle_pointer_of(call, 0), 0);
}

/* As between ranks: what ends the deferred task is planned after the tasks that wait for it. */
START_TEST(a_planner_gives_way_when_its_next_job_is_behind_a_deferred_task)
{
    static const heddle_codelet receiver = HEDDLE_CODELET(.name = "receive", .cpu = receive);
    static const heddle_codelet answerer = HEDDLE_CODELET(.name = "answer", .cpu = answer);
    heddle_runtime *rt;
    assert_ok(start(&rt, planners[_i], "cpus=1"));
    int count = 0;
    heddle_task deferred;
    heddle_data data = heddle_vector(rt, &count, 1, sizeof count);
    assert_ok(HEDDLE_SUBMIT(rt, &receiver, heddle_update(data), heddle_pointer(&deferred)));
    for (int i = 0; i < 10; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &counter, heddle_update(data)));
    assert_ok(HEDDLE_SUBMIT(rt, &answerer, heddle_pointer(&deferred)));
    assert_ok(heddle_stop(rt));
    ck_assert_int_eq(count, 10);
}
END_TEST

START_TEST(a_wrong_decision_is_an_error_that_names_policy_and_task)
{
    static const char *const cases[][2] = {{PLUGINS "/wrong.so:fault=lose", "step 40"},
                                           {PLUGINS "/wrong.so:fault=twice", "step 40"},
                                           {PLUGINS "/wrong.so:fault=nowhere", "step 40"},
                                           {PLUGINS "/wrong.so:fault=incapable", "step 1"}};
    heddle_runtime *rt;
    assert_ok(start(&rt, cases[_i % 4][0], machines[_i / 4]));
    heddle_arg extra = _i % 4 == 3 ? heddle_on_worker(0) : heddle_priority(0);
    assert_fails(count_to_100(rt, extra), HEDDLE_POLICY_FAULT, "wrongdoer");
    assert_mentions(heddle_error(), cases[_i % 4][1]);
}
END_TEST

START_TEST(what_is_no_plugin_for_this_interface_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {{PLUGINS "/other-version.so", "99"},
                                           {PLUGINS "/not-a-plugin.so", "heddle_plugin"},
                                           {SOURCES "/tests/policy/wrong.c", "ELF"},
                                           {PLUGINS "/absent.so", "No such file"}};
    heddle_runtime *rt;
    ck_assert_int_ne(start(&rt, cases[_i][0], ""), 0);
    ck_assert_ptr_null(rt);
    assert_mentions(heddle_error(), cases[_i][0]);
    assert_mentions(heddle_error(), cases[_i][1]);
}
END_TEST

static int do_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

static double faster_on_devices(const heddle_call *call, int worker)
{
    (void)call;
    return worker > 0 ? 1e-3 : 1;
}

START_TEST(no_policy_keeps_holding_jobs_for_a_lost_device)
{
    enum { TASKS = 60 };
    static const heddle_codelet anywhere = HEDDLE_CODELET(.name = "anywhere", .cpu = do_nothing,
                                                          .cuda = test_body, .seconds = faster_on_devices);
    const char *name = heddle_policy_at(_i)->name;
    if (strcmp(name, "fixed") == 0)
        return;
    char options[64];
    snprintf(options, sizeof options, "env=off models=off cpus=1 policy=%s", name);
    test_rig *rig = test_rig_create((test_config){.devices = 1});
    heddle_runtime *rt;
    assert_ok(test_rig_start(rig, &rt, options));
    test_fail(rig, TEST_LOSE_AT_LAUNCH, 1);
    for (int i = 0; i < TASKS; i++)
        HEDDLE_SUBMIT(rt, &anywhere);
    ck_assert_int_ne(heddle_wait(rt), HEDDLE_POLICY_FAULT);
    ck_assert_uint_ge(heddle_count(rt, HEDDLE_TASKS_RUN, 0), TASKS / 2);
    assert_ok(HEDDLE_SUBMIT(rt, &anywhere));
    ck_assert_int_ne(heddle_stop(rt), HEDDLE_POLICY_FAULT);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

DEFINE_SUITE("faults", TIMES(no_policy_keeps_holding_jobs_for_a_lost_device, policy_count()),
             TIMES(a_chain_ends_under_a_policy_that_places_only_while_the_program_waits, 4),
             TIMES(a_chain_ends_under_a_planner, 12),
             TIMES(a_planner_gives_way_when_its_next_job_is_behind_an_acquire, 3),
             TIMES(a_planner_gives_way_when_its_next_job_is_behind_a_deferred_task, 3),
             TIMES(a_wrong_decision_is_an_error_that_names_policy_and_task, 16),
             TIMES(what_is_no_plugin_for_this_interface_is_refused_with_the_reason, 4))
