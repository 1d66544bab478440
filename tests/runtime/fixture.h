/* What the runtime's suites share: a runtime, codelets on 64-bit integers, and ways to hold and watch tasks.
 */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include <heddle/policy.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "suite.h"
#include "test_device.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define SUBMIT(...) assert_ok(HEDDLE_SUBMIT(rt, __VA_ARGS__))
/* Defines a codelet, and begins its CPU body, which has `call`. */
#define BODY(which)                                                                          \
    static int which##_body(heddle_call *call);                                              \
    static const heddle_codelet which = HEDDLE_CODELET(.name = #which, .cpu = which##_body); \
    static int which##_body(__attribute__((unused)) heddle_call *call)

/* Each test is a process of its own, so these start out NULL. */
extern heddle_runtime *rt;
extern test_rig *rig;

/* These start `rt` without real devices or stored models, and keep its warnings. */
void start(const char *options);
void start_devices(test_config config, const char *options);
void start_policy(const heddle_policy *policy, const test_config *devices, const char *options);
/* Starts it on live workers in an even round, and in an odd one on simulated ones that run bodies. */
void start_either(int round, int cpus, int devices, const char *options);
/* Asserts that the stop succeeds and that the devices saw no leak or misuse. */
void stop(void);
void stop_with(int expected); /* the same, where it is to give this status */

/* The name of the built-in policy `index`, leaving out those that need a file; or NULL past the last. */
const char *policy_name(int index);
int policy_count(void);

/* Whether any warning so far has this in it. */
bool warned_of(const char *part);

/* The worker and the memory of a test device, and the argument that pins a task there. */
int device_worker(int device);
int device_memory(int device);
heddle_arg on_device(int device);
heddle_arg on_cpu(void);

/* A group of the runtime, on all its workers or on one. */
heddle_runtime *new_group(heddle_runtime *outer);
heddle_runtime *group_on(heddle_runtime *outer, int worker);
/* Unlike a gate, an event holds tasks back in a simulation too. */
heddle_task new_event(void);

/* A datum of one integer, which has no home if that is NULL. */
heddle_data scalar(int64_t *home);
heddle_data named(const char *name, heddle_data data);
/* Acquires a datum, asserts that all its elements are equal, and returns them. */
int64_t value_of(heddle_data data);

size_t elements_in(heddle_view view);
/* Element number `i`, counting down the columns. */
int64_t *element(heddle_view view, size_t i);

/* All of these run on the CPU and on test devices. */
extern const heddle_codelet nothing;    /* (...) */
extern const heddle_codelet set;        /* (data, int, ...): data = int */
extern const heddle_codelet add;        /* (data, int, ...): data += int */
extern const heddle_codelet append;     /* (data, int, ...): data = 10 * data + int */
extern const heddle_codelet copy;       /* (to, from, ...): to = from */
extern const heddle_codelet accumulate; /* (to, from...): to += each */
extern const heddle_codelet zero;       /* (data): data = 0 */
extern const heddle_codelet failing;    /* (...): fails "on purpose" */
extern const heddle_codelet gated;      /* (pointer to a gate, ...): stays at the gate until it opens */
extern const heddle_codelet meeting;    /* (pointer to a gate, int, ...): stays until that many are there */
extern const heddle_codelet logged;     /* (pointer to a logbook, int, ...): notes the int and the worker */

typedef struct gate {
    atomic_int arrived;
    atomic_bool open;
} gate;
void pass_gate(gate *at);

/* Keeps a worker busy until the gate opens. */
void occupy(int worker, gate *until);
/* Keeps a test device's own thread in a body until then, so that tasks pile up. */
void stall_device(gate *until);

typedef struct logbook {
    atomic_int count;
    int entries[64], workers[64];
} logbook;
void log_entry(logbook *book, int entry, int worker);
/* The entries, as "1 2 3". */
const char *log_text(const logbook *book);

/* What an end callback was told. */
typedef struct ending {
    atomic_int calls, status;
} ending;
heddle_arg watch(ending *end);
#define assert_ended(end, expected)               \
    do {                                          \
        ck_assert_int_eq((end).calls, 1);         \
        ck_assert_int_eq((end).status, expected); \
    } while (0)

void sleep_us(long microseconds);

/* Gives what must not happen the time to happen. */
static inline void linger(void)
{
    sleep_us(20000);
}

/* Polls without calling a blocking function of the runtime. */
#define AWAIT(condition)                                          \
    for (int tries_ = 0; !(condition); tries_++) {                \
        if (tries_ == 100000)                                     \
            ck_abort_msg("this never came true: %s", #condition); \
        sleep_us(100);                                            \
    }

pthread_t spawn(void *(*function)(void *), void *argument);

#endif
