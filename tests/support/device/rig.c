/* The test device's table, its discovery, and the controls that tests use. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

bool rig_strikes(rig_device *device, enum test_fault fault)
{
    if (atomic_fetch_sub_explicit(&device->rig->countdown[fault], 1, memory_order_relaxed) != 1)
        return false;
    rig_add(device, TEST_INJECTED, 1);
    return true;
}

int rig_violation(rig_device *device, const char *rule)
{
    rig_add(device, TEST_VIOLATIONS, 1);
    fprintf(stderr, "%s: %s\n", device->name, rule);
    return heddle_fail(HEDDLE_DEVICE_FAULT, "%s: %s", device->name, rule);
}

static void describe(rig_device *device, int index, int lanes)
{
    const test_config *config = &device->rig->config;
    snprintf(device->name, sizeof device->name, "test%d", index);
    device->base = (hd_device){
        .driver = &device->rig->driver,
        .info = {.name = device->name,
                 .identity = "test device",
                 .kind = config->kind,
                 .lanes = lanes,
                 .core = -1,
                 .features = config->features,
                 .compute_units = 1,
                 .warp_width = 1,
                 .max_group_items = 1,
                 .max_group_shape = {1, 1, 1},
                 .flops = config->flops},
        .capacity = config->capacity,
        .max_allocation = config->max_allocation,
        .latency = 1e-5,
        .bandwidth = 1e10,
        .only_on_request = config->only_on_request,
        .opaque_buffers = config->opaque_buffers,
        .wants_pinned = config->wants_pinned,
        .copies_on_any_lane = config->copies_on_any_lane,
        .shares_lanes = config->shares_lanes,
        .pinning_takes_room = config->kind == HEDDLE_OPENCL,
    };
    if (!config->bus)
        return;
    snprintf(device->base.bus_id, sizeof device->base.bus_id, "%s%d", config->bus,
             config->reversed ? config->devices - 1 - index : index);
    device->base.info.address = device->base.bus_id;
}

static int discover(const hd_driver *driver, hd_discovery *discovery)
{
    test_rig *rig = (test_rig *)driver;
    for (int i = 0; i < rig->config.devices; i++) {
        rig_device *device = calloc(1, sizeof *device);
        if (!device)
            return hd_no_memory();
        device->rig = rig;
        device->card = &rig->cards[i];
        describe(device, i, discovery->options->lanes);
        rig_add(device, TEST_LEAKS, 1);
        int status = discovery->offer(discovery, &device->base);
        if (status)
            return status;
    }
    return 0;
}

static int attach(hd_device *base)
{
    rig_device *device = rig_device_of(base);
    device->worker = pthread_self();
    device->attached = true;
    return 0;
}

static void discard(hd_device *base)
{
    rig_device *device = rig_device_of(base);
    rig_close(device);
    rig_add(device, TEST_LEAKS, -1);
    free(device);
}

static bool reaches(hd_device *device, hd_device *source)
{
    return source->driver == device->driver && rig_device_of(device)->rig->config.peers;
}

static bool has_body(const hd_device *device, const heddle_codelet *codelet, bool batch)
{
    if (device->info.kind == HEDDLE_CUDA)
        return batch ? codelet->cuda_batch != NULL : codelet->cuda != NULL;
    return batch ? codelet->opencl_batch != NULL : codelet->opencl != NULL;
}

static const hd_driver table = {
    .name = "test",
    .discover = discover,
    .open = rig_open,
    .attach = attach,
    .discard = discard,
    .allocate = rig_allocate,
    .release = rig_release,
    .is_pinned = rig_is_pinned,
    .pin = rig_pin_memory,
    .unpin = rig_unpin_memory,
    .allocate_pinned = rig_allocate_pinned,
    .release_pinned = rig_release_pinned,
    .reaches = reaches,
    .copy = rig_copy,
    .queue_of = rig_queue_of,
    .has_body = has_body,
    .launch = rig_launch,
    .take_status = rig_take_status,
    .record = rig_record,
    .wait = rig_wait,
    .poll = rig_poll,
    .forget = rig_forget,
    .drain = rig_drain,
    .begin_capture = rig_begin_capture,
    .end_capture = rig_end_capture,
    .launch_graph = rig_launch_graph,
    .free_graph = rig_free_graph,
};

test_rig *test_rig_create(test_config config)
{
    config.devices = config.devices ? config.devices : 1;
    config.kind = config.kind ? config.kind : HEDDLE_CUDA;
    config.capacity = config.capacity ? config.capacity : (size_t)64 << 20;
    config.max_allocation = config.max_allocation ? config.max_allocation : config.capacity;
    config.features = config.features ? config.features : HEDDLE_HAS_FP64;
    config.flops = config.flops > 0 ? config.flops : 1e11;
    test_rig *rig = calloc(1, sizeof *rig + (size_t)config.devices * sizeof *rig->cards);
    if (!rig)
        return NULL;
    rig->driver = table;
    if (config.kind != HEDDLE_CUDA) {
        rig->driver.begin_capture = NULL;
        rig->driver.end_capture = NULL;
        rig->driver.launch_graph = NULL;
        rig->driver.free_graph = NULL;
    }
    rig->config = config;
    test_set_capacity(rig, HEDDLE_ALL, config.capacity);
    return rig;
}

uint64_t test_rig_destroy(test_rig *rig)
{
    uint64_t wrong = test_count(rig, TEST_LEAKS, HEDDLE_ALL) + test_count(rig, TEST_VIOLATIONS, HEDDLE_ALL);
    free(rig);
    return wrong;
}

const hd_driver *test_rig_driver(test_rig *rig)
{
    return &rig->driver;
}

static bool selects(int device, int index)
{
    return device == HEDDLE_ALL || device == index;
}

uint64_t test_count(const test_rig *rig, enum test_counter counter, int device)
{
    uint64_t total = 0;
    for (int i = 0; i < rig->config.devices; i++)
        if (selects(device, i))
            total += atomic_load_explicit(&rig->cards[i].counters[counter], memory_order_relaxed);
    return total;
}

void test_fail(test_rig *rig, enum test_fault fault, uint64_t nth)
{
    atomic_store_explicit(&rig->countdown[fault], (int64_t)nth, memory_order_relaxed);
}

void test_lose(test_rig *rig, int device)
{
    for (int i = 0; i < rig->config.devices; i++)
        if (selects(device, i))
            atomic_store_explicit(&rig->cards[i].lost, true, memory_order_relaxed);
}

void test_set_capacity(test_rig *rig, int device, size_t bytes)
{
    for (int i = 0; i < rig->config.devices; i++)
        if (selects(device, i))
            atomic_store_explicit(&rig->cards[i].capacity, bytes, memory_order_relaxed);
}
