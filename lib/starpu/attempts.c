/* Fault tolerance. A prologue has a task's function run by attempts, which use the data that the task holds.
 * So they run in turn within its body, on its worker. */
#include "layer.h"

static void try_again(void *meta)
{
    struct starpu_task *last = starpu_task_get_current();
    if (!last->failed)
        starpu_task_ft_success(meta);
    else
        starpu_task_submit_nodeps(starpu_task_ft_create_retry(meta, last, try_again));
}

void starpu_task_ft_prologue(void *check)
{
    struct starpu_task *task = starpu_task_get_current();
    void (*function)(void *) = try_again;
    if (!task)
        hd_sp_die("%s() is only for a task's prologue", __func__);
    if (check)
        memcpy(&function, &check, sizeof function);
    starpu_task_submit_nodeps(starpu_task_ft_create_retry(task, task, function));
    hd_sp_self.frame->is_replaced = true;
    starpu_task_end_dep_add(task, 1);
}

static void *copy_of(const void *array, size_t bytes)
{
    return array ? memcpy(hd_sp_resize(NULL, bytes), array, bytes) : NULL;
}

struct starpu_task *starpu_task_ft_create_retry(const struct starpu_task *meta,
                                                const struct starpu_task *like, void (*check)(void *))
{
    struct starpu_task *task = starpu_task_create();
    size_t count = STARPU_TASK_GET_NBUFFERS(like);
    task->name = like->name;
    task->cl = like->cl;
    task->where = like->where;
    task->nbuffers = like->nbuffers;
    task->dyn_handles = copy_of(like->dyn_handles, count * sizeof *like->dyn_handles);
    task->dyn_modes = copy_of(like->dyn_modes, count * sizeof *like->dyn_modes);
    memcpy(task->handles, like->handles, sizeof task->handles);
    memcpy(task->modes, like->modes, sizeof task->modes);
    task->cl_arg = like->cl_arg;
    task->cl_arg_size = like->cl_arg_size;
    task->priority = like->priority;
    task->callback_func = check;
    task->callback_arg = (void *)meta;
    return task;
}

void starpu_task_ft_failed(struct starpu_task *task)
{
    task->failed = 1;
}

void starpu_task_ft_success(struct starpu_task *meta)
{
    starpu_task_end_dep_release(meta);
}

int starpu_task_submit_nodeps(struct starpu_task *task)
{
    hd_sp_frame *body = hd_sp_self.frame;
    while (body && !body->takes_attempts)
        body = body->outer;
    if (!body || body->attempt)
        hd_sp_die("%s() takes one task at a time, from a prologue or from the callback of such a task",
                  __func__);
    unsigned count = STARPU_TASK_GET_NBUFFERS(task);
    if (count != STARPU_TASK_GET_NBUFFERS(body->task) ||
        memcmp(STARPU_TASK_GET_HANDLES(task), STARPU_TASK_GET_HANDLES(body->task),
               count * sizeof *task->handles) != 0)
        hd_sp_die("%s() takes only a task with the data of the one that it stands for", __func__);
    body->attempt = task;
    return 0;
}
