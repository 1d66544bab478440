/* What the store's files share. Unless it says otherwise, a function needs the store's lock. */
#ifndef HD_DATA_INTERNAL_H
#define HD_DATA_INTERNAL_H

#include "data/store.h"

#include <assert.h>

/* One copy, from its planning to its end. */
typedef struct hd_move {
    hd_link link;    /* first, for hd_store_close() */
    hd_datum *datum; /* that it is made for, and counts in */
    hd_replica *from, *to;
    size_t bytes;
    bool whole;         /* it is of the datum's elements, or else of `box` */
    bool evicts;        /* `from` is to be evicted afterwards */
    bool demanded;      /* as of its planning */
    hd_box box;         /* where there are slices */
    uint64_t as_of;     /* that a slice's own block then has */
    const void *pinned; /* the range of heddle_pin() that it counts in, or NULL */

    /* These belong to the mover's thread. */
    hd_strided_copy copy;
    bool staged;
    int pieces, status; /* that are not over; its first failure */
    double departure;
} hd_move;

static inline hd_move *hd_move_of(hd_link *link)
{
    return link ? hd_container(link, hd_move, link) : NULL;
}

void hd_destroy_objects(hd_store *store, hd_list dead); /* without the lock */

static inline void hd_store_lock(hd_store *store)
{
    hd_lock_take(&store->lock);
    store->lockings++;
}

static inline void hd_store_unlock(hd_store *store)
{
    bool changed = store->has_changed;
    hd_list dead = store->dead_objects;
    store->has_changed = false;
    if (hd_unlikely(dead.first))
        store->dead_objects = (hd_list){0};
    hd_unlock(&store->lock);
    if (hd_unlikely(dead.first))
        hd_destroy_objects(store, dead);
    if (changed) {
        hd_add(store->epoch, 1, seq_cst); /* pairs with a worker's announcing that it will sleep */
        store->hooks.changed(store->hooks.runtime);
    }
}

static inline void hd_store_request(hd_store *store, hd_memory *memory)
{
    hd_set(memory->has_requests, true, relaxed);
    hd_bump(memory->requests_made, 1);
    store->has_changed = true;
}

/* With more than 64 memories a bit of `holders` stands for several, and so is never cleared. */
static inline void hd_set_state(const hd_store *store, hd_replica *replica, enum hd_replica_state state)
{
    uint64_t bit = (uint64_t)1 << (unsigned)replica->memory % HD_HOLDER_BITS,
             holders = hd_load(replica->datum->holders, relaxed);
    hd_set(replica->state, state, relaxed);
    if (!replica->scratch && (state == HD_VALID || store->memory_count <= HD_HOLDER_BITS))
        hd_set(replica->datum->holders, state == HD_VALID ? holders | bit : holders & ~bit, relaxed);
}

static inline void hd_make_stale(hd_store *store, hd_replica *replica)
{
    hd_memory *memory = &store->memories[replica->memory];
    hd_set_state(store, replica, HD_STALE);
    hd_list_forget(&memory->finished, &replica->finished);
    if (hd_list_has(&memory->residents, &replica->resident)) {
        hd_list_remove(&memory->residents, &replica->resident);
        hd_list_insert(&memory->residents, NULL, &replica->resident);
    }
}

/* A valid replica other than `except`, the nearest to the host first; or NULL. */
static inline hd_replica *hd_valid_replica(const hd_store *store, hd_datum *datum, const hd_replica *except)
{
    int count = store->memory_count, m = hd_next_holder(datum, 0, count);
    if (m < count && &datum->replicas[m] == except)
        m = hd_next_holder(datum, m + 1, count);
    return m < count ? &datum->replicas[m] : NULL;
}

static inline bool hd_is_home(const hd_replica *replica)
{
    return replica->memory == replica->datum->home && !replica->scratch;
}

/* Whether a replica is a user's object, and not its image. */
static inline bool hd_is_object(const hd_store *store, const hd_replica *replica)
{
    const heddle_layout *layout = replica->datum->layout;
    const hd_device *device = store->memories[replica->memory].device;
    return layout && (!device || (layout->copy && device->driver->queue_of));
}

static inline size_t hd_size_needed(const hd_replica *replica)
{
    return replica->scratch ? replica->datum->bytes : replica->datum->value_bytes;
}

/* Whether it has a block that its datum's value fits. An object resizes itself. */
static inline bool hd_is_placed(const hd_store *store, const hd_replica *replica)
{
    return replica->placed && (hd_is_home(replica) || replica->block.size == hd_size_needed(replica) ||
                               hd_is_object(store, replica));
}

/* Reports a stored fault to the caller and clears it. */
static inline int hd_take_fault(hd_store *store, int *fault)
{
    int status = heddle_fail(*fault, "%s", store->fault_text);
    *fault = 0;
    return status;
}

/* objects.c */

/* Has the layout make one, dropping the lock meanwhile. */
int hd_create_object(hd_store *store, const hd_replica *replica, size_t size, hd_block *block);
int hd_back_object(hd_store *store, const hd_replica *replica); /* a hollow one; without the lock */
void hd_doom_object(hd_store *store, hd_memory *memory, hd_block *block);
void *hd_object_in(const hd_replica *replica);
/* Takes the size of an object's value from a replica that has it and is not being written. */
void hd_measure_object(hd_store *store, hd_replica *replica);
/* These two need no lock. The first fails if an object's image would not have the size that is expected. */
int hd_check_object(hd_store *store, const hd_replica *replica);
int hd_copy_object(hd_store *store, const hd_move *move, hd_device *device, int lane);

/* From here on the value may leave the host. */
static inline void hd_track(hd_store *store, hd_datum *datum)
{
    if (hd_load(datum->tracked, relaxed))
        return;
    if (hd_unlikely(datum->layout))
        hd_measure_object(store, &datum->replicas[HEDDLE_HOST]);
    hd_set(datum->tracked, true, relaxed);
}

/* blocks.c */

void hd_unplace(hd_store *store, hd_replica *replica);
void hd_evict_clean(hd_store *store, hd_replica *replica); /* one that is not pinned, nor the only value */
/* Takes a block from a pool, which grows within its ceiling if need be. It may drop the lock meanwhile.
 * HD_WAIT means that the memory is full. */
int hd_take_block(hd_store *store, hd_memory *memory, size_t size, hd_block *block);
/* Returns a slab that has been idle for that long, dropping the lock meanwhile. False if there is none. */
bool hd_shrink(hd_store *store, hd_memory *memory, unsigned age);
/* As hd_take_block(), for a pinned replica that may be placed already. */
int hd_place_if_room(hd_store *store, hd_replica *replica);
/* The same, but it goes past the memory's capacity if the driver allows. */
int hd_place_anyway(hd_store *store, hd_replica *replica);
/* Frees a datum's blocks of earlier sizes that nothing uses any more. */
void hd_free_retired(hd_store *store, hd_datum *datum);

/* evict.c; all may drop the lock meanwhile */

/* Gives a pinned replica a block, evicting others. HD_WAIT if room is on its way or held by users beyond
 * the caller's `own_users`; HEDDLE_NO_MEMORY if neither. */
int hd_obtain(hd_store *store, hd_replica *replica, int own_users);
/* Evicts all that is not pinned. Gives 0 once it is gone. */
int hd_evict_all(hd_store *store, hd_memory *memory);

/* plan.c */

/* NULL if host memory is short. It is of the whole datum until the caller says otherwise. */
hd_move *hd_new_move(hd_store *store, hd_datum *datum, hd_replica *from, hd_replica *to, bool demanded);
void hd_drop_move(hd_store *store, hd_move *move);
void hd_plan_move(hd_store *store, hd_move *move);
/* Keeps the first failure of a copy, with the calling thread's message. Call it without the lock. */
void hd_fail_move(hd_store *store, hd_move *move, int status);

/* views.c; no lock needed */
void hd_describe_copy(const hd_store *store, hd_move *move); /* in its `copy` */

/* request.c */

/* Whether a slice is to lie in its root's replica in a memory. It may drop the lock. */
bool hd_choose_root(hd_store *store, hd_datum *datum, int memory, unsigned mode);
/* Plans the next copies that bring a datum towards a placed, pinned replica. It may drop the lock. Gives 0 if
 * it is there or has no value, and otherwise HD_WAIT, HD_TOO_EARLY or an error. A hint has no claim. */
int hd_request(hd_store *store, hd_datum *datum, hd_replica *to, const hd_claim *claim);
/* Sends a value on from its stop on the host at once, or a task that waits for room there could evict it. */
void hd_relay(hd_store *store, hd_datum *datum);
/* Plans a copy that no task waits for yet, if it can be made now. It may drop the lock. */
void hd_speculate(hd_store *store, hd_datum *datum, int index);
/* Takes the next planned copy of a lane, or one for a hint; or gives NULL. Call it without the lock. */
hd_move *hd_next_move(hd_store *store, hd_memory *memory, int lane, bool takes_hints);

/* parcel.c */

/* Finds the slots of a reserved claim that can come in a parcel, and room for them. It may drop the lock. */
void hd_parcel_choose(hd_store *store, const hd_claim *claim, hd_parcel *parcel);
void hd_parcel_fill(hd_store *store, const hd_claim *claim, const hd_parcel *parcel);
void hd_parcel_empty(hd_store *store, hd_parcel *parcel);

/* arrive.c; call all but the first without the lock */

void hd_count_copy(hd_store *store, const hd_trace_copy *copy);
void hd_end_move(hd_store *store, hd_move *move, double start, double end);
/* Makes the planned copies that stay on the host. */
void hd_make_host_moves(hd_store *store);

/* change.c */

/* Does what may fail of making a slot's replica the only one with the value, or of dropping the value. */
int hd_prepare_change(hd_store *store, const hd_claim *claim, const hd_slot *slot);
void hd_change(hd_store *store, const hd_claim *claim, const hd_slot *slot);
void hd_end_change(hd_store *store, const hd_claim *claim, const hd_slot *slot);
void hd_free_stale_blocks(hd_store *store, hd_datum *datum);
void hd_check_replicas(const hd_store *store, hd_datum *datum);

/* failed.c */

void hd_mark_failed(hd_store *store, hd_datum *datum,
                    const hd_box *box); /* the box is for one with a directory */

/* checksum.c; these do nothing unless homes are watched */

void hd_home_verify(hd_store *store, hd_datum *datum);      /* sets `altered` */
void hd_home_will_change(hd_store *store, hd_datum *datum); /* by a task or a copy */
void hd_home_has_changed(hd_store *store, hd_datum *datum);

/* pinning.c */

/* Whether a device can copy straight to and from a host replica. Call it without the lock. */
bool hd_copies_directly(hd_store *store, const hd_device *device, hd_move *move, const hd_replica *host);
void hd_end_pinned_move(hd_store *store, const hd_move *move);
void hd_unpin_all(hd_store *store);

#endif
