/* Lays out workers and memories over the devices and the process's cores. */
#include "base/random.h"
#include "engine/engine.h"

#include <string.h>

enum { MOST_CPU_WORKERS = 4096, WORKER_RING = 1 << 10, INBOX_RING = 1 << 14 };

static bool has_cpu_device(const heddle_runtime *rt)
{
    return rt->used_devices && rt->devices.at[0]->driver == &hd_cpu_driver;
}

static int count_workers(heddle_runtime *rt)
{
    int devices = (int)rt->used_devices - has_cpu_device(rt), usable = rt->topology.usable;
    if (has_cpu_device(rt))
        rt->cpu_count = rt->options.cpus != HD_AUTO ? rt->options.cpus
                        : usable > devices          ? usable - devices
                                                    : 1;
    if (rt->cpu_count > MOST_CPU_WORKERS)
        return heddle_fail(HEDDLE_BAD_OPTION, "option cpus can be at most %d", MOST_CPU_WORKERS);
    int count = rt->cpu_count + devices;
    if (!count)
        return heddle_fail(HEDDLE_NO_WORKER,
                           "there are no workers: the options leave neither CPU workers nor devices");
    rt->crowded = count >= usable;
    rt->oversubscribed = count > usable || rt->topology.contended;
    size_t bytes = ((size_t)count + 1) * sizeof *rt->workers;
    if (!(rt->workers = aligned_alloc(_Alignof(hd_worker), bytes)))
        return hd_no_memory();
    memset(rt->workers, 0, bytes);
    rt->worker_count = count;
    return 0;
}

static void add_memory(heddle_runtime *rt, hd_device *device, size_t capacity, int mover)
{
    device->info.memory = rt->store.memory_count++;
    rt->store.memories[device->info.memory] =
        (hd_memory){.info = {device->info.name, capacity}, .device = device, .mover = mover};
    rt->workers[mover].moves = true;
}

static int lay_out_memories(heddle_runtime *rt)
{
    hd_store *store = &rt->store;
    size_t most = rt->options.device_memory;
    if (!(store->memories = calloc(rt->used_devices + 2, sizeof *store->memories)))
        return hd_no_memory();
    size_t host = rt->options.host_memory;
    if (rt->clock.simulated && rt->workers[0].device->host_capacity < host)
        host = rt->workers[0].device->host_capacity;
    store->memories[store->memory_count++].info = (heddle_memory_info){"host", host};
    for (int w = rt->cpu_count; w < rt->worker_count; w++) {
        hd_device *device = rt->workers[w].device;
        if (device->shares && device->shares->info.memory == HEDDLE_HOST && !device->shares->host_memory)
            device->shares = NULL; /* the options left that one out */
        if (device->shares)
            device->info.memory = device->shares->info.memory;
        else if (!device->host_memory)
            add_memory(rt, device, device->capacity < most ? device->capacity : most, w);
        rt->workers[w].info.memory = device->info.memory;
    }
    store->disk = -1;
    if (store->memories[HEDDLE_HOST].info.capacity == SIZE_MAX)
        return 0;
    hd_device *disk;
    int status = hd_array_reserve(rt->devices, 1)
                     ? hd_disk_open(store->hollow ? NULL : rt->options.spill, &disk)
                     : hd_no_memory();
    if (status)
        return status;
    rt->devices.at[rt->devices.count++] = disk;
    add_memory(rt, disk, disk->capacity, rt->worker_count);
    store->disk = disk->info.memory;
    return 0;
}

/* With fewer threads than cores, binding would put every process's first worker on the first core. */
static void seat(heddle_runtime *rt, hd_worker *worker)
{
    const hd_topology *topology = &rt->topology;
    worker->bound = rt->options.bind && rt->worker_count == topology->cores && !rt->oversubscribed;
    worker->core = rt->worker_count < topology->cores ? worker->index * topology->cores / rt->cpu_count
                                                      : worker->index % topology->cores;
    worker->info.numa_node = hd_core_numa_node(topology, worker->core);
    worker->info.core = worker->bound ? hd_core_os_index(topology, worker->core) : -1;
}

static void set_up_worker(heddle_runtime *rt, int index)
{
    hd_worker *worker = &rt->workers[index];
    worker->rt = rt;
    worker->index = index;
    worker->role = index < rt->cpu_count      ? HD_CPU_WORKER
                   : index < rt->worker_count ? HD_DEVICE_WORKER
                                              : HD_STEWARD;
    worker->device = worker->role == HD_STEWARD ? &rt->host
                     : worker->role == HD_CPU_WORKER
                         ? rt->devices.at[0]
                         : rt->devices.at[index - rt->cpu_count + has_cpu_device(rt)];
    worker->info = worker->device->info;
    worker->core = -2; /* no core, nor the mark that no thread is submitting */
    worker->random = hd_mix(rt->options.seed) + (uint64_t)index;
    worker->sched = (heddle_sched){
        .rt = rt, .worker = worker, .ring = worker->role == HD_CPU_WORKER ? &worker->ring : NULL};
    hd_queue *sources[HD_SOURCES] = {&worker->own, &worker->deque, &rt->by_kind[worker->info.kind],
                                     &rt->shared, &rt->inbox};
    memcpy(worker->sources, sources, sizeof sources);
    hd_queue_open(&worker->own);
    hd_queue_open(&worker->deque);
    hd_bell_init(&worker->bell);
    if (worker->role == HD_CPU_WORKER)
        seat(rt, worker);
    if (worker->role != HD_STEWARD)
        rt->kinds |= 1U << worker->info.kind;
}

static bool are_alike(const hd_store *store, const hd_worker *a, const hd_worker *b)
{
    const hd_memory *x = &store->memories[a->info.memory], *y = &store->memories[b->info.memory];
    return a->device->driver == b->device->driver && a->info.kind == b->info.kind &&
           (x == y || (x->device && y->device && x->info.capacity == y->info.capacity &&
                       x->device->max_allocation == y->device->max_allocation));
}

static void count_alike(heddle_runtime *rt)
{
    for (int w = rt->worker_count - 1; w >= 0; w--) {
        hd_worker *worker = &rt->workers[w];
        worker->alike =
            w + 1 < rt->worker_count && are_alike(&rt->store, worker, worker + 1) ? worker[1].alike + 1 : 1;
    }
}

int hd_machine_open(heddle_runtime *rt)
{
    int status = count_workers(rt);
    if (status)
        return status;
    rt->host.info = (heddle_worker_info){.name = "the host", .kind = HEDDLE_CPU, .numa_node = -1, .core = -1};
    hd_queue_open(&rt->shared);
    hd_queue_open(&rt->inbox);
    for (int kind = 0; kind < HEDDLE_KINDS; kind++)
        hd_queue_open(&rt->by_kind[kind]);
    for (int w = 0; w <= rt->worker_count; w++)
        set_up_worker(rt, w);
    for (int w = 0; w < rt->worker_count && !status; w++)
        if (w >= rt->cpu_count)
            status = hd_lanes_open(&rt->workers[w]);
        else if (!hd_ring_open(&rt->workers[w].ring, WORKER_RING))
            status = hd_no_memory();
    if (!status && !hd_ring_open(&rt->inbox_ring, INBOX_RING))
        status = hd_no_memory();
    if (!status && rt->cpu_count == rt->worker_count) {
        rt->shared.keyless = &rt->shared_ring;
        status = hd_ring_open(&rt->shared_ring, INBOX_RING) ? 0 : hd_no_memory();
    }
    if (!status && !(status = lay_out_memories(rt)))
        count_alike(rt);
    return status;
}

void hd_machine_close(heddle_runtime *rt)
{
    for (int w = 0; rt->workers && w <= rt->worker_count; w++) {
        hd_worker *worker = &rt->workers[w];
        hd_queue_close(&worker->own);
        hd_queue_close(&worker->deque);
        hd_bell_destroy(&worker->bell);
        free(worker->ring.slots);
        free(worker->victims);
        free(worker->lanes);
    }
    hd_queue_close(&rt->shared);
    hd_queue_close(&rt->inbox);
    for (int kind = 0; kind < HEDDLE_KINDS; kind++)
        hd_queue_close(&rt->by_kind[kind]);
    while (rt->devices.count--)
        rt->devices.at[rt->devices.count]->driver->discard(rt->devices.at[rt->devices.count]);
    for (size_t i = 0; i < rt->skipped.count; i++) {
        free(rt->skipped.at[i].name);
        free(rt->skipped.at[i].reason);
    }
    free(rt->skipped.at);
    free(rt->devices.at);
    free(rt->inbox_ring.slots);
    free(rt->shared_ring.slots);
    free(rt->store.memories);
    free(rt->workers);
}
