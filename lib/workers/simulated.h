/* What the simulator keeps for a worker.
 *
 * Where bodies run, each worker has a thread, so that a body can wait while the others go on. Only one of
 * them runs at a time: the simulator hands it a step, and waits until it has made that. */
#ifndef HD_SIMULATED_H
#define HD_SIMULATED_H

#include "dispatch/runtime.h"

#include <semaphore.h>

typedef struct hd_simulated {
    hd_worker *worker;      /* that this is for */
    bool polled, freed;     /* since its last step: it was polled; that left it with nothing */
    bool full, loaded;      /* at its last step: it had no room; it had tasks */
    unsigned requests_seen; /* of its memory's copies */
    hd_link staging;        /* among the workers that have staged tasks */

    hd_task *running;        /* on a core: the task that ends with `event`, or NULL */
    void *event;             /* the simulated driver's, or NULL */
    double began, predicted; /* that task's start and duration */

    bool has_thread;                 /* and so the next two are set up */
    sem_t go, done;                  /* posted to start a step, and as it ends */
    bool (*step)(hd_worker *worker); /* that its thread makes, or NULL to end */
    bool moved;                      /* what its latest step gave */
    bool parked;                     /* a body waits in the middle of a step */
    bool stuck;                      /* this step is made because nothing else can move */
} hd_simulated;

int hd_simulated_start(hd_worker *worker);
void hd_simulated_stop(hd_worker *worker);
/* Makes a step on the worker's thread if it has one, or has the body that waits there go on. */
bool hd_simulated_step(hd_worker *worker, bool (*step)(hd_worker *));
/* From a body that waits: ends the step with `moved`, and returns at the next one. */
void hd_simulated_park(hd_worker *worker, bool moved);

#endif
