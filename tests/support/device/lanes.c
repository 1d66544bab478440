/* The test device's lanes and events.
 *
 * A lock on a lane's list would order the lane's earlier work before the worker, and through it before the
 * other lanes. So work goes in through a semaphore, which orders one way, and only an event leads out. */
#include "rig.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"

/* A lane that is slow to wait sees a recycled event's later use, and is ordered after more than it asked
 * for. Letting events rest makes that rare. */
enum { RESTING_EVENTS = 256 };

typedef struct rig_event {
    struct rig_event *next, *next_spare;
    uint32_t recorded;        /* how many times */
    _Atomic uint32_t reached; /* the latest of them that its lane has come to */
    bool failed, in_use;
} rig_event;

enum work_type { WORK_COPY, WORK_DROPPED_COPY, WORK_KERNEL, WORK_RECORD, WORK_WAIT, WORK_STOP };

typedef struct rig_work {
    struct rig_work *next;
    enum work_type type;
    union {
        hd_copy copy;
        struct {
            heddle_call call;
            heddle_body kernel;
            test_kernel with_arguments; /* in place of that */
            _Alignas(max_align_t) char arguments[TEST_ARGUMENT_BYTES];
        };
        struct {
            rig_event *event;
            uint32_t use;
        };
    };
} rig_work;

typedef struct rig_graph {
    rig_work *first, **end;
} rig_graph;

static _Thread_local const rig_lane *lane_of_body; /* that this thread is in */

static bool is_lost(const rig_device *device)
{
    return atomic_load_explicit(&device->card->lost, memory_order_relaxed);
}

/* The lane's side */

static void signal_event(rig_event *event, uint32_t use)
{
    atomic_store_explicit(&event->reached, use, memory_order_release); /* to await_event() and rig_poll() */
    syscall(SYS_futex, &event->reached, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void await_event(rig_event *event, uint32_t use)
{
    uint32_t seen;
    while ((seen = atomic_load_explicit(&event->reached, memory_order_acquire)) < use)
        syscall(SYS_futex, &event->reached, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

/* Sleeps for a seeded time, and says whether the device is still there. */
static bool survives_delay(rig_lane *lane)
{
    unsigned longest = lane->device->rig->config.delay_us;
    uint64_t draw = hd_random(&lane->random);
    if (longest && (draw & 1))
        usleep((useconds_t)((draw >> 1) % longest + 1));
    return !is_lost(lane->device);
}

static void run_kernel(rig_work *work)
{
    int result =
        work->kernel ? work->kernel(&work->call) : work->with_arguments(&work->call, work->arguments);
    if (result && work->call.status)
        *(int *)work->call.status = result;
}

static void *run_lane(void *argument)
{
    rig_lane *lane = argument;
    for (;;) {
        while (sem_wait(&lane->enqueued)) {
        }
        rig_work *work = lane->done->next;
        free(lane->done);
        lane->done = work;
        switch (work->type) {
        case WORK_COPY:
            if (survives_delay(lane))
                rig_run_copy(&work->copy);
            break;
        case WORK_DROPPED_COPY:
            lane->failed = true;
            break;
        case WORK_KERNEL:
            if (survives_delay(lane))
                run_kernel(work);
            break;
        case WORK_RECORD:
            work->event->failed = lane->failed;
            lane->failed = false;
            signal_event(work->event, work->use);
            break;
        case WORK_WAIT:
            await_event(work->event, work->use);
            break;
        case WORK_STOP:
            return NULL;
        }
    }
}

/* The worker's side */

/* The list ends in a blank, so there is always room for the stop. False if there is none for a new blank. */
static bool enqueue(rig_lane *lane, rig_work work)
{
    work.next = NULL;
    if (work.type != WORK_STOP && !(work.next = malloc(sizeof work)))
        return false;
    if (lane->capture && work.type != WORK_STOP) {
        rig_work *node = *lane->capture->end = work.next;
        *node = work;
        node->next = NULL;
        lane->capture->end = &node->next;
        return true;
    }
    pthread_mutex_lock(&lane->mutex);
    *lane->last = work;
    lane->last = work.next;
    sem_post(&lane->enqueued);
    pthread_mutex_unlock(&lane->mutex);
    return true;
}

static int open_lane(rig_device *device, int index)
{
    rig_lane *lane = &device->lanes[index];
    uint64_t card = (uint64_t)(device->card - device->rig->cards);
    lane->device = device;
    lane->random = hd_mix(device->rig->config.seed) ^ hd_mix(card << 32 | (unsigned)index);
    lane->done = calloc(1, sizeof *lane->done);
    lane->last = calloc(1, sizeof *lane->last);
    sem_init(&lane->enqueued, 0, 0);
    pthread_mutex_init(&lane->mutex, NULL);
    device->lane_count++;
    if (!lane->done || !lane->last)
        return hd_no_memory();
    lane->done->next = lane->last;
    lane->running = pthread_create(&lane->thread, NULL, run_lane, lane) == 0;
    return lane->running ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "no thread for a lane of %s", device->name);
}

int rig_open(hd_device *base)
{
    rig_device *device = rig_device_of(base);
    int count = HD_LANE_COMPUTE + base->info.lanes;
    pthread_mutex_init(&device->events_mutex, NULL);
    pthread_mutex_init(&device->loss_mutex, NULL);
    device->lanes = calloc((size_t)count, sizeof *device->lanes);
    int status = device->lanes ? 0 : hd_no_memory();
    for (int i = 0; i < count && !status; i++)
        status = open_lane(device, i);
    if (!status && rig_strikes(device, TEST_FAIL_OPEN))
        return heddle_fail(HEDDLE_DEVICE_FAULT, "%s: injected failure to open", device->name);
    return status;
}

void rig_close(rig_device *device)
{
    for (int i = 0; i < device->lane_count; i++) {
        rig_lane *lane = &device->lanes[i];
        if (lane->running) {
            enqueue(lane, (rig_work){.type = WORK_STOP});
            pthread_join(lane->thread, NULL);
        }
        free(lane->done);
        free(lane->last);
        sem_destroy(&lane->enqueued);
    }
    free(device->lanes);
    for (rig_event *event = device->events, *next; event; event = next) {
        next = event->next;
        free(event);
    }
}

static rig_event *take_event(rig_device *device)
{
    pthread_mutex_lock(&device->events_mutex);
    rig_event *event = device->oldest_spare;
    if (device->spare_events > RESTING_EVENTS) {
        device->oldest_spare = event->next_spare;
        device->spare_events--;
    } else if ((event = calloc(1, sizeof *event))) {
        event->next = device->events;
        device->events = event;
    }
    pthread_mutex_unlock(&device->events_mutex);
    return event;
}

static void return_event(rig_device *device, rig_event *event)
{
    event->in_use = false;
    pthread_mutex_lock(&device->events_mutex);
    *(device->spare_events++ ? &device->newest_spare->next_spare : &device->oldest_spare) = event;
    device->newest_spare = event;
    pthread_mutex_unlock(&device->events_mutex);
}

static rig_event *enqueue_event(rig_device *device, int lane)
{
    rig_event *event = take_event(device);
    if (!event)
        return NULL;
    if (!enqueue(&device->lanes[lane],
                 (rig_work){.type = WORK_RECORD, .event = event, .use = event->recorded + 1})) {
        return_event(device, event);
        return NULL;
    }
    event->recorded++;
    event->in_use = true;
    return event;
}

void rig_drain(hd_device *base, int lane)
{
    rig_device *device = rig_device_of(base);
    rig_event *event;
    if (device->lanes[lane].capture) {
        rig_violation(device, "waited for a lane in the middle of its capture");
        return;
    }
    while (!(event = enqueue_event(device, lane)))
        usleep(100);
    await_event(event, event->recorded);
    if (!is_lost(device))
        device->lanes[lane].failed = event->failed; /* for the next event; the lane is idle */
    return_event(device, event);
}

/* What every operation on lanes and events checks first. */
static int admit(rig_device *device, int lane)
{
    if (device->attached && !device->base.shares_lanes && !pthread_equal(device->worker, pthread_self()))
        return rig_violation(device, "a lane or event was used off the worker's thread");
    if (lane < 0 || lane >= device->lane_count)
        return rig_violation(device, "no such lane");
    if (!is_lost(device) || device->capturing)
        return 0;
    /* A lost device touches no memory, so the work that it was in the middle of must end first. */
    pthread_mutex_lock(&device->loss_mutex);
    for (int i = 0; !device->base.lost && i < device->lane_count; i++)
        rig_drain(&device->base, i);
    device->base.lost = true;
    pthread_mutex_unlock(&device->loss_mutex);
    return heddle_fail(HEDDLE_DEVICE_FAULT, "%s is lost", device->name);
}

static int admit_or_strike(rig_device *device, int lane, enum test_fault fault, const char *what)
{
    int status = admit(device, lane);
    if (!status && atomic_load_explicit(&device->lanes[lane].in_body, memory_order_relaxed) &&
        lane_of_body != &device->lanes[lane])
        return rig_violation(device, "two threads used one lane at once");
    if (!status && rig_strikes(device, fault))
        return heddle_fail(HEDDLE_DEVICE_FAULT, "%s: injected failure to %s", device->name, what);
    return status;
}

int rig_copy(hd_device *base, int lane, const hd_copy *copy)
{
    rig_device *device = rig_device_of(base);
    int status = admit_or_strike(device, lane, TEST_FAIL_COPY, "copy");
    if (!status)
        status = rig_admit_copy(device, lane, copy);
    if (status)
        return status;
    if (copy->from.device && is_lost(rig_device_of(copy->from.device)))
        return heddle_fail(HEDDLE_DEVICE_FAULT, "%s is lost", copy->from.device->info.name);
    enum work_type type = rig_strikes(device, TEST_FAIL_COPY_LATE) ? WORK_DROPPED_COPY : WORK_COPY;
    return enqueue(&device->lanes[lane], (rig_work){.type = type, .copy = *copy}) ? 0 : hd_no_memory();
}

void *rig_queue_of(hd_device *base, int lane)
{
    return &rig_device_of(base)->lanes[lane];
}

int test_enqueue_copy(void *queue, void *to, const void *from, size_t bytes)
{
    hd_copy copy = {.from.buffer = (void *)from, .to.buffer = to, .width = bytes, .height = 1, .depth = 1};
    return !bytes || enqueue(queue, (rig_work){.type = WORK_COPY, .copy = copy}) ? 0 : hd_no_memory();
}

int rig_launch(hd_device *base, int lane, heddle_call *const *calls, size_t count, double seconds)
{
    (void)seconds;
    rig_device *device = rig_device_of(base);
    const heddle_codelet *codelet = calls[0]->codelet;
    int status = admit_or_strike(device, lane, TEST_FAIL_LAUNCH, "launch");
    if (status)
        return status;
    if (!base->driver->has_body(base, codelet, count > 1))
        return rig_violation(device, "launched a codelet that has no such body");
    for (size_t i = 0; i < count; i++)
        if (lane < HD_LANE_COMPUTE || calls[i]->device != base || calls[i]->lane != lane - HD_LANE_COMPUTE)
            return rig_violation(device, "a call does not name the device and lane of its launch");
    if (rig_strikes(device, TEST_LOSE_AT_LAUNCH))
        atomic_store_explicit(&device->card->lost, true, memory_order_relaxed);

    rig_add(device, TEST_LAUNCHES, 1);
    bool cuda = base->info.kind == HEDDLE_CUDA;
    rig_add(device, TEST_BATCHES, count > 1);
    rig_add(device, TEST_LAUNCHES_BY_OTHERS,
            device->attached && !pthread_equal(device->worker, pthread_self()));
    const rig_lane *outer = lane_of_body; /* a region's body launches those of its tasks */
    lane_of_body = &device->lanes[lane];
    atomic_store_explicit(&device->lanes[lane].in_body, true, memory_order_relaxed);
    status = count == 1 ? (cuda ? codelet->cuda : codelet->opencl)(calls[0])
                        : (cuda ? codelet->cuda_batch : codelet->opencl_batch)(calls, count);
    atomic_store_explicit(&device->lanes[lane].in_body, outer == lane_of_body, memory_order_relaxed);
    lane_of_body = outer;
    return status;
}

int test_enqueue(heddle_call *call, heddle_body kernel)
{
    rig_lane *lane = &rig_device_of(call->device)->lanes[HD_LANE_COMPUTE + call->lane];
    rig_work work = {.type = WORK_KERNEL, .call = *call, .kernel = kernel};
    return enqueue(lane, work) ? 0 : hd_no_memory();
}

int test_launch(heddle_call *call, test_kernel kernel, const void *arguments, size_t bytes)
{
    rig_lane *lane = &rig_device_of(call->device)->lanes[HD_LANE_COMPUTE + call->lane];
    rig_work work = {.type = WORK_KERNEL, .call = *call, .with_arguments = kernel};
    memcpy(work.arguments, arguments, bytes);
    return enqueue(lane, work) ? 0 : hd_no_memory();
}

void test_synchronise(heddle_call *call)
{
    rig_drain(call->device, HD_LANE_COMPUTE + call->lane);
}

int *test_status(heddle_call *call)
{
    if (call->status)
        return call->status;
    call->status = calloc(1, sizeof(int));
    if (call->status)
        rig_add(rig_device_of(call->device), TEST_LEAKS, 1);
    else
        hd_no_memory();
    return call->status;
}

int rig_take_status(hd_device *device, void *status)
{
    int value = *(int *)status;
    free(status);
    rig_add(rig_device_of(device), TEST_LEAKS, -1);
    return value;
}

int rig_record(hd_device *base, int lane, void **event)
{
    rig_device *device = rig_device_of(base);
    if (device->capturing)
        return rig_violation(device, "recorded an event during a capture");
    int status = admit_or_strike(device, lane, TEST_FAIL_RECORD, "record");
    if (status)
        return status;
    if (!(*event = enqueue_event(device, lane)))
        return hd_no_memory();
    rig_add(device, TEST_EVENTS, 1);
    rig_add(device, TEST_LEAKS, 1);
    return 0;
}

int rig_wait(hd_device *base, int lane, void *handle)
{
    rig_device *device = rig_device_of(base);
    rig_event *event = handle;
    int status = admit_or_strike(device, lane, TEST_FAIL_WAIT, "wait");
    if (status)
        return status;
    if (!event->in_use || device->capturing)
        return rig_violation(device, "waited for a forgotten event, or during a capture");
    rig_add(device, TEST_WAITS, 1);
    rig_work work = {.type = WORK_WAIT, .event = event, .use = event->recorded};
    return enqueue(&device->lanes[lane], work) ? 0 : hd_no_memory();
}

int rig_poll(hd_device *base, void *handle)
{
    rig_device *device = rig_device_of(base);
    rig_event *event = handle;
    if (!event->in_use || device->capturing)
        return rig_violation(device, "polled a forgotten event, or during a capture");
    /* Read before the loss, so that work which the loss dropped never passes for done. */
    bool reached = atomic_load_explicit(&event->reached, memory_order_acquire) == event->recorded;
    int status = admit(device, 0);
    if (status)
        return status;
    if (!reached)
        return HD_PENDING;
    return event->failed ? heddle_fail(HEDDLE_DEVICE_FAULT, "%s: injected failure of a copy", device->name)
                         : 0;
}

void rig_forget(hd_device *base, void *handle)
{
    rig_device *device = rig_device_of(base);
    rig_event *event = handle;
    if (!event->in_use || atomic_load_explicit(&event->reached, memory_order_relaxed) != event->recorded) {
        rig_violation(device, "forgot an event twice, or before its end");
        return;
    }
    return_event(device, event);
    rig_add(device, TEST_LEAKS, -1);
}

int rig_begin_capture(hd_device *base, int lane)
{
    rig_device *device = rig_device_of(base);
    int status = admit(device, lane);
    if (status)
        return status;
    if (lane < HD_LANE_COMPUTE || device->capturing)
        return rig_violation(device, "began a capture on a lane for copies, or within another");
    rig_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return hd_no_memory();
    graph->end = &graph->first;
    device->lanes[lane].capture = graph;
    device->capturing = true;
    rig_add(device, TEST_LEAKS, 1);
    return 0;
}

int rig_end_capture(hd_device *base, int lane, void **graph)
{
    rig_device *device = rig_device_of(base);
    if (!(*graph = device->lanes[lane].capture))
        return rig_violation(device, "ended a capture that had not begun");
    device->lanes[lane].capture = NULL;
    device->capturing = false;
    int status = admit_or_strike(device, lane, TEST_FAIL_CAPTURE, "capture");
    if (status) {
        rig_free_graph(base, *graph);
        *graph = NULL;
    }
    rig_add(device, TEST_GRAPHS, !status);
    return status;
}

int rig_launch_graph(hd_device *base, int lane, void *handle)
{
    rig_device *device = rig_device_of(base);
    int status = admit_or_strike(device, lane, TEST_FAIL_LAUNCH, "launch");
    for (const rig_work *work = ((rig_graph *)handle)->first; work && !status; work = work->next)
        status = enqueue(&device->lanes[lane], *work) ? 0 : hd_no_memory();
    rig_add(device, TEST_GRAPH_LAUNCHES, !status);
    return status;
}

void rig_free_graph(hd_device *base, void *handle)
{
    rig_graph *graph = handle;
    for (rig_work *work = graph->first, *next; work; work = next) {
        next = work->next;
        free(work);
    }
    free(graph);
    rig_add(rig_device_of(base), TEST_LEAKS, -1);
}
