/* The step of a CPU worker. A thread drives it, or the simulator, and so does a body that waits. */
#ifndef HD_CORE_H
#define HD_CORE_H

#include "run/gang.h"

/* Gets a task that the worker has taken its data and its cores, and runs it if it has them. */
void hd_core_run(hd_worker *worker, hd_task *task);

enum hd_core_result { HD_FOUND_NOTHING, HD_MOVED, HD_STANDS_BY };

/* Runs one task at most. While a body waits, `awaited` is its scope, and `thorough` is as for its children.
 */
enum hd_core_result hd_core_step(hd_worker *worker, const hd_scope *awaited, bool thorough);

/* A simulated core is busy from a launch until the virtual clock has reached that launch's end. The first of
 * these has it wait for the time that a waiting body has itself taken; the second looks whether it is over.
 */
void hd_core_spend_time(hd_worker *worker, hd_task *task);
bool hd_core_poll(hd_worker *worker);

#endif
