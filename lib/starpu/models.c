/* Predicted lengths and energies: a model's own cost function, or else the measurements that the program has
 * given and that Heddle stored in earlier runs. */
#include "base/array.h"
#include "codelets.h"
#include "profiling.h"

#include <heddle/model.h>
#include <heddle/sim.h>
#include <math.h>

typedef struct sample {
    char *model; /* its symbol */
    int worker;  /* one that has its identity */
    double bytes;
    double value;   /* the mean, in microseconds or joules */
    unsigned given; /* measurements from the program; 0 if Heddle stored it */
} sample;

static HD_ARRAY(sample) samples;
static bool is_loaded;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double no_cost(struct starpu_task *task, unsigned implementation)
{
    (void)task, (void)implementation;
    return 1e-6;
}

struct starpu_perfmodel starpu_perfmodel_nop = {.type = STARPU_COMMON, .cost_function = no_cost};

static const char *identity_of(int worker)
{
    return heddle_worker_at(hd_sp.rt, hd_sp.workers[worker].worker)->identity;
}

static void add_sample(const char *model, sample added)
{
    if (!hd_array_append(samples, added) || !(samples.at[samples.count - 1].model = strdup(model)))
        hd_sp_die("out of memory, for model '%s'", model);
}

static void keep(const heddle_timing *stored, void *user)
{
    (void)user;
    for (int worker = 0; stored->kind == HEDDLE_TIMING_TASK && worker < hd_sp.worker_count; worker++) {
        if (strcmp(identity_of(worker), stored->identity) != 0)
            continue;
        add_sample(stored->codelet, (sample){NULL, worker, (double)stored->bytes, stored->seconds * 1e6, 0});
        return;
    }
}

void hd_sp_forget_samples(void)
{
    while (samples.count)
        free(samples.at[--samples.count].model);
    free(samples.at);
    samples.at = NULL;
    samples.room = 0;
    is_loaded = false;
}

static double bytes_of(struct starpu_task *task)
{
    double bytes = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++)
        bytes += (double)starpu_data_get_size(STARPU_TASK_GET_HANDLE(task, i));
    return bytes;
}

/* The sample of the nearest size, or NULL. It needs the lock. */
static sample *nearest_sample(const char *model, int worker, double bytes)
{
    sample *best = NULL;
    double least = INFINITY;
    if (!is_loaded)
        heddle_models_visit(NULL, keep, NULL);
    is_loaded = true;
    for (size_t i = 0; i < samples.count; i++) {
        sample *s = &samples.at[i];
        double distance = fabs(log((bytes + 1) / (s->bytes + 1)));
        if (distance < least && !strcmp(s->model, model) &&
            !strcmp(identity_of(s->worker), identity_of(worker))) {
            least = distance;
            best = s;
        }
    }
    return best;
}

/* Only a codelet's own model of time can do without a symbol. */
static const char *symbol_of(const struct starpu_perfmodel *model, const struct starpu_task *task, char *room,
                             size_t bytes)
{
    return model == task->cl->model ? hd_sp_model_name(task->cl, room, bytes) : model->symbol;
}

static double scale_nearest(const struct starpu_perfmodel *model, struct starpu_task *task, int worker)
{
    char room[128];
    const char *symbol = symbol_of(model, task, room, sizeof room);
    double bytes = bytes_of(task);
    pthread_mutex_lock(&lock);
    const sample *s = symbol ? nearest_sample(symbol, worker, bytes) : NULL;
    double value = s ? s->value * (bytes + 1) / (s->bytes + 1) : NAN;
    pthread_mutex_unlock(&lock);
    return value;
}

static void record(const struct starpu_perfmodel *model, struct starpu_task *task, int worker, double value,
                   unsigned count)
{
    char room[128];
    const char *symbol = symbol_of(model, task, room, sizeof room);
    double bytes = bytes_of(task);
    if (!symbol)
        hd_sp_die("a model needs a symbol before it is given a measurement");
    pthread_mutex_lock(&lock);
    sample *s = nearest_sample(symbol, worker, bytes);
    if (s && s->bytes == bytes) {
        s->given += count;
        s->value += (value - s->value) * count / s->given;
    } else {
        add_sample(symbol, (sample){NULL, worker, bytes, value, count});
    }
    pthread_mutex_unlock(&lock);
}

void starpu_perfmodel_update_history_n(struct starpu_perfmodel *model, struct starpu_task *task,
                                       struct starpu_perfmodel_arch *arch, unsigned cpu,
                                       unsigned implementation, double mean, unsigned count)
{
    int worker = starpu_worker_get_by_devid(arch->devices[0].type, arch->devices[0].devid);
    (void)cpu, (void)implementation;
    if (model && count && worker >= 0)
        record(model, task, worker, mean, count);
}

void starpu_perfmodel_update_history(struct starpu_perfmodel *model, struct starpu_task *task,
                                     struct starpu_perfmodel_arch *arch, unsigned cpu,
                                     unsigned implementation, double measured)
{
    starpu_perfmodel_update_history_n(model, task, arch, cpu, implementation, measured, 1);
}

/* Of one worker, or with -1 of all those of a type. NAN if any is not known, or there is none. */
static double joules_of(int worker, enum starpu_worker_archtype type)
{
    double sum = 0;
    if (worker >= 0)
        return heddle_joules(hd_sp.rt, hd_sp_worker_at(worker)->worker);
    for (int i = 0; i < hd_sp.worker_count; i++)
        if (hd_sp.workers[i].kind == (int)type && !hd_sp.workers[i].lane)
            sum += heddle_joules(hd_sp.rt, hd_sp.workers[i].worker);
    return starpu_worker_get_count_by_type(type) ? sum : NAN;
}

static double joules_at_start = NAN;

int starpu_energy_start(int worker, enum starpu_worker_archtype type)
{
    hd_sp_require_program(__func__);
    joules_at_start = joules_of(worker, type);
    return isnan(joules_at_start) ? -1 : 0;
}

int starpu_energy_stop(struct starpu_perfmodel *model, struct starpu_task *task, unsigned implementation,
                       unsigned tasks, int worker, enum starpu_worker_archtype type)
{
    (void)implementation;
    hd_sp_require_program(__func__);
    double joules = joules_of(worker, type) - joules_at_start;
    joules_at_start = NAN;
    if (isnan(joules) || !tasks || !model)
        return -1;
    record(model, task, worker < 0 ? starpu_worker_get_by_type(type, 0) : worker, joules / tasks, tasks);
    return 0;
}

typedef struct heddle_starpu_cost {
    struct heddle_starpu_cost *next;
    struct starpu_perfmodel_per_arch given;
    int type, devid, implementation;
} cost;

static cost *cost_on(const struct starpu_perfmodel *model, int type, int devid, int implementation)
{
    cost *c = model->heddle_costs;
    while (c && (c->type != type || c->devid != devid || c->implementation != implementation))
        c = c->next;
    return c;
}

/* Each device is a type, a number and a count of cores, and -1 ends the list. No worker here has two, so what
 * is set for those is kept under a type that none has. */
static struct starpu_perfmodel_per_arch *per_arch(struct starpu_perfmodel *model, int implementation,
                                                  va_list devices)
{
    int type = va_arg(devices, int), devid = type < 0 ? -1 : va_arg(devices, int);
    if (type >= 0 && (va_arg(devices, int) != 1 || va_arg(devices, int) >= 0))
        type = -1;
    cost *found = cost_on(model, type, devid, implementation);
    if (!found) {
        found = hd_sp_resize(NULL, sizeof *found);
        *found = (cost){model->heddle_costs, {0}, type, devid, implementation};
        model->heddle_costs = found;
    }
    return &found->given;
}

struct starpu_perfmodel_per_arch *starpu_perfmodel_get_model_per_devices(struct starpu_perfmodel *model,
                                                                         int implementation, ...)
{
    va_list devices;
    va_start(devices, implementation);
    struct starpu_perfmodel_per_arch *found = per_arch(model, implementation, devices);
    va_end(devices);
    return found;
}

int starpu_perfmodel_set_per_devices_cost_function(struct starpu_perfmodel *model, int implementation,
                                                   starpu_perfmodel_per_arch_cost_function function, ...)
{
    va_list devices;
    va_start(devices, function);
    per_arch(model, implementation, devices)->cost_function = function;
    va_end(devices);
    return 0;
}

int starpu_perfmodel_set_per_devices_size_base(struct starpu_perfmodel *model, int implementation,
                                               starpu_perfmodel_per_arch_size_base function, ...)
{
    va_list devices;
    va_start(devices, function);
    per_arch(model, implementation, devices)->size_base = function;
    va_end(devices);
    return 0;
}

int starpu_perfmodel_deinit(struct starpu_perfmodel *model)
{
    for (cost *next; model->heddle_costs; model->heddle_costs = next) {
        next = model->heddle_costs->next;
        free(model->heddle_costs);
    }
    return 0;
}

static double predict(struct starpu_perfmodel *model, struct starpu_task *task,
                      struct starpu_perfmodel_arch *arch, unsigned implementation)
{
    if (!model)
        return 0;
    int worker = starpu_worker_get_by_devid(arch->devices[0].type, arch->devices[0].devid);
    if (model->type == STARPU_PER_ARCH && model->arch_cost_function)
        return model->arch_cost_function(task, arch, implementation);
    const cost *c = cost_on(model, (int)arch->devices[0].type, arch->devices[0].devid, (int)implementation);
    if (model->type == STARPU_PER_ARCH && c && c->given.cost_function)
        return c->given.cost_function(task, arch, implementation);
    if (worker < 0)
        return NAN;
    if (model->type == STARPU_PER_WORKER && model->worker_cost_function)
        return model->worker_cost_function(task, (unsigned)worker, implementation);
    if (model->type == STARPU_COMMON && model->cost_function) { /* which gives the length on a core */
        double core = heddle_worker_at(hd_sp.rt, 0)->flops,
               own = heddle_worker_at(hd_sp.rt, hd_sp.workers[worker].worker)->flops;
        return model->cost_function(task, implementation) * (core > 0 && own > 0 ? core / own : 1);
    }
    return model->type >= STARPU_HISTORY_BASED ? scale_nearest(model, task, worker) : NAN;
}

double starpu_task_expected_length(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation)
{
    return task->cl ? predict(task->cl->model, task, arch, implementation) : 0;
}

double starpu_task_worker_expected_length(struct starpu_task *task, unsigned worker, unsigned context,
                                          unsigned implementation)
{
    return starpu_task_expected_length(task, starpu_worker_get_perf_archtype((int)worker, context),
                                       implementation);
}

double starpu_task_expected_energy(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation)
{
    return task->cl ? predict(task->cl->energy_model, task, arch, implementation) : 0;
}

struct starpu_perfmodel_arch *starpu_worker_get_perf_archtype(int worker, unsigned context)
{
    (void)context;
    return (struct starpu_perfmodel_arch *)&hd_sp_worker_at(worker)->arch;
}

const char *starpu_perfmodel_get_archtype_name(enum starpu_worker_archtype type)
{
    return type == STARPU_CPU_WORKER      ? "cpu"
           : type == STARPU_CUDA_WORKER   ? "cuda"
           : type == STARPU_OPENCL_WORKER ? "opencl"
                                          : "unknown";
}

uint32_t starpu_task_data_footprint(struct starpu_task *task)
{
    uint32_t hash = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++) {
        starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(task, i);
        const struct starpu_data_interface_ops *ops = starpu_data_get_interface_ops(handle);
        hash = starpu_hash_crc32c_be(ops->footprint ? ops->footprint(handle) : 0, hash);
    }
    return hash;
}

uint32_t starpu_task_footprint(struct starpu_perfmodel *model, struct starpu_task *task,
                               struct starpu_perfmodel_arch *arch, unsigned implementation)
{
    if (model && model->footprint)
        return model->footprint(task);
    const cost *c = model && arch ? cost_on(model, (int)arch->devices[0].type, arch->devices[0].devid,
                                            (int)implementation)
                                  : NULL;
    bool is_per_arch = c && c->given.size_base;
    if (!model || (!is_per_arch && !model->size_base))
        return starpu_task_data_footprint(task);
    size_t size =
        is_per_arch ? c->given.size_base(task, arch, implementation) : model->size_base(task, implementation);
    return starpu_hash_crc32c_be_n(&size, sizeof size, 0);
}

/* CRC-32C, with the most significant bit first. */
uint32_t starpu_hash_crc32c_be_n(const void *input, size_t bytes, uint32_t crc)
{
    for (size_t i = 0; i < bytes; i++) {
        crc ^= (uint32_t)((const uint8_t *)input)[i] << 24;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 31 ? 0x1EDC6F41 : 0);
    }
    return crc;
}

uint32_t starpu_hash_crc32c_be(uint32_t input, uint32_t crc)
{
    return starpu_hash_crc32c_be_n(&input, sizeof input, crc);
}

uint32_t starpu_hash_crc32c_be_ptr(void *input, uint32_t crc)
{
    return starpu_hash_crc32c_be_n(&input, sizeof input, crc);
}

uint32_t starpu_hash_crc32c_string(const char *text, uint32_t crc)
{
    return starpu_hash_crc32c_be_n(text, strlen(text), crc);
}
