/* Dependencies that the program declares between tasks. */
#include "job.h"

static void declare(struct starpu_task *task, struct starpu_task *after, bool of_end)
{
    hd_sp_lock();
    hd_sp_job *job = hd_sp_job_of(task);
    hd_sp_connect(&hd_sp_job_of(after)->ended, of_end ? &job->end.gate : &job->start.gate);
    if (of_end)
        hd_set(job->has_end_deps, true, relaxed);
    hd_sp_unlock();
}

#define DECLARATIONS(name, of_end)                                                    \
    void starpu_task_declare_##name##_array(struct starpu_task *task, unsigned count, \
                                            struct starpu_task *after[])              \
    {                                                                                 \
        for (unsigned i = 0; i < count; i++)                                          \
            declare(task, after[i], of_end);                                          \
    }                                                                                 \
    void starpu_task_declare_##name(struct starpu_task *task, unsigned count, ...)    \
    {                                                                                 \
        va_list list;                                                                 \
        va_start(list, count);                                                        \
        for (unsigned i = 0; i < count; i++)                                          \
            declare(task, va_arg(list, struct starpu_task *), of_end);                \
        va_end(list);                                                                 \
    }
DECLARATIONS(deps, false)
DECLARATIONS(end_deps, true)

void starpu_task_end_dep_add(struct starpu_task *task, int count)
{
    hd_sp_lock();
    hd_sp_job *job = hd_sp_job_of(task);
    job->end_count += count;
    hd_set(job->has_end_deps, true, relaxed);
    job->end.gate.opened(&job->end.gate);
    hd_sp_unlock();
}

void starpu_task_end_dep_release(struct starpu_task *task)
{
    starpu_task_end_dep_add(task, -1);
}

static unsigned list_tasks(const hd_sp_job *job, const hd_sp_trigger *trigger, unsigned count, unsigned room,
                           struct starpu_task **tasks)
{
    for (hd_link *link = trigger->edges.first; link && count < room; link = link->next) {
        hd_sp_gate *gate = hd_container(link, hd_sp_edge, of_trigger)->gate;
        if (gate->opened != hd_sp_step_opened)
            continue;
        const hd_sp_step *step = hd_container(gate, hd_sp_step, gate);
        if (step->issue == job->start.issue)
            tasks[count++] = hd_container(gate, hd_sp_job, start.gate)->task;
        else if (step->is_merger)
            count = list_tasks(job, &step->hold->issued, count, room, tasks);
    }
    return count;
}

/* Once Heddle has the task, only the successors that were declared are known here. */
int starpu_task_get_task_succs(struct starpu_task *task, unsigned room, struct starpu_task *successors[])
{
    hd_sp_lock();
    const hd_sp_job *job = hd_sp_job_of(task);
    unsigned count = list_tasks(job, &job->ended, 0, room, successors);
    if (job->start.waiting && job->start.hold)
        count = list_tasks(job, &job->start.hold->issued, count, room, successors);
    hd_sp_unlock();
    return (int)count;
}

struct starpu_task *starpu_task_create_sync(starpu_data_handle_t handle, enum starpu_data_access_mode mode)
{
    static struct starpu_codelet sync = {
        .where = STARPU_NOWHERE, .nbuffers = STARPU_VARIABLE_NBUFFERS, .name = "sync"};
    return starpu_task_build(&sync, mode, handle, 0);
}

void starpu_create_sync_task(starpu_tag_t tag, unsigned count, starpu_tag_t *after, void (*callback)(void *),
                             void *arg)
{
    starpu_tag_declare_deps_array(tag, count, after);
    starpu_task_insert(NULL, STARPU_TAG, tag, STARPU_CALLBACK_WITH_ARG_NFREE, callback, arg, 0);
}

void starpu_create_callback_task(void (*callback)(void *), void *arg)
{
    starpu_task_insert(NULL, STARPU_CALLBACK_WITH_ARG_NFREE, callback, arg, 0);
}
