/* What a write or a discard does to replicas: its own datum's, and those of the slices that overlap it. */
#include "data/directory.h"

void hd_free_stale_blocks(hd_store *store, hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    for (int m = 0; m < store->memory_count; m++) {
        hd_replica *replica = &datum->replicas[m];
        if (replica->block.size && !replica->pins &&
            (!directory      ? hd_replica_is(replica, HD_STALE)
             : datum->parent ? !replica->as_of
                             : !directory->held[m]))
            hd_unplace(store, replica);
    }
}

static void note_at_home(hd_store *store, hd_datum *datum)
{
    hd_set_state(store, &datum->replicas[HEDDLE_HOST], HD_VALID);
    hd_set(datum->tracked, false, release);
}

/* An adaptive program leaves many slices behind, which would slow every later write. */
static void unlist_if_idle(hd_store *store, hd_datum *slice)
{
    enum { PATIENCE = 8 };
    if (slice->parent && !store->watches_homes && !slice->writers &&
        !slice->replicas[HEDDLE_HOST].block.size && !hd_load(slice->holders, relaxed) &&
        ++slice->idle_visits > PATIENCE) {
        hd_box_set_remove(&hd_directory_of(slice)->slices, slice->entry);
        slice->listed = false;
    }
}

/* A neighbour's write to a slice's halo does not move the slice, or policies would chase it. Gives false for
 * such a write, which is small beside the last one that did. Enough of them add up. */
static bool note_where_written(hd_datum *slice, const hd_datum *written, int memory)
{
    hd_box common = *hd_box_of(written);
    hd_box_clip(&common, hd_box_of(slice));
    size_t volume = hd_box_volume(&common);
    bool moves = 2 * volume >= slice->written_volume;
    slice->written_volume = moves ? volume : slice->written_volume - volume;
    if (moves || hd_load(slice->written_in, relaxed) < 0)
        hd_set(slice->written_in, memory, relaxed);
    return moves;
}

/* Only what shares the block that is written stays valid. */
static void outdate(hd_store *store, const hd_claim *claim, const hd_slot *slot, const hd_replica *to,
                    hd_datum *other)
{
    const hd_datum *written = slot->as.datum;
    bool shares = to && hd_is_roots(to), covered = hd_box_contains(hd_box_of(written), hd_box_of(other));
    for (int m = -1; (m = hd_next_holder(other, m + 1, store->memory_count)) < store->memory_count;)
        if (!shares || m != to->memory || !other->replicas[m].in_root)
            hd_make_stale(store, &other->replicas[m]);
    other->sole = NULL;
    other->wasted_write_backs += other != written && other->written_back;
    other->written_back &= other == written;
    bool moved = note_where_written(other, written, to ? to->memory : -1);
    if (other == written)
        return;
    if (shares && to->memory == HEDDLE_HOST && hd_is_home(to) && covered && !(slot->mode & HD_UNORDERED))
        note_at_home(store, other);
    else if (!hd_replica_is(&other->replicas[HEDDLE_HOST], HD_VALID))
        hd_set(other->tracked, true, relaxed);
    for (int m = 0; covered && m < store->memory_count; m++)
        other->replicas[m].as_of = 0;
    /* A mirror is soon used again, unless its value is gone. */
    if (!claim->keeps_blocks && (other->parent || !to || !hd_directory_of(other)->mirrored))
        hd_free_stale_blocks(store, other);
    if (moved)
        unlist_if_idle(store, other);
}

int hd_prepare_change(hd_store *store, const hd_claim *claim, const hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    hd_directory *directory = hd_directory_of(datum);
    hd_replica *to = slot->mode & HD_DROP ? NULL : hd_slot_replica(slot, claim->memory);
    if (hd_likely(!directory) || (to && datum->sole == to))
        return 0;
    hd_list_slice(datum);
    int status = hd_directory_write(store, datum, to);
    if (status)
        return status;
    HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum))
        outdate(store, claim, slot, to, hd_slice_of(directory, entry));
    for (int m = 0; m < store->memory_count; m++)
        if (&datum->replicas[m] != to)
            datum->replicas[m].as_of = 0;
    if (to) {
        hd_replica *own = &datum->replicas[to->memory];
        own->in_root = hd_is_roots(to);
        hd_set_state(store, own, HD_VALID);
        if (own != to && own->block.size && !own->pins && !claim->keeps_blocks)
            hd_unplace(store, own);
    }
    datum->sole = to;
    return 0;
}

static void change_whole(hd_store *store, hd_datum *datum, int memory, unsigned mode)
{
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
}

void hd_change(hd_store *store, const hd_claim *claim, const hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    int memory = claim->memory;
    if (hd_unlikely(store->watches_homes) && (memory == HEDDLE_HOST || slot->mode & HD_DROP))
        hd_home_will_change(store, datum);
    if (hd_likely(!hd_directory_of(datum)))
        change_whole(store, datum, memory, slot->mode);
    else if (!hd_replica_is(&datum->replicas[HEDDLE_HOST], HD_VALID) ||
             (slot->in_root && datum->home != memory))
        hd_set(datum->tracked, true, relaxed);
    for (int m = 0; datum->has_faults && m < store->memory_count; m++)
        datum->replicas[m].fault = 0;
    datum->has_faults = false;
    datum->writers++;
    datum->writer_memory = memory;
    datum->wasted_write_backs += datum->written_back;
    datum->written_back = false;
    /* A task that skips the store sees the home, or else the datum's own block. */
    bool stays = datum->home == HEDDLE_HOST || (store->disk < 0 && !slot->in_root);
    if (memory == HEDDLE_HOST && (slot->mode & (HD_CHANGES | HD_UNORDERED)) == HD_WRITE && stays)
        hd_set(datum->tracked, false, release);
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

void hd_end_change(hd_store *store, const hd_claim *claim, const hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    hd_memory *memory = &store->memories[claim->memory];
    hd_replica *own = &datum->replicas[claim->memory];
    datum->writers--;
    store->has_changed |= (slot->mode & HD_UNORDERED) != 0;
    if ((slot->mode & HD_CHANGES) != HD_WRITE)
        return;
    if (hd_unlikely(datum->layout) && !datum->writers && hd_load(datum->tracked, relaxed) &&
        hd_replica_is(own, HD_VALID))
        hd_measure_object(store, own);
    /* After a wait, the program may change a slice through another that overlaps it. */
    if (hd_unlikely(store->watches_homes) && !datum->hashed &&
        !(hd_directory_of(datum) && claim->serial == UINT64_MAX))
        hd_home_has_changed(store, datum);
    if (worth_writing_back(store, datum, claim, slot->mode) &&
        !hd_list_has(&memory->finished, &own->finished)) {
        hd_list_append(&memory->finished, &own->finished);
        hd_store_request(store, memory);
    }
}

static void check_parts(const hd_store *store, hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(datum)) {
        const hd_part *part = hd_part_of(directory, entry);
        assert(hd_is_held_elsewhere(store, part, NULL));
        for (int m = 0; m < store->memory_count; m++)
            assert(!hd_part_is(part, HD_HELD_THERE, m) || datum->root->replicas[m].placed);
        (void)part;
    }
}

void hd_check_replicas(const hd_store *store, hd_datum *datum)
{
    int arriving = 0;
    for (int m = 0; m < store->memory_count; m++) {
        hd_replica *replica = &datum->replicas[m];
        assert(replica->pins >= 0);
        assert(hd_replica_is(replica, HD_VALID) == (hd_next_holder(datum, m, store->memory_count) == m));
        assert(hd_replica_is(replica, HD_ARRIVING) == (replica->arriving > 0));
        assert(!hd_replica_is(replica, HD_VALID) ||
               (replica->in_root ? datum->root : datum)->replicas[m].placed);
        assert(hd_load(datum->tracked, relaxed) ||
               hd_replica_is(replica, m == HEDDLE_HOST ? HD_VALID : HD_STALE));
        arriving += replica->arriving;
    }
    assert(arriving == hd_load(datum->copies, relaxed) && datum->writers >= 0);
    (void)arriving;
    if (hd_directory_of(datum))
        check_parts(store, datum);
}
