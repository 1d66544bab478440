#include "graph/internal.h"

static hd_node_state standing_of(const hd_node *node)
{
    return (hd_node_state){node->history.current, node->history.defined};
}

static bool is_settled(const hd_node *node)
{
    return !node->history.poisoned && !node->watched && !node->version.out_of_date &&
           !(node->history.reduction && node->history.reduction->open);
}

void hd_memo_begin(hd_submitter *by, hd_memo *memo)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    memo->nodes.count = memo->steps.count = memo->slots.count = memo->edges.count = 0;
    assert(by->locks >= HD_LOCKS_TAKEOVER);
    /* A trace wants every access, and a team's tasks are vetted one by one. */
    memo->complete = !by->graph->trace && !by->scope->group->team;
    by->memo = memo;
    hd_next_stamp(by);
}

static void include_tree(hd_memo *memo, hd_node *node)
{
    const hd_grid *grid = node->history.grid;
    memo->complete &= is_settled(node) && hd_array_reserve(memo->nodes, 1);
    if (!memo->complete)
        return;
    memo->nodes.at[memo->nodes.count++] = (hd_memo_node){
        .node = node, .serial = node->datum.handle.serial, .grid = grid, .before = standing_of(node)};
    for (size_t i = 0; grid && i < grid->count; i++)
        include_tree(memo, grid->tiles[i]);
}

void hd_memo_include(hd_submitter *by, heddle_data data)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    hd_node *root = hd_graph_node(by->graph, data);
    if (root)
        hd_own(by, root);
    if (!root || !hd_graph_node(by->graph, data) || hd_load(root->closing, relaxed))
        return; /* and its submission is refused */
    while (root->datum.parent)
        root = hd_node_of(root->datum.parent);
    if (root->history.draft_stamp != by->shard->stamp)
        include_tree(by->memo, root);
    root->history.draft_stamp = by->shard->stamp;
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
        memo->nodes.at[i].after = standing_of(memo->nodes.at[i].node);
    hd_next_stamp(by);
    for (hd_slot *slot = memo->slots.at; slot < memo->slots.at + memo->slots.count; slot++)
        if (slot->mode && !(slot->mode & HD_LOOSE))
            slot->memoised = is_past_a_write(by, slot);
    hd_next_stamp(by);
    for (size_t i = memo->slots.count; i--;)
        if (memo->slots.at[i].mode && !(memo->slots.at[i].mode & HD_LOOSE))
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
        hd_own(by, node);
        if (hd_load(node->serial, acquire) != known->serial || hd_load(node->closing, relaxed) ||
            node->history.grid != known->grid || !is_settled(node) ||
            node->history.current != known->before.current || node->history.defined != known->before.defined)
            return false;
    }
    return memo->complete;
}

static void conclude(const hd_memo *memo)
{
    for (const hd_memo_node *known = memo->nodes.at; known < memo->nodes.at + memo->nodes.count; known++) {
        known->node->history.current = known->after.current;
        known->node->history.defined = known->after.defined;
    }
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
                      .flags = step->flags & HD_WATCHED,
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
    for (hd_slot *slot = draft.slots; step->role == HD_RETILE && slot < draft.slots + draft.count; slot++)
        hd_node_of(slot->as.datum)->history.current =
            !(slot->mode & HD_DROP); /* in case a later step fails */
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
    conclude(memo);
    return 0;
}

size_t hd_memo_summarise(hd_submitter *by, const hd_memo *memo, hd_slot *slots)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    size_t count = 0;
    hd_next_stamp(by);
    for (const hd_slot *slot = memo->slots.at; slot < memo->slots.at + memo->slots.count; slot++) {
        if (!slot->mode)
            continue;
        hd_node *node = hd_node_of(slot->as.datum);
        if (node->history.draft_stamp != by->shard->stamp) {
            node->history.draft_stamp = by->shard->stamp;
            node->history.draft_slot = (uint32_t)count;
            slots[count++] = hd_access(node, 0);
        }
        hd_slot *whole = &slots[node->history.draft_slot];
        unsigned mode = whole->mode | (slot->mode & (HD_CHANGES | HD_ORDER));
        if (!(whole->mode & HD_CHANGES))
            mode |= slot->mode & HD_READ;
        if ((slot->mode & HD_CHANGES) == HD_WRITE)
            mode &= ~(unsigned)HD_DROP;
        *whole = hd_access(node, mode);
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
        conclude(memo);
    return status;
}

int hd_graph_close_reduction(hd_submitter *by, heddle_data data)
{
    hd_node *node;
    int status = hd_resolve(by, data, &node);
    return status ? status : hd_close_reductions(by, node, false);
}
