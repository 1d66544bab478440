/* The process's share of the machine: its cores, their NUMA nodes, and any CPU quota. */
#ifndef HD_TOPOLOGY_H
#define HD_TOPOLOGY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct hd_topology {
    struct hwloc_topology *hwloc;
    struct hwloc_bitmap_s *share;
    struct hwloc_obj **core_objects;
    int cores;         /* in the share, at least 1 */
    int usable;        /* how many of them the CPU quota can keep busy */
    int numa_nodes;    /* at least 1 */
    bool contended;    /* sibling processes have the same cores */
    bool openmp_binds; /* so a new thread may inherit one of OpenMP's places, not the share */
    char cpu_name[96];
} hd_topology;

/* Keeps part `sibling` of `siblings` of the share, or all of it if there are fewer than two. */
int hd_topology_load(hd_topology *topology, int sibling, int siblings);
void hd_topology_free(hd_topology *topology);

int hd_core_numa_node(const hd_topology *topology, int core);
int hd_core_os_index(const hd_topology *topology, int core);
/* Smaller for cores that share more of the hierarchy. */
int hd_core_distance(const hd_topology *topology, int a, int b);
/* The core that the caller is on, or -1. */
int hd_current_core(const hd_topology *topology);

/* Bind the calling thread to one core, or to the share's part of a NUMA node. Failing is harmless. */
void hd_bind_to_core(const hd_topology *topology, int core);
void hd_bind_to_cores(const hd_topology *topology, const int *cores, int count);
void hd_bind_to_numa_node(const hd_topology *topology, int node);
/* For a thread that is to stay unbound: drops the binding that it inherited from an OpenMP thread, if any. */
void hd_leave_openmp_place(const hd_topology *topology);

/* The NUMA node of a page, or -1 if it has none yet; and of a PCI device ("0000:3b:00.0"), or 0. */
int hd_address_numa_node(const hd_topology *topology, const void *address);
int hd_pci_numa_node(const hd_topology *topology, const char *bus_id);
/* Asks for untouched pages to come from a node. */
void hd_prefer_numa_node(const hd_topology *topology, void *memory, size_t bytes, int node);

/* The number of CPUs that the quotas of a cgroup and its ancestors allow, or 0 for no limit. `root` is
 * where cgroups are mounted and `membership` is a file in the form of /proc/self/cgroup. */
int hd_cgroup_cpus(const char *root, const char *membership);

#endif
