#include "builtin.h"
#include "support/deque_model.h"

static void ready(heddle_sched *s, heddle_job *job)
{
    hd_dm_hold(s, job, 0);
}

const heddle_policy hd_policy_dmdar =
    HEDDLE_POLICY(.name = "dmdar",
                  .summary = "dmda; a worker takes the job that lacks the fewest bytes first",
                  .options = hd_dmda_options, .start = hd_dmda_start, .ready = ready, .early = hd_dm_early,
                  .idle = hd_dm_idle, .blocked = hd_dm_blocked, HD_DM_CALLBACKS);
