/* What an access needs beyond its datum: a first value, a reduction's partial results, and the moves between
 * a parent and its aliased children. All but the inline ones need the lock and a callback's rights. */
#ifndef HD_SP_ACCESS_H
#define HD_SP_ACCESS_H

#include "handle.h"

/* The bits of a mode that are no hints. */
enum { HD_SP_MEANING = STARPU_RW | STARPU_SCRATCH | STARPU_REDUX };

/* On the host, StarPU's write-only access keeps what it does not overwrite. `keeps` asks for that. */
static inline heddle_arg hd_sp_plain_access(const hd_sp_handle *handle, int mode, bool keeps)
{
    heddle_arg access = heddle_read(handle->data);
    if (mode & STARPU_W)
        access.type = mode & STARPU_COMMUTE      ? HEDDLE_ARG_COMMUTE
                      : mode & STARPU_R || keeps ? HEDDLE_ARG_UPDATE
                                                 : HEDDLE_ARG_WRITE;
    return access;
}

/* Gives an access that needs none of it, or false. */
HD_INLINE bool hd_sp_quick_access(hd_sp_handle *handle, int mode, bool keeps, heddle_arg *access)
{
    if (hd_unlikely(mode & (STARPU_REDUX | STARPU_SCRATCH) || !(mode & STARPU_RW))) {
        if (!(mode & STARPU_SCRATCH) || !hd_load(handle->has_scratch, acquire))
            return false;
        *access = heddle_scratch((handle->workspace ? handle->workspace : handle)->data);
        return true;
    }
    if (hd_unlikely(!hd_load(handle->plain, acquire) || hd_load(handle->root->detours, relaxed)))
        return false;
    *access = hd_sp_plain_access(handle, mode, keeps);
    return true;
}

/* Submits what must come before an access, and gives that. */
heddle_arg hd_sp_access(hd_sp_handle *handle, int mode, bool keeps);
/* Submits what must come after it. */
void hd_sp_accessed(hd_sp_handle *handle, int mode);

/* Its read-only copy, or what it is one of, is no longer offered to starpu_data_dup_ro(). */
void hd_sp_end_sharing(hd_sp_handle *handle);

/* Makes a handle's own datum the only one that has its value. */
void hd_sp_settle(hd_sp_handle *handle);
/* Whether an access is still good, after those of its task's other buffers. */
bool hd_sp_is_settled(const hd_sp_handle *handle, int mode);
void hd_sp_invalidate(hd_sp_handle *handle);

/* Brings what value it has to its home, if that is on the host. */
void hd_sp_write_back(hd_sp_handle *handle);

/* Calls `ended` after the tasks so far on a datum and its children, with its value on the host. */
void hd_sp_after_tasks(hd_sp_handle *handle, heddle_end_callback ended, void *user);

/* Unregisters a handle that is no slice, and drops its reference when that is done. Then it signals `event`,
 * unless that is null. */
void hd_sp_retire(hd_sp_handle *handle, heddle_task event);
/* Ends a plan after the tasks so far, likewise. */
void hd_sp_retire_plan(hd_sp_plan *plan, heddle_task event);

#endif
