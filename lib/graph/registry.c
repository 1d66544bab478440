/* The table of data. */
#include "graph/internal.h"

#include <string.h>

int hd_graph_open(hd_graph *graph)
{
    size_t bytes = (size_t)graph->shard_count * sizeof *graph->shards;
    if (!(graph->shards = aligned_alloc(_Alignof(hd_shard), bytes))) {
        graph->shard_count = 0;
        return hd_no_memory();
    }
    memset(graph->shards, 0, bytes);
    for (int i = 0; i < graph->shard_count; i++) {
        hd_shard *shard = &graph->shards[i];
        shard->stamp = shard->index = (uint8_t)i;
        shard->next_serial = 1;
        shard->tasks.item_size = sizeof(hd_task) + HD_PLACEMENT_ROOM + (graph->trace ? HD_TRACE_ROOM : 0);
    }
    size_t replicas = (size_t)graph->store->memory_count * sizeof(hd_replica);
    size_t units = (sizeof(hd_node) + replicas + _Alignof(hd_node) - 1) / _Alignof(hd_node);
    /* At an even stride, the same field of every node would compete for a few of a cache's sets. */
    graph->nodes.item_size = (units | 1) * _Alignof(hd_node);
    return 0;
}

static void close_shard(hd_shard *shard)
{
    for (uint32_t slot = 0; slot < hd_table_capacity(&shard->tasks); slot++)
        free(((hd_task *)hd_table_at(&shard->tasks, slot))->overflow);
    free(shard->draft.at);
    hd_table_free(&shard->tasks);
}

void hd_graph_close(hd_graph *graph)
{
    for (uint32_t slot = 0; slot < graph->used_nodes; slot++) {
        hd_node *node = hd_table_at(&graph->nodes, slot);
        if (hd_load(node->serial, relaxed) && !node->datum.parent && !node->reduces)
            hd_destroy_node(graph, node);
    }

    for (int i = 0; i < graph->shard_count; i++)
        close_shard(&graph->shards[i]);
    free(graph->shards);
    for (size_t page = 0; page < graph->outcomes.count; page++)
        free(graph->outcomes.at[page]);
    free(graph->outcomes.at);
    free(graph->awaiting_checksum.at);
    hd_table_free(&graph->nodes);
}

void hd_graph_explain_handle(const hd_graph *graph, heddle_data handle)
{
    if (!handle.serial)
        heddle_fail(
            HEDDLE_BAD_HANDLE,
            "the data handle is null, as after a refused registration or heddle_tile() past the edge");
    else if (handle.runtime != graph->runtime)
        heddle_fail(HEDDLE_BAD_HANDLE, "the data handle belongs to another runtime");
    else
        heddle_fail(HEDDLE_BAD_HANDLE, "the handle of datum %llu is stale: it was unregistered",
                    (unsigned long long)handle.serial);
}

static hd_node *take_node(hd_graph *graph)
{
    hd_lock_take(&graph->registry_lock);
    hd_node *node = graph->free_nodes;
    if (node) {
        graph->free_nodes = node->next_free;
    } else if (graph->used_nodes < hd_table_capacity(&graph->nodes) || hd_table_grow(&graph->nodes)) {
        node = hd_table_at(&graph->nodes, graph->used_nodes);
        node->datum.handle = (heddle_data){graph->runtime, graph->used_nodes++, 0};
    }
    if (node)
        node->datum.handle.serial = ++graph->node_serial;
    hd_unlock(&graph->registry_lock);
    return node;
}

static void give_node(hd_graph *graph, hd_node *node)
{
    hd_set(node->serial, 0, relaxed);
    hd_lock_take(&graph->registry_lock);
    if (node->range.width)
        hd_ranges_remove(&graph->ranges, &node->range);
    node->range.width = 0;
    node->next_free = graph->free_nodes;
    graph->free_nodes = node;
    hd_unlock(&graph->registry_lock);
}

static int add_node(hd_graph *graph, hd_shard *owner, hd_node *parent, int home, heddle_view shape,
                    const heddle_layout *layout, hd_node **added)
{
    hd_node *node = *added = take_node(graph);
    if (!node)
        return hd_no_memory();
    node->datum.home = home;
    node->datum.shape = shape;
    node->datum.bytes = shape.rows * shape.cols * shape.layers * shape.element_size;
    node->datum.layout = layout;
    node->datum.parent = parent ? &parent->datum : NULL;
    node->reduces = NULL;
    hd_set(node->root, parent ? hd_load(parent->root, relaxed) : node, relaxed);
    if (!parent)
        hd_set(node->owner, owner, relaxed);
    node->version = (hd_version){0};
    node->watched = false;
    node->creator = parent ? parent->creator : 0;
    node->history = (hd_history){.plain = !parent && !layout,
                                 .current = !parent,
                                 .top = !parent,
                                 .defined = home >= 0,
                                 .allowed = HD_READ | HD_WRITE};
    node->datum.replicas = node->replicas;
    hd_store_add(graph->store, &node->datum);
    hd_set(node->closing, false, relaxed);
    hd_set(node->serial, node->datum.handle.serial, release);
    return 0;
}

int hd_add_tile(hd_graph *graph, hd_node *parent, heddle_view shape, hd_node **tile)
{
    return add_node(graph, NULL, parent, parent->datum.home, shape, NULL, tile);
}

static int claim_range(hd_graph *graph, hd_node *node, size_t span)
{
    const heddle_view *shape = &node->datum.shape;
    bool dense = span == node->datum.bytes;
    if (node->datum.layout)
        span = 1; /* all that is known of an object is its address */
    hd_range range = {.space = shape->ptr ? (uintptr_t)node->datum.home : (uintptr_t)shape->buffer,
                      .start = shape->ptr ? (uintptr_t)shape->ptr : shape->offset,
                      .width = dense ? span : shape->rows * shape->element_size,
                      .height = dense ? 1 : shape->cols,
                      .depth = dense ? 1 : shape->layers,
                      .pitch = shape->ld * shape->element_size,
                      .slice_pitch = shape->plane * shape->element_size};
    if (__builtin_add_overflow(range.start, span, &range.end))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "the address of the last of %zu bytes overflows", span);
    char label[HD_LABEL_SIZE];
    int status = 0;
    hd_lock_take(&graph->registry_lock);
    hd_range *other = hd_ranges_overlap(graph->ranges, &range);
    if (other) {
        status =
            heddle_fail(HEDDLE_BAD_ARGUMENT, "the memory to register overlaps that of %s",
                        hd_store_label(graph->store, &hd_container(other, hd_node, range)->datum, label));
    } else {
        node->range = range;
        hd_ranges_insert(&graph->ranges, &node->range);
    }
    hd_unlock(&graph->registry_lock);
    return status;
}

int hd_graph_register(hd_graph *graph, hd_shard *owner, int memory, heddle_view shape,
                      const heddle_layout *layout, uint64_t creator, hd_node **node)
{
    size_t bytes, span;
    int status = hd_shape_complete(&shape, &bytes, &span);
    bool has_home = shape.ptr || shape.buffer;
    if (status || (status = add_node(graph, owner, NULL, has_home ? memory : -1, shape, layout, node)))
        return status;
    (*node)->creator = creator;
    hd_set((*node)->detached, false, relaxed);
    (*node)->history.defined |= !bytes;
    if (has_home && bytes && (status = claim_range(graph, *node, span)))
        hd_destroy_node(graph, *node);
    return status;
}

void hd_history_free(hd_graph *graph, hd_history *history)
{
    hd_reduction *reduction = history->reduction;
    for (size_t i = 1; reduction && i < reduction->partials.count; i++)
        hd_destroy_node(graph, reduction->partials.at[i]);
    if (reduction)
        free(reduction->partials.at);
    free(reduction);
    free(history->group.at);
    free(history->loose.at);
}

void hd_destroy_node(hd_graph *graph, hd_node *node)
{
    hd_grid *grid = node->history.grid;
    for (size_t i = 0; grid && i < grid->count; i++)
        hd_destroy_node(graph, grid->tiles[i]);
    free(grid);
    hd_history_free(graph, &node->history);
    hd_store_remove(graph->store, &node->datum);
    give_node(graph, node);
}

void hd_graph_remove(hd_graph *graph, const hd_task *task)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->type == HD_ARG_REMOVED)
            hd_destroy_node(graph, hd_node_of(slot->as.datum));
}
