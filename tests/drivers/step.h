/* The one kernel of these tests, for every kind of device. It reads a number, dawdles, and stores a function
 * of it that shows how many steps ran and in what order. */
#ifndef TESTS_STEP_H
#define TESTS_STEP_H

#include <heddle.h>

typedef struct step {
    void *buffer; /* a pointer or a cl_mem */
    size_t offset;
    uint32_t addend;
    bool slow;
    bool asks_status;
    int verdict; /* written to its status word, unless it is 0 */
} step;

static inline uint32_t step_result(uint32_t value, uint32_t addend)
{
    return 3 * value + addend;
}

/* Builds the kernel for a device, before its first step; and frees all that were built. */
struct hd_device;
void step_prepare(struct hd_device *device);
void step_release_all(void);

/* In a body on any device. On a test device `what` must last until the step has run. */
int step_enqueue(heddle_call *call, const step *what);

/* Launches a slow step on one of the program's own streams, with the device's context current. */
struct CUstream_st;
void step_launch_beside(const struct hd_device *device, struct CUstream_st *stream, void *value,
                        uint32_t addend);

/* Takes an updated uint32_t, heddle_int(addend), and optionally heddle_int(verdict). Not for test devices. */
extern const heddle_codelet step_codelet;

/* step_prepare() for each of a runtime's workers. */
void step_prepare_workers(heddle_runtime *rt);

#endif
