/* Data: interfaces, acquires and memory, on whatever workers TEST_DEVICE gives. */
#include "fixture.h"

static void set_first(void **buffers, void *arg)
{
    tile t = tile_of(buffers[0]);
    (void)arg;
    *(int64_t *)(t.base + t.offset) = 9;
}

START_TEST(a_write_on_the_host_keeps_what_it_does_not_overwrite)
{
    struct starpu_codelet partial = {.cpu_funcs = {set_first}, .nbuffers = 1, .modes = {STARPU_W}};
    int64_t sum = 0;
    START();
    starpu_data_handle_t x = integers(_i, NULL, 2, 1, 2), total = integers(false, &sum, 1, 1, 1);
    INSERT(&set, STARPU_W, x, VALUE(int, 4), ON_DEVICE);
    INSERT(&partial, STARPU_W, x);
    INSERT(&add, STARPU_RW, total, STARPU_R, x);
    starpu_data_unregister(x);
    starpu_data_unregister(total);
    ck_assert_int_eq(sum, 9 + 4);
    starpu_shutdown();
}
END_TEST

START_TEST(a_value_is_on_the_node_that_wrote_it)
{
    START();
    unsigned node = starpu_worker_get_memory_node((unsigned)some_device());
    starpu_data_handle_t x = integers(_i, NULL, 2, 1, 2);
    ck_assert(!starpu_data_is_on_node(x, node));
    INSERT(&set, STARPU_W, x, VALUE(int, 4), ON_DEVICE);
    starpu_task_wait_for_all();
    ck_assert(starpu_data_is_on_node(x, node));
    ck_assert_int_eq(starpu_data_is_on_node(x, STARPU_MAIN_RAM), node == STARPU_MAIN_RAM);
    starpu_data_unregister(x);
    starpu_shutdown();
}
END_TEST

START_TEST(a_home_has_its_value_after_wont_use_and_a_wait)
{
    int64_t home[2] = {1, 1};
    START();
    starpu_data_handle_t x = integers(_i, home, 2, 1, 2);
    starpu_data_set_reduction_methods(x, &combine, &zero);
    for (int i = 0; i < 10; i++)
        INSERT(&add, STARPU_REDUX, x, VALUE(int, i), ON_DEVICE);
    starpu_data_wont_use(x);
    starpu_task_wait_for_all();
    ck_assert(home[0] == 46 && home[1] == 46);
    starpu_data_unregister(x);
    starpu_shutdown();
}
END_TEST

static void through_scratch(void **buffers, void *arg)
{
    set.cpu_funcs[0]((void *[]){buffers[1], NULL}, arg);
    add.cpu_funcs[0](buffers, NULL);
}

START_TEST(scratch_is_private_and_leaves_its_datum_alone)
{
    struct starpu_codelet codelet = {.cpu_funcs = {through_scratch},
                                     .cuda_funcs = {through_scratch},
                                     .opencl_funcs = {through_scratch},
                                     .nbuffers = 2,
                                     .modes = {STARPU_RW, STARPU_SCRATCH}};
    int64_t homes[20] = {0}, shape[3] = {0};
    starpu_data_handle_t results[20];
    START();
    starpu_data_handle_t room = integers(_i, shape, 3, 1, 3);
    for (int i = 0; i < 20; i++)
        INSERT(&codelet, STARPU_RW, results[i] = integers(false, &homes[i], 1, 1, 1), STARPU_SCRATCH, room,
               VALUE(int, i), STARPU_EXECUTE_ON_WORKER, i % (int)starpu_worker_get_count());
    starpu_data_unregister(room);
    for (int64_t i = 0; i < 20; i++) {
        starpu_data_unregister(results[i]);
        ck_assert_int_eq(homes[i], 3 * i);
    }
    starpu_shutdown();
    ck_assert(!shape[0] && !live_tiles);
}
END_TEST

static void double_and_release(void *handle)
{
    *(int64_t *)starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM) *= 2;
    starpu_data_release(handle);
}

START_TEST(every_form_of_acquire_takes_its_turn)
{
    int64_t seen = 0;
    START();
    starpu_data_handle_t x = integers(false, NULL, 1, 1, 1), copy = integers(false, &seen, 1, 1, 1);
    INSERT(&set, STARPU_W, x, VALUE(int, 3), ON_DEVICE);
    starpu_data_acquire_cb(x, STARPU_RW, double_and_release, x);
    starpu_data_acquire(x, STARPU_RW);
    ck_assert_int_eq(starpu_data_acquire_try(x, STARPU_R), -EAGAIN);
    INSERT(&add, STARPU_RW, copy, STARPU_R, x);
    INSERT(&mix, STARPU_RW, x, VALUE(int, 1));
    ++*(int64_t *)starpu_matrix_get_local_ptr(x);
    starpu_data_release_to(x, STARPU_R); /* which lets the reader go, and not the writer */
    ck_assert_int_eq(first_of(copy), 7);
    ck_assert_int_eq(*(int64_t *)starpu_matrix_get_local_ptr(x), 7);
    starpu_data_release(x);
    starpu_task_wait_for_all();
    ck_assert_int_eq(starpu_data_acquire_try(x, STARPU_RW), 0);
    double_and_release(x);
    ck_assert_int_eq(first_of(x), 44);
    starpu_data_unregister(x);
    starpu_data_unregister(copy);
    starpu_shutdown();
}
END_TEST

START_TEST(a_home_or_a_replica_may_be_the_programs_memory_on_a_device)
{
    int64_t home = 0, there = 6;
    starpu_data_handle_t x;
    START();
    unsigned node = starpu_worker_get_memory_node((unsigned)some_device());
    uintptr_t memory = starpu_malloc_on_node(node, sizeof there);
    starpu_interface_copy((uintptr_t)&there, 0, STARPU_MAIN_RAM, memory, 0, node, sizeof there, NULL);
    if (_i) {
        x = integers(false, node ? &home : NULL, 1, 1, 1);
        if (node) /* so that it is already in use */
            INSERT(&set, STARPU_W, x, VALUE(int, 1));
        starpu_matrix_ptr_register(x, node, memory, memory, 0, 1);
        INSERT(&set, STARPU_W, x, VALUE(int, 6));
    } else {
        starpu_matrix_data_register(&x, (int)node, memory, 1, 1, 1, sizeof there);
    }
    INSERT(&mix, STARPU_RW, x, VALUE(int, 1), STARPU_EXECUTE_ON_WORKER,
           starpu_worker_get_by_type(STARPU_CPU_WORKER, 0));
    INSERT(&add, STARPU_RW, x, VALUE(int, 1), ON_DEVICE);
    starpu_data_unregister(x);
    starpu_interface_copy(memory, 0, node, (uintptr_t)&there, 0, STARPU_MAIN_RAM, sizeof there, NULL);
    ck_assert_int_eq(there, 20);
    starpu_free_on_node(node, memory, sizeof there);
    starpu_shutdown();
}
END_TEST

static void add_from_the_host(void **buffers, void *arg)
{
    void *values;
    size_t bytes;
    (void)arg;
    STARPU_ASSERT(starpu_task_get_current_data_node(1) == STARPU_MAIN_RAM);
    starpu_codelet_pack_args(&values, &bytes,
                             VALUE(int, (int)(*(int64_t *)STARPU_MATRIX_GET_PTR(buffers[1]))++), 0);
    add.cpu_funcs[0]((void *[]){buffers[0], NULL}, values);
    free(values);
}

START_TEST(a_buffer_may_stay_on_the_host_while_its_task_runs_elsewhere)
{
    struct starpu_codelet codelet = {.cpu_funcs = {add_from_the_host},
                                     .cuda_funcs = {add_from_the_host},
                                     .opencl_funcs = {add_from_the_host},
                                     .nbuffers = 2,
                                     .modes = {STARPU_RW, STARPU_RW},
                                     .specific_nodes = 1,
                                     .nodes = {STARPU_SPECIFIC_NODE_LOCAL, STARPU_SPECIFIC_NODE_CPU}};
    int64_t home = 0;
    START();
    starpu_data_handle_t x = integers(false, &home, 1, 1, 1), step = integers(false, NULL, 1, 1, 1);
    INSERT(&set, STARPU_W, step, VALUE(int, 1), ON_DEVICE);
    for (int i = 0; i < 4; i++)
        INSERT(&codelet, STARPU_RW, x, STARPU_RW, step, ON_DEVICE);
    ck_assert_int_eq(first_of(x), 1 + 2 + 3 + 4);
    starpu_data_unregister(x);
    starpu_data_unregister(step);
    starpu_shutdown();
}
END_TEST

START_TEST(data_beyond_the_memory_limits_come_back_intact)
{
    enum { COUNT = 12, LENGTH = 1 << 15 };
    starpu_data_handle_t data[COUNT];
    setenv("STARPU_LIMIT_CPU_MEM", "2", 1);
    setenv("STARPU_LIMIT_CUDA_MEM", "1", 1);
    const char *folder = make_folder();
    setenv("STARPU_DISK_SWAP", folder, 1);
    if (start()) {
        for (int i = 0; i < COUNT; i++)
            INSERT(&set, STARPU_W, data[i] = integers(_i, NULL, LENGTH, 1, LENGTH), VALUE(int, i), ON_DEVICE);
        for (int i = 0; i < COUNT; i++) {
            ck_assert_int_eq(first_of(data[i]), i);
            starpu_data_unregister(data[i]);
        }
        starpu_shutdown();
    }
    remove_folder(folder);
}
END_TEST

START_TEST(counted_allocations_have_what_the_data_leave)
{
    enum { LENGTH = 3 << 17, BYTES = LENGTH * sizeof(int64_t) };
    void *memory;
    setenv("STARPU_LIMIT_CPU_MEM", "5", 1);
    START();
    starpu_data_handle_t x = integers(_i, NULL, LENGTH, 1, LENGTH);
    starpu_data_acquire(x, STARPU_W);
    ck_assert_int_eq(starpu_malloc_flags(&memory, BYTES, STARPU_MALLOC_COUNT), -ENOMEM);
    ck_assert_int_lt(starpu_memory_get_available(STARPU_MAIN_RAM), BYTES);
    starpu_data_release(x);
    starpu_data_unregister(x);
    ck_assert_int_eq(starpu_malloc_flags(&memory, BYTES, STARPU_MALLOC_COUNT), 0);
    ck_assert_uint_eq(starpu_memory_get_used(STARPU_MAIN_RAM), BYTES);
    starpu_free_flags(memory, BYTES, STARPU_MALLOC_COUNT);
    starpu_shutdown();
}
END_TEST

START_TEST(a_datum_may_be_read_on_two_nodes_at_once)
{
    START();
    unsigned node = starpu_worker_get_memory_node((unsigned)some_device());
    starpu_data_handle_t x = integers(false, NULL, 1, 1, 1);
    int64_t there = 0;
    INSERT(&set, STARPU_W, x, VALUE(int, 4));
    starpu_data_acquire(x, STARPU_R);
    starpu_data_acquire_on_node(x, (int)node, STARPU_R);
    tile t = tile_of(starpu_data_get_interface_on_node(x, node));
    ck_assert_int_eq(t.base == starpu_matrix_get_local_ptr(x), node == STARPU_MAIN_RAM);
    starpu_interface_copy(t.base, t.offset, node, (uintptr_t)&there, 0, STARPU_MAIN_RAM, sizeof there, NULL);
    starpu_data_release_on_node(x, (int)node);
    ck_assert(there == 4 && *(int64_t *)starpu_matrix_get_local_ptr(x) == 4);
    starpu_data_release(x);
    starpu_data_unregister(x);
    starpu_shutdown();
}
END_TEST

START_TEST(a_home_may_be_a_file_on_a_disk_node)
{
    char path[PATH_MAX], name[] = "value";
    int64_t value = 5;
    starpu_data_handle_t x;
    START();
    const char *folder = make_folder();
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w+");
    ck_assert(file && pwrite(fileno(file), &value, sizeof value, 0) == sizeof value);
    int disk = starpu_disk_register(&starpu_disk_unistd_ops, (void *)folder, STARPU_DISK_SIZE_MIN);
    void *opened = starpu_disk_open((unsigned)disk, name, sizeof value);
    starpu_matrix_data_register(&x, disk, (uintptr_t)opened, 1, 1, 1, sizeof value);
    INSERT(&mix, STARPU_RW, x, VALUE(int, 1), ON_DEVICE);
    starpu_data_unregister(x);
    starpu_disk_close((unsigned)disk, opened, sizeof value);
    starpu_shutdown();
    ck_assert(pread(fileno(file), &value, sizeof value, 0) == sizeof value && value == 16);
    fclose(file);
    remove_folder(folder);
}
END_TEST

static void *streams[STARPU_NMAXWORKERS];

static void note_stream(void *unused)
{
    (void)unused;
    streams[starpu_worker_get_id()] = starpu_cuda_get_local_stream();
}

static void same_stream(void **buffers, void *wrong)
{
    (void)buffers;
    *(atomic_int *)wrong += streams[starpu_worker_get_id()] != starpu_cuda_get_local_stream();
}

START_TEST(each_cuda_worker_has_one_stream_of_its_own)
{
    struct starpu_codelet codelet = {.cuda_funcs = {same_stream}, .cuda_flags = {STARPU_CUDA_ASYNC}};
    atomic_int wrong = 0;
    void *pinned;
    setenv("STARPU_NWORKER_PER_CUDA", "3", 1);
    setenv("STARPU_CUDA_THREAD_PER_WORKER", _i ? "1" : "0", 1);
    START();
    unsigned workers = starpu_cuda_worker_get_count();
    ck_assert_int_eq(workers, 3 * (size_t)starpu_memory_nodes_get_count_by_kind(STARPU_CUDA_RAM));
    ck_assert_int_eq(starpu_malloc(&pinned, 100), 0);
    starpu_execute_on_each_worker(note_stream, NULL, STARPU_CUDA);
    for (unsigned i = 0; i < 10 * workers; i++)
        INSERT(&codelet, STARPU_CL_ARGS_NFREE, &wrong, sizeof wrong);
    starpu_shutdown();
    starpu_free_noflag(pinned, 100);
    for (unsigned i = 1; i < workers; i++)
        ck_assert(streams[i] && streams[i] != streams[i - 1]);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(pinned_memory_is_aligned_and_outlasts_a_shutdown)
{
    enum { BLOCKS = 40, ALIGNMENT = 1 << 14, STEP = 5000 };
    char *blocks[BLOCKS];
    starpu_malloc_set_align(ALIGNMENT);
    for (size_t i = 0; i < BLOCKS; i++) {
        if (i % (BLOCKS / 2) == 0) {
            starpu_shutdown();
            START();
        }
        ck_assert_int_eq(starpu_malloc((void **)&blocks[i], 1 + i * STEP), 0);
        ck_assert_uint_eq((uintptr_t)blocks[i] % ALIGNMENT, 0);
        memset(blocks[i], (int)i, 1 + i * STEP);
    }
    starpu_shutdown();
    for (size_t i = 0; i < BLOCKS; i++) {
        ck_assert(blocks[i][0] == (char)i && blocks[i][i * STEP] == (char)i);
        starpu_free_noflag(blocks[i], 1 + i * STEP);
    }
}
END_TEST

static void write_through_ptr(void **buffers, void *arg)
{
    starpu_interface_copy((uintptr_t)arg, 0, STARPU_MAIN_RAM, STARPU_VARIABLE_GET_PTR(buffers[0]), 0,
                          starpu_worker_get_local_memory_node(), sizeof(int), NULL);
}

START_TEST(a_variables_ptr_is_its_buffer_on_any_device)
{
    struct starpu_codelet codelet = {.cpu_funcs = {write_through_ptr},
                                     .cuda_funcs = {write_through_ptr},
                                     .opencl_funcs = {write_through_ptr},
                                     .nbuffers = 1,
                                     .modes = {STARPU_RW}};
    int home = 0, value = 7;
    starpu_data_handle_t x;
    START();
    starpu_variable_data_register(&x, STARPU_MAIN_RAM, (uintptr_t)&home, sizeof home);
    INSERT(&codelet, STARPU_RW, x, STARPU_CL_ARGS_NFREE, &value, sizeof value, ON_DEVICE);
    starpu_data_unregister(x);
    starpu_shutdown();
    ck_assert_int_eq(home, 7);
}
END_TEST

START_TEST(a_bus_counts_the_bytes_since_it_was_last_asked)
{
    int64_t home[3] = {0};
    struct starpu_profiling_bus_info info;
    START();
    starpu_data_handle_t x = integers(false, home, 3, 1, 3);
    int node = (int)starpu_worker_get_memory_node((unsigned)some_device());
    INSERT(&add, STARPU_RW, x, VALUE(int, 1), ON_DEVICE);
    starpu_data_unregister(x);
    ck_assert_int_eq(starpu_bus_get_count() > 0, node > 0);
    for (int bus = 0; bus < starpu_bus_get_count(); bus++) {
        bool is_used = starpu_bus_get_src(bus) == node || starpu_bus_get_dst(bus) == node;
        ck_assert(!starpu_bus_get_profiling_info(bus, &info) &&
                  info.transferred_bytes == (is_used ? (long long)sizeof home : 0));
        ck_assert(!starpu_bus_get_profiling_info(bus, &info) && !info.transfer_count);
    }
    starpu_shutdown();
}
END_TEST

/* Each round changes the value in another way. */
START_TEST(read_only_copies_are_shared_until_the_value_changes)
{
    starpu_data_handle_t copies[4], half[2];
    START();
    starpu_data_handle_t x = integers(false, NULL, 2, 1, 2);
    starpu_data_set_reduction_methods(x, &combine, &zero);
    INSERT(&set, STARPU_W, x, VALUE(int, 1), ON_DEVICE);
    starpu_data_dup_ro(&copies[0], x, 1);
    ck_assert_int_eq(first_of(x), 1);
    starpu_data_dup_ro(&copies[1], x, 0);
    starpu_data_dup_ro(&copies[2], copies[0], 1);
    if (_i == 2)
        starpu_data_partition_plan(
            x, &(struct starpu_data_filter){.filter_func = starpu_matrix_filter_block, 2}, half);
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    if (_i == 3)
        INSERT(&add, STARPU_RW, x, VALUE(int, 1), STARPU_TAG, (starpu_tag_t)2);
    else
        INSERT(&add, _i == 1 ? STARPU_REDUX : STARPU_RW, _i == 2 ? half[0] : x, VALUE(int, 1));
    starpu_data_dup_ro(&copies[3], x, 1);
    starpu_tag_notify_from_apps(1);
    ck_assert(copies[0] == copies[1] && copies[0] == copies[2]);
    starpu_data_unregister(x);
    for (int i = 0; i < 4; i++) {
        ck_assert_int_eq(first_of(copies[i]), i < 3 ? 1 : 2);
        starpu_data_unregister(copies[i]);
    }
    starpu_shutdown();
}
END_TEST

START_TEST(a_strided_array_is_copied_to_a_device_and_back)
{
    int from[24], to[8] = {0};
    uint32_t extents[] = {2, 2, 2}, dense[] = {1, 2, 4}, strided[] = {1 + (uint32_t)_i, 5, 12};
    for (int i = 0; i < 24; i++)
        from[i] = i;
    START();
    unsigned node = starpu_worker_get_memory_node((unsigned)some_device());
    uintptr_t there = starpu_malloc_on_node(node, sizeof to);
    starpu_interface_copynd((uintptr_t)from, 0, STARPU_MAIN_RAM, there, 0, node, sizeof *to, 3, extents,
                            strided, dense, NULL);
    starpu_interface_copy(there, 0, node, (uintptr_t)to, 0, STARPU_MAIN_RAM, sizeof to, NULL);
    starpu_free_on_node(node, there, sizeof to);
    starpu_shutdown();
    for (int i = 0; i < 8; i++)
        ck_assert_int_eq(to[i], i % 2 * (1 + _i) + i / 2 % 2 * 5 + i / 4 * 12);
}
END_TEST

static void sums_body(void **buffers, void *arg)
{
    (void)arg;
    *(int64_t *)tile_of(buffers[3]).base = 0;
    for (int i = 0; i < 3; i++)
        *(int64_t *)tile_of(buffers[3]).base += *(int64_t *)tile_of(buffers[i]).base;
}

START_TEST(a_task_may_read_a_datum_several_times)
{
    struct starpu_codelet sums = {.cpu_funcs = {sums_body}, .nbuffers = STARPU_VARIABLE_NBUFFERS};
    START();
    starpu_data_handle_t x = integers(_i & 1, _i & 2 ? &(int64_t){0} : NULL, 1, 1, 1),
                         sum = integers(_i & 1, NULL, 1, 1, 1);
    for (int k = 1; k <= 3; k++) {
        INSERT(&set, STARPU_W, x, VALUE(int, k), ON_DEVICE);
        INSERT(&sums, STARPU_R, x, STARPU_R, x, STARPU_R, x, STARPU_W, sum);
        ck_assert_int_eq(first_of(sum), 3L * k);
    }
    starpu_data_unregister(x);
    starpu_data_unregister(sum);
    starpu_shutdown();
}
END_TEST

START_TEST(blocks_on_a_device_are_apart_and_are_used_again)
{
    enum { BLOCKS = 300, MOST_WORDS = 700 };
    static int words[MOST_WORDS];
    uintptr_t blocks[BLOCKS];
    START();
    unsigned node = starpu_worker_get_memory_node((unsigned)some_device());
    for (int step = 1; step <= 3; step++) /* all, then every second and every third again in another size */
        for (int i = 0; i < BLOCKS; i += step) {
            size_t count = 1 + (size_t)(i * step * 37) % MOST_WORDS;
            if (step > 1)
                starpu_free_on_node(node, blocks[i], 0);
            ck_assert((blocks[i] = starpu_malloc_on_node(node, count * sizeof *words)));
            for (size_t j = 0; j < count; j++)
                words[j] = i;
            starpu_interface_copy((uintptr_t)words, 0, STARPU_MAIN_RAM, blocks[i], 0, node,
                                  count * sizeof *words, NULL);
        }
    for (int i = 0; i < BLOCKS; i++) {
        starpu_interface_copy(blocks[i], 0, node, (uintptr_t)words, 0, STARPU_MAIN_RAM, sizeof *words, NULL);
        ck_assert_int_eq(words[0], i);
        starpu_free_on_node(node, blocks[i], 0);
    }
    if (node) {
        uintptr_t first = starpu_malloc_on_node(node, sizeof words);
        starpu_free_on_node(node, first, sizeof words);
        ck_assert(starpu_malloc_on_node(node, sizeof words) == first); /* which the shutdown frees */
        ck_assert(!starpu_malloc_on_node(node, SIZE_MAX));
    }
    starpu_shutdown();
}
END_TEST

static void read_what_was_never_written(void)
{
    starpu_data_handle_t x = integers(false, NULL, 1, 1, 1);
    starpu_data_set_name(x, "blank");
    first_of(x);
}

static void release_twice(void)
{
    starpu_data_handle_t x = integers(true, &(int64_t){0}, 1, 1, 1);
    first_of(x);
    starpu_data_release(x);
}

static void write_a_child_and_read_its_parent(void)
{
    starpu_data_handle_t x = integers(true, (int64_t[2]){0}, 2, 1, 2), rows[2];
    plan_halves(x, true, 0, rows);
    starpu_task_insert(&add, STARPU_RW, rows[0], STARPU_R, x, 0);
}

START_TEST(misuse_ends_the_process_by_name)
{
    assert_dies(read_what_was_never_written, "datum 'blank' is read, but it was never written");
    assert_dies(write_a_child_and_read_its_parent,
                "writes a part of datum 'tile', and also names its parent");
    assert_dies(release_twice, "datum 'tile' is released, and is not acquired");
}
END_TEST

DEFINE_SUITE(
    "starpu-data", TIMES(a_write_on_the_host_keeps_what_it_does_not_overwrite, 2),
    TIMES(a_home_has_its_value_after_wont_use_and_a_wait, 2), TIMES(a_value_is_on_the_node_that_wrote_it, 2),
    TIMES(scratch_is_private_and_leaves_its_datum_alone, 2), ONCE(every_form_of_acquire_takes_its_turn),
    TIMES(a_home_or_a_replica_may_be_the_programs_memory_on_a_device, 2),
    ONCE(a_buffer_may_stay_on_the_host_while_its_task_runs_elsewhere),
    TIMES(data_beyond_the_memory_limits_come_back_intact, 2),
    TIMES(counted_allocations_have_what_the_data_leave, 2), ONCE(a_datum_may_be_read_on_two_nodes_at_once),
    ONCE(a_home_may_be_a_file_on_a_disk_node), TIMES(each_cuda_worker_has_one_stream_of_its_own, 2),
    ONCE(pinned_memory_is_aligned_and_outlasts_a_shutdown), ONCE(a_variables_ptr_is_its_buffer_on_any_device),
    TIMES(read_only_copies_are_shared_until_the_value_changes, 4),
    TIMES(a_strided_array_is_copied_to_a_device_and_back, 2), TIMES(a_task_may_read_a_datum_several_times, 4),
    ONCE(blocks_on_a_device_are_apart_and_are_used_again),
    ONCE(a_bus_counts_the_bytes_since_it_was_last_asked), ONCE(misuse_ends_the_process_by_name))
