/* Runs a random program on a runtime. */
#ifndef RANDOM_RUN_H
#define RANDOM_RUN_H

#include <heddle/policy.h>
#include <pthread.h>

#include "program.h"

/* How steps run on one sort of device. */
typedef struct backend {
    const char *name;
    int kind;
    /* Enqueues the call's step, which fails through the status word if it has one and is told to. */
    int (*enqueue)(heddle_call *call, bool with_status);
    void (*synchronise)(heddle_call *call);
    /* For the words of an object. */
    void *(*allocate)(const heddle_site *site, size_t bytes);
    void (*release)(void *words);
    int (*copy)(void *queue, bool inward, void *to, void *from, size_t bytes);
} backend;

extern const backend test_backend, opencl_backend, cuda_backend;
extern const heddle_policy placer;

/* The step of a call, with the first word or the buffer of each use. */
typedef struct call_step {
    step step;
    void *data[MAX_USES];
    bool fails;
} call_step;
call_step step_of(const heddle_call *call);

/* Takes a call's call_step on this thread, and returns HEDDLE_FAILED if it is meant to fail. */
int take_step_of(heddle_call *call, const void *made);

/* Runs the program, stops the runtime and checks the result as program_check() does. Where memory is `tight`,
 * a run may instead fail for want of it. */
bool program_run(const program *p, heddle_runtime *rt, const backend *devices, bool tight, char *why,
                 size_t room);

/* The rest is shared by the files that run a program. */

/* A user's kind of data: its words lie behind a pointer, or in a device's buffer. */
typedef struct object {
    size_t count, room;
    void *words;
    const backend *devices;
} object;
extern const heddle_layout object_layouts[]; /* by enum data_kind */

/* A handle of the runtime or a group. Worker w is in it if bit w % 64 is set. */
typedef struct scope {
    heddle_runtime *handle;
    uint64_t workers;
} scope;

/* What the callbacks and bodies of one op are given. */
typedef struct op_run {
    struct run *run;
    const op *op;
    outcome *seen;
    scope in; /* that the call is made in */
    int made; /* atomic: the call has returned */
    heddle_task task;
    heddle_region *region;
    int stepped; /* atomic */
    /* A deferred task's step is taken by a thread of its own. */
    call_step deferred_step;
    heddle_task deferred_task;
    pthread_t finisher;
    bool has_finisher;
} op_run;

typedef struct run {
    const program *p;
    heddle_runtime *rt;
    const backend *devices;
    heddle_codelet codelets[TASK_FLAVOURS];
    heddle_codelet reducers[2 * DATA_KINDS]; /* the identity and the combination of each kind */
    heddle_codelet carrier;                  /* submits a detached task */
    scope scopes[MAX_SCOPES];
    unsigned **homes;
    object *objects;
    heddle_data *handles; /* for each piece */
    op_run *ops;
    bool ran_short; /* atomic: some call or task was told of a lack of memory */
} run;

/* Opens a group on some of another's workers, with a core among them. */
int open_scope(scope outer, uint64_t seed, scope *opened);
bool has_worker(scope in, int worker);
/* One of its workers, and how many of them are cores. */
int worker_in(scope in, int place);
int cores_in(scope in);

/* The combination follows it. */
static inline const heddle_codelet *identity_of(const run *r, int piece_index)
{
    return &r->reducers[2 * (size_t)r->p->arrays[r->p->pieces[piece_index].array].kind];
}

void register_piece(run *r, int piece_index);
/* Makes the call of an op that cuts or slices. */
int make_pieces(run *r, const op *o);

void submit_task(op_run *task);
void make_codelets(run *r);
void run_op(op_run *o);
void record_end(int status, void *op_run_pointer);
/* Takes the step of an acquire. */
int take_acquired_step(op_run *o);

#endif
