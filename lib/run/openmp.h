/* Makes OpenMP in a body use its task's cores. Heddle links no OpenMP: these find the process's, if any. */
#ifndef HD_RUN_OPENMP_H
#define HD_RUN_OPENMP_H

#include "base/topology.h"

/* Sets the size of this thread's later parallel regions. Gives the earlier one, or 0 without OpenMP. */
int hd_openmp_set_threads(int threads);
/* Binds the threads that OpenMP keeps for this one, each to a core from the second on. They last between
 * regions, and would stay on the cores of an earlier gang. */
void hd_openmp_bind_threads(const hd_topology *topology, const int *cores, int count);

#endif
