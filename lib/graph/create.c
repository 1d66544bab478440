/* Creates a task together with its effect on values: those that it makes, frees, or has to be given first. */
#include "graph/internal.h"

static bool is_made_by(const hd_slot *slot)
{
    return (slot->mode & (HD_READ | HD_CHANGES)) == HD_WRITE && slot->as.datum->home < 0;
}

/* If the task is refused, what it would have written is poisoned, which counts as a value. */
static void count_refused(hd_submitter *by, size_t bytes)
{
    hd_task stand_in = {.role = HD_SETTLE};
    if (bytes)
        hd_enter_memory_window(by, &stand_in, bytes);
}

int hd_create_with_values(hd_submitter *by, hd_draft *draft)
{
    hd_slot *end = draft->slots + draft->count;
    hd_extras freeing = hd_no_extras;
    for (hd_slot *slot = draft->slots; slot < end; slot++)
        if (is_made_by(slot))
            draft->made_bytes += hd_charge_temporary(by, hd_node_of(slot->as.datum),
                                                     hd_value_of(by, hd_node_of(slot->as.datum)).missing);
    hd_node *dropped =
        draft->count && draft->slots->mode & HD_DROP ? hd_node_of(draft->slots->as.datum) : NULL;
    if (dropped && hd_is_own(by, dropped) && hd_root_of(dropped)->charged_to) {
        freeing = *draft->extras;
        hd_discharge_temporary(by->graph, dropped, dropped->datum.bytes - hd_value_of(by, dropped).missing,
                               &freeing);
        draft->extras = by->memo ? draft->extras : &freeing; /* a replay of the step would free it again */
    }
    int status = hd_create(by, draft);
    if (status || by->memo)
        hd_leave_memory_window(&by->graph->temporaries, &freeing, NULL);
    if (status) {
        count_refused(by, draft->made_bytes);
        return status;
    }
    for (hd_slot *slot = draft->slots; slot < end; slot++)
        if (slot->mode & HD_CHANGES)
            hd_apply_access(by, slot);
    return 0;
}

static int write_first_value(hd_submitter *by, hd_node *node, const heddle_codelet *codelet)
{
    hd_slot slot = {.as.datum = &node->datum, .type = HEDDLE_ARG_WRITE, .mode = HD_WRITE};
    hd_extras extras = hd_no_extras;
    extras.may_resize = hd_is_resizable(&node->datum.shape);
    hd_note_change(by, node);
    int status = hd_create_with_values(
        by, &(hd_draft){.codelet = codelet,
                        .slots = &slot,
                        .count = 1,
                        .role = codelet->flags & HEDDLE_PROMPT ? HD_PROMPT : hd_role_of_body(by),
                        .extras = &extras,
                        .flags = extras.may_resize ? HD_WATCHED | HD_NEEDS_CLAIM : 0});
    return status ? hd_fail_within(status, "the codelet '%s' that initialises it", codelet->name) : 0;
}

int hd_initialise(hd_submitter *by, hd_node *node)
{
    hd_node *root = hd_root_of(node), *slice;
    if (!hd_is_own(by, node) || !root->initialiser)
        return 0;
    hd_value value = hd_value_of(by, node);
    if (!value.any_defined && hd_is_exact(&node->datum))
        return write_first_value(by, node, root->initialiser);
    int status = 0;
    for (hd_box gap; !status && hd_find_gap(by, node, &gap);)
        if (!(status = hd_slice_at_box(by, root, &gap, &slice)))
            status = write_first_value(by, slice, root->initialiser);
    return status;
}
