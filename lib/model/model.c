/* The table of models. It only grows, so that readers need no lock. */
#include "model/internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "model/store.h"

/* Past the first limit, new shapes of about one size share a model. Past the second, all new ones do. */
enum { EXACT_MODELS = 8192, ALL_MODELS = 12288, CACHE_LINE = 64 };

static int hardware_for(hd_models *models, const heddle_worker_info *info)
{
    const char *identity = info->identity ? info->identity : "";
    for (int i = 0; i < models->hardware_count; i++)
        if (strcmp(models->hardware[i].identity, identity) == 0)
            return i;
    hd_hardware *hardware = &models->hardware[models->hardware_count];
    hardware->identity = strdup(identity);
    if (!hardware->identity)
        return -1;
    hardware->device = info->kind != HEDDLE_CPU;
    hardware->simulated = info->features & HEDDLE_SIMULATED;
    hardware->flops = info->flops > 0 ? info->flops : 1e10;
    hardware->memory_bandwidth = hardware->device && !(info->features & HEDDLE_ON_HOST_CORES) ? 5e11 : 1e10;
    hardware->launch_seconds = hardware->device ? 4e-6 : 1e-7;
    return models->hardware_count++;
}

static bool seat_workers(hd_models *models, const hd_model_worker *workers, int count)
{
    models->seats = calloc((size_t)count + 1, sizeof *models->seats);
    models->hardware = calloc((size_t)count + 1, sizeof *models->hardware);
    if (!models->seats || !models->hardware)
        return false;
    for (int i = 0; i < count; i++) {
        hd_model_seat *seat = &models->seats[i];
        seat->hardware = hardware_for(models, workers[i].info);
        if (seat->hardware < 0)
            return false;
        seat->link_guess[HD_LATENCY] = workers[i].latency;
        seat->link_guess[HD_UNIT] = workers[i].bandwidth > 0 ? HD_LINK_UNIT / workers[i].bandwidth : 0;
    }
    return true;
}

int hd_models_open(hd_models **models, const hd_options *options, const hd_model_worker *workers, int count)
{
    hd_models *opened = calloc(1, sizeof *opened);
    *models = NULL;
    if (!opened)
        return hd_no_memory();
    opened->options = options;
    opened->worker_count = count;
    bool seated = seat_workers(opened, workers, count);
    pthread_mutex_init(&opened->lock, NULL);
    if (!seated) {
        hd_models_close(opened, false);
        return hd_no_memory();
    }
    if (options->models)
        hd_models_load(opened);
    *models = opened;
    return 0;
}

void hd_models_close(hd_models *models, bool save)
{
    if (!models)
        return;
    if (save && models->options->models)
        hd_models_save(models);
    for (hd_model *model = models->newest, *older; model; model = older) {
        older = model->older;
        free(model);
    }
    for (hd_family *family = models->families, *next; family; family = next) {
        next = family->next;
        free(family);
    }
    for (int i = 0; i < models->hardware_count; i++)
        free(models->hardware[i].identity);
    pthread_mutex_destroy(&models->lock);
    free(models->hardware);
    free(models->seats);
    free(models);
}

static hd_family *family_for(hd_models *models, const char *name)
{
    for (hd_family *family = models->families; family; family = family->next)
        if (strcmp(family->name, name) == 0)
            return family;
    size_t curves = 2 * (size_t)models->hardware_count, name_size = strlen(name) + 1;
    size_t flags = (size_t)models->worker_count;
    hd_family *family = calloc(1, sizeof *family + curves * sizeof(hd_curve) + flags + name_size);
    if (!family)
        return NULL;
    family->models = models;
    family->warm = (atomic_bool *)(family->curves + curves);
    family->name = memcpy(family->warm + flags, name, name_size);
    family->next = models->families;
    models->families = family;
    return family;
}

typedef struct model_key {
    const char *codelet;
    uint64_t shape;
    size_t bytes;
    double flops;
} model_key;

/* Flops are stored as whole numbers, so they are compared as such. */
static uint64_t hash_key(const model_key *key)
{
    return hd_mix(hd_mix(hd_text_hash(key->codelet) + key->shape) + key->bytes) ^
           hd_mix((uint64_t)ceil(key->flops));
}

static hd_model *look_up(const hd_models *models, const model_key *key, uint64_t hash)
{
    hd_model *model = hd_load(models->buckets[hash % HD_MODEL_BUCKETS], acquire);
    while (model && (model->hash != hash || strcmp(model->family->name, key->codelet) != 0))
        model = model->next;
    return model;
}

static hd_model *add(hd_models *models, const model_key *key, uint64_t hash)
{
    size_t count = (size_t)models->hardware_count;
    size_t head = sizeof(hd_model) + count * sizeof(hd_estimate) + CACHE_LINE;
    hd_family *family = family_for(models, key->codelet);
    hd_model *model = family ? calloc(1, head + count * sizeof(hd_learner) + CACHE_LINE) : NULL;
    if (!model)
        return NULL;
    _Atomic(hd_model *) *bucket = &models->buckets[hash % HD_MODEL_BUCKETS];
    model->next = hd_load(*bucket, relaxed);
    model->older = models->newest;
    model->family = family;
    model->hash = hash;
    model->shape = key->shape;
    model->bytes = key->bytes;
    model->flops = key->flops;
    model->learners = (hd_learner *)((char *)model + head);
    models->newest = model;
    hd_add(models->model_count, 1, relaxed);
    hd_set(*bucket, model, release);
    return model;
}

/* Adds the model only while there are fewer than `limit`. */
static hd_model *find_within(hd_models *models, const model_key *key, unsigned limit)
{
    uint64_t hash = hash_key(key);
    hd_model *model = look_up(models, key, hash);
    if (model || hd_load(models->model_count, relaxed) >= limit)
        return model;
    pthread_mutex_lock(&models->lock);
    model = look_up(models, key, hash);
    if (!model)
        model = add(models, key, hash);
    pthread_mutex_unlock(&models->lock);
    return model;
}

/* Rounds to within 6%. */
static double coarsen(double size)
{
    int exponent;
    double fraction = frexp(fmin(size, 0x1p62), &exponent);
    return ldexp(round(fraction * 16) / 16, exponent);
}

hd_model *hd_model_find(hd_models *models, const char *codelet, uint64_t shape, size_t bytes, double flops)
{
    model_key key = {codelet ? codelet : "", shape, bytes, flops > 0 ? fmin(flops, 0x1p63) : 0};
    hd_model *model = find_within(models, &key, EXACT_MODELS);
    if (model || hd_load(models->model_count, relaxed) < EXACT_MODELS)
        return model;
    key = (model_key){key.codelet, 0, (size_t)coarsen((double)bytes), coarsen(key.flops)};
    model = find_within(models, &key, ALL_MODELS);
    return model ? model : find_within(models, &(model_key){.codelet = ""}, ALL_MODELS * 2);
}
