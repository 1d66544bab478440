/* How tasks' arguments reach kernels, what is refused, and how a range is split. */
#include "workers.h"

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(axpy, (__global const double *x, __global double *y, double a), {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
})

HEDDLE_KERNEL(kinds, (__global int *x, uchar x_rows, short count, float2 pair),
              { *x = x_rows + count + (int)ELEMENT(pair, 0); })

HEDDLE_KERNEL(twice, (__global const double *x, __global double *y), {
    size_t i = get_global_id(0);
    y[i] += x[i];
    y[i] += x[i];
})

HEDDLE_KERNEL(zero, (__global int *sum), { sum[get_global_id(0)] = 0; })
HEDDLE_KERNEL(combine, (__global int *sum, __global const int *more, long more_rows),
              { sum[get_global_id(0)] += more[get_global_id(0) % more_rows]; })
HEDDLE_KERNEL(count_up, (__global int *sum, __global const int *x), { atomic_add(sum, x[get_global_id(0)]); })

HEDDLE_SOURCE(
    list_helpers, typedef struct list {
        int count;
        __global int *values;
    } list;)
HEDDLE_KERNEL(double_image, (__global void *image), {
    __global int *words = (__global int *)image;
    for (int i = 1; i <= words[0]; i++)
        words[i] *= 2;
})
HEDDLE_KERNEL(first_of, (__global const void *object, int object_packed, __global int *out), {
    out[0] = object_packed ? ((__global const int *)object)[1] : ((__global const list *)object)->values[0];
    out[1] = object_packed;
})

enum { LENGTH = 50000 };
static double xs[LENGTH], ys[LENGTH];

static heddle_data doubles(double *home, size_t length)
{
    for (size_t i = 0; i < length; i++)
        home[i] = (double)i;
    return heddle_vector(rt, home, length, sizeof *home);
}

/* A refusal also fails the next wait. */
#define assert_refused(part, call)             \
    do {                                       \
        ck_assert_int_ne(call, 0);             \
        assert_mentions(heddle_error(), part); \
        ck_assert_int_ne(heddle_wait(rt), 0);  \
    } while (0)

START_TEST(a_mismatch_is_refused_by_name)
{
    heddle_codelet *of_axpy = create((heddle_kernel)HEDDLE_KERNEL_OF(axpy));
    heddle_codelet *of_kinds = create((heddle_kernel)HEDDLE_KERNEL_OF(kinds, .launch = HEDDLE_SINGLE));
    heddle_arg x = heddle_read(doubles(xs, 8)), y = heddle_write(doubles(ys, 8)), a = heddle_double(2);
    heddle_data ints = heddle_vector(rt, NULL, 8, sizeof(int)),
                many = heddle_vector(rt, NULL, 256, sizeof(int));
    assert_refused("'a' (argument 2) is missing", HEDDLE_SUBMIT(rt, of_axpy, x, y));
    assert_refused("'axpy' takes 3 arguments", HEDDLE_SUBMIT(rt, of_axpy, x, y, a, a));
    assert_refused("'a' (argument 2) takes heddle_double(), not heddle_int()",
                   HEDDLE_SUBMIT(rt, of_axpy, x, y, heddle_int(2)));
    assert_refused("'x' (argument 0) takes a datum, not heddle_pointer()",
                   HEDDLE_SUBMIT(rt, of_axpy, heddle_pointer(xs), y, a));
    assert_refused("'y' (argument 1) is not const", HEDDLE_SUBMIT(rt, of_axpy, x, x, a));
    assert_refused("'x' (argument 0) is const", HEDDLE_SUBMIT(rt, of_axpy, y, y, a));
    assert_refused("'y' (argument 1) points to elements of 8 bytes, and the datum's have 4",
                   HEDDLE_SUBMIT(rt, of_axpy, x, heddle_write(ints), a));
    heddle_arg out = heddle_write(ints), pair = heddle_bytes(xs, 8);
    assert_refused("'count' (argument 1) has type short, which cannot hold 32768",
                   HEDDLE_SUBMIT(rt, of_kinds, out, heddle_int(32768), pair));
    assert_refused("'x_rows' (argument 0) has type uchar, which cannot hold 256",
                   HEDDLE_SUBMIT(rt, of_kinds, heddle_write(many), heddle_int(1), pair));
    assert_refused("'pair' (argument 2) takes 8 bytes, not 4",
                   HEDDLE_SUBMIT(rt, of_kinds, out, heddle_int(1), heddle_bytes(xs, 4)));
    heddle_view view;
    assert_ok(HEDDLE_SUBMIT(rt, of_kinds, out, heddle_int(-32768), pair));
    assert_ok(heddle_acquire(rt, heddle_read(ints), &view));
    ck_assert_int_eq(*(int *)view.ptr, 8 - 32768);
    assert_ok(heddle_discard(rt, y.as.data));
    assert_ok(heddle_discard(rt, many));
}
END_TEST

START_TEST(too_much_local_memory_or_too_large_a_group_is_refused)
{
    const heddle_source source = {.text = "__kernel void f(__local float *tile) { tile[0] = 1; }"};
    heddle_kernel kernel = {.name = "f", .source = &source, .launch = HEDDLE_GROUPS, .group = {1}};
    heddle_codelet *small = create(kernel);
    kernel.group[0] = kernel.group[1] = 4096;
    heddle_codelet *large = create(kernel);
    assert_refused("CPU workers lack local memory",
                   HEDDLE_SUBMIT(rt, small, heddle_int(1), heddle_on_worker(0)));
    for (int worker = 1; worker < heddle_worker_count(rt); worker++) {
        assert_refused("bytes of local memory",
                       HEDDLE_SUBMIT(rt, small, heddle_int(1 << 30), heddle_on_worker(worker)));
        assert_refused("16777216 items", HEDDLE_SUBMIT(rt, large, heddle_int(1), heddle_on_worker(worker)));
        size_t all = heddle_worker_at(rt, worker)->local_memory / sizeof(float);
        assert_ok(HEDDLE_SUBMIT(rt, small, heddle_int((int64_t)all - 64), heddle_on_worker(worker)));
        assert_ok(heddle_wait(rt));
    }
}
END_TEST

START_TEST(a_kernel_belongs_to_its_runtime)
{
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(zero));
    heddle_runtime *other;
    assert_ok(heddle_start(&other, "cpus=2 cuda=0 opencl=0 models=off env=off"));
    ck_assert_int_ne(HEDDLE_SUBMIT(other, codelet, heddle_write(heddle_vector(other, NULL, 1, sizeof(int)))),
                     0);
    assert_mentions(heddle_error(), "another runtime");
    ck_assert_int_ne(heddle_stop(other), 0);
}
END_TEST

static void over_argument_1(const heddle_call *call, size_t range[3])
{
    range[0] = heddle_view_of(call, 1).rows;
}

START_TEST(kernels_serve_a_reduction)
{
    int values[100], sum = -1;
    for (int i = 0; i < 100; i++)
        values[i] = i;
    heddle_data x = heddle_vector(rt, values, 100, sizeof(int)),
                total = heddle_vector(rt, &sum, 1, sizeof sum);
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(count_up, .range = over_argument_1));
    assert_ok(heddle_partition(rt, x, 30, 0, 0));
    assert_ok(heddle_begin_reduction(rt, total, HEDDLE_RESTART, create((heddle_kernel)HEDDLE_KERNEL_OF(zero)),
                                     create((heddle_kernel)HEDDLE_KERNEL_OF(combine))));
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        assert_ok(HEDDLE_SPLIT(rt, codelet, heddle_reduce(total), heddle_tiled(heddle_read(x)),
                               heddle_on_worker(worker)));
    assert_ok(heddle_unregister(rt, total));
    assert_ok(heddle_unregister(rt, x));
    int wanted = 4950 * heddle_worker_count(rt);
    ck_assert_int_eq(sum, wanted);
}
END_TEST

static size_t list_size(const void *object)
{
    return (size_t)(((const list *)object)->count + 1) * sizeof(int);
}

static void pack_list(const void *object, void *image)
{
    const list *from = object;
    *(int *)image = from->count;
    memcpy((int *)image + 1, from->values, (size_t)from->count * sizeof(int));
}

static void unpack_list(void *object, const void *image)
{
    list *to = object;
    memcpy(to->values, (const int *)image + 1, (size_t)to->count * sizeof(int));
}

START_TEST(an_object_arrives_as_its_image_or_itself)
{
    static const heddle_layout layout =
        HEDDLE_LAYOUT(.name = "list", .packed_size = list_size, .pack = pack_list, .unpack = unpack_list);
    int values[3] = {1, 2, 3}, seen[2];
    list object = {3, values};
    heddle_data data = heddle_object(rt, &layout, &object), out = heddle_vector(rt, seen, 2, sizeof(int));
    heddle_codelet *doubling = create((heddle_kernel)HEDDLE_KERNEL_OF(double_image, .launch = HEDDLE_SINGLE));
    heddle_codelet *reading =
        create((heddle_kernel)HEDDLE_KERNEL_OF(first_of, .helpers = &list_helpers, .launch = HEDDLE_SINGLE));
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        assert_ok(HEDDLE_SUBMIT(rt, doubling, heddle_update(data), heddle_on_worker(worker)));
        assert_ok(HEDDLE_SUBMIT(rt, reading, heddle_read(data), heddle_write(out), heddle_on_worker(worker)));
        assert_ok(heddle_acquire(rt, heddle_read(out), NULL));
        ck_assert_int_eq(seen[0], 2 << worker);
        ck_assert_int_eq(seen[1], heddle_worker_at(rt, worker)->memory != HEDDLE_HOST);
        assert_ok(heddle_release(rt, out));
    }
    assert_ok(heddle_unregister(rt, out));
    assert_ok(heddle_unregister(rt, data));
    ck_assert_int_eq(values[2], 3 << heddle_worker_count(rt));
}
END_TEST

static void check_axpy(heddle_data y, double factor)
{
    assert_ok(heddle_acquire(rt, heddle_read(y), NULL));
    for (size_t i = 0; i < LENGTH; i++)
        if (ys[i] != factor * (double)i)
            ck_abort_msg("element %zu is %g", i, ys[i]);
    assert_ok(heddle_release(rt, y));
}

START_TEST(one_call_spreads_a_range_over_all_workers)
{
    stop_workers();
    start_with("cpus=2 policy=%s", _i ? "eager" : "auto");
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(axpy));
    heddle_data x = doubles(xs, LENGTH), y = doubles(ys, LENGTH);
    if (_i) /* y is then cut alike */
        assert_ok(heddle_partition(rt, x, 7001, 0, 0));
    for (int round = 0; round < 2; round++)
        assert_ok(HEDDLE_SPLIT(rt, codelet, heddle_tiled(heddle_read(x)), heddle_tiled(heddle_update(y)),
                               heddle_double(2)));
    check_axpy(y, 5);
    ck_assert_uint_ge(heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL), 16);
    ck_assert_uint_ne(heddle_tile(rt, y, 7, 0, 0).serial, 0);
}
END_TEST

START_TEST(a_split_that_does_not_fit_is_refused)
{
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(axpy));
    heddle_data x = doubles(xs, 100), y = doubles(ys, 100);
    assert_refused("heddle_tiled()",
                   HEDDLE_SPLIT(rt, codelet, heddle_read(x), heddle_write(y), heddle_double(2)));
    assert_refused("argument 2 is marked as tiled", HEDDLE_SPLIT(rt, codelet, heddle_read(x), heddle_write(y),
                                                                 heddle_tiled(heddle_double(2))));
    assert_ok(heddle_partition(rt, x, 10, 0, 0));
    assert_ok(heddle_partition(rt, y, 20, 0, 0));
    assert_refused("argument 1 has 5 x 1 x 1 tiles",
                   HEDDLE_SPLIT(rt, codelet, heddle_tiled(heddle_read(x)), heddle_tiled(heddle_write(y)),
                                heddle_double(2)));
    assert_fails(heddle_unregister(rt, y), HEDDLE_SKIPPED, "");
}
END_TEST

START_TEST(one_datum_can_be_two_parameters)
{
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(twice));
    heddle_data y = doubles(ys, LENGTH);
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_read(y), heddle_update(y), heddle_on_worker(worker)));
    check_axpy(y, pow(4.0, heddle_worker_count(rt)));
}
END_TEST

typedef struct step {
    const heddle_codelet *codelet;
    heddle_data x, y;
} step;

static int submit_step(void *user)
{
    const step *own = user;
    return HEDDLE_SPLIT(rt, own->codelet, heddle_tiled(heddle_read(own->x)),
                        heddle_tiled(heddle_update(own->y)), heddle_parameter(0, heddle_double(0)));
}

/* On a card alone the region becomes a graph, and is captured while the groups are still being tuned. */
START_TEST(a_split_can_be_recorded_and_replayed)
{
    if (heddle_worker_count(rt) > 1 && heddle_worker_at(rt, 1)->kind == HEDDLE_CUDA) {
        stop_workers();
        start_with("cpus=0 cuda=1 opencl=0 cache=%s", own_folder());
    }
    step recorded = {create((heddle_kernel)HEDDLE_KERNEL_OF(axpy)), doubles(xs, LENGTH), doubles(ys, LENGTH)};
    if (_i) {
        assert_ok(heddle_partition(rt, recorded.x, LENGTH / 2, 0, 0));
        assert_ok(heddle_partition(rt, recorded.y, LENGTH / 2, 0, 0));
    }
    heddle_region *region;
    assert_ok(heddle_record(rt, &region, submit_step, &recorded));
    for (int i = 0; i < 20; i++)
        assert_ok(heddle_replay(rt, region, (heddle_arg[]){heddle_double(i < 10 ? 1 : 2)}, 1));
    check_axpy(recorded.y, 31);
    stop_workers();
    remove_own_folder();
}
END_TEST

static int submit_and_ignore(void *recorded)
{
    submit_step(recorded);
    return 0;
}

START_TEST(a_refused_split_fails_its_record)
{
    step recorded = {create((heddle_kernel)HEDDLE_KERNEL_OF(axpy)), doubles(xs, 100), doubles(ys, 100)};
    assert_ok(heddle_partition(rt, recorded.x, 10, 0, 0));
    assert_ok(heddle_partition(rt, recorded.y, 20, 0, 0));
    heddle_region *region;
    assert_fails(heddle_record(rt, &region, submit_and_ignore, &recorded), HEDDLE_BAD_ARGUMENT,
                 "5 x 1 x 1 tiles");
    ck_assert_ptr_null(region);
}
END_TEST

HEDDLE_KERNEL(dense, (__global int *y), {
    y[get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2))]++;
})
HEDDLE_KERNEL(with_ld, (__global int *y, long y_ld),
              { y[get_global_id(0) + y_ld * (get_global_id(1) + get_global_size(1) * get_global_id(2))]++; })

static const struct {
    size_t cols, layers, ld, plane; /* of a block with two rows */
    bool takes_ld;
    const char *needed;
} paddings[] = {{3, 1, 4, 0, false, "y_ld"},    {1, 1, 4, 0, false, NULL},
                {3, 2, 4, 0, true, NULL},       {3, 2, 4, 15, true, "y_plane"},
                {3, 2, 2, 7, false, "y_plane"}, {1, 2, 4, 0, false, "y_plane"}};

START_TEST(padding_is_seen_only_by_a_kernel_that_asks)
{
    heddle_codelet *codelet = create(paddings[_i].takes_ld ? (heddle_kernel)HEDDLE_KERNEL_OF(with_ld)
                                                           : (heddle_kernel)HEDDLE_KERNEL_OF(dense));
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        int home[32] = {0};
        heddle_view shape;
        heddle_data y = heddle_block(rt, home, 2, paddings[_i].cols, paddings[_i].layers, paddings[_i].ld,
                                     paddings[_i].plane, sizeof *home);
        assert_ok(heddle_describe(rt, y, &shape, NULL));
        int status = HEDDLE_SUBMIT(rt, codelet, heddle_update(y), heddle_on_worker(worker));
        if (paddings[_i].needed && heddle_worker_at(rt, worker)->memory == HEDDLE_HOST) {
            assert_refused(paddings[_i].needed, status);
            ck_assert_int_eq(heddle_unregister(rt, y), HEDDLE_SKIPPED);
            heddle_wait(rt);
            continue;
        }
        assert_ok(heddle_unregister(rt, y));
        for (size_t n = 0; n < sizeof home / sizeof *home; n++)
            ck_assert_int_eq(home[n], n / shape.plane < shape.layers &&
                                          n % shape.plane / shape.ld < shape.cols &&
                                          n % shape.plane % shape.ld < 2);
    }
}
END_TEST

static int triple(heddle_call *call)
{
    heddle_view y = heddle_view_of(call, 1);
    for (size_t i = 0; i < y.rows; i++)
        ((double *)y.ptr)[i] *= 3;
    return 0;
}

START_TEST(the_program_can_give_its_own_cpu_body)
{
    heddle_codelet *codelet = create((heddle_kernel){.name = "axpy", .source = &axpy_source});
    heddle_data x = doubles(xs, LENGTH), y = doubles(ys, LENGTH);
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    assert_fails(heddle_kernel_describe(codelet, 0, &info), HEDDLE_UNSUPPORTED, "HEDDLE_NATIVE");
    codelet->cpu = triple;
    assert_ok(
        HEDDLE_SUBMIT(rt, codelet, heddle_read(x), heddle_update(y), heddle_double(9), heddle_on_worker(0)));
    check_axpy(y, 3);
}
END_TEST

START_TEST(a_simulation_runs_kernels)
{
    stop_workers();
    assert_ok(heddle_start(&rt, "simulate='cpu=1,gpu=2' bodies=on models=off env=off"));
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(axpy));
    heddle_data x = doubles(xs, LENGTH), y = doubles(ys, LENGTH);
    for (int worker = 0; worker < 3; worker++)
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_read(x), heddle_update(y), heddle_double(1),
                                heddle_on_worker(worker)));
    check_axpy(y, 4);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernel arguments");
    TCase *tests = case_on_workers(suite, "arguments");
    tcase_add_test(tests, a_mismatch_is_refused_by_name);
    tcase_add_test(tests, too_much_local_memory_or_too_large_a_group_is_refused);
    tcase_add_test(tests, a_kernel_belongs_to_its_runtime);
    tcase_add_test(tests, kernels_serve_a_reduction);
    tcase_add_test(tests, an_object_arrives_as_its_image_or_itself);
    tcase_add_loop_test(tests, one_call_spreads_a_range_over_all_workers, 0, 2);
    tcase_add_test(tests, a_split_that_does_not_fit_is_refused);
    tcase_add_test(tests, the_program_can_give_its_own_cpu_body);
    tcase_add_loop_test(tests, a_split_can_be_recorded_and_replayed, 0, 2);
    tcase_add_test(tests, a_refused_split_fails_its_record);
    tcase_add_loop_test(tests, padding_is_seen_only_by_a_kernel_that_asks, 0,
                        sizeof paddings / sizeof *paddings);
    tcase_add_test(tests, one_datum_can_be_two_parameters);
    tcase_add_test(tests, a_simulation_runs_kernels);
    return suite;
}
