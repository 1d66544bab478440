#include "values.h"

#include "mpi/image.h"
#include "mpi/polling.h"
#include "starpu/acquire.h"

enum { MOST_INTERFACES = 256 };

typedef struct datatype {
    starpu_mpi_datatype_allocate_func_t make;
    starpu_mpi_datatype_node_allocate_func_t make_on_node;
    starpu_mpi_datatype_free_func_t drop;
} datatype;

static datatype datatypes[MOST_INTERFACES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int set(enum starpu_data_interface_id id, datatype given)
{
    if (id < 0 || (int)id >= MOST_INTERFACES)
        hd_sp_die("interface %d cannot have an MPI datatype", id);
    pthread_mutex_lock(&lock);
    datatypes[id] = given;
    pthread_mutex_unlock(&lock);
    return 0;
}

int starpu_mpi_interface_datatype_register(enum starpu_data_interface_id id,
                                           starpu_mpi_datatype_allocate_func_t make,
                                           starpu_mpi_datatype_free_func_t drop)
{
    return set(id, (datatype){make, NULL, drop});
}

int starpu_mpi_interface_datatype_node_register(enum starpu_data_interface_id id,
                                                starpu_mpi_datatype_node_allocate_func_t make,
                                                starpu_mpi_datatype_free_func_t drop)
{
    return set(id, (datatype){NULL, make, drop});
}

int starpu_mpi_interface_datatype_unregister(enum starpu_data_interface_id id)
{
    return set(id, (datatype){0});
}

int starpu_mpi_datatype_register(starpu_data_handle_t handle, starpu_mpi_datatype_allocate_func_t make,
                                 starpu_mpi_datatype_free_func_t drop)
{
    return set(handle->ops->interfaceid, (datatype){make, NULL, drop});
}

int starpu_mpi_datatype_node_register(starpu_data_handle_t handle,
                                      starpu_mpi_datatype_node_allocate_func_t make,
                                      starpu_mpi_datatype_free_func_t drop)
{
    return set(handle->ops->interfaceid, (datatype){NULL, make, drop});
}

int starpu_mpi_datatype_unregister(starpu_data_handle_t handle)
{
    return set(handle->ops->interfaceid, (datatype){0});
}

/* Gives what frees the type, or NULL if the handle has none. */
static starpu_mpi_datatype_free_func_t make_type(hd_sp_handle *handle, MPI_Datatype *type)
{
    pthread_mutex_lock(&lock);
    datatype found =
        (int)handle->ops->interfaceid < MOST_INTERFACES ? datatypes[handle->ops->interfaceid] : (datatype){0};
    pthread_mutex_unlock(&lock);
    int status = found.make           ? found.make(handle, type)
                 : found.make_on_node ? found.make_on_node(handle, STARPU_MAIN_RAM, type)
                                      : -1;
    return status < 0 ? NULL : found.drop;
}

static void free_type(MPI_Datatype *type)
{
    MPI_Type_free(type);
}

static hd_sp_span span_of_tensor(const heddle_tensor *tensor)
{
    hd_sp_span span = {.bytes = element_bytes(tensor)};
    hd_sp_check(hd_mpi_status_of(hd_mpi_datatype(tensor, &span.start, &span.type, &span.count)));
    span.drop = span.type == MPI_BYTE ? NULL : free_type;
    return span;
}

bool hd_sp_span_of_value(hd_sp_handle *handle, hd_sp_span *span)
{
    heddle_tensor tensor;
    MPI_Count bytes = 0;
    *span = (hd_sp_span){.count = 1};
    if ((span->drop = make_type(handle, &span->type))) {
        MPI_Type_size_x(span->type, &bytes);
        span->bytes = (size_t)bytes;
        span->start = starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM);
        return true;
    }
    if (!hd_sp_tensor_on_host(handle, &tensor))
        return false;
    *span = span_of_tensor(&tensor);
    return true;
}

hd_sp_span hd_sp_span_of_image(void *image, size_t bytes)
{
    location whole = location_of_image(image, bytes);
    return span_of_tensor(&whole.tensor);
}

void hd_sp_drop_span(hd_sp_span *span)
{
    if (span->drop)
        span->drop(&span->type);
    span->drop = NULL;
}

void *hd_sp_new_image(size_t bytes)
{
    void *image = (void *)starpu_malloc_on_node_flags(STARPU_MAIN_RAM, bytes, 0);
    if (!image)
        hd_sp_die("out of memory, for a message of %zu bytes", bytes);
    return image;
}

void hd_sp_free_image(void *image, size_t bytes)
{
    starpu_free_on_node_flags(STARPU_MAIN_RAM, (uintptr_t)image, bytes, 0);
}

void *hd_sp_pack_image(hd_sp_handle *handle, size_t *bytes)
{
    MPI_Datatype type;
    starpu_mpi_datatype_free_func_t drop = make_type(handle, &type);
    void *image = NULL;
    if (!drop) {
        starpu_ssize_t packed = 0;
        starpu_data_pack_node(handle, STARPU_MAIN_RAM, &image, &packed);
        *bytes = (size_t)packed;
        return image;
    }
    int room, used = 0;
    if (MPI_Pack_size(1, type, MPI_COMM_SELF, &room) || room < 0)
        hd_sp_die("datum '%s' is too large for its MPI datatype to be packed", hd_sp_name_of(handle));
    MPI_Pack(starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM), 1, type,
             image = hd_sp_new_image((size_t)room), room, &used, MPI_COMM_SELF);
    drop(&type);
    *bytes = (size_t)used;
    return image;
}

void hd_sp_unpack_image(hd_sp_handle *handle, void *image, size_t bytes)
{
    MPI_Datatype type;
    starpu_mpi_datatype_free_func_t drop = make_type(handle, &type);
    if (drop && bytes > INT_MAX)
        hd_sp_die("datum '%s' is too large for its MPI datatype to be unpacked", hd_sp_name_of(handle));
    if (drop) {
        MPI_Unpack(image, (int)bytes, &(int){0}, starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM), 1,
                   type, MPI_COMM_SELF);
        drop(&type);
    } else {
        starpu_data_peek_node(handle, STARPU_MAIN_RAM, image, bytes);
    }
}
