/* Reads and checks the arguments of a submission. */
#include "graph/internal.h"

#include <math.h>

enum { MOST_ARGUMENTS = 1 << 24, MOST_BYTES = 1 << 30 };

int hd_graph_find_task(hd_graph *graph, heddle_task handle, hd_task **task)
{
    *task = NULL;
    if (!handle.serial)
        return heddle_fail(HEDDLE_BAD_HANDLE, "the task handle is null");
    if (handle.runtime != graph->runtime || handle.slot >= hd_table_capacity(&graph->tasks) ||
        handle.serial > hd_load(graph->submitted, acquire))
        return heddle_fail(HEDDLE_BAD_HANDLE, "the task handle belongs to another runtime");
    hd_task *found = hd_table_at(&graph->tasks, handle.slot);
    if (hd_load(found->successors, acquire) && hd_task_serial(found) == handle.serial)
        *task = found;
    return 0;
}

int hd_resolve(hd_submitter *by, heddle_data handle, hd_node **node)
{
    int status = hd_graph_find_node(by->graph, handle, by->scope != NULL, node);
    if (status || !by->scope)
        return status;
    return hd_is_own(by, *node) ? hd_graph_find_node(by->graph, handle, false, node)
                                : hd_scope_enter(by, *node);
}

static int fail_on(const hd_submitter *by, int status, const hd_node *node, const char *problem)
{
    char label[HD_LABEL_SIZE];
    return heddle_fail(status, "%s %s", hd_store_label(by->graph->store, &node->datum, label), problem);
}

static unsigned merge_modes(unsigned a, unsigned b)
{
    unsigned both = a | b;
    bool commutes = (a & HD_COMMUTE || a == HD_READ) && (b & HD_COMMUTE || b == HD_READ);
    return (both & (HD_READ | HD_WRITE)) | (commutes ? both & HD_COMMUTE : 0) | (a & b & HD_UNORDERED);
}

/* A child's contribution to its parent's reduction goes into the parent's own partial result. */
static void inherit_reduction(const hd_submitter *by, heddle_arg *arg)
{
    const hd_task *parent = by->scope->parent;
    for (const hd_slot *slot = parent->slots; slot < parent->slots + parent->slot_count; slot++) {
        const hd_node *partial = slot->type == HEDDLE_ARG_REDUCE ? hd_node_of(slot->as.datum) : NULL;
        if (partial &&
            (partial->reduces ? partial->reduces : partial)->datum.handle.serial == arg->as.data.serial) {
            *arg = heddle_update(partial->datum.handle);
            return;
        }
    }
}

static int add_access(hd_submitter *by, hd_draft *draft, heddle_arg arg, bool *plain)
{
    static const uint8_t modes[] = {[HEDDLE_ARG_READ] = HD_READ,
                                    [HEDDLE_ARG_WRITE] = HD_WRITE,
                                    [HEDDLE_ARG_UPDATE] = HD_READ | HD_WRITE,
                                    [HEDDLE_ARG_COMMUTE] = HD_READ | HD_WRITE | HD_COMMUTE,
                                    [HEDDLE_ARG_REDUCE] = HD_READ | HD_WRITE | HD_COMMUTE,
                                    [HEDDLE_ARG_SCRATCH] = HD_SCRATCH,
                                    [HEDDLE_ARG_UNORDERED] = HD_READ | HD_WRITE | HD_UNORDERED};
    if (hd_unlikely(by->scope) && arg.type == HEDDLE_ARG_REDUCE)
        inherit_reduction(by, &arg);
    hd_node *node;
    int status = arg.type == HEDDLE_ARG_SCRATCH ? hd_graph_find_node(by->graph, arg.as.data, by->scope, &node)
                                                : hd_resolve(by, arg.as.data, &node);
    if (status)
        return status;
    hd_slot *slot = &draft->slots[draft->count];
    *slot = (hd_slot){.as.datum = &node->datum, .type = (uint8_t)arg.type, .mode = modes[arg.type]};
    if (hd_unlikely(arg.type == HEDDLE_ARG_SCRATCH)) {
        draft->copied_bytes += hd_aligned(sizeof(hd_replica));
        draft->count++;
        return node->datum.layout ? fail_on(by, HEDDLE_UNSUPPORTED, node,
                                            "has a user's layout, so it gives no shape for scratch")
                                  : 0;
    }
    hd_history *history = hd_history_of(by, node);
    if (hd_unlikely(history->draft_stamp == by->graph->stamp)) {
        hd_slot *first = &draft->slots[history->draft_slot];
        if ((first->type == HEDDLE_ARG_REDUCE) != (arg.type == HEDDLE_ARG_REDUCE))
            return fail_on(by, HEDDLE_BAD_ARGUMENT, node, "is both reduced into and used otherwise");
        first->mode = (uint8_t)merge_modes(first->mode, slot->mode);
        slot->mode = 0;
    } else {
        history->draft_stamp = by->graph->stamp;
        history->draft_slot = draft->count;
    }
    *plain &= history->plain && history->defined && !history->poisoned && arg.type <= HEDDLE_ARG_UPDATE;
    draft->count++;
    return 0;
}

static int add_value(hd_draft *draft, const heddle_arg *arg)
{
    hd_slot *slot = &draft->slots[draft->count++];
    *slot = (hd_slot){.as.integer = arg->as.integer, .type = (uint8_t)arg->type, .size = arg->reserved >> 8};
    if (arg->type != HEDDLE_ARG_BYTES)
        return 0;
    if (arg->as.bytes.count > MOST_BYTES || (arg->as.bytes.count && !arg->as.bytes.start))
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a value needs an address and at most 1 GiB, not %zu bytes at %p",
                           arg->as.bytes.count, arg->as.bytes.start);
    slot->as.pointer = (void *)arg->as.bytes.start;
    slot->size = (uint32_t)arg->as.bytes.count;
    draft->copied_bytes += hd_aligned(slot->size + !slot->size);
    return 0;
}

static int add_attribute(hd_graph *graph, hd_draft *draft, const heddle_arg *arg, hd_extras *extras)
{
    hd_task *before;
    if (arg->type == HEDDLE_ARG_PRIORITY) {
        draft->priority = (int)arg->as.integer;
        return 0;
    }
    if (arg->type == HEDDLE_ARG_HANDLE) {
        draft->handle = arg->as.pointer;
        return 0;
    }
    if (arg->type == HEDDLE_ARG_AFTER) {
        draft->explicit_count++;
        return hd_graph_find_task(graph, arg->as.task, &before);
    }
    if (!draft->extras)
        *extras = hd_no_extras;
    draft->extras = extras;
    switch (arg->type) {
    case HEDDLE_ARG_FLOPS:
        extras->flops = arg->as.real;
        return isfinite(extras->flops) && extras->flops >= 0
                   ? 0
                   : heddle_fail(HEDDLE_BAD_ARGUMENT, "a task cannot take %g flops", extras->flops);
    case HEDDLE_ARG_LABEL:
        extras->label = arg->as.text;
        return 0;
    case HEDDLE_ARG_ON_WORKER:
        extras->worker = (int)arg->as.integer;
        return extras->worker >= 0
                   ? 0
                   : heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no worker %d", extras->worker);
    case HEDDLE_ARG_ON_KIND:
        extras->kind = (int)arg->as.integer;
        return extras->kind >= 0 && extras->kind < HEDDLE_KINDS
                   ? 0
                   : heddle_fail(HEDDLE_BAD_ARGUMENT, "%d is not a kind of worker", extras->kind);
    case HEDDLE_ARG_ON_END:
        if (extras->on_end)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "a task has only one end callback");
        extras->on_end = arg->as.end.callback;
        extras->user = arg->as.end.user;
        return 0;
    default:
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%u is not a type of argument", arg->type);
    }
}

static int check_relatives(hd_submitter *by, const hd_draft *draft, const hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum);
    for (hd_node *above = node; (above = hd_parent_in_view(by, above));) {
        const hd_history *history = hd_history_of(by, above);
        uint32_t index = history->draft_slot;
        if (index < draft->count && draft->slots[index].as.datum == &above->datum &&
            history->draft_stamp == by->graph->stamp && (slot->mode | draft->slots[index].mode) & HD_WRITE)
            return fail_on(by, HEDDLE_BAD_ARGUMENT, node,
                           "is named along with its parent, and one of them is written");
    }
    return 0;
}

static int check_access(hd_submitter *by, hd_draft *draft, const hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum);
    const hd_history *history = hd_history_of(by, node);
    if (slot->mode & HD_CHANGES && !(history->allowed & HD_WRITE))
        return fail_on(by, HEDDLE_BAD_ARGUMENT, node, "is written by a child, and its parent only reads it");
    if (slot->type == HEDDLE_ARG_REDUCE && !(history->reduction && history->reduction->open))
        return fail_on(by, HEDDLE_BAD_ARGUMENT, node,
                       "has no open reduction: call heddle_begin_reduction() first");
    if (slot->mode & HD_READ && slot->type != HEDDLE_ARG_REDUCE && hd_is_out_of_date(by, node))
        return fail_on(
            by, HEDDLE_NO_VALUE, node,
            "is read, but its value here is out of date: fetch it first, as heddle_mpi_gather() does");
    if (slot->mode & HD_READ) {
        hd_value value = hd_value_of(by, node);
        if (!value.all_defined)
            return fail_on(by, HEDDLE_NO_VALUE, node,
                           value.any_defined
                               ? "is read, but some of its tiles were never written, or were discarded"
                               : "is read, but it was never written, or was discarded");
        draft->poisoned |= value.poisoned;
    }
    return check_relatives(by, draft, slot);
}

static int prepare_access(hd_submitter *by, hd_draft *draft, hd_slot *slot)
{
    hd_node *node = hd_node_of(slot->as.datum), *partial = node;
    bool reduces = slot->type == HEDDLE_ARG_REDUCE;
    /* A parent holds the exclusion or freedom that it declared, so among its children these are updates. */
    if (!hd_is_own(by, node))
        slot->mode &= (uint8_t) ~(HD_COMMUTE | HD_UNORDERED);
    if (by->graph->reproducible)
        slot->mode &= (uint8_t)~HD_COMMUTE;
    if (slot->mode & HD_CHANGES)
        hd_note_change(by, node);
    int status = hd_close_reductions(by, node, reduces);
    if (!status && reduces)
        status = hd_next_partial(by, node, &partial);
    if (status)
        return status;
    for (hd_slot *same = slot; partial != node && same < draft->slots + draft->count; same++)
        if (same->type == HEDDLE_ARG_REDUCE && same->as.datum == &node->datum)
            same->as.datum = &partial->datum;
    return hd_tiles_prepare(by, partial, slot->mode);
}

int hd_prepare_and_create(hd_submitter *by, hd_draft *draft)
{
    hd_slot *end = draft->slots + draft->count;
    int status = 0;
    for (hd_slot *slot = draft->slots; slot < end && !status; slot++)
        if (slot->mode & (HD_READ | HD_CHANGES))
            status = check_access(by, draft, slot);
    for (hd_slot *slot = draft->slots; slot < end && !status; slot++)
        if (slot->mode & (HD_READ | HD_CHANGES))
            status = prepare_access(by, draft, slot);
    if (status || (status = hd_create(by, draft)))
        return status;
    for (hd_slot *slot = draft->slots; slot < end; slot++)
        if (slot->mode & HD_CHANGES && !(slot->mode & HD_READ))
            hd_set_value(by, hd_node_of(slot->as.datum), slot->mode & HD_WRITE, false);
    return 0;
}

static int submit(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    hd_graph *graph = by->graph;
    const uint64_t usual = HEDDLE_BLOCKING | HEDDLE_SPECULATIVE | HEDDLE_CAPTURABLE;
    bool prompt = false;
    if (hd_unlikely(!codelet || codelet->size != sizeof *codelet || !codelet->name ||
                    codelet->flags & ~usual)) {
        if (hd_check_codelet(codelet))
            return HEDDLE_BAD_ARGUMENT;
        prompt = true; /* the only other flag */
    }
    if (hd_unlikely(!hd_array_reserve(graph->draft, count)))
        return hd_no_memory();
    hd_extras extras;
    hd_draft draft = {.codelet = codelet, .slots = graph->draft.at, .args = args, .arg_count = count};
    draft.role = prompt ? HD_PROMPT : by->scope ? HD_CHILD : HD_JOB;
    bool plain = !by->scope;
    graph->stamp++;
    for (size_t i = 0; i < count; i++) {
        const heddle_arg *arg = &args[i];
        int status = 0;
        if (hd_unlikely(arg->reserved & UINT8_MAX)) /* the rest is a parameter's number */
            status = heddle_fail(HEDDLE_BAD_ARGUMENT, "it is not meant for heddle_submit()");
        else if (arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED)
            status = add_access(by, &draft, *arg, &plain);
        else if (arg->type >= HEDDLE_ARG_INT && arg->type <= HEDDLE_ARG_BYTES)
            status = add_value(&draft, arg);
        else if (arg->type != HEDDLE_ARG_NONE)
            status = add_attribute(graph, &draft, arg, &extras);
        if (hd_unlikely(status))
            return hd_fail_within(status, "argument %zu", i);
    }
    return hd_likely(plain) ? hd_create(by, &draft) : hd_prepare_and_create(by, &draft);
}

/* The mark is in the history, not on the datum, so it is in order with the tasks still in flight. */
static void poison_outputs(hd_submitter *by, const heddle_arg *args, size_t count)
{
    for (const heddle_arg *arg = args; arg < args + count; arg++) {
        hd_node *node;
        if (arg->type == HEDDLE_ARG_HANDLE && arg->as.pointer)
            *(heddle_task *)arg->as.pointer = (heddle_task){0};
        if (arg->type < HEDDLE_ARG_WRITE || arg->type > HEDDLE_ARG_UNORDERED ||
            arg->type == HEDDLE_ARG_SCRATCH || !(node = hd_graph_node(by->graph, arg->as.data)) ||
            !hd_history_of(by, node))
            continue;
        hd_note_change(by, node);
        if (hd_history_of(by, node)->allowed & HD_WRITE)
            hd_set_value(by, node, true, true);
    }
}

int hd_graph_submit(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    int status = 0;
    if (hd_unlikely((count && !args) || count > MOST_ARGUMENTS)) {
        status =
            heddle_fail(HEDDLE_BAD_ARGUMENT, "it needs an array of at most %d arguments", MOST_ARGUMENTS);
        count = 0;
    }
    if (hd_likely(!status && !(status = submit(by, codelet, args, count))))
        return 0;
    poison_outputs(by, args, count);
    const char *name = codelet && codelet->size == sizeof *codelet && codelet->name ? codelet->name : "";
    for (size_t i = 0; i < count; i++)
        if (args[i].type == HEDDLE_ARG_LABEL && args[i].as.text)
            return hd_fail_within(status, "task '%.200s' (%.200s) was refused", args[i].as.text, name);
    return hd_fail_within(status, "task '%.200s' was refused", name);
}
