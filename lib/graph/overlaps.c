/* Orders the tasks on slices that overlap.
 *
 * Each slice has its own history. An access also follows the conflicting tasks in the histories of all that
 * it overlaps. As in a cache's protocol, it then leaves its own history *clear*, and takes that from the
 * others. So only a change from one slice to another pays for a search, and tiles are as cheap as separate
 * data. */
#include "graph/internal.h"

/* Past this many, one task stands for a group of predecessors, if a second access needs them too. */
enum { CROWD = 32, BOTH = HD_READ | HD_WRITE };

void hd_refresh_plain(hd_node *node, hd_history *history)
{
    const hd_overlaps *overlaps = history->overlaps;
    if (history->never_plain)
        history->plain = 0;
    else if (!overlaps)
        history->plain = history->defined && !history->poisoned ? BOTH : 0;
    else
        history->plain = history->clear && !history->before.count && !overlaps->versioned &&
                                 !overlaps->spoilt &&
                                 !hd_box_set_next(&overlaps->gaps, hd_box_of(&node->datum), NULL)
                             ? history->clear
                             : 0;
}

static bool list(hd_node *node, hd_history *history)
{
    if (!history->entry)
        history->entry = hd_box_set_add(&history->overlaps->used, hd_box_of(&node->datum), node);
    return history->entry;
}

int hd_open_overlaps(const hd_graph *graph, hd_node *root, hd_history *history)
{
    if (history->overlaps)
        return 0;
    hd_box all = *hd_box_of(&root->datum);
    hd_overlaps *overlaps = malloc(sizeof *overlaps);
    if (!overlaps)
        return hd_no_memory();
    *overlaps = (hd_overlaps){.used = {NULL, all.rank, sizeof root},
                              .gaps = {NULL, all.rank, sizeof(size_t)},
                              .versioned = hd_load(((hd_graph *)graph)->has_versions, relaxed)};
    if (((!history->defined || history->poisoned) &&
         !hd_box_map_set(&overlaps->gaps, &all, &(size_t){history->poisoned})) ||
        !(history->entry = hd_box_set_add(&overlaps->used, &all, root))) {
        hd_box_set_free(&overlaps->gaps);
        free(overlaps);
        return hd_no_memory();
    }
    history->overlaps = overlaps;
    history->plain = 0;
    return 0;
}

hd_node *hd_next_overlap(const hd_submitter *by, hd_node *node, hd_node *other)
{
    const hd_box_set *used = &hd_history_of(by, node)->overlaps->used;
    const hd_box_entry *entry = other ? hd_history_of(by, other)->entry : NULL;
    do
        entry = hd_box_set_next(used, hd_box_of(&node->datum), entry);
    while (entry && hd_entry_item(used, entry) == node);
    return entry ? hd_entry_item(used, entry) : NULL;
}

static void limit(hd_history *history, unsigned modes)
{
    history->clear &= (uint8_t)modes;
    history->plain &= (uint8_t)modes;
}

int hd_alert_overlaps(const hd_submitter *by, hd_node *node)
{
    hd_history *history = hd_history_of(by, node);
    if (!history->overlaps)
        return 0;
    for (hd_node *other = NULL; !(history->clear & HD_WRITE) && (other = hd_next_overlap(by, node, other));)
        limit(hd_history_of(by, other), 0);
    return list(node, history) ? 0 : hd_no_memory();
}

/* The search of one slot's overlaps. */
typedef struct search {
    hd_submitter *by;
    const hd_draft *draft;
    hd_joiner join;
    hd_slot *slot;
    hd_node *node;
    hd_history *history;
    bool writes;
    hd_sources *found;
} search;

/* A trace wants the edges from tasks that have ended too. */
static bool add_source(const search *s, hd_ref ref, size_t bytes)
{
    return (s->by->graph->trace ? !ref.serial : hd_has_ended(s->by->shard, &ref)) ||
           hd_array_append(*s->found, (hd_source){ref, bytes});
}

static bool add_sources(const search *s, const hd_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++)
        if (!add_source(s, refs->at[i], 0))
            return false;
    return true;
}

/* The join is one of the group, so it holds up only what the group would. */
static int add_group(const search *s, hd_history *other)
{
    size_t first = s->found->count;
    if (!add_sources(s, &other->group))
        return hd_no_memory();
    if (s->found->count - first <= CROWD || !other->followed) {
        other->followed = s->found->count - first > CROWD;
        return 0;
    }
    int status = s->join(s->by, s->found->at + first, s->found->count - first, NULL, other->group.at);
    if (status)
        return status;
    other->group.count = 1;
    other->followed = false;
    s->found->count = first;
    return add_sources(s, &other->group) ? 0 : hd_no_memory();
}

static size_t bytes_read_from(const search *s, const hd_node *node, const hd_history *other)
{
    if (!s->by->graph->trace || !(s->slot->mode & HD_READ) ||
        other->writer.serial < s->history->writer.serial)
        return 0;
    hd_box shared = *hd_box_of(&node->datum);
    hd_box_clip(&shared, hd_box_of(&s->node->datum));
    return hd_box_volume(&shared) * node->datum.shape.view.element_size;
}

/* Slices that one task names lie in one block, where a write to either shows in the other, as it does at
 * home. */
static void tangle(const search *s, hd_history *other)
{
    hd_slot *named = &s->draft->slots[other->named_slot];
    if (!s->writes && !(named->mode & (HD_CHANGES | HD_ORDER)))
        return;
    s->history->tangled = other->tangled = true;
    s->slot->needs_root = s->node->datum.parent != NULL;
    named->needs_root = named->as.datum->parent != NULL;
}

/* Results that are final need not wait for the last, and may have been left on a device because more writers
 * seemed likely. What a task overwrites is no result. */
static void guide_write_backs(const search *s, hd_node *node, const hd_history *other)
{
    hd_store *store = s->by->graph->store;
    if (store->memory_count == 1 || node->datum.home != HEDDLE_HOST || s->by->body)
        return;
    if (hd_fetches_to_host(s->draft->role, s->draft->extras ? s->draft->extras : &hd_no_extras, s->slot)) {
        hd_set(node->datum.has_reader, true, relaxed);
        if (hd_has_ended(s->by->shard, &other->writer) && other->clear & HD_WRITE && !other->commuting &&
            !other->loose.count)
            hd_store_want(store, &node->datum, HEDDLE_HOST);
    } else if (s->slot->mode & HD_CHANGES) {
        hd_set(node->datum.last_writer, UINT64_MAX - 1, relaxed);
    }
}

static bool is_spent(const hd_submitter *by, const hd_history *history)
{
    return !history->clear && !by->graph->trace && hd_has_ended(by->shard, &history->writer) &&
           hd_all_ended(by->shard, &history->group) && hd_all_ended(by->shard, &history->loose) &&
           !(history->reduction && history->reduction->open);
}

/* A halo is read again and again and never written, so its readers would pile up for every writer to follow.
 * One writer in between stands for those before it. While it lives, its later serial shows that it follows
 * them. */
static void drop_fenced_readers(const search *s, hd_history *other)
{
    hd_refs *group = &s->history->group;
    if (s->writes || s->history->commuting || s->by->graph->trace || !group->count ||
        group->at[0].serial >= other->fence.serial || hd_has_ended(s->by->shard, &other->fence))
        return;
    size_t kept = 1;
    for (size_t i = 1; i < group->count; i++)
        if (group->at[i].serial > other->fence.serial)
            group->at[kept++] = group->at[i];
    group->at[0] = other->fence;
    group->count = kept;
}

static int visit(const search *s, hd_node *node)
{
    hd_history *other = hd_history_of(s->by, node);
    drop_fenced_readers(s, other);
    bool is_named = other->named_stamp == s->by->shard->naming;
    bool follows_group = other->group.count && (s->writes || other->commuting);
    size_t bytes = bytes_read_from(s, node, other);
    int status = follows_group ? add_group(s, other) : 0;
    if (status || ((!follows_group || bytes) && !add_source(s, other->writer, bytes)) ||
        (other->has_unordered && !add_sources(s, &other->loose)))
        return status ? status : hd_no_memory();
    guide_write_backs(s, node, other);
    limit(other, s->writes ? 0 : HD_READ);
    /* A wait's hand-back leaves it open, and the next access must still close it. */
    s->history->tangled |= other->reduction && other->reduction->open;
    if (is_named) {
        tangle(s, other);
    } else if (is_spent(s->by, other)) { /* an adaptive program leaves many slices behind */
        hd_box_set_remove(&other->overlaps->used, other->entry);
        free(other->entry);
        other->entry = NULL;
    }
    return 0;
}

static int visit_all(const search *s)
{
    hd_box_set *used = &s->history->overlaps->used;
    HD_EACH_BOX (entry, used, hd_box_of(&s->node->datum)) {
        int status = entry == s->history->entry ? 0 : visit(s, hd_entry_item(used, entry));
        if (status)
            return status;
    }
    return 0;
}

/* What a reader follows is kept, since the next reader of the same slice must follow it too. */
static int find_for_reader(search *s)
{
    hd_sources *before = s->found = &s->history->before, *foreign = &s->by->shard->foreign;
    size_t known = before->count;
    int status = 0;
    before->count = 0;
    if (!(s->history->clear & HD_READ)) {
        status = visit_all(s);
    } else {
        for (size_t i = 0; i < known; i++)
            add_source(s, before->at[i].ref, before->at[i].bytes);
        if (before->count > CROWD &&
            !(status = s->join(s->by, before->at, before->count, NULL, &before->at->ref)))
            before->count = 1;
    }
    if (status || !hd_array_reserve(*foreign, before->count))
        return status ? status : hd_no_memory();
    for (size_t i = 0; i < before->count; i++)
        foreign->at[foreign->count++] = before->at[i];
    return 0;
}

/* Commuters and unordered tasks do not follow each other, so a join follows the others for them all. */
static int find_for_writer(search *s)
{
    hd_sources *foreign = s->found = &s->by->shard->foreign;
    size_t first = foreign->count;
    int status = s->history->clear & HD_WRITE ? 0 : visit_all(s);
    if (status || foreign->count == first || !(s->slot->mode & (HD_COMMUTE | HD_UNORDERED)))
        return status;
    hd_slot order = hd_access(s->node, HD_ORDER | HD_ALONE);
    status = s->join(s->by, foreign->at + first, foreign->count - first, &order, &(hd_ref){0});
    foreign->count = first;
    return status;
}

static hd_history *overlapping_history(const hd_submitter *by, const hd_slot *slot)
{
    hd_history *history = slot->mode && !(slot->mode & (HD_SCRATCH | HD_ALONE))
                              ? hd_history_of(by, hd_node_of(slot->as.datum))
                              : NULL;
    return history && history->overlaps ? history : NULL;
}

static int name_slots(hd_submitter *by, const hd_draft *draft)
{
    by->shard->naming += HD_MOST_SHARDS;
    for (hd_slot *slot = draft->slots; slot < draft->slots + draft->count; slot++) {
        hd_history *history = overlapping_history(by, slot);
        if (!history)
            continue;
        if (!list(hd_node_of(slot->as.datum), history))
            return hd_no_memory();
        history->named_stamp = by->shard->naming;
        history->named_slot = (uint32_t)(slot - draft->slots);
        history->tangled = false;
        if (hd_is_exact(slot->as.datum))
            continue;
        slot->mode |= slot->mode & HD_WRITE ? HD_READ : 0; /* it keeps the rest of its box */
        slot->needs_root |= slot->as.datum->home != HEDDLE_HOST;
    }
    return 0;
}

int hd_find_foreign_edges(hd_submitter *by, const hd_draft *draft, hd_joiner join)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    int status = name_slots(by, draft);
    by->shard->foreign.count = 0;
    for (hd_slot *slot = draft->slots; slot < draft->slots + draft->count && !status; slot++) {
        hd_history *history = overlapping_history(by, slot);
        if (!history)
            continue;
        search s = {
            by,  draft, join, slot, hd_node_of(slot->as.datum), history, slot->mode & (HD_CHANGES | HD_ORDER),
            NULL};
        status = s.writes ? find_for_writer(&s) : find_for_reader(&s);
    }
    return status;
}

void hd_note_overlapping_access(hd_node *node, hd_history *history, unsigned mode)
{
    bool writes = mode & (HD_CHANGES | HD_ORDER);
    history->clear = history->tangled ? 0 : history->clear | (writes ? BOTH : HD_READ);
    if (writes)
        history->before.count = 0;
    if (mode & HD_CHANGES && !(mode & (HD_COMMUTE | HD_UNORDERED)))
        history->fence = history->writer;
    hd_refresh_plain(node, history);
}
