/* The groups of a run, and their workers. */
#include "base/random.h"
#include "run.h"

#include <stdlib.h>

bool has_worker(scope in, int worker)
{
    return in.workers >> worker % 64 & 1;
}

int worker_in(scope in, int place)
{
    int count = heddle_worker_count(in.handle);
    while (!has_worker(in, place % count))
        place++;
    return place % count;
}

int cores_in(scope in)
{
    int cores = 0;
    for (int w = 0; w < heddle_worker_count(in.handle); w++)
        cores += has_worker(in, w) && heddle_worker_at(in.handle, w)->kind == HEDDLE_CPU;
    return cores;
}

int open_scope(scope outer, uint64_t seed, scope *opened)
{
    *opened = outer;
    if (hd_random(&seed) % 3 == 0)
        return heddle_group_open(outer.handle, &opened->handle, NULL, 0);
    do
        opened->workers = outer.workers & hd_random(&seed);
    while (cores_in(*opened) == 0);
    int *workers = must_allocate((size_t)heddle_worker_count(outer.handle), sizeof *workers);
    size_t count = 0;
    for (int w = 0; w < heddle_worker_count(outer.handle); w++)
        if (has_worker(*opened, w))
            workers[count++] = w;
    int status = heddle_group_open(outer.handle, &opened->handle, workers, count);
    free(workers);
    return status;
}
