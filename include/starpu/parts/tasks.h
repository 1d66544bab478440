/* Part of <starpu.h>: codelets, tasks, their insertion and their dependencies. */

typedef uint64_t starpu_tag_t;
typedef struct _starpu_task_bundle *starpu_task_bundle_t;
typedef void (*starpu_cpu_func_t)(void **buffers, void *arg);
typedef starpu_cpu_func_t starpu_cuda_func_t, starpu_opencl_func_t, starpu_hip_func_t, starpu_max_fpga_func_t;

enum starpu_codelet_type { STARPU_SEQ, STARPU_SPMD, STARPU_FORKJOIN };

#define STARPU_CUDA_ASYNC 1
#define STARPU_OPENCL_ASYNC 1
#define STARPU_HIP_ASYNC 1
#define STARPU_CODELET_SIMGRID_EXECUTE 1
#define STARPU_CODELET_SIMGRID_EXECUTE_AND_INJECT 2
#define STARPU_CODELET_NOPLANS 4
#define STARPU_VARIABLE_NBUFFERS (-1)
#define STARPU_MULTIPLE_CPU_IMPLEMENTATIONS ((starpu_cpu_func_t)-1)
#define STARPU_MULTIPLE_CUDA_IMPLEMENTATIONS ((starpu_cpu_func_t)-1)
#define STARPU_MULTIPLE_OPENCL_IMPLEMENTATIONS ((starpu_cpu_func_t)-1)
#define STARPU_SPECIFIC_NODE_LOCAL (-1)
#define STARPU_SPECIFIC_NODE_CPU (-2)
#define STARPU_SPECIFIC_NODE_SLOW (-3)
#define STARPU_SPECIFIC_NODE_FAST (-4)
#define STARPU_SPECIFIC_NODE_LOCAL_OR_CPU (-5)
#define STARPU_SPECIFIC_NODE_NONE (-6)

struct starpu_codelet {
    uint32_t where;
    int (*can_execute)(unsigned worker, struct starpu_task *task, unsigned implementation);
    enum starpu_codelet_type type;
    int max_parallelism;
    starpu_cpu_func_t cpu_func, cuda_func, opencl_func;
    starpu_cpu_func_t cpu_funcs[STARPU_MAXIMPLEMENTATIONS];
    starpu_cuda_func_t cuda_funcs[STARPU_MAXIMPLEMENTATIONS];
    char cuda_flags[STARPU_MAXIMPLEMENTATIONS];
    starpu_hip_func_t hip_funcs[STARPU_MAXIMPLEMENTATIONS];
    char hip_flags[STARPU_MAXIMPLEMENTATIONS];
    starpu_opencl_func_t opencl_funcs[STARPU_MAXIMPLEMENTATIONS];
    char opencl_flags[STARPU_MAXIMPLEMENTATIONS];
    starpu_max_fpga_func_t max_fpga_funcs[STARPU_MAXIMPLEMENTATIONS];
    const char *cpu_funcs_name[STARPU_MAXIMPLEMENTATIONS];
    int nbuffers;
    enum starpu_data_access_mode modes[STARPU_NMAXBUFS], *dyn_modes;
    unsigned specific_nodes;
    int nodes[STARPU_NMAXBUFS], *dyn_nodes;
    struct starpu_perfmodel *model, *energy_model;
    const char *name;
    unsigned color;
    void (*callback_func)(void *);
    int flags, checked;
};
extern struct starpu_codelet starpu_codelet_nop;

enum starpu_task_status {
    STARPU_TASK_INIT,
    STARPU_TASK_INVALID = STARPU_TASK_INIT,
    STARPU_TASK_BLOCKED,
    STARPU_TASK_READY,
    STARPU_TASK_RUNNING,
    STARPU_TASK_FINISHED,
    STARPU_TASK_BLOCKED_ON_TAG,
    STARPU_TASK_BLOCKED_ON_TASK,
    STARPU_TASK_BLOCKED_ON_DATA,
    STARPU_TASK_STOPPED
};

struct starpu_data_descr {
    starpu_data_handle_t handle;
    enum starpu_data_access_mode mode;
};

struct starpu_task {
    const char *name, *file;
    int line;
    struct starpu_codelet *cl;
    int32_t where;
    int nbuffers;
    starpu_data_handle_t *dyn_handles;
    void **dyn_interfaces;
    enum starpu_data_access_mode *dyn_modes;
    starpu_data_handle_t handles[STARPU_NMAXBUFS];
    void *interfaces[STARPU_NMAXBUFS];
    enum starpu_data_access_mode modes[STARPU_NMAXBUFS];
    unsigned char *handles_sequential_consistency;
    void *cl_arg;
    size_t cl_arg_size;
    void *cl_ret;
    size_t cl_ret_size;
    void (*epilogue_callback_func)(void *), *epilogue_callback_arg;
    void (*callback_func)(void *), *callback_arg;
    void (*prologue_callback_func)(void *), *prologue_callback_arg;
    void (*prologue_callback_pop_func)(void *), *prologue_callback_pop_arg;
    starpu_tag_t tag_id;
    /* Each flag has a byte of its own, so that a callback may change one while another thread reads the next.
     */
    unsigned char cl_arg_free, cl_ret_free, callback_arg_free, epilogue_callback_arg_free,
        prologue_callback_arg_free, prologue_callback_pop_arg_free, use_tag, sequential_consistency,
        synchronous, execute_on_a_specific_worker, detach, destroy, regenerate, no_submitorder, failed;
    unsigned workerid, workerorder;
    uint32_t *workerids;
    unsigned workerids_len;
    int priority;
    enum starpu_task_status status;
    unsigned type, color, sched_ctx;
    int hypervisor_tag;
    unsigned possibly_parallel;
    struct starpu_profiling_task_info *profiling_info;
    double flops;
    struct starpu_task *prev, *next;
    void *starpu_private, *sched_data;
};

#define STARPU_TASK_TYPE_NORMAL 0
#define STARPU_TASK_TYPE_INTERNAL 1
#define STARPU_TASK_TYPE_DATA_ACQUIRE 2

#define STARPU_TASK_INITIALIZER                                                                    \
    {                                                                                              \
        .where = -1, .sequential_consistency = 1, .detach = 1, .sched_ctx = STARPU_NMAX_SCHED_CTXS \
    }

#define HEDDLE_STARPU_EITHER(owner, field) ((owner)->dyn_##field ? (owner)->dyn_##field : (owner)->field)
#define STARPU_TASK_GET_NBUFFERS(task) \
    ((unsigned)((task)->cl->nbuffers < 0 ? (task)->nbuffers : (task)->cl->nbuffers))
#define STARPU_TASK_GET_HANDLES(task) HEDDLE_STARPU_EITHER(task, handles)
#define STARPU_TASK_GET_HANDLE(task, i) (STARPU_TASK_GET_HANDLES(task)[i])
#define STARPU_TASK_SET_HANDLE(task, handle, i) ((void)(STARPU_TASK_GET_HANDLE(task, i) = (handle)))
#define STARPU_CODELET_GET_MODE(codelet, i) (HEDDLE_STARPU_EITHER(codelet, modes)[i])
#define STARPU_CODELET_SET_MODE(codelet, mode, i) ((void)(STARPU_CODELET_GET_MODE(codelet, i) = (mode)))
#define STARPU_CODELET_GET_NODE(codelet, i) (HEDDLE_STARPU_EITHER(codelet, nodes)[i])
#define STARPU_CODELET_SET_NODE(codelet, node, i) ((void)(STARPU_CODELET_GET_NODE(codelet, i) = (node)))
#define STARPU_TASK_GET_MODE(task, i)                                                     \
    ((task)->cl->nbuffers < 0 || (task)->dyn_modes ? HEDDLE_STARPU_EITHER(task, modes)[i] \
                                                   : STARPU_CODELET_GET_MODE((task)->cl, i))
#define STARPU_TASK_SET_MODE(task, mode, i) heddle_starpu_set_mode(task, mode, i)
void heddle_starpu_set_mode(struct starpu_task *task, int mode, int index);

void starpu_codelet_init(struct starpu_codelet *codelet);
struct starpu_task *starpu_task_create(void);
struct starpu_task *starpu_task_create_sync(starpu_data_handle_t handle, enum starpu_data_access_mode mode);
struct starpu_task *starpu_task_dup(struct starpu_task *task);
void starpu_task_init(struct starpu_task *task);
void starpu_task_clean(struct starpu_task *task);
void starpu_task_destroy(struct starpu_task *task);
void starpu_task_set_destroy(struct starpu_task *task);
int starpu_task_submit(struct starpu_task *task);
int starpu_task_submit_to_ctx(struct starpu_task *task, unsigned context);
void starpu_create_sync_task(starpu_tag_t tag, unsigned count, starpu_tag_t *after, void (*callback)(void *),
                             void *arg);
void starpu_create_callback_task(void (*callback)(void *), void *arg);

int starpu_task_finished(struct starpu_task *task);
int starpu_task_wait(struct starpu_task *task);
int starpu_task_wait_array(struct starpu_task **tasks, unsigned count);
int starpu_task_wait_for_all(void);
int starpu_task_wait_for_all_in_ctx(unsigned id);
int starpu_task_wait_for_n_submitted(unsigned count);
int starpu_task_wait_for_no_ready(void);
int starpu_task_nsubmitted(void);

struct starpu_task *starpu_task_get_current(void);
int starpu_task_get_current_data_node(unsigned index);
unsigned starpu_task_get_implementation(struct starpu_task *task);
const char *starpu_task_status_get_as_string(enum starpu_task_status status);
unsigned long starpu_task_get_job_id(struct starpu_task *task);
const char *starpu_task_get_name(struct starpu_task *task);
const char *starpu_task_get_model_name(struct starpu_task *task);

/* Fault tolerance. An attempt runs on the worker of its task, with that task's data. */

void starpu_task_ft_prologue(void *check);
struct starpu_task *starpu_task_ft_create_retry(const struct starpu_task *meta,
                                                const struct starpu_task *like, void (*check)(void *));
void starpu_task_ft_failed(struct starpu_task *task);
void starpu_task_ft_success(struct starpu_task *meta);
int starpu_task_submit_nodeps(struct starpu_task *task);

/* Insertion */

#define STARPU_MODE_SHIFT 17
#define STARPU_VALUE (1 << STARPU_MODE_SHIFT)
#define STARPU_CALLBACK (2 << STARPU_MODE_SHIFT)
#define STARPU_CALLBACK_WITH_ARG (3 << STARPU_MODE_SHIFT)
#define STARPU_CALLBACK_WITH_ARG_NFREE (4 << STARPU_MODE_SHIFT)
#define STARPU_CALLBACK_ARG (5 << STARPU_MODE_SHIFT)
#define STARPU_CALLBACK_ARG_NFREE (6 << STARPU_MODE_SHIFT)
#define STARPU_PROLOGUE_CALLBACK (7 << STARPU_MODE_SHIFT)
#define STARPU_PROLOGUE_CALLBACK_ARG (8 << STARPU_MODE_SHIFT)
#define STARPU_PROLOGUE_CALLBACK_ARG_NFREE (9 << STARPU_MODE_SHIFT)
#define STARPU_PROLOGUE_CALLBACK_POP (10 << STARPU_MODE_SHIFT)
#define STARPU_PROLOGUE_CALLBACK_POP_ARG (11 << STARPU_MODE_SHIFT)
#define STARPU_PROLOGUE_CALLBACK_POP_ARG_NFREE (12 << STARPU_MODE_SHIFT)
#define STARPU_EPILOGUE_CALLBACK (13 << STARPU_MODE_SHIFT)
#define STARPU_EPILOGUE_CALLBACK_ARG (14 << STARPU_MODE_SHIFT)
#define STARPU_CL_ARGS (15 << STARPU_MODE_SHIFT)
#define STARPU_CL_ARGS_NFREE (16 << STARPU_MODE_SHIFT)
#define STARPU_DATA_ARRAY (17 << STARPU_MODE_SHIFT)
#define STARPU_DATA_MODE_ARRAY (18 << STARPU_MODE_SHIFT)
#define STARPU_PRIORITY (19 << STARPU_MODE_SHIFT)
#define STARPU_FLOPS (20 << STARPU_MODE_SHIFT)
#define STARPU_NAME (21 << STARPU_MODE_SHIFT)
#define STARPU_TAG (22 << STARPU_MODE_SHIFT)
#define STARPU_TAG_ONLY (23 << STARPU_MODE_SHIFT)
#define STARPU_SCHED_CTX (24 << STARPU_MODE_SHIFT)
#define STARPU_EXECUTE_ON_WORKER (25 << STARPU_MODE_SHIFT)
#define STARPU_EXECUTE_WHERE (26 << STARPU_MODE_SHIFT)
#define STARPU_WORKER_ORDER (27 << STARPU_MODE_SHIFT)
#define STARPU_TASK_WORKERIDS (28 << STARPU_MODE_SHIFT)
#define STARPU_POSSIBLY_PARALLEL (29 << STARPU_MODE_SHIFT)
#define STARPU_TASK_SYNCHRONOUS (30 << STARPU_MODE_SHIFT)
#define STARPU_TASK_DEPS_ARRAY (31 << STARPU_MODE_SHIFT)
#define STARPU_TASK_END_DEPS_ARRAY (32 << STARPU_MODE_SHIFT)
#define STARPU_TASK_END_DEP (33 << STARPU_MODE_SHIFT)
#define STARPU_SEQUENTIAL_CONSISTENCY (34 << STARPU_MODE_SHIFT)
#define STARPU_HANDLES_SEQUENTIAL_CONSISTENCY (35 << STARPU_MODE_SHIFT)
#define STARPU_TASK_PROFILING_INFO (36 << STARPU_MODE_SHIFT)
#define STARPU_TASK_COLOR (37 << STARPU_MODE_SHIFT)
#define STARPU_TASK_NO_SUBMITORDER (38 << STARPU_MODE_SHIFT)
#define STARPU_TASK_SCHED_DATA (39 << STARPU_MODE_SHIFT)
#define STARPU_TASK_FILE (40 << STARPU_MODE_SHIFT)
#define STARPU_TASK_LINE (41 << STARPU_MODE_SHIFT)
#define STARPU_HYPERVISOR_TAG (42 << STARPU_MODE_SHIFT)
#define STARPU_EXECUTE_ON_NODE (43 << STARPU_MODE_SHIFT)
#define STARPU_EXECUTE_ON_DATA (44 << STARPU_MODE_SHIFT)
#define STARPU_NODE_SELECTION_POLICY (45 << STARPU_MODE_SHIFT)

int starpu_task_insert(struct starpu_codelet *codelet, ...);
int starpu_insert_task(struct starpu_codelet *codelet, ...);
struct starpu_task *starpu_task_build(struct starpu_codelet *codelet, ...);
int starpu_task_set(struct starpu_task *task, struct starpu_codelet *codelet, ...);
void starpu_task_insert_data_make_room(struct starpu_codelet *cl, struct starpu_task *task, int *room,
                                       int count, int more);
void starpu_task_insert_data_process_arg(struct starpu_codelet *cl, struct starpu_task *task, int *room,
                                         int *count, int mode, starpu_data_handle_t handle);
void starpu_task_insert_data_process_array_arg(struct starpu_codelet *cl, struct starpu_task *task, int *room,
                                               int *count, int length, starpu_data_handle_t *handles);
void starpu_task_insert_data_process_mode_array_arg(struct starpu_codelet *cl, struct starpu_task *task,
                                                    int *room, int *count, int length,
                                                    struct starpu_data_descr *buffers);

/* Packed values are an int that counts them, and then each one's size_t and bytes, with no padding. */
struct starpu_codelet_pack_arg_data {
    char *arg_buffer;
    size_t arg_buffer_size, arg_buffer_used, current_offset;
    int nargs;
};

void starpu_codelet_pack_args(void **packed, size_t *bytes, ...);
void starpu_codelet_pack_arg_init(struct starpu_codelet_pack_arg_data *state);
void starpu_codelet_pack_arg(struct starpu_codelet_pack_arg_data *state, const void *value, size_t bytes);
void starpu_codelet_pack_arg_fini(struct starpu_codelet_pack_arg_data *state, void **packed, size_t *bytes);
void starpu_codelet_unpack_args(void *packed, ...);
void starpu_codelet_unpack_args_and_copyleft(void *packed, void *rest, size_t room, ...);
void starpu_codelet_unpack_arg_init(struct starpu_codelet_pack_arg_data *state, void *packed, size_t bytes);
void starpu_codelet_unpack_arg(struct starpu_codelet_pack_arg_data *state, void *value, size_t bytes);
void starpu_codelet_dup_arg(struct starpu_codelet_pack_arg_data *state, void **value, size_t *bytes);
void starpu_codelet_pick_arg(struct starpu_codelet_pack_arg_data *state, void **value, size_t *bytes);
void starpu_codelet_unpack_discard_arg(struct starpu_codelet_pack_arg_data *state);
void starpu_codelet_unpack_arg_fini(struct starpu_codelet_pack_arg_data *state);

/* Dependencies */

void starpu_task_declare_deps(struct starpu_task *task, unsigned count, ...);
void starpu_task_declare_deps_array(struct starpu_task *task, unsigned count, struct starpu_task *after[]);
void starpu_task_declare_end_deps(struct starpu_task *task, unsigned count, ...);
void starpu_task_declare_end_deps_array(struct starpu_task *task, unsigned count,
                                        struct starpu_task *after[]);
void starpu_task_end_dep_add(struct starpu_task *task, int count);
void starpu_task_end_dep_release(struct starpu_task *task);
int starpu_task_get_task_succs(struct starpu_task *task, unsigned room, struct starpu_task *successors[]);

void starpu_tag_declare_deps(starpu_tag_t id, unsigned count, ...);
void starpu_tag_declare_deps_array(starpu_tag_t id, unsigned count, starpu_tag_t *after);
int starpu_tag_wait(starpu_tag_t id);
int starpu_tag_wait_array(unsigned count, starpu_tag_t *ids);
void starpu_tag_restart(starpu_tag_t id);
void starpu_tag_remove(starpu_tag_t id);
void starpu_tag_clear(void);
void starpu_tag_notify_from_apps(starpu_tag_t id);
void starpu_tag_notify_restart_from_apps(starpu_tag_t id);
struct starpu_task *starpu_tag_get_task(starpu_tag_t id);

/* Hints that Heddle does not need */

void starpu_do_schedule(void);
void starpu_iteration_push(unsigned long iteration);
void starpu_iteration_pop(void);
void starpu_set_limit_min_submitted_tasks(int count);
void starpu_set_limit_max_submitted_tasks(int count);
void starpu_task_bundle_create(starpu_task_bundle_t *bundle);
int starpu_task_bundle_insert(starpu_task_bundle_t bundle, struct starpu_task *task);
int starpu_task_bundle_remove(starpu_task_bundle_t bundle, struct starpu_task *task);
void starpu_task_bundle_close(starpu_task_bundle_t bundle);
