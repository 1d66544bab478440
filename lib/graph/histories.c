/* Children are ordered by histories of their own, which begin where their parent stands in the program. */
#include "base/random.h"
#include "graph/internal.h"

typedef struct hd_scope_entry {
    struct hd_scope_entry *next;
    hd_node *node;
    hd_history history;
} entry;

static entry **bucket_of(const hd_scope *body, const hd_node *node)
{
    return &body->buckets[hd_mix((uintptr_t)node) & (body->bucket_count - 1)];
}

hd_history *hd_body_history(const hd_scope *body, const hd_node *node)
{
    for (entry *found = body->bucket_count ? *bucket_of(body, node) : NULL; found; found = found->next)
        if (found->node == node)
            return &found->history;
    return NULL;
}

static void insert(hd_scope *body, entry *added)
{
    entry **bucket = bucket_of(body, added->node);
    added->next = *bucket;
    *bucket = added;
}

static bool grow(hd_scope *body)
{
    hd_scope old = *body;
    size_t count = old.bucket_count ? 4 * old.bucket_count : 8;
    entry **buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    body->buckets = buckets;
    body->bucket_count = count;
    for (size_t i = 0; i < old.bucket_count; i++)
        for (entry *moved = old.buckets[i], *next; moved; moved = next) {
            next = moved->next;
            insert(body, moved);
        }
    free(old.buckets);
    return true;
}

static hd_history *add(hd_scope *body, hd_node *node, hd_history history)
{
    hd_history *known = hd_body_history(body, node);
    if (known)
        return known;
    entry *added = body->entry_count < body->bucket_count || grow(body) ? malloc(sizeof *added) : NULL;
    if (!added)
        return NULL;
    *added = (entry){.node = node, .history = history};
    insert(body, added);
    body->entry_count++;
    return &added->history;
}

static bool lies_in(const hd_datum *datum, const hd_datum *outer)
{
    for (const hd_datum *above = datum; above; above = above->parent)
        if (above == outer)
            return true;
    return datum->root == outer->root && hd_is_exact(outer) &&
           (!datum->bytes || (outer->bytes && hd_box_contains(hd_box_of(outer), hd_box_of(datum))));
}

static uint8_t declared_mode(const hd_task *parent, const hd_node *node)
{
    unsigned mode = 0;
    for (const hd_slot *slot = parent->slots; slot < parent->slots + parent->slot_count; slot++)
        if (slot->mode & (HD_READ | HD_WRITE) && lies_in(&node->datum, slot->as.datum))
            mode |= slot->mode & (HD_READ | HD_WRITE);
    return (uint8_t)mode;
}

/* A slice's root gets a history too, for the overlaps, even if the parent declared only a part of it. */
static int enter(hd_submitter *by, hd_node *node, uint8_t allowed)
{
    hd_history *history = add(by->body, node, (hd_history){.defined = true, .never_plain = true});
    if (!history)
        return hd_no_memory();
    hd_node *root = hd_root_of(node);
    if (node != root && node->datum.bytes) {
        hd_history *whole = add(by->body, root, (hd_history){.defined = true, .never_plain = true});
        if (!whole || hd_open_overlaps(by->graph, root, whole))
            return hd_no_memory();
        history->overlaps = whole->overlaps;
    }
    history->allowed = allowed;
    return 0;
}

int hd_resolve_in_body(hd_submitter *by, heddle_data handle, hd_node **found)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    int status = hd_graph_find_node(by->graph, handle, true, found);
    hd_node *node = *found;
    char label[HD_LABEL_SIZE], task[HD_LABEL_SIZE];
    /* A child would follow that task, which may itself follow the parent. */
    if (!status && hd_is_own(by, node) && hd_unlikely(hd_is_detached(node)))
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "%s was given to a detached task, so children can use it no more",
                           hd_store_label(by->graph->store, &node->datum, label));
    if (status || hd_is_own(by, node))
        return status ? status : hd_find_owned(by, handle, false, found);
    const hd_history *history = hd_body_history(by->body, node);
    if (history && history->allowed)
        return 0;
    uint8_t allowed = declared_mode(by->body->parent, node);
    if (allowed)
        return enter(by, node, allowed);
    return heddle_fail(
        HEDDLE_BAD_ARGUMENT,
        "%s was neither declared nor created by the parent, %s, nor is it a slice of such data",
        hd_store_label(by->graph->store, &node->datum, label), hd_task_label(by->body->parent, task));
}

void hd_free_histories(hd_graph *graph, hd_scope *body)
{
    for (size_t i = 0; i < body->bucket_count; i++)
        for (entry *freed = body->buckets[i], *next; freed; freed = next) {
            next = freed->next;
            hd_history_free(graph, freed->node, &freed->history);
            free(freed);
        }
    free(body->buckets);
}
