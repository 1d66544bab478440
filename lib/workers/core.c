#include "workers/core.h"

#include "dispatch/cost.h"
#include "dispatch/push.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/family.h"
#include "run/launch.h"
#include "run/openmp.h"
#include "run/service.h"
#include "run/stage.h"
#include "workers/simulated.h"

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
    hd_model *model = hd_model_on_cores(worker->rt, task, variant);
    if (!model)
        return;
    hd_model_record(model, worker->index, seconds, 1);
    bool steady = hd_model_samples(model, worker->index) >= STEADY;
    *untimed_count(worker, variant) = steady ? (int)fmin(timed_share / (seconds + 1e-9), MOST_UNTIMED) : 0;
}

/* What trace_body() needs is in other cores' caches, and can travel while the body runs. */
HD_INLINE void prefetch_for_trace(const hd_task *task)
{
    __builtin_prefetch(&hd_task_trace(task)->ready, 1);
    __builtin_prefetch(&hd_task_trace(task)->start, 1);
    __builtin_prefetch(&hd_placement_of(task)->model_serial, 1);
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & (HD_READ | HD_WRITE))
            __builtin_prefetch(&slot->as.datum->shape.view.rows, 0);
}

/* Every worker writes to a model, so one is asked only as often as it is told. */
static double recent_prediction(hd_worker *worker, hd_task *task)
{
    const hd_model *model =
        task->codelet->seconds ? NULL : hd_model_on_cores(worker->rt, task, task->codelet);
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
    run->predicted = predicted || worker->simulated ? predicted : recent_prediction(worker, task);
}

static inline int launch(hd_worker *worker, hd_task *task, const heddle_codelet *variant, double seconds)
{
    heddle_call call = {.runtime = &worker->rt->handle,
                        .task = task,
                        .codelet = variant,
                        .device = worker->device,
                        .worker = worker->index};
    int status = hd_launch_bodies(&worker->sched, (heddle_call *[]){&call}, 1, seconds);
    hd_bump(worker->run, 1);
    return status;
}

static int launch_timed(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    const heddle_codelet *variant = task->codelet;
    bool known;
    double predicted = variant->alternative ? hd_predict(rt, task, worker, &known, &variant) : 0;
    if (rt->trace)
        prefetch_for_trace(task);
    /* A task that got one core has no gang to size OpenMP for it. */
    int threads = hd_task_extras(task)->asks_cores && !worker->leads ? hd_openmp_set_threads(1) : 0;
    double start = hd_clock_now(&rt->machine.clock);
    int status = launch(worker, task, variant, 0);
    double end = hd_clock_now(&rt->machine.clock);
    if (threads)
        hd_openmp_set_threads(threads);
    if (rt->trace)
        trace_body(worker, task, start, end, predicted);
    if (status)
        return status;
    if (!task->extended && (--*untimed_count(worker, variant) < 0 || hd_is_wide(task)))
        learn(worker, task, variant, end - start);
    return rt->options.check ? hd_check_after(rt, task, HEDDLE_HOST) : 0;
}

void hd_core_spend_time(hd_worker *worker, hd_task *task)
{
    hd_simulated *own = worker->simulated;
    if (worker->device->driver->record(worker->device, HD_LANE_COMPUTE, &own->event))
        own->event = NULL;
    own->running = task;
    worker->in_flight = 1;
}

static void launch_simulated(hd_worker *worker, hd_task *task)
{
    hd_placement *placement = hd_placement_of(task);
    bool known;
    double seconds = hd_predict(worker->rt, task, worker, &known, &placement->variant);
    double began = hd_clock_now(&worker->rt->machine.clock);
    int status = hd_prepare_launch(worker, task);
    task->worker = worker->index;
    placement->result = status ? status : launch(worker, task, placement->variant, seconds);
    placement->status_value = 0;
    worker->simulated->began = began;
    worker->simulated->predicted = seconds;
    hd_core_spend_time(worker, task);
}

bool hd_core_poll(hd_worker *worker)
{
    hd_simulated *own = worker->simulated;
    hd_device *device = worker->device;
    if (!worker->in_flight || (own->event && device->driver->poll(device, own->event) == HD_PENDING))
        return false;
    worker->in_flight = 0;
    if (!own->running)
        return true;
    if (worker->rt->trace)
        trace_body(worker, own->running, own->began, hd_clock_now(&worker->rt->machine.clock),
                   own->predicted);
    if (worker->leads)
        hd_gang_dismiss(worker);
    hd_conclude(&worker->sched, own->running);
    hd_flush(&worker->sched);
    return true;
}

/* The task has its data and its cores. */
static inline void execute(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    heddle_sched *s = &worker->sched;
    if (hd_unlikely(s->has_wakes))
        hd_wake_now(s);
    if (hd_unlikely(worker->simulated)) {
        launch_simulated(worker, task);
        return;
    }
    bool was_idle = hd_load(worker->idle, relaxed);
    hd_set(worker->idle, false, relaxed);
    int *untimed = untimed_count(worker, task->codelet), status = hd_prepare_launch(worker, task);
    if (hd_likely(*untimed > 0 && !rt->trace && !rt->options.check && !task->codelet->alternative &&
                  !(task->flags & HD_WATCHED))) {
        --*untimed;
        status = launch(worker, task, task->codelet, 0);
    } else if (!status) {
        status = launch_timed(worker, task);
    }
    if (hd_unlikely(worker->leads))
        hd_gang_dismiss(worker);
    hd_set(worker->idle, was_idle, relaxed);
    hd_body_over(s, task, status);
}

static inline void run(hd_worker *worker, hd_task *task)
{
    if (hd_likely(hd_stage(worker, task))) {
        if (hd_unlikely(hd_is_wide(task)) && hd_choose_width(worker, task) > 1)
            hd_gang_lead(worker, task);
        else
            execute(worker, task);
    }
    hd_flush(&worker->sched);
}

void hd_core_run(hd_worker *worker, hd_task *task)
{
    run(worker, task);
}

/* Runs one staged task at most: the others go back, in case its body waits for them. */
static bool retry_staged(hd_worker *worker, const hd_scope *awaited)
{
    hd_list retry = {0};
    int staged = worker->staged_count;
    bool ran = false;
    hd_unstage(worker, awaited, &retry);
    if (!retry.first)
        return false;
    hd_spill_next(worker);
    while (retry.first) {
        hd_task *task = hd_task_of_link(retry.first);
        hd_list_remove(&retry, retry.first);
        if (!(ran = hd_stage(worker, task)))
            continue;
        while (retry.first) {
            hd_task *later = hd_task_of_link(retry.first);
            hd_list_remove(&retry, retry.first);
            hd_keep_staged(worker, later);
        }
        hd_owe_retry(worker);
        hd_core_run(worker, task);
    }
    hd_flush(&worker->sched);
    return ran || worker->staged_count != staged;
}

static void run_with_gang(hd_worker *worker)
{
    hd_gang_occupy(worker);
    execute(worker, worker->gang.task);
    hd_flush(&worker->sched);
}

enum hd_core_result hd_core_step(hd_worker *worker, const hd_scope *awaited, bool thorough)
{
    enum hd_gang_state gang = hd_gang_step(worker);
    bool moved = true;
    if (hd_unlikely(gang == HD_GANG_WAITS))
        return HD_STANDS_BY;
    if (hd_unlikely(gang == HD_GANG_FORMED)) {
        run_with_gang(worker);
    } else if (hd_likely(!worker->staged.first) || !retry_staged(worker, awaited)) {
        hd_task *task =
            awaited || !hd_core_has_room(worker) ? hd_take_child(worker, awaited, thorough) : hd_take(worker);
        if ((moved = task))
            run(worker, task);
    }
    if (awaited && hd_unlikely(worker->next)) /* it must not wait behind the body */
        hd_spill_next(worker);
    hd_flush(&worker->sched);
    return moved ? HD_MOVED : HD_FOUND_NOTHING;
}
