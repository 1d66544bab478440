/* What `auto` works out for a program that gives no hints. */
#include "stage.h"

#include <heddle/model.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/random.h"
#include "test_device.h"

static int do_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

/* On two cores, a chain that comes last must start first. */
static double chain_after_others(double seconds, int priority)
{
    heddle_runtime *rt = open_stage("auto", "cpu=2");
    role task = {.seconds = {seconds}};
    heddle_data chain = edge(rt, 0);
    for (int i = 0; i < 4; i++)
        PLAY(rt, &task, heddle_priority(priority));
    for (int i = 0; i < 4; i++)
        PLAY(rt, &task, heddle_update(chain));
    return close_stage(rt) / seconds;
}

START_TEST(the_critical_path_goes_first_unless_tasks_are_short_or_have_priorities)
{
    ck_assert_double_eq_tol(chain_after_others(1, 0), 4, 1e-6);
    ck_assert_double_gt(chain_after_others(1e-6, 0), 4.5);
    ck_assert_double_eq_tol(chain_after_others(1, 1), 6, 1e-6);
}
END_TEST

/* Right-looking, on tiles that start and end on the host. */
static double cholesky(const char *policy)
{
    enum { TILES = 16, BYTES = 32 << 20 };
    static const heddle_codelet work = HEDDLE_CODELET(.name = "work", .cpu = do_nothing, .cuda = do_nothing);
    const double gemm = 2 * pow(2048, 3);
    heddle_runtime *rt;
    char options[128];
    snprintf(options, sizeof options, "env=off models=off simulate=h100 bodies=off policy=%s", policy);
    assert_ok(heddle_start(&rt, options));
    heddle_data a[TILES][TILES];
    for (uintptr_t i = 0; i < TILES; i++)
        for (uintptr_t j = 0; j <= i; j++) /* a simulation never touches a home */
            a[i][j] = heddle_vector(rt, (void *)((1 + i * TILES + j) * BYTES), BYTES, 1);
    double flops = 0;
    for (int k = 0; k < TILES; k++)
        for (int j = k; j < TILES; j++)
            for (int i = j; i < TILES; i++, flops += gemm)
                assert_ok(HEDDLE_SUBMIT(rt, &work, heddle_flops(gemm), heddle_update(a[i][j]),
                                        heddle_read(a[i][k]), heddle_read(a[j][k])));
    double computing = flops / heddle_worker_at(rt, heddle_worker_count(rt) - 1)->flops;
    return close_stage(rt) / computing;
}

START_TEST(a_device_computes_while_its_inputs_arrive)
{
    ck_assert_double_lt(cholesky("auto"), 1.05);
    ck_assert_double_gt(cholesky("dmda"), 1.1);
}
END_TEST

/* A tile of a square grid, with a halo of that width except at the grid's edges. */
static heddle_data tile_with_halo(heddle_runtime *rt, heddle_data grid, size_t tiles, size_t side,
                                  size_t number, size_t halo)
{
    size_t place[] = {number % tiles, number / tiles}, first[2], extent[2];
    for (int d = 0; d < 2; d++) {
        first[d] = place[d] * side - (place[d] ? halo : 0);
        extent[d] = (place[d] + 1) * side + (place[d] + 1 < tiles ? halo : 0) - first[d];
    }
    return heddle_slice(rt, grid, first, extent, NULL);
}

START_TEST(tiles_stay_on_their_devices_while_halos_cross)
{
    const size_t tiles = 4, side = 1024, order = tiles * side, steps = 20;
    heddle_runtime *rt = open_stage(_i ? "dmda" : "auto", "gpu=2");
    role task = {.seconds = {1e-4, 1e-4}};
    heddle_data grids[] = {heddle_matrix(rt, NULL, order, order, 0, sizeof(double)),
                           heddle_matrix(rt, NULL, order, order, 0, sizeof(double))};
    for (size_t t = 0; t < tiles * tiles; t++)
        PLAY(rt, &task, heddle_write(tile_with_halo(rt, grids[0], tiles, side, t, 0)),
             heddle_on_worker(t >= tiles * tiles / 2));
    for (size_t step = 0; step < steps; step++) {
        heddle_data from = grids[step % 2], to = grids[1 - step % 2];
        for (size_t t = 0; t < tiles * tiles; t++)
            PLAY(rt, &task, heddle_read(tile_with_halo(rt, from, tiles, side, t, 1)),
                 heddle_write(tile_with_halo(rt, to, tiles, side, t, 0)));
        for (size_t t = 0; t < tiles * tiles; t++)
            assert_ok(heddle_discard(rt, tile_with_halo(rt, from, tiles, side, t, 0)));
    }
    assert_ok(heddle_wait_in_place(rt));
    ck_assert_uint_lt(heddle_count(rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL), side * side * sizeof(double));
    close_stage(rt);
}
END_TEST

static double random_graph(const char *policy, uint64_t seed, double delay)
{
    enum { TASKS = 48, INPUTS = 2, REACH = 12 };
    static role tasks[TASKS];
    heddle_data outputs[TASKS];
    heddle_runtime *rt = open_stage(policy, "classic=4");
    for (int t = 0; t < TASKS; t++) {
        double mean = 1 + 9 * hd_random_unit(&seed);
        for (int worker = 0; worker < STAGE_WORKERS; worker++)
            tasks[t].seconds[worker] = mean * (0.5 + hd_random_unit(&seed));
        outputs[t] = edge(rt, delay * (0.5 + hd_random_unit(&seed)));
        heddle_arg args[2 + INPUTS] = {heddle_pointer(&tasks[t]), heddle_write(outputs[t])};
        for (int i = 0; t >= REACH && i < INPUTS; i++)
            args[2 + i] = heddle_read(outputs[t - 1 - (int)(hd_random(&seed) % REACH)]);
        assert_ok(heddle_submit(rt, &act, args, t >= REACH ? 2 + INPUTS : 2));
    }
    return close_stage(rt);
}

START_TEST(unequal_workers_are_used_as_well_as_by_heft)
{
    double delay = _i ? 20 : 1, own = 0, heft = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        own += random_graph("auto", seed, delay);
        heft += random_graph("heft", seed, delay);
    }
    ck_assert_double_lt(own, 1.05 * heft);
}
END_TEST

static atomic_int on_cores;

static int count_on_core(heddle_call *call)
{
    (void)call;
    atomic_fetch_add(&on_cores, 1);
    return 0;
}

static int enqueue_nothing(heddle_call *call)
{
    return test_enqueue(call, do_nothing);
}

static double a_millisecond_on_a_device(const heddle_call *call, int worker)
{
    (void)call;
    return worker < 2 ? -1 : 1e-3;
}

/* Runs tasks whose data and flop count hide their length, and gives how many of them the cores got. */
static int given_to_untimed_cores(double cores_per_device, int rounds, int tasks)
{
    static const heddle_codelet heavy =
        HEDDLE_CODELET(.name = "heavy", .cpu = count_on_core, .cuda = enqueue_nothing,
                       .seconds = a_millisecond_on_a_device);
    heddle_runtime *rt;
    assert_ok(heddle_start(&rt, "env=off models=off cpus=1 cuda=0 opencl=0"));
    test_rig *rig =
        test_rig_create((test_config){.flops = cores_per_device * heddle_worker_at(rt, 0)->flops});
    assert_ok(heddle_stop(rt));
    assert_ok(test_rig_start(rig, &rt, "env=off models=off cpus=2"));
    atomic_store(&on_cores, 0);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < tasks; i++)
            assert_ok(
                HEDDLE_SUBMIT(rt, &heavy, heddle_flops(1), heddle_write(heddle_vector(rt, NULL, 1, 8))));
        assert_ok(heddle_wait(rt));
    }
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
    return atomic_load(&on_cores);
}

START_TEST(an_untimed_core_is_tried_only_once_the_run_can_bear_it)
{
    ck_assert_int_eq(given_to_untimed_cores(2000, 3, 200), 0);
    ck_assert_int_eq(given_to_untimed_cores(8, 2, 200), 0);
    ck_assert_int_gt(given_to_untimed_cores(8, 4, 200), 0);
}
END_TEST

#define LOADING_SECONDS 1.0

static int load_at_first(heddle_call *call)
{
    static bool loaded;
    if (!loaded)
        nanosleep(&(struct timespec){.tv_sec = (time_t)LOADING_SECONDS}, NULL);
    loaded = true;
    return enqueue_nothing(call);
}

static void add_up(const heddle_timing *timing, void *total)
{
    if (timing->kind == HEDDLE_TIMING_TASK)
        *(double *)total += timing->seconds;
}

static int spend_two_milliseconds(heddle_call *call)
{
    (void)call;
    return nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static int enqueue_work(heddle_call *call)
{
    return test_enqueue(call, spend_two_milliseconds);
}

/* However slow the machine, the timings can add up to no more than the time that was not spent loading. */
START_TEST(a_first_call_is_charged_to_no_task)
{
    static const heddle_codelet before = HEDDLE_CODELET(.name = "before", .cuda = enqueue_work);
    static const heddle_codelet loader = HEDDLE_CODELET(.name = "loader", .cuda = load_at_first);
    static const heddle_codelet after = HEDDLE_CODELET(.name = "after", .cuda = enqueue_work);
    char options[512];
    const char *cache = make_folder();
    snprintf(options, sizeof options, "env=off cpus=1 cache='%s'", cache);
    test_rig *rig = test_rig_create((test_config){0});
    heddle_runtime *rt;
    assert_ok(test_rig_start(rig, &rt, options));
    double began = hd_real_time(), total = 0;
    heddle_data chain = heddle_vector(rt, NULL, 1, 8);
    assert_ok(HEDDLE_SUBMIT(rt, &before, heddle_write(chain)));
    assert_ok(HEDDLE_SUBMIT(rt, &loader, heddle_update(chain)));
    assert_ok(HEDDLE_SUBMIT(rt, &after, heddle_update(chain)));
    assert_ok(heddle_stop(rt));
    double elapsed = hd_real_time() - began;
    const heddle_setup setup = HEDDLE_SETUP(.options = options);
    assert_ok(heddle_models_visit(&setup, add_up, &total));
    ck_assert_double_lt(total, elapsed - 0.9 * LOADING_SECONDS);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
    remove_folder(cache);
}
END_TEST

enum { TILES = 40, SWEEPS = 100, PLANNERS = 2 };

static int mix_in(heddle_call *call)
{
    uint64_t *to = heddle_view_of(call, 0).ptr, *from = heddle_view_of(call, 1).ptr;
    *to = hd_mix(*to + *from);
    return 0;
}

static double a_millisecond(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return 1e-3;
}

static void *sweep_and_wait(void *rt)
{
    static const heddle_codelet mix =
        HEDDLE_CODELET(.name = "mix", .cpu = mix_in, .cuda = test_body, .seconds = a_millisecond);
    uint64_t homes[TILES] = {1}, expected[TILES] = {1};
    heddle_data tiles[TILES];
    for (int i = 0; i < TILES; i++)
        tiles[i] = heddle_vector(rt, &homes[i], 1, sizeof *homes);
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0, pivot = sweep % TILES; i < TILES; i++)
            if (i != pivot) {
                HEDDLE_SUBMIT(rt, &mix, heddle_update(tiles[i]), heddle_read(tiles[pivot]),
                              heddle_on_kind(HEDDLE_CUDA));
                expected[i] = hd_mix(expected[i] + expected[pivot]);
            }
    bool right = true;
    for (int i = 0; i < TILES; i++)
        right &= heddle_unregister(rt, tiles[i]) == 0 && homes[i] == expected[i];
    return right ? rt : NULL;
}

/* The device takes jobs out of the list while it is read, and another thread adds to it and plans too. */
START_TEST(a_lone_device_goes_on_while_plans_are_made)
{
    test_rig *rig = test_rig_create((test_config){.flops = 1e15});
    heddle_runtime *rt;
    assert_ok(
        test_rig_start(rig, &rt, _i ? "env=off models=off cpus=1 window=500" : "env=off models=off cpus=1"));
    pthread_t threads[PLANNERS];
    for (int i = 0; i < PLANNERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, sweep_and_wait, rt), 0);
    for (int i = 0; i < PLANNERS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

DEFINE_SUITE("auto", TIMES(a_lone_device_goes_on_while_plans_are_made, 2),
             ONCE(the_critical_path_goes_first_unless_tasks_are_short_or_have_priorities),
             ONCE(a_device_computes_while_its_inputs_arrive),
             TIMES(tiles_stay_on_their_devices_while_halos_cross, 2),
             TIMES(unequal_workers_are_used_as_well_as_by_heft, 2),
             ONCE(an_untimed_core_is_tried_only_once_the_run_can_bear_it),
             ONCE(a_first_call_is_charged_to_no_task))
