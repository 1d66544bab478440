#include "base/topology.h"

#include "base/error.h"
#include "base/openmp.h"

#include <ctype.h>
#include <hwloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Discovery takes milliseconds and the hardware does not change, so the runtimes of a process share one
 * read-only copy. Their share of it is worked out at each start. */
static hwloc_topology_t machine;
static pthread_mutex_t machine_lock = PTHREAD_MUTEX_INITIALIZER;

static hwloc_topology_t load_machine(void)
{
    pthread_mutex_lock(&machine_lock);
    hwloc_topology_t loading;
    if (!machine && hwloc_topology_init(&loading) == 0) {
        hwloc_topology_set_flags(loading, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
        if (hwloc_topology_load(loading) == 0)
            machine = loading;
        else
            hwloc_topology_destroy(loading);
    }
    hwloc_topology_t loaded = machine;
    pthread_mutex_unlock(&machine_lock);
    return loaded;
}

static void find_share(hd_topology *topology)
{
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(topology->hwloc);
    /* hwloc's allowed set knows of cgroups, but not of taskset or a launcher's binding. */
    topology->openmp_binds = hd_cpus_before_openmp(topology->hwloc, topology->share);
    if ((topology->openmp_binds ||
         hwloc_get_cpubind(topology->hwloc, topology->share, HWLOC_CPUBIND_PROCESS) == 0) &&
        hwloc_bitmap_intersects(topology->share, allowed))
        hwloc_bitmap_and(topology->share, topology->share, allowed);
    else
        hwloc_bitmap_copy(topology->share, allowed);
}

/* What hwloc knows of the share's first core, or NULL. Where cores differ, it is kept with their kind. */
static const char *cpu_fact(const hd_topology *topology, const char *name)
{
    const char *value = NULL;
    for (hwloc_obj_t part = topology->core_objects[0]; part && !value; part = part->parent)
        value = hwloc_obj_get_info_by_name(part, name);
#if HWLOC_API_VERSION >= 0x20400 && HWLOC_API_VERSION < 0x30000
    unsigned count = 0;
    struct hwloc_info_s *facts = NULL;
    int kind = hwloc_cpukinds_get_by_cpuset(topology->hwloc, topology->core_objects[0]->cpuset, 0);
    if (kind >= 0)
        hwloc_cpukinds_get_info(topology->hwloc, (unsigned)kind, NULL, NULL, &count, &facts, 0);
    for (unsigned i = 0; i < count && !value; i++)
        value = strcmp(facts[i].name, name) == 0 ? facts[i].value : NULL;
#endif
    return value;
}

/* The name is the key of stored models. An Arm processor has no name of its own, or one that many share, but
 * its maker and design have numbers. */
static void name_cpu(hd_topology *topology)
{
    const char *model = cpu_fact(topology, "CPUModel"), *maker = cpu_fact(topology, "CPUImplementer"),
               *design = cpu_fact(topology, "CPUPart");
    if (maker && design)
        snprintf(topology->cpu_name, sizeof topology->cpu_name, "Arm implementer %s part %s", maker, design);
    else
        snprintf(topology->cpu_name, sizeof topology->cpu_name, "%s", model ? model : "CPU");
    for (size_t end = strlen(topology->cpu_name); end > 1 && topology->cpu_name[end - 1] == ' '; end--)
        topology->cpu_name[end - 1] = '\0';
}

static void keep_part(hd_topology *topology, int sibling, int siblings)
{
    int all = topology->cores;
    int first = siblings > all ? sibling % all : sibling * all / siblings;
    topology->cores = siblings > all ? 1 : (sibling + 1) * all / siblings - first;
    for (int core = 0; core < all; core++)
        if (core < first || core >= first + topology->cores)
            hwloc_bitmap_andnot(topology->share, topology->share, topology->core_objects[core]->cpuset);
    memmove(topology->core_objects, topology->core_objects + first,
            (size_t)topology->cores * sizeof(hwloc_obj_t));
    if (topology->usable < all || siblings > all)
        topology->usable = topology->usable > siblings ? topology->usable / siblings : 1;
    else
        topology->usable = topology->cores;
    topology->contended = siblings > all;
}

int hd_topology_load(hd_topology *topology, int sibling, int siblings)
{
    *topology = (hd_topology){.hwloc = load_machine()};
    if (!topology->hwloc)
        return heddle_fail(HEDDLE_DEVICE_FAULT, "hwloc could not read the machine's topology");
    hwloc_obj_type_t type = HWLOC_OBJ_CORE;
    if (hwloc_get_nbobjs_by_type(topology->hwloc, type) <= 0)
        type = HWLOC_OBJ_PU;
    int count = hwloc_get_nbobjs_by_type(topology->hwloc, type);
    topology->share = hwloc_bitmap_alloc();
    topology->core_objects = calloc((size_t)count, sizeof(hwloc_obj_t));
    if (!topology->share || !topology->core_objects)
        return hd_no_memory();
    find_share(topology);
    for (int i = 0; i < count; i++) {
        hwloc_obj_t core = hwloc_get_obj_by_type(topology->hwloc, type, (unsigned)i);
        if (hwloc_bitmap_intersects(core->cpuset, topology->share))
            topology->core_objects[topology->cores++] = core;
    }
    if (!topology->cores)
        topology->core_objects[topology->cores++] = hwloc_get_root_obj(topology->hwloc);

    int quota = hd_cgroup_cpus("/sys/fs/cgroup", "/proc/self/cgroup");
    topology->usable = quota && quota < topology->cores ? quota : topology->cores;
    if (siblings > 1)
        keep_part(topology, sibling, siblings);
    topology->numa_nodes = hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE);
    name_cpu(topology);
    return 0;
}

void hd_topology_free(hd_topology *topology)
{
    hwloc_bitmap_free(topology->share);
    free(topology->core_objects);
}

static hwloc_obj_t numa_object(const hd_topology *topology, int node)
{
    return hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, (unsigned)node);
}

static int numa_node_of(const hd_topology *topology, int os_index, int otherwise)
{
    hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)os_index);
    return node ? (int)node->logical_index : otherwise;
}

int hd_core_numa_node(const hd_topology *topology, int core)
{
    return numa_node_of(topology, hwloc_bitmap_first(topology->core_objects[core]->nodeset), 0);
}

int hd_core_os_index(const hd_topology *topology, int core)
{
    hwloc_const_cpuset_t cpus = topology->core_objects[core]->cpuset;
    int cpu = hwloc_bitmap_first(cpus);
    while (cpu >= 0 && !hwloc_bitmap_isset(topology->share, (unsigned)cpu))
        cpu = hwloc_bitmap_next(cpus, cpu);
    return cpu;
}

int hd_core_distance(const hd_topology *topology, int a, int b)
{
    hwloc_obj_t from = topology->core_objects[a];
    return from->depth -
           hwloc_get_common_ancestor_obj(topology->hwloc, from, topology->core_objects[b])->depth;
}

int hd_current_core(const hd_topology *topology)
{
    int cpu = sched_getcpu();
    for (int core = 0; cpu >= 0 && core < topology->cores; core++)
        if (hwloc_bitmap_isset(topology->core_objects[core]->cpuset, (unsigned)cpu))
            return core;
    return -1;
}

static void bind_within_share(const hd_topology *topology, hwloc_const_cpuset_t cpus)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (set && hwloc_bitmap_and(set, cpus, topology->share) == 0)
        hwloc_set_cpubind(topology->hwloc, hwloc_bitmap_iszero(set) ? topology->share : set,
                          HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(set);
}

void hd_bind_to_core(const hd_topology *topology, int core)
{
    bind_within_share(topology, topology->core_objects[core]->cpuset);
}

void hd_bind_to_cores(const hd_topology *topology, const int *cores, int count)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    for (int i = 0; set && i < count; i++)
        hwloc_bitmap_or(set, set, topology->core_objects[cores[i]]->cpuset);
    if (set)
        bind_within_share(topology, set);
    hwloc_bitmap_free(set);
}

void hd_bind_to_numa_node(const hd_topology *topology, int node)
{
    hwloc_obj_t object = node >= 0 ? numa_object(topology, node) : NULL;
    bind_within_share(topology, object ? object->cpuset : topology->share);
}

void hd_leave_openmp_place(const hd_topology *topology)
{
    if (topology->openmp_binds)
        bind_within_share(topology, topology->share);
}

int hd_address_numa_node(const hd_topology *topology, const void *address)
{
    if (topology->numa_nodes == 1)
        return 0;
    int node = -1;
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    if (nodes &&
        hwloc_get_area_memlocation(topology->hwloc, address, 1, nodes, HWLOC_MEMBIND_BYNODESET) == 0 &&
        hwloc_bitmap_weight(nodes) == 1)
        node = numa_node_of(topology, hwloc_bitmap_first(nodes), -1);
    hwloc_bitmap_free(nodes);
    return node;
}

/* hwloc's own I/O discovery would start every OpenCL platform, so this asks the kernel. */
int hd_pci_numa_node(const hd_topology *topology, const char *bus_id)
{
    char path[128], text[16] = "-1";
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", bus_id);
    for (char *letter = path; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    long node = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : -1;
    fclose(file);
    return node < 0 ? 0 : numa_node_of(topology, (int)node, 0);
}

void hd_prefer_numa_node(const hd_topology *topology, void *memory, size_t bytes, int node)
{
    hwloc_obj_t object = topology->numa_nodes > 1 && node >= 0 ? numa_object(topology, node) : NULL;
    if (object)
        hwloc_set_area_membind(topology->hwloc, memory, bytes, object->nodeset, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET);
}
