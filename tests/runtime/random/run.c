#include "run.h"

#include <stdlib.h>
#include <string.h>

static size_t object_size(const void *from)
{
    return ((const object *)from)->count * sizeof(unsigned);
}

static void pack_object(const void *from, void *image)
{
    memcpy(image, ((const object *)from)->words, object_size(from));
}

static void unpack_object(void *to, const void *image)
{
    memcpy(((object *)to)->words, image, object_size(to));
}

static const heddle_layout object_layout =
    HEDDLE_LAYOUT(.name = "object", .packed_size = object_size, .pack = pack_object, .unpack = unpack_object);

static void keep_handle(run *r, int piece_index, heddle_data handle)
{
    char name[16];
    snprintf(name, sizeof name, "p%d", piece_index);
    heddle_name(r->rt, handle, name);
    r->handles[piece_index] = handle;
}

static void register_piece(run *r, int piece_index)
{
    int index = r->p->pieces[piece_index].array;
    const array *a = &r->p->arrays[index];
    keep_handle(r, piece_index,
                a->object
                    ? heddle_object(r->rt, &object_layout, &r->objects[index])
                    : heddle_block(r->rt, a->homeless ? NULL : r->homes[index], a->extent[0], a->extent[1],
                                   a->extent[2], a->ld, a->plane, a->element_words * sizeof(unsigned)));
}

static heddle_arg access_of(const run *r, use u)
{
    static heddle_arg (*const makers[])(heddle_data) = {heddle_read,     heddle_write,  heddle_update,
                                                        heddle_commute,  heddle_reduce, heddle_scratch,
                                                        heddle_unordered};
    return makers[u.mode](r->handles[u.piece]);
}

void record_end(int status, void *op_run_pointer)
{
    outcome *seen = ((op_run *)op_run_pointer)->seen;
    seen->status = status;
    seen->ends++;
}

static void submit_task(op_run *task)
{
    run *r = task->run;
    const op *o = task->op;
    char label[16];
    snprintf(label, sizeof label, "op %d", (int)(o - r->p->ops));
    heddle_arg args[MAX_USES + 8] = {heddle_pointer(&r->ops[o->leader]),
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
        int worker = o->place % heddle_worker_count(r->rt);
        args[count++] =
            o->place % 7 ? heddle_on_worker(worker) : heddle_on_kind(heddle_worker_at(r->rt, worker)->kind);
    }
    int status = heddle_submit(r->rt, &r->codelets[o->flavour], args, count);
    if (status)
        record_end(status, task);
}

static void use_acquired(int status, heddle_view view, void *acquire)
{
    op_run *o = acquire;
    if (status == 0) {
        take_step_on_view(o, view);
        status = heddle_release(o->run->rt, o->run->handles[o->op->uses[0].piece]);
    }
    record_end(status, o);
}

static int partition(run *r, const op *o)
{
    heddle_data parent = r->handles[o->uses[0].piece];
    int status = heddle_partition(r->rt, parent, o->cut[0], o->cut[1], o->cut[2]);
    for (int i = o->first_new_piece; i < o->first_new_piece + o->new_pieces; i++) {
        const size_t *place = r->p->pieces[i].place;
        keep_handle(r, i, heddle_tile(r->rt, parent, place[0], place[1], place[2]));
    }
    return status;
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
    int status = first == self ? heddle_record(r->rt, &first->region, submit_region, first) : 0;
    bool has_task = false;
    for (int i = 1; i <= o->descendants; i++)
        has_task |= o[i].kind == OP_TASK;
    if (status == 0)
        status = heddle_replay(r->rt, first->region, (heddle_arg[]){heddle_int(o->salt)}, has_task);
    for (int i = 1; i <= o->descendants; i++)
        *self[i].seen = (outcome){.ends = 1, .status = status};
    return status;
}

/* For the ops that have no callback. */
static int make_call(run *r, const op *o, outcome *seen)
{
    heddle_data data = r->handles[o->uses[0].piece];
    switch (o->kind) {
    case OP_BEGIN_REDUCTION:
        return heddle_begin_reduction(r->rt, data,
                                      o->uses[0].mode == USE_WRITE ? HEDDLE_RESTART : HEDDLE_ACCUMULATE,
                                      &r->identity, &r->combine);
    case OP_DISCARD:
        return heddle_discard(r->rt, data);
    case OP_PREFETCH:
        return heddle_prefetch(r->rt, data,
                               heddle_worker_at(r->rt, o->place % heddle_worker_count(r->rt))->memory);
    case OP_PARTITION:
        return partition(r, o);
    case OP_RENEW:
        return renew(r, o, seen);
    case OP_REPLAY:
        return replay(r, o);
    case OP_WAIT_TASK:
        return heddle_wait_task(r->rt, r->ops[o->target].task);
    case OP_CANCEL:
        return heddle_cancel(r->rt, r->ops[o->target].task);
    case OP_CANCEL_ALL:
        return heddle_cancel_all(r->rt);
    default:
        return heddle_wait(r->rt);
    }
}

void run_op(op_run *o)
{
    run *r = o->run;
    if (o->op->kind == OP_TASK) {
        submit_task(o);
    } else if (o->op->kind == OP_ACQUIRE) {
        heddle_view view = {0};
        int status = heddle_acquire(r->rt, access_of(r, o->op->uses[0]), &view);
        use_acquired(status, view, o);
    } else if (o->op->kind == OP_ACQUIRE_ASYNC) {
        int status = heddle_acquire_async(r->rt, access_of(r, o->op->uses[0]), HEDDLE_HOST, use_acquired, o);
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

static void *run_thread(void *which)
{
    const submitter *self = which;
    const program *p = self->run->p;
    for (int i = 0; i < p->op_count; i++)
        if (p->ops[i].thread == self->thread && p->ops[i].parent == NONE)
            run_op(&self->run->ops[i]);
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

bool program_run(const program *p, heddle_runtime *rt, const backend *devices, char *why, size_t room)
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
    for (int i = 0; i < p->op_count; i++)
        r.ops[i] = (op_run){.run = &r, .op = &p->ops[i], .seen = &seen[i]};
    for (int i = 0; i < p->array_count; i++) {
        r.homes[i] = must_allocate(home_words(&p->arrays[i]), sizeof(unsigned));
        home_fill(p, i, r.homes[i]);
        r.objects[i] = (object){home_words(&p->arrays[i]), r.homes[i]};
        register_piece(&r, p->arrays[i].piece);
    }

    run_threads(&r);
    int status = heddle_stop(rt);
    for (int i = 0; i < p->op_count; i++)
        if (r.ops[i].has_finisher)
            pthread_join(r.ops[i].finisher, NULL);
    bool right = program_check(p, seen, r.homes, why, room);
    if (right && status && !(p->features & (WITH_FAILURES | WITH_CANCELLING))) {
        snprintf(why, room, "the stop failed");
        right = false;
    }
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
