#include "dispatch/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define EACH_SLOT(slot, task) \
    for (const hd_slot *slot = (task)->slots; slot < (task)->slots + (task)->slot_count; slot++)

const hd_datum *hd_failed_input(hd_runtime *rt, const hd_task *task)
{
    if (hd_likely(!hd_load(rt->store.has_had_failures, relaxed)))
        return NULL;
    EACH_SLOT (slot, task)
        if (slot->mode & HD_READ && hd_store_is_failed(&rt->store, slot->as.datum))
            return slot->as.datum;
    return NULL;
}

void hd_fail_outputs(hd_runtime *rt, const hd_task *task)
{
    EACH_SLOT (slot, task)
        if (slot->mode & HD_WRITE)
            hd_store_fail(&rt->store, slot->as.datum);
}

void hd_heal_outputs(hd_runtime *rt, const hd_task *task)
{
    if (hd_likely(!hd_load(rt->store.has_had_failures, relaxed)))
        return;
    EACH_SLOT (slot, task)
        if (slot->mode & HD_CHANGES && !(slot->mode & HD_READ))
            hd_store_heal(&rt->store, slot->as.datum);
}

static void explain_outputs(hd_runtime *rt, const hd_task *task, const char *cause)
{
    EACH_SLOT (slot, task)
        if (slot->mode & HD_WRITE)
            hd_store_set_cause(&rt->store, slot->as.datum, cause);
}

int hd_fail_runtime(hd_runtime *rt, int status)
{
    return hd_scope_fail(&rt->graph.scopes, hd_root(rt), HD_NO_THREAD, status);
}

static int keep(hd_runtime *rt, const hd_task *task, int status)
{
    return hd_scope_fail(&rt->graph.scopes, hd_scope_of(&rt->graph.scopes, task), task->thread, status);
}

int hd_report_as_is(hd_runtime *rt, const hd_task *task, int status)
{
    explain_outputs(rt, task, heddle_error());
    hd_note_latest_failure(&rt->graph.scopes);
    return keep(rt, task, status);
}

int hd_report(hd_runtime *rt, const hd_task *task, int status)
{
    char label[HD_LABEL_SIZE];
    /* Each parent adds its name to a child's failure, and a long line of them would crowd out the cause. */
    if (!task->extended || strlen(heddle_error()) < HD_CAUSE_SIZE - HD_LABEL_SIZE)
        hd_fail_within(status, "%s failed", hd_task_label(task, label));
    return hd_report_as_is(rt, task, status);
}

/* What a refused task would have written has a cause, but only the graph knows that it is marked failed. */
static const hd_datum *input_with_cause(hd_runtime *rt, const hd_task *task, char cause[HD_CAUSE_SIZE])
{
    const hd_datum *failed = hd_failed_input(rt, task);
    if (failed && hd_store_cause(&rt->store, failed, cause))
        return failed;
    EACH_SLOT (slot, task)
        if (slot->mode & HD_READ && *hd_store_cause(&rt->store, slot->as.datum, cause))
            return slot->as.datum;
    hd_latest_failure(&rt->graph.scopes, cause);
    return NULL;
}

static int explain_skip(hd_runtime *rt, const hd_datum *input, const char *cause)
{
    return input ? hd_store_explain_failed(&rt->store, input)
                 : heddle_fail(HEDDLE_SKIPPED, "a task that it follows failed or was refused%s%s",
                               *cause ? "; the latest failure is that " : "", cause);
}

int hd_explain_skip(hd_runtime *rt, const hd_task *task)
{
    char cause[HD_CAUSE_SIZE];
    return explain_skip(rt, input_with_cause(rt, task, cause), cause);
}

void hd_report_skip(hd_runtime *rt, const hd_task *task, int status)
{
    char label[HD_LABEL_SIZE], cause[HD_CAUSE_SIZE];
    hd_scopes *scopes = &rt->graph.scopes;
    if (status == HEDDLE_SKIPPED) {
        const hd_datum *input = input_with_cause(rt, task, cause);
        explain_outputs(rt, task, cause);
        /* One failure may skip millions of tasks, and only the first is told. */
        if (!hd_scope_has_failed(scopes, hd_scope_of(scopes, task), task->thread))
            keep(
                rt, task,
                hd_fail_within(explain_skip(rt, input, cause), "%s was skipped", hd_task_label(task, label)));
        return;
    }
    hd_task_label(task, label);
    if (status == HEDDLE_CANCELLED)
        heddle_fail(status, "%s was cancelled", label);
    else if (status == HEDDLE_POLICY_FAULT)
        heddle_fail(status, "%s did not run, through a fault of policy '%s'", label, rt->policy.table->name);
    else
        heddle_fail(status, "%s did not run: %s", label, heddle_status_text(status));
    hd_report_as_is(rt, task, status);
}

bool hd_is_cancelled(hd_runtime *rt, const hd_task *task)
{
    for (; hd_load(rt->has_cancelled, relaxed); task = task->body->parent) {
        if (hd_load(((hd_task *)task)->skip_status, relaxed) == HEDDLE_CANCELLED)
            return true;
        if (!(task->flags & HD_IS_CHILD))
            break;
    }
    return false;
}

void hd_blame_policy(hd_runtime *rt, const hd_task *task, const char *format, ...)
{
    char deed[512], label[HD_LABEL_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(deed, sizeof deed, format, args);
    va_end(args);
    hd_fail_runtime(rt, heddle_fail(HEDDLE_POLICY_FAULT, "policy '%s' %s%s%s", rt->policy.table->name, deed,
                                    task ? ": " : "", task ? hd_task_label(task, label) : ""));
}
