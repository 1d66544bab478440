/* The calls of a random program that give handles. */
#include "run.h"

static void keep_handle(run *r, int piece_index, heddle_data handle)
{
    char name[16];
    snprintf(name, sizeof name, "p%d", piece_index);
    heddle_name(r->rt, handle, name);
    r->handles[piece_index] = handle;
}

static heddle_data register_array(run *r, int index)
{
    const array *a = &r->p->arrays[index];
    unsigned *first = a->homeless ? NULL : r->homes[index] + a->lead * a->element_words;
    size_t element_size = a->element_words * sizeof(unsigned);
    if (a->kind)
        return a->homeless ? heddle_object_like(r->rt, &object_layouts[a->kind], &r->objects[index])
                           : heddle_object(r->rt, &object_layouts[a->kind], &r->objects[index]);
    if (!a->is_tensor)
        return heddle_block(r->rt, first, a->extent[0], a->extent[1], a->extent[2], (size_t)a->stride[1],
                            (size_t)a->stride[2], element_size);
    heddle_tensor home = {.ptr = first,
                          .element_size = element_size,
                          .dims = (uint32_t)a->dims,
                          .flags = a->resizable ? HEDDLE_RESIZABLE : 0};
    for (int d = 0; d < a->dims; d++) {
        home.extent[d] = a->extent[d];
        home.stride[d] = a->stride[d];
    }
    return heddle_register_tensor(r->rt, HEDDLE_HOST, &home);
}

void register_piece(run *r, int piece_index)
{
    int index = r->p->pieces[piece_index].array;
    keep_handle(r, piece_index, register_array(r, index));
    if (r->p->arrays[index].initialised)
        heddle_set_initialiser(r->rt, r->handles[piece_index], identity_of(r, piece_index));
}

/* In the terms of its array's description, whose strides are the runtime's choice where there is no home. */
static heddle_data subview(run *r, const piece *wanted)
{
    const piece *root = wanted;
    while (r->p->pieces[root->parent].parent != NONE)
        root = &r->p->pieces[root->parent];
    heddle_tensor whole = {0};
    heddle_describe_tensor(r->rt, r->handles[root->parent], &whole);
    heddle_tensor view = {.element_size = whole.element_size, .dims = (uint32_t)wanted->dims};
    ptrdiff_t start = 0;
    for (uint32_t a = 0; a < whole.dims; a++) {
        start += wanted->origin[a] * whole.stride[a] * (ptrdiff_t)whole.element_size;
        for (int d = 0; d < wanted->dims; d++) {
            view.extent[d] = wanted->extent[d];
            view.stride[d] += wanted->step[d][a] * whole.stride[a];
        }
    }
    view.ptr = whole.ptr ? (char *)whole.ptr + start : NULL;
    view.offset = whole.ptr ? 0 : whole.offset + (size_t)start;
    return heddle_subview(r->rt, r->handles[wanted->parent], &view);
}

int make_pieces(run *r, const op *o)
{
    heddle_data parent = r->handles[o->uses[0].piece];
    int status =
        o->kind == OP_PARTITION ? heddle_partition(r->rt, parent, o->cut[0], o->cut[1], o->cut[2]) : 0;
    for (int i = o->first_new_piece; i < o->first_new_piece + o->new_pieces && !status; i++) {
        const piece *made = &r->p->pieces[i];
        heddle_data handle = o->kind == OP_PARTITION
                                 ? heddle_tile(r->rt, parent, made->place[0], made->place[1], made->place[2])
                             : o->kind == OP_SLICE
                                 ? heddle_slice(r->rt, parent, made->first, made->extent, made->skip)
                                 : subview(r, made);
        if (!handle.serial)
            return HEDDLE_BAD_HANDLE;
        keep_handle(r, i, handle);
    }
    return status;
}
