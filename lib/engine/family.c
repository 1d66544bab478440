/* Tasks that outlast their bodies: parents, and deferred ends. */
#include "engine/engine.h"

hd_family *hd_family_of(heddle_call *call)
{
    hd_task *task = call->task;
    if (task->extended)
        return task->family;
    if (!(task->family = calloc(1, sizeof *task->family)))
        return NULL;
    task->family->scope.parent = task;
    task->family->worker = call->worker >= 0 ? &call->runtime->workers[call->worker] : NULL;
    atomic_init(&task->family->holds, 1);
    task->worker = call->worker;
    task->extended = true;
    return task->family;
}

bool hd_descends(const hd_task *task, const hd_task *ancestor)
{
    for (const hd_scope *scope; (scope = hd_task_extras(task)->scope); task = scope->parent)
        if (scope->parent == ancestor)
            return true;
    return false;
}

static int take_child_failure(heddle_runtime *rt, hd_family *family)
{
    hd_lock_take(&rt->failure_lock);
    int status = family->child_status;
    char *message = family->child_message;
    family->child_status = 0;
    family->child_message = NULL;
    hd_unlock(&rt->failure_lock);
    if (status)
        heddle_fail(status, "%s", message ? message : "a child failed");
    free(message);
    return status;
}

static void let_go(heddle_sched *s, hd_family *family, int status)
{
    int none = 0;
    if (status)
        hd_replace(family->status, &none, status, relaxed, relaxed);
    if (hd_subtract(family->holds, 1, acq_rel) > 1)
        return;
    hd_task *task = family->scope.parent;
    int unreported = take_child_failure(s->rt, family);
    status = hd_load(family->status, relaxed);
    if (!status && unreported)
        status = hd_report(s->rt, task, unreported);
    if (family->scope.loans.first) {
        hd_lock_take(&s->rt->graph.lock);
        hd_graph_inherit_loans(&s->rt->graph, &family->scope);
        hd_unlock(&s->rt->graph.lock);
    }
    hd_scope_free(&s->rt->graph, &family->scope);
    free(family);
    hd_end(s, task, status);
}

void hd_family_child_over(heddle_sched *s, hd_family *family)
{
    if (hd_subtract(family->children, 1, seq_cst) == 1 && family->worker && family->worker != s->worker)
        hd_wake_later(s, family->worker);
    let_go(s, family, 0);
}

static int settle(heddle_runtime *rt, hd_family *family, int memory, bool hands_back)
{
    hd_turn turn;
    if (!family->scope.entry_count && !(hands_back && family->scope.loans.first))
        return 0;
    hd_turn_open_for(&turn, rt, &family->scope);
    int status = hd_scope_settle(&turn.by, memory);
    return hd_turn_close(&turn, status || !hands_back ? status : hd_graph_hand_back(&turn.by));
}

static bool end_deferral(heddle_runtime *rt, hd_task *task, uint64_t serial)
{
    if (!hd_replace(task->deferred, &serial, 0, acq_rel, relaxed))
        return false;
    hd_subtract(rt->deferred_count, 1, release);
    return true;
}

void hd_family_body_over(heddle_sched *s, hd_task *task, int status)
{
    hd_family *family = task->family;
    int unsettled = settle(s->rt, family, -1, false);
    if (unsettled && !status)
        status = hd_report(s->rt, task, unsettled);
    if (status && end_deferral(s->rt, task, hd_task_serial(task)))
        hd_subtract(family->holds, 1, relaxed);
    let_go(s, family, status);
}

static bool has_news(hd_worker *worker, void *context)
{
    hd_family *family = context;
    return !hd_load(family->children, seq_cst) || hd_staged_may_move(worker) ||
           hd_child_visible(worker, family->scope.parent);
}

static void help_children(heddle_runtime *rt, hd_family *family)
{
    enum { SPINS = 200 };
    hd_worker *worker = family->worker;
    if (!rt->clock.simulated)
        hd_loosen_staged(worker, family->scope.parent);
    for (int idle = 0; hd_load(family->children, seq_cst);) {
        if (rt->clock.simulated ? hd_simulate_step(rt) : hd_cpu_help(worker, family->scope.parent))
            idle = 0;
        else if (rt->clock.simulated)
            hd_simulation_yield(rt);
        else if (!rt->oversubscribed && ++idle < SPINS)
            hd_relax();
        else
            hd_doze(worker, HD_IN_WAIT, INFINITY, has_news, family);
    }
    if (worker)
        hd_owe_retry(worker); /* staged tasks that are no descendants were passed over */
}

int hd_wait_for_children(heddle_call *call, bool hands_back)
{
    heddle_runtime *rt = call->runtime;
    hd_task *task = call->task;
    if (call->worker < 0 && !rt->clock.simulated)
        return heddle_fail(HEDDLE_BAD_CONTEXT, "a prompt body cannot wait");
    if (!task->extended)
        return 0;
    int status = settle(rt, task->family,
                        call->worker >= 0 ? rt->workers[call->worker].info.memory : HEDDLE_HOST, hands_back);
    help_children(rt, task->family);
    hd_add(rt->waits, 1, relaxed);
    int failure = take_child_failure(rt, task->family);
    return failure ? failure : status ? hd_no_memory() : 0;
}

heddle_task heddle_defer(heddle_call *call)
{
    heddle_runtime *rt = call->runtime;
    hd_task *task = call->task;
    const hd_frame *frame = hd_frame_in(rt);
    bool allowed =
        frame && frame->call == call && (frame->kind == HD_IN_BODY || call->codelet->flags & HEDDLE_BLOCKING);
    hd_family *family = allowed ? hd_family_of(call) : NULL;
    if (!family) {
        if (allowed)
            hd_no_memory();
        else
            heddle_fail(HEDDLE_BAD_CONTEXT, "only a CPU body or a blocking one can defer its end");
        hd_report(rt, task, hd_error_status());
        hd_store(task->doom, HEDDLE_BAD_ARGUMENT, relaxed);
        return (heddle_task){0};
    }
    uint64_t serial = hd_task_serial(task);
    if (hd_load(task->deferred, relaxed) != serial) {
        hd_add(family->holds, 1, relaxed);
        hd_add(rt->deferred_count, 1, relaxed);
        hd_store(task->deferred, serial, release);
    }
    return (heddle_task){rt->graph.runtime, hd_table_slot_of(&rt->graph.tasks, task), serial};
}

static int finish(heddle_runtime *rt, heddle_task handle, int status)
{
    hd_task *task;
    int error = hd_graph_find_task(&rt->graph, handle, &task);
    if (error)
        return error;
    if (!task || !end_deferral(rt, task, handle.serial))
        return heddle_fail(HEDDLE_BAD_HANDLE, "task number %llu is not deferred, or was finished already",
                           (unsigned long long)handle.serial);
    if (status) {
        bool explained = hd_error_status() == status;
        if (!explained)
            heddle_fail(HEDDLE_FAILED, "it was finished with status %d", status);
        bool kept = (explained && status > 0 && status <= HEDDLE_IO_ERROR) || status == HEDDLE_SKIPPED;
        status = hd_report(rt, task, kept ? status : HEDDLE_FAILED);
    }
    heddle_sched s = {.rt = rt};
    let_go(&s, task->family, status);
    hd_flush(&s);
    return 0;
}

int heddle_finish(heddle_runtime *rt, heddle_task handle, int status)
{
    int error = hd_check_context(rt, HD_ANYWHERE, __func__);
    if (error)
        return error;
    hd_add(rt->visitors, 1, seq_cst); /* this end may let another thread stop the runtime */
    error = finish(rt, handle, status);
    hd_subtract(rt->visitors, 1, release);
    return error;
}
