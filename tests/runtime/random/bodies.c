/* The codelets of a random program. A task's first value points at an op_run, and its accesses follow. */
#include "driver.h"
#include "run.h"

#include <stdlib.h>
#include <unistd.h>

static run *run_of(const heddle_call *call)
{
    return heddle_codelet_of(call)->user;
}

static op_run *op_of(const heddle_call *call)
{
    return heddle_type_of(call, 0) == HEDDLE_ARG_POINTER ? heddle_pointer_of(call, 0) : NULL;
}

static void add_tensor(call_step *to, enum use_mode mode, const heddle_tensor *tensor)
{
    unsigned words = (unsigned)(tensor->element_size / sizeof(unsigned));
    step_use made = {.mode = mode,
                     .element = words ? words : 1,
                     .dims = tensor->dims,
                     .offset = (int)(tensor->offset / sizeof(unsigned))};
    for (uint32_t d = 0; d < tensor->dims; d++) {
        made.extent[d] = (unsigned)(words ? tensor->extent[d] : tensor->extent[d] / sizeof(unsigned));
        made.stride[d] = (int)tensor->stride[d] * (int)made.element;
    }
    to->data[to->step.count] = tensor->buffer ? tensor->buffer : tensor->ptr;
    to->step.uses[to->step.count++] = made;
}

/* The words of an object, where it is not an image of them. */
static heddle_tensor open_object(enum data_kind kind, bool on_host, heddle_tensor tensor)
{
    if (kind && (on_host || kind == COPIED_OBJECT)) {
        const object *opened = tensor.ptr;
        tensor.ptr = opened->words;
        tensor.extent[0] = opened->count * sizeof(unsigned);
    }
    return tensor;
}

static const array *array_in(const run *r, const use *u)
{
    return &r->p->arrays[r->p->pieces[u->piece].array];
}

static void add_argument(const heddle_call *call, call_step *to, enum use_mode mode, int index,
                         enum data_kind kind)
{
    int worker = heddle_worker_of(call);
    bool on_host = worker < 0 || heddle_worker_at(run_of(call)->rt, worker)->kind == HEDDLE_CPU;
    heddle_tensor tensor = open_object(kind, on_host, heddle_tensor_of(call, index));
    add_tensor(to, mode, &tensor);
}

static call_step step_as(const heddle_call *call, const op *o)
{
    call_step made = {.step.salt = o->salt, .fails = o->fails};
    for (int u = 0; u < o->use_count; u++)
        add_argument(call, &made, o->uses[u].mode, 1 + u, array_in(run_of(call), &o->uses[u])->kind);
    return made;
}

/* What is only written may have any earlier size. */
static bool sets_size(const run *r, const op *o, int u)
{
    return array_in(r, &o->uses[u])->resizable && (o->uses[u].mode == USE_WRITE || (o->new_pieces && u == 0));
}

static void resize_object(const run *r, const piece *part, object *resized)
{
    size_t count = part->extent[0] * r->p->arrays[part->array].element_words;
    if (resized->count != count)
        resized->count = count;
}

static int set_sizes(heddle_call *call)
{
    const run *r = run_of(call);
    const op *o = op_of(call) ? op_of(call)->op : NULL;
    int status = 0;
    for (int u = 0; o && u < o->use_count && !status; u++) {
        const piece *part = &r->p->pieces[o->uses[u].piece];
        if (sets_size(r, o, u) && r->p->arrays[part->array].kind)
            resize_object(r, part, heddle_view_of(call, 1 + u).ptr);
        else if (sets_size(r, o, u))
            status = heddle_resize(call, 1 + u, part->extent);
    }
    return status;
}

call_step step_of(const heddle_call *call)
{
    if (op_of(call)) {
        const op *o = op_of(call)->op;
        call_step own = step_as(call, o);
        own.step.salt += o->replayed && heddle_int_of(call, 1 + o->use_count); /* the replay's parameter */
        return own;
    }
    call_step made = {0};
    ptrdiff_t which = heddle_codelet_of(call) - run_of(call)->reducers;
    bool combines = which % 2;
    add_argument(call, &made, combines ? USE_MERGE : USE_ZERO, 0, which / 2);
    if (combines)
        add_argument(call, &made, USE_READ, 1, which / 2);
    return made;
}

/* A step on a real device leaves no mark, so only a predecessor that must run on the host can be watched. */
static bool is_early(const op_run *o)
{
    if (o->op->kind != OP_TASK || o->op->target == NONE)
        return false;
    op_run *before = &o->run->ops[o->op->target];
    bool watched = o->run->devices == &test_backend || before->op->kind == OP_EVENT ||
                   before->op->flavour >= TASK_ON_CPU;
    return watched && before->op->flavour != TASK_BATCHED &&
           !__atomic_load_n(&before->stepped, __ATOMIC_RELAXED);
}

static int take_step(op_run *o, const call_step *s)
{
    enum { STEPS_PER_STRAGGLER = 400 };
    unsigned *data[MAX_USES];
    for (int u = 0; u < MAX_USES; u++)
        data[u] = s->data[u];
    if (o && o->op->salt % STEPS_PER_STRAGGLER == 0) /* hundreds of later tasks may pass it */
        usleep(1000);
    unsigned digest = step_run(&s->step, data);
    /* The tasks of a batch or a region cannot tell which op they are. */
    if (o && o->op->flavour != TASK_BATCHED && !o->op->replayed) {
        o->seen->digest = digest;
        o->seen->has_digest = true;
        o->seen->early = is_early(o);
        __atomic_store_n(&o->stepped, 1, __ATOMIC_RELAXED);
    }
    return s->fails ? heddle_fail(HEDDLE_FAILED, "as planned") : 0;
}

/* The tasks of a batch or a region cannot tell which op they are. */
static void check_place(const heddle_call *call)
{
    const op_run *o = op_of(call);
    int worker = heddle_worker_of(call);
    if (!o || o->op->flavour == TASK_BATCHED || o->op->replayed || worker < 0)
        return;
    o->seen->misplaced = !has_worker(o->in, worker);
    if (heddle_worker_at(o->in.handle, worker)->kind != HEDDLE_CPU)
        return;
    int width = heddle_cores_of(call, NULL, 0), cores = cores_in(o->in);
    o->seen->misplaced |= width > cores || width > (o->op->most_cores ? o->op->most_cores : 1) ||
                          (width < o->op->least_cores && width < cores);
}

int take_step_of(heddle_call *call, const void *made)
{
    check_place(call);
    return take_step(op_of(call), made);
}

static int take_step_here(heddle_call *call)
{
    int status = set_sizes(call);
    if (status)
        return status;
    call_step s = step_of(call);
    return take_step_of(call, &s);
}

int take_acquired_step(op_run *o)
{
    const run *r = o->run;
    const use *u = o->op->uses;
    heddle_tensor tensor;
    int status = heddle_acquired_tensor(r->rt, r->handles[u->piece], HEDDLE_HOST, &tensor);
    if (status)
        return status;
    if (array_in(r, u)->kind && sets_size(r, o->op, 0))
        resize_object(r, &r->p->pieces[u->piece], tensor.ptr);
    tensor = open_object(array_in(r, u)->kind, true, tensor);
    call_step s = {.step.salt = o->op->salt};
    add_tensor(&s, u->mode, &tensor);
    return take_step(o, &s);
}

/* A body that keeps to its lane and is slow, as a library's call is, may be left to an idle core. */
static void take_time(const heddle_call *call, uint64_t salt)
{
    enum { MOST_MICROSECONDS = 40 };
    if (!call->device->shares_lanes || salt % 8 == 0 || heddle_lane_of(call) < 0)
        return;
    for (double end = hd_real_time() + 1e-6 * (double)(salt / 8 % MOST_MICROSECONDS); hd_real_time() < end;)
        continue;
}

static int device_body(heddle_call *call)
{
    const backend *devices = run_of(call)->devices;
    const op_run *o = op_of(call);
    enum task_flavour flavour = o ? o->op->flavour : TASK_PLAIN;
    bool with_status = flavour == TASK_STATUS || flavour == TASK_SPECULATIVE;
    take_time(call, o ? o->op->salt : 0);
    int status = set_sizes(call);
    status = status ? status : devices->enqueue(call, with_status);
    if (flavour == TASK_BLOCKING)
        devices->synchronise(call);
    return o && o->op->fails && !with_status ? heddle_fail(HEDDLE_FAILED, "as planned") : status;
}

static int batch_body(heddle_call *const *calls, size_t count)
{
    int status = 0;
    for (size_t i = count; i-- > 0 && status == 0;)
        status = device_body(calls[i]);
    return status;
}

static void *finish_later(void *task)
{
    op_run *o = task;
    if (heddle_finish(o->run->rt, o->deferred_task, take_step(o, &o->deferred_step)))
        abort();
    return NULL;
}

static int deferring_body(heddle_call *call)
{
    op_run *o = op_of(call);
    int status = set_sizes(call);
    if (status)
        return status;
    o->deferred_step = step_of(call);
    o->deferred_task = heddle_defer(call);
    o->has_finisher = pthread_create(&o->finisher, NULL, finish_later, o) == 0;
    if (!o->has_finisher)
        finish_later(o);
    return 0;
}

static void *run_op_on_thread(void *o)
{
    run_op(o);
    return NULL;
}

static void run_child(const op_run *parent, op_run *child)
{
    pthread_t helper;
    if (parent->op->has_helper && pthread_create(&helper, NULL, run_op_on_thread, child) == 0)
        pthread_join(helper, NULL);
    else
        run_op(child);
}

static int parent_body(heddle_call *call)
{
    op_run *parent = op_of(call);
    scope in = {parent->run->rt, parent->in.workers};
    take_step_here(call);
    int status = parent->op->opens_scope ? open_scope(in, parent->op->salt, &in) : 0;
    if (status)
        return status;
    for (op_run *o = parent + 1; o <= parent + parent->op->descendants; o += 1 + o->op->descendants) {
        o->in = in;
        if (o->op->kind != OP_RESUME) {
            run_child(parent, o);
            continue;
        }
        record_end(heddle_wait(o->op->salt % 2 ? in.handle : parent->run->rt), o);
        call_step s = step_as(call, o->op);
        if (o->seen->status == 0)
            take_step(o, &s);
    }
    return parent->op->opens_scope ? heddle_group_close(in.handle) : 0;
}

static int carrier_body(heddle_call *call)
{
    submit_task(op_of(call));
    return 0;
}

/* Long enough for `auto` to plan, or short enough for a device to bundle. */
static double given_seconds(const heddle_call *call, int worker)
{
    (void)worker;
    return run_of(call)->p->seed % 3 == 0 ? 1e-3 : 1e-6;
}

static heddle_codelet codelet_for(run *r, const char *name, bool on_devices)
{
    heddle_codelet made = HEDDLE_CODELET(.name = name, .cpu = take_step_here, .user = r);
    if (r->p->seed % 3 != 2)
        made.seconds = given_seconds;
    if (on_devices)
        *(r->devices->kind == HEDDLE_CUDA ? &made.cuda : &made.opencl) = device_body;
    return made;
}

void make_codelets(run *r)
{
    static const char *const names[TASK_FLAVOURS] = {"plain",       "batched",  "capturable", "status",
                                                     "speculative", "blocking", "on-cpu",     "prompt",
                                                     "deferred",    "parent",   "refused"};
    for (int i = 0; i < TASK_FLAVOURS; i++)
        r->codelets[i] = codelet_for(r, names[i], i < TASK_ON_CPU);
    r->codelets[TASK_BATCHED].cuda_batch = r->codelets[TASK_BATCHED].cuda ? batch_body : NULL;
    r->codelets[TASK_BATCHED].opencl_batch = r->codelets[TASK_BATCHED].opencl ? batch_body : NULL;
    r->codelets[TASK_SPECULATIVE].flags = HEDDLE_SPECULATIVE;
    r->codelets[TASK_BLOCKING].flags = HEDDLE_BLOCKING;
    r->codelets[TASK_CAPTURABLE].flags = HEDDLE_CAPTURABLE;
    r->codelets[TASK_PROMPT].flags = HEDDLE_PROMPT;
    r->codelets[TASK_DEFERRED].cpu = deferring_body;
    r->codelets[TASK_PARENT].cpu = parent_body;
    r->codelets[TASK_REFUSED].cpu = NULL;
    r->carrier = (heddle_codelet)HEDDLE_CODELET(.name = "carrier", .cpu = carrier_body);
    for (int i = 0; i < 2 * DATA_KINDS; i++) {
        r->reducers[i] = codelet_for(r, i % 2 ? "combine" : "identity", true);
        r->reducers[i].flags = HEDDLE_CAPTURABLE;
    }
}
