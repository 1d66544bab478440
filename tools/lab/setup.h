/* What the laboratory's subcommands have in common: some flags, and the set-up that those give. */
#ifndef LAB_SETUP_H
#define LAB_SETUP_H

#include <heddle/lab.h>

#include "command.h"
#include "formats/support.h"

// clang-format off
#define LAB_FLAGS                                                                                            \
    {"durations", "TABLE", "a CSV file of seconds by kind of task and of worker, or `models` for the stored ones", 0}, \
    {"time-policy", NULL, "measure the real time in the policy, which no seed reproduces", 0}
// clang-format on

/* Takes those flags and the runtime's options. */
heddle_lab_setup lab_set_up(const command_line *line, trace_names *shown);

/* A set-up's `warn`, whose `user` is the names of what has been said. */
void lab_warn_once(const char *message, void *shown);

/* Finds a bad machine or option before a large graph is read. */
int lab_check_machine(heddle_lab_setup setup);

#endif
