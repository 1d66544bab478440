/* One description for StarPU's six dense interfaces, which differ only in how many dimensions they name. */
#ifndef HD_SP_ARRAYS_H
#define HD_SP_ARRAYS_H

#include "layer.h"

typedef struct hd_sp_array {
    uintptr_t ptr, dev_handle; /* these three as in the interfaces */
    size_t offset;
    size_t elemsize, allocsize; /* the latter is 0 unless it has room to grow */
    uint32_t dims, slice_base;
    uint32_t n[HEDDLE_MAX_DIMS], ld[HEDDLE_MAX_DIMS]; /* extents and strides, in elements */
} hd_sp_array;

/* Room for any of the interfaces, and for what an n-dimensional one points to. */
typedef struct hd_sp_any_array {
    union {
        enum starpu_data_interface_id id;
        struct starpu_variable_interface variable;
        struct starpu_vector_interface vector;
        struct starpu_matrix_interface matrix;
        struct starpu_block_interface block;
        struct starpu_tensor_interface tensor;
        struct starpu_ndim_interface ndim;
    } as;
    uint32_t nn[HEDDLE_MAX_DIMS], ldn[HEDDLE_MAX_DIMS];
} hd_sp_any_array;

bool hd_sp_is_array(const struct starpu_data_interface_ops *ops);

/* These go by the interface's `id`. The second writes through an n-dimensional one's pointers. */
hd_sp_array hd_sp_read_array(const void *interface);
void hd_sp_write_array(void *interface, const hd_sp_array *array);
/* Gives the interface, which is in `room`. */
void *hd_sp_make_array(hd_sp_any_array *room, enum starpu_data_interface_id id, const hd_sp_array *array);

size_t hd_sp_array_bytes(const hd_sp_array *array);
/* From its first byte to past its last. */
size_t hd_sp_array_span(const hd_sp_array *array);
/* The same shape, dense and with no memory. */
hd_sp_array hd_sp_dense(hd_sp_array array);
void hd_sp_advance(hd_sp_array *array, size_t bytes);

/* False if Heddle's arrays cannot describe it: it is empty, may grow, or overlaps itself. */
bool hd_sp_tensor_from(const hd_sp_array *array, heddle_tensor *tensor);
/* Gives an array the address and strides of a replica. */
void hd_sp_locate(hd_sp_array *array, const heddle_tensor *replica);

#endif
