/* What dm and its descendants share: a forecast of when each worker's queue drains, and the choice of the
 * worker that would end a job first. */
#ifndef HD_SCHED_DEQUE_MODEL_H
#define HD_SCHED_DEQUE_MODEL_H

#include "plan/costs.h"

typedef struct hd_dm_queue {
    double waiting;    /* seconds of the jobs assigned and not started */
    double running;    /* seconds of those started and not ended */
    double busy_until; /* when the started ones should end */
    size_t assigned;   /* jobs not ended */
    size_t committed;  /* jobs that were placed early, and have not started */
    double last_key;   /* the highest of theirs, since there was none */
    hd_heap held;      /* those that hd_dm_hold() keeps from the worker */
} hd_dm_queue;

/* The state of the policy, and of a job. */
typedef struct hd_dm {
    hd_costs costs;
    hd_dm_queue *queues;
    double *fetch_seconds; /* by memory, for the job in hand */
    bool data_aware;
    double alpha, beta, gamma;
    uint64_t arrivals;
} hd_dm;

typedef struct hd_dm_job {
    int worker;
    bool assigned, committed, started;
    double seconds, delay; /* predicted: its duration, and how long the worker waits for its inputs */
} hd_dm_job;

extern const heddle_option hd_dmda_options[];

/* Callbacks. The second `start` makes the choice aware of data. */
int hd_dm_start(heddle_sched *s);
int hd_dmda_start(heddle_sched *s);
void hd_dm_stop(heddle_sched *s);
void hd_dm_ready(heddle_sched *s, heddle_job *job);
void hd_dm_early(heddle_sched *s, heddle_job *job, int worker);
void hd_dm_started(heddle_sched *s, heddle_job *job, int worker);
void hd_dm_ended(heddle_sched *s, heddle_job *job, int worker);
/* Gives the worker, of its held jobs with the lowest key, the one that lacks the fewest bytes. */
void hd_dm_idle(heddle_sched *s, int worker);
void hd_dm_blocked(heddle_sched *s);

/* Assigns a ready job and prefetches for it, but keeps it for hd_dm_idle(), unless it comes before a job
 * that is committed: the worker would ask for it only after all of those. */
void hd_dm_hold(heddle_sched *s, heddle_job *job, double key);
/* Commits an issuable job if that worker is the best for it and no held job comes before it. */
void hd_dm_commit(heddle_sched *s, heddle_job *job, int worker, double key);

#define HD_DM_CALLBACKS                                                             \
    .state_size = sizeof(hd_dm), .job_size = sizeof(hd_dm_job), .stop = hd_dm_stop, \
    .started = hd_dm_started, .ended = hd_dm_ended

#endif
