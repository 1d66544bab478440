/* What the store's files share. Unless it says otherwise, a function needs the store's lock. */
#ifndef HD_DATA_INTERNAL_H
#define HD_DATA_INTERNAL_H

#include "data/store.h"

#include <assert.h>

static inline size_t hd_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline void hd_store_lock(hd_store *store)
{
    hd_lock_take(&store->lock);
}

static inline void hd_store_unlock(hd_store *store)
{
    bool changed = store->has_changed;
    store->has_changed = false;
    hd_unlock(&store->lock);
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

/* store.c */

/* A valid replica other than `except`, the nearest to the host first; or NULL. */
hd_replica *hd_valid_replica(const hd_store *store, hd_datum *datum, const hd_replica *except);
void hd_make_stale(hd_store *store, hd_replica *replica);
void hd_unplace(hd_store *store, hd_replica *replica);
void hd_evict_clean(hd_store *store, hd_replica *replica); /* one that is not pinned, nor the only value */
void hd_check_replicas(const hd_store *store, hd_datum *datum);
/* Takes a block from a pool, which grows within its ceiling if need be. It may drop the lock meanwhile.
 * HD_WAIT means that the memory is full. */
int hd_take_block(hd_store *store, hd_memory *memory, size_t size, hd_block *block);
/* Returns an idle slab's memory, dropping the lock meanwhile. False if there is none. */
bool hd_shrink(hd_store *store, hd_memory *memory);
/* As hd_take_block(), for a pinned replica that may be placed already. */
int hd_place_if_room(hd_store *store, hd_replica *replica);

/* evict.c; all may drop the lock meanwhile */

/* Gives a pinned replica a block, evicting others. HD_WAIT if room is on its way or held by users beyond
 * the caller's `own_users`; HEDDLE_NO_MEMORY if neither. */
int hd_obtain(hd_store *store, hd_replica *replica, int own_users);
/* Evicts all that is not pinned. Gives 0 once it is gone. */
int hd_evict_all(hd_store *store, hd_memory *memory);

/* plan.c */

void hd_plan_copy(hd_store *store, hd_replica *from, hd_replica *to, bool demanded);
/* Keeps the first failure of a copy, with the calling thread's message. Call these two without the lock. */
void hd_fail_copy(hd_store *store, hd_replica *to, int status);
void hd_end_copy(hd_store *store, hd_replica *to, double start, double end);

/* request.c */

/* Plans the next copy that brings the value towards a placed, pinned, stale replica. It may drop the lock.
 * Gives 0 if a copy is under way or none is needed any more, and HD_WAIT if none can start yet. */
int hd_request(hd_store *store, hd_replica *to, bool demanded);
/* Takes the next planned copy of a lane, or one for a hint; or gives NULL. Call it without the lock. */
hd_replica *hd_next_copy(hd_store *store, hd_memory *memory, int lane, bool takes_hints);

/* copy.c */

static inline bool hd_is_host_home(const hd_replica *replica)
{
    return replica->memory == HEDDLE_HOST && replica->datum->home == HEDDLE_HOST;
}

/* Whether a parent or tile is being copied into the same bytes of a home. It has the same value, but two
 * devices must not write there at once, so the next copy waits for that one's end. */
bool hd_relative_arrives(const hd_replica *to);
void hd_count_arrival(const hd_replica *to, int change);
/* Reports a stored fault to the caller and clears it. */
int hd_take_fault(hd_store *store, int *fault);
hd_place hd_place_of(const hd_store *store, int memory, const heddle_view *view); /* needs no lock */
hd_copy hd_copy_between(hd_place from, hd_place to, const heddle_view *shape);    /* likewise */
/* The longest box of at most `most` bytes that starts `at` bytes into a copy, where an earlier one ended. */
hd_copy hd_copy_part(hd_copy whole, size_t at, size_t most);

/* checksum.c; these do nothing unless homes are watched */

void hd_home_verify(hd_store *store, hd_datum *datum);      /* sets `altered` */
void hd_home_will_change(hd_store *store, hd_datum *datum); /* by a task or a copy */
void hd_home_has_changed(hd_store *store, hd_datum *datum);

/* pinning.c; call without the lock */

/* Whether a task may be reading the same value at home, through a tile of the datum or through a parent. */
bool hd_may_be_read_meanwhile(hd_replica *host);
/* Whether a device can copy straight to and from a host replica. */
bool hd_copies_directly(hd_store *store, const hd_device *device, hd_replica *host);
void hd_unpin_all(hd_store *store);

#endif
