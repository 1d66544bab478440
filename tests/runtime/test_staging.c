/* Copies between pageable memory and a device, which go in pieces through pinned buffers. */
#include "base/random.h"
#include "data/staging.h"
#include "fixture.h"

#include <string.h>

enum { PIECE = 1024, CHUNK = 128, MOST_PIECES = 64 };

static void start_staging(test_config config, const char *options)
{
    config.wants_pinned = true;
    start_devices(config, options);
    test_stage_in(rt, PIECE, CHUNK);
}

static int64_t *numbered(size_t count)
{
    int64_t *array = malloc(count * sizeof *array);
    ck_assert_ptr_nonnull(array);
    for (size_t i = 0; i < count; i++)
        array[i] = (int64_t)i;
    return array;
}

static bool has_risen(const int64_t *array, size_t count, int64_t by)
{
    for (size_t i = 0; i < count; i++)
        if (array[i] != (int64_t)i + by)
            return false;
    return true;
}

static unsigned char *byte_at(heddle_view view, size_t i)
{
    size_t width = view.rows * view.element_size, column = i / width;
    return (unsigned char *)test_address(view) + i % width +
           (column % view.cols * view.ld + column / view.cols * view.plane) * view.element_size;
}

/* Each byte gains a function of its place, so a piece that goes astray and comes back the same way shows. */
static int add_places(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    for (size_t i = 0; i < elements_in(view) * view.element_size; i++)
        *byte_at(view, i) += (unsigned char)hd_mix(i);
    return 0;
}

static heddle_view draw_shape(uint64_t *random, size_t *span)
{
    static const size_t longest[][3] = {{3000, 1, 1}, {700, 4, 3}, {30, 60, 3}, {6, 5, 80}, {1, 900, 2}};
    const size_t *most = longest[hd_random(random) % LENGTH(longest)];
    heddle_view shape = {.element_size = 1 + hd_random(random) % 12};
    shape.rows = 1 + hd_random(random) % most[0];
    shape.cols = 1 + hd_random(random) % most[1];
    shape.layers = 1 + hd_random(random) % most[2];
    shape.ld = shape.rows + hd_random(random) % 3;
    shape.plane = shape.ld * shape.cols + hd_random(random) % 3;
    *span = shape.plane * shape.layers * shape.element_size;
    return shape;
}

/* The strides are the host's, or in odd rounds the device's. Padding must stay as it is. */
START_TEST(any_shape_crosses_in_pieces)
{
    static const heddle_codelet codelet =
        HEDDLE_CODELET(.name = "places", .cpu = add_places, .opencl = test_body);
    enum { ARENA = 1 << 17 };
    static unsigned char expected[ARENA], on_host[ARENA];
    uint64_t random = hd_mix((uint64_t)_i + 1);
    bool at_device = _i % 2;
    /* Beside such a device, the host's temporaries are pageable. */
    start_staging((test_config){.kind = HEDDLE_OPENCL, .delay_us = _i / 2 ? 20 : 0}, "cpus=2");
    heddle_view arena = {.ptr = on_host};
    if (at_device)
        assert_ok(
            heddle_acquire_in(rt, heddle_write(heddle_vector(rt, NULL, ARENA, 1)), device_memory(0), &arena));
    for (int round = 0; round < 25; round++) {
        size_t span;
        heddle_view home = draw_shape(&random, &span), model = home;
        home.ptr = arena.ptr;
        model.ptr = expected;
        for (size_t i = 0; i < span; i++)
            expected[i] = (unsigned char)hd_random(&random);
        memcpy(home.ptr, expected, span);
        for (size_t i = 0; i < elements_in(model) * model.element_size; i++)
            *byte_at(model, i) += (unsigned char)hd_mix(i);
        heddle_data x = heddle_register(rt, at_device ? device_memory(0) : HEDDLE_HOST, home);
        SUBMIT(&codelet, heddle_update(x), at_device ? on_cpu() : on_device(0));
        assert_ok(heddle_unregister(rt, x));
        ck_assert_msg(memcmp(home.ptr, expected, span) == 0, "round %d", round);
    }
    ck_assert_uint_eq(test_count(rig, TEST_PAGEABLE_COPIES, 0), 0);
    ck_assert_uint_gt(test_count(rig, TEST_COPIES_IN, 0),
                      2 * heddle_count(rt, HEDDLE_COPIES_RECEIVED, device_memory(0)));
    stop();
}
END_TEST

START_TEST(pieces_of_the_real_size_cross)
{
    enum { ROWS = 700, LD = 703, COLS = 601 };
    start_devices((test_config){.wants_pinned = true}, "cpus=2");
    int64_t *home = numbered((size_t)LD * COLS);
    heddle_data x = heddle_matrix(rt, home, ROWS, COLS, LD, 8);
    SUBMIT(&add, heddle_update(x), heddle_int(5), on_device(0));
    assert_ok(heddle_wait(rt));
    size_t wrong = 0;
    for (int64_t i = 0; i < (int64_t)LD * COLS; i++)
        wrong += home[i] != i + (i % LD < ROWS ? 5 : 0);
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_IN, 0), ROWS * COLS * 8 / HD_PIECE_BYTES + 1);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_COPIES_RECEIVED, device_memory(0)), 1);
    stop();
    free(home);
}
END_TEST

START_TEST(the_buffers_are_bounded_whatever_the_data)
{
    enum { COUNT = 20 * MOST_PIECES * PIECE / 8 };
    start_staging((test_config){.delay_us = 10}, "cpus=2");
    int64_t *home = numbered(COUNT);
    SUBMIT(&add, heddle_update(heddle_vector(rt, home, COUNT, 8)), heddle_int(1), on_device(0));
    assert_ok(heddle_wait(rt));
    ck_assert(has_risen(home, COUNT, 1));
    ck_assert_uint_eq(test_count(rig, TEST_PAGEABLE_COPIES, 0), 0);
    ck_assert_uint_eq(test_count(rig, TEST_PINS, 0), 1); /* the least slab holds a lane's pieces */
    stop();
    free(home);
}
END_TEST

enum { NO_CORES, BUSY_CORES, PAUSED_CORES };

START_TEST(the_devices_thread_copies_when_no_core_can)
{
    enum { COUNT = 20000 };
    start_staging((test_config){0}, _i == NO_CORES ? "cpus=0" : "cpus=2");
    int64_t *home = numbered(COUNT);
    heddle_data x = heddle_vector(rt, home, COUNT, 8);
    gate held = {0};
    for (int w = 0; w < 2 && _i == BUSY_CORES; w++)
        occupy(w, &held);
    if (_i == PAUSED_CORES) {
        assert_ok(heddle_pause(rt));
        assert_ok(heddle_prefetch(rt, x, device_memory(0)));
        AWAIT(heddle_count(rt, HEDDLE_COPIES_RECEIVED, device_memory(0)) == 1);
        assert_ok(heddle_resume(rt));
    }
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    assert_ok(heddle_unregister(rt, x));
    ck_assert(has_risen(home, COUNT, 1));
    held.open = true;
    stop();
    free(home);
}
END_TEST

typedef struct parcel {
    int64_t words[PIECE];
    pthread_t packer, unpacker;
    gate *at_pack;
} parcel;

static size_t parcel_size(const void *object)
{
    return sizeof((const parcel *)object)->words;
}

static void pack_parcel(const void *object, void *image)
{
    parcel *self = (parcel *)object;
    if (self->at_pack)
        pass_gate(self->at_pack);
    self->packer = pthread_self();
    memcpy(image, self->words, sizeof self->words);
}

static void unpack_parcel(void *object, const void *image)
{
    parcel *self = object;
    self->unpacker = pthread_self();
    memcpy(self->words, image, sizeof self->words);
}

static const heddle_layout parcel_layout =
    HEDDLE_LAYOUT(.name = "parcel", .packed_size = parcel_size, .pack = pack_parcel, .unpack = unpack_parcel);

static int note_thread(heddle_call *call)
{
    *(pthread_t *)heddle_pointer_of(call, 0) = pthread_self();
    return 0;
}

static int bump_last_word(heddle_call *call)
{
    ((int64_t *)heddle_view_of(call, 0).ptr)[PIECE - 1]++;
    return 0;
}

static const heddle_codelet bump = HEDDLE_CODELET(.name = "bump", .cpu = bump_last_word, .cuda = test_body);

/* The core is asleep by then, so this also needs it to be woken. */
START_TEST(an_idle_core_packs_and_unpacks_an_object_whole)
{
    static const heddle_codelet note = HEDDLE_CODELET(.name = "note", .cpu = note_thread);
    static parcel object = {.words[PIECE - 1] = 41};
    start_staging((test_config){0}, "cpus=1");
    pthread_t core;
    SUBMIT(&note, heddle_pointer(&core));
    assert_ok(heddle_wait(rt));
    heddle_data x = heddle_object(rt, &parcel_layout, &object);
    bool packed = false, unpacked = false;
    int rounds = 0;
    for (; rounds < 50 && !(packed && unpacked); rounds++) { /* a core counts as busy until it searches */
        linger();
        SUBMIT(&bump, heddle_update(x), on_device(0));
        assert_ok(heddle_wait(rt));
        packed |= pthread_equal(object.packer, core);
        unpacked |= pthread_equal(object.unpacker, core);
    }
    ck_assert(packed && unpacked);
    ck_assert_int_eq(object.words[PIECE - 1], 41 + rounds);
    ck_assert_uint_eq(test_count(rig, TEST_COPIES, 0), 2 * (uint64_t)rounds);
    stop();
}
END_TEST

/* A slow copy is no deadlock, and holds up neither the device's other copies nor its tasks. */
START_TEST(the_device_goes_on_while_a_core_is_held_in_a_copy)
{
    enum { COUNT = 20000 };
    static gate held;
    static parcel object = {.at_pack = &held};
    start_staging((test_config){0}, "cpus=2");
    int64_t *home = numbered(COUNT);
    heddle_data x = heddle_vector(rt, home, COUNT, 8);
    for (int w = 0; w < 2; w++) {
        SUBMIT(&nothing, heddle_on_worker(w));
        assert_ok(heddle_wait(rt));
    }
    sleep_us(200000); /* until both cores are idle */
    SUBMIT(&bump, heddle_update(heddle_object(rt, &parcel_layout, &object)), on_device(0));
    AWAIT(held.arrived);
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    assert_ok(heddle_unregister(rt, x));
    ck_assert(has_risen(home, COUNT, 1));
    sleep_us(300000); /* longer than the watch for deadlocks takes */
    held.open = true;
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(object.words[PIECE - 1], 1);
    stop();
    free(home);
}
END_TEST

static int sum_until_told(heddle_call *call)
{
    gate *until = heddle_pointer_of(call, 1);
    heddle_view view = heddle_view_of(call, 0);
    until->arrived++;
    size_t wrong = 0;
    do
        for (size_t i = 0; i < elements_in(view); i++)
            wrong += *element(view, i) != 7;
    while (!until->open);
    return wrong != 0;
}

/* ThreadSanitizer sees a store to the tile that is being read, even of the same value. */
START_TEST(a_parent_comes_home_around_a_tile_that_is_being_read)
{
    enum { SIDE = 64 };
    static const heddle_codelet reader = HEDDLE_CODELET(.name = "reader", .cpu = sum_until_told);
    static int64_t home[SIDE][SIDE];
    start_devices((test_config){.wants_pinned = _i}, "cpus=2 lanes=1"); /* so that the gate holds them all */
    test_stage_in(rt, PIECE, CHUNK);
    heddle_data whole = heddle_matrix(rt, home, SIDE, SIDE, 0, 8);
    assert_ok(heddle_partition(rt, whole, SIDE / 2, SIDE / 2, 0));
    heddle_task submitted = new_event(), delay = new_event();
    SUBMIT(&set, heddle_write(whole), heddle_int(7), on_device(0), heddle_after(submitted));
    gate reading = {0};
    SUBMIT(&reader, heddle_read(heddle_tile(rt, whole, 1, 0, 0)), heddle_pointer(&reading));
    ending read_whole = {0};
    SUBMIT(&nothing, heddle_read(whole), heddle_after(delay), on_cpu(), watch(&read_whole));
    SUBMIT(&nothing, heddle_update(whole), on_cpu()); /* or the parent would go home at once, as a result */
    assert_ok(heddle_finish(rt, submitted, 0));
    AWAIT(reading.arrived);
    ck_assert_int_eq(home[0][0], 0);
    assert_ok(heddle_finish(rt, delay, 0));
    AWAIT(read_whole.calls);
    reading.open = true;
    ck_assert_int_eq(value_of(whole), 7);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_BYTES_RECEIVED, HEDDLE_HOST), sizeof home);
    stop();
}
END_TEST

static const enum test_fault faults[] = {TEST_FAIL_PIN, TEST_FAIL_COPY, TEST_FAIL_COPY_LATE,
                                         TEST_FAIL_RECORD};

/* Returns whether the fault struck. A value may be lost, but then the program hears of it. */
static bool survive(enum test_fault fault, uint64_t nth)
{
    enum { DATA = 2, COUNT = 5 * PIECE / 8 + 3 };
    start_staging((test_config){.seed = nth, .delay_us = nth % 2 * 20}, "cpus=1");
    test_fail(rig, fault, nth);
    int64_t *homes[DATA];
    heddle_data data[DATA];
    for (int i = 0; i < DATA; i++) {
        data[i] = heddle_vector(rt, homes[i] = numbered(COUNT), COUNT, 8);
        SUBMIT(&add, heddle_update(data[i]), heddle_int(1), on_device(0));
    }
    for (int i = 0; i < DATA; i++) {
        if (heddle_unregister(rt, data[i]) == 0)
            ck_assert_msg(has_risen(homes[i], COUNT, 1), "fault number %d left datum %d wrong", (int)nth, i);
        else
            ck_assert(fault != TEST_FAIL_PIN && test_count(rig, TEST_INJECTED, 0));
        free(homes[i]);
    }
    if (heddle_stop(rt) && fault != TEST_FAIL_RECORD)
        assert_mentions(heddle_error(), "test0");
    bool struck = test_count(rig, TEST_INJECTED, 0) > 0;
    ck_assert_msg(test_rig_destroy(rig) == 0, "fault number %d left a leak or a violation", (int)nth);
    return struck;
}

START_TEST(the_nth_piece_fails_for_every_n)
{
    uint64_t nth = 1;
    while (survive(faults[_i], nth))
        nth++;
    ck_assert_uint_gt(nth, 1);
}
END_TEST

START_TEST(a_device_is_lost_in_the_middle_of_a_copy)
{
    enum { PIECES = 8 * MOST_PIECES, COUNT = PIECES * PIECE / 8 };
    enum test_counter way = _i % 2 ? TEST_COPIES_OUT : TEST_COPIES_IN;
    start_staging((test_config){.delay_us = 500}, _i / 2 ? "cpus=2" : "cpus=0");
    int64_t *home = numbered(COUNT);
    heddle_data x = heddle_vector(rt, home, COUNT, 8);
    SUBMIT(&add, heddle_update(x), heddle_int(1), on_device(0));
    AWAIT(test_count(rig, way, 0) > 0);
    test_lose(rig, 0);
    bool came_home = heddle_unregister(rt, x) == 0;
    ck_assert(!came_home || has_risen(home, COUNT, 1));
    free(home);
    ck_assert(heddle_stop(rt) != 0 || came_home);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

static int add_through_a_child(heddle_call *call)
{
    heddle_runtime *inner = heddle_runtime_of(call);
    heddle_data x = heddle_vector(inner, heddle_pointer_of(call, 0), (size_t)heddle_int_of(call, 1), 8);
    int status = HEDDLE_SUBMIT(inner, &add, heddle_update(x), heddle_int(1), on_device(0));
    return status ? status : heddle_wait(inner);
}

START_TEST(a_body_waits_for_its_own_staged_copies)
{
    enum { COUNT = 20000 };
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = add_through_a_child);
    start_staging((test_config){.delay_us = 20}, "cpus=1");
    int64_t *home = numbered(COUNT);
    SUBMIT(&parent, heddle_pointer(home), heddle_int(COUNT));
    assert_ok(heddle_wait(rt));
    ck_assert(has_risen(home, COUNT, 1));
    stop();
    free(home);
}
END_TEST

/* The call that needs all tiles at home is in the graph before the first has ended, and waits for the last.
 */
START_TEST(a_result_goes_home_before_the_call_that_needs_it_can_run)
{
    static int64_t home[2][64];
    start_staging((test_config){0}, "cpus=1");
    heddle_data whole = heddle_matrix(rt, home, 64, 2, 0, 8);
    assert_ok(heddle_partition(rt, whole, 64, 1, 0));
    gate first = {0}, last = {0};
    SUBMIT(&gated, heddle_pointer(&last), heddle_update(heddle_tile(rt, whole, 0, 1, 0)), on_cpu());
    SUBMIT(&gated, heddle_pointer(&first), heddle_update(heddle_tile(rt, whole, 0, 0, 0)), on_device(0));
    assert_ok(heddle_unregister_async(rt, whole));
    first.open = true;
    AWAIT(heddle_count(rt, HEDDLE_COPIES_RECEIVED, HEDDLE_HOST) == 1);
    last.open = true;
    assert_ok(heddle_wait(rt));
    ck_assert_uint_eq(test_count(rig, TEST_COPIES_OUT, 0), 1);
    stop();
}
END_TEST

/* While the window holds the program back, no writer is known to be the last, and so the results stay. */
START_TEST(results_that_were_left_on_a_device_go_home_once_they_prove_final)
{
    enum { TILES = 300 };
    static int64_t home[TILES + 1];
    start_staging((test_config){.delay_us = 100}, "cpus=1 window=8");
    heddle_data whole = heddle_vector(rt, home, LENGTH(home), 8);
    assert_ok(heddle_partition(rt, whole, 1, 1, 0));
    gate last = {0};
    SUBMIT(&gated, heddle_pointer(&last), heddle_update(heddle_tile(rt, whole, TILES, 0, 0)), on_cpu());
    for (size_t i = 0; i < TILES; i++)
        SUBMIT(&add, heddle_update(heddle_tile(rt, whole, i, 0, 0)), heddle_int(3), on_device(0));
    AWAIT(heddle_count(rt, HEDDLE_TASKS_ENDED, HEDDLE_ALL) >= TILES);
    linger();
    ck_assert_uint_lt(heddle_count(rt, HEDDLE_COPIES_RECEIVED, HEDDLE_HOST), TILES);
    assert_ok(heddle_unregister_async(rt, whole));
    AWAIT(heddle_count(rt, HEDDLE_COPIES_RECEIVED, HEDDLE_HOST) == TILES);
    last.open = true;
    assert_ok(heddle_wait(rt));
    for (size_t i = 0; i < TILES; i++)
        ck_assert_int_eq(home[i], 3);
    stop();
}
END_TEST

DEFINE_SUITE("staging", TIMES(any_shape_crosses_in_pieces, 4), ONCE(pieces_of_the_real_size_cross),
             ONCE(the_buffers_are_bounded_whatever_the_data),
             TIMES(the_devices_thread_copies_when_no_core_can, 3),
             ONCE(an_idle_core_packs_and_unpacks_an_object_whole),
             ONCE(the_device_goes_on_while_a_core_is_held_in_a_copy),
             TIMES(a_parent_comes_home_around_a_tile_that_is_being_read, 2),
             TIMES(the_nth_piece_fails_for_every_n, LENGTH(faults)),
             TIMES(a_device_is_lost_in_the_middle_of_a_copy, 4), ONCE(a_body_waits_for_its_own_staged_copies),
             ONCE(a_result_goes_home_before_the_call_that_needs_it_can_run),
             ONCE(results_that_were_left_on_a_device_go_home_once_they_prove_final))
