/* Tells the waits, and the data, why a task did not succeed. */
#ifndef HD_FAILURE_H
#define HD_FAILURE_H

#include "dispatch/runtime.h"

/* Keeps this thread's message for the next wait on the runtime, as no particular thread's. Returns `status`.
 */
int hd_fail_runtime(hd_runtime *rt, int status);
/* The same for a task's failure, with its name in front, in its own scope. */
int hd_report(hd_runtime *rt, const hd_task *task, int status);
/* The same with no name in front, for a task that fails along with one that has been reported. */
int hd_report_as_is(hd_runtime *rt, const hd_task *task, int status);
/* The same for a task that does not run. */
void hd_report_skip(hd_runtime *rt, const hd_task *task, int status);
/* Gives HEDDLE_SKIPPED, with a message on the failed datum that a task reads, or on what else it follows. */
int hd_explain_skip(hd_runtime *rt, const hd_task *task);

const hd_datum *hd_failed_input(hd_runtime *rt, const hd_task *task);
void hd_fail_outputs(hd_runtime *rt, const hd_task *task);
void hd_heal_outputs(hd_runtime *rt, const hd_task *task);
/* Whether a live task, or one that it descends from, has been cancelled. */
bool hd_is_cancelled(hd_runtime *rt, const hd_task *task);

enum { HD_MAX_JOB_SIZE = 64 << 10 };

/* Fails the next wait in the policy's name. `task` may be NULL. */
void hd_blame_policy(hd_runtime *rt, const hd_task *task, const char *format, ...) HEDDLE_PRINTF(3, 4);

#endif
