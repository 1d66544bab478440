/* Tiles and their parents. */
#include "base/random.h"
#include "fixture.h"

static heddle_view described(heddle_data data)
{
    heddle_view view;
    assert_ok(heddle_describe(rt, data, &view, NULL));
    return view;
}

START_TEST(tiles_are_ragged_nested_and_know_their_place)
{
    static int64_t home[5][9][12];
    start("cpus=1");
    heddle_data whole = heddle_block(rt, home, 10, 7, 5, 12, 108, 8);
    ck_assert_uint_eq(heddle_tile(rt, whole, 0, 0, 0).serial, 0);
    assert_ok(heddle_partition(rt, whole, 4, 0, 3));
    ck_assert(!heddle_tile(rt, whole, 3, 0, 0).serial && !heddle_tile(rt, whole, 0, 1, 0).serial &&
              !heddle_tile(rt, whole, 0, 0, 2).serial);
    heddle_data edge = heddle_tile(rt, whole, 2, 0, 1);
    assert_ok(heddle_partition(rt, edge, SIZE_MAX, 5, 1));
    heddle_view view = described(heddle_tile(rt, edge, 0, 1, 1));
    ck_assert(view.rows == 2 && view.cols == 2 && view.layers == 1 && view.ld == 12 && view.plane == 108);
    ck_assert(view.first_row == 8 && view.first_col == 5 && view.first_layer == 4);
    ck_assert_ptr_eq(view.ptr, &home[4][5][8]);
    heddle_stop(rt);
}
END_TEST

/* Adds to each element a number that tells where it is in the outermost parent. */
static int add_position(heddle_call *call)
{
    heddle_view tile = heddle_view_of(call, 0);
    for (size_t i = 0; i < elements_in(tile); i++)
        *element(tile, i) +=
            (int64_t)(tile.first_row + i % tile.rows + 100 * (tile.first_col + i / tile.rows));
    return 0;
}

START_TEST(tiles_updated_everywhere_add_up_in_the_parent)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "position", .cpu = add_position, .cuda = test_body);
    enum { ROWS = 23, COLS = 17, LD = 26, ROUNDS = 6 };
    static int64_t home[COLS][LD], result[COLS][ROWS];
    int devices = 1 + _i % 4;
    uint64_t random = (uint64_t)_i;
    start_devices((test_config){.devices = devices, .seed = random, .delay_us = 100, .peers = _i / 4},
                  "cpus=1");
    heddle_data whole = heddle_matrix(rt, home, ROWS, COLS, LD, 8),
                out = heddle_matrix(rt, result, ROWS, COLS, 0, 8);
    assert_ok(heddle_partition(rt, whole, 5, 6, 0));
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < 15; i++)
            SUBMIT(&codelet, heddle_update(heddle_tile(rt, whole, i % 5, i / 5, 0)),
                   heddle_on_worker((int)(hd_random(&random) % (uint64_t)(1 + devices))));
        if (round % 2 == 0)
            SUBMIT(&add, heddle_update(whole), heddle_int(1), heddle_on_worker(round % (1 + devices)));
    }
    SUBMIT(&copy, heddle_write(out), heddle_read(whole), on_device(0));
    stop();
    for (int col = 0; col < COLS; col++) {
        for (int row = 0; row < LD; row++)
            ck_assert_int_eq(home[col][row], row < ROWS ? ROUNDS * (row + 100 * col) + ROUNDS / 2 : 0);
        ck_assert_mem_eq(result[col], home[col], sizeof result[col]);
    }
}
END_TEST

START_TEST(tiles_run_side_by_side_and_their_parent_waits_for_all)
{
    start("cpus=3");
    int64_t home[2] = {0};
    heddle_data whole = heddle_vector(rt, home, 2, 8);
    assert_ok(heddle_partition(rt, whole, 1, 0, 0));
    gate held[2] = {{0}};
    ending parent = {0};
    for (size_t i = 0; i < 2; i++)
        SUBMIT(&gated, heddle_pointer(&held[i]), heddle_update(heddle_tile(rt, whole, i, 0, 0)));
    SUBMIT(&nothing, heddle_read(whole), watch(&parent));
    AWAIT(held[0].arrived && held[1].arrived);
    held[_i].open = true;
    linger();
    ck_assert_int_eq(parent.calls, 0);
    held[1 - _i].open = true;
    stop();
}
END_TEST

START_TEST(a_parent_and_its_tile_can_be_named_together)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home[4] = {1, 1, 5, 5}, sum[2] = {0};
    heddle_data whole = heddle_vector(rt, home, 4, 8), out = heddle_vector(rt, sum, 2, 8);
    assert_ok(heddle_partition(rt, whole, 2, 0, 0));
    heddle_data tile = heddle_tile(rt, whole, 1, 0, 0);
    SUBMIT(&add, heddle_update(tile), heddle_int(1), on_device(0));
    SUBMIT(&accumulate, heddle_update(out), heddle_read(whole), heddle_read(tile), heddle_on_worker(_i));
    ck_assert_int_eq(value_of(out), 7);
    SUBMIT(&accumulate, heddle_update(tile), heddle_read(whole), heddle_on_worker(_i));
    stop();
    ck_assert_int_eq(memcmp(home, (const int64_t[]){1, 1, 7, 7}, sizeof home), 0);
}
END_TEST

START_TEST(tiles_outlast_another_cut_and_end_with_their_parent)
{
    start_devices((test_config){.delay_us = 300}, "cpus=1");
    int64_t home[6] = {0};
    heddle_data whole = heddle_vector(rt, home, 6, 8);
    assert_ok(heddle_partition(rt, whole, 3, 0, 0));
    heddle_data old = heddle_tile(rt, whole, 1, 0, 0);
    SUBMIT(&append, heddle_update(old), heddle_int(1), on_device(0));
    assert_ok(heddle_partition(rt, whole, 2, 0, 0));
    heddle_data fresh = heddle_tile(rt, whole, 1, 0, 0);
    SUBMIT(&append, heddle_update(fresh), heddle_int(2), on_device(0));
    SUBMIT(&append, heddle_update(old), heddle_int(3), on_cpu());
    assert_ok(heddle_unregister(rt, whole));
    ck_assert_int_eq(heddle_name(rt, fresh, "fresh"), HEDDLE_BAD_HANDLE);
    ck_assert_int_eq(memcmp(home, (const int64_t[]){0, 0, 2, 123, 13, 13}, sizeof home), 0);
    stop();
}
END_TEST

START_TEST(a_parent_has_a_value_once_all_its_tiles_have)
{
    start_devices((test_config){0}, "cpus=1");
    heddle_data whole = heddle_matrix(rt, NULL, 4, 4, 0, 8);
    assert_ok(heddle_partition(rt, whole, 2, 0, 0));
    heddle_data top = heddle_tile(rt, whole, 0, 0, 0), bottom = heddle_tile(rt, whole, 1, 0, 0);
    SUBMIT(&set, heddle_write(top), heddle_int(6), on_device(0));
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(whole), NULL), HEDDLE_NO_VALUE);
    SUBMIT(&set, heddle_write(bottom), heddle_int(6), on_cpu());
    ck_assert_int_eq(value_of(whole), 6);
    assert_ok(heddle_discard(rt, top));
    ck_assert_int_eq(heddle_acquire(rt, heddle_read(whole), NULL), HEDDLE_NO_VALUE);
    ck_assert_int_eq(value_of(bottom), 6);
    heddle_wait(rt);
    stop();
}
END_TEST

START_TEST(a_failed_tile_spoils_its_parent_but_not_its_siblings)
{
    start("cpus=2");
    int64_t home[2] = {1, 1};
    heddle_data whole = heddle_vector(rt, home, 2, 8);
    assert_ok(heddle_partition(rt, whole, 1, 0, 0));
    heddle_data bad = heddle_tile(rt, whole, 0, 0, 0), good = heddle_tile(rt, whole, 1, 0, 0);
    ending parent = {0};
    SUBMIT(&failing, heddle_update(bad));
    SUBMIT(&nothing, heddle_read(whole), watch(&parent));
    SUBMIT(&add, heddle_update(good), heddle_int(1));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    assert_ended(parent, HEDDLE_SKIPPED);
    ck_assert_int_eq(value_of(good), 2);
    SUBMIT(&set, heddle_write(bad), heddle_int(2));
    ck_assert_int_eq(value_of(whole), 2);
    stop();
}
END_TEST

START_TEST(discarding_a_parent_heals_its_tiles)
{
    start("cpus=1");
    int64_t home[2] = {0};
    heddle_data whole = heddle_vector(rt, home, 2, 8);
    assert_ok(heddle_partition(rt, whole, 1, 0, 0));
    SUBMIT(&failing, heddle_update(heddle_tile(rt, whole, 0, 0, 0)));
    ck_assert_int_eq(heddle_wait(rt), HEDDLE_FAILED);
    assert_ok(heddle_discard(rt, whole));
    SUBMIT(&set, heddle_write(heddle_tile(rt, whole, 1, 0, 0)), heddle_int(3));
    assert_ok(heddle_unregister(rt, whole));
    stop();
}
END_TEST

DEFINE_SUITE("tiles", ONCE(tiles_are_ragged_nested_and_know_their_place),
             TIMES(tiles_updated_everywhere_add_up_in_the_parent, 8),
             TIMES(tiles_run_side_by_side_and_their_parent_waits_for_all, 2),
             TIMES(a_parent_and_its_tile_can_be_named_together, 2),
             ONCE(tiles_outlast_another_cut_and_end_with_their_parent),
             ONCE(a_parent_has_a_value_once_all_its_tiles_have), ONCE(discarding_a_parent_heals_its_tiles),
             ONCE(a_failed_tile_spoils_its_parent_but_not_its_siblings))
