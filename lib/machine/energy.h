/* What the workers draw: from a simulated machine's watts, or from the hardware's counters. */
#ifndef HD_ENERGY_H
#define HD_ENERGY_H

#include "machine/machine.h"

/* The first of these calls opens a real machine's counters, which takes a while. Any thread. */

/* Joules so far, or NAN if that is not known. HEDDLE_ALL adds up the workers for which it is. */
double hd_joules(hd_machine *machine, int worker);
/* How much more a worker draws when it is busy than when it is idle, or 0 if that is not known. */
double hd_extra_watts(hd_machine *machine, int worker);

void hd_meters_close(hd_machine *machine);

#endif
