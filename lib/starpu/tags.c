#include "tags.h"

#include <search.h>

typedef struct tag {
    starpu_tag_t id;
    unsigned space; /* 0 for the program's, or a worker plus 1 for the turns of `workerorder` */
    hd_sp_trigger done;
    hd_sp_gate gate; /* the tags that it depends on */
    hd_sp_job *job;  /* the last that was submitted with it, or NULL */
} tag;

static void *tags;

static int compare(const void *a, const void *b)
{
    const tag *x = a, *y = b;
    return x->space != y->space ? (int)x->space - (int)y->space : (x->id > y->id) - (x->id < y->id);
}

static void opened(hd_sp_gate *gate)
{
    hd_sp_job *job = hd_container(gate, tag, gate)->job;
    if (job)
        hd_sp_try_step(&job->start);
}

static tag *find(unsigned space, starpu_tag_t id)
{
    tag **found = tfind(&(tag){.id = id, .space = space}, &tags, compare);
    return found ? *found : NULL;
}

static tag *find_or_add(unsigned space, starpu_tag_t id)
{
    tag *t = find(space, id);
    if (t)
        return t;
    t = hd_sp_resize(NULL, sizeof *t);
    *t = (tag){.id = id, .space = space, .gate.opened = opened};
    if (!tsearch(t, &tags, compare))
        hd_sp_die("out of memory, for a tag");
    return t;
}

static void set_job(tag *t, hd_sp_job *job)
{
    if (t->job && t->job != job) {
        t->job->start.tag_gate = NULL;
        hd_sp_try_step(&t->job->start);
    }
    t->job = job;
}

static void free_tag(void *gone)
{
    tag *t = gone;
    if (t->job)
        hd_sp_unbind_tags(t->job);
    hd_sp_drop_gate(&t->gate);
    hd_sp_drop_trigger(&t->done);
    free(t);
}

static void erase(tag *t)
{
    tdelete(t, &tags, compare);
    set_job(t, NULL);
    free_tag(t);
}

static void notify(tag *t)
{
    if (!t->done.fired)
        hd_sp_fire(&t->done);
}

void hd_sp_bind_tags(hd_sp_job *job)
{
    const struct starpu_task *task = job->task;
    hd_sp_unbind_tags(job);
    if (task->workerorder > 1 && task->execute_on_a_specific_worker)
        hd_sp_connect(&find_or_add(task->workerid + 1, task->workerorder - 1)->done, &job->start.gate);
    if (!task->use_tag)
        return;
    tag *t = find_or_add(0, task->tag_id);
    set_job(t, job);
    job->start.tag_gate = &t->gate;
    if (job->runs > 1 || task->regenerate) /* but a tag that several tasks signal stays done */
        t->done.fired = false;
}

void hd_sp_fire_tags(hd_sp_job *job)
{
    const struct starpu_task *task = job->task;
    tag *t = task->use_tag ? find(0, task->tag_id) : NULL;
    if (t)
        notify(t);
    if (task->workerorder && task->execute_on_a_specific_worker) {
        notify(find_or_add(task->workerid + 1, task->workerorder));
        if ((t = find(task->workerid + 1, task->workerorder - 1)))
            erase(t);
    }
}

void hd_sp_unbind_tags(hd_sp_job *job)
{
    if (job->start.tag_gate)
        hd_container(job->start.tag_gate, tag, gate)->job = NULL;
    job->start.tag_gate = NULL;
}

void starpu_tag_declare_deps_array(starpu_tag_t id, unsigned count, starpu_tag_t *after)
{
    hd_sp_lock();
    for (unsigned i = 0; i < count; i++)
        hd_sp_connect(&find_or_add(0, after[i])->done, &find_or_add(0, id)->gate);
    hd_sp_unlock();
}

void starpu_tag_declare_deps(starpu_tag_t id, unsigned count, ...)
{
    va_list list;
    va_start(list, count);
    for (unsigned i = 0; i < count; i++)
        starpu_tag_declare_deps_array(id, 1, &(starpu_tag_t){va_arg(list, starpu_tag_t)});
    va_end(list);
}

int starpu_tag_wait(starpu_tag_t id)
{
    hd_sp_require_program(__func__);
    hd_sp_lock();
    hd_sp_unlock_and_await(&find_or_add(0, id)->done);
    return 0;
}

int starpu_tag_wait_array(unsigned count, starpu_tag_t *ids)
{
    for (unsigned i = 0; i < count; i++)
        starpu_tag_wait(ids[i]);
    return 0;
}

static void change(starpu_tag_t id, bool notifies, bool restarts)
{
    hd_sp_lock();
    tag *t = find_or_add(0, id);
    if (notifies)
        notify(t);
    if (restarts)
        t->done.fired = false;
    hd_sp_unlock();
}

void starpu_tag_restart(starpu_tag_t id)
{
    change(id, false, true);
}

void starpu_tag_notify_from_apps(starpu_tag_t id)
{
    change(id, true, false);
}

void starpu_tag_notify_restart_from_apps(starpu_tag_t id)
{
    change(id, true, true);
}

void starpu_tag_remove(starpu_tag_t id)
{
    hd_sp_lock();
    tag *t = find(0, id);
    if (t)
        erase(t);
    hd_sp_unlock();
}

/* A task that still waits for a tag never runs. */
void starpu_tag_clear(void)
{
    hd_sp_lock();
    tdestroy(tags, free_tag);
    tags = NULL;
    hd_sp_unlock();
}

struct starpu_task *starpu_tag_get_task(starpu_tag_t id)
{
    hd_sp_lock();
    tag *t = find(0, id);
    struct starpu_task *task = t && t->job ? t->job->task : NULL;
    hd_sp_unlock();
    return task;
}
