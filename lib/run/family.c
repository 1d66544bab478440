#include "run/family.h"

#include "dispatch/failure.h"
#include "dispatch/wake.h"
#include "run/launch.h"

enum { MOST_CHILDREN_IN_FLIGHT = 4096 };

hd_scope *hd_open_children(heddle_call *call, hd_thread *self)
{
    hd_runtime *rt = hd_runtime_of(call);
    hd_task *task = call->task;
    hd_worker *worker = call->worker >= 0 ? &rt->workers[call->worker] : NULL;
    hd_scope *body = worker ? worker->spare_scopes : NULL;
    if (body) {
        worker->spare_scopes = body->outer;
        worker->spare_scope_count--;
    } else if (!(body = malloc(sizeof *body))) {
        return NULL;
    }
    hd_scope_open_body(body, hd_scope_of(&rt->graph.scopes, task), task);
    uint64_t window = hd_load(rt->window, relaxed);
    body->window =
        window == UINT64_MAX || window < MOST_CHILDREN_IN_FLIGHT ? window : MOST_CHILDREN_IN_FLIGHT;
    body->shard = worker ? worker->shard : hd_program_shard(rt, self);
    body->worker = task->worker = call->worker;
    task->children = body;
    task->extended = true;
    return body;
}

static hd_submitter submitter_for(heddle_sched *s, hd_scope *scope)
{
    return (hd_submitter){.graph = &s->rt->graph,
                          .shard = scope->shard,
                          .scope = scope,
                          .body = scope->body,
                          .context = s,
                          .thread = scope->body->parent->thread};
}

int hd_settle_slowly(heddle_sched *s, hd_scope *scope, int memory, bool hands_back)
{
    hd_submitter by = submitter_for(s, scope);
    hd_frame frame;
    hd_enter_policy(s, &frame);
    hd_graph_lock(&by);
    int status = 0;
    if (memory < 0 && hd_load(scope->inner_groups, relaxed)) {
        hd_scope_orphan_groups(&s->rt->graph.scopes, scope);
        status = heddle_fail(HEDDLE_BAD_CONTEXT, "its body returned without closing a group");
    }
    int unsettled = hd_graph_settle_parent(&by, memory);
    status = unsettled ? unsettled : status || !hands_back ? status : hd_graph_hand_back_to_body(&by);
    hd_graph_unlock(&by);
    hd_leave(s, &frame);
    return status;
}

static void close_children(heddle_sched *s, hd_scope *body)
{
    hd_worker *worker = s->worker;
    if (hd_unlikely(body->has_lent)) {
        hd_submitter by = submitter_for(s, body);
        hd_graph_lock(&by);
        hd_graph_inherit_loans(&by);
        hd_graph_unlock(&by);
    }
    if (hd_unlikely(body->memory_window))
        hd_close_memory_window(&s->rt->graph.temporaries, body);
    if (body->bucket_count)
        hd_free_histories(&s->rt->graph, body);
    if (worker && worker->spare_scope_count < HD_MOST_SPARE_SCOPES)
        hd_keep_spare_scope(worker, body);
    else
        free(body);
}

void hd_end_parent(heddle_sched *s, hd_task *task)
{
    hd_scope *body = task->children;
    int unheard = hd_scope_take_failure(&s->rt->graph.scopes, body), status = hd_load(body->status, relaxed);
    if (hd_unlikely(unheard) && !status)
        status = hd_report(s->rt, task, unheard);
    close_children(s, body);
    hd_end(s, task, status);
}

static void note_status(hd_scope *body, int status)
{
    int none = 0;
    if (hd_unlikely(status))
        hd_replace(body->status, &none, status, relaxed, relaxed);
}

heddle_task hd_defer(hd_runtime *rt, hd_scope *body)
{
    hd_task *task = body->parent;
    uint64_t serial = hd_task_serial(task);
    if (hd_load(task->deferred, relaxed) != serial) {
        hd_add(body->in_flight, HD_SCOPE_HOLD, relaxed);
        hd_add(rt->deferred_count, 1, relaxed);
        hd_set(task->deferred, serial, release);
    }
    return hd_graph_handle(&rt->graph, task);
}

static bool end_deferral(hd_task *task, uint64_t serial)
{
    return hd_replace(task->deferred, &serial, 0, acq_rel, relaxed);
}

void hd_parent_body_over(heddle_sched *s, hd_task *task, int status)
{
    hd_scope *body = task->children;
    uint64_t holds = HD_SCOPE_HOLD;
    hd_count_children(body);
    int unsettled = hd_settle(s, body, -1, false);
    if (hd_unlikely(unsettled) && !status)
        status = hd_report(s->rt, task, unsettled);
    if (hd_unlikely(status) && end_deferral(task, hd_task_serial(task))) {
        hd_subtract(s->rt->deferred_count, 1, release);
        holds += HD_SCOPE_HOLD;
    }
    note_status(body, status);
    if (hd_load(body->in_flight, acquire) == holds) /* as after a wait; then nobody else will touch it */
        hd_end_parent(s, task);
    else
        hd_count_down_body(s, body, holds);
}

/* It fails no wait itself, but its followers must not be blamed on some earlier failure. */
static void note_cancelled_event(hd_runtime *rt, hd_task *event)
{
    char label[HD_LABEL_SIZE];
    if (!hd_first_edge(hd_load(event->successors, acquire)))
        return;
    heddle_fail(HEDDLE_CANCELLED, "%s was cancelled", hd_task_label(event, label));
    hd_note_latest_failure(&rt->graph.scopes);
}

bool hd_finish(heddle_sched *s, hd_task *task, uint64_t serial, int status)
{
    hd_runtime *rt = s->rt;
    if (!end_deferral(task, serial))
        return false;
    bool is_event = hd_task_role(task) == HD_EVENT;
    if (is_event && status == HEDDLE_CANCELLED)
        note_cancelled_event(rt, task);
    else if (status)
        hd_report(rt, task, status);
    if (is_event) {
        hd_end(s, task, status);
        hd_subtract(rt->events, 1, release);
        hd_subtract(rt->lingering, 1, seq_cst);
        hd_ring_waiters(rt);
        return true;
    }
    hd_subtract(rt->deferred_count, 1, release);
    note_status(task->children, status);
    hd_count_down_body(s, task->children, HD_SCOPE_HOLD);
    return true;
}

void hd_conclude(heddle_sched *s, hd_task *task)
{
    hd_runtime *rt = s->rt;
    const hd_placement *placement = hd_placement_of(task);
    int status = placement->result;
    if (!status && task->early &&
        (hd_load(task->skip_status, relaxed) == HEDDLE_SKIPPED || hd_failed_input(rt, task)))
        hd_report_skip(rt, task, status = HEDDLE_SKIPPED);
    if (!status && placement->status_value)
        status = hd_report(rt, task,
                           heddle_fail(HEDDLE_FAILED, "its status word was %d", placement->status_value));
    if (!status)
        status = hd_body_status(rt, task, 0);
    if (!status && rt->options.check)
        status = hd_check_after(rt, task, rt->workers[task->worker].info.memory);
    if (!status && task->early)
        hd_heal_outputs(rt, task);
    hd_body_over(s, task, status);
}
