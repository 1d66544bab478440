#include "codelets.h"

#include "contexts.h"

#include <dlfcn.h>

static bool allows(struct starpu_task *task, int worker, unsigned implementation)
{
    const struct starpu_codelet *cl = task->cl;
    return hd_sp_function(cl, hd_sp.workers[worker].kind, implementation) &&
           (!cl->can_execute || cl->can_execute((unsigned)worker, task, implementation));
}

int hd_sp_implementation(struct starpu_task *task, int worker)
{
    for (unsigned i = 0; i < STARPU_MAXIMPLEMENTATIONS; i++)
        if (allows(task, worker, i))
            return (int)i;
    return -1;
}

static bool may_run_on(struct starpu_task *task, unsigned kinds, int worker)
{
    unsigned word = (unsigned)worker / 32;
    return kinds >> hd_sp.workers[worker].kind & 1 &&
           (!task->workerids_len ||
            (word < task->workerids_len && task->workerids[word] >> worker % 32 & 1)) &&
           hd_sp_implementation(task, worker) >= 0;
}

int starpu_worker_can_execute_task_impl(unsigned worker, struct starpu_task *task, unsigned *implementations)
{
    const struct starpu_codelet *cl = task->cl;
    hd_sp_worker_at((int)worker); /* which checks it */
    unsigned mask = 0;
    bool may_run = cl && may_run_on(task, hd_sp_kinds(cl, task->where), (int)worker);
    for (unsigned i = 0; may_run && i < STARPU_MAXIMPLEMENTATIONS; i++)
        mask |= (unsigned)allows(task, (int)worker, i) << i;
    if (implementations)
        *implementations = mask;
    return mask != 0;
}

int starpu_worker_can_execute_task(unsigned worker, struct starpu_task *task, unsigned implementation)
{
    unsigned mask;
    return starpu_worker_can_execute_task_impl(worker, task, &mask) &&
           implementation < STARPU_MAXIMPLEMENTATIONS && mask >> implementation & 1;
}

int starpu_worker_can_execute_task_first_impl(unsigned worker, struct starpu_task *task,
                                              unsigned *implementation)
{
    unsigned mask;
    if (starpu_worker_can_execute_task_impl(worker, task, &mask) && implementation)
        *implementation = (unsigned)__builtin_ctz(mask);
    return mask != 0;
}

unsigned starpu_worker_type_can_execute_task(enum starpu_worker_archtype type, const struct starpu_task *task)
{
    return task->cl && starpu_worker_archtype_is_valid(type) &&
           hd_sp_kinds(task->cl, task->where) >> type & 1;
}

/* Heddle takes one core's answer for them all. So a task that suits only some workers of a kind is dealt to
 * one of those that it suits. */
static bool choose_workers(struct starpu_task *task, hd_sp_placement *placement, const bool *members)
{
    static atomic_uint turn;
    int suited[STARPU_NMAXWORKERS], count = 0;
    unsigned accepting = 0, refusing = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++) {
        if (members && !members[worker])
            continue;
        bool suits = may_run_on(task, placement->kinds, worker);
        *(suits ? &accepting : &refusing) |= 1U << hd_sp.workers[worker].kind;
        if (suits)
            suited[count++] = worker;
    }
    placement->kinds = accepting;
    if (count && accepting & refusing)
        placement->worker = suited[hd_add(turn, 1, relaxed) % (unsigned)count];
    return count;
}

static void choose_width(const struct starpu_codelet *cl, hd_sp_placement *placement, int context_width)
{
    /* An SPMD task's threads can be told which workers they stand in for only by their cores. */
    bool is_bound = heddle_worker_at(hd_sp.rt, 0)->core >= 0;
    if (context_width) {
        placement->least = placement->most = context_width;
    } else if (cl->type == STARPU_FORKJOIN || (cl->type == STARPU_SPMD && is_bound)) {
        placement->least = 1;
        placement->most = cl->max_parallelism > 0 ? cl->max_parallelism : 1;
    }
}

bool hd_sp_place(struct starpu_task *task, hd_sp_placement *placement)
{
    const struct starpu_codelet *cl = task->cl;
    *placement = (hd_sp_placement){.scope = hd_sp.rt, .worker = -1};
    if (!cl || (task->where == -1 ? cl->where : (uint32_t)task->where) == STARPU_NOWHERE)
        return true;
    placement->kinds = hd_sp_kinds(cl, task->where);
    bool found = placement->kinds;
    if (task->execute_on_a_specific_worker && task->workerid >= (unsigned)hd_sp.worker_count) {
        placement->least = placement->most = hd_sp_combined_size(task->workerid);
        placement->kinds &= 1U << HEDDLE_CPU;
        return placement->kinds && placement->least;
    }
    if (task->execute_on_a_specific_worker) {
        placement->worker = (int)task->workerid;
        found = may_run_on(task, placement->kinds, placement->worker);
    } else {
        const hd_sp_team *team = hd_sp_team_of(task->sched_ctx);
        if (team)
            placement->scope = team->group;
        if (found && (team || cl->can_execute || task->workerids_len))
            found = choose_workers(task, placement, team ? team->members : NULL);
        if (placement->worker < 0 && (team || cl->type != STARPU_SEQ))
            choose_width(cl, placement, team ? team->width : 0);
    }
    if (placement->worker >= 0)
        placement->kinds = 1U << hd_sp.workers[placement->worker].kind;
    return found;
}

static starpu_cpu_func_t first_function(const struct starpu_codelet *cl)
{
    for (int kind = 0; kind < HEDDLE_KINDS; kind++) {
        int first = hd_sp_first_implementation(cl, kind);
        if (first >= 0)
            return hd_sp_function(cl, kind, (unsigned)first);
    }
    return NULL;
}

static const char *given_name(const struct starpu_codelet *cl)
{
    return cl->model && cl->model->symbol ? cl->model->symbol : cl->name;
}

/* A codelet with no name is known by its function's place in its file, which is the same in every run. */
const char *hd_sp_model_name(const struct starpu_codelet *cl, char *room, size_t bytes)
{
    uintptr_t function = (uintptr_t)first_function(cl);
    Dl_info found = {.dli_fname = ""};
    if (given_name(cl))
        return given_name(cl);
    dladdr((void *)function, &found);
    snprintf(room, bytes, "%s+%#zx", basename(found.dli_fname),
             (size_t)(function - (uintptr_t)found.dli_fbase));
    return room;
}

typedef struct entry {
    heddle_codelet codelet;
    struct entry *next;         /* in its bucket */
    starpu_cpu_func_t function; /* these four are its key */
    const heddle_codelet *pattern;
    unsigned kinds;
    const char *given_name; /* only ever compared, since it may have been freed */
    char name[];
} entry;

/* Entries are only added, so readers take no lock. Two threads may each add the same, which is harmless. */
static __attribute__((noinline)) const heddle_codelet *add_entry(entry *_Atomic *bucket,
                                                                 const struct starpu_codelet *cl,
                                                                 unsigned kinds,
                                                                 const heddle_codelet *pattern)
{
    starpu_cpu_func_t function = first_function(cl);
    const char *name = given_name(cl);
    for (entry *e = hd_load(*bucket, acquire); e && name; e = e->next) /* the name may have moved */
        if (e->function == function && e->kinds == kinds && e->pattern == pattern && !strcmp(e->name, name))
            return &e->codelet;
    char room[128];
    const char *text = hd_sp_model_name(cl, room, sizeof room);
    entry *made = hd_sp_resize(NULL, sizeof *made + strlen(text) + 1);
    *made = (entry){*pattern, hd_load(*bucket, relaxed), function, pattern, kinds, name};
    made->codelet.name = memcpy(made->name, text, strlen(text) + 1);
    made->codelet.cpu = kinds >> HEDDLE_CPU & 1 ? pattern->cpu : NULL;
    made->codelet.cuda = kinds >> HEDDLE_CUDA & 1 ? pattern->cuda : NULL;
    made->codelet.opencl = kinds >> HEDDLE_OPENCL & 1 ? pattern->opencl : NULL;
    while (!hd_replace(*bucket, &made->next, made, acq_rel, relaxed))
        continue;
    return &made->codelet;
}

const heddle_codelet *hd_sp_intern(const struct starpu_codelet *cl, unsigned kinds,
                                   const heddle_codelet *pattern)
{
    enum { BUCKETS = 512, CODE_ALIGNMENT = 16 };
    static entry *_Atomic buckets[BUCKETS];
    starpu_cpu_func_t function = first_function(cl);
    const char *name = given_name(cl);
    entry *_Atomic *bucket = &buckets[(uintptr_t)function / CODE_ALIGNMENT % BUCKETS];
    for (entry *e = hd_load(*bucket, acquire); e; e = e->next)
        if (e->function == function && e->kinds == kinds && e->pattern == pattern && e->given_name == name)
            return &e->codelet;
    return add_entry(bucket, cl, kinds, pattern);
}
