/* What an access needs beyond its datum: a first value, a reduction's partial results, and the moves between
 * a parent and its aliased children. All but the first need the lock and a callback's rights. */
#ifndef HD_SP_ACCESS_H
#define HD_SP_ACCESS_H

#include "handle.h"

/* Whether an access needs none of it. */
static inline bool hd_sp_is_plain(hd_sp_handle *handle, int mode)
{
    return hd_load(handle->plain, acquire) && !hd_load(handle->root->detours, relaxed) &&
           !(mode & (STARPU_REDUX | STARPU_SCRATCH));
}

/* On the host, StarPU's write-only access keeps what it does not overwrite. `keeps` asks for that. */
static inline heddle_arg hd_sp_plain_access(const hd_sp_handle *handle, int mode, bool keeps)
{
    if (!(mode & STARPU_W))
        return heddle_read(handle->data);
    if (mode & STARPU_COMMUTE)
        return heddle_commute(handle->data);
    return mode & STARPU_R || keeps ? heddle_update(handle->data) : heddle_write(handle->data);
}

/* Submits what must come before an access, and gives that. */
heddle_arg hd_sp_access(hd_sp_handle *handle, int mode, bool keeps);
/* Submits what must come after it. */
void hd_sp_accessed(hd_sp_handle *handle, int mode);

/* Makes a handle's own datum the one that has its value. */
void hd_sp_settle(hd_sp_handle *handle);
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
