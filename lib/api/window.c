#include "api/window.h"

#include "api/acquire.h"
#include "api/block.h"
#include "dispatch/wake.h"
#include "workers/help.h"

#include <sched.h>

/* Submissions between looks at the window. A look reads every submitter's count, so several look less often.
 */
enum { INTERVAL = 64, LONG_INTERVAL = 256 };

static int window_is_full(void)
{
    return heddle_fail(HEDDLE_WINDOW_FULL, "the window of tasks is full");
}

/* Whether the program may owe something that the tasks in flight are waiting for. */
static bool may_be_stuck(hd_runtime *rt)
{
    return hd_is_paused(rt) || (hd_load(rt->events, relaxed) && hd_all_asleep(rt, NULL));
}

static bool has_room(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    hd_scope *scope = goal->context;
    if (scope->outer)
        return hd_scope_tasks(scope) <= (patient ? scope->window / 2 : scope->window - 1) ||
               (!patient && may_be_stuck(rt));
    uint64_t ended = hd_ended(rt);
    return ended >= goal->ended ||
           (!patient &&
            (hd_graph_submitted(&rt->graph) - ended < hd_load(rt->window, relaxed) || may_be_stuck(rt)));
}

/* Whether the submitter goes past a full window. After one wait for room has given up, the next would too,
 * until some task ends. */
static bool is_excused(hd_runtime *rt, const hd_intake *intake)
{
    return hd_is_paused(rt) || hd_thread_holds(rt) ||
           (hd_load(rt->events, relaxed) && intake->stuck_at == hd_ended(rt) + 1);
}

/* `ended` is the count of ended tasks at which the root would have room. */
static void wait_for_room(hd_submission *sub, uint64_t ended, bool may_block)
{
    hd_runtime *rt = sub->sched.rt;
    hd_goal goal = {has_room, sub->by.scope, "a submission into a full window", may_block ? INFINITY : 0,
                    ended,    true};
    hd_submission_unlock(sub);
    hd_block_until(rt, &goal);
    hd_submission_lock(sub);
    if (may_block && may_be_stuck(rt))
        sub->intake->stuck_at = hd_ended(rt) + 1;
}

static int pass_group_window(const hd_caller *caller, hd_submission *sub, bool may_block)
{
    hd_scope *group = sub->by.scope;
    hd_intake *intake = sub->intake;
    uint64_t own = hd_load(intake->shard->submitted, relaxed);
    while (hd_scope_tasks(group) >= group->window) {
        if (!may_block && !caller->frame)
            wait_for_room(sub, 0, false); /* which sets a planner and a simulation going */
        if (!may_block)
            return hd_scope_tasks(group) >= group->window ? window_is_full() : 0;
        if (caller->frame || own < intake->excused_until)
            break;
        if (is_excused(caller->rt, intake))
            intake->excused_until = own + INTERVAL;
        else
            wait_for_room(sub, 0, true);
    }
    return 0;
}

/* The body runs its children meanwhile. Other threads and prompt bodies cannot, and are never held back. */
static int pass_body_window(const hd_caller *caller, hd_submission *sub, bool may_block)
{
    hd_scope *scope = sub->by.scope, *body = scope->body;
    if (!may_block)
        return window_is_full();
    if (!hd_is_body_of(caller, scope) || body->worker < 0 || hd_is_paused(caller->rt) ||
        hd_scope_tasks(scope) < body->excused_until)
        return 0;
    hd_submission_unlock(sub);
    hd_add(caller->rt->throttled_bodies, 1, relaxed);
    bool drained =
        hd_help_until(&caller->rt->workers[body->worker], scope, (uint32_t)(scope->window / 2), true);
    hd_subtract(caller->rt->throttled_bodies, 1, release);
    body->excused_until = drained ? 0 : 2 * hd_scope_tasks(scope);
    hd_submission_lock(sub);
    return 0;
}

/* Runs every so many submissions, so that the others read nothing that workers write. Gives how many tasks
 * are in flight, or more. Slots are added before they run out, or the search for a free one would get long.
 */
static uint64_t count_in_flight(hd_runtime *rt, hd_intake *intake, size_t count)
{
    assert(hd_is_locked(&intake->shard->lock));
    hd_table *tasks = &intake->shard->tasks;
    uint64_t own = hd_load(intake->shard->submitted, relaxed), all = hd_graph_submitted(&rt->graph);
    double share =
        all > intake->all_seen ? (double)(own - intake->own_seen) / (double)(all - intake->all_seen) : 1;
    double capacity = hd_table_capacity(tasks);
    intake->own_seen = own;
    intake->all_seen = all;
    uint64_t most = all - intake->ended_seen + INTERVAL + count;
    if (most <= hd_load(rt->window, relaxed) && share * (double)most <= capacity * 7 / 8)
        return all - intake->ended_seen;
    intake->ended_seen = hd_ended(rt);
    uint64_t in_flight = all > intake->ended_seen ? all - intake->ended_seen : 0;
    while (share * (double)in_flight + (double)count > hd_table_capacity(tasks) * 0.8 &&
           share > 0.5 / HD_PROGRAM_SHARDS && hd_table_grow(tasks))
        continue;
    return in_flight;
}

/* The worker that is bound to this core may have been interrupted in a task that all the others will soon be
 * waiting for. So it gets the core once more, to end that task and stand aside. */
static void take_core(hd_submission *sub)
{
    hd_runtime *rt = sub->sched.rt;
    if (!hd_submitter_moves(rt, sub->intake, hd_current_core(&rt->machine.topology)))
        return;
    hd_submission_unlock(sub);
    sched_yield();
    hd_submission_lock(sub);
}

static int pass_checkpoint(const hd_caller *caller, hd_submission *sub, size_t count, bool may_block)
{
    hd_runtime *rt = caller->rt;
    hd_intake *intake = sub->intake;
    bool is_program = !caller->frame, in_root = !sub->by.scope->outer;
    if (!intake->ring.slots && rt->machine.core_count)
        hd_open_ring_of(rt, intake);
    sub->sched.ring = intake->ring.slots ? &intake->ring : NULL;
    uint64_t window, in_flight;
    for (bool asked = false; window = hd_load(rt->window, relaxed),
              (in_flight = count_in_flight(rt, intake, count)) >= window && in_root;
         asked = true) {
        if (!may_block && (asked || !is_program))
            return window_is_full();
        if (may_block && (!is_program || is_excused(rt, intake)))
            break;
        wait_for_room(sub, intake->all_seen - window / 2, may_block);
    }
    bool overruns = in_root && in_flight >= window && !is_program;
    if (overruns != hd_load(rt->window_overrun, relaxed) && (overruns || is_program))
        hd_set(rt->window_overrun, overruns, relaxed);
    uint64_t own = hd_load(intake->shard->submitted, relaxed);
    uint64_t room = in_flight < window ? window - in_flight : INTERVAL;
    bool is_far = room / HD_PROGRAM_SHARDS >= LONG_INTERVAL && hd_load(rt->open_intake_count, relaxed) > 1 &&
                  hd_load(intake->core, relaxed) >= 0;
    intake->checkpoint = own + (is_far ? LONG_INTERVAL : room < INTERVAL ? room : INTERVAL);
    if (is_program && rt->machine.crowded && rt->machine.cpu_count && rt->workers[0].bound && own)
        take_core(sub);
    return 0;
}

int hd_pass_window_slowly(const hd_caller *caller, hd_submission *sub, size_t count, bool may_block)
{
    hd_scope *scope = sub->by.scope;
    if (scope->body)
        return pass_body_window(caller, sub, may_block);
    int status = scope->outer ? pass_group_window(caller, sub, may_block) : 0;
    if (status ||
        (scope->outer && hd_load(sub->by.shard->submitted, relaxed) + count <= sub->intake->checkpoint &&
         !hd_load(caller->rt->window_overrun, relaxed)))
        return status;
    return pass_checkpoint(caller, sub, count, may_block);
}
