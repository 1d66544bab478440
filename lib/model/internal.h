/* The structures behind model.h. */
#ifndef HD_MODEL_INTERNAL_H
#define HD_MODEL_INTERNAL_H

#include <pthread.h>

#include "model/estimate.h"
#include "model/model.h"

enum { HD_MODEL_BUCKETS = 2048, HD_OCTAVES = 64, HD_LINK_UNIT = 1000000000 };

/* The timed shapes of one codelet on one hardware, one for each doubling of size. */
typedef struct hd_curve {
    _Atomic uint64_t filled; /* bit i is set once points[i] is */
    _Atomic(const hd_model *) points[HD_OCTAVES];
} hd_curve;

/* All the shapes of one codelet. */
typedef struct hd_family {
    struct hd_family *next;
    hd_models *models;
    char *name;
    atomic_bool *warm; /* by worker: it has run this codelet */
    hd_curve curves[]; /* for each hardware, one over bytes and one over flops */
} hd_family;

struct hd_model {
    hd_model *next, *older; /* in its bucket; among all */
    hd_family *family;
    uint64_t hash, shape;
    size_t bytes;
    double flops;
    hd_learner *learners;    /* by hardware, on other cache lines than what predictions read */
    hd_estimate estimates[]; /* by hardware */
};

/* A copy takes latency + bytes / HD_LINK_UNIT * unit. */
enum { HD_LATENCY, HD_UNIT, HD_LINK_PARTS };
typedef struct hd_link {
    hd_estimate estimates[HD_LINK_PARTS];
    hd_learner learners[HD_LINK_PARTS];
} hd_link;

/* What the workers of one identity share. */
typedef struct hd_hardware {
    char *identity;
    bool device, simulated;
    bool damaged; /* its file is, and should be replaced */
    double flops, memory_bandwidth, launch_seconds;
    hd_link links[2]; /* by `to_host` */
} hd_hardware;

typedef struct hd_model_seat {
    int hardware;
    double link_guess[HD_LINK_PARTS]; /* a unit of 0 if it has no link */
} hd_model_seat;

struct hd_models {
    const hd_options *options;
    int worker_count, hardware_count;
    hd_model_seat *seats; /* by worker */
    hd_hardware *hardware;
    bool warned;
    atomic_uint model_count;
    _Atomic(hd_model *) buckets[HD_MODEL_BUCKETS];

    pthread_mutex_t lock; /* for adding, and for what follows */
    hd_model *newest;
    hd_family *families;
};

/* Makes a model that has timings on `hardware` a point of its codelet's curve there. */
void hd_curve_note(const hd_model *model, int hardware);

/* Move timings between the models and the store. A failure is at most one warning in a run. */
void hd_models_load(hd_models *models);
void hd_models_save(hd_models *models);

#endif
