/* Adds the tasks and edges that inference makes to a memo. */
#include "graph/internal.h"

void hd_memo_note_step(hd_memo *memo, const hd_draft *draft, const hd_task *task)
{
    memo->complete &= hd_array_reserve(memo->steps, 1) && hd_array_reserve(memo->slots, draft->count);
    if (!memo->complete)
        return;
    memo->steps.at[memo->steps.count++] = (hd_step){.serial = hd_task_serial(task),
                                                    .codelet = draft->codelet,
                                                    .extras = draft->extras ? *draft->extras : hd_no_extras,
                                                    .has_extras = draft->extras,
                                                    .role = (uint8_t)draft->role,
                                                    .kinds = task->kinds,
                                                    .flags = task->flags & (HD_IRREGULAR | HD_WATCHED),
                                                    .priority = draft->priority,
                                                    .first_slot = memo->slots.count,
                                                    .slot_count = draft->count,
                                                    .first_edge = memo->edges.count,
                                                    .copied_bytes = draft->copied_bytes};
    for (uint32_t i = 0; i < draft->count; i++)
        memo->slots.at[memo->slots.count++] = draft->slots[i];
}

static int compare_serials(const void *serial, const void *step)
{
    uint64_t a = *(const uint64_t *)serial, b = ((const hd_step *)step)->serial;
    return (a > b) - (a < b);
}

void hd_memo_note_edge(hd_memo *memo, uint64_t predecessor)
{
    const hd_step *step = memo->complete ? bsearch(&predecessor, memo->steps.at, memo->steps.count,
                                                   sizeof *step, compare_serials)
                                         : NULL;
    if (!step || !(memo->complete &= hd_array_reserve(memo->edges, 1)))
        return;
    memo->edges.at[memo->edges.count++] = (size_t)(step - memo->steps.at);
    memo->steps.at[memo->steps.count - 1].edge_count++;
}
