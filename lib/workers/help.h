/* A body that waits keeps its worker, which runs the body's descendants meanwhile. */
#ifndef HD_HELP_H
#define HD_HELP_H

#include "dispatch/runtime.h"

/* Returns once `scope`, the body's own or a group in it, has at most `most` tasks in flight. With
 * `may_give_up` it also returns, with false, when they cannot move until the body does. */
bool hd_help_until(hd_worker *worker, hd_scope *scope, uint32_t most, bool may_give_up);

#endif
