/* Under OMP_PROC_BIND and its like, an OpenMP runtime binds the program's threads, libgomp even before
 * main(). The process then looks as if a launcher had given it one core. This finds the CPUs that it really
 * had. */
#include "base/openmp.h"

#include <dlfcn.h>
#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Room for the most CPUs that Linux can be built for. */
typedef struct cpu_mask {
    cpu_set_t sets[8192 / CPU_SETSIZE];
} cpu_mask;

static cpu_mask at_load;

/* The shared library is linked with `-z initfirst`, so this precedes libgomp's constructor, and also libc's
 * and a sanitizer's. Hence the bare system call. */
__attribute__((constructor)) static void note_mask_at_load(void)
{
    syscall(SYS_sched_getaffinity, 0, sizeof at_load, &at_load);
}

static int count_of(const cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof *mask, mask->sets);
}

static bool binding_is_asked_for(void)
{
    static const char *const names[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
                                        "KMP_HW_SUBSET"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && *value && strcasecmp(value, "false") != 0)
            return true;
    }
    return false;
}

/* ISO C has no cast from dlsym()'s result to a function's pointer. */
static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* LLVM's and Intel's runtimes bind at their first use, which any standard query would be. This call of theirs
 * is not: it gives the thread the mask that the runtime found, or fails if that has not started. */
static void ask_libomp(int (*restore_initial_mask)(void), cpu_mask *found)
{
    cpu_mask own, initial;
    if (sched_getaffinity(0, sizeof own, own.sets) || restore_initial_mask())
        return;
    if (sched_getaffinity(0, sizeof initial, initial.sets) == 0 && count_of(&initial) > count_of(found))
        *found = initial;
    sched_setaffinity(0, sizeof own, own.sets);
}

/* libgomp tells how many CPUs it found, but not which. If that is all of them there is no doubt; otherwise
 * its places are the ones that we know of. */
static void ask_libgomp(void *library, const cpu_mask *allowed, cpu_mask *found)
{
    int (*count_cpus)(void), (*count_places)(void), (*count_in_place)(int);
    void (*list_place)(int, int *);
    if (!find(library, "omp_get_num_procs", &count_cpus) ||
        !find(library, "omp_get_num_places", &count_places) ||
        !find(library, "omp_get_place_num_procs", &count_in_place) ||
        !find(library, "omp_get_place_proc_ids", &list_place) || count_cpus() <= count_of(found))
        return;
    if (count_cpus() >= count_of(allowed)) {
        *found = *allowed;
        return;
    }
    for (int place = 0; place < count_places(); place++) {
        int count = count_in_place(place), *cpus = calloc((size_t)count + 1, sizeof *cpus);
        if (cpus)
            list_place(place, cpus);
        for (int i = 0; cpus && i < count; i++)
            CPU_SET_S((size_t)cpus[i], sizeof *found, found->sets);
        free(cpus);
    }
}

typedef struct search {
    int skip;
    char path[PATH_MAX];
} search;

/* Goes by file names, since a runtime that came with a plug-in or a Python module is outside the global
 * scope. */
static int match_runtime(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    search *next = user;
    const char *slash = strrchr(object->dlpi_name, '/'), *name = slash ? slash + 1 : object->dlpi_name;
    if ((strncmp(name, "libgomp", 7) != 0 && strncmp(name, "libomp", 6) != 0 &&
         strncmp(name, "libiomp", 7) != 0) ||
        next->skip--)
        return 0;
    snprintf(next->path, sizeof next->path, "%s", object->dlpi_name);
    return 1;
}

bool hd_cpus_before_openmp(hwloc_topology_t machine, hwloc_cpuset_t cpus)
{
    if (!binding_is_asked_for() || !hwloc_topology_is_thissystem(machine))
        return false;
    cpu_mask allowed, found = at_load;
    hwloc_cpuset_to_glibc_sched_affinity(machine, hwloc_topology_get_allowed_cpuset(machine), allowed.sets,
                                         sizeof allowed);
    /* A runtime may have come first even so: if we are linked statically, or were loaded later. */
    int runtimes = 0;
    for (search next = {0}; dl_iterate_phdr(match_runtime, &next); next.skip = ++runtimes) {
        void *library = dlopen(next.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library)
            continue;
        int (*restore_initial_mask)(void);
        if (find(library, "kmp_set_thread_affinity_mask_initial", &restore_initial_mask))
            ask_libomp(restore_initial_mask, &found);
        else
            ask_libgomp(library, &allowed, &found);
        dlclose(library);
    }
    return runtimes && hwloc_cpuset_from_glibc_sched_affinity(machine, cpus, found.sets, sizeof found) == 0;
}
