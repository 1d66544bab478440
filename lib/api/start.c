/* Starting and stopping. */
#include "api/group.h"
#include "api/wait.h"
#include "dispatch/place.h"
#include "dispatch/policy.h"
#include "machine/energy.h"
#include "replay/record.h"
#include "workers/simulate.h"
#include "workers/threads.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/* Devices and planners gain from seeing far ahead. CPU workers gain more from tasks that stay in cache. */
enum { CPU_WINDOW = 12288, LONG_WINDOW = 49152, REPRODUCIBLE_WIDTH = 16, MOST_PARTIALS = 64 };

static int open_recorders(hd_runtime *rt)
{
    size_t workers = (size_t)rt->machine.worker_count, memories = (size_t)rt->machine.memory_count;
    hd_model_worker *modelled = calloc(workers, sizeof *modelled);
    const heddle_worker_info **worker_infos = calloc(workers, sizeof *worker_infos);
    const heddle_memory_info **memory_infos = calloc(memories, sizeof *memory_infos);
    int status = modelled && worker_infos && memory_infos ? 0 : hd_no_memory();
    for (size_t w = 0; w < workers && !status; w++) {
        const hd_worker *worker = &rt->workers[w];
        modelled[w] = (hd_model_worker){&worker->info, worker->device->latency, worker->device->bandwidth};
        worker_infos[w] = &worker->info;
    }
    for (size_t m = 0; m < memories && !status; m++)
        memory_infos[m] = &rt->machine.memories[m].info;
    if (!status)
        status = hd_models_open(&rt->models, &rt->options, modelled, rt->machine.worker_count);
    if (!status && *rt->options.trace)
        status = hd_trace_open(&rt->trace, &rt->options,
                               &(hd_trace_machine){.policy = rt->policy.table->name,
                                                   .simulated = rt->machine.clock.simulated,
                                                   .now = hd_clock_now(&rt->machine.clock),
                                                   .worker_count = rt->machine.worker_count,
                                                   .memory_count = rt->machine.memory_count,
                                                   .workers = worker_infos,
                                                   .memories = memory_infos});
    if (rt->trace)
        hd_joules(&rt->machine, HEDDLE_ALL); /* starts the count */
    free(modelled);
    free(worker_infos);
    free(memory_infos);
    return status;
}

static int open_store(hd_runtime *rt)
{
    hd_store *store = &rt->store;
    store->hollow = rt->machine.clock.simulated && !rt->options.bodies;
    store->watches_homes = rt->options.check && !store->hollow;
    store->hooks = hd_dispatch_store_hooks(rt);
    store->models = rt->models;
    store->trace = rt->trace;
    return hd_store_open(store, &rt->machine);
}

/* Where submissions must take turns anyway, one shard gives them all one order of serials. */
static int count_shards(const hd_runtime *rt)
{
    int count = HD_PROGRAM_SHARDS + rt->machine.worker_count + 1;
    return rt->policy.serial || rt->trace || rt->machine.clock.simulated ? 1
           : count < HD_MOST_SHARDS                                      ? count
                                                                         : HD_MOST_SHARDS;
}

/* Devices end their tasks some time after they were issued, and need enough in flight to cover that. A device
 * holds data that have homes too, and a cap on the host leaves some room for what fragments. */
static void limit_temporaries(hd_runtime *rt)
{
    /* A device's temporaries also last while their tasks are in flight, and until their end is seen. */
    enum { ON_CORES = 32 << 20, WITH_DEVICES = 200 << 20 };
    const hd_machine *machine = &rt->machine;
    hd_temporaries *all = &rt->graph.temporaries;
    bool lifted = rt->options.window == 0;
    all->counted = !lifted || rt->options.device_memory != SIZE_MAX || rt->options.host_memory != SIZE_MAX;
    all->least = lifted ? SIZE_MAX : machine->worker_count > machine->core_count ? WITH_DEVICES : ON_CORES;
    all->workers = machine->worker_count;
    for (unsigned kinds = 0; kinds < 1 << HEDDLE_KINDS; kinds++) {
        all->caps[kinds] = SIZE_MAX;
        for (int w = 0; w < machine->worker_count; w += machine->seats[w].alike) {
            const heddle_worker_info *info = &machine->seats[w].info;
            size_t capacity = machine->memories[info->memory].info.capacity;
            size_t cap = info->memory == HEDDLE_HOST ? capacity / 8 * 7 : capacity / 2;
            if (kinds & 1U << info->kind && cap < all->caps[kinds])
                all->caps[kinds] = cap;
        }
    }
}

static int open_graph(hd_runtime *rt)
{
    static atomic_uint runtimes;
    const heddle_policy *policy = rt->policy.table;
    const hd_machine *machine = &rt->machine;
    hd_graph *graph = &rt->graph;
    size_t width =
        (size_t)machine->worker_count + 3 * (size_t)(machine->worker_count - machine->cpu_count) + 1;
    graph->owner = &rt->handle;
    graph->runtime = hd_add(runtimes, 1, relaxed) + 1;
    graph->store = &rt->store;
    graph->trace = rt->trace;
    graph->hooks = hd_dispatch_hooks;
    graph->policy_bytes = (policy->job_size + 15) / 16 * 16;
    graph->reproducible = rt->options.reproducible;
    graph->reduction_width = graph->reproducible     ? REPRODUCIBLE_WIDTH
                             : width < MOST_PARTIALS ? width
                                                     : MOST_PARTIALS;
    graph->places_children = policy->flags & HEDDLE_PLACES_CHILDREN;
    graph->shard_count = count_shards(rt);
    limit_temporaries(rt);
    int status = hd_graph_open(graph);
    return status ? status : hd_intakes_open(rt);
}

static void choose_window(hd_runtime *rt)
{
    int given = rt->options.window;
    bool looks_ahead = rt->machine.clock.simulated || (rt->policy.serial && rt->policy.table->blocked);
    rt->long_window = given == HD_AUTO ? LONG_WINDOW : given ? (uint64_t)given : UINT64_MAX;
    atomic_init(&rt->window, given != HD_AUTO || looks_ahead ? rt->long_window : CPU_WINDOW);
}

/* A body that works on the program's thread must work on a worker. */
static int choose_stack(hd_runtime *rt)
{
    enum { LEAST = 8 << 20, MOST_INHERITED = 256 << 20 };
    const size_t most = (size_t)64 << 30;
    struct rlimit limit;
    if (rt->options.stack < LEAST || rt->options.stack > most)
        return heddle_fail(HEDDLE_BAD_OPTION, "option stack takes a size from 8MiB to 64GiB");
    rt->stack = rt->options.stack;
    if (!getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur != RLIM_INFINITY && limit.rlim_cur > rt->stack)
        rt->stack = limit.rlim_cur < MOST_INHERITED ? limit.rlim_cur
                    : rt->stack > MOST_INHERITED    ? rt->stack
                                                    : MOST_INHERITED;
    return 0;
}

static int open_runtime(hd_runtime *rt, const hd_driver *const *drivers)
{
    int status = hd_options_parse(&rt->options, &rt->setup);
    if (status || (status = choose_stack(rt)) || (status = hd_policy_load(rt, rt->setup.policy)) ||
        (status = hd_machine_open(&rt->machine, &rt->options, &rt->setup, drivers)) ||
        (status = hd_workers_open(rt)) ||
        (rt->machine.clock.simulated && (status = hd_simulation_open(rt))) || (status = open_recorders(rt)) ||
        (status = open_store(rt)) || (status = open_graph(rt)))
        return status;
    choose_window(rt);
    return (status = hd_policy_start(rt)) ? status : hd_start_workers(rt);
}

static void trace_energy(hd_runtime *rt)
{
    for (int worker = 0; rt->trace && worker < rt->machine.worker_count; worker++) {
        double joules = hd_joules(&rt->machine, worker);
        if (isgreaterequal(joules, 0))
            hd_trace_energy(rt->trace, worker, joules);
    }
}

/* Frees a runtime at any stage of its start. Keeps the first error and its message. */
static int close_runtime(hd_runtime *rt, int status)
{
    char message[HD_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", status ? heddle_error() : "");
    if (rt->workers)
        hd_stop_workers(rt);
    hd_forget_regions(rt);
    while (rt->cleanups.count--)
        rt->cleanups.at[rt->cleanups.count].call(rt->cleanups.at[rt->cleanups.count].argument);
    free(rt->cleanups.at);
    hd_policy_close(rt);
    hd_free_groups(rt);
    hd_scope_forget_failures(hd_root(rt));
    if (rt->graph.owner)
        hd_graph_close(&rt->graph);
    if (rt->store.memories)
        hd_store_close(&rt->store);
    hd_models_close(rt->models, !rt->machine.clock.simulated);
    trace_energy(rt);
    int trace_status = hd_trace_close(rt->trace);
    if (!status && (status = trace_status))
        snprintf(message, sizeof message, "%s", heddle_error());
    hd_simulation_close(rt);
    hd_workers_close(rt);
    hd_machine_close(&rt->machine);
    hd_options_free(&rt->options);
    hd_bell_destroy(&rt->bell);
    free(rt);
    return status ? heddle_fail(status, "%s", message) : 0;
}

static bool is_share(int share, int shares)
{
    return share >= 0 && (share < shares || (!share && !shares));
}

int hd_start_with_drivers(heddle_runtime **started, const heddle_setup *setup,
                          const hd_driver *const *drivers)
{
    if (started)
        *started = NULL;
    if (!started || !setup)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a start needs a place for the runtime, and a set-up made with HEDDLE_SETUP()");
    if (hd_check_size(setup->size, sizeof *setup, "the set-up", "HEDDLE_SETUP"))
        return HEDDLE_BAD_ARGUMENT;
    if (!is_share(setup->core_share, setup->core_shares) ||
        !is_share(setup->device_share, setup->device_shares))
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a share in the set-up must be less than the number of shares");
    hd_runtime *rt = hd_aligned_zeros(_Alignof(hd_runtime), sizeof *rt);
    if (!rt)
        return hd_no_memory();
    rt->handle = (heddle_runtime){rt, hd_root(rt)};
    hd_root(rt)->group = hd_root(rt);
    rt->setup = *setup;
    rt->generation = hd_load(hd_generation, relaxed);
    atomic_init(&rt->wake_at, UINT64_MAX);
    hd_bell_init(&rt->bell);
    sigset_t signals;
    hd_block_signals(&signals); /* for the threads that drivers start */
    int status = open_runtime(rt, drivers);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    if (status)
        return close_runtime(rt, status);
    hd_process_join(rt);
    *started = &rt->handle;
    return 0;
}

int heddle_start_with(heddle_runtime **rt, const heddle_setup *setup)
{
    static const hd_driver *const drivers[] = {&hd_cuda_driver, &hd_opencl_driver, NULL};
    return hd_start_with_drivers(rt, setup, drivers);
}

int heddle_start(heddle_runtime **rt, const char *options)
{
    return heddle_start_with(rt, &(heddle_setup)HEDDLE_SETUP(.options = options));
}

int hd_at_stop(heddle_runtime *handle, void (*cleanup)(void *), void *argument)
{
    hd_runtime *rt = handle->runtime;
    hd_lock_take(&rt->holds_lock);
    bool added = hd_array_append(rt->cleanups, (hd_cleanup){cleanup, argument});
    hd_unlock(&rt->holds_lock);
    return added ? 0 : hd_no_memory();
}

/* Some other wait may have taken the report, and the program is about to use the array. */
static int final_status(hd_runtime *rt)
{
    int status = hd_scope_take_failure(&rt->graph.scopes, hd_root(rt));
    const hd_datum *failed = status ? NULL : hd_graph_failed_home(&rt->graph);
    return failed ? hd_fail_within(hd_store_explain_failed(&rt->store, failed),
                                   "a home is left without its value")
                  : status;
}

int heddle_stop(heddle_runtime *handle)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, __func__);
    if (!status && caller.scope->outer)
        status =
            heddle_fail(HEDDLE_BAD_ARGUMENT, "a group ends with heddle_group_close(), not heddle_stop()");
    if (status)
        return hd_refuse(&caller, status);
    hd_runtime *rt = caller.rt;
    hd_wait_to_stop(&caller);
    while (!hd_store_wind_down(&rt->store))
        if (!rt->machine.clock.simulated || !hd_simulate_step(rt, INFINITY))
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    hd_process_part(rt);
    return close_runtime(rt, final_status(rt));
}
