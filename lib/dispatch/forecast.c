#include "dispatch/forecast.h"

#include "dispatch/cost.h"

static double drained_in(hd_worker *worker, double now)
{
    return fmax(hd_load(worker->backlog.drained_at, relaxed) - now, 0);
}

void hd_forecast_placed(const heddle_sched *s, hd_task *job, hd_worker *worker)
{
    double seconds = heddle_job_seconds(s, job, worker->index, NULL);
    if (seconds == INFINITY)
        return;
    hd_runtime *rt = s->rt;
    double now = hd_clock_now(&rt->machine.clock);
    double fetch = hd_fetch_seconds(rt, job, worker->info.memory, NULL);
    hd_lock_take(&worker->backlog.lock);
    double drained = drained_in(worker, now), added = fmax(fetch - drained, 0) + seconds;
    hd_placement_of(job)->backlog_of = worker->index + 1;
    hd_placement_of(job)->backlog_seconds = added;
    worker->backlog.jobs++;
    worker->backlog.seconds += added;
    hd_set(worker->backlog.drained_at, now + drained + added, relaxed);
    hd_unlock(&worker->backlog.lock);
}

void hd_forecast_ended(hd_runtime *rt, hd_task *job)
{
    hd_placement *placement = hd_placement_of(job);
    if (!placement->backlog_of)
        return;
    hd_backlog *backlog = &rt->workers[placement->backlog_of - 1].backlog;
    double now = hd_clock_now(&rt->machine.clock);
    placement->backlog_of = 0;
    hd_lock_take(&backlog->lock);
    backlog->seconds = --backlog->jobs ? fmax(backlog->seconds - placement->backlog_seconds, 0) : 0;
    hd_set(backlog->drained_at, now + backlog->seconds, relaxed);
    hd_unlock(&backlog->lock);
}

/* Gives the first worker that would end it soonest. */
static int forecast_one(heddle_sched *s, heddle_job *job, double now, heddle_forecast *row)
{
    hd_runtime *rt = s->rt;
    heddle_forecast next = {0};
    double soonest = INFINITY;
    int best = 0;
    for (int w = 0; w < rt->machine.worker_count; w++) {
        hd_worker *worker = &rt->workers[w];
        if (w == 0 || worker->info.memory != worker[-1].info.memory)
            next.fetch_seconds = hd_fetch_seconds(rt, job, worker->info.memory, NULL);
        next.seconds = heddle_job_seconds(s, job, w, NULL);
        next.start = fmax(drained_in(worker, now), next.fetch_seconds);
        next.end = next.start + next.seconds;
        if (next.end < soonest) {
            soonest = next.end;
            best = w;
        }
        if (row)
            row[w] = next;
    }
    return best;
}

void heddle_jobs_forecast(heddle_sched *s, heddle_job *const *jobs, size_t count, heddle_forecast *table,
                          int *best)
{
    hd_runtime *rt = s->rt;
    double now = hd_clock_now(&rt->machine.clock);
    if (!hd_forecasts(rt))
        hd_set(rt->policy.forecasts, true, relaxed);
    for (size_t i = 0; i < count; i++) {
        int worker =
            forecast_one(s, jobs[i], now, table ? table + i * (size_t)rt->machine.worker_count : NULL);
        if (best)
            best[i] = worker;
    }
}
