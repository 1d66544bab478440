/* What Heddle knows of the calling thread, and how it starts threads of its own. */
#ifndef HD_THREAD_H
#define HD_THREAD_H

#include "base/sync.h"

#include <signal.h>
#include <stdint.h>

enum { HD_NO_THREAD = 0 };

typedef struct hd_thread {
    struct hd_frame *innermost; /* the body or callback that it is in, or NULL */
    uint16_t number;            /* the lowest that no live thread has, from 1; or 0 until it is asked for */
    uint64_t born;           /* hd_thread_epoch() when it got the number, which a dead thread may have had */
    uintptr_t nesting_limit; /* on Heddle's threads: the address below which the stack is kept for bodies */
} hd_thread;

extern _Thread_local hd_thread hd_self;

void hd_number_thread(hd_thread *self);
uint64_t hd_thread_epoch(void);

static inline uint16_t hd_thread_number(hd_thread *self)
{
    if (hd_unlikely(!self->number))
        hd_number_thread(self);
    return self->number;
}

/* Blocks the signals that are meant for the program's threads, and stores the mask to go back to. Threads
 * that are started meanwhile, by a driver too, inherit that. */
void hd_block_signals(sigset_t *previous);

/* Starts a thread with twice `stack` bytes: one half for bodies that wait, and one for the innermost. Gives 0
 * or an errno. The thread calls hd_mark_stack() first. */
int hd_thread_start(pthread_t *thread, size_t stack, void *(*run)(void *), void *argument);
void hd_mark_stack(size_t stack);

/* Whether another body could run on top of the caller and still have its whole stack. */
static inline bool hd_stack_has_room(const hd_thread *self)
{
    return (uintptr_t)__builtin_frame_address(0) >= self->nesting_limit;
}

#endif
