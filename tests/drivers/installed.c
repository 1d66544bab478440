/* Programs on the CUDA and OpenCL drivers that this machine has, or lacks. */
#include <dlfcn.h>
#include <heddle/cuda.h>
#include <heddle/opencl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "opencl/device.h"
#include "skipped.h"
#include "subject.h"
#include "test_device.h"

static heddle_runtime *rt;

static int try_start(const char *options)
{
    return heddle_start_with(
        &rt, &(heddle_setup)HEDDLE_SETUP(.options = options, .overrides = "cpus=1 models=off"));
}

static int workers_of_kind(int kind)
{
    int count = 0;
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        count += heddle_worker_at(rt, worker)->kind == kind;
    return count;
}

/* Starts on the CPU and two devices of a kind, or else one. False if there is none. */
static bool start_with_kind(int kind)
{
    bool cuda = kind == HEDDLE_CUDA;
    int status = try_start(cuda ? "cuda=2 opencl=0" : "cuda=0 opencl=2");
    if (status == HEDDLE_NO_WORKER)
        status = try_start(cuda ? "cuda=1 opencl=0" : "cuda=0 opencl=1");
    if (status == HEDDLE_NO_WORKER) {
        skip_without(cuda ? "cuda" : "opencl", heddle_error());
        return false;
    }
    assert_ok(status);
    step_prepare_workers(rt);
    return true;
}

START_TEST(chains_wander_over_all_workers)
{
    if (!start_with_kind(_i))
        return;
    enum { CHAINS = 5, STEPS = 1000 };
    uint32_t values[CHAINS] = {0}, expected[CHAINS] = {0};
    heddle_data data[CHAINS];
    for (int c = 0; c < CHAINS; c++)
        data[c] = heddle_vector(rt, &values[c], 1, sizeof *values);
    for (int i = 0; i < STEPS; i++) {
        int c = i % CHAINS, worker = (i / 37 + c) % heddle_worker_count(rt);
        HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(data[c]), heddle_int(i), heddle_on_worker(worker));
        expected[c] = step_result(expected[c], (uint32_t)i);
    }
    assert_ok(heddle_stop(rt));
    ck_assert_mem_eq(values, expected, sizeof values);
}
END_TEST

START_TEST(a_status_word_fails_its_task_and_skips_the_next)
{
    if (!start_with_kind(_i))
        return;
    uint32_t value = 0;
    heddle_data data = heddle_vector(rt, &value, 1, sizeof value);
    heddle_task tasks[3];
    for (int i = 0; i < 3; i++)
        HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(data), heddle_int(1), heddle_int(i == 1 ? 4711 : 0),
                      heddle_on_kind(_i), heddle_handle(&tasks[i]));
    assert_fails(heddle_wait(rt), HEDDLE_FAILED, "4711");
    assert_ok(heddle_wait_task(rt, tasks[0]));
    ck_assert_int_eq(heddle_wait_task(rt, tasks[2]), HEDDLE_SKIPPED);
    assert_ok(heddle_discard(rt, data));
    assert_ok(heddle_stop(rt));
}
END_TEST

enum { RECORDED_STEPS = 10 };
static heddle_codelet capturable_step;

static int submit_steps(void *data)
{
    for (int i = 0; i < RECORDED_STEPS; i++)
        HEDDLE_SUBMIT(rt, &capturable_step, heddle_update(*(heddle_data *)data), heddle_int(i));
    return 0;
}

START_TEST(a_replayed_region_becomes_a_cuda_graph)
{
    if (try_start("cuda=1 opencl=0")) {
        skip_without("cuda", heddle_error());
        return;
    }
    step_prepare_workers(rt);
    capturable_step =
        (heddle_codelet)HEDDLE_CODELET(.name = "step", .cuda = step_codelet.cuda, .flags = HEDDLE_CAPTURABLE);
    uint32_t value = 0, expected = 0;
    heddle_data data = heddle_vector(rt, &value, 1, sizeof value);
    heddle_region *region;
    assert_ok(heddle_record(rt, &region, submit_steps, &data));
    uint64_t launches = 0;
    for (int replay = 0; replay < 8; replay++) {
        launches = heddle_count(rt, HEDDLE_LAUNCHES, HEDDLE_ALL);
        assert_ok(heddle_replay(rt, region, NULL, 0));
        assert_ok(heddle_wait(rt));
        for (uint32_t i = 0; i < RECORDED_STEPS; i++)
            expected = step_result(expected, i);
    }
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_LAUNCHES, HEDDLE_ALL), launches + 1);
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(value, expected);
}
END_TEST

static cl_event gate;
static atomic_bool is_enqueued;

static int gated_fill(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    const uint32_t seven = 7;
    gate = clCreateUserEvent(heddle_opencl_context(rt, heddle_worker_of(call)), NULL);
    cl_int error = clEnqueueFillBuffer(heddle_opencl_queue(call), view.buffer, &seven, sizeof seven,
                                       view.offset, sizeof seven, 1, &gate, NULL);
    if (heddle_int_of(call, 1))
        clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES);
    is_enqueued = true;
    return error;
}

START_TEST(a_terminated_command_fails_its_task)
{
    static const heddle_codelet fill = HEDDLE_CODELET(.name = "fill", .opencl = gated_fill);
    if (!start_with_kind(HEDDLE_OPENCL))
        return;
    uint32_t value = 0;
    heddle_data data = heddle_vector(rt, &value, 1, sizeof value);
    is_enqueued = false;
    HEDDLE_SUBMIT(rt, &fill, heddle_write(data), heddle_int(_i));
    while (!is_enqueued)
        usleep(1000);
    if (!_i) {
        usleep(20000);
        clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES);
    }
    assert_fails(heddle_wait(rt), HEDDLE_DEVICE_FAULT, "fill");
    ck_assert_int_eq(heddle_unregister(rt, data), HEDDLE_SKIPPED);
    heddle_stop(rt);
    clReleaseEvent(gate);
}
END_TEST

static int note_buffer(heddle_call *call)
{
    *(heddle_view *)heddle_pointer_of(call, 1) = heddle_view_of(call, 0);
    return 0;
}

START_TEST(each_replica_is_a_buffer_of_its_own)
{
    static const heddle_codelet note = HEDDLE_CODELET(.name = "note", .opencl = note_buffer);
    enum { COUNT = 20 };
    if (!start_with_kind(HEDDLE_OPENCL))
        return;
    heddle_view views[COUNT];
    for (int i = 0; i < COUNT; i++)
        HEDDLE_SUBMIT(rt, &note, heddle_write(heddle_vector(rt, NULL, 3, 4)), heddle_pointer(&views[i]),
                      heddle_on_worker(1));
    assert_ok(heddle_wait(rt));
    for (int i = 0; i < COUNT; i++) {
        size_t bytes;
        ck_assert_int_eq(clGetMemObjectInfo(views[i].buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL),
                         CL_SUCCESS);
        ck_assert(bytes == 12 && views[i].offset == 0);
        for (int other = 0; other < i; other++)
            ck_assert_ptr_ne(views[i].buffer, views[other].buffer);
    }
    assert_ok(heddle_stop(rt));
}
END_TEST

/* Whichever tile it is given, it takes a slow step on the first, so two that overlap lose one. */
static int step_on_first(heddle_call *call)
{
    return step_enqueue(call, &(step){.buffer = heddle_view_of(call, 0).buffer, .addend = 1, .slow = true});
}

START_TEST(lanes_take_turns_in_the_programs_buffer)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "first", .opencl = step_on_first);
    enum { TILES = 16 };
    if (!start_with_kind(HEDDLE_OPENCL))
        return;
    uint32_t values[TILES] = {0}, expected = 0;
    cl_mem buffer =
        clCreateBuffer(heddle_opencl_context(rt, 1), CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    heddle_data whole = heddle_register(
        rt, heddle_worker_at(rt, 1)->memory,
        (heddle_view){
            .buffer = buffer, .element_size = sizeof *values, .rows = TILES, .cols = 1, .layers = 1});
    assert_ok(heddle_partition(rt, whole, 1, 0, 0));
    for (size_t i = 0; i < TILES; i++) {
        HEDDLE_SUBMIT(rt, &codelet, heddle_update(heddle_tile(rt, whole, i, 0, 0)), heddle_on_worker(1));
        expected = step_result(expected, 1);
    }
    assert_ok(heddle_wait(rt));
    heddle_view view;
    assert_ok(heddle_acquire(rt, heddle_read(whole), &view));
    ck_assert_uint_eq(*(uint32_t *)view.ptr, expected);
    assert_ok(heddle_stop(rt));
    clReleaseMemObject(buffer);
}
END_TEST

static int check_handles(heddle_call *call)
{
    int worker = heddle_worker_of(call), kind = heddle_worker_at(rt, worker)->kind;
    bool cuda = kind == HEDDLE_CUDA, opencl = kind == HEDDLE_OPENCL;
    bool right = heddle_cuda_lane(rt, worker, heddle_lane_of(call)) == heddle_cuda_stream(call) &&
                 !!heddle_cuda_stream(call) == cuda && !!heddle_cuda_context(rt, worker) == cuda &&
                 (heddle_cuda_device(rt, worker) >= 0) == cuda && !!heddle_cuda_status(call) == cuda &&
                 !!heddle_opencl_queue(call) == opencl && !!heddle_opencl_context(rt, worker) == opencl &&
                 !!heddle_opencl_device(rt, worker) == opencl && !!heddle_opencl_status(call) == opencl;
    return right ? 0 : heddle_fail(HEDDLE_FAILED, "worker %d has the handles of another kind", worker);
}

START_TEST(a_body_gets_the_handles_of_its_own_api_only)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(.name = "handles", .cpu = check_handles,
                                                         .cuda = check_handles, .opencl = check_handles);
    if (!start_with_kind(_i))
        return;
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        HEDDLE_SUBMIT(rt, &codelet, heddle_on_worker(worker));
    ck_assert(!heddle_cuda_context(rt, 99) && !heddle_opencl_context(rt, -1) && !heddle_cuda_stream(NULL));
    assert_ok(heddle_stop(rt));
}
END_TEST

START_TEST(a_missing_api_is_explained)
{
    setenv("OCL_ICD_VENDORS", "/no/such/folder/", 1);
    unsetenv("OCL_ICD_FILENAMES");
    assert_fails(try_start("opencl=1"), HEDDLE_NO_WORKER, "no OpenCL platform");
    assert_ok(try_start(""));
    assert_mentions(reason_for_skipping(rt, "OpenCL"), "no OpenCL platform");
    ck_assert(workers_of_kind(HEDDLE_CUDA) > 0 || reason_for_skipping(rt, "CUDA")[0]);
    uint32_t value = 0;
    HEDDLE_SUBMIT(rt, &step_codelet, heddle_update(heddle_vector(rt, &value, 1, sizeof value)), heddle_int(6),
                  heddle_on_kind(HEDDLE_CPU));
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(value, 6);
}
END_TEST

START_TEST(the_cpu_is_no_opencl_device_unless_asked_for)
{
    struct sigaction before, after;
    unsetenv("POCL_SIGFPE_HANDLER");
    sigaction(SIGFPE, NULL, &before);
    assert_ok(try_start(""));
    sigaction(SIGFPE, NULL, &after);
    ck_assert(before.sa_handler == after.sa_handler);
    for (int worker = 1; worker < heddle_worker_count(rt); worker++)
        ck_assert(!(heddle_worker_at(rt, worker)->features & HEDDLE_ON_HOST_CORES));
    const char *reason = reason_for_skipping(rt, "Portable Computing Language");
    if (reason[0])
        assert_mentions(reason, "opencl=1");
    ck_assert(!hd_opencl_has_only_pocl() || (reason[0] && !dlopen("libpocl.so.2", RTLD_LAZY | RTLD_NOLOAD)));
    assert_ok(heddle_stop(rt));
}
END_TEST

START_TEST(a_card_under_both_apis_is_used_once)
{
    test_rig *cuda = test_rig_create((test_config){.bus = "slot"});
    test_rig *opencl = test_rig_create((test_config){.bus = "slot", .devices = 2, .kind = HEDDLE_OPENCL});
    const hd_driver *drivers[] = {test_rig_driver(cuda), test_rig_driver(opencl), NULL};
    const heddle_setup setup = HEDDLE_SETUP(.options = _i ? "cpus=1 cuda=0" : "cpus=1");
    assert_ok(hd_start_with_drivers(&rt, &setup, drivers));
    ck_assert_int_eq(workers_of_kind(HEDDLE_CUDA), _i ? 0 : 1);
    ck_assert_int_eq(workers_of_kind(HEDDLE_OPENCL), _i ? 2 : 1);
    ck_assert_str_ne(reason_for_skipping(rt, "test0"), "");
    assert_ok(heddle_stop(rt));
    ck_assert_uint_eq(test_rig_destroy(cuda) + test_rig_destroy(opencl), 0);
}
END_TEST

START_TEST(a_real_card_has_one_bus_id_under_both_apis)
{
    assert_ok(try_start(""));
    for (int worker = 0; worker < heddle_worker_count(rt); worker++) {
        const heddle_worker_info *info = heddle_worker_at(rt, worker);
        bool nvidia_by_opencl = info->kind == HEDDLE_OPENCL && strstr(info->name, "NVIDIA");
        ck_assert(!nvidia_by_opencl || workers_of_kind(HEDDLE_CUDA) == 0);
    }
    if (workers_of_kind(HEDDLE_CUDA) == 0)
        skip_without("cuda", reason_for_skipping(rt, "CUDA"));
    assert_ok(heddle_stop(rt));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("installed drivers");
    for (int kind = HEDDLE_CUDA; kind <= HEDDLE_OPENCL; kind++) {
        TCase *tests = tcase_create(kind == HEDDLE_CUDA ? "cuda" : "opencl");
        tcase_add_checked_fixture(tests, NULL, step_release_all);
        tcase_add_loop_test(tests, chains_wander_over_all_workers, kind, kind + 1);
        tcase_add_loop_test(tests, a_status_word_fails_its_task_and_skips_the_next, kind, kind + 1);
        tcase_add_loop_test(tests, a_body_gets_the_handles_of_its_own_api_only, kind, kind + 1);
        if (kind == HEDDLE_CUDA)
            tcase_add_test(tests, a_replayed_region_becomes_a_cuda_graph);
        suite_add_tcase(suite, tests);
    }
    TCase *tests = tcase_create("queues");
    tcase_add_checked_fixture(tests, NULL, step_release_all);
    tcase_add_test(tests, each_replica_is_a_buffer_of_its_own);
    tcase_add_test(tests, lanes_take_turns_in_the_programs_buffer);
    suite_add_tcase(suite, tests);
    tests = tcase_create("termination");
    tcase_add_checked_fixture(tests, NULL, step_release_all);
    tcase_add_loop_test(tests, a_terminated_command_fails_its_task, 0, 2);
    suite_add_tcase(suite, tests);
    tests = tcase_create("discovery");
    tcase_add_test(tests, a_missing_api_is_explained);
    tcase_add_test(tests, the_cpu_is_no_opencl_device_unless_asked_for);
    tcase_add_loop_test(tests, a_card_under_both_apis_is_used_once, 0, 2);
    tcase_add_test(tests, a_real_card_has_one_bus_id_under_both_apis);
    suite_add_tcase(suite, tests);
    return suite;
}
