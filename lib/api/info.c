/* Descriptions and counters. */
#include "dispatch/runtime.h"
#include "machine/energy.h"
#include "workers/simulate.h"

#include <heddle/sim.h>
#include <string.h>

const char *heddle_option_value(const heddle_runtime *handle, const char *name)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    if (rt && name && strcmp(name, "policy") == 0 && !rt->options.given[HD_OPTION_policy])
        return rt->policy.table->name;
    return rt && name ? hd_options_value(&rt->options, name) : NULL;
}

int heddle_worker_count(const heddle_runtime *handle)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    return rt ? rt->machine.worker_count : 0;
}

int heddle_memory_count(const heddle_runtime *handle)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    return rt ? rt->store.memory_count : 0;
}

const heddle_worker_info *heddle_worker_at(const heddle_runtime *handle, int worker)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    return worker >= 0 && worker < heddle_worker_count(handle) ? &rt->workers[worker].info : NULL;
}

const heddle_memory_info *heddle_memory_at(const heddle_runtime *handle, int memory)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    return memory >= 0 && memory < heddle_memory_count(handle) ? &rt->store.memories[memory].info : NULL;
}

const char *heddle_skipped_at(const heddle_runtime *handle, int index, const char **reason)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    if (!rt || index < 0 || (size_t)index >= rt->machine.skipped.count)
        return NULL;
    if (reason)
        *reason = rt->machine.skipped.at[index].reason;
    return rt->machine.skipped.at[index].name;
}

static uint64_t count_one(hd_runtime *rt, enum heddle_counter counter, int of)
{
    if (counter >= HEDDLE_BYTES_RECEIVED)
        return hd_store_count(&rt->store, counter, of);
    hd_worker *worker = &rt->workers[of];
    if (counter == HEDDLE_TASKS_ENDED)
        return hd_load(worker->ended, relaxed) + hd_load(worker->children_ended, relaxed);
    return counter == HEDDLE_LAUNCHES && of >= rt->machine.core_count ? hd_load(worker->launches, relaxed)
                                                                      : hd_load(worker->run, relaxed);
}

static uint64_t count_submitted(hd_graph *graph)
{
    uint64_t total = 0;
    for (hd_shard *shard = graph->shards; shard < graph->shards + graph->shard_count; shard++) {
        uint64_t internal = hd_load(shard->internal, acquire);
        total += hd_load(shard->submitted, acquire) + hd_load(shard->children, acquire) - internal;
    }
    return total;
}

uint64_t heddle_count(heddle_runtime *handle, enum heddle_counter counter, int of)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    if (!rt || counter > HEDDLE_BYTES_USED)
        return 0;
    if (counter == HEDDLE_TASKS_SUBMITTED)
        return count_submitted(&rt->graph);
    bool ended = counter == HEDDLE_TASKS_ENDED;
    int count = counter >= HEDDLE_BYTES_RECEIVED ? rt->store.memory_count : rt->machine.worker_count + ended;
    uint64_t total =
        ended ? hd_load(rt->ended_elsewhere, relaxed) + hd_load(rt->children_ended_elsewhere, relaxed) : 0;
    for (int i = 0; i < count; i++)
        if (ended || of == HEDDLE_ALL || of == i)
            total += count_one(rt, counter, i);
    return total;
}

double heddle_now(const heddle_runtime *handle)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    return rt ? hd_clock_now(&rt->machine.clock) : 0;
}

double heddle_joules(heddle_runtime *handle, int worker)
{
    bool exists = handle && (worker == HEDDLE_ALL || heddle_worker_at(handle, worker));
    return exists ? hd_joules(&handle->runtime->machine, worker) : NAN;
}

double heddle_policy_seconds(heddle_runtime *handle)
{
    return handle && handle->runtime->simulation ? hd_time_policy(handle->runtime) : NAN;
}

heddle_runtime *hd_whole_runtime(const heddle_runtime *handle)
{
    return &handle->runtime->handle;
}

hd_device *hd_device_at(const heddle_runtime *handle, int worker)
{
    hd_runtime *rt = handle ? handle->runtime : NULL;
    return heddle_worker_at(handle, worker) ? rt->workers[worker].device : NULL;
}

const hd_options *hd_options_of(const heddle_runtime *handle)
{
    return &handle->runtime->options;
}
