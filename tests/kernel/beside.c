/* Heddle beside a program's own CUDA or OpenCL code, and the choice of devices. */
#include "workers.h"

#include <heddle/cuda.h>
#include <heddle/opencl.h>
#include <stdio.h>

#include "cuda/api.h"

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(negate, (__global int *x, long x_ld), { x[get_global_id(0) + get_global_id(1) * x_ld] *= -1; })

/* The program holds an array, and registers a padded matrix from the middle of it. */
enum { ALL = 64, FIRST = 5, ROWS = 3, COLS = 4, LD = 7 };

static void fill(int values[ALL])
{
    for (int i = 0; i < ALL; i++)
        values[i] = i;
}

/* Negates it three times, on the device, the host and the device, and gives it back. */
static void negate_in_place(int worker, heddle_view home)
{
    home.element_size = sizeof(int), home.rows = ROWS, home.cols = COLS, home.layers = 1, home.ld = LD;
    heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(negate));
    heddle_data data = heddle_register(rt, heddle_worker_at(rt, worker)->memory, home);
    assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(worker)));
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_BYTES_RECEIVED, HEDDLE_ALL), 0);
    assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(worker)));
    assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(0)));
    assert_ok(heddle_unregister(rt, data));
}

static void check_negated(const int values[ALL])
{
    for (int i = 0; i < ALL; i++) {
        bool inside = i >= FIRST && (i - FIRST) % LD < ROWS && (i - FIRST) / LD < COLS;
        ck_assert_int_eq(values[i], inside ? -i : i);
    }
}

/* Acquires a vector of the host's on the device, for the program to read and then overwrite there. */
static heddle_data acquire_on(int worker, int values[ALL], heddle_view *view)
{
    fill(values);
    heddle_data data = heddle_vector(rt, values, ALL, sizeof *values);
    assert_ok(heddle_acquire_in(rt, heddle_update(data), heddle_worker_at(rt, worker)->memory, view));
    return data;
}

static void give_back(heddle_data data, const int values[ALL], const int seen[ALL])
{
    assert_ok(heddle_release(rt, data));
    assert_ok(heddle_unregister(rt, data));
    ck_assert_int_eq(seen[ALL - 1], ALL - 1);
    check_negated(values);
}

START_TEST(opencl_buffers_pass_both_ways)
{
    int worker = worker_of_kind(HEDDLE_OPENCL), own[ALL], values[ALL], seen[ALL];
    if (worker < 0)
        return;
    cl_context context = heddle_opencl_context(rt, worker);
    cl_command_queue queue = clCreateCommandQueue(context, heddle_opencl_device(rt, worker), 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof own, NULL, NULL);
    fill(own);
    ck_assert_int_eq(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof own, own, 0, NULL, NULL), 0);
    ck_assert_int_eq(clFinish(queue), 0);
    negate_in_place(worker, (heddle_view){.buffer = buffer, .offset = FIRST * sizeof(int)});
    ck_assert_int_eq(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof own, own, 0, NULL, NULL), 0);
    check_negated(own);

    heddle_view view;
    heddle_data data = acquire_on(worker, values, &view);
    ck_assert_int_eq(
        clEnqueueReadBuffer(queue, view.buffer, CL_TRUE, view.offset, sizeof seen, seen, 0, NULL, NULL), 0);
    ck_assert_int_eq(
        clEnqueueCopyBuffer(queue, buffer, view.buffer, 0, view.offset, sizeof own, 0, NULL, NULL), 0);
    ck_assert_int_eq(clFinish(queue), 0);
    give_back(data, values, seen);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
}
END_TEST

static void cuda_copy(void *to, const void *from)
{
    ck_assert_uint_eq(hd_cu.MemcpyAsync((uintptr_t)to, (uintptr_t)from, ALL * sizeof(int), NULL), 0);
    ck_assert_uint_eq(hd_cu.StreamSynchronize(NULL), 0);
}

START_TEST(cuda_pointers_pass_both_ways)
{
    int worker = worker_of_kind(HEDDLE_CUDA), own[ALL], values[ALL], seen[ALL];
    if (worker < 0)
        return;
    hd_cu_pointer address;
    ck_assert_uint_eq(hd_cu.CtxSetCurrent(heddle_cuda_context(rt, worker)), 0);
    ck_assert_uint_eq(hd_cu.MemAlloc(&address, sizeof own), 0);
    int *array = (int *)(uintptr_t)address;
    fill(own);
    cuda_copy(array, own);
    negate_in_place(worker, (heddle_view){.ptr = array + FIRST});
    cuda_copy(own, array);
    check_negated(own);

    heddle_view view;
    heddle_data data = acquire_on(worker, values, &view);
    cuda_copy(seen, view.ptr);
    cuda_copy(view.ptr, array);
    give_back(data, values, seen);
    ck_assert_uint_eq(hd_cu.MemFree(address), 0);
}
END_TEST

static double refuse_all(const heddle_worker_info *device, void *asked)
{
    *(int *)asked += device->name != NULL;
    return -1;
}

static double accept_all(const heddle_worker_info *device, void *asked)
{
    return -refuse_all(device, asked);
}

/* How many devices a start gives with these options and the count of one kind at 1. */
static int devices_with(int kind, const char *more, double (*score)(const heddle_worker_info *, void *))
{
    char options[512];
    snprintf(options, sizeof options, "env=off cpus=1 models=off cuda=%d opencl=%d %s", kind == HEDDLE_CUDA,
             kind == HEDDLE_OPENCL, more);
    int asked = 0, count = 0;
    heddle_runtime *other;
    int status = heddle_start_with(
        &other, &(heddle_setup)HEDDLE_SETUP(.options = options, .score = score, .user = &asked));
    ck_assert_msg(!status || status == HEDDLE_NO_WORKER || status == HEDDLE_BAD_OPTION, "%s", heddle_error());
    if (!status) {
        count = heddle_worker_count(other) - 1;
        assert_ok(heddle_stop(other));
    }
    ck_assert(!score || asked > 0);
    return count;
}

START_TEST(devices_are_chosen_by_name_capability_or_score)
{
    int worker = worker_of_kind(_i);
    if (worker < 0)
        return;
    const heddle_worker_info *device = heddle_worker_at(rt, worker);
    char by_name[256];
    snprintf(by_name, sizeof by_name, "devices='%s'", device->name + strlen(device->name) / 2);
    ck_assert_int_eq(devices_with(_i, by_name, NULL), 1);
    ck_assert_int_eq(devices_with(_i, "devices=abacus", NULL), 0);
    ck_assert_int_eq(devices_with(_i, "", accept_all), 1);
    ck_assert_int_eq(devices_with(_i, "", refuse_all), 0);
    const char *const needs[] = {"fp64", "subgroups", "spirv", "atomics64"};
    for (int bit = 0; bit < 4; bit++) {
        char options[320];
        snprintf(options, sizeof options, "%s require=%s", by_name, needs[bit]);
        ck_assert_int_eq(devices_with(_i, options, NULL), device->features >> bit & 1);
    }
    ck_assert(device->warp_width > 0 && device->local_memory >= 16384 && device->max_group_items >= 256);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernels beside other code");
    TCase *tests = case_on_workers(suite, "beside");
    tcase_add_test(tests, opencl_buffers_pass_both_ways);
    tcase_add_test(tests, cuda_pointers_pass_both_ways);
    tcase_add_loop_test(tests, devices_are_chosen_by_name_capability_or_score, HEDDLE_CUDA, HEDDLE_KINDS);
    return suite;
}
