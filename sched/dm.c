#include "builtin.h"
#include "support/deque_model.h"

const heddle_policy hd_policy_dm =
    HEDDLE_POLICY(.name = "dm", .summary = "the worker with the earliest predicted end", .start = hd_dm_start,
                  .ready = hd_dm_ready, .early = hd_dm_early, HD_DM_CALLBACKS);
