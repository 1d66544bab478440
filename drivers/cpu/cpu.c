/* CPU workers: one device each, which runs bodies in the host's memory on the worker's own thread. */
#include "driver.h"

#include "base/error.h"

#include <stdlib.h>

/* Offers one device, which stands for them all: the engine decides how many threads share the cores. */
static int discover(const hd_driver *driver, hd_discovery *discovery)
{
    hd_device *device = calloc(1, sizeof *device);
    if (!device)
        return hd_no_memory();
    device->driver = driver;
    device->host_memory = true;
    device->info = (heddle_worker_info){
        .name = discovery->topology->cpu_name,
        .identity = discovery->topology->cpu_name,
        .kind = HEDDLE_CPU,
        .lanes = 1,
        .core = -1,
        .features = HEDDLE_HAS_FP64 | HEDDLE_HAS_ATOMICS64 | HEDDLE_ON_HOST_CORES,
        .compute_units = 1,
        .warp_width = 1,
        .flops = 25e9,
    };
    return discovery->offer(discovery, device);
}

static void discard(hd_device *device)
{
    free(device);
}

static bool has_body(const hd_device *device, const heddle_codelet *codelet, bool batch)
{
    (void)device;
    return !batch && codelet->cpu;
}

static int launch(hd_device *device, int lane, heddle_call *const *calls, size_t count, double seconds)
{
    (void)device, (void)lane, (void)count, (void)seconds;
    return calls[0]->codelet->cpu(calls[0]);
}

const hd_driver hd_cpu_driver = {
    .name = "cpu",
    .synchronous = true,
    .discover = discover,
    .discard = discard,
    .has_body = has_body,
    .launch = launch,
};
