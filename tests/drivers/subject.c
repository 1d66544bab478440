#include "subject.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "test_device.h"

const char *const subject_names[SUBJECTS] = {"cpu", "test", "opencl", "cuda"};
hd_device *device, *neighbour;
test_rig *rig;

static hd_options options;
static hd_topology topology;
static char skip_reason[256];
static struct held {
    hd_device *owner;
    void *buffer;
} held[16];
static size_t held_count;

static int offer(hd_discovery *discovery, hd_device *found)
{
    (void)discovery;
    if (neighbour)
        found->driver->discard(found);
    else
        *(device ? &neighbour : &device) = found;
    return 0;
}

static int skip(hd_discovery *discovery, const char *name, const char *reason)
{
    (void)discovery, (void)name;
    snprintf(skip_reason, sizeof skip_reason, "%s", reason);
    return 0;
}

bool subject_open(enum subject subject)
{
    static const hd_clock clock;
    const heddle_setup setup = HEDDLE_SETUP(.options = "env=off cuda=2 opencl=2 lanes=3");
    assert_ok(hd_options_parse(&options, &setup));
    assert_ok(hd_topology_load(&topology, 0, 1));
    rig = test_rig_create((test_config){.devices = 2, .delay_us = 300, .peers = true, .wants_pinned = true});
    const hd_driver *drivers[SUBJECTS] = {&hd_cpu_driver, test_rig_driver(rig), &hd_opencl_driver,
                                          &hd_cuda_driver};
    const hd_driver *driver = drivers[subject];
    hd_discovery discovery = {&options, &topology, &clock, offer, skip};
    assert_ok(driver->discover(driver, &discovery));
    if (!device) {
        skip_without(subject_names[subject], skip_reason);
        return false;
    }
    if (driver->open) {
        assert_ok(driver->open(device));
        assert_ok(neighbour ? driver->open(neighbour) : 0);
    }
    if (driver->attach)
        assert_ok(driver->attach(device));
    return true;
}

void subject_close(void)
{
    step_release_all();
    while (held_count > 0) {
        const struct held *last = &held[--held_count];
        if (last->owner->host_memory)
            free(last->buffer);
        else
            last->owner->driver->release(last->owner, last->buffer);
    }
    if (neighbour)
        neighbour->driver->discard(neighbour);
    if (device)
        device->driver->discard(device);
    device = neighbour = NULL;
    hd_topology_free(&topology);
    hd_options_free(&options);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}

void *subject_buffer(hd_device *owner, size_t bytes)
{
    ck_assert_uint_lt(held_count, sizeof held / sizeof *held);
    struct held *next = &held[held_count++];
    next->owner = owner;
    if (owner->host_memory)
        next->buffer = malloc(bytes);
    else
        assert_ok(owner->driver->allocate(owner, bytes, &next->buffer));
    return next->buffer;
}

void *record(int lane)
{
    void *event = NULL;
    if (!device->driver->synchronous)
        assert_ok(device->driver->record(device, lane, &event));
    return event;
}

int await(void *event)
{
    if (device->driver->synchronous)
        return 0;
    int status;
    while ((status = device->driver->poll(device, event)) == HD_PENDING)
        sched_yield();
    device->driver->forget(device, event);
    return status;
}

static void copy_and_wait(int lane, hd_place from, hd_place to, size_t bytes)
{
    if (device->host_memory) {
        memcpy((char *)to.buffer + to.offset, (char *)from.buffer + from.offset, bytes);
        return;
    }
    assert_ok(device->driver->copy(device, lane, &(hd_copy){from, to, bytes, 1, 1}));
    assert_ok(await(record(lane)));
}

void upload(void *buffer, size_t offset, const void *host, size_t bytes)
{
    copy_and_wait(HD_LANE_IN, (hd_place){.buffer = (void *)host}, (hd_place){device, buffer, offset, 0, 0},
                  bytes);
}

void download(void *host, void *buffer, size_t offset, size_t bytes)
{
    copy_and_wait(HD_LANE_OUT, (hd_place){device, buffer, offset, 0, 0}, (hd_place){.buffer = host}, bytes);
}

/* With no engine, a call's task is free to stand for its step. */
static int single_body(heddle_call *call)
{
    return step_enqueue(call, (const step *)call->task);
}

static int batch_body(heddle_call *const *calls, size_t count)
{
    int status = 0;
    for (size_t i = 0; i < count && !status; i++)
        status = single_body(calls[i]);
    return status;
}

int launch_steps(int lane, const step *steps, size_t count, void **statuses)
{
    static const heddle_codelet single =
        HEDDLE_CODELET(.name = "single", .cpu = single_body, .cuda = single_body, .opencl = single_body);
    static const heddle_codelet batch =
        HEDDLE_CODELET(.name = "batch", .cuda_batch = batch_body, .opencl_batch = batch_body);
    heddle_call calls[8], *list[8];
    ck_assert_uint_le(count, 8);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (heddle_call){.task = (struct heddle_job *)&steps[i],
                                 .codelet = count > 1 ? &batch : &single,
                                 .device = device,
                                 .lane = lane - HD_LANE_COMPUTE};
        list[i] = &calls[i];
    }
    int status = device->driver->launch(device, lane, list, count, 1e-5);
    for (size_t i = 0; statuses && i < count; i++)
        statuses[i] = calls[i].status;
    return status;
}
