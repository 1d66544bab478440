#include "contexts.h"

typedef struct context {
    bool in_use, has_policy;
    char name[64];
    hd_sp_team *_Atomic team;    /* NULL while it has no workers */
    hd_sp_trigger staffed, idle; /* it has workers; it has no tasks */
    size_t tasks;
    unsigned inheritor;
    int min_priority, max_priority;
    void *user_data, *policy_data;
} context;

/* The first is the whole machine. */
static context contexts[STARPU_NMAX_SCHED_CTXS];
static hd_sp_team *teams;
static int combined_sizes[STARPU_NMAXWORKERS];
static atomic_uint combined_count;

static context *find(unsigned id)
{
    if (id == STARPU_NMAX_SCHED_CTXS)
        id = hd_sp_self.context;
    if (id >= STARPU_NMAX_SCHED_CTXS || !contexts[id].in_use)
        hd_sp_die("there is no scheduling context %u", id);
    return &contexts[id];
}

static context blank(const char *name)
{
    context made = {.in_use = true,
                    .idle.fired = true,
                    .inheritor = STARPU_NMAX_SCHED_CTXS,
                    .min_priority = INT_MIN,
                    .max_priority = INT_MAX};
    snprintf(made.name, sizeof made.name, "%s", name ? name : "");
    return made;
}

void hd_sp_start_contexts(const struct starpu_conf *conf)
{
    contexts[0] = blank("init");
    contexts[0].has_policy = contexts[0].staffed.fired = true;
    if (conf->global_sched_ctx_min_priority != -1)
        contexts[0].min_priority = conf->global_sched_ctx_min_priority;
    if (conf->global_sched_ctx_max_priority != -1)
        contexts[0].max_priority = conf->global_sched_ctx_max_priority;
}

void hd_sp_stop_contexts(void)
{
    for (hd_sp_team *next; teams; teams = next) {
        next = teams->next;
        free(teams);
    }
    memset(contexts, 0, sizeof contexts);
    hd_set(combined_count, 0, relaxed);
    hd_sp_self.context = 0;
}

const hd_sp_team *hd_sp_team_of(unsigned id)
{
    return id < STARPU_NMAX_SCHED_CTXS ? hd_load(contexts[id].team, acquire) : NULL;
}

void hd_sp_enter_context(unsigned id, hd_sp_gate *gate)
{
    context *c = find(id);
    c->tasks++;
    c->idle.fired = false;
    if (!c->staffed.fired)
        hd_sp_connect(&c->staffed, gate);
}

void hd_sp_leave_context(unsigned id)
{
    if (!--contexts[id].tasks)
        hd_sp_fire(&contexts[id].idle);
}

/* Heddle allows a limited number of different groups, so equal teams are shared. */
static hd_sp_team *team_like(hd_sp_team *wanted, bool has_policy)
{
    int workers[STARPU_NMAXWORKERS];
    size_t count = 0;
    for (int i = 0; i < hd_sp.worker_count; i++) {
        const hd_sp_worker *worker = &hd_sp.workers[i];
        if (wanted->members[i] && (!count || workers[count - 1] != worker->worker))
            workers[count++] = worker->worker;
        wanted->width += wanted->members[i] && !has_policy && worker->kind == HEDDLE_CPU;
    }
    hd_sp_team *team = count ? teams : NULL;
    while (team && (team->width != wanted->width ||
                    memcmp(team->members, wanted->members, sizeof team->members) != 0))
        team = team->next;
    if (team || !count)
        return team;
    hd_sp_check(heddle_group_open(hd_sp.rt, &wanted->group, workers, count));
    wanted->next = teams;
    return teams = memcpy(hd_sp_resize(NULL, sizeof *team), wanted, sizeof *team);
}

/* NULL stands for all workers. */
static void change_workers(unsigned id, const int *workers, unsigned count, bool adds)
{
    hd_sp_require_program("changing a scheduling context");
    hd_sp_team wanted = {0};
    hd_sp_lock();
    context *c = find(id);
    if (c == contexts)
        hd_sp_die("the workers of the first scheduling context cannot be changed");
    for (int i = 0; i < hd_sp.worker_count; i++)
        wanted.members[i] = workers ? starpu_sched_ctx_contains_worker(i, id) : adds;
    for (unsigned i = 0; workers && i < count; i++) {
        starpu_worker_get_type(workers[i]); /* which checks it */
        wanted.members[workers[i]] = adds;
    }
    hd_sp_team *team = team_like(&wanted, c->has_policy);
    hd_set(c->team, team, release);
    if (team && !c->staffed.fired)
        hd_sp_fire_once(&c->staffed);
    c->staffed.fired = team;
    hd_sp_unlock();
}

unsigned starpu_sched_ctx_create(int *workers, int count, const char *name, ...)
{
    context made = blank(name);
    va_list list;
    va_start(list, name);
    for (int key; (key = va_arg(list, int));) {
        if (key == STARPU_SCHED_CTX_POLICY_NAME || key == STARPU_SCHED_CTX_POLICY_STRUCT)
            made.has_policy = (va_arg(list, void *), true); /* all contexts share the runtime's */
        else if (key == STARPU_SCHED_CTX_POLICY_MIN_PRIO)
            made.min_priority = va_arg(list, int);
        else if (key == STARPU_SCHED_CTX_POLICY_MAX_PRIO)
            made.max_priority = va_arg(list, int);
        else if (key == STARPU_SCHED_CTX_USER_DATA)
            made.user_data = va_arg(list, void *);
        else if (key == STARPU_SCHED_CTX_HIERARCHY_LEVEL || key == STARPU_SCHED_CTX_NESTED)
            (void)va_arg(list, unsigned); /* no context hands its tasks on to another */
        else
            hd_sp_die("starpu_sched_ctx_create() has no argument %#x", (unsigned)key);
    }
    va_end(list);
    unsigned id = 1;
    hd_sp_lock();
    while (id < STARPU_NMAX_SCHED_CTXS && contexts[id].in_use)
        id++;
    if (id == STARPU_NMAX_SCHED_CTXS)
        hd_sp_die("there can be only %d scheduling contexts at a time", STARPU_NMAX_SCHED_CTXS);
    contexts[id] = made;
    hd_sp_unlock();
    if (count)
        change_workers(id, count < 0 ? NULL : workers, (unsigned)count, true);
    return id;
}

void starpu_sched_ctx_add_workers(int *workers, unsigned count, unsigned id)
{
    if (count && find(id) != contexts)
        change_workers(id, workers, count, true);
}

void starpu_sched_ctx_remove_workers(int *workers, unsigned count, unsigned id)
{
    if (count)
        change_workers(id, workers, count, false);
}

int starpu_task_wait_for_all_in_ctx(unsigned id)
{
    if (find(id) == contexts)
        return starpu_task_wait_for_all();
    hd_sp_require_program(__func__);
    hd_sp_lock();
    hd_sp_unlock_and_await(&find(id)->idle);
    return 0;
}

/* Its inheritor gets its workers once its tasks have ended. */
void starpu_sched_ctx_delete(unsigned id)
{
    context *c = find(id);
    int *workers;
    if (c == contexts)
        return;
    starpu_task_wait_for_all_in_ctx(id);
    unsigned count = starpu_sched_ctx_get_workers_list(id, &workers);
    if (c->inheritor < STARPU_NMAX_SCHED_CTXS && contexts[c->inheritor].in_use)
        starpu_sched_ctx_add_workers(workers, count, c->inheritor);
    free(workers);
    hd_sp_lock();
    c->in_use = false;
    hd_set(c->team, NULL, relaxed);
    hd_sp_unlock();
    if (hd_sp_self.context == id)
        hd_sp_self.context = 0;
}

unsigned starpu_sched_ctx_contains_worker(int worker, unsigned id)
{
    const hd_sp_team *team = hd_load(find(id)->team, acquire);
    return worker >= 0 && worker < hd_sp.worker_count &&
           (team ? team->members[worker] : find(id) == contexts);
}

unsigned starpu_sched_ctx_get_nworkers(unsigned id)
{
    unsigned count = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        count += starpu_sched_ctx_contains_worker(worker, id);
    return count;
}

unsigned starpu_sched_ctx_get_workers_list(unsigned id, int **workers)
{
    unsigned count = 0;
    *workers = hd_sp_zeros((size_t)hd_sp.worker_count * sizeof **workers);
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (starpu_sched_ctx_contains_worker(worker, id))
            (*workers)[count++] = worker;
    return count;
}

unsigned starpu_sched_ctx_get_nshared_workers(unsigned id, unsigned other)
{
    unsigned count = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        count +=
            starpu_sched_ctx_contains_worker(worker, id) && starpu_sched_ctx_contains_worker(worker, other);
    return count;
}

unsigned starpu_sched_ctx_contains_type_of_worker(enum starpu_worker_archtype type, unsigned id)
{
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (starpu_worker_get_type(worker) == type && starpu_sched_ctx_contains_worker(worker, id))
            return true;
    return false;
}

unsigned starpu_sched_ctx_worker_get_id(unsigned id)
{
    return (unsigned)(starpu_sched_ctx_contains_worker(starpu_worker_get_id(), id) ? starpu_worker_get_id()
                                                                                   : -1);
}

void starpu_sched_ctx_display_workers(unsigned id, FILE *output)
{
    fprintf(output, "context %u (%s):\n", id, find(id)->name);
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (starpu_sched_ctx_contains_worker(worker, id))
            fprintf(output, "\t%s\n", heddle_worker_at(hd_sp.rt, hd_sp.workers[worker].worker)->name);
}

void starpu_sched_ctx_get_available_cpuids(unsigned id, int **cores, int *count)
{
    *count = (int)starpu_sched_ctx_get_workers_list(id, cores);
    for (int i = 0; i < *count; i++)
        (*cores)[i] = starpu_worker_get_bindid((*cores)[i]);
}

typedef struct parallel_code {
    void *(*function)(void *), *arg, *result;
} parallel_code;

static void run_parallel_code(void **buffers, void *arg)
{
    parallel_code *code = arg;
    (void)buffers;
    code->result = code->function(code->arg);
}

void *starpu_sched_ctx_exec_parallel_code(void *(*function)(void *), void *arg, unsigned id)
{
    static struct starpu_codelet codelet = {.type = STARPU_FORKJOIN,
                                            .max_parallelism = INT_MAX,
                                            .cpu_funcs = {run_parallel_code},
                                            .name = "starpu: parallel code"};
    parallel_code code = {function, arg, NULL};
    if (starpu_task_insert(&codelet, STARPU_CL_ARGS_NFREE, &code, sizeof code, STARPU_SCHED_CTX, id,
                           STARPU_TASK_SYNCHRONOUS, 1, 0))
        hd_sp_die("scheduling context %u has no core for parallel code", id);
    return code.result;
}

void starpu_sched_ctx_set_context(unsigned *id)
{
    hd_sp_self.context = id && *id < STARPU_NMAX_SCHED_CTXS ? *id : 0;
}

unsigned starpu_sched_ctx_get_context(void)
{
    return hd_sp_self.context ? hd_sp_self.context : STARPU_NMAX_SCHED_CTXS;
}

#define GETTER(type, field)                        \
    type starpu_sched_ctx_get_##field(unsigned id) \
    {                                              \
        return find(id)->field;                    \
    }
#define PROPERTY(type, field)                                  \
    GETTER(type, field)                                        \
    void starpu_sched_ctx_set_##field(unsigned id, type value) \
    {                                                          \
        find(id)->field = value;                               \
    }
PROPERTY(unsigned, inheritor)
PROPERTY(void *, user_data)
PROPERTY(void *, policy_data)
GETTER(int, min_priority)
GETTER(int, max_priority)

int starpu_sched_ctx_set_min_priority(unsigned id, int priority)
{
    find(id)->min_priority = priority;
    return 0;
}

int starpu_sched_ctx_set_max_priority(unsigned id, int priority)
{
    find(id)->max_priority = priority;
    return 0;
}

int starpu_sched_get_min_priority(void)
{
    return find(STARPU_NMAX_SCHED_CTXS)->min_priority;
}

int starpu_sched_get_max_priority(void)
{
    return find(STARPU_NMAX_SCHED_CTXS)->max_priority;
}

/* A combined worker stands for a number of cores, and Heddle chooses which. */
int starpu_combined_worker_assign_workerid(int count, int workers[])
{
    for (int i = 0; i < count; i++)
        if (starpu_worker_get_type(workers[i]) != STARPU_CPU_WORKER)
            return -EINVAL;
    hd_sp_lock();
    unsigned index = hd_load(combined_count, relaxed);
    if (index == STARPU_NMAXWORKERS)
        hd_sp_die("there can be only %d combined workers", STARPU_NMAXWORKERS);
    combined_sizes[index] = count;
    hd_set(combined_count, index + 1, release);
    hd_sp_unlock();
    return hd_sp.worker_count + (int)index;
}

unsigned starpu_combined_worker_get_count(void)
{
    return hd_load(combined_count, acquire);
}

int hd_sp_combined_size(unsigned worker)
{
    unsigned index = worker - (unsigned)hd_sp.worker_count;
    return index < starpu_combined_worker_get_count() ? combined_sizes[index] : 0;
}
