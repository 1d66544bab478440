/* Detached transfers with one callback, which runs once the batch is closed and all are over. */
#ifndef HD_SP_BATCH_H
#define HD_SP_BATCH_H

#include "messages.h"

typedef struct hd_sp_batch {
    atomic_uint left; /* transfers, and 1 until it is closed */
    void (*callback)(void *), *arg;
} hd_sp_batch;

static inline hd_sp_batch *hd_sp_open_batch(void (*callback)(void *), void *arg)
{
    hd_sp_batch *batch = hd_sp_resize(NULL, sizeof *batch);
    *batch = (hd_sp_batch){1, callback, arg};
    return batch;
}

/* Each of its transfers ends with this too. */
static inline void hd_sp_close_batch(void *user)
{
    hd_sp_batch *batch = user;
    if (hd_subtract(batch->left, 1, acq_rel) == 1) {
        hd_sp_call_back(batch->callback, batch->arg, NULL);
        free(batch);
    }
}

static inline void hd_sp_post_in(hd_sp_batch *batch, hd_sp_request request)
{
    request.callback = hd_sp_close_batch;
    request.arg = batch;
    hd_add(batch->left, 1, relaxed);
    hd_sp_post(request, true);
}

#endif
