#include "timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

int hd_book(hd_bookings *bookings, double now, double start, double seconds, double *end)
{
    if (!hd_array_reserve(*bookings, 1))
        return hd_no_memory();
    struct hd_span *spans = bookings->at;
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

int hd_alarm_set(hd_heap *alarms, double time)
{
    return hd_heap_push(alarms, (hd_heap_entry){.key = time}) ? 0 : hd_no_memory();
}

double hd_alarm_next(hd_heap *alarms, double now)
{
    while (alarms->count && alarms->at[0].key <= now)
        hd_heap_take(alarms, 0);
    return alarms->count ? alarms->at[0].key : INFINITY;
}
