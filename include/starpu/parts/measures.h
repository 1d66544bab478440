/* Part of <starpu.h>: predicted lengths and profiling. Times are in microseconds. */

struct starpu_perfmodel_device {
    enum starpu_worker_archtype type;
    int devid, ncores;
};

struct starpu_perfmodel_arch {
    int ndevices;
    struct starpu_perfmodel_device *devices;
};

/* The cost functions of the first three replace Heddle's models, which stand in for the rest. */
enum starpu_perfmodel_type {
    STARPU_PERFMODEL_INVALID,
    STARPU_PER_WORKER,
    STARPU_PER_ARCH,
    STARPU_COMMON,
    STARPU_HISTORY_BASED,
    STARPU_REGRESSION_BASED,
    STARPU_NL_REGRESSION_BASED,
    STARPU_MULTIPLE_REGRESSION_BASED
};

typedef double (*starpu_perfmodel_per_arch_cost_function)(struct starpu_task *task,
                                                          struct starpu_perfmodel_arch *arch,
                                                          unsigned implementation);
typedef size_t (*starpu_perfmodel_per_arch_size_base)(struct starpu_task *task,
                                                      struct starpu_perfmodel_arch *arch,
                                                      unsigned implementation);

struct starpu_perfmodel_per_arch {
    starpu_perfmodel_per_arch_cost_function cost_function;
    starpu_perfmodel_per_arch_size_base size_base;
};

struct starpu_perfmodel {
    enum starpu_perfmodel_type type;
    double (*cost_function)(struct starpu_task *task, unsigned implementation);
    starpu_perfmodel_per_arch_cost_function arch_cost_function;
    double (*worker_cost_function)(struct starpu_task *task, unsigned worker, unsigned implementation);
    size_t (*size_base)(struct starpu_task *task, unsigned implementation);
    uint32_t (*footprint)(struct starpu_task *task);
    const char *symbol;
    void (*parameters)(struct starpu_task *task, double *parameters);
    const char **parameters_names;
    unsigned nparameters, **combinations, ncombinations;
    struct heddle_starpu_cost *heddle_costs; /* by device; starpu_perfmodel_deinit() frees them */
};
extern struct starpu_perfmodel starpu_perfmodel_nop;

void starpu_perfmodel_init(struct starpu_perfmodel *model);
int starpu_perfmodel_deinit(struct starpu_perfmodel *model);
int starpu_perfmodel_unload_model(struct starpu_perfmodel *model);
int starpu_perfmodel_set_per_devices_cost_function(struct starpu_perfmodel *model, int implementation,
                                                   starpu_perfmodel_per_arch_cost_function function, ...);
int starpu_perfmodel_set_per_devices_size_base(struct starpu_perfmodel *model, int implementation,
                                               starpu_perfmodel_per_arch_size_base function, ...);
struct starpu_perfmodel_per_arch *starpu_perfmodel_get_model_per_devices(struct starpu_perfmodel *model,
                                                                         int implementation, ...);
/* These measurements serve starpu_task_expected_length() and its like until the shutdown. Heddle's policies
 * learn only from what they time. */
void starpu_perfmodel_update_history(struct starpu_perfmodel *model, struct starpu_task *task,
                                     struct starpu_perfmodel_arch *arch, unsigned cpu,
                                     unsigned implementation, double measured);
void starpu_perfmodel_update_history_n(struct starpu_perfmodel *model, struct starpu_task *task,
                                       struct starpu_perfmodel_arch *arch, unsigned cpu,
                                       unsigned implementation, double mean, unsigned count);
/* Likewise. They give -1 where heddle_joules() cannot read the counters. */
int starpu_energy_start(int worker, enum starpu_worker_archtype type);
int starpu_energy_stop(struct starpu_perfmodel *model, struct starpu_task *task, unsigned implementation,
                       unsigned tasks, int worker, enum starpu_worker_archtype type);
struct starpu_perfmodel_arch *starpu_worker_get_perf_archtype(int worker, unsigned context);
const char *starpu_perfmodel_get_archtype_name(enum starpu_worker_archtype type);
uint32_t starpu_task_data_footprint(struct starpu_task *task);
uint32_t starpu_task_footprint(struct starpu_perfmodel *model, struct starpu_task *task,
                               struct starpu_perfmodel_arch *arch, unsigned implementation);
/* NAN unless the model has a cost function, or a measurement on such a worker from the program or an earlier
 * run. */
double starpu_task_expected_length(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation);
double starpu_task_worker_expected_length(struct starpu_task *task, unsigned worker, unsigned context,
                                          unsigned implementation);
double starpu_task_expected_energy(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation);

#define STARPU_PROFILING_DISABLE 0
#define STARPU_PROFILING_ENABLE 1

struct starpu_profiling_task_info {
    struct timespec submit_time, start_time, end_time, callback_start_time, callback_end_time;
    /* Heddle's trace has these stages. Here each takes no time, at the submission or at the start. */
    struct timespec push_start_time, push_end_time, pop_start_time, pop_end_time;
    int workerid;
};

/* All the time that a worker does not spend in bodies counts as sleep. */
struct starpu_profiling_worker_info {
    struct timespec start_time, total_time, executing_time, sleeping_time;
    int executed_tasks;
    double flops;
};

void starpu_profiling_init(void);
int starpu_profiling_status_set(int status);
int starpu_profiling_status_get(void);
int starpu_profiling_worker_get_info(int worker, struct starpu_profiling_worker_info *info);
void starpu_data_display_memory_stats(void);

/* Heddle counts what each memory receives. So there is a bus from the host to each device, and bus 0 has all
 * that comes back, as if from the first. */
struct starpu_profiling_bus_info {
    struct timespec start_time, total_time;
    long long transferred_bytes;
    int transfer_count;
};

int starpu_bus_get_count(void);
int starpu_bus_get_src(int bus);
int starpu_bus_get_dst(int bus);
int starpu_bus_get_profiling_info(int bus, struct starpu_profiling_bus_info *info);
void starpu_profiling_worker_helper_display_summary(void);
void starpu_profiling_bus_helper_display_summary(void);
double starpu_timing_timespec_to_us(struct timespec *time);
double starpu_timing_timespec_delay_us(struct timespec *start, struct timespec *end);

/* HEDDLE_TRACE records the whole run, and `heddle trace` gives what these would. So they do nothing. */
void starpu_fxt_autostart_profiling(int autostart);
void starpu_fxt_start_profiling(void);
void starpu_fxt_stop_profiling(void);
int starpu_fxt_is_enabled(void);
void starpu_fxt_trace_user_event(unsigned long code);
void starpu_fxt_trace_user_event_string(const char *text);
void starpu_fxt_trace_user_meta_string(const char *text);
void starpu_profiling_set_id(int id);
void starpu_bound_start(int dependencies, int priorities);
void starpu_bound_stop(void);

/* Programs name these under options that they seldom use. They say that they are not provided. */
void starpu_codelet_display_stats(struct starpu_codelet *codelet);
void starpu_bound_compute(double *bound, double *integer_bound, int integer);
void starpu_bound_print(FILE *output, int integer);
void starpu_bound_print_lp(FILE *output);
void starpu_bound_print_mps(FILE *output);
void starpu_bound_print_dot(FILE *output);
