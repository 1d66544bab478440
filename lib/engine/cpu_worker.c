/* The life of a CPU worker. */
#include "engine/engine.h"

enum { MOST_STAGED = 4 };

int hd_body_status(heddle_runtime *rt, hd_task *task, int returned)
{
    if (hd_unlikely(hd_load(task->doom, relaxed) == HEDDLE_BAD_ARGUMENT))
        return HEDDLE_BAD_ARGUMENT; /* it misused its call, which was reported then */
    if (hd_likely(!returned))
        return 0;
    bool explained = hd_error_status() == returned;
    if (!explained)
        heddle_fail(HEDDLE_FAILED, "its body returned %d", returned);
    return hd_report(rt, task,
                     explained && returned > 0 && returned <= HEDDLE_IO_ERROR ? returned : HEDDLE_FAILED);
}

static size_t sampler_of(const heddle_codelet *codelet)
{
    return (uintptr_t)codelet / sizeof *codelet % HD_SAMPLERS;
}

/* Reading the clock and updating a model cost as much as a small task, so those are timed only now and then.
 */
static int *untimed_count(hd_worker *worker, const heddle_codelet *codelet)
{
    size_t index = sampler_of(codelet);
    if (hd_unlikely(worker->samplers[index].codelet != codelet)) {
        worker->samplers[index].codelet = codelet;
        worker->samplers[index].untimed /= 2; /* two codelets that share an entry take turns */
    }
    return &worker->samplers[index].untimed;
}

static void learn(hd_worker *worker, hd_task *task, const heddle_codelet *variant, double seconds)
{
    enum { STEADY = 4, MOST_UNTIMED = 1000 };
    const double timed_share = 2e-4; /* seconds of work for each timing, once a model is steady */
    hd_model *model = hd_model_of(worker->rt, task, variant);
    if (!model)
        return;
    hd_model_record(model, worker->index, seconds, 1);
    bool steady = hd_model_samples(model, worker->index) >= STEADY;
    *untimed_count(worker, variant) = steady ? (int)fmin(timed_share / (seconds + 1e-9), MOST_UNTIMED) : 0;
}

static int call_body(hd_worker *worker, hd_task *task, const heddle_codelet *variant)
{
    heddle_call call = {.runtime = worker->rt,
                        .task = task,
                        .codelet = variant,
                        .device = worker->device,
                        .worker = worker->index};
    heddle_call *calls = &call;
    hd_frame frame;
    hd_error_clear();
    hd_sched_enter(&worker->sched, &frame, HD_IN_BODY, &call);
    int returned = worker->device->driver->launch(worker->device, HD_LANE_COMPUTE, &calls, 1, 0);
    hd_sched_leave(&worker->sched, &frame);
    hd_bump(worker->run, 1);
    return returned;
}

/* What trace_body() needs is in other cores' caches, and can travel while the body runs. */
static void prefetch_for_trace(const hd_task *task)
{
    __builtin_prefetch(&hd_task_trace(task)->ready, 1);
    __builtin_prefetch(&hd_task_trace(task)->start, 1);
    __builtin_prefetch(&task->model_serial, 1);
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode)
            __builtin_prefetch(&slot->as.datum->shape.rows, 0);
}

/* Every worker writes to a model, so one is asked only as often as it is told. */
static double recent_prediction(hd_worker *worker, hd_task *task)
{
    const hd_model *model = task->codelet->seconds ? NULL : hd_model_of(worker->rt, task, task->codelet);
    struct hd_sampler *sampler = &worker->samplers[sampler_of(task->codelet)];
    if (!model || model != sampler->model || sampler->untimed <= 0) {
        bool known;
        sampler->model = model;
        sampler->predicted = hd_predict(worker->rt, task, worker, &known, NULL);
    }
    return sampler->predicted;
}

/* `predicted` is 0 if nobody has asked yet. The model has not heard of this run. */
static void trace_body(hd_worker *worker, hd_task *task, double start, double end, double predicted)
{
    hd_trace_run *run = hd_task_trace(task);
    if (!run->taken)
        run->taken = start;
    run->worker = worker->index;
    run->batch = 1;
    run->start = start;
    run->end = end;
    run->predicted = predicted ? predicted : recent_prediction(worker, task);
}

static int run_watched(hd_worker *worker, hd_task *task)
{
    heddle_runtime *rt = worker->rt;
    const heddle_codelet *variant = task->codelet;
    bool known;
    double predicted = variant->alternative ? hd_predict(rt, task, worker, &known, &variant) : 0;
    int status = rt->options.check ? hd_check_before(rt, task, HEDDLE_HOST) : 0;
    if (status)
        return status;
    if (rt->trace)
        prefetch_for_trace(task);
    double start = hd_clock_now(&rt->clock);
    int returned = call_body(worker, task, variant);
    double end = hd_clock_now(&rt->clock);
    if (rt->trace)
        trace_body(worker, task, start, end, predicted);
    if ((status = hd_body_status(rt, task, returned)))
        return status;
    if (!task->extended && --*untimed_count(worker, variant) < 0)
        learn(worker, task, variant, end - start);
    return rt->options.check ? hd_check_after(rt, task, HEDDLE_HOST) : 0;
}

static void run(hd_worker *worker, hd_task *task)
{
    heddle_runtime *rt = worker->rt;
    heddle_sched *s = &worker->sched;
    if (hd_likely(hd_stage(worker, task))) {
        if (hd_unlikely(rt->policy.table->started))
            hd_tell_started(worker, task);
        if (hd_unlikely(s->has_wakes))
            hd_wake_now(s);
        int *untimed = untimed_count(worker, task->codelet), status;
        if (hd_likely(*untimed > 0 && !rt->trace && !rt->options.check && !task->codelet->alternative)) {
            --*untimed;
            status = hd_body_status(rt, task, call_body(worker, task, task->codelet));
        } else {
            status = run_watched(worker, task);
        }
        hd_body_over(s, task, status);
    }
    hd_flush(s);
}

/* Runs one staged task at most: the others go back, in case its body waits for them. */
static bool retry_staged(hd_worker *worker, const hd_task *ancestor)
{
    hd_list retry = {0};
    hd_unstage(worker, ancestor, &retry);
    if (!retry.first)
        return false;
    hd_spill_next(worker);
    while (retry.first) {
        hd_task *task = hd_task_of_link(retry.first);
        hd_list_remove(&retry, retry.first);
        if (!hd_stage(worker, task))
            continue;
        while (retry.first) {
            hd_task *later = hd_task_of_link(retry.first);
            hd_list_remove(&retry, retry.first);
            hd_keep_staged(worker, later);
        }
        hd_owe_retry(worker);
        run(worker, task);
    }
    hd_flush(&worker->sched);
    return true;
}

bool hd_cpu_help(hd_worker *worker, const hd_task *ancestor)
{
    bool retried = retry_staged(worker, ancestor);
    hd_task *task = hd_take_child(worker, ancestor);
    if (task)
        run(worker, task);
    hd_spill_next(worker);
    hd_flush(&worker->sched);
    return task || retried;
}

bool hd_cpu_has_room(const hd_worker *worker)
{
    return worker->staged_count - worker->starved_count < MOST_STAGED && worker->starved_count < MOST_STAGED;
}

/* A write takes as long as several small tasks, so the other workers get this one's work first. */
static void write_trace(hd_worker *worker)
{
    hd_spill_next(worker);
    hd_wake_now(&worker->sched);
    hd_trace_try_to_write(worker->rt->trace, worker->index);
}

void hd_cpu_work(hd_worker *worker)
{
    enum { TASKS_BETWEEN_REPORTS = 64 };
    heddle_runtime *rt = worker->rt;
    for (unsigned count = 1; !hd_load(rt->stopping, relaxed); count++) {
        if (hd_unlikely(hd_load(rt->submitter_core, relaxed) == worker->core) && worker->bound)
            hd_stand_aside(worker);
        bool paused = hd_load(rt->paused, relaxed);
        if (hd_unlikely(worker->staged.first) && !paused && retry_staged(worker, NULL))
            continue;
        hd_task *task = hd_likely(!paused && hd_cpu_has_room(worker)) ? hd_take(worker) : NULL;
        if (task || (task = hd_cpu_idle(worker)))
            run(worker, task);
        if (count % TASKS_BETWEEN_REPORTS)
            continue;
        hd_tell_waiters(rt, worker);
        if (rt->trace && hd_trace_nearly_full(rt->trace, worker->index))
            write_trace(worker);
    }
}
