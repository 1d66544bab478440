/* A reduction deals its contributions out to a few partial results, and combines those as a tree. */
#include "graph/internal.h"

static int run_on(hd_submitter *by, const heddle_codelet *codelet, hd_slot *slots, uint32_t count)
{
    hd_draft draft = {.codelet = codelet, .slots = slots, .count = count, .role = hd_role_of_body(by)};
    int status = hd_create(by, &draft);
    return status ? hd_fail_within(status, "the reduction's codelet '%s'", codelet->name) : 0;
}

static int clear(hd_submitter *by, const hd_reduction *reduction, hd_node *node)
{
    hd_slot slot = {.as.datum = &node->datum, .type = HEDDLE_ARG_WRITE, .mode = HD_WRITE};
    return run_on(by, reduction->identity, &slot, 1);
}

static int combine_partials(hd_submitter *by, const hd_reduction *reduction)
{
    enum { WORTH_DISCARDING = 4096 };
    hd_node *const *partials = reduction->partials.at;
    size_t width = by->graph->reduction_width;
    size_t used = reduction->contributions < width ? reduction->contributions : width;
    /* A parent's end frees its children's partial results, and cannot wait for one that is being evicted. */
    bool discards = partials[0]->datum.bytes >= WORTH_DISCARDING || !hd_is_own(by, partials[0]);
    int status = 0;
    for (size_t step = 1; step < used; step *= 2)
        for (size_t i = 0; i + step < used && !status; i += 2 * step) {
            hd_slot pair[] = {hd_access(partials[i], HD_READ | HD_WRITE),
                              hd_access(partials[i + step], HD_READ)};
            status = run_on(by, reduction->combine, pair, 2);
            if (!status && discards)
                status = hd_create_internal(by, HD_SETTLE, "a discard",
                                            (hd_slot[]){hd_access(partials[i + step], HD_DROP)}, 1, NULL);
        }
    return status;
}

int hd_fold_reduction(hd_submitter *by, hd_node *node)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_reduction *reduction = hd_history_of(by, node)->reduction;
    if (!reduction || !reduction->open)
        return 0;
    int status = combine_partials(by, reduction);
    reduction->contributions = 0;
    if (status)
        hd_poison(by, node);
    return status;
}

static int close_one(hd_submitter *by, hd_node *node)
{
    hd_reduction *reduction = hd_history_of(by, node)->reduction;
    if (!reduction || !reduction->open)
        return 0;
    int status = hd_fold_reduction(by, node);
    reduction->open = false;
    hd_subtract(by->graph->open_reductions, 1, relaxed);
    return status;
}

/* An access that need not look at the others has met no reduction, since beginning one alerts them. */
static int each_overlap(hd_submitter *by, hd_node *node, int (*act)(hd_submitter *, hd_node *))
{
    const hd_history *history = hd_history_of(by, node);
    int status = 0;
    for (hd_node *other = NULL;
         history->overlaps && !history->clear && !status && (other = hd_next_overlap(by, node, other));)
        status = act(by, other);
    return status;
}

int hd_fold_reductions(hd_submitter *by, hd_node *node)
{
    if (!hd_load(by->graph->open_reductions, relaxed))
        return 0;
    int status = each_overlap(by, node, hd_fold_reduction);
    return status ? status : hd_fold_reduction(by, node);
}

int hd_close_reductions(hd_submitter *by, hd_node *node, bool keep_own)
{
    if (!hd_load(by->graph->open_reductions, relaxed))
        return 0;
    int status = each_overlap(by, node, close_one);
    return status || keep_own ? status : close_one(by, node);
}

static int add_partial(hd_submitter *by, hd_node *node, hd_reduction *reduction)
{
    const hd_datum *datum = &node->datum;
    hd_node *partial;
    if (!hd_array_reserve(reduction->partials, 1))
        return hd_no_memory();
    hd_registration like = {.shape = datum->shape,
                            .layout = datum->layout,
                            .home = -1,
                            .creator = by->body ? hd_task_serial(by->body->parent) : 0};
    heddle_tensor dense = hd_shape_tensor(&datum->shape, HD_IN_OWN_BLOCK);
    dense.offset = 0;
    int status = datum->layout ? 0 : hd_shape_of_tensor(&like.shape, &dense);
    if (status || (status = hd_graph_register(by->graph, by->shard, &like, &partial)))
        return status;
    partial->reduces = node;
    partial->history.defined = true;
    reduction->partials.at[reduction->partials.count++] = partial;
    return 0;
}

int hd_next_partial(hd_submitter *by, hd_node *node, hd_node **partial)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_reduction *reduction = hd_history_of(by, node)->reduction;
    size_t index = reduction->contributions % by->graph->reduction_width;
    int status = index == reduction->partials.count ? add_partial(by, node, reduction) : 0;
    if (status)
        return status;
    *partial = reduction->partials.at[index];
    if (index && index == reduction->contributions && (status = clear(by, reduction, *partial)))
        return status;
    reduction->contributions++;
    if (node->datum.home >= 0 && hd_is_own(by, node))
        hd_lend(by, node);
    return 0;
}

static int begin(hd_submitter *by, hd_node *node, bool accumulate, const heddle_codelet *identity,
                 const heddle_codelet *combine)
{
    hd_history *history = hd_history_of(by, node);
    if (hd_check_codelet(identity) || hd_check_codelet(combine))
        return hd_fail_within(HEDDLE_BAD_ARGUMENT, "it needs two codelets");
    if (node->datum.layout && !node->datum.layout->create)
        return heddle_fail(HEDDLE_UNSUPPORTED, "its layout has no `create` to make partial results with");
    if (hd_is_resizable(&node->datum.shape))
        return heddle_fail(HEDDLE_UNSUPPORTED, "a resizable array cannot be reduced into");
    int status = hd_close_reductions(by, node, false);
    if (status || (accumulate && (status = hd_initialise(by, node))))
        return status;
    if (accumulate && !hd_is_readable(node, hd_value_of(by, node)))
        return heddle_fail(HEDDLE_NO_VALUE,
                           "it accumulates, but the datum was never written, or was discarded");
    if (!history->reduction && !(history->reduction = calloc(1, sizeof *history->reduction)))
        return hd_no_memory();
    hd_reduction *reduction = history->reduction;
    history->never_plain = true;
    history->plain = 0;
    if (!reduction->partials.count) {
        if (!hd_array_reserve(reduction->partials, 1))
            return hd_no_memory();
        reduction->partials.at[reduction->partials.count++] = node;
    }
    reduction->identity = identity;
    reduction->combine = combine;
    reduction->contributions = 0;
    if (!accumulate && (status = clear(by, reduction, node)))
        return status;
    if (!accumulate)
        hd_apply_access(by, (hd_slot[]){hd_access(node, HD_WRITE)});
    if ((status = hd_alert_overlaps(by, node)))
        return status;
    reduction->open = true;
    hd_add(by->graph->open_reductions, 1, relaxed);
    return 0;
}

int hd_graph_begin_reduction(hd_submitter *by, heddle_data data, bool accumulate,
                             const heddle_codelet *identity, const heddle_codelet *combine)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_SHARD));
    hd_node *node;
    char label[HD_LABEL_SIZE];
    int status = hd_resolve(by, data, &node);
    if (status)
        return status;
    hd_note_change(by, node);
    if (!(hd_history_of(by, node)->allowed & HD_WRITE))
        status = heddle_fail(HEDDLE_BAD_ARGUMENT, "the parent only reads it");
    else if ((status = begin(by, node, accumulate, identity, combine)))
        hd_poison(by, node);
    return status ? hd_fail_within(status, "the reduction into %s was refused",
                                   hd_store_label(by->graph->store, &node->datum, label))
                  : 0;
}
