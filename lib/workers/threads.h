/* The threads that drive the workers of a live run. */
#ifndef HD_THREADS_H
#define HD_THREADS_H

#include "dispatch/runtime.h"

/* Readies every worker, and starts its thread unless it is simulated. Call the second whatever this returns.
 */
int hd_start_workers(hd_runtime *rt);
void hd_stop_workers(hd_runtime *rt);

#endif
