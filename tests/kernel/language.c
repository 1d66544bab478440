/* Runs suite.cl on every worker. Integers must agree exactly, floats to 1e-5 and doubles to 1e-13, as a share
 * of the value or of 1, whichever is more. A worker that lacks a feature must refuse it by name. */
#include "workers.h"

#include <stdio.h>

#include <heddle/kernel_language.h>

#include "suite.cl" // NOLINT(bugprone-suspicious-include)
HEDDLE_EMBED(suite_source, "suite.cl")
HEDDLE_NATIVE(integers, (__global long *results, long results_ld, __global const int *in, char tiny,
                         ushort small, unsigned middle, long large, int4 offsets))
HEDDLE_NATIVE(floats, (__global float *results, long results_ld, float scale, float2 shift))
HEDDLE_NATIVE(doubles, (__global double *results, long results_ld, double scale, double4 shift))
HEDDLE_NATIVE(atomics,
              (__global const int *in, __global int *signeds, __global uint *unsigneds, __global float *sum))
HEDDLE_NATIVE(wide_atomics, (__global const int *in, __global long *signeds, __global ulong *unsigneds,
                             __global double *sum))
HEDDLE_NATIVE(places, (__global long *x, long x_ld, long x_plane, size_t x_first_row, int x_first_col,
                       uint x_first_layer, long x_rows, long x_cols, long x_layers))
HEDDLE_NATIVE(total, (__global const int *in, int in_rows, __global int *sum))
HEDDLE_NATIVE(group_ids, (__global int *x, int x_rows, int x_cols, int x_ld))

#define OF_SUITE(kernel, ...) create((heddle_kernel){.name = #kernel, .source = &suite_source, __VA_ARGS__})

enum { ITEMS = 3 * SPAN, RESULTS = 50, CELLS = 13 };

static int inputs[ITEMS];

static heddle_data register_inputs(void)
{
    for (uint i = 0; i < ITEMS; i++)
        inputs[i] = (int)(scramble(i + 1) % 2000001) - 1000000;
    return heddle_vector(rt, inputs, ITEMS, sizeof *inputs);
}

static void item_for_each_column(const heddle_call *call, size_t range[3])
{
    (void)call;
    range[0] = 1;
}

static void over_argument_0(const heddle_call *call, size_t range[3])
{
    range[0] = heddle_view_of(call, 0).rows;
}

static void over_the_inputs(const heddle_call *call, size_t range[3])
{
    (void)call;
    range[0] = ITEMS;
    range[1] = 1;
}

/* Whether the worker runs the kernel. If not, it must lack one of `features` and say so with `part`. */
static bool runs(const heddle_codelet *codelet, int worker, unsigned features, const char *part)
{
    const heddle_worker_info *device = heddle_worker_at(rt, worker);
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    int status = heddle_kernel_describe(codelet, worker, &info);
    if (status == HEDDLE_UNSUPPORTED &&
        ((device->features & features) != features || device->kind == HEDDLE_CPU ||
         strstr(heddle_error(), "cl_khr_subgroup_shuffle"))) {
        assert_mentions(heddle_error(), part);
        printf("refused: %s\n", heddle_error());
        return false;
    }
    assert_ok(status);
    return true;
}

START_TEST(integers_agree_exactly)
{
    heddle_codelet *codelet = OF_SUITE(integers, .native = &integers_native, .range = item_for_each_column);
    heddle_data in = register_inputs();
    static long first[ITEMS][RESULTS], own[ITEMS][RESULTS];
    const int offsets[4] = {1, 20, 300, 4000};
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        memset(own, 0, sizeof own);
        heddle_data out = heddle_matrix(rt, own, RESULTS, ITEMS, 0, sizeof(long));
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(out), heddle_read(in), heddle_int(99),
                                heddle_int(65535), heddle_int(4000000000), heddle_int(-(1L << 40)),
                                heddle_bytes(offsets, sizeof offsets), heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, out));
        if (worker == 0)
            memcpy(first, own, sizeof own);
        for (int i = 0; i < ITEMS; i++)
            for (int n = 0; n < RESULTS; n++)
                if (own[i][n] != first[i][n])
                    ck_abort_msg("%s: result %d of item %d is %ld, not %ld",
                                 heddle_worker_at(rt, worker)->name, n, i, own[i][n], first[i][n]);
    }
    ck_assert(first[5][0] == 99 && first[5][1] == 65535 && first[5][2] == 4000000000 &&
              first[5][3] == -(1L << 40));
    ck_assert_int_eq(first[5][8], labs(inputs[5]));
    ck_assert_int_eq(first[5][16], 32);
    ck_assert_int_eq(first[5][32], 8 - 4000 + inputs[5]);
}
END_TEST

static double real_at(const void *results, size_t size, size_t index)
{
    return size == sizeof(float) ? ((const float *)results)[index] : ((const double *)results)[index];
}

static void compare_reals(heddle_codelet *codelet, size_t size, heddle_arg shift, unsigned features,
                          double tolerance)
{
    enum { COUNT = SPAN * RESULTS };
    static double first[COUNT], own[COUNT];
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        if (!runs(codelet, worker, features, "fp64"))
            continue;
        memset(own, 0, sizeof own);
        heddle_data out = heddle_matrix(rt, own, RESULTS, SPAN, 0, size);
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(out), heddle_double(1.0 / 128), shift,
                                heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, out));
        if (worker == 0)
            memcpy(first, own, sizeof own);
        for (size_t i = 0; i < COUNT; i++) {
            double got = real_at(own, size, i), wanted = real_at(first, size, i);
            if (!(fabs(got - wanted) <= tolerance * fmax(1.0, fabs(wanted))))
                ck_abort_msg("%s: result %zu of item %zu is %.17g, not %.17g",
                             heddle_worker_at(rt, worker)->name, i % RESULTS, i / RESULTS, got, wanted);
        }
    }
    ck_assert_double_eq(real_at(first, size, (size_t)31 * RESULTS), 0.5); /* sqrt(32 / 128) */
    ck_assert_double_eq(real_at(first, size, 21), 4);                     /* fabs(shift) */
}

START_TEST(floats_agree)
{
    const float shift[2] = {0, -4};
    compare_reals(OF_SUITE(floats, .native = &floats_native, .range = item_for_each_column), sizeof(float),
                  heddle_bytes(shift, sizeof shift), 0, 1e-5);
}
END_TEST

START_TEST(doubles_agree)
{
    const double shift[4] = {0, 0, 0, -4};
    compare_reals(OF_SUITE(doubles, .native = &doubles_native, .range = item_for_each_column), sizeof(double),
                  heddle_bytes(shift, sizeof shift), HEDDLE_HAS_FP64, 1e-13);
}
END_TEST

/* What ALL_ATOMICS leaves in cells that start at 1000, before they are cut to their width. */
static void expect_atomics(ulong cells[CELLS], long factor, bool is_signed, ulong mask)
{
    for (int n = 0; n < CELLS; n++)
        cells[n] = 1000;
    for (int i = 0; i < ITEMS; i++) {
        ulong value = (ulong)(inputs[i] * factor);
        bool below = is_signed ? (long)value < (long)cells[4] : (value & mask) < (cells[4] & mask);
        bool above = is_signed ? (long)value > (long)cells[5] : (value & mask) > (cells[5] & mask);
        cells[0] += value, cells[1] -= value, cells[2]++, cells[3]--;
        cells[4] = below ? value : cells[4], cells[5] = above ? value : cells[5];
        cells[6] &= value | ~0xff0UL, cells[7] |= value, cells[8] ^= value;
    }
    cells[9] = 5, cells[10] += 1000 + 5 * (ITEMS - 1), cells[11] = 7, cells[12]++;
}

START_TEST(atomics_lose_no_update)
{
    bool wide = _i;
    heddle_codelet *codelet =
        wide ? OF_SUITE(wide_atomics, .native = &wide_atomics_native, .range = over_argument_0)
             : OF_SUITE(atomics, .native = &atomics_native, .range = over_argument_0);
    heddle_data in = register_inputs();
    size_t size = wide ? 8 : 4;
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        if (wide && !runs(codelet, worker, HEDDLE_HAS_ATOMICS64 | HEDDLE_HAS_FP64, "64"))
            continue;
        union {
            uint narrow[CELLS];
            ulong wide[CELLS];
        } cells[2];
        double sum = 0, wanted_sum = 0;
        heddle_data data[3] = {[2] = heddle_vector(rt, &sum, 1, size)};
        for (int s = 0; s < 2; s++) {
            for (int n = 0; n < CELLS; n++)
                wide ? (cells[s].wide[n] = 1000) : (cells[s].narrow[n] = 1000);
            data[s] = heddle_vector(rt, &cells[s], CELLS, size);
        }
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_read(in), heddle_update(data[0]), heddle_update(data[1]),
                                heddle_update(data[2]), heddle_on_worker(worker)));
        for (int s = 0; s < 3; s++)
            assert_ok(heddle_unregister(rt, data[s]));
        for (int s = 0; s < 2; s++) {
            ulong wanted[CELLS], mask = wide ? ULONG_MAX : UINT_MAX;
            expect_atomics(wanted, wide ? 100000007 : 1, s == 0, mask);
            for (int n = 0; n < CELLS; n++)
                ck_assert_msg((wide ? cells[s].wide[n] : cells[s].narrow[n]) == (wanted[n] & mask),
                              "%s: cell %d of set %d", heddle_worker_at(rt, worker)->name, n, s);
        }
        for (int i = 0; i < ITEMS; i++)
            wanted_sum += wide ? inputs[i] : inputs[i] % 64;
        float narrow_sum;
        memcpy(&narrow_sum, &sum, sizeof narrow_sum);
        ck_assert_double_eq(wide ? sum : narrow_sum, wanted_sum);
    }
}
END_TEST

/* A `worker` of -1 splits the range over them all. */
static void check_places(heddle_codelet *codelet, int worker, const size_t shape[3], const size_t tile[3])
{
    size_t ld = shape[0] + 3, plane = ld * shape[1] + 5, count = plane * shape[2];
    long *x = calloc(count + 1, sizeof *x);
    heddle_data data = heddle_block(rt, x, shape[0], shape[1], shape[2], ld, plane, sizeof *x);
    if (tile)
        assert_ok(heddle_partition(rt, data, tile[0], tile[1], tile[2]));
    if (worker < 0 || tile)
        assert_ok(HEDDLE_SPLIT(rt, codelet, heddle_tiled(heddle_update(data)),
                               worker < 0 ? (heddle_arg){0} : heddle_on_worker(worker)));
    else
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(worker)));
    assert_ok(heddle_unregister(rt, data));
    for (size_t n = 0; n < count; n++) {
        size_t k = n / plane, j = n % plane / ld, i = n % plane % ld;
        long wanted = i < shape[0] && j < shape[1] ? (long)(1 + i + (j << 20) + (k << 40)) : 0;
        if (x[n] != wanted)
            ck_abort_msg("worker %d: (%zu, %zu, %zu) of %zu x %zu x %zu is %lx", worker, i, j, k, shape[0],
                         shape[1], shape[2], x[n]);
    }
    free(x);
}

START_TEST(each_point_of_any_range_runs_once)
{
    static const size_t shapes[][3] = {{1, 1, 1},   {0, 1, 1},  {1009, 1, 1},
                                       {33, 17, 1}, {1, 70, 1}, {13, 7, 5}};
    heddle_codelet *codelet = OF_SUITE(places, .native = &places_native);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
            check_places(codelet, worker, shapes[i], NULL);
        check_places(codelet, worker, (size_t[]){13, 7, 5}, (size_t[]){5, 3, 2});
    }
    check_places(codelet, -1, (size_t[]){40, 30, 9}, NULL);
    check_places(codelet, -1, (size_t[]){0, 1, 1}, NULL);
}
END_TEST

START_TEST(a_range_can_exceed_a_cards_grid)
{
    heddle_codelet *codelet = OF_SUITE(places, .native = &places_native);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        /* With 64 layers to a group at most, this is over 65535 groups. */
        bool card = !(heddle_worker_at(rt, worker)->features & HEDDLE_ON_HOST_CORES);
        check_places(codelet, worker, (size_t[]){1, 1, card ? 4200000 : 140000}, NULL);
    }
}
END_TEST

START_TEST(a_single_item_runs_once)
{
    heddle_codelet *codelet = OF_SUITE(total, .native = &total_native, .launch = HEDDLE_SINGLE);
    int sums[2] = {0}, wanted = 0;
    heddle_data in = register_inputs(), out = heddle_vector(rt, sums, 2, sizeof *sums);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_read(in), heddle_update(out), heddle_on_worker(worker)));
        for (int i = 0; i < ITEMS; i++)
            wanted += inputs[i];
    }
    assert_ok(heddle_unregister(rt, out));
    ck_assert_int_eq(sums[0], wanted);
}
END_TEST

START_TEST(groups_cover_the_range)
{
    heddle_codelet *codelet =
        OF_SUITE(group_ids, .native = &group_ids_native, .launch = HEDDLE_GROUPS, .group = {4, 2});
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        int x[5][10];
        heddle_data data = heddle_matrix(rt, x, 10, 5, 0, sizeof(int));
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_write(data), heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, data));
        for (int j = 0; j < 5; j++)
            for (int i = 0; i < 10; i++)
                ck_assert_int_eq(x[j][i], i % 4 + 10 * (j % 2) + 100 * (i / 4) + 1000 * (j / 2) + 12230000);
    }
}
END_TEST

START_TEST(groups_share_local_memory)
{
    heddle_codelet *codelet = OF_SUITE(shared, .launch = HEDDLE_GROUPS, .group = {SPAN});
    heddle_data in = register_inputs();
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        if (!runs(codelet, worker, 0, "barriers"))
            continue;
        int out[ITEMS];
        heddle_data data = heddle_vector(rt, out, ITEMS, sizeof *out);
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_write(data), heddle_read(in), heddle_int(SPAN + 1),
                                heddle_int(SPAN), heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, data));
        for (int i = 0; i < ITEMS; i++) {
            const int *group = inputs + (i - i % SPAN);
            int wanted = 5 * group[SPAN - 1 - i % SPAN];
            for (int n = 0; n < SPAN; n++)
                wanted += group[n] + 3 * (group[n] & 1);
            ck_assert_int_eq(out[i], wanted);
        }
    }
}
END_TEST

static void check_votes(const int *out, const int *values, int size)
{
    int sum = 0, small_sum = 0, any = 0;
    for (int n = 0; n < size; n++)
        sum += values[n], small_sum += values[n] % 64, any |= values[n] % 29 == 0;
    const int wanted[] = {1, !any, any, values[size - 1], sum, small_sum};
    for (int n = 0; n < 6; n++)
        ck_assert_int_eq(out[2 + n], wanted[n]);
}

/* Groups of 48 leave a card's last sub-group short. */
START_TEST(sub_groups_vote_and_shuffle)
{
    heddle_codelet *codelet = create((heddle_kernel){.name = _i ? "shuffles" : "votes",
                                                     .source = &suite_source,
                                                     .launch = HEDDLE_GROUPS,
                                                     .group = {48},
                                                     .range = over_the_inputs});
    heddle_data in = register_inputs();
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        if (!runs(codelet, worker, HEDDLE_HAS_SUBGROUPS, "sub-group"))
            continue;
        int out[ITEMS][8];
        heddle_data data = heddle_matrix(rt, out, _i ? 4 : 8, ITEMS, 8, sizeof(int));
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_write(data), heddle_read(in), heddle_on_worker(worker)));
        assert_ok(heddle_unregister(rt, data));
        for (int i = 0; i < ITEMS; i++) {
            int size = out[i][0], place = out[i][1];
            ck_assert(size > 1 && place >= 0 && place < size && place <= i && i - place + size <= ITEMS);
            const int *values = inputs + i - place;
            if (_i)
                ck_assert(out[i][2] == values[size - 1 - place] && out[i][3] == values[place ^ 1]);
            else
                check_votes(out[i], values, size);
        }
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernel language");
    TCase *tests = case_on_workers(suite, "subset");
    tcase_add_test(tests, integers_agree_exactly);
    tcase_add_test(tests, floats_agree);
    tcase_add_test(tests, doubles_agree);
    tcase_add_loop_test(tests, atomics_lose_no_update, 0, 2);
    tcase_add_test(tests, each_point_of_any_range_runs_once);
    tcase_add_test(tests, a_single_item_runs_once);
    tcase_add_test(tests, groups_cover_the_range);
    tcase_add_test(tests, groups_share_local_memory);
    tcase_add_loop_test(tests, sub_groups_vote_and_shuffle, 0, 2);
    tcase_add_test(case_on_workers(suite, "large"), a_range_can_exceed_a_cards_grid);
    return suite;
}
