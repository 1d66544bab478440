/* Hands a task to Heddle, with its accesses. */
#ifndef HD_SP_ISSUE_H
#define HD_SP_ISSUE_H

#include "gates.h"

/* Whether steps are waiting, which a new task must not overtake, or tasks are timed. */
static inline bool hd_sp_all_need_jobs(void)
{
    return hd_load(hd_sp_holds, acquire) || hd_load(hd_sp.profiling, relaxed);
}

/* Whether anything could wait for a task, or hold it back. */
static inline bool hd_sp_needs_job(const struct starpu_task *task)
{
    return task->starpu_private || !task->detach || !task->destroy || task->synchronous || task->use_tag ||
           task->regenerate || task->workerorder || task->sched_ctx ||
           (task->cl && task->cl->specific_nodes) || hd_sp_all_need_jobs();
}

bool hd_sp_can_run(struct starpu_task *task);

/* 0 or -ENODEV. */
int hd_sp_issue(struct starpu_task *task);

/* Of the buffers that a task holds on specific nodes. */
void hd_sp_release_buffers(struct starpu_task *task);

#endif
