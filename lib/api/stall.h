/* Notices that the program is blocked and nothing runs, and says why. */
#ifndef HD_STALL_H
#define HD_STALL_H

#include "workers/watch.h"

typedef struct hd_stall {
    uint64_t mark;      /* of progress */
    double quiet_since; /* when a worker was last seen awake */
    bool started, told_policy,
        reported; /* `mark` is set; `blocked` has heard of this stall; so has the user */
} hd_stall;

/* Called while the program is blocked: calls the policy's `blocked`, fails what it lost, and reports a stall.
 * Gives whether that set anything going. */
bool hd_check_for_stall(hd_runtime *rt, hd_stall *stall, const char *what);
/* Tells the policy that the program blocks. */
void hd_announce_block(hd_runtime *rt, bool stalled);

#endif
