#include "run/lane_end.h"

#include "dispatch/cost.h"
#include "dispatch/failure.h"
#include "run/claim.h"
#include "run/family.h"
#include "run/feed.h"
#include "run/stage.h"

/* Added to a prediction, which may be 0, before time is divided in proportion to it. */
#define TINY_SECONDS 1e-9

static void sum_load(hd_worker *worker)
{
    hd_lanes *lanes = worker->lanes;
    lanes->load = (hd_load_level){
        .urgent_launches = (int)(lanes->at[HD_URGENT_LANE].issued - lanes->at[HD_URGENT_LANE].done)};
    for (const hd_lane *lane = lanes->at; lane < lanes->at + lanes->count; lane++) {
        lanes->load.launches += (int)(lane->issued - lane->done);
        lanes->load.seconds += lane->issued_seconds - lane->done_seconds;
    }
    worker->in_flight = lanes->load.launches;
}

static bool is_running(hd_lanes *lanes, hd_lane *lane)
{
    const hd_launch *head = hd_launch_at(lane, lane->done + 1);
    return lane->issued > lane->done && lanes->at[head->after_lane].done >= head->after_launch;
}

/* Lanes that run together slow each other, so each is charged an equal part of the time. A task's duration
 * is then what it adds to the device's busy time, which is what a policy needs, and takes no timed event. */
void hd_share_time(hd_lanes *lanes, double now)
{
    int running = 0;
    for (int l = 0; l < lanes->count; l++)
        running += is_running(lanes, &lanes->at[l]);
    for (int l = 0; l < lanes->count; l++)
        if (is_running(lanes, &lanes->at[l]))
            lanes->at[l].share += (now - lanes->shared_until) / running;
    lanes->shared_until = now;
}

static void learn(hd_worker *worker, const hd_launch *launch, double seconds)
{
    hd_task *task = hd_task_of_link(launch->tasks.first);
    hd_model *model = task->extended ? NULL : hd_model_of(worker->rt, task, hd_placement_of(task)->variant);
    if (model && !launch->is_bundle)
        hd_model_record(model, worker->index, seconds / (double)launch->count, launch->count);
    else if (model && !hd_placement_of(task)->result) /* the others may be of other shapes */
        hd_model_record(model, worker->index,
                        seconds * (launch->first_seconds + TINY_SECONDS / (double)launch->count) /
                            (launch->seconds + TINY_SECONDS),
                        1);
    if (hd_task_extras(task)->learn)
        task->extras.learn(task, seconds);
}

/* Puts a task's results on the host before its successors look for them there, if it is sure to end well. */
static void deliver(hd_worker *worker, const hd_launch *launch, hd_task *task)
{
    hd_store *store = &worker->rt->store;
    if (hd_placement_of(task)->result || hd_placement_of(task)->status_value || task->extended ||
        hd_load(task->skip_status, relaxed) || hd_load(store->has_had_failures, relaxed))
        return;
    hd_unclaim(&worker->sched, task);
    hd_parcel_deliver(store, &task->claim, &launch->out);
}

static void finish(hd_worker *worker, hd_launch *launch, double start, double end)
{
    hd_device *device = worker->device;
    int word = 0;
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        const hd_task *task = hd_task_of_link(link);
        hd_task_prefetch(task);
        hd_placement *placement = hd_placement_of(task);
        if (placement->status_word)
            placement->status_value = device->driver->take_status(device, placement->status_word);
        word = word ? word : placement->status_value;
    }
    while (launch->tasks.first) {
        hd_task *task = hd_task_of_link(launch->tasks.first);
        hd_list_remove(&launch->tasks, launch->tasks.first);
        if (launch->tasks.first) {
            hd_task *next = hd_task_of_link(launch->tasks.first);
            hd_prefetch_data(next, worker->info.memory);
            __builtin_prefetch(hd_first_edge(hd_load(next->successors, relaxed)), 0);
        }
        if (!hd_placement_of(task)->result)
            hd_placement_of(task)->result = launch->status;
        if (!launch->is_bundle) /* a batch fails together */
            hd_placement_of(task)->status_value = word;
        if (hd_unlikely(worker->rt->trace)) {
            hd_trace_run *run = hd_task_trace(task);
            run->worker = worker->index;
            run->lane = hd_placement_of(task)->lane;
            run->batch = (int)launch->count;
            run->start = start;
            run->end = end;
            run->predicted = launch->seconds;
        }
        hd_set(task->state, HD_RAN, relaxed);
        if (task->early && hd_task_count_down(task, 1) != HD_NOW_READY)
            continue;
        if (launch->out.slots)
            deliver(worker, launch, task);
        hd_conclude(&worker->sched, task);
    }
    if (launch->in.buffer.size)
        hd_parcel_free(&worker->rt->store, &launch->in);
    if (launch->out.buffer.size)
        hd_parcel_free(&worker->rt->store, &launch->out);
}

/* Launches that are seen to end together divide the time in proportion to their predictions. */
static void finish_through(hd_worker *worker, hd_lane *lane, uint64_t last, double now)
{
    enum { MOST_TIMINGS = 4 };
    double left = 0, share = lane->share;
    for (uint64_t number = lane->done + 1; number <= last; number++)
        left += hd_launch_at(lane, number)->seconds + TINY_SECONDS;
    double all = left;
    for (int timings = 0; lane->done < last; timings++) {
        hd_launch *launch = hd_launch_at(lane, lane->done + 1);
        double start = fmax(launch->began, lane->last_end);
        if (launch->after_launch && worker->lanes->at[launch->after_lane].done == launch->after_launch)
            start = fmax(start, worker->lanes->at[launch->after_lane].last_end);
        lane->last_end =
            lane->done + 1 == last ? now : start + (now - start) * (launch->seconds + TINY_SECONDS) / left;
        left -= launch->seconds + TINY_SECONDS;
        if (!launch->status && timings < MOST_TIMINGS && share > 0 && !worker->rt->machine.clock.simulated)
            learn(worker, launch, share * (launch->seconds + TINY_SECONDS) / all);
        lane->done++;
        lane->done_seconds += launch->seconds;
        finish(worker, launch, start, lane->last_end);
    }
    lane->share = 0;
    if (lane->done == lane->issued) /* no rounding error may pass for a backlog */
        lane->issued_seconds = lane->marked_seconds = lane->done_seconds = 0;
}

/* Gives the last launch that has ended. */
static uint64_t poll_lane(hd_worker *worker, hd_lane *lane)
{
    hd_device *device = worker->device;
    uint64_t ended = lane->done;
    while (ended < lane->marked) {
        uint64_t number = hd_next_marked(lane, ended + 1);
        void *event = hd_launch_at(lane, number)->event;
        if (hd_launch_at(lane, number)->awaiters)
            break;
        int status = event          ? device->driver->poll(device, event)
                     : device->lost ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost", worker->info.name)
                                    : 0;
        if (status == HD_PENDING)
            break;
        if (status)
            hd_report(worker->rt, hd_task_of_link(hd_launch_at(lane, ended + 1)->tasks.first), status);
        if (event)
            device->driver->forget(device, event);
        while (ended < number) {
            hd_launch *launch = hd_launch_at(lane, ++ended);
            if (status && !launch->status) {
                launch->status = status;
                hd_share_failure(worker->rt, launch);
            }
        }
    }
    return ended;
}

void hd_notice_loss(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    if (!worker->device->lost || hd_load(worker->lost, relaxed))
        return;
    hd_set(rt->has_lost, true, relaxed);
    hd_set(worker->lost, true, relaxed);
    if (worker->moves && hd_store_lose(&rt->store, worker->info.memory))
        hd_fail_runtime(rt, HEDDLE_DEVICE_FAULT);
}

bool hd_lanes_poll(hd_worker *worker)
{
    hd_lanes *lanes = worker->lanes;
    bool progress = false;
    for (hd_lane *lane = lanes->at; worker->in_flight && lane < lanes->at + lanes->count; lane++) {
        uint64_t ended = poll_lane(worker, lane);
        if (ended == lane->done)
            continue;
        double now = hd_clock_now(&worker->rt->machine.clock);
        hd_share_time(lanes, now);
        hd_notice_loss(worker);
        finish_through(worker, lane, ended, now);
        sum_load(worker);
        progress = true;
    }
    return progress;
}
