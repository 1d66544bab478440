/* Acquiring, for libheddle-starpumpi too. */
#ifndef HD_SP_ACQUIRE_H
#define HD_SP_ACQUIRE_H

#include "handle.h"

/* An acquire on the host that cannot be downgraded, and whose write keeps nothing. */
void hd_sp_acquire_for_message(hd_sp_handle *handle, int mode, bool sequential, void (*callback)(void *),
                               void *arg);

#endif
