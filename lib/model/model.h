/* Predicted durations of tasks and copies, learnt while they run. Any thread may call anything here but
 * open and close. Finding and predicting take no lock once an entry exists, and are on the device path. */
#ifndef HD_MODEL_H
#define HD_MODEL_H

#include "base/options.h"

typedef struct hd_models hd_models;
typedef struct hd_model hd_model; /* of one codelet on one shape; it lives until the close */

/* What the models need to know of each worker. Workers with one identity share their figures. */
typedef struct hd_model_worker {
    const heddle_worker_info *info;
    double latency, bandwidth; /* first guesses for its link to the host; a bandwidth of 0 if it has none */
} hd_model_worker;

/* Loads what is stored if options->models is set. A damaged store is a warning, not an error. */
int hd_models_open(hd_models **models, const hd_options *options, const hd_model_worker *workers, int count);
/* Saves what is new, unless `save` is false, and frees. Takes NULL. */
void hd_models_close(hd_models *models, bool save);

/* `shape` is a hash of the extents of a task's data, `bytes` their size, and `flops` is 0 if unknown.
 * The name is copied. NULL if memory is short. */
hd_model *hd_model_find(hd_models *models, const char *codelet, uint64_t shape, size_t bytes, double flops);

/* Seconds on a worker. *known is false for a guess that rests on no timing of this codelet there. */
double hd_model_predict(const hd_model *model, int worker, bool *known);
/* Whether any shape of its codelet has been timed there. */
bool hd_model_has_curve(const hd_model *model, int worker);
/* How many timings of this very shape the prediction rests on. */
unsigned hd_model_samples(const hd_model *model, int worker);
/* Adds a timing of `tasks` that ran as one, and took `seconds` each. A device's is its share of the device's
 * busy time, so timings add up to that time. */
void hd_model_record(hd_model *model, int worker, double seconds, size_t tasks);

/* Whether a device's lane is about to run this model's task for the first time in this run. */
bool hd_model_is_first_call(hd_model *model, int worker, int lane);

/* Seconds for a copy between the host and a worker's memory; and a timing of one. */
double hd_transfer_predict(const hd_models *models, int worker, bool to_host, size_t bytes);
void hd_transfer_record(hd_models *models, int worker, bool to_host, size_t bytes, double seconds);

#endif
