/* Starting and stopping. StarPU's settings become Heddle's options, over which HEDDLE_ variables win. */
#include "start.h"

#include "base/words.h"
#include "binding.h"
#include "contexts.h"
#include "datum.h"
#include "devices.h"
#include "drivers.h"
#include "memory.h"
#include "pools.h"
#include "profiling.h"
#include "spares.h"

#include <heddle/cuda.h>
#include <heddle/policy.h>
#include <sys/stat.h>

enum { CONF_MAGIC = 42, MOST_POLICIES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static int users; /* calls of starpu_init() that no shutdown has matched */
static atomic_bool is_running;
static heddle_task lifelong;
static struct starpu_sched_policy chosen;

int starpu_conf_init(struct starpu_conf *conf)
{
    if (!conf)
        return -EINVAL;
    *conf = (struct starpu_conf){
        .magic = CONF_MAGIC,
        .sched_policy_name = getenv("STARPU_SCHED"),
        .ncpus = starpu_getenv_number_default("STARPU_NCPU", starpu_getenv_number("STARPU_NCPUS")),
        .reserve_ncpus = starpu_getenv_number("STARPU_RESERVE_NCPU"),
        .ncuda = starpu_getenv_number("STARPU_NCUDA"),
        .nopencl = starpu_getenv_number("STARPU_NOPENCL"),
        .nhip = -1,
        .nmax_fpga = -1,
        .nmpi_ms = -1,
        .ntcpip_ms = -1,
        .global_sched_ctx_min_priority = -1,
        .global_sched_ctx_max_priority = -1};
    return 0;
}

int starpu_conf_noworker(struct starpu_conf *conf)
{
    conf->ncpus = conf->ncuda = conf->nopencl = conf->nhip = conf->nmax_fpga = conf->nmpi_ms =
        conf->ntcpip_ms = 0;
    return 0;
}

static struct starpu_conf with_environment(const struct starpu_conf *given)
{
    struct starpu_conf environment, conf;
    starpu_conf_init(&environment);
    if (!given)
        return environment;
    conf = *given;
    if (conf.sched_policy)
        conf.sched_policy_name = conf.sched_policy->policy_name;
    if (conf.precedence_over_environment_variables)
        return conf;
    conf.ncpus = environment.ncpus < 0 ? conf.ncpus : environment.ncpus;
    conf.ncuda = environment.ncuda < 0 ? conf.ncuda : environment.ncuda;
    conf.nopencl = environment.nopencl < 0 ? conf.nopencl : environment.nopencl;
    if (environment.sched_policy_name && *environment.sched_policy_name)
        conf.sched_policy_name = environment.sched_policy_name;
    return conf;
}

struct starpu_sched_policy **starpu_sched_get_predefined_policies(void)
{
    static struct starpu_sched_policy policies[MOST_POLICIES], *list[MOST_POLICIES + 1];
    const heddle_policy *policy;
    pthread_mutex_lock(&lock);
    for (int i = 0, count = 0; !list[count] && count < MOST_POLICIES && (policy = heddle_policy_at(i)); i++) {
        if (!strcmp(policy->name, "fixed")) /* which needs a file */
            continue;
        policies[count] = (struct starpu_sched_policy){policy->name, policy->summary};
        list[count] = &policies[count];
        count++;
    }
    pthread_mutex_unlock(&lock);
    return list;
}

struct starpu_sched_policy *starpu_sched_get_sched_policy(void)
{
    return &chosen;
}

/* As in StarPU, a name that is not known leaves the default. */
static const char *policy_for(const char *name)
{
    const heddle_policy *policy;
    if (!name || !*name)
        return "auto";
    for (int i = 0; (policy = heddle_policy_at(i)); i++)
        if (hd_same_word(policy->name, name))
            return policy->name;
    hd_sp_warn("there is no policy '%s', so auto is used; `heddle policy list` shows them", name);
    return "auto";
}

static void write_limits(FILE *options)
{
    const char *swap = hd_sp_swap_folder(), *watchdog = getenv("STARPU_WATCHDOG_TIMEOUT");
    int device = starpu_getenv_number_default("STARPU_LIMIT_CUDA_MEM",
                                              starpu_getenv_number("STARPU_LIMIT_OPENCL_MEM"));
    int host = starpu_getenv_number_default("STARPU_LIMIT_CPU_MEM",
                                            starpu_getenv_number("STARPU_LIMIT_CPU_NUMA_MEM"));
    int window = starpu_getenv_number("STARPU_LIMIT_MAX_SUBMITTED_TASKS");
    if (device > 0)
        fprintf(options, " device-memory=%dMiB", device);
    if (host > 0)
        fprintf(options, " host-memory=%dMiB", host);
    if (window >= 0)
        fprintf(options, " window=%d", window);
    if (swap) {
        mkdir(swap, 0700); /* as StarPU does; the start says if it is still missing */
        fprintf(options, strchr(swap, '"') ? " spill='%s'" : " spill=\"%s\"", swap);
    }
    /* A StarPU program may rightly wait long for a tag that another of its threads notifies. */
    fprintf(options, " stall=%ld", watchdog && *watchdog ? 1 + strtol(watchdog, NULL, 10) / 1000000 : 60);
}

static char *options_for(const struct starpu_conf *conf, int cuda, int opencl)
{
    char *text;
    size_t length;
    FILE *options = open_memstream(&text, &length);
    if (!options)
        hd_sp_die("out of memory");
    fprintf(options, "policy=%s lanes=%d", chosen.policy_name,
            STARPU_MAX(1, starpu_getenv_number("STARPU_NWORKER_PER_CUDA")));
    if (conf->ncpus >= 0)
        fprintf(options, " cpus=%d", STARPU_MIN(conf->ncpus, STARPU_MAXCPUS));
    else if (conf->reserve_ncpus > 0)
        fprintf(options, " reserve=%d", conf->reserve_ncpus);
    if (cuda >= 0)
        fprintf(options, " cuda=%d", cuda);
    if (opencl >= 0)
        fprintf(options, " opencl=%d", opencl);
    if (starpu_getenv_number("STARPU_WORKERS_NOBIND") > 0 || hd_sp_names_cores(conf))
        fputs(" bind=off", options);
    write_limits(options);
    if (fclose(options))
        hd_sp_die("out of memory");
    return text;
}

static int note_worker(heddle_runtime *rt, int worker, void *user)
{
    (void)rt, (void)user;
    hd_sp_self.worker = worker + 1;
    hd_sp_note_thread(worker);
    return 0;
}

/* Ranks the GPUs that STARPU_WORKERS_CUDAID or the program lists, in their order, and skips the others. */
static double score(const heddle_worker_info *device, void *user)
{
    const struct starpu_conf *conf = user;
    const char *list = conf->precedence_over_environment_variables && conf->use_explicit_workers_cuda_gpuid
                           ? NULL
                           : getenv("STARPU_WORKERS_CUDAID");
    if (device->kind != HEDDLE_CUDA || (!list && !conf->use_explicit_workers_cuda_gpuid))
        return 0;
    long ordinal = strtol(device->name + strcspn(device->name, "0123456789"), NULL, 10);
    for (int i = 0; !list && i < STARPU_MAX(conf->ncuda, 1) && i < STARPU_NMAXWORKERS; i++)
        if (conf->workers_cuda_gpuid[i] == ordinal)
            return STARPU_NMAXWORKERS - i;
    for (int i = 0; list && *(list += strcspn(list, "0123456789")); i++) {
        char *end;
        if (strtol(list, &end, 10) == ordinal)
            return STARPU_NMAXWORKERS - i;
        list = end;
    }
    return -1;
}

/* To StarPU a count of devices is the most to use, and to Heddle it is exact. So this counts down, from the
 * kind that the message of the refusal names. */
static int start_runtime(struct starpu_conf *conf, int share, int shares)
{
    bool on_cpus = starpu_getenv_number("STARPU_OPENCL_ON_CPUS") > 0 ||
                   starpu_getenv_number("STARPU_OPENCL_ONLY_ON_CPUS") > 0;
    int cuda = STARPU_MIN(conf->ncuda, STARPU_MAXCUDADEVS);
    int opencl = conf->nopencl < 0 && on_cpus ? 1 : STARPU_MIN(conf->nopencl, STARPU_MAXOPENCLDEVS);
    for (;;) {
        char *options = options_for(conf, cuda, opencl);
        int status = heddle_start_with(
            &hd_sp.rt, &(heddle_setup)HEDDLE_SETUP(.options = options, .score = score, .user = conf,
                                                   .worker_start = note_worker, .core_share = share,
                                                   .core_shares = shares));
        free(options);
        if (status != HEDDLE_NO_WORKER || (cuda <= 0 && opencl <= 0))
            return status;
        --*(cuda > 0 && (opencl <= 0 || strstr(heddle_error(), "option cuda")) ? &cuda : &opencl);
    }
}

static void add_workers(int kind)
{
    for (int worker = 0, devid = 0; worker < heddle_worker_count(hd_sp.rt); worker++) {
        const heddle_worker_info *info = heddle_worker_at(hd_sp.rt, worker);
        int lanes = kind == HEDDLE_CUDA ? info->lanes : 1, ordinal = heddle_cuda_device(hd_sp.rt, worker);
        if (info->kind != kind)
            continue;
        if (hd_sp.worker_count + lanes > STARPU_NMAXWORKERS || info->memory >= STARPU_MAXNODES - 1)
            hd_sp_die("StarPU's interface allows %d workers and %d devices", STARPU_NMAXWORKERS,
                      STARPU_MAXNODES - 2);
        hd_sp.first_of[worker] = hd_sp.worker_count;
        hd_sp.kinds |= 1U << kind;
        hd_sp.has_devices |= kind != HEDDLE_CPU;
        hd_sp.simulated |= (info->features & HEDDLE_SIMULATED) != 0;
        hd_sp.lanes_differ |= info->lanes > 1;
        if (info->memory) {
            hd_sp.nodes[info->memory] = (hd_sp_node){kind == HEDDLE_CUDA     ? STARPU_CUDA_RAM
                                                     : kind == HEDDLE_OPENCL ? STARPU_OPENCL_RAM
                                                                             : STARPU_CPU_RAM,
                                                     hd_sp.worker_count};
            hd_set(hd_sp.node_count, STARPU_MAX(starpu_memory_nodes_get_count(), (unsigned)info->memory + 1),
                   relaxed);
        }
        for (int lane = 0; lane < lanes; lane++) {
            hd_sp_worker *added = &hd_sp.workers[hd_sp.worker_count++];
            *added = (hd_sp_worker){.worker = worker,
                                    .lane = lane,
                                    .kind = kind,
                                    .devid = ordinal < 0 ? devid : ordinal,
                                    .node = (unsigned)info->memory,
                                    .device = {(enum starpu_worker_archtype)kind, 0, 1},
                                    .arch = {1, &added->device},
                                    .core = info->core};
            added->device.devid = kind == HEDDLE_CPU ? 0 : added->devid;
        }
        devid++;
    }
}

/* Heddle's stop would bring data home, and a StarPU program may have freed what it did not unregister. */
static void stop(void)
{
    while (starpu_is_paused())
        starpu_resume();
    hd_sp_stop_drivers();
    starpu_task_wait_for_no_ready();
    hd_sp_stop_profiling();
    hd_sp_forget_data();
    starpu_tag_clear();
    hd_sp_cuda_stop();
    hd_sp_opencl_stop();
    hd_set(is_running, false, release);
    hd_sp_stop_pools();
    hd_sp_signal(lifelong);
    hd_sp_check(heddle_stop(hd_sp.rt));
    hd_sp_stop_contexts();
    hd_sp_stop_disks();
    hd_sp_stop_binding();
    hd_sp_reset_gates();
    hd_sp_free_spares();
    hd_sp = (hd_sp_layer){.profiling = starpu_profiling_status_get()}; /* which outlasts a shutdown */
}

static uint64_t least_window(void)
{
    enum { BELOW_AUTO = 8192 };
    const char *text = heddle_option_value(hd_sp.rt, "window");
    char *end;
    uint64_t tasks = strtoull(text, &end, 10);
    return end == text ? BELOW_AUTO : tasks ? tasks : UINT64_MAX;
}

static int start(const struct starpu_conf *given, int share, int shares)
{
    static struct starpu_conf conf; /* the set-up's `user` must last */
    if (given && given->magic != CONF_MAGIC) {
        hd_sp_warn("call starpu_conf_init() on a struct starpu_conf before starpu_init()");
        return -EINVAL;
    }
    conf = with_environment(given);
    chosen.policy_name = chosen.policy_description = policy_for(conf.sched_policy_name);
    int status = start_runtime(&conf, share, shares);
    if (status) {
        hd_sp_warn("%s", heddle_error());
        return status == HEDDLE_NO_WORKER ? -ENODEV : status == HEDDLE_NO_MEMORY ? -ENOMEM : -EINVAL;
    }
    hd_sp.nodes[STARPU_MAIN_RAM] = (hd_sp_node){STARPU_CPU_RAM, -1};
    hd_set(hd_sp.node_count, 1, relaxed);
    add_workers(HEDDLE_CUDA);
    add_workers(HEDDLE_OPENCL);
    add_workers(HEDDLE_CPU);
    hd_sp.tracing = *heddle_option_value(hd_sp.rt, "trace");
    hd_sp.window = least_window();
    hd_sp.packs = heddle_memory_at(hd_sp.rt, HEDDLE_HOST)->capacity != SIZE_MAX ||
                  hd_is_on(heddle_option_value(hd_sp.rt, "check"));
    hd_sp.lanes_have_threads =
        hd_sp.lanes_differ && starpu_getenv_number("STARPU_CUDA_THREAD_PER_WORKER") > 0;
    hd_sp_cuda_start();
    hd_sp_start_contexts(&conf);
    hd_sp_start_drivers(&conf);
    hd_sp_start_profiling();
    /* While an event is open, a full window never blocks for ever, as it would in front of a StarPU program
     * that has yet to release a datum or notify a tag. */
    lifelong = hd_sp_event();
    if (!hd_sp_start_binding(&conf)) {
        stop();
        return -EINVAL;
    }
    hd_set(is_running, true, release);
    return 0;
}

int hd_sp_start(struct starpu_conf *conf, int share, int shares)
{
    pthread_mutex_lock(&lock);
    int status = users ? 0 : start(conf, share, shares);
    users += !status;
    pthread_cond_broadcast(&started);
    pthread_mutex_unlock(&lock);
    return status;
}

int starpu_init(struct starpu_conf *conf)
{
    return hd_sp_start(conf, 0, 0);
}

int starpu_initialize(struct starpu_conf *conf, int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return starpu_init(conf);
}

int starpu_is_initialized(void)
{
    return hd_load(is_running, acquire);
}

void starpu_wait_initialized(void)
{
    pthread_mutex_lock(&lock);
    while (!users)
        pthread_cond_wait(&started, &lock);
    pthread_mutex_unlock(&lock);
}

void starpu_shutdown(void)
{
    pthread_mutex_lock(&lock);
    if (users && !--users)
        stop();
    pthread_mutex_unlock(&lock);
}

void starpu_get_version(int *major, int *minor, int *release)
{
    *major = STARPU_MAJOR_VERSION;
    *minor = STARPU_MINOR_VERSION;
    *release = STARPU_RELEASE_VERSION;
}
