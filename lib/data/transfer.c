/* Copies between memories. Any thread plans one; the device's own worker issues and completes it. */
#include "data/internal.h"

#include <math.h>
#include <stdio.h>

/* Little enough is put on a lane that a copy which a task needs never queues behind much. */
enum { FLYING_COPIES = 64, FLYING_BYTES = 64 << 20, SPECULATIVE_COPIES = 16, SPECULATIVE_BYTES = 16 << 20 };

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
    hd_store(datum->tracked, true, relaxed);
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

static bool has_room(const hd_memory *memory, int index, size_t copies, size_t bytes)
{
    const hd_copy_lane *lane = &memory->lanes[index];
    return lane->flying_count < 2 || (lane->flying_count < copies && lane->flying_bytes < bytes) ||
           memory->device->parallel_copies;
}

static hd_replica *next_copy(hd_store *store, hd_memory *memory, int index)
{
    hd_copy_lane *lane = &memory->lanes[index];
    hd_list *hints = index == HD_LANE_IN ? &memory->wanted : &memory->finished;
    while (!lane->planned.first && hints->first &&
           has_room(memory, index, SPECULATIVE_COPIES, SPECULATIVE_BYTES)) {
        hd_link *hint = hints->first;
        hd_list_remove(hints, hint);
        speculate(store, index == HD_LANE_IN
                             ? hd_container(hint, hd_replica, wanted)
                             : &hd_container(hint, hd_replica, finished)->datum->replicas[HEDDLE_HOST]);
    }
    if (!lane->planned.first || !has_room(memory, index, FLYING_COPIES, FLYING_BYTES))
        return NULL;
    hd_replica *to = hd_container(lane->planned.first, hd_replica, moving);
    hd_list_remove(&lane->planned, &to->moving);
    return to;
}

static heddle_view staging_view(const hd_replica *to)
{
    heddle_view view = hd_shape_dense(&to->datum->shape);
    view.ptr = (char *)to->staging.buffer + to->staging.offset;
    return view;
}

/* Replaces the view of a copy's host end with a staging buffer, filled if the host is the source. */
static int stage(hd_store *store, hd_replica *to, heddle_view *host)
{
    hd_store_lock(store);
    int status = hd_take_block(store, &store->staging, to->datum->bytes, &to->staging);
    hd_store_unlock(store);
    if (status)
        return status;
    heddle_view buffer = staging_view(to);
    if (to->memory != HEDDLE_HOST && (status = hd_store_check_object(store, to->datum)))
        return status;
    if (to->memory != HEDDLE_HOST && to->datum->layout)
        to->datum->layout->pack(host->ptr, buffer.ptr);
    else if (to->memory != HEDDLE_HOST)
        hd_shape_copy(&buffer, host);
    *host = buffer;
    return 0;
}

static void unstage(hd_store *store, hd_replica *to)
{
    heddle_view buffer = staging_view(to), host = hd_store_view(store, to);
    if (to->datum->layout)
        to->datum->layout->unpack(host.ptr, buffer.ptr);
    else if (hd_may_be_read_meanwhile(to))
        hd_shape_amend(&host, &buffer);
    else
        hd_shape_copy(&host, &buffer);
}

static int issue(hd_store *store, hd_device *device, int lane, hd_replica *to)
{
    hd_replica *from = to->source;
    heddle_view source = hd_store_view(store, from), target = hd_store_view(store, to);
    hd_replica *host = to->memory == HEDDLE_HOST ? to : from->memory == HEDDLE_HOST ? from : NULL;
    int status = device->lost ? heddle_fail(HEDDLE_DEVICE_FAULT, "the device was lost") : 0;
    if (!status && host && !hd_copies_directly(store, device, host))
        status = stage(store, to, host == to ? &target : &source);
    /* The program's buffer also holds the datum's other tiles, and may hold other data. */
    if (!status && device->driver->serialise && to->datum->home == device->info.memory)
        status = device->driver->serialise(device, lane);
    if (status)
        return status;
    hd_copy copy = hd_copy_between(hd_place_of(store, from->memory, &source),
                                   hd_place_of(store, to->memory, &target), &source);
    to->departure = hd_clock_now(store->clock);
    status = device->driver->copy(device, lane, &copy);
    if (device->driver->synchronous)
        return status;
    if (status)
        device->driver->drain(device, lane); /* part of it may be on the lane, with no event to tell */
    return status ? status : HD_PENDING;
}

static void note_fault(hd_store *store, hd_replica *to, int status)
{
    char label[HD_LABEL_SIZE];
    hd_memory *origin = &store->memories[to->source->memory];
    hd_fail_within(status, "copying %s from %s to %s", hd_store_label(store, to->datum, label),
                   origin->info.name, store->memories[to->memory].info.name);
    snprintf(store->fault_text, sizeof store->fault_text, "%s", heddle_error());
    to->fault = to->demanded ? status : 0;
    to->datum->has_faults = true;
    if (to->source->leaving)
        origin->fault = status;
}

/* Sends a value on from its stop on the host at once, or a task that waits for room there could evict it. */
static void relay(hd_store *store, hd_replica *stopover)
{
    for (int m = HEDDLE_HOST + 1; m < store->memory_count; m++) {
        hd_replica *to = &stopover->datum->replicas[m];
        if (to->relayed && to->placed && to->pins && hd_replica_is(to, HD_STALE) &&
            hd_replica_is(stopover, HD_VALID) && !store->memories[m].lost)
            hd_plan_copy(store, stopover, to, true);
        to->relayed = false;
    }
    stopover->relayed = false;
}

static void complete(hd_store *store, hd_replica *to, int status, double start, double end)
{
    hd_replica *from = to->source;
    hd_datum *datum = to->datum;
    hd_memory *origin = &store->memories[from->memory], *target = &store->memories[to->memory];
    if (!status && to->staging.slab && to->memory == HEDDLE_HOST &&
        !(status = hd_store_check_object(store, datum)))
        unstage(store, to);

    hd_store_lock(store);
    if (status) {
        note_fault(store, to, status);
    } else {
        hd_bump(target->bytes_received, datum->bytes);
        hd_bump(target->copies_received, 1);
    }
    if (!status && store->trace)
        hd_trace_copied(store->trace, &(hd_trace_copy){datum->handle.serial, from->memory, to->memory,
                                                       datum->bytes, to->demanded, start, end});
    if (to->staging.slab)
        hd_pool_give(&store->staging.pool, &to->staging);
    hd_set_state(store, to, status || target->lost ? HD_STALE : HD_VALID);
    hd_count_arrival(to, -1);
    if (hd_is_host_home(to))
        hd_home_has_changed(store, datum);
    hd_bump(datum->copies, -1);
    hd_bump(target->arriving_bytes, -datum->bytes);
    from->pins--;
    to->pins--;
    origin->sending_bytes -= datum->bytes;
    origin->users--;
    target->users--;
    if (from->leaving) { /* it is clean now, so the next search for a victim finds it at the front */
        from->leaving = false;
        origin->leaving_bytes -= datum->bytes;
        hd_list_remove(&origin->residents, &from->resident);
        hd_list_insert(&origin->residents, NULL, &from->resident);
    }
    if (to->relayed && to->memory == HEDDLE_HOST)
        relay(store, to);
    store->has_changed = true;
    hd_store_unlock(store);
}

static void land(hd_copy_lane *lane, hd_replica *to)
{
    hd_list_remove(&lane->flying, &to->moving);
    lane->flying_count--;
    lane->flying_bytes -= to->datum->bytes;
}

/* Gives the latest copy an event, which also stands for those before it that have none. */
static void mark(hd_store *store, hd_memory *memory, int index)
{
    hd_copy_lane *lane = &memory->lanes[index];
    hd_device *device = memory->device;
    hd_replica *last = lane->flying.last ? hd_container(lane->flying.last, hd_replica, moving) : NULL;
    int status = last && !last->event ? device->driver->record(device, index, &last->event) : 0;
    if (!status)
        return;
    device->driver->drain(device, index);
    for (last->event = NULL; last && !last->event;) {
        land(lane, last);
        heddle_fail(status, "no event could be recorded after it");
        complete(store, last, status, 0, 0);
        last = lane->flying.last ? hd_container(lane->flying.last, hd_replica, moving) : NULL;
    }
}

static bool issue_all(hd_store *store, hd_memory *memory, int index)
{
    enum { BYTES_WORTH_AN_EVENT = 4 << 20 };
    hd_copy_lane *lane = &memory->lanes[index];
    size_t unmarked = 0;
    for (bool issued = false;; issued = true) {
        hd_store_lock(store);
        hd_replica *to = next_copy(store, memory, index);
        hd_store(memory->has_requests,
                 memory->wanted.first || memory->finished.first || memory->lanes[HD_LANE_IN].planned.first ||
                     memory->lanes[HD_LANE_OUT].planned.first,
                 relaxed);
        hd_store_unlock(store);
        if (!to) {
            mark(store, memory, index);
            return issued;
        }
        int status = issue(store, memory->device, index, to);
        if (status != HD_PENDING) {
            complete(store, to, status, to->departure, hd_clock_now(store->clock));
            continue;
        }
        to->event = NULL;
        hd_list_append(&lane->flying, &to->moving);
        lane->flying_count++;
        lane->flying_bytes += to->datum->bytes;
        if ((unmarked += to->datum->bytes) >= BYTES_WORTH_AN_EVENT || store->clock->simulated ||
            store->trace) {
            mark(store, memory, index);
            unmarked = 0;
        }
    }
}

static bool complete_all(hd_store *store, hd_memory *memory, int index)
{
    hd_copy_lane *lane = &memory->lanes[index];
    hd_device *device = memory->device;
    size_t count = 0, bytes = 0;
    double began = 0;
    for (hd_link *link = lane->flying.first, *end; link; link = end) {
        for (end = link; !hd_container(end, hd_replica, moving)->event;)
            end = end->next;
        void *event = hd_container(end, hd_replica, moving)->event;
        int status = device->driver->poll(device, event);
        end = end->next;
        if (status == HD_PENDING && device->parallel_copies)
            continue;
        if (status == HD_PENDING)
            break;
        device->driver->forget(device, event);
        while (link != end) {
            hd_replica *to = hd_container(link, hd_replica, moving);
            link = link->next;
            land(lane, to);
            double start = device->parallel_copies ? to->departure : fmax(to->departure, lane->last_arrival);
            began = count++ ? began : start;
            bytes += to->datum->bytes;
            lane->last_arrival = hd_clock_now(store->clock);
            complete(store, to, status, start, lane->last_arrival);
        }
    }
    if (count && !store->clock->simulated && !device->lost)
        hd_link_record(store->models, memory->mover, index == HD_LANE_OUT, bytes / count,
                       (lane->last_arrival - began) / (double)count);
    return count > 0;
}

bool hd_store_pump(hd_store *store, int index)
{
    hd_memory *memory = &store->memories[index];
    bool progress = false;
    for (int lane = 0; lane < HD_COPY_LANES; lane++) {
        progress |= complete_all(store, memory, lane);
        if (hd_load(memory->has_requests, relaxed) && has_room(memory, lane, FLYING_COPIES, FLYING_BYTES))
            progress |= issue_all(store, memory, lane);
    }
    return progress;
}
