/* A running mean of timings that shrugs off a lone spike and follows a lasting change. */
#ifndef HD_ESTIMATE_H
#define HD_ESTIMATE_H

#include "base/sync.h"
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What predictions read. It is rewritten only when it has moved, so that readers keep it in their caches. */
typedef struct hd_estimate {
    _Atomic double seconds;
    atomic_uint samples; /* stops counting at HD_MANY_SAMPLES */
} hd_estimate;

enum { HD_MANY_SAMPLES = 1000 };

/* What recording writes. All zeros is empty. */
typedef struct hd_learner {
    atomic_bool busy;
    _Atomic uint64_t called; /* a bit for each lane that has begun such a task in this run */
    uint64_t timings;        /* in this run */
    int streak;              /* consecutive timings far above the mean, or if negative, far below */
    int suspicion;           /* timings to go until a spike counts as a lone one again */
    unsigned weight;
    unsigned stored_samples;
    double mean, stored_mean;
    double total; /* the seconds of all that this run has timed */
    /* The same without spikes or the first few timings, and for how many tasks. */
    double clipped_total, tasks;
} hd_learner;

/* Starts from what an earlier run stored. */
void hd_estimate_restore(hd_estimate *estimate, hd_learner *learner, double seconds, unsigned samples);

/* Adds a timing of `tasks` that took `seconds` each, or drops it if another thread is adding one. A `cold`
 * one may include loading a library, so it is used only for want of any other, or if it is clearly shorter.
 */
void hd_estimate_add(hd_estimate *estimate, hd_learner *learner, double seconds, size_t tasks, bool cold);

/* What a later run should start from. After many timings that is their mean over the whole run, since the
 * running mean holds only the last few, and a graph's tail is not like the rest of it. */
double hd_estimate_lasting(const hd_learner *learner);

/* Whether it differs enough from what was stored to be worth writing. */
bool hd_estimate_is_news(const hd_estimate *estimate, const hd_learner *learner);

static inline double hd_estimate_seconds(const hd_estimate *estimate)
{
    return hd_load(estimate->seconds, relaxed);
}

/* Pairs with the release in estimate.c: after a count above 0, the seconds are set. */
static inline unsigned hd_estimate_samples(const hd_estimate *estimate)
{
    return hd_load(estimate->samples, acquire);
}

#endif
