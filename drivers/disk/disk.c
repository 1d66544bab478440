/* The memory that host data spills to: an unlinked file, so that a crash leaves nothing behind. */
#include "driver.h"

#include "base/error.h"
#include "base/sync.h"
#include "extents.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4096 };

typedef struct disk {
    hd_device base;
    int file;
    hd_lock lock; /* of the extents, which are the buffers */
    hd_extents extents;
    char name[PATH_MAX + 32];
} disk;

static int fail_with_errno(const disk *self, const char *action)
{
    return heddle_fail(HEDDLE_IO_ERROR, "cannot %s the %s: %s", action, self->name, strerror(errno));
}

static void discard(hd_device *device)
{
    disk *self = (disk *)device;
    if (self->file >= 0)
        close(self->file);
    hd_extents_free(&self->extents);
    free(self);
}

static int allocate(hd_device *device, size_t bytes, void **buffer)
{
    disk *self = (disk *)device;
    hd_extent *place = malloc(sizeof *place);
    if (!place)
        return hd_no_memory();
    *place = (hd_extent){.length = bytes ? (bytes + BLOCK - 1) / BLOCK * BLOCK : BLOCK};
    hd_lock_take(&self->lock);
    hd_extent_place(&self->extents, place);
    hd_unlock(&self->lock);
    *buffer = place;
    return 0;
}

static void release(hd_device *device, void *buffer)
{
    disk *self = (disk *)device;
    hd_extent *place = buffer;
    /* The hole comes first, while nobody else can have these offsets. */
    if (self->file >= 0)
        fallocate(self->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)place->start,
                  (off_t)place->length);
    hd_lock_take(&self->lock);
    hd_extent_release(&self->extents, place);
    hd_unlock(&self->lock);
}

static int move_run(const disk *self, bool writing, char *memory, size_t bytes, off_t offset)
{
    while (bytes) {
        ssize_t moved =
            writing ? pwrite(self->file, memory, bytes, offset) : pread(self->file, memory, bytes, offset);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved == 0)
            errno = EIO;
        if (moved <= 0)
            return fail_with_errno(self, writing ? "write" : "read");
        memory += moved;
        offset += moved;
        bytes -= (size_t)moved;
    }
    return 0;
}

static size_t run_offset(const hd_place *place, size_t run, size_t slice)
{
    return place->offset + run * place->pitch + slice * place->slice_pitch;
}

static int copy_now(hd_device *device, int lane, const hd_copy *copy)
{
    bool writing = lane == HD_LANE_IN;
    const hd_place *host = writing ? &copy->from : &copy->to, *file = writing ? &copy->to : &copy->from;
    if (((disk *)device)->file < 0)
        return 0;
    int status = 0;
    for (size_t slice = 0; slice < copy->depth && !status; slice++)
        for (size_t run = 0; run < copy->height && !status; run++)
            status = move_run((disk *)device, writing, (char *)host->buffer + run_offset(host, run, slice),
                              copy->width,
                              (off_t)(((hd_extent *)file->buffer)->start + run_offset(file, run, slice)));
    return status;
}

static const hd_driver disk_driver = {
    .name = "disk",
    .synchronous = true,
    .discard = discard,
    .allocate = allocate,
    .release = release,
    .copy = copy_now,
};

static int create_file(disk *self, const char *directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/heddle-spill-XXXXXX", directory);
    if ((self->file = mkostemp(path, O_CLOEXEC)) < 0)
        return fail_with_errno(self, "create");
    unlink(path);
    return 0;
}

int hd_disk_open(const char *directory, hd_device **device)
{
    disk *self = calloc(1, sizeof *self);
    if (!self)
        return hd_no_memory();
    self->file = -1;
    snprintf(self->name, sizeof self->name, "spill file in %s", directory ? directory : "the simulation");
    int status = directory ? create_file(self, directory) : 0;
    if (status) {
        discard(&self->base);
        return status;
    }
    self->base = (hd_device){
        .driver = &disk_driver,
        .info = {.name = self->name, .identity = "disk", .kind = HEDDLE_KINDS, .core = -1},
        .capacity = SIZE_MAX,
        .max_allocation = SIZE_MAX,
        .latency = 1e-4,
        .bandwidth = 1e9,
        .opaque_buffers = true,
    };
    *device = &self->base;
    return 0;
}
