/* A driver under test, with this thread as its worker and no engine. */
#ifndef TESTS_SUBJECT_H
#define TESTS_SUBJECT_H

#include "driver.h"
#include "step.h"
#include "suite.h"

enum subject { SUBJECT_CPU, SUBJECT_TEST, SUBJECT_OPENCL, SUBJECT_CUDA, SUBJECTS };
extern const char *const subject_names[SUBJECTS];

/* The driver's first device, and its second or NULL. */
extern hd_device *device, *neighbour;
/* The test devices, whichever the subject is. */
extern struct test_rig *rig;

/* False if the driver has no device here. subject_close() is a teardown, and checks for leaks. */
bool subject_open(enum subject subject);
void subject_close(void);

/* A buffer of the device, or host memory if that is where it works. It is released at the close. */
void *subject_buffer(hd_device *owner, size_t bytes);

void *record(int lane);
/* Polls an event to its end and forgets it. Gives the outcome. */
int await(void *event);
/* Blocking dense copies. */
void upload(void *buffer, size_t offset, const void *host, size_t bytes);
void download(void *host, void *buffer, size_t offset, size_t bytes);

/* Launches one step or a batch on a lane. `statuses` gets each call's status word, and may be NULL. */
int launch_steps(int lane, const step *steps, size_t count, void **statuses);

#endif
