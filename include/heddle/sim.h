/* Experiments: the machines that the `simulate` option takes, the schedules that it gives, and what a run
 * costs. */
#ifndef HEDDLE_SIM_H
#define HEDDLE_SIM_H

#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct heddle_preset {
    const char *name, *summary;
    const char *source; /* "measured" or "data sheet" */
    const char *text;   /* as a machine file */
} heddle_preset;

/* The built-in machine `index`, or NULL past the last. Anywhere. */
HEDDLE_API const heddle_preset *heddle_preset_at(int index);

/* Writes a runtime's workers, memories and links as a machine file, timing a few copies over each link.
 * The program, while no task runs. HEDDLE_IO_ERROR, and those of heddle_acquire_in(). */
HEDDLE_API int heddle_save_machine(heddle_runtime *rt, const char *path);

/* Learns that a task occupies heddle_worker_of(call) for `seconds` from `start`, which may lie ahead of the
 * clock. The tasks of a batch share one span. It may do what a codelet's questions may. */
typedef void (*heddle_watcher)(const heddle_call *call, double start, double seconds, void *user);

/* Has a simulation tell `watcher` of each task that it launches from now on; NULL ends that. The program.
 * HEDDLE_UNSUPPORTED on a real machine. */
HEDDLE_API int heddle_watch(heddle_runtime *rt, heddle_watcher watcher, void *user);

/* Moves a simulation on while `decide` returns true and tasks are left, so that the program can decide for
 * a policy that holds jobs. `decide` runs as one of the policy's callbacks: at once, and then at least
 * after all that ends at an instant and before any worker chooses at it. Failures go to the next wait. The
 * program. HEDDLE_UNSUPPORTED on a real machine. */
struct heddle_sched;
HEDDLE_API int heddle_drive(heddle_runtime *rt, bool (*decide)(struct heddle_sched *s, void *user),
                            void *user);

/* The joules that a worker has drawn, or NAN if that is not known; HEDDLE_ALL adds up those that are. Take
 * the difference of two calls. A simulation uses its machine's watts, and counts a task as it is launched. A
 * real run reads NVML's counter for a card, and shares out RAPL's for the processors among the CPU workers;
 * both include what other programs draw. The program. */
HEDDLE_API double heddle_joules(heddle_runtime *rt, int worker);

/* The real seconds that a simulation has spent in its policy's callbacks since the first of these calls,
 * which starts the timing. The program, while no task is in flight. NAN on a real machine, where a trace has
 * it. */
HEDDLE_API double heddle_policy_seconds(heddle_runtime *rt);

#ifdef __cplusplus
}
#endif

#endif
