/* Chooses the copies to make: those that tasks need, and those that hints ask for. */
#include "data/directory.h"

/* A peer before the host, since links between devices are faster where they exist; the disk last. Of the
 * peers, the one with the least to send, or the first would serve all the others through its one link. */
static hd_replica *direct_source(const hd_store *store, hd_replica *to)
{
    hd_datum *datum = to->datum;
    int count = store->memory_count;
    hd_replica *best = NULL;
    /* A layout's own copies have the host at one end. */
    size_t least = datum->layout && datum->layout->copy && to->memory != HEDDLE_HOST ? 0 : SIZE_MAX;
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

/* For a datum with no slices. */
static int fetch_whole(hd_store *store, hd_replica *to, bool demanded)
{
    hd_datum *datum = to->datum;
    to->demanded |= demanded;
    if (to->arriving)
        return HD_WAIT;
    if (hd_replica_is(to, HD_VALID) || !hd_load(datum->tracked, relaxed) || (!demanded && datum->writers))
        return 0;
    if (demanded && to->fault)
        return hd_take_fault(store, &to->fault);
    if (!hd_valid_replica(store, datum, NULL)) /* it is failed or discarded */
        return 0;
    if (!datum->value_bytes) {
        hd_set_state(store, to, HD_VALID);
        return 0;
    }
    hd_replica *from = direct_source(store, to);
    hd_move *move = from ? hd_new_move(store, datum, from, to, demanded) : NULL;
    if (!move)
        return from ? hd_no_memory() : HD_OUT_OF_REACH;
    hd_plan_move(store, move);
    return HD_WAIT;
}

static int fetch_slice(hd_store *store, hd_datum *datum, hd_replica *to, const hd_claim *claim,
                       const hd_replica *beyond)
{
    hd_replica *own = &datum->replicas[to->memory];
    if (hd_replica_is(own, HD_VALID) && own->in_root == hd_is_roots(to)) {
        if (!own->in_root) /* joined parts have later stamps, and it must count as their source */
            own->as_of = hd_directory_of(datum)->clock;
        return 0;
    }
    hd_list_slice(datum);
    if (!claim && hd_may_be_written(datum, hd_is_home(to)))
        return 0;
    if (!hd_is_home(to) || to->memory != HEDDLE_HOST)
        hd_track_overlaps(store, datum);
    hd_wish wish = {.datum = datum,
                    .to = to,
                    .demanded = claim,
                    .early = claim && claim->early ? claim : NULL,
                    .beyond = hd_is_roots(to) ? beyond : NULL};
    int status = hd_send_views_home(store, datum, NULL, claim);
    if (!status && !(status = hd_fetch_parts(store, &wish)))
        hd_refresh_state(store, datum, to);
    return status;
}

static int fetch(hd_store *store, hd_datum *datum, hd_replica *to, const hd_claim *claim,
                 const hd_replica *beyond)
{
    return hd_directory_of(datum) ? fetch_slice(store, datum, to, claim, beyond)
                                  : fetch_whole(store, to, claim);
}

static bool can_mirror(hd_store *store, hd_datum *datum, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_replica *mirror = &datum->root->replicas[index];
    if (!hd_directory_of(datum)->mirrored || memory->tight || memory->pool.one_block_a_slab ||
        hd_store_needs_futures(store) ||
        (memory->device && mirror->datum->bytes > memory->device->max_allocation))
        return false;
    /* Its room is wanted. A try would also wake the starved, who may be the caller, again and again. */
    if (memory->starved)
        return hd_is_placed(store, mirror);
    unsigned lockings = store->lockings;
    mirror->pins++;
    memory->users++;
    int status = hd_place_if_room(store, mirror);
    memory->users--;
    mirror->pins--;
    store->has_changed |=
        memory->starved && store->lockings != lockings; /* one may have waited for this user */
    return !status;
}

bool hd_choose_root(hd_store *store, hd_datum *datum, int memory, unsigned mode)
{
    if (!datum->parent || !datum->bytes)
        return false;
    hd_replica *own = &datum->replicas[memory];
    if (datum->home == memory || (!hd_is_exact(datum) && datum->home != HEDDLE_HOST))
        return true;
    /* Unordered tasks must share their memory. */
    if (mode & HD_UNORDERED && datum->writers && datum->writer_memory == memory)
        return own->in_root;
    if (!datum->shape.form->strays || !hd_is_exact(datum))
        return false;
    if (hd_replica_is(own, HD_VALID) && (own->in_root || (mode & (HD_WRITE | HD_UNORDERED)) != HD_WRITE))
        return own->in_root;
    return can_mirror(store, datum, memory);
}

static hd_replica *replica_for(hd_store *store, hd_datum *datum, int memory)
{
    return &(hd_choose_root(store, datum, memory, HD_READ) ? datum->root : datum)->replicas[memory];
}

static int make_room(hd_store *store, hd_replica *replica, const hd_claim *claim, int own_users)
{
    return claim ? hd_obtain(store, replica, own_users) : hd_place_if_room(store, replica);
}

static int stop_on_host(hd_store *store, hd_datum *datum, hd_replica *to, const hd_claim *claim)
{
    hd_replica *stopover = replica_for(store, datum, HEDDLE_HOST);
    stopover->pins++;
    int status = make_room(store, stopover, claim, 0);
    if (!status)
        status = fetch(store, datum, stopover, claim, to);
    stopover->pins--;
    if (claim && datum->replicas[HEDDLE_HOST].arriving) {
        datum->replicas[to->memory].relay_to = to;
        datum->has_relays = true;
    }
    return status;
}

int hd_request(hd_store *store, hd_datum *datum, hd_replica *to, const hd_claim *claim)
{
    assert(hd_is_locked(&store->lock) && to->pins);
    int status = make_room(store, to, claim, 1); /* the value may have changed its size */
    while (!status && (status = fetch(store, datum, to, claim, NULL)) == HD_OUT_OF_REACH) {
        if (!(status = stop_on_host(store, datum, to, claim)) && !claim)
            break;
    }
    return status;
}

void hd_relay(hd_store *store, hd_datum *datum)
{
    if (!datum->has_relays)
        return;
    datum->has_relays = false;
    for (int m = HEDDLE_HOST + 1; m < store->memory_count; m++) {
        hd_replica *own = &datum->replicas[m], *to = own->relay_to;
        own->relay_to = NULL;
        if (to && to->pins && hd_is_placed(store, to) && !own->fault && !store->memories[m].lost)
            fetch(store, datum, to, &(hd_claim){0}, NULL);
    }
}

/* A slice's value may be in several memories. The copies are planned by the mover of one of them. */
static hd_replica *replica_away(hd_store *store, hd_datum *datum)
{
    hd_replica *source = hd_valid_replica(store, datum, NULL);
    int memory = hd_load(datum->written_in, relaxed);
    if (!source && hd_directory_of(datum) && memory > HEDDLE_HOST)
        source = &datum->replicas[memory];
    return source && source->memory != HEDDLE_HOST ? source : NULL;
}

void hd_store_want(hd_store *store, hd_datum *datum, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_replica *replica = &datum->replicas[index], *source;
    if (hd_is_in(datum, index, store->memory_count))
        return;
    hd_store_lock(store);
    if (!hd_directory_of(datum))
        hd_track(store, datum);
    else if (index != HEDDLE_HOST || datum->home != HEDDLE_HOST)
        hd_track_overlaps(store, datum);
    if (index != HEDDLE_HOST && !hd_list_has(&memory->wanted, &replica->wanted)) {
        hd_list_append(&memory->wanted, &replica->wanted);
        hd_store_request(store, memory);
    } else if (index == HEDDLE_HOST && (source = replica_away(store, datum))) {
        hd_memory *holder = &store->memories[source->memory];
        if (!hd_list_has(&holder->finished, &source->finished))
            hd_list_append(&holder->finished, &source->finished);
        hd_store_request(store, holder);
    }
    hd_store_unlock(store);
}

static bool has_value(const hd_store *store, hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    return directory ? hd_box_set_next(&directory->parts, hd_box_of(datum), NULL) != NULL
                     : hd_valid_replica(store, datum, NULL) != NULL;
}

/* A copy that no task waits for yet never evicts. */
void hd_speculate(hd_store *store, hd_datum *datum, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_replica *own = &datum->replicas[index];
    if (!hd_replica_is(own, HD_STALE) || datum->writers || memory->lost || store->closing ||
        (!own->placed && memory->starved) || !has_value(store, datum))
        return;
    own->pins++; /* which also keeps the datum from being removed */
    memory->users++;
    hd_replica *to = replica_for(store, datum, index);
    to->pins++;
    hd_request(store, datum, to, NULL);
    if (index == HEDDLE_HOST)
        datum->written_back = own->arriving;
    to->pins--;
    memory->users--;
    own->pins--;
    store->has_changed |= memory->starved;
}

hd_move *hd_next_move(hd_store *store, hd_memory *memory, int lane, bool takes_hints)
{
    hd_list *planned = &memory->lanes[lane].planned;
    hd_list *hints = lane == HD_LANE_IN ? &memory->wanted : &memory->finished;
    hd_store_lock(store);
    while (takes_hints && !planned->first && hints->first) {
        hd_link *hint = hints->first;
        hd_list_remove(hints, hint);
        if (lane == HD_LANE_IN)
            hd_speculate(store, hd_container(hint, hd_replica, wanted)->datum,
                         (int)(memory - store->memories));
        else
            hd_speculate(store, hd_container(hint, hd_replica, finished)->datum, HEDDLE_HOST);
    }
    hd_move *move = hd_move_of(planned->first);
    if (move)
        hd_list_remove(planned, &move->link);
    hd_set(memory->has_requests,
           memory->wanted.first || memory->finished.first || memory->lanes[HD_LANE_IN].planned.first ||
               memory->lanes[HD_LANE_OUT].planned.first,
           relaxed);
    memory->owes_host_moves |= store->host_moves.first != NULL;
    hd_store_unlock(store);
    return move;
}
