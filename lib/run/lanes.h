/* The work in flight on one device. Only its worker's thread touches it. */
#ifndef HD_LANES_H
#define HD_LANES_H

#include "dispatch/runtime.h"

enum { HD_LANE_LAUNCHES = 128, HD_MOST_BATCHED = 512, HD_OPEN_BATCHES = 8 };

typedef struct hd_load_level {
    int launches, urgent_launches;
    double seconds;
} hd_load_level;

typedef struct hd_launch {
    hd_list tasks;
    size_t count;
    double seconds, began;
    int status;
    void *event;
    bool marked;           /* its end can be told: by `event`, or at once if that is NULL */
    int after_lane;        /* it waits for this lane to get */
    uint64_t after_launch; /* this far */
} hd_launch;

typedef struct hd_lane {
    hd_launch launches[HD_LANE_LAUNCHES];
    uint64_t issued, marked, done;                       /* launches are numbered from 1 */
    double issued_seconds, marked_seconds, done_seconds; /* predicted, in all */
    double share; /* of the device's time since its last launch ended */
    double last_end, last_key;
    uint64_t *awaited; /* for each lane, the latest launch that this one already waits for */
    uint64_t needed;   /* the latest of its launches that the one being placed follows, or 0 */
    double needed_seconds;
} hd_lane;

/* Like tasks that have their data, gathered while a step lasts. */
typedef struct hd_batch {
    hd_list tasks;
    size_t count;
    double seconds, key;
} hd_batch;

typedef struct hd_lanes {
    int count;
    hd_load_level load;
    double shared_until;
    bool filling, batched_lately;
    bool owes_retry; /* a staged task was passed over for want of room on the lanes */
    hd_batch batches[HD_OPEN_BATCHES];
    int batch_count;
    double batched_seconds;
    heddle_call calls[HD_MOST_BATCHED], *call_list[HD_MOST_BATCHED];
    hd_lane at[];
} hd_lanes;

int hd_lanes_open(hd_worker *worker);
/* Launches a list of tasks that have their data, as one batch if there are several. */
void hd_lanes_launch(hd_worker *worker, hd_list *tasks, size_t count, double seconds, double key);
bool hd_lanes_poll(hd_worker *worker);
bool hd_lanes_mark(hd_worker *worker); /* records an event on each lane that has work past its last */
bool hd_lanes_is_urgent(const hd_worker *worker, double key);
hd_load_level hd_lanes_load(const hd_worker *worker);
/* Once the driver says that the device is lost, fails what was only there. */
void hd_notice_loss(hd_worker *worker);

#endif
