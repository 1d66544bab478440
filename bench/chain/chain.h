/* A chain of tiny kernels on one counter, on one kind of device, with and without Heddle. */
#ifndef BENCH_CHAIN_H
#define BENCH_CHAIN_H

#include <heddle.h>

/* Each function returns 0, or heddle_fail(). */
typedef struct chain_api {
    const char *name, *bare_name, *options;
    /* Builds the kernel, and makes a stream and a zeroed counter of its own in the worker's context. */
    int (*open)(heddle_runtime *rt, int worker, int length);
    void (*close)(void);
    /* Each adds `length` to that counter, and waits. `graph` may be NULL. */
    int (*bare)(int length);
    int (*graph)(int length);
    int (*read_counter)(int *value);
    /* Adds 1 to the int that it updates, with the same launch code as `bare`. */
    heddle_codelet increment;
} chain_api;

extern const chain_api chain_on_cuda, chain_on_opencl;

#endif
