/* Partitions and plans. A filter is run on the parent's interface, and Heddle is told where the children lie.
 */
#include "access.h"
#include "lifetime.h"
#include "order.h"

static bool lies_within(hd_sp_array *child, const hd_sp_array *parent)
{
    heddle_tensor tensor;
    size_t offset = child->ptr - parent->ptr, span = hd_sp_array_span(parent);
    child->allocsize = 0;
    return child->elemsize == parent->elemsize && hd_sp_tensor_from(child, &tensor) &&
           offset % child->elemsize == 0 && offset <= span && hd_sp_array_span(child) <= span - offset;
}

/* NULL if it was to be a slice, and cannot. */
static hd_sp_handle *make_child(hd_sp_handle *parent, struct starpu_data_filter *filter, unsigned index,
                                unsigned count, bool slices)
{
    struct starpu_data_interface_ops *ops =
        filter->get_child_ops ? filter->get_child_ops(filter, index) : parent->ops;
    if (slices && !hd_sp_is_array(ops))
        return NULL;
    hd_sp_any_array room;
    void *whole = slices ? hd_sp_make_array(&room, parent->ops->interfaceid, &parent->shape)
                         : hd_sp_interface(parent, STARPU_MAIN_RAM);
    void *part = hd_sp_zeros(STARPU_MAX(ops->interface_size, sizeof room.as));
    if (ops->init)
        ops->init(part);
    filter->filter_func(whole, part, filter, index, count);

    hd_sp_handle *child = NULL;
    hd_sp_array shape = slices ? hd_sp_read_array(part) : (hd_sp_array){0};
    bool is_slice = slices && hd_sp_array_bytes(&shape);
    if (!is_slice || lies_within(&shape, &parent->shape)) {
        if (is_slice)
            hd_sp_write_array(part, &shape);
        starpu_data_register(&child, is_slice && parent->home != HEDDLE_HOST ? -1 : STARPU_MAIN_RAM, part,
                             ops);
        child->home_node = parent->home_node;
        if ((child->is_slice = is_slice))
            child->shape = shape;
    }
    if (ops == &starpu_interface_ndim_ops) { /* their filters allocate these */
        free(STARPU_NDIM_GET_NN(part));
        free(STARPU_NDIM_GET_LDN(part));
    }
    free(part);
    return child;
}

static bool make_children(hd_sp_plan *plan, struct starpu_data_filter *filter)
{
    for (unsigned i = 0; i < plan->count; i++) {
        if ((plan->children[i] = make_child(plan->parent, filter, i, plan->count, !plan->aliased)))
            continue;
        while (i)
            hd_sp_unref(plan->children[--i]);
        return false;
    }
    return true;
}

static void adopt_children(hd_sp_plan *plan)
{
    hd_sp_handle *parent = plan->parent;
    hd_sp_lock();
    hd_sp_end_sharing(parent); /* its children's writes may take the short way */
    for (unsigned i = 0; i < plan->count; i++) {
        hd_sp_handle *child = plan->children[i];
        child->root = parent->root;
        child->plan = plan;
        child->value = parent->value;
        child->write_through = parent->write_through;
        child->reduction = (hd_sp_reduction){parent->reduction.combine,
                                             parent->reduction.initialise,
                                             parent->reduction.combine_arg,
                                             parent->reduction.initialise_arg,
                                             NULL,
                                             0,
                                             {0}};
        hd_set(child->sequential, hd_load(parent->sequential, relaxed), relaxed);
    }
    plan->next = parent->plans;
    parent->plans = plan;
    hd_add(parent->root->detours, plan->aliased, relaxed);
    parent->root->aliased_plans += plan->aliased;
    hd_sp_unlock();
}

static hd_sp_plan *make_plan(hd_sp_handle *parent, struct starpu_data_filter *filter)
{
    unsigned count = filter->get_nchildren ? filter->get_nchildren(filter, parent) : filter->nchildren;
    if (!count || !filter->filter_func)
        hd_sp_die("a filter for datum '%s' has no children or no function", hd_sp_name_of(parent));
    hd_sp_plan *plan = hd_sp_zeros(sizeof *plan + count * sizeof *plan->children);
    plan->parent = parent;
    plan->count = count;
    /* Most OpenCL codelets ignore the offset, so their children need buffers of their own. */
    plan->aliased =
        !parent->is_array || (hd_sp.kinds >> HEDDLE_OPENCL & 1 && parent->root->home <= HEDDLE_HOST);
    if (plan->aliased || !make_children(plan, filter)) {
        if (parent->home > HEDDLE_HOST)
            hd_sp_die("datum '%s' has its home on a device, so its children must be parts of it",
                      hd_sp_name_of(parent));
        if (parent->home < 0)
            hd_sp_give_home(parent);
        plan->aliased = true;
        make_children(plan, filter);
    }
    adopt_children(plan);
    return plan;
}

static void retire(void *plan, heddle_task event)
{
    hd_sp_retire_plan(plan, event);
}

static void end_plan(hd_sp_plan *plan, bool waits)
{
    for (unsigned i = 0; i < plan->count; i++)
        hd_sp_forget_ranks(plan->children[i]);
    hd_sp_barrier(plan->parent, plan, retire, waits);
}

void starpu_data_partition(starpu_data_handle_t parent, struct starpu_data_filter *filter)
{
    if (parent->partition)
        hd_sp_die("datum '%s' is already partitioned", hd_sp_name_of(parent));
    parent->partition = make_plan(parent, filter);
}

void starpu_data_unpartition(starpu_data_handle_t parent, unsigned node)
{
    hd_sp_plan *plan = parent->partition;
    (void)node;
    if (!plan)
        hd_sp_die("datum '%s' is not partitioned", hd_sp_name_of(parent));
    parent->partition = NULL;
    end_plan(plan, true);
}

int starpu_data_get_nb_children(starpu_data_handle_t parent)
{
    return parent->partition ? (int)parent->partition->count : 0;
}

starpu_data_handle_t starpu_data_get_child(starpu_data_handle_t parent, unsigned index)
{
    if (!parent->partition || index >= parent->partition->count)
        hd_sp_die("datum '%s' has no child %u", hd_sp_name_of(parent), index);
    return parent->partition->children[index];
}

starpu_data_handle_t starpu_data_vget_sub_data(starpu_data_handle_t root, unsigned depth, va_list indices)
{
    while (depth--)
        root = starpu_data_get_child(root, va_arg(indices, unsigned));
    return root;
}

starpu_data_handle_t starpu_data_get_sub_data(starpu_data_handle_t root, unsigned depth, ...)
{
    va_list indices;
    va_start(indices, depth);
    root = starpu_data_vget_sub_data(root, depth, indices);
    va_end(indices);
    return root;
}

static void partition_leaves(hd_sp_handle *handle, struct starpu_data_filter *filter)
{
    if (!handle->partition)
        starpu_data_partition(handle, filter);
    else
        for (unsigned i = 0; i < handle->partition->count; i++)
            partition_leaves(handle->partition->children[i], filter);
}

void starpu_data_vmap_filters(starpu_data_handle_t root, unsigned count, va_list filters)
{
    while (count--)
        partition_leaves(root, va_arg(filters, struct starpu_data_filter *));
}

void starpu_data_map_filters(starpu_data_handle_t root, unsigned count, ...)
{
    va_list filters;
    va_start(filters, count);
    starpu_data_vmap_filters(root, count, filters);
    va_end(filters);
}

void starpu_data_map_filters_parray(starpu_data_handle_t root, int count, struct starpu_data_filter **filters)
{
    for (int i = 0; i < count; i++)
        partition_leaves(root, filters[i]);
}

void starpu_data_map_filters_array(starpu_data_handle_t root, int count, struct starpu_data_filter *filters)
{
    for (int i = 0; i < count; i++)
        partition_leaves(root, &filters[i]);
}

void starpu_data_partition_plan(starpu_data_handle_t parent, struct starpu_data_filter *filter,
                                starpu_data_handle_t *children)
{
    hd_sp_plan *plan = make_plan(parent, filter);
    memcpy(children, plan->children, plan->count * sizeof *children);
}

static hd_sp_plan *plan_of(hd_sp_handle *parent, unsigned count, hd_sp_handle **children)
{
    if (!count || hd_sp_parent(children[0]) != parent)
        hd_sp_die("these are not the children of a plan of datum '%s'", hd_sp_name_of(parent));
    return children[0]->plan;
}

void starpu_data_partition_clean(starpu_data_handle_t parent, unsigned count, starpu_data_handle_t *children)
{
    end_plan(plan_of(parent, count, children), false);
}

void starpu_data_partition_clean_node(starpu_data_handle_t parent, unsigned count,
                                      starpu_data_handle_t *children, int node)
{
    (void)node;
    starpu_data_partition_clean(parent, count, children);
}

void starpu_data_unpartition_submit(starpu_data_handle_t parent, unsigned count,
                                    starpu_data_handle_t *children, int node)
{
    plan_of(parent, count, children);
    if (node == STARPU_MAIN_RAM)
        starpu_data_wont_use(parent);
    else if (node > 0)
        starpu_data_prefetch_on_node(parent, (unsigned)node, 1);
}

void starpu_data_unpartition_readonly_submit(starpu_data_handle_t parent, unsigned count,
                                             starpu_data_handle_t *children, int node)
    __attribute__((alias("starpu_data_unpartition_submit")));

typedef struct gathering {
    hd_sp_handle *parent;
    void (*callback)(void *), *arg;
} gathering;

static void gathered(int status, void *user)
{
    gathering *g = user;
    hd_sp_check_outcome(status, "an unpartitioning");
    hd_sp_call_back(g->callback, g->arg, NULL);
    free(g);
}

static void gather(void *user)
{
    gathering *g = memcpy(hd_sp_resize(NULL, sizeof *g), user, sizeof *g);
    hd_sp_after_tasks(g->parent, gathered, g);
}

/* With no sequential consistency, the program has seen to it that the children's tasks have ended. */
void starpu_data_unpartition_submit_sequential_consistency_cb(starpu_data_handle_t parent, unsigned count,
                                                              starpu_data_handle_t *children, int node,
                                                              int sequential, void (*callback)(void *),
                                                              void *arg)
{
    plan_of(parent, count, children);
    (void)node;
    hd_sp_in_order(hd_sp_use_of(parent, STARPU_RW, sequential), gather, &(gathering){parent, callback, arg},
                   sizeof(gathering));
}

void starpu_data_unpartition_submit_sequential_consistency(starpu_data_handle_t parent, unsigned count,
                                                           starpu_data_handle_t *children, int node,
                                                           int sequential)
{
    if (sequential)
        starpu_data_unpartition_submit(parent, count, children, node);
}
