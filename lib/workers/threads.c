#include "workers/threads.h"

#include "dispatch/failure.h"
#include "dispatch/push.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/lanes.h"
#include "run/service.h"
#include "workers/core.h"
#include "workers/device.h"
#include "workers/idle.h"
#include "workers/watch.h"

#include <sched.h>
#include <stdio.h>

/* A write takes as long as several small tasks, so the other workers get this one's work first. */
static void write_trace(hd_worker *worker)
{
    hd_spill_next(worker);
    hd_wake_now(&worker->sched);
    hd_trace_try_to_write(worker->rt->trace, worker->index);
}

static void work_on_core(hd_worker *worker)
{
    enum { TASKS_BETWEEN_REPORTS = 64 };
    hd_runtime *rt = worker->rt;
    enum hd_core_result result = HD_FOUND_NOTHING;
    for (unsigned count = 1; !hd_load(rt->stopping, relaxed); count++) {
        if (hd_unlikely(hd_load(worker->displaced_by, relaxed)) && result != HD_STANDS_BY && !worker->leads)
            hd_stand_aside(worker);
        if (hd_likely(!hd_is_paused(rt)))
            result = hd_core_step(worker, NULL, true);
        else if (result != HD_STANDS_BY)
            result = worker->leads ? HD_STANDS_BY : HD_FOUND_NOTHING;
        if (hd_unlikely(result == HD_STANDS_BY)) {
            hd_tell_waiters(rt, worker);
            hd_doze(worker, HD_IN_WAIT, INFINITY, hd_gang_may_move, NULL);
        } else if (result == HD_FOUND_NOTHING) {
            hd_task *task = hd_core_idle(worker);
            if (task)
                hd_core_run(worker, task);
        }
        if (count % TASKS_BETWEEN_REPORTS)
            continue;
        hd_tell_waiters(rt, worker);
        if (rt->trace && hd_trace_nearly_full(rt->trace, worker->index))
            write_trace(worker);
    }
}

/* The service worker also runs the watchdog, as no thread of the program need be in Heddle to do it. */
static double run_watchdog(hd_worker *worker, hd_watchdog *watch, double *next_look)
{
    if (worker->role != HD_SERVICE_WORKER || hd_is_busy(worker) || hd_load(worker->rt->exiting, relaxed))
        return INFINITY;
    double now = hd_real_time();
    if (now >= *next_look) {
        *next_look = now + hd_watchdog_check(&worker->sched, watch);
        hd_flush(&worker->sched);
    }
    return *next_look - now;
}

static void work_on_device(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    hd_watchdog watch = {0};
    double idle_since = 0, next_look = 0;
    while (!hd_load(rt->stopping, relaxed)) {
        bool progress = false;
        if (!hd_load(rt->exiting, relaxed)) {
            progress = hd_device_poll(worker);
            progress |= hd_device_issue(worker);
        }
        if (progress) {
            hd_tell_waiters(rt, worker);
            idle_since = 0;
            continue;
        }
        if (!idle_since)
            idle_since = hd_real_time();
        hd_device_idle(worker, idle_since, run_watchdog(worker, &watch, &next_look));
    }
}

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
    return status ? hd_fail_runtime(worker->rt,
                                    hd_fail_within(status, "%s could not be set up", worker->info.name))
                  : 0;
}

static int call_start_hook(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    hd_frame frame;
    hd_error_clear();
    hd_enter_policy(&worker->sched, &frame);
    int status =
        rt->setup.worker_start ? rt->setup.worker_start(&rt->handle, worker->index, rt->setup.user) : 0;
    hd_leave(&worker->sched, &frame);
    status = status ? hd_adopt_status(status, "it returned") : 0;
    return status ? hd_fail_runtime(
                        rt, hd_fail_within(status, "the start hook of worker %d failed", worker->index))
                  : 0;
}

static void call_stop_hook(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    hd_frame frame;
    hd_enter_policy(&worker->sched, &frame);
    if (rt->setup.worker_stop)
        rt->setup.worker_stop(&rt->handle, worker->index, rt->setup.user);
    hd_leave(&worker->sched, &frame);
}

/* Only where that can fail, since a plain start need not wait for the cores' threads. */
static bool is_awaited_at_start(const hd_worker *worker)
{
    return worker->role == HD_DEVICE_WORKER ||
           (worker->role == HD_CPU_WORKER && worker->rt->setup.worker_start);
}

static void bind_thread(const hd_worker *worker)
{
    const hd_machine *machine = &worker->rt->machine;
    if (worker->bound)
        hd_bind_to_core(&machine->topology, worker->core);
    else if (machine->options->bind)
        hd_bind_to_numa_node(&machine->topology, machine->cpu_count >= machine->topology.numa_nodes ||
                                                         worker->role != HD_CPU_WORKER
                                                     ? worker->info.numa_node
                                                     : -1);
    else
        hd_leave_openmp_place(&machine->topology);
}

static void *work(void *argument)
{
    hd_worker *worker = argument;
    hd_runtime *rt = worker->rt;
    char name[24];
    worker->sched.thread = &hd_self;
    hd_mark_stack(rt->stack);
    snprintf(name, sizeof name, "heddle-%d", worker->index);
    pthread_setname_np(pthread_self(), name);
    bind_thread(worker);
    if (is_awaited_at_start(worker)) {
        int status = attach(worker);
        status = status ? status : call_start_hook(worker);
        hd_subtract(rt->starting, 1, seq_cst);
        hd_bell_ring(&rt->bell);
        if (status)
            return NULL;
    }
    if (worker->role == HD_CPU_WORKER)
        work_on_core(worker);
    else
        work_on_device(worker);
    destroy_states(worker);
    if (worker->role != HD_SERVICE_WORKER)
        call_stop_hook(worker);
    return NULL;
}

int hd_start_workers(hd_runtime *rt)
{
    bool simulated = rt->machine.clock.simulated;
    int status = 0;
    for (hd_worker *worker = rt->workers; worker->role != HD_SERVICE_WORKER && !status; worker++) {
        if (!simulated) /* or many thousands would cost the square of their number, though few may steal */
            hd_rank_victims(worker);
        status = worker->role == HD_DEVICE_WORKER ? hd_lanes_open(worker) : 0;
        if (simulated)
            attach(worker);
        else
            hd_add(rt->starting, is_awaited_at_start(worker), relaxed);
    }
    for (int w = 0; w <= rt->machine.worker_count && !simulated && !status; w++) {
        int error = hd_thread_start(&rt->workers[w].thread, rt->stack, work, &rt->workers[w]);
        if (!(rt->workers[w].started = !error))
            status =
                heddle_fail(HEDDLE_NO_MEMORY, "cannot create a thread for worker %d: %s", w, strerror(error));
    }
    for (unsigned heard; heard = hd_bell_count(&rt->bell), !status && hd_load(rt->starting, seq_cst);)
        hd_bell_wait(&rt->bell, heard, INFINITY);
    return status ? status : hd_scope_take_failure(&rt->graph.scopes, hd_root(rt));
}

void hd_stop_workers(hd_runtime *rt)
{
    hd_set(rt->stopping, true, seq_cst);
    for (int w = 0; w <= rt->machine.worker_count; w++)
        if (rt->workers[w].started)
            hd_wake(&rt->workers[w]);
    for (int w = 0; w <= rt->machine.worker_count; w++)
        if (rt->workers[w].started)
            pthread_join(rt->workers[w].thread, NULL);
        else
            destroy_states(&rt->workers[w]);
    while (hd_load(rt->visitors, acquire))
        sched_yield();
}
