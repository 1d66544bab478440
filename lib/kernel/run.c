#include <stdlib.h>

#include "base/error.h"
#include "kernel/bind.h"
#include "kernel/cache.h"
#include "kernel/kernel.h"

static hd_text tuning_key(const hd_build *build)
{
    hd_text key = {0};
    hd_text_print(&key, "groups 1\n%s\n%016llx\n", build->device->identity,
                  (unsigned long long)build->fingerprint);
    return key;
}

int hd_tuning_open(hd_placed_kernel *placed)
{
    const hd_build *build = &placed->build;
    hd_tuning *tuning = placed->tuning = calloc(1, sizeof *tuning);
    if (!tuning)
        return hd_no_memory();
    pthread_mutex_init(&tuning->lock, NULL);
    tuning->tuner.max_items = build->info.max_group_items;
    tuning->tuner.costly_groups = build->device->features & HEDDLE_ON_HOST_CORES;
    for (int axis = 0; axis < 3; axis++) {
        tuning->tuner.max_shape[axis] = build->device->max_group_shape[axis];
        tuning->latest_range[axis] = axis ? 1 : 1 << 10;
    }
    hd_text key = tuning_key(build), learnt = {0};
    if (hd_cache_load(hd_options_of(build->runtime), &key, &learnt))
        hd_tuner_load(&tuning->tuner, learnt.bytes);
    hd_text_free(&learnt);
    hd_text_free(&key);
    return 0;
}

static void read_timers(hd_placed_kernel *placed, bool abandon)
{
    hd_tuning *tuning = placed->tuning;
    for (int i = 0; i < tuning->timer_count;) {
        struct hd_timed_trial *timed = &tuning->timers[i];
        double seconds;
        if (placed->target->read_timer(&placed->build, timed->timer, abandon, &seconds)) {
            hd_tuner_record(&tuning->tuner, &timed->trial, seconds);
            *timed = tuning->timers[--tuning->timer_count];
        } else {
            i++;
        }
    }
}

void hd_tuning_close(hd_placed_kernel *placed)
{
    read_timers(placed, true);
    if (placed->tuning->tuner.changed) {
        hd_text key = tuning_key(&placed->build), learnt = {0};
        hd_tuner_save(&placed->tuning->tuner, &learnt);
        hd_cache_store(hd_options_of(placed->build.runtime), &key, &learnt);
        hd_text_free(&learnt);
        hd_text_free(&key);
    }
    pthread_mutex_destroy(&placed->tuning->lock);
    free(placed->tuning);
}

static size_t groups_to_cover(size_t extent, size_t side)
{
    return side == 1 ? extent : extent / side + (extent % side != 0);
}

/* Launches the range from `axis` down, in as many parts as the device's limits on a grid call for. */
static int launch_parts(const hd_placed_kernel *placed, heddle_call *call, hd_launch *launch, int axis)
{
    const hd_build *build = &placed->build;
    if (axis < 0)
        return placed->target->launch(build, call, launch);
    size_t groups = groups_to_cover(launch->range[axis], launch->group[axis]), most = build->max_groups[axis];
    if (groups > most && !build->takes_origin)
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "the range needs %zu groups in dimension %d, and %s allows %zu", groups, axis,
                           build->device->name, most);
    launch->wants_timer &= groups <= most;
    int status = 0;
    for (size_t done = 0; done < groups && !status; done += launch->groups[axis]) {
        launch->origin[axis] = done * launch->group[axis];
        launch->groups[axis] = groups - done < most ? groups - done : most;
        status = launch_parts(placed, call, launch, axis - 1);
    }
    return status;
}

static int launch_tuned(hd_placed_kernel *placed, heddle_call *call, hd_launch *launch)
{
    hd_tuning *tuning = placed->tuning;
    pthread_mutex_lock(&tuning->lock);
    memcpy(tuning->latest_range, launch->range, sizeof launch->range);
    bool settled = hd_tuner_choose(&tuning->tuner, launch->range, launch->group, NULL);
    pthread_mutex_unlock(&tuning->lock);
    if (settled || (placed->target->may_time && !placed->target->may_time(call)))
        return launch_parts(placed, call, launch, 2);

    hd_trial trial = {0};
    pthread_mutex_lock(&tuning->lock);
    read_timers(placed, false);
    bool has_room = tuning->timer_count + tuning->timers_promised < HD_MAX_TIMERS;
    hd_tuner_choose(&tuning->tuner, launch->range, launch->group, has_room ? &trial : NULL);
    launch->wants_timer = trial.candidate != NULL;
    tuning->timers_promised += launch->wants_timer;
    pthread_mutex_unlock(&tuning->lock);

    int status = launch_parts(placed, call, launch, 2);
    if (trial.candidate) {
        pthread_mutex_lock(&tuning->lock);
        tuning->timers_promised--;
        if (launch->timer)
            tuning->timers[tuning->timer_count++] = (struct hd_timed_trial){trial, launch->timer};
        else
            hd_tuner_record(&tuning->tuner, &trial, -1);
        pthread_mutex_unlock(&tuning->lock);
    }
    return status;
}

static int report_build(const hd_placed_kernel *placed)
{
    return heddle_fail(placed->status, "%s", placed->message);
}

int hd_kernel_run(heddle_call *call)
{
    hd_kernel *kernel = heddle_codelet_of(call)->user;
    hd_placed_kernel *placed = &kernel->workers[heddle_worker_of(call)];
    if (placed->status)
        return report_build(placed);
    hd_value values[HD_MAX_PARAMETERS];
    hd_launch launch = {.values = values};
    int status = hd_bind(&kernel->recipe.outline, call, &launch);
    if (status)
        return status;
    hd_range_of(&kernel->recipe, call, launch.range);
    if (!launch.range[0] || !launch.range[1] || !launch.range[2])
        return 0;
    if (placed->tuning)
        return launch_tuned(placed, call, &launch);
    for (int axis = 0; axis < 3; axis++) {
        size_t side = launch.group[axis] = kernel->recipe.spec.group[axis];
        if (__builtin_mul_overflow(groups_to_cover(launch.range[axis], side), side, &launch.range[axis]))
            return heddle_fail(HEDDLE_BAD_ARGUMENT, "the range overflows in dimension %d", axis);
    }
    return launch_parts(placed, call, &launch, 2);
}

int hd_kernel_accepts(const heddle_call *call, int worker)
{
    const heddle_codelet *codelet = heddle_codelet_of(call);
    const hd_kernel *kernel = codelet->user;
    if (heddle_runtime_of(call) != kernel->workers[0].build.runtime)
        return heddle_fail(HEDDLE_BAD_HANDLE, "kernel '%s' was created for another runtime", kernel->name);
    hd_value values[HD_MAX_PARAMETERS];
    hd_launch launch = {.values = values};
    int status = hd_bind(&kernel->recipe.outline, call, &launch);
    const hd_placed_kernel *placed = &kernel->workers[worker];
    const heddle_worker_info *device = placed->build.device;
    const heddle_body bodies[HEDDLE_KINDS] = {codelet->cpu, codelet->cuda, codelet->opencl};
    if (status || bodies[device->kind] != hd_kernel_run) /* the program's own body needs no build */
        return status;
    if (placed->status == HEDDLE_UNSUPPORTED)
        return report_build(placed);
    if ((status = hd_check_padding(&kernel->recipe.outline, call, worker)))
        return status;
    size_t local_bytes = launch.local_bytes + placed->build.info.local_memory;
    if (local_bytes > placed->build.max_local_bytes)
        return heddle_fail(HEDDLE_UNSUPPORTED, "kernel '%s' needs %zu bytes of local memory, and %s has %zu",
                           kernel->name, local_bytes, device->name, placed->build.max_local_bytes);
    return 0;
}

int heddle_kernel_describe(const heddle_codelet *codelet, int worker, heddle_kernel_info *info)
{
    if (!codelet || codelet->accepts != hd_kernel_accepts)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "the codelet is not from heddle_kernel_create()");
    hd_kernel *kernel = codelet->user;
    if (worker < 0 || worker >= kernel->worker_count)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no worker %d", worker);
    if (!info)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "there is no heddle_kernel_info to fill");
    if (hd_check_size(info->size, sizeof *info, "a heddle_kernel_info", "HEDDLE_KERNEL_INFO"))
        return HEDDLE_BAD_ARGUMENT;
    hd_placed_kernel *placed = &kernel->workers[worker];
    if (placed->status)
        return report_build(placed);
    *info = placed->build.info;
    info->size = sizeof *info;
    info->tuned = 1;
    memcpy(info->group, kernel->recipe.spec.group, sizeof info->group);
    if (placed->tuning) {
        pthread_mutex_lock(&placed->tuning->lock);
        info->tuned =
            hd_tuner_choose(&placed->tuning->tuner, placed->tuning->latest_range, info->group, NULL);
        pthread_mutex_unlock(&placed->tuning->lock);
    }
    if (placed->target->occupancy)
        info->occupancy = placed->target->occupancy(&placed->build, hd_group_items(info->group));
    return 0;
}
