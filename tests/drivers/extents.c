/* The spill file's extents, under seeded runs of placing and releasing. */
#include "suite.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/random.h"
#include "disk/extents.h"

enum { SLOTS = 64, STEPS = 20000 };

/* Sizes that only grow, that are of any order of magnitude, or that are all the same. */
static uint64_t draw_length(int pattern, int step, uint64_t *random)
{
    return pattern == 0   ? 100 + (uint64_t)step
           : pattern == 1 ? 1 + (hd_random(random) >> 52 >> step % 12)
                          : 7;
}

START_TEST(extents_never_overlap_and_the_file_follows_what_is_live)
{
    uint64_t random = (uint64_t)_i, live = 0, most_live = 0;
    hd_extents file = {0};
    hd_extent *held[SLOTS] = {0};
    for (int step = 0; step < STEPS; step++) {
        hd_extent **slot = &held[hd_random(&random) % SLOTS], *extent = *slot;
        if (extent) {
            live -= extent->length;
            hd_extent_release(&file, extent);
            *slot = NULL;
            continue;
        }
        extent = calloc(1, sizeof *extent);
        ck_assert_ptr_nonnull(extent);
        live += extent->length = draw_length(_i % 3, step, &random);
        most_live = live > most_live ? live : most_live;
        hd_extent_place(&file, extent);
        bool apart = true;
        for (int i = 0; i < SLOTS; i++)
            apart &= !held[i] || held[i]->start >= extent->start + extent->length ||
                     extent->start >= held[i]->start + held[i]->length;
        ck_assert(apart);
        ck_assert_uint_le(extent->start + extent->length, 3 * most_live);
        *slot = extent;
    }
    for (int i = 0; i < SLOTS; i++)
        if (held[i])
            hd_extent_release(&file, held[i]);
    ck_assert_ptr_null(file.in_file.first);
}
END_TEST

static int fill(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    memset(view.ptr, (int)heddle_int_of(call, 1), view.rows);
    return 0;
}

static int check_filled(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    const char *bytes = view.ptr;
    return bytes[0] != heddle_int_of(call, 1) || memcmp(bytes, bytes + 1, view.rows - 1) != 0;
}

START_TEST(temporaries_of_varying_sizes_spill_within_a_bounded_file)
{
    enum { LIVE = 8, LARGEST = 100 << 10 };
    static const heddle_codelet filling = HEDDLE_CODELET(.name = "fill", .cpu = fill),
                                checking = HEDDLE_CODELET(.name = "check", .cpu = check_filled);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8 << 20, 8 << 20}), 0);
    heddle_runtime *rt;
    assert_ok(heddle_start(&rt, "env=off cpus=2 cuda=0 opencl=0 models=off host-memory=256KiB"));
    heddle_data data[LIVE] = {0};
    uint64_t random = 1;
    for (int step = 0; step < 2000; step++) {
        int slot = (int)(hd_random(&random) % LIVE);
        if (data[slot].serial) {
            heddle_submit(rt, &checking, (heddle_arg[]){heddle_read(data[slot]), heddle_int(slot)}, 2);
            assert_ok(heddle_unregister(rt, data[slot]));
        }
        data[slot] = heddle_vector(rt, NULL, 1 + hd_random(&random) % LARGEST, 1);
        heddle_submit(rt, &filling, (heddle_arg[]){heddle_write(data[slot]), heddle_int(slot)}, 2);
        assert_ok(heddle_wait(rt));
    }
    ck_assert_uint_gt(heddle_count(rt, HEDDLE_EVICTIONS, HEDDLE_ALL), 500);
    assert_ok(heddle_stop(rt));
}
END_TEST

DEFINE_SUITE("extents", ONCE(temporaries_of_varying_sizes_spill_within_a_bounded_file),
             TIMES(extents_never_overlap_and_the_file_follows_what_is_live, 6))
