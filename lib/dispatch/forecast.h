/* When each worker should be through with what was placed in its own queue. The books are kept only once a
 * policy has asked for a forecast. */
#ifndef HD_FORECAST_H
#define HD_FORECAST_H

#include "dispatch/runtime.h"

static inline bool hd_forecasts(hd_runtime *rt)
{
    return hd_unlikely(hd_load(rt->policy.forecasts, relaxed));
}

/* Call the first before the job's inputs are prefetched. */
void hd_forecast_placed(const heddle_sched *s, hd_task *job, hd_worker *worker);
void hd_forecast_ended(hd_runtime *rt, hd_task *job);

#endif
