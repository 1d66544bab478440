/* A kernel that has become a codelet: create.c makes it, and run.c runs its tasks. */
#ifndef HD_KERNEL_KERNEL_H
#define HD_KERNEL_KERNEL_H

#include <pthread.h>

#include "kernel/target.h"
#include "kernel/tune.h"

enum { HD_MAX_TIMERS = HD_CANDIDATES * HD_TRIALS };

typedef struct hd_tuning {
    pthread_mutex_t lock; /* of all below; only calls that never block are made under it */
    hd_tuner tuner;
    size_t latest_range[3];
    int timer_count;
    struct hd_timed_trial {
        hd_trial trial;
        void *timer;
    } timers[HD_MAX_TIMERS];
    int timers_promised; /* to launches that are under way */
} hd_tuning;

typedef struct hd_placed_kernel {
    hd_build build;
    const hd_target *target;
    int status;        /* of the build, */
    char *message;     /* and why it is not 0 */
    hd_tuning *tuning; /* NULL unless Heddle picks the groups */
} hd_placed_kernel;

typedef struct hd_kernel {
    heddle_codelet codelet;
    char *name;
    hd_recipe recipe;
    int worker_count;
    hd_placed_kernel workers[];
} hd_kernel;

/* The codelet's body on every kind of worker, and its question. */
int hd_kernel_run(heddle_call *call);
int hd_kernel_accepts(const heddle_call *call, int worker);

/* Starts from what the cache remembers; and puts there what was learnt. */
int hd_tuning_open(hd_placed_kernel *placed);
void hd_tuning_close(hd_placed_kernel *placed);

#endif
