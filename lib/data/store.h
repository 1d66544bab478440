/* Keeps replicas coherent across memories. Nothing here blocks on a device: a call that cannot finish gives
 * HD_WAIT, and the runtime calls again once `epoch` has changed. */
#ifndef HD_STORE_H
#define HD_STORE_H

#include "base/error.h"
#include "data/datum.h"
#include "data/staging.h"
#include "machine/machine.h"
#include "model/model.h"
#include "trace/trace.h"

#include <heddle/policy.h>

enum {
    HD_WAIT = -10,     /* for copies, or for room */
    HD_EXCLUDED = -11, /* the store keeps the claim, and a later release hands it back */
    HD_TOO_EARLY = -12 /* it needs a copy of what its unfinished predecessors write */
};

enum { HD_COPY_LANES = HD_LANE_COMPUTE, HD_LABEL_SIZE = 160, HD_CAUSE_SIZE = 512 };

typedef struct hd_copy_lane {
    hd_list planned; /* under the lock */

    /* The rest belongs to the mover's thread. */
    struct hd_move *cutting; /* the copy that has more pieces to come, or NULL */
    size_t cut_bytes;        /* of that copy */
    hd_list flying,
        on_host;          /* the pieces that the driver has; those whose buffer is being filled or emptied */
    size_t pieces, bytes; /* in both */
    size_t staged_bytes;  /* of those that have a buffer */
    double last_arrival;
} hd_copy_lane;

typedef struct hd_memory {
    heddle_memory_info info;
    hd_device *device; /* NULL for the host's */
    int mover;         /* the worker that issues its copies */
    hd_pool pool;
    _Atomic size_t ceiling; /* the capacity, or less while the driver refuses more */
    hd_list residents;      /* replicas with a block of the pool; the stale and least used come first */
    size_t resident_count;
    hd_list homes;    /* the data whose home is here, unless it is the host's */
    hd_list wanted;   /* replicas to prefetch */
    hd_list finished; /* replicas to write home while the link is idle */
    hd_copy_lane lanes[HD_COPY_LANES];
    hd_list spare_pieces;     /* the mover's; each is an allocation that starts with its link */
    bool owes_host_moves;     /* the mover's too: its hints have planned some */
    double pumped_at;         /* the mover's too; it is kept only while copies are staged */
    atomic_bool has_requests; /* one of those lists may hold something */
    atomic_uint requests_made;
    int users;        /* claims and copies that hold pins here, and so will give room back */
    unsigned used_at; /* its pool's age at the latest claim */
    size_t leaving_bytes;
    size_t sending_bytes; /* of the copies from it, planned or in flight */
    bool starved;         /* a claim waits for room */
    bool tight;           /* everything was evicted for one task, which now gets slabs of a single block */
    bool lost;
    int fault; /* why a write-back from here failed, until a task has reported it */
    _Atomic size_t arriving_bytes;
    _Atomic uint64_t bytes_received, copies_received, evictions, allocations;
} hd_memory;

/* Tells eviction when a task will use a datum. */
typedef struct hd_future {
    hd_link link;
    heddle_job *job;  /* NULL for the runtime's own tasks */
    uint64_t read_at; /* its serial, or UINT64_MAX if it only overwrites */
} hd_future;

enum hd_claim_stage { HD_UNCLAIMED, HD_RESERVED, HD_GRANTED };

/* A task's hold on its data in one memory. */
typedef struct hd_claim {
    hd_link link; /* the store's while it is excluded; otherwise the runtime's */
    hd_slot *slots;
    hd_future *futures; /* one for each slot that reads or changes its datum, or NULL */
    hd_datum *awaited;  /* a retry is pointless while this has copies; or its copy failed */
    uint64_t serial;
    uint32_t count;
    int memory;
    uint8_t stage;
    bool early;        /* its task's predecessors may still be running in this memory */
    bool keeps_blocks; /* of what it drops: a parent may be using one without a pin, or a graph its address */
    uint8_t exclusive_modes; /* slots with one of these modes take their datum's exclusion */
} hd_claim;

enum { HD_PARCEL_BYTES = 16 << 10, HD_PARCEL_SLOTS = 8 }; /* the most of one datum; the slots that count */

/* The values of a task's small outputs, which cross the link on its own lane. */
typedef struct hd_parcel {
    hd_block buffer; /* pinned */
    unsigned slots;  /* a bit for each that is in it */
} hd_parcel;

typedef struct hd_store_hooks {
    void *runtime;
    void (*changed)(void *runtime); /* the epoch changed; called with no lock held */
    /* Optional. `choosing` takes and drops whatever lock `victim` needs, which comes before the store's. */
    void (*choosing)(void *runtime, bool begin);
    size_t (*victim)(void *runtime, int memory, const heddle_use *candidates, size_t count);
} hd_store_hooks;

typedef struct hd_store {
    const hd_machine *machine; /* for its links */

    hd_memory *memories;
    int memory_count;
    int disk;                     /* the memory that the host spills to, or -1 */
    bool hollow;                  /* a simulation with no bodies: nothing is allocated or touched */
    hd_device *pinner;            /* the first device that wants pinned memory */
    bool watches_homes;           /* check mode: it notices a home that changes behind its back */
    bool lends_homes;             /* tasks can leave a home out of date, or it is watched */
    atomic_bool has_had_failures; /* some value was marked failed; until then no task need look */
    hd_store_hooks hooks;
    const hd_topology *topology;
    const hd_clock *clock;
    hd_models *models;
    hd_trace *trace;

    HD_APART _Atomic size_t registered_bytes;
    _Atomic size_t least_ceiling;
    atomic_bool throttled; /* the window holds back submissions, so a last writer may not be the last */
    HD_APART hd_staging_queue staging_queue;
    HD_APART atomic_uint epoch;
    HD_APART hd_lock lock;
    unsigned lockings; /* so far, by which a function can tell whether the lock was dropped */
    bool has_changed, closing;
    hd_list host_moves, spare_moves; /* planned between two blocks of the host; not in use */
    hd_list dead_objects;            /* for whoever drops the lock to destroy */
    hd_memory staging; /* pinned buffers for copies that cannot use their host replica directly */
    HD_ARRAY(struct hd_pinned_range) pinned; /* what the program gave to heddle_pin() */
    char fault_text[HD_MESSAGE_SIZE / 4];
    hd_lock names_lock;
} hd_store;

/* The caller sets `hollow`, `watches_homes`, `hooks`, `models` and `trace` first. */
int hd_store_open(hd_store *store, const hd_machine *machine);
/* Stops prefetching and writing back, and gives whether the last copy is over. */
bool hd_store_wind_down(hd_store *store);
void hd_store_close(hd_store *store); /* once all data are removed */

/* Starts a datum whose handle, shape, layout, parent, home and room for replicas are set. It takes over the
 * form. Only a slice can fail, and must then be removed all the same. */
int hd_store_add(hd_store *store, hd_datum *datum);
/* Before a root's first slice that has elements. One thread at a time may call it for a root. */
int hd_store_open_directory(hd_store *store, hd_datum *root);
/* Ends one that no task uses and that has no copies; a root after its slices. */
void hd_store_remove(hd_store *store, hd_datum *datum);
/* Around a datum that has a directory. */
const hd_box *hd_box_of(const hd_datum *datum);
bool hd_data_overlap(const hd_datum *a, const hd_datum *b);
bool hd_store_holds(hd_store *store, hd_datum *datum, int memory);
int hd_store_name(hd_store *store, hd_datum *datum, const char *name);
const char *hd_store_label(hd_store *store, const hd_datum *datum, char label[HD_LABEL_SIZE]);

/* Keeps why a datum is about to be marked failed, unless it is already. NULL forgets the cause. */
void hd_store_set_cause(hd_store *store, hd_datum *datum, const char *cause);
const char *hd_store_cause(hd_store *store, const hd_datum *datum, char cause[HD_CAUSE_SIZE]); /* or empty */
/* Gives HEDDLE_SKIPPED, with a message that names the datum and the cause. */
int hd_store_explain_failed(hd_store *store, const hd_datum *datum);
/* A failure marks elements, and so shows in whatever overlaps them. */
void hd_store_fail(hd_store *store, hd_datum *datum);
void hd_store_heal(hd_store *store, hd_datum *datum);
bool hd_store_is_failed(hd_store *store, const hd_datum *datum);

int hd_store_pin(hd_store *store, void *memory, size_t bytes);
/* Gives HD_WAIT while copies are using it. */
int hd_store_unpin(hd_store *store, void *memory);
uint64_t hd_store_count(hd_store *store, enum heddle_counter counter, int index);

/* Puts real memory or objects behind a task's replicas in a hollow store, since the program is to see them.
 */
int hd_store_back(hd_store *store, const hd_slot *slots, size_t count, int memory);

/* Where a datum lies in a replica: its own, its root's, or scratch. */
heddle_tensor hd_store_tensor(const hd_store *store, const hd_datum *datum, const hd_replica *replica);
/* What a body sees of a slot. For an array that is not flat, a view has only the address. */
heddle_tensor hd_slot_tensor(const hd_store *store, const hd_slot *slot, int memory);
heddle_view hd_unusual_view(const hd_store *store, const hd_slot *slot, int memory);

/* A batch body asks for thousands of these, so it is built in place. */
static inline heddle_view hd_slot_view(const hd_store *store, const hd_slot *slot, int memory)
{
    const hd_datum *datum = hd_slot_datum(slot);
    if (hd_likely(datum->usual && datum->home == memory && slot->type != HEDDLE_ARG_SCRATCH))
        return datum->shape.view;
    if (hd_unlikely(!datum->usual || slot->in_root))
        return hd_unusual_view(store, slot, memory);
    const hd_device *device = store->memories[memory].device;
    const hd_block *block = &hd_slot_replica(slot, memory)->block;
    const heddle_view *shape = &datum->shape.view;
    bool opaque = device && device->opaque_buffers;
    return (heddle_view){opaque || !block->buffer ? NULL : (char *)block->buffer + block->offset,
                         opaque ? block->buffer : NULL,
                         opaque ? block->offset : 0,
                         shape->element_size,
                         shape->rows,
                         shape->cols,
                         shape->layers,
                         shape->rows,
                         shape->rows * shape->cols,
                         shape->first_row,
                         shape->first_col,
                         shape->first_layer,
                         {0, 0, 0, 0}};
}

static inline bool hd_can_hold_data(const hd_store *store, int memory)
{
    return memory >= 0 && memory < store->memory_count && memory != store->disk;
}

/* Whether a copy needs no stop on the host. */
static inline bool hd_store_reaches(const hd_store *store, int to, int from)
{
    return hd_reaches(store->machine, to, from);
}

static inline bool hd_store_scarce(hd_store *store, int memory)
{
    return hd_load(store->registered_bytes, relaxed) > hd_load(store->memories[memory].ceiling, relaxed);
}

static inline bool hd_store_needs_futures(hd_store *store)
{
    return hd_load(store->registered_bytes, relaxed) > hd_load(store->least_ceiling, relaxed);
}

/* Announces a submitted task's futures. */
void hd_store_expect(hd_store *store, hd_claim *claim, heddle_job *job, uint64_t serial);

/* Moves a claim towards HD_GRANTED: it takes its exclusions and blocks together or not at all, then waits
 * for its inputs. Gives 0, HD_WAIT, HD_EXCLUDED, HD_TOO_EARLY or an error.
 * Claims that may now get their exclusions are added to `woken`. If `parcel` is not NULL, a claim that is
 * granted may leave inputs in it, for the caller to send. */
int hd_store_claim(hd_store *store, hd_claim *claim, hd_list *woken, hd_parcel *parcel);
/* Gives back what a claim holds, at any stage. */
void hd_store_release(hd_store *store, hd_claim *claim, hd_list *woken);

bool hd_suits_parcel(const hd_store *store, const hd_slot *slot, int memory);
int hd_parcel_send_in(hd_store *store, const hd_claim *claim, const hd_parcel *parcel, int lane);
/* Copies a granted claim's small outputs into an empty parcel, behind its work. It may leave it empty. */
void hd_parcel_send_out(hd_store *store, const hd_claim *claim, hd_parcel *parcel, int lane);
/* Once that has arrived and the claim is released, gives the host those that have no later writer. */
void hd_parcel_deliver(hd_store *store, const hd_claim *claim, const hd_parcel *parcel);
void hd_parcel_free(hd_store *store, hd_parcel *parcel);

/* Has every claim that waits try again. */
void hd_store_retry_claims(hd_store *store);

/* Hints that a datum will be read in a memory. No untracked writer of it may be running. */
void hd_store_want(hd_store *store, hd_datum *datum, int index);

/* Issues and completes the copies of a memory, on its mover's thread. Gives whether anything happened.
 * It may leave work in `staging_queue`, which the caller must get done. */
bool hd_store_pump(hd_store *store, int index);
/* Whether staged copies would soon stand still without it. For a mover that is busy with other work. */
bool hd_store_pump_is_due(const hd_store *store, int index);

static inline bool hd_lane_is_copying(const hd_copy_lane *lane)
{
    return lane->pieces || lane->cutting;
}

static inline bool hd_store_copying(const hd_memory *memory)
{
    return hd_lane_is_copying(&memory->lanes[HD_LANE_IN]) || hd_lane_is_copying(&memory->lanes[HD_LANE_OUT]);
}

/* Gives new extents to a granted claim's resizable array. On a device, what it keeps is copied on `lane`. */
int hd_store_resize(hd_store *store, const hd_slot *slot, int memory, const size_t *extent, int lane);

/* Gives back memory that has been idle for a second, if it is called this often. */
#define HD_TRIM_SECONDS 0.25
void hd_store_trim(hd_store *store);

/* Fails each datum whose home or only value was in a memory, and stops using that memory. Gives one, or NULL.
 */
hd_datum *hd_store_lose(hd_store *store, int index);

/* Check mode: a home is lent, and holds its datum's value if that is `current`. */
void hd_store_watch_home(hd_store *store, hd_datum *datum, bool current);
/* Notes a change to a watched home now, for the next claim on the datum to report. */
void hd_store_verify_home(hd_store *store, hd_datum *datum);

/* A hash of a datum in a pinned replica. For a device's, call on its mover's thread with its lanes drained.
 */
int hd_store_checksum(hd_store *store, const hd_datum *datum, const hd_replica *replica, uint64_t *sum);

#endif
