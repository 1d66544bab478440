/* Ops that others make: the children of a task, and the calls in a region. */
#include "builder.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_FAMILY = 60 };

/* A child may use any slice of what its parent declared. */
static int lend_part(builder *b, const use *given)
{
    int part = given->piece;
    for (int tries = below(b, 5); tries > 0; tries--) {
        int other = pick_sibling(b, part);
        part = lies_within(b, other, given->piece) ? other : part;
    }
    return part;
}

static op *add_child(builder *b, const op *parent, enum op_kind kind)
{
    op *child = add_op(b, kind);
    child->parent = index_of(b, parent);
    return child;
}

static void add_reducing_children(builder *b, const op *parent)
{
    int part = lend_part(b, &parent->uses[0]);
    begin_reduction(b, part, chance(b, 50))->parent = index_of(b, parent);
    for (int left = below(b, 5); left > 0; left--) {
        op *child = add_child(b, parent, OP_TASK);
        add_use(b, child, USE_REDUCE, part);
        pin_sometimes(b, child);
    }
}

static void add_child_uses(builder *b, const op *parent, op *child)
{
    for (const use *given = parent->uses; given < parent->uses + parent->use_count; given++) {
        if (chance(b, 30))
            continue;
        int part = lend_part(b, given);
        enum use_mode mode = given->mode == USE_READ ? USE_READ : plain_mode(b, part);
        if (mode == USE_WRITE && child->flavour == TASK_PARENT)
            mode = USE_UPDATE;
        else if (mode == USE_UPDATE && child->flavour != TASK_PARENT && with(b, WITH_COMMUTE) &&
                 chance(b, 30))
            mode = USE_COMMUTE;
        add_use(b, child, mode, part);
    }
}

static void add_children(builder *b, op *parent, int room)
{
    bool may_reduce = with(b, WITH_REDUCE) && parent->use_count > 0 && parent->uses[0].mode == USE_UPDATE &&
                      has_likes(array_of(b, parent->uses[0].piece));
    parent->opens_scope = with(b, WITH_SCOPES) && chance(b, 40);
    parent->has_helper = parent->opens_scope && chance(b, 40);
    for (int left = 1 + below(b, 4); left > 0 && b->p->op_count < room; left--) {
        if (chance(b, 20)) {
            op *resume = add_child(b, parent, OP_RESUME);
            for (const use *given = parent->uses; given < parent->uses + parent->use_count; given++)
                add_use(b, resume, given->mode, given->piece);
        } else if (may_reduce && chance(b, 15)) {
            add_reducing_children(b, parent);
        } else {
            op *child = add_child(b, parent, OP_TASK);
            child->flavour = chance(b, 20)                             ? TASK_PARENT
                             : with(b, WITH_DEFERRAL) && chance(b, 10) ? TASK_DEFERRED
                                                                       : TASK_PLAIN;
            add_child_uses(b, parent, child);
            pin_sometimes(b, child);
            if (child->flavour == TASK_PARENT)
                add_children(b, child, room);
        }
    }
    for (int u = 0; u < parent->use_count; u++)
        close_groups(b, parent->uses[u].piece);
    parent->descendants = b->p->op_count - 1 - index_of(b, parent);
}

void add_family(builder *b)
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
    pin_sometimes(b, parent);
    add_children(b, parent, b->p->op_count + LARGEST_FAMILY);
}

/* A region neither adds to a reduction from before it nor leaves one open. */
static void close_own_groups(builder *b)
{
    for (int i = 0; i < b->p->piece_count; i++)
        if (array_of(b, i)->thread == b->thread || with(b, WITH_SHARING))
            b->pieces[i].group = NONE;
}

static void record(builder *b)
{
    op *replay = add_op(b, OP_REPLAY);
    replay->salt = 0;
    b->recording = true;
    b->capturing = chance(b, 50);
    for (int left = 1 + below(b, 10); left > 0; left--) {
        if (with(b, WITH_REDUCE) && chance(b, 10))
            add_reduction(b);
        else if (with(b, WITH_HOMELESS) && chance(b, 10))
            add_discard(b);
        else if (with(b, WITH_BATCHES) && !b->capturing && chance(b, 10))
            add_batch(b);
        else
            add_task(b);
    }
    b->recording = b->capturing = false;
    b->regions[b->thread] = index_of(b, replay);
    replay->descendants = b->p->op_count - 1 - index_of(b, replay);
    for (op *o = replay + 1; o <= replay + replay->descendants; o++) {
        o->parent = index_of(b, replay);
        o->replayed = true;
    }
}

/* Follows which pieces have a value through a region. False if it would use one that it may not. */
static bool trace_values(builder *b, const op *first)
{
    for (const op *o = first + 1; o <= first + first->descendants; o++) {
        for (const use *u = o->uses; u < o->uses + o->use_count; u++)
            if (!b->pieces[u->piece].live ||
                (u->mode != USE_WRITE && u->mode != USE_SCRATCH && !has_value(b, u->piece)))
                return false;
        if (o->kind == OP_DISCARD)
            piece_flag(b->p, b->has_value, o->uses[0].piece, false);
        else
            note_writes(b, o);
    }
    return true;
}

static bool repeat(builder *b, const op *first)
{
    bool *before = must_allocate(b->p->elements, sizeof *before);
    memcpy(before, b->has_value, b->p->elements * sizeof *before);
    bool valid = trace_values(b, first);
    free(valid ? before : b->has_value);
    if (!valid) {
        b->has_value = before;
        return false;
    }
    op *replay = add_op(b, OP_REPLAY);
    replay->salt = chance(b, 25);
    replay->target = index_of(b, first);
    replay->descendants = first->descendants;
    for (const op *o = first + 1; o <= first + first->descendants; o++)
        if (o->place != NONE || o->most_cores) /* which suit only the workers that they were chosen from */
            replay->scope = first->scope;
    for (int i = 1; i <= first->descendants; i++) {
        op *again = add_op(b, OP_TASK);
        *again = first[i];
        again->parent = index_of(b, replay);
        again->salt += replay->salt;
    }
    return true;
}

void add_replay(builder *b)
{
    if (with(b, WITH_FAILURES | WITH_CANCELLING))
        return;
    close_own_groups(b);
    if (b->regions[b->thread] == NONE || chance(b, 20) || !repeat(b, &b->p->ops[b->regions[b->thread]]))
        record(b);
    for (int left = below(b, 4); left > 0; left--)
        repeat(b, &b->p->ops[b->regions[b->thread]]);
    close_own_groups(b);
}
