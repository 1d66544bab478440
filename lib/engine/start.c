/* Starting and stopping. */
#include "engine/engine.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

/* Devices and planners gain from seeing far ahead. CPU workers gain more from tasks that stay in cache. */
enum { CPU_WINDOW = 12288, LONG_WINDOW = 49152, REPRODUCIBLE_WIDTH = 16, MOST_PARTIALS = 64 };

static void destroy_states(hd_worker *worker)
{
    while (worker->states.count--)
        if (worker->states.at[worker->states.count].destroy)
            worker->states.at[worker->states.count].destroy(worker->states.at[worker->states.count].value);
    free(worker->states.at);
}

static int attach(hd_worker *worker)
{
    hd_device *device = worker->device;
    int status = device->driver->attach ? device->driver->attach(device) : 0;
    if (status)
        hd_keep_failure(worker->rt, NULL,
                        hd_fail_within(status, "%s could not be set up", worker->info.name));
    return status;
}

static void *work(void *argument)
{
    hd_worker *worker = argument;
    heddle_runtime *rt = worker->rt;
    worker->sched.innermost = &hd_innermost;
    char name[24];
    snprintf(name, sizeof name, "heddle-%d", worker->index);
    pthread_setname_np(pthread_self(), name);
    if (worker->bound)
        hd_bind_to_core(&rt->topology, worker->core);
    else if (rt->options.bind)
        hd_bind_to_numa_node(&rt->topology,
                             rt->cpu_count >= rt->topology.numa_nodes || worker->role != HD_CPU_WORKER
                                 ? worker->info.numa_node
                                 : -1);
    else
        hd_leave_openmp_place(&rt->topology);
    if (worker->role == HD_DEVICE_WORKER) {
        int status = attach(worker);
        hd_subtract(rt->attaching, 1, seq_cst);
        hd_bell_ring(&rt->bell);
        if (status)
            return NULL;
    }
    if (worker->role == HD_CPU_WORKER)
        hd_cpu_work(worker);
    else
        hd_device_work(worker);
    destroy_states(worker);
    return NULL;
}

static int start_workers(heddle_runtime *rt)
{
    for (int w = 0; w < rt->worker_count; w++)
        hd_rank_victims(&rt->workers[w]);
    for (int w = 0; w < rt->worker_count && rt->clock.simulated; w++)
        attach(&rt->workers[w]);
    hd_store(rt->attaching, rt->clock.simulated ? 0 : rt->worker_count - rt->cpu_count, relaxed);
    for (int w = 0; w <= rt->worker_count && !rt->clock.simulated; w++) {
        int error = pthread_create(&rt->workers[w].thread, NULL, work, &rt->workers[w]);
        if (error)
            return heddle_fail(HEDDLE_NO_MEMORY, "cannot create a thread for worker %d: %s", w,
                               strerror(error));
        rt->workers[w].started = true;
    }
    for (unsigned heard; heard = hd_bell_count(&rt->bell), hd_load(rt->attaching, seq_cst);)
        hd_bell_wait(&rt->bell, heard, INFINITY);
    return hd_take_failure(rt);
}

static void stop_workers(heddle_runtime *rt)
{
    hd_store(rt->stopping, true, seq_cst);
    hd_wake_all(rt);
    for (int w = 0; w <= rt->worker_count; w++)
        if (rt->workers[w].started)
            pthread_join(rt->workers[w].thread, NULL);
        else
            destroy_states(&rt->workers[w]);
    while (hd_load(rt->visitors, acquire))
        sched_yield();
}

static int open_recorders(heddle_runtime *rt)
{
    size_t workers = (size_t)rt->worker_count, memories = (size_t)rt->store.memory_count;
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
        memory_infos[m] = &rt->store.memories[m].info;
    if (!status)
        status = hd_models_open(&rt->models, &rt->options, modelled, rt->worker_count);
    if (!status && *rt->options.trace)
        status = hd_trace_open(&rt->trace, &rt->options,
                               &(hd_trace_machine){.policy = rt->policy.table->name,
                                                   .simulated = rt->clock.simulated,
                                                   .now = hd_clock_now(&rt->clock),
                                                   .worker_count = rt->worker_count,
                                                   .memory_count = rt->store.memory_count,
                                                   .workers = worker_infos,
                                                   .memories = memory_infos});
    free(modelled);
    free(worker_infos);
    free(memory_infos);
    return status;
}

static int open_graph(heddle_runtime *rt)
{
    static atomic_uint runtimes;
    const heddle_policy *policy = rt->policy.table;
    hd_store *store = &rt->store;
    store->hooks = hd_engine_store_hooks(rt);
    store->topology = &rt->topology;
    store->clock = &rt->clock;
    store->models = rt->models;
    store->trace = rt->trace;
    store->watches_homes = rt->options.check && !store->hollow;
    int status = hd_store_open(store);
    if (status)
        return status;

    hd_graph *graph = &rt->graph;
    size_t width = (size_t)rt->worker_count + 3 * (size_t)(rt->worker_count - rt->cpu_count) + 1;
    graph->owner = rt;
    graph->runtime = hd_add(runtimes, 1, relaxed) + 1;
    graph->store = store;
    graph->trace = rt->trace;
    graph->hooks = hd_engine_graph_hooks;
    graph->policy_bytes = (policy->job_size + 15) / 16 * 16;
    graph->reproducible = rt->options.reproducible;
    graph->reduction_width = graph->reproducible     ? REPRODUCIBLE_WIDTH
                             : width < MOST_PARTIALS ? width
                                                     : MOST_PARTIALS;
    hd_graph_open(graph);

    bool looks_ahead = rt->worker_count > rt->cpu_count || (rt->policy.serial && policy->blocked);
    int window = rt->options.window != HD_AUTO ? rt->options.window : looks_ahead ? LONG_WINDOW : CPU_WINDOW;
    rt->window = window ? (uint64_t)window : UINT64_MAX;
    return 0;
}

static int open_runtime(heddle_runtime *rt, const heddle_setup *setup, const hd_driver *const *drivers)
{
    int status = hd_options_parse(&rt->options, setup);
    if (status)
        return status;
    rt->clock = (hd_clock){.simulated = *rt->options.simulate, .origin = hd_real_time()};
    rt->store.hollow = rt->clock.simulated && !rt->options.bodies;
    if ((status = hd_policy_load(rt, setup->policy)) ||
        (status = hd_topology_load(&rt->topology, setup->core_share, setup->core_shares)) ||
        (status = hd_devices_open(rt, setup, drivers)) || (status = hd_machine_open(rt)) ||
        (rt->clock.simulated && (status = hd_simulation_open(rt))) || (status = open_recorders(rt)))
        return status;
    return (status = open_graph(rt)) || (status = hd_policy_start(rt)) ? status : start_workers(rt);
}

/* Frees a runtime at any stage of its start. Keeps the first error and its message. */
static int close_runtime(heddle_runtime *rt, int status)
{
    char message[HD_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", status ? heddle_error() : "");
    if (rt->workers)
        stop_workers(rt);
    hd_forget_regions(rt);
    while (rt->cleanups.count--)
        rt->cleanups.at[rt->cleanups.count].call(rt->cleanups.at[rt->cleanups.count].argument);
    free(rt->cleanups.at);
    hd_policy_close(rt);
    if (rt->graph.owner) {
        hd_graph_close(&rt->graph);
        hd_store_close(&rt->store);
    }
    hd_models_close(rt->models, !rt->clock.simulated);
    int trace_status = hd_trace_close(rt->trace);
    if (!status && (status = trace_status))
        snprintf(message, sizeof message, "%s", heddle_error());
    hd_simulation_close(rt);
    hd_machine_close(rt);
    hd_topology_free(&rt->topology);
    hd_options_free(&rt->options);
    hd_bell_destroy(&rt->bell);
    pthread_mutex_destroy(&rt->simulation.mutex);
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
    heddle_runtime *rt = aligned_alloc(_Alignof(heddle_runtime), sizeof *rt);
    if (!rt)
        return hd_no_memory();
    memset(rt, 0, sizeof *rt);
    rt->generation = hd_load(hd_generation, relaxed);
    atomic_init(&rt->submitter_core, -1);
    atomic_init(&rt->wake_at, UINT64_MAX);
    hd_bell_init(&rt->bell);
    pthread_mutexattr_t recursive; /* a simulated body may wait for its children */
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&rt->simulation.mutex, &recursive);
    pthread_mutexattr_destroy(&recursive);
    int status = open_runtime(rt, setup, drivers);
    if (status)
        return close_runtime(rt, status);
    hd_process_join(rt);
    *started = rt;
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

int hd_at_stop(heddle_runtime *rt, void (*cleanup)(void *), void *argument)
{
    hd_lock_take(&rt->holds_lock);
    bool added = hd_array_reserve(rt->cleanups, 1);
    if (added)
        rt->cleanups.at[rt->cleanups.count++] = (hd_cleanup){cleanup, argument};
    hd_unlock(&rt->holds_lock);
    return added ? 0 : hd_no_memory();
}

int heddle_stop(heddle_runtime *rt)
{
    int status = hd_check_context(rt, HD_PROGRAM_ONLY, __func__);
    if (status)
        return status;
    hd_wait_for_all(rt, true);
    hd_release_all(rt);
    if (hd_hand_back(rt, hd_load(rt->graph.hand_backs, relaxed)))
        hd_hand_back(rt, 0); /* what ended meanwhile has given memory back */
    while (!hd_store_wind_down(&rt->store))
        if (!rt->clock.simulated || !hd_simulate_step(rt))
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    hd_process_part(rt);
    return close_runtime(rt, hd_take_failure(rt));
}
