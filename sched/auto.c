/* The default. Equal CPU workers mostly steal work. Jobs that are long enough to repay it get their order
 * from a plan of the whole graph. auto.h says how the parts fit. */
#include "auto.h"

#include <math.h>
#include <stdlib.h>

/* For what a short job on cores never needs, so that its way through the callbacks saves few registers. */
#define SELDOM __attribute__((noinline))

/* On 16 cores, a single queue speeds up an LU with tiles of this size, and slows it at a quarter of that. */
#define LARGE_OUTPUT (128 << 10)

/* A plan costs the program's thread about a microsecond a job, and cores the use of a shared queue. It is
 * made while jobs average this long for each device, with their loads; or for each core, counting at least a
 * few. A lone device works on meanwhile, so for it half as long is enough. */
#define DEVICE_JOB_SECONDS 100e-6
#define CORE_JOB_SECONDS 25e-6
enum { FEW_CORES = 8, MOST_SKIPPED = 255 };
/* A device's jobs come to look short as their inputs arrive, and a plan of half a graph is a poor one. */
enum { MOST_CREDIT = 1024, MOST_DEVICE_CREDIT = 32 * MOST_CREDIT };

typedef struct state {
    hd_auto_machine machine;
    hd_auto_chooser chooser;
    bool is_uniform;            /* the machine is one NUMA node of equal cores */
    bool limited;               /* the machine's `device_memory` is */
    atomic_bool has_priorities; /* so the program has chosen the order itself */
    atomic_uint next_on_node;
    hd_auto_list list;
} state;

/* Asking how long a job is would cost a short one a third more, so a submitter asks ever less often while the
 * answer is that it is short. */
static _Thread_local struct {
    int skip, skipped; /* jobs until it asks again; short ones in a row so far */
    double credit;     /* how many short jobs the recent long ones make up for */
} sampler;

static hd_auto_machine survey(const heddle_runtime *rt)
{
    hd_auto_machine found = {.workers = heddle_worker_count(rt)};
    const heddle_worker_info *first = heddle_worker_at(rt, 0);
    double all_flops = 0;
    for (int w = 0; w < found.workers; w++) {
        const heddle_worker_info *worker = heddle_worker_at(rt, w);
        all_flops += worker->flops;
        if (w == found.cpus && worker->kind == HEDDLE_CPU && worker->memory == HEDDLE_HOST &&
            worker->flops == first->flops) {
            found.cpus++;
            found.numa_nodes =
                worker->numa_node >= found.numa_nodes ? worker->numa_node + 1 : found.numa_nodes;
        } else if (worker->memory > found.device_memory &&
                   heddle_memory_at(rt, worker->memory)->capacity < SIZE_MAX / 1024) {
            found.device_memory = worker->memory;
            found.capacity += heddle_memory_at(rt, worker->memory)->capacity;
        }
    }
    found.more_cores = found.cpus < found.workers && heddle_worker_at(rt, found.cpus)->kind == HEDDLE_CPU;
    found.nominal_cpu_share = found.cpus * first->flops / fmax(all_flops - found.cpus * first->flops, 1);
    found.capacity = found.capacity ? found.capacity : heddle_memory_at(rt, HEDDLE_HOST)->capacity;
    return found;
}

static int start(heddle_sched *s)
{
    state *self = heddle_sched_state(s);
    self->machine = survey(heddle_sched_runtime(s));
    self->chooser.machine = &self->machine;
    self->is_uniform = self->machine.cpus == self->machine.workers && self->machine.numa_nodes <= 1;
    self->limited = self->machine.capacity < SIZE_MAX;
    memset(&sampler, 0, sizeof sampler); /* or a simulation would depend on the one before */
    hd_auto_list_start(&self->list);
    self->machine.backlogs = calloc((size_t)self->machine.workers, sizeof *self->machine.backlogs);
    return self->machine.backlogs ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of host memory");
}

static void stop(heddle_sched *s)
{
    state *self = heddle_sched_state(s);
    hd_auto_list_stop(&self->list);
    free(self->machine.backlogs);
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

static bool is_turn(double key)
{
    return key > -1 && key < 0;
}

/* Deques keep to priorities only within a worker. One queue does so for all, and large tasks are too few to
 * contend for it. With several NUMA nodes, it matters more that such a task runs where it writes. */
static int cpu_queue(heddle_sched *s, state *self, const heddle_job *job, double key)
{
    if (self->machine.numa_nodes <= 1)
        return key != 0 && (is_turn(key) || large_output(s, job).serial) ? HEDDLE_KIND_QUEUE(HEDDLE_CPU)
                                                                         : HEDDLE_HERE;
    const heddle_runtime *rt = heddle_sched_runtime(s);
    int node = heddle_data_numa_node(s, large_output(s, job)), here = heddle_sched_worker(s);
    if (node < 0 || (here >= 0 && here < self->machine.cpus && heddle_worker_at(rt, here)->numa_node == node))
        return HEDDLE_HERE;
    unsigned first = atomic_fetch_add_explicit(&self->next_on_node, 1, memory_order_relaxed);
    for (unsigned turn = 0; turn < (unsigned)self->machine.cpus; turn++) {
        int worker = (int)((first + turn) % (unsigned)self->machine.cpus);
        if (heddle_worker_at(rt, worker)->numa_node == node)
            return HEDDLE_DEQUE(worker);
    }
    return HEDDLE_HERE;
}

static bool is_scarce(const heddle_sched *s, const state *self)
{
    return self->limited && heddle_sched_scarce(s, self->machine.device_memory);
}

/* Where there is no plan, a device does all that it can with the data that it has. */
static bool needs_load(heddle_sched *s, const state *self, const heddle_job *job)
{
    return hd_auto_has_one_choice(&self->machine) &&
           heddle_job_fetch_seconds(s, job, self->machine.cpus, NULL) > 0 &&
           heddle_job_describe(job).kinds > 1 << HEDDLE_CPU && !is_scarce(s, self);
}

static double key_of(heddle_sched *s, const state *self, const heddle_job *job, double turn)
{
    const double after_equals = 0.5; /* and before any lower priority */
    return turn ? turn : (needs_load(s, self, job) ? after_equals : 0) - heddle_job_priority(job);
}

SELDOM static void place(heddle_sched *s, heddle_job *job, double turn)
{
    state *self = heddle_sched_state(s);
    double key = key_of(s, self, job, turn);
    if (self->machine.cpus == self->machine.workers || !hd_auto_place(&self->chooser, s, job, key))
        heddle_place(s, job, cpu_queue(s, self, job, key), key);
}

/* Sets an entry's prediction, and gives how many times longer the job is than a plan needs it to be. */
static double measure(heddle_sched *s, const hd_auto_machine *machine, hd_listed *entry)
{
    int device = machine->cpus;
    double seconds = INFINITY;
    while (device < machine->workers &&
           (seconds = heddle_job_seconds(s, entry->job, device, NULL)) == INFINITY)
        device++;
    entry->for_devices = seconds < INFINITY;
    if (entry->for_devices) {
        entry->seconds = (float)seconds;
        return (seconds + heddle_job_fetch_seconds(s, entry->job, device, NULL)) /
               (DEVICE_JOB_SECONDS *
                (hd_auto_has_one_choice(machine) ? 0.5 : machine->workers - machine->cpus));
    }
    for (int core = 0; core < machine->cpus && seconds == INFINITY; core++)
        seconds = heddle_job_seconds(s, entry->job, core, NULL);
    entry->seconds = seconds < INFINITY ? (float)seconds : 0;
    return machine->cpus > 1 ? entry->seconds / (CORE_JOB_SECONDS * fmax(machine->cpus, FEW_CORES)) : 0;
}

/* Short jobs among long ones are listed too, or paths would break at them. */
SELDOM static void list_if_long(heddle_sched *s, state *self, heddle_job *job)
{
    hd_listed entry = {.job = job};
    if (heddle_job_priority(job))
        atomic_store_explicit(&self->has_priorities, true, memory_order_relaxed);
    bool may_plan = !atomic_load_explicit(&self->has_priorities, memory_order_relaxed);
    sampler.credit = may_plan ? sampler.credit + measure(s, &self->machine, &entry) - 1 : -1;
    sampler.credit = fmin(sampler.credit, entry.for_devices ? MOST_DEVICE_CREDIT : MOST_CREDIT);
    if (sampler.credit >= 0) {
        sampler.skipped = 0;
        hd_auto_enlist(&self->list, entry);
        return;
    }
    sampler.credit = 0;
    sampler.skip = sampler.skipped / 8;
    sampler.skipped += sampler.skip < MOST_SKIPPED ? 1 + sampler.skip : 0;
}

SELDOM static void list_for_reuse(state *self, heddle_job *job)
{
    bool for_devices = self->machine.device_memory != HEDDLE_HOST;
    if (!for_devices || heddle_job_describe(job).kinds > 1 << HEDDLE_CPU)
        hd_auto_enlist(&self->list, (hd_listed){.job = job, .for_devices = for_devices});
}

static void submitted(heddle_sched *s, heddle_job *job)
{
    state *self = heddle_sched_state(s);
    if (is_scarce(s, self))
        list_for_reuse(self, job);
    else if (sampler.skip > 0)
        sampler.skip--;
    else
        list_if_long(s, self, job);
}

/* The link need not stand idle until there is a plan. What that finds more urgent will overtake. */
SELDOM static bool hold(heddle_sched *s, state *self, heddle_job *job)
{
    bool loads = needs_load(s, self, job);
    if (loads)
        heddle_job_prefetch(s, job, HEDDLE_ALL, self->machine.cpus);
    return hd_auto_holds(&self->list, job, loads);
}

static void ready(heddle_sched *s, heddle_job *job)
{
    state *self = heddle_sched_state(s);
    hd_auto_job *own = hd_auto_state(job);
    double turn = hd_turn(own);
    if (self->is_uniform && turn == 0 && heddle_job_priority(job) == 0)
        heddle_place(s, job, HEDDLE_HERE, 0);
    else if (turn != HD_UNPLANNED || !hold(s, self, job))
        place(s, job, hd_turn(own));
}

static void early(heddle_sched *s, heddle_job *job, int worker)
{
    state *self = heddle_sched_state(s);
    hd_auto_job *own = hd_auto_state(job);
    if (hd_turn(own) == HD_UNPLANNED && !is_scarce(s, self))
        hd_auto_release_early(&self->list, job);
    double turn = hd_turn(own);
    if (turn != HD_UNPLANNED)
        hd_auto_commit_early(&self->chooser, s, job, worker, key_of(s, self, job, turn));
}

SELDOM static void settle(heddle_sched *s, heddle_job *job, int worker)
{
    hd_auto_job *own = hd_auto_state(job);
    unsigned mark = hd_mark(own);
    state *self = heddle_sched_state(s);
    hd_auto_ended(&self->chooser, own);
    if (mark & HD_RELEASED)
        atomic_fetch_sub_explicit(&self->list.released, 1, memory_order_relaxed);
    if (mark & HD_MAPPED && worker >= 0)
        hd_send_outputs(s, job, worker);
}

static void ended(heddle_sched *s, heddle_job *job, int worker)
{
    hd_auto_job *own = hd_auto_state(job);
    if (own->seconds > 0 || hd_mark(own) > HD_WORKER_BITS)
        settle(s, job, worker);
}

static void idle(heddle_sched *s, int worker)
{
    state *self = heddle_sched_state(s);
    bool is_device = worker >= self->machine.cpus;
    if (hd_auto_release_held(&self->list, s, is_device, place))
        return;
    if (is_device ? self->machine.device_memory == HEDDLE_HOST
                  : hd_auto_cpus_matter(&self->chooser) && !is_scarce(s, self))
        hd_auto_release_held(&self->list, s, !is_device, place);
}

static bool plan(heddle_sched *s, hd_listed *entries, size_t count, uint32_t *order)
{
    state *self = heddle_sched_state(s);
    bool scarce = is_scarce(s, self);
    if (!scarce && atomic_load_explicit(&self->has_priorities, memory_order_relaxed))
        return false;
    hd_auto_graph graph;
    /* A large plan takes longer than the work that a device has in hand, and this sort needs no live job. */
    hd_auto_list *shared = !scarce && hd_auto_has_one_choice(&self->machine) ? &self->list : NULL;
    bool ordered = hd_auto_graph_read(&graph, s, entries, count, shared);
    if (ordered && shared) {
        hd_auto_unlock(shared);
        ordered = hd_auto_order(&graph, s, &self->machine, order);
        hd_auto_lock(shared);
    } else if (ordered && scarce) {
        ordered = hd_auto_reuse(&graph, self->machine.capacity, order);
    } else if (ordered && hd_auto_can_map(&graph, s, &self->machine)) {
        atomic_store_explicit(&self->chooser.map_is_stale, false, memory_order_relaxed);
        ordered = hd_auto_map(&graph, s, &self->machine, entries, order);
    } else if (ordered) {
        ordered = hd_auto_order(&graph, s, &self->machine, order);
    }
    hd_auto_graph_free(&graph);
    return ordered;
}

static void blocked(heddle_sched *s)
{
    hd_auto_plan(&((state *)heddle_sched_state(s))->list, s, plan, place);
}

static size_t victim(heddle_sched *s, int memory, const heddle_use *candidates, size_t count)
{
    (void)memory;
    return hd_reuse_victim(s, candidates, count);
}

const heddle_policy hd_policy_auto =
    HEDDLE_POLICY(.name = "auto",
                  .summary = "the default: stealing for short tasks, an order from the graph for long ones, "
                             "earliest end on devices",
                  .flags = HEDDLE_CONCURRENT | HEDDLE_STEAL_NEAREST, .state_size = sizeof(state),
                  .job_size = sizeof(hd_auto_job), .start = start, .stop = stop, .submitted = submitted,
                  .ready = ready, .early = early, .idle = idle, .ended = ended, .blocked = blocked,
                  .victim = victim);
