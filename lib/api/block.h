/* How the program's threads block, and drive a simulation meanwhile. */
#ifndef HD_BLOCK_H
#define HD_BLOCK_H

#include "api/caller.h"

typedef struct hd_goal {
    /* `patient` is false after a quiet spell, when a weaker or dearer test will do. */
    bool (*reached)(hd_runtime *rt, const struct hd_goal *goal, bool patient);
    void *context;
    const char *what;
    double seconds; /* the time limit, or INFINITY */
    uint64_t ended; /* the count of ended tasks to wake at, or 0 if something else will ring */
    bool throttles; /* it is a submission that waits for the window */
} hd_goal;

/* Gives 0, or HEDDLE_TIMED_OUT. */
int hd_block_until(hd_runtime *rt, const hd_goal *goal);
void hd_ask_to_be_woken(hd_runtime *rt, uint64_t ended);
/* Refuses a wait with no time limit by the thread that has paused the runtime, and a limit that is none. */
int hd_check_can_block(const hd_caller *caller, double seconds, const char *function);

/* Something that one of the runtime's own tasks sets off, for the thread that submitted it. */
typedef struct hd_signal {
    hd_runtime *rt;
    atomic_bool raised;
    int status;
    heddle_view view;
    char message[HD_MESSAGE_SIZE / 4];
} hd_signal;

void hd_signal_init(hd_signal *signal, hd_runtime *rt);
void hd_signal_raise(int status, void *context);
/* Gives 0 once it is raised, or HEDDLE_TIMED_OUT. */
int hd_signal_await(hd_signal *signal, const char *what, double seconds);
/* Waits without a limit, and gives the status that it was raised with. */
int hd_signal_wait(hd_signal *signal, const char *what);

#endif
