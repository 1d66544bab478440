/* What the kernel suites share: a runtime with every worker that the machine has, an OpenCL CPU included. */
#ifndef TESTS_KERNEL_WORKERS_H
#define TESTS_KERNEL_WORKERS_H

#include "suite.h"

#include <heddle/kernel.h>

extern heddle_runtime *rt;

/* Checked fixtures. The second also fails the test if Oclgrind has logged an error. */
void start_workers(void);
void stop_workers(void);
void start_with(const char *options, ...) HEDDLE_PRINTF(1, 2);

/* A test case with those fixtures, added to the suite. */
TCase *case_on_workers(Suite *suite, const char *name);

heddle_codelet *create(heddle_kernel kernel);
heddle_kernel_info info_of(const heddle_codelet *codelet, int worker);

/* The first worker of a kind, or -1 after printing that the test is skipped. */
int worker_of_kind(int kind);

/* A new, empty folder of this test's own, and a way to put a file in it. Each path lasts until the next call.
 */
const char *own_folder(void);
const char *write_own_file(const char *name, const void *bytes, size_t count);
void remove_own_folder(void);

#endif
