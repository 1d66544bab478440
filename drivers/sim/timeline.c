#include "timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Makes room for one more element. NULL if memory is short, and the array is then as it was. */
static void *with_room(void *array, size_t count, size_t *room, size_t element_size)
{
    if (count < *room)
        return array;
    size_t larger = *room ? 2 * *room : 16;
    array = realloc(array, larger * element_size);
    if (array)
        *room = larger;
    return array;
}

int hd_book(hd_bookings *bookings, double now, double start, double seconds, double *end)
{
    struct hd_span *spans = with_room(bookings->spans, bookings->count, &bookings->room, sizeof *spans);
    if (!spans)
        return hd_no_memory();
    bookings->spans = spans;
    size_t count = bookings->count, past = 0;
    while (past < count && spans[past].end < now)
        past++;
    size_t first = count;
    while (first > past && spans[first - 1].end >= start)
        first--;

    /* The new span swallows those in [first, last), and the gaps between them. */
    struct hd_span merged = {first < count ? fmin(start, spans[first].start) : start, start};
    size_t last = first;
    for (; last < count && spans[last].start < merged.end + seconds; last++) {
        seconds -= fmax(spans[last].start - merged.end, 0);
        merged.end = spans[last].end;
    }
    *end = merged.end += seconds;

    memmove(spans, spans + past, (first - past) * sizeof *spans);
    memmove(spans + first - past + 1, spans + last, (count - last) * sizeof *spans);
    spans[first - past] = merged;
    bookings->count = first - past + 1 + count - last;
    return 0;
}

int hd_alarm_set(hd_alarms *alarms, double time)
{
    double *times = with_room(alarms->times, alarms->count, &alarms->room, sizeof *times);
    if (!times)
        return hd_no_memory();
    alarms->times = times;
    size_t at = alarms->count++;
    for (; at > 0 && times[(at - 1) / 2] > time; at = (at - 1) / 2)
        times[at] = times[(at - 1) / 2];
    times[at] = time;
    return 0;
}

double hd_alarm_next(hd_alarms *alarms, double now)
{
    double *times = alarms->times;
    while (alarms->count && times[0] <= now) {
        size_t count = --alarms->count, at = 0;
        for (size_t child; (child = 2 * at + 1) < count; at = child) {
            child += child + 1 < count && times[child + 1] < times[child];
            if (times[child] >= times[count])
                break;
            times[at] = times[child];
        }
        times[at] = times[count];
    }
    return alarms->count ? times[0] : INFINITY;
}
