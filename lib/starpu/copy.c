#include "copy.h"

#include "devices.h"

#include <heddle/cuda.h>
#include <heddle/opencl.h>

void *hd_sp_local_queue(void)
{
    const hd_sp_frame *frame = hd_sp_self.frame;
    const hd_sp_worker *worker = frame && frame->worker >= 0 ? &hd_sp.workers[frame->worker] : NULL;
    if (worker && worker->kind == HEDDLE_CUDA)
        return heddle_cuda_lane(hd_sp.rt, worker->worker, worker->lane);
    return worker && frame->call ? heddle_opencl_queue(frame->call) : NULL;
}

static enum starpu_node_kind kind_of(unsigned node)
{
    return starpu_node_get_kind((unsigned)hd_sp_memory_of((int)node));
}

static void copy_on_host(const hd_sp_copy *copy)
{
    for (size_t i = 0; i < copy->runs; i++)
        memcpy((void *)(copy->to.base + copy->to.offset + i * copy->to.pitch),
               (void *)(copy->from.base + copy->from.offset + i * copy->from.pitch), copy->bytes);
}

int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t bytes, size_t runs, size_t from_pitch,
                            size_t to_pitch, void *async_data)
{
    hd_sp_copy copy = {{from, from_offset, from_pitch, (unsigned)hd_sp_memory_of((int)from_node)},
                       {to, to_offset, to_pitch, (unsigned)hd_sp_memory_of((int)to_node)},
                       bytes,
                       runs,
                       async_data};
    if (!bytes || !runs)
        return 0;
    if (runs == 1 || (from_pitch == bytes && to_pitch == bytes)) {
        copy.from.pitch = copy.to.pitch = copy.bytes *= runs;
        copy.runs = 1;
    }
    if (copy.from.node && copy.to.node && copy.from.node != copy.to.node)
        hd_sp_die("an interface cannot copy from node %u to node %u, which are both devices", from_node,
                  to_node);
    enum starpu_node_kind kind = kind_of(copy.to.node ? copy.to.node : copy.from.node);
    (kind == STARPU_CUDA_RAM     ? hd_sp_cuda_copy
     : kind == STARPU_OPENCL_RAM ? hd_sp_opencl_copy
                                 : copy_on_host)(&copy);
    return async_data && kind != STARPU_CPU_RAM ? -EAGAIN : 0;
}

int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void *async_data)
{
    return starpu_interface_copy2d(from, from_offset, from_node, to, to_offset, to_node, bytes, 1, bytes,
                                   bytes, async_data);
}

int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t bytes, size_t runs, size_t from_pitch,
                            size_t to_pitch, size_t planes, size_t from_plane, size_t to_plane,
                            void *async_data)
{
    int status = 0;
    for (size_t i = 0; i < planes; i++)
        status |= starpu_interface_copy2d(from, from_offset + i * from_plane, from_node, to,
                                          to_offset + i * to_plane, to_node, bytes, runs, from_pitch,
                                          to_pitch, async_data);
    return status;
}

int starpu_interface_copy4d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t bytes, size_t runs, size_t from_pitch,
                            size_t to_pitch, size_t planes, size_t from_plane, size_t to_plane, size_t blocks,
                            size_t from_block, size_t to_block, void *async_data)
{
    int status = 0;
    for (size_t i = 0; i < blocks; i++)
        status |= starpu_interface_copy3d(from, from_offset + i * from_block, from_node, to,
                                          to_offset + i * to_block, to_node, bytes, runs, from_pitch,
                                          to_pitch, planes, from_plane, to_plane, async_data);
    return status;
}

int starpu_interface_copynd(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t elemsize, size_t dims,
                            uint32_t *extents, uint32_t *from_strides, uint32_t *to_strides, void *async_data)
{
    if (dims < 2 && (!dims || (from_strides[0] == 1 && to_strides[0] == 1)))
        return starpu_interface_copy(from, from_offset, from_node, to, to_offset, to_node,
                                     elemsize * (dims ? extents[0] : 1), async_data);
    size_t last = dims - 1, from_pitch = from_strides[last] * elemsize,
           to_pitch = to_strides[last] * elemsize;
    if (dims == 1 || (dims == 2 && from_strides[0] == 1 && to_strides[0] == 1))
        return starpu_interface_copy2d(from, from_offset, from_node, to, to_offset, to_node,
                                       elemsize * (last ? extents[0] : 1), extents[last], from_pitch,
                                       to_pitch, async_data);
    int status = 0;
    for (size_t i = 0; i < extents[last]; i++)
        status |= starpu_interface_copynd(from, from_offset + i * from_pitch, from_node, to,
                                          to_offset + i * to_pitch, to_node, elemsize, last, extents,
                                          from_strides, to_strides, async_data);
    return status;
}

/* An interface's methods for one pair of nodes. */
typedef struct route {
    heddle_starpu_copy *blocking;
    heddle_starpu_cuda_copy *cuda;
    heddle_starpu_opencl_copy *opencl;
} route;

static route route_of(const struct starpu_data_copy_methods *m, enum starpu_node_kind from,
                      enum starpu_node_kind to)
{
    if (from == STARPU_CUDA_RAM)
        return to == from ? (route){m->cuda_to_cuda, m->cuda_to_cuda_async, NULL}
                          : (route){m->cuda_to_ram, m->cuda_to_ram_async, NULL};
    if (from == STARPU_OPENCL_RAM)
        return to == from ? (route){m->opencl_to_opencl, NULL, m->opencl_to_opencl_async}
                          : (route){m->opencl_to_ram, NULL, m->opencl_to_ram_async};
    if (to == STARPU_CUDA_RAM)
        return (route){m->ram_to_cuda, m->ram_to_cuda_async, NULL};
    return to == STARPU_OPENCL_RAM ? (route){m->ram_to_opencl, NULL, m->ram_to_opencl_async}
                                   : (route){m->ram_to_ram, NULL, NULL};
}

void hd_sp_copy_interface(const hd_sp_handle *handle, void *from, unsigned from_node, void *to,
                          unsigned to_node, void *queue)
{
    static const struct starpu_data_copy_methods none;
    const struct starpu_data_copy_methods *methods =
        handle->ops->copy_methods ? handle->ops->copy_methods : &none;
    bool is_cuda = kind_of(from_node) == STARPU_CUDA_RAM || kind_of(to_node) == STARPU_CUDA_RAM;
    route way = route_of(methods, kind_of(from_node), kind_of(to_node));
    if (way.cuda && queue) {
        way.cuda(from, from_node, to, to_node, queue);
    } else if (way.blocking || way.opencl) {
        struct _cl_event *event = NULL;
        if (queue) /* these use other queues, which nothing orders with this one */
            (is_cuda ? hd_sp_cuda_wait : hd_sp_opencl_wait)(queue);
        if (way.blocking)
            way.blocking(from, from_node, to, to_node);
        else
            way.opencl(from, from_node, to, to_node, &event);
        hd_sp_opencl_end_event(event);
        if (is_cuda) /* cudaMemcpy() may return before its last bytes have arrived */
            hd_sp_cuda_wait(NULL);
    } else if (methods->any_to_any) {
        methods->any_to_any(from, from_node, to, to_node, queue);
    } else {
        hd_sp_die("the interface of datum '%s' has no method to copy from node %u to node %u",
                  hd_sp_name_of(handle), from_node, to_node);
    }
}
