#include "workers/device.h"

#include "dispatch/cost.h"
#include "dispatch/push.h"
#include "dispatch/sources.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/lane_choice.h"
#include "run/lane_end.h"
#include "run/lanes.h"
#include "run/service.h"
#include "run/stage.h"

#include <string.h>

/* Work in flight is bounded, so that an urgent task never queues behind much. Where memory is scarce it is
 * also how far ahead the copies run, so it is longer. */
#define FLIGHT_SECONDS 5e-3
#define SCARCE_FLIGHT_SECONDS 8e-3
#define SMALL_TASK_SECONDS 25e-6
enum { LEAST_LAUNCHES = 2, MOST_URGENT = 3, MOST_STAGED = 512, MOST_STARVED = 4, MOST_ARRIVING = 128 << 20 };

static double flight_seconds(hd_worker *worker)
{
    return hd_store_scarce(&worker->rt->store, worker->info.memory) ? SCARCE_FLIGHT_SECONDS : FLIGHT_SECONDS;
}

static bool can_launch(hd_worker *worker)
{
    hd_load_level load = worker->lanes->load;
    return load.launches + worker->lanes->batch_count < HD_LANE_LAUNCHES - 1;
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
    double seconds = load.seconds + lanes->batched_seconds, most = flight_seconds(worker);
    if (seconds >= most)
        lanes->filling = false;
    else if (seconds < most / 2 || !lanes->batched_lately)
        lanes->filling = true;
    return lanes->filling || load.launches + lanes->batch_count < LEAST_LAUNCHES ||
           (load.urgent_launches + lanes->batch_count < MOST_URGENT && seconds < 2 * most &&
            hd_lanes_is_urgent(worker, best_key(worker)));
}

bool hd_is_busy(const hd_worker *worker)
{
    return worker->role != HD_SERVICE_WORKER &&
           (worker->in_flight ||
            (worker->moves && hd_store_copying(&worker->rt->store.memories[worker->info.memory])));
}

/* Whether two arrays have the same extents and strides in a memory, which is all that a batch body can give.
 */
static bool lie_alike(const hd_store *store, const hd_slot *a, const hd_slot *b, int memory)
{
    const hd_datum *x = hd_slot_datum(a), *y = hd_slot_datum(b);
    const heddle_view *u = &x->shape.view, *v = &y->shape.view;
    if (u->rows != v->rows || u->cols != v->cols || u->layers != v->layers ||
        u->element_size != v->element_size)
        return false;
    if (hd_likely(x->usual && y->usual && !a->in_root && !b->in_root && x->home != memory &&
                  y->home != memory))
        return true;
    heddle_tensor p = hd_slot_tensor(store, a, memory), q = hd_slot_tensor(store, b, memory);
    return x->layout == y->layout && p.dims == q.dims && memcmp(p.extent, q.extent, sizeof p.extent) == 0 &&
           memcmp(p.stride, q.stride, sizeof p.stride) == 0;
}

static bool same_argument(const hd_worker *worker, const hd_slot *a, const hd_slot *b)
{
    if (a->type != b->type)
        return false;
    if (a->type == HEDDLE_ARG_BYTES)
        return a->bytes == b->bytes && memcmp(a->as.pointer, b->as.pointer, a->bytes) == 0;
    if (!hd_slot_is_access(a))
        return a->as.integer == b->as.integer;
    return !((a->mode | b->mode) & HD_UNORDERED) && lie_alike(&worker->rt->store, a, b, worker->info.memory);
}

static bool are_alike(const hd_worker *worker, const hd_task *a, const hd_task *b)
{
    if (hd_placement_of(a)->variant != hd_placement_of(b)->variant || a->slot_count != b->slot_count)
        return false;
    for (uint32_t i = 0; i < a->slot_count; i++)
        if (!same_argument(worker, &a->slots[i], &b->slots[i]))
            return false;
    return true;
}

static void launch(hd_worker *worker, const hd_draft *draft)
{
    hd_lanes_launch(worker, draft);
    if (worker->moves && hd_store_pump_is_due(&worker->rt->store, worker->info.memory))
        hd_pump_copies(worker);
}

static void launch_batch(hd_worker *worker, int index)
{
    hd_lanes *lanes = worker->lanes;
    hd_draft batch = lanes->batches[index];
    memmove(&lanes->batches[index], &lanes->batches[index + 1],
            (size_t)(--lanes->batch_count - index) * sizeof batch);
    lanes->batched_seconds = lanes->batch_count ? lanes->batched_seconds - batch.seconds : 0;
    launch(worker, &batch);
}

static void add_to_batch(hd_worker *worker, hd_task *task, double seconds)
{
    hd_lanes *lanes = worker->lanes;
    int index = 0;
    while (index < lanes->batch_count &&
           !are_alike(worker, hd_task_of_link(lanes->batches[index].tasks.first), task))
        index++;
    if (index == HD_OPEN_BATCHES) {
        launch_batch(worker, 0);
        index--;
    }
    hd_draft *batch = &lanes->batches[index];
    if (index == lanes->batch_count) {
        *batch = (hd_draft){.key = hd_placement_of(task)->key};
        lanes->batch_count++;
    }
    hd_list_append(&batch->tasks, &task->claim.link);
    batch->seconds += seconds;
    lanes->batched_seconds += seconds;
    if (++batch->count == HD_MOST_BATCHED || batch->seconds >= FLIGHT_SECONDS / 4)
        launch_batch(worker, index);
}

/* A task that fills the device alone gains nothing from a batch, and batched kernels tend to be slower. */
static bool gains_from_batching(hd_worker *worker, const hd_task *task, double seconds)
{
    hd_runtime *rt = worker->rt;
    return rt->options.batch && !worker->parcel.slots &&
           !(hd_placement_of(task)->variant->flags & HEDDLE_BLOCKING) &&
           worker->device->driver->has_body(worker->device, hd_placement_of(task)->variant, true) &&
           (seconds < SMALL_TASK_SECONDS ||
            hd_flops_of(&rt->handle, task) < seconds * worker->info.flops / 3);
}

/* Whether the codelet has been timed on no shape at all. Irregular programs never repeat one. */
static bool is_guessed(hd_worker *worker, hd_task *task)
{
    const hd_model *model = hd_model_of(worker->rt, task, hd_placement_of(task)->variant);
    return !model || !hd_model_has_curve(model, worker->index);
}

/* Gives whether it made a launch of its own. */
static bool issue(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    bool known;
    double seconds = hd_predict(rt, task, worker, &known, &hd_placement_of(task)->variant);
    bool batches = gains_from_batching(worker, task, seconds);
    /* A guess may be far too low, so few are in flight. */
    if (!known && !batches && !rt->machine.clock.simulated && is_guessed(worker, task))
        seconds = fmax(seconds, FLIGHT_SECONDS / 64);
    worker->lanes->batched_lately = batches;
    if (batches) {
        add_to_batch(worker, task, seconds);
        return false;
    }
    hd_draft alone = {.count = 1, .seconds = seconds, .key = hd_placement_of(task)->key};
    hd_list_append(&alone.tasks, &task->claim.link);
    launch(worker, &alone);
    return true;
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
        issue(worker, task);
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
            issue(worker, task);
            if (retry.first)
                let_overtake(worker, hd_task_of_link(retry.first));
        }
    }
    return worker->staged_count != staged + tried;
}

/* While pieces are on the host the worker is busy and comes by again, so it needs no core's promise. */
bool hd_pump_copies(hd_worker *worker)
{
    hd_store *store = &worker->rt->store;
    if (!worker->moves)
        return false;
    bool progress =
        hd_store_pump(store, worker->role == HD_SERVICE_WORKER ? store->disk : worker->info.memory);
    if (hd_staging_waits(&store->staging_queue) && !hd_wake_for_errand(worker->rt))
        progress |= hd_staging_help(&store->staging_queue);
    return progress;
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
        launches += hd_stage(worker, task) && issue(worker, task);
        hd_wake_now(&worker->sched);
        progress = true;
        if (worker->rt->machine.clock.simulated && !worker->lanes->batch_count)
            break; /* real workers would be taking tasks at the same time, so each gets a step */
    }
    while (worker->lanes->batch_count)
        launch_batch(worker, 0);
    hd_flush(&worker->sched);
    return progress || hd_lanes_mark(worker);
}
