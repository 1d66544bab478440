/* The state of a program while it is generated. shapes.c keeps track of its data, tasks.c makes
 * single tasks, nested.c families and regions, and generate.c the rest.
 */
#ifndef RANDOM_BUILDER_H
#define RANDOM_BUILDER_H

#include "base/random.h"
#include "program.h"

enum { MAX_ARRAYS = 24, MAX_PIECES = 600, MAX_TILES = 27 };

typedef struct piece_state {
    bool live;
    int first_tile, tiles; /* of its latest cut */
    int group;             /* the open group of commuting or reducing accesses, or NONE */
    enum use_mode group_mode;
} piece_state;

typedef struct builder {
    program *p;
    uint64_t random;
    int thread;         /* whose ops are being made */
    int scope;          /* that they are made in for now */
    int pinned_percent; /* of tasks */
    int favourite;      /* the place that most pinned tasks take for now, so that chains form on a device */
    int recent[8];      /* pieces that were used lately */
    int regions[MAX_THREADS]; /* each thread's latest recording, or NONE */
    bool recording, capturing;
    bool *has_value; /* for each element */
    piece_state pieces[MAX_PIECES];
} builder;

static inline int below(builder *b, int limit)
{
    return (int)(hd_random(&b->random) % (uint64_t)limit);
}

static inline bool chance(builder *b, int percent)
{
    return below(b, 100) < percent;
}

static inline bool with(const builder *b, unsigned feature)
{
    return b->p->features & feature;
}

static inline const array *array_of(const builder *b, int piece_index)
{
    return &b->p->arrays[b->p->pieces[piece_index].array];
}

void add_arrays(builder *b);

/* A live piece that the current thread may use, with a bias towards recent ones and their relatives. */
int pick_piece(builder *b, bool may_be_shared);

/* Any live piece of the same array. */
int pick_sibling(builder *b, int piece_index);

/* Whether their boxes do, by which they are ordered. */
bool overlap(const builder *b, int one, int other);
bool lies_within(const builder *b, int inner, int outer);
bool has_value(const builder *b, int piece_index);

/* Ends the groups of all that overlaps a piece. */
void close_groups(builder *b, int piece_index);

/* These make the new pieces of an OP_PARTITION, of an OP_SLICE or OP_SUBVIEW, and of an OP_RENEW. */
void cut_piece(builder *b, op *o);
void slice_piece(builder *b, op *o);
void renew_piece(builder *b, op *o);
/* Gives the piece that takes its place. One that `keeps` its value only shrinks. */
int resize_piece(builder *b, int old, bool keeps);

/* Whether the runtime can make more like it, as scratch and reductions need. */
static inline bool has_likes(const array *of)
{
    return of->kind != PACKED_OBJECT && !of->resizable;
}

op *add_op(builder *b, enum op_kind kind);
void add_use(builder *b, op *o, enum use_mode mode, int piece_index);
/* Comes after all of an op's uses, as it may both read and write one piece. */
void note_writes(builder *b, const op *o);
/* Read, write or update, as the piece's value allows. */
enum use_mode plain_mode(builder *b, int piece_index);
void add_any_uses(builder *b, op *o);
/* A recent task of this thread that has a handle, or NONE. */
int earlier_task(builder *b, const op *from);
/* Also asks for several cores. */
void pin_sometimes(builder *b, op *task);
op *new_task(builder *b);
op *begin_reduction(builder *b, int piece_index, bool accumulate);

/* Each of these adds a few ops, or none if the data does not allow it. */
void add_task(builder *b);
void add_resize(builder *b);
void add_batch(builder *b);
void add_reduction(builder *b);
void add_discard(builder *b);
void add_family(builder *b);
void add_replay(builder *b);

static inline int index_of(const builder *b, const op *o)
{
    return (int)(o - b->p->ops);
}

#endif
