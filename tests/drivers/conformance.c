/* The rules of driver.h, checked on every driver. Each test's loop index is its subject. */
#include <pthread.h>
#include <stdlib.h>

#include "base/random.h"
#include "subject.h"

#define OPEN_OR_SKIP()     \
    if (!subject_open(_i)) \
    return

static int refuse(heddle_call *call)
{
    (void)call;
    return heddle_fail(42, "the body's own reason");
}

START_TEST(a_device_describes_itself)
{
    OPEN_OR_SKIP();
    const heddle_worker_info *info = &device->info;
    ck_assert(info->name[0] && info->identity[0]);
    ck_assert(info->compute_units > 0 && info->warp_width > 0 && info->flops > 1e8 && info->numa_node >= 0);
    ck_assert_int_eq(info->lanes, device->driver->synchronous ? 1 : 3);
    if (device->host_memory)
        return;
    ck_assert(info->max_group_items > 0 && info->max_group_shape[0] > 0 && info->max_group_shape[2] > 0);
    ck_assert(device->capacity >= 1 << 20 && device->max_allocation >= 1 << 20);
    ck_assert(device->latency > 0 && device->bandwidth > 0 && !device->lost);
    ck_assert(device->only_on_request == !!(info->features & HEDDLE_ON_HOST_CORES));
    ck_assert(!device->wants_pinned || device->driver->allocate_pinned);
    if (neighbour) {
        ck_assert_str_ne(info->name, neighbour->info.name);
        ck_assert(!device->bus_id[0] || strcmp(device->bus_id, neighbour->bus_id) != 0);
    }
}
END_TEST

START_TEST(a_driver_picks_its_own_body_and_passes_on_its_result)
{
    OPEN_OR_SKIP();
    const heddle_codelet only[HEDDLE_KINDS] = {HEDDLE_CODELET(.cpu = refuse), HEDDLE_CODELET(.cuda = refuse),
                                               HEDDLE_CODELET(.opencl = refuse)};
    for (int kind = 0; kind < HEDDLE_KINDS; kind++) {
        ck_assert(device->driver->has_body(device, &only[kind], false) == (kind == device->info.kind));
        ck_assert(!device->driver->has_body(device, &only[kind], true));
    }
    heddle_call call = {.codelet = &only[device->info.kind], .device = device}, *list = &call;
    assert_fails(device->driver->launch(device, HD_LANE_COMPUTE, &list, 1, 0), 42, "own reason");
    ck_assert(!device->lost);
    assert_ok(await(record(HD_LANE_COMPUTE)));
}
END_TEST

static void *zeroed_values(size_t count)
{
    static const uint32_t zeros[16];
    step_prepare(device);
    void *buffer = subject_buffer(device, count * sizeof *zeros);
    upload(buffer, 0, zeros, count * sizeof *zeros);
    return buffer;
}

static uint32_t value_at(void *buffer, size_t index)
{
    uint32_t value;
    download(&value, buffer, index * sizeof value, sizeof value);
    return value;
}

START_TEST(a_lane_runs_in_order)
{
    OPEN_OR_SKIP();
    void *buffer = zeroed_values(1);
    step steps[100];
    uint32_t expected = 0;
    for (uint32_t i = 0; i < 100; i++) {
        steps[i] = (step){buffer, .addend = i, .slow = i % 25 == 0};
        assert_ok(launch_steps(HD_LANE_COMPUTE, &steps[i], 1, NULL));
        expected = step_result(expected, i);
    }
    assert_ok(await(record(HD_LANE_COMPUTE)));
    ck_assert_uint_eq(value_at(buffer, 0), expected);
}
END_TEST

START_TEST(events_order_the_lanes)
{
    OPEN_OR_SKIP();
    enum { STEPS = 24 };
    const hd_driver *driver = device->driver;
    void *buffer = zeroed_values(1), *events[STEPS + 1];
    uint32_t first = 7, expected = first, last = 0;
    hd_place there = {.device = device, .buffer = buffer};
    assert_ok(driver->copy(device, HD_LANE_IN, &(hd_copy){{.buffer = &first}, there, sizeof first, 1, 1}));
    events[0] = record(HD_LANE_IN);
    step steps[STEPS];
    for (uint32_t i = 0; i < STEPS; i++) {
        int lane = HD_LANE_COMPUTE + (int)i % device->info.lanes;
        steps[i] = (step){buffer, .addend = i, .slow = i % 2};
        assert_ok(driver->wait(device, lane, events[i]));
        assert_ok(launch_steps(lane, &steps[i], 1, NULL));
        events[i + 1] = record(lane);
        expected = step_result(expected, i);
    }
    assert_ok(driver->wait(device, HD_LANE_OUT, events[STEPS]));
    assert_ok(driver->copy(device, HD_LANE_OUT, &(hd_copy){there, {.buffer = &last}, sizeof last, 1, 1}));
    assert_ok(await(record(HD_LANE_OUT)));
    ck_assert_uint_eq(last, expected);
    for (int i = 0; i <= STEPS; i++)
        assert_ok(await(events[i]));
}
END_TEST

/* A driver may reuse a copy's own event as the lane's, but not once anything has followed the copy. */
START_TEST(an_event_follows_whatever_came_last)
{
    OPEN_OR_SKIP();
    const hd_driver *driver = device->driver;
    void *buffer = zeroed_values(4);
    hd_copy aside = {{device, buffer, 8, 0, 0}, {device, buffer, 12, 0, 0}, 4, 1, 1};
    step steps[2] = {{buffer, .addend = 5, .slow = true}, {buffer, .addend = 1, .slow = true}};
    assert_ok(driver->copy(device, HD_LANE_COMPUTE, &aside));
    assert_ok(launch_steps(HD_LANE_COMPUTE, &steps[0], 1, NULL));
    assert_ok(await(record(HD_LANE_COMPUTE)));
    ck_assert_uint_eq(value_at(buffer, 0), 5);

    assert_ok(driver->copy(device, HD_LANE_COMPUTE + 1, &aside));
    assert_ok(launch_steps(HD_LANE_COMPUTE, &steps[1], 1, NULL));
    void *launched = record(HD_LANE_COMPUTE);
    assert_ok(driver->wait(device, HD_LANE_COMPUTE + 1, launched));
    assert_ok(await(record(HD_LANE_COMPUTE + 1)));
    ck_assert_uint_eq(value_at(buffer, 0), step_result(5, 1));
    assert_ok(await(launched));
}
END_TEST

START_TEST(events_can_be_many_and_reused)
{
    OPEN_OR_SKIP();
    void *events[300];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 300; i++)
            events[i] = record(i % (HD_LANE_COMPUTE + device->info.lanes));
        for (int i = 300; i-- > 0;)
            assert_ok(await(events[i]));
    }
}
END_TEST

START_TEST(draining_finishes_a_lane)
{
    OPEN_OR_SKIP();
    step slow = {zeroed_values(1), .addend = 9, .slow = true};
    assert_ok(launch_steps(HD_LANE_COMPUTE + 2, &slow, 1, NULL));
    device->driver->drain(device, HD_LANE_COMPUTE + 2);
    ck_assert_uint_eq(value_at(slow.buffer, 0), 9);
}
END_TEST

START_TEST(each_call_of_a_batch_has_its_own_status_word)
{
    OPEN_OR_SKIP();
    void *buffer = zeroed_values(4), *words[4];
    step steps[4];
    for (uint32_t i = 0; i < 4; i++)
        steps[i] = (step){buffer, sizeof i * i, i + 1, .asks_status = i != 1, .verdict = i == 2 ? -17 : 0};
    assert_ok(launch_steps(HD_LANE_COMPUTE + 1, steps, 4, words));
    assert_ok(await(record(HD_LANE_COMPUTE + 1)));
    for (uint32_t i = 0; i < 4; i++) {
        ck_assert_uint_eq(value_at(buffer, i), i + 1);
        ck_assert((words[i] != NULL) == steps[i].asks_status);
        if (words[i])
            ck_assert_int_eq(device->driver->take_status(device, words[i]), steps[i].verdict);
    }
}
END_TEST

START_TEST(status_words_start_at_zero_however_many_are_out)
{
    OPEN_OR_SKIP();
    enum { WORDS = 1100 };
    void *buffer = zeroed_values(1), *words[WORDS];
    for (int verdict = 3; verdict >= 0; verdict -= 3) {
        step reporting = {buffer, .asks_status = true,
                          .verdict = verdict}; /* a verdict of 0 is not written */
        for (int i = 0; i < WORDS; i++)
            assert_ok(launch_steps(HD_LANE_COMPUTE, &reporting, 1, &words[i]));
        assert_ok(await(record(HD_LANE_COMPUTE)));
        for (int i = 0; i < WORDS; i++)
            ck_assert_int_eq(device->driver->take_status(device, words[i]), verdict);
    }
}
END_TEST

START_TEST(a_graph_runs_at_each_launch_and_not_before)
{
    OPEN_OR_SKIP();
    const hd_driver *driver = device->driver;
    void *buffer = zeroed_values(2), *graph;
    step steps[2] = {{buffer, .addend = 1, .slow = true}, {buffer, .addend = 2}};
    hd_copy aside = {{device, buffer, 0, 0, 0}, {device, buffer, 4, 0, 0}, 4, 1, 1};
    assert_ok(driver->begin_capture(device, HD_LANE_COMPUTE));
    assert_ok(launch_steps(HD_LANE_COMPUTE, steps, 2, NULL));
    assert_ok(driver->copy(device, HD_LANE_COMPUTE, &aside));
    assert_ok(driver->end_capture(device, HD_LANE_COMPUTE, &graph));
    driver->drain(device, HD_LANE_COMPUTE);
    ck_assert_uint_eq(value_at(buffer, 0), 0);

    uint32_t expected = 0;
    for (int i = 0; i < 3; i++) {
        assert_ok(driver->launch_graph(device, HD_LANE_COMPUTE + 1, graph));
        expected = step_result(step_result(expected, 1), 2);
    }
    driver->free_graph(device, graph);
    assert_ok(await(record(HD_LANE_COMPUTE + 1)));
    ck_assert_uint_eq(value_at(buffer, 1), expected);
}
END_TEST

START_TEST(a_body_that_fails_in_a_capture_leaves_the_lane_usable)
{
    OPEN_OR_SKIP();
    const heddle_codelet failing = HEDDLE_CODELET(.cuda = refuse);
    heddle_call call = {.codelet = &failing, .device = device}, *list = &call;
    step after = {zeroed_values(1), .addend = 8};
    void *graph;
    assert_ok(device->driver->begin_capture(device, HD_LANE_COMPUTE));
    assert_fails(device->driver->launch(device, HD_LANE_COMPUTE, &list, 1, 0), 42, "own reason");
    if (device->driver->end_capture(device, HD_LANE_COMPUTE, &graph) == 0)
        device->driver->free_graph(device, graph);
    ck_assert(!device->lost);
    assert_ok(launch_steps(HD_LANE_COMPUTE, &after, 1, NULL));
    assert_ok(await(record(HD_LANE_COMPUTE)));
    ck_assert_uint_eq(value_at(after.buffer, 0), 8);
}
END_TEST

START_TEST(a_shortage_is_reported_and_harmless)
{
    OPEN_OR_SKIP();
    void *buffer;
    assert_fails(device->driver->allocate(device, (size_t)1 << 46, &buffer), HEDDLE_NO_MEMORY,
                 device->info.name);
    for (size_t bytes = 1; bytes < 1000; bytes += 333) {
        buffer = subject_buffer(device, bytes);
        ck_assert(device->opaque_buffers || (uintptr_t)buffer % 256 == 0);
    }
    ck_assert_uint_eq(value_at(zeroed_values(1), 0), 0);
}
END_TEST

static void *use_memory(void *succeeded)
{
    const hd_driver *driver = device->driver;
    void *buffer, *memory, *token;
    for (int i = 0; i < 4; i++) {
        if (driver->allocate(device, 4096, &buffer) || driver->allocate_pinned(device, 4096, &memory, &token))
            return NULL;
        memset(memory, i, 4096);
        driver->release_pinned(device, memory, token);
        driver->release(device, buffer);
    }
    return succeeded;
}

START_TEST(any_thread_may_use_memory)
{
    OPEN_OR_SKIP();
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use_memory, threads), 0);
    for (int i = 0; i < 3; i++) {
        void *succeeded;
        pthread_join(threads[i], &succeeded);
        ck_assert_ptr_nonnull(succeeded);
    }
}
END_TEST

/* Copies are checked against a model: two halves of an arena on the device, and one arena on the host. */
enum { HALF = 1 << 18, ARENA = 2 * HALF };

static size_t below(uint64_t *seed, size_t limit)
{
    return (size_t)(hd_random(seed) % limit);
}

static void fill(char *bytes, size_t count, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (char)hd_random(seed);
}

/* Dense, padded, with slices that are no whole number of rows, or with a huge pitch; often at the very end.
 */
static hd_place random_place(hd_device *owner, void *buffer, size_t half, const hd_copy *copy, uint64_t *seed)
{
    hd_place place = {owner, buffer, 0, copy->width + below(seed, 2) * below(seed, 40), 0};
    if (copy->height * copy->depth <= 3 && below(seed, 2))
        place.pitch += 70000;
    place.slice_pitch = place.pitch * copy->height;
    if (place.pitch < 70000)
        place.slice_pitch += below(seed, 3) * place.pitch + below(seed, 2) * below(seed, 9);
    size_t span = (copy->depth - 1) * place.slice_pitch + (copy->height - 1) * place.pitch + copy->width;
    place.offset = half * HALF + (below(seed, 4) ? below(seed, HALF - span) : HALF - span);
    return place;
}

static void copy_in_model(char *to, const char *from, const hd_copy *copy)
{
    for (size_t z = 0; z < copy->depth; z++)
        for (size_t y = 0; y < copy->height; y++)
            memcpy(to + copy->to.offset + z * copy->to.slice_pitch + y * copy->to.pitch,
                   from + copy->from.offset + z * copy->from.slice_pitch + y * copy->from.pitch, copy->width);
}

static hd_copy random_shape(uint64_t *seed)
{
    hd_copy copy = {.width = 1 + below(seed, 300)};
    copy.height = below(seed, 4) ? 1 + below(seed, 20) : 1;
    copy.depth = below(seed, 2) ? 1 + below(seed, 5) : 1;
    return copy;
}

static void check_random_copies(char *host)
{
    static char host_model[ARENA], model[2][ARENA], seen[ARENA];
    uint64_t seed = 1;
    void *buffers[2];
    fill(host, ARENA, &seed);
    memcpy(host_model, host, ARENA);
    for (int b = 0; b < 2; b++) {
        fill(model[b], ARENA, &seed);
        upload(buffers[b] = subject_buffer(device, ARENA), 0, model[b], ARENA);
    }
    for (int round = 0; round < 240; round++) {
        int lane = round % 3; /* in, out, and within the device */
        size_t from = below(&seed, 2), to = below(&seed, 2), half = below(&seed, 2);
        bool in = lane == HD_LANE_IN, out = lane == HD_LANE_OUT;
        hd_copy copy = random_shape(&seed);
        copy.from = random_place(in ? NULL : device, in ? host : buffers[from], half, &copy, &seed);
        copy.to = random_place(out ? NULL : device, out ? host : buffers[to], 1 - half, &copy, &seed);
        copy_in_model(out ? host_model : model[to], in ? host_model : model[from], &copy);
        assert_ok(device->driver->copy(device, lane, &copy));
        assert_ok(await(record(lane)));
    }
    ck_assert(memcmp(host, host_model, ARENA) == 0);
    for (int b = 0; b < 2; b++) {
        download(seen, buffers[b], 0, ARENA);
        ck_assert(memcmp(seen, model[b], ARENA) == 0);
    }
}

START_TEST(boxes_are_copied_with_pageable_memory)
{
    OPEN_OR_SKIP();
    static char host[ARENA];
    check_random_copies(host);
}
END_TEST

START_TEST(boxes_are_copied_with_pinned_memory)
{
    OPEN_OR_SKIP();
    const hd_driver *driver = device->driver;
    void *host, *token;
    assert_ok(driver->allocate_pinned(device, ARENA, &host, &token));
    if (driver->pin)
        ck_assert(driver->is_pinned(device, host, ARENA));
    check_random_copies(host);
    driver->release_pinned(device, host, token);
}
END_TEST

START_TEST(boxes_are_copied_with_partly_pinned_memory)
{
    OPEN_OR_SKIP();
    const hd_driver *driver = device->driver;
    enum { PIECES = 16, STRIDE = ARENA / PIECES, PINNED = STRIDE / 2 + 3 };
    char *host = malloc(ARENA);
    for (size_t i = 0; i < PIECES; i++)
        assert_ok(driver->pin(device, host + i * STRIDE + 1, PINNED));
    ck_assert(driver->is_pinned(neighbour ? neighbour : device, host + 100, 100));
    ck_assert(!driver->is_pinned(device, host + 100, PINNED));
    ck_assert_int_gt(driver->pin(device, host + 100, PINNED), 0);
    check_random_copies(host);
    for (size_t i = 0; i < PIECES; i++)
        driver->unpin(device, host + i * STRIDE + 1);
    assert_ok(driver->pin(device, host, ARENA));
    driver->unpin(device, host);
    free(host);
}
END_TEST

START_TEST(boxes_are_copied_from_a_peer)
{
    OPEN_OR_SKIP();
    const hd_driver *driver = device->driver;
    if (!neighbour || !driver->reaches(device, neighbour)) {
        skip_without("peer", "it takes two that reach each other");
        return;
    }
    ck_assert(driver->reaches(device, neighbour)); /* a second runtime asks again */
    static char source[ARENA], model[ARENA], seen[ARENA];
    uint64_t seed = 2;
    fill(source, ARENA, &seed);
    void *here = subject_buffer(device, ARENA), *there = subject_buffer(neighbour, ARENA);
    assert_ok(driver->attach(neighbour));
    assert_ok(driver->copy(neighbour, HD_LANE_IN,
                           &(hd_copy){{.buffer = source}, {neighbour, there, 0, 0, 0}, ARENA, 1, 1}));
    driver->drain(neighbour, HD_LANE_IN);
    assert_ok(driver->attach(device));
    upload(here, 0, model, ARENA);
    for (int round = 0; round < 40; round++) {
        hd_copy copy = random_shape(&seed);
        copy.from = random_place(neighbour, there, 1, &copy, &seed);
        copy.to = random_place(device, here, 0, &copy, &seed);
        copy_in_model(model, source, &copy);
        assert_ok(driver->copy(device, HD_LANE_IN, &copy));
    }
    assert_ok(await(record(HD_LANE_IN)));
    download(seen, here, 0, ARENA);
    ck_assert(memcmp(seen, model, ARENA) == 0);
}
END_TEST

/* It comes last, because a real GPU is of no more use to the process. */
START_TEST(a_fault_in_a_kernel_loses_the_device)
{
    OPEN_OR_SKIP();
    step_prepare(device);
    step wild = {.buffer = (void *)16, .slow = true};
    assert_ok(launch_steps(HD_LANE_COMPUTE, &wild, 1, NULL));
    void *event;
    int status = device->driver->record(device, HD_LANE_COMPUTE, &event);
    assert_fails(status ? status : await(event), HEDDLE_DEVICE_FAULT, "ILLEGAL_ADDRESS");
    ck_assert(device->lost);
    assert_fails(launch_steps(HD_LANE_COMPUTE + 1, &wild, 1, NULL), HEDDLE_DEVICE_FAULT, device->info.name);
    device->driver->drain(device, HD_LANE_COMPUTE);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("conformance");
    for (int subject = 0; subject < SUBJECTS; subject++) {
        TCase *tests = tcase_create(subject_names[subject]);
        suite_add_tcase(suite, tests);
        tcase_add_checked_fixture(tests, NULL, subject_close);
#define ADD(test) tcase_add_loop_test(tests, test, subject, subject + 1)
        ADD(a_device_describes_itself);
        ADD(a_driver_picks_its_own_body_and_passes_on_its_result);
        ADD(a_lane_runs_in_order);
        if (subject == SUBJECT_CPU) /* it has no memory and no events */
            continue;
        ADD(events_order_the_lanes);
        ADD(an_event_follows_whatever_came_last);
        ADD(events_can_be_many_and_reused);
        ADD(draining_finishes_a_lane);
        ADD(each_call_of_a_batch_has_its_own_status_word);
        ADD(status_words_start_at_zero_however_many_are_out);
        ADD(a_shortage_is_reported_and_harmless);
        ADD(any_thread_may_use_memory);
        ADD(boxes_are_copied_with_pageable_memory);
        ADD(boxes_are_copied_with_pinned_memory);
        if (subject == SUBJECT_OPENCL) /* it has no graphs, no peers and no pinning in place */
            continue;
        ADD(a_graph_runs_at_each_launch_and_not_before);
        ADD(a_body_that_fails_in_a_capture_leaves_the_lane_usable);
        ADD(boxes_are_copied_with_partly_pinned_memory);
        ADD(boxes_are_copied_from_a_peer);
        if (subject == SUBJECT_CUDA)
            ADD(a_fault_in_a_kernel_loses_the_device);
    }
    return suite;
}
