/* A generator whose parameters have lists of values, such as "layered:tasks=20,40:ccr=0.1,1,10". */
#ifndef LAB_SWEEP_H
#define LAB_SWEEP_H

#include "formats/support.h"

/* Adds each combination of values to `sources`, the last parameter changing fastest, and each parameter that
 * has several to `swept`. Anything but a generator is added as it is. Fails if `sources` would exceed `most`.
 */
int sweep_expand(const char *source, size_t most, trace_names *sources, trace_names *swept);

/* The value that a generator's description gives a parameter, or NAN. */
double sweep_value(const char *source, const char *parameter);

#endif
