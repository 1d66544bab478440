/* How the program and the workers take turns with the GIL.
 *
 * Left to CPython, the program would keep it for thousands of submissions, whose records have left the cache
 * by the time that they run. Then the workers would wake each other after every body. That matters only for
 * bodies about as brief as a submission, so the others go straight for the GIL. Nothing here is needed for a
 * right result. */
#ifndef HP_TURNS_H
#define HP_TURNS_H

#include "body.h"

/* These take the GIL for a body, and let go of it. */
PyGILState_STATE hp_begin_turn(hp_runtime *runtime, hp_thread *thread, hp_body *body);
void hp_end_turn(hp_thread *thread, hp_body *body, PyGILState_STATE state);

/* After a submission, lets the workers catch up now and then. */
void hp_offer_turn(hp_future *future, const hp_body *body);

#endif
