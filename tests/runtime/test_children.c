/* Where children run and what they cost, and tasks that a body submits as no children. Odd rounds are
 * simulated. */
#include "base/random.h"
#include "fixture.h"

static atomic_int in_flight, most_in_flight;

BODY(land)
{
    in_flight--;
    return 0;
}

/* (count, whether they follow an event that it signals afterwards) */
BODY(flood)
{
    heddle_task event = new_event();
    heddle_arg after = heddle_int_of(call, 1) ? heddle_after(event) : (heddle_arg){0};
    for (int64_t i = 0; i < heddle_int_of(call, 0); i++) {
        int now = ++in_flight;
        most_in_flight = now > most_in_flight ? now : most_in_flight;
        if (HEDDLE_SUBMIT(rt, &land, after))
            return HEDDLE_FAILED;
    }
    return heddle_finish(rt, event, 0);
}

START_TEST(a_flood_of_children_stays_within_a_window)
{
    start_either(_i, 1 + _i / 2, 0, _i % 2 ? "window=100" : "");
    SUBMIT(&flood, heddle_int(_i % 2 ? 1000 : 50000), heddle_int(false));
    stop();
    ck_assert_int_eq(in_flight, 0);
    ck_assert_int_le(most_in_flight, _i % 2 ? 101 : 5000);
}
END_TEST

START_TEST(a_flood_that_follows_a_later_signal_passes_the_window)
{
    start_either(_i, 1 + _i / 2, 0, "window=16");
    SUBMIT(&flood, heddle_int(1000), heddle_int(true));
    stop();
    ck_assert_int_eq(most_in_flight, 1000);
    ck_assert_int_eq(in_flight, 0);
}
END_TEST

/* A seed gives a node of a tree its children's seeds. The root has thousands. */
static int fan_of(uint64_t seed, int64_t depth)
{
    return depth == 0 ? 2500 : depth < 5 ? (int)(seed % 4) : 0;
}

static long nodes_below(uint64_t seed, int64_t depth) /* NOLINT(misc-no-recursion) */
{
    long count = 0;
    for (int left = fan_of(seed, depth); left; left--)
        count += 1 + nodes_below(hd_random(&seed), depth + 1);
    return count;
}

/* (counter of the nearest ancestor that waits, seed, depth) */
BODY(branch)
{
    atomic_long *above = heddle_pointer_of(call, 0), own = 0;
    uint64_t seed = (uint64_t)heddle_int_of(call, 1);
    int64_t depth = heddle_int_of(call, 2);
    bool waits = seed >> 8 & 3;
    long expected = 0;
    for (int left = fan_of(seed, depth); left; left--) {
        uint64_t next = hd_random(&seed);
        heddle_task handle;
        /* A handle makes a child take the long way. */
        SUBMIT(&branch, heddle_pointer(waits ? &own : above), heddle_int((int64_t)next),
               heddle_int(depth + 1), next >> 16 & 3 ? (heddle_arg){0} : heddle_handle(&handle));
        expected += 1 + nodes_below(next, depth + 1);
        if (waits && (left == 1 || (depth && next >> 24 & 1)) && (heddle_wait(rt) || own != expected))
            return heddle_fail(HEDDLE_FAILED, "%ld of %ld had ended after a wait", own, expected);
    }
    *above += 1 + own;
    return 0;
}

START_TEST(a_wait_covers_bare_and_other_children_alike)
{
    start_either(0, 1 + _i % 4, 0, _i % 3 ? "" : "window=50");
    atomic_long nodes = 0;
    uint64_t seed = (uint64_t)_i << 8;
    SUBMIT(&branch, heddle_pointer(&nodes), heddle_int((int64_t)seed), heddle_int(0));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(nodes, 1 + nodes_below(seed, 0));
    ck_assert_int_eq(heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL), nodes);
    stop();
}
END_TEST

/* (depth) */
BODY(fail_far_down)
{
    if (heddle_int_of(call, 0) == 0)
        return heddle_fail(HEDDLE_FAILED, "the leaf gave up");
    SUBMIT(&fail_far_down, heddle_int(heddle_int_of(call, 0) - 1));
    SUBMIT(&nothing);
    return heddle_int_of(call, 0) % 2 ? heddle_wait(rt) : 0;
}

START_TEST(a_bare_childs_failure_reaches_the_program)
{
    start_either(0, 1 + _i, 0, "");
    SUBMIT(&fail_far_down, heddle_int(4));
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "the leaf gave up");
    stop();
}
END_TEST

/* (handle of a task) */
BODY(follow_from_child)
{
    const heddle_task *other = heddle_pointer_of(call, 0);
    heddle_task sibling;
    SUBMIT(&nothing, heddle_handle(&sibling));
    SUBMIT(&nothing, heddle_after(sibling));
    HEDDLE_SUBMIT(rt, &nothing, heddle_after(*other));
    return heddle_wait(rt);
}

START_TEST(a_child_follows_no_live_task_outside_its_parent)
{
    start_either(_i, 1, 0, "");
    heddle_task event = new_event(), handles[3];
    heddle_data x = scalar(NULL);
    assert_ok(heddle_pause(rt));
    SUBMIT(&nothing, heddle_after(event), heddle_handle(&handles[0]));
    SUBMIT(&follow_from_child, heddle_pointer(&handles[_i / 2]), heddle_write(x), heddle_handle(&handles[1]));
    SUBMIT(&nothing, heddle_write(x), heddle_handle(&handles[2]));
    assert_ok(heddle_resume(rt));
    ck_assert_int_eq(heddle_wait_task(rt, handles[1]), HEDDLE_FAILED);
    assert_ok(heddle_finish(rt, event, 0));
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, "have the parent follow it");
    SUBMIT(&follow_from_child, heddle_pointer(&handles[0])); /* which has ended */
    stop();
}
END_TEST

BODY(detach_append)
{
    SUBMIT(&append, heddle_update(heddle_data_of(call, 0)), heddle_int(3), heddle_detached());
    SUBMIT(&append, heddle_update(heddle_data_of(call, 0)), heddle_int(1));
    return heddle_wait(rt); /* which would never end if it covered the first */
}

START_TEST(a_detached_task_takes_its_place_in_the_programs_order)
{
    start_either(_i, 1, 0, "");
    heddle_runtime *in = _i / 2 ? new_group(rt) : rt;
    int64_t home = 0;
    heddle_data x = scalar(&home);
    heddle_task event = new_event();
    assert_ok(HEDDLE_SUBMIT(in, &detach_append, heddle_update(x), heddle_after(event)));
    assert_ok(HEDDLE_SUBMIT(in, &append, heddle_update(x), heddle_int(2)));
    assert_ok(heddle_finish(rt, event, 0));
    assert_ok(heddle_wait(in));
    ck_assert_int_eq(home, 123);
    stop();
}
END_TEST

BODY(detach_failure)
{
    return HEDDLE_SUBMIT(rt, &failing, heddle_detached());
}

START_TEST(a_detached_failure_reaches_the_wait_and_spares_the_body)
{
    start_either(_i, 2, 0, "");
    ending parent = {0};
    SUBMIT(&detach_failure, watch(&parent));
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "on purpose");
    assert_ended(parent, 0);
    stop();
}
END_TEST

/* (home, output, what to do next): fills a datum of its own, and leaves it to a detached task. */
BODY(detach_own_data)
{
    heddle_data own = scalar(heddle_pointer_of(call, 0));
    SUBMIT(&set, heddle_write(own), heddle_int(5), on_device(0));
    SUBMIT(&accumulate, heddle_update(heddle_data_of(call, 1)), heddle_read(own), heddle_detached());
    if (heddle_int_of(call, 2) == 1)
        assert_ok(heddle_unregister_async(rt, own));
    if (heddle_int_of(call, 2) == 2) /* a child would wait for the detached task, and that for this one */
        assert_fails(HEDDLE_SUBMIT(rt, &nothing, heddle_read(own)), HEDDLE_BAD_ARGUMENT, "detached");
    ck_assert_int_eq(heddle_wait(rt), heddle_int_of(call, 2) == 2 ? HEDDLE_BAD_ARGUMENT : 0);
    return 0;
}

START_TEST(a_body_gives_up_its_own_datum_to_a_detached_task)
{
    start_either(_i, 1, 1, "");
    int64_t own = 0, home = 1;
    SUBMIT(&detach_own_data, heddle_pointer(&own), heddle_update(scalar(&home)), heddle_int(_i / 2),
           on_cpu());
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(home, 6);
    ck_assert_int_eq(own, 5);
    stop();
}
END_TEST

/* (gate, depth) */
BODY(run_until_cancelled)
{
    gate *started = heddle_pointer_of(call, 0);
    if (heddle_int_of(call, 1))
        return HEDDLE_SUBMIT(rt, &run_until_cancelled, heddle_pointer(started),
                             heddle_int(heddle_int_of(call, 1) - 1));
    ck_assert(!heddle_is_cancelled(call));
    started->arrived++;
    AWAIT(heddle_is_cancelled(call));
    return HEDDLE_CANCELLED;
}

START_TEST(a_running_body_learns_that_it_or_an_ancestor_was_cancelled)
{
    start("cpus=2");
    heddle_runtime *group = new_group(rt);
    gate started = {0};
    heddle_task task;
    ending end = {0};
    assert_ok(HEDDLE_SUBMIT(group, &run_until_cancelled, heddle_pointer(&started), heddle_int(_i / 3 * 3L),
                            heddle_handle(&task), watch(&end)));
    AWAIT(started.arrived);
    assert_ok(_i % 3 ? heddle_cancel_all(_i % 3 == 1 ? rt : group) : heddle_cancel(rt, task));
    ck_assert_int_eq(heddle_group_close(group), HEDDLE_CANCELLED);
    assert_ended(end, HEDDLE_CANCELLED);
    stop();
}
END_TEST

/* Its `user` is its seconds on a device. On a core it takes one. */
static double stated_seconds(const heddle_call *call, int worker)
{
    return heddle_worker_at(rt, worker)->kind == HEDDLE_CPU ? 1 : *(double *)heddle_codelet_of(call)->user;
}

/* (codelet, logbook, count) */
BODY(submit_logged_children)
{
    for (int i = 0; i < heddle_int_of(call, 2); i++)
        SUBMIT(heddle_pointer_of(call, 0), heddle_pointer(heddle_pointer_of(call, 1)), heddle_int(i));
    return heddle_wait(rt);
}

static heddle_codelet timed_logger(double *on_device)
{
    heddle_codelet timed = logged;
    timed.seconds = stated_seconds;
    timed.user = on_device;
    return timed;
}

START_TEST(a_child_goes_where_it_runs_faster)
{
    start_either(_i, 1, 1, "");
    double on_device = _i / 2 ? 100 : 1e-3;
    heddle_codelet timed = timed_logger(&on_device);
    logbook book = {0};
    SUBMIT(&submit_logged_children, heddle_pointer(&timed), heddle_pointer(&book), heddle_int(4), on_cpu());
    stop();
    ck_assert_int_eq(book.count, 4);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(book.workers[i], _i / 2 ? 0 : 1);
}
END_TEST

START_TEST(simulated_children_take_time_on_all_cores)
{
    start_either(1, _i + 1, 0, "noise=1e-9");
    heddle_codelet timed = timed_logger(NULL);
    logbook book = {0};
    SUBMIT(&submit_logged_children, heddle_pointer(&timed), heddle_pointer(&book), heddle_int(12));
    assert_ok(heddle_wait(rt));
    ck_assert_double_eq_tol(heddle_now(rt), 12.0 / (_i + 1), 0.01);
    stop();
}
END_TEST

static const char *order_of_two_chains(int round, const char *options)
{
    start_either(round, 1, 0, options);
    static logbook book;
    book.count = 0;
    heddle_data chains[] = {scalar(NULL), scalar(NULL)};
    heddle_task event = new_event();
    SUBMIT(&nothing, heddle_write(chains[0]), heddle_write(chains[1]), heddle_after(event));
    for (int i = 0; i < 8; i++)
        SUBMIT(&logged, heddle_pointer(&book), heddle_int(10 + i), heddle_update(chains[i % 2]));
    SUBMIT(&submit_logged_children, heddle_pointer((void *)&logged), heddle_pointer(&book), heddle_int(4),
           heddle_read(chains[0]));
    assert_ok(heddle_finish(rt, event, 0));
    stop();
    return log_text(&book);
}

START_TEST(a_simulated_core_runs_tasks_in_the_order_of_a_live_one)
{
    static const char *const options[] = {"policy=auto", "policy=lws", "policy=eager", "policy=prio"};
    char live[128];
    snprintf(live, sizeof live, "%s", order_of_two_chains(0, options[_i]));
    ck_assert_str_eq(order_of_two_chains(1, options[_i]), live);
}
END_TEST

/* A policy that puts children on the last worker: at once, when a worker idles, or when the program blocks.
 */
static struct {
    heddle_job *held[16];
    int count, seen, ended;
} children;

static void place_children(heddle_sched *s)
{
    while (children.count)
        heddle_place(s, children.held[--children.count], heddle_worker_count(heddle_sched_runtime(s)) - 1, 0);
}

static void hold_children(heddle_sched *s, heddle_job *job)
{
    if (!heddle_job_describe(job).parent) {
        heddle_place(s, job, 0, 0);
        return;
    }
    children.seen++;
    children.held[children.count++] = job;
}

static void place_at_once(heddle_sched *s, heddle_job *job)
{
    hold_children(s, job);
    place_children(s);
}

static void place_when_idle(heddle_sched *s, int worker)
{
    (void)worker;
    place_children(s);
}

static void count_end(heddle_sched *s, heddle_job *job, int worker)
{
    (void)s, (void)worker;
    children.ended += heddle_job_describe(job).parent != 0;
}

START_TEST(a_policy_can_place_children_and_hold_them)
{
    int cores = 1 + _i / 2 % 2, when = _i / 4;
    heddle_policy policy = HEDDLE_POLICY(.name = "parental", .flags = HEDDLE_PLACES_CHILDREN,
                                         .ready = when ? hold_children : place_at_once,
                                         .idle = when == 1 ? place_when_idle : NULL,
                                         .blocked = when == 2 ? place_children : NULL, .ended = count_end);
    char options[64];
    snprintf(options, sizeof options, _i % 2 ? "bodies=on simulate=cpu=%d" : "cpus=%d", cores);
    start_policy(&policy, NULL, options);
    logbook book = {0};
    for (int i = 0; i < 2; i++)
        SUBMIT(&submit_logged_children, heddle_pointer((void *)&logged), heddle_pointer(&book),
               heddle_int(5));
    if (when == 3) { /* it never places them */
        assert_fails(heddle_wait(rt), HEDDLE_POLICY_FAULT, "parental");
        stop();
        return;
    }
    stop();
    ck_assert_int_eq(children.seen, 10);
    ck_assert_int_eq(children.ended, 10);
    for (int i = 0; i < 10; i++)
        ck_assert_int_eq(book.workers[i], cores - 1);
}
END_TEST

/* (temporary, its bytes, depth): each level keeps a temporary while its child needs one. */
BODY(hoard)
{
    if (!heddle_int_of(call, 2))
        return 0;
    heddle_data own = heddle_vector(rt, NULL, (size_t)heddle_int_of(call, 1), 1);
    SUBMIT(&hoard, heddle_write(own), heddle_int(heddle_int_of(call, 1)),
           heddle_int(heddle_int_of(call, 2) - 1));
    assert_ok(heddle_unregister_async(rt, own));
    return heddle_int_of(call, 2) % 2 ? heddle_wait(rt) : 0;
}

START_TEST(parents_past_a_memory_cap_fail_by_name)
{
    start_either(_i, 1 + _i / 2 % 3, 0, "host-memory=1MiB");
    for (int i = 0; i < 3; i++)
        SUBMIT(&hoard, heddle_write(heddle_vector(rt, NULL, 300000, 1)), heddle_int(300000), heddle_int(5));
    int status = HEDDLE_TIMED_OUT;
    AWAIT((status = _i / 6 ? heddle_wait_for(rt, 0) : heddle_wait(rt)) != HEDDLE_TIMED_OUT);
    assert_fails(status, HEDDLE_NO_MEMORY, "hoard");
    SUBMIT(&hoard, heddle_write(scalar(NULL)), heddle_int(300000), heddle_int(2));
    stop();
}
END_TEST

DEFINE_SUITE("children", TIMES(a_flood_of_children_stays_within_a_window, 4),
             TIMES(a_flood_that_follows_a_later_signal_passes_the_window, 4),
             TIMES(a_wait_covers_bare_and_other_children_alike, 12),
             TIMES(a_bare_childs_failure_reaches_the_program, 2),
             TIMES(a_child_follows_no_live_task_outside_its_parent, 6),
             TIMES(a_detached_task_takes_its_place_in_the_programs_order, 4),
             TIMES(a_detached_failure_reaches_the_wait_and_spares_the_body, 2),
             TIMES(a_body_gives_up_its_own_datum_to_a_detached_task, 6),
             TIMES(a_running_body_learns_that_it_or_an_ancestor_was_cancelled, 6),
             TIMES(a_child_goes_where_it_runs_faster, 4), TIMES(simulated_children_take_time_on_all_cores, 4),
             TIMES(a_simulated_core_runs_tasks_in_the_order_of_a_live_one, 4),
             TIMES(a_policy_can_place_children_and_hold_them, 16),
             TIMES(parents_past_a_memory_cap_fail_by_name, 8))
