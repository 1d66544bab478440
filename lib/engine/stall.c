/* Notices that the program is blocked and nothing runs, and says why. */
#include "engine/engine.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CAUSES = 8, MOST_WAITERS = 3 };

typedef struct report {
    char text[HD_MESSAGE_SIZE];
    int causes;
} report;

HEDDLE_PRINTF(2, 3) static void add(report *to, const char *format, ...)
{
    size_t used = strlen(to->text);
    va_list args;
    va_start(args, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, args);
    va_end(args);
}

/* The graph's lock keeps slots from reuse, so their edges and names stay readable even if they end. */
static void add_waiters(report *to, hd_task *task)
{
    char label[HD_LABEL_SIZE];
    int count = 0;
    for (hd_edge *edge = hd_first_edge(hd_load(task->successors, acquire)); edge; edge = edge->next)
        if (count++ < MOST_WAITERS)
            add(to, "%s%s", count == 1 ? ", and is awaited by " : ", ", hd_task_label(edge->to, label));
    if (count > MOST_WAITERS)
        add(to, " and %d more", count - MOST_WAITERS);
}

static void add_acquires(heddle_runtime *rt, report *to)
{
    char label[HD_LABEL_SIZE];
    hd_lock_take(&rt->holds_lock);
    for (int awaited = 1; awaited >= 0; awaited--)
        for (hd_link *link = rt->holds.first; link && to->causes < MOST_CAUSES; link = link->next) {
            const hd_hold *hold = hd_container(link, hd_hold, link);
            if (!hold->task || (hd_first_edge(hd_load(hold->task->successors, acquire)) != NULL) != awaited)
                continue;
            add(to, "\n  %s is acquired by %s",
                hd_store_label(&rt->store, hold->task->slots[0].as.datum, label),
                pthread_equal(hold->owner, pthread_self()) ? "the thread that is blocked" : "another thread");
            add_waiters(to, hold->task);
            to->causes++;
        }
    hd_unlock(&rt->holds_lock);
}

static void add_tasks(heddle_runtime *rt, report *to)
{
    char label[HD_LABEL_SIZE];
    for (uint32_t slot = 0; slot < hd_table_capacity(&rt->graph.tasks) && to->causes < MOST_CAUSES; slot++) {
        hd_task *task = hd_table_at(&rt->graph.tasks, slot);
        if (!hd_load(task->successors, acquire))
            continue;
        if (hd_load(task->deferred, acquire) == hd_task_serial(task))
            add(to, "\n  %s is deferred until heddle_finish()", hd_task_label(task, label));
        else if (hd_load(task->state, relaxed) == HD_HELD)
            add(to, "\n  %s is held by policy '%s'", hd_task_label(task, label), rt->policy.table->name);
        else
            continue;
        add_waiters(to, task);
        to->causes++;
    }
}

static void report_stall(heddle_runtime *rt, const char *what, double seconds)
{
    report stall = {.causes = 0};
    add(&stall, "stalled: %s has been blocked for %.1f s, and nothing runs", what, seconds);
    hd_lock_take(&rt->graph.lock);
    add_acquires(rt, &stall);
    add_tasks(rt, &stall);
    hd_unlock(&rt->graph.lock);
    for (int w = 0; w <= rt->worker_count; w++)
        if (hd_load(rt->workers[w].starved, relaxed))
            add(&stall, "\n  a task on %s waits for memory that the above, or waiting parents, hold",
                rt->workers[w].info.name);
    hd_warn(&rt->options, "%s", stall.text);
}

static uint64_t progress_of(heddle_runtime *rt)
{
    return hd_ended(rt) + hd_load(rt->graph.submitted, relaxed) -
           (uint64_t)hd_load(rt->policy.held, seq_cst) * 0x100000000U;
}

/* Unless another of the program's threads has made progress after all. */
static void fail_lost_tasks(heddle_runtime *rt, uint64_t progress)
{
    hd_turn turn;
    const hd_task *first = NULL;
    hd_turn_open_for(&turn, rt, NULL);
    for (uint32_t slot = 0; slot < hd_table_capacity(&rt->graph.tasks); slot++) {
        hd_task *task = hd_table_at(&rt->graph.tasks, slot);
        if (hd_load(task->state, acquire) == HD_HELD &&
            (!first || hd_task_serial(task) < hd_task_serial(first)))
            first = task;
    }
    if (first && progress == progress_of(rt)) {
        hd_blame_policy(
            rt, first,
            "lost %ld task(s), which it still holds while the program is blocked and nothing runs; the first",
            hd_load(rt->policy.held, relaxed));
        hd_abandon_held(&turn.sched);
    }
    hd_turn_close(&turn, 0);
}

/* A policy may rightly be waiting for something that the program has yet to release or finish. */
static bool program_holds_tasks(heddle_runtime *rt)
{
    bool holds = hd_load(rt->deferred_count, acquire);
    hd_lock_take(&rt->holds_lock);
    for (hd_link *link = rt->holds.first; link && !holds; link = link->next) {
        hd_task *task = hd_container(link, hd_hold, link)->task;
        holds = task && hd_first_edge(hd_load(task->successors, acquire));
    }
    hd_unlock(&rt->holds_lock);
    return holds || hd_load(rt->visitors, seq_cst);
}

bool hd_watch(heddle_runtime *rt, hd_watchdog *dog, const char *what)
{
    const double grace = 0.05; /* another thread may be half way through a placement */
    long held = hd_load(rt->policy.held, seq_cst);
    uint64_t progress = progress_of(rt);
    double now = hd_real_time();
    bool asleep = hd_all_asleep(rt);
    if (!dog->started || progress != dog->progress)
        *dog = (hd_watchdog){.progress = progress, .quiet_since = now, .started = true};
    if (!asleep) {
        dog->quiet_since = now;
        return false;
    }
    if (held > 0 && !dog->told_policy) {
        dog->told_policy = true;
        hd_tell_blocked(rt, true);
        return true;
    }
    if (held > 0 && now - dog->quiet_since >= grace && (!hd_policy_listens(rt) || !program_holds_tasks(rt))) {
        fail_lost_tasks(rt, progress);
        return true;
    }
    if (!dog->reported && now - dog->quiet_since >= rt->options.stall) {
        dog->reported = true;
        report_stall(rt, what, now - dog->quiet_since);
    }
    return false;
}
