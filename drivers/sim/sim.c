/* Simulated devices. All that an operation waits for was enqueued before it, so its end is known as soon as
 * it is enqueued, and an event is nothing but a time. With the `bodies` option its effect happens then too.
 */
#include "driver.h"

#include <heddle/policy.h>
#include <heddle/sim.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "digest.h"
#include "machine.h"
#include "timeline.h"

enum { ALIGNMENT = 256 };

/* What the devices of one runtime share. The last to be discarded frees it. */
typedef struct simulation {
    hd_sim_machine machine;
    const hd_options *options;
    const hd_clock *clock;
    int references;
    hd_bookings (*buses)[2]; /* out of the memories that a bus serves, and into them */
    heddle_watcher watcher;
    void *watcher_user;
    FILE *digests;
} simulation;

typedef struct sim_lane {
    double free_at; /* when the next operation can start */
    double done_at; /* when those that the next event covers have ended */
} sim_lane;

typedef struct sim_device {
    hd_device base;
    simulation *sim;
    hd_site site;
    double overhead;
    double busy_seconds; /* of all that it has launched, times the cores of each */
    sim_lane lanes[HD_LANE_COMPUTE + 1];
    hd_heap alarms;
    bool ends_at_once; /* something was enqueued that takes no time */
    uintptr_t fake_address;
    char name[80];
} sim_device;

static sim_device *own(hd_device *device)
{
    return (sim_device *)device;
}

static hd_site site_of(const hd_device *device)
{
    return device ? ((const sim_device *)device)->site : (hd_site){0, 0};
}

static double now_at(const sim_device *d)
{
    return hd_load(d->sim->clock->virtual_now, relaxed);
}

static double later(double a, double b)
{
    return a > b ? a : b;
}

/* Memory */

static int sim_allocate(hd_device *device, size_t bytes, void **buffer)
{
    sim_device *d = own(device);
    size_t padded = (bytes / ALIGNMENT + 1) * ALIGNMENT;
    if (!d->sim->options->bodies) {
        *buffer = (void *)(d->fake_address + ALIGNMENT);
        d->fake_address = (d->fake_address + padded) % (UINTPTR_MAX / 2 + 1);
        return 0;
    }
    *buffer = padded > bytes ? aligned_alloc(ALIGNMENT, padded) : NULL;
    return *buffer ? 0 : hd_no_memory();
}

static void sim_release(hd_device *device, void *buffer)
{
    if (own(device)->sim->options->bodies)
        free(buffer);
}

/* Copies */

static bool same_site(hd_site a, hd_site b)
{
    return a.group == b.group && a.member == b.member;
}

static bool sim_reaches(hd_device *device, hd_device *source)
{
    return hd_sim_machine_link(&own(device)->sim->machine, site_of(device), site_of(source)) != NULL;
}

static double link_seconds(const hd_sim_link *link, size_t bytes)
{
    return link ? link->latency + (double)bytes / link->bandwidth : 0;
}

static hd_route route_over(const hd_sim_link *link)
{
    return link ? (hd_route){link->latency, link->bandwidth} : (hd_route){0, INFINITY};
}

static hd_route sim_route(hd_device *device, const hd_device *from, const hd_device *to)
{
    const hd_sim_machine *machine = &own(device)->sim->machine;
    hd_site a = site_of(from), b = site_of(to), host = site_of(NULL);
    const hd_sim_link *direct = same_site(a, b) ? NULL : hd_sim_machine_link(machine, a, b);
    if (direct || same_site(a, b))
        return route_over(direct);
    hd_route out = route_over(hd_sim_machine_link(machine, a, host)),
             in = route_over(hd_sim_machine_link(machine, host, b));
    return (hd_route){out.latency + in.latency, 1 / (1 / out.bandwidth + 1 / in.bandwidth)};
}

/* Delays *end until every bus on the way has carried the bytes, after those that were booked before. */
static int cross_buses(simulation *sim, const hd_sim_link *link, const hd_site ends[2], size_t bytes,
                       double start, double *end)
{
    for (int i = 0; i < link->bus_count; i++) {
        const hd_bus_group *bus = &sim->machine.buses[link->buses[i]];
        for (int side = 0; side < 2; side++) {
            if (bus->memories != HD_ANY_GROUP && bus->memories != ends[side].group)
                continue;
            const hd_group *memories = &sim->machine.memories[ends[side].group].group;
            int which = bus->group.first + hd_part_of(memories, ends[side].member, bus->group.count);
            double carried;
            int status = hd_book(&sim->buses[which][side], hd_load(sim->clock->virtual_now, relaxed), start,
                                 (double)bytes / bus->bandwidth, &carried);
            if (status)
                return status;
            *end = later(*end, carried + link->latency);
        }
    }
    return 0;
}

static char *row_of(const hd_place *place, size_t row, size_t slice)
{
    return (char *)place->buffer + place->offset + row * place->pitch + slice * place->slice_pitch;
}

static bool is_parallel(const hd_device *device, int lane)
{
    return device->parallel_copies && lane < HD_LANE_COMPUTE;
}

static int sim_copy(hd_device *device, int lane, const hd_copy *copy)
{
    sim_device *d = own(device);
    sim_lane *l = &d->lanes[lane];
    const hd_sim_machine *machine = &d->sim->machine;
    const hd_site ends[2] = {site_of(copy->from.device), site_of(copy->to.device)};
    const hd_sim_link *link =
        same_site(ends[0], ends[1]) ? NULL : hd_sim_machine_link(machine, ends[0], ends[1]);
    size_t bytes = copy->width * copy->height * copy->depth;
    double start = later(l->free_at, now_at(d)), end = start + link_seconds(link, bytes);
    int status = link && machine->contention ? cross_buses(d->sim, link, ends, bytes, start, &end) : 0;
    if (status)
        return status;
    l->done_at = later(l->done_at, end);
    if (!is_parallel(device, lane)) /* the next copy sets out while this one's last bytes are on their way */
        l->free_at = later(start, end - (link ? link->latency : 0));

    if (d->sim->options->bodies)
        for (size_t slice = 0; slice < copy->depth; slice++)
            for (size_t row = 0; row < copy->height; row++)
                memmove(row_of(&copy->to, row, slice), row_of(&copy->from, row, slice), copy->width);
    return 0;
}

/* Tasks */

static bool sim_has_body(const hd_device *device, const heddle_codelet *codelet, bool batch)
{
    if (((const sim_device *)device)->sim->options->bodies && (batch || !codelet->cpu))
        return false;
    switch (device->info.kind) {
    case HEDDLE_CUDA:
        return batch ? codelet->cuda_batch != NULL : codelet->cuda != NULL;
    case HEDDLE_OPENCL:
        return batch ? codelet->opencl_batch != NULL : codelet->opencl != NULL;
    default:
        return !batch && codelet->cpu;
    }
}

/* It depends only on the seed and the task, so that policies which are compared under one seed meet the same
 * luck. */
static double noise_factor(const hd_options *options, const heddle_call *call, double spread)
{
    return hd_log_normal(hd_mix(options->seed) ^ hd_mix(~heddle_job_describe(call->task).serial), spread);
}

static int sim_launch(hd_device *device, int lane, heddle_call *const *calls, size_t count, double seconds)
{
    sim_device *d = own(device);
    sim_lane *l = &d->lanes[lane];
    const hd_options *options = d->sim->options;
    double spread = options->bodies && options->noise == 0 ? 1 : options->noise;
    if (spread > 0)
        seconds *= noise_factor(options, calls[0], spread);
    if (!(seconds >= 0 && seconds < INFINITY))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "its predicted duration is %g seconds", seconds);
    double start = later(l->free_at, now_at(d)) + d->overhead;
    l->done_at = l->free_at = start + seconds;
    d->busy_seconds += seconds * heddle_cores_of(calls[0], NULL, 0);
    for (size_t i = 0; d->sim->watcher && i < count; i++)
        d->sim->watcher(calls[i], start, seconds, d->sim->watcher_user);

    int status = 0;
    for (size_t i = 0; options->bodies && i < count && !status; i++)
        status = d->sim->digests ? hd_digest_run(d->sim->digests, calls[i], hd_mix(options->seed))
                                 : calls[i]->codelet->cpu(calls[i]);
    return status;
}

static double sim_joules(hd_device *device)
{
    double extra = device->busy_watts - device->idle_watts;
    return device->busy_watts > 0
               ? device->idle_watts * now_at(own(device)) + extra * own(device)->busy_seconds
               : NAN;
}

int heddle_watch(heddle_runtime *rt, heddle_watcher watcher, void *user)
{
    if (!rt)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_watch needs a runtime");
    hd_device *device = hd_device_at(rt, 0);
    if (!device || device->driver != &hd_sim_driver)
        return heddle_fail(HEDDLE_UNSUPPORTED, "only a simulation can be watched; trace a real run");
    own(device)->sim->watcher = watcher;
    own(device)->sim->watcher_user = user;
    return 0;
}

static int sim_take_status(hd_device *device, void *status)
{
    (void)device;
    (void)status;
    return 0; /* only CPU bodies run here, and they have no status word */
}

/* Events. The pointer holds the bits of the negated time, which are never all zeros. */

_Static_assert(sizeof(void *) == sizeof(double), "an event holds a time");

static double time_of(void *event)
{
    double negated;
    memcpy(&negated, &event, sizeof negated);
    return -negated;
}

static int sim_record(hd_device *device, int lane, void **event)
{
    sim_device *d = own(device);
    sim_lane *l = &d->lanes[lane];
    double time = later(l->done_at, l->free_at), negated = -time;
    memcpy(event, &negated, sizeof negated);
    if (is_parallel(device, lane))
        *l = (sim_lane){0};
    d->ends_at_once |= time <= now_at(d);
    return time > now_at(d) ? hd_alarm_set(&d->alarms, time) : 0;
}

static int sim_wait(hd_device *device, int lane, void *event)
{
    sim_lane *l = &own(device)->lanes[lane];
    l->free_at = later(l->free_at, time_of(event));
    return 0;
}

static int sim_poll(hd_device *device, void *event)
{
    return time_of(event) > now_at(own(device)) ? HD_PENDING : 0;
}

static void sim_forget(hd_device *device, void *event)
{
    (void)device;
    (void)event;
}

/* Nothing to wait for: each operation had its effect when it was enqueued. */
static void sim_drain(hd_device *device, int lane)
{
    (void)device;
    (void)lane;
}

static double sim_next_event(hd_device *device)
{
    sim_device *d = own(device);
    bool at_once = d->ends_at_once;
    d->ends_at_once = false;
    return at_once ? now_at(d) : hd_alarm_next(&d->alarms, now_at(d));
}

/* Discovery */

static void drop_simulation(simulation *sim)
{
    if (--sim->references)
        return;
    for (int i = 0; sim->buses && i < sim->machine.bus_count; i++) {
        free(sim->buses[i][0].at);
        free(sim->buses[i][1].at);
    }
    free(sim->buses);
    if (sim->digests)
        fclose(sim->digests);
    hd_sim_machine_free(&sim->machine);
    free(sim);
}

static void sim_discard(hd_device *device)
{
    free(own(device)->alarms.at);
    drop_simulation(own(device)->sim);
    free(device);
}

/* `owners` holds the first device offered in each memory. */
static int offer_worker(simulation *sim, hd_discovery *discovery, const hd_worker_group *workers, int member,
                        hd_device **owners)
{
    sim_device *d = calloc(1, sizeof *d);
    if (!d)
        return hd_no_memory();
    sim->references++;
    const hd_memory_group *memories = &sim->machine.memories[workers->memories];
    d->sim = sim;
    d->site = (hd_site){workers->memories, hd_part_of(&workers->group, member, memories->group.count)};
    d->overhead = workers->overhead;
    if (workers->group.count == 1)
        snprintf(d->name, sizeof d->name, "%.64s", workers->group.name);
    else
        snprintf(d->name, sizeof d->name, "%.64s%d", workers->group.name, member);

    int memory = memories->group.first + d->site.member;
    const hd_sim_link *link = memory ? hd_sim_machine_link(&sim->machine, site_of(NULL), d->site) : NULL;
    d->base = (hd_device){
        .driver = &hd_sim_driver,
        .info = {.name = d->name,
                 .identity = workers->identity,
                 .kind = workers->kind,
                 .lanes = 1,
                 .numa_node =
                     hd_part_of(&memories->group, d->site.member, sim->machine.memories[0].group.count),
                 .core = -1,
                 .features = HEDDLE_SIMULATED | HEDDLE_HAS_FP64 | HEDDLE_HAS_ATOMICS64 |
                             (workers->kind == HEDDLE_CPU ? HEDDLE_ON_HOST_CORES : HEDDLE_HAS_SUBGROUPS),
                 .compute_units = 1,
                 .warp_width = 1,
                 .flops = workers->flops},
        .capacity = memories->capacity,
        .host_capacity = sim->machine.memories[0].capacity,
        .max_allocation = memories->capacity,
        .latency = link ? link->latency : 0,
        .bandwidth = link ? link->bandwidth : 0,
        .idle_watts = workers->idle,
        .busy_watts = workers->busy,
        .host_memory = memory == HEDDLE_HOST,
        .shares = owners[memory],
        .parallel_copies = !sim->machine.contention};
    if (memory != HEDDLE_HOST && !owners[memory])
        owners[memory] = &d->base;
    return discovery->offer(discovery, &d->base);
}

static int offer_workers(simulation *sim, hd_discovery *discovery)
{
    const hd_sim_machine *machine = &sim->machine;
    sim->buses = calloc((size_t)machine->bus_count + 1, sizeof *sim->buses);
    hd_device **owners = calloc((size_t)machine->memory_count, sizeof *owners);
    int status = sim->buses && owners ? 0 : hd_no_memory();
    for (int kind = 0; kind < HEDDLE_KINDS; kind++)
        for (const hd_worker_group *w = machine->workers; w < machine->workers + machine->worker_groups; w++)
            for (int member = 0; w->kind == kind && member < w->group.count && !status; member++)
                status = offer_worker(sim, discovery, w, member, owners);
    free(owners);
    return status;
}

static int sim_discover(const hd_driver *driver, hd_discovery *discovery)
{
    (void)driver;
    simulation *sim = calloc(1, sizeof *sim);
    if (!sim)
        return hd_no_memory();
    sim->options = discovery->options;
    sim->clock = discovery->clock;
    sim->references = 1;
    int status = hd_sim_machine_load(&sim->machine, sim->options->simulate);
    if (!status && sim->options->bodies && *sim->options->digests)
        status = hd_digest_open(&sim->digests, sim->options->digests);
    if (!status)
        status = offer_workers(sim, discovery);
    /* A variable left in the environment must not pass for a run that computed something. */
    if (!status && !sim->options->given[HD_OPTION_bodies])
        hd_warn(sim->options,
                "simulating '%.200s': no task's body runs, so no data is computed; bodies=on runs them, and "
                "bodies=off skips them without this message",
                sim->options->simulate);
    drop_simulation(sim);
    return status;
}

const hd_driver hd_sim_driver = {.name = "sim",
                                 .discover = sim_discover,
                                 .discard = sim_discard,
                                 .allocate = sim_allocate,
                                 .release = sim_release,
                                 .reaches = sim_reaches,
                                 .copy = sim_copy,
                                 .has_body = sim_has_body,
                                 .launch = sim_launch,
                                 .take_status = sim_take_status,
                                 .record = sim_record,
                                 .wait = sim_wait,
                                 .poll = sim_poll,
                                 .forget = sim_forget,
                                 .drain = sim_drain,
                                 .next_event = sim_next_event,
                                 .route = sim_route,
                                 .joules = sim_joules};
