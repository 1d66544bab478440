/* The durations that earlier runs stored in the user's cache. No runtime is needed: `setup` may be NULL, and
 * only its options (for `cache`) and `warn` are used. */
#ifndef HEDDLE_MODEL_H
#define HEDDLE_MODEL_H

#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

enum heddle_timing_kind { HEDDLE_TIMING_TASK, HEDDLE_TIMING_TO_DEVICE, HEDDLE_TIMING_TO_HOST };

/* A codelet on one shape, or a link. A link has two timings each way: its latency, with `bytes` of 0, and
 * the further time that `bytes` take. The library owns this struct. */
typedef struct heddle_timing {
    const char *identity; /* as in heddle_worker_info */
    const char *codelet;  /* empty for a link */
    int kind;
    unsigned samples;
    uint64_t shape; /* a hash of the extents of the task's data */
    uint64_t bytes;
    double flops; /* 0 if unknown */
    double seconds;
} heddle_timing;

/* Calls `visit` for each stored timing, which is valid during that call. Those of one identity come
 * together, by kind, codelet and size. A damaged file is a warning. Anywhere. HEDDLE_BAD_OPTION,
 * HEDDLE_IO_ERROR. */
HEDDLE_API int heddle_models_visit(const heddle_setup *setup,
                                   void (*visit)(const heddle_timing *timing, void *user), void *user);

/* Removes the stored timings for which `matches` is true. If it is NULL, removes all, and damaged files too.
 * Anywhere. HEDDLE_BAD_OPTION, HEDDLE_IO_ERROR. */
HEDDLE_API int heddle_models_forget(const heddle_setup *setup,
                                    bool (*matches)(const heddle_timing *timing, void *user), void *user);

#ifdef __cplusplus
}
#endif

#endif
