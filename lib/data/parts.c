/* Copies the parts of an array that a replica lacks, and no others. */
#include "data/directory.h"

/* The same memory before a peer, a peer before the host, and the disk last. */
static int distance(const hd_store *store, const hd_replica *to, const hd_replica *from)
{
    return from->memory == to->memory    ? 0
           : from->memory == store->disk ? 3
           : from->memory == HEDDLE_HOST ? 2
                                         : 1;
}

static void consider(const hd_store *store, const hd_replica *to, const hd_part *part, hd_replica *from,
                     hd_replica **best)
{
    if (!hd_replica_holds(from, part) || !hd_is_exact(from->datum) ||
        (from->memory != to->memory && !hd_store_reaches(store, to->memory, from->memory)))
        return;
    int nearer = *best ? distance(store, to, *best) - distance(store, to, from) : 1;
    if (nearer > 0 || (!nearer && store->memories[from->memory].sending_bytes <
                                      store->memories[(*best)->memory].sending_bytes))
        *best = from;
}

/* NULL if no holder is within reach. */
static hd_replica *source_of(const hd_store *store, hd_datum *datum, const hd_replica *to,
                             const hd_part *part)
{
    hd_replica *best = NULL;
    for (int m = 0; m < store->memory_count; m++) {
        consider(store, to, part, &datum->root->replicas[m], &best);
        if (part->owner)
            consider(store, to, part, &part->owner->replicas[m], &best);
        if (datum->parent && datum != part->owner && !datum->replicas[m].arriving)
            consider(store, to, part, &datum->replicas[m], &best);
    }
    return best;
}

static bool is_wished(const hd_store *store, const hd_wish *wish, const hd_part *part)
{
    if (hd_replica_holds(wish->to, part))
        return false;
    if (wish->victim)
        return !hd_is_held_elsewhere(store, part, wish->victim);
    return !wish->beyond ||
           (!hd_replica_holds(wish->beyond, part) && !source_of(store, wish->datum, wish->beyond, part));
}

static bool is_on_its_way(const hd_wish *wish, const hd_part *part)
{
    return hd_is_roots(wish->to) && hd_part_is(part, HD_ARRIVES_THERE, wish->to->memory);
}

/* Gives whether anything is missing, in *missing, and whether any of that has yet to be planned. */
static bool needs_moves(const hd_store *store, const hd_wish *wish, bool *missing)
{
    hd_directory *directory = hd_directory_of(wish->datum);
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(wish->datum)) {
        if (!is_wished(store, wish, hd_part_of(directory, entry)))
            continue;
        *missing = true;
        if (!is_on_its_way(wish, hd_part_of(directory, entry)))
            return true;
    }
    return false;
}

/* Parts come in the order of memory, so neighbours with one source meet at the end of the list. */
static void join_last(hd_store *store, hd_list *moves)
{
    for (hd_move *last, *before;
         last = hd_move_of(moves->last), (before = hd_move_of(last->link.previous));) {
        if (before->from != last->from || !hd_box_join(&before->box, &last->box))
            return;
        hd_list_remove(moves, &last->link);
        hd_drop_move(store, last);
    }
}

static int list_moves(hd_store *store, const hd_wish *wish, hd_list *moves)
{
    bool reached = true;
    hd_directory *directory = hd_directory_of(wish->datum);
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(wish->datum)) {
        const hd_part *part = hd_part_of(directory, entry);
        if (!is_wished(store, wish, part) || is_on_its_way(wish, part))
            continue;
        hd_replica *from = wish->victim ? wish->victim : source_of(store, wish->datum, wish->to, part);
        if (from && wish->early && from->memory == wish->early->memory)
            return HD_TOO_EARLY;
        if (!(reached &= from != NULL) || !from)
            continue;
        hd_move *move = hd_new_move(store, wish->datum, from, wish->to, wish->demanded);
        if (!move)
            return hd_no_memory();
        move->whole = false;
        move->as_of = directory->clock;
        move->evicts = wish->victim;
        move->box = hd_entry_box(&directory->parts, entry);
        hd_box_clip(&move->box, hd_box_of(wish->datum));
        hd_list_append(moves, &move->link);
        join_last(store, moves);
    }
    return reached ? 0 : HD_OUT_OF_REACH;
}

static void plan(hd_store *store, hd_move *move)
{
    hd_directory *directory = hd_directory_of(move->datum);
    if (!move->whole)
        move->bytes = hd_box_volume(&move->box) * move->datum->shape.view.element_size;
    if (hd_is_roots(move->to))
        HD_EACH_BOX (entry, &directory->parts, &move->box)
            hd_set_part(hd_part_of(directory, entry), HD_ARRIVES_THERE, move->to->memory, true);
    /* Copies between slices have by now cost about as much as laying them in one block will. */
    if (move->from->memory == move->to->memory)
        directory->mirrored |= (directory->local_bytes += move->bytes) >= directory->root->bytes / 2;
    hd_plan_move(store, move);
}

/* The next write to any of these must tell the directory again. */
static void end_sole_holding(hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    hd_list_slice(datum);
    HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum))
        hd_slice_of(directory, entry)->sole = NULL;
}

void hd_plan_whole_slice(hd_store *store, hd_move *move)
{
    move->box = *hd_box_of(move->datum);
    move->as_of = hd_is_roots(move->from) ? hd_directory_of(move->datum)->clock : move->from->as_of;
    move->to->as_of = 0;
    end_sole_holding(move->datum);
    plan(store, move);
}

static int move_whole_view(hd_store *store, hd_datum *view, hd_replica *from, hd_replica *to, bool demanded)
{
    hd_move *move = hd_new_move(store, view, from, to, demanded);
    if (!move)
        return hd_no_memory();
    hd_plan_whole_slice(store, move);
    return HD_WAIT;
}

/* Its own elements go as one, from home. */
static int fetch_view(hd_store *store, const hd_wish *wish)
{
    hd_wish home = *wish;
    home.to = &wish->datum->root->replicas[HEDDLE_HOST];
    int status = hd_fetch_parts(store, &home);
    return status ? status : move_whole_view(store, wish->datum, home.to, wish->to, wish->demanded);
}

/* A column that crosses many rows would take a tiny copy from each, and so would the next column. Each row
 * goes whole instead, as a copy for its owner, for which any writer of it then waits. */
static void fetch_slivers_whole(hd_store *store, const hd_wish *wish)
{
    enum { SLIVER_BYTES = 4096 };
    hd_directory *directory = hd_directory_of(wish->datum);
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(wish->datum)) {
        const hd_part *part = hd_part_of(directory, entry);
        hd_datum *owner = part->owner;
        hd_box whole = hd_entry_box(&directory->parts, entry), needed = whole;
        hd_box_clip(&needed, hd_box_of(wish->datum));
        if (!owner || owner == wish->datum || !is_wished(store, wish, part) || is_on_its_way(wish, part) ||
            hd_box_volume(&needed) * owner->shape.view.element_size >= SLIVER_BYTES ||
            owner->replicas[wish->to->memory].arriving || owner->replicas[wish->to->memory].spoilt)
            continue;
        hd_replica *from = source_of(store, owner, wish->to, part);
        hd_move *move = from && !(wish->early && from->memory == wish->early->memory)
                            ? hd_new_move(store, owner, from, wish->to, false)
                            : NULL;
        if (!move)
            continue;
        move->whole = false;
        move->box = whole;
        end_sole_holding(owner);
        plan(store, move);
    }
}

int hd_fetch_parts(hd_store *store, const hd_wish *wish)
{
    assert(hd_is_locked(&store->lock));
    hd_datum *datum = wish->datum;
    hd_replica *asker = &datum->replicas[wish->to->memory];
    bool missing = false;
    asker->demanded |= wish->demanded;
    if (asker->arriving)
        return HD_WAIT;
    if (!wish->victim && hd_tidy_parts(datum)) {
        hd_directory_of(datum)->mirrored = true;
        if (hd_is_roots(wish->to))
            fetch_slivers_whole(store, wish);
    }
    if (!needs_moves(store, wish, &missing))
        return missing ? HD_WAIT : 0;
    if (!hd_is_roots(wish->to) && wish->to->sending) /* a copy may be reading what this would write */
        return HD_WAIT;
    if (wish->demanded && asker->fault)
        return hd_take_fault(store, &asker->fault);
    if (!hd_is_exact(datum) && !hd_is_roots(wish->to))
        return fetch_view(store, wish);
    if (hd_is_roots(wish->to) && !hd_box_map_split(&hd_directory_of(datum)->parts, hd_box_of(datum)))
        return hd_no_memory();
    hd_list moves = {0};
    int status = list_moves(store, wish, &moves);
    if (!status)
        end_sole_holding(datum);
    for (hd_move *move; (move = hd_move_of(moves.first));) {
        hd_list_remove(&moves, &move->link);
        (status ? hd_drop_move : plan)(store, move);
    }
    return status ? status : HD_WAIT;
}

int hd_send_views_home(hd_store *store, hd_datum *datum, const hd_datum *spared, const hd_claim *claim)
{
    hd_directory *directory = hd_directory_of(datum);
    int status = 0;
    if (!directory->has_views)
        return 0;
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(datum)) {
        const hd_part *part = hd_part_of(directory, entry);
        hd_datum *view = part->owner;
        if (!view || view == spared || hd_is_exact(view) || hd_part_is(part, HD_HELD_THERE, HEDDLE_HOST))
            continue;
        if (claim && claim->early)
            return HD_TOO_EARLY;
        if (claim && view->replicas[HEDDLE_HOST].fault)
            return hd_take_fault(store, &view->replicas[HEDDLE_HOST].fault);
        hd_replica *from = view->replicas;
        while (from->as_of < part->stamp)
            from++;
        status = view->replicas[HEDDLE_HOST].arriving
                     ? HD_WAIT
                     : move_whole_view(store, view, from, &directory->root->replicas[HEDDLE_HOST], claim);
        if (status != HD_WAIT)
            break;
    }
    return status;
}

bool hd_holds_alone(const hd_store *store, const hd_replica *replica)
{
    hd_directory *directory = hd_directory_of(replica->datum);
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(replica->datum))
        if (hd_replica_holds(replica, hd_part_of(directory, entry)) &&
            !hd_is_held_elsewhere(store, hd_part_of(directory, entry), replica))
            return true;
    return false;
}

void hd_parts_arrive(hd_store *store, const hd_move *move, bool succeeded)
{
    hd_directory *directory = hd_directory_of(move->datum);
    hd_replica *to = move->to, *asker = &move->datum->replicas[to->memory];
    const hd_box *box = move->whole ? hd_box_of(move->datum) : &move->box;
    if (hd_is_roots(to)) {
        HD_EACH_BOX (entry, &directory->parts, box) {
            hd_part *part = hd_part_of(directory, entry);
            hd_box own = hd_entry_box(&directory->parts, entry);
            if (!hd_part_is(part, HD_ARRIVES_THERE, to->memory))
                continue;
            hd_set_part(part, HD_ARRIVES_THERE, to->memory, false);
            hd_set_part(part, HD_HELD_THERE, to->memory, succeeded);
            directory->held[to->memory] += succeeded ? hd_box_volume(&own) : 0;
        }
        hd_coalesce_parts(directory, box);
    } else if (!asker->arriving && !asker->spoilt) {
        to->as_of = move->as_of;
    }
    if (!asker->arriving)
        hd_refresh_state(store, move->datum, to);
}
