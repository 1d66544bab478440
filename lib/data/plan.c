/* The books of a copy: any thread commits to one, and its device's worker ends it. */
#include "data/internal.h"

#include <stdio.h>

void hd_plan_copy(hd_store *store, hd_replica *from, hd_replica *to, bool demanded)
{
    bool outward = to->memory == HEDDLE_HOST;
    hd_memory *port = &store->memories[outward ? from->memory : to->memory];
    if (hd_is_host_home(to)) {
        hd_home_verify(store, to->datum);
        hd_home_will_change(store, to->datum);
    }
    hd_set_state(store, to, HD_ARRIVING);
    hd_count_arrival(to, 1);
    to->source = from;
    to->demanded = demanded;
    to->status = 0;
    from->pins++;
    to->pins++;
    store->memories[from->memory].sending_bytes += to->datum->bytes;
    store->memories[from->memory].users++;
    store->memories[to->memory].users++;
    hd_bump(to->datum->copies, 1);
    hd_bump(store->memories[to->memory].arriving_bytes, to->datum->bytes);
    hd_list_append(&port->lanes[outward ? HD_LANE_OUT : HD_LANE_IN].planned, &to->moving);
    hd_store_request(store, port);
}

void hd_fail_copy(hd_store *store, hd_replica *to, int status)
{
    char label[HD_LABEL_SIZE];
    if (to->status)
        return;
    to->status = status;
    hd_store_lock(store);
    hd_fail_within(status, "copying %s from %s to %s", hd_store_label(store, to->datum, label),
                   store->memories[to->source->memory].info.name, store->memories[to->memory].info.name);
    snprintf(store->fault_text, sizeof store->fault_text, "%s", heddle_error());
    hd_store_unlock(store);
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

void hd_end_copy(hd_store *store, hd_replica *to, double start, double end)
{
    hd_replica *from = to->source;
    hd_datum *datum = to->datum;
    hd_memory *origin = &store->memories[from->memory], *target = &store->memories[to->memory];
    int status = to->status;
    hd_store_lock(store);
    if (status) {
        to->fault = to->demanded ? status : 0;
        datum->has_faults = true;
        if (from->leaving)
            origin->fault = status;
    } else {
        hd_bump(target->bytes_received, datum->bytes);
        hd_bump(target->copies_received, 1);
    }
    if (!status && store->trace)
        hd_trace_copied(store->trace, &(hd_trace_copy){datum->handle.serial, from->memory, to->memory,
                                                       datum->bytes, to->demanded, start, end});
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
        /* A full host would drop its new copy as a spare one, and the write-back would start over. */
        if (target->starved && !from->pins && hd_replica_is(to, HD_VALID))
            hd_evict_clean(store, from);
    }
    if (to->relayed && to->memory == HEDDLE_HOST)
        relay(store, to);
    store->has_changed = true;
    hd_store_unlock(store);
}
