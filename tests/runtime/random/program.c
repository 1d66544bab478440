#include "program.h"

#include <stdlib.h>

void *must_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

void program_free(program *p)
{
    free(p->arrays);
    free(p->pieces);
    free(p->ops);
    free(p);
}

size_t home_words(const array *of)
{
    return of->span * of->element_words;
}

void home_fill(const program *p, int array_index, unsigned *home)
{
    for (size_t i = 0; i < home_words(&p->arrays[array_index]); i++)
        home[i] = step_mix((unsigned)array_index << 20, (unsigned)i + 1);
}

step_use home_use(const program *p, use of)
{
    const piece *part = &p->pieces[of.piece];
    const array *whole = &p->arrays[part->array];
    int words = (int)whole->element_words;
    step_use made = {.mode = of.mode,
                     .element = (unsigned)words,
                     .dims = (unsigned)part->dims,
                     .offset = words * (int)element_place(p, part, 0)};
    for (int d = 0; d < part->dims; d++) {
        made.extent[d] = (unsigned)part->extent[d];
        for (int a = 0; a < whole->dims; a++)
            made.stride[d] += words * (int)(part->step[d][a] * whole->stride[a]);
    }
    return made;
}

step home_step(const program *p, const op *of)
{
    step s = {.salt = of->salt, .count = (unsigned)of->use_count};
    for (int u = 0; u < of->use_count; u++)
        s.uses[u] = home_use(p, of->uses[u]);
    return s;
}

size_t piece_elements(const piece *of)
{
    size_t elements = 1;
    for (int d = 0; d < of->dims; d++)
        elements *= of->extent[d];
    return elements;
}

size_t element_place(const program *p, const piece *part, size_t i)
{
    const array *whole = &p->arrays[part->array];
    ptrdiff_t place = (ptrdiff_t)whole->lead;
    for (int a = 0; a < whole->dims; a++)
        place += part->origin[a] * whole->stride[a];
    for (int d = 0; d < part->dims && i; i /= part->extent[d++])
        for (int a = 0; a < whole->dims; a++)
            place += (ptrdiff_t)(i % part->extent[d]) * part->step[d][a] * whole->stride[a];
    return (size_t)place;
}

static size_t element_number(const program *p, const piece *part, size_t i)
{
    return p->arrays[part->array].first_element + element_place(p, part, i);
}

/* A piece as rows along its first dimension, since finding each element's place would take a soak much of
 * its time. An empty piece has one element, so that it has a flag. */
typedef struct rows {
    size_t count, length;
    ptrdiff_t stride;
} rows;

static rows rows_of(const program *p, const piece *part)
{
    size_t elements = piece_elements(part);
    if (elements <= 1)
        return (rows){.count = 1, .length = 1};
    return (rows){.count = elements / part->extent[0],
                  .length = part->extent[0],
                  .stride = (ptrdiff_t)element_place(p, part, 1) - (ptrdiff_t)element_place(p, part, 0)};
}

size_t piece_flagged(const program *p, const bool *flags, int piece_index)
{
    const piece *part = &p->pieces[piece_index];
    const rows all = rows_of(p, part);
    size_t count = 0;
    for (size_t row = 0; row < all.count; row++) {
        const bool *first = flags + element_number(p, part, row * all.length);
        for (size_t i = 0; i < all.length; i++)
            count += first[(ptrdiff_t)i * all.stride];
    }
    return count;
}

void piece_flag(const program *p, bool *flags, int piece_index, bool value)
{
    const piece *part = &p->pieces[piece_index];
    const rows all = rows_of(p, part);
    for (size_t row = 0; row < all.count; row++) {
        bool *first = flags + element_number(p, part, row * all.length);
        for (size_t i = 0; i < all.length; i++)
            first[(ptrdiff_t)i * all.stride] = value;
    }
}

static void print_piece(const program *p, int index, FILE *to)
{
    const piece *part = &p->pieces[index];
    const array *whole = &p->arrays[part->array];
    fprintf(to, "p%d:", index);
    for (int d = 0; d < part->dims; d++)
        fprintf(to, "%c%zu", d ? 'x' : ' ', part->extent[d]);
    fputs(part->parent == NONE ? " strides" : part->is_box ? " at" : " within", to);
    for (int a = 0; a < whole->dims; a++)
        if (part->parent == NONE)
            fprintf(to, " %td", whole->stride[a]);
        else
            fprintf(to, " %td..%td", part->low[a], part->high[a]);
    if (part->parent != NONE)
        fprintf(to, " of array %d, from p%d\n", part->array, part->parent);
    else
        fprintf(to, " of %zu words, array %d, kind %d%s%s%s\n", whole->element_words, part->array,
                whole->kind, whole->homeless ? ", no home" : "", whole->resizable ? ", resizable" : "",
                whole->initialised ? ", initialised" : "");
}

static void print_op(const program *p, int index, FILE *to)
{
    static const char *const kinds[] = {
        "task",      "resume",     "acquire",   "acquire-async", "begin-reduction", "discard", "prefetch",
        "partition", "slice",      "subview",   "renew",         "replay",          "wait",    "wait-task",
        "cancel",    "cancel-all", "hand-back", "event",         "signal",          "pause",   "unpause"};
    static const char *const flavours[] = {
        "",        " batched", " capturable", " status", " speculative", " blocking",
        " on-cpu", " prompt",  " deferred",   " parent", " refused"};
    static const char *const modes[] = {"read",   "write",   "update",   "commute",
                                        "reduce", "scratch", "unordered"};
    const op *o = &p->ops[index];
    fprintf(to, "%d: thread %d %s%s", index, o->thread, kinds[o->kind], flavours[o->flavour]);
    for (int u = 0; u < o->use_count; u++)
        fprintf(to, " %s(p%d)", modes[o->uses[u].mode], o->uses[u].piece);
    if (o->new_pieces)
        fprintf(to, " gives p%d..p%d", o->first_new_piece, o->first_new_piece + o->new_pieces - 1);
    if (o->parent != NONE)
        fprintf(to, " child-of=%d", o->parent);
    if (o->target != NONE)
        fprintf(to, " target=%d", o->target);
    if (o->place != NONE)
        fprintf(to, " place=%d", o->place);
    if (o->scope)
        fprintf(to, " scope=%d", o->scope);
    if (o->most_cores)
        fprintf(to, " cores=%d..%d", o->least_cores, o->most_cores);
    fprintf(to, "%s%s%s%s%s\n", o->limited ? " limited" : "", o->detached ? " detached" : "",
            o->opens_scope ? " opens-scope" : "", o->has_helper ? " has-helper" : "",
            o->fails ? " fails" : "");
}

void program_print(const program *p, FILE *to)
{
    for (int i = 0; i < p->piece_count; i++)
        print_piece(p, i, to);
    for (int i = 0; i < p->op_count; i++)
        print_op(p, i, to);
}
