#include "workers/device.h"

#include "dispatch/push.h"
#include "dispatch/sources.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/lane_choice.h"
#include "run/lane_end.h"
#include "run/lanes.h"
#include "run/service.h"
#include "run/stage.h"
#include "workers/issue.h"

/* Where memory is scarce, the work in flight is also how far ahead the copies run, so there is more. */
#define SCARCE_FLIGHT_SECONDS 8e-3
enum { LEAST_LAUNCHES = 2, MOST_URGENT = 3, MOST_STAGED = 512, MOST_STARVED = 4, MOST_ARRIVING = 128 << 20 };

static double flight_seconds(hd_worker *worker)
{
    return hd_store_scarce(&worker->rt->store, worker->info.memory) ? SCARCE_FLIGHT_SECONDS
                                                                    : HD_FLIGHT_SECONDS;
}

static bool can_launch(hd_worker *worker)
{
    hd_load_level load = worker->lanes->load;
    return load.launches + worker->lanes->draft_count < HD_LANE_LAUNCHES - 1;
}

static bool can_stage(hd_worker *worker)
{
    hd_memory *memory = &worker->rt->store.memories[worker->info.memory];
    if (worker->starved_count && hd_queue_best(&worker->own, worker->info.kind) == HD_CHILD_KEY)
        return true;
    if (hd_keeps_order(worker))
        return false;
    size_t arriving = hd_load(memory->arriving_bytes, relaxed);
    return worker->staged_count < LEAST_LAUNCHES ||
           (worker->staged_count < MOST_STAGED && worker->starved_count < MOST_STARVED &&
            arriving < MOST_ARRIVING && arriving < hd_load(memory->ceiling, relaxed) / 16);
}

static double best_key(const hd_worker *worker)
{
    double key = hd_best_key(worker);
    return worker->next && worker->next_key < key ? worker->next_key : key;
}

/* A device that batches lets half of its work drain before it takes more, or its batches would be of one. */
bool hd_device_has_room(hd_worker *worker)
{
    hd_lanes *lanes = worker->lanes;
    if (worker->role == HD_SERVICE_WORKER)
        return true;
    if (!can_launch(worker) || !can_stage(worker) || hd_is_paused(worker->rt) ||
        (lanes->posted && !hd_lanes_feeds_have_room(lanes)))
        return false;
    hd_load_level load = worker->lanes->load;
    double seconds = load.seconds + lanes->drafted_seconds, most = flight_seconds(worker);
    if (seconds >= most)
        lanes->filling = false;
    else if (seconds < most / 2 || !lanes->batched_lately)
        lanes->filling = true;
    return lanes->filling || load.launches + lanes->draft_count < LEAST_LAUNCHES ||
           (load.urgent_launches + lanes->draft_count < MOST_URGENT && seconds < 2 * most &&
            hd_lanes_is_urgent(worker, best_key(worker)));
}

bool hd_is_busy(const hd_worker *worker)
{
    return worker->role != HD_SERVICE_WORKER &&
           (worker->in_flight ||
            (worker->moves && hd_store_copying(&worker->rt->store.memories[worker->info.memory])));
}

/* One copy often frees a whole row of staged tasks. An urgent successor of the first must not wait for the
 * rest. */
static void let_overtake(hd_worker *worker, hd_task *next)
{
    hd_task *task;
    hd_lanes_collect(worker);
    if (next->claim.stage != HD_UNCLAIMED && best_key(worker) < hd_placement_of(next)->key &&
        can_launch(worker) && can_stage(worker) && !hd_is_paused(worker->rt) && (task = hd_take(worker)) &&
        hd_stage(worker, task))
        hd_issue(worker, task);
}

static bool retry_staged(hd_worker *worker)
{
    hd_list retry = {0};
    hd_unstage(worker, NULL, &retry);
    int staged = worker->staged_count, tried = 0;
    for (; retry.first; tried++) {
        hd_task *task = hd_task_of_link(retry.first);
        hd_list_remove(&retry, retry.first);
        if (worker->role == HD_SERVICE_WORKER) {
            hd_serve(&worker->sched, task);
        } else if (!can_launch(worker) || hd_is_paused(worker->rt)) {
            hd_keep_staged(worker, task);
            worker->lanes->owes_retry = true;
        } else if (hd_stage(worker, task)) {
            hd_issue(worker, task);
            if (retry.first)
                let_overtake(worker, hd_task_of_link(retry.first));
        }
    }
    return worker->staged_count != staged + tried;
}

bool hd_device_poll(hd_worker *worker)
{
    bool progress = hd_pump_copies(worker);
    if (worker->role == HD_SERVICE_WORKER)
        return progress;
    progress |= hd_lanes_collect(worker);
    progress |= hd_lanes_poll(worker);
    hd_notice_loss(worker);
    if (worker->lanes->owes_retry && can_launch(worker) && !hd_is_paused(worker->rt)) {
        worker->lanes->owes_retry = false;
        hd_owe_retry(worker);
    }
    hd_flush(&worker->sched);
    return progress;
}

static bool serve(hd_worker *service)
{
    bool progress = retry_staged(service);
    for (hd_task *task; hd_work_visible(service) && (task = hd_queue_pop(&service->own, HEDDLE_CPU));
         progress = true)
        hd_serve(&service->sched, task);
    hd_flush(&service->sched);
    return progress;
}

/* The task after next is fetched a turn before its data can be. */
static void prefetch_upcoming(hd_worker *worker)
{
    if (worker->own.after_upcoming)
        hd_task_prefetch(worker->own.after_upcoming);
    hd_prefetch_data(worker->own.upcoming, worker->info.memory);
}

bool hd_device_issue(hd_worker *worker)
{
    enum { LAUNCHES_BETWEEN_POLLS = 56, TASKS_BETWEEN_POLLS = 2 * HD_MOST_BATCHED };
    if (worker->role == HD_SERVICE_WORKER)
        return serve(worker);
    bool progress = retry_staged(worker);
    hd_task *task;
    for (int launches = 0, taken = 0; launches < LAUNCHES_BETWEEN_POLLS && taken < TASKS_BETWEEN_POLLS &&
                                      hd_device_has_room(worker) && (task = hd_take(worker));
         taken++) {
        if (worker->own.upcoming && hd_placement_of(task)->queue == worker->index)
            prefetch_upcoming(worker);
        launches += hd_stage(worker, task) && hd_issue(worker, task);
        hd_wake_now(&worker->sched);
        progress = true;
        if (worker->rt->machine.clock.simulated && !worker->lanes->draft_count)
            break; /* real workers would be taking tasks at the same time, so each gets a step */
    }
    hd_issue_gathered(worker);
    hd_flush(&worker->sched);
    return progress || hd_lanes_mark(worker);
}
