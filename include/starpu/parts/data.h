/* Part of <starpu.h>: handles, and the operations that make a data interface. */

typedef struct _starpu_data_state *starpu_data_handle_t;
typedef struct starpu_arbiter *starpu_arbiter_t;
struct starpu_codelet;

enum starpu_data_access_mode {
    STARPU_R = 1 << 0,
    STARPU_W = 1 << 1,
    STARPU_RW = STARPU_R | STARPU_W,
    STARPU_SCRATCH = 1 << 2,
    STARPU_REDUX = 1 << 3,
    STARPU_COMMUTE = 1 << 4,
    STARPU_SSEND = 1 << 5,
    STARPU_LOCALITY = 1 << 6,
    STARPU_MPI_REDUX = 1 << 7,
    STARPU_NOPLAN = 1 << 8,
    STARPU_NOFOOTPRINT = 1 << 10,
    STARPU_NONE = 1 << 11,
    STARPU_ACCESS_MODE_MAX = 1 << 12
};

enum starpu_data_interface_id {
    STARPU_UNKNOWN_INTERFACE_ID = -1,
    STARPU_MATRIX_INTERFACE_ID,
    STARPU_BLOCK_INTERFACE_ID,
    STARPU_VECTOR_INTERFACE_ID,
    STARPU_CSR_INTERFACE_ID,
    STARPU_BCSR_INTERFACE_ID,
    STARPU_VARIABLE_INTERFACE_ID,
    STARPU_VOID_INTERFACE_ID,
    STARPU_MULTIFORMAT_INTERFACE_ID,
    STARPU_COO_INTERFACE_ID,
    STARPU_TENSOR_INTERFACE_ID,
    STARPU_NDIM_INTERFACE_ID,
    STARPU_MAX_INTERFACE_ID
};

/* These are cudaStream_t and cl_event, spelt so that neither toolkit's header is needed. */
typedef struct CUstream_st *starpu_cudaStream_t;
struct _cl_event;

typedef int heddle_starpu_copy(void *from, unsigned from_node, void *to, unsigned to_node);
typedef int heddle_starpu_cuda_copy(void *from, unsigned from_node, void *to, unsigned to_node,
                                    starpu_cudaStream_t stream);
typedef int heddle_starpu_opencl_copy(void *from, unsigned from_node, void *to, unsigned to_node,
                                      struct _cl_event **event);

/* Here and below, the order of fields matters to C++'s designated initialisers. */
struct starpu_data_copy_methods {
    int (*can_copy)(void *from, unsigned from_node, void *to, unsigned to_node, unsigned handling_node);
    heddle_starpu_copy *ram_to_ram, *ram_to_cuda, *ram_to_hip, *ram_to_opencl, *ram_to_max_fpga, *cuda_to_ram,
        *cuda_to_cuda, *hip_to_ram, *hip_to_hip, *opencl_to_ram, *opencl_to_opencl, *max_fpga_to_ram;
    heddle_starpu_cuda_copy *ram_to_cuda_async, *cuda_to_ram_async, *cuda_to_cuda_async;
    heddle_starpu_copy *ram_to_hip_async, *hip_to_ram_async, *hip_to_hip_async;
    heddle_starpu_opencl_copy *ram_to_opencl_async, *opencl_to_ram_async, *opencl_to_opencl_async;
    heddle_starpu_copy *ram_to_max_fpga_async, *max_fpga_to_ram_async;
    int (*any_to_any)(void *from, unsigned from_node, void *to, unsigned to_node, void *async_data);
};

struct starpu_data_interface_ops {
    void (*register_data_handle)(starpu_data_handle_t handle, int home_node, void *interface);
    void (*unregister_data_handle)(starpu_data_handle_t handle);
    starpu_ssize_t (*allocate_data_on_node)(void *interface, unsigned node);
    void (*free_data_on_node)(void *interface, unsigned node);
    void (*cache_data_on_node)(void *cached, void *interface, unsigned node);
    void (*reuse_data_on_node)(void *interface, const void *cached, unsigned node);
    heddle_starpu_copy *map_data, *unmap_data, *update_map;
    void (*init)(void *interface);
    const struct starpu_data_copy_methods *copy_methods;
    void *(*handle_to_pointer)(starpu_data_handle_t handle, unsigned node);
    void *(*to_pointer)(void *interface, unsigned node);
    size_t (*get_size)(starpu_data_handle_t handle);
    size_t (*get_alloc_size)(starpu_data_handle_t handle);
    size_t (*get_max_size)(starpu_data_handle_t handle);
    uint32_t (*footprint)(starpu_data_handle_t handle);
    uint32_t (*alloc_footprint)(starpu_data_handle_t handle);
    int (*compare)(void *a, void *b);
    int (*alloc_compare)(void *a, void *b);
    void (*display)(starpu_data_handle_t handle, FILE *output);
    starpu_ssize_t (*describe)(void *interface, char *text, size_t room);
    enum starpu_data_interface_id interfaceid;
    size_t interface_size;
    char is_multiformat, dontcache;
    struct starpu_multiformat_data_interface_ops *(*get_mf_ops)(void *interface); /* not used */
    int (*pack_data)(starpu_data_handle_t handle, unsigned node, void **image, starpu_ssize_t *bytes);
    int (*peek_data)(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes);
    int (*unpack_data)(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes);
    int (*pack_meta)(void *interface, void **image, starpu_ssize_t *bytes);
    int (*unpack_meta)(void **interface, void *image, starpu_ssize_t *bytes);
    int (*free_meta)(void *interface);
    const char *name;
    int (*pointer_is_inside)(void *interface, unsigned node, void *address); /* StarPU 1.3's */
};

/* Registering */

void starpu_data_register(starpu_data_handle_t *made, int home_node, void *interface,
                          struct starpu_data_interface_ops *ops);
void starpu_data_register_same(starpu_data_handle_t *made, starpu_data_handle_t model);
void starpu_data_register_ops(struct starpu_data_interface_ops *ops);
int starpu_data_interface_get_next_id(void);
void starpu_data_ptr_register(starpu_data_handle_t handle, unsigned node);
void starpu_data_unregister(starpu_data_handle_t handle);
void starpu_data_unregister_no_coherency(starpu_data_handle_t handle);
void starpu_data_unregister_submit(starpu_data_handle_t handle);
void starpu_data_invalidate(starpu_data_handle_t handle);
void starpu_data_invalidate_submit(starpu_data_handle_t handle);
void starpu_data_deinitialize(starpu_data_handle_t handle);
void starpu_data_deinitialize_submit(starpu_data_handle_t handle);

/* Properties */

void *starpu_data_get_interface_on_node(starpu_data_handle_t handle, unsigned node);
struct starpu_data_interface_ops *starpu_data_get_interface_ops(starpu_data_handle_t handle);
enum starpu_data_interface_id starpu_data_get_interface_id(starpu_data_handle_t handle);
void *starpu_data_handle_to_pointer(starpu_data_handle_t handle, unsigned node);
void *starpu_data_get_local_ptr(starpu_data_handle_t handle);
size_t starpu_data_get_size(starpu_data_handle_t handle);
size_t starpu_data_get_alloc_size(starpu_data_handle_t handle);
starpu_ssize_t starpu_data_get_max_size(starpu_data_handle_t handle);
int starpu_data_get_home_node(starpu_data_handle_t handle);
unsigned starpu_data_test_if_allocated_on_node(starpu_data_handle_t handle, unsigned node);
/* With a device, these three answer only whether it is allocated, and otherwise end the process. */
void starpu_data_query_status(starpu_data_handle_t handle, int node, int *is_allocated, int *is_valid,
                              int *is_requested);
void starpu_data_query_status2(starpu_data_handle_t handle, int node, int *is_allocated, int *is_valid,
                               int *is_loading, int *is_requested);
unsigned starpu_data_is_on_node(starpu_data_handle_t handle, unsigned node);
void starpu_data_print(starpu_data_handle_t handle, unsigned node, FILE *output);
void starpu_data_set_name(starpu_data_handle_t handle, const char *name);
void starpu_data_set_coordinates(starpu_data_handle_t handle, unsigned count, ...);
void starpu_data_set_coordinates_array(starpu_data_handle_t handle, unsigned count, int coordinates[]);
unsigned starpu_data_get_coordinates_array(starpu_data_handle_t handle, unsigned room, int coordinates[]);
void starpu_data_set_user_data(starpu_data_handle_t handle, void *data);
void *starpu_data_get_user_data(starpu_data_handle_t handle);
void starpu_data_set_sched_data(starpu_data_handle_t handle, void *data);
void *starpu_data_get_sched_data(starpu_data_handle_t handle);
void starpu_data_set_sequential_consistency_flag(starpu_data_handle_t handle, unsigned flag);
unsigned starpu_data_get_sequential_consistency_flag(starpu_data_handle_t handle);
void starpu_data_set_default_sequential_consistency_flag(unsigned flag);
unsigned starpu_data_get_default_sequential_consistency_flag(void);
void starpu_data_set_reduction_methods(starpu_data_handle_t handle, struct starpu_codelet *combine,
                                       struct starpu_codelet *initialise);
void starpu_data_set_reduction_methods_with_args(starpu_data_handle_t handle, struct starpu_codelet *combine,
                                                 void *combine_arg, struct starpu_codelet *initialise,
                                                 void *initialise_arg);
void starpu_data_set_wt_mask(starpu_data_handle_t handle, uint32_t nodes);

/* Acquiring */

#define STARPU_ACQUIRE_NO_NODE (-1)
#define STARPU_ACQUIRE_NO_NODE_LOCK_ALL (-2)

int starpu_data_acquire(starpu_data_handle_t handle, enum starpu_data_access_mode mode);
int starpu_data_acquire_on_node(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode);
int starpu_data_acquire_try(starpu_data_handle_t handle, enum starpu_data_access_mode mode);
int starpu_data_acquire_on_node_try(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode);
int starpu_data_acquire_cb(starpu_data_handle_t handle, enum starpu_data_access_mode mode,
                           void (*callback)(void *), void *arg);
int starpu_data_acquire_on_node_cb(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode,
                                   void (*callback)(void *), void *arg);
int starpu_data_acquire_cb_sequential_consistency(starpu_data_handle_t handle,
                                                  enum starpu_data_access_mode mode, void (*callback)(void *),
                                                  void *arg, int sequential);
int starpu_data_acquire_on_node_cb_sequential_consistency(starpu_data_handle_t handle, int node,
                                                          enum starpu_data_access_mode mode,
                                                          void (*callback)(void *), void *arg,
                                                          int sequential);
void starpu_data_release(starpu_data_handle_t handle);
void starpu_data_release_on_node(starpu_data_handle_t handle, int node);
void starpu_data_release_to(starpu_data_handle_t handle, enum starpu_data_access_mode mode);
void starpu_data_release_to_on_node(starpu_data_handle_t handle, enum starpu_data_access_mode mode, int node);

/* Moving values */

int starpu_data_fetch_on_node(starpu_data_handle_t handle, unsigned node, unsigned async);
int starpu_data_prefetch_on_node(starpu_data_handle_t handle, unsigned node, unsigned async);
int starpu_data_prefetch_on_node_prio(starpu_data_handle_t handle, unsigned node, unsigned async,
                                      int priority);
int starpu_data_idle_prefetch_on_node(starpu_data_handle_t handle, unsigned node, unsigned async);
int starpu_data_idle_prefetch_on_node_prio(starpu_data_handle_t handle, unsigned node, unsigned async,
                                           int priority);
void starpu_data_wont_use(starpu_data_handle_t handle);
int starpu_data_cpy(starpu_data_handle_t to, starpu_data_handle_t from, int async, void (*callback)(void *),
                    void *arg);
int starpu_data_cpy_priority(starpu_data_handle_t to, starpu_data_handle_t from, int async,
                             void (*callback)(void *), void *arg, int priority);
int starpu_data_dup_ro(starpu_data_handle_t *copy, starpu_data_handle_t from, int async);
int starpu_data_pack(starpu_data_handle_t handle, void **image, starpu_ssize_t *bytes);
int starpu_data_pack_node(starpu_data_handle_t handle, unsigned node, void **image, starpu_ssize_t *bytes);
int starpu_data_peek(starpu_data_handle_t handle, void *image, size_t bytes);
int starpu_data_peek_node(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes);
int starpu_data_unpack(starpu_data_handle_t handle, void *image, size_t bytes);
int starpu_data_unpack_node(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes);

/* For an interface's `any_to_any` */

int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void *async_data);
int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t bytes, size_t runs, size_t from_pitch,
                            size_t to_pitch, void *async_data);
int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t bytes, size_t runs, size_t from_pitch,
                            size_t to_pitch, size_t planes, size_t from_plane, size_t to_plane,
                            void *async_data);
int starpu_interface_copy4d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t bytes, size_t runs, size_t from_pitch,
                            size_t to_pitch, size_t planes, size_t from_plane, size_t to_plane, size_t blocks,
                            size_t from_block, size_t to_block, void *async_data);
int starpu_interface_copynd(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t elemsize, size_t dims,
                            uint32_t *extents, uint32_t *from_strides, uint32_t *to_strides,
                            void *async_data);

/* These always fail, as StarPU lets them: Heddle maps no memory into another, and alone decides to evict. */
uintptr_t starpu_interface_map(uintptr_t from, size_t offset, unsigned from_node, unsigned to_node,
                               size_t bytes, int *error);
int starpu_interface_unmap(uintptr_t from, size_t offset, unsigned from_node, uintptr_t to, unsigned to_node,
                           size_t bytes);
int starpu_interface_update_map(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                                size_t to_offset, unsigned to_node, size_t bytes);
int starpu_data_evict_from_node(starpu_data_handle_t handle, unsigned node);
enum starpu_is_prefetch {
    STARPU_FETCH,
    STARPU_TASK_PREFETCH,
    STARPU_PREFETCH,
    STARPU_IDLEFETCH,
    STARPU_NFETCH
};
int starpu_data_can_evict(starpu_data_handle_t handle, unsigned node, enum starpu_is_prefetch reason);

/* Hints that Heddle does not need */

void starpu_interface_data_copy(unsigned from_node, unsigned to_node, size_t bytes);
void starpu_interface_start_driver_copy_async(unsigned from_node, unsigned to_node, double *start);
void starpu_interface_end_driver_copy_async(unsigned from_node, unsigned to_node, double start);
void starpu_memchunk_tidy(unsigned node);
void starpu_data_advise_as_important(starpu_data_handle_t handle, unsigned important);
void starpu_data_set_ooc_flag(starpu_data_handle_t handle, unsigned flag);
unsigned starpu_data_get_ooc_flag(starpu_data_handle_t handle);
int starpu_data_request_allocation(starpu_data_handle_t handle, unsigned node);
starpu_arbiter_t starpu_arbiter_create(void);
void starpu_data_assign_arbiter(starpu_data_handle_t handle, starpu_arbiter_t arbiter);
void starpu_arbiter_destroy(starpu_arbiter_t arbiter);
