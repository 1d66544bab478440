/* The stand-in's streams, events, copies, kernel and graphs. */
#include "inside.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../step.h"

/* The point on a stream after `count` pieces of work. */
typedef struct point {
    hd_cu_stream stream;
    uint64_t count;
} point;

typedef struct work {
    struct work *next;
    enum { COPY, KERNEL, WAIT } type;
    hd_cu_copy copy;
    step step;
    int *status;
    point awaited;
} work;

struct CUstream_st {
    hd_cu_context context;
    work *first, **end;
    uint64_t enqueued, done;
    hd_cu_stream capture; /* takes its work meanwhile. A graph is such a stream, which never runs. */
    bool blocking;        /* it is ordered after the legacy stream */
};

enum { MOST_DEFAULT_STREAMS = 64 };

/* The legacy streams, and then those of each thread that has used its own. */
static struct CUstream_st default_streams[MOST_DEFAULT_STREAMS];
static int default_stream_count = STAND_IN_GPUS;
static _Thread_local hd_cu_stream own_streams[STAND_IN_GPUS];

static _Thread_local struct {
    hd_cu_stream graph;
    unsigned mode, voidings; /* the second as of its start */
} capturing;
static _Thread_local unsigned thread_mode;
static unsigned captures, global_captures, blocking_captures, voidings;

struct CUevent_st {
    hd_cu_context context;
    point recorded;
    bool queried;
};

static size_t span(const hd_cu_copy *copy, const hd_cu_copy_end *end)
{
    return ((copy->depth - 1) * end->rows_per_slice + copy->height - 1) * end->pitch + copy->width;
}

static unsigned run_copy(const hd_cu_copy *copy)
{
    const char *from = locate(copy->from.address, span(copy, &copy->from)).bytes;
    char *to = locate(copy->to.address, span(copy, &copy->to)).bytes;
    if (!from || !to)
        return misuse(HD_CUDA_ERROR_ILLEGAL_ADDRESS, __func__, "memory was freed under a copy");
    for (size_t z = 0; z < copy->depth; z++)
        for (size_t y = 0; y < copy->height; y++)
            memcpy(to + (z * copy->to.rows_per_slice + y) * copy->to.pitch,
                   from + (z * copy->from.rows_per_slice + y) * copy->from.pitch, copy->width);
    return 0;
}

static unsigned run_kernel(hd_cu_context context, const step *what, int *status)
{
    located value = locate((uintptr_t)what->buffer, sizeof(uint32_t));
    located word = locate((uintptr_t)status, sizeof(int));
    if (value.owner != context || !value.bytes || (what->verdict && !word.known))
        return HD_CUDA_ERROR_ILLEGAL_ADDRESS;
    *(uint32_t *)value.bytes = step_result(*(uint32_t *)value.bytes, what->addend);
    if (what->verdict)
        *(int *)word.bytes = what->verdict;
    return 0;
}

static void run_to(point goal)
{
    hd_cu_stream stream = goal.stream;
    while (stream && stream->first && stream->done < goal.count) {
        work *next = stream->first;
        hd_cu_context context = stream->context;
        if (next->type == WAIT)
            run_to(next->awaited);
        else if (!context->fault)
            context->fault =
                next->type == COPY ? run_copy(&next->copy) : run_kernel(context, &next->step, next->status);
        stream->first = next->next;
        if (!stream->first)
            stream->end = &stream->first;
        stream->done++;
        free(next);
    }
}

bool voids_a_capture(void)
{
    bool own = capturing.graph && capturing.mode != HD_CU_STREAM_CAPTURE_MODE_RELAXED;
    bool voids = thread_mode == HD_CU_STREAM_CAPTURE_MODE_GLOBAL
                     ? own || global_captures
                     : own && thread_mode != HD_CU_STREAM_CAPTURE_MODE_RELAXED;
    voidings += voids;
    return voids;
}

static hd_cu_stream default_stream(int index, hd_cu_context context)
{
    if (index >= MOST_DEFAULT_STREAMS)
        abort();
    hd_cu_stream stream = &default_streams[index];
    if (!stream->end)
        *stream = (struct CUstream_st){context, .end = &stream->first, .blocking = index >= STAND_IN_GPUS};
    return stream;
}

static hd_cu_stream resolve(hd_cu_stream handle)
{
    hd_cu_context context = stand_in_current();
    if (!handle) {
        voidings += blocking_captures;
        return default_stream(ordinal_of(context), context);
    }
    if (handle != HD_CU_STREAM_PER_THREAD)
        return handle;
    hd_cu_stream *own = &own_streams[ordinal_of(context)];
    return *own ? *own : (*own = default_stream(default_stream_count++, context));
}

static point end_of(hd_cu_stream stream)
{
    return (point){stream, stream->enqueued};
}

static void append(hd_cu_stream stream, work item)
{
    work *copy = malloc(sizeof *copy);
    if (!copy)
        abort();
    *copy = item;
    copy->next = NULL;
    *stream->end = copy;
    stream->end = &copy->next;
    stream->enqueued++;
}

static void follow_legacy(hd_cu_stream stream)
{
    hd_cu_stream legacy = &default_streams[ordinal_of(stream->context)];
    if (stream->blocking && legacy->first)
        append(stream, (work){.type = WAIT, .awaited = end_of(legacy)});
}

static unsigned enqueue(hd_cu_stream stream, work item, const char *function)
{
    stream = resolve(stream);
    if (stream->context != stand_in_current())
        return misuse(HD_CUDA_ERROR_INVALID_CONTEXT, function, "the stream is not of the current context");
    stream = stream->capture ? stream->capture : stream;
    follow_legacy(stream);
    append(stream, item);
    return 0;
}

unsigned cuStreamCreateWithPriority(hd_cu_stream *stream, unsigned flags, int priority)
{
    IN_CONTEXT();
    if (flags > HD_CU_STREAM_NON_BLOCKING || priority > 0)
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "no such flags or priority");
    if (!(*stream = calloc(1, sizeof **stream)))
        return HD_CUDA_ERROR_OUT_OF_MEMORY;
    (*stream)->context = context;
    (*stream)->blocking = flags == HD_CU_STREAM_DEFAULT;
    (*stream)->end = &(*stream)->first;
    stand_in.live++;
    return 0;
}

static unsigned destroy(hd_cu_stream stream)
{
    for (work *item = stream->first, *next; item; item = next) {
        next = item->next;
        free(item);
    }
    free(stream);
    stand_in.live--;
    return 0;
}

unsigned cuStreamDestroy_v2(hd_cu_stream stream)
{
    LOCKED();
    if (stream->blocking) /* it may only have followed the program */
        run_to(end_of(stream));
    if (stream->first && !stream->context->fault)
        misuse(0, __func__, "work is left on the stream");
    return destroy(stream);
}

unsigned cuStreamQuery(hd_cu_stream stream)
{
    IN_CONTEXT();
    NOT_IN_A_CAPTURE();
    return resolve(stream)->first ? HD_CUDA_ERROR_NOT_READY : 0;
}

unsigned cuStreamSynchronize(hd_cu_stream stream)
{
    LOCKED();
    NOT_IN_A_CAPTURE();
    stream = resolve(stream);
    run_to(end_of(stream));
    return stream->context->fault;
}

/* Only the default streams are run, as nothing here keeps a list of the others. */
unsigned cuCtxSynchronize(void)
{
    IN_CONTEXT();
    voidings += captures;
    if (captures)
        return HD_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    for (int i = 0; i < default_stream_count; i++)
        run_to(end_of(&default_streams[i]));
    return context->fault;
}

unsigned cuStreamWaitEvent(hd_cu_stream stream, hd_cu_event event, unsigned flags)
{
    IN_CONTEXT();
    if (flags || !event->recorded.stream)
        return misuse(0, __func__, "the event was never recorded, so nothing is ordered");
    return enqueue(stream, (work){.type = WAIT, .awaited = event->recorded}, __func__);
}

unsigned cuEventCreate(hd_cu_event *event, unsigned flags)
{
    (void)flags;
    IN_CONTEXT();
    if (!(*event = calloc(1, sizeof **event)))
        return HD_CUDA_ERROR_OUT_OF_MEMORY;
    (*event)->context = context;
    stand_in.live++;
    return 0;
}

unsigned cuEventDestroy_v2(hd_cu_event event)
{
    LOCKED();
    free(event);
    stand_in.live--;
    return 0;
}

unsigned cuEventRecord(hd_cu_event event, hd_cu_stream stream)
{
    IN_CONTEXT();
    stream = resolve(stream);
    if (event->context != stream->context || stream->capture)
        return misuse(HD_CUDA_ERROR_INVALID_CONTEXT, __func__,
                      "the event is of another context, or captured");
    follow_legacy(stream);
    event->recorded = end_of(stream);
    event->queried = false;
    return 0;
}

/* The first question always finds the work unfinished. */
unsigned cuEventQuery(hd_cu_event event)
{
    LOCKED();
    NOT_IN_A_CAPTURE();
    if (!event->queried && !event->context->fault) {
        event->queried = true;
        return HD_CUDA_ERROR_NOT_READY;
    }
    run_to(event->recorded);
    return event->context->fault;
}

unsigned cuEventSynchronize(hd_cu_event event)
{
    LOCKED();
    NOT_IN_A_CAPTURE();
    run_to(event->recorded);
    return event->context->fault;
}

static bool pitch_is_valid(const hd_cu_copy *copy, const hd_cu_copy_end *end)
{
    return copy->height * copy->depth == 1 ||
           (end->memory_type == HD_CU_MEMORYTYPE_UNIFIED && copy->width <= end->pitch &&
            end->pitch <= MAX_PITCH && copy->height <= end->rows_per_slice);
}

unsigned cuMemcpy3DAsync_v2(const hd_cu_copy *copy, hd_cu_stream stream)
{
    IN_CONTEXT();
    if (!pitch_is_valid(copy, &copy->from) || !pitch_is_valid(copy, &copy->to))
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "a pitch is out of range");
    located from = locate(copy->from.address, span(copy, &copy->from));
    located to = locate(copy->to.address, span(copy, &copy->to));
    if (!from.bytes || !to.bytes)
        return HD_CUDA_ERROR_INVALID_VALUE;
    if (from.owner && to.owner && from.owner != to.owner) {
        if (!context->reaches[ordinal_of(from.owner == context ? to.owner : from.owner)])
            misuse(0, __func__, "a copy between GPUs without peer access");
        stand_in.peer_copies++;
    }
    stand_in.host_copies += !from.owner || !to.owner;
    unsigned result = enqueue(stream, (work){.type = COPY, .copy = *copy}, __func__);
    if (!result && (!from.known || !to.known)) {
        stand_in.pageable_copies++;
        run_to(end_of(resolve(stream)));
    }
    return result;
}

unsigned cuMemcpyAsync(hd_cu_pointer to, hd_cu_pointer from, size_t bytes, hd_cu_stream stream)
{
    return cuMemcpy3DAsync_v2(&(hd_cu_copy){{.address = from}, {.address = to}, bytes, 1, 1}, stream);
}

unsigned cuModuleLoadDataEx(hd_cu_module *module, const void *image, unsigned count, unsigned *options,
                            void **values)
{
    (void)image, (void)count, (void)options, (void)values;
    IN_CONTEXT();
    *module = (hd_cu_module)context;
    return 0;
}

unsigned cuModuleGetFunction(hd_cu_function *function, hd_cu_module module, const char *name)
{
    *function = (hd_cu_function)module;
    return strcmp(name, "take_step") == 0 ? 0 : HD_CUDA_ERROR_NOT_FOUND;
}

unsigned cuLaunchKernel(hd_cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        hd_cu_stream stream, void **parameters, void **extra)
{
    IN_CONTEXT();
    if (function != (hd_cu_function)context || grid_x * grid_y * grid_z * block_x * block_y * block_z != 1 ||
        shared_bytes || extra)
        return misuse(HD_CUDA_ERROR_INVALID_VALUE, __func__, "not this context's kernel, or not one item");
    step what = {.buffer = *(void **)parameters[0],
                 .addend = *(uint32_t *)parameters[1],
                 .verdict = *(int *)parameters[4]};
    return enqueue(stream, (work){.type = KERNEL, .step = what, .status = *(int **)parameters[3]}, __func__);
}

unsigned cuThreadExchangeStreamCaptureMode(unsigned *mode)
{
    unsigned before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return 0;
}

unsigned cuStreamIsCapturing(hd_cu_stream stream, unsigned *status)
{
    IN_CONTEXT();
    *status = resolve(stream)->capture != NULL;
    return 0;
}

static void count_capture(hd_cu_stream stream, unsigned change)
{
    captures += change;
    global_captures += capturing.mode == HD_CU_STREAM_CAPTURE_MODE_GLOBAL ? change : 0;
    blocking_captures += stream->blocking ? change : 0;
}

unsigned cuStreamBeginCapture_v2(hd_cu_stream stream, unsigned mode)
{
    unsigned result = capturing.graph
                          ? HD_CUDA_ERROR_INVALID_VALUE
                          : cuStreamCreateWithPriority(&capturing.graph, HD_CU_STREAM_NON_BLOCKING, 0);
    if (result)
        return result;
    LOCKED();
    stream = resolve(stream);
    stream->capture = capturing.graph;
    capturing.mode = mode;
    capturing.voidings = voidings;
    count_capture(stream, 1);
    return 0;
}

unsigned cuStreamEndCapture(hd_cu_stream stream, hd_cu_graph *graph)
{
    LOCKED();
    stream = resolve(stream);
    if (!capturing.graph || stream->capture != capturing.graph)
        return HD_CUDA_ERROR_INVALID_VALUE;
    bool voided = capturing.voidings != voidings;
    *graph = voided ? NULL : (hd_cu_graph)capturing.graph;
    if (voided)
        destroy(capturing.graph);
    stream->capture = capturing.graph = NULL;
    count_capture(stream, -1U);
    return voided ? HD_CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : 0;
}

unsigned cuGraphLaunch(hd_cu_graph_exec exec, hd_cu_stream stream)
{
    IN_CONTEXT();
    unsigned result = 0;
    for (const work *item = ((hd_cu_stream)exec)->first; item && !result; item = item->next)
        result = enqueue(stream, *item, __func__);
    return result;
}

unsigned cuGraphInstantiateWithFlags(hd_cu_graph_exec *exec, hd_cu_graph graph, unsigned long long flags)
{
    hd_cu_stream copy = NULL;
    unsigned result =
        flags ? HD_CUDA_ERROR_INVALID_VALUE : cuStreamCreateWithPriority(&copy, HD_CU_STREAM_NON_BLOCKING, 0);
    if (result)
        return result;
    *exec = (hd_cu_graph_exec)copy;
    return cuGraphLaunch((hd_cu_graph_exec)graph, copy);
}

unsigned cuGraphDestroy(hd_cu_graph graph)
{
    LOCKED();
    return destroy((hd_cu_stream)graph);
}

unsigned cuGraphExecDestroy(hd_cu_graph_exec exec)
{
    return cuGraphDestroy((hd_cu_graph)exec);
}
