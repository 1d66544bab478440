/* Waits for a scope, and hands its data back. */
#ifndef HD_WAIT_H
#define HD_WAIT_H

#include "api/caller.h"

/* Refuses a wait that the caller cannot make. */
int hd_check_can_wait(const hd_caller *caller, double seconds, const char *function);
/* One that it can. Gives the failure to report, or HEDDLE_TIMED_OUT. */
int hd_wait(const hd_caller *caller, bool hands_back, double seconds);
/* For the stop: it ends each acquire and event as it comes, and leaves the failures to be taken. */
void hd_wait_to_stop(const hd_caller *caller);

#endif
