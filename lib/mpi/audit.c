/* Noticing ranks that disagree about their messages.
 *
 * In check mode every rank tells rank 0 of each message and wait that it submits. Rank 0 plays these logs as
 * if each message held up both ends until they met. If all steps can be played, the ranks follow one
 * sequential program, which cannot deadlock. If not, two ranks meet with different steps, or some wait for
 * each other in a ring. */
#include "protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EVERYONE = -1 }; /* the peer of a wait */

typedef struct step {
    int32_t peer, sending;
    uint64_t id, bytes;
} step;

typedef struct entry {
    step step;
    struct entry *next;
} entry;

typedef struct audit_log {
    entry *first, *last;
    bool listed; /* among those whose first step is new */
    int next_listed;
} audit_log;

/* A packet that the program's thread wants sent. */
typedef struct errand {
    event event;
    int to;
    packet header;
    step step;
} errand;

static void run_errand(courier *c, event *e)
{
    errand *todo = container_of(e, errand, event);
    packet *p = c->halted ? NULL : hd_mpi_packet(c, todo->header, sizeof(step));
    if (p)
        memcpy(p + 1, &todo->step, sizeof(step));
    hd_mpi_send_packet(c, todo->to, p);
    free(todo);
}

static void post_errand(courier *c, int to, packet header, step logged)
{
    errand *todo = malloc(sizeof *todo);
    if (!todo) {
        hd_mpi_halt_for_memory(c);
        return;
    }
    *todo = (errand){.to = to, .header = header, .step = logged};
    hd_mpi_post(c, &todo->event, run_errand);
}

void hd_mpi_number(courier *c, envelope *e, bool sending)
{
    atomic_uint_fast64_t *counter = sending ? &c->peers[e->peer].sent : &c->peers[e->peer].expected;
    e->number = atomic_load_explicit(counter, memory_order_relaxed);
    count_up(counter, 1);
    if (c->checking)
        post_errand(c, 0, (packet){.kind = AUDIT}, (step){e->peer, sending, e->id, e->bytes});
}

void hd_mpi_wait_begins(courier *c, bool refused)
{
    if (c->checking)
        post_errand(c, 0, (packet){.kind = AUDIT}, (step){.peer = EVERYONE});
    /* A program may well give up on the one rank that saw a refusal. The others must not wait for the
     * messages that it left out, whether or not this is check mode. */
    for (int rank = 0; refused && rank < c->ranks; rank++) {
        packet header = {.kind = WAITING_EARLY};
        header.as.early.wait = atomic_load_explicit(&c->waits, memory_order_relaxed);
        header.as.early.sent = atomic_load_explicit(&c->peers[rank].sent, memory_order_relaxed);
        header.as.early.expected = atomic_load_explicit(&c->peers[rank].expected, memory_order_relaxed);
        if (rank != c->rank)
            post_errand(c, rank, header, (step){0});
    }
}

void hd_mpi_wait_for_audit(courier *c)
{
    double since = hd_mpi_clock();
    uint64_t waits = atomic_load_explicit(&c->waits, memory_order_relaxed);
    while (c->logs && atomic_load_explicit(&c->waits_audited, memory_order_acquire) <= waits &&
           !atomic_load_explicit(&c->halt_status, memory_order_relaxed))
        hd_mpi_pause(since);
}

void hd_mpi_wait_ends(courier *c)
{
    count_up(&c->waits, 1);
}

void hd_mpi_on_waiting_early(courier *c, const packet *p)
{
    peer *from = &c->peers[p->from];
    c->early_peers += !from->waits_early;
    from->waits_early = true;
    from->early_wait = p->as.early.wait;
    from->early_sent = p->as.early.sent;
    from->early_expected = p->as.early.expected;
}

void hd_mpi_watch_early_peers(courier *c)
{
    for (int rank = 0; c->early_peers && !c->halted && rank < c->ranks; rank++) {
        peer *p = &c->peers[rank];
        if (!p->waits_early)
            continue;
        /* The counters are read first: any that moved after a wait then shows that wait as ended. */
        bool beyond = atomic_load_explicit(&p->expected, memory_order_acquire) > p->early_sent ||
                      atomic_load_explicit(&p->sent, memory_order_acquire) > p->early_expected;
        uint64_t waits = atomic_load_explicit(&c->waits, memory_order_acquire);
        if (waits > p->early_wait) {
            p->waits_early = false;
            c->early_peers--;
        } else if (waits == p->early_wait && beyond) {
            hd_mpi_halt(c, heddle_fail(HEDDLE_SKIPPED, "rank %d gave up after a call was refused", rank));
        }
    }
}

int hd_mpi_audit_open(courier *c)
{
    if (!c->checking || c->rank != 0)
        return 0;
    c->logs = calloc((size_t)c->ranks, sizeof *c->logs);
    return c->logs ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
}

static void drop_first(audit_log *log)
{
    entry *first = log->first;
    log->first = first->next;
    free(first);
}

void hd_mpi_audit_free(courier *c)
{
    for (int rank = 0; c->logs && rank < c->ranks; rank++)
        while (c->logs[rank].first)
            drop_first(&c->logs[rank]);
    free(c->logs);
}

static const step *next_step(const courier *c, int rank)
{
    return c->logs[rank].first ? &c->logs[rank].first->step : NULL;
}

static void describe_step(const courier *c, int rank, char *text, size_t room)
{
    const step *s = next_step(c, rank);
    char what[80] = "the end of a task";
    if (s->id != NO_DATUM || s->bytes)
        snprintf(what, sizeof what, "datum %" PRIu64 " (%" PRIu64 " bytes)", s->id, s->bytes);
    if (s->peer == EVERYONE)
        snprintf(text, room, "rank %d waits or stops", rank);
    else
        snprintf(text, room, "rank %d %s %s %s rank %d", rank, s->sending ? "sends" : "expects", what,
                 s->sending ? "to" : "from", s->peer);
}

static void halt_for_difference(courier *c, int a, int b)
{
    char first[160], second[160];
    describe_step(c, a, first, sizeof first);
    describe_step(c, b, second, sizeof second);
    hd_mpi_halt(c, heddle_fail(HEDDLE_BAD_ARGUMENT, "the ranks' graphs differ: %s where %s", first, second));
}

/* Whether following the peers of next steps from a rank leads back to it. */
static bool is_in_ring(const courier *c, int start)
{
    int rank = start;
    for (int hops = 0; hops < c->ranks; hops++) {
        const step *s = next_step(c, rank);
        if (!s || s->peer == EVERYONE)
            return false;
        rank = s->peer;
        if (rank == start)
            return true;
    }
    return false;
}

/* Drops a rank's next step, and lists the rank to have the one after it looked at. */
static void play(courier *c, int rank, int *list)
{
    audit_log *log = &c->logs[rank];
    drop_first(log);
    if (!log->listed) {
        log->listed = true;
        log->next_listed = *list;
        *list = rank;
    }
}

static void look_at_wait(courier *c, int rank, int *list)
{
    int waiting = 0;
    for (int other = 0; other < c->ranks; other++) {
        const step *s = next_step(c, other);
        if (s && s->peer == rank)
            halt_for_difference(c, other, rank);
        waiting += s && s->peer == EVERYONE;
    }
    if (waiting < c->ranks)
        return;
    for (int other = 0; other < c->ranks; other++)
        play(c, other, list);
    count_up(&c->waits_audited, 1);
}

static void look_at_message(courier *c, int rank, const step *mine, int *list)
{
    int other = mine->peer;
    const step *theirs = next_step(c, other);
    if (!theirs)
        return;
    if (theirs->peer == rank && theirs->sending != mine->sending && theirs->id == mine->id &&
        theirs->bytes == mine->bytes) {
        play(c, rank, list);
        play(c, other, list);
    } else if (theirs->peer == EVERYONE || is_in_ring(c, rank)) {
        halt_for_difference(c, rank, other);
    }
}

void hd_mpi_on_audit(courier *c, const packet *p)
{
    audit_log *log = &c->logs[p->from];
    entry *added = calloc(1, sizeof *added);
    if (!added) {
        hd_mpi_halt_for_memory(c);
        return;
    }
    memcpy(&added->step, payload_of(p), sizeof(step));
    *(log->first ? &log->last->next : &log->first) = added;
    log->last = added;
    if (log->first != added)
        return;
    log->next_listed = -1;
    for (int list = p->from; list >= 0;) {
        int rank = list;
        list = c->logs[rank].next_listed;
        c->logs[rank].listed = false;
        const step *s = next_step(c, rank);
        if (s && s->peer == EVERYONE)
            look_at_wait(c, rank, &list);
        else if (s)
            look_at_message(c, rank, s, &list);
    }
}
