/* The end of a copy. */
#include "data/directory.h"

/* The counters and the trace are of what crosses a link. */
void hd_count_copy(hd_store *store, const hd_trace_copy *copy)
{
    hd_memory *target = &store->memories[copy->to];
    if (copy->from == copy->to)
        return;
    hd_bump(target->bytes_received, copy->bytes);
    hd_bump(target->copies_received, 1);
    if (store->trace)
        hd_trace_copied(store->trace, copy);
}

/* It is clean now, so the next search for a victim finds it at the front. */
static void end_write_back(hd_store *store, const hd_move *move)
{
    hd_replica *victim = move->from;
    hd_memory *origin = &store->memories[victim->memory];
    if (move->status)
        origin->fault = move->status;
    if (--victim->leaving)
        return;
    origin->leaving_bytes -= victim->block.size;
    hd_list_remove(&origin->residents, &victim->resident);
    hd_list_insert(&origin->residents, NULL, &victim->resident);
    /* A full host would drop its new copy as a spare one, and the write-back would start over. */
    if (store->memories[move->to->memory].starved && !victim->pins &&
        (hd_directory_of(move->datum) ? !hd_holds_alone(store, victim) : hd_replica_is(move->to, HD_VALID)))
        hd_evict_clean(store, victim);
}

void hd_end_move(hd_store *store, hd_move *move, double start, double end)
{
    hd_datum *datum = move->datum;
    hd_replica *from = move->from, *to = move->to, *asker = &datum->replicas[to->memory];
    hd_memory *origin = &store->memories[from->memory], *target = &store->memories[to->memory];
    hd_store_lock(store);
    bool succeeded = !move->status && !target->lost;
    if (move->status) {
        asker->fault = asker->demanded ? move->status : 0;
        datum->has_faults = true;
    } else {
        hd_count_copy(store, &(hd_trace_copy){datum->handle.serial, from->memory, to->memory, move->bytes,
                                              asker->demanded, start, end});
    }
    asker->arriving--;
    asker->spoilt |= !succeeded;
    if (hd_directory_of(datum))
        hd_parts_arrive(store, move, succeeded);
    else
        hd_set_state(store, to, succeeded ? HD_VALID : HD_STALE);
    if (hd_unlikely(datum->layout) && succeeded)
        hd_measure_object(store, to);
    hd_bump(datum->copies, -1);
    if (to->memory == HEDDLE_HOST && hd_is_home(to))
        hd_home_has_changed(store, datum);
    hd_bump(target->arriving_bytes, -move->bytes);
    from->sending--;
    from->pins--;
    to->pins--;
    origin->sending_bytes -= move->bytes;
    origin->users--;
    target->users--;
    if (move->pinned)
        hd_end_pinned_move(store, move);
    if (move->evicts)
        end_write_back(store, move);
    if (!asker->arriving && to->memory == HEDDLE_HOST)
        hd_relay(store, datum);
    hd_drop_move(store, move);
    store->has_changed = true;
    hd_store_unlock(store);
}

void hd_make_host_moves(hd_store *store)
{
    for (;;) {
        hd_store_lock(store);
        hd_move *move = hd_move_of(store->host_moves.first);
        if (move)
            hd_list_remove(&store->host_moves, &move->link);
        hd_store_unlock(store);
        if (!move)
            return;
        hd_describe_copy(store, move);
        if (!store->hollow)
            hd_copy_on_host(&move->copy, 0, move->bytes);
        hd_end_move(store, move, 0, 0);
    }
}
