/* Acquiring, for libheddle-starpumpi too. */
#ifndef HD_SP_ACQUIRE_H
#define HD_SP_ACQUIRE_H

#include "handle.h"

/* An acquire on the host that cannot be downgraded, and whose write keeps nothing. */
void hd_sp_acquire_for_message(hd_sp_handle *handle, int mode, bool sequential, void (*callback)(void *),
                               void *arg);

/* Where an acquired array lies on the host. False for an object. */
bool hd_sp_tensor_on_host(hd_sp_handle *handle, heddle_tensor *tensor);

#endif
