/* A task's life, from its creation to its destruction, and waiting for it. */
#include "contexts.h"
#include "issue.h"
#include "order.h"
#include "profiling.h"
#include "spares.h"
#include "tags.h"

struct starpu_codelet starpu_codelet_nop = {.where = STARPU_NOWHERE, .name = "nop"};

void starpu_codelet_init(struct starpu_codelet *codelet)
{
    *codelet = (struct starpu_codelet){0};
}

void starpu_task_init(struct starpu_task *task)
{
    *task = (struct starpu_task)STARPU_TASK_INITIALIZER;
}

struct starpu_task *starpu_task_create(void)
{
    struct starpu_task *task = hd_sp_take_spare();
    starpu_task_init(task);
    task->destroy = 1;
    return task;
}

struct starpu_task *starpu_task_dup(struct starpu_task *task)
{
    struct starpu_task *copy = hd_sp_take_spare();
    *copy = *task;
    copy->starpu_private = copy->dyn_interfaces = NULL;
    return copy;
}

static void finish_deferred(hd_sp_step *step)
{
    hd_sp_job *job = hd_container(step, hd_sp_job, end);
    heddle_task deferred = job->deferred;
    job->deferred = (heddle_task){0};
    if (!job->has_on_end)
        hd_sp_finish(job->task);
    hd_sp_check(heddle_finish(hd_sp.rt, deferred, 0));
}

static void try_end(hd_sp_gate *gate)
{
    hd_sp_job *job = hd_container(gate, hd_sp_job, end.gate);
    if (job->end_count <= 0)
        hd_sp_try_step(&job->end);
}

static void start(hd_sp_step *step)
{
    if (hd_sp_issue(hd_container(step, hd_sp_job, start)->task))
        hd_sp_die("no worker can run a task that was waiting");
}

hd_sp_job *hd_sp_job_of(struct starpu_task *task)
{
    static unsigned long last_id;
    if (!task->starpu_private) {
        hd_sp_job *job = task->starpu_private = hd_sp_resize(NULL, sizeof *job);
        *job = (hd_sp_job){.task = task,
                           .start = {.issue = start, .gate.opened = hd_sp_step_opened},
                           .end = {.issue = finish_deferred, .gate.opened = try_end},
                           .id = ++last_id};
    }
    return task->starpu_private;
}

static bool is_current(const struct starpu_task *task)
{
    return hd_sp_self.frame && hd_sp_self.frame->task == task;
}

/* A wait for its tag returns before its callback has. */
static void free_job(hd_sp_job *job)
{
    hd_sp_lock();
    if (job->ended.fired && !job->over.fired && !hd_sp_self.frame) {
        hd_sp_unlock_and_await(&job->over);
        hd_sp_lock();
    }
    hd_sp_unbind_tags(job);
    hd_sp_drop_gate(&job->start.gate);
    hd_sp_drop_gate(&job->end.gate);
    hd_sp_drop_trigger(&job->ended);
    hd_sp_unlock();
    free(job);
}

void starpu_task_clean(struct starpu_task *task)
{
    if (task->starpu_private)
        free_job(task->starpu_private);
    task->starpu_private = NULL;
    task->status = STARPU_TASK_INIT;
    if (!task->dyn_handles && !task->dyn_interfaces && !task->dyn_modes && !task->profiling_info)
        return;
    free(task->dyn_handles);
    free(task->dyn_interfaces);
    free(task->dyn_modes);
    free(task->profiling_info);
    task->dyn_interfaces = NULL;
    task->dyn_handles = NULL;
    task->dyn_modes = NULL;
    task->profiling_info = NULL;
}

/* A task that is still in use, by this thread or by its callback on another, is left for its end to destroy.
 */
static bool abandon_if_in_use(struct starpu_task *task)
{
    if (!task->starpu_private) {
        task->destroy |= is_current(task);
        return is_current(task);
    }
    hd_sp_lock();
    hd_sp_job *job = task->starpu_private;
    bool in_use = is_current(task) || job->in_callback;
    job->is_abandoned |= in_use;
    hd_sp_unlock();
    return in_use;
}

void starpu_task_destroy(struct starpu_task *task)
{
    if (hd_sp_self.frame && abandon_if_in_use(task))
        return;
    starpu_task_clean(task);
#define FREE_IF_ASKED(field) (task->field##_free ? free(task->field) : (void)0)
    FREE_IF_ASKED(cl_arg);
    FREE_IF_ASKED(cl_ret);
    FREE_IF_ASKED(callback_arg);
    FREE_IF_ASKED(epilogue_callback_arg);
    FREE_IF_ASKED(prologue_callback_arg);
    FREE_IF_ASKED(prologue_callback_pop_arg);
    hd_sp_give_spare(task);
}

void starpu_task_set_destroy(struct starpu_task *task)
{
    hd_sp_lock();
    hd_sp_job *job = hd_sp_job_of(task);
    bool is_over = job->over.fired;
    job->is_abandoned = true;
    hd_sp_unlock();
    if (is_over)
        starpu_task_destroy(task);
}

static int submit_job(struct starpu_task *task)
{
    if (!hd_sp_can_run(task))
        return -ENODEV;
    unsigned count = task->cl ? STARPU_TASK_GET_NBUFFERS(task) : 0;
    hd_sp_use few[STARPU_NMAXBUFS],
        *uses = count > STARPU_NMAXBUFS ? hd_sp_resize(NULL, count * sizeof *uses) : few;
    for (unsigned i = 0; i < count; i++)
        uses[i] = hd_sp_use_of(STARPU_TASK_GET_HANDLE(task, i), STARPU_TASK_GET_MODE(task, i),
                               task->handles_sequential_consistency ? task->handles_sequential_consistency[i]
                                                                    : task->sequential_consistency);
    hd_sp_lock();
    hd_sp_job *job = hd_sp_job_of(task);
    if (job->runs++ && !job->ended.fired)
        hd_sp_die("task '%s' is submitted again before it has ended",
                  starpu_task_get_name(task) ? starpu_task_get_name(task) : "");
    hd_sp_profile_submission(task);
    job->ended.fired = job->over.fired = false;
    job->context = task->sched_ctx;
    task->status = STARPU_TASK_BLOCKED;
    if (job->context)
        hd_sp_enter_context(job->context, &job->start.gate);
    hd_sp_bind_tags(job);
    hd_sp_order(&job->start, uses, count);
    if (uses != few)
        free(uses);
    return 0;
}

int starpu_task_submit(struct starpu_task *task)
{
    if (hd_unlikely(!hd_sp.rt))
        hd_sp_require_runtime();
    if (task->sched_ctx >= STARPU_NMAX_SCHED_CTXS)
        task->sched_ctx = hd_sp_self.context;
    if (hd_likely(!hd_sp_needs_job(task)))
        return hd_sp_issue(task);
    if (!task->synchronous)
        return submit_job(task);
    hd_sp_require_program("a synchronous starpu_task_submit");
    task->detach = 0;
    int status = submit_job(task);
    return status ? status : starpu_task_wait(task);
}

int starpu_task_submit_to_ctx(struct starpu_task *task, unsigned context)
{
    task->sched_ctx = context;
    return starpu_task_submit(task);
}

bool hd_sp_defer_end(struct starpu_task *task, heddle_call *call, bool has_on_end)
{
    hd_sp_lock();
    hd_sp_job *job = task->starpu_private;
    bool waits = job->end.gate.missing || job->end_count > 0;
    if (waits) {
        job->deferred = heddle_defer(call);
        if (!job->deferred.serial)
            hd_sp_die("an asynchronous device function's task cannot gain end dependencies once it is ready");
        job->has_on_end = has_on_end;
        job->end.waiting = true;
        hd_sp_add_pending(1);
    } else {
        hd_sp_pass(&job->end.gate);
    }
    hd_sp_unlock();
    return waits;
}

/* Called with the lock, which it drops for the callback. From the moment that a run has ended, the task may
 * be submitted again. So it is over, and may be freed, only when its last run and all the callbacks are. */
static void finish_job(hd_sp_job *job, void (*callback)(void *))
{
    struct starpu_task *task = job->task;
    void *arg = task->callback_arg;
    unsigned context = job->context;
    task->status = STARPU_TASK_FINISHED;
    hd_sp_fire(&job->ended);
    hd_sp_fire_tags(job);
    if (callback) {
        job->in_callback++;
        hd_sp_profile_callback(task, false);
        hd_sp_unlock();
        hd_sp_call_back(callback, arg, task);
        hd_sp_lock();
        hd_sp_profile_callback(task, true);
        job->in_callback--;
    }
    bool is_last = job->ended.fired && !job->in_callback, regenerates = is_last && task->regenerate;
    bool destroys = is_last && !regenerates && ((task->destroy && task->detach) || job->is_abandoned);
    if (regenerates) {
        hd_sp_unlock();
        if (submit_job(task))
            hd_sp_die("no worker can run a task that regenerates");
        hd_sp_lock();
    } else if (is_last) {
        hd_sp_fire(&job->over);
    }
    if (context)
        hd_sp_leave_context(context);
    hd_sp_unlock();
    if (destroys)
        starpu_task_destroy(task);
}

void hd_sp_finish(struct starpu_task *task)
{
    void (*callback)(void *) =
        task->callback_func || !task->cl ? task->callback_func : task->cl->callback_func;
    hd_sp_release_buffers(task);
    hd_sp_profile_end(task);
    hd_sp_call_back(task->epilogue_callback_func, task->epilogue_callback_arg, task);
    if (!task->starpu_private) {
        task->status = STARPU_TASK_FINISHED;
        if (callback) {
            hd_sp_profile_callback(task, false);
            hd_sp_call_back(callback, task->callback_arg, task);
            hd_sp_profile_callback(task, true);
        }
        if (!task->starpu_private && !task->regenerate) {
            if (task->destroy)
                starpu_task_destroy(task);
            return;
        }
        callback = NULL; /* which has given it a job */
    }
    hd_sp_lock();
    finish_job(hd_sp_job_of(task), callback);
}

int starpu_task_finished(struct starpu_task *task)
{
    hd_sp_lock();
    bool is_over = hd_sp_job_of(task)->over.fired;
    hd_sp_unlock();
    return is_over;
}

int starpu_task_wait(struct starpu_task *task)
{
    hd_sp_require_program(__func__);
    if (task->detach)
        return -EINVAL;
    hd_sp_lock();
    hd_sp_unlock_and_await(&hd_sp_job_of(task)->over);
    if (task->destroy)
        starpu_task_destroy(task);
    return 0;
}

int starpu_task_wait_array(struct starpu_task **tasks, unsigned count)
{
    int status = 0;
    for (unsigned i = 0; i < count && !status; i++)
        status = starpu_task_wait(tasks[i]);
    return status;
}

int starpu_task_nsubmitted(void)
{
    return (int)(hd_load(hd_sp_pending, seq_cst) + hd_sp_in_heddle());
}

/* Heddle refuses to block the thread that has paused it, and in StarPU another thread may resume. */
int starpu_task_wait_for_no_ready(void)
{
    hd_sp_require_program(__func__);
    do {
        while (starpu_is_paused() && hd_sp_in_heddle())
            starpu_usleep(100);
        hd_sp_check(heddle_wait_in_place(hd_sp.rt));
    } while (hd_sp_in_heddle());
    return 0;
}

int starpu_task_wait_for_all(void)
{
    hd_sp_require_program(__func__);
    do {
        if (hd_load(hd_sp_pending, seq_cst)) {
            hd_sp_lock();
            hd_sp_unlock_and_await(&hd_sp_none_pending);
        }
        starpu_task_wait_for_no_ready();
    } while (starpu_task_nsubmitted());
    return 0;
}

int starpu_task_wait_for_n_submitted(unsigned count)
{
    hd_sp_require_program(__func__);
    if (!count || hd_sp.simulated)
        return starpu_task_wait_for_all();
    while ((unsigned)starpu_task_nsubmitted() > count)
        starpu_usleep(100);
    return 0;
}

const char *starpu_task_get_model_name(struct starpu_task *task)
{
    const struct starpu_codelet *cl = task ? task->cl : NULL;
    return !cl ? NULL : cl->model && cl->model->symbol ? cl->model->symbol : cl->name;
}

const char *starpu_task_get_name(struct starpu_task *task)
{
    return task && task->name ? task->name : starpu_task_get_model_name(task);
}

const char *starpu_task_status_get_as_string(enum starpu_task_status status)
{
    static const char *const names[] = {"STARPU_TASK_INIT", "STARPU_TASK_BLOCKED", "STARPU_TASK_READY",
                                        "STARPU_TASK_RUNNING", "STARPU_TASK_FINISHED"};
    return status <= STARPU_TASK_FINISHED ? names[status] : names[STARPU_TASK_BLOCKED];
}

unsigned long starpu_task_get_job_id(struct starpu_task *task)
{
    hd_sp_lock();
    unsigned long id = hd_sp_job_of(task)->id;
    hd_sp_unlock();
    return id;
}

void heddle_starpu_set_mode(struct starpu_task *task, int mode, int index)
{
    if (task->cl->nbuffers == STARPU_VARIABLE_NBUFFERS || task->dyn_modes)
        HEDDLE_STARPU_EITHER(task, modes)[index] = mode;
}
