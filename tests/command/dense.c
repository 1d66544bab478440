/* `heddle run cholesky`, `gemm` and `lu`, as a user runs them. */
#include "kinds.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define GENERAL "%%MatrixMarket matrix array real general\n"

static const char *const apps[] = {"cholesky", "gemm", "lu"};

/* The log-determinants are LAPACK's. */
static const struct {
    const char *app, *file, *flags;
    double logdet;
} known[] = {
    {"cholesky", "matrices/bcsstk13.mtx", "--tile 128 --device-memory 2MiB", 38330.0446165},
    {"cholesky", "matrices/LFAT5.mtx", "--tile 3", 73.5327761433},
    {"multifrontal", "matrices/bcsstk13.mtx", "--device-memory 4MiB", 38330.0446165},
    {"multifrontal", "matrices/LFAT5.mtx", "--tile 3", 73.5327761433},
    {"lu", "matrices/bcsstk13.mtx", "--tile 128", 38330.0446165},
    {"lu", "matrices/LFAT5.mtx", "--tile 8", 73.5327761433},
    {"lu", "matrices/west0067.mtx", "--tile 8", -10.1081695801},
};
enum { KNOWN = sizeof known / sizeof *known };

START_TEST(published_matrices_give_their_log_determinants)
{
    int kind = _i / KNOWN, i = _i % KNOWN;
    char *path = shared_file(known[i].file) ? realpath(shared_file(known[i].file), NULL) : NULL;
    if (path && can_use(kind)) {
        outcome run =
            run_heddle("run %s '%s' %s %s --json", known[i].app, path, known[i].flags, kinds[kind].flags);
        assert_right(run);
        ck_assert_double_eq_tol(number_at(run, "logdet"), known[i].logdet, 1e-11 * fabs(known[i].logdet));
        ck_assert_double_gt(number_at(run, kinds[kind].tasks), 0);
    }
    free(path);
}
END_TEST

/* The second difference matrix has the determinant n + 1. */
START_TEST(the_determinant_is_right_at_any_order_and_tile)
{
    static const int shapes[][2] = {{1, 1}, {2, 1}, {7, 3}, {33, 32}, {50, 1000}, {301, 150}};
    int kind = _i;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes && can_use(kind); i++) {
        int order = shapes[i][0];
        char text[16384];
        int length = snprintf(text, sizeof text,
                              "%%%%MatrixMarket matrix coordinate integer symmetric\n%d %d %d\n1 1 2\n",
                              order, order, 2 * order - 1);
        for (int row = 2; row <= order; row++)
            length += snprintf(text + length, sizeof text - (size_t)length, "%d %d -1\n%d %d 2\n", row,
                               row - 1, row, row);
        write_scratch_file("a.mtx", text);
        outcome run =
            run_heddle("run %s a.mtx --tile %d %s --json", apps[0], shapes[i][1], kinds[kind].flags);
        assert_right(run);
        ck_assert_double_eq_tol(number_at(run, "logdet"), log(order + 1), 1e-10);
        run = run_heddle("run lu - --tile %d %s --json <a.mtx", shapes[i][1], kinds[kind].flags);
        assert_right(run);
        ck_assert_double_eq_tol(number_at(run, "logdet"), log(order + 1), 1e-10);
    }
}
END_TEST

START_TEST(generated_problems_with_ragged_tiles_are_right)
{
    static const double tasks[] = {20, 64, 33};
    int kind = _i / 3, app = _i % 3;
    if (!can_use(kind))
        return;
    outcome run =
        run_heddle("run %s --size 450 --tile 137 --repeat 2 %s --json", apps[app], kinds[kind].flags);
    assert_right(run);
    ck_assert_double_eq(number_at(run, kinds[kind].tasks), tasks[app]);
    ck_assert_uint_eq(json_array_size(value_at(run, "runs")), 2);
    ck_assert_double_gt(number_at(run, "gflops"), 0);
    /* Each repetition starts and ends on the host. */
    if (kind != HEDDLE_CPU)
        ck_assert_double_ge(number_at(run, "bytes_moved"), 450 * 450 * 8);
}
END_TEST

START_TEST(two_opencl_devices_and_the_cpu_share_the_work)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    if (!can_use(HEDDLE_OPENCL) || !has_devices("--opencl 2"))
        return;
    outcome run = run_heddle(
        "run %s --size 600 --tile 64 --cpus 1 --cuda 0 --opencl 2 --policy random --json", apps[_i]);
    assert_right(run);
    ck_assert_double_gt(number_at(run, "tasks.cpu"), 0);
    ck_assert_double_gt(number_at(run, "tasks.opencl"), 0);
}
END_TEST

START_TEST(a_small_device_memory_evicts)
{
    outcome run = run_heddle(
        "run %s --size 400 --tile 40 --simulate gpu=2 --bodies --device-memory 400KiB --json", apps[_i]);
    assert_right(run);
    ck_assert_double_gt(number_at(run, "evictions"), 0);
}
END_TEST

START_TEST(a_matrix_with_no_factors_exits_with_1)
{
    if (!can_use(_i))
        return;
    write_scratch_file("indefinite.mtx", GENERAL "3 3\n1\n0\n0\n0\n1\n2\n0\n2\n1\n");
    outcome run = run_heddle("run cholesky indefinite.mtx --tile 1 %s", kinds[_i].flags);
    assert_exit(run, 1);
    assert_mentions(run.err, "not positive definite");
    write_scratch_file("exactly.mtx", GENERAL "3 3\n1\n2\n4\n2\n4\n8\n1\n0\n1\n");
    write_scratch_file("nearly.mtx", GENERAL "3 3\n.1\n.4\n.7\n.2\n.5\n.8\n.3\n.6\n.9\n");
    for (int i = 0; i < 2; i++) {
        run = run_heddle("run lu %s.mtx --tile 2 %s --json", i ? "nearly" : "exactly", kinds[_i].flags);
        assert_exit(run, 1);
        assert_mentions(text_at(run, "error"), "singular");
    }
}
END_TEST

/* Each pivot is in the next row, so a panel's exchanges make one long cycle. */
START_TEST(rows_that_move_in_a_cycle_are_followed)
{
    if (!can_use(_i))
        return;
    assert_right(
        run_shell("awk 'BEGIN { n = 70; print \"%%%%MatrixMarket matrix array real general\"; print n, n;"
                  "for (j = 1; j <= n; j++) for (i = 1; i <= n; i++) print (i == j + 1 ? 50 : i <= j ? 1 + i "
                  "* j %% 3 : 0) }'"
                  "| \"$HEDDLE\" run lu - --tile 16 %s --json",
                  kinds[_i].flags));
}
END_TEST

START_TEST(bad_scaling_is_not_taken_for_singularity)
{
    write_scratch_file("a.mtx", GENERAL "2 2\n1\n1e-30\n1\n2e-30\n");
    outcome run = run_heddle("run lu a.mtx --json");
    assert_right(run);
    ck_assert_double_eq_tol(number_at(run, "logdet"), log(1e-30), 1e-12);
}
END_TEST

/* Partial pivoting doubles the last column of Wilkinson's matrix at every step, and so loses the answer. */
START_TEST(a_wrong_answer_fails_the_check)
{
    outcome run = run_shell(
        "awk 'BEGIN { n = 80; print \"%%%%MatrixMarket matrix array real general\"; print n, n;"
        "for (j = 1; j <= n; j++) for (i = 1; i <= n; i++) print (j == n || i == j) ? 1 : -(i > j) }'"
        "| \"$HEDDLE\" run lu - --tile 16 " CPU_ONLY " --json");
    assert_exit(run, 1);
    ck_assert_double_gt(number_at(run, "residual"), 1e-6);
    assert_mentions(text_at(run, "error"), "the check failed");
}
END_TEST

START_TEST(an_unfit_file_exits_with_2_and_names_the_line)
{
    write_scratch_file("a.mtx", GENERAL "2 2\n1\n2\n3\n9\n");
    outcome run = run_heddle("run cholesky a.mtx");
    assert_exit(run, 2);
    assert_mentions(run.err, "a.mtx, line 4: the matrix is not symmetric");
    write_scratch_file("a.mtx",
                       "%%MatrixMarket matrix coordinate real symmetric\n%\n9000000 9000000 1\n1 1 1\n");
    run = run_heddle("run cholesky a.mtx");
    assert_exit(run, 2);
    assert_mentions(run.err, "a.mtx, line 3: a matrix of order 9000000 is too large for memory");
}
END_TEST

START_TEST(a_host_cap_bounds_the_memory)
{
    static const int sizes[] = {4000, 1700, 2900}; /* each over 64 MiB */
    const char *flags = CPU_ONLY " --cpus 2 --tile 128 --host-memory 16MiB --spill . --json";
    long least = run_heddle("run %s --size 1 %s", apps[_i], flags).peak_kib;
    outcome run = run_heddle("run %s --size %d %s", apps[_i], sizes[_i], flags);
    assert_right(run);
    if (!SANITIZED)
        ck_assert_int_lt(run.peak_kib - least, (16 + 24) * 1024L);
}
END_TEST

START_TEST(more_workers_than_openblas_has_buffers)
{
    assert_right(run_heddle("run gemm --size 1500 --tile 100 --cpus 256 " CPU_ONLY " --json"));
}
END_TEST

START_TEST(a_simulation_predicts_without_touching_the_data)
{
    const char *flags = "--size 65536 --tile 8192 --models off --json --simulate";
    outcome run = run_heddle("run %s %s cpu=1", apps[_i], flags);
    assert_exit(run, 0);
    ck_assert(json_is_null(value_at(run, "residual")));
    ck_assert_int_lt(run.peak_kib, 1 << 20);
    double alone = number_at(run, "seconds");
    ck_assert_double_gt(alone, 100);
    ck_assert_double_lt(number_at(run_heddle("run %s %s cpu=4", apps[_i], flags), "seconds"), alone / 2);
}
END_TEST

DEFINE_SUITE("dense", TIMES(published_matrices_give_their_log_determinants, HEDDLE_KINDS *KNOWN),
             TIMES(the_determinant_is_right_at_any_order_and_tile, HEDDLE_KINDS),
             TIMES(generated_problems_with_ragged_tiles_are_right, HEDDLE_KINDS * 3),
             TIMES(two_opencl_devices_and_the_cpu_share_the_work, 3), TIMES(a_small_device_memory_evicts, 3),
             TIMES(a_matrix_with_no_factors_exits_with_1, HEDDLE_KINDS),
             TIMES(rows_that_move_in_a_cycle_are_followed, HEDDLE_KINDS),
             ONCE(bad_scaling_is_not_taken_for_singularity), ONCE(a_wrong_answer_fails_the_check),
             ONCE(an_unfit_file_exits_with_2_and_names_the_line), TIMES(a_host_cap_bounds_the_memory, 3),
             ONCE(more_workers_than_openblas_has_buffers),
             TIMES(a_simulation_predicts_without_touching_the_data, 3))
