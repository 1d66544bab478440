/* OpenCL: contexts and queues by device number, programs, and buffers. */
#include "devices.h"

#include <heddle/opencl.h>

/* For work outside a body. */
static cl_command_queue queues[STARPU_MAXOPENCLDEVS];
static pthread_mutex_t queues_lock = PTHREAD_MUTEX_INITIALIZER;

const char *starpu_opencl_error_string(cl_int status)
{
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "OpenCL status %d", status);
    return text;
}

static void check(cl_int status, const char *action)
{
    if (status)
        hd_sp_die("OpenCL gave status %d, when asked to %s", status, action);
}

static int worker_of(int device)
{
    int worker = starpu_worker_get_by_devid(STARPU_OPENCL_WORKER, device);
    if (worker < 0)
        hd_sp_die("there is no OpenCL device %d", device);
    return hd_sp.workers[worker].worker;
}

static int current_device(void)
{
    int worker = starpu_worker_get_id();
    return worker >= 0 && hd_sp.workers[worker].kind == HEDDLE_OPENCL ? hd_sp.workers[worker].devid : -1;
}

void starpu_opencl_get_context(int device, cl_context *context)
{
    *context = heddle_opencl_context(hd_sp.rt, worker_of(device));
}

void starpu_opencl_get_device(int device, cl_device_id *id)
{
    *id = heddle_opencl_device(hd_sp.rt, worker_of(device));
}

static cl_command_queue own_queue(int device)
{
    int worker = worker_of(device);
    cl_int status = 0;
    pthread_mutex_lock(&queues_lock);
    if (!queues[device])
        queues[device] = clCreateCommandQueue(heddle_opencl_context(hd_sp.rt, worker),
                                              heddle_opencl_device(hd_sp.rt, worker), 0, &status);
    pthread_mutex_unlock(&queues_lock);
    check(status, "create a queue");
    return queues[device];
}

void starpu_opencl_get_queue(int device, cl_command_queue *queue)
{
    if (device != current_device() || !(*queue = hd_sp_local_queue()))
        *queue = own_queue(device);
}

void starpu_opencl_get_current_context(cl_context *context)
{
    starpu_opencl_get_context(current_device(), context);
}

void starpu_opencl_get_current_queue(cl_command_queue *queue)
{
    starpu_opencl_get_queue(current_device(), queue);
}

void hd_sp_opencl_stop(void)
{
    for (int device = 0; device < STARPU_MAXOPENCLDEVS; device++) {
        if (queues[device])
            clReleaseCommandQueue(queues[device]);
        queues[device] = NULL;
    }
}

void starpu_opencl_load_program_source_malloc(const char *name, char **path, char **folder, char **source)
{
    const char *other = getenv("STARPU_OPENCL_PROGRAM_DIR");
    bool is_here = !other || !access(name, R_OK);
    size_t room = 0;
    FILE *file = asprintf(path, "%s%s%s", is_here ? "" : other, is_here ? "" : "/", name) < 0
                     ? NULL
                     : fopen(*path, "r");
    *source = NULL;
    if (!file || getdelim(source, &room, '\0', file) < 0)
        hd_sp_die("cannot read the OpenCL source '%s', here or in STARPU_OPENCL_PROGRAM_DIR", name);
    fclose(file);
    const char *slash = strrchr(*path, '/');
    if (!(*folder = slash ? strndup(*path, (size_t)(slash - *path)) : strdup(".")))
        hd_sp_die("out of memory");
}

/* StarPU leaves it to the program to give buffers that are large enough. */
void starpu_opencl_load_program_source(const char *name, char *path, char *folder, char *source)
{
    char *found[3], *given[] = {path, folder, source};
    starpu_opencl_load_program_source_malloc(name, &found[0], &found[1], &found[2]);
    for (int i = 0; i < 3; i++) {
        memcpy(given[i], found[i], strlen(found[i]) + 1);
        free(found[i]);
    }
}

static void print_log(cl_program program, cl_device_id id)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = hd_sp_zeros(bytes + 1);
    clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    fprintf(stderr, "heddle-starpu: an OpenCL program does not build:\n%s\n", log);
    free(log);
}

int starpu_opencl_load_opencl_from_string(const char *source, struct starpu_opencl_program *program,
                                          const char *options)
{
    *program = (struct starpu_opencl_program){0};
    for (int device = 0; !hd_sp.simulated && device < (int)starpu_opencl_worker_get_count(); device++) {
        cl_int status;
        cl_device_id id = heddle_opencl_device(hd_sp.rt, worker_of(device));
        cl_program made = clCreateProgramWithSource(heddle_opencl_context(hd_sp.rt, worker_of(device)), 1,
                                                    &source, NULL, &status);
        check(status, "create a program");
        program->programs[device] = made;
        if (clBuildProgram(made, 1, &id, options, NULL, NULL)) {
            print_log(made, id);
            starpu_opencl_unload_opencl(program);
            return EXIT_FAILURE;
        }
    }
    return 0;
}

int starpu_opencl_load_opencl_from_file(const char *name, struct starpu_opencl_program *program,
                                        const char *options)
{
    char *path, *folder, *source, *all;
    if (!starpu_opencl_worker_get_count())
        return starpu_opencl_load_opencl_from_string("", program, options);
    starpu_opencl_load_program_source_malloc(name, &path, &folder, &source);
    if (asprintf(&all, strchr(folder, ' ') ? "-I \"%s\" %s" : "-I %s %s", folder, options ? options : "") < 0)
        hd_sp_die("out of memory");
    int status = starpu_opencl_load_opencl_from_string(source, program, all);
    free(path);
    free(folder);
    free(source);
    free(all);
    return status;
}

int starpu_opencl_unload_opencl(struct starpu_opencl_program *program)
{
    for (int device = 0; device < STARPU_MAXOPENCLDEVS; device++)
        if (program->programs[device])
            clReleaseProgram(program->programs[device]);
    *program = (struct starpu_opencl_program){0};
    return 0;
}

int starpu_opencl_load_kernel(cl_kernel *kernel, cl_command_queue *queue,
                              struct starpu_opencl_program *program, const char *name, int device)
{
    cl_int status;
    starpu_opencl_get_queue(device, queue);
    *kernel = clCreateKernel(program->programs[device], name, &status);
    return status;
}

int starpu_opencl_set_kernel_args(cl_int *error, cl_kernel *kernel, ...)
{
    cl_uint count = 0;
    va_list list;
    va_start(list, kernel);
    *error = CL_SUCCESS;
    /* Programs end the list with an int's 0, so only that much of a size can be trusted. */
    for (uint32_t bytes; (bytes = (uint32_t)va_arg(list, size_t)); count++)
        if ((*error = clSetKernelArg(*kernel, count, bytes, va_arg(list, void *))))
            break;
    va_end(list);
    return (int)count;
}

int starpu_opencl_release_kernel(cl_kernel kernel)
{
    return clReleaseKernel(kernel);
}

int starpu_opencl_collect_stats(cl_event event)
{
    (void)event;
    return 0;
}

cl_int starpu_opencl_allocate_memory(int device, cl_mem *buffer, size_t bytes, cl_mem_flags flags)
{
    cl_int status;
    *buffer = clCreateBuffer(heddle_opencl_context(hd_sp.rt, worker_of(device)), flags, bytes, NULL, &status);
    return status;
}

uintptr_t hd_sp_opencl_allocate(unsigned node, size_t bytes)
{
    cl_mem buffer;
    return starpu_opencl_allocate_memory(starpu_memory_node_get_devid(node), &buffer, bytes,
                                         CL_MEM_READ_WRITE)
               ? 0
               : (uintptr_t)buffer;
}

void hd_sp_opencl_free(unsigned node, uintptr_t memory)
{
    (void)node;
    check(clReleaseMemObject((cl_mem)memory), "free a buffer");
}

void hd_sp_opencl_copy(const hd_sp_copy *copy)
{
    const hd_sp_end *from = &copy->from, *to = &copy->to;
    cl_command_queue queue =
        copy->queue ? copy->queue : own_queue(starpu_memory_node_get_devid(to->node ? to->node : from->node));
    const size_t region[] = {copy->bytes, copy->runs, 1}, start[3] = {0};
    const size_t from_start[] = {from->offset % from->pitch, from->offset / from->pitch, 0},
                 to_start[] = {to->offset % to->pitch, to->offset / to->pitch, 0};
    cl_int status;
    if (from->node && to->node)
        status = clEnqueueCopyBufferRect(queue, (cl_mem)from->base, (cl_mem)to->base, from_start, to_start,
                                         region, from->pitch, 0, to->pitch, 0, 0, NULL, NULL);
    else if (to->node)
        status =
            clEnqueueWriteBufferRect(queue, (cl_mem)to->base, CL_FALSE, to_start, start, region, to->pitch, 0,
                                     from->pitch, 0, (void *)(from->base + from->offset), 0, NULL, NULL);
    else
        status = clEnqueueReadBufferRect(queue, (cl_mem)from->base, CL_FALSE, from_start, start, region,
                                         from->pitch, 0, to->pitch, 0, (void *)(to->base + to->offset), 0,
                                         NULL, NULL);
    check(status, "copy");
    if (!copy->queue)
        hd_sp_opencl_wait(queue);
}

void hd_sp_opencl_wait(void *queue)
{
    check(clFinish(queue), "finish a queue");
}

void hd_sp_opencl_end_event(cl_event event)
{
    if (event) {
        check(clWaitForEvents(1, &event), "wait for a copy");
        clReleaseEvent(event);
    }
}

/* StarPU lets these four finish the copy before they return, and they always do. */
cl_int starpu_opencl_copy_async_sync(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                                     size_t to_offset, unsigned to_node, size_t bytes, cl_event *event)
{
    if (event)
        *event = NULL;
    return starpu_interface_copy(from, from_offset, from_node, to, to_offset, to_node, bytes, NULL);
}

cl_int starpu_opencl_copy_ram_to_opencl(void *from, unsigned from_node, cl_mem to, unsigned to_node,
                                        size_t bytes, size_t offset, cl_event *event, int *pending)
{
    if (pending)
        *pending = 0;
    return starpu_opencl_copy_async_sync((uintptr_t)from, 0, from_node, (uintptr_t)to, offset, to_node, bytes,
                                         event);
}

cl_int starpu_opencl_copy_opencl_to_ram(cl_mem from, unsigned from_node, void *to, unsigned to_node,
                                        size_t bytes, size_t offset, cl_event *event, int *pending)
{
    if (pending)
        *pending = 0;
    return starpu_opencl_copy_async_sync((uintptr_t)from, offset, from_node, (uintptr_t)to, 0, to_node, bytes,
                                         event);
}

cl_int starpu_opencl_copy_opencl_to_opencl(cl_mem from, unsigned from_node, size_t from_offset, cl_mem to,
                                           unsigned to_node, size_t to_offset, size_t bytes, cl_event *event,
                                           int *pending)
{
    if (pending)
        *pending = 0;
    return starpu_opencl_copy_async_sync((uintptr_t)from, from_offset, from_node, (uintptr_t)to, to_offset,
                                         to_node, bytes, event);
}
