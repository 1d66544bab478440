/* A libcuda.so.1 with two GPUs made of host memory, and the controls that a test has over it.
 *
 * It is as strict and as late as CUDA may be. Device addresses fault on the host, calls need the right
 * context, and work runs only when something that is ordered after it is waited for. Whatever module is
 * loaded, its only kernel is the one of step.h. */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>

enum { STAND_IN_GPUS = 2 };

/* Touch it only while no runtime is running. */
typedef struct stand_in_controls {
    unsigned init_result;
    bool no_peers;
    bool second_is_prohibited;
    bool second_is_busy; /* its context cannot be created */
    bool one_card;       /* the two are MIG instances, with one bus address */

    unsigned inits, peer_questions, peer_copies, host_copies, pageable_copies;
    unsigned misuses; /* calls that real CUDA would reject or that are undefined; each is also printed */
    int live;         /* context references, streams, events, allocations and registrations */
} stand_in_controls;

extern stand_in_controls stand_in;

/* The top of the calling thread's stack of contexts, or NULL. */
struct CUctx_st *stand_in_current(void);

#endif
