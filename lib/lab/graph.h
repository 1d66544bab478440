/* A task graph with costs, as read from a file or made by a generator. */
#ifndef LAB_GRAPH_H
#define LAB_GRAPH_H

#include <heddle/lab.h>
#include <stdio.h>

#include "formats/support.h"

enum { GRAPH_MAX_TASKS = 16000000, GRAPH_MAX_EDGES = 256000000, GRAPH_MAX_PROCESSORS = 4096 };
enum { GRAPH_DEFAULT_PROCESSORS = 4 };
#define GRAPH_CORE_FLOPS 20e9  /* of a worker in "cpu=N" or "classic=N" */
#define GRAPH_MAX_BYTES 0x1p50 /* of one datum */
#define GRAPH_MAX_COST 1e30

/* The links of a classic machine carry this much a second, so a delay is stored as so many bytes. */
#define GRAPH_BYTES_PER_DELAY 0x1p20

typedef struct graph_task {
    double seconds, flops; /* its cost is the time on one CPU worker, or operations; one of them is 0 */
    uint32_t kind;         /* tasks of one kind share a codelet */
    uint32_t first_edge, first_use; /* where its own begin; they end where the next task's do */
    uint16_t cores;                 /* if more than 1, so many CPU workers share its cost */
    uint8_t barred;                 /* a bit for each kind of worker that cannot run it */
    bool defined;                   /* and not only named by an edge */
    bool hidden;                    /* it only carries order, and is left out of counts and schedules */
} graph_task;

typedef struct graph_edge {
    uint32_t from, to;
    uint64_t bytes; /* that travel along this edge alone */
    bool implied;   /* by the data that the two tasks use */
} graph_edge;

typedef struct graph_datum {
    uint64_t bytes;
    bool initial;       /* it has a value in the host's memory from the start */
    uint32_t last_user; /* a task */
} graph_datum;

typedef struct graph_use {
    uint32_t task, datum;
    bool reads, writes;
} graph_use;

/* A task's mention of a file. Many tasks may write files of one name; a task reads its predecessors'. */
typedef struct graph_file_use {
    uint32_t task, file;
    uint64_t bytes;
    bool writes;
    uint32_t datum; /* plus 1; graph_finish() sets it */
} graph_file_use;

/* What a stored model would know a task by. */
typedef struct graph_size {
    double flops, bytes;
} graph_size;

/* It starts as zeros. Tasks are numbered as they are first named. */
typedef struct heddle_graph {
    char *source;                  /* the path, or the generator with its parameters */
    bool seeded;                   /* another seed would give another graph */
    const heddle_lab_setup *setup; /* that takes the warnings while it is being made; NULL drops them */
    trace_names names, kinds;
    HD_ARRAY(graph_task) tasks;
    HD_ARRAY(graph_edge) edges;
    HD_ARRAY(graph_datum) data;
    HD_ARRAY(graph_use) uses;
    HD_ARRAY(graph_file_use) file_uses;
    int processors; /* if not 0, the graph brings its own machine, */
    HD_ARRAY(double)
    costs;         /* with a row of durations for each task, which are INFINITY where it cannot run, */
    double *links; /* and unless all links are equal, a square of how many times the slowest one's speed each
                      has */
    bool has_delays; /* the file gives times for its edges, not sizes */
    HD_ARRAY(uint32_t) defined_order;
    HD_ARRAY(graph_size) sizes; /* of each task, if the costs and uses do not tell, as in a trace */
    double tile;                /* the order of its tiles, if it is a generated factorisation */

    /* What had to be repaired or left out, for one warning each. */
    size_t bad_sizes, negative_runtimes, unordered_reads;
    double lost_delay; /* the most that any edge is off by */

    /* Set by graph_finish(). */
    uint32_t *order; /* predecessors first, and otherwise as in the file; without the hidden ends */
    size_t order_count;
    size_t task_count, edge_count; /* of the tasks that are not hidden */
    bool *shown_kinds;             /* for each kind, whether any such task has it */
    char machine[32];              /* the name of its own, or of the one that its delays need; or empty */

    heddle_graph_info info; /* for heddle_graph_describe() */
} graph;

/* Each function that gives a status puts its message in heddle_error(). */

/* Reads a file in any format, or runs a generator such as "cholesky:tiles=8", and finishes the graph.
 * Call graph_free() whatever it returns. */
int graph_load(graph *g, const char *source, uint64_t seed);
void graph_free(graph *g);

static inline const char *graph_name(const graph *g, uint32_t task)
{
    return g->names.texts.at[task];
}

static inline const double *graph_costs(const graph *g, uint32_t task)
{
    return g->costs.at + (size_t)task * (size_t)g->processors;
}

static inline double graph_link(const graph *g, int from, int to)
{
    return g->links ? g->links[from * g->processors + to] : 1;
}

static inline bool graph_shows_kind(const graph *g, uint32_t kind)
{
    return g->shown_kinds[kind];
}

/* On one of the equal processors of a classic machine. */
static inline double graph_core_seconds(const graph_task *task)
{
    return task->seconds + task->flops / GRAPH_CORE_FLOPS;
}

/* Passes a message about a graph to the set-up's `warn`, or to stderr; with no set-up, to nobody. */
void lab_warn(const heddle_lab_setup *setup, const graph *g, const char *format, ...) HEDDLE_PRINTF(3, 4);
/* Puts "prefix: " before this thread's message and returns `status`. */
int lab_fail_within(int status, const char *format, ...) HEDDLE_PRINTF(2, 3);

/* Gives a graph that has no machine so many equal processors. */
int graph_spread(graph *g, int processors);

/* For readers and generators */

#define GRAPH_ERROR(...) (heddle_fail(HEDDLE_BAD_ARGUMENT, __VA_ARGS__), HEDDLE_BAD_ARGUMENT)
#define graph_warn(g, ...) lab_warn((g)->setup, g, __VA_ARGS__)
void graph_warn_of_repeats(const graph *g, size_t edges);

/* Refuses counts past the limits. */
int graph_admit(double tasks, double edges);
int graph_admit_processors(int processors);
int graph_admit_costs(double tasks, double processors);
/* Gives the number of a task, which may be defined later. */
int graph_mention(graph *g, const char *name, uint32_t *task);
int graph_define(graph *g, const char *name, const char *kind, double seconds, double flops, uint32_t *task);
/* Likewise, for a generator, whose names are sound and all differ. That spares it a cache miss for each. */
int graph_define_new(graph *g, const char *name, const char *kind, double seconds, double flops,
                     uint32_t *task);
/* For a runtime that was measured, where clocks that disagree can make it negative. It then counts as 0.
 * `cores` may be NAN, or hold a fraction of one, which takes a whole one. */
int graph_define_measured(graph *g, const char *name, const char *kind, double seconds, double cores,
                          uint32_t *task);
/* The seconds that the task was defined with are on all of those cores. */
int graph_set_cores(graph *g, uint32_t task, double cores);
int graph_check_links(graph *g); /* and sets those from a processor to itself */
int graph_set_costs(graph *g, uint32_t task, const double *costs);
/* Sizes that are negative or absurd count as 0, with one warning for all. */
int graph_add_edge(graph *g, uint32_t from, uint32_t to, double bytes);
int graph_add_delay(graph *g, uint32_t from, uint32_t to, double delay);
int graph_add_file_use(graph *g, uint32_t task, uint32_t file, double bytes, bool writes);
int graph_add_input(graph *g, uint32_t task, double bytes); /* which only that task reads, from the host */
int graph_add_datum(graph *g, uint64_t bytes, bool initial, uint32_t *datum);
int graph_add_use(graph *g, graph_use use);
/* Whether all of a text, blanks aside, is one number. */
bool graph_parse_number(const char *text, double *number);

/* Checks the graph, orders it, and turns the sizes of edges and files into data. */
int graph_finish(graph *g);
int graph_finish_data(graph *g); /* the last of those steps */

/* Sorts a list by a 32-bit field that is less than `keys`, keeping the order of equal items. *starts gets
 * where each key begins, and one more number for the end. Gives the new array, or NULL. */
#define GROUP_BY(list, type, field, keys, starts) \
    (type *)graph_group_by((list).at, (list).count, sizeof(type), offsetof(type, field), keys, starts)
void *graph_group_by(const void *items, size_t count, size_t size, size_t field, size_t keys,
                     uint32_t **starts);

/* Chooses the reader by the first bytes of a file that can be rewound. */
int graph_read(graph *g, FILE *file);
int graph_read_dot(graph *g, FILE *file);
int graph_read_stg(graph *g, FILE *file);
int graph_read_dax(graph *g, FILE *file);
int graph_read_trace(graph *g, const char *path);

bool graph_is_generator(const char *source);
bool graph_is_generated(const char *source); /* and no file has that name, which would win */
int graph_generate(graph *g, const char *source, uint64_t seed);

#endif
