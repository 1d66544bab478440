#include "dispatch/cost.h"

#include "base/random.h"

#include <stdio.h>

static heddle_call question(hd_runtime *rt, const hd_task *task, const heddle_codelet *codelet)
{
    return (heddle_call){.runtime = &rt->handle, .task = (hd_task *)task, .codelet = codelet, .worker = -1};
}

/* Slices that must lie in their root's replica need that, once between them. */
static const hd_datum *block_for(const hd_task *task, const hd_slot *slot)
{
    const hd_datum *datum = hd_slot_datum(slot);
    if (hd_likely(!slot->needs_root))
        return datum;
    for (const hd_slot *other = task->slots; other < task->slots + task->slot_count; other++)
        if (other->mode & (HD_READ | HD_WRITE) &&
            (other->as.datum == datum->root ||
             (other < slot && other->needs_root && other->as.datum->root == datum->root)))
            return NULL;
    return datum->root;
}

static size_t bytes_needed(const hd_task *task, int memory, size_t *largest)
{
    size_t total = 0;
    *largest = 0;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        const hd_datum *datum = slot->mode & HD_NEEDS_BLOCK ? block_for(task, slot) : NULL;
        if (!datum || (datum->home == memory && !(slot->mode & HD_SCRATCH)))
            continue;
        total = total + datum->bytes < total ? SIZE_MAX : total + datum->bytes;
        *largest = datum->bytes > *largest ? datum->bytes : *largest;
    }
    return total;
}

bool hd_fits(const hd_runtime *rt, const hd_task *task, int index)
{
    const hd_memory *memory = &rt->store.memories[index];
    size_t largest;
    if (!memory->device && memory->info.capacity == SIZE_MAX)
        return true;
    return bytes_needed(task, index, &largest) <= memory->info.capacity &&
           (!memory->device || largest <= memory->device->max_allocation);
}

/* A CPU body expects a user's object, and any memory but the host's holds its packed image. */
static bool needs_the_host(const hd_runtime *rt, const hd_task *task, const hd_worker *worker)
{
    if (!rt->machine.clock.simulated || !rt->options.bodies || worker->info.memory == HEDDLE_HOST)
        return false;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode && hd_slot_datum(slot)->layout)
            return true;
    return false;
}

enum objection { NONE, EXCLUDED, NO_BODY, TOO_LARGE, TOO_WIDE, DECLINED };

int hd_cores_with(const hd_task *task, const hd_worker *worker)
{
    const hd_machine *machine = &worker->rt->machine;
    const hd_team *team = hd_team_of(task);
    int cores = team ? 0 : machine->seats[worker->index].most_cores;
    for (int w = 0; team && w < machine->core_count; w++)
        cores += team->has[w] && machine->seats[w].info.memory == worker->info.memory;
    return cores;
}

static enum objection objection_to(hd_runtime *rt, const hd_task *task, const heddle_codelet *variant,
                                   const hd_worker *worker)
{
    if (!worker->device->driver->has_body(worker->device, variant, false))
        return NO_BODY;
    heddle_call call = question(rt, task, variant);
    return variant->accepts && variant->accepts(&call, worker->index) ? DECLINED : NONE;
}

static enum objection objection(hd_runtime *rt, const hd_task *task, const hd_worker *worker)
{
    const hd_extras *extras = hd_task_extras(task);
    if ((extras->worker >= 0 && extras->worker != worker->index) ||
        (extras->kind >= 0 && extras->kind != worker->info.kind) ||
        (hd_team_of(task) && !hd_team_of(task)->has[worker->index]) ||
        hd_load(((hd_worker *)worker)->lost, relaxed) || needs_the_host(rt, task, worker))
        return EXCLUDED;
    enum objection worst = NO_BODY;
    for (const heddle_codelet *variant = task->codelet; variant && worst; variant = variant->alternative) {
        enum objection found = objection_to(rt, task, variant, worker);
        worst = found == NO_BODY ? worst : found;
    }
    if (!worst && extras->least_cores > 1 && worker->role == HD_CPU_WORKER &&
        hd_cores_with(task, worker) < extras->least_cores)
        return TOO_WIDE;
    return worst || hd_fits(rt, task, worker->info.memory) ? worst : TOO_LARGE;
}

bool hd_can_run(hd_runtime *rt, const hd_task *task, const hd_worker *worker)
{
    if (task->kinds & 1U << worker->info.kind)
        return !hd_load(((hd_worker *)worker)->lost, relaxed);
    return task->flags & HD_IRREGULAR && !objection(rt, task, worker);
}

static int explain_refusal(hd_runtime *rt, const hd_task *task)
{
    for (int w = 0; w < rt->machine.worker_count; w++) {
        const hd_worker *worker = &rt->workers[w];
        const hd_memory *memory = &rt->store.memories[worker->info.memory];
        size_t largest, bytes = bytes_needed(task, worker->info.memory, &largest);
        enum objection found = objection(rt, task, worker);
        if (found == DECLINED)
            return hd_fail_within(hd_error_status() > 0 ? hd_error_status() : HEDDLE_NO_WORKER, "on %s",
                                  worker->info.name);
        if (found == TOO_WIDE)
            return heddle_fail(HEDDLE_NO_WORKER, "it needs %d cores, and can have %d",
                               task->extras.least_cores, hd_cores_with(task, worker));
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
        extras->worker >= 0 || extras->kind >= 0 ? " that it is pinned to"
        : hd_team_of(task)                       ? " of its group"
                                                 : "",
        codelet->cpu ? " cpu" : "", codelet->cuda ? " cuda" : "", codelet->opencl ? " opencl" : "",
        rt->machine.kinds & 1 << HEDDLE_CPU ? " cpu" : "",
        rt->machine.kinds & 1 << HEDDLE_CUDA ? " cuda" : "",
        rt->machine.kinds & 1 << HEDDLE_OPENCL ? " opencl" : "");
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

static bool plainly_runs_on_cpus(const hd_runtime *rt, const hd_task *task)
{
    const hd_extras *extras = &task->extras;
    return hd_is_for_all_cores(rt, task->codelet) && !hd_team_of(task) &&
           (!(task->flags & HD_HAS_EXTRAS) ||
            (extras->worker < 0 && extras->kind <= HEDDLE_CPU && extras->most_cores == 1));
}

/* Whether devices that are alike may answer differently. */
static bool singles_out_workers(hd_runtime *rt, const hd_task *task)
{
    bool does = task->codelet->accepts || task->codelet->alternative || hd_load(rt->has_lost, relaxed);
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        does |= slot->mode && hd_slot_datum(slot)->home > HEDDLE_HOST;
    return does;
}

/* Gives the kinds of which any worker can run it. */
static unsigned find_kinds(hd_runtime *rt, hd_task *task)
{
    const hd_machine *machine = &rt->machine;
    const hd_team *team = hd_team_of(task);
    unsigned able = 0, unable = 0, outside = 0;
    bool singles_out = singles_out_workers(rt, task);
    for (int w = 0; w < machine->worker_count;
         w += team || (singles_out && w >= machine->cpu_count) ? 1 : machine->seats[w].alike)
        *(team && !team->has[w]                  ? &outside
          : objection(rt, task, &rt->workers[w]) ? &unable
                                                 : &able) |= 1U << rt->workers[w].info.kind;
    task->kinds = (uint8_t)(able & ~(unable | outside));
    if (able != task->kinds)
        task->flags |= HD_IRREGULAR;
    if (team)
        hd_placement_of(task)->team_kinds = (uint8_t)(able & ~unable);
    return able;
}

static int vet_for_workers(hd_runtime *rt, hd_task *task)
{
    int pinned = hd_task_extras(task)->worker;
    if (hd_unlikely(pinned >= rt->machine.worker_count))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no worker %d, as there are %d", pinned,
                           rt->machine.worker_count);
    unsigned able;
    if (hd_unlikely(pinned >= 0)) {
        task->flags |= HD_IRREGULAR;
        hd_placement_of(task)->team_kinds = 0;
        able = objection(rt, task, &rt->workers[pinned]) ? 0 : 1U << rt->workers[pinned].info.kind;
    } else if ((able = find_kinds(rt, task)) > 1 << HEDDLE_CPU && !rt->machine.clock.simulated) {
        hd_model_of(rt, task,
                    task->codelet); /* a device's thread has less time to spare than the submitter */
    }
    if (able > 1 << HEDDLE_CPU && hd_load(rt->window, relaxed) != rt->long_window)
        hd_set(rt->window, rt->long_window, relaxed);
    return able ? 0 : explain_refusal(rt, task);
}

int hd_vet(hd_runtime *rt, hd_task *task)
{
    if (plainly_runs_on_cpus(rt, task)) {
        task->kinds = 1 << HEDDLE_CPU;
        return 0;
    }
    if (hd_unlikely(hd_task_role(task) == HD_PROMPT))
        return task->codelet->cpu && !hd_is_wide(task)
                   ? 0
                   : heddle_fail(HEDDLE_NO_WORKER, "a prompt codelet needs a CPU body, and has one core");
    if (hd_unlikely(task->codelet->alternative) && check_alternatives(task->codelet))
        return HEDDLE_BAD_ARGUMENT;
    if (hd_unlikely(hd_is_wide(task))) {
        hd_placement_of(task)->width = 0;
        hd_placement_of(task)->counted_wide = false;
    }
    return vet_for_workers(rt, task);
}

static hd_model *find_model(hd_runtime *rt, const hd_task *task, const char *name)
{
    uint64_t shape = 0;
    size_t bytes = 0;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (!hd_slot_is_access(slot))
            continue;
        const hd_datum *datum = hd_slot_datum(slot);
        shape = hd_mix(shape + datum->bytes + (datum->shape.view.rows << 20) +
                       (datum->shape.view.cols << 42) + 1);
        bytes += datum->bytes;
    }
    return hd_model_find(rt->models, name, shape, bytes, hd_flops_of(&rt->handle, task));
}

hd_model *hd_model_of(hd_runtime *rt, hd_task *task, const heddle_codelet *variant)
{
    uint64_t serial = hd_task_serial(task);
    if (variant == task->codelet && hd_load(hd_placement_of(task)->model_serial, acquire) == serial)
        return hd_load(hd_placement_of(task)->model, relaxed);
    hd_model *model = find_model(rt, task, variant->name);
    if (variant == task->codelet) {
        hd_set(hd_placement_of(task)->model, model, relaxed);
        hd_set(hd_placement_of(task)->model_serial, serial, release);
    }
    return model;
}

/* Each width has models of its own, under a name of its own. */
hd_model *hd_model_on_cores(hd_runtime *rt, hd_task *task, const heddle_codelet *variant)
{
    char name[256];
    if (hd_likely(hd_width(task) == 1))
        return hd_model_of(rt, task, variant);
    snprintf(name, sizeof name, "%.200s on %d cores", variant->name, hd_width(task));
    return find_model(rt, task, name);
}

/* *untried is set while the model needs more timings before it can be compared with another. */
static inline double predict_variant(hd_runtime *rt, hd_task *task, const heddle_codelet *variant,
                                     const hd_worker *worker, bool *known, bool *untried)
{
    enum { TRIALS = 3 };
    heddle_call call = question(rt, task, variant);
    double seconds = variant->seconds ? variant->seconds(&call, worker->index) : -1;
    *known = seconds >= 0;
    *untried = false;
    if (*known)
        return seconds;
    int width = worker->role == HD_CPU_WORKER ? hd_width(task) : 1;
    const hd_model *model = width > 1 ? hd_model_on_cores(rt, task, variant) : hd_model_of(rt, task, variant);
    if (!model)
        return 1e-5;
    *known = rt->machine.clock.simulated || hd_model_samples(model, worker->index) >= TRIALS;
    *untried = task->codelet->alternative && !*known;
    bool timed;
    seconds = hd_model_predict(model, worker->index, &timed);
    if (hd_likely(width == 1) || timed || !(model = hd_model_of(rt, task, variant)))
        return seconds;
    return hd_model_predict(model, worker->index, NULL) / width; /* until this width has been timed */
}

static double predict_best(hd_runtime *rt, hd_task *task, const hd_worker *worker, bool *known,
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

double hd_predict(hd_runtime *rt, hd_task *task, const hd_worker *worker, bool *known,
                  const heddle_codelet **variant)
{
    if (hd_unlikely(task->codelet->alternative))
        return predict_best(rt, task, worker, known, variant);
    bool untried;
    if (variant)
        *variant = task->codelet;
    return predict_variant(rt, task, task->codelet, worker, known, &untried);
}

static double host_link_seconds(hd_runtime *rt, int index, bool to_host, size_t bytes)
{
    const hd_memory *memory = &rt->store.memories[index];
    if (!memory->device)
        return 0;
    if (index == rt->store.disk)
        return memory->device->latency + (double)bytes / memory->device->bandwidth;
    return hd_transfer_predict(rt->models, memory->mover, to_host, bytes);
}

static double modelled_link_seconds(hd_runtime *rt, int from, int to, size_t bytes)
{
    double out = host_link_seconds(rt, from, true, bytes), in = host_link_seconds(rt, to, false, bytes);
    return hd_store_reaches(&rt->store, to, from) ? fmax(out, in) : out + in;
}

static inline double link_seconds(hd_runtime *rt, int from, int to, size_t bytes)
{
    if (!rt->machine.clock.simulated || from == rt->store.disk || to == rt->store.disk)
        return modelled_link_seconds(rt, from, to, bytes);
    hd_route route = hd_simulated_route(&rt->machine, from, to);
    return route.latency + (double)bytes / route.bandwidth;
}

double hd_transfer_seconds(hd_runtime *rt, int from, int to, size_t bytes)
{
    return link_seconds(rt, from, to, bytes);
}

double hd_fetch_seconds(hd_runtime *rt, const hd_task *task, int memory, size_t *bytes)
{
    int memories = rt->store.memory_count;
    double seconds = 0;
    size_t missing = 0;
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count && memory >= 0; slot++) {
        hd_datum *datum = slot->as.datum;
        if (!(slot->mode & HD_READ) || hd_is_in(datum, memory, memories))
            continue;
        double least = INFINITY;
        for (int from = -1; (from = hd_next_holder(datum, from + 1, memories)) < memories;) {
            double copy = link_seconds(rt, from, memory, datum->bytes);
            least = copy < least ? copy : least;
        }
        /* With no whole replica, its parts are most likely where some were last written. */
        int source = least == INFINITY && hd_directory_of(datum) ? hd_load(datum->written_in, relaxed) : -1;
        if (source >= 0 && source != memory)
            least = link_seconds(rt, source, memory, datum->bytes);
        seconds += least < INFINITY ? least : 0;
        missing += source == memory ? 0 : datum->bytes;
    }
    if (bytes)
        *bytes = missing;
    return seconds;
}
