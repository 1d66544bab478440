#include "workers/stopwatch.h"

/* Placing a job can lead to `victim`, whose time must not count twice. */
static _Thread_local int depth;

static hd_stopwatch *watch_of(const heddle_sched *s)
{
    return (hd_stopwatch *)s->rt->policy.table;
}

static double begin(void)
{
    return depth++ ? 0 : hd_real_time();
}

static void end(const heddle_sched *s, double began)
{
    if (!--depth)
        hd_add(watch_of(s)->nanoseconds, (uint64_t)((hd_real_time() - began) * 1e9), relaxed);
}

/* X(callback, parameters, arguments) */
#define CALLBACKS(X)                                                               \
    X(ready, (heddle_sched * s, heddle_job * job), (s, job))                       \
    X(submitted, (heddle_sched * s, heddle_job * job), (s, job))                   \
    X(early, (heddle_sched * s, heddle_job * job, int worker), (s, job, worker))   \
    X(idle, (heddle_sched * s, int worker), (s, worker))                           \
    X(started, (heddle_sched * s, heddle_job * job, int worker), (s, job, worker)) \
    X(ended, (heddle_sched * s, heddle_job * job, int worker), (s, job, worker))   \
    X(blocked, (heddle_sched * s), (s))

#define DEFINE_TIMED(callback, parameters, arguments) \
    static void timed_##callback parameters           \
    {                                                 \
        double began = begin();                       \
        watch_of(s)->own->callback arguments;         \
        end(s, began);                                \
    }
CALLBACKS(DEFINE_TIMED)

static size_t timed_victim(heddle_sched *s, int memory, const heddle_use *candidates, size_t count)
{
    double began = begin();
    size_t chosen = watch_of(s)->own->victim(s, memory, candidates, count);
    end(s, began);
    return chosen;
}

double hd_stopwatch_read(hd_stopwatch *watch, hd_policy *policy)
{
    if (!watch->own) {
        watch->timed = *(watch->own = policy->table);
#define STAND_BETWEEN(callback, parameters, arguments) \
    watch->timed.callback = watch->own->callback ? timed_##callback : NULL;
        CALLBACKS(STAND_BETWEEN)
        STAND_BETWEEN(victim, , )
        policy->table = &watch->timed;
    }
    return (double)hd_load(watch->nanoseconds, relaxed) / 1e9;
}
