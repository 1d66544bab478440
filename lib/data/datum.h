/* A datum, its replicas, and how a task names them. The store's lock guards what is not atomic or constant.
 */
#ifndef HD_DATUM_H
#define HD_DATUM_H

#include "base/pool.h"
#include "base/sync.h"
#include "data/shape.h"

typedef struct hd_datum hd_datum;

/* A writer changes states when it is enqueued. A copy is ordered against writers by the host: it starts
 * only while the datum has no writer, and a writer starts only while the datum has no copy. */
enum hd_replica_state { HD_STALE, HD_ARRIVING, HD_VALID };

/* A slice lies either in a block of its own or in its root's replica, as it does at home. Its state is of
 * the one that it used last, and may be HD_STALE needlessly; directory.h has what is exact. */
typedef struct hd_replica {
    hd_datum *datum;
    hd_block block; /* a home has none */
    _Atomic uint8_t state;
    bool placed;              /* it has a block, or needs none */
    bool in_root;             /* the state is of its datum's part of the root's replica */
    bool marked_for_eviction; /* it is among the next to be evicted */
    bool scratch;             /* it is private to a task, and has only its datum's shape */
    bool demanded, spoilt;    /* a task waits for the copies that are arriving; one of them has failed */
    int memory;
    int pins;                           /* tasks and copies that need the block */
    int arriving, leaving;              /* copies for it; copies from it that are to let it be evicted */
    int sending;                        /* all copies from it */
    int fault;                          /* why the latest copy into it failed, until a task has reported it */
    struct hd_replica *relay_to;        /* where its datum goes on to, once that has stopped on the host */
    uint64_t as_of;                     /* a slice's block has every part that was written up to this stamp */
    hd_link resident, wanted, finished; /* in its memory's lists */
} hd_replica;

enum { HD_HOLDER_BITS = 64 };

struct hd_datum {
    /* While it is false the host has the only value, so CPU tasks skip the store. It becomes true only for
     * a task or hint that no running writer conflicts with, and false only for a writer on the host. */
    atomic_bool tracked;
    atomic_bool failed; /* where there are slices, only a hint: see hd_store_is_failed() */
    bool usual;         /* an array that is flat and not resizable */
    bool padded;        /* such an array's home has gaps */
    int home;           /* a memory, or -1 */
    hd_replica *replicas;
    size_t bytes; /* as registered */
    const heddle_layout *layout;
    heddle_data handle;
    _Atomic uint64_t holders;    /* bit m % 64 is set if the replica in memory m may be valid */
    uint64_t next_use;           /* the serial of the first in `future` if that reads, or else UINT64_MAX */
    _Alignas(64) hd_shape shape; /* an object's has the address of its home or model */

    _Atomic(struct hd_directory *) directory; /* its root's, once that has slices; NULL if it is empty */
    hd_datum *parent;                         /* NULL unless it is a slice */
    size_t value_bytes;                       /* which a task may change */
    atomic_int copies;                        /* planned or in flight */
    int writers, writer_memory;
    bool has_faults;   /* one of its replicas may have a `fault` */
    bool exclusive;    /* a commuting task has it */
    bool written_back; /* early, and the host has not used it since */
    bool has_relays;   /* one of its replicas may have a `relay_to` */
    unsigned wasted_write_backs;
    hd_list excluded; /* the claims that wait for the exclusion */
    hd_list future;   /* the hd_future of each task that will use it, when memory is scarce */

    hd_datum *root;      /* itself, unless it is a slice */
    hd_box_entry *entry; /* for the directory's set of slices, */
    bool listed;         /* which it is in while a write could change its states */
    uint8_t idle_visits; /* by writes that found nothing to change */
    bool is_tile;
    hd_replica *sole;           /* the only holder of all its elements, since it wrote them there; or NULL */
    atomic_int written_in;      /* the memory of the last write to much of it, or -1 */
    size_t written_volume;      /* how many of its elements that was, less those of small writes since */
    struct hd_retired *retired; /* blocks of an earlier size that tasks may be using */

    char *name, *cause; /* the second says why it first failed; both are under the lock of names */
    size_t place[3];    /* of a tile, in its parent's grid */
    atomic_int numa_node;
    hd_link at_home;      /* in the list of its memory, if that is a device's */
    atomic_uint followed; /* 1 + the count of waits when the program last handed such a home over, or 0 */

    /* Check mode, for a home on the host. */
    uint64_t home_hash;
    bool hashed, altered; /* `home_hash` holds; it was found not to, and no task has said so */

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
    HD_ALONE = 1 << 7, /* with HD_ORDER: against its datum's own accesses, and not those that overlap it */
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
    uint8_t type; /* as submitted */
    uint8_t mode; /* merged into the first slot that names the datum; 0 in later ones and in values */
    /* Of an access in a memo: it lies between two of the run's writes, so the memo has its edges. */
    bool memoised : 1;
    bool needs_root : 1, needs_own : 1; /* a slice must lie in its root's replica; in a block of its own */
    bool in_root;                       /* where its claim has put it */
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
    if (slot->type == HEDDLE_ARG_SCRATCH)
        return slot->as.scratch;
    return &(slot->in_root ? slot->as.datum->root : slot->as.datum)->replicas[memory];
}

static inline struct hd_directory *hd_directory_of(const hd_datum *datum)
{
    return hd_load(((hd_datum *)datum)->directory, acquire);
}

/* False for a view that has only some elements of the box that it is ordered as. */
static inline bool hd_is_exact(const hd_datum *datum)
{
    return !datum->parent || !datum->bytes || datum->shape.form->exact;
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

#endif
