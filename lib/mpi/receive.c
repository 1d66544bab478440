/* Matching the packets that announce values with the tasks that receive them. */
#include "protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void free_notice(notice *n)
{
    if (n) {
        free(n->packet);
        free(n->image);
    }
    free(n);
}

/* The first of the task and the packet leaves a notice in the table, and the second takes it out. */
static notice *meet(courier *c, int origin, uint64_t number)
{
    table_node *found = hd_mpi_table_take(&c->messages, origin, number);
    if (found)
        return container_of(found, notice, in_table);
    notice *n = calloc(1, sizeof *n);
    if (!n) {
        hd_mpi_halt_for_memory(c);
        return NULL;
    }
    n->in_table = (table_node){.origin = origin, .number = number};
    hd_mpi_table_add(&c->messages, &n->in_table);
    return n;
}

static void settle(courier *c, incoming *r, int status)
{
    const packet *p = r->notice ? r->notice->packet : NULL;
    if (p && p->kind == VALUE && ++c->peers[p->from].used_values == CREDIT_STEP) {
        c->peers[p->from].used_values = 0;
        hd_mpi_send_header(c, p->from, (packet){.kind = CREDIT});
    }
    if (p && p->kind == OFFER && p->followers) {
        hd_mpi_pass_on(c, p, status ? NULL : r->notice->image);
        if (!status)
            r->notice->image = NULL;
    }
    if (!status) {
        count_up(&c->messages_received, 1);
        count_up(&c->bytes_received, r->envelope.bytes);
    }
    free_notice(r->notice);
    r->notice = NULL;
    r->settled = true;
    r->status = status;
    c->open_receives--;
}

static int halt_for_mismatch(courier *c, const incoming *r, const packet *p)
{
    return hd_mpi_halt(c,
                       heddle_fail(HEDDLE_BAD_ARGUMENT,
                                   "the ranks' graphs differ: rank %d sends datum %" PRIu64 " (%" PRIu64
                                   " bytes) where rank %d expects datum %" PRIu64 " (%" PRIu64 " bytes)",
                                   p->origin, p->id, p->bytes, c->rank, r->envelope.id, r->envelope.bytes));
}

static void enqueue(courier *c, incoming *r, heap_node **queue, int64_t key)
{
    r->queued = true;
    hd_mpi_heap_push(queue, &r->notice->in_queue, key, c->receive_count++);
}

static void use_packet(courier *c, incoming *r, const packet *p)
{
    if (c->halted || p->kind == FAILURE) {
        settle(c, r, HEDDLE_SKIPPED);
    } else if (p->id != r->envelope.id || p->bytes != r->envelope.bytes) {
        settle(c, r, halt_for_mismatch(c, r, p));
    } else if (r->has_ended) {
        if (p->kind == OFFER)
            hd_mpi_send_header(c, p->from, (packet){.kind = DECLINE, .ticket = p->ticket});
        settle(c, r, HEDDLE_SKIPPED);
    } else if (r->holds_replica && p->kind == VALUE) {
        hd_mpi_unpack(&r->target, payload_of(p));
        settle(c, r, 0);
    } else if (r->holds_replica) {
        enqueue(c, r, &c->to_pull, -(int64_t)r->envelope.priority);
    } else if (r->holds_gate) {
        enqueue(c, r, &c->shut_gates, r->after_freeing);
    }
}

static int outcome(courier *c, const incoming *r)
{
    if (!r->status)
        return 0;
    int halted = hd_mpi_halted(c);
    return halted ? halted
                  : heddle_fail(HEDDLE_SKIPPED, "what rank %d was to send has failed", r->envelope.peer);
}

/* Takes a receive as far as it can go. It may be gone afterwards. */
static void advance(courier *c, incoming *r)
{
    if (!r->known) {
        r->known = true;
        c->open_receives++;
        r->notice = c->halted ? NULL : meet(c, r->envelope.peer, r->envelope.number);
        if (r->notice)
            r->notice->receive = r;
        else
            settle(c, r, HEDDLE_SKIPPED);
    }
    if (!r->settled && !r->queued && r->notice->packet)
        use_packet(c, r, r->notice->packet);
    if (r->holds_gate && (r->settled || r->has_ended)) {
        r->holds_gate = false;
        heddle_finish(c->rt, r->gate, outcome(c, r));
    }
    if (r->holds_replica && r->settled) {
        r->holds_replica = false;
        heddle_finish(c->rt, r->task, outcome(c, r));
    }
    if (r->settled && !r->tasks_left)
        free(r);
}

void hd_mpi_on_at_gate(courier *c, event *e)
{
    incoming *r = container_of(e, incoming, at_gate);
    r->holds_gate = true;
    advance(c, r);
}

void hd_mpi_on_gate_ended(courier *c, event *e)
{
    incoming *r = container_of(e, incoming, gate_ended);
    r->tasks_left--;
    advance(c, r);
}

void hd_mpi_on_at_replica(courier *c, event *e)
{
    incoming *r = container_of(e, incoming, at_replica);
    r->holds_replica = true;
    advance(c, r);
}

void hd_mpi_on_receive_ended(courier *c, event *e)
{
    incoming *r = container_of(e, incoming, ended);
    r->has_ended = true;
    r->tasks_left--;
    advance(c, r);
}

static void *copy_of(courier *c, const void *bytes, size_t count)
{
    void *copy = malloc(count + 1);
    if (copy)
        memcpy(copy, bytes, count);
    else
        hd_mpi_halt_for_memory(c);
    return copy;
}

void hd_mpi_on_announcement(courier *c, const packet *p, size_t size)
{
    if (p->followers && p->kind != OFFER)
        hd_mpi_pass_on(c, p, p->kind == VALUE ? copy_of(c, payload_of(p), p->bytes) : NULL);
    packet *copy = copy_of(c, p, size);
    notice *n = copy ? meet(c, p->origin, p->number) : NULL;
    if (!n) {
        free(copy);
        return;
    }
    n->packet = copy;
    if (n->receive)
        advance(c, n->receive);
}

static void on_landed(courier *c, void *subject, bool whole)
{
    incoming *r = subject;
    const void *image = r->notice->image;
    c->tags_lent &= ~(1U << (r->notice->tag - FIRST_PULL_TAG));
    if (whole && image && r->target.on_device)
        whole = hd_mpi_copy_to_device(c, image, &r->target.view);
    else if (whole && image)
        hd_mpi_unpack(&r->target, image);
    settle(c, r, whole ? 0 : HEDDLE_SKIPPED);
    advance(c, r);
}

/* A value that is passed on gets an image of its own, so that slow followers never hold up this rank. */
static void pull(courier *c, incoming *r)
{
    notice *n = r->notice;
    int slot = 0;
    while (c->tags_lent >> slot & 1)
        slot++;
    c->tags_lent |= 1U << slot;
    n->tag = FIRST_PULL_TAG + slot;

    heddle_view view = r->target.view;
    bool staged = r->target.layout || n->packet->followers;
    if (staged) {
        n->image = malloc(r->envelope.bytes);
        view = replica_of_image(n->image, r->envelope.bytes).view;
    }
    /* Once the receive is posted the pull has to go out, so nothing after that may need memory. */
    int from = n->packet->from;
    packet *request =
        hd_mpi_packet(c, (packet){.kind = PULL, .ticket = n->packet->ticket, .as.tag = n->tag}, 0);
    if (request && (n->image || !staged) &&
        hd_mpi_transfer(c, &view, from, n->tag, (pending){on_landed, r, true})) {
        hd_mpi_send_packet(c, from, request);
    } else {
        hd_mpi_free_packet(request);
        hd_mpi_halt_for_memory(c);
        on_landed(c, r, false);
    }
}

static incoming *dequeue(heap_node **queue)
{
    return container_of(hd_mpi_heap_pop(queue), notice, in_queue)->receive;
}

/* Whether no task has ended for a second. The readers of dropped copies may then be waiting for the program
 * to release something, while it waits for a value behind a gate. */
static bool is_stalled(courier *c)
{
    double now = hd_mpi_clock();
    if (now < c->tasks_counted + 1)
        return false;
    uint64_t before = c->tasks_ended;
    c->tasks_ended = heddle_count(c->rt, HEDDLE_TASKS_ENDED, HEDDLE_ALL);
    c->tasks_counted = now;
    return c->tasks_ended == before;
}

void hd_mpi_advance_receives(courier *c)
{
    int64_t freed = atomic_load_explicit(&c->freed, memory_order_relaxed);
    while (c->shut_gates && (c->shut_gates->key <= freed || c->halted || is_stalled(c))) {
        incoming *r = dequeue(&c->shut_gates);
        r->queued = false;
        if (r->holds_gate && !c->halted) {
            r->holds_gate = false;
            heddle_finish(c->rt, r->gate, 0);
        }
        advance(c, r);
    }
    while (c->to_pull && (c->tags_lent != (1U << PULLS_AT_ONCE) - 1 || c->halted)) {
        incoming *r = dequeue(&c->to_pull);
        r->queued = !c->halted;
        if (c->halted)
            advance(c, r);
        else
            pull(c, r);
    }
}

/* Those that have pulled are left to end by themselves. */
void hd_mpi_abandon_receives(courier *c)
{
    hd_mpi_advance_receives(c);
    for (table_node *node = hd_mpi_table_take_all(&c->messages), *next; node; node = next) {
        next = node->next;
        notice *n = container_of(node, notice, in_table);
        incoming *r = n->receive;
        if (r) {
            settle(c, r, HEDDLE_SKIPPED);
            advance(c, r);
        } else {
            free_notice(n);
        }
    }
}
