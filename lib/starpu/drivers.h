/* The driver API, by which a thread of the program's runs a worker's functions. Heddle's own thread still
 * takes that worker's tasks, and waits while the program's calls each. */
#ifndef HD_SP_DRIVERS_H
#define HD_SP_DRIVERS_H

#include "layer.h"

/* Marks the workers that the program will drive. */
void hd_sp_start_drivers(const struct starpu_conf *conf);
/* From here on their own threads call what is left. */
void hd_sp_stop_drivers(void);

void hd_sp_call_on_driver(hd_sp_frame *frame, starpu_cpu_func_t function, void *arg);

/* Calls a codelet's function on the thread that drives the frame's worker. */
static inline void hd_sp_call_function(hd_sp_frame *frame, starpu_cpu_func_t function, void *arg)
{
    if (hd_unlikely(hd_sp.has_drivers) && hd_sp.workers[frame->worker].is_driven)
        hd_sp_call_on_driver(frame, function, arg);
    else
        function(frame->buffers, arg);
}

#endif
