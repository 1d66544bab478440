/* The default. Equal CPU workers mostly steal work. Any other task goes where it is predicted to end first,
 * and is committed early if that is the device that its predecessors are on. */
#include "auto.h"

#include <math.h>
#include <stdlib.h>

/* CPU cores that would add less than this to the devices' throughput only take tasks that they do faster.
 * Any other would gain next to nothing, and might hold up the critical path for a long time. */
#define WORTHWHILE_CPU_SHARE 0.03
/* Data that goes to a device usually serves several tasks there. */
#define USES_PER_LOAD 8
#define LAUNCH_SECONDS 5e-6
/* On 16 cores, a single queue speeds up an LU with tiles of this size, and slows it at a quarter of that. */
#define LARGE_OUTPUT (128 << 10)

typedef struct state {
    int workers, cpus; /* `cpus` are the first workers, if they are alike and share the host's memory */
    int numa_nodes;
    double nominal_cpu_share; /* their flops over the devices' */
    int device_memory;        /* one that stands for them all, or the host's if there is none */
    bool plans;               /* that memory is limited */
    _Atomic double *backlogs; /* predicted seconds placed and not ended; the first is for all of `cpus` */
    /* Running means over recent tasks that both kinds can run. A lost update does no harm. */
    _Atomic double device_seconds, cpu_seconds;
    atomic_uint next_on_node;
    hd_reuse reuse;
} state;

typedef struct choice {
    int worker; /* 0 stands for all of `cpus` */
    double seconds, fetch, end;
    bool known;
} choice;

static double peek(_Atomic double *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static void add(_Atomic double *sum, double amount)
{
    for (double old = peek(sum); !atomic_compare_exchange_weak_explicit(
             sum, &old, old + amount, memory_order_relaxed, memory_order_relaxed);)
        continue;
}

static void follow(_Atomic double *mean, double sample)
{
    atomic_store_explicit(mean, peek(mean) + (sample - peek(mean)) / 256, memory_order_relaxed);
}

static int start(heddle_sched *s)
{
    state *self = heddle_sched_state(s);
    const heddle_runtime *rt = heddle_sched_runtime(s);
    const heddle_worker_info *first = heddle_worker_at(rt, 0);
    size_t capacity = 0;
    double all_flops = 0;
    self->workers = heddle_worker_count(rt);
    for (int w = 0; w < self->workers; w++) {
        const heddle_worker_info *worker = heddle_worker_at(rt, w);
        all_flops += worker->flops;
        if (w == self->cpus && worker->kind == HEDDLE_CPU && worker->memory == HEDDLE_HOST &&
            worker->flops == first->flops) {
            self->cpus++;
            self->numa_nodes =
                worker->numa_node >= self->numa_nodes ? worker->numa_node + 1 : self->numa_nodes;
        } else if (worker->memory > self->device_memory &&
                   heddle_memory_at(rt, worker->memory)->capacity < SIZE_MAX / 1024) {
            self->device_memory = worker->memory;
            capacity += heddle_memory_at(rt, worker->memory)->capacity;
        }
    }
    self->nominal_cpu_share = self->cpus * first->flops / fmax(all_flops - self->cpus * first->flops, 1);
    hd_reuse_start(&self->reuse, capacity ? capacity : heddle_memory_at(rt, HEDDLE_HOST)->capacity);
    self->plans = capacity || heddle_memory_at(rt, HEDDLE_HOST)->capacity < SIZE_MAX;
    self->backlogs = calloc((size_t)self->workers, sizeof *self->backlogs);
    return self->backlogs ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of host memory");
}

static void stop(heddle_sched *s)
{
    state *self = heddle_sched_state(s);
    hd_reuse_stop(&self->reuse);
    free(self->backlogs);
}

/* A null handle if it has none. */
static heddle_data large_output(const heddle_sched *s, const heddle_job *job)
{
    heddle_use use;
    for (int u = 0; (use = heddle_job_use(s, job, u)).data.serial; u++)
        if (use.writes && use.bytes >= LARGE_OUTPUT)
            break;
    return use.data;
}

/* Deques keep to priorities only within a worker. One queue does so for all, and large tasks are too few to
 * contend for it. With several NUMA nodes, it matters more that such a task runs where it writes. */
static int cpu_queue(heddle_sched *s, state *self, const heddle_job *job, double key)
{
    if (self->numa_nodes <= 1)
        return key != 0 && large_output(s, job).serial ? HEDDLE_KIND_QUEUE(HEDDLE_CPU) : HEDDLE_HERE;
    const heddle_runtime *rt = heddle_sched_runtime(s);
    int node = heddle_data_numa_node(s, large_output(s, job)), here = heddle_sched_worker(s);
    if (node < 0 || (here >= 0 && here < self->cpus && heddle_worker_at(rt, here)->numa_node == node))
        return HEDDLE_HERE;
    unsigned first = atomic_fetch_add_explicit(&self->next_on_node, 1, memory_order_relaxed);
    for (unsigned turn = 0; turn < (unsigned)self->cpus; turn++) {
        int worker = (int)((first + turn) % (unsigned)self->cpus);
        if (heddle_worker_at(rt, worker)->numa_node == node)
            return HEDDLE_DEQUE(worker);
    }
    return HEDDLE_HERE;
}

/* The time to bring a worker what the job updates, where only other devices have it. */
static double uprooting_seconds(heddle_sched *s, const heddle_job *job, int worker)
{
    int memory = heddle_worker_at(heddle_sched_runtime(s), worker)->memory;
    double seconds = 0;
    heddle_use use;
    for (int u = 0; (use = heddle_job_use(s, job, u)).data.serial; u++)
        if (use.reads && use.writes && !heddle_data_is_in(s, use.data, memory) &&
            !heddle_data_is_in(s, use.data, HEDDLE_HOST))
            seconds += heddle_link_seconds(s, HEDDLE_HOST, memory, use.bytes);
    return seconds;
}

static choice best_device(heddle_sched *s, state *self, heddle_job *job)
{
    choice best = {.worker = -1, .end = INFINITY};
    bool several = self->workers - self->cpus > 1;
    int priced = -1; /* the memory that `fetch` is for, which a whole node's workers share */
    double fetch = -1;
    for (int w = self->cpus; w < self->workers; w++) {
        choice next = {.worker = w};
        next.seconds = heddle_job_seconds(s, job, w, &next.known);
        if (next.seconds == INFINITY)
            continue;
        int memory = several ? heddle_worker_at(heddle_sched_runtime(s), w)->memory : -1;
        next.fetch = fetch = memory == priced ? fetch : heddle_job_fetch_seconds(s, job, w, NULL);
        priced = memory;
        next.end = fmax(peek(&self->backlogs[w]), next.fetch) + next.seconds + fmax(next.fetch, 0);
        if (next.fetch > 0) /* an input is copied once for several tasks, but an output goes to and fro */
            next.end += USES_PER_LOAD * uprooting_seconds(s, job, w);
        best = next.end < best.end ? next : best;
    }
    return best;
}

/* Small tasks that the CPUs take break up a device's batches and chains, and so make it look slower still.
 * Against a device that should be far faster, the timings must therefore be decisive. */
static bool cpus_matter(state *self)
{
    double least =
        self->nominal_cpu_share < WORTHWHILE_CPU_SHARE ? 10 * WORTHWHILE_CPU_SHARE : WORTHWHILE_CPU_SHARE;
    return self->cpus * peek(&self->device_seconds) >
           least * (self->workers - self->cpus) * peek(&self->cpu_seconds);
}

static choice choose(heddle_sched *s, state *self, heddle_job *job)
{
    enum { HOPELESS = 64 };
    choice device = best_device(s, self, job);
    choice cpu = {.seconds = self->cpus ? heddle_job_seconds(s, job, 0, NULL) : INFINITY};
    if (device.worker < 0 || cpu.seconds == INFINITY)
        return device.worker < 0 ? (choice){.worker = 0} : device;
    /* A device that is never tried would keep a bad estimate for ever, so it gets the benefit of the doubt.
     */
    if (!device.known)
        device.seconds =
            fmin(device.seconds, LAUNCH_SECONDS + cpu.seconds * self->nominal_cpu_share / self->cpus);
    follow(&self->device_seconds, device.seconds);
    follow(&self->cpu_seconds, cpu.seconds);
    bool share_work = cpus_matter(self);
    if (!share_work && cpu.seconds > HOPELESS * device.seconds)
        return device;
    /* What comes to the host will probably have to go back. */
    cpu.fetch = 2 * heddle_job_fetch_seconds(s, job, 0, NULL);
    if (device.fetch < 0)
        device.fetch = heddle_job_fetch_seconds(s, job, device.worker, NULL);
    cpu.end = cpu.seconds + cpu.fetch + (share_work ? peek(&self->backlogs[0]) / self->cpus : 0);
    device.end = device.seconds + device.fetch / USES_PER_LOAD +
                 (share_work ? peek(&self->backlogs[device.worker]) : 0);
    return cpu.end < device.end ? cpu : device;
}

static void commit(heddle_sched *s, state *self, heddle_job *job, choice chosen, double key)
{
    hd_auto_job *own = heddle_job_state(job);
    if (self->workers - self->cpus > 1 || (self->cpus && cpus_matter(self))) {
        /* Waiting for inputs occupies a device too, or the first would get all that is bound by its link. */
        double stall = chosen.worker >= self->cpus ? chosen.fetch - peek(&self->backlogs[chosen.worker]) : 0;
        own->seconds = (float)(chosen.seconds + fmax(stall, fmax(chosen.fetch, 0) / USES_PER_LOAD));
        own->backlog = chosen.worker;
        add(&self->backlogs[chosen.worker], own->seconds);
    }
    heddle_place(s, job, chosen.worker < self->cpus ? HEDDLE_KIND_QUEUE(HEDDLE_CPU) : chosen.worker, key);
}

static void place(heddle_sched *s, heddle_job *job, double key)
{
    state *self = heddle_sched_state(s);
    if (self->cpus < self->workers) {
        heddle_job_info info = heddle_job_describe(job);
        if (info.worker >= 0) {
            heddle_place(s, job, info.worker, key);
            return;
        }
        bool only_cpus = info.kinds == 1 << HEDDLE_CPU && self->cpus &&
                         heddle_worker_at(heddle_sched_runtime(s), self->cpus)->kind != HEDDLE_CPU;
        choice chosen = only_cpus ? (choice){.worker = 0} : choose(s, self, job);
        if (chosen.seconds || chosen.worker >= self->cpus) {
            commit(s, self, job, chosen, key);
            return;
        }
    }
    heddle_place(s, job, cpu_queue(s, self, job, key), key);
}

static double turn_of(const heddle_job *job)
{
    return atomic_load_explicit(&((hd_auto_job *)heddle_job_state(job))->turn, memory_order_acquire);
}

static void submitted(heddle_sched *s, heddle_job *job)
{
    state *self = heddle_sched_state(s);
    if (self->plans && heddle_sched_scarce(s, self->device_memory) &&
        (self->device_memory == HEDDLE_HOST || heddle_job_describe(job).kinds > 1 << HEDDLE_CPU))
        hd_reuse_expect(&self->reuse, job);
}

static void ready(heddle_sched *s, heddle_job *job)
{
    state *self = heddle_sched_state(s);
    if (turn_of(job) == HD_UNPLANNED && hd_reuse_holds(&self->reuse, job))
        return;
    double turn = turn_of(job);
    place(s, job, turn ? turn : -(double)heddle_job_priority(job));
}

static void early(heddle_sched *s, heddle_job *job, int worker)
{
    state *self = heddle_sched_state(s);
    double turn = turn_of(job);
    if (turn == HD_UNPLANNED)
        return;
    choice chosen =
        heddle_job_describe(job).worker == worker ? (choice){.worker = worker} : choose(s, self, job);
    if (chosen.worker == worker)
        commit(s, self, job, chosen, turn ? turn : -(double)heddle_job_priority(job));
}

static void ended(heddle_sched *s, heddle_job *job, int worker)
{
    const hd_auto_job *own = heddle_job_state(job);
    (void)worker;
    if (own->seconds)
        add(&((state *)heddle_sched_state(s))->backlogs[own->backlog], -own->seconds);
}

static void idle(heddle_sched *s, int worker)
{
    state *self = heddle_sched_state(s);
    if (worker >= self->cpus || self->device_memory == HEDDLE_HOST)
        hd_reuse_release_one(&self->reuse, s, place);
}

static void blocked(heddle_sched *s)
{
    hd_reuse_plan(&((state *)heddle_sched_state(s))->reuse, s, place);
}

static size_t victim(heddle_sched *s, int memory, const heddle_use *candidates, size_t count)
{
    (void)memory;
    return hd_reuse_victim(s, candidates, count);
}

const heddle_policy hd_policy_auto = HEDDLE_POLICY(
        .name = "auto",
        .summary = "the default: stealing on CPU cores, earliest end on devices, reuse when memory is scarce",
        .flags = HEDDLE_CONCURRENT | HEDDLE_STEAL_NEAREST, .state_size = sizeof(state),
        .job_size = sizeof(hd_auto_job), .start = start, .stop = stop, .submitted = submitted, .ready = ready,
        .early = early, .idle = idle, .ended = ended, .blocked = blocked, .victim = victim);
