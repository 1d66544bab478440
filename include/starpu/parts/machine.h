/* Part of <starpu.h>: starting, workers, memory nodes and scheduling contexts. */

struct starpu_task;
struct starpu_driver;

/* Only the built-in policies exist. One of your own is a heddle_policy. */
struct starpu_sched_policy {
    const char *policy_name, *policy_description;
};

struct starpu_conf {
    int magic;
    const char *sched_policy_name;
    struct starpu_sched_policy *sched_policy;
    int precedence_over_environment_variables;
    int ncpus, reserve_ncpus, ncuda, nopencl; /* -1 leaves the choice to Heddle */
    int nhip, nmax_fpga, nmpi_ms, ntcpip_ms;  /* there are no such workers */
    unsigned use_explicit_workers_cuda_gpuid, workers_cuda_gpuid[STARPU_NMAXWORKERS];
    int global_sched_ctx_min_priority, global_sched_ctx_max_priority;
    unsigned use_explicit_workers_bindid, workers_bindid[STARPU_NMAXWORKERS];
    struct starpu_driver *not_launched_drivers;
    unsigned n_not_launched_drivers;

    /* The rest are hints, which Heddle does not need. */
    int will_use_mpi, bus_calibrate, calibrate, data_locality_enforce, single_combined_worker, enable_map;
    int disable_asynchronous_copy, disable_asynchronous_cuda_copy, disable_asynchronous_opencl_copy;
    int catch_signals, cuda_only_fast_alloc_other_memnodes;
    unsigned driver_spinning_backoff_min, driver_spinning_backoff_max;
    uint64_t trace_buffer_size;
};

int starpu_conf_init(struct starpu_conf *conf);
int starpu_conf_noworker(struct starpu_conf *conf);
int starpu_init(struct starpu_conf *conf);
int starpu_initialize(struct starpu_conf *conf, int *argc, char ***argv);
int starpu_is_initialized(void);
void starpu_wait_initialized(void);
void starpu_shutdown(void);
void starpu_pause(void);
void starpu_resume(void);
int starpu_is_paused(void);
void starpu_get_version(int *major, int *minor, int *release);
int starpu_asynchronous_copy_disabled(void);
int starpu_asynchronous_cuda_copy_disabled(void);
int starpu_asynchronous_opencl_copy_disabled(void);
int starpu_map_enabled(void);
void starpu_display_stats(void);

/* The runtime underneath, for a program that moves to Heddle's own calls a part at a time. */
struct heddle_runtime *heddle_starpu_runtime(void);

char *starpu_getenv(const char *name);
int starpu_getenv_number(const char *name);
#define _starpu_silent (starpu_getenv_number("STARPU_SILENT") > 0)
int starpu_getenv_number_default(const char *name, int fallback);
float starpu_getenv_float_default(const char *name, float fallback);
int starpu_get_env_size_default(const char *name, int fallback);
#define starpu_getenv_size_default starpu_get_env_size_default
#define starpu_get_env_number starpu_getenv_number
#define starpu_get_env_number_default starpu_getenv_number_default
#define starpu_get_env_float_default starpu_getenv_float_default

double starpu_timing_now(void);
void starpu_sleep(float seconds);
void starpu_usleep(float microseconds);

uint32_t starpu_hash_crc32c_be_n(const void *input, size_t bytes, uint32_t crc);
uint32_t starpu_hash_crc32c_be_ptr(void *input, uint32_t crc);
uint32_t starpu_hash_crc32c_be(uint32_t input, uint32_t crc);
uint32_t starpu_hash_crc32c_string(const char *text, uint32_t crc);

/* Workers */

enum starpu_worker_archtype {
    STARPU_CPU_WORKER,
    STARPU_CUDA_WORKER,
    STARPU_OPENCL_WORKER,
    STARPU_MAX_FPGA_WORKER = 4,
    STARPU_MPI_MS_WORKER,
    STARPU_TCPIP_MS_WORKER,
    STARPU_HIP_WORKER,
    STARPU_NARCH,
    STARPU_ANY_WORKER = 255
};

#define STARPU_NOWHERE 1ULL
#define STARPU_WORKER_TO_MASK(type) (2ULL << (type))
#define STARPU_CPU STARPU_WORKER_TO_MASK(STARPU_CPU_WORKER)
#define STARPU_CUDA STARPU_WORKER_TO_MASK(STARPU_CUDA_WORKER)
#define STARPU_OPENCL STARPU_WORKER_TO_MASK(STARPU_OPENCL_WORKER)
#define STARPU_MAX_FPGA STARPU_WORKER_TO_MASK(STARPU_MAX_FPGA_WORKER)
#define STARPU_MPI_MS STARPU_WORKER_TO_MASK(STARPU_MPI_MS_WORKER)
#define STARPU_TCPIP_MS STARPU_WORKER_TO_MASK(STARPU_TCPIP_MS_WORKER)
#define STARPU_HIP STARPU_WORKER_TO_MASK(STARPU_HIP_WORKER)

unsigned starpu_worker_get_count(void);
unsigned starpu_cpu_worker_get_count(void);
unsigned starpu_cuda_worker_get_count(void);
unsigned starpu_opencl_worker_get_count(void);
unsigned starpu_hip_worker_get_count(void);
unsigned starpu_mpi_ms_worker_get_count(void);
unsigned starpu_tcpip_ms_worker_get_count(void);
int starpu_worker_get_count_by_type(enum starpu_worker_archtype type);
unsigned starpu_worker_get_ids_by_type(enum starpu_worker_archtype type, int *workers, unsigned room);
int starpu_worker_get_by_type(enum starpu_worker_archtype type, int number);
int starpu_worker_get_by_devid(enum starpu_worker_archtype type, int device);
int starpu_worker_get_devids(enum starpu_worker_archtype type, int *devices, int room);
int starpu_worker_get_stream_workerids(unsigned device, int *workers, enum starpu_worker_archtype type);
int starpu_worker_get_id(void);
unsigned starpu_worker_get_id_check(void);
enum starpu_worker_archtype starpu_worker_get_type(int worker);
int starpu_worker_get_devid(int worker);
int starpu_worker_get_subworkerid(int worker);
int starpu_worker_get_devnum(int worker);
unsigned starpu_worker_archtype_is_valid(enum starpu_worker_archtype type);
enum starpu_worker_archtype starpu_arch_mask_to_worker_archtype(unsigned mask);
int starpu_worker_can_execute_task(unsigned worker, struct starpu_task *task, unsigned implementation);
int starpu_worker_can_execute_task_impl(unsigned worker, struct starpu_task *task, unsigned *implementations);
int starpu_worker_can_execute_task_first_impl(unsigned worker, struct starpu_task *task,
                                              unsigned *implementation);
unsigned starpu_worker_type_can_execute_task(enum starpu_worker_archtype type,
                                             const struct starpu_task *task);
void starpu_worker_get_name(int worker, char *name, size_t room);
const char *starpu_worker_get_type_as_string(enum starpu_worker_archtype type);
void starpu_worker_display_names(FILE *output, enum starpu_worker_archtype type);
void starpu_worker_display_count(FILE *output, enum starpu_worker_archtype type);
void starpu_worker_display_all(FILE *output);
void starpu_topology_print(FILE *output);
void starpu_display_bindings(void);
void starpu_worker_wait_for_initialisation(void);
void starpu_wake_all_blocked_workers(void);

/* Binding. A CPU's number is hwloc's logical one. A worker that is not bound has -1, and the whole machine.
 */
#define STARPU_THREAD_ACTIVE 1
int starpu_worker_get_bindid(int worker);
hwloc_obj_t starpu_worker_get_hwloc_obj(int worker);
hwloc_cpuset_t starpu_worker_get_hwloc_cpuset(int worker);
hwloc_topology_t starpu_get_hwloc_topology(void);
int starpu_cpu_os_index(int cpu);
unsigned starpu_get_next_bindid(unsigned flags, unsigned *preferred, unsigned count);
int starpu_bind_thread_on(int cpu, unsigned flags, const char *name);
void starpu_bind_thread_on_cpu(int cpu);
void starpu_bind_thread_on_worker(unsigned worker);
void starpu_bind_thread_on_main(void);

struct starpu_driver {
    enum starpu_worker_archtype type;
    union {
        unsigned cpu_id, cuda_id, hip_id;
        struct _cl_device_id *opencl_id;
    } id;
};

void starpu_drivers_preinit(void);
int starpu_driver_init(struct starpu_driver *driver);
int starpu_driver_run(struct starpu_driver *driver);
int starpu_driver_run_once(struct starpu_driver *driver);
int starpu_driver_deinit(struct starpu_driver *driver);
void starpu_drivers_request_termination(void);

void starpu_execute_on_each_worker(void (*function)(void *), void *arg, uint32_t where);
void starpu_execute_on_each_worker_ex(void (*function)(void *), void *arg, uint32_t where, const char *name);
void starpu_execute_on_specific_workers(void (*function)(void *), void *arg, unsigned count,
                                        unsigned *workers, const char *name);

unsigned starpu_combined_worker_get_count(void);
unsigned starpu_worker_is_combined_worker(int worker);
int starpu_combined_worker_assign_workerid(int count, int workers[]);
int starpu_combined_worker_get_id(void);
int starpu_combined_worker_get_size(void);
int starpu_combined_worker_get_rank(void);

/* Memory nodes */

#define STARPU_MAIN_RAM 0

enum starpu_node_kind {
    STARPU_UNUSED,
    STARPU_CPU_RAM,
    STARPU_CUDA_RAM,
    STARPU_OPENCL_RAM,
    STARPU_MAX_FPGA_RAM,
    STARPU_DISK_RAM,
    STARPU_MPI_MS_RAM,
    STARPU_TCPIP_MS_RAM,
    STARPU_HIP_RAM,
    STARPU_NRAM
};

unsigned starpu_memory_nodes_get_count(void);
unsigned starpu_memory_nodes_get_numa_count(void);
unsigned starpu_memory_nodes_get_count_by_kind(enum starpu_node_kind kind);
unsigned starpu_memory_node_get_ids_by_type(enum starpu_node_kind kind, unsigned *nodes, unsigned room);
enum starpu_node_kind starpu_node_get_kind(unsigned node);
enum starpu_node_kind starpu_worker_get_memory_node_kind(enum starpu_worker_archtype type);
int starpu_memory_nodes_numa_id_to_devid(int numa_node);
int starpu_memory_node_get_devid(unsigned node);
int starpu_memory_node_get_name(unsigned node, char *name, size_t room);
unsigned starpu_worker_get_memory_node(unsigned worker);
unsigned starpu_worker_get_local_memory_node(void);

#define STARPU_MALLOC_PINNED (1 << 1)
#define STARPU_MALLOC_COUNT (1 << 2)
#define STARPU_MALLOC_NORECLAIM (1 << 3)
#define STARPU_MEMORY_WAIT (1 << 4)
#define STARPU_MEMORY_OVERFLOW (1 << 5)
#define STARPU_MALLOC_SIMULATION_FOLDED (1 << 6)
#define STARPU_MALLOC_SIMULATION_UNIQUE (1 << 7)

typedef int (*starpu_malloc_hook)(unsigned node, void **memory, size_t bytes, int flags);
typedef int (*starpu_free_hook)(unsigned node, void *memory, size_t bytes, int flags);

int starpu_malloc(void **memory, size_t bytes);
int starpu_malloc_flags(void **memory, size_t bytes, int flags);
int starpu_free(void *memory);
int starpu_free_noflag(void *memory, size_t bytes);
int starpu_free_flags(void *memory, size_t bytes, int flags);
#define starpu_data_malloc_pinned_if_possible starpu_malloc
#define starpu_data_free_pinned_if_possible starpu_free
void starpu_malloc_set_align(size_t bytes);
void starpu_malloc_set_hooks(starpu_malloc_hook allocate, starpu_free_hook release);
uintptr_t starpu_malloc_on_node(unsigned node, size_t bytes);
uintptr_t starpu_malloc_on_node_flags(unsigned node, size_t bytes, int flags);
void starpu_free_on_node(unsigned node, uintptr_t memory, size_t bytes);
void starpu_free_on_node_flags(unsigned node, uintptr_t memory, size_t bytes, int flags);
void starpu_malloc_on_node_set_default_flags(unsigned node, int flags);
int starpu_memory_pin(void *memory, size_t bytes);
int starpu_memory_unpin(void *memory, size_t bytes);
starpu_ssize_t starpu_memory_get_total(unsigned node);
starpu_ssize_t starpu_memory_get_available(unsigned node);
size_t starpu_memory_get_used(unsigned node);
starpu_ssize_t starpu_memory_get_total_all_nodes(void);
starpu_ssize_t starpu_memory_get_available_all_nodes(void);
size_t starpu_memory_get_used_all_nodes(void);
void starpu_memory_wait_available(unsigned node, size_t bytes);
int starpu_memory_allocate(unsigned node, size_t bytes, int flags);
void starpu_memory_deallocate(unsigned node, size_t bytes);

/* A disk node's memory is files that are mapped, whichever of these is named. */
struct starpu_disk_ops {
    const char *name;
};
extern struct starpu_disk_ops starpu_disk_stdio_ops, starpu_disk_unistd_ops, starpu_disk_unistd_o_direct_ops;

#define STARPU_DISK_SIZE_MIN (16L << 20)
int starpu_disk_register(struct starpu_disk_ops *ops, void *folder, starpu_ssize_t bytes);
void *starpu_disk_open(unsigned node, void *name, size_t bytes);
void starpu_disk_close(unsigned node, void *file, size_t bytes);

/* Scheduling contexts */

#define STARPU_SCHED_CTX_POLICY_NAME (1 << 16)
#define STARPU_SCHED_CTX_POLICY_STRUCT (2 << 16)
#define STARPU_SCHED_CTX_POLICY_MIN_PRIO (3 << 16)
#define STARPU_SCHED_CTX_POLICY_MAX_PRIO (4 << 16)
#define STARPU_SCHED_CTX_HIERARCHY_LEVEL (5 << 16)
#define STARPU_SCHED_CTX_NESTED (6 << 16)
#define STARPU_SCHED_CTX_USER_DATA (9 << 16)

unsigned starpu_sched_ctx_create(int *workers, int count, const char *name, ...);
void starpu_sched_ctx_delete(unsigned id);
void starpu_sched_ctx_add_workers(int *workers, unsigned count, unsigned id);
void starpu_sched_ctx_remove_workers(int *workers, unsigned count, unsigned id);
void starpu_sched_ctx_display_workers(unsigned id, FILE *output);
void starpu_sched_ctx_set_inheritor(unsigned id, unsigned value);
unsigned starpu_sched_ctx_get_inheritor(unsigned id);
void starpu_sched_ctx_finished_submit(unsigned id);
void starpu_sched_ctx_set_context(unsigned *id);
unsigned starpu_sched_ctx_get_context(void);
unsigned starpu_sched_ctx_get_workers_list(unsigned id, int **workers);
unsigned starpu_sched_ctx_get_nworkers(unsigned id);
unsigned starpu_sched_ctx_contains_worker(int worker, unsigned id);
unsigned starpu_sched_ctx_contains_type_of_worker(enum starpu_worker_archtype type, unsigned id);
unsigned starpu_sched_ctx_get_nshared_workers(unsigned id, unsigned other);
unsigned starpu_sched_ctx_worker_get_id(unsigned id);
void starpu_sched_ctx_get_available_cpuids(unsigned id, int **cores, int *count);
void starpu_sched_ctx_bind_current_thread_to_cpuid(unsigned cpu);
void *starpu_sched_ctx_exec_parallel_code(void *(*function)(void *), void *arg, unsigned id);
void *starpu_sched_ctx_get_user_data(unsigned id);
void starpu_sched_ctx_set_user_data(unsigned id, void *value);
void *starpu_sched_ctx_get_policy_data(unsigned id);
void starpu_sched_ctx_set_policy_data(unsigned id, void *value);
int starpu_sched_ctx_get_min_priority(unsigned id);
int starpu_sched_ctx_get_max_priority(unsigned id);
int starpu_sched_ctx_set_min_priority(unsigned id, int priority);
int starpu_sched_ctx_set_max_priority(unsigned id, int priority);
int starpu_sched_get_min_priority(void);
int starpu_sched_get_max_priority(void);
struct starpu_sched_policy **starpu_sched_get_predefined_policies(void);
struct starpu_sched_policy *starpu_sched_get_sched_policy(void);

#define STARPU_MIN_PRIO (starpu_sched_get_min_priority())
#define STARPU_MAX_PRIO (starpu_sched_get_max_priority())
#define STARPU_DEFAULT_PRIO 0
