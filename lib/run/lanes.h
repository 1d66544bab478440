/* The work in flight on one device. Only its worker's thread touches it. */
#ifndef HD_LANES_H
#define HD_LANES_H

#include "dispatch/runtime.h"

enum { HD_LANE_LAUNCHES = 128, HD_MOST_BATCHED = 512, HD_OPEN_BATCHES = 8 };

typedef struct hd_load_level {
    int launches, urgent_launches; /* in flight; of those, on the high-priority lane */
    double seconds;                /* that they are predicted to take */
} hd_load_level;

typedef struct hd_launch {
    hd_list tasks;         /* one, or a batch */
    size_t count;          /* of those */
    double seconds, began; /* predicted; when it was enqueued, if its lane was idle or the run is traced */
    int status;            /* that its tasks end with */
    void *event;           /* the driver's, or NULL */
    bool marked;           /* its end can be told: by `event`, or at once if that is NULL */
    int after_lane;        /* it waits for this lane to get */
    uint64_t after_launch; /* this far */
} hd_launch;

typedef struct hd_lane {
    hd_launch launches[HD_LANE_LAUNCHES];                /* a ring, by their numbers */
    uint64_t issued, marked, done;                       /* launches are numbered from 1 */
    double issued_seconds, marked_seconds, done_seconds; /* predicted, in all */
    double share;              /* of the device's time since its last launch ended */
    double last_end, last_key; /* of its latest launch to end; and to be issued */
    uint64_t *awaited;         /* for each lane, the latest launch that this one already waits for */
    uint64_t needed;           /* the latest of its launches that the one being placed follows, or 0 */
    double needed_seconds;     /* the predicted work up to that */
} hd_lane;

/* Like tasks that have their data, gathered while a step lasts. */
typedef struct hd_batch {
    hd_list tasks;       /* in the order that they were taken */
    size_t count;        /* of those */
    double seconds, key; /* predicted for all; the first one's */
} hd_batch;

typedef struct hd_lanes {
    int count;                         /* of lanes */
    hd_load_level load;                /* over all lanes */
    double shared_until;               /* the time up to which the lanes' shares are counted */
    bool filling, batched_lately;      /* it takes tasks until it is full; the last one joined a batch */
    bool owes_retry;                   /* a staged task was passed over for want of room on the lanes */
    hd_batch batches[HD_OPEN_BATCHES]; /* not yet launched, oldest first */
    int batch_count;                   /* of those */
    double batched_seconds;            /* predicted for them all */
    heddle_call calls[HD_MOST_BATCHED], *call_list[HD_MOST_BATCHED]; /* for the launch under way */
    hd_lane at[];                                                    /* the compute lanes */
} hd_lanes;

int hd_lanes_open(hd_worker *worker);
/* Launches a list of tasks that have their data, as one batch if there are several. */
void hd_lanes_launch(hd_worker *worker, hd_list *tasks, size_t count, double seconds, double key);
bool hd_lanes_poll(hd_worker *worker);
bool hd_lanes_mark(hd_worker *worker); /* records an event on each lane that has work past its last */
bool hd_lanes_is_urgent(const hd_worker *worker, double key);
/* Once the driver says that the device is lost, fails what was only there. */
void hd_notice_loss(hd_worker *worker);

#endif
