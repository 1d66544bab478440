/* A task's hold on its data: exclusions, blocks, inputs, and the change of states that lets it run. */
#include "data/internal.h"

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
    EACH_SLOT (slot, claim, claim->exclusive_modes)
        slot->as.datum->exclusive = true;
    EACH_SLOT (slot, claim, HD_NEEDS_BLOCK) {
        hd_replica *replica = hd_slot_replica(slot, claim->memory);
        if (replica->memory != claim->memory) /* a reader that needs no claim may be looking at it */
            replica->memory = claim->memory;
        replica->pins++;
        replica->marked_for_eviction = false;
        if (claim->memory != HEDDLE_HOST && !(slot->mode & HD_SCRATCH) &&
            !hd_load(replica->datum->tracked, relaxed))
            hd_set(replica->datum->tracked, true, relaxed);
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
    }
}

static int obtain_all(hd_store *store, hd_claim *claim)
{
    hd_memory *memory = &store->memories[claim->memory];
    bool scarce = hd_store_scarce(store, claim->memory);
    EACH_SLOT (slot, claim, HD_NEEDS_BLOCK) {
        hd_replica *replica = hd_slot_replica(slot, claim->memory);
        int status = replica->placed ? 0 : hd_obtain(store, replica, 1);
        if (status)
            return status;
        if (scarce && replica->block.slab) {
            hd_list_remove(&memory->residents, &replica->resident);
            hd_list_append(&memory->residents, &replica->resident);
        }
    }
    return 0;
}

static int reserve(hd_store *store, hd_claim *claim)
{
    hd_memory *memory = &store->memories[claim->memory];
    bool emptied = memory->tight, was_starved = memory->starved;
    int status = emptied ? hd_evict_all(store, memory) : 0;
    /* Evicting may drop the lock, so this comes after it. */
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
    if (status == HEDDLE_NO_MEMORY && !emptied && !memory->users && memory->residents.first &&
        memory->info.capacity < SIZE_MAX) {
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

/* Gives 0 if the slot could be granted now. */
static int fetch(hd_store *store, hd_claim *claim, hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    hd_replica *replica = &datum->replicas[claim->memory];
    if (slot->mode & HD_UNORDERED && datum->writers && datum->writer_memory != claim->memory)
        return HD_WAIT;
    if (slot->mode & HD_READ && !hd_replica_is(replica, HD_VALID)) {
        /* With no value anywhere there is nothing to wait for: the datum is failed or discarded. */
        bool exists = hd_valid_replica(store, datum, NULL);
        int status = exists ? hd_request(store, replica, true) : 0;
        if (status)
            return status;
        if (exists && !hd_load(datum->copies, relaxed))
            store->has_changed = true; /* things changed while the lock was dropped, so come back at once */
        if (exists)
            return HD_WAIT;
    }
    return slot->mode & HD_CHANGES && hd_load(datum->copies, relaxed) ? HD_WAIT : 0;
}

static int fetch_all(hd_store *store, hd_claim *claim)
{
    int result = 0;
    claim->awaited = NULL;
    EACH_SLOT (slot, claim, HD_READ | HD_CHANGES) {
        int status = fetch(store, claim, slot);
        if (!status)
            continue;
        result = status;
        claim->awaited = slot->as.datum;
        if (status != HD_WAIT)
            break;
    }
    return result;
}

static void change(hd_store *store, hd_datum *datum, int memory, unsigned mode)
{
    if (hd_unlikely(store->watches_homes) && (memory == HEDDLE_HOST || mode & HD_DROP))
        hd_home_will_change(store, datum);
    /* An untracked datum's home counts as valid even when its value is forgotten. */
    if (mode & HD_DROP && datum->home != HEDDLE_HOST)
        hd_set(datum->tracked, true, relaxed);
    bool keeps_host = !hd_load(datum->tracked, relaxed);
    int count = store->memory_count, kept = (mode & HD_CHANGES) == HD_WRITE ? memory : -1;
    for (int m = -1; !keeps_host && (m = hd_next_holder(datum, m + 1, count)) < count;)
        if (m != kept)
            hd_make_stale(store, &datum->replicas[m]);
    if (kept >= 0)
        hd_set_state(store, &datum->replicas[kept], HD_VALID);
    for (int m = 0; datum->has_faults && m < count; m++)
        datum->replicas[m].fault = 0;
    datum->has_faults = false;
    datum->writers++;
    datum->writer_memory = memory;
    datum->wasted_write_backs += datum->written_back;
    datum->written_back = false;
    bool stays = store->disk < 0 || datum->home == HEDDLE_HOST;
    if (memory == HEDDLE_HOST && (mode & (HD_WRITE | HD_UNORDERED)) == HD_WRITE && stays)
        hd_set(datum->tracked, false, release);
}

static void grant_all(hd_store *store, hd_claim *claim)
{
    EACH_SLOT (slot, claim, HD_READ | HD_CHANGES) {
        hd_datum *datum = slot->as.datum;
        if (claim->memory == datum->home) {
            datum->written_back = false;
            datum->wasted_write_backs = 0;
        }
        if (slot->mode & HD_CHANGES)
            change(store, datum, claim->memory, slot->mode);
#ifdef HD_CHECK_INVARIANTS
        hd_check_replicas(store, datum);
#endif
    }
    claim->stage = HD_GRANTED;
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

int hd_store_claim(hd_store *store, hd_claim *claim, hd_list *woken)
{
    hd_store_lock(store);
    int status = 0;
    if (store->memories[claim->memory].lost)
        status = heddle_fail(HEDDLE_DEVICE_FAULT, "%s was lost", store->memories[claim->memory].info.name);
    else if (claim->stage == HD_UNCLAIMED && (status = reserve(store, claim)))
        wake_excluded(claim, woken);
    if (!status)
        status = fetch_all(store, claim);
    if (!status && hd_unlikely(store->watches_homes))
        status = verify_homes(store, claim);
    if (!status)
        grant_all(store, claim);
    hd_store_unlock(store);
    return status;
}

/* Writing home early is a bet. After a few lost ones, such as in an iteration, it is made ever more rarely.
 */
static bool worth_writing_back(hd_store *store, hd_datum *datum, const hd_claim *claim, unsigned mode)
{
    enum { FREE_BETS = 8 };
    uint64_t last = hd_load(datum->last_writer, relaxed);
    bool final = mode & HD_COMMUTE ? !last && !hd_load(datum->commuters, relaxed) : last == claim->serial;
    if (!final || datum->home != HEDDLE_HOST || claim->memory == HEDDLE_HOST ||
        (hd_load(store->throttled, relaxed) && !hd_load(datum->has_reader, relaxed)))
        return false;
    unsigned wasted = datum->wasted_write_backs;
    if (wasted < FREE_BETS || (wasted & (wasted - 1)) == 0)
        return true;
    datum->wasted_write_backs++;
    return false;
}

static void free_blocks(hd_store *store, hd_datum *datum)
{
    for (int m = 0; m < store->memory_count; m++) {
        hd_replica *replica = &datum->replicas[m];
        if (replica->block.slab && !replica->pins && hd_replica_is(replica, HD_STALE))
            hd_unplace(store, replica);
    }
}

void hd_store_release(hd_store *store, hd_claim *claim, hd_list *woken)
{
    hd_store_lock(store);
    hd_memory *memory = &store->memories[claim->memory];
    forget_futures(claim);
    EACH_SLOT (slot, claim, claim->stage == HD_GRANTED ? HD_CHANGES : 0) {
        hd_datum *datum = slot->as.datum;
        hd_link *finished = &datum->replicas[claim->memory].finished;
        datum->writers--;
        if (hd_unlikely(store->watches_homes) && (slot->mode & HD_CHANGES) == HD_WRITE && !datum->hashed)
            hd_home_has_changed(store, datum);
        store->has_changed |= (slot->mode & HD_UNORDERED) != 0;
        if ((slot->mode & HD_CHANGES) == HD_WRITE && worth_writing_back(store, datum, claim, slot->mode) &&
            !hd_list_has(&memory->finished, finished)) {
            hd_list_append(&memory->finished, finished);
            hd_store_request(store, memory);
        }
    }
    if (claim->stage != HD_UNCLAIMED) {
        let_go(store, claim);
        store->has_changed |= memory->starved;
    }
    EACH_SLOT (slot, claim, claim->stage == HD_GRANTED && !claim->keeps_blocks ? HD_DROP : 0)
        free_blocks(store, slot->as.datum);
    claim->stage = HD_UNCLAIMED;
    wake_excluded(claim, woken);
    hd_store_unlock(store);
}

int hd_store_retile(hd_store *store, const hd_slot *slots, size_t count, int memory, hd_device *device,
                    int lane)
{
    if (!(slots[0].mode & (HD_READ | HD_WRITE)) || (store->hollow && memory == HEDDLE_HOST))
        return 0;
    heddle_view whole = hd_store_view(store, hd_slot_replica(&slots[0], memory));
    bool gathers = slots[0].mode & HD_WRITE;
    for (size_t i = 1; i < count; i++) {
        if (!(slots[i].mode & (HD_READ | HD_WRITE)) || !slots[i].as.datum->bytes ||
            slots[i].as.datum->home == memory) /* a tile's home is part of its parent's */
            continue;
        heddle_view tile = hd_store_view(store, hd_slot_replica(&slots[i], memory));
        size_t first[] = {tile.first_row - whole.first_row, tile.first_col - whole.first_col,
                          tile.first_layer - whole.first_layer};
        heddle_view part = hd_shape_part(&whole, first, (size_t[]){tile.rows, tile.cols, tile.layers});
        const heddle_view *from = gathers ? &tile : &part, *to = gathers ? &part : &tile;
        if (memory == HEDDLE_HOST) {
            hd_shape_copy(to, from);
            continue;
        }
        hd_copy copy =
            hd_copy_between(hd_place_of(store, memory, from), hd_place_of(store, memory, to), &tile);
        int status = device->driver->copy(device, lane, &copy);
        if (status)
            return status;
    }
    return 0;
}
