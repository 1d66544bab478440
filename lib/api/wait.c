#include "api/wait.h"

#include "api/acquire.h"
#include "api/block.h"
#include "api/control.h"
#include "dispatch/failure.h"
#include "dispatch/wake.h"
#include "run/handover.h"
#include "workers/help.h"

typedef struct horizon {
    uint64_t serial; /* no task from before the wait is past it */
    bool stopping;
} horizon;

static bool others_have_submitted(hd_runtime *rt, uint64_t since)
{
    for (int i = 0; i < rt->graph.shard_count; i++)
        if (hd_load(rt->intakes[i].by_program, relaxed) > since)
            return true;
    return false;
}

static bool any_alive_through(hd_runtime *rt, uint64_t serial)
{
    hd_task_walk walk = {0};
    for (hd_task *task; (task = hd_graph_next_alive(&rt->graph, &walk));)
        if (hd_task_serial(task) <= serial && hd_task_role(task) != HD_EVENT)
            return true;
    return false;
}

/* It waits for what bodies and callbacks submit too. If the program's other threads keep submitting, the
 * two counts may never meet, and then the tasks from before the wait are enough. */
static bool all_ended(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    const horizon *until = goal->context;
    if (until->stopping) {
        hd_end_pauses(rt);
        hd_release_all(rt);
        /* Not while a body or a callback may yet signal them. */
        if (hd_ended(rt) == hd_graph_submitted(&rt->graph) ||
            (!patient && hd_all_asleep(rt, NULL) && !hd_load(rt->throttled_bodies, acquire)))
            hd_cancel_events(rt);
    }
    uint64_t ended = hd_ended(rt), submitted = hd_graph_submitted(&rt->graph);
    while (!rt->machine.clock.simulated && ended != submitted) {
        hd_ask_to_be_woken(rt, submitted);
        if ((ended = hd_ended(rt)) < submitted)
            break;
        submitted = hd_graph_submitted(&rt->graph);
    }
    if (ended == submitted)
        return !until->stopping || !hd_load(rt->lingering, acquire) || !patient;
    return !patient && !until->stopping && others_have_submitted(rt, until->serial) &&
           !any_alive_through(rt, until->serial);
}

static int wait_for_root(const hd_caller *caller, bool stopping, double seconds)
{
    hd_runtime *rt = caller->rt;
    int intakes = hd_load(rt->open_intake_count, acquire);
    bool alone =
        !intakes || (intakes == 1 && rt->open_intakes[0]->shard == hd_program_shard(rt, caller->self));
    horizon until = {hd_graph_horizon(&rt->graph, alone), stopping};
    return hd_block_until(
        rt, &(hd_goal){.reached = all_ended, .context = &until, .what = "a wait", .seconds = seconds});
}

static bool is_empty(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)rt, (void)patient;
    return !hd_scope_tasks(goal->context);
}

static int wait_for_group(hd_runtime *rt, hd_scope *group, double seconds)
{
    return hd_block_until(
        rt, &(hd_goal){.reached = is_empty, .context = group, .what = "a wait", .seconds = seconds});
}

/* Its tasks have a scope of their own, so that the caller waits for nothing else. */
static int hand_back(const hd_caller *caller)
{
    hd_runtime *rt = caller->rt;
    if (!hd_load(rt->graph.has_loans, relaxed))
        return 0;
    hd_scope own = {.outer = caller->scope, .group = caller->scope, .window = UINT64_MAX, .hands_back = true};
    hd_submission sub;
    hd_submission_open(&sub, rt, &own, caller->self, NULL);
    int status = hd_close_or_refuse(caller, &sub, hd_graph_hand_back(&sub.by));
    wait_for_group(rt, &own, INFINITY);
    return status;
}

/* Spares the next submissions a look at their predecessors. */
static void note_all_ended(const hd_caller *caller, uint64_t checksums_through)
{
    hd_runtime *rt = caller->rt;
    hd_submission sub;
    hd_submission_open(&sub, rt, hd_root(rt), caller->self, NULL);
    if (checksums_through && hd_load(rt->graph.has_versions, relaxed))
        hd_graph_checksum_watched(&sub.by, checksums_through);
    uint64_t ended = hd_ended(rt);
    if (ended == hd_graph_submitted(&rt->graph) && !hd_load(rt->lingering, acquire))
        sub.by.shard->ended_through = sub.by.shard->next_serial - 1;
    hd_submission_unlock(&sub);
}

/* Folding a reduction in takes workers. */
static bool can_hand_back(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    (void)goal, (void)patient;
    return !hd_is_paused(rt) || !hd_load(rt->graph.open_reductions, relaxed);
}

static int wait_as_program(const hd_caller *caller, bool hands_back, double seconds)
{
    hd_runtime *rt = caller->rt;
    bool is_root = !caller->scope->outer;
    uint64_t submitted = hd_graph_submitted(&rt->graph);
    int status = is_root ? wait_for_root(caller, false, seconds) : wait_for_group(rt, caller->scope, seconds);
    if (!status && hands_back && !isinf(seconds))
        status =
            hd_block_until(rt, &(hd_goal){.reached = can_hand_back, .what = "a wait", .seconds = seconds});
    if (status)
        return status;
    if (hands_back)
        hand_back(caller);
    if (is_root)
        note_all_ended(caller, hands_back ? submitted : 0);
    hd_note_wait(rt);
    return hd_scope_take_failure(&rt->graph.scopes, caller->scope);
}

static inline int wait_in_body(const hd_caller *caller, bool hands_back)
{
    hd_runtime *rt = caller->rt;
    heddle_call *call = caller->frame->call;
    if (!call->task->extended)
        return 0;
    hd_scope *scope = hd_calling_body(caller) ? call->task->children : caller->scope;
    hd_worker *worker = &rt->workers[call->worker];
    int status = hd_settle(&worker->sched, scope, worker->info.memory, hands_back);
    if (hd_unlikely(status))
        hd_scope_fail(&rt->graph.scopes, scope, HD_NO_THREAD, status);
    hd_help_until(worker, scope, 0, false);
    hd_note_wait(rt);
    return hd_scope_take_failure(&rt->graph.scopes, scope);
}

int hd_check_can_wait(const hd_caller *caller, double seconds, const char *function)
{
    if (hd_unlikely(hd_load(caller->scope->orphaned, relaxed)))
        return hd_refuse_orphan();
    if (!caller->frame)
        return caller->scope->body
                   ? heddle_fail(HEDDLE_BAD_CONTEXT, "only the body that opened a group can wait for it")
                   : hd_check_can_block(caller, seconds, function);
    if (hd_unlikely(caller->frame->call->worker < 0))
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a prompt body cannot wait");
    if (hd_likely(hd_calling_body(caller)) || hd_is_body_of(caller, caller->scope))
        return 0;
    return heddle_fail(HEDDLE_BAD_CONTEXT,
                       "a body can wait only for its children, and for groups that it opened");
}

int hd_wait(const hd_caller *caller, bool hands_back, double seconds)
{
    return caller->frame ? wait_in_body(caller, hands_back) : wait_as_program(caller, hands_back, seconds);
}

void hd_wait_to_stop(const hd_caller *caller)
{
    wait_for_root(caller, true, INFINITY);
    if (hand_back(caller))
        hand_back(caller); /* what ended meanwhile has given memory back */
    wait_for_root(caller, true, INFINITY);
}

static __attribute__((noinline)) int wait(heddle_runtime *handle, unsigned allowed, bool hands_back,
                                          double seconds, const char *function)
{
    hd_caller caller;
    int status = hd_caller_of(&caller, handle, allowed, function);
    if (hd_unlikely(status || (status = hd_check_can_wait(&caller, seconds, function))))
        return hd_refuse(&caller, status);
    return hd_wait(&caller, hands_back, seconds);
}

/* Fork-join recursion, where this is all of a wait. */
HD_INLINE bool waits_the_short_way(heddle_runtime *handle)
{
    const hd_frame *frame = hd_frame_on_core(handle, &hd_self);
    if (!frame || hd_load(frame->rt->follows_homes, relaxed))
        return false;
    const hd_task *task = frame->call->task;
    if (!task->extended)
        return true;
    hd_scope *body = task->children;
    return !hd_load(body->inner_groups, relaxed) && !body->entry_count && !body->has_lent &&
           hd_run_bare_children(frame->sched->worker, body) && !hd_scope_may_have_failure(body);
}

int heddle_wait(heddle_runtime *rt)
{
    return waits_the_short_way(rt) ? 0 : wait(rt, HD_OR_BODY, true, INFINITY, __func__);
}

int heddle_wait_in_place(heddle_runtime *rt)
{
    return waits_the_short_way(rt) ? 0 : wait(rt, HD_OR_BODY, false, INFINITY, __func__);
}

int heddle_wait_for(heddle_runtime *rt, double seconds)
{
    return wait(rt, HD_PROGRAM_ONLY, true, seconds, __func__);
}

static bool task_has_ended(hd_runtime *rt, const hd_goal *goal, bool patient)
{
    hd_task *task;
    (void)patient;
    hd_graph_find_task(&rt->graph, *(const heddle_task *)goal->context, &task);
    return !task;
}

static void ring(int status, void *runtime)
{
    (void)status;
    hd_bell_ring(&((hd_runtime *)runtime)->bell);
}

/* A task of the runtime's own follows the other, only to ring. One serves all waits, or polls would pile up.
 */
static int follow(const hd_caller *caller, heddle_task task, hd_task *slot)
{
    if (hd_exchange(slot->followed, (uint32_t)task.serial, relaxed) == (uint32_t)task.serial)
        return 0;
    hd_submission sub;
    hd_extras extras = hd_no_extras;
    extras.on_end = ring;
    extras.user = caller->rt;
    hd_submission_open(&sub, caller->rt, hd_root(caller->rt), caller->self, NULL);
    return hd_submission_close(&sub, hd_graph_follow_task(&sub.by, task, &extras));
}

static int wait_task(heddle_runtime *handle, heddle_task awaited, double seconds, const char *function)
{
    char cause[HD_CAUSE_SIZE];
    hd_caller caller;
    hd_task *task;
    int status = hd_caller_of(&caller, handle, HD_PROGRAM_ONLY, function);
    if (status || (status = hd_graph_find_task(&caller.rt->graph, awaited, &task)) ||
        (task && (status = hd_check_can_block(&caller, seconds, function))) ||
        (task && seconds > 0 && hd_task_role(task) != HD_EVENT && (status = follow(&caller, awaited, task))))
        return hd_refuse(&caller, status);
    hd_runtime *rt = caller.rt;
    hd_goal goal = {
        .reached = task_has_ended, .context = &awaited, .what = "a wait for one task", .seconds = seconds};
    if ((status = hd_block_until(rt, &goal)) || !(status = hd_graph_outcome(&rt->graph, awaited.serial)))
        return status;
    hd_latest_failure(&rt->graph.scopes, cause);
    return heddle_fail(status, "task number %llu: %s%s%s", (unsigned long long)awaited.serial,
                       heddle_status_text(status), *cause ? "; the latest failure is that " : "", cause);
}

int heddle_wait_task(heddle_runtime *rt, heddle_task task)
{
    return wait_task(rt, task, INFINITY, __func__);
}

int heddle_wait_task_for(heddle_runtime *rt, heddle_task task, double seconds)
{
    return wait_task(rt, task, seconds, __func__);
}
