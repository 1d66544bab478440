/* A datum, its replicas, and how a task names them. The store's lock guards what is not atomic or constant.
 */
#ifndef HD_DATUM_H
#define HD_DATUM_H

#include "base/sync.h"
#include "data/pool.h"

#include <heddle.h>

typedef struct hd_datum hd_datum;

/* A writer changes states when it is enqueued. A copy is ordered against writers by the host: it starts
 * only while the datum has no writer, and a writer starts only while the datum has no copy. */
enum hd_replica_state { HD_STALE, HD_ARRIVING, HD_VALID };

typedef struct hd_replica {
    hd_datum *datum;
    hd_block block; /* a home has no slab */
    _Atomic uint8_t state;
    bool placed;              /* it has a block */
    bool leaving;             /* it is being written back, to be evicted */
    bool marked_for_eviction; /* it is among the next to be evicted */
    bool scratch;             /* it is private to a task, and has only its datum's shape */
    int memory;
    int pins;                           /* tasks and copies that need the block */
    int fault;                          /* why the latest copy into it failed, until a task has reported it */
    hd_link resident, wanted, finished; /* in its memory's lists */

    /* The copy into it, while it is arriving. */
    struct hd_replica *source;
    hd_link moving;
    int pieces, status; /* that are not over; its first failure. Both belong to the mover's thread. */
    double departure;
    bool demanded;
    bool relayed; /* it is one of two copies that go through the host for a task */
} hd_replica;

enum { HD_HOLDER_BITS = 64 };

struct hd_datum {
    /* While it is false the host has the only value, so CPU tasks skip the store. It becomes true only for
     * a task or hint that no running writer conflicts with, and false only for a writer on the host. */
    atomic_bool tracked;
    atomic_bool failed;
    int home; /* a memory, or -1 */
    hd_replica *replicas;
    size_t bytes;
    const heddle_layout *layout;
    heddle_data handle;
    _Atomic uint64_t holders; /* bit m % 64 is set if the replica in memory m may be valid */
    uint64_t next_use;        /* the serial of the first in `future` if that reads, or else UINT64_MAX */
    _Alignas(64) heddle_view shape; /* with the home's address and strides */

    atomic_int copies;  /* planned or in flight */
    int tiles_arriving; /* copies into the homes of its tiles, and of theirs */
    int writers, writer_memory;
    bool has_faults;   /* one of its replicas may have a `fault` */
    bool exclusive;    /* a commuting task has it */
    bool written_back; /* early, and the host has not used it since */
    unsigned wasted_write_backs;
    hd_list excluded; /* the claims that wait for the exclusion */
    hd_list future;   /* the hd_future of each task that will use it, when memory is scarce */

    hd_datum *parent;
    char *name, *cause;    /* the second says why it first failed; both are under the lock of names */
    size_t place[3];       /* of a tile, in its parent's grid */
    atomic_bool has_tiles; /* or has had them */
    atomic_int numa_node;
    hd_link at_home;      /* in the list of its memory, if that is a device's */
    atomic_uint followed; /* 1 + the count of waits when the program last handed such a home over, or 0 */

    /* Check mode, for a home on the host. */
    uint64_t home_hash;
    unsigned home_writes, writes_above; /* so far; and those of its ancestors, when it was hashed */
    bool hashed, altered;               /* `home_hash` holds; it was found not to, and no task has said so */

    /* Set at submission, to tell a finished result from one that will change again. */
    HD_APART _Atomic uint64_t last_writer; /* a task's serial, or 0 for a commuting group */
    atomic_int commuters;
    atomic_bool has_reader; /* after that writer */
};

enum hd_mode {
    HD_READ = 1 << 0,
    HD_WRITE = 1 << 1,
    HD_DROP = 1 << 2,      /* leaves no replica valid */
    HD_ORDER = 1 << 3,     /* is ordered as a writer, and does nothing to the data */
    HD_COMMUTE = 1 << 4,   /* with READ and WRITE */
    HD_UNORDERED = 1 << 5, /* likewise */
    HD_SCRATCH = 1 << 6,
    HD_NEEDS_BLOCK = HD_READ | HD_WRITE | HD_SCRATCH,
    HD_CHANGES = HD_WRITE | HD_DROP,
    HD_LOOSE = HD_UNORDERED | HD_SCRATCH /* makes no edges */
};

/* One numbered argument of a task. */
typedef struct hd_slot {
    union {
        hd_datum *datum;
        hd_replica *scratch; /* private to the task */
        int64_t integer;
        double real;
        void *pointer;
    } as;
    uint8_t type;  /* as submitted */
    uint8_t mode;  /* merged into the first slot that names the datum; 0 in later ones and in values */
    bool memoised; /* of an access in a memo: it lies between two of the run's writes, so the memo has its
                      edges */
    union {
        uint32_t bytes;     /* of a value that is copied */
        uint32_t parameter; /* of a scalar: one more than the number that replays know it by, or 0 */
        uint32_t checksum;  /* of a read, in check mode */
    };
} hd_slot;

static inline bool hd_slot_is_access(const hd_slot *slot)
{
    return slot->type < HEDDLE_ARG_INT;
}

static inline bool hd_slot_is_parameter(const hd_slot *slot)
{
    return slot->type >= HEDDLE_ARG_INT && slot->type <= HEDDLE_ARG_POINTER && slot->parameter;
}

static inline hd_datum *hd_slot_datum(const hd_slot *slot)
{
    return slot->type == HEDDLE_ARG_SCRATCH ? slot->as.scratch->datum : slot->as.datum;
}

static inline hd_replica *hd_slot_replica(const hd_slot *slot, int memory)
{
    return slot->type == HEDDLE_ARG_SCRATCH ? slot->as.scratch : &slot->as.datum->replicas[memory];
}

static inline bool hd_replica_is(hd_replica *replica, enum hd_replica_state state)
{
    return hd_load(replica->state, relaxed) == state;
}

/* The first memory from `start` on that has a valid replica, or `count`. */
static inline int hd_next_holder(const hd_datum *datum, int start, int count)
{
    uint64_t holders = hd_load(((hd_datum *)datum)->holders, relaxed);
    if (count <= HD_HOLDER_BITS)
        return start < count && holders >> start ? start + __builtin_ctzll(holders >> start) : count;
    while (start < count &&
           !(holders >> start % HD_HOLDER_BITS & 1 && hd_replica_is(&datum->replicas[start], HD_VALID)))
        start++;
    return start;
}

/* Whether a replica is valid or arriving. It mostly spares a look at the replica's own cache line. */
static inline bool hd_is_in(hd_datum *datum, int memory, int count)
{
    if (count <= HD_HOLDER_BITS && hd_load(datum->holders, relaxed) >> memory & 1)
        return true;
    return (count > HD_HOLDER_BITS || hd_load(datum->copies, relaxed)) &&
           !hd_replica_is(&datum->replicas[memory], HD_STALE);
}

/* Checks a shape, fills in strides of 0, and gives the bytes of its elements and of its span. */
int hd_shape_complete(heddle_view *shape, size_t *bytes, size_t *span);
/* The shape of the part of `parent` that starts at `first` and has `extents`, with the same strides. */
heddle_view hd_shape_part(const heddle_view *parent, const size_t first[3], const size_t extents[3]);
/* The same extents with no address and no padding. */
static inline heddle_view hd_shape_dense(const heddle_view *shape)
{
    return (heddle_view){.element_size = shape->element_size,
                         .rows = shape->rows,
                         .cols = shape->cols,
                         .layers = shape->layers,
                         .ld = shape->rows,
                         .plane = shape->rows * shape->cols,
                         .first_row = shape->first_row,
                         .first_col = shape->first_col,
                         .first_layer = shape->first_layer};
}
/* Copies between two host views of equal extents. */
void hd_shape_copy(const heddle_view *to, const heddle_view *from);

#endif
