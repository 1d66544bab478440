/* A schedule as a table of comma-separated values. doc/policies.md describes the columns. */
#ifndef HD_SCHED_SCHEDULE_FILE_H
#define HD_SCHED_SCHEDULE_FILE_H

#include <stdint.h>

#include "base/array.h"

typedef struct hd_schedule_row {
    const char *task;
    double start, end;
    double serial; /* tells rows of one name apart */
    uint64_t turn; /* its place among its worker's rows */
    size_t line;
    size_t claimed; /* in the first row of a name: how many of its rows are */
    int worker;
} hd_schedule_row;

typedef struct hd_schedule {
    HD_ARRAY(char) text;
    HD_ARRAY(hd_schedule_row) rows; /* by name, then by serial */
} hd_schedule;

/* Both return 0, or fail naming the line. The second takes the text from `schedule`. Call hd_schedule_free()
 * whatever they return. */
int hd_schedule_read(hd_schedule *schedule, const char *path, int workers);
int hd_schedule_parse(hd_schedule *schedule, const char *path, int workers);
void hd_schedule_free(hd_schedule *schedule);

/* The next row of a name that has not been claimed, or NULL. */
const hd_schedule_row *hd_schedule_claim(hd_schedule *schedule, const char *task);

#endif
