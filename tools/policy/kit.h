/* The parts of `heddle policy`. Those that take a command line return the exit status. */
#ifndef TOOLS_POLICY_KIT_H
#define TOOLS_POLICY_KIT_H

#include "command.h"

int policy_new(const command_line *line, const char *name);
int policy_check(const command_line *line, const char *policy);

/* What a seed stands for: a machine, and the size of a random program. */
typedef struct trial {
    uint64_t seed;
    char machine[128]; /* as options */
    int tasks, data;
    bool simulated;
} trial;

trial trial_of(uint64_t seed);
/* Runs the program under a policy and compares its result with the sequential one. Returns a status of the
 * library, with its message. *started tells whether the runtime did. */
int trial_run(const trial *which, const char *policy, bool *started);

#endif
