/* Events, deferred ends, cancellation and pauses. */
#ifndef HD_CONTROL_H
#define HD_CONTROL_H

#include "dispatch/runtime.h"

/* For the stop. */
void hd_cancel_events(hd_runtime *rt);
void hd_end_pauses(hd_runtime *rt);

#endif
