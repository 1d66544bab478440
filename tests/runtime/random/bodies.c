/* The codelets of a random program. A task's first value points at an op_run, and its accesses follow. */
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

static void add_view(const run *r, call_step *to, enum use_mode mode, heddle_view view)
{
    uintptr_t from_objects = (uintptr_t)view.ptr - (uintptr_t)r->objects;
    bool is_object = from_objects < (size_t)r->p->array_count * sizeof *r->objects;
    size_t size = view.element_size;
    to->data[to->step.count] = is_object ? ((object *)view.ptr)->words : view.buffer ? view.buffer : view.ptr;
    to->step.uses[to->step.count++] = (step_use){.mode = mode,
                                                 .offset = view.buffer ? view.offset / sizeof(unsigned) : 0,
                                                 .width = view.rows * size / sizeof(unsigned),
                                                 .cols = view.cols,
                                                 .layers = view.layers,
                                                 .ld = view.ld * size / sizeof(unsigned),
                                                 .plane = view.plane * size / sizeof(unsigned)};
}

static call_step step_as(const heddle_call *call, const op *o)
{
    call_step made = {.step.salt = o->salt, .fails = o->fails};
    for (int u = 0; u < o->use_count; u++)
        add_view(run_of(call), &made, o->uses[u].mode, heddle_view_of(call, 1 + u));
    return made;
}

bool parameter_of(const heddle_call *call)
{
    const op_run *o = op_of(call);
    return o && o->op->replayed && heddle_int_of(call, 1 + o->op->use_count);
}

call_step step_of(const heddle_call *call, bool parameter)
{
    if (op_of(call)) {
        call_step own = step_as(call, op_of(call)->op);
        own.step.salt += parameter;
        return own;
    }
    call_step made = {0};
    bool combines = heddle_codelet_of(call) == &run_of(call)->combine;
    add_view(run_of(call), &made, combines ? USE_MERGE : USE_ZERO, heddle_view_of(call, 0));
    if (combines)
        add_view(run_of(call), &made, USE_READ, heddle_view_of(call, 1));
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

int take_step_with(heddle_call *call, bool parameter)
{
    call_step s = step_of(call, parameter);
    check_place(call);
    return take_step(op_of(call), &s);
}

static int take_step_here(heddle_call *call)
{
    return take_step_with(call, parameter_of(call));
}

void take_step_on_view(op_run *o, heddle_view view)
{
    call_step s = {.step.salt = o->op->salt};
    add_view(o->run, &s, o->op->uses[0].mode, view);
    take_step(o, &s);
}

static int device_body(heddle_call *call)
{
    const backend *devices = run_of(call)->devices;
    const op_run *o = op_of(call);
    enum task_flavour flavour = o ? o->op->flavour : TASK_PLAIN;
    bool with_status = flavour == TASK_STATUS || flavour == TASK_SPECULATIVE;
    int status = devices->enqueue(call, with_status);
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
    o->deferred_step = step_of(call, false);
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

static double a_millisecond(const heddle_call *call, int worker)
{
    (void)call, (void)worker;
    return 1e-3;
}

static heddle_codelet codelet_for(run *r, const char *name, bool on_devices)
{
    heddle_codelet made = HEDDLE_CODELET(.name = name, .cpu = take_step_here, .user = r);
    if (r->p->seed % 3 == 0) /* which is long enough for `auto` to plan */
        made.seconds = a_millisecond;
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
    r->identity = codelet_for(r, "identity", true);
    r->combine = codelet_for(r, "combine", true);
    r->identity.flags = r->combine.flags = HEDDLE_CAPTURABLE;
}
