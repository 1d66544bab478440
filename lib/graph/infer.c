/* Creates a task, and infers its edges from the histories of its data. */
#include "graph/edges.h"
#include "graph/slots.h"

#include <string.h>

enum { ORDERS_AS_WRITER = HD_CHANGES | HD_ORDER };

/* Ended tasks are dropped before the list grows, so a datum with a million readers stays small. A trace
 * wants their edges, so it gets as many as is reasonable, and a memo needs them all. */
static bool make_room_for_one(const hd_submitter *by, hd_refs *refs)
{
    enum { KEPT_FOR_TRACE = 1 << 16, NOT_WORTH_PRUNING = 64 };
    if (hd_likely(refs->count < refs->room))
        return true;
    if (by->memo || refs->count < (by->graph->trace ? KEPT_FOR_TRACE : NOT_WORTH_PRUNING))
        return hd_array_reserve(*refs, 1);
    size_t kept = 0;
    for (size_t i = 0; i < refs->count; i++)
        if (!hd_has_ended(by->shard, &refs->at[i]))
            refs->at[kept++] = refs->at[i];
    refs->count = kept;
    return hd_array_reserve(*refs, kept + 1);
}

/* Between readers and commuters, one task stands for the earlier group, in place of an edge for each pair. */
static int seal_group(hd_submitter *by, hd_node *node, hd_history *history)
{
    if (history->group.count > 1)
        return hd_create_internal(by, HD_SETTLE, "a join", (hd_slot[]){hd_access(node, HD_ORDER | HD_ALONE)},
                                  1, NULL);
    history->writer = history->group.at[0];
    history->group.count = 0;
    return 0;
}

static hd_history *history_for(const hd_submitter *by, hd_node *node, unsigned mode)
{
    return mode & HD_SCRATCH ? &node->history : hd_history_of(by, node);
}

static bool joins_group(unsigned mode)
{
    return mode & HD_COMMUTE || !(mode & ORDERS_AS_WRITER);
}

/* A replay finds the same overlaps anew, so a memo has no step for this. */
static int join(hd_submitter *by, const hd_source *sources, size_t count, hd_slot *slot, hd_ref *made)
{
    hd_extras extras = hd_no_extras;
    heddle_task handle;
    hd_memo *memo = by->memo;
    extras.label = "a join";
    by->memo = NULL;
    int status = hd_create(by, &(hd_draft){.role = HD_SETTLE,
                                           .slots = slot,
                                           .count = slot != NULL,
                                           .extras = &extras,
                                           .handle = &handle,
                                           .sources = sources,
                                           .source_count = count});
    by->memo = memo;
    if (!status)
        *made = hd_ref_of(by->graph, handle);
    return status;
}

static bool meets_overlaps(const hd_submitter *by, const hd_slot *slot)
{
    return slot->mode && !(slot->mode & (HD_SCRATCH | HD_ALONE)) &&
           hd_history_of(by, hd_node_of(slot->as.datum))->overlaps;
}

static bool has_overlaps(const hd_submitter *by, const hd_draft *draft)
{
    for (const hd_slot *slot = draft->slots; slot < draft->slots + draft->count; slot++)
        if (!slot->memoised && meets_overlaps(by, slot))
            return true;
    return false;
}

/* Does all that can fail in the histories, and bounds the number of edges. */
static int count_edges(hd_submitter *by, const hd_draft *draft, size_t *edges)
{
    *edges = draft->step ? draft->step->edge_count : draft->explicit_count;
    for (const hd_slot *slot = draft->slots; slot < draft->slots + draft->count; slot++) {
        if (!slot->mode || slot->memoised)
            continue;
        hd_node *node = hd_node_of(slot->as.datum);
        hd_history *history = history_for(by, node, slot->mode);
        if (hd_unlikely(slot->mode & HD_LOOSE)) {
            *edges += 1;
            if (!make_room_for_one(by, &history->loose))
                return hd_no_memory();
        } else if (joins_group(slot->mode)) {
            bool other_kind = history->group.count && history->commuting != !!(slot->mode & HD_COMMUTE);
            int status = hd_unlikely(other_kind) ? seal_group(by, node, history) : 0;
            if (status || !make_room_for_one(by, &history->group))
                return status ? status : hd_no_memory();
            *edges += 1;
        } else {
            *edges += history->group.count ? history->group.count : 1;
            for (size_t i = 0; i < history->group.count; i++)
                hd_forget_or_prefetch(by->shard, &history->group.at[i]);
            *edges += draft->role > HD_PROMPT ? history->loose.count : 0;
        }
        hd_forget_or_prefetch(by->shard, &history->writer);
    }
    return 0;
}

static char *tail_of_size(hd_task *task, size_t size)
{
    if (hd_likely(size <= HD_INLINE_TAIL))
        return task->tail;
    if (size > task->overflow_size) {
        free(task->overflow);
        task->overflow = malloc(size);
        task->overflow_size = task->overflow ? size : 0;
    }
    task->flags |= HD_OVERFLOWS;
    return task->overflow;
}

char *hd_copy_into_tail(hd_task *task, char *room)
{
    for (hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (slot->type == HEDDLE_ARG_BYTES) {
            room = hd_align_value(room, slot->bytes);
            slot->as.pointer = slot->bytes ? memcpy(room, slot->as.pointer, slot->bytes) : room;
            room += hd_aligned(slot->bytes);
        } else if (slot->type == HEDDLE_ARG_SCRATCH) {
            hd_replica *scratch = (hd_replica *)(void *)room;
            *scratch = (hd_replica){.datum = slot->as.datum, .scratch = true};
            slot->as.scratch = scratch;
            room += hd_aligned(sizeof *scratch);
        }
    }
    return room;
}

static void attach_extras(const hd_draft *draft, hd_task *task, char *label_room)
{
    task->flags |= HD_HAS_EXTRAS;
    task->extras = *draft->extras;
    if (task->extras.label && draft->codelet)
        task->extras.label = memcpy(label_room, task->extras.label, strlen(task->extras.label) + 1);
}

static size_t futures_size(const hd_draft *draft)
{
    size_t count = 0;
    for (const hd_slot *slot = draft->slots; slot < draft->slots + draft->count; slot++)
        count += (slot->mode & (HD_READ | HD_CHANGES)) != 0;
    return count * sizeof(hd_future);
}

static void attach_futures(hd_task *task, hd_future *futures)
{
    task->claim = (hd_claim){.slots = task->slots, .count = task->slot_count, .futures = futures};
    task->flags |= HD_HAS_FUTURES | HD_NEEDS_CLAIM;
}

static int fill(hd_submitter *by, const hd_draft *draft, hd_task *task, size_t edges, uint64_t serial)
{
    hd_graph *graph = by->graph;
    const char *label = draft->extras && draft->codelet ? draft->extras->label : NULL;
    size_t policy = graph->policy_bytes;
    size_t core = hd_aligned(policy + draft->count * sizeof(hd_slot) + edges * sizeof(hd_edge));
    size_t futures = hd_store_needs_futures(graph->store) ? hd_aligned(futures_size(draft)) : 0;

    hd_reset_task(task, serial, draft->role, by->thread);
    if (draft->poisoned)
        hd_set(task->skip_status, HEDDLE_SKIPPED, relaxed);
    task->codelet = draft->codelet;
    task->slot_count = draft->count;
    task->priority = draft->priority;
    task->flags = draft->flags | hd_attach_scope(task, by->scope);
    task->kinds = 0;
    task->label_at = 0;

    char *tail = tail_of_size(task, core + futures + draft->copied_bytes + (label ? strlen(label) + 1 : 0));
    if (!tail)
        return hd_no_memory();
    hd_clear_policy_bytes(tail, policy);
    task->slots = (hd_slot *)(void *)(tail + policy);
    for (uint32_t i = 0; i < draft->count; i++) {
        task->slots[i] = draft->slots[i];
        /* A CPU task skips the store only for a slice at home or in a block of its own. */
        if (draft->slots[i].mode & (HD_LOOSE | HD_COMMUTE) ||
            (draft->slots[i].needs_root && draft->slots[i].as.datum->home != HEDDLE_HOST))
            task->flags |= HD_NEEDS_CLAIM;
    }
    char *room = tail + core + futures;
    if (draft->copied_bytes)
        room = hd_copy_into_tail(task, room);
    if (draft->extras)
        attach_extras(draft, task, room);
    if (futures)
        attach_futures(task, (hd_future *)(void *)(tail + core));
    return 0;
}

typedef struct linking {
    hd_new_edges edges;
    hd_trace *trace;
    hd_memo *memo;
} linking;

/* False if the predecessor has ended. */
static bool follow(linking *link, hd_ref *ref, uintptr_t flags, size_t bytes)
{
    if (hd_unlikely(link->trace) && ref->serial)
        hd_trace_edge(link->trace, ref->serial, bytes);
    if (hd_unlikely(link->memo))
        hd_memo_note_edge(link->memo, ref->serial);
    return hd_follow(&link->edges, ref, flags);
}

static void follow_all(linking *link, hd_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++)
        follow(link, &refs->at[i], 0, 0);
}

/* These come first, so that an inferred edge between the same tasks never takes the place of one. */
static void link_explicit(hd_graph *graph, const hd_draft *draft, linking *link)
{
    for (const heddle_arg *arg = draft->args; arg < draft->args + draft->arg_count; arg++) {
        if (arg->type != HEDDLE_ARG_AFTER)
            continue;
        hd_ref ref = hd_ref_of(graph, arg->as.task);
        if (!follow(link, &ref, HD_EXPLICIT, 0) && hd_graph_outcome(graph, ref.serial))
            hd_set(link->edges.task->skip_status, HEDDLE_SKIPPED, relaxed);
    }
}

static void link_access(hd_submitter *by, linking *link, const hd_slot *slot, hd_ref self)
{
    hd_datum *datum = hd_slot_datum(slot);
    hd_history *history = history_for(by, hd_node_of(datum), slot->mode);
    size_t bytes = hd_unlikely(link->trace) && slot->mode & HD_READ ? datum->bytes : 0;
    bool may_write_back = by->graph->store->memory_count > 1; /* or nobody reads the datum's last writer */
    if (by->graph->store->lends_homes && datum->home >= 0 && !(slot->mode & HD_SCRATCH) &&
        hd_task_role(link->edges.task) != HD_REMOVE && history == &hd_node_of(datum)->history)
        hd_lend(by, hd_node_of(datum));
    if (hd_unlikely(link->trace))
        hd_trace_accessed(link->trace, datum->handle.serial, datum->bytes, slot->mode & HD_READ,
                          slot->mode & HD_WRITE);
    if (hd_unlikely(slot->mode & HD_LOOSE)) {
        /* The one edge that it cannot do without is from the task that gathers or scatters its value. */
        if (slot->mode & HD_UNORDERED && !hd_has_ended(by->shard, &history->writer) &&
            hd_task_is_internal(history->writer.task))
            follow(link, &history->writer, 0, bytes);
        /* Scratch is not merged, so a task may come here several times. There is room for it once. */
        if (!history->loose.count || history->loose.at[history->loose.count - 1].serial != self.serial)
            history->loose.at[history->loose.count++] = self;
        history->has_unordered |= (slot->mode & HD_UNORDERED) != 0;
    } else if (joins_group(slot->mode)) {
        follow(link, &history->writer, 0, bytes);
        hd_join_group(history, self, slot->mode & HD_COMMUTE);
        if (may_write_back)
            hd_set(datum->has_reader, !history->commuting, relaxed);
        if (hd_unlikely(history->commuting)) {
            hd_set(datum->last_writer, 0, relaxed);
            hd_add(datum->commuters, 1, relaxed);
        }
    } else {
        if (!history->group.count)
            follow(link, &history->writer, 0, bytes);
        else if (hd_unlikely(link->trace) && bytes && history->writer.serial)
            hd_trace_edge(link->trace, history->writer.serial, bytes);
        follow_all(link, &history->group);
        if (hd_unlikely(hd_task_role(link->edges.task) > HD_PROMPT))
            follow_all(link, &history->loose);
        hd_become_writer(history, self);
        if (may_write_back && slot->mode & HD_CHANGES) {
            bool fetches =
                hd_fetches_to_host(hd_task_role(link->edges.task), hd_task_extras(link->edges.task), slot);
            if (!fetches)
                hd_set(datum->last_writer, self.serial, relaxed);
            hd_set(datum->has_reader, fetches, relaxed);
        }
    }
}

static void trace_submission(hd_submitter *by, const hd_task *task)
{
    const hd_extras *extras = hd_task_extras(task);
    hd_trace_submission submission = {.task = hd_task_serial(task),
                                      .parent = by->body ? hd_task_serial(by->body->parent) : 0,
                                      .codelet = task->codelet ? task->codelet->name : extras->label,
                                      .label = task->codelet ? extras->label : NULL,
                                      .internal = !task->codelet,
                                      .barred = hd_barred_kinds(task),
                                      .priority = task->priority,
                                      .time = hd_clock_now(by->graph->store->clock),
                                      .flops = hd_flops_of(by->graph->owner, task)};
    hd_trace_submitted(by->graph->trace, &submission);
}

static int vet(hd_submitter *by, const hd_draft *draft, hd_task *task)
{
    if (hd_likely(!draft->step || draft->revets))
        return draft->codelet ? by->graph->hooks.vet(by->context, task) : 0;
    task->kinds = draft->step->kinds;
    task->flags |= draft->step->flags;
    return 0;
}

int hd_create(hd_submitter *by, const hd_draft *draft)
{
    hd_graph *graph = by->graph;
    hd_shard *shard = by->shard;
    assert(hd_is_locked(&shard->lock));
    size_t edges;
    bool overlaps = has_overlaps(by, draft);
    int status = hd_unlikely(overlaps) ? hd_find_foreign_edges(by, draft, join) : 0;
    if (status || (status = count_edges(by, draft, &edges)))
        return status;
    const hd_source *sources = overlaps ? shard->foreign.at : draft->sources;
    size_t source_count = overlaps ? shard->foreign.count : draft->source_count;
    edges += source_count;
    hd_task *task = hd_find_free_task(by);
    if (!task)
        return hd_no_memory();
    uint64_t serial = hd_draw_serial(graph, shard);
    if ((status = fill(by, draft, task, edges, serial)) || (status = vet(by, draft, task))) {
        hd_set(task->serial, 0, relaxed); /* the next task gets this serial, and must not pass for ended */
        return status;
    }
    if (hd_unlikely(by->memo))
        hd_memo_note_step(by->memo, draft, task);

    hd_publish_task(shard, task, by->body);
    if (!draft->codelet)
        hd_bump(shard->internal, 1);
    if (draft->handle)
        *draft->handle = hd_handle_of_slot(graph, shard, shard->hand, serial);
    if (hd_unlikely(graph->trace))
        trace_submission(by, task);

    linking link = {{task, hd_task_edges(task), 0, 0, shard, graph->shards}, graph->trace, by->memo};
    for (size_t i = 0; hd_unlikely(draft->step) && i < draft->step->edge_count; i++)
        follow(&link, &draft->memo->made.at[draft->memo->edges.at[draft->step->first_edge + i]], 0, 0);
    if (draft->explicit_count)
        link_explicit(graph, draft, &link);
    for (size_t i = 0; hd_unlikely(i < source_count); i++)
        follow(&link, &(hd_ref){sources[i].ref.task, sources[i].ref.serial, sources[i].ref.shard}, 0,
               sources[i].bytes);
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode && !slot->memoised)
            link_access(by, &link, slot, hd_make_ref(shard, task, serial));
        else if (slot->mode & HD_COMMUTE)
            hd_add(slot->as.datum->commuters, 1, relaxed);
    for (const hd_slot *slot = task->slots; overlaps && slot < task->slots + task->slot_count; slot++)
        if (meets_overlaps(by, slot))
            hd_note_overlapping_access(hd_node_of(slot->as.datum),
                                       hd_history_of(by, hd_node_of(slot->as.datum)), slot->mode);
    if (task->flags & HD_HAS_FUTURES)
        hd_store_expect(graph->store, &task->claim, draft->role == HD_JOB ? task : NULL, serial);
    uint64_t bias = hd_close_edges(&link.edges);
    if (hd_unlikely(draft->made_bytes) && hd_enter_memory_window(by, task, draft->made_bytes))
        bias = hd_with_one_more_edge(bias);
#ifdef HD_CHECK_INVARIANTS
    hd_check_new_task(task, edges);
#endif
    graph->hooks.admit(by->context, task, bias);
    return 0;
}

int hd_create_internal(hd_submitter *by, enum hd_role role, const char *name, hd_slot *slots, size_t count,
                       const hd_extras *extras)
{
    hd_extras named = extras ? *extras : hd_no_extras;
    named.label = name;
    return hd_create(by,
                     &(hd_draft){.role = role, .slots = slots, .count = (uint32_t)count, .extras = &named});
}
