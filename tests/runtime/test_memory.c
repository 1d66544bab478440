/* Eviction, shortage and spilling. */
#include "base/random.h"
#include "fixture.h"

#include <signal.h>
#include <sys/resource.h>

enum { TILE = 512, TILE_BYTES = TILE * sizeof(int64_t), TILES = 100 };

static int64_t homes[TILES][TILE];
static heddle_data tiles[TILES];

static void register_tiles(bool with_homes)
{
    for (int i = 0; i < TILES; i++)
        tiles[i] = heddle_vector(rt, with_homes ? homes[i] : NULL, TILE, sizeof(int64_t));
}

START_TEST(room_for_three_tiles_is_enough_for_three_tile_tasks)
{
    static const char *const options[] = {"cpus=0", "cpus=0 policy=eager", "cpus=0 policy=lws"};
    long tasks = _i ? 1000 : test_size(3000, 10000);
    start_devices((test_config){.capacity = 3 * (size_t)TILE_BYTES}, options[_i]);
    register_tiles(true);
    uint64_t random = 1;
    int64_t expected[TILES] = {0};
    for (long t = 0; t < tasks; t++) {
        uint64_t out = hd_random(&random) % TILES, gap = 1 + hd_random(&random) % 40;
        HEDDLE_SUBMIT(rt, &add, heddle_update(tiles[out]), heddle_int(t),
                      heddle_read(tiles[(out + gap) % TILES]), heddle_read(tiles[(out + 2 * gap) % TILES]));
        heddle_prefetch(rt, tiles[hd_random(&random) % TILES], device_memory(0));
        expected[out] += t;
    }
    assert_ok(heddle_wait(rt));
    /* Three in and one out are needed, and one more is hinted. */
    ck_assert_uint_le(test_count(rig, TEST_COPIES, 0), 6 * (uint64_t)tasks);
    ck_assert_uint_gt(heddle_count(rt, HEDDLE_EVICTIONS, device_memory(0)), 0);
    for (int i = 0; i < TILES; i++)
        ck_assert_int_eq(value_of(tiles[i]), expected[i]);
    stop();
}
END_TEST

/* Going round nine tiles with room for eight, evicting the least recently used would miss every time. The
 * tasks are blocking, or those that are committed early would pin a number of tiles that depends on timing.
 */
START_TEST(what_is_needed_last_is_evicted_first)
{
    enum { CYCLE = 9, TASKS = 20 * CYCLE };
    start_devices((test_config){.capacity = 8 * (size_t)TILE_BYTES}, "cpus=1");
    register_tiles(true);
    heddle_codelet in_turn = nothing;
    in_turn.flags |= HEDDLE_BLOCKING;
    gate held = {0};
    heddle_task previous;
    SUBMIT(&gated, heddle_pointer(&held), on_cpu(), heddle_handle(&previous));
    for (int i = 0; i < TASKS; i++) {
        heddle_arg after = heddle_after(previous);
        SUBMIT(&in_turn, heddle_read(tiles[i % CYCLE]), after, on_device(0), heddle_handle(&previous));
    }
    held.open = true;
    assert_ok(heddle_wait(rt));
    ck_assert_uint_le(test_count(rig, TEST_COPIES_IN, 0), TASKS / 5);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_OUT, 0), 0);
    stop();
}
END_TEST

START_TEST(a_task_too_large_for_a_device_runs_elsewhere_or_fails_with_both_sizes)
{
    start_devices((test_config){.capacity = 2 * (size_t)TILE_BYTES, .flops = 1e15}, _i ? "cpus=0" : "cpus=1");
    register_tiles(true);
    homes[1][0] = 1;
    for (int i = 0; i < 20; i++)
        HEDDLE_SUBMIT(rt, &accumulate, heddle_update(tiles[0]), heddle_read(tiles[1]), heddle_read(tiles[2]),
                      heddle_flops(1e9));
    if (_i) {
        ck_assert_int_ne(heddle_wait(rt), 0);
        assert_mentions(heddle_error(), "12288");
        assert_mentions(heddle_error(), "8192");
    }
    stop_with(_i ? HEDDLE_SKIPPED : 0);
    ck_assert_int_eq(homes[0][0], _i ? 0 : 20);
}
END_TEST

START_TEST(mixed_sizes_do_not_fragment_a_small_pool_for_good)
{
    start_devices((test_config){.capacity = 8 * (size_t)TILE_BYTES, .delay_us = 20}, "cpus=0");
    static int64_t large_home[7 * TILE];
    heddle_data large = heddle_vector(rt, large_home, LENGTH(large_home), 8);
    for (int i = 0; i < TILES; i++)
        tiles[i] = heddle_vector(rt, homes[i], 1 + (size_t)i * 5, 8);
    for (int i = 0; i < 4 * TILES; i++)
        SUBMIT(&add, heddle_update(i % 10 ? tiles[i % TILES] : large), heddle_int(1),
               heddle_read(tiles[i * 7 % TILES]));
    ck_assert_int_eq(value_of(large), 40);
    stop();
}
END_TEST

static void fill_and_check(heddle_arg where)
{
    register_tiles(false);
    for (int i = 0; i < TILES; i++)
        SUBMIT(&set, heddle_write(tiles[i]), heddle_int(i), where);
    for (int i = 0; i < TILES; i++)
        SUBMIT(&append, heddle_update(tiles[i * 37 % TILES]), heddle_int(1), where);
    for (int i = 0; i < TILES; i++)
        ck_assert_int_eq(value_of(tiles[i]), 10 * i + 1);
}

/* The first task leaves two idle slabs, each with room for one of the second's blocks and some to spare. */
START_TEST(idle_slabs_do_not_keep_scratch_from_fitting)
{
    start_either(_i, 1, 1, "device-memory=64KiB");
    heddle_arg large = heddle_scratch(heddle_vector(rt, NULL, 20, 1024)),
               small = heddle_scratch(heddle_vector(rt, NULL, 14, 1024));
    SUBMIT(&nothing, large, large, heddle_on_kind(HEDDLE_CUDA));
    assert_ok(heddle_wait(rt));
    SUBMIT(&nothing, small, small, small, small, heddle_on_kind(HEDDLE_CUDA));
    assert_ok(heddle_wait(rt));
    stop();
}
END_TEST

START_TEST(temporaries_can_be_four_times_a_devices_memory)
{
    start_devices((test_config){.delay_us = 20, .wants_pinned = _i}, "cpus=1 device-memory=100KiB");
    fill_and_check(on_device(0));
    ck_assert_uint_le(test_count(rig, TEST_PEAK_BYTES, 0), 100 << 10);
    stop();
}
END_TEST

START_TEST(temporaries_spill_past_the_hosts_cap)
{
    start_devices((test_config){.wants_pinned = _i == 2},
                  "cpus=2 device-memory=16KiB host-memory=32KiB spill=.");
    fill_and_check(_i ? on_device(0) : on_cpu());
    ck_assert_uint_le(heddle_count(rt, HEDDLE_BYTES_HELD, HEDDLE_HOST), 32 << 10);
    ck_assert_uint_gt(heddle_count(rt, HEDDLE_EVICTIONS, HEDDLE_HOST), 0);
    stop();
}
END_TEST

START_TEST(the_tiles_of_one_temporary_spill_one_by_one)
{
    start("cpus=2 host-memory=32KiB spill=.");
    heddle_data whole = heddle_matrix(rt, NULL, 160, 320, 0, 8);
    assert_ok(heddle_partition(rt, whole, 16, 32, 0));
    for (size_t i = 0; i < TILES; i++)
        SUBMIT(&set, heddle_write(heddle_tile(rt, whole, i % 10, i / 10, 0)), heddle_int((int64_t)i));
    for (size_t i = 0; i < TILES; i++)
        ck_assert_int_eq(value_of(heddle_tile(rt, whole, i % 10, i / 10, 0)), i);
    stop();
}
END_TEST

START_TEST(a_missing_spill_directory_is_an_error)
{
    assert_fails(heddle_start(&rt, "cuda=0 opencl=0 host-memory=1MiB spill=no/such/place"), HEDDLE_IO_ERROR,
                 "no/such/place");
}
END_TEST

START_TEST(a_full_disk_is_an_error_and_loses_nothing)
{
    start("cpus=2 host-memory=32KiB spill=.");
    register_tiles(false);
    struct rlimit usual, small;
    getrlimit(RLIMIT_FSIZE, &usual);
    small = (struct rlimit){20 * (rlim_t)TILE_BYTES, usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    static ending ends[TILES];
    /* Check's own files must grow again before the next assertion. */
    setrlimit(RLIMIT_FSIZE, &small);
    for (int i = 0; i < TILES; i++)
        HEDDLE_SUBMIT(rt, &set, heddle_write(tiles[i]), heddle_int(i), watch(&ends[i]));
    int status = heddle_wait(rt);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_fails(status, HEDDLE_IO_ERROR, "spill");
    int kept = 0;
    for (int i = 0; i < TILES; i++) {
        ck_assert_int_eq(ends[i].calls, 1);
        if (ends[i].status == 0)
            ck_assert_int_eq(value_of(tiles[i]), i);
        kept += ends[i].status == 0;
    }
    /* Some spilled. The limit is on offsets, and two workers may fill the file's extents in either order. */
    ck_assert_int_gt(kept, (32 << 10) / TILE_BYTES);
    ck_assert_int_lt(kept, TILES);
    stop();
}
END_TEST

START_TEST(the_pool_grows_on_demand_and_evicts_when_the_device_is_really_full)
{
    enum { LARGE = 1 << 15, COUNT = 40 };
    start_devices((test_config){.capacity = (size_t)8 << 30}, "cpus=1");
    ck_assert_uint_eq(test_count(rig, TEST_BYTES_HELD, 0), 0);
    if (_i) {
        SUBMIT(&zero, heddle_write(scalar(NULL)), on_device(0));
        assert_ok(heddle_wait(rt));
        ck_assert_uint_le(test_count(rig, TEST_BYTES_HELD, 0), 256 << 20);
    }
    test_set_capacity(rig, 0, 1 << 20);
    for (int i = 0; i < COUNT; i++) {
        tiles[i] = heddle_vector(rt, NULL, LARGE, 8);
        SUBMIT(&set, heddle_write(tiles[i]), heddle_int(i), on_device(0));
    }
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(value_of(tiles[i]), i);
    stop();
}
END_TEST

START_TEST(a_device_with_no_memory_left_fails_the_task_and_recovers)
{
    start_devices((test_config){0}, "cpus=0");
    register_tiles(true);
    test_set_capacity(rig, 0, 1);
    SUBMIT(&set, heddle_write(tiles[0]), heddle_int(1));
    assert_fails(heddle_wait(rt), HEDDLE_NO_MEMORY, "test0");
    test_set_capacity(rig, 0, 1 << 20);
    SUBMIT(&set, heddle_write(tiles[0]), heddle_int(2));
    ck_assert_int_eq(value_of(tiles[0]), 2);
    stop();
}
END_TEST

START_TEST(a_discarded_temporary_costs_no_copy_allocation_or_pinning)
{
    start_devices((test_config){.wants_pinned = true}, "cpus=1");
    heddle_data temporary = heddle_vector(rt, _i == 2 ? homes[0] : NULL, TILE, 8),
                sum = heddle_vector(rt, NULL, TILE, 8);
    heddle_arg where = _i ? on_device(0) : on_cpu();
    SUBMIT(&zero, heddle_write(sum), where);
    uint64_t allocations = 0, pins = 0;
    for (int i = 0; i < 200; i++) {
        gate held = {0};
        /* The discard is known before the value is finished, so nothing has a reason to write it back. */
        SUBMIT(&gated, heddle_pointer(&held), heddle_write(temporary), on_cpu());
        SUBMIT(&set, heddle_write(temporary), heddle_int(1), where);
        SUBMIT(&accumulate, heddle_update(sum), heddle_read(temporary), where);
        assert_ok(heddle_discard(rt, temporary));
        held.open = true;
        assert_ok(heddle_wait(rt));
        if (i == 0) {
            allocations = heddle_count(rt, HEDDLE_ALLOCATIONS, HEDDLE_ALL);
            pins = test_count(rig, TEST_PINS, HEDDLE_ALL);
        }
    }
    ck_assert_uint_eq(test_count(rig, TEST_COPIES, 0), 0);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_ALLOCATIONS, HEDDLE_ALL), allocations);
    ck_assert_uint_eq(test_count(rig, TEST_PINS, HEDDLE_ALL), pins);
    ck_assert_int_eq(value_of(sum), 200);
    stop();
}
END_TEST

START_TEST(a_discarded_temporary_that_crosses_the_link_is_pinned_once)
{
    enum { LARGE = 1 << 18, ROUNDS = 10 };
    static int64_t home[LARGE];
    start_devices((test_config){.wants_pinned = true}, "cpus=1");
    heddle_data temporary = heddle_vector(rt, _i ? home : NULL, LARGE, 8);
    uint64_t allocations = 0, pins = 0;
    for (int i = 0; i < ROUNDS; i++) {
        SUBMIT(&set, heddle_write(temporary), heddle_int(i), on_device(0));
        SUBMIT(&nothing, heddle_read(temporary), on_cpu());
        assert_ok(heddle_discard(rt, temporary));
        assert_ok(heddle_wait(rt));
        if (i == 0) {
            allocations = heddle_count(rt, HEDDLE_ALLOCATIONS, HEDDLE_ALL);
            pins = test_count(rig, TEST_PINS, HEDDLE_ALL);
        }
    }
    ck_assert_uint_gt(pins, 0);
    ck_assert_uint_eq(test_count(rig, TEST_PINS, HEDDLE_ALL), pins);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_ALLOCATIONS, HEDDLE_ALL), allocations);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, HEDDLE_ALL), ROUNDS);
    stop();
}
END_TEST

START_TEST(what_is_acquired_on_a_device_is_not_evicted)
{
    start_devices((test_config){.capacity = 2 * (size_t)TILE_BYTES}, "cpus=0");
    register_tiles(true);
    heddle_view view;
    assert_ok(heddle_acquire_in(rt, heddle_write(tiles[0]), device_memory(0), &view));
    for (size_t i = 0; i < TILE; i++)
        *element(view, i) = 5;
    for (int i = 1; i < TILES; i++)
        SUBMIT(&set, heddle_write(tiles[i]), heddle_int(-1));
    ck_assert_int_eq(value_of(tiles[TILES - 1]), -1);
    assert_ok(heddle_release(rt, tiles[0]));
    ck_assert_int_eq(value_of(tiles[0]), 5);
    stop();
}
END_TEST

static int wait_for_a_child_with_two_tiles(heddle_call *call)
{
    (void)call;
    heddle_data own[2];
    for (int i = 0; i < 2; i++)
        own[i] = heddle_vector(rt, NULL, TILE, sizeof(int64_t));
    HEDDLE_SUBMIT(rt, &nothing, heddle_write(own[0]), heddle_write(own[1]), on_cpu());
    for (int i = 0; i < 2; i++)
        heddle_unregister_async(rt, own[i]);
    return heddle_wait(rt);
}

/* The only core has taken a task that waits for its inputs, and cannot run it until the parent returns. */
START_TEST(a_waiting_parent_gets_the_memory_of_tasks_behind_it)
{
    static const heddle_codelet parent =
        HEDDLE_CODELET(.name = "parent", .cpu = wait_for_a_child_with_two_tiles);
    start_devices((test_config){.delay_us = 20000}, "cpus=1 policy=eager host-memory=12KiB spill=.");
    register_tiles(false);
    for (int i = 0; i < 2; i++)
        SUBMIT(&set, heddle_write(tiles[i]), heddle_int(i + 1), on_device(0));
    assert_ok(heddle_wait(rt));
    gate held = {0};
    occupy(0, &held);
    SUBMIT(&accumulate, heddle_update(tiles[0]), heddle_read(tiles[1]), on_cpu());
    SUBMIT(&parent);
    held.open = true;
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(value_of(tiles[0]), 3);
    stop();
}
END_TEST

/* With this many replicas one sample picks several victims, which must still be those needed last. */
START_TEST(a_large_memory_evicts_nearly_as_well)
{
    enum { ROOM = 800, CYCLE = 880, ROUNDS = 8 };
    static int64_t values[CYCLE][32];
    static heddle_data data[CYCLE];
    start_devices((test_config){.capacity = ROOM * sizeof *values}, "cpus=1 policy=eager");
    for (int i = 0; i < CYCLE; i++)
        data[i] = heddle_vector(rt, values[i], LENGTH(*values), sizeof **values);
    gate held = {0};
    heddle_task previous;
    SUBMIT(&gated, heddle_pointer(&held), on_cpu(), heddle_handle(&previous));
    for (int i = 0; i < ROUNDS * CYCLE; i++) {
        heddle_arg after = heddle_after(previous);
        SUBMIT(&add, heddle_update(data[i % CYCLE]), heddle_int(1), after, on_device(0),
               heddle_handle(&previous));
    }
    held.open = true;
    assert_ok(heddle_wait(rt));
    ck_assert_uint_le(test_count(rig, TEST_COPIES_IN, 0), ROUNDS * CYCLE / 2);
    stop();
    for (int i = 0; i < CYCLE; i++)
        ck_assert_int_eq(values[i][0], ROUNDS);
}
END_TEST

/* The release is for the host's view, though the device's is the older. */
START_TEST(views_in_two_memories_last_until_both_are_released)
{
    start_devices((test_config){.capacity = 2 * (size_t)TILE_BYTES}, "cpus=1");
    register_tiles(true);
    homes[0][0] = 5;
    heddle_view view;
    heddle_tensor tensor;
    assert_ok(heddle_acquire_in(rt, heddle_read(tiles[0]), device_memory(0), &view));
    assert_fails(heddle_acquired_tensor(rt, tiles[0], HEDDLE_HOST, &tensor), HEDDLE_BAD_ARGUMENT, "memory 0");
    assert_ok(heddle_acquire(rt, heddle_read(tiles[0]), NULL));
    assert_ok(heddle_acquired_tensor(rt, tiles[0], HEDDLE_HOST, &tensor));
    ck_assert_ptr_eq(tensor.ptr, homes[0]);
    assert_ok(heddle_acquired_tensor(rt, tiles[0], device_memory(0), &tensor));
    ck_assert_ptr_eq(tensor.ptr, view.ptr);
    assert_ok(heddle_release(rt, tiles[0]));
    for (int i = 1; i < 10; i++)
        SUBMIT(&set, heddle_write(tiles[i]), heddle_int(i), on_device(0));
    assert_ok(heddle_wait_in_place(rt));
    ck_assert(heddle_is_in(rt, tiles[0], device_memory(0)));
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_BYTES_USED, device_memory(0)), 2 * (size_t)TILE_BYTES);
    assert_ok(heddle_release(rt, tiles[0]));
    SUBMIT(&set, heddle_write(tiles[0]), heddle_int(6));
    ck_assert_int_eq(value_of(tiles[0]), 6);
    stop();
}
END_TEST

DEFINE_SUITE("memory", ONCE(a_waiting_parent_gets_the_memory_of_tasks_behind_it),
             ONCE(views_in_two_memories_last_until_both_are_released),
             ONCE(a_large_memory_evicts_nearly_as_well),
             TIMES(room_for_three_tiles_is_enough_for_three_tile_tasks, 3),
             ONCE(what_is_needed_last_is_evicted_first),
             TIMES(a_task_too_large_for_a_device_runs_elsewhere_or_fails_with_both_sizes, 2),
             ONCE(mixed_sizes_do_not_fragment_a_small_pool_for_good),
             TIMES(idle_slabs_do_not_keep_scratch_from_fitting, 2),
             TIMES(temporaries_can_be_four_times_a_devices_memory, 2),
             TIMES(temporaries_spill_past_the_hosts_cap, 3),
             ONCE(the_tiles_of_one_temporary_spill_one_by_one), ONCE(a_missing_spill_directory_is_an_error),
             ONCE(a_full_disk_is_an_error_and_loses_nothing),
             TIMES(the_pool_grows_on_demand_and_evicts_when_the_device_is_really_full, 2),
             ONCE(a_device_with_no_memory_left_fails_the_task_and_recovers),
             TIMES(a_discarded_temporary_costs_no_copy_allocation_or_pinning, 3),
             TIMES(a_discarded_temporary_that_crosses_the_link_is_pinned_once, 2),
             ONCE(what_is_acquired_on_a_device_is_not_evicted))
