/* What the models predict from the timings that they are given. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>

#include "base/random.h"
#include "model/internal.h"

static fixture f;

static double predict(const hd_model *model, int worker)
{
    return hd_model_predict(model, worker, NULL);
}

static hd_model *some_model(const char *workers)
{
    open_models(&f, workers, NULL);
    return hd_model_find(f.models, "gemm", 1, 1 << 20, 1e9);
}

START_TEST(guesses_come_from_nominal_speeds)
{
    hd_model *model = some_model("cg");
    bool known = true;
    assert_near(hd_model_predict(model, 0, &known), 0.1, 0.01);
    ck_assert(!known);
    assert_near(predict(model, 1), 1e-3, 0.01);
    ck_assert(predict(hd_model_find(f.models, "copy", 2, 1 << 30, 0), 0) >
              100 * predict(hd_model_find(f.models, "copy", 3, 1 << 20, 0), 0));
    close_models(&f);
}
END_TEST

START_TEST(one_spike_among_identical_devices_changes_nothing)
{
    hd_model *model = some_model("ggg");
    for (int i = 0; i < 40; i++)
        record(model, i % 3, i == _i ? 5 : 2e-3, 1);
    for (int worker = 0; worker < 3; worker++)
        assert_near(predict(model, worker), 2e-3, 0.001);
    close_models(&f);
}
END_TEST

START_TEST(loading_a_library_does_not_scare_policies_off_a_device)
{
    hd_model *model = some_model("cgg");
    record(model, 0, 0.1, 1);
    record(model, 1, 0.8, 1);
    record(model, 2, 0.8, 1);
    bool known = true;
    ck_assert(hd_model_predict(model, 1, &known) < predict(model, 0) / 10);
    ck_assert(!known);
    record(model, 1, 2e-3, 1);
    assert_near(hd_model_predict(model, 2, &known), 2e-3, 0.001);
    ck_assert(known);
    close_models(&f);
}
END_TEST

static hd_model *front_of(size_t bytes)
{
    return hd_model_find(f.models, "front", bytes, bytes, 0);
}

START_TEST(a_device_learns_from_shapes_that_never_repeat)
{
    open_models(&f, "cg", NULL);
    record(front_of(1000), 1, 0.5, 1);
    ck_assert(!hd_model_has_curve(front_of(3000), 1));
    for (size_t bytes = 1100; bytes < 10000; bytes += 700)
        record(front_of(bytes), 1, 1e-6 * (double)bytes, 1);
    record(front_of(3100), 1, 0.5, 1);
    ck_assert(hd_model_has_curve(front_of(3000), 1));
    assert_near(predict(front_of(3000), 1), 3e-3, 0.001);
    close_models(&f);
}
END_TEST

START_TEST(a_lasting_change_is_followed)
{
    static const double factors[] = {100, 2, 0.5, 0.01};
    hd_model *model = some_model("c");
    record(model, 0, 1e-3, 500);
    record(model, 0, 1e-3 * factors[_i], 150);
    assert_near(predict(model, 0), 1e-3 * factors[_i], 0.05);
    close_models(&f);
}
END_TEST

START_TEST(uneven_timings_give_their_mean)
{
    hd_model *model = some_model("g");
    for (int i = 0; i < 999; i++)
        record(model, 0, i % 3 ? 1e-4 : 28e-4, 1);
    assert_near(predict(model, 0), 1e-3, 0.1);
    close_models(&f);
}
END_TEST

START_TEST(nonsense_timings_are_ignored)
{
    hd_model *model = some_model("c");
    record(model, 0, NAN, 9);
    record(model, 0, -1, 9);
    record(model, 0, INFINITY, 9);
    ck_assert_uint_eq(hd_model_samples(model, 0), 0);
    close_models(&f);
}
END_TEST

static hd_model *tile_model(size_t edge, bool with_flops)
{
    return hd_model_find(f.models, "gemm", edge, edge * edge * 24, with_flops ? 2 * pow((double)edge, 3) : 0);
}

static double tile_seconds(size_t edge)
{
    return 2e-6 + 2 * pow((double)edge, 3) / 3e10;
}

START_TEST(a_curve_covers_sizes_never_seen)
{
    open_models(&f, "c", NULL);
    for (size_t edge = 16; edge <= 512; edge *= 2)
        record(tile_model(edge, _i), 0, tile_seconds(edge), 3);
    static const size_t unseen[] = {48, 100, 384, 700, 2048};
    for (size_t i = 0; i < sizeof unseen / sizeof *unseen; i++) {
        bool known = false;
        assert_near(hd_model_predict(tile_model(unseen[i], _i), 0, &known), tile_seconds(unseen[i]), 0.12);
        ck_assert(known);
    }
    close_models(&f);
}
END_TEST

START_TEST(links_are_learnt_from_copies_in_each_direction)
{
    open_models(&f, "cg", NULL);
    ck_assert_double_eq(hd_transfer_predict(f.models, 0, false, 1 << 20), 0);
    for (int i = 0; i < 200; i++) {
        size_t bytes = i % 2 ? 64 : 8 << 20;
        hd_transfer_record(f.models, 1, false, bytes, 4e-6 + (double)bytes / 5e10);
    }
    assert_near(hd_transfer_predict(f.models, 1, false, 1000000), 24e-6, 0.05);
    assert_near(hd_transfer_predict(f.models, 1, true, 1000000), 110e-6, 0.001);
    close_models(&f);
}
END_TEST

START_TEST(endless_shapes_and_names_take_bounded_memory)
{
    open_models(&f, "c", NULL);
    for (size_t i = 1; i <= 100000; i++)
        record(hd_model_find(f.models, "rows", i, 8 * i, 0), 0, 1e-7 * (double)i, 1);
    assert_near(predict(hd_model_find(f.models, "rows", 0, 8 * (size_t)77777, 0), 0), 77777e-7, 0.1);
    for (int i = 0; i < 20000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        ck_assert_ptr_nonnull(hd_model_find(f.models, name, 0, 0, 0));
    }
    ck_assert_uint_lt(atomic_load(&f.models->model_count), 13000);
    close_models(&f);
}
END_TEST

static void *find_record_and_predict(void *worker)
{
    uint64_t random = (uintptr_t)worker;
    for (int i = 0; i < 20000; i++) {
        size_t bytes = 1 + hd_random(&random) % 200;
        hd_model *model = hd_model_find(f.models, "shared", bytes, bytes, 0);
        predict(model, (int)(uintptr_t)worker);
        record(model, (int)(uintptr_t)worker, 1e-6 * (double)bytes, 1);
    }
    return NULL;
}

START_TEST(threads_share_one_model_for_each_shape)
{
    open_models(&f, "cccc", NULL);
    pthread_t threads[4];
    for (uintptr_t i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, find_record_and_predict, (void *)i), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(atomic_load(&f.models->model_count), 200);
    assert_near(predict(hd_model_find(f.models, "shared", 50, 50, 0), 3), 50e-6, 0.001);
    close_models(&f);
}
END_TEST

DEFINE_SUITE("learning", ONCE(guesses_come_from_nominal_speeds),
             TIMES(one_spike_among_identical_devices_changes_nothing, 40),
             ONCE(loading_a_library_does_not_scare_policies_off_a_device),
             ONCE(a_device_learns_from_shapes_that_never_repeat), TIMES(a_lasting_change_is_followed, 4),
             ONCE(uneven_timings_give_their_mean), ONCE(nonsense_timings_are_ignored),
             TIMES(a_curve_covers_sizes_never_seen, 2), ONCE(links_are_learnt_from_copies_in_each_direction),
             ONCE(endless_shapes_and_names_take_bounded_memory), ONCE(threads_share_one_model_for_each_shape))
