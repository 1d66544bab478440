/* Filters and plans, on whatever workers TEST_DEVICE gives. */
#include "fixture.h"

START_TEST(shadows_overlap_and_uneven_parts_cover_the_whole)
{
    int64_t home[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, sums[3] = {0};
    START();
    starpu_data_handle_t x = integers(false, home, 9, 1, 9), out = integers(false, sums, 3, 1, 3);
    starpu_data_partition(
        x, &(struct starpu_data_filter){starpu_matrix_filter_block_shadow, 3, .filter_arg_ptr = (void *)1});
    starpu_data_partition(
        out, &(struct starpu_data_filter){.filter_func = starpu_matrix_filter_block, 5}); /* two are empty */
    for (unsigned i = 0; i < 5; i++)
        INSERT(&add, STARPU_RW, starpu_data_get_child(out, i), STARPU_R,
               starpu_data_get_sub_data(x, 1, i % 3), ON_DEVICE);
    starpu_data_unpartition(out, STARPU_MAIN_RAM);
    ck_assert(sums[0] == 1 + 2 + 3 + 4 + 5 && sums[1] == 4 + 5 + 6 + 7 && sums[2] == 6 + 7 + 8 + 9);
    starpu_data_unpartition(x, STARPU_MAIN_RAM);
    starpu_data_unregister(x);
    starpu_data_unregister(out);
    starpu_shutdown();
}
END_TEST

START_TEST(a_plane_can_be_picked_from_an_array_of_five_dimensions)
{
    int64_t home[2 * 3 * 2 * 2 * 2] = {0};
    starpu_data_handle_t x;
    START();
    starpu_ndim_data_register(&x, STARPU_MAIN_RAM, (uintptr_t)home, (uint32_t[]){1, 2, 6, 12, 24},
                              (uint32_t[]){2, 3, 2, 2, 2}, 5, sizeof *home);
    struct starpu_data_filter pick = {starpu_ndim_filter_pick_ndim, 1, .filter_arg = 1,
                                      .filter_arg_ptr = (void *)1};
    struct starpu_data_filter last = {starpu_ndim_filter_3d_pick_matrix,        1, NULL,
                                      starpu_ndim_filter_pick_matrix_child_ops, 1, NULL};
    starpu_data_map_filters(x, 3, &pick, &pick, &last);
    INSERT(&set, STARPU_W, starpu_data_get_sub_data(x, 3, 0, 0, 0), VALUE(int, 7), ON_DEVICE);
    starpu_data_unpartition(x, STARPU_MAIN_RAM);
    starpu_data_unregister(x);
    for (int i = 0; i < 48; i++)
        ck_assert_int_eq(home[i], i % 24 / 2 == 1 + 3 ? 7 : 0);
    starpu_shutdown();
}
END_TEST

START_TEST(children_that_were_never_written_are_initialised)
{
    int64_t sum = 0;
    starpu_data_handle_t children[2];
    START();
    starpu_data_handle_t x = integers(false, NULL, 4, 1, 4), total = integers(false, &sum, 1, 1, 1);
    starpu_data_partition_plan(x, &(struct starpu_data_filter){.filter_func = starpu_matrix_filter_block, 2},
                               children);
    INSERT(&set, STARPU_W, children[0], VALUE(int, 5), ON_DEVICE);
    if (_i) {
        starpu_data_set_reduction_methods(x, NULL, &zero);
        INSERT(&add, STARPU_RW, children[1], VALUE(int, 1));
        INSERT(&add, STARPU_RW, total, STARPU_R, x);
        ck_assert_int_eq(first_of(total), 12);
    }
    starpu_data_partition_clean(x, 2, children);
    ck_assert_int_eq(first_of(x), 5);
    starpu_data_unregister(x);
    starpu_data_unregister(total);
    starpu_shutdown();
}
END_TEST

static void set_seven(void **buffers, void *unused)
{
    tile t = tile_of(buffers[0]);
    (void)unused;
    for (uint32_t i = 0; i < t.rows * t.cols; i++)
        ((int64_t *)(t.base + t.offset))[i % t.rows + i / t.rows * t.ld] = 7;
}

START_TEST(what_one_plan_left_unwritten_is_initialised_for_the_others)
{
    static struct starpu_codelet seven = {.cpu_funcs = {set_seven}, .nbuffers = 1, .modes = {STARPU_W}};
    int64_t sum = 0;
    starpu_data_handle_t rows[2], cols[2];
    START();
    starpu_data_handle_t x = integers(_i % 2, NULL, 2, 2, 2), total = integers(false, &sum, 1, 1, 1);
    plan_halves(x, _i % 2, 0, rows);
    plan_halves(x, _i % 2, 1, cols);
    starpu_data_set_reduction_methods(x, &combine, &seven);
    INSERT(&set, STARPU_W, rows[0], VALUE(int, 1));
    if (_i / 2)
        INSERT(&set, STARPU_W, cols[0], VALUE(int, 100));
    INSERT(&add, STARPU_RW, total, STARPU_R, x);
    ck_assert_int_eq(first_of(total), _i / 2 ? 208 : 16);
    starpu_data_unregister(x);
    starpu_data_unregister(total);
    starpu_shutdown();
}
END_TEST

START_TEST(a_parent_and_its_plans_may_be_read_at_once)
{
    int64_t home[] = {1, 2, 4, 8}, sum = 0;
    starpu_data_handle_t rows[2], cols[2];
    START();
    starpu_data_handle_t x = integers(_i, home, 2, 2, 2), total = integers(false, &sum, 1, 1, 1);
    plan_halves(x, _i, 0, rows);
    plan_halves(x, _i, 1, cols);
    INSERT(&add, STARPU_RW, rows[1], VALUE(int, 10), ON_DEVICE);
    starpu_data_acquire(rows[0], STARPU_R);
    INSERT(&add, STARPU_RW, total, STARPU_R, rows[1], STARPU_R, cols[1], STARPU_R, x, ON_DEVICE);
    ck_assert_int_eq(first_of(total), 30 + 22 + 35);
    starpu_data_release(rows[0]);
    starpu_data_unregister(x);
    starpu_data_unregister(total);
    starpu_shutdown();
}
END_TEST

static void nothing(void **buffers, void *arg)
{
    (void)buffers, (void)arg;
}

START_TEST(a_sparse_matrix_is_cut_by_rows_and_copied_through_a_device)
{
    struct starpu_codelet touch = {.cpu_funcs = {nothing},
                                   .cuda_funcs = {nothing},
                                   .opencl_funcs = {nothing},
                                   .nbuffers = 1,
                                   .modes = {STARPU_RW}};
    double values[] = {1, 2, 3, 4};
    uint32_t columns[] = {0, 2, 1, 2}, rows[] = {1, 3, 4, 5};
    starpu_data_handle_t a, copy;
    START();
    starpu_csr_data_register(&a, STARPU_MAIN_RAM, 4, 3, (uintptr_t)values, columns, rows, 1, sizeof *values);
    starpu_data_partition(a,
                          &(struct starpu_data_filter){.filter_func = starpu_csr_filter_vertical_block, 3});
    INSERT(&touch, STARPU_RW, starpu_data_get_child(a, 1), ON_DEVICE);
    starpu_data_dup_ro(&copy, starpu_data_get_child(a, 1), 1);
    starpu_data_acquire(copy, STARPU_R);
    ck_assert(starpu_csr_get_nnz(copy) == 1 && *(double *)starpu_csr_get_local_nzval(copy) == 3 &&
              *starpu_csr_get_local_colind(copy) == 1 &&
              *starpu_csr_get_local_rowptr(copy) == starpu_csr_get_firstentry(copy));
    starpu_data_release(copy);
    starpu_data_unregister(copy);
    starpu_data_unpartition(a, STARPU_MAIN_RAM);
    starpu_data_unregister(a);
    starpu_shutdown();
}
END_TEST

static struct starpu_opencl_program program;

static void twice_opencl(void **buffers, void *arg)
{
    cl_kernel kernel;
    cl_command_queue queue;
    cl_int error = starpu_opencl_load_kernel(&kernel, &queue, &program, "twice",
                                             starpu_worker_get_devid(starpu_worker_get_id()));
    size_t length = STARPU_VECTOR_GET_NX(buffers[0]);
    (void)arg;
    STARPU_ASSERT(!error && starpu_opencl_set_kernel_args(&error, &kernel, sizeof(cl_mem),
                                                          &STARPU_VECTOR_GET_DEV_HANDLE(buffers[0]), 0) == 1);
    STARPU_ASSERT(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &length, NULL, 0, NULL, NULL));
    starpu_opencl_release_kernel(kernel);
}

START_TEST(an_opencl_kernel_may_ignore_a_childs_offset)
{
    struct starpu_codelet twice = {.opencl_funcs = {twice_opencl},
                                   .opencl_flags = {STARPU_OPENCL_ASYNC},
                                   .nbuffers = 1,
                                   .modes = {STARPU_RW}};
    int home[] = {1, 2, 3, 4};
    starpu_data_handle_t x;
    START();
    if (starpu_opencl_worker_get_count()) {
        ck_assert(!starpu_opencl_load_opencl_from_string(
            "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }", &program, NULL));
        starpu_vector_data_register(&x, STARPU_MAIN_RAM, (uintptr_t)home, 4, sizeof *home);
        INSERT(&twice, STARPU_RW, x);
        starpu_data_partition(x, &(struct starpu_data_filter){.filter_func = starpu_vector_filter_block, 2});
        INSERT(&twice, STARPU_RW, starpu_data_get_child(x, 1));
        starpu_data_unpartition(x, STARPU_MAIN_RAM);
        starpu_data_unregister(x);
        starpu_opencl_unload_opencl(&program);
        ck_assert(home[0] == 2 && home[1] == 4 && home[2] == 12 && home[3] == 16);
    }
    starpu_shutdown();
}
END_TEST

DEFINE_SUITE("starpu-filters", ONCE(shadows_overlap_and_uneven_parts_cover_the_whole),
             ONCE(a_plane_can_be_picked_from_an_array_of_five_dimensions),
             TIMES(children_that_were_never_written_are_initialised, 2),
             TIMES(what_one_plan_left_unwritten_is_initialised_for_the_others, 4),
             TIMES(a_parent_and_its_plans_may_be_read_at_once, 2),
             ONCE(a_sparse_matrix_is_cut_by_rows_and_copied_through_a_device),
             ONCE(an_opencl_kernel_may_ignore_a_childs_offset))
