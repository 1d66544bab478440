/* The Matrix Market reader, on text in memory. */
#include "matrix_market.h"
#include "suite.h"

#include <stdlib.h>

#define COORDINATE "%%MatrixMarket matrix coordinate real "
#define ARRAY "%%MatrixMarket matrix array real "

static int read_bytes(const char *text, size_t length, enum matrix_shape shape, sparse_matrix *matrix)
{
    FILE *file = tmpfile();
    ck_assert_ptr_nonnull(file);
    fwrite(text, 1, length, file);
    rewind(file);
    int status = matrix_market_read(file, "m.mtx", shape, 1 << 30, matrix);
    fclose(file);
    return status;
}

/* `expected` is column-major. */
static void assert_reads_as(const char *text, enum matrix_shape shape, size_t order, const double *expected)
{
    sparse_matrix matrix;
    assert_ok(read_bytes(text, strlen(text), shape, &matrix));
    ck_assert_uint_eq(matrix.order, order);
    size_t next = 0;
    for (size_t i = 0; i < order * order; i++) {
        ck_assert_uint_eq(sparse_matrix_seek(&matrix, i % order, i / order), next);
        if (expected[i] == 0)
            continue;
        ck_assert_uint_lt(next, matrix.count);
        ck_assert_uint_eq(matrix.entries[next].row + matrix.entries[next].col * order, i);
        ck_assert_double_eq(matrix.entries[next++].value, expected[i]);
    }
    ck_assert_uint_eq(matrix.count, next);
    sparse_matrix_free(&matrix);
}

static const char *const spellings[] = {
    COORDINATE "symmetric\n3 3 4\n1 1 4\n2 1 -1\n2 2 5\n3 3 60\n",
    COORDINATE "symmetric\n3 3 4\n3 3 60\n1 2 -1\n2 2 5\n1 1 4",
    COORDINATE "hermitian\n3 3 5\n1 1 4\n2 1 -1\n3 1 0\n2 2 5\n3 3 60\n",
    COORDINATE "general\n3 3 5\n1 1 4\n2 1 -1\n1 2 -1\n2 2 5\n3 3 60\n",
    COORDINATE "general\n3 3 6\n1 1 1\n2 1 -1\n1 2 -1\n2 2 5\n3 3 60\n1 1 3\n",
    ARRAY "symmetric\n3 3\n4\n-1\n0\n5\n0\n60\n",
    ARRAY "general\n3 3\n4\n-1\n0\n-1\n5\n0\n0\n0\n60\n",
    "%%MatrixMarket matrix array integer symmetric\r3 3\r4\r-1\r0\r5\r0\r60\r",
    "\xef\xbb\xbf" COORDINATE "symmetric\r\n%\r\n3 3 4\r\n1 1 4\r\n2 1 -1\r\n2 2 5\r\n3 3 60\r\n\r\n",
    "\n% mine\n%matrixmarket MATRIX Coordinate Double SYMMETRIC\n\n  3\t3\t4 \n1 1 4 % one\n\n# more\n2 1 "
    "-1\n"
    "2 2 5\n3 3 60\n% end",
    COORDINATE "symmetric\n3 3 4\n1.0e+00 1.0 +.4E1\n2 1 -1.\n2 2 0.5D+01\n03 3 6d1\n",
    COORDINATE "symmetric\n3,3,4\n1,1,4\n2, 1, -1\n2,2,5.0,\n3,3,60\n",
    COORDINATE "symmetric\n3;3;4\n1;1\xc2\xa0;4\n2;1;-1\n2;2;5\n3;3;60\n",
};

START_TEST(every_spelling_gives_the_same_matrix)
{
    assert_reads_as(spellings[_i], MATRIX_SYMMETRIC, 3, (const double[]){4, -1, 0, -1, 5, 0, 0, 0, 60});
}
END_TEST

START_TEST(unsymmetric_matrices_keep_their_orientation)
{
    assert_reads_as(ARRAY "general\n2 2\n1\n2\n3\n4\n", MATRIX_SQUARE, 2, (const double[]){1, 2, 3, 4});
    assert_reads_as(COORDINATE "general\n2 2 1\n2 1 7\n", MATRIX_SQUARE, 2, (const double[]){0, 7, 0, 0});
    const double skew[] = {0, 1, 2, -1, 0, 3, -2, -3, 0};
    assert_reads_as(ARRAY "skew-symmetric\n3 3\n1\n2\n3\n", MATRIX_SQUARE, 3, skew);
    assert_reads_as(COORDINATE "skew-symmetric\n3 3 3\n2 1 1\n3 1 2\n3 2 3\n", MATRIX_SQUARE, 3, skew);
}
END_TEST

START_TEST(symmetry_allows_for_rounding)
{
    assert_reads_as(ARRAY "general\n2 2\n2\n0.3\n0.30000000000000004\n2\n", MATRIX_SYMMETRIC, 2,
                    (const double[]){2, 0.3, 0.30000000000000004, 2});
}
END_TEST

static const struct {
    const char *text, *message;
} faults[] = {
    {"", "line 1: the file is empty"},
    {"2 2 1\n1 1 1\n", "line 1: the header is missing"},
    {"%%MatrixMarket matrix coordinate real\n", "line 1: the header must be"},
    {"%%MatrixMarket matrix sparse real general\n", "line 1: the format is 'sparse'"},
    {"%%MatrixMarket matrix coordinate complex general\n", "line 1: the values are 'complex'"},
    {"%%MatrixMarket matrix coordinate pattern general\n", "line 1: a pattern matrix has no values"},
    {COORDINATE "lower\n", "line 1: the symmetry is 'lower'"},
    {COORDINATE "general\n% only\n", "line 2: the file is truncated"},
    {COORDINATE "general\n2 2\n", "line 2: the size line must be"},
    {COORDINATE "general\n2 3 1\n1 1 1\n", "line 2: the matrix is 2 by 3, not square"},
    {COORDINATE "general\n0 0 0\n", "line 2: the matrix is empty"},
    {COORDINATE "general\n2 2 -1\n", "negative"},
    {COORDINATE "general\n5000000000 5000000000 1\n", "line 2: a matrix of order 5000000000"},
    {COORDINATE "general\n9 9 99999999999999999999999\n", "too large for memory"},
    {ARRAY "general\n1000000 1000000\n", "too large for memory"},
    {COORDINATE "general\n2 2 2\n1 1 1\n", "line 3: the file is truncated: it ends after 1 of the 2"},
    {COORDINATE "general\n2 2 2\n1 1 1\n2 2", "line 4: the file is truncated"},
    {COORDINATE "general\n2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries"},
    {COORDINATE "general\n2 2 1\n1 1 1 0\n", "line 3: malformed entry"},
    {COORDINATE "general\n2 2 1\n3 1 1\n", "line 3: the row index 3 is out of range"},
    {COORDINATE "general\r\n2 2 1\r\n\r\n1 0 1\r\n", "line 4: the column index 0 is out of range"},
    {COORDINATE "general\n2 2 1\n1.5 1 1\n", "line 3: the row index '1.5' is not a whole number"},
    {COORDINATE "general\n2 2 1\n1 1 odd\n", "line 3: 'odd' is not a number"},
    {COORDINATE "general\n2 2 1\n1 1 nan\n", "line 3: 'nan' is not a finite"},
    {COORDINATE "general\n2 2 1\n1 1 1e999\n", "not a finite"},
    {COORDINATE "general\n2 2 2\n1 1 1e308\n1 1 1e308\n", "line 4: the sum"},
    {COORDINATE "general\n2 2 1\n1 1 1,5\n", "line 3: '1,5' has a comma"},
    {ARRAY "general\n2 2\n1 2\n2 4\n", "line 3: malformed entry"},
    {ARRAY "general\n1 1\n1,5\n", "line 3: malformed entry"},
    {COORDINATE "symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4: entry (1, 2) mirrors line 3"},
    {COORDINATE "skew-symmetric\n2 2 1\n1 1 1\n", "line 3: a skew-symmetric"},
    {COORDINATE "general\n2 2 2\n1 2 5\n2 1 6\n",
     "line 3: the matrix is not symmetric: entry (1, 2) is 5, but (2, 1) is 6, on line 4"},
    {COORDINATE "general\n2 2 2\n1 1 1\n2 1 6\n", "line 4: the matrix is not symmetric"},
};

START_TEST(a_fault_is_named_with_its_line)
{
    sparse_matrix matrix;
    assert_fails(read_bytes(faults[_i].text, strlen(faults[_i].text), MATRIX_SYMMETRIC, &matrix),
                 HEDDLE_BAD_ARGUMENT, faults[_i].message);
    sparse_matrix_free(&matrix);
}
END_TEST

START_TEST(binary_files_and_endless_lines_are_refused)
{
    sparse_matrix matrix;
    assert_fails(read_bytes("\x1f\x8b\x08\0", 4, MATRIX_SQUARE, &matrix), HEDDLE_BAD_ARGUMENT,
                 "not plain text");
    char text[8000];
    snprintf(text, sizeof text, "%sgeneral\n%%%5000d\n1 1 1\n1 1 2\n", COORDINATE, 0);
    assert_reads_as(text, MATRIX_SQUARE, 1, (const double[]){2});
    snprintf(text, sizeof text, "%sgeneral\n1 1 1\n1 1 %05000d\n", COORDINATE, 2);
    assert_fails(read_bytes(text, strlen(text), MATRIX_SQUARE, &matrix), HEDDLE_BAD_ARGUMENT,
                 "line 3: the line is longer");
}
END_TEST

START_TEST(no_cut_before_the_last_value_goes_unnoticed)
{
    for (size_t length = 0; length < strlen(spellings[0]) - 2; length++) {
        sparse_matrix matrix;
        assert_fails(read_bytes(spellings[0], length, MATRIX_SQUARE, &matrix), HEDDLE_BAD_ARGUMENT,
                     "m.mtx, line ");
        sparse_matrix_free(&matrix);
    }
}
END_TEST

DEFINE_SUITE("matrix market",
             TIMES(every_spelling_gives_the_same_matrix, sizeof spellings / sizeof *spellings),
             ONCE(unsymmetric_matrices_keep_their_orientation), ONCE(symmetry_allows_for_rounding),
             TIMES(a_fault_is_named_with_its_line, sizeof faults / sizeof *faults),
             ONCE(binary_files_and_endless_lines_are_refused),
             ONCE(no_cut_before_the_last_value_goes_unnoticed))
