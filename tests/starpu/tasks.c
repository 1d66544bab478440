/* Tasks: insertion, callbacks, explicit dependencies, tags, regeneration, workers and contexts. */
#include "fixture.h"

#include <heddle/sim.h>
#include <malloc.h>

#define BODY(which, ...)                                                                             \
    static void which##_body(void **buffers, void *arg);                                             \
    static struct starpu_codelet which = {.cpu_funcs = {which##_body}, .name = #which, __VA_ARGS__}; \
    static void which##_body(STARPU_ATTRIBUTE_UNUSED void **buffers, STARPU_ATTRIBUTE_UNUSED void *arg)

static atomic_int counter, observed;
static int64_t home;
static starpu_data_handle_t x;

static void start_with_x(void)
{
    start();
    x = integers(false, &home, 1, 1, 1);
}

static void stop_with_x(int64_t expected)
{
    starpu_data_unregister(x);
    starpu_shutdown();
    ck_assert_int_eq(home, expected);
}

BODY(counts, .nbuffers = 0)
{
    counter++;
}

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

static int only_the_last(unsigned worker, struct starpu_task *task, unsigned implementation)
{
    (void)task;
    return worker == 1 && implementation == 1;
}

BODY(notes_worker, .nbuffers = 0)
{
    observed |= 1 << starpu_worker_get_id();
}

START_TEST(a_task_runs_only_where_it_may)
{
    struct starpu_codelet picky = {.cpu_funcs = {counts_body, notes_worker_body},
                                   .can_execute = only_the_last},
                          gpu = {.cuda_funcs = {counts_body}};
    setenv("STARPU_SILENT", "1", 1);
    start();
    unsigned context = starpu_sched_ctx_create(NULL, 0, "late", STARPU_SCHED_CTX_POLICY_NAME, "eager", 0);
    for (int i = 0; i < 20; i++) {
        INSERT(&picky, STARPU_PRIORITY, i);
        INSERT(&notes_worker, STARPU_TASK_WORKERIDS, 1, &(uint32_t){2}, STARPU_TASK_SYNCHRONOUS, 1);
        INSERT(&notes_worker, STARPU_SCHED_CTX, context);
    }
    starpu_sched_ctx_add_workers((int[]){1}, 1, context);
    starpu_sched_ctx_delete(context);
    ck_assert_int_eq(starpu_task_insert(&gpu, 0), -ENODEV);
    ck_assert_int_eq(starpu_task_insert(&picky, STARPU_EXECUTE_ON_WORKER, 0, 0), -ENODEV);
    starpu_task_wait_for_all();
    ck_assert(observed == 2 && counter == 0);
    starpu_shutdown();
}
END_TEST

START_TEST(a_codelet_may_leave_out_its_first_implementation)
{
    struct starpu_codelet second = {.cpu_funcs = {NULL, counts_body}};
    start();
    INSERT(&second, STARPU_TASK_SYNCHRONOUS, _i);
    starpu_shutdown();
    ck_assert_int_eq(counter, 1);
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

START_TEST(pinned_tasks_keep_their_worker_order)
{
    start_with_x();
    starpu_data_set_sequential_consistency_flag(x, 0);
    for (int order = 3; order; order--)
        INSERT(&mix, STARPU_RW, x, VALUE(int, order), STARPU_EXECUTE_ON_WORKER, 1, STARPU_WORKER_ORDER,
               order);
    stop_with_x((1 * 3 + 2) * 3 + 3);
}
END_TEST

BODY(notes_rank, .type = STARPU_SPMD, .max_parallelism = INT_MAX)
{
    observed += starpu_combined_worker_get_size() << 4 * starpu_combined_worker_get_rank();
    counter += starpu_combined_worker_get_id();
}

START_TEST(an_spmd_task_runs_once_for_each_of_its_cores)
{
    start();
    int both = starpu_combined_worker_assign_workerid(2, (int[]){0, 1});
    INSERT(&notes_rank, STARPU_EXECUTE_ON_WORKER, both);
    starpu_shutdown();
    ck_assert(observed == 0x22 && counter == 2 * both);
}
END_TEST

static double two_seconds(struct starpu_task *task, unsigned implementation)
{
    (void)task, (void)implementation;
    return 2e6;
}

static double two_seconds_on(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                             unsigned implementation)
{
    (void)arch;
    return two_seconds(task, implementation);
}

START_TEST(a_simulation_follows_the_cost_function)
{
    struct starpu_perfmodel model = {.type = STARPU_COMMON, .cost_function = two_seconds};
    struct starpu_codelet slow = {.cpu_funcs = {counts_body}, .model = &model};
    setenv("HEDDLE_SIMULATE", "cpu=2", 1);
    start();
    if (_i == 2) {
        model.type = STARPU_PER_ARCH;
        starpu_perfmodel_set_per_devices_cost_function(&model, 0, two_seconds_on, STARPU_CPU_WORKER, 0, 1,
                                                       -1);
    }
    if (_i == 3) {
        model.type = STARPU_PER_ARCH;
        starpu_perfmodel_get_model_per_devices(&model, 0, STARPU_CPU_WORKER, 0, 1, -1)->cost_function =
            two_seconds_on;
        ck_assert(
            !starpu_perfmodel_get_model_per_devices(&model, 0, STARPU_CPU_WORKER, 0, 2, -1)->cost_function);
    }
    for (starpu_tag_t tag = 0; tag < 3 && !_i; tag++) {
        starpu_tag_declare_deps(tag + 1, 1, tag);
        INSERT(&slow, STARPU_TAG, tag);
    }
    for (int i = 0; i < 6 && _i; i++)
        INSERT(&slow, STARPU_PRIORITY, 0);
    ck_assert_int_eq(_i ? starpu_task_wait_for_all() : starpu_tag_wait(2), 0);
    starpu_perfmodel_deinit(&model);
    ck_assert_double_eq_tol(starpu_timing_now(), 6e6, 1e3);
    starpu_shutdown();
}
END_TEST

static double ten_milliseconds(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                               unsigned implementation)
{
    (void)task, (void)arch, (void)implementation;
    return 10e3;
}

/* On the virtual clock a child takes 1.3 ms to cross the link, and only the first and last copies may show.
 */
START_TEST(children_go_home_while_their_siblings_are_computed)
{
    enum { CHILDREN = 8, BYTES = CHILDREN * (64 << 20) };
    struct starpu_perfmodel model = {.type = STARPU_PER_ARCH, .arch_cost_function = ten_milliseconds};
    struct starpu_codelet slow = {.cuda_funcs = {counts_body},
                                  .cuda_flags = {STARPU_CUDA_ASYNC},
                                  .nbuffers = 1,
                                  .modes = {STARPU_RW},
                                  .model = &model};
    starpu_data_handle_t whole;
    void *memory;
    setenv("HEDDLE_SIMULATE", "h100", 1);
    setenv("HEDDLE_BODIES", "off", 1);
    ck_assert_int_eq(starpu_init(NULL), 0);
    ck_assert_int_eq(starpu_malloc(&memory, BYTES), 0);
    starpu_vector_data_register(&whole, STARPU_MAIN_RAM, (uintptr_t)memory, BYTES, 1);
    starpu_data_partition(whole,
                          &(struct starpu_data_filter){.filter_func = starpu_vector_filter_block, CHILDREN});
    for (unsigned i = 0; i < CHILDREN; i++)
        INSERT(&slow, STARPU_RW, starpu_data_get_child(whole, i));
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    ck_assert_double_eq_tol(starpu_timing_now(), CHILDREN * 10e3 + 2 * 1.3e3, 1e3);
    starpu_data_unregister(whole);
    starpu_free_noflag(memory, BYTES);
    starpu_shutdown();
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

START_TEST(measurements_from_the_program_predict_other_sizes)
{
    struct starpu_perfmodel time = {.type = STARPU_HISTORY_BASED, .symbol = "fed by the program"};
    struct starpu_codelet codelet = {.cpu_funcs = {counts_body}, .nbuffers = 1, .model = &time};
    struct starpu_task task = STARPU_TASK_INITIALIZER;
    start();
    starpu_data_handle_t small = integers(false, NULL, 1000, 1, 1000),
                         large = integers(true, NULL, 3000, 1, 3000);
    struct starpu_perfmodel_arch *arch = starpu_worker_get_perf_archtype(1, 0);
    task.cl = &codelet;
    task.handles[0] = small;
    ck_assert_double_nan(starpu_task_expected_length(&task, arch, 0));
    starpu_perfmodel_update_history(&time, &task, arch, 0, 0, 10);
    starpu_perfmodel_update_history_n(&time, &task, arch, 0, 0, 50, 3);
    task.handles[0] = large;
    ck_assert_double_eq_tol(starpu_task_expected_length(&task, arch, 0), 3 * 40, 0.1);
    starpu_data_unregister(small);
    starpu_data_unregister(large);
    starpu_shutdown();
}
END_TEST

START_TEST(the_energy_of_a_batch_of_tasks_is_shared_among_them)
{
    struct starpu_perfmodel time = {.type = STARPU_COMMON, .cost_function = two_seconds},
                            energy = {.type = STARPU_HISTORY_BASED, .symbol = "energy"};
    struct starpu_codelet slow = {.cpu_funcs = {counts_body}, .model = &time, .energy_model = &energy};
    struct starpu_task task = STARPU_TASK_INITIALIZER;
    setenv("HEDDLE_SIMULATE", "cpu=2", 1);
    start();
    task.cl = &slow;
    ck_assert_int_eq(starpu_energy_start(-1, STARPU_CUDA_WORKER), -1);
    ck_assert_int_eq(starpu_energy_start(-1, STARPU_CPU_WORKER), 0);
    for (int i = 0; i < 6; i++)
        INSERT(&slow, STARPU_PRIORITY, 0);
    starpu_task_wait_for_all();
    ck_assert_int_eq(starpu_energy_stop(&energy, &task, 0, 6, -1, STARPU_CPU_WORKER), 0);
    double each = starpu_task_expected_energy(&task, starpu_worker_get_perf_archtype(0, 0), 0);
    ck_assert_double_gt(each, 0);
    ck_assert_double_eq_tol(6 * each, heddle_joules(heddle_starpu_runtime(), HEDDLE_ALL), 1e-3 * each);
    starpu_shutdown();
}
END_TEST

START_TEST(profiling_tells_where_and_when_a_task_ran)
{
    struct starpu_profiling_worker_info worker;
    start();
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    struct starpu_task *task =
        starpu_task_build(&counts, STARPU_EXECUTE_ON_WORKER, 1, STARPU_TASK_SYNCHRONOUS, 1, 0);
    task->destroy = 0;
    ck_assert_int_eq(starpu_task_submit(task), 0);
    struct starpu_profiling_task_info *info = task->profiling_info;
    ck_assert_int_eq(info->workerid, 1);
    ck_assert(starpu_timing_timespec_delay_us(&info->submit_time, &info->start_time) >= 0 &&
              starpu_timing_timespec_delay_us(&info->start_time, &info->end_time) >= 0);
    ck_assert(!starpu_profiling_worker_get_info(1, &worker) && worker.executed_tasks == 1);
    starpu_task_destroy(task);
    starpu_shutdown();
}
END_TEST

START_TEST(starpus_variables_set_options_and_heddles_win)
{
    setenv("STARPU_NCPU", "3", 1);
    setenv("STARPU_LIMIT_CPU_MEM", "7", 1);
    if (_i)
        setenv("STARPU_SCHED", "dmdas", 1);
    if (_i == 2)
        setenv("HEDDLE_POLICY", "ws", 1);
    start();
    ck_assert_int_eq(starpu_cpu_worker_get_count(), 3);
    ck_assert_int_eq(starpu_memory_get_total(STARPU_MAIN_RAM), 7 << 20);
    ck_assert_str_eq(heddle_option_value(heddle_starpu_runtime(), "policy"),
                     ((const char *[]){"auto", "dmdas", "ws"})[_i]);
    starpu_shutdown();
    ck_assert(!starpu_is_initialized());
}
END_TEST

static void note_core(void *cores)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    ((int *)cores)[starpu_worker_get_id()] = CPU_COUNT(&allowed) == 1 ? sched_getcpu() : -1;
}

START_TEST(workers_are_bound_to_the_cores_that_are_named)
{
    char list[32];
    int cpu = 0, core = sched_getcpu(), cores[2];
    while (starpu_cpu_os_index(cpu) != core)
        cpu++;
    snprintf(list, sizeof list, "%d-%d", cpu, cpu); /* which is shorter than the workers, and so repeats */
    setenv("STARPU_WORKERS_CPUID", list, 1);
    start();
    starpu_execute_on_each_worker(note_core, cores, STARPU_CPU);
    ck_assert(cores[0] == core && cores[1] == core && starpu_worker_get_bindid(1) == cpu);
    ck_assert_int_eq(starpu_worker_get_hwloc_obj(0)->os_index, core);
    starpu_shutdown();
    setenv("STARPU_WORKERS_CPUID", "first", 1);
    setenv("STARPU_SILENT", "1", 1);
    ck_assert_int_eq(starpu_init(NULL), -EINVAL);
}
END_TEST

static _Thread_local int calls_here;

BODY(counts_here, .nbuffers = 0)
{
    calls_here += starpu_worker_get_id() == 1;
}

static void *submit_and_terminate(void *unused)
{
    for (int i = 0; i < 10; i++)
        starpu_task_insert(&counts_here, STARPU_EXECUTE_ON_WORKER, i % 2, 0);
    starpu_drivers_request_termination();
    return unused;
}

START_TEST(the_program_may_drive_a_worker)
{
    struct starpu_driver driver = {STARPU_CPU_WORKER, {1}}, other = {STARPU_CPU_WORKER, {0}};
    struct starpu_conf conf;
    pthread_t thread;
    starpu_conf_init(&conf);
    starpu_conf_noworker(&conf);
    conf.ncpus = 2;
    conf.not_launched_drivers = &driver;
    conf.n_not_launched_drivers = 1;
    ck_assert(!starpu_init(&conf) && !starpu_driver_init(&driver) && starpu_driver_init(&other) == -EINVAL);
    pthread_create(&thread, NULL, submit_and_terminate, NULL);
    while (_i && calls_here < 5)
        starpu_driver_run_once(&driver);
    ck_assert_int_eq(starpu_driver_run(&driver), 0);
    pthread_join(thread, NULL);
    starpu_shutdown();
    ck_assert_int_eq(calls_here, 5);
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
             ONCE(a_task_runs_only_where_it_may), ONCE(pinned_tasks_keep_their_worker_order),
             ONCE(an_spmd_task_runs_once_for_each_of_its_cores),
             TIMES(a_simulation_follows_the_cost_function, 4),
             ONCE(a_task_may_be_filled_in_a_buffer_at_a_time),
             ONCE(a_task_that_fails_is_tried_again_before_its_successors),
             ONCE(workers_are_bound_to_the_cores_that_are_named), TIMES(the_program_may_drive_a_worker, 2),
             TIMES(a_codelet_may_leave_out_its_first_implementation, 2),
             ONCE(a_task_whose_tag_never_comes_does_not_run_at_the_shutdown),
             ONCE(children_go_home_while_their_siblings_are_computed),
             ONCE(arguments_that_a_task_owns_last_until_it_has_run),
             ONCE(measurements_from_the_program_predict_other_sizes),
             ONCE(the_energy_of_a_batch_of_tasks_is_shared_among_them),
             ONCE(profiling_tells_where_and_when_a_task_ran),
             TIMES(starpus_variables_set_options_and_heddles_win, 3), ONCE(misuse_ends_the_process_by_name))
