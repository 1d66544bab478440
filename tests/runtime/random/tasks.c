/* Single tasks and their accesses. */
#include "builder.h"

op *add_op(builder *b, enum op_kind kind)
{
    int index = b->p->op_count++;
    b->p->ops[index] = (op){.kind = kind,
                            .thread = b->thread,
                            .scope = b->scope,
                            .salt = (unsigned)hd_random(&b->random),
                            .target = NONE,
                            .place = NONE,
                            .leader = index,
                            .parent = NONE};
    return &b->p->ops[index];
}

/* Commuting and reducing accesses in a row may all be reordered, so they stay in one group. */
static int join_group(builder *b, int piece_index, enum use_mode mode)
{
    piece_state *state = &b->pieces[piece_index];
    /* Two cuts that are alike give the same handle. */
    for (int i = 0; i < b->p->piece_count && mode == USE_COMMUTE && state->group == NONE; i++)
        if (b->pieces[i].group != NONE && lies_within(b, i, piece_index) && lies_within(b, piece_index, i))
            state->group = b->pieces[i].group;
    if (state->group == NONE)
        state->group = b->p->group_count++;
    state->group_mode = mode;
    return state->group;
}

/* A call that leaves no task ends a reduction at most, and does not stand between its neighbours. */
static void end_reductions(builder *b, int piece_index)
{
    for (int i = 0; i < b->p->piece_count; i++)
        if (b->pieces[i].group != NONE && overlap(b, i, piece_index))
            b->pieces[i].group_mode = USE_COMMUTE;
}

void add_use(builder *b, op *o, enum use_mode mode, int piece_index)
{
    piece_state *state = &b->pieces[piece_index];
    bool accumulates = o->kind == OP_BEGIN_REDUCTION && mode == USE_UPDATE;
    int group = mode == USE_COMMUTE || mode == USE_REDUCE ? join_group(b, piece_index, mode) : NONE;
    if (o->flavour == TASK_REFUSED || accumulates) {
        end_reductions(b, piece_index);
    } else if (mode != USE_SCRATCH) {
        close_groups(b, piece_index);
        state->group = group;
    }
    o->uses[o->use_count++] = (use){mode, piece_index, group};
}

void note_writes(builder *b, const op *o)
{
    for (int u = 0; u < o->use_count; u++)
        if (o->uses[u].mode == USE_WRITE)
            piece_flag(b->p, b->has_value, o->uses[u].piece, true);
}

/* Overlapping pieces may be named together in plain modes. */
static bool fits(const builder *b, const op *o, enum use_mode mode, int piece_index)
{
    for (const use *other = o->uses; other < o->uses + o->use_count; other++) {
        bool apart = (mode == USE_READ && other->mode == USE_READ) || mode == USE_SCRATCH ||
                     other->mode == USE_SCRATCH;
        bool merged = (other->piece == piece_index || with(b, WITH_SLICES)) && mode <= USE_UPDATE &&
                      other->mode <= USE_UPDATE;
        if (overlap(b, other->piece, piece_index) && !apart && !merged)
            return false;
    }
    return true;
}

enum use_mode plain_mode(builder *b, int piece_index)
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
    if (with(b, WITH_SCRATCH) && has_likes(whole) && chance(b, 7))
        return USE_SCRATCH;
    if (with(b, WITH_COMMUTE) && has_value(b, piece_index) && chance(b, 12))
        return USE_COMMUTE;
    return plain_mode(b, piece_index);
}

void add_any_uses(builder *b, op *o)
{
    for (int tries = below(b, MAX_USES + 1 - o->use_count) + (o->use_count == 0); tries > 0; tries--) {
        int chosen = pick_piece(b, true);
        enum use_mode mode = any_mode(b, chosen);
        if (o->use_count < MAX_USES && fits(b, o, mode, chosen))
            add_use(b, o, mode, chosen);
    }
    note_writes(b, o);
}

int earlier_task(builder *b, const op *from)
{
    for (int i = index_of(b, from) - 1 - below(b, 12); i >= 0; i--) {
        const op *o = &b->p->ops[i];
        bool is_known = o->thread == b->thread || with(b, WITH_SHARING);
        if (o->kind == OP_TASK && is_known && o->parent == NONE && o->flavour != TASK_REFUSED)
            return i;
    }
    return NONE;
}

void pin_sometimes(builder *b, op *task)
{
    if (chance(b, 15))
        b->favourite = below(b, 840);
    if (task->flavour < TASK_ON_CPU && chance(b, b->pinned_percent))
        task->place = chance(b, 75) ? b->favourite : below(b, 840);
    if (with(b, WITH_CORES) && task->flavour != TASK_PROMPT && chance(b, 15)) {
        task->least_cores = 1 + below(b, 4);
        task->most_cores = task->least_cores + below(b, 4);
    }
}

op *new_task(builder *b)
{
    op *task = add_op(b, OP_TASK);
    if (b->capturing) {
        task->flavour = TASK_CAPTURABLE;
        task->place = b->favourite;
        return task;
    }
    if (chance(b, 25))
        task->flavour =
            TASK_STATUS + below(b, TASK_DEFERRED - TASK_STATUS + (with(b, WITH_DEFERRAL) && !b->recording));
    if (with(b, WITH_EDGES) && chance(b, 30))
        task->priority = below(b, 7) - 3;
    if (with(b, WITH_EDGES) && !b->recording && chance(b, 12))
        task->target = earlier_task(b, task);
    if (with(b, WITH_FAILURES) && chance(b, 2)) {
        task->fails = true;
        task->flavour = below(b, with(b, WITH_DEFERRAL) ? TASK_DEFERRED + 1 : TASK_DEFERRED);
        if (task->flavour == TASK_BATCHED) /* whose neighbours would fail with it */
            task->flavour = TASK_REFUSED;
    }
    pin_sometimes(b, task);
    task->limited = with(b, WITH_TIME_LIMITS) && chance(b, 10);
    return task;
}

void add_task(builder *b)
{
    add_any_uses(b, new_task(b));
}

void add_resize(builder *b)
{
    int old = pick_piece(b, false);
    if (!array_of(b, old)->resizable || b->p->piece_count == MAX_PIECES)
        return;
    op *task = new_task(b);
    bool keeps = has_value(b, old) && chance(b, 50);
    task->old_piece = old;
    task->first_new_piece = resize_piece(b, old, keeps);
    task->new_pieces = 1;
    add_use(b, task, keeps ? USE_UPDATE : USE_WRITE, task->first_new_piece);
    add_any_uses(b, task);
}

/* Like tasks on each tile of a piece, or on unrelated pieces. */
void add_batch(builder *b)
{
    int parent = pick_piece(b, false), input = pick_piece(b, false), place = below(b, 840);
    int tiles = b->pieces[parent].tiles, leader = NONE;
    enum use_mode mode = has_value(b, parent) && chance(b, 70) ? USE_UPDATE : USE_WRITE;
    for (int i = 0; i < (tiles ? tiles : 6); i++) {
        int output = tiles ? b->pieces[parent].first_tile + i : pick_piece(b, false);
        if (overlap(b, output, input) || !has_value(b, input) || array_of(b, output)->resizable ||
            (leader != NONE &&
             array_of(b, output)->kind != array_of(b, b->p->ops[leader].uses[0].piece)->kind) ||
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

op *begin_reduction(builder *b, int piece_index, bool accumulate)
{
    op *begin = add_op(b, OP_BEGIN_REDUCTION);
    add_use(b, begin, accumulate ? USE_UPDATE : USE_WRITE, piece_index);
    note_writes(b, begin);
    begin->uses[0].group = join_group(b, piece_index, USE_REDUCE);
    return begin;
}

void add_reduction(builder *b)
{
    int chosen = pick_piece(b, false);
    if (!has_likes(array_of(b, chosen)))
        return;
    begin_reduction(b, chosen, has_value(b, chosen) && chance(b, 50));
    for (int left = below(b, 8); left > 0; left--) {
        op *task = new_task(b);
        add_use(b, task, USE_REDUCE, chosen);
        add_any_uses(b, task);
    }
}

void add_discard(builder *b)
{
    int chosen = pick_piece(b, false);
    add_use(b, add_op(b, OP_DISCARD), USE_WRITE, chosen);
    piece_flag(b->p, b->has_value, chosen, false);
}
