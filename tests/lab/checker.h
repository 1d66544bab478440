/* Validates schedules from the rules alone. It shares no code with the engine, the driver or a policy. */
#ifndef TESTS_LAB_CHECKER_H
#define TESTS_LAB_CHECKER_H

#include "lab/graph.h"
#include "run_heddle.h"

#define ROWS(test, table) TIMES(test, sizeof table / sizeof *table)

/* What doc/machines.md says of the machine "cpu=N,gpu=M", or of "classic=N" if `classic` is set. */
typedef struct known_machine {
    int cpus, gpus;
    bool classic;
    bool noisy; /* durations may differ from the graph's */
} known_machine;

/* NULL if the JSON output of `heddle simulate` is a legal schedule with sound figures; else what is wrong. */
const char *schedule_fault(const graph *g, known_machine machine, const json_t *output);

/* Runs `heddle simulate`, and fails the test unless that gives a legal schedule. A file is looked for in the
 * scratch folder unless its path is absolute. */
outcome simulate_checked(const char *source, known_machine machine, const char *flags);

/* Loads a graph from the scratch folder, an absolute path or a generator. Returns the status. */
int load_graph(graph *g, const char *source);

#endif
