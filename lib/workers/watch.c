#include "workers/watch.h"

#include "dispatch/place.h"
#include "dispatch/wake.h"
#include "run/hold.h"

#define PERIOD 50e-3
#define SHORT_PERIOD 2e-3
#define SILENCE 0.1 /* after which a program that submits nothing counts as blocked */

static bool is_awaited(const hd_task *acquire)
{
    return hd_first_edge(hd_load(((hd_task *)acquire)->successors, acquire));
}

/* Away from its home, a datum's memory is from a pool. */
static bool takes_room(const hd_task *acquire)
{
    return acquire->slots[0].as.datum->home != acquire->extras.memory;
}

static bool program_holds(hd_runtime *rt, bool (*matters)(const hd_task *acquire))
{
    bool holds = hd_load(rt->deferred_count, acquire) || hd_load(rt->events, acquire) || hd_is_paused(rt);
    hd_lock_take(&rt->holds_lock);
    for (hd_link *link = rt->holds.first; link && !holds; link = link->next) {
        const hd_task *task = hd_container(link, hd_hold, link)->task;
        holds = task && matters(task);
    }
    hd_unlock(&rt->holds_lock);
    return holds || hd_load(rt->visitors, seq_cst);
}

bool hd_program_holds_tasks(hd_runtime *rt)
{
    return program_holds(rt, is_awaited);
}

bool hd_any_awaits_data(hd_runtime *rt)
{
    for (int w = 0; w <= rt->machine.worker_count; w++)
        if (hd_load(rt->workers[w].awaits_data, seq_cst))
            return true;
    return false;
}

/* First everything tries again. Then a child gives up, since its parent then ends and frees memory. */
static void break_deadlock(hd_runtime *rt, hd_watchdog *watch)
{
    hd_set(rt->deadlock_victim,
           watch->steps == 0   ? HD_NOBODY
           : watch->steps == 1 ? HD_A_CHILD
                               : HD_ANY_TASK,
           seq_cst);
    watch->steps += watch->steps <= HD_ANY_TASK;
    hd_store_retry_claims(&rt->store);
    watch->epoch++;
}

static bool is_quiet(heddle_sched *s, hd_watchdog *watch)
{
    hd_runtime *rt = s->rt;
    bool asleep = hd_all_asleep(rt, s->worker) && !(s->worker && hd_load(s->worker->own.length, relaxed));
    uint64_t mark = hd_progress_mark(rt);
    unsigned epoch = hd_load(rt->store.epoch, seq_cst);
    bool moved = mark != watch->mark, still = asleep && !moved && epoch == watch->epoch && watch->quiet_since;
    if (moved) {
        watch->steps = 0;
        hd_set(rt->deadlock_victim, HD_NOBODY, relaxed);
    }
    watch->mark = mark;
    watch->epoch = epoch;
    if (!still)
        watch->quiet_since = asleep ? hd_real_time() : 0;
    return still;
}

static bool force_room(heddle_sched *s)
{
    hd_list granted = {0};
    hd_force_memory_window(&s->rt->graph.temporaries, &granted);
    bool any = granted.first;
    hd_policy_lock(s->rt);
    hd_let_go_on(s, &granted);
    hd_policy_unlock(s->rt);
    hd_wake_now(s);
    return any;
}

/* Gives whether to look again soon. A deferred task, such as a message, ends by itself, so temporaries must
 * pile up only slowly meanwhile. */
static bool watch_windows(heddle_sched *s, hd_watchdog *watch, bool quiet)
{
    hd_runtime *rt = s->rt;
    if (!hd_load(rt->graph.temporaries.has_waiting, relaxed) || hd_is_paused(rt))
        return false;
    if (quiet && force_room(s))
        watch->forced_at = hd_real_time();
    return hd_real_time() - watch->forced_at < SILENCE && !hd_load(rt->deferred_count, relaxed);
}

static void trim(hd_runtime *rt, hd_watchdog *watch)
{
    double now = hd_real_time();
    if (rt->machine.clock.simulated || now - watch->trimmed_at < HD_TRIM_SECONDS)
        return;
    watch->trimmed_at = now;
    hd_store_trim(&rt->store);
}

double hd_watchdog_check(heddle_sched *s, hd_watchdog *watch)
{
    hd_runtime *rt = s->rt;
    trim(rt, watch);
    if (rt->store.memory_count == 1 && !rt->policy.table->blocked &&
        !hd_load(rt->graph.temporaries.has_waiting, relaxed))
        return HD_TRIM_SECONDS;
    bool quiet = is_quiet(s, watch), crowded = watch_windows(s, watch, quiet);
    bool starves = hd_any_awaits_data(rt) && !program_holds(rt, takes_room);
    bool holds = hd_load(rt->policy.held, seq_cst) > 0 && !hd_load(rt->waiters, seq_cst) && !hd_is_paused(rt);
    uint64_t submitted = hd_graph_submitted(&rt->graph);
    bool was_silent = submitted == watch->submitted;
    if (quiet && holds && (was_silent || hd_real_time() - watch->quiet_since >= SILENCE)) {
        hd_tell_blocked(s, was_silent);
        watch->submitted = submitted;
    } else if (quiet && starves &&
               (hd_load(rt->policy.held, relaxed) <= 0 ||
                hd_real_time() - watch->quiet_since >= SILENCE / 4)) {
        break_deadlock(rt, watch); /* the policy has had its chance to place what would free memory */
    }
    bool is_suspect = watch->quiet_since && hd_real_time() - watch->quiet_since < SILENCE;
    return crowded || (starves && is_suspect) || (holds && was_silent && (!watch->quiet_since || is_suspect))
               ? SHORT_PERIOD
               : PERIOD;
}
