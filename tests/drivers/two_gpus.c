/* Programs on the stand-in libcuda: copies between two GPUs, their contexts, and drivers that do not work. */
#include <heddle/cuda.h>

#include "cuda/api.h"
#include "skipped.h"
#include "stand_in/stand_in.h"
#include "step.h"

static heddle_runtime *rt;

static void start(const char *options)
{
    assert_ok(heddle_start_with(
        &rt, &(heddle_setup)HEDDLE_SETUP(.options = options, .overrides = "cpus=1 opencl=0 models=off")));
    step_prepare_workers(rt);
}

static void check_books(void)
{
    step_release_all();
    ck_assert_uint_eq(stand_in.misuses, 0);
    ck_assert_int_eq(stand_in.live, 0);
    ck_assert_ptr_null(stand_in_current());
    stand_in = (stand_in_controls){0};
}

START_TEST(both_gpus_are_described)
{
    start("lanes=2");
    ck_assert_int_eq(heddle_worker_count(rt), 3);
    ck_assert_int_eq(heddle_memory_count(rt), 3);
    for (int gpu = 0; gpu < STAND_IN_GPUS; gpu++) {
        const heddle_worker_info *info = heddle_worker_at(rt, 1 + gpu);
        assert_mentions(info->name, "Stand-in GPU");
        ck_assert(info->kind == HEDDLE_CUDA && info->lanes == 2 && info->warp_width == 32);
        ck_assert_double_eq(info->flops, 10 * 64 * 2 * 1e9);
        ck_assert_uint_eq(heddle_memory_at(rt, info->memory)->capacity, 24 << 20);
        ck_assert_int_eq(heddle_cuda_device(rt, 1 + gpu), gpu);
    }
    ck_assert_str_eq(heddle_worker_at(rt, 1)->identity, heddle_worker_at(rt, 2)->identity);
    ck_assert_ptr_ne(heddle_cuda_context(rt, 1), heddle_cuda_context(rt, 2));
    assert_ok(heddle_stop(rt));
}
END_TEST

START_TEST(a_matrix_moves_between_gpus_directly_or_through_the_host)
{
    enum { ROWS = 30, COLS = 20, LD = 37, HOPS = 20 };
    static uint32_t matrix[COLS * LD];
    for (uint32_t i = 0; i < COLS * LD; i++)
        matrix[i] = i;
    stand_in.no_peers = _i;
    start("");
    heddle_data data = heddle_matrix(rt, matrix, ROWS, COLS, LD, sizeof *matrix);
    uint32_t expected = 0;
    for (int hop = 0; hop < HOPS; hop++) {
        HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(data), heddle_int(hop), heddle_on_worker(1 + hop % 2));
        expected = step_result(expected, (uint32_t)hop);
    }
    assert_ok(heddle_stop(rt));
    for (uint32_t i = 0; i < COLS * LD; i++)
        ck_assert_uint_eq(matrix[i], i ? i : expected);
    ck_assert_uint_eq(stand_in.peer_copies, stand_in.no_peers ? 0 : HOPS - 1);
    if (stand_in.no_peers)
        ck_assert_uint_ge(stand_in.host_copies, 2UL * HOPS);
    ck_assert_uint_eq(stand_in.pageable_copies, 0);
    ck_assert_uint_eq(stand_in.peer_questions, 2);
}
END_TEST

START_TEST(the_programs_context_and_pinned_memory_stay_as_they_were)
{
    static uint32_t values[1 << 18];
    start("");
    hd_cu_context own;
    ck_assert_uint_eq(hd_cu.DevicePrimaryCtxRetain(&own, 1), 0);
    ck_assert_uint_eq(hd_cu.CtxSetCurrent(own), 0);
    ck_assert_uint_eq(hd_cu.MemHostRegister(values, sizeof values, HD_CU_MEMHOSTREGISTER_PORTABLE), 0);

    assert_ok(heddle_pin(rt, values, sizeof values));
    heddle_data data = heddle_vector(rt, values, sizeof values / sizeof *values, sizeof *values);
    HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(data), heddle_int(4), heddle_on_worker(1));
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(values[0], 4);

    ck_assert_ptr_eq(stand_in_current(), own);
    ck_assert_uint_eq(hd_cu.MemHostUnregister(values), 0);
    ck_assert_uint_eq(hd_cu.CtxSetCurrent(NULL), 0);
    ck_assert_uint_eq(hd_cu.DevicePrimaryCtxRelease(1), 0);
}
END_TEST

static int wild_body(heddle_call *call)
{
    return step_enqueue(call, &(step){.buffer = (void *)16});
}

START_TEST(a_fault_on_one_gpu_leaves_the_other_working)
{
    static const heddle_codelet wild = HEDDLE_CODELET(.name = "wild", .cuda = wild_body);
    uint32_t values[2] = {1, 1};
    start("");
    heddle_data stranded = heddle_vector(rt, &values[0], 1, sizeof *values);
    heddle_data other = heddle_vector(rt, &values[1], 1, sizeof *values);
    HEDDLE_SUBMIT(rt, &wild, heddle_update(stranded), heddle_on_worker(1));
    assert_fails(heddle_wait(rt), HEDDLE_DEVICE_FAULT, "cuda0");
    HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(other), heddle_int(2), heddle_on_kind(HEDDLE_CUDA));
    assert_ok(heddle_unregister(rt, other));
    ck_assert_uint_eq(values[1], step_result(1, 2));
    ck_assert_int_eq(heddle_unregister(rt, stranded), HEDDLE_SKIPPED);
    heddle_stop(rt);
}
END_TEST

static const struct {
    stand_in_controls controls;
    const char *options, *name, *reason;
    int gpus;
} obstacles[] = {
    {{.init_result = HD_CUDA_ERROR_STUB_LIBRARY}, "", "CUDA", "stub", 0},
    {{.init_result = HD_CUDA_ERROR_NO_DEVICE}, "", "CUDA", "no GPU", 0},
    {{.init_result = HD_CUDA_ERROR_NOT_INITIALIZED}, "", "CUDA", "fork", 0},
    {{.init_result = 999}, "", "CUDA", "cuInit failed: CUDA error 999", 0},
    {{.second_is_prohibited = true}, "", "cuda1", "Prohibited", 1},
    {{.second_is_busy = true}, "", "cuda1", "CUDA_ERROR_OUT_OF_MEMORY", 1},
    {{.one_card = true}, "", "OpenCL", "opencl=0", 2},
    {{0}, "cuda=1", "cuda1", "no more", 1},
    {{0}, "cuda=0", "CUDA", "cuda=0", 0},
};

START_TEST(a_program_runs_on_what_works_and_is_told_why)
{
    stand_in = obstacles[_i].controls;
    start(obstacles[_i].options);
    ck_assert_int_eq(heddle_worker_count(rt), 1 + obstacles[_i].gpus);
    assert_mentions(reason_for_skipping(rt, obstacles[_i].name), obstacles[_i].reason);
    ck_assert((stand_in.inits == 0) == (strcmp(obstacles[_i].options, "cuda=0") == 0));
    uint32_t value = 1;
    HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(heddle_vector(rt, &value, 1, sizeof value)), heddle_int(2),
                  heddle_on_worker(obstacles[_i].gpus));
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(value, step_result(1, 2));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("two GPUs");
    TCase *tests = tcase_create("stand-in");
    tcase_add_checked_fixture(tests, NULL, check_books);
    tcase_add_test(tests, both_gpus_are_described);
    tcase_add_loop_test(tests, a_matrix_moves_between_gpus_directly_or_through_the_host, 0, 2);
    tcase_add_test(tests, the_programs_context_and_pinned_memory_stay_as_they_were);
    tcase_add_test(tests, a_fault_on_one_gpu_leaves_the_other_working);
    tcase_add_loop_test(tests, a_program_runs_on_what_works_and_is_told_why, 0,
                        sizeof obstacles / sizeof *obstacles);
    suite_add_tcase(suite, tests);
    return suite;
}
