/* The six dense interfaces. Heddle allocates and copies most such data itself. These operations serve the
 * rest, messages, and programs that build an interface of their own on them. */
#include "copy.h"

static void register_array(starpu_data_handle_t handle, int home_node, void *interface)
{
    enum starpu_data_interface_id id = HEDDLE_STARPU_FIELD(variable, interface, id);
    hd_sp_array home = hd_sp_read_array(interface), away = hd_sp_dense(home);
    if (id == STARPU_NDIM_INTERFACE_ID)
        handle->dimensions =
            hd_sp_zeros((size_t)STARPU_MAXNODES * 2 * home.dims * sizeof *handle->dimensions);
    for (int node = 0; node < STARPU_MAXNODES; node++) {
        void *local = hd_sp_interface(handle, (unsigned)node);
        HEDDLE_STARPU_FIELD(variable, local, id) = id;
        if (id == STARPU_NDIM_INTERFACE_ID) {
            STARPU_NDIM_GET_NN(local) = handle->dimensions + (size_t)node * 2 * home.dims;
            STARPU_NDIM_GET_LDN(local) = STARPU_NDIM_GET_NN(local) + home.dims;
        }
        hd_sp_write_array(local, node == home_node ? &home : &away);
    }
}

static size_t room_of(const hd_sp_array *array)
{
    return array->allocsize ? array->allocsize : hd_sp_array_bytes(array);
}

static starpu_ssize_t allocate(void *interface, unsigned node)
{
    hd_sp_array array = hd_sp_dense(hd_sp_read_array(interface));
    size_t bytes = room_of(&array);
    if (bytes && !(array.dev_handle = starpu_malloc_on_node(node, bytes)))
        return -ENOMEM;
    array.ptr = starpu_node_get_kind(node) == STARPU_OPENCL_RAM ? 0 : array.dev_handle;
    hd_sp_write_array(interface, &array);
    return (starpu_ssize_t)bytes;
}

static void release(void *interface, unsigned node)
{
    hd_sp_array array = hd_sp_read_array(interface), empty = hd_sp_dense(array);
    starpu_free_on_node(node, array.dev_handle, room_of(&array));
    hd_sp_write_array(interface, &empty);
}

static uintptr_t base_of(const hd_sp_array *array, size_t *offset)
{
    *offset = array->ptr ? 0 : array->offset;
    return array->ptr ? array->ptr : array->dev_handle;
}

/* Copies `dims` dimensions of runs of `bytes`, from dimension `first` on. */
static int copy_runs(hd_sp_array from, unsigned from_node, hd_sp_array to, unsigned to_node, size_t bytes,
                     unsigned first, void *queue)
{
    int status = 0;
    if (from.dims > first + 1) {
        unsigned last = --from.dims;
        for (uint32_t i = 0; i < from.n[last]; i++) {
            status |= copy_runs(from, from_node, to, to_node, bytes, first, queue);
            hd_sp_advance(&from, from.ld[last] * from.elemsize);
            hd_sp_advance(&to, to.ld[last] * to.elemsize);
        }
        return status;
    }
    size_t from_offset, to_offset;
    uintptr_t source = base_of(&from, &from_offset), target = base_of(&to, &to_offset);
    bool is_one = from.dims == first;
    return starpu_interface_copy2d(
        source, from_offset, from_node, target, to_offset, to_node, bytes, is_one ? 1 : from.n[first],
        is_one ? bytes : from.ld[first] * from.elemsize, is_one ? bytes : to.ld[first] * to.elemsize, queue);
}

static int copy_elements(const hd_sp_array *from, unsigned from_node, const hd_sp_array *to, unsigned to_node,
                         void *queue)
{
    size_t run = 1;
    unsigned first = 0;
    for (; first < from->dims && (from->n[first] == 1 || (from->ld[first] == run && to->ld[first] == run));
         first++)
        run *= from->n[first];
    return hd_sp_array_bytes(from)
               ? copy_runs(*from, from_node, *to, to_node, run * from->elemsize, first, queue)
               : 0;
}

/* An array with room to grow takes the shape of what it is given. */
static hd_sp_array reshape(void *interface, const uint32_t *extents, size_t elemsize)
{
    hd_sp_array array = hd_sp_read_array(interface), wanted = array;
    memcpy(wanted.n, extents, array.dims * sizeof *extents);
    if (!memcmp(wanted.n, array.n, sizeof array.n) && elemsize == array.elemsize)
        return array;
    if (hd_sp_array_bytes(&wanted) > room_of(&array) || elemsize != array.elemsize || array.dims > 2)
        hd_sp_die("an array of %zu bytes is given a value of another shape", room_of(&array));
    wanted.allocsize = room_of(&array);
    wanted.ld[1] = wanted.n[0];
    hd_sp_write_array(interface, &wanted);
    return wanted;
}

static int copy(void *from, unsigned from_node, void *to, unsigned to_node, void *queue)
{
    hd_sp_array source = hd_sp_read_array(from), target = reshape(to, source.n, source.elemsize);
    return copy_elements(&source, from_node, &target, to_node, queue);
}

static hd_sp_array array_on(starpu_data_handle_t handle, unsigned node)
{
    return hd_sp_read_array(hd_sp_interface(handle, node));
}

/* A task may be giving the host's interface its address, so a shape that cannot change is read elsewhere. */
static hd_sp_array shape_of(starpu_data_handle_t handle)
{
    return handle->is_array && handle->home != HEDDLE_HOST ? handle->shape
                                                           : array_on(handle, STARPU_MAIN_RAM);
}

static size_t size(starpu_data_handle_t handle)
{
    hd_sp_array array = shape_of(handle);
    return hd_sp_array_bytes(&array);
}

static size_t allocated_size(starpu_data_handle_t handle)
{
    hd_sp_array array = shape_of(handle);
    return room_of(&array);
}

static uint32_t footprint(starpu_data_handle_t handle)
{
    hd_sp_array array = shape_of(handle);
    return starpu_hash_crc32c_be_n(array.n, sizeof array.n, (uint32_t)array.elemsize);
}

static int compare(void *a, void *b)
{
    hd_sp_array x = hd_sp_read_array(a), y = hd_sp_read_array(b);
    return x.elemsize == y.elemsize && x.dims == y.dims && !memcmp(x.n, y.n, sizeof x.n);
}

static void *to_pointer(void *interface, unsigned node)
{
    (void)node;
    return (void *)STARPU_VARIABLE_GET_PTR(interface);
}

/* The image of a matrix with room to grow ends with its extents. A vector's follows from its length. */
static size_t trailer_of(const hd_sp_array *array)
{
    return array->allocsize && array->dims == 2 ? 2 * sizeof *array->n : 0;
}

static int pack(starpu_data_handle_t handle, unsigned node, void **image, starpu_ssize_t *bytes)
{
    hd_sp_array array = array_on(handle, node), packed = hd_sp_dense(array);
    size_t elements = hd_sp_array_bytes(&array), trailer = trailer_of(&array);
    *bytes = (starpu_ssize_t)(elements + trailer);
    if (!image)
        return 0;
    if (!(packed.ptr = starpu_malloc_on_node_flags(STARPU_MAIN_RAM, elements + trailer, 0)))
        hd_sp_die("out of memory, for the image of datum '%s'", hd_sp_name_of(handle));
    *image = (void *)packed.ptr;
    memcpy((char *)*image + elements, array.n, trailer);
    return copy_elements(&array, node, &packed, STARPU_MAIN_RAM, NULL);
}

static int peek(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes)
{
    hd_sp_array array = array_on(handle, node);
    size_t trailer = bytes == room_of(&array) || bytes < trailer_of(&array) ? 0 : trailer_of(&array);
    memcpy(array.n, (char *)image + bytes - trailer, trailer);
    if (HEDDLE_STARPU_FIELD(variable, hd_sp_interface(handle, node), id) == STARPU_VECTOR_INTERFACE_ID &&
        !handle->is_array && array.elemsize)
        array.n[0] = (uint32_t)(bytes / array.elemsize);
    if (hd_sp_array_bytes(&array) + trailer != bytes)
        hd_sp_die("datum '%s' has %zu bytes, and is given %zu", hd_sp_name_of(handle),
                  hd_sp_array_bytes(&array), bytes);
    array = reshape(hd_sp_interface(handle, node), array.n, array.elemsize);
    hd_sp_array packed = hd_sp_dense(array);
    packed.ptr = (uintptr_t)image;
    return copy_elements(&packed, STARPU_MAIN_RAM, &array, node, NULL);
}

static int unpack(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes)
{
    peek(handle, node, image, bytes);
    starpu_free_on_node_flags(STARPU_MAIN_RAM, (uintptr_t)image, bytes, 0);
    return 0;
}

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy};

static void register_dense(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                           struct starpu_data_interface_ops *ops, hd_sp_array array)
{
    hd_sp_any_array room;
    array.dev_handle = ptr;
    array.ptr = home_node > 0 && starpu_node_get_kind((unsigned)home_node) == STARPU_OPENCL_RAM ? 0 : ptr;
    starpu_data_register(handle, home_node, hd_sp_make_array(&room, ops->interfaceid, &array), ops);
}

static void provide(starpu_data_handle_t handle, unsigned node, uintptr_t ptr, uintptr_t dev_handle,
                    size_t offset, const uint32_t *strides)
{
    starpu_data_ptr_register(handle, node);
    hd_sp_array array = array_on(handle, node);
    array.ptr = starpu_node_get_kind(node) == STARPU_OPENCL_RAM ? 0 : ptr;
    array.dev_handle = dev_handle ? dev_handle : ptr;
    array.offset = offset;
    memcpy(array.ld, strides, array.dims * sizeof *strides);
    hd_sp_write_array(hd_sp_interface(handle, node), &array);
}

#define LOCAL(handle) hd_sp_interface(handle, starpu_worker_get_local_memory_node())
#define GETTER(kind, type, name, value)                          \
    type starpu_##kind##_get_##name(starpu_data_handle_t handle) \
    {                                                            \
        return value;                                            \
    }
#define EXTENT(kind, name, dim) GETTER(kind, uint32_t, name, shape_of(handle).n[dim])
#define LOCAL_FIELD(kind, type, field) \
    GETTER(kind, type, local_##field, HEDDLE_STARPU_FIELD(kind, LOCAL(handle), field))

#define INTERFACE(kind, KIND)                                                    \
    static void init_##kind(void *interface)                                     \
    {                                                                            \
        HEDDLE_STARPU_FIELD(kind, interface, id) = STARPU_##KIND##_INTERFACE_ID; \
    }                                                                            \
    struct starpu_data_interface_ops starpu_interface_##kind##_ops = {           \
        .register_data_handle = register_array,                                  \
        .allocate_data_on_node = allocate,                                       \
        .free_data_on_node = release,                                            \
        .init = init_##kind,                                                     \
        .copy_methods = &copy_methods,                                           \
        .to_pointer = to_pointer,                                                \
        .get_size = size,                                                        \
        .get_alloc_size = allocated_size,                                        \
        .footprint = footprint,                                                  \
        .compare = compare,                                                      \
        .interfaceid = STARPU_##KIND##_INTERFACE_ID,                             \
        .interface_size = sizeof(struct starpu_##kind##_interface),              \
        .pack_data = pack,                                                       \
        .peek_data = peek,                                                       \
        .unpack_data = unpack,                                                   \
        .name = #kind};                                                          \
    GETTER(kind, size_t, elemsize, shape_of(handle).elemsize)                    \
    LOCAL_FIELD(kind, uintptr_t, ptr)

#define REGISTER(kind, ...)                                                \
    register_dense(handle, home_node, ptr, &starpu_interface_##kind##_ops, \
                   (hd_sp_array){.elemsize = elemsize, __VA_ARGS__})
#define PROVIDE(...) \
    provide(handle, node, ptr, dev_handle, offset, (const uint32_t[HEDDLE_MAX_DIMS]){__VA_ARGS__})

// clang-format off
INTERFACE(variable, VARIABLE)
INTERFACE(vector, VECTOR)
INTERFACE(matrix, MATRIX)
INTERFACE(block, BLOCK)
INTERFACE(tensor, TENSOR)
INTERFACE(ndim, NDIM)

EXTENT(vector, nx, 0)
EXTENT(matrix, nx, 0) EXTENT(matrix, ny, 1)
EXTENT(block, nx, 0) EXTENT(block, ny, 1) EXTENT(block, nz, 2)
EXTENT(tensor, nx, 0) EXTENT(tensor, ny, 1) EXTENT(tensor, nz, 2) EXTENT(tensor, nt, 3)
LOCAL_FIELD(matrix, uint32_t, ld)
LOCAL_FIELD(block, uint32_t, ldy) LOCAL_FIELD(block, uint32_t, ldz)
LOCAL_FIELD(tensor, uint32_t, ldy) LOCAL_FIELD(tensor, uint32_t, ldz) LOCAL_FIELD(tensor, uint32_t, ldt)
LOCAL_FIELD(ndim, uint32_t *, ldn)
GETTER(vector, size_t, allocsize, allocated_size(handle))
GETTER(matrix, size_t, allocsize, allocated_size(handle))
GETTER(ndim, size_t, ndim, handle->shape.dims)
GETTER(ndim, uint32_t *, nn, handle->shape.n)
    // clang-format on

    bool hd_sp_is_array(const struct starpu_data_interface_ops *ops)
{
    return ops == &starpu_interface_variable_ops || ops == &starpu_interface_vector_ops ||
           ops == &starpu_interface_matrix_ops || ops == &starpu_interface_block_ops ||
           ops == &starpu_interface_tensor_ops || ops == &starpu_interface_ndim_ops;
}

uint32_t starpu_ndim_get_ni(starpu_data_handle_t handle, size_t i)
{
    return starpu_ndim_get_nn(handle)[i];
}

uint32_t starpu_ndim_get_local_ldi(starpu_data_handle_t handle, size_t i)
{
    return starpu_ndim_get_local_ldn(handle)[i];
}

void starpu_variable_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                                   size_t elemsize)
{
    REGISTER(variable, .dims = 0);
}

void starpu_vector_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t nx,
                                 size_t elemsize)
{
    starpu_vector_data_register_allocsize(handle, home_node, ptr, nx, elemsize, 0);
}

void starpu_vector_data_register_allocsize(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                                           uint32_t nx, size_t elemsize, size_t allocsize)
{
    REGISTER(vector, .allocsize = allocsize, .dims = 1, .n = {nx}, .ld = {1});
}

void starpu_matrix_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t ld,
                                 uint32_t nx, uint32_t ny, size_t elemsize)
{
    starpu_matrix_data_register_allocsize(handle, home_node, ptr, ld, nx, ny, elemsize, 0);
}

void starpu_matrix_data_register_allocsize(starpu_data_handle_t *handle, int home_node, uintptr_t ptr,
                                           uint32_t ld, uint32_t nx, uint32_t ny, size_t elemsize,
                                           size_t allocsize)
{
    REGISTER(matrix, .allocsize = allocsize, .dims = 2, .n = {nx, ny}, .ld = {1, ld});
}

void starpu_block_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t ldy,
                                uint32_t ldz, uint32_t nx, uint32_t ny, uint32_t nz, size_t elemsize)
{
    REGISTER(block, .dims = 3, .n = {nx, ny, nz}, .ld = {1, ldy, ldz});
}

void starpu_tensor_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t ldy,
                                 uint32_t ldz, uint32_t ldt, uint32_t nx, uint32_t ny, uint32_t nz,
                                 uint32_t nt, size_t elemsize)
{
    REGISTER(tensor, .dims = 4, .n = {nx, ny, nz, nt}, .ld = {1, ldy, ldz, ldt});
}

void starpu_ndim_data_register(starpu_data_handle_t *handle, int home_node, uintptr_t ptr, uint32_t *ldn,
                               uint32_t *nn, size_t ndim, size_t elemsize)
{
    struct starpu_ndim_interface given = {
        .id = STARPU_NDIM_INTERFACE_ID, .nn = nn, .ldn = ldn, .ndim = ndim, .elemsize = elemsize};
    register_dense(handle, home_node, ptr, &starpu_interface_ndim_ops, hd_sp_read_array(&given));
}

void starpu_variable_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                  uintptr_t dev_handle, size_t offset)
{
    PROVIDE(1);
}

void starpu_vector_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                uintptr_t dev_handle, size_t offset)
    __attribute__((alias("starpu_variable_ptr_register")));

void starpu_matrix_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                uintptr_t dev_handle, size_t offset, uint32_t ld)
{
    PROVIDE(1, ld);
}

void starpu_block_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                               uintptr_t dev_handle, size_t offset, uint32_t ldy, uint32_t ldz)
{
    PROVIDE(1, ldy, ldz);
}

void starpu_tensor_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr,
                                uintptr_t dev_handle, size_t offset, uint32_t ldy, uint32_t ldz, uint32_t ldt)
{
    PROVIDE(1, ldy, ldz, ldt);
}

void starpu_ndim_ptr_register(starpu_data_handle_t handle, unsigned node, uintptr_t ptr, uintptr_t dev_handle,
                              size_t offset, uint32_t *ldn)
{
    provide(handle, node, ptr, dev_handle, offset, ldn);
}
