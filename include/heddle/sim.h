/* Machines for the `simulate` option. doc/machines.md gives their format. */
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

#ifdef __cplusplus
}
#endif

#endif
