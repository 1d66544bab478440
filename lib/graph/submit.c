/* Reads and checks the arguments of a submission. */
#include "graph/internal.h"

#include <math.h>

enum { MOST_ARGUMENTS = 1 << 24, MOST_BYTES = 1 << 30 };
enum { START_AGAIN = -1 }; /* the shard's lock was dropped, so what the draft has so far may not hold */

static unsigned merge_modes(unsigned a, unsigned b)
{
    unsigned both = a | b;
    bool commutes = (a & HD_COMMUTE || a == HD_READ) && (b & HD_COMMUTE || b == HD_READ);
    return (both & (HD_READ | HD_WRITE)) | (commutes ? both & HD_COMMUTE : 0) | (a & b & HD_UNORDERED);
}

/* A child's contribution to its parent's reduction goes into the parent's own partial result. */
static void inherit_reduction(const hd_submitter *by, heddle_arg *arg)
{
    const hd_task *parent = by->body->parent;
    for (const hd_slot *slot = parent->slots; slot < parent->slots + parent->slot_count; slot++) {
        const hd_node *partial = slot->type == HEDDLE_ARG_REDUCE ? hd_node_of(slot->as.datum) : NULL;
        if (partial &&
            (partial->reduces ? partial->reduces : partial)->datum.handle.serial == arg->as.data.serial) {
            *arg = heddle_update(partial->datum.handle);
            return;
        }
    }
}

static hd_extras *extras_of(hd_draft *draft, hd_extras *room)
{
    if (!draft->extras)
        *room = hd_no_extras;
    draft->extras = room;
    return room;
}

static int add_access(hd_submitter *by, hd_draft *draft, heddle_arg arg, hd_extras *extras, bool *plain)
{
    static const uint8_t modes[] = {[HEDDLE_ARG_READ] = HD_READ,
                                    [HEDDLE_ARG_WRITE] = HD_WRITE,
                                    [HEDDLE_ARG_UPDATE] = HD_READ | HD_WRITE,
                                    [HEDDLE_ARG_COMMUTE] = HD_READ | HD_WRITE | HD_COMMUTE,
                                    [HEDDLE_ARG_REDUCE] = HD_READ | HD_WRITE | HD_COMMUTE,
                                    [HEDDLE_ARG_SCRATCH] = HD_SCRATCH,
                                    [HEDDLE_ARG_UNORDERED] = HD_READ | HD_WRITE | HD_UNORDERED};
    if (hd_unlikely(by->body) && arg.type == HEDDLE_ARG_REDUCE)
        inherit_reduction(by, &arg);
    hd_node *node;
    uint8_t locks = by->locks;
    int status = arg.type == HEDDLE_ARG_SCRATCH ? hd_find_owned(by, arg.as.data, by->body, &node)
                                                : hd_resolve(by, arg.as.data, &node);
    if (status || hd_unlikely(by->locks != locks))
        return status ? status : START_AGAIN;
    hd_slot *slot = &draft->slots[draft->count];
    *slot = (hd_slot){.as.datum = &node->datum, .type = (uint8_t)arg.type, .mode = modes[arg.type]};
    if (hd_unlikely(arg.type == HEDDLE_ARG_SCRATCH)) {
        draft->copied_bytes += hd_aligned(sizeof(hd_replica));
        draft->count++;
        return node->datum.layout && !node->datum.layout->create
                   ? hd_fail_on(by, HEDDLE_UNSUPPORTED, node,
                                "has a layout with no `create`, so it makes no scratch")
                   : 0;
    }
    if (hd_unlikely(hd_is_resizable(&node->datum.shape)) && slot->mode & HD_WRITE) {
        draft->flags |= HD_WATCHED | HD_NEEDS_CLAIM;
        extras_of(draft, extras)->may_resize = true;
    }
    hd_history *history = hd_history_of(by, node);
    if (hd_unlikely(history->draft_stamp == by->shard->stamp)) {
        hd_slot *first = &draft->slots[history->draft_slot];
        if ((first->type == HEDDLE_ARG_REDUCE) != (arg.type == HEDDLE_ARG_REDUCE))
            return hd_fail_on(by, HEDDLE_BAD_ARGUMENT, node, "is both reduced into and used otherwise");
        first->mode = (uint8_t)merge_modes(first->mode, slot->mode);
        slot->mode = 0;
    } else {
        history->draft_stamp = by->shard->stamp;
        history->draft_slot = draft->count;
    }
    *plain &= !by->body && arg.type <= HEDDLE_ARG_UPDATE && (history->plain & arg.type) == arg.type &&
              (arg.type == HEDDLE_ARG_READ || !node->watched);
    draft->count++;
    return 0;
}

static int add_value(hd_draft *draft, const heddle_arg *arg)
{
    hd_slot *slot = &draft->slots[draft->count++];
    *slot =
        (hd_slot){.as.integer = arg->as.integer, .type = (uint8_t)arg->type, .parameter = arg->reserved >> 8};
    if (arg->type != HEDDLE_ARG_BYTES)
        return 0;
    if (arg->as.bytes.count > MOST_BYTES || (arg->as.bytes.count && !arg->as.bytes.start))
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a value needs an address and at most 1 GiB, not %zu bytes at %p",
                           arg->as.bytes.count, arg->as.bytes.start);
    slot->as.pointer = (void *)arg->as.bytes.start;
    slot->bytes = (uint32_t)arg->as.bytes.count;
    draft->copied_bytes += hd_room_for_value(slot->bytes + !slot->bytes);
    return 0;
}

/* A child ends before its parent, and may run only on top of it. So a task from outside, which may need the
 * parent's end or its worker, could hold the child up for ever. */
static int add_predecessor(hd_submitter *by, hd_draft *draft, heddle_task handle)
{
    hd_task *before;
    int status = hd_graph_find_task(by->graph, handle, &before);
    draft->explicit_count++;
    if (status)
        return status;
    if (handle.serial >= by->shard->next_serial)
        hd_shard_outdate_serials(by->shard);
    if (!before || !by->body || hd_task_role(before) == HD_EVENT ||
        (hd_shard_of(by->graph, handle) == by->shard && before->flags & HD_IS_CHILD &&
         before->body == by->body))
        return 0;
    return heddle_fail(HEDDLE_BAD_ARGUMENT,
                       "a child cannot follow task number %llu, which has not ended and is not its parent's: "
                       "have the parent follow it",
                       (unsigned long long)handle.serial);
}

static int set_cores(hd_draft *draft, const heddle_arg *arg, hd_extras *extras)
{
    int least = arg->as.range.least, most = arg->as.range.most;
    if (least < 1 || most < least || least > UINT16_MAX)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a task cannot have from %d to %d cores", least, most);
    extras->least_cores = (uint16_t)least;
    extras->most_cores = (uint16_t)(most < UINT16_MAX ? most : UINT16_MAX);
    extras->asks_cores = true;
    draft->flags |= HD_WATCHED;
    return 0;
}

static int add_attribute(hd_submitter *by, hd_draft *draft, const heddle_arg *arg, hd_extras *extras)
{
    if (arg->type == HEDDLE_ARG_DETACHED) /* which has chosen the scope */
        return 0;
    if (arg->type == HEDDLE_ARG_PRIORITY) {
        draft->priority = (int)arg->as.integer;
        return 0;
    }
    if (arg->type == HEDDLE_ARG_HANDLE) {
        draft->handle = arg->as.pointer;
        return 0;
    }
    if (arg->type == HEDDLE_ARG_AFTER)
        return add_predecessor(by, draft, arg->as.task);
    extras_of(draft, extras);
    switch (arg->type) {
    case HEDDLE_ARG_FLOPS:
        extras->flops = arg->as.real;
        return isfinite(extras->flops) && extras->flops >= 0
                   ? 0
                   : heddle_fail(HEDDLE_BAD_ARGUMENT, "a task cannot take %g flops", extras->flops);
    case HEDDLE_ARG_CORES:
        return set_cores(draft, arg, extras);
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

static int submit(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    hd_shard *shard = by->shard;
    if (hd_unlikely(!codelet || codelet->size != sizeof *codelet || !codelet->name ||
                    codelet->flags & ~HD_CODELET_FLAGS) &&
        hd_check_codelet(codelet))
        return HEDDLE_BAD_ARGUMENT;
    if (hd_unlikely(!hd_array_reserve(shard->draft, count)))
        return hd_no_memory();
    hd_extras extras;
    hd_draft draft = {.codelet = codelet, .slots = shard->draft.at, .args = args, .arg_count = count};
    draft.role = codelet->flags & HEDDLE_PROMPT ? HD_PROMPT : hd_role_of_body(by);
    bool plain = true;
    hd_next_stamp(by);
    for (size_t i = 0; i < count; i++) {
        const heddle_arg *arg = &args[i];
        int status = 0;
        if (hd_unlikely(arg->reserved & UINT8_MAX)) /* the rest is a parameter's number */
            status = heddle_fail(HEDDLE_BAD_ARGUMENT, "it is not meant for heddle_submit()");
        else if (arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED)
            status = add_access(by, &draft, *arg, &extras, &plain);
        else if (arg->type >= HEDDLE_ARG_INT && arg->type <= HEDDLE_ARG_BYTES)
            status = add_value(&draft, arg);
        else if (arg->type != HEDDLE_ARG_NONE)
            status = add_attribute(by, &draft, arg, &extras);
        if (hd_unlikely(status))
            return status == START_AGAIN ? status : hd_fail_within(status, "argument %zu", i);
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
            arg->type == HEDDLE_ARG_SCRATCH || !(node = hd_graph_node(by->graph, arg->as.data)))
            continue;
        if (hd_is_own(by, node))
            hd_own(by, node);
        if (!hd_graph_node(by->graph, arg->as.data) ||
            (hd_is_own(by, node) && hd_load(node->closing, relaxed)) || !hd_history_of(by, node))
            continue;
        hd_note_change(by, node);
        if (hd_history_of(by, node)->allowed & HD_WRITE)
            hd_poison(by, node);
    }
}

int hd_graph_refuse(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count,
                    int status)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    const char *name = codelet && codelet->size == sizeof *codelet && codelet->name ? codelet->name : "",
               *label = NULL;
    count = args && count <= MOST_ARGUMENTS ? count : 0;
    for (size_t i = 0; i < count && !label; i++)
        label = args[i].type == HEDDLE_ARG_LABEL ? args[i].as.text : NULL;
    if (label)
        hd_fail_within(status, "task '%.200s' (%.200s) was refused", label, name);
    else
        hd_fail_within(status, "task '%.200s' was refused", name);
    poison_outputs(by, args, count);
    return status;
}

int hd_graph_submit(hd_submitter *by, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    int status = START_AGAIN;
    if (hd_unlikely((count && !args) || count > MOST_ARGUMENTS)) {
        heddle_fail(HEDDLE_BAD_ARGUMENT, "it needs an array of at most %d arguments", MOST_ARGUMENTS);
        status = HEDDLE_BAD_ARGUMENT;
    }
    while (status == START_AGAIN)
        status = submit(by, codelet, args, count);
    return hd_likely(!status) ? 0 : hd_graph_refuse(by, codelet, args, count, status);
}
