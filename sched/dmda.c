#include "builtin.h"
#include "support/deque_model.h"

const heddle_policy hd_policy_dmda =
    HEDDLE_POLICY(.name = "dmda", .summary = "dm, counting the copies of missing inputs",
                  .options = hd_dmda_options, .start = hd_dmda_start, .ready = hd_dm_ready,
                  .early = hd_dm_early, HD_DM_CALLBACKS);
