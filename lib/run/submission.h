/* Takes a shard's lock for a public call. After the unlock, it runs or wakes whatever became ready. */
#ifndef HD_SUBMISSION_H
#define HD_SUBMISSION_H

#include "run/service.h"

typedef struct hd_submission {
    heddle_sched sched; /* collects what becomes ready */
    hd_submitter by;    /* for the graph's functions */
    hd_intake *intake;  /* of its shard */
    hd_frame *within;   /* the runtime's frame that the call was made in, or NULL */
    hd_frame frame;     /* that refuses public calls while the lock is held */
} hd_submission;

static inline void hd_submission_lock(hd_submission *sub)
{
    hd_enter_policy(&sub->sched, &sub->frame);
    hd_graph_lock(&sub->by);
    sub->sched.ring = sub->intake->ring.slots ? &sub->intake->ring : NULL;
}

HD_INLINE void hd_submission_open(hd_submission *sub, hd_runtime *rt, hd_scope *scope, hd_thread *self,
                                  hd_frame *within)
{
    const hd_worker *worker = within && within->sched ? within->sched->worker : NULL;
    hd_shard *shard = scope->body ? scope->shard : worker ? worker->shard : hd_program_shard(rt, self);
    sub->sched = (heddle_sched){.rt = rt, .thread = self};
    sub->by = (hd_submitter){.graph = &rt->graph,
                             .shard = shard,
                             .scope = scope,
                             .body = scope->body,
                             .context = &sub->sched,
                             .thread = within && within->thread ? within->thread : hd_thread_number(self)};
    sub->intake = &rt->intakes[shard->index];
    sub->within = within;
    hd_submission_lock(sub);
}

/* For the runtime's own work on the calling thread. */
static inline void hd_submission_open_here(hd_submission *sub, hd_runtime *rt, hd_scope *scope)
{
    hd_submission_open(sub, rt, scope, &hd_self, hd_frame_from(hd_self.innermost, rt));
}

/* It may be locked again afterwards. */
static inline void hd_submission_unlock(hd_submission *sub)
{
    hd_graph_unlock(&sub->by);
    hd_leave(&sub->sched, &sub->frame);
    sub->sched.ring = NULL;
    hd_flush_within(&sub->sched, sub->within);
}

/* Unlocks, and gives `status` back with its message intact. */
int hd_submission_close(hd_submission *sub, int status);

#endif
