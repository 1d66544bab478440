/* What the stand-in's files share. One lock covers all of its state. */
#ifndef TESTS_STAND_IN_INSIDE_H
#define TESTS_STAND_IN_INSIDE_H

#include <pthread.h>

#include "cuda/api.h"
#include "stand_in.h"

#define DECLARE(name, suffix, parameters) unsigned cu##name##suffix parameters;
HD_CUDA_FUNCTIONS(DECLARE)
unsigned cuCtxSynchronize(void);

enum { GPU_BYTES = 32 << 20, MAX_PITCH = 1 << 16 };

struct CUctx_st {
    int references;
    unsigned fault; /* sticky */
    size_t used;
    bool reaches[STAND_IN_GPUS];
};

extern pthread_mutex_t big_lock;

static inline void unlock_on_return(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

#define LOCKED()                   \
    pthread_mutex_lock(&big_lock); \
    __attribute__((cleanup(unlock_on_return), unused)) pthread_mutex_t *held = &big_lock

/* Takes the lock and defines `context`, or returns why the thread has no usable one. */
#define IN_CONTEXT()                                                                     \
    LOCKED();                                                                            \
    hd_cu_context context = stand_in_current();                                          \
    if (!context || context->references == 0)                                            \
        return misuse(HD_CUDA_ERROR_INVALID_CONTEXT, __func__, "no context is current"); \
    if (context->fault)                                                                  \
    return context->fault

/* Returns from a call that CUDA refuses during a capture, which it also voids. It needs the lock. */
#define NOT_IN_A_CAPTURE() \
    if (voids_a_capture()) \
    return HD_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED

bool voids_a_capture(void);
unsigned misuse(unsigned result, const char *function, const char *what);
int ordinal_of(hd_cu_context context);

/* memory.c */
typedef struct located {
    char *bytes;         /* NULL if the range begins in an allocation and runs out of it */
    hd_cu_context owner; /* NULL on the host */
    bool known;          /* on a device, or pinned */
} located;
located locate(hd_cu_pointer address, size_t bytes);

#endif
