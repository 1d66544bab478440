#include "builtin.h"
#include "support/deque_model.h"

static void ready(heddle_sched *s, heddle_job *job)
{
    hd_dm_hold(s, job, -(double)heddle_job_priority(job));
}

static void early(heddle_sched *s, heddle_job *job, int worker)
{
    hd_dm_commit(s, job, worker, -(double)heddle_job_priority(job));
}

const heddle_policy hd_policy_dmdas =
    HEDDLE_POLICY(.name = "dmdas", .summary = "dmdar, with each worker's jobs sorted by priority first",
                  .options = hd_dmda_options, .start = hd_dmda_start, .ready = ready, .early = early,
                  .idle = hd_dm_idle, .blocked = hd_dm_blocked, HD_DM_CALLBACKS);
