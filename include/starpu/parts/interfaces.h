/* Part of <starpu.h>: the standard data interfaces. */

extern struct starpu_data_interface_ops starpu_interface_variable_ops, starpu_interface_vector_ops,
    starpu_interface_matrix_ops, starpu_interface_block_ops, starpu_interface_tensor_ops,
    starpu_interface_ndim_ops, starpu_interface_void_ops, starpu_interface_csr_ops, starpu_interface_bcsr_ops,
    starpu_interface_coo_ops;

#define HEDDLE_STARPU_FIELD(kind, interface, field) (((struct starpu_##kind##_interface *)(interface))->field)

void starpu_void_data_register(starpu_data_handle_t *handle);

/* Dense arrays. In OpenCL memory `ptr` is 0, and the first element is `offset` bytes into `dev_handle`. */

struct starpu_variable_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr, dev_handle;
    size_t offset;
    size_t elemsize;
};
void starpu_variable_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                                   size_t elemsize);
void starpu_variable_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                  uintptr_t dev_handle, size_t offset);
uintptr_t starpu_variable_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_variable_get_elemsize(starpu_data_handle_t handle);
#define STARPU_VARIABLE_GET_PTR(i) HEDDLE_STARPU_FIELD(variable, i, ptr)
#define STARPU_VARIABLE_GET_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(variable, i, dev_handle)
#define STARPU_VARIABLE_GET_OFFSET(i) HEDDLE_STARPU_FIELD(variable, i, offset)
#define STARPU_VARIABLE_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(variable, i, elemsize)

struct starpu_vector_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr, dev_handle;
    size_t offset;
    uint32_t nx;
    size_t elemsize;
    uint32_t slice_base;
    size_t allocsize;
};
void starpu_vector_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t nx,
                                 size_t elemsize);
void starpu_vector_data_register_allocsize(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                                           uint32_t nx, size_t elemsize, size_t allocsize);
void starpu_vector_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                uintptr_t dev_handle, size_t offset);
uint32_t starpu_vector_get_nx(starpu_data_handle_t handle);
size_t starpu_vector_get_allocsize(starpu_data_handle_t handle);
uintptr_t starpu_vector_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_vector_get_elemsize(starpu_data_handle_t handle);
#define STARPU_VECTOR_GET_PTR(i) HEDDLE_STARPU_FIELD(vector, i, ptr)
#define STARPU_VECTOR_GET_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(vector, i, dev_handle)
#define STARPU_VECTOR_GET_OFFSET(i) HEDDLE_STARPU_FIELD(vector, i, offset)
#define STARPU_VECTOR_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(vector, i, elemsize)
#define STARPU_VECTOR_GET_NX(i) HEDDLE_STARPU_FIELD(vector, i, nx)
#define STARPU_VECTOR_GET_ALLOCSIZE(i) HEDDLE_STARPU_FIELD(vector, i, allocsize)
#define STARPU_VECTOR_GET_SLICE_BASE(i) HEDDLE_STARPU_FIELD(vector, i, slice_base)
#define STARPU_VECTOR_SET_NX(i, value) ((void)(STARPU_VECTOR_GET_NX(i) = (value)))

struct starpu_matrix_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr, dev_handle;
    size_t offset;
    uint32_t nx, ny, ld;
    size_t elemsize, allocsize;
};
void starpu_matrix_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t ld,
                                 uint32_t nx, uint32_t ny, size_t elemsize);
void starpu_matrix_data_register_allocsize(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                                           uint32_t ld, uint32_t nx, uint32_t ny, size_t elemsize,
                                           size_t allocsize);
void starpu_matrix_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                uintptr_t dev_handle, size_t offset, uint32_t ld);
uint32_t starpu_matrix_get_nx(starpu_data_handle_t handle);
uint32_t starpu_matrix_get_ny(starpu_data_handle_t handle);
uint32_t starpu_matrix_get_local_ld(starpu_data_handle_t handle);
size_t starpu_matrix_get_allocsize(starpu_data_handle_t handle);
uintptr_t starpu_matrix_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_matrix_get_elemsize(starpu_data_handle_t handle);
#define STARPU_MATRIX_GET_PTR(i) HEDDLE_STARPU_FIELD(matrix, i, ptr)
#define STARPU_MATRIX_GET_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(matrix, i, dev_handle)
#define STARPU_MATRIX_GET_OFFSET(i) HEDDLE_STARPU_FIELD(matrix, i, offset)
#define STARPU_MATRIX_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(matrix, i, elemsize)
#define STARPU_MATRIX_GET_NX(i) HEDDLE_STARPU_FIELD(matrix, i, nx)
#define STARPU_MATRIX_GET_NY(i) HEDDLE_STARPU_FIELD(matrix, i, ny)
#define STARPU_MATRIX_GET_LD(i) HEDDLE_STARPU_FIELD(matrix, i, ld)
#define STARPU_MATRIX_GET_ALLOCSIZE(i) HEDDLE_STARPU_FIELD(matrix, i, allocsize)
#define STARPU_MATRIX_SET_NX(i, value) ((void)(STARPU_MATRIX_GET_NX(i) = (value)))
#define STARPU_MATRIX_SET_NY(i, value) ((void)(STARPU_MATRIX_GET_NY(i) = (value)))
#define STARPU_MATRIX_SET_LD(i, value) ((void)(STARPU_MATRIX_GET_LD(i) = (value)))

struct starpu_block_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr, dev_handle;
    size_t offset;
    uint32_t nx, ny, nz, ldy, ldz;
    size_t elemsize;
};
void starpu_block_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t ldy,
                                uint32_t ldz, uint32_t nx, uint32_t ny, uint32_t nz, size_t elemsize);
void starpu_block_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                               uintptr_t dev_handle, size_t offset, uint32_t ldy, uint32_t ldz);
uint32_t starpu_block_get_nx(starpu_data_handle_t handle);
uint32_t starpu_block_get_ny(starpu_data_handle_t handle);
uint32_t starpu_block_get_nz(starpu_data_handle_t handle);
uint32_t starpu_block_get_local_ldy(starpu_data_handle_t handle);
uint32_t starpu_block_get_local_ldz(starpu_data_handle_t handle);
uintptr_t starpu_block_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_block_get_elemsize(starpu_data_handle_t handle);
#define STARPU_BLOCK_GET_PTR(i) HEDDLE_STARPU_FIELD(block, i, ptr)
#define STARPU_BLOCK_GET_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(block, i, dev_handle)
#define STARPU_BLOCK_GET_OFFSET(i) HEDDLE_STARPU_FIELD(block, i, offset)
#define STARPU_BLOCK_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(block, i, elemsize)
#define STARPU_BLOCK_GET_NX(i) HEDDLE_STARPU_FIELD(block, i, nx)
#define STARPU_BLOCK_GET_NY(i) HEDDLE_STARPU_FIELD(block, i, ny)
#define STARPU_BLOCK_GET_NZ(i) HEDDLE_STARPU_FIELD(block, i, nz)
#define STARPU_BLOCK_GET_LDY(i) HEDDLE_STARPU_FIELD(block, i, ldy)
#define STARPU_BLOCK_GET_LDZ(i) HEDDLE_STARPU_FIELD(block, i, ldz)

struct starpu_tensor_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr, dev_handle;
    size_t offset;
    uint32_t nx, ny, nz, nt, ldy, ldz, ldt;
    size_t elemsize;
};
void starpu_tensor_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t ldy,
                                 uint32_t ldz, uint32_t ldt, uint32_t nx, uint32_t ny, uint32_t nz,
                                 uint32_t nt, size_t elemsize);
void starpu_tensor_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                uintptr_t dev_handle, size_t offset, uint32_t ldy, uint32_t ldz,
                                uint32_t ldt);
uint32_t starpu_tensor_get_nx(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_ny(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_nz(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_nt(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_local_ldy(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_local_ldz(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_local_ldt(starpu_data_handle_t handle);
uintptr_t starpu_tensor_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_tensor_get_elemsize(starpu_data_handle_t handle);
#define STARPU_TENSOR_GET_PTR(i) HEDDLE_STARPU_FIELD(tensor, i, ptr)
#define STARPU_TENSOR_GET_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(tensor, i, dev_handle)
#define STARPU_TENSOR_GET_OFFSET(i) HEDDLE_STARPU_FIELD(tensor, i, offset)
#define STARPU_TENSOR_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(tensor, i, elemsize)
#define STARPU_TENSOR_GET_NX(i) HEDDLE_STARPU_FIELD(tensor, i, nx)
#define STARPU_TENSOR_GET_NY(i) HEDDLE_STARPU_FIELD(tensor, i, ny)
#define STARPU_TENSOR_GET_NZ(i) HEDDLE_STARPU_FIELD(tensor, i, nz)
#define STARPU_TENSOR_GET_NT(i) HEDDLE_STARPU_FIELD(tensor, i, nt)
#define STARPU_TENSOR_GET_LDY(i) HEDDLE_STARPU_FIELD(tensor, i, ldy)
#define STARPU_TENSOR_GET_LDZ(i) HEDDLE_STARPU_FIELD(tensor, i, ldz)
#define STARPU_TENSOR_GET_LDT(i) HEDDLE_STARPU_FIELD(tensor, i, ldt)

struct starpu_ndim_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr, dev_handle;
    size_t offset;
    size_t allocsize;
    uint32_t *nn, *ldn;
    size_t ndim, elemsize;
};
void starpu_ndim_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t *ldn,
                               uint32_t *nn, size_t ndim, size_t elemsize);
void starpu_ndim_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr, uintptr_t dev_handle,
                              size_t offset, uint32_t *ldn);
uint32_t *starpu_ndim_get_nn(starpu_data_handle_t handle);
uint32_t *starpu_ndim_get_local_ldn(starpu_data_handle_t handle);
size_t starpu_ndim_get_ndim(starpu_data_handle_t handle);
uintptr_t starpu_ndim_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_ndim_get_elemsize(starpu_data_handle_t handle);
#define STARPU_NDIM_GET_PTR(i) HEDDLE_STARPU_FIELD(ndim, i, ptr)
#define STARPU_NDIM_GET_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(ndim, i, dev_handle)
#define STARPU_NDIM_GET_OFFSET(i) HEDDLE_STARPU_FIELD(ndim, i, offset)
#define STARPU_NDIM_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(ndim, i, elemsize)
#define STARPU_NDIM_GET_NN(i) HEDDLE_STARPU_FIELD(ndim, i, nn)
#define STARPU_NDIM_GET_LDN(i) HEDDLE_STARPU_FIELD(ndim, i, ldn)
#define STARPU_NDIM_GET_NDIM(i) HEDDLE_STARPU_FIELD(ndim, i, ndim)
uint32_t starpu_ndim_get_ni(starpu_data_handle_t handle, size_t i);
uint32_t starpu_ndim_get_local_ldi(starpu_data_handle_t handle, size_t i);

/* Sparse matrices. In OpenCL memory each array is a buffer of its own. */

struct starpu_csr_interface {
    enum starpu_data_interface_id id;
    uint32_t nnz, nrow;
    uintptr_t nzval;
    uint32_t *colind, *rowptr, *ram_colind, *ram_rowptr;
    uint32_t firstentry;
    size_t elemsize;
};
void starpu_csr_data_register(starpu_data_handle_t *handle, int home_node, uint32_t nnz, uint32_t nrow,
                              uintptr_t nzval, uint32_t *colind, uint32_t *rowptr, uint32_t firstentry,
                              size_t elemsize);
uint32_t starpu_csr_get_nnz(starpu_data_handle_t handle);
uint32_t starpu_csr_get_nrow(starpu_data_handle_t handle);
uint32_t starpu_csr_get_firstentry(starpu_data_handle_t handle);
uintptr_t starpu_csr_get_local_nzval(starpu_data_handle_t handle);
uint32_t *starpu_csr_get_local_colind(starpu_data_handle_t handle);
uint32_t *starpu_csr_get_local_rowptr(starpu_data_handle_t handle);
size_t starpu_csr_get_elemsize(starpu_data_handle_t handle);
#define STARPU_CSR_GET_NNZ(i) HEDDLE_STARPU_FIELD(csr, i, nnz)
#define STARPU_CSR_GET_NROW(i) HEDDLE_STARPU_FIELD(csr, i, nrow)
#define STARPU_CSR_GET_NZVAL(i) HEDDLE_STARPU_FIELD(csr, i, nzval)
#define STARPU_CSR_GET_COLIND(i) HEDDLE_STARPU_FIELD(csr, i, colind)
#define STARPU_CSR_GET_ROWPTR(i) HEDDLE_STARPU_FIELD(csr, i, rowptr)
#define STARPU_CSR_GET_RAM_COLIND(i) HEDDLE_STARPU_FIELD(csr, i, ram_colind)
#define STARPU_CSR_GET_RAM_ROWPTR(i) HEDDLE_STARPU_FIELD(csr, i, ram_rowptr)
#define STARPU_CSR_GET_FIRSTENTRY(i) HEDDLE_STARPU_FIELD(csr, i, firstentry)
#define STARPU_CSR_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(csr, i, elemsize)
#define STARPU_CSR_GET_NZVAL_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(csr, i, nzval)
#define STARPU_CSR_GET_COLIND_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(csr, i, colind)
#define STARPU_CSR_GET_ROWPTR_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(csr, i, rowptr)
#define STARPU_CSR_GET_OFFSET 0

struct starpu_bcsr_interface {
    enum starpu_data_interface_id id;
    uint32_t nnz, nrow;
    uintptr_t nzval;
    uint32_t *colind, *rowptr, *ram_colind, *ram_rowptr;
    uint32_t firstentry, r, c;
    size_t elemsize;
};
void starpu_bcsr_data_register(starpu_data_handle_t *handle, int home_node, uint32_t nnz, uint32_t nrow,
                               uintptr_t nzval, uint32_t *colind, uint32_t *rowptr, uint32_t firstentry,
                               uint32_t r, uint32_t c, size_t elemsize);
uint32_t starpu_bcsr_get_nnz(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_nrow(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_firstentry(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_r(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_c(starpu_data_handle_t handle);
uintptr_t starpu_bcsr_get_local_nzval(starpu_data_handle_t handle);
uint32_t *starpu_bcsr_get_local_colind(starpu_data_handle_t handle);
uint32_t *starpu_bcsr_get_local_rowptr(starpu_data_handle_t handle);
size_t starpu_bcsr_get_elemsize(starpu_data_handle_t handle);
#define STARPU_BCSR_GET_NNZ(i) HEDDLE_STARPU_FIELD(bcsr, i, nnz)
#define STARPU_BCSR_GET_NROW(i) HEDDLE_STARPU_FIELD(bcsr, i, nrow)
#define STARPU_BCSR_GET_NZVAL(i) HEDDLE_STARPU_FIELD(bcsr, i, nzval)
#define STARPU_BCSR_GET_COLIND(i) HEDDLE_STARPU_FIELD(bcsr, i, colind)
#define STARPU_BCSR_GET_ROWPTR(i) HEDDLE_STARPU_FIELD(bcsr, i, rowptr)
#define STARPU_BCSR_GET_RAM_COLIND(i) HEDDLE_STARPU_FIELD(bcsr, i, ram_colind)
#define STARPU_BCSR_GET_RAM_ROWPTR(i) HEDDLE_STARPU_FIELD(bcsr, i, ram_rowptr)
#define STARPU_BCSR_GET_FIRSTENTRY(i) HEDDLE_STARPU_FIELD(bcsr, i, firstentry)
#define STARPU_BCSR_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(bcsr, i, elemsize)
#define STARPU_BCSR_GET_NZVAL_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(bcsr, i, nzval)
#define STARPU_BCSR_GET_COLIND_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(bcsr, i, colind)
#define STARPU_BCSR_GET_ROWPTR_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(bcsr, i, rowptr)
#define STARPU_BCSR_GET_R(i) HEDDLE_STARPU_FIELD(bcsr, i, r)
#define STARPU_BCSR_GET_C(i) HEDDLE_STARPU_FIELD(bcsr, i, c)
#define STARPU_BCSR_GET_OFFSET 0

struct starpu_coo_interface {
    enum starpu_data_interface_id id;
    uint32_t *columns, *rows;
    uintptr_t values;
    uint32_t nx, ny, n_values;
    size_t elemsize;
};
void starpu_coo_data_register(starpu_data_handle_t *handle, int home_node, uint32_t nx, uint32_t ny,
                              uint32_t n_values, uint32_t *columns, uint32_t *rows, uintptr_t values,
                              size_t elemsize);
#define STARPU_COO_GET_COLUMNS(i) HEDDLE_STARPU_FIELD(coo, i, columns)
#define STARPU_COO_GET_ROWS(i) HEDDLE_STARPU_FIELD(coo, i, rows)
#define STARPU_COO_GET_VALUES(i) HEDDLE_STARPU_FIELD(coo, i, values)
#define STARPU_COO_GET_NX(i) HEDDLE_STARPU_FIELD(coo, i, nx)
#define STARPU_COO_GET_NY(i) HEDDLE_STARPU_FIELD(coo, i, ny)
#define STARPU_COO_GET_NVALUES(i) HEDDLE_STARPU_FIELD(coo, i, n_values)
#define STARPU_COO_GET_ELEMSIZE(i) HEDDLE_STARPU_FIELD(coo, i, elemsize)
#define STARPU_COO_GET_COLUMNS_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(coo, i, columns)
#define STARPU_COO_GET_ROWS_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(coo, i, rows)
#define STARPU_COO_GET_VALUES_DEV_HANDLE(i) HEDDLE_STARPU_FIELD(coo, i, values)
#define STARPU_COO_GET_OFFSET 0

/* An array whose elements have another form on each kind of worker. They are converted as they are copied. */

struct starpu_multiformat_data_interface_ops {
    size_t cpu_elemsize, opencl_elemsize;
    struct starpu_codelet *cpu_to_opencl_cl, *opencl_to_cpu_cl;
    size_t cuda_elemsize;
    struct starpu_codelet *cpu_to_cuda_cl, *cuda_to_cpu_cl;
};

struct starpu_multiformat_interface {
    enum starpu_data_interface_id id;
    void *cpu_ptr, *cuda_ptr, *opencl_ptr;
    uint32_t nx;
    struct starpu_multiformat_data_interface_ops *ops;
};
void starpu_multiformat_data_register(starpu_data_handle_t *handle, int home_node, void *ptr, uint32_t nx,
                                      struct starpu_multiformat_data_interface_ops *formats);
#define STARPU_MULTIFORMAT_GET_CPU_PTR(i) HEDDLE_STARPU_FIELD(multiformat, i, cpu_ptr)
#define STARPU_MULTIFORMAT_GET_CUDA_PTR(i) HEDDLE_STARPU_FIELD(multiformat, i, cuda_ptr)
#define STARPU_MULTIFORMAT_GET_OPENCL_PTR(i) HEDDLE_STARPU_FIELD(multiformat, i, opencl_ptr)
#define STARPU_MULTIFORMAT_GET_NX(i) HEDDLE_STARPU_FIELD(multiformat, i, nx)
