/* heddle_split(), on the public API alone. */
#include <heddle/kernel.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Enough slices for unlike workers to even out, but none so small that its task costs more than its work. */
enum { SLICES_PER_WORKER = 4, LEAST_SLICE = 4096 };

enum { TILED = 1 }; /* the bit of `reserved` that heddle_tiled() sets */

typedef struct cut {
    size_t shape[3], tile[3], grid[3]; /* the last two are 0 for a datum that has no tiles */
} cut;

static int read_cut(heddle_runtime *rt, heddle_data data, cut *found)
{
    heddle_view view;
    int status = heddle_describe(rt, data, &view, NULL);
    if (status)
        return status;
    *found = (cut){.shape = {view.rows, view.cols, view.layers}};
    heddle_data corner = heddle_tile(rt, data, 0, 0, 0);
    if (!corner.serial || heddle_describe(rt, corner, &view, NULL) != 0)
        return 0;
    const size_t tile[3] = {view.rows, view.cols, view.layers};
    for (int axis = 0; axis < 3; axis++) {
        found->tile[axis] = tile[axis];
        found->grid[axis] = tile[axis] ? (found->shape[axis] + tile[axis] - 1) / tile[axis] : 1;
    }
    return 0;
}

static bool same(const size_t a[3], const size_t b[3])
{
    return memcmp(a, b, 3 * sizeof *a) == 0;
}

/* Cuts across the last dimension that has any length, which keeps each slice contiguous. */
static void plan_slices(heddle_runtime *rt, const size_t shape[3], size_t tile[3])
{
    size_t slices = SLICES_PER_WORKER * (size_t)heddle_worker_count(rt);
    size_t most = shape[0] * shape[1] * shape[2] / LEAST_SLICE;
    if (slices > most)
        slices = most ? most : 1;
    int axis = shape[2] > 1 ? 2 : shape[1] > 1;
    tile[axis] = (shape[axis] + slices - 1) / slices;
}

static int cut_like_others(heddle_runtime *rt, const heddle_arg *args, size_t count, size_t index, cut *own)
{
    size_t tile[3] = {0};
    plan_slices(rt, own->shape, tile);
    for (size_t i = 0; i < count; i++) {
        cut other;
        if ((args[i].reserved & TILED) && read_cut(rt, args[i].as.data, &other) == 0 && other.grid[0] &&
            same(other.shape, own->shape))
            memcpy(tile, other.tile, sizeof tile);
    }
    int status = heddle_partition(rt, args[index].as.data, tile[0], tile[1], tile[2]);
    return status ? status : read_cut(rt, args[index].as.data, own);
}

static int find_grid(heddle_runtime *rt, const heddle_arg *args, size_t count, size_t grid[3])
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (!(args[i].reserved & TILED))
            continue;
        if (args[i].type == HEDDLE_ARG_NONE || args[i].type >= HEDDLE_ARG_INT)
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "argument %zu is marked as tiled, but is no access", i);
        cut own;
        int status = read_cut(rt, args[i].as.data, &own);
        if (!status && !own.grid[0])
            status = cut_like_others(rt, args, count, i, &own);
        if (status)
            return hd_fail_within(status, "argument %zu", i);
        if (found && !same(grid, own.grid))
            return heddle_fail(HEDDLE_BAD_ARGUMENT,
                               "argument %zu has %zu x %zu x %zu tiles, and an earlier one %zu x %zu x %zu",
                               i, own.grid[0], own.grid[1], own.grid[2], grid[0], grid[1], grid[2]);
        memcpy(grid, own.grid, sizeof own.grid);
        found = true;
    }
    return found ? 0 : heddle_fail(HEDDLE_BAD_ARGUMENT, "no access is marked with heddle_tiled()");
}

static int never_runs(heddle_call *call)
{
    (void)call;
    return HEDDLE_FAILED;
}

static int give_reason(const heddle_call *call, int worker)
{
    (void)worker;
    return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s", (const char *)heddle_codelet_of(call)->user);
}

/* Has the runtime refuse a task on the whole data, so that what the split would write is marked failed and
 * the next wait reports it, as for any other submission. */
static int refuse(heddle_runtime *rt, const char *name, int status, const heddle_arg *whole, size_t count)
{
    char reason[512];
    snprintf(reason, sizeof reason, "cannot split '%s': %.400s", name, heddle_error());
    const heddle_codelet refusal =
        HEDDLE_CODELET(.name = name, .cpu = never_runs, .cuda = never_runs, .opencl = never_runs,
                       .accepts = give_reason, .user = reason);
    heddle_submit(rt, &refusal, whole, count);
    /* A record only keeps that task, so it is told apart. It then fails, and never looks at the codelet. */
    return heddle_refuse(rt, heddle_fail(status, "%s", reason));
}

int heddle_split(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    if (!rt || !codelet || !codelet->name || !args)
        return heddle_refuse(rt, heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_split() was given NULL"));
    heddle_arg *own = calloc(count + 1, sizeof *own);
    if (!own)
        return refuse(rt, codelet->name, hd_no_memory(), args, count);
    for (size_t i = 0; i < count; i++) {
        own[i] = args[i];
        own[i].reserved &= ~(uint32_t)TILED;
    }
    size_t grid[3] = {0};
    int status = find_grid(rt, args, count, grid);
    if (status)
        refuse(rt, codelet->name, status, own, count);
    for (size_t n = 0; n < grid[0] * grid[1] * grid[2] && !status; n++) {
        for (size_t i = 0; i < count; i++)
            if (args[i].reserved & TILED)
                own[i].as.data = heddle_tile(rt, args[i].as.data, n % grid[0], n / grid[0] % grid[1],
                                             n / grid[0] / grid[1]);
        status = heddle_submit(rt, codelet, own, count);
    }
    free(own);
    return status;
}
