/* Offers tasks to the policy, checks its decisions, and carries them out. */
#ifndef HD_PLACE_H
#define HD_PLACE_H

#include "dispatch/runtime.h"

static inline void hd_policy_lock(hd_runtime *rt)
{
    if (rt->policy.serial)
        hd_lock_take(&rt->policy.lock);
}

static inline void hd_policy_unlock(hd_runtime *rt)
{
    if (rt->policy.serial)
        hd_unlock(&rt->policy.lock);
}

static inline bool hd_policy_listens(hd_runtime *rt)
{
    return !hd_load(rt->policy.broken, relaxed);
}

/* The hooks by which the graph hands new tasks over. Their context is a heddle_sched. */
extern const hd_graph_hooks hd_dispatch_hooks;

/* The second of those, for a caller that has made a task the short way. */
void hd_admit(void *context, hd_task *task, uint64_t bias);

/* Acts on the result of counting a task down. Needs the policy's lock. */
void hd_advance(heddle_sched *s, hd_task *task, enum hd_progress progress);
/* Counts down the tasks that a memory window has granted room. Needs the policy's lock. */
void hd_let_go_on(heddle_sched *s, hd_list *granted);
void hd_tell_started(hd_worker *worker, hd_task *task);
void hd_tell_blocked(heddle_sched *s, bool stalled);
/* Runs a function as a callback of the policy, and gives what it returns; true if the policy has given up. */
bool hd_call_as_policy(heddle_sched *s, bool (*function)(heddle_sched *s, void *user), void *user);
void hd_policy_changed(heddle_sched *s);
/* Stops calling the policy, and fails the jobs that it holds. Needs all the graph's locks. */
void hd_abandon_held(heddle_sched *s);

#endif
