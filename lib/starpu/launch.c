#include "launch.h"

#include "devices.h"
#include "drivers.h"
#include "handle.h"
#include "job.h"
#include "profiling.h"
#include "spares.h"

#include <math.h>

int hd_sp_fixed_node(const struct starpu_task *task, unsigned index)
{
    if (!task->cl->specific_nodes || !task->starpu_private || !hd_sp.has_devices || hd_sp.simulated ||
        STARPU_TASK_GET_MODE(task, index) & (STARPU_SCRATCH | STARPU_REDUX))
        return -1;
    int node = STARPU_CODELET_GET_NODE(task->cl, index);
    return node >= 0 || node == STARPU_SPECIFIC_NODE_CPU || node == STARPU_SPECIFIC_NODE_SLOW
               ? hd_sp_memory_of(node)
               : -1;
}

/* Scratch and partial results are the task's own, so they cannot use the handle's interface. */
static void *interface_away(heddle_call *call, int index, hd_sp_handle *handle, int mode, unsigned node,
                            hd_sp_any_array *room)
{
    bool is_own = mode & (STARPU_SCRATCH | STARPU_REDUX);
    if (!handle->is_array)
        return is_own ? ((hd_sp_replica *)heddle_view_of(call, index).ptr)->interface : hd_sp_interface(handle, node);
    heddle_tensor replica = heddle_tensor_of(call, index);
    if (!is_own)
        return hd_sp_refresh(handle, node, &replica);
    hd_sp_array array = handle->shape;
    hd_sp_locate(&array, &replica);
    return hd_sp_make_array(room, handle->ops->interfaceid, &array);
}

HD_INLINE void *interface_of(heddle_call *call, unsigned index, hd_sp_handle *handle, int mode, unsigned node,
                             hd_sp_any_array *room)
{
    if (hd_likely(handle->home == (int)node && !(mode & (STARPU_SCRATCH | STARPU_REDUX))))
        return hd_sp_interface(handle, node);
    return interface_away(call, 1 + (int)index, handle, mode, node, room);
}

typedef struct member {
    pthread_t thread;
    hd_sp_frame frame;
    starpu_cpu_func_t function;
} member;

static void *run_member(void *user)
{
    member *self = user;
    hd_sp_self.frame = &self->frame;
    self->function(self->frame.buffers, self->frame.task->cl_arg);
    return NULL;
}

/* The workers of the other cores stand by, and a thread stands in for each. */
static void run_spmd(hd_sp_frame *frame, starpu_cpu_func_t function)
{
    int cores[STARPU_NMAXWORKERS];
    member *members = hd_sp_zeros((size_t)frame->width * sizeof *members);
    heddle_cores_of(frame->call, cores, STARPU_NMAXWORKERS);
    for (int rank = 1; rank < frame->width; rank++) {
        member *m = &members[rank];
        *m = (member){.frame = *frame, .function = function};
        m->frame.rank = rank;
        for (int worker = 0; worker < hd_sp.worker_count && cores[rank] >= 0; worker++)
            if (hd_sp.workers[worker].kind == HEDDLE_CPU && hd_sp.workers[worker].core == cores[rank])
                m->frame.worker = worker;
        if (pthread_create(&m->thread, NULL, run_member, m))
            hd_sp_die("cannot start a thread for a parallel task");
    }
    function(frame->buffers, frame->task->cl_arg);
    for (int rank = 1; rank < frame->width; rank++)
        pthread_join(members[rank].thread, NULL);
    free(members);
}

static void finish(void *task)
{
    hd_sp_finish(task);
}

HD_INLINE void run_compact(hd_sp_frame *frame, int kind, unsigned node)
{
    const hd_sp_compact *task = frame->compact;
    void *buffers[STARPU_NMAXBUFS + 1] = {0}; /* Chameleon looks past the last for optional ones */
    hd_sp_any_array rooms[STARPU_NMAXBUFS];
    for (unsigned i = 0; i < task->count; i++)
        buffers[i] = interface_of(frame->call, i, task->handles[i], task->modes[i], node, &rooms[i]);
    frame->buffers = buffers;
    frame->implementation = (unsigned)hd_sp_first_implementation(task->as.codelet, kind);
    hd_sp_call_function(frame, hd_sp_function(task->as.codelet, kind, frame->implementation),
                        task->has_values ? hd_sp_values_of(task) : task->arg);
    frame->buffers = NULL;
}

static void run_function(hd_sp_frame *frame, int kind, unsigned node)
{
    struct starpu_task *task = frame->task;
    unsigned count = STARPU_TASK_GET_NBUFFERS(task);
    void *few_buffers[STARPU_NMAXBUFS + 1] = {0}, **buffers = few_buffers;
    hd_sp_any_array few_rooms[STARPU_NMAXBUFS], *rooms = few_rooms;
    if (count > STARPU_NMAXBUFS) {
        buffers = task->dyn_interfaces = hd_sp_resize(task->dyn_interfaces, (count + 1) * sizeof *buffers);
        rooms = hd_sp_resize(NULL, count * sizeof *rooms);
    }
    const enum starpu_data_access_mode *modes = hd_sp_modes_of(task);
    for (unsigned i = 0; i < count; i++) {
        hd_sp_handle *handle = STARPU_TASK_GET_HANDLE(task, i);
        int fixed = task->cl->specific_nodes ? hd_sp_fixed_node(task, i) : -1;
        buffers[i] = fixed >= 0 ? hd_sp_interface(handle, (unsigned)fixed)
                                : interface_of(frame->call, i, handle, modes[i], node, &rooms[i]);
        if (i < STARPU_NMAXBUFS)
            task->interfaces[i] = buffers[i];
    }
    buffers[count] = NULL;
    frame->buffers = buffers;
    frame->width = heddle_cores_of(frame->call, NULL, 0);
    int chosen = task->cl->can_execute && !hd_sp.simulated ? hd_sp_implementation(task, frame->worker) : -1;
    frame->implementation = (unsigned)(chosen < 0 ? hd_sp_first_implementation(task->cl, kind) : chosen);
    starpu_cpu_func_t function = hd_sp_function(task->cl, kind, frame->implementation);
    if (frame->width > 1 && task->cl->type == STARPU_SPMD)
        run_spmd(frame, function);
    else
        hd_sp_call_function(frame, function, task->cl_arg);
    frame->buffers = NULL;
    if (rooms != few_rooms)
        free(rooms);
}

static void wait_for_device(int kind)
{
    if (kind != HEDDLE_CPU)
        (kind == HEDDLE_CUDA ? hd_sp_cuda_wait : hd_sp_opencl_wait)(hd_sp_local_queue());
}

/* The prologue, and the attempts that it or their callbacks submit. */
static void run_prologue(hd_sp_frame *frame, int kind, unsigned node)
{
    struct starpu_task *task = frame->task;
    frame->takes_attempts = true;
    task->prologue_callback_func(task->prologue_callback_arg);
    while (frame->attempt) {
        struct starpu_task *attempt = frame->task = frame->attempt;
        frame->attempt = NULL;
        if (frame->worker < 0 || !(hd_sp_kinds(attempt->cl, attempt->where) >> kind & 1))
            hd_sp_die("an attempt runs on the worker of its task, and this one cannot");
        run_function(frame, kind, node);
        wait_for_device(kind);
        frame->task = task;
        hd_sp_finish(attempt);
    }
    frame->takes_attempts = false;
}

static void run_task(hd_sp_frame *frame, int kind, unsigned node, bool has_function)
{
    struct starpu_task *task = frame->task;
    task->status = STARPU_TASK_RUNNING;
    if (hd_unlikely(task->prologue_callback_func))
        run_prologue(frame, kind, node);
    if (hd_unlikely(task->prologue_callback_pop_func))
        task->prologue_callback_pop_func(task->prologue_callback_pop_arg);
    hd_sp_profile_start(task, frame->worker);
    if (has_function && task->cl && task->where != STARPU_NOWHERE && !frame->is_replaced)
        run_function(frame, kind, node);
    if (kind == HEDDLE_CPU)
        hd_sp_profile_end(task);
}

static bool has_small_arg(const hd_sp_compact *task)
{
    enum { MOST_BYTES = 512 };
    return task->arg_size && task->arg_size <= MOST_BYTES;
}

static int create_nothing(heddle_call *call, void **value)
{
    (void)call;
    *value = NULL;
    return 0;
}

/* Heddle may run a body that asks for its lane on any thread, unless it also asks for its worker's state. A
 * StarPU program may count on one thread for each GPU, unless it has asked for more. */
static int lane_of(heddle_call *call)
{
    static const heddle_state nothing = HEDDLE_STATE(.create = create_nothing);
    if (!hd_sp.lanes_differ)
        return 0;
    if (!hd_sp.lanes_have_threads)
        heddle_worker_state(call, &nothing);
    return heddle_lane_of(call);
}

/* A pinned task may be given another lane of its GPU, and uses its own worker's stream all the same. That
 * lane's thread may then be in a body too, and a program expects a worker to run one function at a time. */
__extension__ static pthread_mutex_t turns[] = {[0 ... STARPU_NMAXWORKERS - 1] = PTHREAD_MUTEX_INITIALIZER};

HD_INLINE int body(heddle_call *call, int kind, bool has_function)
{
    const hd_sp_compact *head = heddle_bytes_of(call, 0, NULL);
    hd_sp_thread *self = &hd_sp_self;
    int worker = has_function ? heddle_worker_of(call) : self->worker - 1;
    hd_sp_frame frame = {.outer = self->frame, .compact = head, .call = call, .width = 1};
    frame.worker = worker < 0 ? -1 : hd_sp.first_of[worker] + (kind == HEDDLE_CUDA ? lane_of(call) : 0);
    if (kind == HEDDLE_CUDA && !head->is_compact && head->worker >= 0)
        frame.worker = head->worker;
    unsigned node = kind == HEDDLE_CPU ? STARPU_MAIN_RAM : hd_sp.workers[frame.worker].node;
    bool takes_turn = kind == HEDDLE_CUDA && hd_sp.lanes_have_threads;
    if (takes_turn)
        pthread_mutex_lock(&turns[frame.worker]);
    self->frame = &frame;
    if (hd_likely(head->is_compact)) {
        run_compact(&frame, kind, node);
    } else {
        frame.task = head->as.task;
        run_task(&frame, kind, node, has_function);
    }
    if (takes_turn)
        pthread_mutex_unlock(&turns[frame.worker]);
    if (kind != HEDDLE_CPU && heddle_codelet_of(call)->flags & HEDDLE_BLOCKING)
        wait_for_device(kind);
    self->frame = frame.outer;
    if (head->frees_arg && !head->has_on_end)
        (has_small_arg(head) ? hd_sp_free_arg_later : free)(head->arg);
    bool has_on_end = head->has_on_end && !head->is_compact;
    if (frame.task && !(frame.task->starpu_private && hd_sp_defer_end(frame.task, call, has_on_end)) &&
        !has_on_end) {
        if (frame.task->starpu_private || frame.task->callback_func || frame.task->regenerate)
            hd_sp_as_callback(finish, frame.task);
        else
            hd_sp_finish(frame.task);
    }
    return 0;
}

static int on_cpu(heddle_call *call)
{
    return body(call, HEDDLE_CPU, true);
}

static int on_cuda(heddle_call *call)
{
    return body(call, HEDDLE_CUDA, true);
}

static int on_opencl(heddle_call *call)
{
    return body(call, HEDDLE_OPENCL, true);
}

static int nowhere(heddle_call *call)
{
    return body(call, HEDDLE_CPU, false);
}

static double seconds(const heddle_call *call, int worker)
{
    const hd_sp_compact *head = heddle_bytes_of(call, 0, NULL);
    double length =
        starpu_task_expected_length(head->as.task, &hd_sp.workers[hd_sp.first_of[worker]].arch, 0);
    return isfinite(length) && length > 0 ? length * 1e-6 : -1;
}

#define BODIES .cpu = on_cpu, .cuda = on_cuda, .opencl = on_opencl

HD_INLINE const heddle_codelet *codelet_for(const struct starpu_codelet *cl, unsigned kinds, bool blocks,
                                            bool has_costs)
{
    static const heddle_codelet patterns[] = {
        HEDDLE_CODELET(BODIES), HEDDLE_CODELET(BODIES, .flags = HEDDLE_BLOCKING),
        HEDDLE_CODELET(BODIES, .seconds = seconds),
        HEDDLE_CODELET(BODIES, .seconds = seconds, .flags = HEDDLE_BLOCKING)};
    blocks &= kinds > 1U << HEDDLE_CPU;
    for (int kind = HEDDLE_CUDA; kinds >> kind; kind++)
        for (unsigned i = 0; kinds >> kind & 1 && i < STARPU_MAXIMPLEMENTATIONS; i++)
            blocks |= hd_sp_function(cl, kind, i) &&
                      (!hd_sp_is_async(cl, kind, i) || (kind == HEDDLE_OPENCL && hd_sp.lanes_differ));
    return hd_sp_intern(cl, kinds, &patterns[blocks + 2 * has_costs]);
}

static void task_ended(int status, void *task)
{
    hd_sp_check_outcome(status, status && starpu_task_get_name(task) ? starpu_task_get_name(task) : "a task");
    hd_sp_finish(task);
}

static void free_arg(int status, void *arg)
{
    (void)status;
    free(arg);
}

/* A core's function has done its work when it returns, so its body can do the rest, which is cheaper. */
static bool outlasts_body(unsigned kinds)
{
    return kinds != 1U << HEDDLE_CPU || hd_sp.simulated;
}

/* On cores alone the hint would only cost a task Heddle's short way. */
static bool uses_flops(double flops)
{
    return flops > 0 && isfinite(flops) && (hd_sp.has_devices || hd_sp.tracing || hd_sp.simulated);
}

void hd_sp_send_compact(hd_sp_compact *task, size_t bytes, unsigned kinds, double flops, heddle_arg *args)
{
    size_t count = 1 + (size_t)task->count;
    args[0] = heddle_bytes(task, bytes);
    if ((task->has_on_end = task->frees_arg && outlasts_body(kinds)))
        args[count++] = heddle_on_end(free_arg, task->arg);
    if (task->priority)
        args[count++] = heddle_priority(task->priority);
    if (hd_sp.tracing && task->name)
        args[count++] = heddle_label(task->name);
    if (uses_flops(flops))
        args[count++] = heddle_flops(flops);
    hd_sp_check(heddle_submit(hd_sp.rt, codelet_for(task->as.codelet, kinds, false, false), args, count));
    if (task->frees_arg)
        hd_sp_free_an_arg();
}

void hd_sp_send(struct starpu_task *task, const hd_sp_placement *placement, heddle_arg *args, size_t count)
{
    static const heddle_codelet empty =
        HEDDLE_CODELET(.name = "starpu: empty", .cpu = nowhere, .flags = HEDDLE_PROMPT);
    hd_sp_job *job = task->starpu_private;
    hd_sp_compact head = {.as.task = task, .worker = (int16_t)placement->worker};
    args[0] = heddle_bytes(&head, offsetof(hd_sp_compact, modes));
    if ((head.has_on_end = job || outlasts_body(placement->kinds) || task->callback_func ||
                           task->epilogue_callback_func || task->cl->callback_func))
        args[count++] = heddle_on_end(task_ended, task);
    if (task->priority)
        args[count++] = heddle_priority(task->priority);
    if (hd_sp.tracing && task->name)
        args[count++] = heddle_label(task->name);
    if (uses_flops(task->flops))
        args[count++] = heddle_flops(task->flops);
    if (placement->worker >= 0)
        args[count++] = heddle_on_worker(hd_sp.workers[placement->worker].worker);
    if (placement->least)
        args[count++] = heddle_cores(placement->least, placement->most);
    const heddle_codelet *codelet = &empty;
    if (placement->kinds)
        codelet = codelet_for(task->cl, placement->kinds,
                              (job && hd_load(job->has_end_deps, relaxed)) ||
                                  (placement->worker >= 0 && hd_sp.lanes_differ),
                              hd_sp_uses_cost_function(task->cl));
    task->status = STARPU_TASK_READY;
    hd_sp_check(heddle_submit(placement->worker < 0 ? placement->scope : hd_sp.rt, codelet, args, count));
}

struct starpu_task *starpu_task_get_current(void)
{
    hd_sp_frame *frame = hd_sp_self.frame;
    if (!frame || frame->task || !frame->compact)
        return frame ? frame->task : NULL;
    const hd_sp_compact *compact = frame->compact;
    struct starpu_task *task = frame->task = starpu_task_create();
    task->cl = compact->as.codelet;
    task->name = compact->name;
    task->cl_arg = compact->has_values ? hd_sp_values_of(compact) : compact->arg;
    task->cl_arg_size = compact->arg_size;
    task->priority = compact->priority;
    task->nbuffers = compact->count;
    task->status = STARPU_TASK_RUNNING;
    task->sched_ctx = 0;
    if (compact->has_notes) {
        hd_sp_notes notes;
        size_t bytes;
        heddle_bytes_of(frame->call, 0, &bytes);
        memcpy(&notes, (const char *)compact + bytes - sizeof notes, sizeof notes);
        task->tag_id = notes.tag;
        task->flops = notes.flops;
    }
    for (unsigned i = 0; i < compact->count; i++) {
        task->handles[i] = compact->handles[i];
        task->interfaces[i] = frame->buffers[i];
        task->modes[i] = compact->modes[i];
    }
    return task;
}

int starpu_task_get_current_data_node(unsigned index)
{
    struct starpu_task *task = starpu_task_get_current();
    int fixed = task ? hd_sp_fixed_node(task, index) : -1;
    return !task || fixed >= 0 ? fixed : (int)starpu_worker_get_local_memory_node();
}

unsigned starpu_task_get_implementation(struct starpu_task *task)
{
    const hd_sp_frame *frame = hd_sp_self.frame;
    return frame && frame->task == task ? frame->implementation : 0;
}
