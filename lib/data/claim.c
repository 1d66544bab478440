/* A task's hold on its data: exclusions, blocks, inputs, and the change of states that lets it run. */
#include "data/directory.h"

#define EACH_SLOT(slot, claim, modes)                                                    \
    for (hd_slot *slot = (claim)->slots; slot < (claim)->slots + (claim)->count; slot++) \
        if (slot->mode & (modes))

static void note_next_use(hd_datum *datum)
{
    hd_link *first = datum->future.first;
    datum->next_use = first ? hd_container(first, hd_future, link)->read_at : UINT64_MAX;
}

void hd_store_expect(hd_store *store, hd_claim *claim, heddle_job *job, uint64_t serial)
{
    hd_future *future = claim->futures;
    hd_store_lock(store);
    EACH_SLOT (slot, claim, HD_READ | HD_CHANGES) {
        hd_datum *datum = slot->as.datum;
        *future = (hd_future){.job = job, .read_at = slot->mode & HD_READ ? serial : UINT64_MAX};
        hd_list_append(&datum->future, &future->link);
        if (datum->future.first == &future++->link)
            note_next_use(datum);
    }
    hd_store_unlock(store);
}

static void forget_futures(hd_claim *claim)
{
    hd_future *future = claim->futures;
    EACH_SLOT (slot, claim, future ? HD_READ | HD_CHANGES : 0) {
        bool was_first = !future->link.previous;
        hd_list_remove(&slot->as.datum->future, &future++->link);
        if (was_first)
            note_next_use(slot->as.datum);
    }
    claim->futures = NULL;
}

/* Wakes one claim for each free datum, not all, which would cost the square of their number. A woken claim
 * that does not take the datum comes through here again, and so wakes the next. */
static void wake_excluded(hd_claim *claim, hd_list *woken)
{
    EACH_SLOT (slot, claim, claim->exclusive_modes) {
        hd_datum *datum = slot->as.datum;
        hd_link *next = datum->exclusive ? NULL : datum->excluded.first;
        if (next) {
            hd_list_remove(&datum->excluded, next);
            hd_list_append(woken, next);
        }
    }
}

static void hold(hd_store *store, hd_claim *claim)
{
    store->memories[claim->memory].users++;
    store->memories[claim->memory].used_at = store->memories[claim->memory].pool.age;
    EACH_SLOT (slot, claim, claim->exclusive_modes)
        slot->as.datum->exclusive = true;
    EACH_SLOT (slot, claim, HD_NEEDS_BLOCK) {
        hd_replica *replica = hd_slot_replica(slot, claim->memory);
        if (replica->memory != claim->memory) /* a reader that needs no claim may be looking at it */
            replica->memory = claim->memory;
        replica->pins++;
        replica->marked_for_eviction = false;
        if (claim->memory != HEDDLE_HOST && !(slot->mode & HD_SCRATCH))
            hd_track(store, slot->as.datum);
    }
}

static void let_go(hd_store *store, hd_claim *claim)
{
    store->memories[claim->memory].users--;
    EACH_SLOT (slot, claim, claim->exclusive_modes)
        slot->as.datum->exclusive = false;
    EACH_SLOT (slot, claim, HD_NEEDS_BLOCK) {
        hd_replica *replica = hd_slot_replica(slot, claim->memory);
        replica->pins--;
        if (slot->mode & HD_SCRATCH)
            hd_unplace(store, replica);
        else if (hd_unlikely(!slot->as.datum->usual && slot->as.datum->retired))
            hd_free_retired(store, slot->as.datum);
    }
}

static int obtain_all(hd_store *store, hd_claim *claim)
{
    hd_memory *memory = &store->memories[claim->memory];
    bool scarce = hd_store_scarce(store, claim->memory);
    EACH_SLOT (slot, claim, HD_NEEDS_BLOCK) {
        hd_replica *replica = hd_slot_replica(slot, claim->memory);
        int status = hd_is_placed(store, replica) ? 0 : hd_obtain(store, replica, 1);
        if (status)
            return status;
        if (scarce && replica->block.size) {
            hd_list_remove(&memory->residents, &replica->resident);
            hd_list_append(&memory->residents, &replica->resident);
        }
    }
    return 0;
}

/* A slot that names a slice again has no mode, and goes where the first does. */
static void place_repeats(hd_claim *claim)
{
    for (hd_slot *again = claim->slots; again < claim->slots + claim->count; again++) {
        if (again->mode || !hd_slot_is_access(again))
            continue;
        EACH_SLOT (slot, claim, HD_READ | HD_WRITE)
            if (slot->as.datum == again->as.datum)
                again->in_root = slot->in_root;
    }
}

static void choose_places(hd_store *store, hd_claim *claim)
{
    bool has_slices = false;
    EACH_SLOT (slot, claim, HD_READ | HD_WRITE) {
        hd_datum *datum = slot->as.datum;
        if (hd_likely(!datum->parent))
            continue;
        has_slices = true;
        slot->in_root =
            datum->bytes && (slot->needs_root || datum->home == claim->memory ||
                             (!slot->needs_own && hd_choose_root(store, datum, claim->memory, slot->mode)));
    }
    if (has_slices)
        place_repeats(claim);
}

static int reserve(hd_store *store, hd_claim *claim)
{
    hd_memory *memory = &store->memories[claim->memory];
    bool emptied = memory->tight, was_starved = memory->starved;
    int status = emptied ? hd_evict_all(store, memory) : 0;
    if (!status)
        choose_places(store, claim);
    /* Both may drop the lock, so this comes after them. */
    EACH_SLOT (slot, claim, status ? 0 : claim->exclusive_modes) {
        if (slot->as.datum->exclusive) {
            hd_list_append(&slot->as.datum->excluded, &claim->link);
            return HD_EXCLUDED;
        }
    }
    if (!status) {
        hold(store, claim);
        status = obtain_all(store, claim);
        if (status) {
            bool had_changed =
                store->has_changed; /* or a starved task's own scratch would wake it for ever */
            let_go(store, claim);
            store->has_changed = had_changed;
        }
    }
    /* Emptying waits for every other user, and one may be a parent that waits for this very task. */
    if (status == HEDDLE_NO_MEMORY && !emptied && !memory->users &&
        (memory->residents.first || memory->pool.held) && memory->info.capacity < SIZE_MAX) {
        /* The task's own replicas may be what keeps slabs of the wrong size alive. */
        memory->tight = true;
        return reserve(store, claim);
    }
    if (status != HD_WAIT) {
        store->has_changed |= was_starved; /* any other claim that waits for room must say so again */
        memory->tight = memory->starved = false;
    }
    if (!status) {
        claim->stage = HD_RESERVED;
        forget_futures(claim);
    }
    return status;
}

/* A writer waits for the copies of whatever it overlaps, and first has views that are no boxes go home. */
static int make_way(hd_store *store, hd_claim *claim, const hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    if (hd_likely(!hd_directory_of(datum)))
        return hd_load(datum->copies, relaxed) ? HD_WAIT : 0;
    hd_replica *to = hd_slot_replica(slot, claim->memory);
    if (datum->sole == to && !(slot->mode & HD_DROP))
        return 0;
    bool drops_all = slot->mode & HD_DROP && !datum->parent;
    int status = drops_all ? 0 : hd_send_views_home(store, datum, slot->in_root ? NULL : datum, claim);
    hd_datum *copying = hd_copying_overlap(datum);
    claim->awaited = copying && !status ? copying : datum;
    return status ? status : copying ? HD_WAIT : 0;
}

/* Gives 0 if the slot could be granted now. */
static int fetch(hd_store *store, hd_claim *claim, hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    hd_replica *own = &datum->replicas[claim->memory], *to = hd_slot_replica(slot, claim->memory);
    claim->awaited = datum;
    /* Beside unordered tasks, a writer on the host may have ended the tracking since the reservation. */
    if (claim->memory != HEDDLE_HOST)
        hd_track(store, datum);
    if (slot->mode & HD_UNORDERED && datum->writers &&
        (datum->writer_memory != claim->memory || (datum->parent && own->in_root != slot->in_root)))
        return HD_WAIT;
    if (slot->mode & HD_READ &&
        (!hd_replica_is(own, HD_VALID) || (datum->parent && own->in_root != slot->in_root))) {
        int status = hd_request(store, datum, to, claim);
        if (status)
            return status;
    }
    return slot->mode & HD_CHANGES ? make_way(store, claim, slot) : 0;
}

/* A request may drop the lock, so a claim is granted only after a pass in which none has. */
static int fetch_all(hd_store *store, hd_claim *claim, unsigned left_out)
{
    int result;
    unsigned lockings;
    hd_datum *awaited;
    do {
        result = 0;
        lockings = store->lockings;
        awaited = NULL;
        EACH_SLOT (slot, claim, HD_READ | HD_CHANGES) {
            bool is_left_out =
                left_out && slot < claim->slots + HD_PARCEL_SLOTS && left_out >> (slot - claim->slots) & 1;
            int status = is_left_out ? 0 : fetch(store, claim, slot);
            if (!status)
                continue;
            result = status;
            awaited = claim->awaited;
            if (status != HD_WAIT)
                break;
        }
    } while (!result && lockings != store->lockings);
    claim->awaited = awaited;
    return result;
}

/* A parcel is of use only if nothing else has to be waited for. */
static int fetch_with_parcel(hd_store *store, hd_claim *claim, hd_parcel *parcel)
{
    hd_parcel_choose(store, claim, parcel);
    unsigned lockings = store->lockings, slots = parcel->slots;
    int status = fetch_all(store, claim, slots);
    if (slots && !status && lockings == store->lockings) {
        hd_parcel_fill(store, claim, parcel);
        return 0;
    }
    hd_parcel_empty(store, parcel);
    return slots && (!status || status == HD_WAIT) ? fetch_all(store, claim, 0) : status;
}

static int grant_all(hd_store *store, hd_claim *claim)
{
    EACH_SLOT (slot, claim, HD_CHANGES) {
        int status = hd_prepare_change(store, claim, slot);
        if (status)
            return status;
    }
    EACH_SLOT (slot, claim, HD_READ | HD_CHANGES) {
        hd_datum *datum = slot->as.datum;
        if (claim->memory == datum->home) {
            datum->written_back = false;
            datum->wasted_write_backs = 0;
        }
        if (slot->mode & HD_CHANGES)
            hd_change(store, claim, slot);
    }
#ifdef HD_CHECK_INVARIANTS
    EACH_SLOT (slot, claim, HD_READ | HD_CHANGES)
        hd_check_replicas(store, slot->as.datum);
#endif
    claim->stage = HD_GRANTED;
    return 0;
}

static int verify_homes(hd_store *store, hd_claim *claim)
{
    char label[HD_LABEL_SIZE];
    EACH_SLOT (slot, claim, HD_READ | HD_CHANGES) {
        hd_datum *datum = slot->as.datum;
        hd_home_verify(store, datum);
        if (!datum->altered)
            continue;
        datum->altered = false;
        claim->awaited = datum;
        return heddle_fail(HEDDLE_FAILED,
                           "the program changed the home of %s while tasks had it: acquire it first, or call "
                           "heddle_wait()",
                           hd_store_label(store, datum, label));
    }
    return 0;
}

static int advance(hd_store *store, hd_claim *claim, hd_list *woken, hd_parcel *parcel)
{
    int status = 0;
    if (store->memories[claim->memory].lost)
        status = heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost", store->memories[claim->memory].info.name);
    else if (claim->stage == HD_UNCLAIMED && (status = reserve(store, claim)))
        wake_excluded(claim, woken);
    if (!status)
        status = parcel ? fetch_with_parcel(store, claim, parcel) : fetch_all(store, claim, 0);
    if (!status && hd_unlikely(store->watches_homes))
        status = verify_homes(store, claim);
    return status ? status : grant_all(store, claim);
}

int hd_store_claim(hd_store *store, hd_claim *claim, hd_list *woken, hd_parcel *parcel)
{
    for (;;) {
        hd_store_lock(store);
        int status = advance(store, claim, woken, parcel);
        if (status && parcel)
            hd_parcel_empty(store, parcel);
        bool copies_here = store->host_moves.first;
        hd_store_unlock(store);
        if (hd_likely(!copies_here))
            return status;
        hd_make_host_moves(store);
        if (status != HD_WAIT)
            return status;
    }
}

void hd_store_release(hd_store *store, hd_claim *claim, hd_list *woken)
{
    hd_store_lock(store);
    hd_memory *memory = &store->memories[claim->memory];
    forget_futures(claim);
    EACH_SLOT (slot, claim, claim->stage == HD_GRANTED ? HD_CHANGES : 0)
        hd_end_change(store, claim, slot);
    if (claim->stage != HD_UNCLAIMED) {
        let_go(store, claim);
        store->has_changed |= memory->starved;
    }
    EACH_SLOT (slot, claim, claim->stage == HD_GRANTED && !claim->keeps_blocks ? HD_DROP : 0)
        hd_free_stale_blocks(store, slot->as.datum);
    claim->stage = HD_UNCLAIMED;
    wake_excluded(claim, woken);
    hd_store_unlock(store);
}
