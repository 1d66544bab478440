/* A thread that calls a function at intervals. It blocks all signals, which are the program's to handle. */
#ifndef HD_TICKER_H
#define HD_TICKER_H

#include <pthread.h>
#include <stdbool.h>

/* It starts as zeros. */
typedef struct hd_ticker {
    void (*tick)(void *argument); /* NULL unless the thread runs */
    void *argument;               /* for that */
    long milliseconds;            /* between calls */
    pthread_mutex_t lock;         /* guards `stopping` */
    pthread_cond_t stop;          /* signalled once that is set */
    bool stopping;
    pthread_t thread;
} hd_ticker;

/* False if there is no thread to be had. */
bool hd_ticker_start(hd_ticker *ticker, long milliseconds, void (*tick)(void *argument), void *argument);
void hd_ticker_stop(hd_ticker *ticker); /* started or not */

#endif
