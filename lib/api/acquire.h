/* Acquires and releases. */
#ifndef HD_ACQUIRE_H
#define HD_ACQUIRE_H

#include "dispatch/runtime.h"

bool hd_thread_holds(hd_runtime *rt);
/* Refuses a blocking call that an acquire of this thread would hold up for ever. */
int hd_check_not_held(hd_runtime *rt, heddle_data data, bool writes);
void hd_release_all(hd_runtime *rt);

#endif
