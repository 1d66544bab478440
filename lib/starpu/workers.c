/* Questions about workers and memory nodes, and running a function on given workers. */
#include "layer.h"

static const heddle_worker_info *info_of(int worker)
{
    return heddle_worker_at(hd_sp.rt, hd_sp_worker_at(worker)->worker);
}

static bool is_of(int worker, enum starpu_worker_archtype type)
{
    return type == STARPU_ANY_WORKER || hd_sp.workers[worker].kind == (int)type;
}

unsigned starpu_worker_get_count(void)
{
    return (unsigned)hd_sp.worker_count;
}

int starpu_worker_get_count_by_type(enum starpu_worker_archtype type)
{
    int count = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        count += is_of(worker, type);
    return count;
}

#define COUNTER(name, TYPE)                                                       \
    unsigned starpu_##name##_worker_get_count(void)                               \
    {                                                                             \
        return (unsigned)starpu_worker_get_count_by_type(STARPU_##TYPE##_WORKER); \
    }
COUNTER(cpu, CPU)
COUNTER(cuda, CUDA)
COUNTER(opencl, OPENCL)
COUNTER(hip, HIP)
COUNTER(mpi_ms, MPI_MS)
COUNTER(tcpip_ms, TCPIP_MS)

unsigned starpu_worker_get_ids_by_type(enum starpu_worker_archtype type, int *workers, unsigned room)
{
    unsigned count = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++) {
        if (!is_of(worker, type))
            continue;
        if (count == room)
            return (unsigned)-ERANGE;
        workers[count++] = worker;
    }
    return count;
}

int starpu_worker_get_by_type(enum starpu_worker_archtype type, int number)
{
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (is_of(worker, type) && !number--)
            return worker;
    return -1;
}

int starpu_worker_get_by_devid(enum starpu_worker_archtype type, int device)
{
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (is_of(worker, type) && hd_sp.workers[worker].devid == device)
            return worker;
    return -1;
}

int starpu_worker_get_devids(enum starpu_worker_archtype type, int *devices, int room)
{
    int count = 0;
    for (int worker = 0; worker < hd_sp.worker_count && count < room; worker++)
        if (is_of(worker, type) && !hd_sp.workers[worker].lane)
            devices[count++] = hd_sp.workers[worker].devid;
    return count;
}

int starpu_worker_get_stream_workerids(unsigned device, int *workers, enum starpu_worker_archtype type)
{
    int count = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (is_of(worker, type) && hd_sp.workers[worker].devid == (int)device)
            workers[count++] = worker;
    return count;
}

int starpu_worker_get_id(void)
{
    const hd_sp_thread *self = &hd_sp_self;
    return self->frame ? self->frame->worker : self->worker ? hd_sp.first_of[self->worker - 1] : -1;
}

unsigned starpu_worker_get_id_check(void)
{
    if (starpu_worker_get_id() < 0)
        hd_sp_die("%s() is only for a worker's thread", __func__);
    return (unsigned)starpu_worker_get_id();
}

enum starpu_worker_archtype starpu_worker_get_type(int worker)
{
    _Static_assert(STARPU_CUDA_WORKER == (int)HEDDLE_CUDA && STARPU_OPENCL_WORKER == (int)HEDDLE_OPENCL,
                   "kinds agree");
    return (enum starpu_worker_archtype)hd_sp_worker_at(worker)->kind;
}

int starpu_worker_get_devid(int worker)
{
    return hd_sp_worker_at(worker)->devid;
}

int starpu_worker_get_subworkerid(int worker)
{
    return hd_sp_worker_at(worker)->lane;
}

int starpu_worker_get_devnum(int worker)
{
    int number = 0;
    for (int i = 0; i < worker; i++)
        number += is_of(i, starpu_worker_get_type(worker)) &&
                  hd_sp.workers[i].worker != hd_sp.workers[i + 1].worker;
    return number;
}

unsigned starpu_worker_archtype_is_valid(enum starpu_worker_archtype type)
{
    return type <= STARPU_OPENCL_WORKER;
}

enum starpu_worker_archtype starpu_arch_mask_to_worker_archtype(unsigned mask)
{
    for (enum starpu_worker_archtype type = 0; type < STARPU_NARCH; type++)
        if (mask == STARPU_WORKER_TO_MASK(type))
            return type;
    hd_sp_die("%#x is not the mask of one type of worker", mask);
}

enum starpu_node_kind starpu_worker_get_memory_node_kind(enum starpu_worker_archtype type)
{
    return starpu_worker_archtype_is_valid(type) ? STARPU_CPU_RAM + (int)type : STARPU_UNUSED;
}

const char *starpu_worker_get_type_as_string(enum starpu_worker_archtype type)
{
    return type == STARPU_CPU_WORKER      ? "CPU"
           : type == STARPU_CUDA_WORKER   ? "CUDA"
           : type == STARPU_OPENCL_WORKER ? "OpenCL"
                                          : "unknown";
}

void starpu_worker_get_name(int worker, char *name, size_t room)
{
    const hd_sp_worker *w = hd_sp_worker_at(worker);
    const char *type = starpu_worker_get_type_as_string(starpu_worker_get_type(worker));
    if (w->kind == HEDDLE_CPU)
        snprintf(name, room, "%s %d", type, w->devid);
    else
        snprintf(name, room, "%s %d.%d (%s)", type, w->devid, w->lane, info_of(worker)->name);
}

void starpu_worker_display_names(FILE *output, enum starpu_worker_archtype type)
{
    char name[256];
    for (int worker = 0; worker < hd_sp.worker_count; worker++) {
        starpu_worker_get_name(worker, name, sizeof name);
        if (is_of(worker, type))
            fprintf(output, "worker %d: %s, on node %u and core %d\n", worker, name,
                    hd_sp.workers[worker].node, starpu_worker_get_bindid(worker));
    }
}

void starpu_worker_display_count(FILE *output, enum starpu_worker_archtype type)
{
    fprintf(output, "%d %s workers\n", starpu_worker_get_count_by_type(type),
            starpu_worker_get_type_as_string(type));
}

void starpu_worker_display_all(FILE *output)
{
    starpu_worker_display_names(output, STARPU_ANY_WORKER);
}

void starpu_topology_print(FILE *output) __attribute__((alias("starpu_worker_display_all")));

void starpu_display_bindings(void)
{
    starpu_worker_display_all(stderr);
}

unsigned starpu_worker_is_combined_worker(int worker)
{
    return worker >= hd_sp.worker_count;
}

int starpu_combined_worker_get_id(void)
{
    const struct starpu_task *task =
        hd_sp_self.frame && hd_sp_self.frame->call ? hd_sp_self.frame->task : NULL;
    return task && task->execute_on_a_specific_worker ? (int)task->workerid : starpu_worker_get_id();
}

int starpu_combined_worker_get_size(void)
{
    return hd_sp_self.frame ? hd_sp_self.frame->width : -1;
}

int starpu_combined_worker_get_rank(void)
{
    return hd_sp_self.frame ? hd_sp_self.frame->rank : -1;
}

typedef struct closure {
    void (*function)(void *), *arg;
} closure;

static void call_function(void **buffers, void *arg)
{
    const closure *given = arg;
    (void)buffers;
    given->function(given->arg);
}

void starpu_execute_on_specific_workers(void (*function)(void *), void *arg, unsigned count,
                                        unsigned *workers, const char *name)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {call_function},
                                            .cuda_funcs = {call_function},
                                            .opencl_funcs = {call_function},
                                            .name = "starpu: on each worker"};
    struct starpu_task **tasks = hd_sp_zeros(count * sizeof *tasks);
    closure given = {function, arg};
    hd_sp_require_program(__func__);
    for (unsigned i = 0; i < count; i++) {
        tasks[i] =
            starpu_task_build(&codelet, STARPU_CL_ARGS_NFREE, &given, sizeof given, STARPU_EXECUTE_ON_WORKER,
                              workers[i], STARPU_NAME, name, STARPU_SCHED_CTX, 0, 0);
        tasks[i]->detach = 0;
        if (starpu_task_submit(tasks[i]))
            hd_sp_die("there is no worker %u", workers[i]);
    }
    starpu_task_wait_array(tasks, count);
    free(tasks);
}

void starpu_execute_on_each_worker_ex(void (*function)(void *), void *arg, uint32_t where, const char *name)
{
    unsigned workers[STARPU_NMAXWORKERS], count = 0;
    for (int worker = 0; worker < hd_sp.worker_count; worker++)
        if (where & STARPU_WORKER_TO_MASK(hd_sp.workers[worker].kind))
            workers[count++] = (unsigned)worker;
    starpu_execute_on_specific_workers(function, arg, count, workers, name);
}

void starpu_execute_on_each_worker(void (*function)(void *), void *arg, uint32_t where)
{
    starpu_execute_on_each_worker_ex(function, arg, where, NULL);
}

unsigned starpu_memory_nodes_get_count(void)
{
    return hd_load(hd_sp.node_count, acquire);
}

/* Heddle places data among NUMA nodes itself, and shows them as one memory. */
unsigned starpu_memory_nodes_get_numa_count(void)
{
    return 1;
}

int starpu_memory_nodes_numa_id_to_devid(int numa_node)
{
    (void)numa_node;
    return STARPU_MAIN_RAM;
}

enum starpu_node_kind starpu_node_get_kind(unsigned node)
{
    return node < starpu_memory_nodes_get_count() ? hd_sp.nodes[node].kind : STARPU_UNUSED;
}

unsigned starpu_memory_node_get_ids_by_type(enum starpu_node_kind kind, unsigned *nodes, unsigned room)
{
    unsigned count = 0;
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); node++) {
        if (hd_sp.nodes[node].kind != kind)
            continue;
        if (count == room)
            return (unsigned)-ERANGE;
        nodes[count++] = node;
    }
    return count;
}

unsigned starpu_memory_nodes_get_count_by_kind(enum starpu_node_kind kind)
{
    return starpu_memory_node_get_ids_by_type(kind, (unsigned[STARPU_MAXNODES]){0}, STARPU_MAXNODES);
}

int starpu_memory_node_get_devid(unsigned node)
{
    return node && hd_sp_memory_of((int)node) ? starpu_worker_get_devid(hd_sp.nodes[node].worker) : 0;
}

int starpu_memory_node_get_name(unsigned node, char *name, size_t room)
{
    const heddle_memory_info *info =
        starpu_node_get_kind(node) == STARPU_DISK_RAM ? NULL : heddle_memory_at(hd_sp.rt, (int)node);
    return snprintf(name, room, "%s", info ? info->name : "disk");
}

unsigned starpu_worker_get_memory_node(unsigned worker)
{
    return hd_sp_worker_at((int)worker)->node;
}

unsigned starpu_worker_get_local_memory_node(void)
{
    int worker = starpu_worker_get_id();
    return worker < 0 || hd_sp.simulated ? STARPU_MAIN_RAM : hd_sp.workers[worker].node;
}
