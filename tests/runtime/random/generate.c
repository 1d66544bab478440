/* Chooses a program's ops. Each is valid by the rules of heddle.h, but for the failures that it plans. */
#include "builder.h"

#include <stdlib.h>

enum { LONGEST_BURST = 200 }; /* the most ops that one choice adds */

static op *add_op(builder *b, enum op_kind kind)
{
    int index = b->p->op_count++;
    b->p->ops[index] = (op){.kind = kind,
                            .thread = b->thread,
                            .salt = (unsigned)hd_random(&b->random),
                            .target = NONE,
                            .place = NONE,
                            .leader = index,
                            .parent = NONE};
    return &b->p->ops[index];
}

static int index_of(const builder *b, const op *o)
{
    return (int)(o - b->p->ops);
}

/* Commuting and reducing accesses in a row may all be reordered, so they stay in one group. */
static int join_group(builder *b, int piece_index, enum use_mode mode)
{
    piece_state *state = &b->pieces[piece_index];
    if (state->group == NONE) {
        close_groups(b, piece_index);
        state->group = b->p->group_count++;
    }
    state->group_mode = mode;
    return state->group;
}

static void add_use(builder *b, op *o, enum use_mode mode, int piece_index)
{
    piece_state *state = &b->pieces[piece_index];
    bool accumulates = o->kind == OP_BEGIN_REDUCTION && mode == USE_UPDATE;
    /* These end a reduction at most, and do not stand between its neighbours. */
    bool leaves_no_task = o->flavour == TASK_REFUSED || (o->kind == OP_PARTITION && state->tiles == 0);
    int group = NONE;
    if (mode == USE_COMMUTE || mode == USE_REDUCE)
        group = join_group(b, piece_index, mode);
    else if (state->group != NONE && (leaves_no_task || accumulates))
        state->group_mode = USE_COMMUTE;
    else if (mode != USE_SCRATCH)
        close_groups(b, piece_index);
    o->uses[o->use_count++] = (use){mode, piece_index, group};
}

/* Comes after all of an op's uses, as it may both read and write one piece. */
static void note_writes(builder *b, const op *o)
{
    for (int u = 0; u < o->use_count; u++)
        if (o->uses[u].mode == USE_WRITE)
            piece_flag(b->p, b->has_value, o->uses[u].piece, true);
}

/* Overlapping pieces may all be read. The same piece may also be named twice, in plain modes. */
static bool fits(const builder *b, const op *o, enum use_mode mode, int piece_index)
{
    for (const use *other = o->uses; other < o->uses + o->use_count; other++) {
        bool both_read = mode == USE_READ && other->mode == USE_READ;
        bool merged = other->piece == piece_index && mode <= USE_UPDATE && other->mode <= USE_UPDATE;
        if (overlap(b, other->piece, piece_index) && !both_read && !merged)
            return false;
    }
    return true;
}

static enum use_mode plain_mode(builder *b, int piece_index)
{
    static const enum use_mode modes[] = {USE_READ, USE_READ, USE_READ, USE_UPDATE, USE_UPDATE, USE_WRITE};
    return has_value(b, piece_index) ? modes[below(b, sizeof modes / sizeof *modes)] : USE_WRITE;
}

static enum use_mode any_mode(builder *b, int piece_index)
{
    const array *whole = array_of(b, piece_index);
    if (whole->thread == EVERY_THREAD)
        return whole->commuted ? USE_COMMUTE : USE_READ;
    if (b->pieces[piece_index].group != NONE && chance(b, 80))
        return b->pieces[piece_index].group_mode;
    if (with(b, WITH_SCRATCH) && !whole->object && chance(b, 7))
        return USE_SCRATCH;
    if (with(b, WITH_COMMUTE) && has_value(b, piece_index) && chance(b, 12))
        return USE_COMMUTE;
    return plain_mode(b, piece_index);
}

static void add_any_uses(builder *b, op *o)
{
    for (int tries = below(b, MAX_USES + 1 - o->use_count) + (o->use_count == 0); tries > 0; tries--) {
        int chosen = pick_piece(b, true);
        enum use_mode mode = any_mode(b, chosen);
        if (o->use_count < MAX_USES && fits(b, o, mode, chosen))
            add_use(b, o, mode, chosen);
    }
    note_writes(b, o);
}

/* A recent task of this thread that was not refused, or NONE. */
static int earlier_task(builder *b, const op *from)
{
    for (int i = index_of(b, from) - 1 - below(b, 12); i >= 0; i--) {
        const op *o = &b->p->ops[i];
        if (o->kind == OP_TASK && o->thread == b->thread && o->parent == NONE && o->flavour != TASK_REFUSED)
            return i;
    }
    return NONE;
}

static void pin_sometimes(builder *b, op *task)
{
    if (chance(b, 15))
        b->favourite = below(b, 840);
    if (task->flavour < TASK_ON_CPU && chance(b, b->pinned_percent))
        task->place = chance(b, 75) ? b->favourite : below(b, 840);
}

static op *new_task(builder *b)
{
    op *task = add_op(b, OP_TASK);
    if (chance(b, 25))
        task->flavour = TASK_STATUS + below(b, TASK_DEFERRED - TASK_STATUS + with(b, WITH_DEFERRAL));
    if (with(b, WITH_EDGES) && chance(b, 30))
        task->priority = below(b, 7) - 3;
    if (with(b, WITH_EDGES) && chance(b, 12))
        task->target = earlier_task(b, task);
    if (with(b, WITH_FAILURES) && chance(b, 2)) {
        task->fails = true;
        task->flavour = below(b, with(b, WITH_DEFERRAL) ? TASK_DEFERRED + 1 : TASK_DEFERRED);
        if (task->flavour == TASK_BATCHED) /* whose neighbours would fail with it */
            task->flavour = TASK_REFUSED;
    }
    pin_sometimes(b, task);
    return task;
}

static void add_task(builder *b)
{
    add_any_uses(b, new_task(b));
}

/* Like tasks on each tile of a piece, or on unrelated pieces. */
static void add_batch(builder *b)
{
    int parent = pick_piece(b, false), input = pick_piece(b, false), place = below(b, 840);
    int tiles = b->pieces[parent].tiles, leader = NONE;
    enum use_mode mode = has_value(b, parent) && chance(b, 70) ? USE_UPDATE : USE_WRITE;
    for (int i = 0; i < (tiles ? tiles : 6); i++) {
        int output = tiles ? b->pieces[parent].first_tile + i : pick_piece(b, false);
        if (overlap(b, output, input) || !has_value(b, input) ||
            (mode == USE_UPDATE && !has_value(b, output)))
            continue;
        op *task = add_op(b, OP_TASK);
        task->leader = leader = leader == NONE ? task->leader : leader;
        task->salt = b->p->ops[leader].salt;
        task->flavour = TASK_BATCHED;
        task->place = b->pinned_percent ? place : NONE;
        add_use(b, task, mode, output);
        add_use(b, task, USE_READ, input);
        note_writes(b, task);
    }
}

static void add_children(builder *b, op *parent, int depth)
{
    for (int left = 1 + below(b, 4); left > 0; left--) {
        bool resumes = chance(b, 20);
        op *child = add_op(b, resumes ? OP_RESUME : OP_TASK);
        child->parent = index_of(b, parent);
        if (!resumes && depth > 0 && chance(b, 25))
            child->flavour = TASK_PARENT;
        for (const use *given = parent->uses; given < parent->uses + parent->use_count; given++) {
            enum use_mode mode = given->mode;
            if (!resumes && mode == USE_UPDATE)
                mode = plain_mode(b, given->piece);
            if (child->flavour == TASK_PARENT && mode == USE_WRITE)
                mode = USE_UPDATE;
            if (resumes || chance(b, 70))
                add_use(b, child, mode, given->piece);
        }
        if (!resumes)
            pin_sometimes(b, child);
        if (child->flavour == TASK_PARENT)
            add_children(b, child, depth - 1);
    }
    parent->descendants = b->p->op_count - 1 - index_of(b, parent);
}

static void add_family(builder *b)
{
    op *parent = add_op(b, OP_TASK);
    parent->flavour = TASK_PARENT;
    for (int tries = 0; tries < 3; tries++) {
        int chosen = pick_piece(b, false);
        bool apart = true;
        for (int u = 0; u < parent->use_count; u++)
            apart &= !overlap(b, parent->uses[u].piece, chosen);
        if (apart && has_value(b, chosen))
            add_use(b, parent, chance(b, 65) ? USE_UPDATE : USE_READ, chosen);
    }
    add_children(b, parent, 2);
}

static void add_reduction(builder *b)
{
    int chosen = pick_piece(b, false);
    if (array_of(b, chosen)->object)
        return;
    op *begin = add_op(b, OP_BEGIN_REDUCTION);
    add_use(b, begin, has_value(b, chosen) && chance(b, 50) ? USE_UPDATE : USE_WRITE, chosen);
    note_writes(b, begin);
    begin->uses[0].group = join_group(b, chosen, USE_REDUCE);
    for (int left = below(b, 8); left > 0; left--) {
        op *task = new_task(b);
        add_use(b, task, USE_REDUCE, chosen);
        add_any_uses(b, task);
    }
}

/* Unordered tasks have no edges, so waits keep them apart from the rest. */
static void add_unordered(builder *b)
{
    int chosen = pick_piece(b, false);
    if (array_of(b, chosen)->object || !has_value(b, chosen) || with(b, WITH_FAILURES | WITH_CANCELLING))
        return;
    add_use(b, add_op(b, OP_ACQUIRE), USE_READ, chosen); /* closes any reduction */
    add_op(b, OP_WAIT);
    for (int left = 2 + below(b, 8); left > 0; left--) {
        op *task = new_task(b);
        add_use(b, task, USE_UNORDERED, chosen);
        add_any_uses(b, task);
    }
    add_op(b, OP_WAIT);
}

static void add_acquire(builder *b)
{
    int chosen = pick_piece(b, false);
    op *acquire = add_op(b, chance(b, 60) ? OP_ACQUIRE_ASYNC : OP_ACQUIRE);
    add_use(b, acquire, plain_mode(b, chosen), chosen);
    note_writes(b, acquire);
}

static void add_discard(builder *b)
{
    int chosen = pick_piece(b, false);
    add_use(b, add_op(b, OP_DISCARD), USE_WRITE, chosen);
    piece_flag(b->p, b->has_value, chosen, false);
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

/* Cutting a piece that has a value only in parts could leave a tile half written. A failure would reach
 * tiles by more than one rule, so with failures a piece is cut only once. */
static void add_partition(builder *b)
{
    int chosen = pick_piece(b, false);
    bool uniform = has_value(b, chosen) || piece_flagged(b->p, b->has_value, chosen) == 0;
    bool again = b->pieces[chosen].tiles > 0;
    if (array_of(b, chosen)->object || !uniform || b->p->piece_count + MAX_TILES > MAX_PIECES ||
        piece_elements(&b->p->pieces[chosen]) < 4 ||
        (again && (with(b, WITH_FAILURES | WITH_CANCELLING) || chance(b, 50))))
        return;
    op *cut = add_op(b, OP_PARTITION);
    add_use(b, cut, USE_READ, chosen);
    cut_piece(b, cut);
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
}

/* Cancelling everything would reach children and a reduction's own tasks, whose outcomes are not modelled. */
static void add_cancel(builder *b)
{
    add_on_task(b, OP_CANCEL, with(b, WITH_CHILDREN | WITH_REDUCE) ? OP_WAIT : OP_CANCEL_ALL, 90);
}

static void add_final_reads(builder *b, int piece_index)
{
    const piece_state *state = &b->pieces[piece_index];
    if (has_value(b, piece_index))
        add_use(b, add_op(b, OP_ACQUIRE), USE_READ, piece_index);
    else
        for (int i = 0; i < state->tiles; i++)
            add_final_reads(b, state->first_tile + i);
}

static void add_ops(builder *b, int length)
{
    static const struct {
        void (*add)(builder *b);
        unsigned feature;
        int per_mille;
    } choices[] = {{add_partition, WITH_TILES, 60},    {add_batch, WITH_BATCHES, 25},
                   {add_family, WITH_CHILDREN, 25},    {add_reduction, WITH_REDUCE, 25},
                   {add_unordered, WITH_UNORDERED, 6}, {add_acquire, WITH_ACQUIRES, 40},
                   {add_discard, WITH_HOMELESS, 25},   {add_prefetch, WITH_PREFETCH, 30},
                   {add_renewal, WITH_RENEWAL, 15},    {add_wait, WITH_WAITS, 12},
                   {add_cancel, WITH_CANCELLING, 12}};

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
            size_t each = home_words(array_of(b, o->uses[u].piece)) * sizeof(unsigned);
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
    builder b = {.p = p, .random = seed};
    p->threads = with(&b, WITH_THREADS) ? 2 + below(&b, MAX_THREADS - 1) : 1;
    b.pinned_percent = 33 * below(&b, 4);
    add_arrays(&b);
    add_ops(&b, length);
    p->largest_task = largest_task(&b);
    free(b.has_value);
    return p;
}
