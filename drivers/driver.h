/* The table that each kind of device fills, and all that a driver knows of the runtime.
 *
 * Only a device's worker thread calls the operations on lanes and events, unless it `shares_lanes`. Any
 * thread may call those on memory. An operation returns 0, or a status after heddle_fail(). */
#ifndef HD_DRIVER_H
#define HD_DRIVER_H

#include <heddle.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/topology.h"

/* A device has two lanes for copies, then info.lanes for compute, of which the first has high priority if
 * there are several. Work on one lane runs in order. heddle_lane_of() counts from HD_LANE_COMPUTE. */
enum { HD_LANE_IN, HD_LANE_OUT, HD_LANE_COMPUTE };

/* A result beside the public statuses. */
enum { HD_PENDING = -1 }; /* poll: not yet */

typedef struct hd_driver hd_driver;

/* A driver embeds this first in its own struct. The engine sets info.memory. */
typedef struct hd_device {
    const hd_driver *driver;
    heddle_worker_info info;
    size_t capacity;           /* what Heddle may allocate, leaving headroom for libraries */
    size_t host_capacity;      /* of a simulated device: what its machine's file allows the host */
    size_t max_allocation;     /* of one buffer */
    double latency, bandwidth; /* of its link to the host: first guesses, in seconds and bytes a second */
    char bus_id[40];           /* the same for one card under any API, or empty */
    const void *platform;      /* what listed it, if its driver has several lists */
    bool only_on_request;      /* used only if the count for its kind is given */
    bool host_memory;          /* it works in the host's memory and has none of its own */
    struct hd_device *shares;  /* or it works in the memory of this earlier device */
    bool opaque_buffers;       /* views give `buffer` and `offset`, not `ptr` */
    bool wants_pinned;         /* copies from pageable memory would block */
    bool pinning_takes_room;   /* its pinned memory also counts against the device's own */
    bool parallel_copies;      /* copies on one lane may end in any order */
    bool copies_on_any_lane;   /* compute lanes take copies to and from pinned host memory too */
    bool shares_lanes;         /* any thread may use a compute lane, one at a time, and poll any event */
    atomic_bool lost;          /* set by the driver: nothing will run here again */

    /* Of a simulated device; both are 0 if its machine's file has none. */
    double idle_watts, busy_watts;
} hd_device;

/* One end of a copy. Pitches are in bytes. On the host `device` is NULL and `buffer` is a pointer. */
typedef struct hd_place {
    hd_device *device;
    void *buffer;
    size_t offset, pitch, slice_pitch;
} hd_place;

/* No extent is 0. A dense copy has a height and depth of 1. `slice_pitch` need not be a multiple of `pitch`.
 */
typedef struct hd_copy {
    hd_place from, to;
    size_t width, height, depth; /* width is in bytes */
} hd_copy;

/* A plain value. A copy of it works with heddle_view_of() and its siblings until the task has ended. */
struct heddle_call {
    heddle_runtime *runtime;
    struct heddle_job *task;
    const heddle_codelet *codelet; /* the alternative that was chosen */
    hd_device *device;             /* NULL in a codelet's questions */
    int worker, lane;              /* lane counts from HD_LANE_COMPUTE */
    void *status;                  /* the driver sets it if the body asks for a status word */
};

/* Discovery: a driver offers what it finds, and the engine opens those that the options select. */
typedef struct hd_discovery {
    const hd_options *options;
    const hd_topology *topology;
    const hd_clock *clock;
    /* Takes the device, and discards it if this fails. */
    int (*offer)(struct hd_discovery *discovery, hd_device *device);
    /* Notes for `heddle info` a device or a whole API that cannot be used. Both texts are copied. */
    int (*skip)(struct hd_discovery *discovery, const char *name, const char *reason);
} hd_discovery;

typedef struct hd_route {
    double latency, bandwidth;
} hd_route;

struct hd_driver {
    const char *name;
    /* Launches run to their end in the caller, so there are no events to record. */
    bool synchronous;

    /* Must be cheap: no contexts yet. Finding nothing is not an error. */
    int (*discover)(const hd_driver *driver, hd_discovery *discovery);
    int (*open)(hd_device *device);     /* optional; creates contexts and lanes, and may refine `capacity` */
    int (*attach)(hd_device *device);   /* optional; first call on the worker's thread */
    void (*discard)(hd_device *device); /* frees it, opened, half opened or not; nothing is in flight */

    /* Buffers are aligned to 256 bytes. HEDDLE_NO_MEMORY makes the caller evict and try again. */
    int (*allocate)(hd_device *device, size_t bytes, void **buffer);
    void (*release)(hd_device *device, void *buffer);
    /* Optional, for a device that wants pinned memory. The first three come together, and so do the other
     * two. `token` is handed back to release_pinned. */
    bool (*is_pinned)(hd_device *device, const void *memory, size_t bytes);
    int (*pin)(hd_device *device, void *memory, size_t bytes);
    void (*unpin)(hd_device *device, void *memory);
    int (*allocate_pinned)(hd_device *device, size_t bytes, void **memory, void **token);
    void (*release_pinned)(hd_device *device, void *memory, void *token);

    /* Optional: whether `device` can copy straight from another of the same driver. Asked once, after
     * `open`. */
    bool (*reaches)(hd_device *device, hd_device *source);
    /* From the host or a peer on HD_LANE_IN, to the host on HD_LANE_OUT, within the device on any but that.
     */
    int (*copy)(hd_device *device, int lane, const hd_copy *copy);

    /* Optional. The first gives a lane's stream or queue, for a user's layout that copies for itself. Between
     * the other two, which nest, any thread can call the device's API. */
    void *(*queue_of)(hd_device *device, int lane);
    int (*enter)(hd_device *device);
    void (*leave)(hd_device *device);

    /* Optional, where lanes may not work in one buffer at once. Each replica then gets a buffer of its own.
     * This says that the lane's next launch or copy works in one that is shared all the same, and so must
     * follow the earlier ones of which that was said. */
    int (*serialise)(hd_device *device, int lane);

    /* Optional, where the API has default streams; any thread may call them. After the first, all new work
     * in the device's memory follows what the calling thread has enqueued on those so far. The second blocks
     * until all that was followed has run. */
    void (*follow_program)(hd_device *device);
    void (*await_program)(hd_device *device);

    /* Whether the codelet has a body for this device, for single tasks or for batches. */
    bool (*has_body)(const hd_device *device, const heddle_codelet *codelet, bool batch);
    /* Calls the body of calls[0]->codelet, or the batch body if count > 1, and returns what it returned.
     * `seconds` is the predicted duration of the whole launch. */
    int (*launch)(hd_device *device, int lane, heddle_call *const *calls, size_t count, double seconds);
    /* Gives the value of a call's status word, once its work has run, and frees the word. */
    int (*take_status)(hd_device *device, void *status);

    /* An event follows all that is on the lane so far, and recording it makes sure that this work starts. */
    int (*record)(hd_device *device, int lane, void **event);
    int (*wait)(hd_device *device, int lane, void *event); /* later work on `lane` follows the event */
    int (*poll)(hd_device *device, void *event);           /* HD_PENDING, 0, or the failure of its work */
    void (*forget)(hd_device *device, void *event);        /* it has been polled to its end */
    void (*drain)(hd_device *device, int lane);            /* blocks until the lane is empty, or lost */

    /* Optional. Between the first two, launches and copies on a compute lane build a graph and do not run.
     * end_capture is called even if one of them failed. Any thread may free a graph, even one in flight. */
    int (*begin_capture)(hd_device *device, int lane);
    int (*end_capture)(hd_device *device, int lane, void **graph);
    int (*launch_graph)(hd_device *device, int lane, void *graph);
    void (*free_graph)(hd_device *device, void *graph);

    /* Only for simulated devices: when poll's answer can next change, or INFINITY; and the exact time of
     * an uncontended copy, where a NULL device is the host. */
    double (*next_event)(hd_device *device);
    hd_route (*route)(hd_device *device, const hd_device *from, const hd_device *to);
    double (*joules)(hd_device *device); /* likewise: since the start, or NAN if it has no watts */
};

extern const hd_driver hd_cpu_driver, hd_cuda_driver, hd_opencl_driver, hd_sim_driver;

/* Opens a device that has no compute lanes and keeps its buffers in an unlinked file in `directory`. With
 * none it keeps nothing, for a simulation that runs no bodies. */
int hd_disk_open(const char *directory, hd_device **device);

/* The engine provides the rest. */

heddle_runtime *hd_whole_runtime(const heddle_runtime *handle);    /* of a group, or itself */
hd_device *hd_device_at(const heddle_runtime *handle, int worker); /* NULL for a number out of range */
/* Whether a worker may get a view of a call's access that has padding, and if so that view's shape. */
bool hd_may_be_padded(const heddle_call *call, int index, int worker, heddle_view *view);
/* Whether two arguments are accesses that may share an element. */
bool hd_accesses_overlap(const heddle_call *call, int one, int other);
/* Whether a device's worker would get a user's object for an access, and not an image. */
bool hd_is_object_for(const heddle_call *call, int index, int worker);
const hd_options *hd_options_of(const heddle_runtime *handle);
/* Calls `cleanup` in heddle_stop(), latest first, once all tasks have ended and while devices are open. */
int hd_at_stop(heddle_runtime *handle, void (*cleanup)(void *), void *argument);
/* heddle_start_with(), with a NULL-ended list of drivers in place of the CUDA and OpenCL ones. */
int hd_start_with_drivers(heddle_runtime **started, const heddle_setup *setup,
                          const hd_driver *const *drivers);

#endif
