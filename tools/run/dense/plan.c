/* Chooses the size of a tile, and refuses a problem that cannot fit. */
#include "host.h"
#include "tiles.h"

#include <math.h>
#include <sys/statvfs.h>

enum {
    DEFAULT_ORDER = 4096,
    SMALLEST_TILE = 64,
    BYTES_PER_HANDLE = 512 /* a generous guess at what the runtime keeps for a datum */
};

/* The largest tile that keeps all workers busy, and of which every memory holds enough for reuse. */
static size_t choose_tile(const app_run *run, enum tiling tiling)
{
    double cores = 0, gpus = 0, room = INFINITY;
    for (int i = 0; i < heddle_worker_count(run->rt); i++) {
        const heddle_worker_info *worker = heddle_worker_at(run->rt, i);
        if (worker->kind == HEDDLE_CPU || worker->features & HEDDLE_ON_HOST_CORES)
            cores += run->ranks;
        else
            gpus += run->ranks;
        room = fmin(room, (double)heddle_memory_at(run->rt, worker->memory)->capacity);
    }
    double order = (double)run->size, tiles_across = gpus > 0 ? 8 * sqrt(gpus) : 8 * sqrt(cores);
    double tile = gpus > 0 ? (tiling == COLUMN_PANELS ? 1024 : 2048) : 512;
    while (tile > (gpus > 0 ? 256 : 128) && order < tile * tiles_across)
        tile /= 2;
    while (tile > SMALLEST_TILE &&
           sizeof(double) * tile * fmax(100 * tile, tiling == COLUMN_PANELS ? 4 * order : 0) > room)
        tile /= 2;
    return (size_t)tile;
}

static double spill_room(const heddle_runtime *rt)
{
    struct statvfs disk;
    if (statvfs(heddle_option_value(rt, "spill"), &disk) != 0)
        return INFINITY; /* the runtime will say what is wrong with the directory */
    return (double)disk.f_bavail * (double)disk.f_frsize;
}

int tiled_plan(app_run *run, enum tiling tiling, int matrices, const sparse_matrix *file)
{
    if (!run->size)
        run->size = DEFAULT_ORDER;
    if (!run->tile)
        run->tile = choose_tile(run, tiling);
    if (run->tile > run->size)
        run->tile = run->size;

    double order = (double)run->size, across = ceil(order / (double)run->tile);
    double share = tiling == LOWER_TILES ? (1 + 1 / across) / 2 : 1;
    double handles = matrices * share * across * across * BYTES_PER_HANDLE;
    double entries = run->computes ? matrices * share * order * order * sizeof(double) / run->ranks : 0;
    double memory = (double)app_free_memory() + (double)run->lent_bytes, room = memory;
    size_t cap = heddle_memory_at(run->rt, HEDDLE_HOST)->capacity;
    if (cap != SIZE_MAX)
        room = fmin(memory, (double)cap + handles) + spill_room(run->rt);
    if (handles < memory && handles + entries < room)
        return 0;

    char place[4200] = "";
    if (run->file)
        snprintf(place, sizeof place, "%s, line %zu: ", run->file, file->size_line);
    const char *advice = handles > entries ? "; try a larger --tile"
                         : cap == SIZE_MAX ? "; --host-memory lets it spill to disk"
                                           : ", counting the --spill directory";
    return heddle_fail(
        HEDDLE_NO_MEMORY,
        "%sa matrix of order %zu is too large for memory: it needs %.3g GiB, and %.3g GiB are free%s", place,
        run->size, (handles + entries) / 0x1p30, room / 0x1p30, advice);
}
