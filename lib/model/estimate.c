#include "model/estimate.h"

#include <math.h>
#include <stdlib.h>

enum {
    MEMORY = 32,       /* the mean covers about this many timings */
    STORED_WEIGHT = 4, /* an earlier run counts for this many, since the machine's load may have changed */
    FAR = 3,           /* a timing this many times off the mean is an outlier */
    CLIP = 8,          /* and none counts for more than this many means */
    LASTING = 4,       /* this many outliers in a row, on one side, are the new truth */
    QUIET = 8,         /* spikes that are closer together than this are part of the cost */
    SETTLED = 16
};

static const double shortest = 1e-9;

void hd_estimate_restore(hd_estimate *estimate, hd_learner *learner, double seconds, unsigned samples)
{
    learner->mean = learner->stored_mean = fmax(seconds, shortest);
    learner->stored_samples = samples < HD_MANY_SAMPLES ? samples : HD_MANY_SAMPLES;
    learner->weight = samples < STORED_WEIGHT ? samples : STORED_WEIGHT;
    hd_set(estimate->seconds, learner->mean, relaxed);
    hd_set(estimate->samples, learner->stored_samples, release);
}

static void learn(hd_learner *learner, double seconds)
{
    int side = (seconds > FAR * learner->mean) - (seconds * FAR < learner->mean);
    learner->streak = side * learner->streak > 0 ? learner->streak + side : side;
    /* Noise and loading only ever add time, so a much shorter second timing overrules the first. */
    bool first_was_slow = learner->weight == 1 && 1.5 * seconds < learner->mean;
    if (learner->weight == 0 || first_was_slow || abs(learner->streak) >= LASTING) {
        learner->weight = learner->weight ? 2 : 1;
        learner->mean = seconds;
        learner->streak = learner->suspicion = 0;
        return;
    }
    if (side > 0) {
        bool lone = learner->suspicion == 0;
        learner->suspicion = QUIET;
        if (lone)
            return;
    } else if (learner->suspicion > 0) {
        learner->suspicion--;
    }
    if (learner->weight < MEMORY)
        learner->weight++;
    learner->mean += (fmin(seconds, CLIP * learner->mean) - learner->mean) / learner->weight;
}

void hd_estimate_add(hd_estimate *estimate, hd_learner *learner, double seconds, size_t tasks, bool cold)
{
    if (!(seconds >= 0 && seconds < 1e9) || hd_exchange(learner->busy, true, acquire))
        return;
    if (!cold || learner->weight == 0 || 1.5 * seconds < learner->mean) {
        learner->total += seconds * (double)tasks;
        if (++learner->timings > LASTING) {
            learner->clipped_total +=
                fmin(seconds, (learner->suspicion ? CLIP : FAR) * learner->mean) * (double)tasks;
            learner->tasks += (double)tasks;
        }
        learn(learner, fmax(seconds, shortest));
        unsigned samples = hd_load(estimate->samples, relaxed);
        if (samples < SETTLED || fabs(learner->mean - hd_estimate_seconds(estimate)) > 0.02 * learner->mean)
            hd_set(estimate->seconds, learner->mean, relaxed);
        if (samples < HD_MANY_SAMPLES)
            hd_set(estimate->samples, samples + 1, release);
    }
    hd_set(learner->busy, false, release);
}

double hd_estimate_lasting(const hd_learner *learner)
{
    return learner->timings > MEMORY ? fmax(learner->clipped_total / learner->tasks, shortest)
                                     : learner->mean;
}

bool hd_estimate_is_news(const hd_estimate *estimate, const hd_learner *learner)
{
    if (!learner->timings)
        return false;
    double notable = learner->total > 0.1 ? 0.02 : 0.1; /* beside much work, saving costs nothing */
    return hd_estimate_samples(estimate) >= 2 * learner->stored_samples ||
           learner->stored_samples < STORED_WEIGHT ||
           fabs(hd_estimate_lasting(learner) - learner->stored_mean) > notable * learner->stored_mean;
}
