#include "costs.h"

#include <stdlib.h>
#include <string.h>

int hd_policy_no_memory(void)
{
    heddle_fail(HEDDLE_NO_MEMORY, "out of host memory");
    return HEDDLE_NO_MEMORY;
}

void hd_policy_give_up(heddle_sched *s)
{
    heddle_sched_fail(s, "out of host memory");
}

int hd_costs_start(hd_costs *costs, const heddle_sched *s)
{
    costs->runtime = heddle_sched_runtime(s);
    int workers = heddle_worker_count(costs->runtime);
    costs->on = calloc((size_t)workers, sizeof *costs->on);
    if (!costs->on)
        return hd_policy_no_memory();
    costs->workers = workers;
    costs->memories = heddle_memory_count(costs->runtime);
    for (int worker = 0; worker < workers; worker++) {
        const heddle_worker_info *info = heddle_worker_at(costs->runtime, worker);
        int twin = 0;
        while (twin < worker &&
               (costs->on[twin].kind != info->kind ||
                strcmp(heddle_worker_at(costs->runtime, twin)->identity, info->identity) != 0))
            twin++;
        costs->on[worker] = (hd_price){.kind = info->kind, .memory = info->memory, .twin = twin};
    }
    return 0;
}

void hd_costs_stop_policy(heddle_sched *s)
{
    hd_costs *costs = heddle_sched_state(s);
    free(costs->on);
}

/* Whether the codelet could tell two workers of one identity apart. */
static bool knows_workers(const heddle_codelet *codelet)
{
    for (; codelet; codelet = codelet->alternative)
        if ((codelet->seconds || codelet->accepts) && !(codelet->flags & HEDDLE_BY_IDENTITY))
            return true;
    return false;
}

int hd_costs_price(hd_costs *costs, const heddle_sched *s, heddle_job *job)
{
    heddle_job_info info = heddle_job_describe(job);
    unsigned alike = info.worker >= 0 || knows_workers(info.codelet) ? 0 : info.kinds;
    int fastest = 0;
    for (int worker = 0; worker < costs->workers; worker++) {
        hd_price *seat = &costs->on[worker];
        bool priced = seat->twin < worker && (alike >> seat->kind & 1);
        seat->seconds = priced ? costs->on[seat->twin].seconds : heddle_job_seconds(s, job, worker, NULL);
        if (seat->seconds < costs->on[fastest].seconds)
            fastest = worker;
    }
    return fastest;
}

void hd_pass_on_if_lost(heddle_sched *s, hd_heap *jobs, int worker)
{
    while (jobs->count > 0 && !heddle_job_runs_on(s, jobs->at[0].item, worker)) {
        hd_heap_entry orphan = hd_heap_take(jobs, 0);
        heddle_place(s, orphan.item, HEDDLE_SHARED, orphan.key);
    }
}
