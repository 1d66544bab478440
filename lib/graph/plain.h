/* The short way to a task, for the many whose arguments need nothing but edges. It has just the effect that
 * hd_graph_submit() would, and is inline so that each caller gets only the part that it can reach. */
#ifndef HD_PLAIN_H
#define HD_PLAIN_H

#include "graph/edges.h"
#include "graph/slots.h"

#include <string.h>

typedef struct hd_plain_draft {
    hd_slot *slots;
    uint32_t count;
    size_t edges, copied_bytes; /* at most */
    int priority;
    uint8_t flags;
    const char *label;
    const heddle_arg *on_end;
    heddle_task *handle;
} hd_plain_draft;

HD_INLINE bool hd_draft_plain_access(const hd_submitter *by, hd_plain_draft *draft, const heddle_arg *arg,
                                     bool commutes)
{
    hd_shard *shard = by->shard;
    hd_node *node = hd_graph_node(by->graph, arg->as.data);
    if (!node || !hd_owns(by, node) || hd_load(node->closing, relaxed) ||
        hd_load(node->serial, acquire) != arg->as.data.serial)
        return false;
    hd_history *history = &node->history;
    size_t others = history->group.count;
    unsigned mode = commutes ? HD_READ | HD_WRITE : arg->type;
    bool joins = commutes || mode == HD_READ;
    if ((history->plain & mode) != mode || history->draft_stamp == shard->stamp ||
        (mode != HD_READ && node->watched) ||
        (joins && (others == history->group.room || (others && history->commuting != commutes))) ||
        (commutes && (history->overlaps || by->body || by->graph->reproducible)))
        return false;
    history->draft_stamp = shard->stamp;
    others = joins ? 0 : others;
    for (size_t i = 0; i < others; i++)
        hd_forget_or_prefetch(shard, &history->group.at[i]);
    if (!others)
        hd_forget_or_prefetch(shard, &history->writer);
    draft->edges += others ? others : 1;
    _Static_assert(HEDDLE_ARG_READ == (int)HD_READ && HEDDLE_ARG_WRITE == (int)HD_WRITE &&
                       HEDDLE_ARG_UPDATE == (HD_READ | HD_WRITE),
                   "these types are their modes");
    draft->slots[draft->count++] = (hd_slot){.as.datum = &node->datum,
                                             .type = (uint8_t)arg->type,
                                             .mode = (uint8_t)(commutes ? mode | HD_COMMUTE : mode)};
    draft->flags |= commutes ? HD_NEEDS_CLAIM : 0;
    return true;
}

HD_INLINE bool hd_draft_plain_bytes(hd_plain_draft *draft, const heddle_arg *arg)
{
    size_t bytes = arg->as.bytes.count;
    if (!bytes || bytes > HD_INLINE_TAIL || !arg->as.bytes.start)
        return false;
    draft->slots[draft->count++] = (hd_slot){
        .as.pointer = (void *)arg->as.bytes.start, .type = HEDDLE_ARG_BYTES, .bytes = (uint32_t)bytes};
    draft->copied_bytes += hd_room_for_value(bytes);
    return true;
}

/* Bindings for other languages give these two with every task. */
HD_INLINE bool hd_draft_plain_outcome(hd_plain_draft *draft, const heddle_arg *arg)
{
    if (arg->type == HEDDLE_ARG_HANDLE)
        draft->handle = arg->as.pointer;
    else if (arg->type == HEDDLE_ARG_ON_END && !draft->on_end)
        draft->on_end = arg;
    else
        return false;
    return true;
}

HD_INLINE bool hd_draft_plain(const hd_submitter *by, hd_plain_draft *draft, const heddle_arg *args,
                              size_t count, bool is_child)
{
    for (const heddle_arg *arg = args; arg < args + count; arg++) {
        uint32_t type = arg->type;
        if (arg->reserved)
            return false;
        if (type >= HEDDLE_ARG_INT && type <= HEDDLE_ARG_POINTER)
            draft->slots[draft->count++] = (hd_slot){.as.integer = arg->as.integer, .type = (uint8_t)type};
        else if (type == HEDDLE_ARG_PRIORITY)
            draft->priority = (int)arg->as.integer;
        else if (type == HEDDLE_ARG_LABEL)
            draft->label = arg->as.text;
        else if (type == HEDDLE_ARG_BYTES
                     ? !hd_draft_plain_bytes(draft, arg)
                     : type != HEDDLE_ARG_NONE &&
                           (is_child ||
                            !(type <= HEDDLE_ARG_UPDATE    ? hd_draft_plain_access(by, draft, arg, false)
                              : type == HEDDLE_ARG_COMMUTE ? hd_draft_plain_access(by, draft, arg, true)
                                                           : hd_draft_plain_outcome(draft, arg))))
            return false;
    }
    return true;
}

HD_INLINE uint64_t hd_add_plain_edges(hd_submitter *by, hd_task *task, const hd_plain_draft *draft,
                                      uint64_t serial)
{
    hd_new_edges link = {
        task, (hd_edge *)(void *)(draft->slots + draft->count), 0, 0, by->shard, by->graph->shards};
    hd_ref self = hd_make_ref(by->shard, task, serial);
    bool lends = by->graph->store->lends_homes;
    for (const hd_slot *slot = draft->slots; slot < draft->slots + draft->count; slot++) {
        if (!slot->mode)
            continue;
        hd_node *node = hd_node_of(slot->as.datum);
        hd_history *history = &node->history;
        bool commutes = slot->mode & HD_COMMUTE, joins = commutes || slot->mode == HD_READ;
        bool follows_group = !joins && history->group.count;
        hd_ref *ref = follows_group ? history->group.at : &history->writer;
        for (const hd_ref *end = ref + (follows_group ? history->group.count : 1); ref < end; ref++)
            hd_follow(&link, ref, 0);
        if (joins)
            hd_join_group(history, self, commutes);
        else
            hd_become_writer(history, self);
        if (lends)
            hd_note_use(by, node, slot->mode, commutes ? 0 : serial);
        if (commutes)
            hd_add(node->datum.commuters, 1, relaxed);
    }
    return hd_close_edges(&link);
}

/* Gives the task, or NULL with nothing changed. `kinds` is 0 to have the task vetted. The caller admits it
 * with *bias. A child must have no data, and is then bare. */
HD_INLINE hd_task *hd_graph_submit_plain(hd_submitter *by, const heddle_codelet *codelet,
                                         const heddle_arg *args, size_t count, unsigned kinds, bool is_child,
                                         uint64_t *bias)
{
    const uint64_t usual = HD_CODELET_FLAGS & ~(uint64_t)HEDDLE_PROMPT;
    hd_graph *graph = by->graph;
    hd_shard *shard = by->shard;
    size_t policy = is_child ? 0 : graph->policy_bytes;
    if (hd_unlikely(!codelet->name || codelet->flags & ~usual || count > HD_INLINE_TAIL ||
                    policy + count * sizeof(hd_slot) > HD_INLINE_TAIL || (count && !args)))
        return NULL;
    hd_task *task = hd_find_free_task(by);
    if (hd_unlikely(!task))
        return NULL;
    hd_plain_draft draft = {.slots = (hd_slot *)(void *)(task->tail + policy)};
    if (!is_child)
        hd_next_stamp(by);
    bool drafted = hd_draft_plain(by, &draft, args, count, is_child);
    size_t core = hd_aligned(policy + draft.count * sizeof(hd_slot) + draft.edges * sizeof(hd_edge));
    size_t label = draft.label ? strlen(draft.label) + 1 : 0;
    if (hd_unlikely(!drafted || core + draft.copied_bytes + label > HD_INLINE_TAIL))
        return hd_put_slot_back(shard);

    uint64_t serial = hd_draw_serial(graph, shard);
    hd_reset_task(task, serial, is_child ? HD_CHILD : HD_JOB, by->thread);
    task->bare = is_child;
    task->codelet = codelet;
    task->slots = draft.slots;
    task->slot_count = draft.count;
    task->priority = draft.priority;
    task->kinds = (uint8_t)kinds;
    task->flags = draft.flags | hd_attach_scope(task, by->scope);
    if (hd_unlikely(draft.on_end)) {
        task->flags |= HD_HAS_EXTRAS;
        task->extras = hd_no_extras;
        task->extras.on_end = draft.on_end->as.end.callback;
        task->extras.user = draft.on_end->as.end.user;
    }
    hd_clear_policy_bytes(task->tail, policy);
    char *room = draft.copied_bytes ? hd_copy_into_tail(task, task->tail + core) : task->tail + core;
    task->label_at = label ? (uint8_t)((room - task->tail) / HD_TAIL_UNIT + 1) : 0;
    if (label)
        memcpy(room, draft.label, label);
    if (!kinds && hd_unlikely(graph->hooks.vet(by->context, task))) {
        hd_set(task->serial, 0, relaxed);
        return hd_put_slot_back(shard);
    }
    if (hd_unlikely(draft.handle))
        *draft.handle = hd_handle_of_slot(graph, shard, shard->hand, serial);
    hd_publish_task(shard, task, is_child);
    *bias = is_child ? 0 : hd_add_plain_edges(by, task, &draft, serial);
    return task;
}

/* Whether a submission may try the short way at all. */
HD_INLINE bool hd_may_be_plain(hd_graph *graph, const heddle_codelet *codelet)
{
    return codelet && codelet->size == sizeof *codelet && !graph->trace &&
           !hd_store_needs_futures(graph->store);
}

#endif
