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

/* The scope keeps the grid that it first saw, since the program may cut the datum anew meanwhile. */
int hd_adopt_tiles(hd_submitter *by, hd_node *node, hd_grid *grid)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_history *history = hd_body_history(by->body, node);
    if (history->grid || !grid || !(history->allowed & HD_WRITE))
        return 0;
    hd_history inherited = {
        .defined = history->defined, .poisoned = history->poisoned, .allowed = history->allowed};
    for (size_t i = 0; i < grid->count; i++) {
        hd_node *tile = grid->tiles[i];
        int status =
            add(by->body, tile, inherited) ? hd_adopt_tiles(by, tile, tile->history.grid) : hd_no_memory();
        if (status)
            return status;
    }
    history->grid = grid;
    return 0;
}

static unsigned declared_mode(const hd_task *parent, const hd_node *node)
{
    for (const hd_slot *slot = parent->slots; slot < parent->slots + parent->slot_count; slot++)
        if (slot->mode & (HD_READ | HD_WRITE) && slot->as.datum == &node->datum)
            return slot->mode & (HD_READ | HD_WRITE);
    return 0;
}

static bool is_in_view(const hd_submitter *by, hd_node *node)
{
    const hd_history *history = hd_body_history(by->body, node);
    if (!history || history->top)
        return history;
    hd_node *parent = hd_node_of(node->datum.parent);
    return is_in_view(by, parent) && hd_body_history(by->body, parent)->grid;
}

/* Enters a datum that the parent declared, or one of its tiles, as far as it can. */
static int enter(hd_submitter *by, hd_node *node)
{
    if (is_in_view(by, node))
        return 0;
    unsigned mode = declared_mode(by->body->parent, node);
    if (mode) {
        hd_history start = {.current = true, .top = true, .defined = true, .allowed = (uint8_t)mode};
        return add(by->body, node, start) ? 0 : hd_no_memory();
    }
    hd_node *parent = hd_node_of(node->datum.parent);
    int status = parent ? enter(by, parent) : 0;
    return status || !parent || !is_in_view(by, parent) ? status
                                                        : hd_adopt_tiles(by, parent, parent->history.grid);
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
    /* To enter a tile is to read the grids in the program's histories. */
    if (!is_in_view(by, node) && !declared_mode(by->body->parent, node) &&
        (status = hd_find_owned(by, handle, true, found)))
        return status;
    if ((status = enter(by, node)) || is_in_view(by, node))
        return status;
    return heddle_fail(
        HEDDLE_BAD_ARGUMENT,
        "%s was neither declared nor created by the parent, %s, nor is it a tile of what that writes",
        hd_store_label(by->graph->store, &node->datum, label), hd_task_label(by->body->parent, task));
}

void hd_free_histories(hd_graph *graph, hd_scope *body)
{
    for (size_t i = 0; i < body->bucket_count; i++)
        for (entry *freed = body->buckets[i], *next; freed; freed = next) {
            next = freed->next;
            hd_history_free(graph, &freed->history);
            free(freed);
        }
    free(body->buckets);
}
