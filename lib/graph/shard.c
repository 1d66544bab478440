#include "graph/internal.h"

#include <sched.h>

enum { SERIAL_BLOCK = 1024 };

void hd_renew_serials(hd_graph *graph, hd_shard *shard)
{
    assert(hd_is_locked(&shard->lock));
    uint64_t visits;
    for (int tries = 0; (visits = hd_load(shard->visits, seq_cst)) % HD_VISIT; tries++)
        if (tries < 100)
            hd_relax();
        else
            sched_yield();
    shard->visits_seen = visits;
    /* If nobody has taken a block since, the rest of this one will do, and a lone submitter leaves no gaps.
     */
    if (shard->next_serial <= shard->last_serial && hd_load(graph->serials, seq_cst) == shard->last_serial)
        return;
    shard->next_serial = hd_add(graph->serials, SERIAL_BLOCK, seq_cst) + 1;
    shard->last_serial = shard->next_serial + SERIAL_BLOCK - 1;
}

uint64_t hd_graph_horizon(hd_graph *graph, bool alone)
{
    if (graph->shard_count == 1)
        return hd_load(graph->shards->submitted, acquire) + hd_load(graph->shards->children, acquire);
    if (alone)
        return hd_load(graph->serials, seq_cst);
    uint64_t horizon = hd_add(graph->serials, 1, seq_cst);
    for (int i = 0; i < graph->shard_count; i++)
        hd_shard_outdate_serials(&graph->shards[i]);
    return horizon;
}

void hd_graph_lock_takeover(hd_submitter *by)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    if (by->locks >= HD_LOCKS_TAKEOVER)
        return;
    if (!hd_try_lock(&by->graph->takeover_lock)) { /* its holder may be waiting for this shard */
        hd_unlock(&by->shard->lock);
        hd_lock_take(&by->graph->takeover_lock);
        hd_lock_take(&by->shard->lock);
    }
    by->locks = HD_LOCKS_TAKEOVER;
}

void hd_graph_lock_all(hd_submitter *by)
{
    hd_graph_lock_takeover(by);
    for (int i = 0; i < by->graph->shard_count && by->locks != HD_LOCKS_ALL; i++)
        if (i != by->shard->index)
            hd_lock_take(&by->graph->shards[i].lock);
    by->locks = HD_LOCKS_ALL;
}

void hd_graph_unlock_others(hd_submitter *by)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    for (int i = 0; i < by->graph->shard_count && by->locks == HD_LOCKS_ALL; i++)
        if (i != by->shard->index)
            hd_unlock(&by->graph->shards[i].lock);
    hd_unlock(&by->graph->takeover_lock);
    by->locks = HD_LOCKS_SHARD;
}

void hd_take_over(hd_submitter *by, hd_node *node)
{
    hd_graph_lock_takeover(by);
    hd_node *root = hd_load(node->root, relaxed);
    hd_shard *owner = hd_load(root->owner, relaxed), *expected = owner;
    if (owner == by->shard)
        return;
    if (by->locks != HD_LOCKS_ALL)
        hd_lock_take(&owner->lock);
    /* The node may be a stale one that is being registered anew. */
    hd_replace(root->owner, &expected, by->shard, relaxed, relaxed);
    if (by->locks != HD_LOCKS_ALL)
        hd_unlock(&owner->lock);
    hd_shard_outdate_serials(by->shard); /* so that serials rise along every edge */
}

int hd_find_owned_slowly(hd_submitter *by, heddle_data handle, bool even_closing, hd_node **node)
{
    int status;
    while (!(status = hd_graph_find_node(by->graph, handle, even_closing, node)) && !hd_owns(by, *node))
        hd_take_over(by, *node);
    return status;
}

uint64_t hd_graph_submitted(hd_graph *graph)
{
    uint64_t submitted = 0;
    for (int i = 0; i < graph->shard_count; i++)
        submitted += hd_load(graph->shards[i].submitted, acquire);
    return submitted;
}

hd_task *hd_graph_next_alive(hd_graph *graph, hd_task_walk *walk)
{
    for (; walk->shard < graph->shard_count; walk->shard++, walk->slot = 0) {
        const hd_table *tasks = &graph->shards[walk->shard].tasks;
        while (walk->slot < hd_table_capacity(tasks)) {
            hd_task *task = hd_table_at(tasks, walk->slot++);
            if (hd_load(task->successors, acquire))
                return task;
        }
    }
    return NULL;
}

heddle_task hd_graph_handle(hd_graph *graph, const hd_task *task)
{
    hd_shard *shard = graph->shards;
    uint32_t slot;
    while (!hd_table_find(&shard->tasks, task, &slot))
        shard++;
    return hd_handle_of_slot(graph, shard, slot, hd_task_serial(task));
}

int hd_graph_find_task(hd_graph *graph, heddle_task handle, hd_task **task)
{
    *task = NULL;
    if (!handle.serial)
        return heddle_fail(HEDDLE_BAD_HANDLE, "the task handle is null");
    if (handle.runtime != graph->runtime || handle.serial > hd_load(graph->serials, relaxed) ||
        handle.slot / (unsigned)graph->shard_count >= hd_table_capacity(&hd_shard_of(graph, handle)->tasks))
        return heddle_fail(HEDDLE_BAD_HANDLE, "the task handle belongs to another runtime");
    hd_task *found = hd_ref_of(graph, handle).task;
    if (hd_load(found->successors, acquire) && hd_task_serial(found) == handle.serial)
        *task = found;
    return 0;
}
