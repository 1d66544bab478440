/* Tasks: insertion, callbacks, explicit dependencies, tags, regeneration and the window. */
#include "bodies.h"

#include <malloc.h>

BODY(inspects, .nbuffers = STARPU_VARIABLE_NBUFFERS)
{
    struct starpu_task *task = starpu_task_get_current();
    char text[600];
    double real;
    starpu_codelet_unpack_args(arg, &real, text);
    observed = real == 0.5 && !strcmp(text, "text") && task->priority == 7 && task->handles[0] == x &&
               task->cl_arg == arg && !buffers[1] && !buffers[STARPU_NMAXBUFS - 1] &&
               !strcmp(starpu_task_get_name(task), "named") && STARPU_TASK_GET_MODE(task, 0) == STARPU_R &&
               task->tag_id == 5 && task->flops == 2;
}

/* Odd rounds have too much to travel inside Heddle's task, and the last two have a callback. */
START_TEST(an_inserted_task_sees_what_it_was_given)
{
    char text[600] = "text";
    start_with_x();
    INSERT(&add, STARPU_RW, x); /* since a datum's first task goes the long way */
    INSERT(&inspects, STARPU_R, x, STARPU_TAG_ONLY, (starpu_tag_t)5, STARPU_FLOPS, 2.0, STARPU_NONE, NULL,
           VALUE(double, 0.5), STARPU_VALUE, text, _i % 2 ? sizeof text : 5, STARPU_PRIORITY, 7, STARPU_NAME,
           "named", STARPU_CALLBACK_WITH_ARG_NFREE, _i / 2 ? count : NULL, _i / 2 ? &counter : NULL);
    starpu_task_wait_for_all();
    ck_assert(observed && counter == _i / 2);
    stop_with_x(0);
}
END_TEST

START_TEST(a_task_may_have_many_buffers)
{
    enum { COUNT = 3 * STARPU_NMAXBUFS };
    int64_t one = 1;
    struct starpu_data_descr inputs[COUNT];
    start_with_x();
    for (int i = 0; i < COUNT; i++) /* which all overlap */
        inputs[i] = (struct starpu_data_descr){integers(i % 2, &one, 1, 1, 1), STARPU_R};
    INSERT(&add, STARPU_RW, x, STARPU_DATA_MODE_ARRAY, inputs, COUNT);
    for (int i = 0; i < COUNT; i++)
        starpu_data_unregister_submit(inputs[i].handle);
    stop_with_x(COUNT);
}
END_TEST

START_TEST(a_task_may_be_filled_in_a_buffer_at_a_time)
{
    int64_t one = 1;
    int room = 0, count = 0;
    start_with_x();
    starpu_data_handle_t input = integers(false, &one, 1, 1, 1);
    struct starpu_task *task = starpu_task_create();
    task->cl = &add;
    for (int i = 0; i <= 5 * STARPU_NMAXBUFS; i++)
        starpu_task_insert_data_process_arg(&add, task, &room, &count, i ? STARPU_R : STARPU_RW,
                                            i ? input : x);
    task->nbuffers = count;
    ck_assert_int_eq(starpu_task_submit(task), 0);
    starpu_data_unregister(input);
    stop_with_x(count - 1);
}
END_TEST

BODY(fails_twice, .nbuffers = 1, .modes = {STARPU_W})
{
    *(int64_t *)STARPU_MATRIX_GET_PTR(buffers[0]) = ++counter;
    if (counter < 3)
        starpu_task_ft_failed(starpu_task_get_current());
}

START_TEST(a_task_that_fails_is_tried_again_before_its_successors)
{
    start_with_x();
    INSERT(&fails_twice, STARPU_W, x, STARPU_PROLOGUE_CALLBACK, starpu_task_ft_prologue,
           STARPU_CALLBACK_WITH_ARG_NFREE, count, &observed);
    INSERT(&mix, STARPU_RW, x, VALUE(int, 1));
    stop_with_x(3 * 3 + 1);
    ck_assert(counter == 3 && observed == 1);
}
END_TEST

static struct starpu_task *mixing(int k)
{
    return starpu_task_build(&mix, STARPU_RW, x, VALUE(int, k), 0);
}

START_TEST(a_task_may_follow_one_that_is_submitted_later)
{
    start_with_x();
    starpu_data_set_sequential_consistency_flag(x, 0);
    struct starpu_task *tasks[] = {mixing(1), mixing(2), mixing(4)};
    starpu_task_declare_deps(tasks[2], 1, tasks[1]);
    starpu_task_declare_deps(tasks[1], 1, tasks[0]);
    for (int i = 3; i--;)
        ck_assert_int_eq(starpu_task_submit(tasks[i]), 0);
    stop_with_x((1 * 3 + 2) * 3 + 4);
}
END_TEST

START_TEST(tasks_with_no_sequential_consistency_still_exclude_each_other)
{
    start_with_x();
    for (int i = 0; i < 500; i++)
        INSERT(&add, STARPU_RW, x, VALUE(int, 1), STARPU_SEQUENTIAL_CONSISTENCY, 0);
    stop_with_x(500);
}
END_TEST

BODY(notifies, .nbuffers = 1, .modes = {STARPU_R})
{
    starpu_tag_notify_from_apps(1);
}

START_TEST(a_reader_passes_a_reader_that_waits_for_it)
{
    start_with_x();
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    INSERT(&add, STARPU_RW, x, VALUE(int, 5));
    INSERT(&notifies, STARPU_R, x, STARPU_TAG, (starpu_tag_t)2);
    INSERT(&notifies, STARPU_R, x);
    INSERT(&mix, STARPU_RW, x, VALUE(int, 1));
    starpu_tag_wait(2);
    stop_with_x(16);
}
END_TEST

static void stop_after_ten(void *unused)
{
    (void)unused;
    starpu_task_get_current()->regenerate = ++observed < 10;
}

START_TEST(a_task_regenerates_or_is_submitted_again)
{
    struct starpu_task task;
    start();
    starpu_task_init(&task);
    starpu_task_set(&task, &counts, STARPU_CALLBACK, stop_after_ten, 0);
    task.regenerate = 1;
    task.detach = 0;
    for (int runs = 10; runs < 13; runs++) {
        ck_assert_int_eq(starpu_task_submit(&task), 0);
        ck_assert_int_eq(starpu_task_wait(&task), 0);
        ck_assert_int_eq(counter, runs);
    }
    starpu_task_clean(&task);
    starpu_shutdown();
}
END_TEST

static void outlast_the_next_run(void *unused)
{
    (void)unused;
    if (observed++)
        return;
    struct starpu_task *task = starpu_task_get_current();
    task->workerid = 1;
    task->synchronous = 0;
    starpu_task_submit(task);
    while (observed < 2)
        sched_yield();
    starpu_usleep(2000); /* gives a wait that returns too soon the time to */
    observed++;
}

START_TEST(a_task_is_over_only_when_all_its_callbacks_are)
{
    start();
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    INSERT(&counts, STARPU_CALLBACK, outlast_the_next_run, STARPU_EXECUTE_ON_WORKER, 0,
           STARPU_TASK_SYNCHRONOUS, 1);
    ck_assert(observed == 3 && counter == 2);
    starpu_shutdown();
}
END_TEST

static void outlast_the_successor(void *name)
{
    while (!observed)
        sched_yield();
    counter += !strcmp(name, "first");
}

static void destroy_other(void *task)
{
    starpu_task_destroy(task);
    observed = 1;
}

START_TEST(a_successor_may_destroy_a_task_whose_callback_still_runs)
{
    start();
    struct starpu_task *first = starpu_task_build(&counts, STARPU_CALLBACK_WITH_ARG, outlast_the_successor,
                                                  strdup("first"), STARPU_EXECUTE_ON_WORKER, 0, 0);
    first->destroy = 0;
    INSERT(&counts, STARPU_CALLBACK_WITH_ARG_NFREE, destroy_other, first, STARPU_TASK_DEPS_ARRAY, 1, &first,
           STARPU_EXECUTE_ON_WORKER, 1);
    ck_assert_int_eq(starpu_task_submit(first), 0);
    starpu_shutdown();
    ck_assert_int_eq(counter, 3);
}
END_TEST

static void release_end(void *task)
{
    starpu_task_end_dep_release(task);
}

BODY(delegates, .nbuffers = 1, .modes = {STARPU_RW})
{
    int64_t *value = (int64_t *)STARPU_MATRIX_GET_PTR(buffers[0]);
    starpu_data_handle_t alias = integers(false, value, 1, 1, 1), temporary = integers(true, NULL, 1, 1, 1);
    starpu_task_end_dep_add(starpu_task_get_current(), 1);
    starpu_task_insert(&set, STARPU_W, temporary, VALUE(int, 4), 0);
    starpu_task_insert(&add, STARPU_RW, alias, STARPU_R, temporary, STARPU_CALLBACK_WITH_ARG_NFREE,
                       release_end, starpu_task_get_current(), 0);
    starpu_data_unregister_submit(temporary);
    starpu_data_unregister_submit(alias);
}

START_TEST(a_body_submits_and_puts_off_its_end)
{
    start_with_x();
    INSERT(&delegates, STARPU_RW, x);
    INSERT(&mix, STARPU_RW, x, VALUE(int, 1));
    stop_with_x(13);
    ck_assert_int_eq(live_tiles, 0);
}
END_TEST

/* A pause, a tag or an acquire holds back more tasks than the window has room for. */
START_TEST(a_full_window_never_blocks_the_program_that_holds_the_tasks_back)
{
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "16", 1);
    start_with_x();
    if (_i == 0)
        starpu_pause();
    if (_i == 1)
        starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    if (_i >= 2)
        starpu_data_acquire(x, _i == 2 ? STARPU_R : STARPU_RW);
    INSERT(&add, STARPU_RW, x, VALUE(int, 1), STARPU_TAG, (starpu_tag_t)2);
    for (int i = 1; i < 200; i++)
        INSERT(&add, STARPU_RW, x, VALUE(int, 1));
    ck_assert_int_eq(home, 0);
    ck_assert_int_eq(starpu_task_nsubmitted(), 200);
    if (_i == 0)
        starpu_resume();
    starpu_tag_notify_from_apps(1);
    if (_i >= 2)
        starpu_data_release(x);
    stop_with_x(200);
}
END_TEST

BODY(dawdles, .nbuffers = STARPU_VARIABLE_NBUFFERS)
{
    starpu_usleep(50);
}

START_TEST(the_window_holds_back_reductions_too)
{
    int most = 0;
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "16", 1);
    start_with_x();
    starpu_data_set_reduction_methods(x, &combine, &zero);
    for (int i = 0; i < 2000; i++) {
        INSERT(&dawdles, STARPU_REDUX, x);
        int submitted = starpu_task_nsubmitted();
        most = STARPU_MAX(most, submitted);
    }
    ck_assert_int_lt(most, 200);
    stop_with_x(0);
}
END_TEST

/* Each of the later tasks follows all the earlier ones: on one datum, or then on the children of two plans.
 */
START_TEST(tasks_that_are_held_back_take_memory_by_their_number)
{
    enum { COUNT = 1000 };
    static int64_t elements[COUNT];
    static starpu_data_handle_t first[COUNT], second[COUNT];
    struct starpu_data_filter filter = {.filter_func = starpu_matrix_filter_block, COUNT};
    start_with_x();
    starpu_data_handle_t all = integers(false, elements, COUNT, 1, COUNT);
    starpu_data_partition_plan(all, &filter, first);
    starpu_data_partition_plan(all, &filter, second);
    size_t before = mallinfo2().uordblks;
    starpu_data_acquire(x, STARPU_RW);
    for (int i = 0; i < COUNT; i++)
        INSERT(&add, STARPU_RW | STARPU_COMMUTE, _i ? first[i] : first[0], STARPU_R, x, VALUE(int, 1));
    for (int i = 0; i < COUNT; i++)
        INSERT(&add, STARPU_RW | STARPU_COMMUTE, x, STARPU_R, _i ? second[i] : first[0]);
    ck_assert_uint_lt(mallinfo2().uordblks, before + (size_t)COUNT * 10000);
    starpu_data_release(x);
    starpu_data_unregister(all);
    stop_with_x(_i ? COUNT : COUNT * COUNT);
}
END_TEST

START_TEST(a_task_whose_tag_never_comes_does_not_run_at_the_shutdown)
{
    start();
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    struct starpu_task *task = starpu_task_build(&counts, STARPU_TAG, (starpu_tag_t)2, 0);
    ck_assert_int_eq(starpu_task_submit(task), 0);
    starpu_shutdown();
    ck_assert_int_eq(counter, 0);
    starpu_task_destroy(task);
}
END_TEST

static void adds_arg(void **buffers, void *arg)
{
    *(int64_t *)tile_of(buffers[0]).base += *(int *)arg;
}

/* Enough for them to come back to this thread in batches. A sanitizer sees any that is lost or freed early.
 */
START_TEST(arguments_that_a_task_owns_last_until_it_has_run)
{
    enum { ROUNDS = 10, TASKS = 300 };
    struct starpu_codelet adds = {.cpu_funcs = {adds_arg}, .nbuffers = 1, .modes = {STARPU_RW}};
    int64_t sum = 0;
    start();
    starpu_data_handle_t total = integers(false, &sum, 1, 1, 1);
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = 1; i <= TASKS; i++) {
            int *arg = malloc(sizeof *arg);
            ck_assert(arg);
            *arg = i;
            INSERT(&adds, STARPU_RW, total, STARPU_CL_ARGS, arg, sizeof *arg);
        }
        ck_assert_int_eq(first_of(total), (int64_t)round * TASKS * (TASKS + 1) / 2);
    }
    starpu_data_unregister(total);
    starpu_shutdown();
}
END_TEST

BODY(waits, .nbuffers = 0)
{
    starpu_task_wait_for_all();
}

static void wait_in_a_body(void)
{
    starpu_task_insert(&waits, STARPU_TASK_SYNCHRONOUS, 1, 0);
}

static void give_the_wrong_mode(void)
{
    starpu_task_insert(&notifies, STARPU_W, integers(false, &home, 1, 1, 1), 0);
}

START_TEST(misuse_ends_the_process_by_name)
{
    assert_dies(wait_in_a_body, "starpu_task_wait_for_all() blocks");
    assert_dies(give_the_wrong_mode, "buffer 0 of codelet 'notifies'");
}
END_TEST

DEFINE_SUITE("starpu-tasks", TIMES(an_inserted_task_sees_what_it_was_given, 4),
             ONCE(a_task_may_have_many_buffers), ONCE(a_task_may_follow_one_that_is_submitted_later),
             ONCE(tasks_with_no_sequential_consistency_still_exclude_each_other),
             ONCE(a_reader_passes_a_reader_that_waits_for_it), ONCE(a_task_regenerates_or_is_submitted_again),
             ONCE(a_task_is_over_only_when_all_its_callbacks_are),
             ONCE(a_successor_may_destroy_a_task_whose_callback_still_runs),
             ONCE(a_body_submits_and_puts_off_its_end),
             TIMES(a_full_window_never_blocks_the_program_that_holds_the_tasks_back, 4),
             ONCE(the_window_holds_back_reductions_too),
             TIMES(tasks_that_are_held_back_take_memory_by_their_number, 2),
             ONCE(a_task_may_be_filled_in_a_buffer_at_a_time),
             ONCE(a_task_that_fails_is_tried_again_before_its_successors),
             ONCE(a_task_whose_tag_never_comes_does_not_run_at_the_shutdown),
             ONCE(arguments_that_a_task_owns_last_until_it_has_run), ONCE(misuse_ends_the_process_by_name))
