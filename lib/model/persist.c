/* Loading the models at the start, and merging what they learnt into the store at the stop. */
#include "model/internal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/store.h"

/* Saving costs a fraction of this, so a run that timed less work is not worth it. */
static const double worth_saving = 1e-3;

static void warn_once(hd_models *models, const char *action, const char *path, const char *cause)
{
    if (!models->warned)
        hd_warn(models->options, "cannot %s the models in %s: %s", action, path, cause);
    models->warned = true;
}

static void restore(hd_models *models, int hardware, const heddle_timing *timing)
{
    if (timing->kind == HEDDLE_TIMING_TASK) {
        hd_model *model = hd_model_find(models, timing->codelet, timing->shape, timing->bytes, timing->flops);
        if (!model)
            return;
        hd_estimate_restore(&model->estimates[hardware], &model->learners[hardware], timing->seconds,
                            timing->samples);
        hd_curve_note(model, hardware);
    } else if (timing->bytes == 0 || timing->bytes == HD_LINK_UNIT) {
        hd_link *link = &models->hardware[hardware].links[timing->kind == HEDDLE_TIMING_TO_HOST];
        int part = timing->bytes ? HD_UNIT : HD_LATENCY;
        hd_estimate_restore(&link->estimates[part], &link->learners[part], timing->seconds, timing->samples);
    }
}

void hd_models_load(hd_models *models)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (!hd_cache_path(models->options, HD_STORE_FOLDER, false, folder, sizeof folder))
        return;
    for (int i = 0; i < models->hardware_count; i++) {
        if (!hd_store_path(path, folder, models->hardware[i].identity))
            continue;
        hd_sheet sheet;
        hd_sheet_state state = hd_sheet_read(&sheet, path);
        if (state != HD_SHEET_GOOD && state != HD_SHEET_ABSENT)
            warn_once(models, "use", path, hd_sheet_problem(state));
        models->hardware[i].damaged = state == HD_SHEET_DAMAGED;
        for (size_t j = 0; j < sheet.count; j++)
            restore(models, i, &sheet.timings[j]);
        hd_sheet_free(&sheet);
    }
}

static bool has_news(const hd_models *models, int hardware)
{
    double total = 0;
    bool news = false;
    for (const hd_model *model = models->newest; model; model = model->older) {
        total += model->learners[hardware].total;
        news = news || hd_estimate_is_news(&model->estimates[hardware], &model->learners[hardware]);
    }
    for (int to_host = 0; to_host < 2; to_host++) {
        const hd_link *link = &models->hardware[hardware].links[to_host];
        news = news || hd_estimate_is_news(&link->estimates[HD_UNIT], &link->learners[HD_UNIT]);
        total += link->learners[HD_UNIT].total;
    }
    return news && total >= worth_saving;
}

static heddle_timing timing_of(const hd_estimate *estimate, const hd_learner *learner)
{
    return (heddle_timing){
        .codelet = "", .samples = hd_estimate_samples(estimate), .seconds = hd_estimate_lasting(learner)};
}

static int most_samples_first(const void *a, const void *b)
{
    const heddle_timing *x = a, *y = b;
    return x->samples != y->samples ? (int)y->samples - (int)x->samples : hd_timing_compare(a, b);
}

/* Lists what this run timed. It may take half a file, so that a run of countless shapes leaves the rest. */
static size_t collect(const hd_models *models, int hardware, heddle_timing *timings)
{
    size_t count = 0;
    for (const hd_model *model = models->newest; model; model = model->older) {
        if (!model->learners[hardware].timings || strlen(model->family->name) > HD_STORE_NAME)
            continue;
        heddle_timing *timing = &timings[count++];
        *timing = timing_of(&model->estimates[hardware], &model->learners[hardware]);
        timing->codelet = model->family->name;
        timing->shape = model->shape;
        timing->bytes = model->bytes;
        timing->flops = model->flops;
    }
    if (count > HD_STORE_TIMINGS / 2) {
        qsort(timings, count, sizeof *timings, most_samples_first);
        count = HD_STORE_TIMINGS / 2;
    }
    for (int to_host = 0; to_host < 2; to_host++)
        for (int part = 0; part < HD_LINK_PARTS; part++) {
            const hd_link *link = &models->hardware[hardware].links[to_host];
            if (!link->learners[part].timings)
                continue;
            heddle_timing *timing = &timings[count++];
            *timing = timing_of(&link->estimates[part], &link->learners[part]);
            timing->kind = to_host ? HEDDLE_TIMING_TO_HOST : HEDDLE_TIMING_TO_DEVICE;
            timing->bytes = part == HD_UNIT ? HD_LINK_UNIT : 0;
        }
    return count;
}

/* Adds the stored timings that this run has nothing newer for, the best founded first, while they fit. */
static size_t keep_stored(hd_sheet *sheet, heddle_timing *timings, size_t fresh)
{
    size_t count = fresh;
    if (sheet->count == 0)
        return count;
    qsort(timings, fresh, sizeof *timings, hd_timing_compare);
    qsort(sheet->timings, sheet->count, sizeof *timings, most_samples_first);
    for (size_t i = 0; i < sheet->count && count < HD_STORE_TIMINGS; i++)
        if (!bsearch(&sheet->timings[i], timings, fresh, sizeof *timings, hd_timing_compare))
            timings[count++] = sheet->timings[i];
    return count;
}

static void save_hardware(hd_models *models, int hardware, const char *folder)
{
    const char *identity = models->hardware[hardware].identity;
    char path[PATH_MAX];
    size_t room = atomic_load_explicit(&models->model_count, memory_order_relaxed) + (size_t)HD_STORE_TIMINGS;
    heddle_timing *timings = hd_store_path(path, folder, identity) ? malloc(room * sizeof *timings) : NULL;
    if (!timings)
        return;
    size_t count = collect(models, hardware, timings);
    int lock = hd_store_lock(folder);
    hd_sheet sheet; /* read again, since another process may have saved since the start */
    hd_sheet_state state = hd_sheet_read(&sheet, path);
    if (state == HD_SHEET_FOREIGN || state == HD_SHEET_UNREADABLE)
        warn_once(models, "save", path, hd_sheet_problem(state));
    else if (!hd_sheet_write(path, identity, timings, keep_stored(&sheet, timings, count)))
        warn_once(models, "save", path, strerror(errno));
    hd_store_unlock(lock);
    hd_sheet_free(&sheet);
    free(timings);
}

void hd_models_save(hd_models *models)
{
    for (int i = 0; i < models->hardware_count; i++) {
        if (models->hardware[i].simulated || !(models->hardware[i].damaged || has_news(models, i)))
            continue;
        char folder[PATH_MAX];
        if (hd_cache_path(models->options, HD_STORE_FOLDER, true, folder, sizeof folder))
            save_hardware(models, i, folder);
        else
            warn_once(models, "save", "the cache", "it cannot be created; set cache=DIRECTORY or models=off");
    }
}
