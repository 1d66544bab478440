/* What a runtime must know of its process: a fork, and an exit. */
#ifndef HD_PROCESS_H
#define HD_PROCESS_H

#include "dispatch/runtime.h"

extern atomic_uint hd_generation;

void hd_process_join(hd_runtime *rt);
void hd_process_part(hd_runtime *rt);
/* Sets the workers going again, for an exit handler that waits. */
void hd_resume_after_exit(hd_runtime *rt);

#endif
