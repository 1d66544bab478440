/* What the simulated driver remembers of the future. Both structures start as all zeros. */
#ifndef HD_SIM_TIMELINE_H
#define HD_SIM_TIMELINE_H

#include <stddef.h>

/* The spans in which one direction of a bus is taken, in order and apart. */
typedef struct hd_bookings {
    struct hd_span {
        double start, end;
    } * spans;
    size_t count, room;
} hd_bookings;

/* Takes the first `seconds` that are free from `start` on, in pieces if need be, and gives in *end when
 * they are over. Spans that ended before `now` are forgotten. */
int hd_book(hd_bookings *bookings, double now, double start, double seconds, double *end);

/* The times of a device's events, in a heap. */
typedef struct hd_alarms {
    double *times;
    size_t count, room;
} hd_alarms;

int hd_alarm_set(hd_alarms *alarms, double time);
/* The least time after `now`, or INFINITY. Earlier ones are forgotten. */
double hd_alarm_next(hd_alarms *alarms, double now);

#endif
