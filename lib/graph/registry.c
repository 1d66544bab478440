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
        shard->stamp = shard->naming = shard->index = (uint8_t)i;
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
    free(shard->foreign.at);
    hd_table_free(&shard->tasks);
}

void hd_graph_close(hd_graph *graph)
{
    for (uint32_t slot = 0; slot < graph->used_nodes; slot++) {
        hd_node *node = hd_table_at(&graph->nodes, slot);
        if (hd_load(node->serial, relaxed) && !node->datum.parent && !node->reduces)
            hd_destroy_node(graph, node);
    }

    hd_close_memory_window(&graph->temporaries, &graph->scopes.root);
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

uint64_t hd_graph_latest_datum(hd_graph *graph)
{
    hd_lock_take(&graph->registry_lock);
    uint64_t serial = graph->node_serial;
    hd_unlock(&graph->registry_lock);
    return serial;
}

static hd_node *take_node(hd_graph *graph)
{
    hd_lock_take(&graph->registry_lock);
    hd_node *node = graph->free_nodes;
    if (node) {
        graph->free_nodes = node->next;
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
    hd_range *range = node->range;
    if (range)
        hd_ranges_remove(&graph->ranges, range);
    node->range = NULL;
    node->next = graph->free_nodes;
    graph->free_nodes = node;
    hd_unlock(&graph->registry_lock);
    free(range);
}

static int add_node(hd_graph *graph, hd_shard *owner, hd_node *parent, const hd_registration *what,
                    hd_node **added)
{
    hd_node *node = *added = take_node(graph);
    if (!node) {
        free(what->shape.form);
        return hd_no_memory();
    }
    hd_datum *datum = &node->datum;
    datum->home = what->home;
    datum->shape = what->shape;
    datum->layout = what->layout;
    datum->parent = parent ? &parent->datum : NULL;
    datum->replicas = node->replicas;
    datum->is_tile = false;
    node->reduces = NULL;
    hd_set(node->root, parent ? hd_root_of(parent) : node, relaxed);
    if (!parent)
        hd_set(node->owner, owner, relaxed);
    node->version = (hd_version){0};
    node->watched = false;
    node->creator = what->creator;
    node->initialiser = NULL;
    hd_set(node->detached, false, relaxed);
    hd_set(node->has_overdue, false, relaxed);
    int status = hd_store_add(graph->store, datum);
    node->history =
        (hd_history){.defined = what->home >= 0 || parent || hd_is_void(datum),
                     .never_plain = hd_is_resizable(&datum->shape) || !hd_is_exact(datum),
                     .allowed = HD_READ | HD_WRITE,
                     .overlaps = parent && datum->bytes ? hd_root_of(parent)->history.overlaps : NULL};
    hd_refresh_plain(node, &node->history);
    if (status) {
        hd_destroy_node(graph, node);
        return status;
    }
    hd_set(node->closing, parent && hd_load(parent->closing, relaxed), relaxed);
    hd_set(node->serial, datum->handle.serial, release);
    return 0;
}

int hd_add_slice(hd_graph *graph, hd_node *parent, const hd_shape *shape, hd_node **slice)
{
    return add_node(
        graph, NULL, parent,
        &(hd_registration){.shape = *shape, .home = parent->datum.home, .creator = parent->creator}, slice);
}

/* All that is known of an object is its address. */
static hd_range *range_of(hd_node *node)
{
    heddle_tensor home = hd_shape_tensor(&node->datum.shape, HD_AT_HOME);
    if (node->datum.layout)
        home.extent[0] = 1;
    hd_strided_copy runs = hd_copy_between(NULL, &home, NULL, &home);
    hd_range *range = malloc(sizeof *range + (size_t)runs.levels * sizeof *range->levels);
    if (!range)
        return NULL;
    *range = (hd_range){.space = home.ptr ? (uintptr_t)node->datum.home : (uintptr_t)home.buffer,
                        .start = home.ptr ? (uintptr_t)runs.from.buffer : runs.from.offset,
                        .width = runs.width,
                        .depth = runs.levels,
                        .owner = node};
    for (int l = 0; l < runs.levels; l++)
        range->levels[l] = (hd_range_level){.count = runs.count[l], .pitch = runs.from.pitch[l]};
    hd_range_complete(range);
    return range;
}

static int claim_range(hd_graph *graph, hd_node *node)
{
    hd_range *range = range_of(node);
    if (!range)
        return hd_no_memory();
    char label[HD_LABEL_SIZE];
    int status = range->end > range->start
                     ? 0
                     : heddle_fail(HEDDLE_BAD_ARGUMENT, "the address of the last of %zu bytes overflows",
                                   (size_t)(range->end - range->start));
    hd_lock_take(&graph->registry_lock);
    const hd_range *other = status ? NULL : hd_ranges_overlap(graph->ranges, range);
    if (other)
        status = heddle_fail(HEDDLE_BAD_ARGUMENT,
                             "the memory to register overlaps that of %s: take a slice of that, or an alias",
                             hd_store_label(graph->store, &((hd_node *)other->owner)->datum, label));
    if (!status)
        hd_ranges_insert(&graph->ranges, node->range = range);
    hd_unlock(&graph->registry_lock);
    if (status)
        free(range);
    return status;
}

int hd_graph_register(hd_graph *graph, hd_shard *owner, const hd_registration *what, hd_node **node)
{
    int status = add_node(graph, owner, NULL, what, node);
    if (!status && what->home >= 0 && (*node)->datum.bytes && !what->is_alias &&
        (status = claim_range(graph, *node)))
        hd_destroy_node(graph, *node);
    return status;
}

void hd_history_free(hd_graph *graph, const hd_node *node, hd_history *history)
{
    hd_reduction *reduction = history->reduction;
    for (size_t i = 1; reduction && i < reduction->partials.count; i++)
        hd_destroy_node(graph, reduction->partials.at[i]);
    if (reduction)
        free(reduction->partials.at);
    free(reduction);
    free(history->group.at);
    free(history->loose.at);
    free(history->before.at);
    if (history->overlaps && !node->datum.parent) {
        hd_box_set_free(&history->overlaps->used);
        hd_box_set_free(&history->overlaps->gaps);
        free(history->overlaps);
    }
}

static void destroy_slices(hd_graph *graph, hd_node *root)
{
    HD_EACH_SLICE (slice, root)
        hd_destroy_node(graph, slice);
    free(root->slices);
    root->slices = NULL;
    root->bucket_count = root->slice_count = 0;
    hd_box_set_free(&root->versioned);
}

void hd_destroy_node(hd_graph *graph, hd_node *node)
{
    if (node->slices)
        destroy_slices(graph, node);
    if (node->charged_to) { /* at the stop */
        hd_extras left = hd_no_extras;
        hd_discharge_temporary(graph, node, SIZE_MAX, &left);
        hd_leave_memory_window(&graph->temporaries, &left, NULL);
    }
    hd_history_free(graph, node, &node->history);
    hd_store_remove(graph->store, &node->datum);
    give_node(graph, node);
}

void hd_graph_remove(hd_graph *graph, const hd_task *task)
{
    hd_destroy_node(graph, hd_node_of(task->slots[0].as.datum));
}
