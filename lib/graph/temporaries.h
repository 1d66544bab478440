/* Memory is a second window: it keeps the tasks that make temporaries from running ahead of those that free
 * them.
 *
 * Each scope grants room in submission order, and always at least the most that running its tasks one by one
 * would need. So the tasks before one that waits never wait for it, and their ends make its room. */
#ifndef HD_TEMPORARIES_H
#define HD_TEMPORARIES_H

#include "graph/scope.h"

typedef struct hd_memory_window {
    size_t users;           /* its scope, the data that count in it, and the tasks that will free some */
    int64_t in_order, peak; /* bytes with a value if all tasks so far had run; the most of that */
    int64_t granted;        /* to tasks, and not freed yet */
    int64_t slack;          /* what was granted past the limit, since nothing else could run */
    double made;            /* bytes in all, */
    uint64_t makers;        /* by this many tasks */
    hd_list waiting;        /* tasks, oldest first */
    hd_link link;           /* among the windows that have any */
} hd_memory_window;

typedef struct hd_temporaries {
    bool counted;                   /* at all */
    size_t least;                   /* that a window allows; SIZE_MAX if only caps limit it */
    size_t caps[1 << HEDDLE_KINDS]; /* for the tasks of each set of kinds of worker */
    int workers;                    /* each of which should have some to work on */

    HD_APART hd_lock lock; /* for the rest, and all windows */
    hd_list crowded;       /* the windows with waiting tasks */
    atomic_bool has_waiting;
} hd_temporaries;

/* A task with these extras has freed its temporaries. Those that get room now are added to `granted`, unless
 * that is NULL. Each must then be counted down as by a predecessor's end. */
void hd_leave_memory_window(hd_temporaries *all, const hd_extras *extras, hd_list *granted);
/* For when nothing can run: grants room up to the oldest task that waits for nothing else. */
void hd_force_memory_window(hd_temporaries *all, hd_list *granted);
bool hd_has_ready_maker(hd_temporaries *all); /* whether that would grant any */
void hd_close_memory_window(hd_temporaries *all, hd_scope *scope);

#endif
