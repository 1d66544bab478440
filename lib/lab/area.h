/* The bound from the work on unequal workers. A linear programme shares each task out in fractions, so that
 * the greatest load is least. */
#ifndef LAB_AREA_H
#define LAB_AREA_H

#include "durations.h"

/* `seconds` has a row for each task and a column for each class; or with no classes, for each worker. */
double area_bound(const double *seconds, size_t rows, size_t columns, const worker_class *classes);

/* Gathers such rows, and adds up those of one kind that are in proportion. It starts as zeros but for
 * `columns`, which it sets to 0 if the rows become too many to be worth the time. */
typedef struct area {
    size_t columns;
    HD_ARRAY(double) cells;
    HD_ARRAY(size_t) latest; /* for each kind, the end of its latest row in `cells`, or 0 */
} area;

int area_add(area *a, uint32_t kind, const double *row);
void area_free(area *a);

#endif
