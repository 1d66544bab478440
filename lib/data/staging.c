#include "data/staging.h"

#include "data/internal.h"

#include <string.h>

static inline void amend_words(char *to, const char *from, size_t bytes, size_t word)
{
    for (size_t done = 0; done < bytes; done += word)
        if (memcmp(to + done, from + done, word) != 0)
            memcpy(to + done, from + done, word);
}

static void copy_run(const hd_staging *staging, char *host, char *buffer, size_t bytes)
{
    size_t size = staging->host.element_size;
    if (staging->way == HD_FILL)
        memcpy(buffer, host, bytes);
    else if (staging->way == HD_EMPTY)
        memcpy(host, buffer, bytes);
    else if (size % 8 == 0) /* constant sizes, so that no call is made for each element */
        amend_words(host, buffer, bytes, 8);
    else if (size % 4 == 0)
        amend_words(host, buffer, bytes, 4);
    else
        amend_words(host, buffer, bytes, 1);
}

/* `first` counts from the buffer's start. */
static void copy_chunk(const hd_staging *staging, size_t first, size_t bytes)
{
    const heddle_view *host = &staging->host;
    if (staging->layout) {
        if (staging->way == HD_FILL)
            staging->layout->pack(host->ptr, staging->buffer);
        else
            staging->layout->unpack(host->ptr, staging->buffer);
        return;
    }
    size_t size = host->element_size;
    heddle_view image = hd_shape_dense(host);
    hd_copy runs =
        hd_copy_between((hd_place){.pitch = host->ld * size, .slice_pitch = host->plane * size},
                        (hd_place){.pitch = image.ld * size, .slice_pitch = image.plane * size}, host);
    size_t at = staging->at + first, byte = at % runs.width;
    size_t row = at / runs.width % runs.height, slice = at / runs.width / runs.height;
    for (char *buffer = staging->buffer + first, *end = buffer + bytes; buffer < end; byte = 0) {
        size_t length = hd_least(runs.width - byte, (size_t)(end - buffer));
        copy_run(staging, (char *)host->ptr + byte + row * runs.from.pitch + slice * runs.from.slice_pitch,
                 buffer, length);
        buffer += length;
        if (++row == runs.height) {
            row = 0;
            slice++;
        }
    }
}

void hd_staging_do(const hd_staging *staging)
{
    copy_chunk(staging, 0, staging->bytes);
}

void hd_staging_post(hd_staging_queue *queue, hd_staging *staging)
{
    staging->taken = 0;
    hd_set(staging->left, staging->bytes, relaxed);
    hd_lock_take(&queue->lock);
    if (!queue->list.first)
        hd_set(queue->waits, true, seq_cst);
    hd_list_append(&queue->list, &staging->link);
    hd_unlock(&queue->lock);
}

bool hd_staging_help(hd_staging_queue *queue)
{
    if (!hd_staging_waits(queue))
        return false;
    hd_lock_take(&queue->lock);
    if (!queue->list.first) {
        hd_unlock(&queue->lock);
        return false;
    }
    hd_staging *staging = hd_container(queue->list.first, hd_staging, link);
    size_t first = staging->taken;
    size_t bytes = staging->layout ? staging->bytes : hd_least(staging->bytes - first, queue->chunk_bytes);
    if ((staging->taken += bytes) == staging->bytes)
        hd_list_remove(&queue->list, &staging->link);
    if (!queue->list.first)
        hd_set(queue->waits, false, relaxed);
    hd_unlock(&queue->lock);
    copy_chunk(staging, first, bytes);
    hd_subtract(staging->left, bytes, release); /* from here on, it may belong to another piece */
    return true;
}
