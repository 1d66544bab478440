#include "data/staging.h"

#include "data/internal.h"

/* `first` counts from the buffer's start. */
static void copy_chunk(const hd_staging *staging, size_t first, size_t bytes)
{
    const hd_strided_copy *copy = &staging->copy;
    if (!staging->layout)
        hd_copy_on_host(copy, staging->at + first, bytes);
    else if (staging->fills)
        staging->layout->pack(copy->from.buffer, copy->to.buffer);
    else
        staging->layout->unpack(copy->to.buffer, copy->from.buffer);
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
