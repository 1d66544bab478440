/* The traces of one run, merged on one clock and analysed. Whatever grows with the run is in a spool.
 * Tasks, workers and memories are numbered across all the files. */
#ifndef TRACING_RECORDING_H
#define TRACING_RECORDING_H

#include "formats/reader.h"
#include "formats/support.h"
#include "spool.h"

#include <heddle/trace.h>

#define NO_TASK UINT64_MAX
#define REC_MPI_PREFIX "mpi_" /* of libheddle-mpi's codelets */

/* Cause s is the time before stage s. The first delays only workers, and so does the last. */
enum { CAUSE_NO_WORK_LEFT = STAGE_START + 1, CAUSES };

enum outcome {
    OUTCOME_DONE,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
    OUTCOME_CANCELLED,
    OUTCOME_UNFINISHED,
    OUTCOMES
};

typedef struct rec_task {
    uint64_t serial, parent;
    uint64_t label; /* for rec_text() */
    uint64_t first_edge, first_access, first_member;
    uint64_t sender;   /* of a receive: the send that it matches, or NO_TASK */
    double at[STAGES]; /* the tasks of a batch have equal shares of its time, one after another */
    double key, flops;
    float deciding, predicted;
    uint32_t edge_count, access_count, member_count, codelet, source;
    int worker, lane, queue, batch, priority;
    int width; /* its cores, the worker's own included */
    int track; /* or -1 */
    uint8_t outcome;
    bool internal, early, critical;
    bool only_posts; /* a send or a gate: what it is deferred for is another rank's time */
} rec_task;

/* At most one for each pair of tasks. */
typedef struct rec_edge {
    uint64_t from, bytes;
} rec_edge;

/* A time, within a task's own, for which another worker stood by for it. */
typedef struct rec_member {
    uint64_t task;
    double start, end;
    int worker, track;
} rec_member;

/* A copy, an eviction or a level of memory. */
typedef struct rec_datum_event {
    uint64_t datum, bytes;
    double start, end;
    int from, to, track;
    uint8_t type; /* a trace_event_type */
    bool demanded;
} rec_datum_event;

/* Something in the order of time. On the timeline it is the start of a task, a member's time or a datum's
 * event. */
typedef struct rec_moment {
    double time;
    uint64_t index;
    enum moment_kind { MOMENT_TASK, MOMENT_MEMBER, MOMENT_DATUM, MOMENT_MESSAGE } kind;
    enum { PART_END, PART_WHOLE, PART_START } part; /* something with no length comes whole */
} rec_moment;

typedef struct rec_name {
    uint64_t source, datum, text;
} rec_name;

typedef struct rec_source {
    char *path, *policy, *host;
    int rank, ranks;
    bool simulated, cut;
    uint64_t origin, first_task, task_count;
    double shift; /* what has been added to its times */
} rec_source;

typedef struct rec_worker {
    char *name, *identity;
    uint32_t source;
    int kind, lanes;
    uint64_t tasks;
    double busy, idle[CAUSES], free_at;
    bool metered; /* so `joules` is known */
    double joules;
} rec_worker;

typedef struct rec_memory {
    char *name;
    uint32_t source;
    uint64_t capacity, peak, evictions, evicted_bytes;
} rec_memory;

typedef struct rec_link {
    int from, to;
    uint64_t copies, demanded, bytes;
    double busy, free_at;
} rec_link;

/* One line of a chart. A lane or link has more than one where things overlap on it. */
typedef struct rec_track {
    char *name;
    uint32_t source;
    int worker, link; /* one of them is -1 */
    int lane, level;
    double free_at;
} rec_track;

typedef struct recording {
    int status; /* the first failure, with its message in heddle_error() */
    HD_ARRAY(rec_source) sources;
    HD_ARRAY(rec_worker) workers;
    HD_ARRAY(rec_memory) memories;
    HD_ARRAY(rec_link) links;
    HD_ARRAY(rec_track) tracks;
    trace_names codelets;
    HD_ARRAY(unsigned) colours; /* of each codelet, as 0xRRGGBB */
    size_t colours_taken;
    spool tasks, edges, accesses, datum_events, texts;
    spool members;  /* by task, and then by time */
    spool names;    /* sorted */
    spool messages; /* the receives that have a sender */
    spool timeline; /* sorted */
    uint64_t unmatched_messages;
    double start, end; /* the first submission, and the last end of a task or copy */
    double critical_seconds;
    uint64_t critical_tasks;
} recording;

/* Reads and analyses the files. Free the recording whatever this returns. */
int rec_load(recording *rec, const char *const *paths, size_t count);
void rec_free(recording *rec);

/* The steps of rec_load() after the reading, in order. */
void rec_join_ranks(recording *rec);
void rec_lay_out(recording *rec);
void rec_find_critical_path(recording *rec);

/* The data that moved before each of several waits; the most such waits of one; and the bytes after the
 * first. */
typedef struct rec_round_trips {
    uint64_t data, rounds, bytes;
} rec_round_trips;
rec_round_trips rec_find_round_trips(recording *rec);

#define REC_GETTER(name, type, field)                       \
    static inline type name(recording *rec, uint64_t index) \
    {                                                       \
        type item;                                          \
        spool_read(&rec->field, index, 1, &item);           \
        return item;                                        \
    }
REC_GETTER(rec_task_at, rec_task, tasks)
REC_GETTER(rec_edge_at, rec_edge, edges)
REC_GETTER(rec_member_at, rec_member, members)
REC_GETTER(rec_access_at, trace_access, accesses)
REC_GETTER(rec_datum_event_at, rec_datum_event, datum_events)
REC_GETTER(rec_name_at, rec_name, names)
REC_GETTER(rec_message_at, uint64_t, messages)
REC_GETTER(rec_moment_at, rec_moment, timeline)
#undef REC_GETTER

typedef char rec_text_buffer[HEDDLE_TRACE_MAX_TEXT + 1];

/* These give `buffer`. Text 0 is empty, and a datum with no name is called by its serial. */
const char *rec_text(recording *rec, uint64_t text, rec_text_buffer buffer);
const char *rec_datum_name(recording *rec, uint32_t source, uint64_t datum, rec_text_buffer buffer);

/* The size of all that a task uses; of a receive, the size of its message. */
uint64_t rec_task_bytes(recording *rec, const rec_task *task);

/* At one time, ends come first and starts last, so that neighbours on a track never overlap. */
int rec_moment_order(const void *left, const void *right);
void rec_add_start(spool *moments, enum moment_kind kind, uint64_t index, double start, double end);

static inline const char *rec_codelet(const recording *rec, const rec_task *task)
{
    return rec->codelets.texts.at[task->codelet];
}

#define REC_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
