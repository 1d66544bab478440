/* The per-thread message behind heddle_error(). */
#ifndef HD_ERROR_H
#define HD_ERROR_H

#include <heddle.h>

enum { HD_MESSAGE_SIZE = 4096 }; /* room for the useful part of a compiler's log */

/* Puts "prefix: " before this thread's message and returns `status`. */
int hd_fail_within(int status, const char *format, ...) HEDDLE_PRINTF(2, 3);

/* The status of the latest heddle_fail(), or 0 after hd_error_clear(). */
int hd_error_status(void);

/* The status for what a user's function gave in place of 0. If it did not come from heddle_fail(), the
 * message becomes `deed` and the number. */
int hd_adopt_status(int given, const char *deed);

/* The status for work that has failed. The last two tell a caller to try again, which would lose it. */
static inline int hd_as_failure(int status)
{
    return status > 0 && status < HEDDLE_TIMED_OUT ? status : HEDDLE_FAILED;
}

/* Empties the message, so that a body's own reason can be told from an older one. */
void hd_error_clear(void);

static inline int hd_no_memory(void)
{
    heddle_fail(HEDDLE_NO_MEMORY, "out of host memory");
    return HEDDLE_NO_MEMORY;
}

/* Checks the `size` of a struct that a program filled in, and tells a later release's from one without
 * `macro`. */
int hd_check_size(size_t size, size_t own, const char *what, const char *macro);

/* Fails unless this release can use the codelet. */
int hd_check_codelet(const heddle_codelet *codelet);

/* Fails with "unknown <what> '<name>'", the nearest valid name, and the list of all. `name_at` gives NULL
 * past the last. */
int hd_fail_unknown(const char *what, const char *name, const char *(*name_at)(const void *list, int index),
                    const void *list);

/* All that this release knows. */
#define HD_CODELET_FLAGS                                                                   \
    ((uint64_t)(HEDDLE_BLOCKING | HEDDLE_SPECULATIVE | HEDDLE_CAPTURABLE | HEDDLE_PROMPT | \
                HEDDLE_BY_IDENTITY))

#endif
