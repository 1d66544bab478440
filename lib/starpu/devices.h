/* What the library itself asks of CUDA and OpenCL, for users' own interfaces. */
#ifndef HD_SP_DEVICES_H
#define HD_SP_DEVICES_H

#include "layer.h"

typedef struct hd_sp_end {
    uintptr_t base;
    size_t offset, pitch;
    unsigned node;
} hd_sp_end;

/* `runs` runs of `bytes`. With no queue it is over when the call returns. */
typedef struct hd_sp_copy {
    hd_sp_end from, to;
    size_t bytes, runs;
    void *queue;
} hd_sp_copy;

/* The stream or queue of the body that the thread is in. */
void *hd_sp_local_queue(void);

/* These make a worker's context current, and then the one before. */
void hd_sp_cuda_enter(int worker);
void hd_sp_cuda_leave(void);
/* An allocation gives 0 if memory is short. */
uintptr_t hd_sp_cuda_allocate(unsigned node, size_t bytes);
void hd_sp_cuda_free(unsigned node, uintptr_t memory);
void hd_sp_cuda_copy(const hd_sp_copy *copy);
void hd_sp_cuda_wait(void *stream);
/* The first is false if there is no GPU, or it refuses. */
bool hd_sp_cuda_pin(void *memory, size_t bytes);
void hd_sp_cuda_unpin(void *memory);
void hd_sp_cuda_start(void);
void hd_sp_cuda_stop(void);

uintptr_t hd_sp_opencl_allocate(unsigned node, size_t bytes);
void hd_sp_opencl_free(unsigned node, uintptr_t memory);
void hd_sp_opencl_copy(const hd_sp_copy *copy);
void hd_sp_opencl_wait(void *queue);
/* Waits for an event and releases it, unless it is NULL. */
void hd_sp_opencl_end_event(struct _cl_event *event);
void hd_sp_opencl_stop(void);

#endif
