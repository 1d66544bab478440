/* Small values that cross the link on the lane of a task, just before or after its work. A copy of its own
 * would cost a round trip between the host and the device, which for a few numbers is most of the time. */
#include "data/internal.h"

#define EACH_PARCEL_SLOT(slot, claim, parcel)                                                               \
    for (hd_slot *slot = (claim)->slots; slot < (claim)->slots + hd_least((claim)->count, HD_PARCEL_SLOTS); \
         slot++)                                                                                            \
        if ((parcel)->slots >> (slot - (claim)->slots) & 1)

static size_t room_for(const hd_datum *datum)
{
    enum { ALIGNMENT = 64 };
    return (datum->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

bool hd_suits_parcel(const hd_store *store, const hd_slot *slot, int memory)
{
    if ((slot->mode & (HD_CHANGES | HD_COMMUTE | HD_UNORDERED)) != HD_WRITE)
        return false;
    const hd_datum *datum = slot->as.datum;
    const hd_device *device = store->memories[memory].device;
    return datum->bytes <= HD_PARCEL_BYTES && datum->bytes && datum->usual && datum->home <= HEDDLE_HOST &&
           device && device->copies_on_any_lane && !store->watches_homes && !hd_directory_of(datum);
}

static bool is_only_on_host(const hd_store *store, const hd_slot *slot)
{
    hd_datum *datum = slot->as.datum;
    hd_replica *host = &datum->replicas[HEDDLE_HOST];
    return slot->mode & HD_READ && hd_replica_is(host, HD_VALID) && !hd_valid_replica(store, datum, host) &&
           !hd_load(datum->copies, relaxed);
}

/* Gives the bytes that they need. */
static size_t choose_slots(const hd_store *store, const hd_claim *claim, hd_parcel *parcel, bool inward)
{
    size_t bytes = 0;
    parcel->slots = 0;
    for (unsigned i = 0; i < claim->count && i < HD_PARCEL_SLOTS; i++) {
        const hd_slot *slot = &claim->slots[i];
        if (hd_suits_parcel(store, slot, claim->memory) && (!inward || is_only_on_host(store, slot))) {
            parcel->slots |= 1U << i;
            bytes += room_for(slot->as.datum);
        }
    }
    return bytes;
}

static char *start_of(const hd_parcel *parcel)
{
    return (char *)parcel->buffer.buffer + parcel->buffer.offset;
}

/* The copy of a datum between the host and a memory, with `image` in place of the device's end. */
static void copy_image(const hd_store *store, hd_datum *datum, int memory, char *image, bool inward)
{
    hd_replica *host = &datum->replicas[HEDDLE_HOST], *device = &datum->replicas[memory];
    hd_move move = {.datum = datum,
                    .from = inward ? host : device,
                    .to = inward ? device : host,
                    .bytes = datum->bytes,
                    .whole = true};
    hd_describe_copy(store, &move);
    hd_strided_copy copy = hd_copy_with_buffer(move.copy, !inward);
    hd_strided_end *end = inward ? &copy.to : &copy.from;
    end->buffer = image;
    end->offset = 0;
    hd_copy_on_host(&copy, 0, datum->bytes);
}

void hd_parcel_choose(hd_store *store, const hd_claim *claim, hd_parcel *parcel)
{
    size_t bytes;
    while ((bytes = choose_slots(store, claim, parcel, true)) > parcel->buffer.size) {
        hd_parcel_empty(store, parcel);
        if (hd_take_block(store, &store->staging, bytes, &parcel->buffer))
            return;
    }
}

void hd_parcel_empty(hd_store *store, hd_parcel *parcel)
{
    if (parcel->buffer.size)
        hd_pool_give(&store->staging.pool, &parcel->buffer);
    *parcel = (hd_parcel){0};
}

void hd_parcel_fill(hd_store *store, const hd_claim *claim, const hd_parcel *parcel)
{
    char *image = start_of(parcel);
    double now = store->trace ? hd_clock_now(store->clock) : 0;
    EACH_PARCEL_SLOT (slot, claim, parcel) {
        hd_datum *datum = slot->as.datum;
        copy_image(store, datum, claim->memory, image, true);
        hd_count_copy(store, &(hd_trace_copy){datum->handle.serial, HEDDLE_HOST, claim->memory, datum->bytes,
                                              true, now, now});
        image += room_for(datum);
    }
}

static int send(hd_store *store, const hd_claim *claim, const hd_parcel *parcel, int lane, bool inward)
{
    hd_device *device = store->memories[claim->memory].device;
    hd_place image = {.buffer = start_of(parcel)};
    EACH_PARCEL_SLOT (slot, claim, parcel) {
        const hd_block *block = &slot->as.datum->replicas[claim->memory].block;
        hd_place replica = {.device = device, .buffer = block->buffer, .offset = block->offset};
        hd_copy copy = {inward ? image : replica, inward ? replica : image, slot->as.datum->bytes, 1, 1};
        int status = device->driver->copy(device, lane, &copy);
        if (status)
            return status;
        image.offset += room_for(slot->as.datum);
    }
    return 0;
}

int hd_parcel_send_in(hd_store *store, const hd_claim *claim, const hd_parcel *parcel, int lane)
{
    return send(store, claim, parcel, lane, true);
}

void hd_parcel_send_out(hd_store *store, const hd_claim *claim, hd_parcel *parcel, int lane)
{
    size_t bytes = choose_slots(store, claim, parcel, false);
    if (!bytes)
        return;
    hd_store_lock(store);
    int status = hd_take_block(store, &store->staging, bytes, &parcel->buffer);
    hd_store_unlock(store);
    if (status || send(store, claim, parcel, lane, false))
        parcel->slots = 0;
}

/* The copy is planned as any other, and taken back from its lane before that sees it. */
static void deliver(hd_store *store, hd_datum *datum, int memory, char *image)
{
    hd_list *planned = &store->memories[memory].lanes[HD_LANE_OUT].planned;
    hd_store_lock(store);
    hd_speculate(store, datum, HEDDLE_HOST);
    hd_move *move = hd_move_of(planned->last);
    bool is_ours = move && move->datum == datum && !hd_directory_of(datum);
    if (is_ours)
        hd_list_remove(planned, &move->link);
    hd_store_unlock(store);
    if (!is_ours)
        return;
    copy_image(store, datum, memory, image, false);
    double now = store->trace ? hd_clock_now(store->clock) : 0;
    hd_end_move(store, move, now, now);
}

void hd_parcel_deliver(hd_store *store, const hd_claim *claim, const hd_parcel *parcel)
{
    char *image = start_of(parcel);
    EACH_PARCEL_SLOT (slot, claim, parcel) {
        deliver(store, slot->as.datum, claim->memory, image);
        image += room_for(slot->as.datum);
    }
}

void hd_parcel_free(hd_store *store, hd_parcel *parcel)
{
    hd_store_lock(store);
    hd_parcel_empty(store, parcel);
    hd_store_unlock(store);
}
