/* A CUDA device, as the driver's files and the launcher of kernels see it. */
#ifndef HD_CUDA_DEVICE_H
#define HD_CUDA_DEVICE_H

#include "api.h"
#include "base/sync.h"
#include "driver.h"

/* Handles that are free for reuse. It has room for all that were made, so giving one back cannot fail. */
typedef struct hd_cuda_spares {
    void **items;
    size_t count, made, room;
} hd_cuda_spares;

typedef struct hd_cuda_device {
    hd_device base;
    int ordinal, handle;   /* the latter is its CUdevice */
    int major, minor;      /* compute capability */
    hd_cu_context context; /* the primary one; current on the worker's thread */
    hd_cu_stream *streams; /* by lane */
    size_t max_pitch;
    bool capturing;
    hd_cu_stream gate;      /* follows the program's default streams */
    hd_cu_event gate_event; /* recorded there at each handover */
    _Atomic uint64_t handovers;
    uint64_t *followed; /* by lane: the handovers that it already follows */
    hd_lock spares_lock;
    hd_cuda_spares events, status_words, status_pages;
    char name[128], identity[128], address[80];
} hd_cuda_device;

/* NULL unless `device` is one of this driver's. A test's or simulated device may also be of kind CUDA. */
static inline hd_cuda_device *hd_cuda_device_of(hd_device *device)
{
    return device && device->driver == &hd_cuda_driver ? (hd_cuda_device *)device : NULL;
}

/* Turns a result other than 0 into a status and the message "<device> cannot <action>: <cause>". The second
 * is for a thread that works on a lane: it also marks the device lost after an error that spoils the context.
 */
int hd_cuda_fail(const hd_cuda_device *device, unsigned result, const char *action);
int hd_cuda_fail_on_lane(hd_cuda_device *device, unsigned result, const char *action);

/* An attribute's value, or 0 if the driver does not know it. */
int hd_cuda_attribute(const hd_cuda_device *device, unsigned attribute);

/* Make the device's context current on any thread, and let the thread call CUDA whatever is being captured;
 * and then restore what was. */
unsigned hd_cuda_enter(const hd_cuda_device *device);
void hd_cuda_leave(void);

/* memory.c */
int hd_cuda_allocate(hd_device *base, size_t bytes, void **buffer);
void hd_cuda_release(hd_device *base, void *buffer);
bool hd_cuda_is_pinned(hd_device *base, const void *memory, size_t bytes);
int hd_cuda_pin(hd_device *base, void *memory, size_t bytes);
void hd_cuda_unpin(hd_device *base, void *memory);
int hd_cuda_allocate_pinned(hd_device *base, size_t bytes, void **memory, void **token);
void hd_cuda_release_pinned(hd_device *base, void *memory, void *token);
bool hd_cuda_reaches(hd_device *base, hd_device *source);
int hd_cuda_copy(hd_device *base, int lane, const hd_copy *copy);

/* lanes.c. The first two need the context to be current. */
int hd_cuda_open_lanes(hd_cuda_device *device);
void hd_cuda_close_lanes(hd_cuda_device *device);
int hd_cuda_launch(hd_device *base, int lane, heddle_call *const *calls, size_t count, double seconds);
int hd_cuda_take_status(hd_device *base, void *status);
int hd_cuda_record(hd_device *base, int lane, void **event);
int hd_cuda_wait(hd_device *base, int lane, void *event);
int hd_cuda_poll(hd_device *base, void *event);
void hd_cuda_forget(hd_device *base, void *event);
void hd_cuda_drain(hd_device *base, int lane);

/* handover.c. The first two need the context to be current. */
int hd_cuda_open_gate(hd_cuda_device *device);
void hd_cuda_close_gate(hd_cuda_device *device);
void hd_cuda_follow_program(hd_device *base);
void hd_cuda_await_program(hd_device *base);
/* Call before enqueuing on a lane; the second before a copy from another GPU. */
int hd_cuda_catch_up(hd_cuda_device *device, int lane);
int hd_cuda_catch_up_with(hd_cuda_device *device, int lane, hd_cuda_device *peer);

/* graph.c */
int hd_cuda_begin_capture(hd_device *base, int lane);
int hd_cuda_end_capture(hd_device *base, int lane, void **graph);
int hd_cuda_launch_graph(hd_device *base, int lane, void *graph);
void hd_cuda_free_graph(hd_device *base, void *graph);

#endif
