/* Where a public call is made from, which decides whether it is allowed and which scope it is about. */
#ifndef HD_CALLER_H
#define HD_CALLER_H

#include "api/process.h"
#include "run/family.h"
#include "run/submission.h"

/* The frames that a call is allowed in, beside the program's own threads. */
enum {
    HD_PROGRAM_ONLY = 0,
    HD_OR_BODY = 1 << HD_IN_BODY,
    HD_OR_CALLBACK = 1 << HD_IN_CALLBACK,
    HD_OR_RECORDING = 1 << HD_RECORDING,
    HD_ANYWHERE = HD_OR_BODY | HD_OR_CALLBACK | HD_OR_RECORDING | 1 << HD_IN_DEVICE_BODY,
    HD_EVEN_UNDER_LOCK = HD_ANYWHERE | 1 << HD_UNDER_LOCK
};

typedef struct hd_caller {
    hd_runtime *rt;  /* NULL if the handle is null, or from before a fork */
    hd_scope *scope; /* the handle's */
    hd_thread *self; /* the calling thread */
    hd_frame *frame; /* the runtime's innermost one on this thread, or NULL */
} hd_caller;

int hd_refuse_context(const hd_caller *caller, const heddle_runtime *handle, const char *function);

/* Fills in `caller` even if it refuses the call. */
HD_INLINE int hd_caller_of(hd_caller *caller, const heddle_runtime *handle, unsigned allowed,
                           const char *function)
{
    if (hd_unlikely(!handle || handle->runtime->generation != hd_load(hd_generation, relaxed))) {
        *caller = (hd_caller){0};
        hd_refuse_context(caller, handle, function);
        return handle ? HEDDLE_BAD_CONTEXT : HEDDLE_BAD_ARGUMENT; /* spelt out for the static analyser */
    }
    hd_thread *self = &hd_self;
    *caller =
        (hd_caller){handle->runtime, handle->scope, self, hd_frame_from(self->innermost, handle->runtime)};
    return hd_likely(!caller->frame || allowed & 1U << caller->frame->kind)
               ? 0
               : hd_refuse_context(caller, handle, function);
}

/* The body that the call is made in, if the handle is the runtime or a group that the body's task lies in.
 * The handle then stands for that body's own scope. */
static inline heddle_call *hd_calling_body(const hd_caller *caller)
{
    heddle_call *call = caller->frame && caller->frame->kind == HD_IN_BODY ? caller->frame->call : NULL;
    bool within = call && (!caller->scope->outer || (call->task->flags & HD_SCOPED &&
                                                     hd_group_is_within(call->task->group, caller->scope)));
    return within ? call : NULL;
}

/* The commonest call from a body: made on a real core, with the runtime's own handle. Gives the body's frame,
 * or NULL. */
HD_INLINE hd_frame *hd_frame_on_core(const heddle_runtime *handle, const hd_thread *self)
{
    hd_frame *frame = self->innermost;
    return frame && frame->kind == HD_IN_BODY && handle == &frame->rt->handle && frame->call->worker >= 0 &&
                   frame->rt->machine.cpu_count && frame->rt->generation == hd_load(hd_generation, relaxed)
               ? frame
               : NULL;
}

/* The scope that the call submits into, or NULL if memory is short. */
static inline hd_scope *hd_target_scope(const hd_caller *caller)
{
    heddle_call *call = hd_calling_body(caller);
    hd_scope *scope = call ? hd_children_of(call, caller->self) : caller->scope;
    if (call && scope)
        hd_count_children(scope);
    return scope;
}

/* The innermost group around the call that is in the program's order. */
hd_scope *hd_detached_scope(const hd_caller *caller);

/* Whether the caller is the very body that a scope is, or lies in. */
static inline bool hd_is_body_of(const hd_caller *caller, const hd_scope *scope)
{
    const hd_frame *frame = caller->frame;
    return frame && frame->kind == HD_IN_BODY && frame->call->task->extended &&
           frame->call->task->children == scope->body;
}

static inline heddle_region *hd_recording(const hd_caller *caller)
{
    return caller->frame && caller->frame->kind == HD_RECORDING ? caller->frame->region : NULL;
}

int hd_refuse_orphan(void);

/* Opens a submission into a scope, which is NULL for want of memory. After an error there is none to close.
 */
HD_INLINE int hd_begin_in(const hd_caller *caller, hd_scope *scope, hd_submission *sub)
{
    if (hd_unlikely(!scope))
        return hd_no_memory();
    hd_submission_open(sub, caller->rt, scope, caller->self, caller->frame);
    return hd_unlikely(hd_load(scope->orphaned, relaxed)) ? hd_submission_close(sub, hd_refuse_orphan()) : 0;
}

/* hd_caller_of(), and then the same for the target scope. */
int hd_begin(hd_caller *caller, hd_submission *sub, const heddle_runtime *handle, unsigned allowed,
             const char *function);

/* Keeps this thread's message for the record or the wait that the call belongs to, unless `status` is 0.
 * Returns `status`. */
int hd_refuse(const hd_caller *caller, int status);
/* The same, before it closes a submission: so before anything that the refusal poisons is skipped. */
int hd_close_or_refuse(const hd_caller *caller, hd_submission *sub, int status);

#endif
