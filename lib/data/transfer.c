/* Carries planned copies over a device's two copy lanes, on its mover's thread.
 *
 * A lane carries pieces. A copy that the driver can make directly is one piece for each box that it takes.
 * Any other is cut into pieces
 * as the lane has room, each with a pinned buffer that is filled before it crosses the link, or emptied
 * after. So the lane's limits also bound the pinned memory, and the link and the cores work at once. */
#include "data/internal.h"

#include <math.h>

/* Little enough is put on a lane that a copy which a task needs never queues behind much. */
enum { MOST_PIECES = 64, MOST_BYTES = 64 << 20, SPECULATIVE_PIECES = 16, SPECULATIVE_BYTES = 16 << 20 };
enum { BYTES_WORTH_AN_EVENT = 4 << 20 };
/* Buffers that stay in the processor's cache spare the memory two of its three passes over each byte. */
enum { MOST_STAGED_BYTES = 16 << 20 };

typedef struct piece {
    hd_link link; /* first, for hd_store_close() */
    hd_move *move;
    size_t bytes;
    hd_copy copy;
    void *event;     /* which also stands for the pieces before it that have none */
    hd_block buffer; /* none if the copy is direct */
    hd_staging staging;
} piece;

/* One visit to a lane. */
typedef struct pump {
    hd_store *store;
    hd_memory *memory;
    hd_device *device;
    hd_copy_lane *lane;
    int index;
    bool progress;
    size_t unmarked;          /* bytes that were sent since the last event */
    size_t arrivals, arrived; /* the copies that have ended well, and their bytes */
    double began;             /* the first of those */
} pump;

static piece *piece_of(hd_link *link)
{
    return link ? hd_container(link, piece, link) : NULL;
}

static bool has_room(const pump *p, size_t pieces, size_t bytes)
{
    return p->lane->pieces < 2 || (p->lane->pieces < pieces && p->lane->bytes < bytes) ||
           p->device->parallel_copies;
}

static bool has_staging_room(const pump *p)
{
    return p->lane->pieces < 2 || p->lane->staged_bytes < MOST_STAGED_BYTES || p->store->clock->simulated;
}

/* Ends the copy if this was the last of its pieces. */
static void count_down(pump *p, hd_move *move)
{
    if (--move->pieces)
        return;
    double start =
        p->device->parallel_copies ? move->departure : fmax(move->departure, p->lane->last_arrival);
    p->lane->last_arrival = hd_clock_now(p->store->clock);
    if (!move->status && move->from->memory != move->to->memory) {
        p->began = p->arrivals++ ? p->began : start;
        p->arrived += move->bytes;
    }
    hd_end_move(p->store, move, start, p->lane->last_arrival);
}

static void retire(pump *p, piece *done, int status)
{
    if (status)
        hd_fail_move(p->store, done->move, status);
    if (done->buffer.size) {
        p->lane->staged_bytes -= done->bytes;
        hd_store_lock(p->store);
        hd_pool_give(&p->store->staging.pool, &done->buffer);
        hd_store_unlock(p->store);
    }
    p->lane->pieces--;
    p->lane->bytes -= done->bytes;
    hd_list_insert(&p->memory->spare_pieces, NULL, &done->link);
    count_down(p, done->move);
}

/* A short copy costs less than handing it over, and much less than waking a core for it alone. Nothing would
 * come back for a piece of a synchronous driver, and a simulation has one thread. */
static bool is_done_by_mover(const pump *p, const piece *staged)
{
    size_t chunk = p->store->staging_queue.chunk_bytes;
    return staged->bytes <= (p->lane->pieces > 1 ? chunk / 16 : chunk) || p->device->driver->synchronous ||
           p->store->clock->simulated;
}

/* Fills or empties a piece's buffer, or gives HD_PENDING and leaves that to the cores. */
static int stage(pump *p, piece *staged)
{
    int status = staged->staging.fills ? hd_check_object(p->store, staged->move->from) : 0;
    if (status)
        return status;
    if (is_done_by_mover(p, staged)) {
        hd_staging_do(&staged->staging);
        return 0;
    }
    hd_list_append(&p->lane->on_host, &staged->link);
    hd_staging_post(&p->store->staging_queue, &staged->staging);
    return HD_PENDING;
}

/* The driver has finished with a piece. */
static void land(pump *p, piece *landed, int status)
{
    if (!status && !landed->move->status && landed->buffer.size && p->index == HD_LANE_OUT)
        status = stage(p, landed);
    if (status != HD_PENDING)
        retire(p, landed, status);
}

/* Gives the latest piece an event. */
static void mark(pump *p)
{
    hd_list *flying = &p->lane->flying;
    piece *last = piece_of(flying->last);
    int status = last && !last->event ? p->device->driver->record(p->device, p->index, &last->event) : 0;
    p->unmarked = 0;
    if (!status)
        return;
    p->device->driver->drain(p->device, p->index);
    for (last->event = NULL; last && !last->event; last = piece_of(flying->last)) {
        hd_list_remove(flying, &last->link);
        retire(p, last, heddle_fail(status, "no event could be recorded after it"));
    }
}

static int check_device(const hd_device *device)
{
    return device->lost ? heddle_fail(HEDDLE_DEVICE_FAULT, "the device was lost") : 0;
}

/* A root's buffer holds other slices too, and a home's may hold other data. A slice's is in use while a part
 * of it is copied. */
static bool shares_buffer(const hd_move *move, const hd_replica *end)
{
    const hd_datum *datum = end->datum;
    return hd_is_home(end) || (!move->whole && move->bytes != datum->bytes) || datum != move->datum;
}

static int enqueue(pump *p, piece *ready)
{
    hd_device *device = p->device;
    const hd_move *move = ready->move;
    int status = check_device(device);
    if (!status && device->driver->serialise &&
        (shares_buffer(move, p->index == HD_LANE_IN ? move->to : move->from) ||
         move->from->memory == move->to->memory))
        status = device->driver->serialise(device, p->index);
    if (status)
        return status;
    if (hd_is_object(p->store, move->from) && hd_is_object(p->store, move->to) && !p->store->hollow)
        return hd_copy_object(p->store, move, device, p->index);
    return device->driver->copy(device, p->index, &ready->copy);
}

static void send(pump *p, piece *ready)
{
    hd_device *device = p->device;
    int status = enqueue(p, ready);
    if (status && !device->driver->synchronous)
        device->driver->drain(device, p->index); /* part of it may be on the lane, with no event to tell */
    if (status || device->driver->synchronous) {
        land(p, ready, status);
        return;
    }
    ready->event = NULL;
    hd_list_append(&p->lane->flying, &ready->link);
    size_t worth = ready->buffer.size ? p->store->staging_queue.piece_bytes / 2 : BYTES_WORTH_AN_EVENT;
    if ((p->unmarked += ready->bytes) >= worth || p->store->clock->simulated || p->store->trace)
        mark(p);
}

/* NULL if host memory is short, which fails the copy. */
static piece *new_piece(pump *p, hd_move *move, const hd_copy *copy)
{
    piece *made = piece_of(p->memory->spare_pieces.first);
    if (made) {
        hd_list_remove(&p->memory->spare_pieces, &made->link);
    } else if (!(made = calloc(1, sizeof *made))) {
        hd_fail_move(p->store, move, hd_no_memory());
        return NULL;
    }
    made->move = move;
    made->copy = *copy;
    made->bytes = hd_part_bytes(copy);
    move->pieces++;
    p->lane->pieces++;
    p->lane->bytes += made->bytes;
    return made;
}

static int take_buffer(hd_store *store, piece *staged)
{
    hd_store_lock(store);
    int status = hd_take_block(store, &store->staging, staged->bytes, &staged->buffer);
    hd_store_unlock(store);
    return status;
}

/* Gives a piece a dense buffer in place of its host replica. */
static int add_buffer(pump *p, piece *cut, size_t at)
{
    bool inward = p->index == HD_LANE_IN;
    int status = check_device(p->device);
    if (status || (status = take_buffer(p->store, cut)))
        return status;
    p->lane->staged_bytes += cut->bytes;
    hd_place *buffer = inward ? &cut->copy.from : &cut->copy.to;
    buffer->buffer = (char *)cut->buffer.buffer + cut->buffer.offset;
    buffer->offset = 0;
    cut->staging = (hd_staging){.copy = hd_copy_with_buffer(cut->move->copy, !inward),
                                .layout = cut->move->datum->layout,
                                .fills = inward,
                                .at = at,
                                .bytes = cut->bytes};
    hd_strided_end *end = inward ? &cut->staging.copy.to : &cut->staging.copy.from;
    end->buffer = buffer->buffer;
    end->offset = -at;
    return 0;
}

/* An object is packed whole, and a simulated copy must take the same time with bodies as without. */
static void cut_piece(pump *p, hd_move *move)
{
    size_t at = p->lane->cut_bytes;
    bool in_one = !move->staged || move->datum->layout || p->store->clock->simulated;
    size_t most = in_one ? SIZE_MAX : p->store->staging_queue.piece_bytes;
    hd_copy part;
    if (move->staged) {
        hd_strided_copy link = hd_copy_with_buffer(move->copy, p->index == HD_LANE_IN);
        part = hd_copy_part(&link, at, most);
    } else {
        part = hd_copy_part(&move->copy, at, most);
    }
    piece *cut = new_piece(p, move, &part);
    if (!cut)
        return;
    p->lane->cut_bytes += cut->bytes;
    int status = move->staged ? add_buffer(p, cut, at) : 0;
    if (!status && move->staged && p->index == HD_LANE_IN && (status = stage(p, cut)) == HD_PENDING)
        return;
    if (status)
        retire(p, cut, status);
    else
        send(p, cut);
}

static void go_on_cutting(pump *p)
{
    hd_move *move = p->lane->cutting;
    if (!move->status)
        cut_piece(p, move);
    if (move->status || p->lane->cut_bytes == move->bytes) {
        p->lane->cutting = NULL;
        count_down(p, move);
    }
}

static void start_copy(pump *p, hd_move *move)
{
    hd_store *store = p->store;
    const hd_replica *host = p->index == HD_LANE_OUT ? move->to : move->from;
    move->departure = hd_clock_now(store->clock);
    move->pieces = 1; /* for those yet to come */
    hd_describe_copy(store, move);
    move->staged = host->memory == HEDDLE_HOST && !hd_copies_directly(store, p->device, move, host);
    p->lane->cutting = move;
    p->lane->cut_bytes = 0;
    if (!move->staged)
        go_on_cutting(p);
}

static void start_all(pump *p)
{
    for (hd_move *move; has_room(p, MOST_PIECES, MOST_BYTES); p->progress = true) {
        if (p->lane->cutting && !has_staging_room(p))
            return;
        if (p->lane->cutting)
            go_on_cutting(p);
        else if (hd_load(p->memory->has_requests, relaxed) &&
                 (move = hd_next_move(p->store, p->memory, p->index,
                                      has_room(p, SPECULATIVE_PIECES, SPECULATIVE_BYTES))))
            start_copy(p, move);
        else
            return;
    }
}

static void collect_from_link(pump *p)
{
    hd_device *device = p->device;
    for (hd_link *link = p->lane->flying.first, *end; link; link = end) {
        for (end = link; !piece_of(end)->event;)
            end = end->next;
        void *event = piece_of(end)->event;
        int status = device->driver->poll(device, event);
        end = end->next;
        if (status == HD_PENDING && device->parallel_copies)
            continue;
        if (status == HD_PENDING)
            break;
        device->driver->forget(device, event);
        while (link != end) {
            piece *landed = piece_of(link);
            link = link->next;
            hd_list_remove(&p->lane->flying, &landed->link);
            land(p, landed, status);
        }
        p->progress = true;
    }
}

static void collect_from_host(pump *p)
{
    for (hd_link *link = p->lane->on_host.first, *next; link; link = next) {
        piece *staged = piece_of(link);
        next = link->next;
        if (!hd_staging_is_done(&staged->staging))
            continue;
        hd_list_remove(&p->lane->on_host, link);
        if (p->index == HD_LANE_IN && !staged->move->status)
            send(p, staged);
        else
            retire(p, staged, 0);
        p->progress = true;
    }
}

static bool is_staging(const hd_store *store, const hd_memory *memory)
{
    return (memory->lanes[HD_LANE_IN].staged_bytes || memory->lanes[HD_LANE_OUT].staged_bytes) &&
           !store->clock->simulated;
}

bool hd_store_pump_is_due(const hd_store *store, int index)
{
    const double period = 100e-6; /* a small part of the time that a lane's buffers last */
    const hd_memory *memory = &store->memories[index];
    return is_staging(store, memory) && hd_real_time() - memory->pumped_at > period;
}

bool hd_store_pump(hd_store *store, int index)
{
    hd_memory *memory = &store->memories[index];
    hd_device *device = memory->device;
    bool progress = false;
    for (int lane = 0; lane < HD_COPY_LANES; lane++) {
        if (!hd_lane_is_copying(&memory->lanes[lane]) && !hd_load(memory->has_requests, relaxed))
            continue;
        pump p = {
            .store = store, .memory = memory, .device = device, .lane = &memory->lanes[lane], .index = lane};
        collect_from_link(&p);
        collect_from_host(&p);
        start_all(&p);
        mark(&p);
        if (p.arrivals && !store->clock->simulated && !device->driver->synchronous && !device->lost)
            hd_transfer_record(store->models, memory->mover, lane == HD_LANE_OUT, p.arrived / p.arrivals,
                               (p.lane->last_arrival - p.began) / (double)p.arrivals);
        progress |= p.progress;
    }
    if (memory->owes_host_moves) {
        memory->owes_host_moves = false;
        hd_make_host_moves(store);
    }
    if (is_staging(store, memory))
        memory->pumped_at = hd_real_time();
    return progress;
}
