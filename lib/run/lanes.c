#include "run/lanes.h"

#include "dispatch/cost.h"
#include "dispatch/failure.h"
#include "dispatch/place.h"
#include "run/family.h"
#include "run/launch.h"
#include "run/stage.h"

/* An event costs a tenth of a tiny kernel, so those share one. Longer launches get their own, since a lane
 * that waits for a later event waits for more than it needs. */
#define EVENT_SECONDS 15e-6
#define SHARED_EVENT_SECONDS 300e-6
#define CROSSING_SECONDS 10e-6
enum { MOST_UNMARKED = 56, URGENT_LANE = 0 };

static hd_launch *launch_at(hd_lane *lane, uint64_t number)
{
    return &lane->launches[number % HD_LANE_LAUNCHES];
}

int hd_lanes_open(hd_worker *worker)
{
    size_t count = (size_t)worker->info.lanes;
    hd_lanes *lanes = calloc(1, sizeof *lanes + count * (sizeof(hd_lane) + count * sizeof(uint64_t)));
    if (!(worker->lanes = lanes))
        return hd_no_memory();
    lanes->count = (int)count;
    for (size_t l = 0; l < count; l++)
        lanes->at[l].awaited = (uint64_t *)(void *)(lanes->at + count) + l * count;
    return 0;
}

static void sum_load(hd_worker *worker)
{
    hd_lanes *lanes = worker->lanes;
    lanes->load = (hd_load_level){.urgent_launches =
                                      (int)(lanes->at[URGENT_LANE].issued - lanes->at[URGENT_LANE].done)};
    for (const hd_lane *lane = lanes->at; lane < lanes->at + lanes->count; lane++) {
        lanes->load.launches += (int)(lane->issued - lane->done);
        lanes->load.seconds += lane->issued_seconds - lane->done_seconds;
    }
    worker->in_flight = lanes->load.launches;
}

bool hd_lanes_is_urgent(const hd_worker *worker, double key)
{
    const hd_lanes *lanes = worker->lanes;
    bool overtakes = false;
    for (int l = URGENT_LANE + 1; l < lanes->count && key < 0; l++) {
        if (lanes->at[l].issued > lanes->at[l].done && lanes->at[l].last_key <= key)
            return false;
        overtakes |= lanes->at[l].issued > lanes->at[l].done;
    }
    return overtakes;
}

static bool is_running(hd_lanes *lanes, hd_lane *lane)
{
    const hd_launch *head = launch_at(lane, lane->done + 1);
    return lane->issued > lane->done && lanes->at[head->after_lane].done >= head->after_launch;
}

/* Lanes that run together slow each other, so each is charged an equal part of the time. A task's duration
 * is then what it adds to the device's busy time, which is what a policy needs, and takes no timed event. */
static void share_time(hd_lanes *lanes, double now)
{
    int running = 0;
    for (int l = 0; l < lanes->count; l++)
        running += is_running(lanes, &lanes->at[l]);
    for (int l = 0; l < lanes->count; l++)
        if (is_running(lanes, &lanes->at[l]))
            lanes->at[l].share += (now - lanes->shared_until) / running;
    lanes->shared_until = now;
}

static void mark(hd_worker *worker, int index)
{
    hd_device *device = worker->device;
    hd_lane *lane = &worker->lanes->at[index];
    hd_launch *last = launch_at(lane, lane->issued);
    if (device->driver->record(device, HD_LANE_COMPUTE + index, &last->event)) {
        last->event = NULL;
        device->driver->drain(device, HD_LANE_COMPUTE + index);
    }
    last->marked = true;
    lane->marked = lane->issued;
    lane->marked_seconds = lane->issued_seconds;
}

bool hd_lanes_mark(hd_worker *worker)
{
    bool marked = false;
    for (int l = 0; l < worker->lanes->count; l++)
        if (worker->lanes->at[l].marked < worker->lanes->at[l].issued) {
            mark(worker, l);
            marked = true;
        }
    return marked;
}

static uint64_t next_marked(hd_lane *lane, uint64_t number)
{
    while (!launch_at(lane, number)->marked)
        number++;
    return number;
}

static void wait_for(hd_worker *worker, int index, int other_index, uint64_t number)
{
    hd_device *device = worker->device;
    hd_lane *other = &worker->lanes->at[other_index];
    if (other->marked < number)
        mark(worker, other_index);
    number = next_marked(other, number);
    void *event = launch_at(other, number)->event;
    if (event && device->driver->wait(device, HD_LANE_COMPUTE + index, event))
        device->driver->drain(device, HD_LANE_COMPUTE + other_index);
    worker->lanes->at[index].awaited[other_index] = number;
}

/* For each lane, the latest unfinished launch that the tasks follow, and the predicted work up to it. */
static void find_needs(hd_lanes *lanes, hd_list *tasks)
{
    for (int l = 0; l < lanes->count; l++)
        lanes->at[l].needed = 0;
    for (hd_link *link = tasks->first; link; link = link->next) {
        hd_task *task = hd_task_of_link(link);
        for (uint32_t i = 0; task->early && i < task->edge_count; i++) {
            hd_edge *edge = &hd_task_edges(task)[i];
            const hd_task *before = hd_load(edge->from, relaxed) & HD_ISSUED ? hd_edge_source(edge) : NULL;
            hd_lane *lane = before ? &lanes->at[hd_placement_of(before)->lane] : NULL;
            if (lane && hd_placement_of(before)->launch > lane->done &&
                hd_placement_of(before)->launch > lane->needed) {
                lane->needed = hd_placement_of(before)->launch;
                lane->needed_seconds = hd_placement_of(before)->lane_mark - lane->done_seconds;
            }
        }
    }
}

/* The lane where the launch could start soonest. Crossing has a price, so a chain stays on its lane. */
static int choose_lane(hd_worker *worker, double key)
{
    hd_lanes *lanes = worker->lanes;
    int first = lanes->count == 1 || hd_lanes_is_urgent(worker, key) ? URGENT_LANE : URGENT_LANE + 1,
        best = first;
    double soonest = INFINITY, fullest = 0;
    for (int l = first; l < lanes->count; l++) {
        double backlog = lanes->at[l].issued_seconds - lanes->at[l].done_seconds, start = backlog;
        for (int other = 0; other < lanes->count; other++)
            if (other != l && lanes->at[other].needed)
                start = fmax(start, lanes->at[other].needed_seconds + CROSSING_SECONDS);
        if (start < soonest || (start == soonest && backlog > fullest)) {
            soonest = start;
            fullest = backlog;
            best = l;
        }
    }
    return best;
}

HD_INLINE void prefetch_successor(hd_task *task)
{
    const hd_edge *edge = hd_first_edge(hd_load(task->successors, acquire));
    if (edge)
        hd_task_prefetch(edge->to);
}

/* Blocks of the pool are buffers of their own. A home is not, slices share their root's, and unordered tasks
 * overlap on one block. */
static bool may_share_buffer(const hd_launch *launch, int memory)
{
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        const hd_task *task = hd_task_of_link(link);
        for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
            if (slot->mode & (HD_READ | HD_WRITE) &&
                (slot->mode & HD_UNORDERED || slot->as.datum->home == memory || slot->in_root ||
                 (!slot->as.datum->parent && hd_directory_of(slot->as.datum))))
                return true;
    }
    return false;
}

static int call_bodies(hd_worker *worker, int index, hd_launch *launch)
{
    hd_runtime *rt = worker->rt;
    hd_lanes *lanes = worker->lanes;
    hd_device *device = worker->device;
    hd_task *first = hd_task_of_link(launch->tasks.first);
    if (device->driver->serialise && may_share_buffer(launch, worker->info.memory) &&
        device->driver->serialise(device, HD_LANE_COMPUTE + index))
        return hd_report(rt, first, hd_error_status());
    size_t count = 0;
    for (hd_link *link = launch->tasks.first; link; link = link->next, count++) {
        hd_task *task = hd_task_of_link(link);
        lanes->calls[count] = (heddle_call){
            &rt->handle, task, hd_placement_of(task)->variant, device, worker->index, index, NULL};
        lanes->call_list[count] = &lanes->calls[count];
        int status = hd_prepare_launch(worker, task);
        if (status)
            return status;
    }
    prefetch_successor(first);
    int status = hd_launch_bodies(&worker->sched, lanes->call_list, count, launch->seconds);
    hd_bump(worker->run, count);
    hd_bump(worker->launches, 1);
    for (size_t i = 0; i < count; i++)
        hd_placement_of(lanes->calls[i].task)->status_word = lanes->calls[i].status;
    return status;
}

/* The tasks of a launch fail together, and may be of different scopes and threads, each of which must hear.
 */
static void share_failure(hd_runtime *rt, const hd_launch *launch)
{
    for (hd_link *link = launch->tasks.first; link; link = link->next)
        hd_report_as_is(rt, hd_task_of_link(link), launch->status);
}

/* Counts a task as issued in its successors, and tells later ones so through its list. */
static void announce(hd_worker *worker, hd_task *task)
{
    uintptr_t head = hd_set_bits(task->successors, HD_ISSUED, acq_rel);
    for (hd_edge *edge = hd_first_edge(head); edge; edge = edge->next) {
        if (edge->next)
            __builtin_prefetch(edge->next, 1);
        hd_set(edge->from, hd_load(edge->from, relaxed) | HD_ISSUED, relaxed);
        hd_task_follows_on(edge->to, worker->index);
        hd_advance(&worker->sched, edge->to, hd_task_count_down(edge->to, HD_UNISSUED));
    }
}

static void announce_all(hd_worker *worker, const hd_launch *launch)
{
    hd_runtime *rt = worker->rt;
    bool may_fail_late = false;
    if (rt->options.check)
        return;
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        const hd_task *task = hd_task_of_link(link);
        may_fail_late |= task->extended || (hd_placement_of(task)->status_word &&
                                            !(hd_placement_of(task)->variant->flags & HEDDLE_SPECULATIVE));
    }
    hd_policy_lock(rt);
    for (hd_link *link = launch->tasks.first; link && !may_fail_late; link = link->next) {
        if (link->next)
            prefetch_successor(hd_task_of_link(link->next));
        announce(worker, hd_task_of_link(link));
    }
    hd_policy_unlock(rt);
}

/* A body's first call on a lane may load a library or make a handle. No lane is polled meanwhile, and that
 * time is no task's: what was in flight is charged no more for it than was predicted. */
static int call_bodies_unclocked(hd_worker *worker, int index, hd_launch *launch)
{
    hd_lanes *lanes = worker->lanes;
    share_time(lanes, hd_clock_now(&worker->rt->machine.clock));
    int status = call_bodies(worker, index, launch);
    double now = hd_clock_now(&worker->rt->machine.clock), predicted = lanes->load.seconds;
    share_time(lanes, fmin(now, lanes->shared_until + predicted));
    lanes->shared_until = now;
    return status;
}

static bool is_first_call(hd_worker *worker, int index, hd_task *task)
{
    const heddle_codelet *variant = hd_placement_of(task)->variant;
    hd_model *model = hd_task_is_internal(task) || variant->flags & HEDDLE_BLOCKING
                          ? NULL
                          : hd_model_of(worker->rt, task, variant);
    return model && hd_model_is_first_call(model, worker->index, index);
}

void hd_lanes_launch(hd_worker *worker, hd_list *tasks, size_t count, double seconds, double key)
{
    hd_lanes *lanes = worker->lanes;
    find_needs(lanes, tasks);
    /* A graph holds the state of the lane that it was captured on, such as a cuBLAS workspace. */
    int index =
        hd_task_extras(hd_task_of_link(tasks->first))->learn ? lanes->count - 1 : choose_lane(worker, key);
    hd_lane *lane = &lanes->at[index];
    assert(lane->issued - lane->done < HD_LANE_LAUNCHES);
    hd_launch *launch = launch_at(lane, lane->issued + 1);
    *launch = (hd_launch){.tasks = *tasks, .count = count, .seconds = seconds};
    double longest = -1;
    for (int l = 0; l < lanes->count; l++) {
        const hd_lane *other = &lanes->at[l];
        if (l == index || other->needed <= lane->awaited[l])
            continue;
        wait_for(worker, index, l, other->needed);
        if (other->needed_seconds > longest) {
            longest = other->needed_seconds;
            launch->after_lane = l;
            launch->after_launch = other->needed;
        }
    }
    if (lane->issued == lane->done || worker->rt->trace) {
        launch->began = hd_clock_now(&worker->rt->machine.clock);
        share_time(lanes, launch->began);
    }
    for (hd_link *link = tasks->first; link; link = link->next) {
        hd_task *task = hd_task_of_link(link);
        task->worker = worker->index;
        hd_placement_of(task)->lane = index;
        hd_placement_of(task)->launch = lane->issued + 1;
        hd_placement_of(task)->lane_mark = lane->issued_seconds + seconds;
        hd_placement_of(task)->status_word = NULL;
        hd_placement_of(task)->status_value = 0;
        __builtin_prefetch(hd_first_edge(hd_load(task->successors, relaxed)), 1);
    }
    launch->status = is_first_call(worker, index, hd_task_of_link(tasks->first))
                         ? call_bodies_unclocked(worker, index, launch)
                         : call_bodies(worker, index, launch);
    if (launch->status)
        share_failure(worker->rt, launch);
    lane->issued++;
    lane->issued_seconds += seconds;
    lane->last_key = key;
    sum_load(worker);
    if (seconds >= EVENT_SECONDS || lane->issued_seconds - lane->marked_seconds >= SHARED_EVENT_SECONDS ||
        lane->issued - lane->marked >= MOST_UNMARKED || worker->rt->machine.clock.simulated)
        mark(worker, index);
    if (!launch->status)
        announce_all(worker, launch);
}

static void learn(hd_worker *worker, const hd_launch *launch, double seconds)
{
    hd_task *task = hd_task_of_link(launch->tasks.first);
    hd_model *model = task->extended ? NULL : hd_model_of(worker->rt, task, hd_placement_of(task)->variant);
    if (model)
        hd_model_record(model, worker->index, seconds / (double)launch->count, launch->count);
    if (hd_task_extras(task)->learn)
        task->extras.learn(task, seconds);
}

static void finish(hd_worker *worker, hd_launch *launch, double start, double end)
{
    hd_device *device = worker->device;
    int word = 0;
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        const hd_task *task = hd_task_of_link(link);
        hd_task_prefetch(task);
        int value = hd_placement_of(task)->status_word
                        ? device->driver->take_status(device, hd_placement_of(task)->status_word)
                        : 0;
        word = word ? word : value;
    }
    while (launch->tasks.first) {
        hd_task *task = hd_task_of_link(launch->tasks.first);
        hd_list_remove(&launch->tasks, launch->tasks.first);
        if (launch->tasks.first) {
            hd_task *next = hd_task_of_link(launch->tasks.first);
            hd_prefetch_data(next, worker->info.memory);
            __builtin_prefetch(hd_first_edge(hd_load(next->successors, relaxed)), 0);
        }
        hd_placement_of(task)->result = launch->status;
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
        if (!task->early || hd_task_count_down(task, 1) == HD_NOW_READY)
            hd_conclude(&worker->sched, task);
    }
}

/* Launches that are seen to end together divide the time in proportion to their predictions. */
static void finish_through(hd_worker *worker, hd_lane *lane, uint64_t last, double now)
{
    enum { MOST_TIMINGS = 4 };
    const double tiny = 1e-9;
    double left = 0, share = lane->share;
    for (uint64_t number = lane->done + 1; number <= last; number++)
        left += launch_at(lane, number)->seconds + tiny;
    double all = left;
    for (int timings = 0; lane->done < last; timings++) {
        hd_launch *launch = launch_at(lane, lane->done + 1);
        double start = fmax(launch->began, lane->last_end);
        if (launch->after_launch && worker->lanes->at[launch->after_lane].done == launch->after_launch)
            start = fmax(start, worker->lanes->at[launch->after_lane].last_end);
        lane->last_end =
            lane->done + 1 == last ? now : start + (now - start) * (launch->seconds + tiny) / left;
        left -= launch->seconds + tiny;
        if (!launch->status && timings < MOST_TIMINGS && share > 0 && !worker->rt->machine.clock.simulated)
            learn(worker, launch, share * (launch->seconds + tiny) / all);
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
        uint64_t number = next_marked(lane, ended + 1);
        void *event = launch_at(lane, number)->event;
        int status = event          ? device->driver->poll(device, event)
                     : device->lost ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost", worker->info.name)
                                    : 0;
        if (status == HD_PENDING)
            break;
        if (status)
            hd_report(worker->rt, hd_task_of_link(launch_at(lane, ended + 1)->tasks.first), status);
        if (event)
            device->driver->forget(device, event);
        while (ended < number) {
            hd_launch *launch = launch_at(lane, ++ended);
            if (status && !launch->status) {
                launch->status = status;
                share_failure(worker->rt, launch);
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
    for (hd_lane *lane = lanes->at; lane < lanes->at + lanes->count; lane++) {
        uint64_t ended = poll_lane(worker, lane);
        if (ended == lane->done)
            continue;
        double now = hd_clock_now(&worker->rt->machine.clock);
        share_time(lanes, now);
        hd_notice_loss(worker);
        finish_through(worker, lane, ended, now);
        sum_load(worker);
        progress = true;
    }
    return progress;
}
