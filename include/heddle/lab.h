/* Task graphs with costs, and their simulation under the real engine and policies. Link with libheddle-lab.
 *
 * Any thread may call these, outside a runtime's bodies and callbacks. A graph never changes, so several may
 * simulate it at once. Numbers in files and options have a decimal point, whatever the locale. A function
 * that returns a status sets the message of heddle_error(), and leaves NULL for what it would have made. */
#ifndef HEDDLE_LAB_H
#define HEDDLE_LAB_H

#include <heddle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each function takes what concerns it. Any field may be left 0, and a NULL set-up has them all so. */
typedef struct heddle_lab_setup {
    size_t size;
    uint64_t seed;       /* of generators, noise and random policies; the command's default is 1 */
    const char *machine; /* as the `simulate` option takes it; see heddle_graph_machine() */
    const char *policy;  /* as the `policy` option takes it */
    /* The program's own, which runs unless `policy` names another. Its callbacks run on the calling thread.
     * It sees the whole graph before `blocked`, and each job's label is the name of its task. */
    const struct heddle_policy *own_policy;
    const char *options; /* any others, such as "noise=0.1 trace=run.trace"; they win over the environment */
    /* A CSV file of durations by kind of task and kind of worker, or "models" for the stored ones. */
    const char *durations;
    uint64_t flags;
    void (*warn)(const char *message, void *user); /* takes warnings in place of stderr */
    void *user;
} heddle_lab_setup;
#define HEDDLE_LAB_SETUP(...) HEDDLE_INIT(heddle_lab_setup, __VA_ARGS__)

enum heddle_lab_flag {
    HEDDLE_TIME_POLICY = 1 << 0 /* measure `policy_seconds`, the one figure that a seed does not reproduce */
};

/* Graphs */

typedef struct heddle_graph heddle_graph;

/* Reads a file of any known format, or else runs a generator such as "cholesky:tiles=8". HEDDLE_IO_ERROR, and
 * HEDDLE_BAD_ARGUMENT for what the file holds. */
HEDDLE_API int heddle_graph_load(heddle_graph **graph, const char *source, const heddle_lab_setup *setup);

/* Whether heddle_graph_load() would take `source` for a generator. A file of that name wins. */
HEDDLE_API bool heddle_graph_is_generated(const char *source);

/* The graphs that a generator with lists of values stands for, such as "layered:tasks=20,40:ccr=0.1,10". */
typedef struct heddle_sweep {
    size_t graph_count, parameter_count;
    const char *const *sources;    /* for heddle_graph_load(), with the last parameter changing fastest */
    const char *const *parameters; /* those that have lists, in lower case */
    const double *values;          /* a row of those parameters for each graph */
} heddle_sweep;

/* Any other source stands for itself. The sweep ends with heddle_lab_free(). HEDDLE_BAD_ARGUMENT if it would
 * have more than `most` graphs. */
HEDDLE_API int heddle_graph_sweep(const char *source, size_t most, heddle_sweep **sweep);

/* A task costs `seconds` plus `flops` over its worker's rate, of which at most one is not 0; or `costs`. */
typedef struct heddle_graph_task {
    const char *name;      /* unique, in UTF-8; NULL stands for its index */
    const char *kind;      /* or NULL; tasks of one kind share a codelet, and a row of `durations` */
    double seconds, flops; /* the first is on the first CPU worker, with all its `cores` */
    const double
        *costs; /* or NULL; the seconds on each of the graph's processors, INFINITY where it cannot run */
    uint64_t input_bytes; /* that it reads from the host's memory */
    int cores;            /* CPU workers that it takes at once; 0 is 1 */
    bool hidden; /* it only carries order, as a trace's internal tasks do, and is in no count or schedule */
} heddle_graph_task;

/* At most one of `bytes` and `delay` is not 0. */
typedef struct heddle_graph_edge {
    size_t from, to; /* indexes of tasks */
    uint64_t bytes;
    double delay; /* the seconds that it takes between two processors, over the slowest link */
} heddle_graph_edge;

typedef struct heddle_graph_parts {
    size_t size;
    const char *name; /* or NULL */
    const heddle_graph_task *tasks;
    const heddle_graph_edge *edges;
    size_t task_count, edge_count;
    int processors; /* if not 0, the graph brings its own machine of so many, in the classic model */
    /* NULL if all links are equal. Else a row for each processor, with the speed of its link to each other
     * one as a multiple of the slowest link's, the same both ways. */
    const double *links;
} heddle_graph_parts;
#define HEDDLE_GRAPH_PARTS(...) HEDDLE_INIT(heddle_graph_parts, __VA_ARGS__)

/* Makes a graph from a copy of the parts. Its tasks are submitted in the order given, with predecessors moved
 * ahead where needed. HEDDLE_BAD_ARGUMENT, as for a cycle. */
HEDDLE_API int heddle_graph_build(heddle_graph **graph, const heddle_graph_parts *parts,
                                  const heddle_lab_setup *setup);

/* The reverse, with the tasks in submission order. An edge has the sum of the data that passes along it. The
 * parts point into the graph, and end with heddle_lab_free(). */
HEDDLE_API int heddle_graph_split(const heddle_graph *graph, heddle_graph_parts **parts);

enum heddle_graph_format { HEDDLE_GRAPH_DOT, HEDDLE_GRAPH_SAGA };

/* Writes a graph with its costs, to standard output if `path` is NULL. One that has no machine gets
 * `processors` equal ones, unless that is 0; SAGA's JSON then has 4. HEDDLE_IO_ERROR if the file cannot be
 * created, and HEDDLE_FAILED if it cannot be filled. */
HEDDLE_API int heddle_graph_write(const heddle_graph *graph, const char *path,
                                  enum heddle_graph_format format, int processors,
                                  const heddle_lab_setup *setup);

/* The library owns this struct, which lasts as long as its graph. */
typedef struct heddle_graph_info {
    const char *name; /* the path, the generator with its parameters, or the name that was given */
    size_t task_count, edge_count; /* without the hidden tasks and their edges */
    int processors;                /* of its own machine, or 0 */
    bool seeded;                   /* another seed would give another graph */
} heddle_graph_info;

HEDDLE_API const heddle_graph_info *heddle_graph_describe(const heddle_graph *graph);

/* The name of the machine that a graph runs on if `asked` is the set-up's: its own if it has one, else
 * `asked`, else "classic=4" if it has delays, else "cpu=4". */
HEDDLE_API const char *heddle_graph_machine(const heddle_graph *graph, const char *asked);

HEDDLE_API void heddle_graph_free(heddle_graph *graph); /* takes NULL */

/* Simulation */

typedef struct heddle_slot {
    const char *task, *kind; /* these point into the graph */
    double start, end;
    int worker, cores; /* a task of several cores names the worker that leads it */
} heddle_slot;

/* With noise, the bounds use the durations that were drawn. */
typedef struct heddle_result {
    double makespan;
    double lower_bound;    /* the greatest of the bounds, which no schedule beats */
    double optimum;        /* from heddle_find_optimum(), if it is proven; else NAN */
    double critical_path;  /* with each task on its fastest worker, and no transfers */
    double work;           /* the sum of the durations on one core like worker 0 */
    double slr;            /* the schedule length ratio: the makespan over the critical path */
    double speedup;        /* the best single worker's time over the makespan; INFINITY if none can run all */
    double busy;           /* the share of the workers' time that is spent in tasks */
    double joules;         /* NAN on a machine without watts */
    double policy_seconds; /* of real time in its callbacks; NAN without HEDDLE_TIME_POLICY */
    uint64_t bytes_moved;
    uint64_t peak_bytes; /* the most data at once between its first task's start and its last one's end */
    int workers;
    size_t task_count;
    heddle_slot *schedule; /* a slot for each task, in submission order */
} heddle_result;

/* Runs a graph. The result ends with heddle_lab_free(). Errors as heddle_start() and heddle_wait(). */
HEDDLE_API int heddle_simulate(const heddle_graph *graph, const heddle_lab_setup *setup,
                               heddle_result **result);

/* A simulation in steps. The library owns this struct. */
typedef struct heddle_simulation {
    heddle_runtime *runtime; /* for heddle_drive(), and for questions */
} heddle_simulation;

/* The first half of heddle_simulate(), which submits the graph. The graph and all that the set-up points to
 * must outlast the simulation. */
HEDDLE_API int heddle_simulation_open(const heddle_graph *graph, const heddle_lab_setup *setup,
                                      heddle_simulation **simulation);
/* The second half, which runs what is left and frees the simulation. `result` may be NULL. */
HEDDLE_API int heddle_simulation_close(heddle_simulation *simulation, heddle_result **result);

/* As heddle_simulate(), for the shortest schedule that a search finds in `seconds`, whatever the set-up's
 * policy. It needs the classic model, with no noise and no limit on memory. HEDDLE_UNSUPPORTED in a build
 * without Z3. */
HEDDLE_API int heddle_find_optimum(const heddle_graph *graph, const heddle_lab_setup *setup, double seconds,
                                   heddle_result **result);

/* Gives the errors and warnings that a simulation would at its start, but runs no task and writes no trace.
 * The graph may be NULL. */
HEDDLE_API int heddle_lab_check(const heddle_graph *graph, const heddle_lab_setup *setup);

HEDDLE_API void heddle_lab_free(void *made); /* takes NULL */

#ifdef __cplusplus
}
#endif

#endif
