/* The work in flight on one device. But for the feeds, only its worker's thread touches it. */
#ifndef HD_LANE_H
#define HD_LANE_H

#include "dispatch/runtime.h"

enum { HD_LANE_LAUNCHES = 128, HD_MOST_BATCHED = 512, HD_OPEN_DRAFTS = 8, HD_URGENT_LANE = 0 };
enum { HD_FEED_ROOM = 8, HD_MOST_AWAITED = 4, HD_HABITS = 64 };

/* What a body may ask of its call that tells whether it can run beside others. */
enum hd_question { HD_ASKED_LANE = 1 << 0, HD_ASKED_WORKER_STATE = 1 << 1 };

typedef struct hd_load_level {
    int launches, urgent_launches; /* in flight; of those, on the high-priority lane */
    double seconds;                /* that they are predicted to take */
} hd_load_level;

typedef struct hd_launch {
    hd_list tasks;           /* one, a batch or a bundle */
    size_t count;            /* of those */
    bool is_bundle;          /* as its draft is */
    double first_seconds;    /* likewise */
    double seconds, began;   /* predicted; when it was enqueued, if its lane was idle or the run is traced */
    int status;              /* that its tasks end with, unless one of a bundle has its own */
    void *event;             /* the driver's, or NULL */
    bool marked;             /* its end can be told: by `event`, or at once if that is NULL */
    int after_lane;          /* it waits for this lane to get */
    uint64_t after_launch;   /* this far */
    bool timed;              /* its bodies are timed on the host */
    uint8_t asked;           /* the hd_question bits of the last of those */
    double body_seconds;     /* that the last of them took */
    double expected_seconds; /* that they were expected to, if it is posted */
    hd_parcel in, out;       /* the small values that travel with it */

    int awaiters, awaited_count; /* posted launches that need its event; those whose events it needs: */
    struct hd_launch *awaited[HD_MOST_AWAITED];
} hd_launch;

/* A lane's launches that wait for a core to enqueue them. It is a ring with one thread at each end. */
typedef struct hd_feed {
    hd_worker *worker;
    int lane;
    unsigned collected; /* by the worker, so far */
    double seconds;     /* that the rest are expected to take on the host */
    HD_APART atomic_uint posted;
    hd_launch *launches[HD_FEED_ROOM];
    HD_APART atomic_uint enqueued;
    HD_APART atomic_bool attended; /* it has a thread, or is among the runtime's `feeds` */
    hd_link link;
    HD_APART uint8_t asked; /* by the bodies that are running on the lane */
} hd_feed;

/* What a codelet's body, or its batch body, did lately. */
typedef struct hd_habits {
    uintptr_t key;
    heddle_body body;   /* in case another codelet has taken that one's address */
    bool keeps_to_lane; /* it asked for its lane, and not for its worker's state */
    double seconds;     /* on the host; measured only if it does */
    uint64_t lanes;     /* a bit for each that it has then been called on */
} hd_habits;

typedef struct hd_lane {
    hd_feed feed;
    hd_launch launches[HD_LANE_LAUNCHES];                /* a ring, by their numbers */
    uint64_t issued, marked, done;                       /* launches are numbered from 1 */
    double issued_seconds, marked_seconds, done_seconds; /* predicted, in all */
    double share;              /* of the device's time since its last launch ended */
    double last_end, last_key; /* of its latest launch to end; and to be issued */
    uint64_t *awaited;         /* for each lane, the latest launch that this one already waits for */
    uint64_t needed;           /* the latest of its launches that the one being placed follows, or 0 */
    double needed_seconds;     /* the predicted work up to that */
    struct hd_lane *next_needed;
} hd_lane;

/* A task that has its data, or several of a codelet that are gathered while a step lasts, about to be
 * launched. A batch goes to the batch body. A bundle's bodies are called one by one, and only share the work
 * around a launch, which is slow when each driver call has just emptied the caches. */
typedef struct hd_draft {
    hd_list tasks;             /* in the order that they were taken */
    size_t count;              /* of those */
    bool is_bundle;            /* and not a batch */
    double seconds;            /* predicted for all */
    double first_seconds, key; /* of the first one */
} hd_draft;

typedef struct hd_lanes {
    int count;                       /* of lanes */
    hd_load_level load;              /* over all lanes */
    double shared_until;             /* the time up to which the lanes' shares are counted */
    bool filling, batched_lately;    /* it takes tasks until it is full; the last one joined a batch */
    bool owes_retry;                 /* a staged task was passed over for want of room on the lanes */
    hd_draft drafts[HD_OPEN_DRAFTS]; /* not yet launched, oldest first */
    int draft_count;                 /* of those */
    double drafted_seconds;          /* predicted for them all */
    double bundle_share;         /* the most of the queue that a bundle takes, since it runs on one lane */
    hd_lane *needs;              /* the lanes whose `needed` is not 0 */
    int posted;                  /* launches in all the feeds */
    hd_habits habits[HD_HABITS]; /* by a hash of the codelet */
    HD_APART pthread_mutex_t worker_state; /* a body has it from asking for that until it returns */
    hd_lock states_lock;                   /* for the worker's list of states */
    hd_lane at[];                          /* the compute lanes */
} hd_lanes;

static inline bool hd_is_batch(const hd_draft *draft)
{
    return draft->count > 1 && !draft->is_bundle;
}

/* How many calls of a body it takes. */
static inline size_t hd_calls_of(const hd_launch *launch)
{
    return launch->is_bundle ? launch->count : 1;
}

static inline hd_launch *hd_launch_at(hd_lane *lane, uint64_t number)
{
    return &lane->launches[number % HD_LANE_LAUNCHES];
}

/* The first launch from `number` on whose end can be told. */
static inline uint64_t hd_next_marked(hd_lane *lane, uint64_t number)
{
    while (!hd_launch_at(lane, number)->marked)
        number++;
    return number;
}

#endif
