/* Where and when tasks run: placement, binding, drivers, models and profiling. */
#include "bodies.h"

#include <heddle/sim.h>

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

DEFINE_SUITE("starpu-workers", ONCE(a_task_runs_only_where_it_may),
             ONCE(pinned_tasks_keep_their_worker_order), ONCE(an_spmd_task_runs_once_for_each_of_its_cores),
             TIMES(a_simulation_follows_the_cost_function, 4),
             ONCE(workers_are_bound_to_the_cores_that_are_named), TIMES(the_program_may_drive_a_worker, 2),
             TIMES(a_codelet_may_leave_out_its_first_implementation, 2),
             ONCE(children_go_home_while_their_siblings_are_computed),
             ONCE(measurements_from_the_program_predict_other_sizes),
             ONCE(the_energy_of_a_batch_of_tasks_is_shared_among_them),
             ONCE(profiling_tells_where_and_when_a_task_ran),
             TIMES(starpus_variables_set_options_and_heddles_win, 3))
