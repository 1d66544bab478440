/* Threads and cores. StarPU numbers hardware threads as hwloc does, and Heddle as the system does. */
#ifndef HD_SP_BINDING_H
#define HD_SP_BINDING_H

#include "layer.h"

/* Whether the program or STARPU_WORKERS_CPUID names the workers' cores, so that Heddle must not bind them. */
bool hd_sp_names_cores(const struct starpu_conf *conf);

/* Called on the thread of each of Heddle's workers as it starts. */
void hd_sp_note_thread(int worker);

/* Binds the workers to the cores that are named, if any are. False if those are wrong, after a warning. */
bool hd_sp_start_binding(const struct starpu_conf *conf);
void hd_sp_stop_binding(void);

#endif
