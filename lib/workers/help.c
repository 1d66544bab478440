#include "workers/help.h"

#include "dispatch/push.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/service.h"
#include "run/stage.h"
#include "workers/core.h"
#include "workers/idle.h"
#include "workers/simulated.h"

typedef struct goal {
    hd_scope *scope;
    uint32_t most;
    bool may_give_up;
} goal;

static bool is_reached(const goal *until)
{
    return hd_scope_tasks(until->scope) <= until->most;
}

static bool may_go_on(hd_worker *worker, void *context)
{
    const goal *until = context;
    return is_reached(until) || hd_staged_may_move(worker) || hd_gang_calls(worker) ||
           hd_child_work_visible(worker, until->scope->body) ||
           hd_staging_waits(&worker->rt->store.staging_queue);
}

/* Gives whether nothing at all has happened meanwhile, nor can. */
static bool sleep_in_wait(hd_worker *worker, goal *until)
{
    const double patience = 10e-3;
    hd_runtime *rt = worker->rt;
    const hd_scope *body = until->scope->body;
    uint64_t mark = until->may_give_up ? hd_progress_mark(rt) : 0;
    double start = hd_real_time();
    hd_set(worker->awaited_depth, body->depth, relaxed);
    hd_set(worker->awaited, body, seq_cst);
    hd_add(rt->sleeping_parents, 1, seq_cst);
    hd_tell_waiters(rt, worker);
    hd_doze(worker, HD_IN_WAIT, until->may_give_up ? patience : INFINITY, may_go_on, until);
    hd_subtract(rt->sleeping_parents, 1, relaxed);
    hd_set(worker->awaited, NULL, relaxed);
    return until->may_give_up && hd_real_time() - start > patience / 4 && hd_all_asleep(rt, worker) &&
           mark == hd_progress_mark(rt);
}

static bool help_on_thread(hd_worker *worker, goal *until)
{
    hd_runtime *rt = worker->rt;
    double idle_since = 0;
    for (bool thorough = false, in_gang = false; in_gang || !is_reached(until);) {
        enum hd_core_result result = hd_unlikely(hd_is_paused(rt))
                                         ? (in_gang ? HD_STANDS_BY : HD_FOUND_NOTHING)
                                         : hd_core_step(worker, until->scope->body, thorough);
        /* A wide descendant that it has just taken is the worker's to see through. */
        in_gang = result == HD_STANDS_BY || (result == HD_MOVED && worker->leads);
        thorough = false;
        if (result == HD_MOVED) {
            idle_since = 0;
        } else if (result == HD_STANDS_BY) {
            hd_doze(worker, HD_IN_WAIT, INFINITY, hd_gang_may_move, NULL);
        } else if (hd_core_stage_chunk(worker)) {
            idle_since = 0;
            thorough = true;
        } else if (!idle_since) {
            idle_since = hd_real_time();
        } else if (hd_real_time() - idle_since <
                   (rt->machine.oversubscribed ? HD_SHORT_SPIN_SECONDS : HD_SPIN_SECONDS)) {
            for (int pauses = 0; pauses < 16 && !is_reached(until); pauses++)
                hd_relax();
        } else if ((thorough = !sleep_in_wait(worker, until)) == false) {
            return false;
        }
    }
    return true;
}

/* A simulated device runs no children, so its body only waits. */
static bool help_in_simulation(hd_worker *worker, goal *until)
{
    bool is_core = worker->role == HD_CPU_WORKER, in_gang = false;
    if (is_core)
        hd_core_spend_time(worker, NULL);
    for (bool moved = true;;) {
        hd_simulated_park(worker, moved);
        moved = false;
        if (is_core && worker->in_flight)
            continue;
        if (!in_gang && is_reached(until))
            return true;
        enum hd_core_result result =
            is_core ? hd_core_step(worker, until->scope->body, true) : HD_FOUND_NOTHING;
        in_gang = result == HD_STANDS_BY || worker->leads;
        if (result == HD_FOUND_NOTHING &&
            (is_reached(until) || (until->may_give_up && worker->simulated->stuck)))
            return is_reached(until);
        moved = result == HD_MOVED;
    }
}

/* A simulated body's own time passes at its first wait, and it has its cores for that. */
static void let_gang_go(hd_worker *worker)
{
    if (worker->simulated) {
        hd_core_spend_time(worker, NULL);
        for (bool moved = true; worker->in_flight; moved = false)
            hd_simulated_park(worker, moved);
    }
    hd_gang_dismiss(worker);
}

static void gather_again(hd_worker *worker, hd_task *task)
{
    hd_gang_lead(worker, task);
    for (bool moved = true; hd_gang_step(worker) != HD_GANG_FORMED; moved = false)
        if (worker->simulated)
            hd_simulated_park(worker, moved);
        else
            hd_doze(worker, HD_IN_WAIT, INFINITY, hd_gang_may_move, NULL);
    hd_gang_occupy(worker);
}

bool hd_help_until(hd_worker *worker, hd_scope *scope, uint32_t most, bool may_give_up)
{
    goal until = {scope, most, may_give_up};
    hd_task *parent = scope->body->parent;
    hd_count_children(scope->body);
    hd_flush(&worker->sched);
    if (is_reached(&until))
        return true;
    /* The children may need the cores that stand by. */
    bool has_gang = worker->leads;
    if (hd_unlikely(has_gang))
        let_gang_go(worker);
    if (hd_unlikely(worker->staged.first))
        hd_unclaim_staged(worker, scope->body);
    bool reached =
        hd_unlikely(worker->simulated) ? help_in_simulation(worker, &until) : help_on_thread(worker, &until);
    hd_owe_retry(worker); /* staged tasks that are no descendants were passed over */
    if (hd_unlikely(has_gang))
        gather_again(worker, parent);
    return reached;
}
