/* The heap, the parsers of words and the policies' tree of gaps. */
#include "suite.h"

#include <stdlib.h>

#include "base/heap.h"
#include "base/random.h"
#include "base/words.h"
#include "plan/gaps.h"

START_TEST(the_first_gap_that_fits_is_found)
{
    enum { SPAN = 20000 };
    static bool busy[SPAN];
    memset(busy, 0, sizeof busy);
    uint64_t random = (uint64_t)_i;
    hd_gaps gaps = {0};
    hd_gaps_reset(&gaps, 0);
    gaps.shortest = 1;
    for (int job = 0; job < 600; job++) {
        int ready = (int)(hd_random(&random) % 4000), length = 1 + (int)(hd_random(&random) % 12),
            start = ready;
        for (int time = ready; time < start + length; time++)
            if (busy[time])
                start = time + 1;
        ck_assert_double_eq(hd_gaps_find(&gaps, ready, length), start);
        hd_gaps_mark mark = hd_gaps_save(&gaps);
        for (int tried = 1; tried <= job % 4; tried++) /* which must leave no trace */
            ck_assert(hd_gaps_take(&gaps, hd_gaps_find(&gaps, ready + 5 * tried, tried), tried, true));
        hd_gaps_restore(&gaps, mark);
        ck_assert(hd_gaps_take(&gaps, start, length, false));
        memset(busy + start, true, (size_t)length);
    }
    hd_gaps_free(&gaps);
}
END_TEST

START_TEST(a_swept_heap_keeps_the_rest_in_order)
{
    uint64_t random = (uint64_t)_i;
    hd_heap heap = {0};
    size_t count = 1 + hd_random(&random) % 300, span = hd_random(&random) % count + 1, left = count;
    for (size_t i = 0; i < count; i++)
        ck_assert(hd_heap_push(&heap, (hd_heap_entry){(double)(hd_random(&random) % 20), i, &heap}));
    for (size_t i = 0; i < span; i++)
        if (hd_random(&random) % 2) {
            heap.at[i].item = NULL;
            left--;
        }
    hd_heap_sweep(&heap, span);
    ck_assert_uint_eq(heap.count, left);
    for (hd_heap_entry last = {.key = -1}; heap.count > 0;) {
        hd_heap_entry next = hd_heap_take(&heap, 0);
        ck_assert(next.item && (next.key > last.key || (next.key == last.key && next.order > last.order)));
        last = next;
    }
    free(heap.at);
}
END_TEST

START_TEST(edit_distances_count_a_swap_as_one_and_ignore_case)
{
    static const struct {
        const char *a, *b;
        size_t distance;
    } cases[] = {{"", "", 0},         {"", "abc", 3},      {"kitten", "sitting", 3},
                 {"HEFT", "heft", 0}, {"hfet", "heft", 1}, {"ca", "abc", 3}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ck_assert_uint_eq(hd_edit_distance(cases[i].a, cases[i].b), cases[i].distance);
        ck_assert_uint_eq(hd_edit_distance(cases[i].b, cases[i].a), cases[i].distance);
    }
}
END_TEST

DEFINE_SUITE("structures", ONCE(edit_distances_count_a_swap_as_one_and_ignore_case),
             TIMES(the_first_gap_that_fits_is_found, 10), TIMES(a_swept_heap_keeps_the_rest_in_order, 40))
