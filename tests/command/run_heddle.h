/* Runs the built `heddle` from a test. Link `run_heddle_dep`, and give the test `depends: heddle_command`. */
#ifndef TESTS_RUN_HEDDLE_H
#define TESTS_RUN_HEDDLE_H

#include "suite.h"

#include <jansson.h>

/* Its contents last until the next run. */
typedef struct outcome {
    int status; /* 128 plus the signal, if one ended it */
    const char *out, *err;
    json_t *json; /* standard output, if that is one JSON object; else NULL */
    long peak_kib;
} outcome;

/* Runs `heddle ARGUMENTS` through the shell, in scratch_folder(). */
outcome run_heddle(const char *arguments, ...) HEDDLE_PRINTF(1, 2);
/* The same for a whole shell line, in which "$HEDDLE" is the command. TEST_HEDDLE overrides its path. */
outcome run_shell(const char *line, ...) HEDDLE_PRINTF(1, 2);

/* The value at a path such as "tasks.cpu" or "workers.0.kind". The test fails if there is none. */
json_t *value_at(outcome run, const char *path);
double number_at(outcome run, const char *path);
const char *text_at(outcome run, const char *path);

/* Whether a flag such as "--opencl 2" gets that many devices. If not, it prints that the test is skipped. */
bool has_devices(const char *flag);

/* A folder of this test's own, removed when it passes. */
const char *scratch_folder(void);
void write_scratch_file(const char *name, const char *contents);

#define assert_exit(run, expected)                                                                  \
    ck_assert_msg((run).status == (expected), "exit status %d, not %d: %.900s%.900s", (run).status, \
                  expected, (run).err, (run).out)

#endif
