/* Getting a value to the ranks that want it, down a binomial tree. */
#include "protocol.h"

#include <stdlib.h>
#include <string.h>

/* A value that is ready while the program is still naming its readers waits this long after the latest for
 * another, and no longer than the second figure in all. In seconds. */
static const double LINGER = 30e-6, LONGEST_LINGER = 1e-3;

/* A value on its way from this rank, for its own send tasks or on behalf of the rank that it came from. */
typedef struct parcel {
    packet header; /* as it arrived, if it is passed on */
    replica source;
    void *image; /* owned */
    outgoing *sends;
    int deliveries;
    bool lost;
} parcel;

/* A parcel's way to one rank, and through it to that rank's followers. */
typedef struct delivery {
    struct delivery *next, **previous;
    heap_node in_queue;
    parcel *parcel;
    int rank, priority, tag;
    bool awaits_pull, has_bytes_to_send, awaits_passing_on;
} delivery;

void hd_mpi_version_release(version *v)
{
    if (v && atomic_fetch_sub_explicit(&v->references, 1, memory_order_acq_rel) == 1)
        free(v);
}

void hd_mpi_outgoing_free(outgoing *send)
{
    hd_mpi_version_release(send->version);
    free(send);
}

static void finish_sends(courier *c, outgoing *send, bool lost)
{
    for (outgoing *next; send; send = next) {
        next = send->next;
        heddle_finish(c->rt, send->task, lost ? hd_mpi_halted(c) : 0);
    }
}

static void release_parcel(courier *c, parcel *p)
{
    if (--p->deliveries)
        return;
    if (p->sends)
        finish_sends(c, p->sends, p->lost);
    else
        hd_mpi_send_header(c, p->header.from, (packet){.kind = PASSED_ON, .ticket = p->header.ticket});
    free(p->image);
    free(p);
}

static void end_if_delivered(courier *c, delivery *d)
{
    if (d->awaits_pull || d->has_bytes_to_send || d->awaits_passing_on)
        return;
    *d->previous = d->next;
    if (d->next)
        d->next->previous = d->previous;
    release_parcel(c, d->parcel);
    free(d);
}

static delivery *open_delivery(courier *c, parcel *p, const follower *subtree, int count, bool offered)
{
    delivery *d = malloc(sizeof *d);
    if (!d)
        return NULL;
    *d = (delivery){.next = c->deliveries,
                    .previous = &c->deliveries,
                    .parcel = p,
                    .rank = subtree->rank,
                    .priority = subtree->priority,
                    .awaits_pull = offered,
                    .awaits_passing_on = count > 1};
    for (int i = 1; i < count; i++)
        if (subtree[i].priority > d->priority)
            d->priority = subtree[i].priority;
    if (d->next)
        d->next->previous = &d->next;
    c->deliveries = d;
    p->deliveries++;
    return d;
}

static void count_sent(courier *c, uint64_t bytes)
{
    count_up(&c->messages_sent, 1);
    count_up(&c->bytes_sent, bytes);
}

/* Tells the first rank of a subtree of the value, and of the others. */
static void announce(courier *c, parcel *p, const follower *subtree, int count)
{
    packet header = p->header;
    peer *to = &c->peers[subtree->rank];
    if (header.kind != FAILURE) {
        bool fits = header.bytes <= SMALL_VALUE && (to->unused_values < 2 * CREDIT_STEP || !header.bytes);
        header.kind = fits ? VALUE : OFFER;
    }
    header.number = subtree->number;
    header.followers = count - 1;
    header.ticket = NULL;
    if (header.kind == OFFER || count > 1) {
        header.ticket = open_delivery(c, p, subtree, count, header.kind == OFFER);
        if (!header.ticket) {
            p->lost = true;
            hd_mpi_halt_for_memory(c);
            return;
        }
    }
    size_t list = (size_t)header.followers * sizeof *subtree;
    size_t extra = list + (header.kind == VALUE ? header.bytes : 0);
    packet *sent = hd_mpi_packet(c, header, extra);
    if (!sent)
        return;
    memcpy(sent + 1, subtree + 1, list);
    if (header.kind == VALUE) {
        hd_mpi_pack(&p->source, (char *)(sent + 1) + list);
        to->unused_values++;
        count_sent(c, header.bytes);
    }
    hd_mpi_send_packet(c, subtree->rank, sent);
}

/* The ranks are in the order in which the program needs the value. A rank's followers come after it, so none
 * waits for a receive that is later in the program than its own; that could deadlock with full windows. */
static void spread(courier *c, parcel *p, const follower *ranks, int count)
{
    p->deliveries = 1;
    while (count > 0) {
        int subtree = (count + 1) / 2;
        announce(c, p, ranks, subtree);
        ranks += subtree;
        count -= subtree;
    }
    release_parcel(c, p);
}

void hd_mpi_pass_on(courier *c, const packet *arrived, void *image)
{
    parcel *p = c->halted ? NULL : malloc(sizeof *p);
    if (!p) {
        free(image);
        hd_mpi_halt_for_memory(c);
        return;
    }
    *p = (parcel){.header = *arrived, .source = replica_of_image(image, arrived->bytes), .image = image};
    if (!image)
        p->header.kind = FAILURE;
    spread(c, p, followers_of(arrived), arrived->followers);
}

static packet header_for(const courier *c, const envelope *e, enum packet_kind kind)
{
    return (packet){.kind = kind, .origin = c->rank, .number = e->number, .id = e->id, .bytes = e->bytes};
}

/* `sends` is a chain of sends of one value, the latest in the program first. */
static void send_together(courier *c, outgoing *sends)
{
    int count = 1;
    for (outgoing *send = sends->next; send; send = send->next)
        count++;
    size_t bytes = sends->envelope.bytes;
    follower one = {0}, *ranks = count > 1 ? calloc((size_t)count, sizeof *ranks) : &one;
    parcel *p = malloc(sizeof *p);
    void *image = sends->source.layout ? malloc(bytes + 1) : NULL;
    if (c->halted || !ranks || !p || (sends->source.layout && !image)) {
        hd_mpi_halt_for_memory(c);
        finish_sends(c, sends, true);
        free(image);
        free(p);
    } else {
        *p = (parcel){header_for(c, &sends->envelope, VALUE), sends->source, image, .sends = sends};
        if (image) {
            hd_mpi_pack(&p->source, image);
            p->source = replica_of_image(image, bytes);
        }
        int place = count;
        for (outgoing *send = sends; send; send = send->next)
            ranks[--place] = (follower){send->envelope.peer, send->envelope.priority, send->envelope.number};
        spread(c, p, ranks, count);
    }
    if (ranks != &one)
        free(ranks);
}

static void gather(courier *c, version *v, outgoing *send)
{
    if (!v->gathered) {
        v->first_ready = hd_mpi_clock();
        v->next = c->gathering;
        c->gathering = v;
    }
    if (send->submitted > v->last_submitted)
        v->last_submitted = send->submitted;
    outgoing **place = &v->gathered;
    while (*place && (*place)->place > send->place)
        place = &(*place)->next;
    send->next = *place;
    *place = send;
}

void hd_mpi_on_send_ready(courier *c, event *e)
{
    outgoing *send = container_of(e, outgoing, ready);
    if (send->version)
        atomic_fetch_sub_explicit(&send->version->expected, 1, memory_order_relaxed);
    if (!send->task.serial) {
        hd_mpi_send_header(c, send->envelope.peer, header_for(c, &send->envelope, FAILURE));
        hd_mpi_outgoing_free(send);
    } else if (send->version && !c->halted) {
        gather(c, send->version, send);
    } else {
        send_together(c, send);
    }
}

static void send_gathered(courier *c)
{
    double now = c->gathering ? hd_mpi_clock() : 0;
    for (version **place = &c->gathering; *place;) {
        version *v = *place;
        bool complete =
            !atomic_load_explicit(&v->expected, memory_order_relaxed) && now > v->last_submitted + LINGER;
        if (complete || now > v->first_ready + LONGEST_LINGER || c->halted) {
            outgoing *sends = v->gathered;
            v->gathered = NULL;
            *place = v->next;
            send_together(c, sends);
        } else {
            place = &v->next;
        }
    }
}

static void answer_with_nothing(courier *c, int rank, int tag)
{
    hd_mpi_send_lasting(c, rank, tag, c, 0);
}

void hd_mpi_on_answer(courier *c, const packet *p)
{
    delivery *d = p->ticket;
    if (c->halted) { /* a pull, whose ticket is void */
        answer_with_nothing(c, p->from, p->as.tag);
    } else if (p->kind == CREDIT) {
        c->peers[p->from].unused_values -= CREDIT_STEP;
    } else if (p->kind == PULL) {
        d->awaits_pull = false;
        d->has_bytes_to_send = true;
        d->tag = p->as.tag;
        hd_mpi_heap_push(&c->pulled, &d->in_queue, -(int64_t)d->priority, c->delivery_count++);
    } else {
        *(p->kind == DECLINE ? &d->awaits_pull : &d->awaits_passing_on) = false;
        end_if_delivered(c, d);
    }
}

static void on_sent(courier *c, void *subject, bool whole)
{
    delivery *d = subject;
    c->sending--;
    d->has_bytes_to_send = false;
    d->parcel->lost |= !whole;
    count_sent(c, d->parcel->header.bytes);
    end_if_delivered(c, d);
}

void hd_mpi_advance_sends(courier *c)
{
    send_gathered(c);
    while (c->pulled && c->sending < SENDS_AT_ONCE) {
        delivery *d = container_of(hd_mpi_heap_pop(&c->pulled), delivery, in_queue);
        c->sending++;
        if (!hd_mpi_transfer(c, &d->parcel->source.view, d->rank, d->tag, (pending){on_sent, d, false})) {
            answer_with_nothing(c, d->rank, d->tag);
            on_sent(c, d, false);
        }
    }
}

/* What has been pulled is still sent, since the other end has a receive posted. */
void hd_mpi_abandon_sends(courier *c)
{
    send_gathered(c);
    for (delivery *d = c->deliveries, *next; d; d = next) {
        next = d->next;
        d->parcel->lost = true;
        d->awaits_pull = d->awaits_passing_on = false;
        end_if_delivered(c, d);
    }
}
