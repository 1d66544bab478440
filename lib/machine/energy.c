#include "machine/energy.h"

#include "machine/nvml.h"
#include "machine/rapl.h"

#include <hwloc.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

typedef struct hd_meters {
    hd_rapl *packages; /* or NULL */
    hd_nvml *nvml;     /* likewise */
    bool rated;        /* every worker's `watts` is known */
    struct meter {
        hd_card card; /* of a device */
        double share; /* the worker's, of its card or of the packages */
        double watts; /* at its power limit, or NAN */
    } workers[];
} hd_meters;

static bool shares_card(const hd_machine *machine, int a, int b)
{
    return strcasecmp(machine->seats[a].device->bus_id, machine->seats[b].device->bus_id) == 0;
}

static struct meter meter_of_device(const hd_machine *machine, hd_meters *meters, int worker)
{
    const char *bus_id = machine->seats[worker].device->bus_id;
    if (*bus_id && !meters->nvml)
        meters->nvml = hd_nvml_open();
    hd_card card = hd_nvml_card(meters->nvml, bus_id);
    double sharers = 0;
    for (int other = machine->cpu_count; other < machine->worker_count; other++)
        sharers += shares_card(machine, worker, other);
    return (struct meter){card, 1 / sharers, card.watts / sharers};
}

/* hwloc lists only those that the process's cgroup allows. */
static double host_cores(const hd_topology *topology)
{
    return (double)sysconf(_SC_NPROCESSORS_CONF) / hwloc_bitmap_weight(topology->core_objects[0]->cpuset);
}

static hd_meters *open_meters(const hd_machine *machine)
{
    hd_meters *meters = calloc(1, sizeof *meters + (size_t)machine->worker_count * sizeof *meters->workers);
    if (!meters)
        return NULL;
    meters->packages = machine->cpu_count ? hd_rapl_open(machine->options->powercap) : NULL;
    meters->rated = true;
    for (int w = 0; w < machine->worker_count; w++) {
        if (w < machine->cpu_count)
            meters->workers[w] =
                (struct meter){.share = 1.0 / machine->cpu_count / machine->processes,
                               .watts = hd_rapl_watts(meters->packages) / host_cores(&machine->topology)};
        else
            meters->workers[w] = meter_of_device(machine, meters, w);
        meters->rated &= isgreater(meters->workers[w].watts, 0);
    }
    return meters;
}

/* NULL without memory. */
static hd_meters *meters_of(hd_machine *machine)
{
    hd_meters *meters = hd_load(machine->meters, acquire);
    if (meters)
        return meters;
    pthread_mutex_lock(&machine->meters_lock);
    if (!(meters = hd_load(machine->meters, relaxed)))
        hd_set(machine->meters, meters = open_meters(machine), release);
    pthread_mutex_unlock(&machine->meters_lock);
    return meters;
}

static double joules_of(hd_machine *machine, int worker, double packages)
{
    hd_device *device = machine->seats[worker].device;
    if (machine->clock.simulated)
        return device->driver->joules(device);
    hd_meters *meters = meters_of(machine);
    if (!meters)
        return NAN;
    const struct meter *meter = &meters->workers[worker];
    return meter->share *
           (worker < machine->cpu_count ? packages : hd_nvml_joules(meters->nvml, meter->card));
}

double hd_joules(hd_machine *machine, int worker)
{
    hd_meters *meters = worker < machine->cpu_count && machine->cpu_count ? meters_of(machine) : NULL;
    double packages = hd_rapl_joules(meters ? meters->packages : NULL), total = NAN;
    if (worker != HEDDLE_ALL)
        return joules_of(machine, worker, packages);
    for (int w = 0; w < machine->worker_count; w++) {
        double own = joules_of(machine, w, packages);
        total = isnan(own) ? total : isnan(total) ? own : total + own;
    }
    return total;
}

/* If only some were known, a policy that saves energy would send everything to the others. */
double hd_extra_watts(hd_machine *machine, int worker)
{
    const hd_device *device = machine->seats[worker].device;
    if (machine->clock.simulated)
        return device->busy_watts - device->idle_watts;
    const hd_meters *meters = meters_of(machine);
    return meters && meters->rated ? meters->workers[worker].watts : 0;
}

void hd_meters_close(hd_machine *machine)
{
    hd_meters *meters = hd_load(machine->meters, relaxed);
    if (!meters)
        return;
    hd_rapl_close(meters->packages);
    hd_nvml_close(meters->nvml);
    free(meters);
}
