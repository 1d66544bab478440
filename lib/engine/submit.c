/* Submission, the window, and cancellation. */
#include "engine/engine.h"

#include <sched.h>
#include <stdio.h>

static int vet(void *context, hd_task *task)
{
    return hd_vet(((heddle_sched *)context)->rt, task);
}

static void admit(void *context, hd_task *task, uint64_t bias)
{
    heddle_sched *s = context;
    heddle_runtime *rt = s->rt;
    hd_family *family = hd_parent_family(task);
    if (hd_unlikely(family)) {
        hd_add(family->holds, 1, relaxed);
        hd_add(family->children, 1, relaxed);
    }
    /* Most tasks are not ready yet, and then only a policy that hears of submissions needs its lock. */
    bool tells = rt->policy.table->submitted && hd_task_role(task) == HD_JOB;
    if (tells)
        hd_policy_lock(rt);
    hd_store(task->state, HD_WAITING, release);
    if (tells && hd_policy_listens(rt))
        rt->policy.table->submitted(s, task);
    enum hd_progress progress = bias ? hd_task_count_down(task, bias) : HD_NOW_READY;
    if (!tells && progress == HD_STILL_WAITS)
        return;
    if (!tells)
        hd_policy_lock(rt);
    hd_advance(s, task, progress);
    hd_policy_unlock(rt);
    if (hd_unlikely(s->wakes_at_once))
        hd_wake_now(s);
}

const hd_graph_hooks hd_engine_graph_hooks = {vet, admit};

static inline void open_turn(hd_turn *turn, heddle_runtime *rt, hd_scope *scope)
{
    turn->sched =
        (heddle_sched){.rt = rt, .ring = rt->cpu_count ? &rt->inbox_ring : NULL, .innermost = &hd_innermost};
    turn->by = (hd_submitter){.graph = &rt->graph, .scope = scope, .context = &turn->sched};
    hd_sched_enter(&turn->sched, &turn->frame, HD_UNDER_LOCK, NULL);
    hd_lock_take(&rt->graph.lock);
}

static inline void close_turn(hd_turn *turn)
{
    hd_unlock(&turn->by.graph->lock);
    hd_sched_leave(&turn->sched, &turn->frame);
    turn->sched.ring = NULL;
    hd_flush(&turn->sched);
}

void hd_turn_open_for(hd_turn *turn, heddle_runtime *rt, hd_scope *scope)
{
    open_turn(turn, rt, scope);
}

static int open_turn_within(hd_turn *turn, heddle_runtime *rt, unsigned allowed, const char *function)
{
    int status = hd_check_context(rt, allowed, function);
    if (status)
        return status;
    const hd_frame *frame = hd_frame_in(rt);
    hd_family *family = NULL;
    if (frame && frame->kind == HD_IN_BODY && !(family = hd_family_of(frame->call)))
        return hd_no_memory();
    open_turn(turn, rt, family ? &family->scope : NULL);
    return 0;
}

/* Most calls come from the program itself. */
static inline int open_checked_turn(hd_turn *turn, heddle_runtime *rt, unsigned allowed, const char *function)
{
    if (hd_unlikely(hd_innermost || !rt || rt->generation != hd_load(hd_generation, relaxed)))
        return open_turn_within(turn, rt, allowed, function);
    open_turn(turn, rt, NULL);
    return 0;
}

int hd_turn_open(hd_turn *turn, heddle_runtime *rt, unsigned allowed, const char *function)
{
    return open_checked_turn(turn, rt, allowed, function);
}

int hd_turn_close(hd_turn *turn, int status)
{
    if (hd_likely(!status || !turn->sched.chores.first)) {
        close_turn(turn);
        return status;
    }
    char message[HD_MESSAGE_SIZE]; /* the chores may run callbacks, which have errors of their own */
    snprintf(message, sizeof message, "%s", heddle_error());
    close_turn(turn);
    return heddle_fail(status, "%s", message);
}

int hd_note_refusal(heddle_runtime *rt, int status)
{
    if (!rt || rt->generation != hd_load(hd_generation, relaxed))
        return status;
    const hd_frame *frame = hd_frame_in(rt);
    hd_family *family = frame && frame->kind == HD_IN_BODY ? hd_family_of(frame->call) : NULL;
    hd_keep_failure(rt, family, status);
    return status;
}

static bool window_has_room(heddle_runtime *rt, const hd_goal *goal, bool patient)
{
    uint64_t ended = hd_ended(rt);
    return ended >= goal->ended || (!patient && hd_load(rt->graph.submitted, relaxed) - ended < rt->window);
}

/* Runs every so many submissions, so that the others read nothing that workers write. Gives the count of
 * ended tasks to wait for, or 0 if the window has room. */
static uint64_t pass_checkpoint(heddle_runtime *rt, bool is_program)
{
    enum { INTERVAL = 64 };
    hd_graph *graph = &rt->graph;
    uint64_t submitted = hd_load(graph->submitted, relaxed), capacity = hd_table_capacity(&graph->tasks);
    uint64_t limit = capacity - capacity / 8 < rt->window ? capacity - capacity / 8 : rt->window;
    if (submitted - rt->ended_seen + INTERVAL > limit) {
        rt->ended_seen = hd_ended(rt);
        if (submitted - rt->ended_seen > capacity - capacity / 5)
            hd_table_grow(&graph->tasks); /* or the search for a free slot gets long */
    }
    uint64_t in_flight = submitted - rt->ended_seen;
    if (in_flight >= rt->window && is_program && !hd_thread_holds(rt))
        return submitted - rt->window / 2;
    rt->window_overrun = in_flight >= rt->window && !is_program;
    rt->checkpoint =
        submitted +
        (in_flight < rt->window && rt->window - in_flight < INTERVAL ? rt->window - in_flight : INTERVAL);
    return 0;
}

/* The worker that is bound to this core may have been interrupted in a task that all the others will soon be
 * waiting for. So it gets the core once more, to end that task and stand aside. */
static void take_core(hd_turn *turn)
{
    heddle_runtime *rt = turn->sched.rt;
    if (!hd_submitter_moves(rt, hd_current_core(&rt->topology)))
        return;
    close_turn(turn);
    sched_yield();
    open_turn(turn, rt, NULL);
}

static void wait_for_window(hd_turn *turn)
{
    heddle_runtime *rt = turn->sched.rt;
    bool is_program = !hd_frame_from(turn->frame.outer, rt);
    for (uint64_t ended; (ended = pass_checkpoint(rt, is_program)); open_turn(turn, rt, NULL)) {
        close_turn(turn);
        hd_block_until(rt, &(hd_goal){window_has_room, ended, NULL, "a submission into a full window"});
    }
    if (is_program && rt->crowded && rt->cpu_count && rt->workers[0].bound &&
        hd_load(rt->graph.submitted, relaxed))
        take_core(turn);
}

void hd_turn_make_room(hd_turn *turn, size_t count)
{
    heddle_runtime *rt = turn->sched.rt;
    hd_table *tasks = &rt->graph.tasks;
    if (hd_load(rt->graph.submitted, relaxed) + count > rt->checkpoint)
        wait_for_window(turn);
    while (hd_load(rt->graph.submitted, relaxed) - rt->ended_seen + count > hd_table_capacity(tasks) &&
           hd_table_grow(tasks))
        continue;
    turn->sched.wakes_at_once = true;
}

int heddle_submit(heddle_runtime *rt, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    hd_turn turn;
    hd_follow_homes(rt, args, count);
    int status = open_checked_turn(&turn, rt, HD_OR_BODY | HD_OR_CALLBACK, __func__);
    if (hd_unlikely(status))
        return hd_recording(rt) ? hd_record_submission(hd_recording(rt), codelet, args, count)
                                : hd_note_refusal(rt, status);
    if (hd_unlikely(hd_load(rt->graph.submitted, relaxed) >= rt->checkpoint ||
                    (rt->window_overrun && !turn.frame.outer)))
        wait_for_window(&turn);
    status = hd_graph_submit(&turn.by, codelet, args, count);
    if (!hd_frame_from(turn.frame.outer, rt))
        hd_store(rt->submitted_by_program, hd_load(rt->graph.submitted, relaxed), relaxed);
    if (hd_likely(!status)) {
        close_turn(&turn);
        return 0;
    }
    hd_keep_failure(rt, (hd_family *)turn.by.scope, status); /* before anything that it poisons is skipped */
    return hd_turn_close(&turn, status);
}

/* The task still goes through its queue, since its successors must keep their order. */
static void cancel(hd_task *task)
{
    uint8_t none = 0;
    if (!hd_task_is_internal(task))
        hd_replace(task->doom, &none, HEDDLE_CANCELLED, relaxed, relaxed);
}

int heddle_cancel(heddle_runtime *rt, heddle_task handle)
{
    hd_turn turn;
    hd_task *task;
    int status = hd_check_context(rt, HD_ANYWHERE, __func__);
    if (status)
        return status;
    open_turn(&turn, rt, NULL);
    if (!(status = hd_graph_find_task(&rt->graph, handle, &task)) && task)
        cancel(task);
    return hd_turn_close(&turn, status);
}

int heddle_cancel_all(heddle_runtime *rt)
{
    hd_turn turn;
    int status = hd_check_context(rt, HD_ANYWHERE, __func__);
    if (status)
        return status;
    open_turn(&turn, rt, NULL);
    for (uint32_t slot = 0; slot < hd_table_capacity(&rt->graph.tasks); slot++) {
        hd_task *task = hd_table_at(&rt->graph.tasks, slot);
        if (hd_load(task->successors, acquire))
            cancel(task);
    }
    return hd_turn_close(&turn, 0);
}
