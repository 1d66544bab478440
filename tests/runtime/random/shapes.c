#include "builder.h"

static int add_piece(builder *b, piece made)
{
    int index = b->p->piece_count++;
    b->p->pieces[index] = made;
    b->pieces[index] = (piece_state){.live = true, .group = NONE};
    return index;
}

static int add_whole(builder *b, int array_index)
{
    const size_t *extent = b->p->arrays[array_index].extent;
    return add_piece(
        b, (piece){.array = array_index, .parent = NONE, .extent = {extent[0], extent[1], extent[2]}});
}

static array random_array(builder *b, int index)
{
    static const int longest[] = {200, 16, 7};
    int threads = b->p->threads;
    array made = {.thread = index % threads, .extent = {1, 1, 1}, .element_words = 1};
    /* The first few arrays make sure that every thread has its own. */
    if (threads > 1 && index >= threads && chance(b, 30)) {
        made.thread = EVERY_THREAD;
        made.commuted = with(b, WITH_COMMUTE) && chance(b, 70);
    }
    made.object = with(b, WITH_OBJECTS) && chance(b, 15);
    made.homeless = with(b, WITH_HOMELESS) && !made.object && made.thread != EVERY_THREAD && chance(b, 45);

    int dimensions = made.object ? 1 : 1 + below(b, 3);
    for (int d = 0; d < dimensions; d++)
        made.extent[d] = 1 + (size_t)below(b, longest[dimensions - 1]);
    if (chance(b, 30))
        made.element_words = 2 + (size_t)below(b, 2);
    bool padded = !made.homeless && chance(b, 60);
    made.ld = made.extent[0] + (size_t)(padded && dimensions > 1 ? below(b, 4) : 0);
    made.plane = made.ld * made.extent[1] + (size_t)(padded && dimensions > 2 ? below(b, 6) : 0);
    return made;
}

void add_arrays(builder *b)
{
    program *p = b->p;
    p->array_count = p->threads + below(b, MAX_ARRAYS - p->threads + 1);
    for (int i = 0; i < p->array_count; i++) {
        p->arrays[i] = random_array(b, i);
        p->arrays[i].first_element = p->elements;
        p->arrays[i].piece = add_whole(b, i);
        p->elements += piece_elements(&p->pieces[p->arrays[i].piece]);
    }
    b->has_value = must_allocate(p->elements, sizeof *b->has_value);
    for (int i = 0; i < p->array_count; i++)
        piece_flag(p, b->has_value, p->arrays[i].piece, !p->arrays[i].homeless);
}

static int relative_of(builder *b, int index)
{
    if (b->p->pieces[index].parent != NONE && chance(b, 40))
        index = b->p->pieces[index].parent;
    while (b->pieces[index].tiles > 0 && chance(b, 60))
        index = b->pieces[index].first_tile + below(b, b->pieces[index].tiles);
    return index;
}

int pick_piece(builder *b, bool may_be_shared)
{
    enum { RECENT = sizeof b->recent / sizeof *b->recent };
    for (;;) {
        bool again = chance(b, 55);
        int index = again ? b->recent[below(b, RECENT)] : below(b, b->p->piece_count);
        if (chance(b, 40))
            index = relative_of(b, index);
        int owner = array_of(b, index)->thread;
        bool allowed = owner == EVERY_THREAD ? may_be_shared && chance(b, 40)
                                             : owner == b->thread || (with(b, WITH_SHARING) && chance(b, 30));
        if (!allowed || !b->pieces[index].live)
            continue;
        if (!again)
            b->recent[below(b, RECENT)] = index;
        return index;
    }
}

bool overlap(const builder *b, int one, int other)
{
    const piece *x = &b->p->pieces[one], *y = &b->p->pieces[other];
    bool overlapping = x->array == y->array;
    for (int d = 0; d < 3 && overlapping; d++)
        overlapping = x->first[d] < y->first[d] + y->extent[d] && y->first[d] < x->first[d] + x->extent[d];
    return overlapping;
}

bool has_value(const builder *b, int piece_index)
{
    return piece_flagged(b->p, b->has_value, piece_index) == piece_elements(&b->p->pieces[piece_index]);
}

void close_groups(builder *b, int piece_index)
{
    for (int i = 0; i < b->p->piece_count; i++)
        if (b->pieces[i].group != NONE && overlap(b, i, piece_index))
            b->pieces[i].group = NONE;
}

/* Gives whether the piece or any below it was lent. */
static bool end_tiles(builder *b, int parent)
{
    piece_state *state = &b->pieces[parent];
    bool lent = state->lent;
    for (int i = state->first_tile; i < state->first_tile + state->tiles; i++) {
        b->pieces[i].live = false;
        lent |= end_tiles(b, i);
    }
    state->tiles = 0;
    return lent;
}

/* At most three tiles along each dimension. */
void cut_piece(builder *b, op *o)
{
    int parent = o->uses[0].piece;
    const piece whole = b->p->pieces[parent];
    size_t size[3], grid[3];
    for (int d = 0; d < 3; d++) {
        size_t least = (whole.extent[d] + 2) / 3;
        o->cut[d] = chance(b, 20) ? 0 : least + (size_t)below(b, (int)least + 1);
        size[d] = o->cut[d] ? o->cut[d] : whole.extent[d];
        grid[d] = (whole.extent[d] + size[d] - 1) / size[d];
    }
    bool lent = end_tiles(b, parent);
    b->pieces[parent].first_tile = o->first_new_piece = b->p->piece_count;
    b->pieces[parent].tiles = o->new_pieces = (int)(grid[0] * grid[1] * grid[2]);
    for (size_t i = 0; i < (size_t)o->new_pieces; i++) {
        piece tile = {.array = whole.array,
                      .parent = parent,
                      .place = {i % grid[0], i / grid[0] % grid[1], i / grid[0] / grid[1]}};
        for (int d = 0; d < 3; d++) {
            size_t start = tile.place[d] * size[d], left = whole.extent[d] - start;
            tile.first[d] = whole.first[d] + start;
            tile.extent[d] = left < size[d] ? left : size[d];
        }
        add_piece(b, tile);
        b->pieces[b->p->piece_count - 1].lent = lent; /* the same cut again gives the very same tiles */
    }
}

void renew_piece(builder *b, op *o)
{
    int old = o->uses[0].piece;
    end_tiles(b, old);
    b->pieces[old].live = false;
    o->first_new_piece = add_whole(b, b->p->pieces[old].array);
    o->new_pieces = 1;
    piece_flag(b->p, b->has_value, old, !array_of(b, old)->homeless);
}
