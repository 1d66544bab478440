#include "share.h"

#include "polling.h"
#include "table.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static int hash_of_binding(void)
{
    unsigned long cpus[128] = {0};
    uint64_t hash = 0;
    sched_getaffinity(0, sizeof cpus, (cpu_set_t *)cpus);
    for (size_t i = 0; i < sizeof cpus / sizeof *cpus; i++)
        hash = hash_mix(hash, cpus[i]);
    return (int)(hash >> 33);
}

static double add_to_hash(const heddle_worker_info *device, void *sum)
{
    uint64_t hash = 0;
    for (const char *letter = device->address ? device->address : device->identity; *letter; letter++)
        hash = hash_mix(hash, (uint64_t)*letter);
    *(uint64_t *)sum += hash; /* in any order */
    return -1;
}

static void ignore_warning(const char *message, void *user)
{
    (void)message, (void)user;
}

/* Launchers hide devices by variables and by cgroups, and only the drivers know the outcome. So this makes a
 * start that looks at each device, takes none, and fails for want of workers. */
static int hash_of_devices(const heddle_setup *setup)
{
    uint64_t sum = 0;
    char *overrides;
    heddle_runtime *rt;
    if (asprintf(&overrides, "%s cpus=0 simulate=''", setup->overrides ? setup->overrides : "") < 0)
        return 0;
    heddle_start_with(&rt, &(heddle_setup)HEDDLE_SETUP(.options = setup->options, .overrides = overrides,
                                                       .score = add_to_hash, .warn = ignore_warning,
                                                       .user = &sum));
    free(overrides);
    return (int)(sum >> 33);
}

static int share_among_alike(MPI_Comm node, int hash, int *share, int *shares)
{
    MPI_Comm alike;
    int error = MPI_Comm_split(node, hash, 0, &alike);
    if (error)
        return error;
    MPI_Comm_rank(alike, share);
    MPI_Comm_size(alike, shares);
    return MPI_Comm_free(&alike);
}

int hd_mpi_find_share(MPI_Comm comm, bool of_devices, heddle_setup *setup)
{
    MPI_Comm node;
    int neighbours, error = MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (error)
        return hd_mpi_status_of(error);
    MPI_Comm_size(node, &neighbours);
    if (of_devices)
        error = share_among_alike(node, neighbours > 1 ? hash_of_devices(setup) : 0, &setup->device_share,
                                  &setup->device_shares);
    if (!error)
        error = share_among_alike(node, hash_of_binding(), &setup->core_share, &setup->core_shares);
    MPI_Comm_free(&node);
    return hd_mpi_status_of(error);
}
