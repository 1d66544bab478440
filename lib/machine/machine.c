/* Lays out workers and memories over the devices and the process's cores. */
#include "machine/machine.h"

#include "machine/energy.h"

#include <sys/param.h>

enum { MOST_CPU_WORKERS = 4096 };

static bool has_cpu_device(const hd_machine *machine)
{
    return machine->used_devices && machine->devices.at[0]->driver == &hd_cpu_driver;
}

static int count_workers(hd_machine *machine)
{
    int devices = (int)machine->used_devices - has_cpu_device(machine), usable = machine->topology.usable;
    int left = usable - devices - (int)MIN(machine->options->reserve, (uint64_t)usable);
    if (has_cpu_device(machine))
        machine->cpu_count = machine->options->cpus != HD_AUTO ? machine->options->cpus : left > 1 ? left : 1;
    if (machine->cpu_count > MOST_CPU_WORKERS)
        return heddle_fail(HEDDLE_BAD_OPTION, "option cpus can be at most %d", MOST_CPU_WORKERS);
    int count = machine->cpu_count + devices;
    if (!count)
        return heddle_fail(HEDDLE_NO_WORKER,
                           "there are no workers: the options leave neither CPU workers nor devices");
    machine->crowded = count >= usable;
    machine->oversubscribed = count > usable || machine->topology.contended;
    if (!(machine->seats = calloc((size_t)count + 1, sizeof *machine->seats)))
        return hd_no_memory();
    machine->worker_count = count;
    return 0;
}

/* With fewer threads than cores, binding would put every process's first worker on the first core. */
static void seat_on_core(const hd_machine *machine, hd_seat *seat, int index)
{
    const hd_topology *topology = &machine->topology;
    seat->bound =
        machine->options->bind && machine->worker_count == topology->cores && !machine->oversubscribed;
    seat->core = machine->worker_count < topology->cores ? index * topology->cores / machine->cpu_count
                                                         : index % topology->cores;
    seat->info.numa_node = hd_core_numa_node(topology, seat->core);
    seat->info.core = seat->bound ? hd_core_os_index(topology, seat->core) : -1;
}

static void seat_workers(hd_machine *machine)
{
    machine->host =
        (hd_device){.driver = &hd_cpu_driver,
                    .info = {.name = "the host", .kind = HEDDLE_CPU, .numa_node = -1, .core = -1}};
    machine->seats[machine->worker_count] =
        (hd_seat){.device = &machine->host, .info = machine->host.info, .core = -1};
    for (int w = 0; w < machine->worker_count; w++) {
        hd_seat *seat = &machine->seats[w];
        bool real_core = w < machine->cpu_count;
        seat->device = machine->devices.at[real_core ? 0 : w - machine->cpu_count + has_cpu_device(machine)];
        seat->info = seat->device->info;
        seat->core = -1;
        if (real_core)
            seat_on_core(machine, seat, w);
        machine->core_count += seat->info.kind == HEDDLE_CPU;
        machine->kinds |= 1U << seat->info.kind;
    }
}

static void add_memory(hd_machine *machine, hd_device *device, size_t capacity, int mover)
{
    device->info.memory = machine->memory_count++;
    machine->memories[device->info.memory] = (hd_memory_site){{device->info.name, capacity}, device, mover};
    machine->seats[mover].moves = true;
}

static int lay_out_memories(hd_machine *machine)
{
    const hd_options *options = machine->options;
    size_t most = options->device_memory;
    if (!(machine->memories = calloc(machine->used_devices + 2, sizeof *machine->memories)))
        return hd_no_memory();
    size_t host = options->host_memory;
    if (machine->clock.simulated && machine->seats[0].device->host_capacity < host)
        host = machine->seats[0].device->host_capacity;
    machine->memories[machine->memory_count++].info = (heddle_memory_info){"host", host};
    for (int w = machine->cpu_count; w < machine->worker_count; w++) {
        hd_device *device = machine->seats[w].device;
        if (device->shares && device->shares->info.memory == HEDDLE_HOST && !device->shares->host_memory)
            device->shares = NULL; /* the options left that one out */
        if (device->shares)
            device->info.memory = device->shares->info.memory;
        else if (!device->host_memory)
            add_memory(machine, device, device->capacity < most ? device->capacity : most, w);
        machine->seats[w].info.memory = device->info.memory;
    }
    machine->disk = -1;
    if (machine->memories[HEDDLE_HOST].info.capacity == SIZE_MAX)
        return 0;
    hd_device *disk;
    bool hollow = machine->clock.simulated && !options->bodies;
    int status = hd_array_reserve(machine->devices, 1) ? hd_disk_open(hollow ? NULL : options->spill, &disk)
                                                       : hd_no_memory();
    if (status)
        return status;
    machine->devices.at[machine->devices.count++] = disk;
    add_memory(machine, disk, disk->capacity, machine->worker_count);
    machine->disk = disk->info.memory;
    return 0;
}

bool hd_ask_for_reach(const hd_machine *machine, int to, int from)
{
    hd_device *a = machine->memories[to].device, *b = machine->memories[from].device;
    return !a || !b || (a != b && a->driver == b->driver && a->driver->reaches && a->driver->reaches(a, b));
}

hd_route hd_ask_for_route(const hd_machine *machine, int from, int to)
{
    hd_device *any = machine->seats[0].device;
    return any->driver->route(any, machine->memories[from].device, machine->memories[to].device);
}

/* Policies ask about dozens of links for each task, and a driver's answer may be dear. A simulated driver is
 * asked each time if memories are so many that a table would take longer to fill. */
static int tabulate_links(hd_machine *machine)
{
    enum { MOST_ROUTED = 128 };
    size_t count = (size_t)machine->memory_count;
    bool routed = machine->clock.simulated;
    if (routed && count > MOST_ROUTED)
        return 0;
    machine->reach = calloc(count * count, sizeof *machine->reach);
    machine->routes = routed ? calloc(count * count, sizeof *machine->routes) : NULL;
    if (!machine->reach || (routed && !machine->routes))
        return hd_no_memory();
    for (size_t link = 0; link < count * count; link++) {
        int row = (int)(link / count), column = (int)(link % count);
        machine->reach[link] = hd_ask_for_reach(machine, row, column);
        if (routed && row != machine->disk && column != machine->disk)
            machine->routes[link] = hd_ask_for_route(machine, row, column);
    }
    return 0;
}

static bool are_alike(const hd_machine *machine, const hd_seat *a, const hd_seat *b)
{
    const hd_memory_site *x = &machine->memories[a->info.memory], *y = &machine->memories[b->info.memory];
    return a->device->driver == b->device->driver && a->info.kind == b->info.kind &&
           a->most_cores == b->most_cores &&
           (x == y || (x->device && y->device && x->info.capacity == y->info.capacity &&
                       x->device->max_allocation == y->device->max_allocation));
}

static int find_classes(hd_machine *machine)
{
    int *cores_in = calloc((size_t)machine->memory_count, sizeof *cores_in);
    if (!cores_in)
        return hd_no_memory();
    for (int w = 0; w < machine->core_count; w++)
        cores_in[machine->seats[w].info.memory]++;
    for (int w = machine->worker_count - 1; w >= 0; w--) {
        hd_seat *seat = &machine->seats[w];
        seat->most_cores = w < machine->core_count ? cores_in[seat->info.memory] : 0;
        seat->alike =
            w + 1 < machine->worker_count && are_alike(machine, seat, seat + 1) ? seat[1].alike + 1 : 1;
    }
    free(cores_in);
    return 0;
}

int hd_machine_open(hd_machine *machine, const hd_options *options, const heddle_setup *setup,
                    const hd_driver *const *drivers)
{
    machine->options = options;
    machine->processes = setup->core_shares > 1 ? setup->core_shares : 1;
    pthread_mutex_init(&machine->meters_lock, NULL);
    machine->clock = (hd_clock){.simulated = *options->simulate, .origin = hd_real_time()};
    int status = hd_topology_load(&machine->topology, setup->core_share, setup->core_shares);
    if (status || (status = hd_devices_open(machine, setup, drivers)) || (status = count_workers(machine)))
        return status;
    seat_workers(machine);
    return (status = lay_out_memories(machine)) || (status = tabulate_links(machine)) ? status
                                                                                      : find_classes(machine);
}

void hd_machine_close(hd_machine *machine)
{
    hd_meters_close(machine);
    while (machine->devices.count--)
        machine->devices.at[machine->devices.count]->driver->discard(
            machine->devices.at[machine->devices.count]);
    for (size_t i = 0; i < machine->skipped.count; i++) {
        free(machine->skipped.at[i].name);
        free(machine->skipped.at[i].reason);
    }
    free(machine->skipped.at);
    free(machine->devices.at);
    free(machine->routes);
    free(machine->reach);
    free(machine->memories);
    free(machine->seats);
    hd_topology_free(&machine->topology);
}
