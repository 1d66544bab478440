/* Records what a run does in a streamed file. Times are seconds on the runtime's clock.
 *
 * Each thread writes through a numbered stream, so recording takes no lock in the common case: stream w
 * belongs to worker w, and any thread may use HD_TRACE_ANY, which locks. Calls may be made under the
 * runtime's locks. A write error is kept for hd_trace_close(). */
#ifndef HD_TRACE_H
#define HD_TRACE_H

#include "base/options.h"

typedef struct hd_trace hd_trace;
enum { HD_TRACE_ANY = -1 };

typedef struct hd_trace_machine {
    const char *policy;
    bool simulated;
    int worker_count, memory_count;
    const heddle_worker_info *const *workers;
    const heddle_memory_info *const *memories;
    double now; /* the runtime's clock, by which the traces of several processes are aligned */
} hd_trace_machine;

typedef struct hd_trace_submission {
    uint64_t task, parent; /* serials; the parent is 0 if there is none */
    const char *codelet, *label;
    bool internal;   /* the runtime's own, such as an acquire or the gathering of tiles */
    unsigned barred; /* a bit for each kind of worker that it has no body for, or is pinned away from */
    int priority;
    double time, flops;
} hd_trace_submission;

/* The stages that a task went through; the gaps between them are why it waited. A stage that it did not
 * need may be left at 0. */
typedef struct hd_trace_run {
    /* One cache line is for the thread that makes the task ready, */
    double ready;         /* its predecessors had ended, or it was committed early */
    double placed;        /* the policy had put it in a queue */
    double key, deciding; /* the seconds spent in `ready` and `early` */
    int queue;            /* the policy's choice */
    bool early;
    double taken;    /* a worker had taken it, and its commute exclusions were free */
    double reserved; /* it had its memory */
    double fetched;  /* its inputs had arrived */

    /* and one for the thread that runs it. */
    uint64_t task;
    int worker, lane; /* the worker is -1 if none ran it */
    int status;
    int batch;         /* how many tasks shared its launch */
    double start, end; /* the worker or lane was busy with it */
    double finished;   /* later than `end` if it was deferred or outlived by children; otherwise may be 0 */
    double predicted;  /* for its whole launch; 0 if there was no prediction */
} hd_trace_run;

/* A time for which a worker stood by for a task of several cores. */
typedef struct hd_trace_member {
    uint64_t task;
    int width, worker;
    double start, end;
} hd_trace_member;

typedef struct hd_trace_copy {
    uint64_t datum; /* its serial */
    int from, to;   /* memories */
    size_t bytes;
    bool demanded; /* a task waited for it, as against a prefetch or write-back */
    double start, end;
} hd_trace_copy;

/* Opens options->trace, which may only be new, empty or a trace. If that file is another runtime's, this one
 * takes a numbered name beside it. */
int hd_trace_open(hd_trace **trace, const hd_options *options, const hd_trace_machine *machine);
int hd_trace_close(hd_trace *trace); /* takes NULL */

/* The three calls that describe the graph are made one at a time, under the submission lock. A task's
 * accesses and edges follow its submission, before it can run. An edge's `bytes` is the size of the datum
 * read, or 0 for order alone. */
void hd_trace_submitted(hd_trace *trace, const hd_trace_submission *submission);
void hd_trace_accessed(hd_trace *trace, uint64_t datum, size_t bytes, bool reads, bool writes);
void hd_trace_edge(hd_trace *trace, uint64_t predecessor, size_t bytes);

void hd_trace_ran(hd_trace *trace, int stream, const hd_trace_run *run);
void hd_trace_stood_by(hd_trace *trace, int leader, const hd_trace_member *member); /* on its stream */
void hd_trace_copied(hd_trace *trace, const hd_trace_copy *copy);
void hd_trace_evicted(hd_trace *trace, double time, int memory, uint64_t datum, size_t bytes);
void hd_trace_memory_used(hd_trace *trace, double time, int memory, size_t bytes);
void hd_trace_named(hd_trace *trace, uint64_t datum, const char *name);
void hd_trace_energy(hd_trace *trace, int worker, double joules);

/* A full stream is written within the call that finds it so. A worker can forestall that between two tasks,
 * when nothing waits for it. */
bool hd_trace_nearly_full(const hd_trace *trace, int stream);
void hd_trace_try_to_write(hd_trace *trace, int stream);

#endif
