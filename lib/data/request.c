/* Chooses the copies to make: those that tasks need, and those that hints ask for. */
#include "data/internal.h"

/* A peer before the host, since links between devices are faster where they exist; the disk last. Of the
 * peers, the one with the least to send, or the first would serve all the others through its one link. */
static hd_replica *direct_source(const hd_store *store, hd_replica *to)
{
    hd_datum *datum = to->datum;
    int count = store->memory_count;
    hd_replica *best = NULL;
    size_t least = SIZE_MAX;
    for (int m = HEDDLE_HOST; least && (m = hd_next_holder(datum, m + 1, count)) < count;) {
        if (store->memories[m].sending_bytes < least && hd_store_reaches(store, to->memory, m) &&
            (!best || m != store->disk)) {
            best = &datum->replicas[m];
            least = store->memories[m].sending_bytes;
        }
    }
    if (best)
        return best;
    return hd_replica_is(&datum->replicas[HEDDLE_HOST], HD_VALID) ? &datum->replicas[HEDDLE_HOST] : NULL;
}

int hd_request(hd_store *store, hd_replica *to, bool demanded)
{
    hd_datum *datum = to->datum;
    assert(hd_is_locked(&store->lock) && to->placed && to->pins);
    to->demanded |= demanded;
    if (!hd_replica_is(to, HD_STALE) || !hd_load(datum->tracked, relaxed) || (!demanded && datum->writers))
        return 0;
    if (demanded && to->fault)
        return hd_take_fault(store, &to->fault);
    if (!hd_valid_replica(store, datum, NULL))
        return 0;
    if (!datum->bytes) {
        hd_set_state(store, to, HD_VALID);
        return 0;
    }
    if (hd_relative_arrives(to))
        return HD_WAIT;
    hd_replica *from = direct_source(store, to);
    if (from) {
        hd_plan_copy(store, from, to, demanded);
        return 0;
    }
    hd_replica *stopover = &datum->replicas[HEDDLE_HOST];
    stopover->pins++;
    int status = demanded ? hd_obtain(store, stopover, 0) : hd_place_if_room(store, stopover);
    if (!status)
        status = hd_request(store, stopover, demanded);
    if (demanded && hd_replica_is(stopover, HD_ARRIVING))
        stopover->relayed = to->relayed = true;
    stopover->pins--;
    return status;
}

void hd_store_want(hd_store *store, hd_datum *datum, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_replica *replica = &datum->replicas[index];
    if (hd_is_in(datum, index, store->memory_count))
        return;
    hd_store_lock(store);
    hd_set(datum->tracked, true, relaxed);
    hd_replica *source = hd_valid_replica(store, datum, NULL);
    if (index != HEDDLE_HOST && !hd_list_has(&memory->wanted, &replica->wanted)) {
        hd_list_append(&memory->wanted, &replica->wanted);
        hd_store_request(store, memory);
    } else if (index == HEDDLE_HOST && source && source != replica) {
        hd_memory *holder = &store->memories[source->memory];
        if (!hd_list_has(&holder->finished, &source->finished))
            hd_list_append(&holder->finished, &source->finished);
        hd_store_request(store, holder);
    }
    hd_store_unlock(store);
}

/* A copy that no task waits for yet never evicts. */
static void speculate(hd_store *store, hd_replica *to)
{
    hd_memory *memory = &store->memories[to->memory];
    if (!hd_replica_is(to, HD_STALE) || to->datum->writers || memory->lost || store->closing ||
        (!to->placed && memory->starved) || !hd_valid_replica(store, to->datum, NULL))
        return;
    to->pins++;
    memory->users++;
    if (hd_place_if_room(store, to) == 0 && hd_request(store, to, false) == 0 && to->memory == HEDDLE_HOST)
        to->datum->written_back = hd_replica_is(to, HD_ARRIVING);
    memory->users--;
    to->pins--;
    store->has_changed |= memory->starved;
}

hd_replica *hd_next_copy(hd_store *store, hd_memory *memory, int lane, bool takes_hints)
{
    hd_list *planned = &memory->lanes[lane].planned;
    hd_list *hints = lane == HD_LANE_IN ? &memory->wanted : &memory->finished;
    hd_store_lock(store);
    while (takes_hints && !planned->first && hints->first) {
        hd_link *hint = hints->first;
        hd_list_remove(hints, hint);
        speculate(store, lane == HD_LANE_IN
                             ? hd_container(hint, hd_replica, wanted)
                             : &hd_container(hint, hd_replica, finished)->datum->replicas[HEDDLE_HOST]);
    }
    hd_replica *to = planned->first ? hd_container(planned->first, hd_replica, moving) : NULL;
    if (to)
        hd_list_remove(planned, &to->moving);
    hd_set(memory->has_requests,
           memory->wanted.first || memory->finished.first || memory->lanes[HD_LANE_IN].planned.first ||
               memory->lanes[HD_LANE_OUT].planned.first,
           relaxed);
    hd_store_unlock(store);
    return to;
}
