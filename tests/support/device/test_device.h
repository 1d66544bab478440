/* Devices for tests. Each has its own memory, a thread for each lane, seeded delays and injected failures.
 *
 *     static const heddle_codelet add = HEDDLE_CODELET(.name = "add", .cpu = add_cpu, .cuda = test_body);
 *     test_rig *rig = test_rig_create((test_config){.devices = 2, .delay_us = 50});
 *     assert_ok(test_rig_start(rig, &rt, "cpus=1"));
 *     ...
 *     assert_ok(heddle_stop(rt));
 *     ck_assert_uint_eq(test_rig_destroy(rig), 0);
 *
 * A lane is ordered with other threads only by what is enqueued on it and by its events, so ThreadSanitizer
 * reports a missing wait as a race. New buffers are filled with 0xff, which reads as NaN or -1. */
#ifndef TESTS_TEST_DEVICE_H
#define TESTS_TEST_DEVICE_H

#include <heddle.h>

/* A field that is left at 0 takes its default. */
typedef struct test_config {
    int devices;           /* 1 */
    int kind;              /* HEDDLE_CUDA; or HEDDLE_OPENCL, which has no graphs */
    size_t capacity;       /* of each device; 64 MiB */
    size_t max_allocation; /* the capacity */
    uint64_t seed;
    unsigned delay_us;   /* about half of all copies and kernels first sleep for up to this long */
    unsigned features;   /* HEDDLE_HAS_FP64 */
    double flops;        /* 1e11 */
    const char *bus;     /* device N gets the bus id "<bus>N"; none */
    bool reversed;       /* those ids count down */
    bool peers;          /* the devices copy straight from each other */
    bool wants_pinned;   /* a copy from pageable memory still works, and is counted */
    bool opaque_buffers; /* views have no `ptr`; see test_address() */
    bool only_on_request, copies_on_any_lane, shares_lanes; /* as in driver.h */
} test_config;

/* A set of devices, named "test0", "test1" and so on. It outlives the runtimes that use it. */
typedef struct test_rig test_rig;

test_rig *test_rig_create(test_config config);
/* Frees the rig. Returns TEST_LEAKS plus TEST_VIOLATIONS, which should be 0. */
uint64_t test_rig_destroy(test_rig *rig);

/* heddle_start() and heddle_start_with(), with the rig's devices in place of real ones. */
int test_rig_start(test_rig *rig, heddle_runtime **rt, const char *options);
int test_rig_start_with(test_rig *rig, heddle_runtime **rt, const heddle_setup *setup);
/* For hd_start_with_drivers(), to use several rigs at once. */
const struct hd_driver *test_rig_driver(test_rig *rig);

/* Makes a runtime stage copies in pieces and chunks of these multiples of 8 bytes. Call it before any copy.
 */
void test_stage_in(heddle_runtime *rt, size_t piece_bytes, size_t chunk_bytes);
/* Makes its devices bundle short tasks however few are queued. Call it before any task. */
void test_bundle_eagerly(heddle_runtime *rt);

/* For a layout's `copy`, with its site's queue. Any memory of the process will do as a device's. */
int test_enqueue_copy(void *queue, void *to, const void *from, size_t bytes);

/* In a device body */

/* Runs `kernel` later, on the lane's thread, with a copy of the call. Its result goes to the status word if
 * the body has asked for one by now, and is otherwise lost. */
int test_enqueue(heddle_call *call, heddle_body kernel);
/* The same with arguments that are copied now, as a real launch's are. */
enum { TEST_ARGUMENT_BYTES = 288 };
typedef int (*test_kernel)(heddle_call *call, const void *arguments);
int test_launch(heddle_call *call, test_kernel kernel, const void *arguments, size_t bytes);
/* How many tasks are launched with this one, itself included. */
size_t test_launch_size(const heddle_call *call);
/* As heddle_cuda_status(). The kernel gets the same word from its copy of the call. */
int *test_status(heddle_call *call);
/* Waits for all that is on the call's lane, as a HEDDLE_BLOCKING body would. */
void test_synchronise(heddle_call *call);

/* Ready-made bodies that enqueue the codelet's `cpu` body. The second asks for a status word. */
int test_body(heddle_call *call);
int test_body_with_status(heddle_call *call);
int test_batch_body(heddle_call *const *calls, size_t count);

/* The first element of a view, on the host or on a test device of either sort. */
static inline void *test_address(heddle_view view)
{
    return view.buffer ? (char *)view.buffer + view.offset : view.ptr;
}

/* Watching and breaking. `device` counts from 0 within the rig, or is HEDDLE_ALL. Any thread. */

enum test_counter {
    TEST_COPIES, /* of every direction */
    TEST_COPIES_IN,
    TEST_COPIES_OUT,
    TEST_PEER_COPIES,
    TEST_PAGEABLE_COPIES, /* with an end on the host that is not wholly pinned */
    TEST_BYTES_COPIED,
    TEST_ALLOCATIONS,
    TEST_PINS,     /* of the program's memory, and allocations of pinned memory */
    TEST_LAUNCHES, /* a batch counts once */
    TEST_BATCHES,
    TEST_LAUNCHES_BY_OTHERS, /* than the device's worker */
    TEST_GRAPHS,             /* captured; their bodies count as launches then, and not again */
    TEST_GRAPH_LAUNCHES,
    TEST_EVENTS,
    TEST_WAITS, /* of one lane for another */
    TEST_BYTES_HELD,
    TEST_PEAK_BYTES,
    TEST_LEAKS,      /* devices, buffers, pins, events, graphs and status words that are not yet given back */
    TEST_VIOLATIONS, /* of the rules in driver.h; each is also printed */
    TEST_INJECTED,   /* failures that test_fail() has caused */
    TEST_COUNTERS
};
uint64_t test_count(const test_rig *rig, enum test_counter counter, int device);

enum test_fault {
    TEST_FAIL_OPEN,
    TEST_FAIL_ALLOCATE, /* with HEDDLE_NO_MEMORY, like the next */
    TEST_FAIL_PIN,
    TEST_FAIL_COPY,      /* with HEDDLE_DEVICE_FAULT, like the rest */
    TEST_FAIL_COPY_LATE, /* it is accepted but not done, and the lane's next event says so */
    TEST_FAIL_LAUNCH,
    TEST_FAIL_RECORD,
    TEST_FAIL_WAIT,
    TEST_FAIL_CAPTURE,   /* at its end */
    TEST_LOSE_AT_LAUNCH, /* the launch is accepted, and its device is lost */
    TEST_FAULTS
};
/* Makes the `nth` such operation from now fail, once, on whichever device. 1 is the next, and 0 disarms. */
void test_fail(test_rig *rig, enum test_fault fault, uint64_t nth);

/* Drops the device's pending work and fails all that follows. */
void test_lose(test_rig *rig, int device);

/* Changes the memory that there really is, as another process would. The runtime is not told. */
void test_set_capacity(test_rig *rig, int device, size_t bytes);

#endif
