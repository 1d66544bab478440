/* Scheduling contexts, which are Heddle's groups, and combined workers. */
#ifndef HD_SP_CONTEXTS_H
#define HD_SP_CONTEXTS_H

#include "gates.h"

/* A context's workers. It never changes, and lasts until the shutdown. */
typedef struct hd_sp_team {
    struct hd_sp_team *next; /* among all that were made */
    heddle_runtime *group;
    int width; /* the cores of each task, in a context with no policy; else 0 */
    bool members[STARPU_NMAXWORKERS];
} hd_sp_team;

/* NULL if its tasks may use any worker. */
const hd_sp_team *hd_sp_team_of(unsigned id);

/* These count a context's tasks, under the lock. The first has `gate` wait until it has workers. */
void hd_sp_enter_context(unsigned id, hd_sp_gate *gate);
void hd_sp_leave_context(unsigned id);

/* 0 if there is no such one. */
int hd_sp_combined_size(unsigned worker);

void hd_sp_start_contexts(const struct starpu_conf *conf);
void hd_sp_stop_contexts(void);

#endif
