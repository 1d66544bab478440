/* Part of <starpu.h>: partitions and their filters. */

struct starpu_data_filter;
typedef void heddle_starpu_filter(void *parent, void *child, struct starpu_data_filter *filter,
                                  unsigned index, unsigned count);
typedef struct starpu_data_interface_ops *heddle_starpu_child_ops(struct starpu_data_filter *filter,
                                                                  unsigned index);

struct starpu_data_filter {
    heddle_starpu_filter *filter_func;
    unsigned nchildren;
    unsigned (*get_nchildren)(struct starpu_data_filter *filter, starpu_data_handle_t parent);
    heddle_starpu_child_ops *get_child_ops;
    unsigned filter_arg;
    void *filter_arg_ptr;
};

void starpu_data_partition(starpu_data_handle_t parent, struct starpu_data_filter *filter);
void starpu_data_unpartition(starpu_data_handle_t parent, unsigned node);
int starpu_data_get_nb_children(starpu_data_handle_t parent);
starpu_data_handle_t starpu_data_get_child(starpu_data_handle_t parent, unsigned index);
starpu_data_handle_t starpu_data_get_sub_data(starpu_data_handle_t root, unsigned depth, ...);
starpu_data_handle_t starpu_data_vget_sub_data(starpu_data_handle_t root, unsigned depth, va_list indices);
void starpu_data_map_filters(starpu_data_handle_t root, unsigned count, ...);
void starpu_data_vmap_filters(starpu_data_handle_t root, unsigned count, va_list filters);
void starpu_data_map_filters_parray(starpu_data_handle_t root, int count,
                                    struct starpu_data_filter **filters);
void starpu_data_map_filters_array(starpu_data_handle_t root, int count, struct starpu_data_filter *filters);

void starpu_data_partition_plan(starpu_data_handle_t parent, struct starpu_data_filter *filter,
                                starpu_data_handle_t *children);
void starpu_data_partition_clean(starpu_data_handle_t parent, unsigned count, starpu_data_handle_t *children);
void starpu_data_partition_clean_node(starpu_data_handle_t parent, unsigned count,
                                      starpu_data_handle_t *children, int node);
void starpu_data_unpartition_submit(starpu_data_handle_t parent, unsigned count,
                                    starpu_data_handle_t *children, int node);
void starpu_data_unpartition_readonly_submit(starpu_data_handle_t parent, unsigned count,
                                             starpu_data_handle_t *children, int node);
void starpu_data_unpartition_submit_sequential_consistency(starpu_data_handle_t parent, unsigned count,
                                                           starpu_data_handle_t *children, int node,
                                                           int sequential);
void starpu_data_unpartition_submit_sequential_consistency_cb(starpu_data_handle_t parent, unsigned count,
                                                              starpu_data_handle_t *children, int node,
                                                              int sequential, void (*callback)(void *),
                                                              void *arg);

/* Tasks may name a parent and the children of any of its plans in any order, so these are only hints. */
void starpu_data_partition_submit(starpu_data_handle_t parent, unsigned count,
                                  starpu_data_handle_t *children);
void starpu_data_partition_readonly_submit(starpu_data_handle_t parent, unsigned count,
                                           starpu_data_handle_t *children);
void starpu_data_partition_readwrite_upgrade_submit(starpu_data_handle_t parent, unsigned count,
                                                    starpu_data_handle_t *children);
void starpu_data_partition_readonly_downgrade_submit(starpu_data_handle_t parent, unsigned count,
                                                     starpu_data_handle_t *children);
void starpu_data_partition_submit_sequential_consistency(starpu_data_handle_t parent, unsigned count,
                                                         starpu_data_handle_t *children, int sequential);
void starpu_data_partition_readonly_submit_sequential_consistency(starpu_data_handle_t parent, unsigned count,
                                                                  starpu_data_handle_t *children,
                                                                  int sequential);

heddle_starpu_filter starpu_vector_filter_block, starpu_vector_filter_block_shadow, starpu_vector_filter_list,
    starpu_vector_filter_list_long, starpu_vector_filter_divide_in_2, starpu_vector_filter_pick_variable;
heddle_starpu_filter starpu_matrix_filter_block, starpu_matrix_filter_block_shadow,
    starpu_matrix_filter_vertical_block, starpu_matrix_filter_vertical_block_shadow,
    starpu_matrix_filter_pick_vector_y, starpu_matrix_filter_pick_variable;
heddle_starpu_filter starpu_block_filter_block, starpu_block_filter_block_shadow,
    starpu_block_filter_vertical_block, starpu_block_filter_vertical_block_shadow,
    starpu_block_filter_depth_block, starpu_block_filter_depth_block_shadow,
    starpu_block_filter_pick_matrix_y, starpu_block_filter_pick_matrix_z, starpu_block_filter_pick_variable;
heddle_starpu_filter starpu_tensor_filter_block, starpu_tensor_filter_block_shadow,
    starpu_tensor_filter_vertical_block, starpu_tensor_filter_vertical_block_shadow,
    starpu_tensor_filter_depth_block, starpu_tensor_filter_depth_block_shadow,
    starpu_tensor_filter_time_block, starpu_tensor_filter_time_block_shadow,
    starpu_tensor_filter_pick_block_y, starpu_tensor_filter_pick_block_z, starpu_tensor_filter_pick_block_t,
    starpu_tensor_filter_pick_variable;
heddle_starpu_filter starpu_ndim_filter_block, starpu_ndim_filter_block_shadow, starpu_ndim_filter_to_tensor,
    starpu_ndim_filter_to_block, starpu_ndim_filter_to_matrix, starpu_ndim_filter_to_vector,
    starpu_ndim_filter_to_variable, starpu_ndim_filter_pick_ndim, starpu_ndim_filter_5d_pick_tensor,
    starpu_ndim_filter_4d_pick_block, starpu_ndim_filter_3d_pick_matrix, starpu_ndim_filter_2d_pick_vector,
    starpu_ndim_filter_1d_pick_variable, starpu_ndim_filter_pick_variable;
heddle_starpu_filter starpu_csr_filter_vertical_block;
heddle_starpu_filter starpu_bcsr_filter_vertical_block, starpu_bcsr_filter_canonical_block;

heddle_starpu_child_ops starpu_vector_filter_pick_variable_child_ops;
heddle_starpu_child_ops starpu_matrix_filter_pick_vector_child_ops,
    starpu_matrix_filter_pick_variable_child_ops;
heddle_starpu_child_ops starpu_block_filter_pick_matrix_child_ops,
    starpu_block_filter_pick_variable_child_ops;
heddle_starpu_child_ops starpu_tensor_filter_pick_block_child_ops,
    starpu_tensor_filter_pick_variable_child_ops;
heddle_starpu_child_ops starpu_ndim_filter_pick_tensor_child_ops, starpu_ndim_filter_pick_block_child_ops,
    starpu_ndim_filter_pick_matrix_child_ops, starpu_ndim_filter_pick_vector_child_ops,
    starpu_ndim_filter_pick_variable_child_ops, starpu_ndim_filter_to_tensor_child_ops,
    starpu_ndim_filter_to_block_child_ops, starpu_ndim_filter_to_matrix_child_ops,
    starpu_ndim_filter_to_vector_child_ops, starpu_ndim_filter_to_variable_child_ops;
heddle_starpu_child_ops starpu_bcsr_filter_canonical_block_child_ops;

unsigned starpu_bcsr_filter_canonical_block_get_nchildren(struct starpu_data_filter *filter,
                                                          starpu_data_handle_t parent);
void starpu_filter_nparts_compute_chunk_size_and_offset(unsigned length, unsigned count, size_t elemsize,
                                                        unsigned index, unsigned stride,
                                                        unsigned *part_length, size_t *offset);
