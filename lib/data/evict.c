/* Makes room in a full memory by evicting what is needed last. */
#include "data/directory.h"

#include <string.h>

/* The best of a sample this large is close to the best of all, and keeps an eviction's cost flat. In a memory
 * with many replicas the next best are nearly as good, so one sample serves several evictions. */
enum { SAMPLE = 96, MOST_MARKED = 24, RESIDENTS_PER_MARKED = 80 };

typedef struct candidate {
    hd_replica *replica;
    uint64_t next_use;
    bool dirty;
} candidate;

/* Where there are slices, this is a quick guess. */
static bool seems_dirty(const hd_store *store, hd_replica *replica)
{
    return hd_replica_is(replica, HD_VALID) && !hd_valid_replica(store, replica->datum, replica);
}

static bool is_dirty(const hd_store *store, hd_replica *replica)
{
    return hd_directory_of(replica->datum) ? hd_holds_alone(store, replica) : seems_dirty(store, replica);
}

static bool goes_before(const candidate *a, const candidate *b)
{
    return a->next_use != b->next_use ? a->next_use > b->next_use : a->dirty < b->dirty;
}

/* Keeps the best `room`, in order. A sample that is cut short moves to the back, so that the next one sees
 * other replicas. */
static size_t sample(hd_store *store, hd_memory *memory, candidate *candidates, size_t room)
{
    size_t count = 0;
    hd_link *link = memory->residents.first;
    for (int seen = 0; link && seen < SAMPLE; link = link->next) {
        hd_replica *replica = hd_container(link, hd_replica, resident);
        if (replica->pins)
            continue;
        seen++;
        candidate found = {.replica = replica, .next_use = replica->datum->next_use};
        bool forgone = replica->marked_for_eviction || hd_replica_is(replica, HD_STALE);
        if (!forgone && count == room && found.next_use < candidates[count - 1].next_use)
            continue; /* before the look at its other replicas, each a cache miss */
        found.dirty = seems_dirty(store, replica);
        if (forgone || (found.next_use == UINT64_MAX && !found.dirty && !store->hooks.victim)) {
            candidates[0] = found;
            return 1;
        }
        if (count == room && !goes_before(&found, &candidates[count - 1]))
            continue;
        size_t place = count < room ? count++ : count - 1;
        for (; place && goes_before(&found, &candidates[place - 1]); place--)
            candidates[place] = candidates[place - 1];
        candidates[place] = found;
    }
    if (link && candidates[0].next_use != UINT64_MAX)
        hd_list_rotate(&memory->residents, link);
    return count;
}

/* Marks all but the first, and puts them where the next samples begin. Using a replica clears its mark. */
static void mark_for_eviction(hd_memory *memory, const candidate *candidates, size_t count)
{
    while (count-- > 1) {
        hd_replica *replica = candidates[count].replica;
        replica->marked_for_eviction = true;
        hd_list_remove(&memory->residents, &replica->resident);
        hd_list_insert(&memory->residents, NULL, &replica->resident);
    }
}

static size_t victims_per_sample(const hd_memory *memory)
{
    size_t victims = memory->resident_count / RESIDENTS_PER_MARKED;
    return victims < 1 ? 1 : victims < MOST_MARKED ? victims : MOST_MARKED;
}

static hd_replica *choose_victim(hd_store *store, hd_memory *memory)
{
    const hd_store_hooks *hooks = &store->hooks;
    if (hooks->victim) {
        hd_store_unlock(store);
        hooks->choosing(hooks->runtime, true);
        hd_store_lock(store);
    }
    candidate candidates[SAMPLE];
    size_t count = sample(store, memory, candidates, hooks->victim ? SAMPLE : victims_per_sample(memory)),
           chosen = 0;
    if (!hooks->victim)
        mark_for_eviction(memory, candidates, count);
    if (hooks->victim && count > 1) {
        heddle_use uses[SAMPLE];
        for (size_t i = 0; i < count; i++)
            uses[i] = (heddle_use){.data = candidates[i].replica->datum->handle,
                                   .bytes = candidates[i].replica->datum->bytes,
                                   .reads = candidates[i].next_use != UINT64_MAX,
                                   .writes = candidates[i].dirty};
        chosen = hooks->victim(hooks->runtime, (int)(memory - store->memories), uses, count);
    }
    if (hooks->victim)
        hooks->choosing(hooks->runtime, false);
    return count ? candidates[chosen].replica : NULL;
}

/* A root's replica takes just the parts that need it. A block of a datum's own takes all that the victim has.
 */
static int plan_write_back(hd_store *store, hd_replica *victim, hd_replica *refuge)
{
    hd_datum *datum = victim->datum;
    if (hd_directory_of(datum) && hd_is_roots(refuge) && hd_is_exact(datum)) {
        int status = hd_fetch_parts(store, &(hd_wish){.datum = datum, .to = refuge, .victim = victim});
        return status == HD_WAIT && victim->leaving ? 0 : status;
    }
    if (hd_directory_of(datum) &&
        (hd_load(datum->copies, relaxed) || (!hd_is_roots(refuge) && refuge->sending)))
        return HD_WAIT;
    hd_move *move = hd_new_move(store, datum, victim, refuge, false);
    if (!move)
        return hd_no_memory();
    move->evicts = true;
    (hd_directory_of(datum) ? hd_plan_whole_slice : hd_plan_move)(store, move);
    return 0;
}

/* Devices write back to the host, and the host to the disk. */
static int write_back(hd_store *store, hd_replica *victim)
{
    hd_datum *datum = victim->datum;
    hd_replica *refuge = &(datum->home == HEDDLE_HOST ? datum->root : datum)
                              ->replicas[victim->memory == HEDDLE_HOST ? store->disk : HEDDLE_HOST];
    victim->pins++;
    refuge->pins++;
    int status = hd_obtain(store, refuge, 0);
    victim->pins--;
    refuge->pins--;
    if (status || victim->pins || !is_dirty(store, victim)) /* the lock may have been dropped */
        return status;
    if ((status = plan_write_back(store, victim, refuge)))
        return status;
    /* Or the sample that finds it clean would choose again. */
    victim->marked_for_eviction = !store->hooks.victim;
    return 0;
}

static int evict(hd_store *store, hd_replica *victim)
{
    if (is_dirty(store, victim))
        return write_back(store, victim);
    hd_evict_clean(store, victim);
    return 0;
}

int hd_obtain(hd_store *store, hd_replica *replica, int own_users)
{
    enum { EVICTIONS_BETWEEN_PROBES = 256 };
    hd_memory *memory = &store->memories[replica->memory];
    size_t capacity = memory->info.capacity;
    bool probed = false;
    for (int status; (status = hd_place_if_room(store, replica));) {
        if (status != HD_WAIT)
            return status;
        if (memory->fault)
            return hd_take_fault(store, &memory->fault);
        memory->starved = true;
        if (memory->leaving_bytes >= hd_size_needed(replica))
            return HD_WAIT;
        hd_replica *victim = choose_victim(store, memory);
        if (victim && (status = evict(store, victim)))
            return status;
        if (!victim && (memory->users > own_users || memory->pool.idle.first || memory->pool.recent.size))
            return HD_WAIT;
        if (!victim && (probed || hd_load(memory->ceiling, relaxed) == capacity))
            return heddle_fail(HEDDLE_NO_MEMORY,
                               "%s has no room for %zu bytes beside the %zu that are in use",
                               memory->info.name, hd_size_needed(replica), memory->pool.used);
        /* Whoever took the device's memory may have given it back. */
        if (!probed && (!victim || hd_load(memory->evictions, relaxed) % EVICTIONS_BETWEEN_PROBES == 0)) {
            hd_set(memory->ceiling, capacity, relaxed);
            probed = true;
        }
    }
    return 0;
}

int hd_evict_all(hd_store *store, hd_memory *memory)
{
    if (memory->fault)
        return hd_take_fault(store, &memory->fault);
    for (hd_link *link = memory->residents.first; link;) {
        hd_replica *replica = hd_container(link, hd_replica, resident);
        if (replica->pins) {
            link = link->next;
            continue;
        }
        int status = evict(store, replica);
        if (status)
            return status;
        link = memory->residents.first;
    }
    while (hd_shrink(store, memory, 0))
        continue;
    return memory->users ? HD_WAIT : 0;
}

/* Such as a wait leaves behind. On the host, a parent may be using one without a pin. */
static void drop_stale_blocks(hd_store *store, hd_memory *memory)
{
    for (hd_link *link = memory->device ? memory->residents.first : NULL, *next; link; link = next) {
        hd_replica *replica = hd_container(link, hd_replica, resident);
        hd_directory *directory = hd_directory_of(replica->datum);
        next = link->next;
        if (!replica->pins && hd_replica_is(replica, HD_STALE) && !is_dirty(store, replica) &&
            !(directory && hd_is_roots(replica) && directory->held[replica->memory]))
            hd_unplace(store, replica);
    }
}

static void trim(hd_store *store, hd_memory *memory)
{
    const unsigned second = (unsigned)(1 / HD_TRIM_SECONDS);
    bool turns_idle = ++memory->pool.age - memory->used_at == second;
    if (turns_idle)
        drop_stale_blocks(store, memory);
    while (hd_shrink(store, memory, turns_idle ? 0 : second))
        store->has_changed |= memory->starved;
}

void hd_store_trim(hd_store *store)
{
    hd_store_lock(store);
    for (int m = 0; m < store->memory_count; m++)
        trim(store, &store->memories[m]);
    store->staging.used_at = store->staging.pool.age; /* it has no claims, so only its slabs' ages count */
    trim(store, &store->staging);
    hd_store_unlock(store);
}
