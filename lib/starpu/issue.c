#include "issue.h"

#include "access.h"
#include "job.h"
#include "launch.h"

static unsigned buffer_count(const struct starpu_task *task)
{
    unsigned count = task->cl ? STARPU_TASK_GET_NBUFFERS(task) : 0;
    if (hd_unlikely(count > STARPU_NMAXBUFS && !task->dyn_handles))
        hd_sp_die("a task has %u buffers, so it needs dyn_handles", count);
    const enum starpu_data_access_mode *modes = count ? hd_sp_modes_of(task) : NULL;
    for (unsigned i = 0; i < count; i++)
        if (hd_unlikely(!STARPU_TASK_GET_HANDLE(task, i) || !(modes[i] & (HD_SP_MEANING | STARPU_NONE))))
            hd_sp_die("buffer %u of a task of '%s' has no handle or no mode", i,
                      task->cl->name ? task->cl->name : "");
    return count;
}

bool hd_sp_can_run(struct starpu_task *task)
{
    hd_sp_placement placement;
    buffer_count(task);
    return hd_sp_place(task, &placement);
}

typedef struct submission {
    struct starpu_task *task;
    hd_sp_placement placement;
    heddle_arg *args; /* the first is the task's, and its buffers follow */
    unsigned count;   /* of buffers */
} submission;

static bool keeps(const submission *s)
{
    return s->placement.kinds <= 1U << HEDDLE_CPU;
}

static void count_grant(hd_sp_job *job)
{
    heddle_task granted = job->granted;
    if (hd_subtract(job->ungranted, 1, acq_rel) == 1)
        hd_sp_signal(granted);
}

typedef struct fixed_buffer {
    hd_sp_job *job;
    hd_sp_handle *handle;
    int node;
} fixed_buffer;

static void fixed_granted(int status, heddle_view view, void *user)
{
    fixed_buffer *buffer = user;
    (void)view;
    hd_sp_check_outcome(status, "fetching a buffer to its specific node");
    hd_sp_refresh_acquired(buffer->handle, buffer->node);
    count_grant(buffer->job);
    free(buffer);
}

/* Heddle gives a task all its data in one memory. So a buffer for another is acquired there meanwhile. */
static bool acquire_fixed(submission *s, unsigned index)
{
    hd_sp_job *job = s->task->starpu_private;
    int node = hd_sp_fixed_node(s->task, index);
    heddle_arg *arg = &s->args[1 + index];
    if (node < 0)
        return false;
    if (!job->holds_buffers) {
        job->holds_buffers = true;
        job->granted = hd_sp_event();
        hd_set(job->ungranted, 1, relaxed);
    }
    fixed_buffer *buffer = hd_sp_resize(NULL, sizeof *buffer);
    *buffer = (fixed_buffer){job, STARPU_TASK_GET_HANDLE(s->task, index), node};
    for (unsigned i = 0; i < s->count; i++)
        if (i != index && STARPU_TASK_GET_HANDLE(s->task, i) == buffer->handle &&
            (STARPU_TASK_GET_MODE(s->task, i) | STARPU_TASK_GET_MODE(s->task, index)) & STARPU_W)
            hd_sp_die("a task writes datum '%s' and names it twice, once on a specific node",
                      hd_sp_name_of(buffer->handle));
    hd_add(job->ungranted, 1, relaxed);
    hd_sp_check(heddle_acquire_async(hd_sp.rt,
                                     arg->type == HEDDLE_ARG_COMMUTE ? heddle_update(arg->as.data) : *arg,
                                     node, fixed_granted, buffer));
    *arg = heddle_int(node);
    return true;
}

void hd_sp_release_buffers(struct starpu_task *task)
{
    hd_sp_job *job = task->starpu_private;
    if (!job || !job->holds_buffers)
        return;
    job->holds_buffers = false;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++)
        if (hd_sp_fixed_node(task, i) >= 0)
            hd_sp_check(heddle_release(hd_sp.rt, STARPU_TASK_GET_HANDLE(task, i)->data));
}

static void issue_slowly(void *user)
{
    submission *s = user;
    struct starpu_data_descr few[STARPU_NMAXBUFS],
        *uses = s->count > STARPU_NMAXBUFS ? hd_sp_resize(NULL, s->count * sizeof *uses) : few;
    unsigned buffers = s->count, count = 1 + buffers;
    bool holds = false;
    hd_sp_lock();
    for (unsigned i = 0; i < buffers; i++) { /* the task may be gone as soon as it is sent */
        uses[i] =
            (struct starpu_data_descr){STARPU_TASK_GET_HANDLE(s->task, i), STARPU_TASK_GET_MODE(s->task, i)};
        s->args[1 + i] = hd_sp_access(uses[i].handle, uses[i].mode, keeps(s));
    }
    for (unsigned i = 0; i < buffers; i++) {
        if (!hd_sp_is_settled(uses[i].handle, uses[i].mode))
            hd_sp_die(
                "a task writes a part of datum '%s', and also names its parent or a child of another plan",
                hd_sp_name_of(uses[i].handle->root));
        holds |= acquire_fixed(s, i);
    }
    if (holds) {
        hd_sp_job *job = s->task->starpu_private;
        s->args[count++] = heddle_after(job->granted);
        count_grant(job);
    }
    hd_sp_send(s->task, &s->placement, s->args, count);
    for (unsigned i = 0; i < buffers; i++)
        hd_sp_accessed(uses[i].handle, uses[i].mode);
    hd_sp_unlock();
    if (uses != few)
        free(uses);
}

/* The slow way holds a lock, so it goes past a full window. An empty task then waits there in its stead. */
static void pass_window(void)
{
    enum { INTERVAL = 16 };
    static const heddle_codelet empty =
        HEDDLE_CODELET(.name = "starpu: window", .cpu = hd_sp_nothing, .flags = HEDDLE_PROMPT);
    static _Thread_local unsigned issued;
    if (!hd_sp_self.frame && !hd_sp_self.starting && ++issued % INTERVAL == 0 && !starpu_is_paused() &&
        hd_sp_in_heddle() >= hd_sp.window)
        hd_sp_check(heddle_submit(hd_sp.rt, &empty, NULL, 0));
}

static void send(void *user)
{
    submission *s = user;
    hd_sp_send(s->task, &s->placement, s->args, 1 + s->count);
}

HD_INLINE void issue(submission *s)
{
    const struct starpu_task *task = s->task;
    const starpu_data_handle_t *handles = STARPU_TASK_GET_HANDLES(task);
    const enum starpu_data_access_mode *modes = s->count ? hd_sp_modes_of(task) : NULL;
    bool is_quick = !s->count || !task->cl->specific_nodes;
    for (unsigned i = 0; i < s->count && is_quick; i++)
        is_quick = hd_sp_quick_access(handles[i], modes[i], keeps(s), &s->args[1 + i]);
    if (hd_unlikely(!is_quick)) {
        hd_sp_as_callback(issue_slowly, s);
        pass_window();
    } else if (hd_unlikely(hd_sp_self.frame)) {
        hd_sp_as_callback(send, s);
    } else {
        send(s);
    }
}

int hd_sp_issue(struct starpu_task *task)
{
    enum { OTHERS = HD_SP_MOST_EXTRAS + 2 };
    heddle_arg few[STARPU_NMAXBUFS + OTHERS];
    submission s = {.task = task, .count = buffer_count(task)};
    if (hd_unlikely(!hd_sp_place(task, &s.placement)))
        return -ENODEV;
    s.args = s.count > STARPU_NMAXBUFS ? hd_sp_resize(NULL, (s.count + OTHERS) * sizeof *few) : few;
    issue(&s);
    if (s.args != few)
        free(s.args);
    return 0;
}
