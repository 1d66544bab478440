/* The window bounds the tasks in flight in each scope, so that memory stays flat. */
#ifndef HD_WINDOW_H
#define HD_WINDOW_H

#include "api/caller.h"

int hd_pass_window_slowly(const hd_caller *caller, hd_submission *sub, size_t count, bool may_block);

/* Waits until the submission's scope has room, which drops its locks meanwhile, and gets slots ready for
 * `count` tasks. Gives 0, or HEDDLE_WINDOW_FULL if it may not block. */
static inline int hd_pass_window(const hd_caller *caller, hd_submission *sub, size_t count, bool may_block)
{
    hd_scope *scope = sub->by.scope;
    bool looks = scope->outer && (uint32_t)hd_load(scope->in_flight, relaxed) >= scope->window;
    if (!scope->body)
        looks |= hd_load(sub->by.shard->submitted, relaxed) + count > sub->intake->checkpoint ||
                 (hd_load(caller->rt->window_overrun, relaxed) && !caller->frame);
    return hd_unlikely(looks) ? hd_pass_window_slowly(caller, sub, count, may_block) : 0;
}

#endif
