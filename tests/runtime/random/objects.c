/* The users' kinds of data in a random program. */
#include "run.h"

#include <stdlib.h>
#include <string.h>

static size_t words_size(const void *from)
{
    return ((const object *)from)->count * sizeof(unsigned);
}

static void pack_words(const void *from, void *image)
{
    memcpy(image, ((const object *)from)->words, words_size(from));
}

static void unpack_words(void *to, const void *image)
{
    memcpy(((object *)to)->words, image, words_size(to));
}

/* The image of one that changes its size begins with its count. */
static size_t counted_size(const void *from)
{
    return sizeof(unsigned) + words_size(from);
}

static void pack_counted(const void *from, void *image)
{
    *(unsigned *)image = (unsigned)((const object *)from)->count;
    pack_words(from, (unsigned *)image + 1);
}

static void unpack_counted(void *to, const void *image)
{
    ((object *)to)->count = *(const unsigned *)image;
    unpack_words(to, (const unsigned *)image + 1);
}

/* No value is larger than the model. */
static int create(const heddle_site *site, const void *model, void **made)
{
    const object *like = model;
    size_t bytes = like->room * sizeof(unsigned);
    void *words = site->kind == HEDDLE_CPU ? must_allocate(bytes, 1) : like->devices->allocate(site, bytes);
    if (!words)
        return HEDDLE_NO_MEMORY;
    *made = must_allocate(1, sizeof *like);
    *(object *)*made = (object){like->room, like->room, words, like->devices};
    return 0;
}

static void destroy(const heddle_site *site, void *doomed)
{
    const object *o = doomed;
    (site->kind == HEDDLE_CPU ? free : o->devices->release)(o->words);
    free(doomed);
}

static int copy(const heddle_site *to_site, void *to, const heddle_site *from_site, const void *from)
{
    const object *source = from;
    bool inward = to_site->kind != HEDDLE_CPU;
    ((object *)to)->count = source->count;
    return source->devices->copy((inward ? to_site : from_site)->queue, inward, ((object *)to)->words,
                                 source->words, words_size(from));
}

const heddle_layout object_layouts[] = {
    [PACKED_OBJECT] = HEDDLE_LAYOUT(.name = "packed", .packed_size = words_size, .pack = pack_words,
                                    .unpack = unpack_words),
    [MADE_OBJECT] = HEDDLE_LAYOUT(.name = "made", .packed_size = words_size, .pack = pack_words,
                                  .unpack = unpack_words, .create = create, .destroy = destroy),
    [COPIED_OBJECT] =
        HEDDLE_LAYOUT(.name = "copied", .packed_size = counted_size, .pack = pack_counted,
                      .unpack = unpack_counted, .create = create, .destroy = destroy, .copy = copy)};
