#include "receive.h"

#include "halt.h"
#include "history.h"
#include "polling.h"
#include "send.h"
#include "wire.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A message's place in the table. It holds whichever came first: the receive task or the packet. */
typedef struct match {
    table_node in_table;
    incoming *receive;
    packet *packet;
    void *image; /* the bytes arrive here first, if they have to be unpacked or passed on */
    int tag;
} match;

static void free_match(match *m)
{
    if (m) {
        free(m->packet);
        free(m->image);
    }
    free(m);
}

/* The first of the task and the packet leaves a match in the table, and the second takes it out. */
static match *find_match(transport *t, int origin, uint64_t number)
{
    table_node *found = hd_mpi_table_take(&t->matches, origin, number);
    if (found)
        return hd_container(found, match, in_table);
    match *m = calloc(1, sizeof *m);
    if (!m) {
        hd_mpi_halt_for_memory(t);
        return NULL;
    }
    m->in_table = (table_node){.origin = origin, .number = number};
    hd_mpi_table_add(&t->matches, &m->in_table);
    return m;
}

static void conclude(transport *t, incoming *r, int status)
{
    const packet *p = r->match ? r->match->packet : NULL;
    if (p && p->kind == VALUE && ++t->credits[p->from].used_values == CREDIT_STEP) {
        t->credits[p->from].used_values = 0;
        hd_mpi_send_header(t, p->from, (packet){.kind = CREDIT});
    }
    if (p && p->kind == OFFER && p->followers) {
        hd_mpi_pass_on(t, p, status ? NULL : r->match->image);
        if (!status)
            r->match->image = NULL;
    }
    free_match(r->match);
    r->match = NULL;
    r->concluded = true;
    r->status = status;
    t->open_receives--;
}

static int halt_for_mismatch(transport *t, const incoming *r, const packet *p)
{
    return hd_mpi_halt(t,
                       heddle_fail(HEDDLE_BAD_ARGUMENT,
                                   "the ranks' graphs differ: rank %d sends datum %" PRIu64 " (%" PRIu64
                                   " bytes) where rank %d expects datum %" PRIu64 " (%" PRIu64 " bytes)",
                                   p->origin, p->id, p->bytes, t->rank, r->envelope.id, r->envelope.bytes));
}

static void count_received(transport *t, const incoming *r)
{
    count_up(&t->messages_received, 1);
    count_up(&t->bytes_received, r->envelope.bytes);
}

static void enqueue(transport *t, incoming *r, hd_heap *queue, double key)
{
    r->queued = hd_heap_push(queue, (hd_heap_entry){key, t->receive_count++, r});
    if (!r->queued)
        conclude(t, r, hd_mpi_halt_for_memory(t));
}

/* Ends a receive that pulls no bytes, and lets its send end. */
static void decline(transport *t, incoming *r, const packet *p, int status)
{
    if (p->kind != VALUE && p->delivery)
        hd_mpi_send_header(t, p->from, (packet){.kind = DECLINE, .delivery = p->delivery});
    conclude(t, r, status);
}

static int halt_for_order(transport *t, const packet *p)
{
    return hd_mpi_halt(t, heddle_fail(HEDDLE_BAD_ARGUMENT,
                                      "ranks %d and %d have registered datum %" PRIu64
                                      " with its strides in another order, or of other signs",
                                      p->origin, t->rank, p->id));
}

static void *copy_of(transport *t, const void *bytes, size_t count)
{
    void *copy = malloc(count + 1);
    if (copy)
        memcpy(copy, bytes, count);
    else
        hd_mpi_halt_for_memory(t);
    return copy;
}

/* Only a body can resize an array. */
static bool unpack(transport *t, incoming *r, const void *image)
{
    if (r->parcel)
        return (*r->parcel = copy_of(t, image, r->envelope.bytes));
    if (r->target.on_device)
        return hd_mpi_copy_to_device(t, image, &r->target.tensor);
    hd_mpi_unpack(&r->target, image);
    return true;
}

static void use_packet(transport *t, incoming *r, const packet *p)
{
    bool failed = t->halted || p->kind == FAILURE;
    if (r->varies)
        r->envelope.bytes = p->bytes;
    if (!failed && (p->id != r->envelope.id || p->bytes != r->envelope.bytes)) {
        conclude(t, r, halt_for_mismatch(t, r, p));
    } else if (!failed && p->order != r->envelope.order) {
        conclude(t, r, halt_for_order(t, p));
    } else if (!failed && p->history != r->envelope.history) { /* it may be another version of the datum */
        conclude(t, r, hd_mpi_halt_for_histories(t, p->origin, t->rank));
    } else if (failed || r->has_ended) {
        decline(t, r, p, HEDDLE_SKIPPED);
    } else if (r->holds_replica && p->kind == VALUE) {
        count_received(t, r);
        conclude(t, r, unpack(t, r, payload_of(p)) ? 0 : HEDDLE_SKIPPED);
    } else if (r->holds_replica && (!p->bytes || (p->as.unchanged && r->has_last_value))) {
        if (!p->bytes)
            count_received(t, r);
        decline(t, r, p, 0);
    } else if (r->holds_replica) {
        enqueue(t, r, &t->to_pull, -(double)r->envelope.priority);
    } else if (r->holds_gate) {
        enqueue(t, r, &t->shut_gates, (double)r->after_freeing);
    }
}

static int outcome(transport *t, const incoming *r)
{
    if (!r->status)
        return 0;
    int halted = hd_mpi_halted(t);
    return halted ? halted
                  : heddle_fail(HEDDLE_SKIPPED, "what rank %d was to send has failed", r->envelope.peer);
}

/* Takes a receive as far as it can go. It may be gone afterwards. */
static void advance(transport *t, incoming *r)
{
    if (!r->known) {
        r->known = true;
        t->open_receives++;
        r->match = t->halted ? NULL : find_match(t, r->envelope.peer, r->envelope.number);
        if (r->match)
            r->match->receive = r;
        else
            conclude(t, r, HEDDLE_SKIPPED);
    }
    if (!r->concluded && !r->queued && r->match->packet)
        use_packet(t, r, r->match->packet);
    if (r->holds_gate && (r->concluded || r->has_ended)) {
        r->holds_gate = false;
        heddle_finish(t->rt, r->gate, outcome(t, r));
    }
    if (r->holds_replica && r->concluded) {
        r->holds_replica = false;
        heddle_finish(t->rt, r->task, outcome(t, r));
    }
    if (r->concluded && !r->tasks_left)
        free(r);
}

void hd_mpi_on_at_gate(void *owner, event *e)
{
    incoming *r = hd_container(e, incoming, at_gate);
    r->holds_gate = true;
    advance(owner, r);
}

void hd_mpi_on_gate_ended(void *owner, event *e)
{
    incoming *r = hd_container(e, incoming, gate_ended);
    r->tasks_left--;
    advance(owner, r);
}

void hd_mpi_on_at_replica(void *owner, event *e)
{
    incoming *r = hd_container(e, incoming, at_replica);
    r->holds_replica = true;
    advance(owner, r);
}

void hd_mpi_on_receive_ended(void *owner, event *e)
{
    incoming *r = hd_container(e, incoming, ended);
    r->has_ended = true;
    r->tasks_left--;
    advance(owner, r);
}

void hd_mpi_on_announcement(transport *t, const packet *p, size_t size)
{
    if (p->followers && p->kind != OFFER)
        hd_mpi_pass_on(t, p, p->kind == VALUE ? copy_of(t, payload_of(p), p->bytes) : NULL);
    packet *copy = copy_of(t, p, size);
    match *m = copy ? find_match(t, p->origin, p->number) : NULL;
    if (!m) {
        free(copy);
        return;
    }
    m->packet = copy;
    if (m->receive)
        advance(t, m->receive);
}

/* A sender that has halted answers a pull with no bytes, which is not `whole`. */
static void on_received(void *owner, void *subject, bool whole)
{
    transport *t = owner;
    incoming *r = subject;
    const void *image = r->match->image;
    t->tags_in_use &= ~(1U << (r->match->tag - FIRST_PULL_TAG));
    whole = whole && (!image || unpack(t, r, image));
    if (whole)
        count_received(t, r);
    conclude(t, r, whole ? 0 : HEDDLE_SKIPPED);
    advance(t, r);
}

/* A value that is passed on gets an image of its own, so that slow followers never hold up this rank. */
static void pull(transport *t, incoming *r)
{
    match *m = r->match;
    int slot = 0;
    while (t->tags_in_use >> slot & 1)
        slot++;
    t->tags_in_use |= 1U << slot;
    m->tag = FIRST_PULL_TAG + slot;

    heddle_tensor into = r->target.tensor;
    bool staged = r->varies || m->packet->followers;
    if (staged) {
        m->image = malloc(r->envelope.bytes);
        into = location_of_image(m->image, r->envelope.bytes).tensor;
    }
    /* Once the receive is posted the pull has to go out, so nothing after that may need memory. */
    int from = m->packet->from;
    packet *request =
        hd_mpi_packet(t, (packet){.kind = PULL, .delivery = m->packet->delivery, .as.tag = m->tag}, 0);
    if (request && (m->image || !staged) &&
        hd_mpi_transfer(t, &into, from, m->tag, (transfer){on_received, r, true})) {
        hd_mpi_send_packet(t, from, request);
    } else {
        hd_mpi_free_packet(request);
        hd_mpi_halt_for_memory(t);
        on_received(t, r, false);
    }
}

/* Whether no task has ended for a second. The readers of dropped copies may then be waiting for the program
 * to release something, while it waits for a value behind a gate. */
static bool is_stalled(transport *t)
{
    double now = hd_real_time();
    if (now < t->tasks_counted + 1)
        return false;
    uint64_t before = t->tasks_ended;
    t->tasks_ended = heddle_count(t->rt, HEDDLE_TASKS_ENDED, HEDDLE_ALL);
    t->tasks_counted = now;
    return t->tasks_ended == before;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it does not see that a receive leaves the heap before it is freed
void hd_mpi_advance_receives(transport *t)
{
    int64_t freed = atomic_load_explicit(&t->freed, memory_order_relaxed);
    while (t->shut_gates.count && (t->shut_gates.at[0].key <= (double)freed || t->halted || is_stalled(t))) {
        incoming *r = hd_heap_take(&t->shut_gates, 0).item;
        r->queued = false;
        if (r->holds_gate && !t->halted) {
            r->holds_gate = false;
            heddle_finish(t->rt, r->gate, 0);
        }
        advance(t, r);
    }
    while (t->to_pull.count && (t->tags_in_use != (1U << PULLS_AT_ONCE) - 1 || t->halted)) {
        incoming *r = hd_heap_take(&t->to_pull, 0).item;
        r->queued = !t->halted;
        if (t->halted)
            advance(t, r);
        else
            pull(t, r);
    }
}
// NOLINTEND(clang-analyzer-unix.Malloc)

/* Those that have pulled are left to end by themselves. */
void hd_mpi_abandon_receives(transport *t)
{
    hd_mpi_advance_receives(t);
    for (table_node *node = hd_mpi_table_take_all(&t->matches), *next; node; node = next) {
        next = node->next;
        match *m = hd_container(node, match, in_table);
        incoming *r = m->receive;
        if (r) {
            conclude(t, r, HEDDLE_SKIPPED);
            advance(t, r);
        } else {
            free_match(m);
        }
    }
}
