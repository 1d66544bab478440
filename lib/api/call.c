/* What a body can ask of its call. */
#include "dispatch/failure.h"
#include "run/feed.h"

static const char a_datum[] = "a datum", a_view[] = "a view";

static const hd_slot *misuse(const heddle_call *call, int index, const char *wanted)
{
    hd_task *task = call->task;
    if (index < 0 || (uint32_t)index >= task->slot_count)
        heddle_fail(HEDDLE_BAD_ARGUMENT, "it asked for argument %d, and has %u", index, task->slot_count);
    else if (wanted == a_view)
        heddle_fail(HEDDLE_BAD_ARGUMENT,
                    "a view cannot describe the shape of argument %d: use heddle_tensor_of()", index);
    else
        heddle_fail(HEDDLE_BAD_ARGUMENT, "it took argument %d for %s, which it is not", index, wanted);
    if (hd_exchange(task->skip_status, HEDDLE_BAD_ARGUMENT, relaxed) != HEDDLE_BAD_ARGUMENT) {
        hd_scopes *scopes = &hd_runtime_of(call)->graph.scopes;
        bool is_first = !hd_scope_has_failed(scopes, hd_scope_of(scopes, task), task->thread);
        hd_report(hd_runtime_of(call), task, HEDDLE_BAD_ARGUMENT);
        if (is_first &&
            (wanted == a_datum ||
             wanted == a_view)) /* the body will probably crash on its null view before any wait can tell */
            hd_warn(&hd_runtime_of(call)->options, "%s", heddle_error());
    }
    return NULL;
}

static const hd_slot *slot_at(const heddle_call *call, int index)
{
    return (uint32_t)index < call->task->slot_count ? &call->task->slots[index] : NULL;
}

static const hd_slot *access_at(const heddle_call *call, int index)
{
    const hd_slot *slot = slot_at(call, index);
    return hd_likely(slot && hd_slot_is_access(slot)) ? slot : misuse(call, index, a_datum);
}

static const hd_slot *value_at(const heddle_call *call, int index, enum heddle_arg_type type,
                               const char *wanted)
{
    const hd_slot *slot = slot_at(call, index);
    return hd_likely(slot && slot->type == type) ? slot : misuse(call, index, wanted);
}

static __attribute__((noinline)) heddle_view unusual_view(const heddle_call *call, const hd_slot *slot,
                                                          int index)
{
    if (!slot || (!hd_is_flat(&hd_slot_datum(slot)->shape) && !misuse(call, index, a_view)))
        return (heddle_view){0};
    return call->device ? hd_unusual_view(&hd_runtime_of(call)->store, slot, call->device->info.memory)
                        : hd_dense_view(&hd_slot_datum(slot)->shape.view);
}

heddle_view heddle_view_of(const heddle_call *call, int index)
{
    const hd_slot *slot = access_at(call, index);
    if (hd_likely(slot && call->device && hd_slot_datum(slot)->usual))
        return hd_slot_view(&hd_runtime_of(call)->store, slot, call->device->info.memory);
    return unusual_view(call, slot, index);
}

heddle_tensor heddle_tensor_of(const heddle_call *call, int index)
{
    const hd_slot *slot = access_at(call, index);
    if (!slot)
        return (heddle_tensor){0};
    if (call->device)
        return hd_slot_tensor(&hd_runtime_of(call)->store, slot, call->device->info.memory);
    heddle_tensor shape = hd_shape_tensor(&hd_slot_datum(slot)->shape, HD_IN_OWN_BLOCK);
    shape.offset = 0;
    return shape;
}

bool hd_may_be_padded(const heddle_call *call, int index, int worker, heddle_view *view)
{
    const hd_slot *slot = access_at(call, index);
    const hd_datum *datum = slot && slot->type != HEDDLE_ARG_SCRATCH ? slot->as.datum : NULL;
    if (!datum || !hd_is_flat(&datum->shape))
        return false;
    *view = datum->shape.view;
    if (datum->home == hd_runtime_of(call)->workers[worker].info.memory)
        return true;
    heddle_tensor in_root = hd_shape_tensor(&datum->shape, HD_IN_DENSE_ROOT);
    *view = hd_view_of_tensor(&in_root);
    return datum->parent && (datum->shape.form->strays || slot->needs_root);
}

bool hd_accesses_overlap(const heddle_call *call, int one, int other)
{
    const hd_slot *a = slot_at(call, one), *b = slot_at(call, other);
    return a && b && hd_slot_is_access(a) && hd_slot_is_access(b) && a->type != HEDDLE_ARG_SCRATCH &&
           b->type != HEDDLE_ARG_SCRATCH && hd_data_overlap(a->as.datum, b->as.datum);
}

bool hd_is_object_for(const heddle_call *call, int index, int worker)
{
    const hd_slot *slot = access_at(call, index);
    const heddle_layout *layout = slot ? hd_slot_datum(slot)->layout : NULL;
    return layout && layout->copy && hd_runtime_of(call)->workers[worker].info.memory != HEDDLE_HOST;
}

int heddle_resize(heddle_call *call, int index, const size_t *extent)
{
    char label[HD_LABEL_SIZE];
    hd_store *store = &hd_runtime_of(call)->store;
    const hd_slot *slot = access_at(call, index);
    if (!slot)
        return HEDDLE_BAD_ARGUMENT;
    const hd_slot *first = call->task->slots; /* has the mode of a datum that is named twice */
    while (!hd_slot_is_access(first) || first->as.datum != slot->as.datum)
        first++;
    if (!call->device || !extent || !(first->mode & HD_WRITE) || first->mode & HD_UNORDERED ||
        !hd_is_resizable(&first->as.datum->shape))
        return heddle_fail(
            HEDDLE_BAD_ARGUMENT,
            "heddle_resize() needs extents for a HEDDLE_RESIZABLE array that the body writes in order, "
            "and %s is none",
            hd_store_label(store, hd_slot_datum(slot), label));
    int status =
        hd_store_resize(store, first, call->device->info.memory, extent, HD_LANE_COMPUTE + call->lane);
    return status ? hd_fail_within(status, "%s could not be resized",
                                   hd_store_label(store, first->as.datum, label))
                  : 0;
}

heddle_data heddle_data_of(const heddle_call *call, int index)
{
    const hd_slot *slot = access_at(call, index);
    if (!slot)
        return (heddle_data){0};
    const hd_node *node = hd_node_of(hd_slot_datum(slot));
    return (node->reduces ? node->reduces : node)->datum.handle;
}

int64_t heddle_int_of(const heddle_call *call, int index)
{
    const hd_slot *slot = value_at(call, index, HEDDLE_ARG_INT, "an integer");
    return slot ? slot->as.integer : 0;
}

double heddle_double_of(const heddle_call *call, int index)
{
    const hd_slot *slot = value_at(call, index, HEDDLE_ARG_DOUBLE, "a double");
    return slot ? slot->as.real : 0;
}

void *heddle_pointer_of(const heddle_call *call, int index)
{
    const hd_slot *slot = value_at(call, index, HEDDLE_ARG_POINTER, "a pointer");
    return slot ? slot->as.pointer : NULL;
}

const void *heddle_bytes_of(const heddle_call *call, int index, size_t *count)
{
    const hd_slot *slot = value_at(call, index, HEDDLE_ARG_BYTES, "bytes");
    if (count)
        *count = slot ? slot->bytes : 0;
    return slot ? slot->as.pointer : NULL;
}

enum heddle_arg_type heddle_type_of(const heddle_call *call, int index)
{
    const hd_slot *slot = slot_at(call, index);
    return slot ? slot->type : HEDDLE_ARG_NONE;
}

const heddle_codelet *heddle_codelet_of(const heddle_call *call)
{
    return call->codelet;
}

heddle_runtime *heddle_runtime_of(const heddle_call *call)
{
    return call->runtime;
}

int heddle_worker_of(const heddle_call *call)
{
    return call->worker;
}

int heddle_lane_of(const heddle_call *call)
{
    hd_note_question(call, HD_ASKED_LANE);
    return call->lane;
}

int heddle_cores_of(const heddle_call *call, int *cores, size_t room)
{
    const hd_worker *leader = call->worker >= 0 ? &hd_runtime_of(call)->workers[call->worker] : NULL;
    int width = !leader || leader->role == HD_CPU_WORKER ? hd_width(call->task) : 1;
    const hd_worker *member = leader;
    for (int i = 0; i < width && (size_t)i < room; i++) {
        cores[i] = member ? member->info.core : -1;
        member = member && i + 1 < width ? member->gang.next : NULL;
    }
    return width;
}

bool heddle_is_cancelled(const heddle_call *call)
{
    return hd_is_cancelled(hd_runtime_of(call), call->task);
}

/* The bodies of a device's lanes may run at once. */
static void lock_states(hd_worker *worker)
{
    if (worker->lanes)
        hd_lock_take(&worker->lanes->states_lock);
}

static void unlock_states(hd_worker *worker)
{
    if (worker->lanes)
        hd_unlock(&worker->lanes->states_lock);
}

static bool find_state(hd_worker *worker, const heddle_state *key, int lane, void **value)
{
    bool found = false;
    lock_states(worker);
    for (size_t i = 0; i < worker->states.count && !found; i++)
        if ((found = worker->states.at[i].key == key && worker->states.at[i].lane == lane))
            *value = worker->states.at[i].value;
    unlock_states(worker);
    return found;
}

static bool keep_state(hd_worker *worker, hd_kept_state state)
{
    lock_states(worker);
    bool has_room = hd_array_reserve(worker->states, 1);
    if (has_room)
        worker->states.at[worker->states.count++] = state;
    unlock_states(worker);
    return has_room;
}

static void *state_of(heddle_call *call, const heddle_state *key, int lane)
{
    if (key && hd_unlikely(key->size != sizeof *key) &&
        hd_check_size(key->size, sizeof *key, "a state", "HEDDLE_STATE"))
        return NULL;
    if (call->worker < 0 || !key || !key->create) {
        heddle_fail(HEDDLE_BAD_ARGUMENT, "state needs a worker's body, and HEDDLE_STATE() with a `create`");
        return NULL;
    }
    hd_worker *worker = &hd_runtime_of(call)->workers[call->worker];
    hd_note_question(call, lane < 0 ? HD_ASKED_WORKER_STATE : HD_ASKED_LANE);
    void *value = NULL;
    if (find_state(worker, key, lane, &value))
        return value;
    if (key->create(call, &value))
        return NULL;
    if (keep_state(worker, (hd_kept_state){key, key->destroy, lane, value}))
        return value;
    if (key->destroy)
        key->destroy(value);
    hd_no_memory();
    return NULL;
}

void *heddle_worker_state(heddle_call *call, const heddle_state *state)
{
    return state_of(call, state, -1);
}

void *heddle_lane_state(heddle_call *call, const heddle_state *state)
{
    return state_of(call, state, call->lane);
}
