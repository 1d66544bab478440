/* An OpenCL device, as the driver's files and the launcher of kernels see it. */
#ifndef HD_OPENCL_DEVICE_H
#define HD_OPENCL_DEVICE_H

#include "api.h"
#include "base/list.h"
#include "driver.h"

typedef struct hd_opencl_lane {
    cl_command_queue queue;
    cl_event last; /* of the queue's latest command if that has one, which saves a marker; or NULL */
} hd_opencl_lane;

/* Each device has a context of its own. In a shared one, implementations move whole buffers between devices
 * behind our back. */
typedef struct hd_opencl_device {
    hd_device base;
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    hd_opencl_lane *lanes;
    int serial_lane;          /* the last to work in a buffer that lanes share, or -1 */
    cl_command_queue service; /* for blocking calls, from any thread */
    hd_list watched;
    struct hd_opencl_status_page *status_pages;
    struct hd_opencl_status *spare_status;
    char name[160], identity[192];
} hd_opencl_device;

/* NULL unless `device` is one of this driver's. A test's or simulated device may also be of kind OpenCL. */
static inline hd_opencl_device *hd_opencl_device_of(hd_device *device)
{
    return device && device->driver == &hd_opencl_driver ? (hd_opencl_device *)device : NULL;
}

/* errors.c. The name of an error code, or "an unknown error". */
const char *hd_opencl_error_name(cl_int error);
/* Turns an error into a status and the message "<device> cannot <action>: <cause>". The second is for the
 * worker's thread: it also marks the device lost if it no longer answers. */
int hd_opencl_fail(const hd_opencl_device *device, cl_int error, const char *action);
int hd_opencl_fail_on_lane(hd_opencl_device *device, cl_int error, const char *action);

/* discover.c */
int hd_opencl_discover(const hd_driver *driver, hd_discovery *discovery);

/* memory.c. The first makes a buffer and has the device touch it. */
cl_mem hd_opencl_resident_buffer(const hd_opencl_device *device, size_t bytes, cl_int *error);
int hd_opencl_allocate(hd_device *base, size_t bytes, void **buffer);
void hd_opencl_release(hd_device *device, void *buffer);
int hd_opencl_allocate_pinned(hd_device *base, size_t bytes, void **memory, void **token);
void hd_opencl_release_pinned(hd_device *base, void *memory, void *token);
int hd_opencl_copy(hd_device *device, int lane, const hd_copy *copy);

/* status.c. The first enqueues the copy of a word to the host. */
int hd_opencl_fetch_status(hd_opencl_device *device, hd_opencl_lane *lane, void *status);
int hd_opencl_take_status(hd_device *device, void *status);
void hd_opencl_free_status_words(hd_opencl_device *device);

/* vendors.c. True only if it is certain. */
bool hd_opencl_has_only_pocl(void);

/* watch.c. The first two bracket a body, and the second passes its status on. A NULL marker stands for the
 * events that have none yet. */
void hd_opencl_begin_watching(hd_opencl_device *device, const hd_opencl_lane *lane);
int hd_opencl_end_watching(int status);
void hd_opencl_mark_watched(hd_opencl_device *device, const hd_opencl_lane *lane, cl_event marker);
cl_int hd_opencl_watched_error(const hd_opencl_device *device, cl_event marker);
void hd_opencl_forget_watched(hd_opencl_device *device, cl_event marker);

/* Call before enqueuing on a lane. Gives the place for the command's event, should it be wanted. */
static inline cl_event *hd_opencl_next_command(hd_opencl_lane *lane)
{
    if (lane->last)
        hd_cl.ReleaseEvent(lane->last);
    lane->last = NULL;
    return &lane->last;
}

#endif
