/* Makes the workers follow a schedule: each runs its jobs in turn, and a job's outputs set off for their
 * readers as soon as it ends. The whole-graph planners and `fixed` decide the schedule. */
#ifndef HD_PLAN_FOLLOWER_H
#define HD_PLAN_FOLLOWER_H

#include "costs.h"

/* The state of a job. */
typedef struct hd_step {
    double start, end; /* in the schedule's own time */
    uint64_t turn;     /* its place among its worker's jobs, from 0 */
    int worker;
    uint32_t deliveries; /* the first of a list, or 0 */
    uint32_t task;       /* its number in the plan that is being made */
    bool scheduled, ready;
} hd_step;

/* A use of a job, and where to send it. Element 0 is never one. */
typedef struct hd_delivery {
    int use, worker;
    uint32_t next;
} hd_delivery;

/* The unfinished job that last wrote a datum, and which of its uses that is. */
typedef struct hd_producer {
    heddle_job *job;
    int use;
} hd_producer;

typedef struct hd_track {
    hd_heap ready; /* by turn */
    uint64_t next_turn;
    heddle_job *starting; /* placed, and not yet started */
} hd_track;

typedef struct hd_follower {
    hd_costs costs;
    hd_track *tracks;                /* by worker */
    HD_ARRAY(hd_producer) producers; /* by slot */
    HD_ARRAY(hd_delivery) deliveries;
    uint32_t spare_deliveries;
    size_t unfinished; /* scheduled jobs */
    double clock;      /* the schedule's time: the latest planned end that has come about */
    bool failed;
} hd_follower;

/* These stand for the policy's callbacks of the same names. */
int hd_follower_start(hd_follower *self, heddle_sched *s);
void hd_follower_stop(hd_follower *self);
void hd_follower_ready(hd_follower *self, heddle_sched *s, heddle_job *job);
void hd_follower_early(hd_follower *self, heddle_sched *s, heddle_job *job, int worker);
void hd_follower_started(hd_follower *self, heddle_sched *s, heddle_job *job);
void hd_follower_ended(hd_follower *self, heddle_sched *s, heddle_job *job);
/* If every worker awaits a job that cannot come, such as one behind an acquire, skips the earliest turn. */
void hd_follower_blocked(hd_follower *self, heddle_sched *s);

/* If nothing runs, the track with the earliest job that is ready but out of turn; otherwise NULL. */
hd_track *hd_follower_stuck(hd_follower *self, heddle_sched *s);

/* Adds a job whose times, worker and turn are set. */
void hd_follower_add(hd_follower *self, heddle_sched *s, heddle_job *job);

/* For each job in submission order, ask for the producers of what it reads, then note what it writes. */
hd_producer hd_follower_producer(const hd_follower *self, heddle_data data);
bool hd_follower_note_write(hd_follower *self, heddle_data data, hd_producer producer);
/* Sends a datum to a worker when its producer ends. This and the above are false if memory is short. */
bool hd_follower_deliver(hd_follower *self, hd_producer from, int worker);

/* Fails the run for lack of memory. No callback does anything afterwards. */
void hd_follower_give_up(hd_follower *self, heddle_sched *s);

#endif
