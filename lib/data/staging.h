/* The host's half of staged copies: filling and emptying pinned buffers. Any thread may do it, a chunk at a
 * time, so several share one buffer and none is kept long from its own work. */
#ifndef HD_STAGING_H
#define HD_STAGING_H

#include "base/list.h"
#include "base/sync.h"
#include "data/copy.h"

/* A range of a copy between a host replica and a buffer; or for a user's object, all of its image. */
typedef struct hd_staging {
    hd_strided_copy copy; /* the buffer's end begins `at` bytes before the buffer */
    const heddle_layout *layout;
    bool fills; /* the buffer, or else it empties it */
    size_t at, bytes;

    hd_link link; /* these two are under the queue's lock */
    size_t taken;
    _Atomic size_t left; /* bytes that are not yet copied */
} hd_staging;

/* A piece is long enough to repay its calls of the driver. A chunk takes some tens of microseconds. */
enum { HD_PIECE_BYTES = 1 << 20, HD_CHUNK_BYTES = 256 << 10 };

typedef struct hd_staging_queue {
    atomic_bool waits; /* the list is not empty */
    /* The most that a buffer holds, and that a thread copies at a time. Multiples of 8; tests make them tiny.
     */
    size_t piece_bytes, chunk_bytes;
    HD_APART hd_lock lock;
    hd_list list; /* of those that have chunks left to take, oldest first */
} hd_staging_queue;

/* Does it all on the calling thread. */
void hd_staging_do(const hd_staging *staging);
/* Leaves it to those who call hd_staging_help(). */
void hd_staging_post(hd_staging_queue *queue, hd_staging *staging);
/* Copies one chunk. False if there was none. */
bool hd_staging_help(hd_staging_queue *queue);

/* Pairs with the store in hd_staging_post(), for a worker that is about to sleep. */
static inline bool hd_staging_waits(hd_staging_queue *queue)
{
    return hd_load(queue->waits, seq_cst);
}

static inline bool hd_staging_is_done(hd_staging *staging)
{
    return !hd_load(staging->left, acquire);
}

#endif
