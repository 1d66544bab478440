#include "turns.h"

#include "base/clock.h"

#ifdef Py_GIL_DISABLED
static const bool HAS_GIL = false;
#else
static const bool HAS_GIL = true;
#endif

/* About what it takes to hand the GIL to a thread that sleeps. */
static const double BRIEF_SECONDS = 4e-6;
static const double LONGEST_DEFERRAL = 500e-6;

enum { TIMED_ONE_IN = 16, BATCH = 1024, MOST_DOUBLINGS = 16 };

/* While another thread ends one brief body after another, the GIL is fully used. */
static void defer_to(hp_thread *other)
{
    double start = hd_real_time(), now = start;
    for (unsigned seen = hd_load(other->turns, relaxed), before; now - start < LONGEST_DEFERRAL;) {
        for (double until = now + BRIEF_SECONDS; (now = hd_real_time()) < until;)
            hd_relax();
        before = seen;
        if ((seen = hd_load(other->turns, relaxed)) == before)
            return;
    }
}

PyGILState_STATE hp_begin_turn(hp_runtime *runtime, hp_thread *thread, hp_body *body)
{
    bool is_brief = hd_load(body->is_brief, relaxed);
    hp_thread *latest = is_brief ? hd_load(runtime->latest_thread, acquire) : thread;
    if (latest != thread) {
        if (latest)
            defer_to(latest);
        hd_set(runtime->latest_thread, thread, release);
    }
    PyGILState_STATE state = PyGILState_Ensure();
    thread->began =
        HAS_GIL && (!is_brief || hd_load(thread->turns, relaxed) % TIMED_ONE_IN == 0) ? hd_real_time() : 0;
    return state;
}

void hp_end_turn(hp_thread *thread, hp_body *body, PyGILState_STATE state)
{
    if (thread->began) {
        bool is_brief = hd_real_time() - thread->began < BRIEF_SECONDS;
        if (is_brief != hd_load(body->is_brief, relaxed))
            hd_set(body->is_brief, is_brief, relaxed);
    }
    PyGILState_Release(state);
    hd_bump(thread->turns, 1);
}

/* A batch that is not over in time waits for a long task, so the next is larger. Under a policy in Python, or
 * in a simulation, a wait would change the schedule. */
void hp_offer_turn(hp_future *future, const hp_body *body)
{
    hp_runtime *runtime = future->runtime;
    if (!hd_load(((hp_body *)body)->is_brief, relaxed) || runtime->registry.lets_go ||
        ++runtime->batch.count < (size_t)BATCH << runtime->batch.misses || !hp_enter(runtime))
        return;
    runtime->batch.count = 0;
    PyThreadState *saved = PyEval_SaveThread();
    int status = heddle_wait_task_for(runtime->rt, future->task, BATCH * BRIEF_SECONDS);
    PyEval_RestoreThread(saved);
    int misses = runtime->batch.misses;
    runtime->batch.misses = status == HEDDLE_TIMED_OUT ? misses + (misses < MOST_DOUBLINGS) : 0;
    hp_leave(runtime);
}
