#include "profiling.h"

typedef struct tally {
    double since, busy, flops; /* the first two in microseconds */
    int tasks;
} tally;

static tally tallies[STARPU_NMAXWORKERS];
static struct bus {
    double since;
    uint64_t bytes, copies; /* by then */
} buses[STARPU_MAXNODES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

double starpu_timing_now(void)
{
    struct timespec now;
    if (hd_sp.simulated)
        return heddle_now(hd_sp.rt) * 1e6;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return starpu_timing_timespec_to_us(&now);
}

double starpu_timing_timespec_to_us(struct timespec *time)
{
    return (double)time->tv_sec * 1e6 + (double)time->tv_nsec * 1e-3;
}

double starpu_timing_timespec_delay_us(struct timespec *start, struct timespec *end)
{
    return (double)(end->tv_sec - start->tv_sec) * 1e6 + (double)(end->tv_nsec - start->tv_nsec) * 1e-3;
}

static struct timespec timespec_of(double microseconds)
{
    long long nanoseconds = (long long)(microseconds * 1e3);
    return (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
}

void starpu_usleep(float microseconds)
{
    struct timespec left = timespec_of(microseconds);
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}

void starpu_sleep(float seconds)
{
    starpu_usleep(seconds * 1e6F);
}

int starpu_bus_get_count(void)
{
    return hd_sp.has_devices ? heddle_memory_count(hd_sp.rt) : 0;
}

int starpu_bus_get_src(int bus)
{
    return bus ? STARPU_MAIN_RAM : 1;
}

int starpu_bus_get_dst(int bus)
{
    return bus;
}

/* As in StarPU, asking starts the count again. */
int starpu_bus_get_profiling_info(int bus, struct starpu_profiling_bus_info *info)
{
    if (bus < 0 || bus >= starpu_bus_get_count())
        return -EINVAL;
    pthread_mutex_lock(&lock);
    struct bus last = buses[bus],
               now = {starpu_timing_now(), heddle_count(hd_sp.rt, HEDDLE_BYTES_RECEIVED, bus),
                      heddle_count(hd_sp.rt, HEDDLE_COPIES_RECEIVED, bus)};
    buses[bus] = now;
    pthread_mutex_unlock(&lock);
    if (info)
        *info = (struct starpu_profiling_bus_info){
            timespec_of(last.since), timespec_of(now.since - last.since), (long long)(now.bytes - last.bytes),
            (int)(now.copies - last.copies)};
    return 0;
}

void starpu_profiling_init(void)
{
    for (int bus = 0; bus < starpu_bus_get_count(); bus++)
        starpu_bus_get_profiling_info(bus, NULL);
    pthread_mutex_lock(&lock);
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        tallies[worker] = (tally){.since = starpu_timing_now()};
    pthread_mutex_unlock(&lock);
}

int starpu_profiling_status_set(int status)
{
    if (status)
        starpu_profiling_init();
    return hd_exchange(hd_sp.profiling, status != 0, relaxed);
}

int starpu_profiling_status_get(void)
{
    return hd_load(hd_sp.profiling, relaxed);
}

void hd_sp_start_profiling(void)
{
    starpu_profiling_init();
    if (starpu_getenv_number("STARPU_PROFILING") > 0)
        starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
}

void starpu_display_stats(void)
{
    starpu_profiling_worker_helper_display_summary();
    starpu_profiling_bus_helper_display_summary();
}

void hd_sp_stop_profiling(void)
{
    starpu_display_stats();
    hd_sp_forget_samples();
}

void hd_sp_profile_submission(struct starpu_task *task)
{
    if (!task->profiling_info && (starpu_profiling_status_get() || (task->cl && task->cl->energy_model)))
        task->profiling_info = hd_sp_resize(NULL, sizeof *task->profiling_info);
    if (task->profiling_info)
        *task->profiling_info = (struct starpu_profiling_task_info){
            .submit_time = timespec_of(starpu_timing_now()), .workerid = -1};
}

void hd_sp_profile_start(struct starpu_task *task, int worker)
{
    struct starpu_profiling_task_info *info = task->profiling_info;
    if (!info)
        return;
    info->workerid = worker;
    info->push_start_time = info->push_end_time = info->submit_time;
    info->pop_start_time = info->pop_end_time = info->start_time = timespec_of(starpu_timing_now());
}

void hd_sp_profile_end(struct starpu_task *task)
{
    struct starpu_profiling_task_info *info = task->profiling_info;
    if (!info || info->end_time.tv_sec || info->end_time.tv_nsec)
        return;
    info->end_time = timespec_of(starpu_timing_now());
    if (info->workerid < 0 || !task->cl)
        return;
    pthread_mutex_lock(&lock);
    tally *worker = &tallies[info->workerid];
    worker->busy += starpu_timing_timespec_delay_us(&info->start_time, &info->end_time);
    worker->flops += task->flops;
    worker->tasks++;
    pthread_mutex_unlock(&lock);
}

void hd_sp_profile_callback(struct starpu_task *task, bool is_over)
{
    struct starpu_profiling_task_info *info = task->profiling_info;
    if (info)
        *(is_over ? &info->callback_end_time : &info->callback_start_time) = timespec_of(starpu_timing_now());
}

/* As in StarPU, asking starts the worker's count again. */
int starpu_profiling_worker_get_info(int worker, struct starpu_profiling_worker_info *info)
{
    if (worker < 0 || worker >= hd_sp.worker_count)
        return -EINVAL;
    double now = starpu_timing_now();
    pthread_mutex_lock(&lock);
    tally t = tallies[worker];
    tallies[worker] = (tally){.since = now};
    pthread_mutex_unlock(&lock);
    double total = now - t.since, busy = STARPU_MIN(t.busy, total); /* a GPU's tasks overlap */
    if (info)
        *info = (struct starpu_profiling_worker_info){timespec_of(t.since),
                                                      timespec_of(total),
                                                      timespec_of(busy),
                                                      timespec_of(total - busy),
                                                      t.tasks,
                                                      t.flops};
    return 0;
}

void starpu_data_display_memory_stats(void)
{
    for (int memory = 0; memory < heddle_memory_count(hd_sp.rt); memory++)
        fprintf(stderr, "%s holds %zu bytes\n", heddle_memory_at(hd_sp.rt, memory)->name,
                starpu_memory_get_used((unsigned)memory));
}

void starpu_profiling_worker_helper_display_summary(void)
{
    for (int worker = 0; worker < hd_sp.worker_count && starpu_getenv_number("STARPU_WORKER_STATS") > 0;
         worker++) {
        int index = hd_sp.workers[worker].worker;
        if (!hd_sp.workers[worker].lane)
            fprintf(stderr, "%s ran %llu tasks\n", heddle_worker_at(hd_sp.rt, index)->name,
                    (unsigned long long)heddle_count(hd_sp.rt, HEDDLE_TASKS_RUN, index));
    }
}

void starpu_profiling_bus_helper_display_summary(void)
{
    for (int memory = 0;
         memory < heddle_memory_count(hd_sp.rt) && starpu_getenv_number("STARPU_BUS_STATS") > 0; memory++)
        fprintf(stderr, "%s received %llu bytes in %llu copies\n", heddle_memory_at(hd_sp.rt, memory)->name,
                (unsigned long long)heddle_count(hd_sp.rt, HEDDLE_BYTES_RECEIVED, memory),
                (unsigned long long)heddle_count(hd_sp.rt, HEDDLE_COPIES_RECEIVED, memory));
}
