/* What the files of the test device share. Atomics here are relaxed unless they stand for an ordering that
 * real hardware gives, so that they hide no race. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "driver.h"
#include "test_device.h"

enum { RIG_MAX_PINS = 4096, RIG_MAX_BUFFERS = 4096 };

/* The part of a device that outlives a runtime. */
typedef struct rig_card {
    _Atomic uint64_t counters[TEST_COUNTERS];
    _Atomic size_t capacity;
    atomic_bool lost;
    struct {
        _Atomic uintptr_t start, end;
    } buffers[RIG_MAX_BUFFERS];
} rig_card;

typedef struct rig_pin {
    _Atomic uintptr_t start;
    _Atomic size_t bytes;
} rig_pin;

struct test_rig {
    hd_driver driver;
    test_config config;
    _Atomic int64_t countdown[TEST_FAULTS];
    rig_pin pins[RIG_MAX_PINS]; /* a pin serves every device */
    _Atomic size_t pin_slots;   /* none past these has been used */
    rig_card cards[];
};

typedef struct rig_lane {
    struct rig_device *device;
    pthread_t thread;
    bool running;
    sem_t enqueued;
    pthread_mutex_t mutex; /* for `last`, since a thread that finds the device lost drains every lane */
    atomic_bool in_body;
    struct rig_work *last;     /* the worker's end of the list */
    struct rig_work *done;     /* the lane's end: the latest that it has run */
    struct rig_graph *capture; /* takes its work meanwhile, or NULL */
    uint64_t random;
    bool failed; /* a copy was dropped since the latest event */
} rig_lane;

typedef struct rig_device {
    hd_device base;
    test_rig *rig;
    rig_card *card;
    rig_lane *lanes;
    int lane_count;
    struct rig_event *events, *oldest_spare, *newest_spare;
    size_t spare_events;
    pthread_mutex_t events_mutex, loss_mutex;
    bool attached, capturing;
    pthread_t worker;
    char name[24];
} rig_device;

static inline rig_device *rig_device_of(hd_device *device)
{
    return (rig_device *)device;
}

static inline void rig_add(rig_device *device, enum test_counter counter, int64_t amount)
{
    atomic_fetch_add_explicit(&device->card->counters[counter], (uint64_t)amount, memory_order_relaxed);
}

/* Counts one operation, and says whether it is the one to fail. */
bool rig_strikes(rig_device *device, enum test_fault fault);
int rig_violation(rig_device *device, const char *rule);

/* memory.c */
int rig_allocate(hd_device *base, size_t bytes, void **buffer);
void rig_release(hd_device *base, void *buffer);
bool rig_is_pinned(hd_device *base, const void *memory, size_t bytes);
int rig_pin_memory(hd_device *base, void *memory, size_t bytes);
void rig_unpin_memory(hd_device *base, void *memory);
int rig_allocate_pinned(hd_device *device, size_t bytes, void **memory, void **token);
void rig_release_pinned(hd_device *device, void *memory, void *token);
/* Checks a copy against the rules, and counts it. */
int rig_admit_copy(rig_device *device, int lane, const hd_copy *copy);
void rig_run_copy(const hd_copy *copy);

/* lanes.c */
int rig_open(hd_device *base);
void rig_close(rig_device *device);
int rig_copy(hd_device *base, int lane, const hd_copy *copy);
void *rig_queue_of(hd_device *base, int lane);
int rig_launch(hd_device *base, int lane, heddle_call *const *calls, size_t count, double seconds);
int rig_take_status(hd_device *device, void *status);
int rig_record(hd_device *base, int lane, void **event);
int rig_wait(hd_device *base, int lane, void *handle);
int rig_poll(hd_device *base, void *handle);
void rig_forget(hd_device *base, void *handle);
void rig_drain(hd_device *base, int lane);
int rig_begin_capture(hd_device *base, int lane);
int rig_end_capture(hd_device *base, int lane, void **graph);
int rig_launch_graph(hd_device *base, int lane, void *handle);
void rig_free_graph(hd_device *base, void *handle);

#endif
