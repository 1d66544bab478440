/* Commits to a copy. Any thread may, and its device's worker carries it out. */
#include "data/internal.h"

#include <stdio.h>

hd_move *hd_new_move(hd_store *store, hd_datum *datum, hd_replica *from, hd_replica *to, bool demanded)
{
    hd_move *move = hd_move_of(store->spare_moves.first);
    if (move)
        hd_list_remove(&store->spare_moves, &move->link);
    else if (!(move = malloc(sizeof *move)))
        return NULL;
    /* Its box and its copy are long, and are set when they are needed. */
    move->link = (hd_link){0};
    move->datum = datum;
    move->from = from;
    move->to = to;
    move->bytes = datum->value_bytes;
    move->whole = true;
    move->evicts = false;
    move->demanded = demanded;
    move->pinned = NULL;
    move->status = 0;
    return move;
}

void hd_drop_move(hd_store *store, hd_move *move)
{
    hd_list_insert(&store->spare_moves, NULL, &move->link);
}

void hd_plan_move(hd_store *store, hd_move *move)
{
    hd_datum *datum = move->datum;
    hd_replica *from = move->from, *to = move->to, *asker = &datum->replicas[to->memory];
    hd_memory *origin = &store->memories[from->memory], *target = &store->memories[to->memory];
    if (!asker->arriving++) {
        if (to->memory == HEDDLE_HOST && hd_is_home(to)) {
            hd_home_verify(store, datum);
            hd_home_will_change(store, datum);
        }
        hd_set_state(store, asker, HD_ARRIVING);
        asker->demanded = move->demanded;
        asker->spoilt = false;
    }
    if (move->evicts && !from->leaving++)
        origin->leaving_bytes += from->block.size;
    from->sending++;
    from->pins++;
    to->pins++;
    origin->sending_bytes += move->bytes;
    origin->users++;
    target->users++;
    hd_bump(datum->copies, 1);
    hd_bump(target->arriving_bytes, move->bytes);
    hd_memory *port = target->device ? target : origin;
    if (!port->device) {
        hd_list_append(&store->host_moves, &move->link);
        return;
    }
    hd_list_append(&port->lanes[port == target ? HD_LANE_IN : HD_LANE_OUT].planned, &move->link);
    hd_store_request(store, port);
}

void hd_fail_move(hd_store *store, hd_move *move, int status)
{
    char label[HD_LABEL_SIZE];
    if (move->status)
        return;
    move->status = status;
    hd_store_lock(store);
    hd_fail_within(status, "copying %s from %s to %s", hd_store_label(store, move->datum, label),
                   store->memories[move->from->memory].info.name,
                   store->memories[move->to->memory].info.name);
    snprintf(store->fault_text, sizeof store->fault_text, "%s", heddle_error());
    hd_store_unlock(store);
}
