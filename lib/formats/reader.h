/* Reads a trace file from start to end, one event at a time. Memory grows with the tasks that were in
 * flight together, not with the file. Times are seconds on the clock of the runtime that wrote it. */
#ifndef FORMATS_READER_H
#define FORMATS_READER_H

#include <heddle.h>

typedef struct trace_worker {
    char *name, *identity;
    int kind, memory, lanes;
    double flops;
} trace_worker;

typedef struct trace_memory {
    char *name;
    uint64_t capacity; /* UINT64_MAX if unlimited */
} trace_memory;

typedef struct trace_machine {
    char *policy, *host;
    bool simulated;
    int rank, ranks;
    uint64_t origin; /* the Unix time of clock 0 in nanoseconds; 0 in a simulation */
    int worker_count, memory_count;
    trace_worker *workers;
    trace_memory *memories;
} trace_machine;

typedef struct trace_access {
    uint64_t datum, bytes;
    bool reads, writes;
} trace_access;

typedef struct trace_edge {
    uint64_t predecessor; /* a serial; the same one may come twice, for two data */
    uint64_t bytes;       /* 0 for order alone */
} trace_edge;

/* In the order that a task passes them, so their times never fall. */
enum trace_stage {
    STAGE_SUBMITTED,
    STAGE_READY,    /* its predecessors had ended, or it was committed early */
    STAGE_PLACED,   /* the policy had put it in a queue */
    STAGE_TAKEN,    /* a worker had taken it, and its commute exclusions were free */
    STAGE_RESERVED, /* it had its memory */
    STAGE_FETCHED,  /* its inputs had arrived */
    STAGE_START,
    STAGE_END,      /* its worker or lane was free again */
    STAGE_FINISHED, /* later than that if it was deferred or outlived by children */
    STAGES
};

typedef struct trace_task {
    uint64_t serial, parent; /* serials rise in submission order, with gaps; the parent is 0 if none */
    uint64_t index;          /* its place in submission order, from 0 */
    const char *codelet;     /* lasts until the reader is closed */
    unsigned barred;         /* a bit for each kind of worker that could not run it */
    uint32_t codelet_index;  /* names are numbered from 0 as they first appear */
    char *label;             /* or NULL */
    bool internal;           /* the runtime's own, such as an acquire */
    int priority;
    double flops;
    size_t access_count, edge_count;
    trace_access *accesses;
    trace_edge *edges;
    double at[STAGES];

    /* Known once it has ended. */
    int worker, lane; /* the worker is -1 if none ran it */
    int status;
    int queue, batch; /* the policy's choice; how many tasks shared its launch */
    bool early;
    double key, deciding; /* the seconds spent in the policy */
    double predicted;     /* or 0 */
} trace_task;

/* A copy, an eviction, a level of memory or a datum's name, each with the fields that it has. */
typedef struct trace_data_event {
    uint64_t datum, bytes;
    int from, to; /* memories; an eviction or a level has only `from` */
    bool demanded;
    double start, end;
    const char *name;
} trace_data_event;

/* A time for which a worker stood by for a task of several cores. It may begin a little before the task's
 * start, and end a little after its end. */
typedef struct trace_member {
    uint64_t task; /* a serial */
    int width, worker;
    double start, end;
} trace_member;

enum trace_event_type {
    TRACE_SUBMITTED, /* a task with its accesses and edges, in submission order */
    TRACE_ENDED,     /* the same task again, now complete; these come in no order */
    TRACE_COPIED,
    TRACE_EVICTED,
    TRACE_MEMORY_USED,
    TRACE_NAMED,
    TRACE_STOOD_BY, /* after its task is submitted, and before or after that has ended */
    TRACE_DREW      /* a worker's energy over the whole run */
};

/* What it points to lasts until the next call. All text is valid UTF-8. */
typedef struct trace_event {
    enum trace_event_type type;
    const trace_task *task;
    trace_data_event data;
    trace_member member;
    struct {
        int worker;
        double joules;
    } energy;
} trace_event;

typedef struct trace_reader trace_reader;

/* Whether a file's first bytes are a trace's. Give it at least 9 where the file has them. */
bool trace_recognise(const void *start, size_t count);

/* Returns 0, or a status with its message, which names the file, in heddle_error(). */
int trace_open(trace_reader **reader, const char *path);
void trace_close(trace_reader *reader); /* takes NULL */

const trace_machine *trace_machine_of(const trace_reader *reader);

/* False at the end of the file or after an error. Then ask the two functions below. */
bool trace_next(trace_reader *reader, trace_event *event);
/* 0, or the status of a damaged file or of exhausted memory, with its message in heddle_error(). */
int trace_status(const trace_reader *reader);
/* The writer never finished the file. Every whole record has been given, and some tasks never end. */
bool trace_was_cut(const trace_reader *reader);

#endif
