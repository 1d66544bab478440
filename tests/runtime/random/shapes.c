/* A program's arrays, and the pieces that are cut from them. */
#include "builder.h"

#include <string.h>

/* The piece's box, and whether it fills that. */
static void find_box(const array *whole, piece *made)
{
    size_t volume = 1;
    for (int a = 0; a < whole->dims; a++) {
        made->low[a] = made->high[a] = made->origin[a];
        for (int d = 0; d < made->dims; d++) {
            ptrdiff_t reach = made->step[d][a] * (ptrdiff_t)(made->extent[d] - 1);
            *(reach < 0 ? &made->low[a] : &made->high[a]) += reach;
        }
        volume *= (size_t)(made->high[a] - made->low[a] + 1);
    }
    made->is_box = volume == piece_elements(made);
}

static int add_piece(builder *b, piece made)
{
    int index = b->p->piece_count++;
    find_box(&b->p->arrays[made.array], &made);
    b->p->pieces[index] = made;
    b->pieces[index] = (piece_state){.live = true, .group = NONE};
    return index;
}

static int add_whole(builder *b, int array_index, const size_t *extent)
{
    piece made = {.array = array_index, .parent = NONE, .dims = b->p->arrays[array_index].dims};
    for (int d = 0; d < made.dims; d++) {
        made.extent[d] = extent[d];
        made.step[d][d] = 1;
    }
    return add_piece(b, made);
}

static void shuffle(builder *b, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        int other = below(b, i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void lay_out(builder *b, array *made)
{
    int order[MAX_DIMS] = {0, 1, 2, 3, 4};
    bool padded = !made->homeless && !made->kind && chance(b, 60),
         twisted = made->is_tensor && !made->resizable;
    if (twisted)
        shuffle(b, order, made->dims);
    made->span = padded && twisted && chance(b, 20) ? 2 : 1;
    for (int i = 0; i < made->dims; i++) {
        int d = order[i];
        bool flipped = twisted && chance(b, 15);
        made->stride[d] = (ptrdiff_t)made->span * (flipped ? -1 : 1);
        made->lead += flipped ? made->span * (made->extent[d] - 1) : 0;
        made->span = made->span * made->extent[d] + (size_t)(padded && i + 1 < made->dims ? below(b, 4) : 0);
    }
}

static array random_array(builder *b, int index)
{
    static const int longest[MAX_DIMS] = {200, 16, 7, 5, 4};
    int threads = b->p->threads;
    array made = {.thread = index % threads, .element_words = 1};
    /* The first few arrays make sure that every thread has its own. */
    if (threads > 1 && index >= threads && chance(b, 30)) {
        made.thread = EVERY_THREAD;
        made.commuted = with(b, WITH_COMMUTE) && chance(b, 70);
    }
    if (with(b, WITH_OBJECTS) && chance(b, 20))
        made.kind = PACKED_OBJECT + below(b, 3);
    made.homeless =
        with(b, WITH_HOMELESS) && made.kind != PACKED_OBJECT && made.thread != EVERY_THREAD && chance(b, 45);
    bool may_vary = made.homeless && !with(b, WITH_FAILURES | WITH_CANCELLING);
    made.resizable = may_vary && with(b, WITH_RESIZING) && made.kind != MADE_OBJECT && chance(b, 35);
    made.initialised = may_vary && with(b, WITH_INITIALISING) && !made.resizable && chance(b, 25);
    made.is_tensor = !made.kind && (made.resizable || (with(b, WITH_TENSORS) && chance(b, 60)));

    int long_dims = made.kind ? 1 : 1 + below(b, made.is_tensor ? MAX_DIMS : 3);
    made.dims = made.kind || made.is_tensor ? long_dims : 3;
    for (int d = 0; d < made.dims; d++)
        made.extent[d] = 1 + (size_t)(d < long_dims ? below(b, longest[long_dims - 1]) : 0);
    if (chance(b, 30))
        made.element_words = 2 + (size_t)below(b, 2);
    lay_out(b, &made);
    return made;
}

void add_arrays(builder *b)
{
    program *p = b->p;
    p->array_count = p->threads + below(b, (chance(b, 30) ? 4 : MAX_ARRAYS) - p->threads + 1);
    for (int i = 0; i < p->array_count; i++) {
        p->arrays[i] = random_array(b, i);
        p->arrays[i].first_element = p->elements;
        p->arrays[i].piece = add_whole(b, i, p->arrays[i].extent);
        p->elements += p->arrays[i].span;
    }
    b->has_value = must_allocate(p->elements, sizeof *b->has_value);
    for (int i = 0; i < p->array_count; i++)
        piece_flag(p, b->has_value, p->arrays[i].piece, !p->arrays[i].homeless);
}

int pick_sibling(builder *b, int piece_index)
{
    int chosen = piece_index, seen = 0;
    for (int i = 0; i < b->p->piece_count; i++)
        if (b->pieces[i].live && array_of(b, i) == array_of(b, piece_index) && below(b, ++seen) == 0)
            chosen = i;
    return chosen;
}

static int relative_of(builder *b, int index)
{
    if (chance(b, 30))
        return pick_sibling(b, index);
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
    for (int a = 0; a < MAX_DIMS && overlapping; a++)
        overlapping = x->low[a] <= y->high[a] && y->low[a] <= x->high[a];
    return overlapping;
}

bool lies_within(const builder *b, int inner, int outer)
{
    const piece *x = &b->p->pieces[inner], *y = &b->p->pieces[outer];
    if (!y->is_box)
        return inner == outer || (x->parent != NONE && lies_within(b, x->parent, outer));
    bool within = x->array == y->array;
    for (int a = 0; a < MAX_DIMS && within; a++)
        within = y->low[a] <= x->low[a] && x->high[a] <= y->high[a];
    return within;
}

bool has_value(const builder *b, int piece_index)
{
    size_t flagged = piece_flagged(b->p, b->has_value, piece_index);
    return array_of(b, piece_index)->initialised ||
           (flagged && flagged >= piece_elements(&b->p->pieces[piece_index]));
}

void close_groups(builder *b, int piece_index)
{
    for (int i = 0; i < b->p->piece_count; i++)
        if (b->pieces[i].group != NONE && overlap(b, i, piece_index))
            b->pieces[i].group = NONE;
}

/* The slice that starts at `first` in a piece and has its dimensions. */
static piece slice_of(const builder *b, int parent, const size_t *first, const size_t *extent,
                      const ptrdiff_t *skip)
{
    piece made = b->p->pieces[parent];
    made.parent = parent;
    for (int d = 0; d < made.dims; d++) {
        made.first[d] = first[d];
        made.extent[d] = extent[d];
        made.skip[d] = skip[d];
        for (int a = 0; a < MAX_DIMS; a++) {
            made.origin[a] += (ptrdiff_t)first[d] * made.step[d][a];
            made.step[d][a] *= skip[d];
        }
    }
    return made;
}

/* At most three tiles along each dimension. */
void cut_piece(builder *b, op *o)
{
    int parent = o->uses[0].piece;
    const piece whole = b->p->pieces[parent];
    size_t size[3], grid[3], length[3];
    for (int d = 0; d < 3; d++) {
        length[d] = d < whole.dims ? whole.extent[d] : 1;
        size_t least = (length[d] + 2) / 3;
        o->cut[d] = chance(b, 20) ? 0 : least + (size_t)below(b, (int)least + 1);
        size[d] = o->cut[d] ? o->cut[d] : length[d];
        grid[d] = (length[d] + size[d] - 1) / size[d];
    }
    b->pieces[parent].first_tile = o->first_new_piece = b->p->piece_count;
    b->pieces[parent].tiles = o->new_pieces = (int)(grid[0] * grid[1] * grid[2]);
    for (size_t i = 0; i < (size_t)o->new_pieces; i++) {
        size_t place[3] = {i % grid[0], i / grid[0] % grid[1], i / grid[0] / grid[1]};
        size_t first[MAX_DIMS] = {0}, extent[MAX_DIMS];
        memcpy(extent, whole.extent, sizeof extent);
        for (int d = 0; d < 3; d++) {
            first[d] = place[d] * size[d];
            extent[d] = length[d] - first[d] < size[d] ? length[d] - first[d] : size[d];
        }
        piece tile = slice_of(b, parent, first, extent, (ptrdiff_t[MAX_DIMS]){1, 1, 1, 1, 1});
        memcpy(tile.place, place, sizeof place);
        add_piece(b, tile);
    }
}

static void transpose(builder *b, piece *view)
{
    const piece before = *view;
    int order[MAX_DIMS];
    shuffle(b, order, view->dims);
    for (int d = 0; d < view->dims; d++) {
        view->extent[d] = before.extent[order[d]];
        memcpy(view->step[d], before.step[order[d]], sizeof view->step[d]);
    }
}

/* Of its last two dimensions. */
static void take_diagonal(piece *view)
{
    int last = --view->dims;
    if (view->extent[last] < view->extent[last - 1])
        view->extent[last - 1] = view->extent[last];
    for (int a = 0; a < MAX_DIMS; a++)
        view->step[last - 1][a] += view->step[last][a];
}

/* A failure or a first value reaches the whole box of a view that is no box, which is not modelled. */
void slice_piece(builder *b, op *o)
{
    int parent = o->uses[0].piece;
    const piece *whole = &b->p->pieces[parent];
    bool may_skip =
        !with(b, WITH_FAILURES | WITH_CANCELLING) && !array_of(b, parent)->initialised && chance(b, 30);
    size_t first[MAX_DIMS], extent[MAX_DIMS];
    ptrdiff_t skip[MAX_DIMS];
    for (int d = 0; d < whole->dims; d++) {
        int length = (int)whole->extent[d], apart = may_skip ? 1 + below(b, 3) : 1;
        int low = chance(b, 50) ? 0 : below(b, length), most = (length - low - 1) / apart + 1;
        int count = chance(b, 50) ? most : 1 + below(b, most);
        skip[d] = chance(b, 10) ? -apart : apart;
        first[d] = (size_t)(skip[d] < 0 ? low + (count - 1) * apart : low);
        extent[d] = (size_t)count;
    }
    piece made = slice_of(b, parent, first, extent, skip);
    o->kind = chance(b, 25) ? OP_SUBVIEW : OP_SLICE;
    if (o->kind == OP_SUBVIEW)
        transpose(b, &made);
    if (o->kind == OP_SUBVIEW && may_skip && made.dims > 1 && chance(b, 50))
        take_diagonal(&made);
    o->first_new_piece = add_piece(b, made);
    o->new_pieces = 1;
}

static int replace_pieces(builder *b, int old, const size_t *extent)
{
    for (int i = 0; i < b->p->piece_count; i++)
        b->pieces[i].live &= array_of(b, i) != array_of(b, old);
    return add_whole(b, b->p->pieces[old].array, extent);
}

void renew_piece(builder *b, op *o)
{
    int old = o->uses[0].piece;
    o->first_new_piece = replace_pieces(b, old, array_of(b, old)->extent);
    o->new_pieces = 1;
    piece_flag(b->p, b->has_value, o->first_new_piece, !array_of(b, old)->homeless);
}

int resize_piece(builder *b, int old, bool keeps)
{
    size_t extent[MAX_DIMS] = {0};
    for (int d = 0; d < array_of(b, old)->dims; d++)
        extent[d] =
            (size_t)below(b, 1 + (int)(keeps ? b->p->pieces[old].extent : array_of(b, old)->extent)[d]);
    extent[0] += array_of(b, old)->kind && !extent[0]; /* a device cannot copy no words */
    piece_flag(b->p, b->has_value, old, false);
    int made = replace_pieces(b, old, extent);
    piece_flag(b->p, b->has_value, made, keeps);
    return made;
}
