/* Tells an OpenMP runtime's binding of threads from a launcher's binding of the process. */
#ifndef HD_OPENMP_H
#define HD_OPENMP_H

#include <hwloc.h>
#include <stdbool.h>

/* If an OpenMP runtime is loaded and was told to bind, gives the CPUs that the process had before it did. */
bool hd_cpus_before_openmp(hwloc_topology_t machine, hwloc_cpuset_t cpus);

#endif
