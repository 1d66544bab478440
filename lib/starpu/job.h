/* What a task has in this library if something can wait for it, or it can wait for something. */
#ifndef HD_SP_JOB_H
#define HD_SP_JOB_H

#include "gates.h"

typedef struct hd_sp_job {
    struct starpu_task *task;
    hd_sp_step start;         /* hands the task to Heddle */
    hd_sp_step end;           /* ends it there, once its end dependencies are met */
    int end_count;            /* those that starpu_task_end_dep_release() meets */
    atomic_bool has_end_deps; /* of either sort, ever */
    hd_sp_trigger ended;      /* fires before its callback */
    hd_sp_trigger over;       /* and this after, unless it regenerates */
    heddle_task deferred;     /* while its end waits */
    bool has_on_end;          /* likewise: Heddle will call hd_sp_finish() */
    unsigned long runs;       /* submissions so far */
    unsigned in_callback;     /* those that have ended, and whose callbacks have not returned */
    unsigned long id;
    unsigned context;     /* that this run counts in, or 0 */
    atomic_int ungranted; /* of the buffers that it holds on specific nodes */
    heddle_task granted;  /* the event that they signal */
    bool holds_buffers;   /* which its end releases */
    bool is_abandoned;    /* by the program, so it is destroyed once it is over */
} hd_sp_job;

/* Makes it if need be, under the lock. */
hd_sp_job *hd_sp_job_of(struct starpu_task *task);

/* All that follows a task's function: its callbacks, successors, and regeneration or destruction. */
void hd_sp_finish(struct starpu_task *task);

/* Called by a body as it returns. Whether it has deferred the task's end for its end dependencies. */
bool hd_sp_defer_end(struct starpu_task *task, heddle_call *call, bool has_on_end);

#endif
