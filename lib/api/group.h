/* Groups: scopes that the program or a body opens, and holds in place of the runtime. */
#ifndef HD_GROUP_H
#define HD_GROUP_H

#include "dispatch/runtime.h"

/* For the stop, once all tasks have ended. */
void hd_free_groups(hd_runtime *rt);

#endif
