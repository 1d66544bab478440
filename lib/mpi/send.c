#include "send.h"

#include "halt.h"
#include "polling.h"
#include "wire.h"

#include <stdlib.h>
#include <string.h>

/* A value that is ready while the program is still naming its readers waits this long after the latest for
 * another, and no longer than the second figure in all. In seconds. */
static const double GROUP_DELAY = 30e-6, LONGEST_GROUP_DELAY = 1e-3;

/* A value on its way from this rank, for its own send tasks or on behalf of the rank that it came from. */
typedef struct broadcast {
    packet header; /* as it arrived, if it is passed on */
    location source;
    void *image; /* owned */
    outgoing *sends;
    int deliveries;
    bool lost;
} broadcast;

/* A broadcast's way to one rank, and through it to that rank's followers. */
typedef struct delivery {
    hd_link link;
    broadcast *broadcast;
    int rank, priority, tag;
    bool awaits_answer, has_bytes_to_send, awaits_passing_on;
} delivery;

void hd_mpi_group_release(send_group *group)
{
    if (group && hd_subtract(group->references, 1, acq_rel) == 1)
        free(group);
}

void hd_mpi_outgoing_free(outgoing *send)
{
    hd_mpi_group_release(send->group);
    free(send);
}

static void finish_sends(transport *t, outgoing *send, bool lost)
{
    for (outgoing *next; send; send = next) {
        next = send->next;
        heddle_finish(t->rt, send->task, lost ? hd_mpi_halted(t) : 0);
    }
}

static void release_broadcast(transport *t, broadcast *b)
{
    if (--b->deliveries)
        return;
    if (b->sends)
        finish_sends(t, b->sends, b->lost);
    else
        hd_mpi_send_header(t, b->header.from, (packet){.kind = PASSED_ON, .delivery = b->header.delivery});
    free(b->image);
    free(b);
}

static void end_if_delivered(transport *t, delivery *d)
{
    if (d->awaits_answer || d->has_bytes_to_send || d->awaits_passing_on)
        return;
    hd_list_remove(&t->deliveries, &d->link);
    release_broadcast(t, d->broadcast);
    free(d);
}

static delivery *open_delivery(transport *t, broadcast *b, const follower *subtree, int count,
                               bool awaits_answer)
{
    delivery *d = malloc(sizeof *d);
    if (!d)
        return NULL;
    *d = (delivery){.broadcast = b,
                    .rank = subtree->rank,
                    .priority = subtree->priority,
                    .awaits_answer = awaits_answer,
                    .awaits_passing_on = count > 1};
    for (int i = 1; i < count; i++)
        if (subtree[i].priority > d->priority)
            d->priority = subtree[i].priority;
    hd_list_append(&t->deliveries, &d->link);
    b->deliveries++;
    return d;
}

static void count_sent(transport *t, uint64_t bytes)
{
    count_up(&t->messages_sent, 1);
    count_up(&t->bytes_sent, bytes);
}

/* Tells the first rank of a subtree of the value, and of the others. */
static void announce(transport *t, broadcast *b, const follower *subtree, int count)
{
    packet header = b->header;
    credit *to = &t->credits[subtree->rank];
    if (header.kind != FAILURE) {
        bool fits =
            header.bytes <= SMALL_VALUE && to->unused_values < 2 * CREDIT_STEP && !header.as.unchanged;
        header.kind = fits ? VALUE : OFFER;
    }
    header.number = subtree->number;
    header.history = subtree->history;
    header.followers = count - 1;
    header.delivery = NULL;
    if (header.kind != VALUE || count > 1) {
        header.delivery = open_delivery(t, b, subtree, count, header.kind != VALUE);
        if (!header.delivery) {
            b->lost = true;
            hd_mpi_halt_for_memory(t);
            return;
        }
    }
    size_t list = (size_t)header.followers * sizeof *subtree;
    size_t extra = list + (header.kind == VALUE ? header.bytes : 0);
    packet *sent = hd_mpi_packet(t, header, extra);
    if (!sent)
        return;
    memcpy(sent + 1, subtree + 1, list);
    if (header.kind == VALUE) {
        hd_mpi_pack(&b->source, (char *)(sent + 1) + list);
        to->unused_values++;
    }
    if (header.kind == VALUE || (header.kind == OFFER && !header.bytes)) /* the rest count once pulled */
        count_sent(t, header.bytes);
    hd_mpi_send_packet(t, subtree->rank, sent);
}

/* The ranks are in the order in which the program needs the value. A rank's followers come after it, so none
 * waits for a receive that is later in the program than its own; that could deadlock with full windows. */
static void spread(transport *t, broadcast *b, const follower *ranks, int count)
{
    b->deliveries = 1;
    while (count > 0) {
        int subtree = (count + 1) / 2;
        announce(t, b, ranks, subtree);
        ranks += subtree;
        count -= subtree;
    }
    release_broadcast(t, b);
}

void hd_mpi_pass_on(transport *t, const packet *arrived, void *image)
{
    broadcast *b = t->halted ? NULL : malloc(sizeof *b);
    if (!b) {
        free(image);
        hd_mpi_halt_for_memory(t);
        return;
    }
    *b = (broadcast){.header = *arrived, .source = location_of_image(image, arrived->bytes), .image = image};
    if (!image)
        b->header.kind = FAILURE;
    spread(t, b, followers_of(arrived), arrived->followers);
}

static packet header_for(const transport *t, const outgoing *send)
{
    const envelope *e = &send->envelope;
    return (packet){.kind = send->failed ? FAILURE : VALUE,
                    .origin = t->rank,
                    .number = e->number,
                    .id = e->id,
                    .bytes = e->bytes,
                    .order = e->order,
                    .as.unchanged = send->unchanged};
}

/* `sends` is a chain of sends of one value, the latest in the program first. */
static void send_together(transport *t, outgoing *sends)
{
    int count = 1;
    for (outgoing *send = sends->next; send; send = send->next)
        count++;
    size_t bytes = sends->envelope.bytes;
    follower one = {0}, *ranks = count > 1 ? calloc((size_t)count, sizeof *ranks) : &one;
    broadcast *b = malloc(sizeof *b);
    bool packs = varies(&sends->source) && !sends->failed;
    void *image = packs ? calloc(1, bytes) : NULL;
    if (t->halted || !ranks || !b || (packs && !image)) {
        hd_mpi_halt_for_memory(t);
        finish_sends(t, sends, true);
        free(image);
        free(b);
    } else {
        *b = (broadcast){header_for(t, sends), sends->source, image, .sends = sends};
        if (image) {
            hd_mpi_pack(&b->source, image);
            b->source = location_of_image(image, bytes);
        }
        int place = count;
        for (outgoing *send = sends; send; send = send->next)
            ranks[--place] = (follower){send->envelope.peer, send->envelope.priority, send->envelope.number,
                                        send->envelope.history};
        spread(t, b, ranks, count);
    }
    if (ranks != &one)
        free(ranks);
}

static void join_group(transport *t, send_group *group, outgoing *send)
{
    if (!group->ready) {
        group->first_ready = hd_real_time();
        group->next = t->open_groups;
        t->open_groups = group;
    }
    if (send->submitted > group->last_submitted)
        group->last_submitted = send->submitted;
    outgoing **place = &group->ready;
    while (*place && (*place)->place > send->place)
        place = &(*place)->next;
    send->next = *place;
    *place = send;
}

void hd_mpi_on_send_ready(void *owner, event *e)
{
    transport *t = owner;
    outgoing *send = hd_container(e, outgoing, ready);
    if (send->group)
        hd_subtract(send->group->expected, 1, relaxed);
    if (!send->task.serial) {
        hd_mpi_send_header(t, send->envelope.peer, header_for(t, send));
        hd_mpi_outgoing_free(send);
    } else if (send->group && !send->failed && !t->halted) {
        join_group(t, send->group, send);
    } else {
        send_together(t, send);
    }
}

static void send_groups(transport *t)
{
    double now = t->open_groups ? hd_real_time() : 0;
    for (send_group **place = &t->open_groups; *place;) {
        send_group *group = *place;
        bool complete = !hd_load(group->expected, relaxed) && now > group->last_submitted + GROUP_DELAY;
        if (complete || now > group->first_ready + LONGEST_GROUP_DELAY || t->halted) {
            outgoing *sends = group->ready;
            group->ready = NULL;
            *place = group->next;
            send_together(t, sends);
        } else {
            place = &group->next;
        }
    }
}

static void answer_with_nothing(transport *t, int rank, int tag)
{
    hd_mpi_send_lasting(t, rank, tag, t, 0);
}

static void on_pull(transport *t, delivery *d, int tag)
{
    d->awaits_answer = false;
    d->tag = tag;
    d->has_bytes_to_send =
        hd_heap_push(&t->pulled, (hd_heap_entry){-(double)d->priority, t->pull_count++, d});
    if (d->has_bytes_to_send)
        return;
    hd_mpi_halt_for_memory(t);
    answer_with_nothing(t, d->rank, tag);
    d->broadcast->lost = true;
    end_if_delivered(t, d);
}

void hd_mpi_on_answer(transport *t, const packet *p)
{
    delivery *d = p->delivery;
    if (t->halted) { /* a pull, whose delivery is gone */
        answer_with_nothing(t, p->from, p->as.tag);
    } else if (p->kind == CREDIT) {
        t->credits[p->from].unused_values -= CREDIT_STEP;
    } else if (p->kind == PULL) {
        on_pull(t, d, p->as.tag);
    } else {
        *(p->kind == DECLINE ? &d->awaits_answer : &d->awaits_passing_on) = false;
        end_if_delivered(t, d);
    }
}

static void on_sent(void *owner, void *subject, bool whole)
{
    transport *t = owner;
    delivery *d = subject;
    t->sending--;
    d->has_bytes_to_send = false;
    d->broadcast->lost |= !whole;
    count_sent(t, d->broadcast->header.bytes);
    end_if_delivered(t, d);
}

void hd_mpi_advance_sends(transport *t)
{
    send_groups(t);
    while (t->pulled.count && t->sending < SENDS_AT_ONCE) {
        delivery *d = hd_heap_take(&t->pulled, 0).item;
        t->sending++;
        if (!hd_mpi_transfer(t, &d->broadcast->source.tensor, d->rank, d->tag,
                             (transfer){on_sent, d, false})) {
            answer_with_nothing(t, d->rank, d->tag);
            on_sent(t, d, false);
        }
    }
}

/* What has been pulled is still sent, since the other end has a receive posted. */
void hd_mpi_abandon_sends(transport *t)
{
    send_groups(t);
    for (hd_link *link = t->deliveries.first, *next; link; link = next) {
        delivery *d = hd_container(link, delivery, link);
        next = link->next;
        d->broadcast->lost = true;
        d->awaits_answer = d->awaits_passing_on = false;
        end_if_delivered(t, d);
    }
}
