/* Programs that use CUDA themselves, beside Heddle. They run on a real GPU and on the stand-in. */
#include <dlfcn.h>
#include <heddle/cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda/api.h"
#include "subject.h"

#define assert_cuda(call) ck_assert_uint_eq(hd_cu.call, 0)

enum { GPU = 1 }; /* the first one's worker, and its memory */

static heddle_runtime *rt;
static hd_cu_context context;
static atomic_int warnings;

static void count_warning(const char *message, void *unused)
{
    (void)message, (void)unused;
    warnings++;
}

static int try_start(const char *options)
{
    return heddle_start_with(&rt, &(heddle_setup)HEDDLE_SETUP(.options = options, .warn = count_warning,
                                                              .overrides = "cpus=1 opencl=0 models=off"));
}

/* Leaves the first GPU's context current, and alive past the stop, as the runtime API would. */
static bool start(const char *options)
{
    if (try_start(options) || heddle_worker_count(rt) == 1) {
        skip_without("cuda", "there is no GPU");
        if (rt)
            assert_ok(heddle_stop(rt));
        return false;
    }
    step_prepare_workers(rt);
    assert_cuda(DevicePrimaryCtxRetain(&context, heddle_cuda_device(rt, GPU)));
    assert_cuda(CtxSetCurrent(context));
    return true;
}

static void submit_step(heddle_data data, uint32_t addend, int worker)
{
    assert_ok(
        HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(data), heddle_int(addend), heddle_on_worker(worker)));
}

static unsigned synchronise_device(void)
{
    unsigned (*call)(void);
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    *(void **)&call = dlsym(library, "cuCtxSynchronize");
    dlclose(library);
    return call();
}

/* The program's captures */

static const struct {
    unsigned mode, stream_flags;
    bool per_thread;
} captures[] = {{HD_CU_STREAM_CAPTURE_MODE_GLOBAL, HD_CU_STREAM_NON_BLOCKING, false},
                {HD_CU_STREAM_CAPTURE_MODE_GLOBAL, HD_CU_STREAM_DEFAULT, false},
                {HD_CU_STREAM_CAPTURE_MODE_GLOBAL, 0, true},
                {HD_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, HD_CU_STREAM_DEFAULT, false},
                {HD_CU_STREAM_CAPTURE_MODE_RELAXED, HD_CU_STREAM_DEFAULT, false}};
enum { CAPTURES = sizeof captures / sizeof *captures };

static heddle_data register_on_gpu(hd_cu_pointer address)
{
    return heddle_register(
        rt, GPU,
        (heddle_view){
            .ptr = (void *)(uintptr_t)address, .element_size = 4, .rows = 1, .cols = 1, .layers = 1});
}

static int write_one(heddle_call *call)
{
    *(uint32_t *)heddle_view_of(call, 0).ptr = 1;
    return 0;
}

/* Allocates, pins, copies, polls and frees, on the caller's thread and on each of Heddle's. */
static void *use_everything(void *home)
{
    static const heddle_codelet first = HEDDLE_CODELET(.name = "first", .cpu = write_one);
    static uint32_t pinned[1024];
    heddle_view view;
    assert_ok(heddle_pin(rt, pinned, sizeof pinned));
    heddle_data temporary = heddle_vector(rt, NULL, 1000, 4),
                resident = register_on_gpu(*(hd_cu_pointer *)home);
    assert_ok(HEDDLE_SUBMIT(rt, &first, heddle_write(temporary)));
    submit_step(temporary, 2, GPU);
    submit_step(resident, 2, GPU);
    assert_ok(heddle_acquire_in(rt, heddle_write(heddle_vector(rt, NULL, 77, 4)), GPU, &view));
    assert_ok(heddle_acquire(rt, heddle_read(temporary), &view));
    ck_assert_uint_eq(*(uint32_t *)view.ptr, step_result(1, 2));
    assert_ok(heddle_stop(rt));
    return NULL;
}

START_TEST(the_programs_capture_and_heddle_leave_each_other_alone)
{
    if (!start("cuda=1"))
        return;
    hd_cu_stream stream = HD_CU_STREAM_PER_THREAD;
    hd_cu_pointer home;
    hd_cu_graph graph;
    assert_cuda(MemAlloc(&home, 8));
    if (!captures[_i / 2].per_thread)
        assert_cuda(StreamCreateWithPriority(&stream, captures[_i / 2].stream_flags, 0));
    assert_cuda(StreamBeginCapture(stream, captures[_i / 2].mode));
    step_launch_beside(hd_device_at(rt, GPU), stream, (void *)(uintptr_t)(home + 4), 1);
    if (_i % 2) {
        pthread_t other;
        ck_assert_int_eq(pthread_create(&other, NULL, use_everything, &home), 0);
        pthread_join(other, NULL);
    } else {
        use_everything(&home);
    }
    assert_cuda(StreamEndCapture(stream, &graph));
    unsigned mode = HD_CU_STREAM_CAPTURE_MODE_GLOBAL;
    assert_cuda(ThreadExchangeStreamCaptureMode(&mode));
    ck_assert_uint_eq(mode, HD_CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_cuda(GraphDestroy(graph));
    if (!captures[_i / 2].per_thread)
        assert_cuda(StreamDestroy(stream));
    assert_cuda(MemFree(home));
}
END_TEST

/* Heddle's captures */

enum { STEPS = 4 };
static atomic_int bodies;

static int dawdling_step(heddle_call *call)
{
    usleep(1000);
    int status = step_codelet.cuda(call);
    bodies++;
    return status;
}

static int submit_steps(void *data)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "step", .cuda = dawdling_step, .flags = HEDDLE_CAPTURABLE);
    for (int i = 0; i < STEPS; i++)
        HEDDLE_SUBMIT(rt, &codelet, heddle_update(*(heddle_data *)data), heddle_int(1));
    return 0;
}

static uint32_t after_replays(uint32_t value, int replays)
{
    for (int i = 0; i < replays * STEPS; i++)
        value = step_result(value, 1);
    return value;
}

enum { WAITS_EACH_TIME, NEVER_WAITS, HOLDS_IT_UP, HABITS };

START_TEST(a_region_becomes_a_graph_and_never_fails_the_programs_synchronise)
{
    enum { REPLAYS = 20 };
    if (!start("cuda=1"))
        return;
    uint32_t value = 0;
    heddle_data data = heddle_vector(rt, &value, 1, sizeof value);
    heddle_region *region;
    bodies = warnings = 0;
    assert_ok(heddle_record(rt, &region, submit_steps, &data));
    if (_i == HOLDS_IT_UP)
        assert_ok(heddle_acquire(rt, heddle_update(data), NULL));
    for (int replay = 0; replay < REPLAYS; replay++) {
        assert_ok(heddle_replay(rt, region, NULL, 0));
        if (_i == HOLDS_IT_UP && replay == REPLAYS / 2)
            assert_ok(heddle_release(rt, data));
        for (int i = 0; i < 4 && (_i != HOLDS_IT_UP || replay == REPLAYS / 2); i++) {
            usleep(1000);
            ck_assert_uint_eq(synchronise_device(), 0);
        }
        if (_i == WAITS_EACH_TIME)
            assert_ok(heddle_wait(rt));
    }
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(value, after_replays(0, REPLAYS));
    ck_assert_int_lt(bodies, (intmax_t)REPLAYS * STEPS);
    ck_assert_int_eq(warnings, 0);
}
END_TEST

/* Pinning */

START_TEST(the_program_can_copy_across_the_arrays_that_heddle_has_copied)
{
    enum { HALF = 1 << 18 };
    if (!start("cuda=1"))
        return;
    uint32_t *array = calloc(2UL * HALF, sizeof *array);
    hd_cu_pointer own;
    assert_cuda(MemAlloc(&own, 2UL * HALF * sizeof *array));
    submit_step(heddle_vector(rt, array, HALF, sizeof *array), 5, GPU);
    submit_step(heddle_vector(rt, array + HALF, HALF, sizeof *array), 6, GPU);
    assert_ok(heddle_wait(rt));
    assert_cuda(MemcpyAsync(own, (uintptr_t)array, 2UL * HALF * sizeof *array, NULL));
    assert_cuda(StreamSynchronize(NULL));
    assert_cuda(MemHostRegister(array, 2UL * HALF * sizeof *array, HD_CU_MEMHOSTREGISTER_PORTABLE));
    assert_ok(heddle_stop(rt));
    ck_assert(array[0] == 5 && array[HALF] == 6);
    assert_cuda(MemHostUnregister(array));
    assert_cuda(MemFree(own));
    free(array);
}
END_TEST

/* Work on the default streams */

enum handover { AT_REGISTRATION, AT_RELEASE, AFTER_A_WAIT, HANDOVERS };
enum follower { A_TASK, A_CORE, ANOTHER_GPU, A_GRAPH, ANOTHER_HOLDER, FOLLOWERS };

static uint32_t read_on_own_stream(hd_cu_pointer address)
{
    uint32_t value;
    hd_cu_stream stream;
    assert_cuda(StreamCreateWithPriority(&stream, HD_CU_STREAM_NON_BLOCKING, 0));
    assert_cuda(MemcpyAsync((uintptr_t)&value, address, sizeof value, stream));
    assert_cuda(StreamSynchronize(stream));
    assert_cuda(StreamDestroy(stream));
    return value;
}

START_TEST(heddle_follows_what_the_program_left_on_a_default_stream)
{
    enum { EARLY_REPLAYS = 5 };
    hd_cu_stream stream = _i % 2 ? HD_CU_STREAM_PER_THREAD : NULL;
    int handover = _i / 2 % HANDOVERS, follower = _i / 2 / HANDOVERS;
    if (!start(follower == ANOTHER_GPU ? "" : "cuda=1"))
        return;
    uint32_t expected = 1, other = 0;
    hd_cu_pointer home;
    assert_cuda(MemAlloc(&home, sizeof expected));
    assert_cuda(MemcpyAsync(home, (uintptr_t)&expected, sizeof expected, NULL));
    assert_cuda(StreamSynchronize(NULL));

    heddle_data data = {0};
    heddle_region *region;
    if (handover != AT_REGISTRATION) {
        data = register_on_gpu(home);
        assert_ok(heddle_record(rt, &region, submit_steps, &data));
        for (int i = 0; i < EARLY_REPLAYS; i++)
            assert_ok(heddle_replay(rt, region, NULL, 0));
        expected = after_replays(expected, EARLY_REPLAYS);
        assert_ok(handover == AT_RELEASE ? heddle_acquire_in(rt, heddle_update(data), GPU, NULL)
                                         : heddle_wait(rt));
    }
    if (handover == AFTER_A_WAIT) /* a task on other data does not take the home from the program */
        submit_step(heddle_vector(rt, &other, 1, sizeof other), 0, GPU);
    step_launch_beside(hd_device_at(rt, GPU), stream, (void *)(uintptr_t)home, 7);
    expected = step_result(expected, 7);
    if (handover == AT_REGISTRATION) {
        data = register_on_gpu(home);
        assert_ok(heddle_record(rt, &region, submit_steps, &data));
    } else if (handover == AT_RELEASE) {
        assert_ok(heddle_release(rt, data));
    }

    if (follower == ANOTHER_HOLDER) {
        assert_ok(heddle_acquire_in(rt, heddle_read(data), GPU, NULL));
        ck_assert_uint_eq(read_on_own_stream(home), expected);
    } else if (follower == A_GRAPH) {
        assert_ok(heddle_replay(rt, region, NULL, 0));
        expected = after_replays(expected, 1);
    } else {
        submit_step(data, 2, follower == A_CORE ? 0 : heddle_worker_count(rt) - 1);
        expected = step_result(expected, 2);
    }
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(synchronise_device(), 0);
    ck_assert_uint_eq(read_on_own_stream(home), expected);
    assert_cuda(MemFree(home));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("a guest of CUDA programs");
    TCase *tests = tcase_create("cuda");
    tcase_add_checked_fixture(tests, NULL, step_release_all);
    tcase_add_loop_test(tests, the_programs_capture_and_heddle_leave_each_other_alone, 0, 2 * CAPTURES);
    tcase_add_loop_test(tests, a_region_becomes_a_graph_and_never_fails_the_programs_synchronise, 0, HABITS);
    tcase_add_test(tests, the_program_can_copy_across_the_arrays_that_heddle_has_copied);
    tcase_add_loop_test(tests, heddle_follows_what_the_program_left_on_a_default_stream, 0,
                        2 * HANDOVERS * FOLLOWERS);
    suite_add_tcase(suite, tests);
    return suite;
}
