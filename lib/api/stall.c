#include "api/stall.h"

#include "dispatch/failure.h"
#include "dispatch/place.h"
#include "dispatch/wake.h"
#include "run/hold.h"
#include "run/submission.h"
#include "workers/simulate.h"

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

/* The shards' locks keep slots from reuse, so their edges and names stay readable even if they end. */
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

static void add_acquires(hd_runtime *rt, report *to)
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

static void add_tasks(hd_runtime *rt, report *to)
{
    assert(hd_is_locked(&rt->graph.takeover_lock));
    char label[HD_LABEL_SIZE];
    hd_task_walk walk = {0};
    for (hd_task *task; to->causes < MOST_CAUSES && (task = hd_graph_next_alive(&rt->graph, &walk));) {
        if (hd_task_role(task) == HD_EVENT)
            add(to, "\n  %s is not signalled", hd_task_label(task, label));
        else if (hd_load(task->deferred, acquire) == hd_task_serial(task))
            add(to, "\n  %s is deferred until heddle_finish()", hd_task_label(task, label));
        else if (hd_load(task->state, relaxed) == HD_HELD)
            add(to, "\n  %s is held by policy '%s'", hd_task_label(task, label), rt->policy.table->name);
        else
            continue;
        add_waiters(to, task);
        to->causes++;
    }
}

static void report_stall(hd_runtime *rt, const char *what, double seconds)
{
    report text = {.causes = 0};
    add(&text, "stalled: %s has been blocked for %.1f s, and nothing runs", what, seconds);
    hd_submission sub;
    if (hd_is_paused(rt))
        add(&text, "\n  the runtime is paused");
    hd_submission_open_here(&sub, rt, hd_root(rt));
    hd_graph_lock_all(&sub.by);
    add_acquires(rt, &text);
    add_tasks(rt, &text);
    hd_submission_unlock(&sub);
    for (int w = 0; w <= rt->machine.worker_count; w++)
        if (hd_load(rt->workers[w].starved, relaxed))
            add(&text, "\n  a task on %s waits for memory that the above, or waiting parents, hold",
                rt->workers[w].info.name);
    hd_warn(&rt->options, "%s", text.text);
}

void hd_announce_block(hd_runtime *rt, bool stalled)
{
    heddle_sched s = {.rt = rt};
    hd_tell_blocked(&s, stalled);
    hd_flush(&s);
}

/* Unless another of the program's threads has made progress after all. */
static void fail_lost_tasks(hd_runtime *rt, uint64_t mark)
{
    hd_submission sub;
    hd_task_walk walk = {0};
    const hd_task *first = NULL;
    hd_submission_open_here(&sub, rt, hd_root(rt));
    hd_graph_lock_all(&sub.by);
    for (hd_task *task; (task = hd_graph_next_alive(&rt->graph, &walk));)
        if (hd_load(task->state, acquire) == HD_HELD &&
            (!first || hd_task_serial(task) < hd_task_serial(first)))
            first = task;
    if (first && mark == hd_progress_mark(rt)) {
        hd_blame_policy(
            rt, first,
            "lost %ld task(s), which it still holds while the program is blocked and nothing runs; the first",
            hd_load(rt->policy.held, relaxed));
        hd_abandon_held(&sub.sched);
    }
    hd_submission_unlock(&sub);
}

/* Tasks that wait for memory are no fault of the policy's, and the watchdog deals with those first. */
static bool policy_has_lost_tasks(hd_runtime *rt)
{
    return !hd_policy_listens(rt) || (!hd_program_holds_tasks(rt) && !hd_any_awaits_data(rt) &&
                                      !hd_has_ready_maker(&rt->graph.temporaries));
}

bool hd_check_for_stall(hd_runtime *rt, hd_stall *stall, const char *what)
{
    const double grace = 0.05; /* another thread may be half way through a placement */
    long held = hd_load(rt->policy.held, seq_cst);
    uint64_t mark = hd_progress_mark(rt);
    double now = hd_real_time();
    bool asleep = hd_all_asleep(rt, NULL);
    if (!stall->started || mark != stall->mark)
        *stall = (hd_stall){.mark = mark, .quiet_since = now, .started = true};
    if (!asleep) {
        stall->quiet_since = now;
        return false;
    }
    if (held > 0 && !stall->told_policy && !hd_is_paused(rt)) {
        stall->told_policy = true;
        hd_announce_block(rt, true);
        return true;
    }
    if (held > 0 && now - stall->quiet_since >= grace && policy_has_lost_tasks(rt)) {
        fail_lost_tasks(rt, mark);
        return true;
    }
    if (rt->machine.clock.simulated)
        hd_simulate_watchdog(rt);
    if (!stall->reported && now - stall->quiet_since >= rt->options.stall) {
        stall->reported = true;
        report_stall(rt, what, now - stall->quiet_since);
    }
    return false;
}
