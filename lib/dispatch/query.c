/* What a policy can ask about jobs, data and the machine. */
#include "base/random.h"
#include "dispatch/cost.h"
#include "dispatch/failure.h"
#include "machine/energy.h"

static hd_worker *worker_at(const heddle_sched *s, int worker)
{
    return worker >= 0 && worker < s->rt->machine.worker_count ? &s->rt->workers[worker] : NULL;
}

static bool is_memory(const heddle_sched *s, int memory)
{
    return memory >= 0 && memory < s->rt->store.memory_count;
}

heddle_runtime *heddle_sched_runtime(const heddle_sched *s)
{
    return &s->rt->handle;
}

/* A policy that forgot a size would write over the runtime's memory. It gets spare bytes to finish on. */
static void *undeclared_state(hd_runtime *rt, const char *reason)
{
    static _Alignas(max_align_t) char spare[HD_MAX_JOB_SIZE];
    hd_blame_policy(rt, NULL, "%s", reason);
    hd_set(rt->policy.broken, true, relaxed);
    return spare;
}

void *heddle_sched_state(const heddle_sched *s)
{
    void *state = s->rt->policy.state;
    return hd_likely(state) ? state : undeclared_state(s->rt, "uses its state, but its state_size is 0");
}

int heddle_sched_worker(const heddle_sched *s)
{
    return s->worker && s->worker->role != HD_SERVICE_WORKER ? s->worker->index : -1;
}

double heddle_sched_random(heddle_sched *s)
{
    uint64_t state = hd_mix(s->rt->options.seed) + hd_mix(hd_add(s->rt->policy.draws, 1, relaxed));
    return hd_random_unit(&state);
}

bool heddle_sched_stalled(const heddle_sched *s)
{
    return s->stalled;
}

bool heddle_sched_scarce(const heddle_sched *s, int memory)
{
    return is_memory(s, memory) && hd_store_scarce(&s->rt->store, memory);
}

double heddle_link_seconds(const heddle_sched *s, int from, int to, size_t bytes)
{
    return from != to && is_memory(s, from) && is_memory(s, to) ? hd_transfer_seconds(s->rt, from, to, bytes)
                                                                : 0;
}

static bool is_use(const hd_slot *slot)
{
    return slot->mode & (HD_READ | HD_WRITE);
}

heddle_job_info heddle_job_describe(const heddle_job *job)
{
    const hd_extras *extras = hd_task_extras(job);
    heddle_job_info info = {hd_task_serial(job),
                            job->codelet,
                            hd_given_label(job),
                            job->priority,
                            0,
                            job->kinds,
                            extras->worker,
                            extras->least_cores,
                            extras->most_cores,
                            job->flags & HD_IS_CHILD ? hd_task_serial(job->body->parent) : 0};
    for (uint32_t i = 0; i < job->slot_count; i++)
        info.uses += is_use(&job->slots[i]);
    return info;
}

int heddle_job_priority(const heddle_job *job)
{
    return job->priority;
}

void *heddle_job_state(const heddle_job *job)
{
    void *state = job->flags & HD_OVERFLOWS ? job->overflow : (void *)job->tail;
    if (hd_unlikely(state == job->slots))
        return undeclared_state(hd_self.innermost->rt, "uses a job's state, but its job_size is 0");
    return state;
}

bool heddle_job_runs_on(const heddle_sched *s, const heddle_job *job, int worker)
{
    return worker_at(s, worker) && hd_can_run(s->rt, job, worker_at(s, worker));
}

/* Policies walk a job's uses in order, so the search goes on from the last one found. */
static const hd_slot *use_at(const hd_task *job, int use)
{
    static _Thread_local struct {
        const hd_task *job;
        uint64_t serial;
        int use;
        uint32_t slot;
    } last;
    enum { WORTH_REMEMBERING = 16 };
    bool resumes = use > WORTH_REMEMBERING && last.job == job && last.serial == hd_task_serial(job) &&
                   last.use == use - 1;
    int skipped = resumes ? last.use : 0;
    for (uint32_t i = resumes ? last.slot : 0; i < job->slot_count; i++) {
        if (!is_use(&job->slots[i]) || skipped++ != use)
            continue;
        if (use >= WORTH_REMEMBERING) {
            last.job = job;
            last.serial = hd_task_serial(job);
            last.use = use;
            last.slot = i;
        }
        return &job->slots[i];
    }
    return NULL;
}

heddle_use heddle_job_use(const heddle_sched *s, const heddle_job *job, int use)
{
    (void)s;
    const hd_slot *slot = use_at(job, use);
    if (!slot)
        return (heddle_use){.bytes = 0};
    return (heddle_use){
        slot->as.datum->handle, slot->as.datum->bytes, slot->mode & HD_READ, slot->mode & HD_WRITE, {0}};
}

static bool names_overlap(const hd_task *task, const hd_datum *datum)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
        if (slot->mode & ~HD_SCRATCH && hd_data_overlap(slot->as.datum, datum))
            return true;
    return false;
}

/* A core may be writing it without the store's knowing, which would take the copy for current. A predecessor
 * that only reads it, or that stands for others, may itself wait for such a writer. */
static bool may_be_written_before(const heddle_sched *s, const hd_task *job, const hd_datum *datum)
{
    uint8_t state = hd_load(job->state, acquire); /* another thread may just have made it ready */
    if (state != HD_WAITING && state != HD_BUILDING)
        return false;
    if (!s->rt->policy.serial || state == HD_BUILDING)
        return true;
    for (uint32_t i = 0; i < job->edge_count; i++) {
        const hd_task *before = hd_edge_source(&hd_task_edges(job)[i]);
        if (before &&
            (names_overlap(before, datum) || (hd_task_role(before) == HD_SETTLE && !before->slot_count)))
            return true;
    }
    return false;
}

void heddle_job_prefetch(heddle_sched *s, heddle_job *job, int use, int worker)
{
    if (!worker_at(s, worker) || s->choosing_victim ||
        (job != s->subject && hd_load(job->state, relaxed) > HD_HELD)) {
        hd_blame_policy(s->rt, job, "prefetched for no worker, or for a task that it has placed");
        return;
    }
    const hd_slot *only = use_at(job, use);
    for (const hd_slot *slot = job->slots; slot < job->slots + job->slot_count; slot++)
        if (is_use(slot) && (use == HEDDLE_ALL ? slot->mode & HD_READ : slot == only) &&
            !may_be_written_before(s, job, slot->as.datum))
            hd_store_want(&s->rt->store, slot->as.datum, worker_at(s, worker)->info.memory);
}

int heddle_job_set_cores(const heddle_sched *s, heddle_job *job, int cores)
{
    if (!hd_is_wide(job))
        return 1;
    int most = job->extras.most_cores < s->rt->machine.core_count ? job->extras.most_cores
                                                                  : s->rt->machine.core_count;
    cores = cores < most ? cores : most;
    return hd_placement_of(job)->width = cores > job->extras.least_cores ? cores : job->extras.least_cores;
}

/* A prediction as the `estimates` option lets a policy have it. The error depends only on the seed, the job
 * and the kind of worker, so that policies which are compared meet the same, and equal workers stay equal. */
static double distort(const hd_runtime *rt, const hd_task *job, int kind, double seconds, bool *known)
{
    if (rt->options.estimates == INFINITY) {
        *known = false;
        return 1;
    }
    uint64_t state = hd_mix(~rt->options.seed) ^ hd_mix(hd_task_serial(job) * HEDDLE_KINDS + (uint64_t)kind);
    return seconds * hd_log_normal(state, rt->options.estimates);
}

double heddle_job_seconds(const heddle_sched *s, heddle_job *job, int worker, bool *known)
{
    bool unused;
    known = known ? known : &unused;
    *known = true;
    const hd_worker *runner = worker_at(s, worker);
    if (!runner || !hd_can_run(s->rt, job, runner))
        return INFINITY;
    double seconds = hd_predict(s->rt, job, runner, known, NULL);
    return hd_unlikely(s->rt->options.estimates > 0) ? distort(s->rt, job, runner->info.kind, seconds, known)
                                                     : seconds;
}

double heddle_job_joules(const heddle_sched *s, heddle_job *job, int worker)
{
    double seconds = heddle_job_seconds(s, job, worker, NULL);
    if (seconds == INFINITY)
        return INFINITY;
    int cores = worker_at(s, worker)->role == HD_CPU_WORKER ? hd_width(job) : 1;
    return seconds * cores * hd_extra_watts(&s->rt->machine, worker);
}

double heddle_job_fetch_seconds(const heddle_sched *s, const heddle_job *job, int worker, size_t *bytes)
{
    return hd_fetch_seconds(s->rt, job, worker_at(s, worker) ? worker_at(s, worker)->info.memory : -1, bytes);
}

static const hd_datum *datum_of(const heddle_sched *s, heddle_data data)
{
    const hd_node *node = hd_graph_node(&s->rt->graph, data);
    return node ? &node->datum : NULL;
}

bool heddle_data_is_in(const heddle_sched *s, heddle_data data, int memory)
{
    const hd_datum *datum = datum_of(s, data);
    return datum && is_memory(s, memory) && !hd_replica_is(&datum->replicas[memory], HD_STALE);
}

int heddle_data_numa_node(const heddle_sched *s, heddle_data data)
{
    hd_datum *datum = (hd_datum *)datum_of(s, data);
    return datum ? hd_load(datum->numa_node, relaxed) : -1;
}

size_t heddle_data_jobs(const heddle_sched *s, heddle_data data, heddle_job **jobs, size_t room)
{
    const hd_datum *datum = s->choosing_victim ? datum_of(s, data) : NULL;
    size_t count = 0;
    for (hd_link *link = datum ? datum->future.first : NULL; link && count < room; link = link->next) {
        hd_task *job = hd_container(link, hd_future, link)->job;
        if (job && hd_load(job->state, acquire) != HD_BUILDING)
            jobs[count++] = job;
    }
    return count;
}
