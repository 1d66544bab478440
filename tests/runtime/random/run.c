#include "run.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static heddle_arg access_of(const run *r, use u)
{
    static heddle_arg (*const makers[])(heddle_data) = {heddle_read,     heddle_write,  heddle_update,
                                                        heddle_commute,  heddle_reduce, heddle_scratch,
                                                        heddle_unordered};
    return makers[u.mode](r->handles[u.piece]);
}

static int note_shortage(run *r, int status)
{
    if (status == HEDDLE_NO_MEMORY || status == HEDDLE_NO_WORKER ||
        (status == HEDDLE_SKIPPED && strstr(heddle_error(), "no room")))
        __atomic_store_n(&r->ran_short, true, __ATOMIC_RELAXED);
    return status;
}

void record_end(int status, void *op_run_pointer)
{
    const op_run *o = op_run_pointer;
    if (status && getenv("TEST_PRINT"))
        fprintf(stderr, "op %d gave %d: %s\n", (int)(o - o->run->ops), status, heddle_error());
    o->seen->status = note_shortage(o->run, status);
    o->seen->ends++;
}

void submit_task(op_run *task)
{
    run *r = task->run;
    const op *o = task->op;
    char label[16];
    snprintf(label, sizeof label, "op %d", (int)(o - r->p->ops));
    heddle_arg args[MAX_USES + 10] = {heddle_pointer(&r->ops[o->leader]),
                                      o->replayed ? (heddle_arg){0} : heddle_on_end(record_end, task),
                                      heddle_priority(o->priority), heddle_label(label)};
    size_t count = 4;
    for (int u = 0; u < o->use_count; u++)
        args[count++] = access_of(r, o->uses[u]);
    if (o->replayed)
        args[count++] = heddle_parameter(0, heddle_int(0));
    else if (o->parent == NONE)
        args[count++] = heddle_handle(&task->task);
    if (o->target != NONE)
        args[count++] = heddle_after(r->ops[o->target].task);
    if (o->place != NONE) {
        int worker = worker_in(task->in, o->place);
        args[count++] =
            o->place % 7 ? heddle_on_worker(worker) : heddle_on_kind(heddle_worker_at(r->rt, worker)->kind);
    }
    if (o->most_cores) {
        int cores = cores_in(task->in);
        args[count++] = heddle_cores(o->least_cores < cores ? o->least_cores : cores, o->most_cores);
    }
    if (o->detached)
        args[count++] = heddle_detached();
    const heddle_codelet *codelet = &r->codelets[o->flavour];
    int status = o->limited ? heddle_try_submit(task->in.handle, codelet, args, count) : HEDDLE_WINDOW_FULL;
    if (status == HEDDLE_WINDOW_FULL)
        status = heddle_submit(task->in.handle, codelet, args, count);
    if (status)
        record_end(status, task);
}

static void submit_from_body(op_run *task)
{
    heddle_task carrier;
    int status =
        HEDDLE_SUBMIT(task->in.handle, &task->run->carrier, heddle_pointer(task), heddle_handle(&carrier));
    /* A carrier also fails for a refusal of the task, which is recorded already. */
    if (status || ((status = heddle_wait_task(task->in.handle, carrier)) && !task->seen->ends))
        record_end(status, task);
}

static double time_limit(const op *o)
{
    return o->salt % 4 * 20e-6;
}

static int wait_for(const op_run *o)
{
    heddle_runtime *rt = o->in.handle;
    const heddle_task *task = o->op->kind == OP_WAIT_TASK ? &o->run->ops[o->op->target].task : NULL;
    if (!o->op->limited)
        return task              ? heddle_wait_task(rt, *task)
               : o->op->salt % 2 ? heddle_wait(rt)
                                 : heddle_wait_in_place(rt);
    int status;
    for (double limit = time_limit(o->op); (status = task ? heddle_wait_task_for(rt, *task, limit)
                                                          : heddle_wait_for(rt, limit)) == HEDDLE_TIMED_OUT;)
        sched_yield();
    return status;
}

static int use_homes(run *r, const op *o, outcome *seen)
{
    int status = heddle_wait(r->rt);
    step s = home_step(r->p, o);
    unsigned *homes[MAX_USES];
    for (int u = 0; u < MAX_USES; u++)
        homes[u] = r->homes[r->p->pieces[o->uses[u].piece].array];
    seen->has_digest = status == 0;
    seen->digest = status ? 0 : step_run(&s, homes);
    return status;
}

static int signal_event(op_run *event)
{
    __atomic_store_n(&event->stepped, 1, __ATOMIC_RELAXED);
    return heddle_finish(event->run->rt, event->task,
                         event->op->fails ? heddle_fail(HEDDLE_FAILED, "as planned") : 0);
}

static void use_acquired(int status, heddle_view view, void *acquire)
{
    op_run *o = acquire;
    (void)view;
    if (status == 0 && (status = take_acquired_step(o)) == 0)
        status = heddle_release(o->run->rt, o->run->handles[o->op->uses[0].piece]);
    record_end(status, o);
}

static int renew(run *r, const op *o, outcome *seen)
{
    int index = r->p->pieces[o->uses[0].piece].array;
    bool homeless = r->p->arrays[index].homeless;
    heddle_data old = r->handles[o->uses[0].piece];
    int status =
        homeless && o->salt % 2 ? heddle_unregister_async(r->rt, old) : heddle_unregister(r->rt, old);
    if (!homeless) {
        step s = home_step(r->p, o);
        if (status)
            s.uses[0].mode = USE_WRITE;
        unsigned *home = r->homes[index];
        seen->digest = step_run(&s, (unsigned *[MAX_USES]){home, home, home, home});
        seen->has_digest = true;
    }
    register_piece(r, o->first_new_piece);
    return status;
}

static int submit_region(void *first_replay)
{
    op_run *replay = first_replay;
    for (int i = 1; i <= replay->op->descendants; i++)
        run_op(replay + i);
    return 0;
}

/* The ops of a region have no callback, so they are taken to end as the call does. */
static int replay(run *r, const op *o)
{
    op_run *self = &r->ops[o - r->p->ops], *first = o->target == NONE ? self : &r->ops[o->target];
    int status = first == self ? heddle_record(self->in.handle, &first->region, submit_region, first) : 0;
    bool has_task = false;
    for (int i = 1; i <= o->descendants; i++)
        has_task |= o[i].kind == OP_TASK;
    if (status == 0)
        status = heddle_replay(self->in.handle, first->region, (heddle_arg[]){heddle_int(o->salt)}, has_task);
    for (int i = 1; i <= o->descendants; i++)
        *self[i].seen = (outcome){.ends = 1, .status = status};
    return status;
}

/* For the ops that have no callback. */
static int make_call(run *r, const op *o, outcome *seen)
{
    op_run *self = &r->ops[o - r->p->ops];
    heddle_runtime *rt = self->in.handle;
    heddle_data data = o->use_count ? r->handles[o->uses[0].piece] : (heddle_data){0};
    int status;
    switch (o->kind) {
    case OP_BEGIN_REDUCTION:
        return heddle_begin_reduction(rt, data,
                                      o->uses[0].mode == USE_WRITE ? HEDDLE_RESTART : HEDDLE_ACCUMULATE,
                                      identity_of(r, o->uses[0].piece), identity_of(r, o->uses[0].piece) + 1);
    case OP_DISCARD:
        return heddle_discard(rt, data);
    case OP_PREFETCH:
        return heddle_prefetch(rt, data,
                               heddle_worker_at(r->rt, o->place % heddle_worker_count(r->rt))->memory);
    case OP_PARTITION:
    case OP_SLICE:
    case OP_SUBVIEW:
        return make_pieces(r, o);
    case OP_RENEW:
        return renew(r, o, seen);
    case OP_REPLAY:
        return replay(r, o);
    case OP_HAND_BACK:
        return use_homes(r, o, seen);
    case OP_EVENT:
        return (status = heddle_event(rt, &self->task)) || !o->fails ? status : HEDDLE_FAILED;
    case OP_SIGNAL:
        return signal_event(&r->ops[o->target]);
    case OP_PAUSE:
        return heddle_pause(rt);
    case OP_UNPAUSE:
        return heddle_resume(rt);
    case OP_CANCEL:
        return heddle_cancel(r->rt, r->ops[o->target].task);
    case OP_CANCEL_ALL:
        return heddle_cancel_all(rt);
    default:
        return wait_for(self);
    }
}

void run_op(op_run *o)
{
    run *r = o->run;
    if (o->op->kind == OP_TASK) {
        if (o->op->new_pieces)
            r->handles[o->op->first_new_piece] = r->handles[o->op->old_piece];
        (o->op->detached ? submit_from_body : submit_task)(o);
    } else if (o->op->kind == OP_ACQUIRE) {
        heddle_view view = {0};
        int status = heddle_acquire_for(o->in.handle, access_of(r, o->op->uses[0]), HEDDLE_HOST,
                                        o->op->limited ? time_limit(o->op) : INFINITY, &view);
        use_acquired(status, view, o);
    } else if (o->op->kind == OP_ACQUIRE_ASYNC) {
        int status =
            heddle_acquire_async(o->in.handle, access_of(r, o->op->uses[0]), HEDDLE_HOST, use_acquired, o);
        if (status)
            record_end(status, o);
    } else {
        record_end(make_call(r, o->op, o->seen), o);
    }
}

typedef struct submitter {
    run *run;
    int thread;
    pthread_t id;
} submitter;

static bool names_array(const program *p, const op *o, int index)
{
    for (const op *part = o; part <= o + o->descendants; part++)
        for (const use *u = part->uses; u < part->uses + part->use_count; u++)
            if (p->pieces[u->piece].array == index)
                return true;
    return false;
}

/* Whether a call must return before another thread makes a later one. One that holds tasks back follows all,
 * since its thread could otherwise wait for a turn behind a wait for those tasks. */
static bool must_precede(const program *p, const op *before, const op *o)
{
    if (o->kind == OP_EVENT || o->kind == OP_PAUSE || o->target == before - p->ops)
        return true;
    for (const op *part = o; part <= o + o->descendants; part++)
        for (const use *u = part->uses; u < part->uses + part->use_count; u++) {
            int index = p->pieces[u->piece].array;
            if (p->arrays[index].thread != EVERY_THREAD && names_array(p, before, index))
                return true;
        }
    return false;
}

static void await_turn(const run *r, const op_run *o)
{
    for (op_run *before = r->ops; before < o; before += 1 + before->op->descendants)
        if (before->op->thread != o->op->thread && must_precede(r->p, before->op, o->op))
            while (!__atomic_load_n(&before->made, __ATOMIC_ACQUIRE))
                usleep(20);
}

static void *run_thread(void *which)
{
    const submitter *self = which;
    const program *p = self->run->p;
    for (op_run *o = self->run->ops; o < self->run->ops + p->op_count; o++) {
        if (o->op->thread != self->thread || o->op->parent != NONE)
            continue;
        if (p->features & WITH_SHARING)
            await_turn(self->run, o);
        run_op(o);
        __atomic_store_n(&o->made, 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

static void run_threads(run *r)
{
    submitter submitters[MAX_THREADS] = {{.run = r}};
    int threads = r->p->threads;
    for (int t = 1; t < threads; t++) {
        submitters[t] = (submitter){.run = r, .thread = t};
        if (pthread_create(&submitters[t].id, NULL, run_thread, &submitters[t]))
            abort();
    }
    run_thread(&submitters[0]);
    for (int t = 1; t < threads; t++)
        pthread_join(submitters[t].id, NULL);
}

/* How far a lack of memory spreads is not modelled, but each of the program's calls must still end once. */
static bool all_ended_once(const program *p, const outcome *seen)
{
    for (int i = 0; i < p->op_count; i++)
        if (seen[i].ends > 1 || (seen[i].ends == 0 && p->ops[i].parent == NONE))
            return false;
    return true;
}

/* The stop frees those that are left open. */
static int close_some_scopes(const run *r)
{
    int status = 0;
    for (int s = r->p->scope_count - 1; s > (int)(r->p->seed % MAX_SCOPES) && !status; s--)
        status = heddle_group_close(r->scopes[s].handle);
    return status;
}

bool program_run(const program *p, heddle_runtime *rt, const backend *devices, bool tight, char *why,
                 size_t room)
{
    run r = {.p = p,
             .rt = rt,
             .devices = devices,
             .homes = must_allocate((size_t)p->array_count, sizeof *r.homes),
             .objects = must_allocate((size_t)p->array_count, sizeof *r.objects),
             .handles = must_allocate((size_t)p->piece_count, sizeof *r.handles),
             .ops = must_allocate((size_t)p->op_count, sizeof *r.ops)};
    outcome *seen = must_allocate((size_t)p->op_count, sizeof *seen);
    make_codelets(&r);
    r.scopes[0] = (scope){rt, UINT64_MAX};
    for (int s = 1; s < p->scope_count; s++)
        if (open_scope(r.scopes[p->outer[s]], p->seed * MAX_SCOPES + (uint64_t)s, &r.scopes[s]))
            abort();
    for (int i = 0; i < p->op_count; i++)
        r.ops[i] = (op_run){.run = &r, .op = &p->ops[i], .seen = &seen[i], .in = r.scopes[p->ops[i].scope]};
    for (int i = 0; i < p->array_count; i++) {
        r.homes[i] = must_allocate(home_words(&p->arrays[i]), sizeof(unsigned));
        home_fill(p, i, r.homes[i]);
        r.objects[i] = (object){home_words(&p->arrays[i]), home_words(&p->arrays[i]), r.homes[i], devices};
        register_piece(&r, p->arrays[i].piece);
    }

    run_threads(&r);
    int closed = note_shortage(&r, close_some_scopes(&r)), status = note_shortage(&r, heddle_stop(rt));
    status = closed ? closed : status;
    for (int i = 0; i < p->op_count; i++)
        if (r.ops[i].has_finisher)
            pthread_join(r.ops[i].finisher, NULL);
    bool right = program_check(p, seen, r.homes, why, room);
    if (right && status && !(p->features & (WITH_FAILURES | WITH_CANCELLING))) {
        snprintf(why, room, "the stop failed");
        right = false;
    }
    right |= tight && r.ran_short && all_ended_once(p, seen);
    if (!right && status)
        snprintf(why + strlen(why), room - strlen(why), " (the stop said: %s)", heddle_error());

    for (int i = 0; i < p->array_count; i++)
        free(r.homes[i]);
    free(r.homes);
    free(r.objects);
    free(r.handles);
    free(r.ops);
    free(seen);
    return right;
}
