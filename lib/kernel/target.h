/* What a kind of device does for kernels, and all that it knows of them. */
#ifndef HD_KERNEL_TARGET_H
#define HD_KERNEL_TARGET_H

#include <heddle/kernel.h>

#include "driver.h"
#include "kernel/outline.h"

/* A kernel as the program described it. Only `outline`, `launch`, `group` and `native` outlast the builds. */
typedef struct hd_recipe {
    heddle_kernel spec; /* no side of its group is 0 */
    hd_outline outline; /* of the portable source */
    bool misreads_char; /* the native form has an unsigned char where the text has a plain one */
    bool restore_lines; /* for hd_source_add() */
} hd_recipe;

/* One kernel on one worker. */
typedef struct hd_build {
    const hd_recipe *recipe;
    heddle_runtime *runtime;
    const heddle_worker_info *device;
    int worker;

    /* The target's build() sets the rest. */
    void *program;
    heddle_kernel_info info;               /* but for its group, occupancy and `tuned` */
    size_t max_local_bytes, max_groups[3]; /* of one launch; there is no limit until one is set */
    bool takes_origin;                     /* so a larger range can be launched in parts */
    uint64_t fingerprint;                  /* of the code, the device and the driver */
} hd_build;

/* The value of one parameter, laid out as its type. */
typedef union hd_value {
    struct {
        void *ptr, *buffer;
        uint64_t offset;
    } global;
    struct {
        uint64_t offset, bytes; /* in the launch's local memory */
    } local;
    unsigned char bytes[32];
} hd_value;

typedef struct hd_launch {
    hd_value *values;
    size_t local_bytes;
    size_t range[3], group[3];
    size_t origin[3], groups[3]; /* of this part of the range: its first item, and how many groups it has */
    bool wants_timer;
    void *timer; /* the target sets it if it is wanted and possible */
} hd_launch;

/* Any thread builds and asks. Only one thread at a time launches on a lane. */
typedef struct hd_target {
    const hd_driver *driver;
    /* HEDDLE_UNSUPPORTED makes the worker refuse the kernel, and HEDDLE_FAILED fails its tasks there. */
    int (*build)(hd_build *build);
    int (*launch)(const hd_build *build, heddle_call *call, hd_launch *launch);
    /* The rest is optional. */
    void (*destroy)(hd_build *build);          /* built, half built or not */
    bool (*may_time)(const heddle_call *call); /* whether timers can be used in this body; they can if NULL */
    /* False while the launch has yet to end, unless `abandon` is set. Otherwise it frees the timer, and gives
     * negative seconds if there is no time to tell. */
    bool (*read_timer)(const hd_build *build, void *timer, bool abandon, double *seconds);
    double (*occupancy)(const hd_build *build, size_t group_items);
} hd_target;

/* The first serves every worker that has no target of its own, since their views are of host memory. */
extern const hd_target hd_native_target, hd_cuda_target, hd_opencl_target;

/* Ends the items that only fill the last groups of a range. Targets put it first in the kernel. */
#define HD_RANGE_GUARD                                                                                       \
    " if ((get_global_id(0) >= heddle_range0) | (get_global_id(1) >= heddle_range1) | (get_global_id(2) >= " \
    "heddle_range2)) return;"

/* Refuses, by name, what the source uses and the device lacks, or a source with no body. */
int hd_check_portable(const hd_build *build, const hd_outline *outline);

/* Fails with HEDDLE_FAILED and a compiler's log. */
int hd_fail_compile(const char *compiler, const char *log);

static inline size_t hd_group_items(const size_t group[3])
{
    return group[0] * group[1] * group[2];
}

#endif
