#include "workers/issue.h"

#include "dispatch/cost.h"
#include "dispatch/wake.h"
#include "run/lane_choice.h"
#include "run/lanes.h"

#include <string.h>

#define SMALL_TASK_SECONDS 25e-6
#define MOST_GATHERED_SECONDS (HD_FLIGHT_SECONDS / 4)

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
    if (a->slot_count != b->slot_count)
        return false;
    for (uint32_t i = 0; i < a->slot_count; i++)
        if (!same_argument(worker, &a->slots[i], &b->slots[i]))
            return false;
    return true;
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

static void launch(hd_worker *worker, const hd_draft *draft)
{
    hd_lanes_launch(worker, draft);
    if (worker->moves && hd_store_pump_is_due(&worker->rt->store, worker->info.memory))
        hd_pump_copies(worker);
}

static void launch_draft(hd_worker *worker, int index)
{
    hd_lanes *lanes = worker->lanes;
    hd_draft draft = lanes->drafts[index];
    memmove(&lanes->drafts[index], &lanes->drafts[index + 1],
            (size_t)(--lanes->draft_count - index) * sizeof draft);
    lanes->drafted_seconds = lanes->draft_count ? lanes->drafted_seconds - draft.seconds : 0;
    launch(worker, &draft);
}

void hd_issue_gathered(hd_worker *worker)
{
    while (worker->lanes->draft_count)
        launch_draft(worker, 0);
}

static void launch_bundles(hd_worker *worker)
{
    for (int index = 0; index < worker->lanes->draft_count;)
        if (worker->lanes->drafts[index].is_bundle)
            launch_draft(worker, index);
        else
            index++;
}

/* The count of drafts if the task can join none. */
static int find_draft(const hd_worker *worker, const hd_task *task, bool is_bundle)
{
    const hd_lanes *lanes = worker->lanes;
    int index = 0;
    for (; index < lanes->draft_count; index++) {
        const hd_task *first = hd_task_of_link(lanes->drafts[index].tasks.first);
        if (lanes->drafts[index].is_bundle == is_bundle &&
            hd_placement_of(first)->variant == hd_placement_of(task)->variant &&
            (is_bundle || are_alike(worker, first, task)))
            break;
    }
    return index;
}

static hd_draft draft_for(const hd_task *task, double seconds, bool is_bundle)
{
    return (hd_draft){.key = hd_placement_of(task)->key, .first_seconds = seconds, .is_bundle = is_bundle};
}

static void add_to(hd_draft *draft, hd_task *task, double seconds)
{
    hd_list_append(&draft->tasks, &task->claim.link);
    draft->count++;
    draft->seconds += seconds;
}

static void gather(hd_worker *worker, hd_task *task, double seconds, bool is_bundle, size_t most)
{
    hd_lanes *lanes = worker->lanes;
    int index = find_draft(worker, task, is_bundle);
    if (index == HD_OPEN_DRAFTS) {
        launch_draft(worker, 0);
        index--;
    }
    hd_draft *draft = &lanes->drafts[index];
    if (index == lanes->draft_count)
        lanes->drafts[lanes->draft_count++] = draft_for(task, seconds, is_bundle);
    add_to(draft, task, seconds);
    lanes->drafted_seconds += seconds;
    if (draft->count >= most || draft->seconds >= MOST_GATHERED_SECONDS)
        launch_draft(worker, index);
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

/* A bundle would wait with it. */
static bool must_wait_long(hd_lanes *lanes, hd_task *task)
{
    return lanes->load.seconds > MOST_GATHERED_SECONDS &&
           hd_needed_seconds(lanes, task) > MOST_GATHERED_SECONDS;
}

/* The most tasks for a bundle with this one. */
static size_t bundle_size(hd_worker *worker, hd_task *task, double seconds)
{
    enum { MOST_BUNDLED = 8 };
    hd_runtime *rt = worker->rt;
    size_t size = 1 + (size_t)(worker->lanes->bundle_share * (double)hd_load(worker->own.length, relaxed));
    if (size == 1 || seconds >= SMALL_TASK_SECONDS || worker->parcel.slots || hd_task_extras(task)->learn ||
        hd_placement_of(task)->variant->flags & HEDDLE_BLOCKING || rt->options.check ||
        rt->machine.clock.simulated || must_wait_long(worker->lanes, task))
        return 1;
    return hd_least(size, MOST_BUNDLED);
}

bool hd_issue(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    bool known;
    double seconds = hd_predict(rt, task, worker, &known, &hd_placement_of(task)->variant);
    worker->lanes->batched_lately = gains_from_batching(worker, task, seconds);
    if (worker->lanes->batched_lately) {
        gather(worker, task, seconds, false, HD_MOST_BATCHED);
        return false;
    }
    /* A guess may be far too low, so few are in flight. */
    if (!known && !rt->machine.clock.simulated && is_guessed(worker, task))
        seconds = fmax(seconds, HD_FLIGHT_SECONDS / 64);
    size_t most = bundle_size(worker, task, seconds);
    if (most > 1) {
        gather(worker, task, seconds, true, most);
        return false;
    }
    if (!worker->parcel.slots) /* which goes with the next launch */
        launch_bundles(worker);
    hd_draft alone = draft_for(task, seconds, false);
    add_to(&alone, task, seconds);
    launch(worker, &alone);
    return true;
}
