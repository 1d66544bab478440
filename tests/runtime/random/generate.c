/* Chooses a program's ops. Each is valid by the rules of heddle.h, but for the failures that it plans. */
#include "builder.h"

#include <stdlib.h>

enum { LONGEST_BURST = 1200 }; /* the most ops that one choice adds */

/* It names the piece, so that other threads leave that alone until it returns. */
static void wait_for_all(builder *b, int piece_index)
{
    op *wait = add_op(b, OP_WAIT);
    wait->scope = 0;
    wait->uses[wait->use_count++] = (use){USE_READ, piece_index, NONE};
}

/* Unordered tasks have no edges, so waits keep them apart from the rest. */
static void add_unordered(builder *b)
{
    int chosen = pick_piece(b, false);
    const array *whole = array_of(b, chosen);
    if (whole->kind || whole->resizable || !has_value(b, chosen) || with(b, WITH_FAILURES | WITH_CANCELLING))
        return;
    add_use(b, add_op(b, OP_ACQUIRE), USE_READ, chosen); /* closes any reduction */
    wait_for_all(b, chosen);
    for (int left = 2 + below(b, 8); left > 0; left--) {
        op *task = new_task(b);
        add_use(b, task, USE_UNORDERED, chosen);
        add_any_uses(b, task);
    }
    wait_for_all(b, chosen);
}

static void add_acquire(builder *b)
{
    int chosen = pick_piece(b, false);
    op *acquire = add_op(b, chance(b, 60) ? OP_ACQUIRE_ASYNC : OP_ACQUIRE);
    add_use(b, acquire, plain_mode(b, chosen), chosen);
    acquire->limited = acquire->kind == OP_ACQUIRE && with(b, WITH_TIME_LIMITS) && has_value(b, chosen) &&
                       (acquire->uses[0].mode == USE_READ || !with(b, WITH_FAILURES | WITH_CANCELLING)) &&
                       (acquire->uses[0].mode != USE_WRITE || !array_of(b, chosen)->initialised) &&
                       chance(b, 70);
    note_writes(b, acquire);
}

/* Reductions stay open, so this goes past add_use(). */
static void add_hand_back(builder *b)
{
    if (with(b, WITH_FAILURES | WITH_CANCELLING))
        return;
    op *wait = add_op(b, OP_HAND_BACK);
    wait->scope = 0;
    for (int tries = 0; tries < MAX_USES; tries++) {
        int chosen = pick_piece(b, false);
        if (!array_of(b, chosen)->homeless && has_value(b, chosen))
            wait->uses[wait->use_count++] = (use){plain_mode(b, chosen), chosen, NONE};
    }
}

/* Until the signal, the thread makes no call that waits for tasks. */
static void add_event(builder *b)
{
    op *event = add_op(b, OP_EVENT);
    event->fails = with(b, WITH_FAILURES) && chance(b, 10);
    for (int left = below(b, 30); left > 0; left--) {
        op *task = new_task(b);
        if (chance(b, 40))
            task->target = index_of(b, event);
        add_any_uses(b, task);
    }
    add_op(b, OP_SIGNAL)->target = index_of(b, event);
}

static void add_pause(builder *b)
{
    add_op(b, OP_PAUSE);
    for (int left = below(b, 30); left > 0; left--)
        (with(b, WITH_CHILDREN) && chance(b, 5) ? add_family : add_task)(b);
    add_op(b, OP_UNPAUSE);
}

static void add_detached(builder *b)
{
    if (with(b, WITH_FAILURES | WITH_CANCELLING))
        return;
    op *task = new_task(b);
    task->detached = true;
    add_any_uses(b, task);
}

static void change_scope(builder *b)
{
    b->scope = below(b, b->p->scope_count);
}

static void add_prefetch(builder *b)
{
    int chosen = pick_piece(b, false);
    if (!has_value(b, chosen))
        return;
    op *hint = add_op(b, OP_PREFETCH);
    add_use(b, hint, USE_READ, chosen);
    hint->place = below(b, 840);
}

/* Cutting leaves groups open, so this goes past add_use(). */
static op *new_cut(builder *b, enum op_kind kind)
{
    int chosen = pick_piece(b, false);
    if (array_of(b, chosen)->kind || array_of(b, chosen)->resizable ||
        b->p->piece_count + MAX_TILES > MAX_PIECES || piece_elements(&b->p->pieces[chosen]) < 4)
        return NULL;
    op *cut = add_op(b, kind);
    cut->uses[cut->use_count++] = (use){USE_READ, chosen, NONE};
    return cut;
}

static void add_partition(builder *b)
{
    op *cut = new_cut(b, OP_PARTITION);
    if (cut)
        cut_piece(b, cut);
}

static void add_slice(builder *b)
{
    op *cut = new_cut(b, OP_SLICE);
    if (cut)
        slice_piece(b, cut);
}

static void add_renewal(builder *b)
{
    int chosen = pick_piece(b, false);
    if (b->p->pieces[chosen].parent != NONE || b->p->piece_count == MAX_PIECES)
        return;
    op *renew = add_op(b, OP_RENEW);
    add_use(b, renew, has_value(b, chosen) ? USE_UPDATE : USE_WRITE, chosen);
    renew_piece(b, renew);
}

static void add_on_task(builder *b, enum op_kind on_one, enum op_kind on_all, int percent_on_one)
{
    op *o = add_op(b, on_all);
    if (chance(b, percent_on_one) && (o->target = earlier_task(b, o)) != NONE)
        o->kind = on_one;
}

static void add_wait(builder *b)
{
    add_on_task(b, OP_WAIT_TASK, OP_WAIT, 60);
    b->p->ops[b->p->op_count - 1].limited = with(b, WITH_TIME_LIMITS) && chance(b, 50);
}

/* Cancelling everything would reach children and a reduction's own tasks, whose outcomes are not modelled. */
static void add_cancel(builder *b)
{
    add_on_task(b, OP_CANCEL, with(b, WITH_CHILDREN | WITH_REDUCE) ? OP_WAIT : OP_CANCEL_ALL, 90);
}

static void add_final_reads(builder *b, int piece_index)
{
    if (has_value(b, piece_index))
        add_use(b, add_op(b, OP_ACQUIRE), USE_READ, piece_index);
    else
        for (int i = piece_index + 1; i < b->p->piece_count; i++)
            if (b->p->pieces[i].parent == piece_index)
                add_final_reads(b, i);
}

static void add_ops(builder *b, int length)
{
    static const struct {
        void (*add)(builder *b);
        unsigned feature;
        int per_mille;
    } choices[] = {{add_partition, WITH_TILES, 40},     {add_slice, WITH_SLICES, 80},
                   {add_resize, WITH_RESIZING, 120},    {add_batch, WITH_BATCHES, 25},
                   {add_family, WITH_CHILDREN, 25},     {add_reduction, WITH_REDUCE, 25},
                   {add_unordered, WITH_UNORDERED, 6},  {add_acquire, WITH_ACQUIRES, 40},
                   {add_discard, WITH_HOMELESS, 25},    {add_prefetch, WITH_PREFETCH, 30},
                   {add_renewal, WITH_RENEWAL, 15},     {add_wait, WITH_WAITS, 12},
                   {add_cancel, WITH_CANCELLING, 12},   {add_replay, WITH_REPLAY, 25},
                   {add_hand_back, WITH_HAND_BACK, 20}, {add_event, WITH_EVENTS, 6},
                   {add_pause, WITH_EVENTS, 4},         {add_detached, WITH_DETACHED, 15},
                   {change_scope, WITH_SCOPES, 100}};

    while (b->p->op_count < length) {
        b->thread = below(b, b->p->threads);
        void (*add)(builder *) = add_task;
        int draw = below(b, 1000);
        for (size_t i = 0; i < sizeof choices / sizeof *choices && draw >= 0; i++)
            if ((draw -= choices[i].per_mille) < 0 && with(b, choices[i].feature))
                add = choices[i].add;
        add(b);
    }
    /* Data with a home is left for the stop to bring back. */
    for (int i = 0; i < b->p->piece_count; i++) {
        b->thread = array_of(b, i)->thread;
        if (b->pieces[i].live && b->p->pieces[i].parent == NONE && array_of(b, i)->homeless)
            add_final_reads(b, i);
    }
}

static size_t largest_task(const builder *b)
{
    enum { ALIGNMENT = 256 };
    size_t largest = ALIGNMENT;
    for (const op *o = b->p->ops; o < b->p->ops + b->p->op_count; o++) {
        size_t bytes = 0;
        for (int u = 0; u < o->use_count; u++) {
            size_t each = (home_words(array_of(b, o->uses[u].piece)) + 1) * sizeof(unsigned);
            /* Combining needs two partial results at once. */
            bytes += (each + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT * (o->kind == OP_BEGIN_REDUCTION ? 2 : 1);
        }
        largest = bytes > largest ? bytes : largest;
    }
    return largest;
}

program *program_generate(uint64_t seed, unsigned features, int length)
{
    program *p = must_allocate(1, sizeof *p);
    *p = (program){.seed = seed,
                   .features = features,
                   .arrays = must_allocate(MAX_ARRAYS, sizeof *p->arrays),
                   .pieces = must_allocate(MAX_PIECES, sizeof *p->pieces),
                   .ops = must_allocate((size_t)length + LONGEST_BURST + MAX_PIECES, sizeof *p->ops)};
    builder b = {.p = p, .random = seed, .regions = {NONE, NONE, NONE}};
    p->threads = with(&b, WITH_THREADS) ? 2 + below(&b, MAX_THREADS - 1) : 1;
    p->scope_count = with(&b, WITH_SCOPES) ? 1 + below(&b, MAX_SCOPES) : 1;
    for (int s = 1; s < p->scope_count; s++)
        p->outer[s] = below(&b, s);
    b.pinned_percent = 33 * below(&b, 4);
    add_arrays(&b);
    add_ops(&b, length);
    p->largest_task = largest_task(&b);
    free(b.has_value);
    return p;
}
