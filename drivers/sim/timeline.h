/* What the simulated driver remembers of the future. Both structures start as all zeros. */
#ifndef HD_SIM_TIMELINE_H
#define HD_SIM_TIMELINE_H

#include "base/heap.h"

struct hd_span {
    double start, end;
};

/* The spans in which one direction of a bus is taken, in order and apart. */
typedef HD_ARRAY(struct hd_span) hd_bookings;

/* Takes the first `seconds` that are free from `start` on, in pieces if need be, and gives in *end when
 * they are over. Spans that ended before `now` are forgotten. */
int hd_book(hd_bookings *bookings, double now, double start, double seconds, double *end);

/* Alarms are the times of a device's events. */
int hd_alarm_set(hd_heap *alarms, double time);
/* The least time after `now`, or INFINITY. Earlier ones are forgotten. */
double hd_alarm_next(hd_heap *alarms, double now);

#endif
