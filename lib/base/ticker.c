#include "base/ticker.h"

#include <signal.h>
#include <time.h>

static void *keep_ticking(void *argument)
{
    const long second = 1000000000;
    hd_ticker *ticker = argument;
    pthread_mutex_lock(&ticker->lock);
    while (!ticker->stopping) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += ticker->milliseconds % 1000 * 1000000;
        until.tv_sec += ticker->milliseconds / 1000 + until.tv_nsec / second;
        until.tv_nsec %= second;
        if (pthread_cond_timedwait(&ticker->stop, &ticker->lock, &until))
            ticker->tick(ticker->argument);
    }
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

static void release(hd_ticker *ticker)
{
    pthread_cond_destroy(&ticker->stop);
    pthread_mutex_destroy(&ticker->lock);
    ticker->tick = NULL;
}

bool hd_ticker_start(hd_ticker *ticker, long milliseconds, void (*tick)(void *argument), void *argument)
{
    *ticker = (hd_ticker){.tick = tick, .argument = argument, .milliseconds = milliseconds};
    pthread_mutex_init(&ticker->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->stop, &monotonic);
    pthread_condattr_destroy(&monotonic);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&ticker->thread, NULL, keep_ticking, ticker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started)
        release(ticker);
    return started;
}

void hd_ticker_stop(hd_ticker *ticker)
{
    if (!ticker->tick)
        return;
    pthread_mutex_lock(&ticker->lock);
    ticker->stopping = true;
    pthread_cond_signal(&ticker->stop);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
    release(ticker);
}
