/* What the two halves of `auto` share: auto.c chooses workers, and auto_reuse.c the order when data does not
 * fit. The policy is concurrent, so that CPU tasks take no lock. */
#ifndef HD_AUTO_H
#define HD_AUTO_H

#include "builtin.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"

typedef struct hd_auto_job {
    _Atomic double turn; /* its key once it is planned; HD_UNPLANNED until then; 0 if it needs no plan */
    float seconds;       /* what it added to a backlog */
    union {
        int backlog; /* which one, once it is placed */
        int entry;   /* its place in the list, while it is unplanned */
    };
} hd_auto_job;

#define HD_UNPLANNED 1.0

typedef struct hd_reuse {
    pthread_mutex_t mutex;
    HD_ARRAY(struct hd_reuse_entry) entries; /* the unplanned jobs, in submission order */
    size_t first_held;
    double next_turn;
    size_t capacity; /* of all the devices' memories */
} hd_reuse;

typedef void (*hd_auto_placer)(heddle_sched *s, heddle_job *job, double key);

void hd_reuse_start(hd_reuse *reuse, size_t capacity);
void hd_reuse_stop(hd_reuse *reuse);
void hd_reuse_expect(hd_reuse *reuse, heddle_job *job);
/* Holds a ready job if it has no turn yet. */
bool hd_reuse_holds(hd_reuse *reuse, heddle_job *job);
/* Gives every unplanned job its turn, and places those that are held. */
void hd_reuse_plan(hd_reuse *reuse, heddle_sched *s, hd_auto_placer place);
/* Places the oldest held job, so that work goes on before the program blocks. */
void hd_reuse_release_one(hd_reuse *reuse, heddle_sched *s, hd_auto_placer place);
size_t hd_reuse_victim(heddle_sched *s, const heddle_use *candidates, size_t count);

#endif
