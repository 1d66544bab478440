/* Ends a task: marks its failure, gives back its data, and releases its successors. Whatever that makes ready
 * goes to a queue or to the caller's `to_run`. Nothing runs from in here but the task's own callback. */
#ifndef HD_END_H
#define HD_END_H

#include "dispatch/runtime.h"

void hd_end(heddle_sched *s, hd_task *task, int status);
/* Lets the waits on a scope know of one end. hd_end() does so for all but acquires and events. */
void hd_count_ended(heddle_sched *s, hd_scope *scope, bool internal);
/* Takes one hold or task off a body's count, and lists its parent to be ended if that was the last. */
uint64_t hd_count_down_body(heddle_sched *s, hd_scope *body, uint64_t amount);
/* Enters a callback's frame. That may take a while, so other workers get this one's work first. */
void hd_enter_callback(heddle_sched *s, hd_frame *frame, uint16_t thread);

#endif
