/* Descriptions and counters. */
#include "engine/engine.h"

#include <string.h>

const char *heddle_option_value(const heddle_runtime *rt, const char *name)
{
    if (rt && name && strcmp(name, "policy") == 0 && !rt->options.given[HD_OPTION_policy])
        return rt->policy.table->name;
    return rt && name ? hd_options_value(&rt->options, name) : NULL;
}

int heddle_worker_count(const heddle_runtime *rt)
{
    return rt ? rt->worker_count : 0;
}

int heddle_memory_count(const heddle_runtime *rt)
{
    return rt ? rt->store.memory_count : 0;
}

const heddle_worker_info *heddle_worker_at(const heddle_runtime *rt, int worker)
{
    return worker >= 0 && worker < heddle_worker_count(rt) ? &rt->workers[worker].info : NULL;
}

const heddle_memory_info *heddle_memory_at(const heddle_runtime *rt, int memory)
{
    return memory >= 0 && memory < heddle_memory_count(rt) ? &rt->store.memories[memory].info : NULL;
}

const char *heddle_skipped_at(const heddle_runtime *rt, int index, const char **reason)
{
    if (!rt || index < 0 || (size_t)index >= rt->skipped.count)
        return NULL;
    if (reason)
        *reason = rt->skipped.at[index].reason;
    return rt->skipped.at[index].name;
}

static uint64_t count_one(heddle_runtime *rt, enum heddle_counter counter, int of)
{
    if (counter >= HEDDLE_BYTES_RECEIVED)
        return hd_store_count(&rt->store, counter, of);
    hd_worker *worker = &rt->workers[of];
    if (counter == HEDDLE_TASKS_ENDED)
        return hd_load(worker->ended, relaxed);
    return counter == HEDDLE_LAUNCHES && of >= rt->cpu_count ? hd_load(worker->launches, relaxed)
                                                             : hd_load(worker->run, relaxed);
}

uint64_t heddle_count(heddle_runtime *rt, enum heddle_counter counter, int of)
{
    if (!rt || counter > HEDDLE_BYTES_HELD)
        return 0;
    if (counter == HEDDLE_TASKS_SUBMITTED) {
        uint64_t internal = hd_load(rt->graph.submitted_internal, acquire);
        return hd_load(rt->graph.submitted, acquire) - internal;
    }
    bool ended = counter == HEDDLE_TASKS_ENDED;
    int count = counter >= HEDDLE_BYTES_RECEIVED ? rt->store.memory_count : rt->worker_count + ended;
    uint64_t total = ended ? hd_load(rt->ended_elsewhere, relaxed) : 0;
    for (int i = 0; i < count; i++)
        if (ended || of == HEDDLE_ALL || of == i)
            total += count_one(rt, counter, i);
    return total;
}

double heddle_now(const heddle_runtime *rt)
{
    return rt ? hd_clock_now(&rt->clock) : 0;
}

hd_device *hd_device_at(const heddle_runtime *rt, int worker)
{
    return heddle_worker_at(rt, worker) ? rt->workers[worker].device : NULL;
}

const hd_options *hd_options_of(const heddle_runtime *rt)
{
    return &rt->options;
}
