/* What minmin, maxmin, sufferage, etf and dls share. Each step weighs every ready task on every worker, and
 * appends one task to its best worker. A task is ready once its inputs are booked. */
#ifndef HD_SCHED_PAIRING_H
#define HD_SCHED_PAIRING_H

#include <heddle/plan.h>

typedef struct hd_pairing_rule {
    enum {
        HD_BY_END,
        HD_BY_START, /* ties go to the higher static level */
        HD_BY_DYNAMIC_LEVEL
    } cost; /* of a task on a worker */
    enum {
        HD_LEAST_COST,
        HD_GREATEST_COST,
        HD_GREATEST_REGRET /* by how much its second best worker is worse */
    } first;               /* which task goes, judged on its best worker */
    bool in_rounds;        /* a task that becomes ready waits for all that were ready before */
} hd_pairing_rule;

extern const heddle_option hd_pairing_options[];
int hd_pairing_start(heddle_sched *s);
int hd_pairing_plan(heddle_sched *s, heddle_plan *plan, hd_pairing_rule rule);

#define HD_PAIRING_CALLBACKS \
    .options = hd_pairing_options, .state_size = sizeof(double), .start = hd_pairing_start

#endif
