/* How the program's threads block, and drive a simulation meanwhile. */
#ifndef HD_BLOCK_H
#define HD_BLOCK_H

#include "api/caller.h"

typedef struct hd_goal {
    /* `patient` is false after a sleep has timed out. The test may then be slower, or accept less. */
    bool (*reached)(hd_runtime *rt, const struct hd_goal *goal, bool patient);
    void *context;    /* for `reached` */
    const char *what; /* names the call in messages */
    double seconds;   /* the time limit, or INFINITY */
    uint64_t ended;   /* the count of ended tasks to wake at, or 0 if something else will ring */
    bool throttles;   /* it is a submission that waits for the window */
} hd_goal;

/* Gives 0, or HEDDLE_TIMED_OUT. */
int hd_block_until(hd_runtime *rt, const hd_goal *goal);
void hd_ask_to_be_woken(hd_runtime *rt, uint64_t ended);
/* Refuses a wait with no time limit by the thread that has paused the runtime, and a negative or NaN one. */
int hd_check_can_block(const hd_caller *caller, double seconds, const char *function);

/* Brings the result of one of the runtime's own tasks to the thread that waits for it. */
typedef struct hd_signal {
    hd_runtime *rt;                    /* whose bell it rings */
    const hd_thread *waiter;           /* only to be compared */
    atomic_bool raised;                /* set last, after the rest */
    int status;                        /* of the task */
    heddle_view view;                  /* that an acquire was granted */
    char message[HD_MESSAGE_SIZE / 4]; /* for a status other than 0 */
} hd_signal;

void hd_signal_init(hd_signal *signal, hd_runtime *rt);
void hd_signal_raise(int status, void *context);
/* Gives 0 once it is raised, or HEDDLE_TIMED_OUT. */
int hd_signal_await(hd_signal *signal, const char *what, double seconds);
/* Waits without a limit, and gives the status that it was raised with. */
int hd_signal_wait(hd_signal *signal, const char *what);

#endif
