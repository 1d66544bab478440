/* Tasks of several cores. Odd rounds are simulated. */
#include "fixture.h"

#include <sched.h>
#ifdef _OPENMP
#include <omp.h>
#endif

BODY(log_width)
{
    log_entry(heddle_pointer_of(call, 0), heddle_cores_of(call, NULL, 0), heddle_worker_of(call));
    return 0;
}

START_TEST(a_task_gets_a_width_within_its_range)
{
    static const int ranges[][2] = {{1, 1}, {2, 2}, {4, 4}, {2, 3}, {3, 1000}, {1, INT32_MAX}};
    char options[64];
    snprintf(options, sizeof options, "policy=%s", policy_name(_i / 2));
    start_either(_i, 4, 0, options);
    logbook books[LENGTH(ranges)] = {0};
    for (size_t i = 0; i < 5 * LENGTH(ranges); i++) {
        const int *range = ranges[i % LENGTH(ranges)];
        SUBMIT(&log_width, heddle_pointer(&books[i % LENGTH(ranges)]), heddle_cores(range[0], range[1]));
    }
    stop();
    for (size_t r = 0; r < LENGTH(ranges); r++) {
        ck_assert_int_eq(books[r].count, 5);
        for (int i = 0; i < 5; i++) {
            ck_assert_int_ge(books[r].entries[i], ranges[r][0]);
            ck_assert_int_le(books[r].entries[i], ranges[r][1] < 4 ? ranges[r][1] : 4);
        }
    }
}
END_TEST

START_TEST(a_width_that_cannot_be_had_is_refused)
{
    start_either(_i, 2, 0, "");
    heddle_codelet prompt = nothing;
    prompt.flags = HEDDLE_PROMPT;
    assert_fails(HEDDLE_SUBMIT(rt, &nothing, heddle_cores(3, 4)), HEDDLE_NO_WORKER, "needs 3 cores");
    assert_fails(HEDDLE_SUBMIT(rt, &nothing, heddle_cores(0, 1)), HEDDLE_BAD_ARGUMENT, "cores");
    assert_fails(HEDDLE_SUBMIT(rt, &nothing, heddle_cores(2, 1)), HEDDLE_BAD_ARGUMENT, "cores");
    assert_fails(HEDDLE_SUBMIT(rt, &prompt, heddle_cores(2, 2)), HEDDLE_NO_WORKER, "one core");
    stop_with(HEDDLE_NO_WORKER);
}
END_TEST

static atomic_int cores_in_use;

static void use_cores(heddle_call *call)
{
    int width = heddle_cores_of(call, NULL, 0);
    ck_assert_int_le(atomic_fetch_add(&cores_in_use, width) + width, 4);
    sleep_us(200);
    cores_in_use -= width;
}

/* (depth): has children of its own width, and has its cores again after the wait. */
BODY(crowd)
{
    int width = heddle_cores_of(call, NULL, 0);
    use_cores(call);
    for (int i = 0; i < 2 && heddle_int_of(call, 0); i++)
        SUBMIT(&crowd, heddle_int(heddle_int_of(call, 0) - 1), heddle_cores(i ? width : 1, 4));
    int status = heddle_wait(rt);
    ck_assert_int_eq(heddle_cores_of(call, NULL, 0), width);
    use_cores(call);
    return status;
}

START_TEST(the_other_workers_stand_by)
{
    start_either(_i, 4, 0, "");
    for (int i = 0; i < 24; i++)
        SUBMIT(&crowd, heddle_int(_i / 2 * 2L), heddle_cores(1 + i % 4, 1 + i % 4));
    stop();
}
END_TEST

static double perfectly_parallel(const heddle_call *call, int worker)
{
    (void)worker;
    return 12.0 / heddle_cores_of(call, NULL, 0);
}

static double best_on_two(const heddle_call *call, int worker)
{
    int width = heddle_cores_of(call, NULL, 0);
    (void)worker;
    return width == 1 ? 4 : width;
}

START_TEST(a_simulation_charges_a_task_for_all_its_cores)
{
    static const struct {
        int tasks, least, most;
        double seconds;
    } runs[] = {{1, 4, 4, 3}, {4, 2, 2, 12}, {3, 3, 3, 12}, {1, 1, 4, 3}, {4, 1, 4, 12}, {2, 2, 2, 6}};
    start(_i % 2 ? "simulate=cpu=4 bodies=on noise=1e-9" : "simulate=cpu=4");
    heddle_codelet timed = nothing;
    timed.seconds = perfectly_parallel;
    for (int i = 0; i < runs[_i / 2].tasks; i++)
        SUBMIT(&timed, heddle_cores(runs[_i / 2].least, runs[_i / 2].most));
    assert_ok(heddle_wait(rt));
    ck_assert_double_eq_tol(heddle_now(rt), runs[_i / 2].seconds, 0.01);
    stop();
}
END_TEST

START_TEST(a_task_gets_no_more_cores_than_make_it_faster)
{
    start_either(1, 8, 0, "");
    heddle_codelet timed = log_width;
    timed.seconds = best_on_two;
    logbook book = {0};
    SUBMIT(&timed, heddle_pointer(&book), heddle_cores(1, 8));
    stop();
    ck_assert_str_eq(log_text(&book), "2");
}
END_TEST

static void ask_for_priority_cores(heddle_sched *s, heddle_job *job)
{
    heddle_job_info info = heddle_job_describe(job);
    ck_assert_int_eq(info.least_cores, 2);
    int width = heddle_job_set_cores(s, job, info.priority);
    ck_assert_double_eq_tol(heddle_job_seconds(s, job, 0, NULL), 12.0 / width, 1e-9);
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

START_TEST(a_policy_sets_the_width_as_near_as_it_can)
{
    static const heddle_policy policy = HEDDLE_POLICY(.name = "widths", .ready = ask_for_priority_cores);
    start_policy(&policy, NULL, _i ? "bodies=on simulate=cpu=4" : "cpus=4");
    heddle_codelet timed = log_width;
    timed.seconds = perfectly_parallel;
    heddle_data chain = scalar(NULL);
    logbook book = {0};
    for (int cores = 0; cores < 7; cores++)
        SUBMIT(&timed, heddle_pointer(&book), heddle_write(chain), heddle_cores(2, 5),
               heddle_priority(cores));
    stop();
    ck_assert_str_eq(log_text(&book), "2 2 2 3 4 4 4");
}
END_TEST

static void note_known_widths(heddle_sched *s, heddle_job *job)
{
    logbook *book = heddle_job_describe(job).codelet->user;
    for (int cores = 1; book && cores <= 3; cores++) {
        bool known;
        heddle_job_set_cores(s, job, cores);
        heddle_job_seconds(s, job, 0, &known);
        log_entry(book, known, 0);
    }
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

START_TEST(each_width_has_its_own_model)
{
    static const heddle_policy policy = HEDDLE_POLICY(.name = "widths", .ready = note_known_widths);
    start_policy(&policy, NULL, "cpus=3");
    for (int i = 0; i < 10; i++)
        SUBMIT(&nothing, heddle_cores(2, 2));
    assert_ok(heddle_wait(rt));
    logbook known = {0};
    heddle_codelet asking = nothing;
    asking.user = &known;
    SUBMIT(&asking, heddle_cores(1, 3));
    stop();
    ck_assert_str_eq(log_text(&known), "0 1 0");
}
END_TEST

enum { MOST_CORES = 4 };

static bool runs_within(const int *cores, int count)
{
    bool within = cores[0] < 0;
    for (int i = 0; i < count; i++)
        within |= cores[i] == sched_getcpu();
    return within;
}

BODY(look_at_cores)
{
    int cores[MOST_CORES + 1] = {[MOST_CORES] = -7}, width = heddle_cores_of(call, cores, MOST_CORES);
    ck_assert_int_eq(cores[MOST_CORES], -7);
    ck_assert_int_eq(cores[0], heddle_worker_at(rt, heddle_worker_of(call))->core);
    for (int i = 1; i < width; i++)
        ck_assert(cores[i] < 0 ? cores[0] < 0 : cores[i] != cores[i - 1]);
    ck_assert(runs_within(cores, width));
#ifdef _OPENMP
    atomic_int threads = 0, within = 0;
    if (width == 1 || SANITIZED) /* the sanitizers cannot follow OpenMP's own threads */
        return 0;
#pragma omp parallel
    {
        threads++;
        within += runs_within(cores, width);
    }
    ck_assert_int_eq(threads, width);
    ck_assert_int_eq(within, width);
#endif
    return 0;
}

START_TEST(a_body_and_its_openmp_threads_run_on_the_cores_that_it_is_told)
{
    start(_i ? "cpus=4 bind=off" : "");
    int most = heddle_worker_count(rt) < MOST_CORES ? heddle_worker_count(rt) : MOST_CORES;
    for (int i = 0; i < 12; i++)
        SUBMIT(&look_at_cores, heddle_cores(1 + i % most, 1 + i % most));
    stop();
}
END_TEST

static atomic_int parents_waiting;

/* (pointer to a deferred task) */
BODY(linger_on)
{
    *(heddle_task *)heddle_pointer_of(call, 0) = heddle_defer(call);
    parents_waiting++;
    return 0;
}

BODY(await_deferred_child)
{
    SUBMIT(&linger_on, heddle_pointer(heddle_pointer_of(call, 0)));
    return heddle_wait(rt);
}

/* A leader wakes a waiting parent to join it. If the parent's wait is over before it is up, it wants its own
 * gang back instead, and both need the core that is still asleep. */
START_TEST(a_parent_that_gathers_its_gang_again_leaves_no_leader_waiting)
{
    start("cpus=3");
    for (int round = 0; round < 200; round++) {
        heddle_task child;
        SUBMIT(&await_deferred_child, heddle_pointer(&child), heddle_cores(2, 2));
        AWAIT(parents_waiting > round);
        sleep_us(700);
        SUBMIT(&nothing, heddle_cores(2, 2));
        for (double until = heddle_now(rt) + 1e-6 * round; heddle_now(rt) < until;)
            continue;
        assert_ok(heddle_finish(rt, child, 0));
        assert_ok(heddle_wait_for(rt, 30));
    }
    stop();
}
END_TEST

DEFINE_SUITE("cores", ONCE(a_parent_that_gathers_its_gang_again_leaves_no_leader_waiting),
             TIMES(a_task_gets_a_width_within_its_range, 2 * policy_count()),
             TIMES(a_width_that_cannot_be_had_is_refused, 2), TIMES(the_other_workers_stand_by, 4),
             TIMES(a_simulation_charges_a_task_for_all_its_cores, 12),
             ONCE(a_task_gets_no_more_cores_than_make_it_faster),
             TIMES(a_policy_sets_the_width_as_near_as_it_can, 2), ONCE(each_width_has_its_own_model),
             TIMES(a_body_and_its_openmp_threads_run_on_the_cores_that_it_is_told, 2))
