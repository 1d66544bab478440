/* A random program: its data, and the calls that it makes in order. It is plain data that depends only on a
 * seed, so any executor can run it and program_check() can judge the result. */
#ifndef RANDOM_PROGRAM_H
#define RANDOM_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "step.h"

/* With none of these, a program has only tasks that read, write and update dense arrays with a home. */
enum program_feature {
    WITH_TILES = 1 << 0,
    WITH_OBJECTS = 1 << 1,
    WITH_HOMELESS = 1 << 2, /* and discard */
    WITH_COMMUTE = 1 << 3,
    WITH_REDUCE = 1 << 4,
    WITH_SCRATCH = 1 << 5,
    WITH_UNORDERED = 1 << 6,
    WITH_ACQUIRES = 1 << 7,
    WITH_WAITS = 1 << 8,
    WITH_RENEWAL = 1 << 9, /* data is unregistered and registered again */
    WITH_PREFETCH = 1 << 10,
    WITH_CHILDREN = 1 << 11,
    WITH_DEFERRAL = 1 << 12,
    WITH_EDGES = 1 << 13, /* and priorities */
    WITH_BATCHES = 1 << 14,
    WITH_THREADS = 1 << 15,
    WITH_FAILURES = 1 << 16, /* and refusals */
    WITH_CANCELLING = 1 << 17,
    WITH_REPLAY = 1 << 18,  /* only without the two above */
    WITH_SCOPES = 1 << 19,  /* the groups of heddle_group_open(), which the program and bodies open */
    WITH_SHARING = 1 << 20, /* threads take turns on each other's data, and follow each other's tasks */
    WITH_EVENTS = 1 << 21,  /* and pauses */
    WITH_CORES = 1 << 22,
    WITH_TIME_LIMITS = 1 << 23,
    WITH_DETACHED = 1 << 24,
    WITH_HAND_BACK = 1 << 25, /* like the one above, only without failures and cancelling */
    WITH_TENSORS = 1 << 26,   /* of up to five dimensions, with strides in any order and direction */
    WITH_SLICES = 1 << 27,    /* and tasks that write what overlaps another of their arguments */
    WITH_RESIZING = 1 << 28,  /* this and the next only without failures and cancelling */
    WITH_INITIALISING = 1 << 29,
    WITH_EVERYTHING = (1 << 30) - 1
};

enum { NONE = -1, EVERY_THREAD = -1, MAX_THREADS = 3, MAX_SCOPES = 5 };

/* A device gets the image of the first two objects. Heddle can make more of the last two. */
enum data_kind { PLAIN_ARRAY, PACKED_OBJECT, MADE_OBJECT, COPIED_OBJECT, DATA_KINDS };

/* A registered array, or an object that holds one. One with no home has one in the model. */
typedef struct array {
    enum data_kind kind;
    bool homeless, is_tensor, resizable, initialised;
    int thread;    /* the one that uses it; if EVERY_THREAD, it is only read or only commuted on */
    bool commuted; /* which of those two */
    int dims;
    size_t extent[MAX_DIMS];    /* the largest, if it is resizable */
    ptrdiff_t stride[MAX_DIMS]; /* of its home, in elements */
    size_t lead, span;          /* elements of its home before its first, and in all, with the padding */
    size_t element_words;       /* an element is this many 32-bit words */
    size_t first_element;       /* of its home, in a numbering of all homes' elements */
    int piece;                  /* the piece that it is first registered as */
} array;

/* What a handle names: a whole array or a view of one. Each registration, cut and resizing makes new pieces.
 */
typedef struct piece {
    int array, parent;
    int dims;
    size_t extent[MAX_DIMS];
    ptrdiff_t origin[MAX_DIMS];              /* its first element, in its array's indices */
    ptrdiff_t step[MAX_DIMS][MAX_DIMS];      /* what each of its own indices adds to those */
    ptrdiff_t low[MAX_DIMS], high[MAX_DIMS]; /* the box around it, with both ends */
    bool is_box;
    size_t place[3];          /* of a tile, in its parent's grid */
    size_t first[MAX_DIMS];   /* of a slice, in its parent, */
    ptrdiff_t skip[MAX_DIMS]; /* and its steps there */
} piece;

enum op_kind {
    OP_TASK,
    OP_RESUME, /* the parent waits for its children so far, and takes another step */
    OP_ACQUIRE,
    OP_ACQUIRE_ASYNC,
    OP_BEGIN_REDUCTION, /* its use is USE_WRITE to restart, USE_UPDATE to accumulate */
    OP_DISCARD,
    OP_PREFETCH,
    OP_PARTITION,
    OP_SLICE,
    OP_SUBVIEW,
    OP_RENEW,  /* unregisters, takes a step on the home if there is one, and registers again */
    OP_REPLAY, /* of the region that its target, or else it, records; `salt` is the parameter */
    OP_WAIT,
    OP_WAIT_TASK,
    OP_CANCEL,
    OP_CANCEL_ALL,
    OP_HAND_BACK, /* waits, and takes a step on the homes */
    OP_EVENT,
    OP_SIGNAL, /* of its target */
    OP_PAUSE,
    OP_UNPAUSE
};

enum task_flavour {
    TASK_PLAIN,
    TASK_BATCHED,
    TASK_CAPTURABLE,
    TASK_STATUS, /* on a device it has a status word, and fails through that */
    TASK_SPECULATIVE,
    TASK_BLOCKING,
    TASK_ON_CPU, /* this and the rest have no device body */
    TASK_PROMPT,
    TASK_DEFERRED,
    TASK_PARENT,
    TASK_REFUSED, /* it has no body at all */
    TASK_FLAVOURS
};

typedef struct use {
    enum use_mode mode;
    int piece;
    int group; /* shared by the accesses that may be reordered with it, or NONE */
} use;

typedef struct op {
    enum op_kind kind;
    enum task_flavour flavour;
    int thread;
    int use_count;
    use uses[MAX_USES];
    unsigned salt;
    int priority;
    int target; /* an earlier task: the explicit predecessor, or the one waited for or cancelled; or NONE */
    int place;  /* picks a worker or memory, modulo their number; or NONE */
    bool fails;
    int leader;      /* the task whose values it passes: itself, unless it joins a batch or repeats another */
    int parent;      /* or NONE */
    int descendants; /* how many of the following ops its body or its replay makes */
    bool replayed;
    int scope;                   /* whose handle the program makes the call with */
    int least_cores, most_cores; /* or 0 */
    bool limited;  /* an acquire or a wait has a time limit, and a submission first tries not to block */
    bool detached; /* a body submits it, on the program's behalf */
    bool opens_scope, has_helper; /* a parent puts its children in a group; another thread submits them */
    size_t cut[3];
    int first_new_piece, new_pieces;
    int old_piece; /* which a task that has a new piece resizes to that */
} op;

typedef struct program {
    uint64_t seed;
    unsigned features;
    int threads;
    int scope_count, outer[MAX_SCOPES]; /* scope 0 is the runtime, and each other lies in an earlier one */
    int array_count, piece_count, op_count, group_count;
    array *arrays;
    piece *pieces;
    op *ops;
    size_t elements;
    size_t largest_task; /* the most bytes that one op needs in one memory, counting whole arrays */
} program;

/* About `length` ops with the given features, ending with a read of every piece that has a value. */
program *program_generate(uint64_t seed, unsigned features, int length);
void program_free(program *p);
void program_print(const program *p, FILE *to);

/* Words of an array's home, padding included, and their first values. */
size_t home_words(const array *of);
void home_fill(const program *p, int array_index, unsigned *home);

/* Where a piece lies in its array's home. */
step_use home_use(const program *p, use of);
/* An op's step, with its pieces in their homes. */
step home_step(const program *p, const op *of);

/* `flags` has an entry for each element of the program's homes. These count and set those of a piece, or
 * for an empty one that of its origin. */
size_t piece_elements(const piece *of);
size_t piece_flagged(const program *p, const bool *flags, int piece_index);
void piece_flag(const program *p, bool *flags, int piece_index, bool value);
/* Where a piece's element number `i` lies in its array's home. */
size_t element_place(const program *p, const piece *part, size_t i);

/* What an executor saw of one op. */
typedef struct outcome {
    int ends; /* how often it ended or returned */
    int status;
    bool has_digest; /* its step ran where the digest could be kept */
    unsigned digest;
    bool early;     /* it started before its explicit predecessor had taken its step */
    bool misplaced; /* it ran outside its group's workers, or on a number of cores that it did not ask for */
} outcome;

/* Runs the program in sequence and compares each op's outcome and, unless they are NULL, the final homes.
 * Where the rules allow several outcomes, as after cancelling, it follows the one that was seen. Returns
 * false with the first difference in `why`. */
bool program_check(const program *p, const outcome *seen, unsigned *const *homes, char *why, size_t room);

/* Zeroed memory. A test cannot go on without it, so this aborts on failure. */
void *must_allocate(size_t count, size_t size);

#endif
