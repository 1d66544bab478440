#include "graph/internal.h"

/* Whether it has a value throughout or nowhere, and nothing else that a submission would have to see to. */
static bool is_settled(hd_submitter *by, hd_node *node, bool *defined)
{
    const hd_history *history = &node->history;
    hd_value value = hd_value_of(by, node);
    *defined = value.all_defined;
    if (history->overlaps && (history->overlaps->versioned || hd_load(by->graph->open_reductions, relaxed)))
        return false;
    return value.all_defined == value.any_defined && !value.poisoned && !node->watched &&
           !node->version.out_of_date && !(history->reduction && history->reduction->open) &&
           (value.all_defined || !hd_root_of(node)->initialiser);
}

void hd_memo_begin(hd_submitter *by, hd_memo *memo)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    memo->nodes.count = memo->steps.count = memo->slots.count = memo->edges.count = 0;
    assert(by->locks >= HD_LOCKS_TAKEOVER);
    /* A trace wants every access, and a team's tasks are vetted one by one. */
    memo->complete = !by->graph->trace && !by->scope->group->team;
    memo->changes_gaps = memo->tangled = false;
    by->memo = memo;
    hd_next_stamp(by);
}

void hd_memo_include(hd_submitter *by, heddle_data data)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    hd_memo *memo = by->memo;
    hd_node *node = hd_graph_node(by->graph, data);
    if (node)
        hd_own(by, node);
    if (!node || !hd_graph_node(by->graph, data) || hd_load(node->closing, relaxed) ||
        node->history.draft_stamp == by->shard->stamp)
        return; /* its submission is refused, or it is included already */
    node->history.draft_stamp = by->shard->stamp;
    hd_memo_node known = {.node = node, .serial = data.serial, .had_overlaps = node->history.overlaps};
    memo->complete &= is_settled(by, node, &known.before) && hd_array_append(memo->nodes, known);
    memo->changes_gaps |= known.had_overlaps && !known.before;
}

/* The edges of overlapping slices are inferred at each replay. */
static bool may_be_memoised(const hd_slot *slot)
{
    return slot->mode && !(slot->mode & HD_LOOSE) && !hd_node_of(slot->as.datum)->history.overlaps;
}

static bool has_overlaps(const hd_slot *slot)
{
    return slot->mode && hd_node_of(slot->as.datum)->history.overlaps;
}

/* Whether a write to the slot's datum was met before it, on a walk that has the shard's stamp. */
static bool is_past_a_write(const hd_submitter *by, const hd_slot *slot)
{
    hd_history *history = &hd_node_of(slot->as.datum)->history;
    bool past = history->draft_stamp == by->shard->stamp;
    if (slot->mode & (HD_CHANGES | HD_ORDER) && !(slot->mode & HD_COMMUTE))
        history->draft_stamp = by->shard->stamp;
    return past;
}

void hd_memo_end(hd_submitter *by, bool succeeded)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    hd_memo *memo = by->memo;
    by->memo = NULL;
    memo->made.count = 0;
    if (!(memo->complete &= succeeded && hd_array_reserve(memo->made, memo->steps.count)))
        return;
    for (size_t i = 0; i < memo->nodes.count; i++)
        memo->nodes.at[i].after = memo->nodes.at[i].node->history.defined;
    hd_next_stamp(by);
    for (hd_slot *slot = memo->slots.at; slot < memo->slots.at + memo->slots.count; slot++) {
        slot->memoised = may_be_memoised(slot) && is_past_a_write(by, slot);
        if (!has_overlaps(slot))
            continue;
        memo->changes_gaps |= (slot->mode & HD_DROP) != 0;
        memo->tangled |=
            !(hd_node_of(slot->as.datum)->history.clear & (slot->mode & HD_CHANGES ? HD_WRITE : HD_READ));
    }
    hd_next_stamp(by);
    for (size_t i = memo->slots.count; i--;)
        if (may_be_memoised(&memo->slots.at[i]))
            memo->slots.at[i].memoised &= is_past_a_write(by, &memo->slots.at[i]);
}

void hd_memo_free(hd_memo *memo)
{
    free(memo->nodes.at);
    free(memo->steps.at);
    free(memo->slots.at);
    free(memo->edges.at);
    free(memo->made.at);
}

bool hd_memo_holds(hd_submitter *by, const hd_memo *memo)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    if (by->scope->group->team)
        return false;
    for (size_t i = 0; i < memo->nodes.count && memo->complete; i++) {
        const hd_memo_node *known = &memo->nodes.at[i];
        hd_node *node = known->node;
        bool defined;
        hd_own(by, node);
        if (hd_load(node->serial, acquire) != known->serial || hd_load(node->closing, relaxed) ||
            (node->history.overlaps != NULL) != known->had_overlaps || !is_settled(by, node, &defined) ||
            defined != known->before)
            return false;
    }
    return memo->complete;
}

static void conclude(hd_submitter *by, const hd_memo *memo)
{
    for (const hd_memo_node *known = memo->nodes.at; known < memo->nodes.at + memo->nodes.count; known++)
        if (!known->had_overlaps && known->after != known->before)
            hd_set_value(by, known->node, known->after, false);
    for (size_t i = 0; memo->changes_gaps && i < memo->slots.count; i++)
        if (has_overlaps(&memo->slots.at[i]))
            hd_apply_access(by, &memo->slots.at[i]);
}

static void poison_from(hd_submitter *by, const hd_memo *memo, size_t first_step)
{
    for (const hd_step *step = memo->steps.at + first_step; step < memo->steps.at + memo->steps.count; step++)
        for (size_t i = 0; i < step->slot_count && step->codelet; i++) {
            hd_slot *slot = &memo->slots.at[step->first_slot + i];
            hd_node *node = slot->mode & HD_WRITE ? hd_node_of(slot->as.datum) : NULL;
            if (node)
                hd_poison(by, node->reduces ? node->reduces : node);
        }
}

static int replay_step(hd_submitter *by, hd_memo *memo, const hd_step *step, const heddle_arg *values)
{
    heddle_task made;
    hd_draft draft = {.codelet = step->codelet,
                      .slots = memo->slots.at + step->first_slot,
                      .count = (uint32_t)step->slot_count,
                      .role = step->role,
                      .priority = step->priority,
                      .extras = step->has_extras ? &step->extras : NULL,
                      .copied_bytes = step->copied_bytes,
                      .handle = &made,
                      .flags = (step->flags & HD_WATCHED) | (step->extras.may_resize ? HD_NEEDS_CLAIM : 0),
                      .revets = step->flags & HD_WATCHED,
                      .memo = memo,
                      .step = step};
    for (hd_slot *slot = draft.slots; slot < draft.slots + draft.count; slot++)
        if (hd_slot_is_parameter(slot)) {
            draft.revets |= step->codelet->accepts || step->codelet->alternative;
            slot->as.integer = values[slot->parameter - 1].as.integer;
        }
    int status = hd_create(by, &draft);
    if (status)
        return status;
    memo->made.at[step - memo->steps.at] =
        hd_make_ref(by->shard, hd_table_at(&by->shard->tasks, by->shard->hand), made.serial);
    return 0;
}

int hd_memo_replay(hd_submitter *by, hd_memo *memo, const heddle_arg *values)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    for (size_t i = 0; i < memo->steps.count; i++) {
        int status = replay_step(by, memo, &memo->steps.at[i], values);
        if (status) {
            poison_from(by, memo, i);
            return status;
        }
    }
    conclude(by, memo);
    return 0;
}

/* With no copies between its steps, slices that overlap must all lie in their root's replica. */
bool hd_memo_can_summarise(const hd_memo *memo)
{
    for (const hd_slot *slot = memo->slots.at; slot < memo->slots.at + memo->slots.count; slot++) {
        const hd_datum *datum = slot->mode ? slot->as.datum : NULL;
        if (datum && (slot->mode & HD_LOOSE || hd_is_resizable(&datum->shape) || !hd_is_exact(datum) ||
                      (datum->layout && datum->layout->copy)))
            return false;
        if (datum && memo->tangled && has_overlaps(slot) &&
            (slot->mode & HD_DROP || (datum->parent && !datum->shape.form->strays)))
            return false;
    }
    return true;
}

size_t hd_memo_summarise(hd_submitter *by, const hd_memo *memo, hd_slot *slots, uint32_t *places)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    size_t count = 0;
    hd_next_stamp(by);
    for (const hd_slot *slot = memo->slots.at; slot < memo->slots.at + memo->slots.count; slot++) {
        if (!hd_slot_is_access(slot))
            continue;
        hd_node *node = hd_node_of(slot->as.datum);
        if (node->history.draft_stamp != by->shard->stamp) {
            node->history.draft_stamp = by->shard->stamp;
            node->history.draft_slot = (uint32_t)count;
            slots[count++] = hd_access(node, 0);
        }
        hd_slot *whole = &slots[places[slot - memo->slots.at] = node->history.draft_slot];
        unsigned mode = whole->mode | (slot->mode & (HD_CHANGES | HD_ORDER));
        if (!(whole->mode & HD_CHANGES))
            mode |= slot->mode & HD_READ;
        if ((slot->mode & HD_CHANGES) == HD_WRITE)
            mode &= ~(unsigned)HD_DROP;
        *whole = hd_access(node, mode);
        whole->needs_root = memo->tangled && node->datum.parent;
    }
    return count;
}

int hd_memo_replay_as_one(hd_submitter *by, const hd_memo *memo, const heddle_codelet *codelet,
                          hd_slot *slots, size_t count, const hd_extras *extras, heddle_task *task)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    int status = hd_create(
        by,
        &(hd_draft){
            .codelet = codelet, .slots = slots, .count = (uint32_t)count, .extras = extras, .handle = task});
    if (status)
        poison_from(by, memo, 0);
    else
        conclude(by, memo);
    return status;
}

int hd_graph_close_reduction(hd_submitter *by, heddle_data data)
{
    hd_node *node;
    int status = hd_resolve(by, data, &node);
    return status ? status : hd_close_reductions(by, node, false);
}
