/* Seeded programs that name the same and overlapping data in any modes. Many of their calls are refused and
 * their unordered tasks race, so no result is known. The runtime must come out of them sound. */
#include "base/random.h"
#include "fixture.h"

#include <unistd.h>

enum { SIDE = 16, COUNT = 40, SLICES = 6, DATA = SLICES + 6, MOST_USES = 5, MODES = HEDDLE_ARG_UNORDERED };

static uint64_t state;
static heddle_data data[DATA];

static unsigned draw_from(uint64_t *random, unsigned limit)
{
    return (unsigned)(hd_random(random) % limit);
}

static unsigned draw(unsigned limit)
{
    return draw_from(&state, limit);
}

static heddle_arg access_of(unsigned type, heddle_data datum)
{
    return (heddle_arg){.type = type, .as.data = datum};
}

/* (int seed, int uses, data...) Most children use what it declared in the same mode. */
BODY(parent)
{
    uint64_t random = (uint64_t)heddle_int_of(call, 0);
    unsigned uses = (unsigned)heddle_int_of(call, 1);
    for (unsigned children = uses ? draw_from(&random, 4) : 0; children; children--) {
        heddle_arg args[MOST_USES];
        unsigned count = 1 + draw_from(&random, MOST_USES);
        for (unsigned i = 0; i < count; i++) {
            int index = 2 + (int)draw_from(&random, uses);
            unsigned type =
                draw_from(&random, 3) ? heddle_type_of(call, index) : 1 + draw_from(&random, MODES);
            args[i] = access_of(type, heddle_data_of(call, index));
        }
        heddle_submit(rt, &nothing, args, count);
    }
    return draw_from(&random, 2) ? heddle_wait(rt) : 0;
}

static void submit_any(void)
{
    unsigned uses = draw(MOST_USES + 1), near = draw(DATA);
    heddle_arg args[MOST_USES + 3] = {heddle_int(draw(1 << 30)), heddle_int(uses)};
    for (unsigned i = 0; i < uses; i++) {
        unsigned type = 1 + draw(MODES);
        if (type == HEDDLE_ARG_REDUCE && draw(3)) /* which is mostly refused */
            type = HEDDLE_ARG_READ;
        args[2 + i] = access_of(type, data[draw(3) ? (near + draw(2)) % DATA : draw(DATA)]);
    }
    bool has_children = !draw(6);
    if (!has_children && draw(2))
        args[2 + uses] = draw(2) ? on_cpu() : on_device(0);
    heddle_submit(rt, has_children ? &parent : &nothing, args, uses + 3);
}

static int submit_some(void *unused)
{
    (void)unused;
    for (unsigned count = draw(6); count; count--)
        submit_any();
    return 0;
}

static void call_any(heddle_region **region)
{
    unsigned percent = draw(100);
    heddle_data datum = data[draw(DATA)];
    if (percent < 62)
        submit_any();
    else if (percent < 76)
        HEDDLE_SUBMIT(rt, &nothing, heddle_write(draw(2) ? datum : data[0]));
    else if (percent < 82)
        heddle_begin_reduction(rt, datum, draw(2) ? HEDDLE_RESTART : HEDDLE_ACCUMULATE, &nothing, &nothing);
    else if (percent < 85)
        heddle_discard(rt, datum);
    else if (percent < 88)
        (draw(2) ? heddle_wait : heddle_wait_in_place)(rt);
    else if (percent < 90)
        heddle_prefetch(rt, datum, (int)draw((unsigned)heddle_memory_count(rt)));
    else if (percent < 97)
        (void)(*region ? heddle_replay(rt, *region, NULL, 0) : heddle_record(rt, region, submit_some, NULL));
    else if (heddle_acquire(rt, access_of(1 + draw(HEDDLE_ARG_UPDATE), datum), &(heddle_view){0}) == 0)
        assert_ok(heddle_release(rt, datum));
}

/* The wholes are data[0] and those after its slices. */
static void register_data(void)
{
    static int64_t square[SIDE * SIDE], line[COUNT], one;
    data[0] = heddle_matrix(rt, draw(2) ? square : NULL, SIDE, SIDE, 0, 8);
    for (int i = 1; i <= SLICES; i++) {
        size_t row = draw(8), col = draw(8), rows = draw(5), cols = 1 + draw(4);
        data[i] = heddle_slice(rt, data[0], (size_t[]){row, col}, (size_t[]){rows, cols},
                               (ptrdiff_t[]){1, 1 + draw(2)});
    }
    data[SLICES + 1] = heddle_vector(rt, line, COUNT, 8);
    data[SLICES + 2] = heddle_vector(rt, NULL, COUNT, 8);
    data[SLICES + 3] = scalar(&one);
    data[SLICES + 4] = scalar(NULL);
    data[SLICES + 5] = heddle_vector(rt, NULL, 0, 8);
}

/* No replica from before may pass for the value that a core writes now. */
static void assert_coherent(heddle_data whole)
{
    SUBMIT(&set, heddle_write(whole), heddle_int(4), on_cpu());
    SUBMIT(&append, heddle_update(whole), heddle_int(2), on_device(0));
    ck_assert_int_eq(value_of(whole), 42);
}

START_TEST(any_modes_leave_the_runtime_sound)
{
    char options[200], trace[] = "/tmp/heddle-combinations-XXXXXX";
    close(mkstemp(trace));
    state = hd_mix((uint64_t)_i);
    unsigned choices = draw(1 << 8);
    snprintf(options, sizeof options, "policy=%s%s%s%s trace='%s'",
             policy_name((int)draw((unsigned)policy_count())), choices & 3 ? "" : " device-memory=12KiB",
             choices & 3 << 2 ? "" : " host-memory=16KiB", choices & 3 << 4 ? "" : " window=5",
             choices & 3 << 6 ? "" : trace);
    start_either(_i, 1 + _i / 2 % 3, 1 + _i / 6 % 2, options);
    register_data();
    heddle_region *region = NULL;
    for (int i = 0; i < 300; i++)
        call_any(&region);
    heddle_wait_in_place(rt);
    assert_coherent(data[0]);
    for (int i = SLICES + 1; i < DATA - 1; i++)
        assert_coherent(data[i]);
    heddle_wait(rt); /* closing a reduction may have skipped its tasks */
    stop();
    unlink(trace);
}
END_TEST

DEFINE_SUITE("combinations", TIMES(any_modes_leave_the_runtime_sound, (int)test_size(200, 10000)))
