/* Gives a handle that may be in use another home. These block, and are for a handle that is no child. */
#ifndef HD_SP_LIFETIME_H
#define HD_SP_LIFETIME_H

#include "handle.h"

/* Allocates one on the host for a handle that has none, with its value. */
void hd_sp_give_home(hd_sp_handle *handle);

/* Has `function` called in a datum's order, as by hd_sp_in_order(). With `waits`, this blocks until the
 * event that the function gets is signalled; otherwise that is null. */
void hd_sp_barrier(hd_sp_handle *handle, void *arg, void (*function)(void *arg, heddle_task event),
                   bool waits);

#endif
