/* An acquire is a task that holds its datum for the program, from the grant until the release. */
#ifndef HD_HOLD_H
#define HD_HOLD_H

#include "dispatch/runtime.h"

/* An acquire, from its submission until its release. The runtime's lock of holds guards what changes. */
typedef struct hd_hold {
    hd_link link, on_node; /* among the runtime's; once granted, among its datum's */
    hd_box_entry *entry;   /* for a slice: once granted, in its root's `held` */
    hd_task *task;         /* once it is granted */
    pthread_t owner;       /* the thread that asked */
    bool writes, blocking; /* its mode does; its owner waits for the grant */
    bool had_value;        /* the datum could have been read without it */
    bool abandoned;        /* its time limit passed, so it is to have no effect */
    bool released;         /* but it is kept, and only in its datum's list, for the sake of its view */
    bool *started; /* with a time limit: its owner's flag, which is set once it is too late to abandon it */
    void (*granted)(int status, heddle_view view,
                    void *user); /* the program's, or one that wakes the owner */
    void *user;                  /* for that */
} hd_hold;

void hd_free_hold(hd_hold *hold); /* that is in no list */
void hd_forget_hold(hd_runtime *rt, hd_hold *hold);
/* For an acquire whose predecessors have ended. False if it was abandoned, and is now over. */
bool hd_start_acquire(heddle_sched *s, hd_task *task);
void hd_grant(heddle_sched *s, hd_task *task, int status);

#endif
