/* The CUDA driver's table: finding, describing, opening and closing GPUs. */
#include "device.h"

#include <heddle/cuda.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

int hd_cuda_fail(const hd_cuda_device *device, unsigned result, const char *action)
{
    char cause[256];
    hd_cuda_explain(result, cause, sizeof cause);
    return heddle_fail(result == HD_CUDA_ERROR_OUT_OF_MEMORY ? HEDDLE_NO_MEMORY : HEDDLE_DEVICE_FAULT,
                       "%s cannot %s: %s", device->name, action, cause);
}

/* In a thread's usual mode, CUDA refuses calls such as cuMemAlloc while that thread or any other captures a
 * graph, and voids the graph too. */
static _Thread_local unsigned other_capture_mode, depth;

unsigned hd_cuda_enter(const hd_cuda_device *device)
{
    unsigned result = hd_cu.CtxPushCurrent(device->context);
    if (!result && !depth++) {
        other_capture_mode = HD_CU_STREAM_CAPTURE_MODE_RELAXED;
        hd_cu.ThreadExchangeStreamCaptureMode(&other_capture_mode);
    }
    return result;
}

void hd_cuda_leave(void)
{
    hd_cu_context left;
    if (!--depth)
        hd_cu.ThreadExchangeStreamCaptureMode(&other_capture_mode);
    hd_cu.CtxPopCurrent(&left);
}

int hd_cuda_attribute(const hd_cuda_device *device, unsigned attribute)
{
    int value = 0;
    return hd_cu.DeviceGetAttribute(&value, attribute, device->handle) ? 0 : value;
}

#define ATTRIBUTE(device, name) hd_cuda_attribute(device, HD_CU_DEVICE_ATTRIBUTE_##name)

/* Without tensor cores. The driver gives the ratio of FP32 to FP64 units, but not their number. */
static double nominal_flops(const hd_cuda_device *device)
{
    bool narrow = device->major == 7 || ((device->major == 6 || device->major == 8) && device->minor == 0);
    int ratio = ATTRIBUTE(device, SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    int kilohertz = ATTRIBUTE(device, CLOCK_RATE);
    double units = (narrow ? 64.0 : 128.0) / (ratio > 0 ? ratio : 32);
    return 2 * units * ATTRIBUTE(device, MULTIPROCESSOR_COUNT) * (kilohertz > 0 ? 1e3 * kilohertz : 1e9);
}

/* What is left of `available` after room for cuBLAS's workspaces, loaded code and other users. */
static size_t less_headroom(size_t available)
{
    const size_t usual = (size_t)768 << 20;
    size_t headroom = available / 16 > usual ? available / 16 : usual;
    return available - (headroom < available / 4 ? headroom : available / 4);
}

/* MIG instances share their card's bus address. */
static void write_address(hd_cuda_device *device)
{
    hd_cu_uuid uuid = {0};
    hd_cu.DeviceGetUuid(&uuid, device->handle);
    char *end =
        device->address + snprintf(device->address, sizeof device->address, "%s/", device->base.bus_id);
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        end += snprintf(end, 3, "%02x", (unsigned char)uuid.bytes[i]);
}

static unsigned describe(hd_cuda_device *device, const hd_discovery *discovery)
{
    char model[96] = "";
    size_t total = 0;
    snprintf(device->name, sizeof device->name, "cuda%d", device->ordinal);
    unsigned result = hd_cu.DeviceGet(&device->handle, device->ordinal);
    if (!result)
        result = hd_cu.DeviceGetName(model, sizeof model, device->handle);
    if (!result)
        result = hd_cu.DeviceTotalMem(&total, device->handle);
    if (result)
        return result;
    snprintf(device->name, sizeof device->name, "cuda%d %s", device->ordinal, model);
    snprintf(device->identity, sizeof device->identity, "CUDA %s", model);
    device->major = ATTRIBUTE(device, COMPUTE_CAPABILITY_MAJOR);
    device->minor = ATTRIBUTE(device, COMPUTE_CAPABILITY_MINOR);
    device->max_pitch = (size_t)ATTRIBUTE(device, MAX_PITCH);

    hd_device *base = &device->base;
    snprintf(base->bus_id, sizeof base->bus_id, "%04x:%02x:%02x.0", ATTRIBUTE(device, PCI_DOMAIN_ID),
             ATTRIBUTE(device, PCI_BUS_ID), ATTRIBUTE(device, PCI_DEVICE_ID));
    write_address(device);
    base->info = (heddle_worker_info){
        .name = device->name,
        .identity = device->identity,
        .kind = HEDDLE_CUDA,
        .lanes = discovery->options->lanes,
        .numa_node = hd_pci_numa_node(discovery->topology, base->bus_id),
        .core = -1,
        .features = HEDDLE_HAS_FP64 | HEDDLE_HAS_SUBGROUPS | HEDDLE_HAS_ATOMICS64,
        .compute_units = ATTRIBUTE(device, MULTIPROCESSOR_COUNT),
        .warp_width = ATTRIBUTE(device, WARP_SIZE),
        .local_memory = (size_t)ATTRIBUTE(device, MAX_SHARED_MEMORY_PER_BLOCK),
        .max_group_items = (size_t)ATTRIBUTE(device, MAX_THREADS_PER_BLOCK),
        .max_group_shape = {(size_t)ATTRIBUTE(device, MAX_BLOCK_DIM_X),
                            (size_t)ATTRIBUTE(device, MAX_BLOCK_DIM_Y),
                            (size_t)ATTRIBUTE(device, MAX_BLOCK_DIM_Z)},
        .flops = nominal_flops(device),
        .address = device->address,
    };
    base->capacity = less_headroom(total);
    base->max_allocation = total;
    base->latency = 1e-5;
    base->bandwidth = 2.5e10;
    base->wants_pinned = base->copies_on_any_lane = base->shares_lanes = true;
    return 0;
}

static int consider(hd_discovery *discovery, int ordinal)
{
    hd_cuda_device *device = calloc(1, sizeof *device);
    if (!device)
        return hd_no_memory();
    device->base.driver = &hd_cuda_driver;
    device->ordinal = ordinal;
    char cause[256];
    const char *reason = cause;
    unsigned result = describe(device, discovery);
    if (result)
        hd_cuda_explain(result, cause, sizeof cause);
    else if (ATTRIBUTE(device, COMPUTE_MODE) == HD_CU_COMPUTEMODE_PROHIBITED)
        reason = "its compute mode is Prohibited";
    else if (!ATTRIBUTE(device, UNIFIED_ADDRESSING))
        reason = "it has no unified addressing";
    else
        return discovery->offer(discovery, &device->base);
    int status = discovery->skip(discovery, device->name, reason);
    free(device);
    return status;
}

static int discover(const hd_driver *driver, hd_discovery *discovery)
{
    (void)driver;
    char reason[256];
    if (discovery->options->cuda == 0)
        return discovery->skip(discovery, "CUDA", "not loaded, because cuda=0");
    if (!hd_cuda_load(reason, sizeof reason))
        return discovery->skip(discovery, "CUDA", reason);
    int count = 0, status = 0;
    if (hd_cu.DeviceGetCount(&count) || count == 0)
        return discovery->skip(discovery, "CUDA", "the driver sees no GPU");
    for (int ordinal = 0; ordinal < count && !status; ordinal++)
        status = consider(discovery, ordinal);
    return status;
}

static int open_device(hd_device *base)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    hd_cu_context context;
    unsigned result = hd_cu.DevicePrimaryCtxRetain(&context, device->handle);
    if (!result) {
        device->context = context;
        result = hd_cuda_enter(device);
    }
    if (result)
        return hd_cuda_fail(device, result, "create a context");
    int status = hd_cuda_open_lanes(device);
    if (!status)
        status = hd_cuda_open_gate(device);
    size_t available, total;
    if (!status && hd_cu.MemGetInfo(&available, &total) == 0)
        base->capacity = less_headroom(available);
    hd_cuda_leave();
    return status;
}

/* In the thread-local mode, the worker and its bodies are not affected by the program's captures. */
static int attach(hd_device *base)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    unsigned mode = HD_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, result = hd_cu.CtxSetCurrent(device->context);
    if (!result)
        result = hd_cu.ThreadExchangeStreamCaptureMode(&mode);
    return result ? hd_cuda_fail(device, result, "make its context current") : 0;
}

static void discard(hd_device *base)
{
    hd_cuda_device *device = (hd_cuda_device *)base;
    if (device->context) {
        bool entered = hd_cuda_enter(device) == 0; /* in an exit handler, CUDA may have shut down */
        hd_cuda_close_lanes(device);
        hd_cuda_close_gate(device);
        if (entered)
            hd_cuda_leave();
        hd_cu.DevicePrimaryCtxRelease(device->handle);
    }
    free(device);
}

static bool has_body(const hd_device *device, const heddle_codelet *codelet, bool batch)
{
    (void)device;
    return batch ? codelet->cuda_batch != NULL : codelet->cuda != NULL;
}

static void *queue_of(hd_device *base, int lane)
{
    return ((hd_cuda_device *)base)->streams[lane];
}

static int enter(hd_device *base)
{
    unsigned result = hd_cuda_enter((hd_cuda_device *)base);
    return result ? hd_cuda_fail((hd_cuda_device *)base, result, "make its context current") : 0;
}

static void leave(hd_device *base)
{
    (void)base;
    hd_cuda_leave();
}

const hd_driver hd_cuda_driver = {
    .name = "cuda",
    .discover = discover,
    .open = open_device,
    .attach = attach,
    .discard = discard,
    .allocate = hd_cuda_allocate,
    .release = hd_cuda_release,
    .is_pinned = hd_cuda_is_pinned,
    .pin = hd_cuda_pin,
    .unpin = hd_cuda_unpin,
    .allocate_pinned = hd_cuda_allocate_pinned,
    .release_pinned = hd_cuda_release_pinned,
    .reaches = hd_cuda_reaches,
    .copy = hd_cuda_copy,
    .queue_of = queue_of,
    .enter = enter,
    .leave = leave,
    .follow_program = hd_cuda_follow_program,
    .await_program = hd_cuda_await_program,
    .has_body = has_body,
    .launch = hd_cuda_launch,
    .take_status = hd_cuda_take_status,
    .record = hd_cuda_record,
    .wait = hd_cuda_wait,
    .poll = hd_cuda_poll,
    .forget = hd_cuda_forget,
    .drain = hd_cuda_drain,
    .begin_capture = hd_cuda_begin_capture,
    .end_capture = hd_cuda_end_capture,
    .launch_graph = hd_cuda_launch_graph,
    .free_graph = hd_cuda_free_graph,
};

struct CUctx_st *heddle_cuda_context(const heddle_runtime *rt, int worker)
{
    const hd_cuda_device *device = hd_cuda_device_of(hd_device_at(rt, worker));
    return device ? device->context : NULL;
}

int heddle_cuda_device(const heddle_runtime *rt, int worker)
{
    const hd_cuda_device *device = hd_cuda_device_of(hd_device_at(rt, worker));
    return device ? device->ordinal : -1;
}

struct CUstream_st *heddle_cuda_lane(const heddle_runtime *rt, int worker, int lane)
{
    const hd_cuda_device *device = hd_cuda_device_of(hd_device_at(rt, worker));
    return device && lane >= 0 && lane < device->base.info.lanes ? device->streams[HD_LANE_COMPUTE + lane]
                                                                 : NULL;
}
