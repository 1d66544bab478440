/* Which workers can run a task, and how long it would take them. */
#include "base/random.h"
#include "engine/engine.h"

#include <stdio.h>

static heddle_call question(heddle_runtime *rt, const hd_task *task, const heddle_codelet *codelet)
{
    return (heddle_call){.runtime = rt, .task = (hd_task *)task, .codelet = codelet, .worker = -1};
}

static size_t bytes_needed(const hd_task *task, int memory, size_t *largest)
{
    size_t total = 0;
    *largest = 0;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        const hd_datum *datum = slot->mode & HD_NEEDS_BLOCK ? hd_slot_datum(slot) : NULL;
        if (!datum || (datum->home == memory && !(slot->mode & HD_SCRATCH)))
            continue;
        total = total + datum->bytes < total ? SIZE_MAX : total + datum->bytes;
        *largest = datum->bytes > *largest ? datum->bytes : *largest;
    }
    return total;
}

bool hd_fits(const heddle_runtime *rt, const hd_task *task, int index)
{
    const hd_memory *memory = &rt->store.memories[index];
    size_t largest;
    if (!memory->device && memory->info.capacity == SIZE_MAX)
        return true;
    return bytes_needed(task, index, &largest) <= memory->info.capacity &&
           (!memory->device || largest <= memory->device->max_allocation);
}

/* A CPU body expects a user's object, and any memory but the host's holds its packed image. */
static bool needs_the_host(const heddle_runtime *rt, const hd_task *task, const hd_worker *worker)
{
    if (!rt->clock.simulated || !rt->options.bodies || worker->info.memory == HEDDLE_HOST)
        return false;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode && hd_slot_datum(slot)->layout)
            return true;
    return false;
}

enum objection { NONE, EXCLUDED, NO_BODY, TOO_LARGE, DECLINED };

static enum objection objection_to(heddle_runtime *rt, const hd_task *task, const heddle_codelet *variant,
                                   const hd_worker *worker)
{
    if (!worker->device->driver->has_body(worker->device, variant, false))
        return NO_BODY;
    heddle_call call = question(rt, task, variant);
    return variant->accepts && variant->accepts(&call, worker->index) ? DECLINED : NONE;
}

static enum objection objection(heddle_runtime *rt, const hd_task *task, const hd_worker *worker)
{
    const hd_extras *extras = hd_task_extras(task);
    if ((extras->worker >= 0 && extras->worker != worker->index) ||
        (extras->kind >= 0 && extras->kind != worker->info.kind) ||
        hd_load(((hd_worker *)worker)->lost, relaxed) || needs_the_host(rt, task, worker))
        return EXCLUDED;
    enum objection worst = NO_BODY;
    for (const heddle_codelet *variant = task->codelet; variant && worst; variant = variant->alternative) {
        enum objection found = objection_to(rt, task, variant, worker);
        worst = found == NO_BODY ? worst : found;
    }
    return worst || hd_fits(rt, task, worker->info.memory) ? worst : TOO_LARGE;
}

bool hd_can_run(heddle_runtime *rt, const hd_task *task, const hd_worker *worker)
{
    if (task->kinds & 1U << worker->info.kind)
        return !hd_load(((hd_worker *)worker)->lost, relaxed);
    return task->flags & HD_IRREGULAR && !objection(rt, task, worker);
}

static int explain_refusal(heddle_runtime *rt, const hd_task *task)
{
    for (int w = 0; w < rt->worker_count; w++) {
        const hd_worker *worker = &rt->workers[w];
        const hd_memory *memory = &rt->store.memories[worker->info.memory];
        size_t largest, bytes = bytes_needed(task, worker->info.memory, &largest);
        enum objection found = objection(rt, task, worker);
        if (found == DECLINED)
            return hd_fail_within(hd_error_status() > 0 ? hd_error_status() : HEDDLE_NO_WORKER, "on %s",
                                  worker->info.name);
        if (found == TOO_LARGE && bytes > memory->info.capacity)
            return heddle_fail(HEDDLE_NO_WORKER, "its data take %zu bytes, and the memory of %s holds %zu",
                               bytes, worker->info.name, memory->info.capacity);
        if (found == TOO_LARGE)
            return heddle_fail(HEDDLE_NO_WORKER,
                               "one of its data takes %zu bytes, and %s allocates at most %zu", largest,
                               worker->info.name, memory->device->max_allocation);
    }
    const hd_extras *extras = hd_task_extras(task);
    const heddle_codelet *codelet = task->codelet;
    return heddle_fail(
        HEDDLE_NO_WORKER,
        "no worker%s can run it: it has bodies for [%s%s%s ], and there are workers for [%s%s%s ]",
        extras->worker >= 0 || extras->kind >= 0 ? " that it is pinned to" : "", codelet->cpu ? " cpu" : "",
        codelet->cuda ? " cuda" : "", codelet->opencl ? " opencl" : "",
        rt->kinds & 1 << HEDDLE_CPU ? " cpu" : "", rt->kinds & 1 << HEDDLE_CUDA ? " cuda" : "",
        rt->kinds & 1 << HEDDLE_OPENCL ? " opencl" : "");
}

static int check_alternatives(const heddle_codelet *codelet)
{
    enum { MOST_ALTERNATIVES = 64 };
    for (int count = 0; (codelet = codelet->alternative); count++) {
        if (count == MOST_ALTERNATIVES)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "it may have up to %d alternatives", MOST_ALTERNATIVES);
        if (hd_check_codelet(codelet))
            return hd_fail_within(HEDDLE_BAD_ARGUMENT, "one of its alternatives");
    }
    return 0;
}

/* With only real CPU workers and all of the host's memory, a plain CPU body is all that it takes. */
static bool plainly_runs_on_cpus(const heddle_runtime *rt, const hd_task *task)
{
    const heddle_codelet *codelet = task->codelet;
    return rt->cpu_count == rt->worker_count && rt->store.disk < 0 && !(task->flags & HD_HAS_EXTRAS) &&
           codelet->cpu && !codelet->accepts && !codelet->alternative;
}

/* Whether devices that are alike may answer differently. */
static bool singles_out_workers(heddle_runtime *rt, const hd_task *task)
{
    bool does = task->codelet->accepts || task->codelet->alternative || hd_load(rt->has_lost, relaxed);
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        does |= slot->mode && hd_slot_datum(slot)->home > HEDDLE_HOST;
    return does;
}

int hd_vet(heddle_runtime *rt, hd_task *task)
{
    if (plainly_runs_on_cpus(rt, task)) {
        task->kinds = 1 << HEDDLE_CPU;
        return 0;
    }
    int pinned = hd_task_extras(task)->worker;
    if (hd_unlikely(hd_task_role(task) == HD_PROMPT))
        return task->codelet->cpu ? 0 : heddle_fail(HEDDLE_NO_WORKER, "a prompt codelet needs a CPU body");
    if (hd_unlikely(task->codelet->alternative) && check_alternatives(task->codelet))
        return HEDDLE_BAD_ARGUMENT;
    if (hd_unlikely(pinned >= rt->worker_count))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no worker %d, as there are %d", pinned,
                           rt->worker_count);
    if (hd_unlikely(pinned >= 0)) {
        task->flags |= HD_IRREGULAR;
        return objection(rt, task, &rt->workers[pinned]) ? explain_refusal(rt, task) : 0;
    }
    unsigned able = 0, unable = 0;
    bool singles_out = singles_out_workers(rt, task);
    for (int w = 0; w < rt->worker_count; w += singles_out && w >= rt->cpu_count ? 1 : rt->workers[w].alike)
        *(objection(rt, task, &rt->workers[w]) ? &unable : &able) |= 1U << rt->workers[w].info.kind;
    task->kinds = (uint8_t)(able & ~unable);
    if (able & unable)
        task->flags |= HD_IRREGULAR;
    if (able > 1 << HEDDLE_CPU) /* a device's thread has less time to spare than the submitter */
        hd_model_of(rt, task, task->codelet);
    return able ? 0 : explain_refusal(rt, task);
}

hd_model *hd_model_of(heddle_runtime *rt, hd_task *task, const heddle_codelet *variant)
{
    uint64_t serial = hd_task_serial(task), shape = 0;
    if (variant == task->codelet && hd_load(task->model_serial, acquire) == serial)
        return hd_load(task->model, relaxed);
    size_t bytes = 0;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (!hd_slot_is_access(slot))
            continue;
        const hd_datum *datum = hd_slot_datum(slot);
        shape = hd_mix(shape + datum->bytes + (datum->shape.rows << 20) + (datum->shape.cols << 42) + 1);
        bytes += datum->bytes;
    }
    hd_model *model = hd_model_find(rt->models, variant->name, shape, bytes, hd_flops_of(rt, task));
    if (variant == task->codelet) {
        hd_store(task->model, model, relaxed);
        hd_store(task->model_serial, serial, release);
    }
    return model;
}

/* *untried is set while the model needs more timings before it can be compared with another. */
static inline double predict_variant(heddle_runtime *rt, hd_task *task, const heddle_codelet *variant,
                                     const hd_worker *worker, bool *known, bool *untried)
{
    enum { TRIALS = 3 };
    heddle_call call = question(rt, task, variant);
    double seconds = variant->seconds ? variant->seconds(&call, worker->index) : -1;
    *known = seconds >= 0;
    *untried = false;
    if (*known)
        return seconds;
    const hd_model *model = hd_model_of(rt, task, variant);
    if (!model)
        return 1e-5;
    *known = rt->clock.simulated || hd_model_samples(model, worker->index) >= TRIALS;
    *untried = task->codelet->alternative && !*known;
    return hd_model_predict(model, worker->index, NULL);
}

static double predict_best(heddle_runtime *rt, hd_task *task, const hd_worker *worker, bool *known,
                           const heddle_codelet **variant)
{
    double least = INFINITY;
    const heddle_codelet *chosen = NULL;
    *known = false;
    for (const heddle_codelet *next = task->codelet; next; next = next->alternative) {
        bool is_known, untried;
        if (objection_to(rt, task, next, worker))
            continue;
        double seconds = predict_variant(rt, task, next, worker, &is_known, &untried);
        if (!chosen || seconds < least || untried) {
            least = seconds;
            chosen = next;
            *known = is_known;
        }
        if (untried)
            break;
    }
    if (variant)
        *variant = chosen;
    return least;
}

double hd_predict(heddle_runtime *rt, hd_task *task, const hd_worker *worker, bool *known,
                  const heddle_codelet **variant)
{
    if (hd_unlikely(task->codelet->alternative))
        return predict_best(rt, task, worker, known, variant);
    bool untried;
    if (variant)
        *variant = task->codelet;
    return predict_variant(rt, task, task->codelet, worker, known, &untried);
}
