/* On a machine with devices, a job goes where it is predicted to end first, and is committed early if that is
 * the device that its predecessors are on. */
#include "auto.h"

#include <math.h>

#define LAUNCH_SECONDS 5e-6
/* On a device, a job this short is mostly the cost of its launch. */
#define SHORT_SECONDS 25e-6
#define CORE_BYTES_PER_SECOND 1e10
/* Timing a job on a core may be expected to take this share of the work that the devices were given in the
 * cores' place; or for a short job, this long. */
#define TRIAL_SHARE (1.0 / 64)
#define TRIAL_SECONDS 50e-3
/* A prediction that moves by this factor ends the trust in a plan's choice of workers. */
#define DRIFT 1.5

typedef struct choice {
    int worker; /* unless it is mapped, 0 stands for all of `cpus` */
    double seconds, fetch, end;
    bool known;
    bool trial, mapped;
} choice;

static void add(_Atomic double *sum, double amount)
{
    for (double old = hd_peek(sum); !atomic_compare_exchange_weak_explicit(
             sum, &old, old + amount, memory_order_relaxed, memory_order_relaxed);)
        continue;
}

static void follow(_Atomic double *mean, double sample)
{
    atomic_store_explicit(mean, hd_peek(mean) + (sample - hd_peek(mean)) / 256, memory_order_relaxed);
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

static choice best_device(heddle_sched *s, hd_auto_chooser *self, heddle_job *job)
{
    choice best = {.worker = -1, .end = INFINITY};
    bool several = self->machine->workers - self->machine->cpus > 1;
    int priced = -1; /* the memory that `fetch` is for, which a whole node's workers share */
    double fetch = -1;
    for (int w = self->machine->cpus; w < self->machine->workers; w++) {
        choice next = {.worker = w};
        next.seconds = heddle_job_seconds(s, job, w, &next.known);
        if (next.seconds == INFINITY)
            continue;
        int memory = several ? heddle_worker_at(heddle_sched_runtime(s), w)->memory : -1;
        next.fetch = fetch = memory == priced ? fetch : heddle_job_fetch_seconds(s, job, w, NULL);
        priced = memory;
        next.end =
            fmax(hd_peek(&self->machine->backlogs[w]), next.fetch) + next.seconds + fmax(next.fetch, 0);
        if (next.fetch > 0) /* an input is copied once for several tasks, but an output goes to and fro */
            next.end += HD_USES_PER_LOAD * uprooting_seconds(s, job, w);
        best = next.end < best.end ? next : best;
    }
    return best;
}

/* Small tasks that the CPUs take break up a device's batches and chains, and so make it look slower still.
 * Against a device that should be far faster, the timings must therefore be decisive. */
bool hd_auto_cpus_matter(hd_auto_chooser *self)
{
    double least = self->machine->nominal_cpu_share < HD_WORTHWHILE_CPU_SHARE ? 10 * HD_WORTHWHILE_CPU_SHARE
                                                                              : HD_WORTHWHILE_CPU_SHARE;
    return self->machine->cpus * hd_peek(&self->device_seconds) >
           least * (self->machine->workers - self->machine->cpus) * hd_peek(&self->cpu_seconds);
}

/* A core that has not been timed on a job is taken to be as much slower as its nominal rate says. */
static double untimed_seconds(const hd_auto_machine *machine, double guess, double device_seconds)
{
    int devices = machine->workers - machine->cpus;
    return fmax(guess, device_seconds * machine->cpus / machine->nominal_cpu_share / devices);
}

/* Whether a core could beat a device to a job by sparing the launch. */
static bool is_small(heddle_sched *s, const heddle_job *job, double device_seconds)
{
    double bytes = 0;
    heddle_use use;
    for (int u = 0; (use = heddle_job_use(s, job, u)).data.serial; u++)
        bytes += (double)use.bytes;
    return device_seconds < SHORT_SECONDS && bytes < device_seconds * CORE_BYTES_PER_SECOND;
}

/* Even that may be far too hopeful, and a job cannot be taken back. So where the devices are the greater part
 * of the machine, such a core gets one job at a time, and only if there is something to gain. */
static bool begins_trial(heddle_sched *s, hd_auto_chooser *self, const heddle_job *job, choice device,
                         double cpu_seconds)
{
    bool could_help = self->machine->nominal_cpu_share >= HD_WORTHWHILE_CPU_SHARE;
    if (!device.known)
        return false;
    if (could_help)
        add(&self->withheld_seconds, device.seconds);
    return !atomic_load_explicit(&self->on_trial, memory_order_relaxed) &&
           ((could_help && cpu_seconds < TRIAL_SHARE * hd_peek(&self->withheld_seconds)) ||
            (cpu_seconds < TRIAL_SECONDS && is_small(s, job, device.seconds))) &&
           !atomic_exchange_explicit(&self->on_trial, true, memory_order_relaxed);
}

static choice choose(heddle_sched *s, hd_auto_chooser *self, heddle_job *job)
{
    enum { HOPELESS = 64 };
    choice device = best_device(s, self, job);
    choice cpu = {.worker = 0};
    cpu.seconds = self->machine->cpus ? heddle_job_seconds(s, job, 0, &cpu.known) : INFINITY;
    if (device.worker < 0 || cpu.seconds == INFINITY)
        return device.worker < 0 ? (choice){.worker = 0} : device;
    /* A device that is never tried would keep a bad estimate for ever, so it gets the benefit of the doubt.
     */
    if (!device.known)
        device.seconds =
            fmin(device.seconds,
                 LAUNCH_SECONDS + cpu.seconds * self->machine->nominal_cpu_share / self->machine->cpus);
    if (!cpu.known) {
        cpu.seconds = untimed_seconds(self->machine, cpu.seconds, device.seconds);
        if (self->machine->nominal_cpu_share < 1 && !self->machine->more_cores)
            return (cpu.trial = begins_trial(s, self, job, device, cpu.seconds)) ? cpu : device;
    }
    follow(&self->device_seconds, device.seconds);
    follow(&self->cpu_seconds, cpu.seconds);
    bool share_work = hd_auto_cpus_matter(self);
    if (!share_work && cpu.seconds > HOPELESS * device.seconds)
        return device;
    /* What comes to the host will probably have to go back, unless the cores are faster at most jobs. */
    cpu.fetch = (hd_peek(&self->cpu_seconds) < hd_peek(&self->device_seconds) ? 1.0 / HD_USES_PER_LOAD : 2) *
                heddle_job_fetch_seconds(s, job, 0, NULL);
    if (device.fetch < 0)
        device.fetch = heddle_job_fetch_seconds(s, job, device.worker, NULL);
    cpu.end = cpu.seconds + cpu.fetch +
              (share_work ? hd_peek(&self->machine->backlogs[0]) / self->machine->cpus : 0);
    device.end = device.seconds + device.fetch / HD_USES_PER_LOAD +
                 (share_work ? hd_peek(&self->machine->backlogs[device.worker]) : 0);
    return cpu.end < device.end ? cpu : device;
}

static _Atomic double *backlog_of(const hd_auto_chooser *self, int worker)
{
    return &self->machine->backlogs[worker < self->machine->cpus ? 0 : worker];
}

static void commit(heddle_sched *s, hd_auto_chooser *self, heddle_job *job, choice chosen, double key)
{
    hd_auto_job *own = hd_auto_state(job);
    hd_set_mark(own, (hd_mark(own) & ~(unsigned)HD_WORKER_BITS) | (chosen.trial ? HD_ON_TRIAL : 0) |
                         (unsigned)chosen.worker);
    own->seconds = 0;
    if (self->machine->workers - self->machine->cpus > 1 ||
        (self->machine->cpus && hd_auto_cpus_matter(self))) {
        /* Waiting for inputs occupies a device too, or the first would get all that is bound by its link. */
        double stall = chosen.worker >= self->machine->cpus
                           ? chosen.fetch - hd_peek(&self->machine->backlogs[chosen.worker])
                           : 0;
        own->seconds = (float)(chosen.seconds + fmax(stall, fmax(chosen.fetch, 0) / HD_USES_PER_LOAD));
        add(backlog_of(self, chosen.worker), own->seconds);
    }
    bool to_any_core = chosen.worker < self->machine->cpus && !(chosen.mapped && self->machine->more_cores);
    heddle_place(s, job, to_any_core ? HEDDLE_KIND_QUEUE(HEDDLE_CPU) : chosen.worker, key);
}

/* The worker that a plan chose, while the predictions that it rests on hold; or else the best one now. */
static choice follow_or_choose(heddle_sched *s, hd_auto_chooser *self, heddle_job *job)
{
    hd_auto_job *own = hd_auto_state(job);
    if (!(hd_mark(own) & HD_MAPPED) || atomic_load_explicit(&self->map_is_stale, memory_order_relaxed))
        return choose(s, self, job);
    int worker = (int)(hd_mark(own) & HD_WORKER_BITS);
    double seconds = heddle_job_seconds(s, job, worker, NULL);
    if (seconds <= DRIFT * own->seconds + LAUNCH_SECONDS && own->seconds <= DRIFT * seconds + LAUNCH_SECONDS)
        return (choice){.worker = worker, .seconds = seconds, .mapped = true};
    atomic_store_explicit(&self->map_is_stale, true, memory_order_relaxed);
    return choose(s, self, job);
}

bool hd_auto_place(hd_auto_chooser *self, heddle_sched *s, heddle_job *job, double key)
{
    heddle_job_info info = heddle_job_describe(job);
    bool only_cpus = info.kinds == 1 << HEDDLE_CPU && self->machine->cpus && !self->machine->more_cores;
    choice chosen = only_cpus || info.worker >= 0 ? (choice){.worker = 0} : follow_or_choose(s, self, job);
    if (info.worker < 0 &&
        (chosen.seconds || chosen.trial || chosen.mapped || chosen.worker >= self->machine->cpus)) {
        commit(s, self, job, chosen, key);
        return true;
    }
    hd_auto_state(job)->seconds = 0;
    if (info.worker >= 0)
        heddle_place(s, job, info.worker, key);
    return info.worker >= 0;
}

void hd_auto_commit_early(hd_auto_chooser *self, heddle_sched *s, heddle_job *job, int worker, double key)
{
    heddle_job_info info = heddle_job_describe(job);
    bool is_settled =
        info.worker == worker || (!(info.kinds & 1 << HEDDLE_CPU) && hd_auto_has_one_choice(self->machine) &&
                                  !hd_auto_cpus_matter(self));
    choice chosen = is_settled ? (choice){.worker = worker} : follow_or_choose(s, self, job);
    if (chosen.trial) /* it begins again once the job is ready */
        atomic_store_explicit(&self->on_trial, false, memory_order_relaxed);
    if (chosen.worker == worker)
        commit(s, self, job, chosen, key);
}

void hd_auto_ended(hd_auto_chooser *self, hd_auto_job *own)
{
    if (own->seconds)
        add(backlog_of(self, (int)(hd_mark(own) & HD_WORKER_BITS)), -own->seconds);
    if (hd_mark(own) & HD_ON_TRIAL)
        atomic_store_explicit(&self->on_trial, false, memory_order_relaxed);
}
