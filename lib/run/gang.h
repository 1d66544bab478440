/* A task of several cores has a gang: the worker that took it leads, and others join as they come free and
 * stand by. Only one leader recruits at a time, and other leaders join it too if need be, so two never wait
 * for each other's members. Nothing here blocks, so threads and the simulator use it alike. */
#ifndef HD_GANG_H
#define HD_GANG_H

#include "dispatch/runtime.h"

enum hd_gang_state {
    HD_IN_NO_GANG,
    HD_GANG_WAITS, /* the worker stands by, or waits for members */
    HD_GANG_FORMED /* it leads, and has them all */
};

/* Fixes the width of a wide task that a core is about to run. */
int hd_choose_width(hd_worker *worker, hd_task *task);
void hd_gang_lead(hd_worker *worker, hd_task *task);
enum hd_gang_state hd_gang_step_slowly(hd_worker *worker);
bool hd_gang_calls_slowly(hd_worker *worker);
/* For a worker that is about to sleep in a gang: whether a step would now give something else. */
bool hd_gang_may_move(hd_worker *worker, void *unused);
/* Lets a leader's thread, and OpenMP on it, use the gang's cores. */
void hd_gang_occupy(hd_worker *worker);
void hd_gang_dismiss(hd_worker *worker);

/* Joins a gang that needs the worker, or recruits for its own. */
static inline enum hd_gang_state hd_gang_step(hd_worker *worker)
{
    return hd_likely(!hd_load(worker->rt->gangs, acquire)) ? HD_IN_NO_GANG : hd_gang_step_slowly(worker);
}

/* Whether a worker that is in no gang should join one. */
static inline bool hd_gang_calls(hd_worker *worker)
{
    return hd_unlikely(hd_load(worker->rt->gangs, seq_cst)) && hd_gang_calls_slowly(worker);
}

#endif
