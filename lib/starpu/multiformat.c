/* The multiformat interface. The host always holds the cores' form, and a device its own. Each copy runs the
 * program's conversion, and is over when it returns. */
#include "codelets.h"
#include "devices.h"
#include "handle.h"

typedef struct starpu_multiformat_interface multiformat;

static int kind_of(unsigned node)
{
    return node ? hd_sp.workers[hd_sp.nodes[node].worker].kind : HEDDLE_CPU;
}

static void **array_of(multiformat *m, int kind)
{
    return kind == HEDDLE_CPU ? &m->cpu_ptr : kind == HEDDLE_CUDA ? &m->cuda_ptr : &m->opencl_ptr;
}

static size_t bytes_of(const multiformat *m, int kind)
{
    return m->nx * (kind == HEDDLE_CPU    ? m->ops->cpu_elemsize
                    : kind == HEDDLE_CUDA ? m->ops->cuda_elemsize
                                          : m->ops->opencl_elemsize);
}

static void register_multiformat(starpu_data_handle_t handle, int home_node, void *interface)
{
    const multiformat *given = interface;
    for (int node = 0; node < STARPU_MAXNODES; node++)
        *(multiformat *)hd_sp_interface(handle, (unsigned)node) = (multiformat){
            given->id, node == home_node ? given->cpu_ptr : NULL, .nx = given->nx, .ops = given->ops};
}

static void release(void *interface, unsigned node)
{
    for (int kind = 0; kind < HEDDLE_KINDS; kind++) {
        starpu_free_on_node(node, (uintptr_t)*array_of(interface, kind), bytes_of(interface, kind));
        *array_of(interface, kind) = NULL;
    }
}

/* A device has room for the cores' form too, from which it converts. */
static starpu_ssize_t allocate(void *interface, unsigned node)
{
    size_t total = 0;
    for (int kind = 0; kind < HEDDLE_KINDS; kind++) {
        if (kind != HEDDLE_CPU && kind != kind_of(node))
            continue;
        total += bytes_of(interface, kind);
        if (!(*array_of(interface, kind) = (void *)starpu_malloc_on_node(node, bytes_of(interface, kind)))) {
            release(interface, node);
            return -ENOMEM;
        }
    }
    return (starpu_ssize_t)total;
}

static void convert(const struct starpu_codelet *codelet, multiformat *m, unsigned node)
{
    int kind = kind_of(node);
    starpu_cpu_func_t function = codelet ? hd_sp_function(codelet, kind, 0) : NULL;
    if (!function)
        hd_sp_die("a multiformat datum has no function that converts it on node %u", node);
    hd_sp_frame frame = {.outer = hd_sp_self.frame, .worker = hd_sp.nodes[node].worker, .width = 1};
    hd_sp_self.frame = &frame;
    function((void *[]){m, NULL}, NULL);
    if (kind == HEDDLE_CUDA) {
        hd_sp_cuda_wait(starpu_cuda_get_local_stream());
    } else if (kind == HEDDLE_OPENCL) {
        cl_command_queue queue;
        starpu_opencl_get_current_queue(&queue);
        hd_sp_opencl_wait(queue);
    }
    hd_sp_self.frame = frame.outer;
}

static int copy(void *from, unsigned from_node, void *to, unsigned to_node)
{
    multiformat target = *(multiformat *)to;
    int kind = kind_of(from_node);
    size_t bytes = bytes_of(from, kind);
    bool comes_home = from_node && !to_node;
    if (comes_home)
        *array_of(&target, kind) = hd_sp_resize(NULL, bytes);
    starpu_interface_copy((uintptr_t)*array_of(from, kind), 0, from_node, (uintptr_t)*array_of(&target, kind),
                          0, to_node, bytes, NULL);
    if (comes_home) {
        convert(kind == HEDDLE_CUDA ? target.ops->cuda_to_cpu_cl : target.ops->opencl_to_cpu_cl, &target,
                to_node);
        free(*array_of(&target, kind));
    } else if (to_node != from_node) {
        convert(kind_of(to_node) == HEDDLE_CUDA ? target.ops->cpu_to_cuda_cl : target.ops->cpu_to_opencl_cl,
                &target, to_node);
    }
    return 0;
}

static size_t size(starpu_data_handle_t handle)
{
    return bytes_of(hd_sp_interface(handle, HD_SP_SPARE_NODE), HEDDLE_CPU);
}

static uint32_t footprint(starpu_data_handle_t handle)
{
    return starpu_hash_crc32c_be((uint32_t)size(handle), 0);
}

static int compare(void *a, void *b)
{
    return bytes_of(a, HEDDLE_CPU) == bytes_of(b, HEDDLE_CPU);
}

static void *to_pointer(void *interface, unsigned node)
{
    return *array_of(interface, kind_of(node));
}

void starpu_multiformat_data_register(starpu_data_handle_t *handle, int home_node, void *ptr, uint32_t nx,
                                      struct starpu_multiformat_data_interface_ops *formats)
{
    static const struct starpu_data_copy_methods methods = {.ram_to_ram = copy,
                                                            .ram_to_cuda = copy,
                                                            .ram_to_opencl = copy,
                                                            .cuda_to_ram = copy,
                                                            .cuda_to_cuda = copy,
                                                            .opencl_to_ram = copy,
                                                            .opencl_to_opencl = copy};
    static struct starpu_data_interface_ops ops = {.register_data_handle = register_multiformat,
                                                   .allocate_data_on_node = allocate,
                                                   .free_data_on_node = release,
                                                   .copy_methods = &methods,
                                                   .to_pointer = to_pointer,
                                                   .get_size = size,
                                                   .footprint = footprint,
                                                   .compare = compare,
                                                   .interfaceid = STARPU_MULTIFORMAT_INTERFACE_ID,
                                                   .interface_size = sizeof(multiformat),
                                                   .name = "multiformat"};
    starpu_data_register(handle, home_node,
                         &(multiformat){STARPU_MULTIFORMAT_INTERFACE_ID, ptr, .nx = nx, .ops = formats},
                         &ops);
}
