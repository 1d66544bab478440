#include "binding.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hwloc_topology_t topology; /* loaded when it is first needed, since that takes milliseconds */
static pthread_t threads[STARPU_NMAXWORKERS];
static cpu_set_t at_start;        /* where the thread that started the runtime may run */
static cpu_set_t active, passive; /* the cores that starpu_get_next_bindid() has given out */

hwloc_topology_t starpu_get_hwloc_topology(void)
{
    pthread_mutex_lock(&lock);
    if (!topology && (hwloc_topology_init(&topology) || hwloc_topology_load(topology)))
        hd_sp_die("hwloc cannot describe this machine: %s", strerror(errno));
    pthread_mutex_unlock(&lock);
    return topology;
}

static int cpu_count(void)
{
    hwloc_topology_t machine = starpu_get_hwloc_topology();
    return (int)hwloc_get_nbobjs_by_depth(machine, hwloc_get_type_depth(machine, HWLOC_OBJ_PU));
}

/* As in StarPU, numbers past the last start again. */
int starpu_cpu_os_index(int cpu)
{
    if (cpu < 0)
        return -1;
    return (int)hwloc_get_obj_by_type(starpu_get_hwloc_topology(), HWLOC_OBJ_PU,
                                      (unsigned)(cpu % cpu_count()))
        ->os_index;
}

hwloc_obj_t starpu_worker_get_hwloc_obj(int worker)
{
    int core = hd_sp_worker_at(worker)->core;
    hwloc_obj_t bound =
        core < 0 ? NULL : hwloc_get_pu_obj_by_os_index(starpu_get_hwloc_topology(), (unsigned)core);
    return bound ? bound : hwloc_get_root_obj(starpu_get_hwloc_topology());
}

hwloc_cpuset_t starpu_worker_get_hwloc_cpuset(int worker)
{
    return hwloc_bitmap_dup(starpu_worker_get_hwloc_obj(worker)->cpuset);
}

int starpu_worker_get_bindid(int worker)
{
    hwloc_obj_t bound = starpu_worker_get_hwloc_obj(worker);
    return bound->type == HWLOC_OBJ_PU ? (int)bound->logical_index : -1;
}

static int bind_thread(pthread_t thread, int core)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    if (core < 0 || core >= CPU_SETSIZE)
        return EINVAL;
    CPU_SET(core, &only);
    return pthread_setaffinity_np(thread, sizeof only, &only);
}

static bool has_worker(int core)
{
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (hd_sp.workers[worker].core == core)
            return true;
    return false;
}

/* An active thread gets a core that nothing else has, and passive ones share one. */
unsigned starpu_get_next_bindid(unsigned flags, unsigned *preferred, unsigned count)
{
    bool is_active = flags & STARPU_THREAD_ACTIVE;
    unsigned cpus = (unsigned)cpu_count();
    for (unsigned i = 0; i < count + cpus; i++) {
        unsigned cpu = i < count ? preferred[i] : i - count;
        int core = starpu_cpu_os_index((int)cpu);
        if (core < 0 || core >= CPU_SETSIZE || !CPU_ISSET(core, &at_start) || has_worker(core))
            continue;
        pthread_mutex_lock(&lock);
        bool is_free = !CPU_ISSET(core, &active) && !(is_active && CPU_ISSET(core, &passive));
        if (is_free)
            CPU_SET(core, is_active ? &active : &passive);
        pthread_mutex_unlock(&lock);
        if (is_free)
            return cpu;
    }
    return cpus - 1;
}

int starpu_bind_thread_on(int cpu, unsigned flags, const char *name)
{
    int core = starpu_cpu_os_index(cpu);
    (void)name;
    return bind_thread(pthread_self(), core) || (flags & STARPU_THREAD_ACTIVE && has_worker(core)) ? -1 : 0;
}

/* A worker that is not bound has no core to give, and then the thread stays as it is. */
void starpu_bind_thread_on_cpu(int cpu)
{
    bind_thread(pthread_self(), starpu_cpu_os_index(cpu));
}

void starpu_sched_ctx_bind_current_thread_to_cpuid(unsigned cpu)
{
    starpu_bind_thread_on_cpu((int)cpu);
}

void starpu_bind_thread_on_worker(unsigned worker)
{
    if (starpu_worker_is_combined_worker((int)worker))
        starpu_bind_thread_on_main(); /* Heddle chooses its cores for each task */
    else
        bind_thread(pthread_self(), hd_sp_worker_at((int)worker)->core);
}

void starpu_bind_thread_on_main(void)
{
    sched_setaffinity(0, sizeof at_start, &at_start);
}

static const char *listed_cores(const struct starpu_conf *conf)
{
    const char *list = getenv("STARPU_WORKERS_CPUID");
    return list && *list &&
                   !(conf->precedence_over_environment_variables && conf->use_explicit_workers_bindid)
               ? list
               : NULL;
}

bool hd_sp_names_cores(const struct starpu_conf *conf)
{
    return (listed_cores(conf) || conf->use_explicit_workers_bindid) &&
           starpu_getenv_number("STARPU_WORKERS_NOBIND") <= 0;
}

void hd_sp_note_thread(int worker)
{
    if (worker < STARPU_NMAXWORKERS)
        threads[worker] = pthread_self();
}

/* Reads a list such as "0 2-5 8-". Gives how many it names, or 0 if it is wrong. */
static int read_list(const char *list, unsigned cpus[STARPU_NMAXWORKERS])
{
    int count = 0;
    for (char *end; *(list += strspn(list, " ,")); list = end) {
        long first = strtol(list, &end, 10), last = first;
        if (end == list || first < 0 || first > INT_MAX)
            return 0;
        if (*end == '-') {
            end++;
            last = *end >= '0' && *end <= '9' ? strtol(end, &end, 10) : cpu_count() - 1;
        }
        for (long cpu = first; cpu <= last && count < STARPU_NMAXWORKERS; cpu++)
            cpus[count++] = (unsigned)cpu;
    }
    return count;
}

bool hd_sp_start_binding(const struct starpu_conf *conf)
{
    unsigned cpus[STARPU_NMAXWORKERS];
    sched_getaffinity(0, sizeof at_start, &at_start);
    if (!hd_sp_names_cores(conf) || hd_sp.simulated)
        return true;
    const char *list = listed_cores(conf);
    int count = list ? read_list(list, cpus) : STARPU_NMAXWORKERS;
    if (!count) {
        hd_sp_warn("STARPU_WORKERS_CPUID is '%s', which is not a list such as '0 2-5'", list);
        return false;
    }
    for (int i = 0, turn = -1; i < hd_sp.worker_count; i++) {
        hd_sp_worker *worker = &hd_sp.workers[i];
        turn += !worker->lane; /* a device's lanes share its thread */
        unsigned cpu = (list ? cpus : conf->workers_bindid)[turn % count];
        int error = bind_thread(threads[worker->worker], worker->core = starpu_cpu_os_index((int)cpu));
        if (error) {
            hd_sp_warn("worker %d cannot be bound to CPU %u: %s", i, cpu, strerror(error));
            worker->core = -1;
        }
    }
    return true;
}

void hd_sp_stop_binding(void)
{
    if (topology)
        hwloc_topology_destroy(topology);
    topology = NULL;
    CPU_ZERO(&active);
    CPU_ZERO(&passive);
}
