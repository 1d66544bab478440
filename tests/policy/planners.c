/* The planner kit, the planners' known answers, forecasts and in-order queues. */
#include "stage.h"

#include <heddle/plan.h>
#include <math.h>

static int (*method)(heddle_plan *plan);

static int plan_by_method(heddle_sched *s, heddle_plan *plan)
{
    (void)s;
    return method(plan);
}

static const heddle_policy planner = HEDDLE_POLICY(.name = "own", .plan = plan_by_method);

/* The first task feeds the second two data, and the third none. The last stands alone. */
static role diamond[4];

static heddle_runtime *submit_diamond(int (*planned_by)(heddle_plan *plan))
{
    method = planned_by;
    heddle_runtime *rt = open_stage_with(&planner, "classic=2");
    diamond[0] = (role){.seconds = {2, 4}};
    diamond[1] = (role){.seconds = {6, 2}};
    diamond[2] = diamond[3] = (role){.seconds = {1}};
    heddle_data large = edge(rt, 3), small = edge(rt, 1);
    heddle_task first;
    PLAY(rt, &diamond[0], heddle_write(large), heddle_write(small), heddle_handle(&first));
    PLAY(rt, &diamond[1], heddle_read(large), heddle_read(small), heddle_label("reader"));
    PLAY(rt, &diamond[2], heddle_after(first));
    PLAY(rt, &diamond[3], heddle_on_worker(1));
    return rt;
}

#define assert_near(value, expected) ck_assert_double_eq_tol(value, expected, 1e-6)

static int book_in_order(heddle_plan *plan)
{
    for (size_t task = 0; task < plan->count; task++)
        if (plan->tasks[task].worker < 0)
            heddle_plan_book(plan, task, HEDDLE_EARLIEST_END, 0);
    return 0;
}

static int check_graph(heddle_plan *plan)
{
    const heddle_plan_task *tasks = plan->tasks;
    ck_assert(plan->count == 4 && plan->workers == 2);
    ck_assert(tasks[0].output_count == 2 && tasks[1].input_count == 1 && tasks[1].unbooked_inputs == 1);
    ck_assert(tasks[0].outputs[0].task == 1 && tasks[1].inputs[0].task == 0);
    ck_assert(tasks[0].outputs[0].bytes == 4 << 20 && tasks[0].outputs[1].bytes == 0);
    assert_near(tasks[1].inputs[0].seconds, 3);
    assert_near(tasks[0].upward, 3 + 3 + 4);
    assert_near(tasks[1].downward, 3 + 3);
    assert_near(tasks[3].seconds, 1);
    const size_t *order = heddle_plan_order(plan, NULL);
    ck_assert(order[0] == 0 && order[1] == 1 && order[2] == 2 && order[3] == 3);
    order = heddle_plan_order(plan, (double[]){0, 5, 9, 1});
    ck_assert(order[0] == 3 && order[1] == 0 && order[2] == 2 && order[3] == 1);
    return book_in_order(plan);
}

START_TEST(a_plan_has_edges_and_ranks)
{
    assert_near(close_stage(submit_diamond(check_graph)), 7);
}
END_TEST

static int book_around_a_gap(heddle_plan *plan)
{
    assert_near(heddle_plan_book(plan, 0, 0, 0), 2);
    const heddle_plan_slot *slots = heddle_plan_slots(plan, 1);
    assert_near(slots[0].end, 8);
    assert_near(slots[1].ready, 5);
    assert_near(heddle_plan_book(plan, 1, 1, 0), 7);
    assert_near(heddle_plan_slots(plan, 2)[1].start, 2);
    ck_assert(heddle_plan_slots(plan, 3)[0].end == INFINITY);

    heddle_plan_begin_trial(plan);
    assert_near(heddle_plan_book(plan, 2, 1, 0), 3);
    heddle_plan_begin_trial(plan);
    assert_near(heddle_plan_book(plan, 3, 1, 4.5), 8);
    heddle_plan_undo(plan);
    assert_near(plan->free_at[1], 7);
    ck_assert(plan->tasks[2].worker == 1 && plan->tasks[3].worker == -1);
    heddle_plan_undo(plan);

    assert_near(heddle_plan_book(plan, 3, 1, 2), 3);
    assert_near(heddle_plan_book(plan, 2, 1, plan->free_at[1]), 8);
    return 0;
}

/* The third task has its input long before the second, and must wait its turn all the same. */
START_TEST(bookings_fill_gaps_can_be_undone_and_are_followed)
{
    assert_near(close_stage(submit_diamond(book_around_a_gap)), 8);
    assert_near(diamond[1].start, 5);
    assert_near(diamond[2].start, 7);
    assert_near(diamond[3].start, 0);
}
END_TEST

static const char *const mistakes[] = {"never booked a task: task 'reader'",
                                       "twice",
                                       "before its inputs: task 'reader'",
                                       "not in its plan",
                                       "does not exist",
                                       "not finite",
                                       "did not undo",
                                       "had not begun",
                                       "not a number",
                                       "cannot run",
                                       "no idea"};
static int mistake;

static int plan_wrongly(heddle_plan *plan)
{
    switch (mistake) {
    case 0:
        return heddle_plan_book(plan, 0, 0, 0) < 0;
    case 1:
        heddle_plan_book(plan, 0, 0, heddle_plan_book(plan, 0, 0, 0));
        break;
    case 2:
        heddle_plan_book(plan, 1, 0, 0);
        break;
    case 3:
        heddle_plan_slots(plan, plan->count);
        break;
    case 4:
        heddle_plan_book(plan, 0, plan->workers, 0);
        break;
    case 5:
        heddle_plan_book(plan, 0, 0, NAN);
        break;
    case 6:
        heddle_plan_begin_trial(plan);
        break;
    case 7:
        heddle_plan_undo(plan);
        break;
    case 8:
        heddle_plan_order(plan, (double[]){0, NAN, 0, 0});
        break;
    case 9:
        heddle_plan_book(plan, 3, 0, 0);
        break;
    default:
        return heddle_fail(HEDDLE_FAILED, "no idea");
    }
    return book_in_order(plan);
}

START_TEST(a_wrong_plan_fails_the_run_by_name)
{
    mistake = _i;
    heddle_runtime *rt = submit_diamond(plan_wrongly);
    assert_fails(heddle_wait(rt), HEDDLE_POLICY_FAULT, mistakes[_i]);
    assert_mentions(heddle_error(), "'own'");
    heddle_stop(rt);
}
END_TEST

START_TEST(a_planner_may_not_place_jobs_too)
{
    heddle_runtime *rt;
    heddle_policy both = planner;
    both.ready = heddle_policy_at(0)->ready;
    const heddle_setup setup = HEDDLE_SETUP(.options = "env=off simulate=cpu=1", .policy = &both);
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_POLICY_FAULT, "has `plan`");
}
END_TEST

/* The first three are what SAGA 2.0.2 gives. The rest follow from the papers' rules, step by step. */
static const struct {
    const char *policy;
    double makespan;
} answers[] = {{"minmin", 196}, {"maxmin", 232}, {"sufferage", 212},
               {"etf", 185},    {"dls", 189},    {"lookahead", 176}};

START_TEST(a_planner_gives_the_known_makespan)
{
    static const double costs[] = {108, 18, 72, 120, 168, 120, 60, 18, 102};
    static const int edges[][3] = {{0, 1, 26}, {0, 2, 2},  {0, 3, 7},  {1, 4, 42},
                                   {0, 5, 6},  {1, 5, 32}, {2, 6, 35}, {3, 6, 27},
                                   {1, 7, 11}, {3, 7, 15}, {3, 8, 44}, {5, 8, 51}}; /* from, to, delay */
    enum { TASKS = sizeof costs / sizeof *costs, EDGES = sizeof edges / sizeof *edges };
    heddle_runtime *rt = open_stage(answers[_i].policy, "classic=3");
    heddle_data data[EDGES];
    role tasks[TASKS];
    for (int e = 0; e < EDGES; e++)
        data[e] = edge(rt, edges[e][2]);
    for (int t = 0; t < TASKS; t++) {
        tasks[t] = (role){.seconds = {costs[t], costs[t] / 2, costs[t] / 3}};
        heddle_arg args[1 + EDGES] = {heddle_pointer(&tasks[t])};
        size_t count = 1;
        for (int e = 0; e < EDGES; e++)
            if (edges[e][0] == t || edges[e][1] == t)
                args[count++] = edges[e][0] == t ? heddle_write(data[e]) : heddle_read(data[e]);
        assert_ok(heddle_submit(rt, &act, args, count));
    }
    assert_near(close_stage(rt), answers[_i].makespan);
}
END_TEST

START_TEST(a_horizon_of_one_keeps_the_order_of_submission)
{
    heddle_runtime *rt = open_stage(_i ? "minmin:horizon=1" : "minmin", "cpu=1");
    role slow = {.seconds = {5}}, quick = {.seconds = {1}};
    PLAY(rt, &slow, heddle_priority(0));
    PLAY(rt, &quick, heddle_priority(0));
    close_stage(rt);
    assert_near(quick.start, _i ? 5 : 0);
}
END_TEST

static heddle_forecast last_forecast[2];

static void place_by_forecast(heddle_sched *s, heddle_job *job)
{
    int best;
    heddle_jobs_forecast(s, &job, 1, last_forecast, &best);
    heddle_place(s, job, best, 0);
}

START_TEST(a_forecast_counts_queues_and_copies)
{
    static const heddle_policy soonest = HEDDLE_POLICY(.name = "soonest", .ready = place_by_forecast);
    heddle_runtime *rt = open_stage_with(&soonest, "classic=2");
    role writer = {.seconds = {9, 1}}, blocker = {.seconds = {9, 7}}, reader = {.seconds = {2, 1}};
    heddle_data data = edge(rt, 4);
    PLAY(rt, &writer, heddle_write(data));
    assert_ok(heddle_wait(rt));
    PLAY(rt, &blocker, heddle_priority(0));
    PLAY(rt, &reader, heddle_read(data));
    assert_near(last_forecast[0].fetch_seconds, 4);
    assert_near(last_forecast[0].end, 4 + 2);
    assert_near(last_forecast[1].start, 7);
    assert_near(last_forecast[1].seconds, 1);
    assert_near(close_stage(rt), 8);
    ck_assert(writer.worker == 1 && blocker.worker == 1 && reader.worker == 0);
}
END_TEST

static void place_on_last(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, heddle_worker_count(heddle_sched_runtime(s)) - 1, 0);
}

START_TEST(only_an_in_order_queue_keeps_a_late_job_first)
{
    static char home[1 << 20];
    bool in_order = _i % 2;
    heddle_policy last =
        HEDDLE_POLICY(.name = "last", .flags = in_order ? HEDDLE_IN_ORDER : 0, .ready = place_on_last);
    heddle_runtime *rt = open_stage_with(&last, _i / 2 ? "gpu=1" : "classic=2");
    role late = {.seconds = {1}}, next = {.seconds = {1}};
    PLAY(rt, &late, heddle_read(heddle_vector(rt, home, sizeof home, 1)));
    PLAY(rt, &next, heddle_priority(0));
    close_stage(rt);
    ck_assert_int_eq(late.start < next.start, in_order);
}
END_TEST

DEFINE_SUITE("planners", ONCE(a_plan_has_edges_and_ranks),
             ONCE(bookings_fill_gaps_can_be_undone_and_are_followed),
             TIMES(a_wrong_plan_fails_the_run_by_name, sizeof mistakes / sizeof *mistakes),
             ONCE(a_planner_may_not_place_jobs_too),
             TIMES(a_planner_gives_the_known_makespan, sizeof answers / sizeof *answers),
             TIMES(a_horizon_of_one_keeps_the_order_of_submission, 2),
             ONCE(a_forecast_counts_queues_and_copies),
             TIMES(only_an_in_order_queue_keeps_a_late_job_first, 4))
