/* What must hold of the graph. Builds that are not about speed check it as they go. */
#include "graph/internal.h"

#include <assert.h>

#ifdef NDEBUG
#define require(condition) (void)(condition)
#else
#define require(condition) assert(condition)
#endif

void hd_check_new_task(hd_task *task, size_t most_edges)
{
    require(task->edge_count <= most_edges);
    for (hd_edge *edge = hd_task_edges(task); edge < hd_task_edges(task) + task->edge_count; edge++) {
        const hd_task *from = (hd_task *)(hd_load(edge->from, relaxed) & ~(uintptr_t)HD_TAGS);
        require(edge->to == task && from != task);
    }
    /* A removal may free its nodes from now on, so they must be closed already. */
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (hd_task_role(task) == HD_REMOVE)
            require(hd_load(hd_node_of(slot->as.datum)->closing, relaxed));
}

/* Tasks may end meanwhile, but the lock keeps their slots and edges from reuse. */
void hd_check_shard(const hd_graph *graph, hd_shard *shard)
{
    require(hd_is_locked(&shard->lock));
    for (uint32_t slot = 0; slot < hd_table_capacity(&shard->tasks); slot++) {
        hd_task *task = hd_table_at(&shard->tasks, slot);
        uintptr_t successors = hd_load(task->successors, acquire);
        if (!successors)
            continue;
        uint64_t serial = hd_task_serial(task), later = shard->next_serial;
        require(shard->ended_through < serial && serial < later);
        /* Another shard may reuse its edges at any time. */
        bool has_only_own_edges = graph->shard_count == 1 || !hd_load(shard->visits, acquire);
        /* The list is newest first with no task twice, so there is no cycle. None may run before it. */
        for (hd_edge *edge = has_only_own_edges ? hd_first_edge(successors) : NULL; edge; edge = edge->next) {
            require(serial < hd_task_serial(edge->to) && hd_task_serial(edge->to) < later);
            later = hd_task_serial(edge->to);
            bool waits = hd_load(edge->to->pending, acquire) != 0 && hd_load(edge->to->successors, acquire);
            require(waits || !hd_load(task->successors, acquire));
        }
    }
}
