#include "issue.h"

#include "access.h"
#include "job.h"
#include "launch.h"

static unsigned buffer_count(const struct starpu_task *task)
{
    unsigned count = task->cl ? STARPU_TASK_GET_NBUFFERS(task) : 0;
    if (hd_unlikely(count > STARPU_NMAXBUFS && !task->dyn_handles))
        hd_sp_die("a task has %u buffers, so it needs dyn_handles", count);
    for (unsigned i = 0; i < count; i++)
        if (hd_unlikely(
                !STARPU_TASK_GET_HANDLE(task, i) ||
                !(STARPU_TASK_GET_MODE(task, i) & (STARPU_RW | STARPU_SCRATCH | STARPU_REDUX | STARPU_NONE))))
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
    heddle_arg *args;       /* the first is the task's, and its buffers follow */
    unsigned count;         /* of buffers */
    hd_sp_compact *compact; /* or NULL */
    size_t compact_bytes;
} submission;

static bool keeps(const submission *s)
{
    return s->placement.kinds <= 1U << HEDDLE_CPU;
}

static void send(submission *s, unsigned count)
{
    if (s->compact)
        hd_sp_send_compact(s->compact, s->compact_bytes, s->placement.kinds, s->args, count);
    else
        hd_sp_send(s->task, &s->placement, s->args, count);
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
    for (unsigned i = 0; i < buffers; i++)
        holds |= acquire_fixed(s, i);
    if (holds) {
        hd_sp_job *job = s->task->starpu_private;
        s->args[count++] = heddle_after(job->granted);
        count_grant(job);
    }
    send(s, count);
    for (unsigned i = 0; i < buffers; i++)
        hd_sp_accessed(uses[i].handle, uses[i].mode);
    hd_sp_unlock();
    if (uses != few)
        free(uses);
}

static void send_from_frame(void *user)
{
    submission *s = user;
    send(s, 1 + s->count);
}

HD_INLINE void issue(submission *s)
{
    const struct starpu_task *task = s->task;
    bool plain = !s->count || !task->cl->specific_nodes;
    for (unsigned i = 0; i < s->count && plain; i++) {
        hd_sp_handle *handle = STARPU_TASK_GET_HANDLE(task, i);
        int mode = STARPU_TASK_GET_MODE(task, i);
        if (hd_likely(hd_sp_is_plain(handle, mode)))
            s->args[1 + i] = hd_sp_plain_access(handle, mode, keeps(s));
        else if (mode & STARPU_SCRATCH && hd_load(handle->has_scratch, acquire))
            s->args[1 + i] = heddle_scratch((handle->workspace ? handle->workspace : handle)->data);
        else
            plain = false;
    }
    if (hd_unlikely(!plain))
        hd_sp_as_callback(issue_slowly, s);
    else if (hd_unlikely(hd_sp_self.frame))
        hd_sp_as_callback(send_from_frame, s);
    else
        send(s, 1 + s->count);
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

static bool can_be_compact(const struct starpu_task *task)
{
    const struct starpu_codelet *cl = task->cl;
    return cl && !hd_sp_needs_job(task) && !task->callback_func && !task->callback_arg &&
           !task->epilogue_callback_func && !task->prologue_callback_func &&
           !task->prologue_callback_pop_func && !task->execute_on_a_specific_worker && !task->workerids_len &&
           !task->dyn_handles && !task->tag_id && !task->sched_data && !task->profiling_info &&
           task->where == -1 && task->cl_arg_size <= UINT32_MAX && !cl->can_execute && !cl->callback_func &&
           cl->type == STARPU_SEQ;
}

bool hd_sp_issue_compact(struct starpu_task *draft, bool copies_arg)
{
    union {
        hd_sp_compact head;
        char bytes[sizeof(hd_sp_compact) + sizeof draft->handles + HD_SP_SMALL_VALUES];
    } room;
    heddle_arg args[1 + STARPU_NMAXBUFS + HD_SP_MOST_EXTRAS];
    submission s = {.task = draft, .args = args, .compact = &room.head};
    if (!can_be_compact(draft) || !(s.placement.kinds = hd_sp_kinds(draft->cl, -1)) ||
        (hd_sp.has_devices && (draft->flops > 0 || hd_sp_has_cost_function(draft->cl))))
        return false;
    s.count = buffer_count(draft);
    room.head = (hd_sp_compact){.as.codelet = draft->cl,
                                .is_compact = true,
                                .name = draft->name,
                                .arg = copies_arg ? NULL : draft->cl_arg,
                                .arg_size = (uint32_t)draft->cl_arg_size,
                                .priority = draft->priority,
                                .count = (uint8_t)s.count,
                                .has_values = copies_arg,
                                .frees_arg = draft->cl_arg_free && draft->cl_arg};
    for (unsigned i = 0; i < s.count; i++) {
        room.head.handles[i] = draft->handles[i];
        room.head.modes[i] = (uint8_t)STARPU_TASK_GET_MODE(draft, i);
    }
    s.compact_bytes = sizeof room.head + s.count * sizeof *room.head.handles;
    if (copies_arg) {
        memcpy(room.bytes + s.compact_bytes, draft->cl_arg, draft->cl_arg_size);
        s.compact_bytes += draft->cl_arg_size;
    }
    issue(&s);
    return true;
}
