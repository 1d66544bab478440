/* Times a policy by standing between it and the core, so that a run which is not timed pays nothing. */
#ifndef HD_STOPWATCH_H
#define HD_STOPWATCH_H

#include "dispatch/runtime.h"

/* It starts as zeros. */
typedef struct hd_stopwatch {
    heddle_policy timed;          /* what the core calls; first, so that the callbacks find the rest */
    const heddle_policy *own;     /* what that calls in turn, or NULL until the first reading */
    _Atomic uint64_t nanoseconds; /* so far */
} hd_stopwatch;

/* Gives the seconds since the first reading, which is made while no callback runs. */
double hd_stopwatch_read(hd_stopwatch *watch, hd_policy *policy);

#endif
