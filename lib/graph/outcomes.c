/* Remembers which tasks did not succeed, so that an explicit edge means the same however late it is made. */
#include "graph/graph.h"

#include <assert.h>

enum { PAGE_TASKS = 1 << 14, TASKS_PER_BYTE = 4 };

static const int outcomes[] = {0, HEDDLE_FAILED, HEDDLE_SKIPPED, HEDDLE_CANCELLED};

static uint8_t *page_for(hd_graph *graph, size_t page)
{
    assert(hd_is_locked(&graph->registry_lock));
    while (graph->outcomes.count <= page) {
        if (!hd_array_reserve(graph->outcomes, 1))
            return NULL;
        graph->outcomes.at[graph->outcomes.count++] = NULL;
    }
    if (!graph->outcomes.at[page])
        graph->outcomes.at[page] = calloc(PAGE_TASKS / TASKS_PER_BYTE, 1);
    return graph->outcomes.at[page];
}

void hd_graph_note_outcome(hd_graph *graph, uint64_t serial, int status)
{
    unsigned code = status == HEDDLE_CANCELLED ? 3 : status == HEDDLE_SKIPPED ? 2 : 1;
    hd_lock_take(&graph->registry_lock);
    uint8_t *page = page_for(graph, serial / PAGE_TASKS);
    if (page)
        page[serial % PAGE_TASKS / TASKS_PER_BYTE] |= (uint8_t)(code << serial % TASKS_PER_BYTE * 2);
    else if (serial > graph->outcomes_lost_below)
        graph->outcomes_lost_below = serial;
    hd_unlock(&graph->registry_lock);
}

int hd_graph_outcome(hd_graph *graph, uint64_t serial)
{
    hd_lock_take(&graph->registry_lock);
    const uint8_t *page =
        serial / PAGE_TASKS < graph->outcomes.count ? graph->outcomes.at[serial / PAGE_TASKS] : NULL;
    int outcome =
        page ? outcomes[page[serial % PAGE_TASKS / TASKS_PER_BYTE] >> serial % TASKS_PER_BYTE * 2 & 3] : 0;
    if (!outcome && serial <= graph->outcomes_lost_below)
        outcome = HEDDLE_FAILED;
    hd_unlock(&graph->registry_lock);
    return outcome;
}
