#include "base/sync.h"

#include "base/clock.h"

#include <math.h>
#include <sched.h>

void hd_lock_contended(hd_lock *lock)
{
    /* A holder that keeps it this long has probably lost its core, perhaps to us. */
    enum { SPINS = 24, YIELDS = 200 };
    for (int tries = 0; hd_is_locked(lock) || !hd_try_lock(lock); tries += tries < YIELDS) {
        if (tries < SPINS) /* backing off lets the holder keep the cache lines that it works on */
            for (int pauses = tries < 5 ? 1 << tries : 32; pauses; pauses--)
                hd_relax();
        else if (tries < YIELDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
}

void hd_bell_init(hd_bell *bell)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&bell->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&bell->mutex, NULL);
    atomic_init(&bell->rings, 0);
}

void hd_bell_destroy(hd_bell *bell)
{
    pthread_cond_destroy(&bell->changed);
    pthread_mutex_destroy(&bell->mutex);
}

void hd_bell_ring(hd_bell *bell)
{
    pthread_mutex_lock(&bell->mutex);
    hd_add(bell->rings, 1, seq_cst);
    pthread_mutex_unlock(&bell->mutex);
    pthread_cond_broadcast(&bell->changed);
}

bool hd_bell_wait(hd_bell *bell, unsigned heard, double seconds)
{
    double deadline = hd_real_time() + fmin(seconds, 1e6);
    struct timespec until = {.tv_sec = (time_t)deadline,
                             .tv_nsec = (long)(1e9 * (deadline - floor(deadline)))};
    pthread_mutex_lock(&bell->mutex);
    int timed_out = 0;
    while (hd_load(bell->rings, relaxed) == heard && !timed_out)
        timed_out = isinf(seconds) ? pthread_cond_wait(&bell->changed, &bell->mutex)
                                   : pthread_cond_timedwait(&bell->changed, &bell->mutex, &until);
    pthread_mutex_unlock(&bell->mutex);
    return !timed_out;
}
