#include "values.h"

enum { FIRST_ROOM = 120 };

typedef struct starpu_codelet_pack_arg_data packing;

void starpu_codelet_pack_arg_init(packing *state)
{
    *state = (packing){.arg_buffer_used = sizeof(int), .current_offset = sizeof(int)};
}

void starpu_codelet_pack_arg(packing *state, const void *value, size_t bytes)
{
    state->arg_buffer_used += sizeof bytes + bytes;
    if (!state->arg_buffer || state->arg_buffer_used > state->arg_buffer_size) {
        state->arg_buffer_size = STARPU_MAX(2 * state->arg_buffer_used, (size_t)FIRST_ROOM);
        state->arg_buffer = hd_sp_resize(state->arg_buffer, state->arg_buffer_size);
    }
    state->current_offset += hd_sp_pack_value(state->arg_buffer + state->current_offset, value, bytes);
    state->nargs++;
}

void starpu_codelet_pack_arg_fini(packing *state, void **packed, size_t *bytes)
{
    if (state->nargs)
        memcpy(state->arg_buffer, &state->nargs, sizeof state->nargs);
    *packed = state->arg_buffer;
    *bytes = state->nargs ? state->arg_buffer_used : 0;
}

void starpu_codelet_pack_args(void **packed, size_t *bytes, ...)
{
    packing state;
    va_list list;
    starpu_codelet_pack_arg_init(&state);
    va_start(list, bytes);
    for (int key; (key = va_arg(list, int));) {
        if (key != STARPU_VALUE)
            hd_sp_die("starpu_codelet_pack_args() takes only STARPU_VALUE, and a last 0");
        const void *value = va_arg(list, void *);
        starpu_codelet_pack_arg(&state, value, va_arg(list, size_t));
    }
    va_end(list);
    starpu_codelet_pack_arg_fini(&state, packed, bytes);
}

/* Gives a value's address, and moves the cursor past it. */
static inline const char *next_value(const char **cursor, size_t *bytes)
{
    memcpy(bytes, *cursor, sizeof *bytes);
    *cursor += sizeof *bytes + *bytes;
    return *cursor - *bytes;
}

/* Stops at a NULL target. Gives how many values are left, from *cursor on. */
static inline int unpack(const void *packed, va_list *targets, const char **cursor)
{
    int left = 0;
    *cursor = packed;
    if (!packed)
        return 0;
    memcpy(&left, packed, sizeof left);
    *cursor += sizeof left;
    for (void *target; left && (target = va_arg(*targets, void *)); left--) {
        size_t bytes;
        const char *value = next_value(cursor, &bytes);
        hd_sp_copy_value(target, value, bytes);
    }
    return left;
}

void starpu_codelet_unpack_args(void *packed, ...)
{
    const char *cursor;
    va_list targets;
    va_start(targets, packed);
    unpack(packed, &targets, &cursor);
    va_end(targets);
}

void starpu_codelet_unpack_args_and_copyleft(void *packed, void *rest, size_t room, ...)
{
    const char *first;
    va_list targets;
    va_start(targets, room);
    int left = unpack(packed, &targets, &first);
    va_end(targets);
    if (!left || !rest)
        return;
    const char *end = first;
    size_t bytes;
    for (int i = 0; i < left; i++)
        next_value(&end, &bytes);
    if (sizeof left + (size_t)(end - first) > room)
        hd_sp_die("the values that are left need %zu bytes, and have %zu",
                  sizeof left + (size_t)(end - first), room);
    memmove((char *)rest + sizeof left, first, (size_t)(end - first));
    memcpy(rest, &left, sizeof left);
}

void starpu_codelet_unpack_arg_init(packing *state, void *packed, size_t bytes)
{
    *state = (packing){.arg_buffer = packed, .arg_buffer_size = bytes, .current_offset = sizeof(int)};
}

void starpu_codelet_pick_arg(packing *state, void **value, size_t *bytes)
{
    int count = 0;
    if (state->arg_buffer)
        memcpy(&count, state->arg_buffer, sizeof count);
    if (!state->arg_buffer || state->nargs++ >= count)
        hd_sp_die("more values are unpacked than the %d that were packed", count);
    const char *cursor = state->arg_buffer + state->current_offset;
    *value = (void *)next_value(&cursor, bytes);
    state->current_offset = (size_t)(cursor - state->arg_buffer);
}

void starpu_codelet_unpack_arg(packing *state, void *value, size_t bytes)
{
    void *found;
    size_t packed;
    starpu_codelet_pick_arg(state, &found, &packed);
    if (packed != bytes)
        hd_sp_die("a value of %zu bytes is unpacked into %zu", packed, bytes);
    memcpy(value, found, bytes);
}

void starpu_codelet_dup_arg(packing *state, void **value, size_t *bytes)
{
    starpu_codelet_pick_arg(state, value, bytes);
    *value = memcpy(hd_sp_resize(NULL, *bytes), *value, *bytes);
}

void starpu_codelet_unpack_discard_arg(packing *state)
{
    starpu_codelet_pick_arg(state, &(void *){NULL}, &(size_t){0});
}

void starpu_codelet_unpack_arg_fini(packing *state)
{
    *state = (packing){0};
}
