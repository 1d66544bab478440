/* --rhs and --solution. overwrite.c has the outputs that would destroy an input. */
#include "kinds.h"

#include <math.h>
#include <stdlib.h>

#define ARRAY "%%MatrixMarket matrix array real general\n"
#define COORDINATE "%%MatrixMarket matrix coordinate real general\n"
#define FLAGS " --rhs b.mtx --solution x.mtx --json "

static const char *const solvers[] = {"cholesky", "lu", "multifrontal", "cg"};
enum { SOLVERS = sizeof solvers / sizeof *solvers };

static void write_system(const char *rhs)
{
    write_scratch_file("a.mtx", "%%MatrixMarket matrix array real symmetric\n3 3\n4\n2\n2\n5\n3\n6\n");
    write_scratch_file("b.mtx", rhs);
}

/* Each column is held to its own scale. */
static void assert_solution(int rows, int cols, const double *expected)
{
    const char *text = run_shell("cat x.mtx").out;
    ck_assert_int_eq(strncmp(text, ARRAY, strlen(ARRAY)), 0);
    char *next;
    ck_assert_int_eq(strtol(text + strlen(ARRAY), &next, 10), rows);
    ck_assert_int_eq(strtol(next, &next, 10), cols);
    for (int j = 0; j < cols; j++, expected += rows)
        for (int i = 0; i < rows; i++) {
            double found = strtod(next, &next);
            ck_assert_msg(fabs(found - expected[i]) <= 1e-12 * fabs(expected[0]), "(%d, %d) is %.17g", i, j,
                          found);
        }
    ck_assert_str_eq(next, "\n");
}

START_TEST(several_sides_of_any_scale_are_solved)
{
    int kind = _i / SOLVERS;
    if (!can_use(kind))
        return;
    write_system(ARRAY "3 4\n14\n21\n26\n0\n0\n0\n2e-200\n-1e-200\n-4e-200\n4e200\n2e200\n2e200\n");
    assert_right(
        run_heddle("run %s a.mtx --tile 2 --repeat 2" FLAGS "%s", solvers[_i % SOLVERS], kinds[kind].flags));
    assert_solution(3, 4, (double[]){1, 2, 3, 0, 0, 0, 1e-200, 0, -1e-200, 1e200, 0, 0});
}
END_TEST

START_TEST(a_side_may_be_sparse_symmetric_packed_or_piped)
{
    write_system("%%matrixmarket MATRIX coordinate integer general\r\n% b\r\n\r\n3 1 3\r\n3 1 26\r\n1 1 "
                 "14\r\n2 1 21\r\n");
    assert_right(run_shell("gzip <b.mtx | \"$HEDDLE\" run %s a.mtx --rhs - --solution x.mtx --json " CPU_ONLY,
                           solvers[_i]));
    assert_solution(3, 1, (double[]){1, 2, 3});
    assert_right(run_heddle("run %s a.mtx --rhs a.mtx --json " CPU_ONLY, solvers[_i]));
}
END_TEST

START_TEST(a_generated_matrix_takes_sides_too)
{
    write_scratch_file("b.mtx", COORDINATE "700 2 3\n1 1 1\n700 1 -2\n350 2 1\n");
    outcome run =
        run_heddle("run %s --size 700 --tile 48 --host-memory 2MiB --spill ." FLAGS CPU_ONLY, solvers[_i]);
    assert_right(run);
    ck_assert_str_eq(run_shell("wc -l <x.mtx").out, "1402\n");
}
END_TEST

START_TEST(lu_exchanges_the_rows_of_every_side)
{
    write_scratch_file("a.mtx", ARRAY "3 3\n0\n1\n4\n2\n0\n1\n1\n3\n0\n");
    write_scratch_file("b.mtx", ARRAY "3 2\n7\n10\n6\n-1\n-2\n4\n");
    assert_right(run_heddle("run lu a.mtx --tile %d" FLAGS CPU_ONLY, 1 + _i));
    assert_solution(3, 2, (double[]){1, 2, 3, 1, 0, -1});
}
END_TEST

static const struct {
    const char *rhs, *arguments, *message;
} refused[] = {
    {ARRAY "2 1\n1\n2\n", "lu a.mtx" FLAGS,
     "b.mtx, line 2: the right-hand side is 2 by 1, but it needs a row for each of the 3"},
    {ARRAY "3 1\n1\n2\n", "cg a.mtx" FLAGS, "b.mtx, line 4: the file is truncated"},
    {COORDINATE "3 2 1\n1 3 1\n", "cg a.mtx" FLAGS, "b.mtx, line 3: the column index 3 is out of range"},
    {COORDINATE "3 2000000000 0\n", "cg --size 2" FLAGS, "3 by 2000000000"},
    {COORDINATE "2000000 2000000000 0\n", "cg --size 2000000" FLAGS, "too large for memory"},
    {"%%MatrixMarket matrix array real symmetric\n3 1\n1\n2\n3\n", "cg a.mtx" FLAGS, "not square"},
    {"", "cholesky a.mtx --rhs absent.mtx --solution x.mtx", "cannot open absent.mtx"},
    {"", "cholesky a.mtx --solution x.mtx", "--solution needs a right-hand side"},
    {"", "cholesky" FLAGS, "--rhs needs a matrix"},
    {"", "cholesky a.mtx --rhs a.mtx" FLAGS, "give --rhs once"},
    {"", "cholesky - --rhs -", "both come from standard input"},
    {"", "heat" FLAGS, "heat solves no system"},
    {"", "lu a.mtx --rhs a.mtx --solution -", "--solution needs a file"},
    {"", "lu a.mtx --rhs a.mtx --solution absent/x.mtx", "cannot write absent/x.mtx"},
    {"", "lu a.mtx --rhs a.mtx --solution .", "cannot write ."},
    {"", "lu a.mtx --rhs a.mtx --solution x.mtx --simulate cpu=1", "only with --bodies"},
};

static void assert_fails_and_keeps_the_file(const char *arguments, int status, const char *message)
{
    write_scratch_file("x.mtx", "earlier");
    outcome run = run_heddle("run %s " CPU_ONLY, arguments);
    assert_exit(run, status);
    assert_mentions(run.err, message);
    ck_assert_str_eq(run_shell("cat x.mtx").out, "earlier");
}

START_TEST(bad_input_is_refused)
{
    write_system(refused[_i].rhs);
    assert_fails_and_keeps_the_file(refused[_i].arguments, 2, refused[_i].message);
}
END_TEST

START_TEST(a_wrong_solution_is_not_written)
{
    write_system(ARRAY "3 2\n0\n0\n0\n14\n21\n26\n");
    assert_fails_and_keeps_the_file("cg a.mtx --iterations 1" FLAGS, 1, "the check failed");
    write_scratch_file("a.mtx", ARRAY "1 1\n1e-200\n");
    write_scratch_file("b.mtx", ARRAY "1 1\n1e200\n");
    assert_fails_and_keeps_the_file("cholesky a.mtx" FLAGS, 1, "the check failed");
}
END_TEST

START_TEST(a_full_disk_fails_the_run)
{
    write_system("");
    outcome run = run_heddle("run lu a.mtx --rhs a.mtx --solution /dev/full " CPU_ONLY);
    assert_exit(run, 1);
    assert_mentions(run.err, "cannot write /dev/full");
}
END_TEST

DEFINE_SUITE("solving", TIMES(several_sides_of_any_scale_are_solved, HEDDLE_KINDS *SOLVERS),
             TIMES(a_side_may_be_sparse_symmetric_packed_or_piped, SOLVERS),
             TIMES(a_generated_matrix_takes_sides_too, SOLVERS),
             TIMES(lu_exchanges_the_rows_of_every_side, 3),
             TIMES(bad_input_is_refused, sizeof refused / sizeof *refused),
             ONCE(a_wrong_solution_is_not_written), ONCE(a_full_disk_fails_the_run))
