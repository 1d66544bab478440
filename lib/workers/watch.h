/* Sets a runtime going again when every worker sleeps, though tasks are left. */
#ifndef HD_WATCH_H
#define HD_WATCH_H

#include "dispatch/runtime.h"

/* One thread's record of its looks. It starts as zeros. */
typedef struct hd_watchdog {
    uint64_t mark, submitted; /* of progress; and the count of tasks when it last told the policy */
    unsigned epoch;           /* the store's */
    double quiet_since;       /* 0 if something ran at the last look */
    double trimmed_at;        /* when it last had the store give memory back */
    double forced_at;         /* when it last granted room past a memory window */
    int steps;                /* that it has taken against a lack of memory, since anything moved */
} hd_watchdog;

/* Tasks may wait for memory that parents hold until their children end; then one fails. A policy may hold
 * jobs until the program blocks, which it may do elsewhere; then the policy is told. `s` is the caller's, to
 * be flushed. Tasks may wait for room in a memory window while those before them cannot run; then the oldest
 * gets it. Idle memory goes back. Gives the seconds until the next look. */
double hd_watchdog_check(heddle_sched *s, hd_watchdog *watch);

bool hd_any_awaits_data(hd_runtime *rt);
/* Whether the program has yet to release, finish or signal something that tasks may be waiting for. */
bool hd_program_holds_tasks(hd_runtime *rt);

#endif
