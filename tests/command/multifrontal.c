/* `heddle run multifrontal`. The published matrices are in dense.c. */
#include "kinds.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"

/* The sum of the logarithms of its eigenvalues. */
static double logdet_of_cube(int edge)
{
    double sum = 0, angle = M_PI / (edge + 1);
    for (int i = 1; i <= edge; i++)
        for (int j = 1; j <= edge; j++)
            for (int k = 1; k <= edge; k++)
                sum += log(6 - 2 * (cos(i * angle) + cos(j * angle) + cos(k * angle)));
    return sum;
}

static outcome run_cube(int edge, const char *flags, const char *workers)
{
    outcome run = run_heddle("run multifrontal --size %d %s %s --json", edge * edge * edge, flags, workers);
    assert_right(run);
    ck_assert_double_eq_tol(number_at(run, "logdet"), logdet_of_cube(edge), 1e-8);
    return run;
}

START_TEST(a_cube_has_its_exact_determinant)
{
    if (!can_use(_i))
        return;
    run_cube(1, "", kinds[_i].flags);
    run_cube(3, "--tile 1", kinds[_i].flags);
    outcome run = run_cube(10, "--tile 37 --repeat 2", kinds[_i].flags);
    ck_assert_double_gt(number_at(run, kinds[_i].tasks), 20);
}
END_TEST

static const char *const machines[] = {
    "--cpus 3 " CPU_ONLY " --check on", "--simulate cpu=2,gpu=2 --bodies --policy random",
    "--simulate cpu=8 --bodies --policy shuffle", "--simulate gpu=1 --bodies"};

START_TEST(any_order_and_place_give_the_same)
{
    run_cube(14, "--tile 64", machines[_i]);
}
END_TEST

START_TEST(small_memories_evict_and_spill)
{
    outcome run = run_cube(14, "--device-memory 256KiB", "--simulate gpu=1 --bodies");
    ck_assert_double_gt(number_at(run, "evictions"), 0);
    run = run_cube(14, "--host-memory 512KiB --spill .", "--cpus 2 " CPU_ONLY);
    ck_assert_double_gt(number_at(run, "evictions"), 0);
}
END_TEST

enum { SCATTERED, FOREST, ARROW, BAND, FULL, DIAGONAL, PATTERNS };

static bool is_entry(int pattern, int row, int col, unsigned *seed)
{
    bool chance = rand_r(seed) % 50 == 0;
    return pattern == SCATTERED ? chance
           : pattern == FOREST  ? row % 7 == col % 7 && (chance || row - col == 7)
           : pattern == ARROW   ? col < 60 && (chance || row < 60)
           : pattern == BAND    ? row - col < 4
                                : pattern == FULL;
}

static void write_pattern(int pattern, int order)
{
    char *entries, *text;
    size_t bytes;
    FILE *list = open_memstream(&entries, &bytes);
    unsigned seed = (unsigned)order;
    int count = 0;
    for (int col = 0; col < order; col++)
        for (int row = col; row < order; row++)
            if (row == col || is_entry(pattern, row, col, &seed))
                count += fprintf(list, "%d %d %g\n", row + 1, col + 1,
                                 (row == col ? order : 0) + rand_r(&seed) % 100 / 101.0 + 0.005) > 0;
    fclose(list);
    ck_assert_int_gt(asprintf(&text, "%s%d %d %d\n%s", SYMMETRIC, order, order, count, entries), 0);
    write_scratch_file("a.mtx", text);
    free(entries);
    free(text);
}

START_TEST(any_pattern_agrees_with_the_dense_factorisation)
{
    write_pattern(_i, _i == FULL ? 150 : 500 + _i);
    double expected = number_at(run_heddle("run cholesky a.mtx " CPU_ONLY " --json"), "logdet");
    for (int tile = 11; tile < 1000; tile *= 9) {
        outcome run = run_heddle("run multifrontal a.mtx --tile %d --cpus 2 " CPU_ONLY " --json", tile);
        assert_right(run);
        ck_assert_double_eq_tol(number_at(run, "logdet"), expected, 1e-9);
    }
}
END_TEST

START_TEST(triangles_that_differ_by_rounding_are_taken_as_one)
{
    write_scratch_file("a.mtx", "%%MatrixMarket matrix coordinate real general\n"
                                "3 3 5\n1 1 2\n2 2 3\n3 3 4\n1 3 1e-20\n2 1 1e-20\n");
    outcome run = run_heddle("run multifrontal a.mtx " CPU_ONLY " --json");
    assert_right(run);
    ck_assert_double_eq_tol(number_at(run, "logdet"), log(24), 1e-12);
}
END_TEST

START_TEST(an_indefinite_matrix_exits_with_1)
{
    if (!can_use(_i))
        return;
    static const char *const files[] = {SYMMETRIC "2 2 3\n1 1 1\n2 2 1\n2 1 2\n",
                                        SYMMETRIC "2000000000 2000000000 1\n1 1 1\n"};
    for (int i = 0; i < 2; i++) {
        write_scratch_file("a.mtx", files[i]);
        outcome run = run_heddle("run multifrontal a.mtx %s", kinds[_i].flags);
        assert_exit(run, 1);
        assert_mentions(run.err, "not positive definite");
    }
}
END_TEST

START_TEST(a_hopeless_size_is_refused_before_it_is_ordered)
{
    outcome run = run_heddle("run multifrontal --size 2000000000 " CPU_ONLY);
    assert_exit(run, 2);
    assert_mentions(run.err, "too large for memory");
}
END_TEST

START_TEST(many_cores_are_kept_busy_with_few_temporaries)
{
    const char *line = "run multifrontal --size 27000 --tile 96 --bodies off --models off --json --simulate";
    outcome run = run_heddle("%s cpu=1", line);
    double alone = number_at(run, "seconds");
    ck_assert_double_lt(number_at(run, "factor_nonzeros"), 27000 * 200);
    run = run_heddle("%s cpu=16", line);
    ck_assert_double_lt(number_at(run, "seconds"), alone / 12);
    ck_assert_double_gt(number_at(run, "peak_temporaries"), number_at(run, "peak_in_order") / 2);
    ck_assert_double_lt(number_at(run, "peak_temporaries"), number_at(run, "peak_in_order") * 3);
}
END_TEST

DEFINE_SUITE("multifrontal", TIMES(a_cube_has_its_exact_determinant, HEDDLE_KINDS),
             TIMES(any_order_and_place_give_the_same, sizeof machines / sizeof *machines),
             ONCE(small_memories_evict_and_spill),
             TIMES(any_pattern_agrees_with_the_dense_factorisation, PATTERNS),
             ONCE(triangles_that_differ_by_rounding_are_taken_as_one),
             TIMES(an_indefinite_matrix_exits_with_1, HEDDLE_KINDS),
             ONCE(a_hopeless_size_is_refused_before_it_is_ordered),
             ONCE(many_cores_are_kept_busy_with_few_temporaries))
