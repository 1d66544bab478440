/* Steps the workers of a simulation, and advances its clock when none can move. Most workers have nothing to
 * do at most instants, so only those are stepped that are marked runnable: by the wake-ups that a thread
 * would get, a change in the store, or an end of their own. */
#ifndef HD_SIMULATE_H
#define HD_SIMULATE_H

#include "dispatch/runtime.h"

int hd_simulation_open(hd_runtime *rt);
void hd_simulation_close(hd_runtime *rt);
/* False if nothing can happen any more, up to the virtual time `until`. Any thread outside the runtime's
 * frames. */
bool hd_simulate_step(hd_runtime *rt, double until);
/* Runs the watchdog, as the service worker does in a live run. The same threads. */
void hd_simulate_watchdog(hd_runtime *rt);

double hd_time_policy(hd_runtime *rt); /* as heddle_policy_seconds() */

#endif
