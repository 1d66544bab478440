#include "history.h"

#include "halt.h"
#include "wire.h"

#include <stdlib.h>
#include <string.h>

enum { KEPT_HASHES = 64 };
static const double FIRST_PROBE = 0.1, LONGEST_PROBE_INTERVAL = 8; /* in seconds */

enum entry_kind { SENT, EXPECTED, REUSED, WAITED, ENTRY_KINDS };

/* How far one end has come. A probe carries it. */
typedef struct position {
    uint64_t length, counts[ENTRY_KINDS];
    uint64_t hash, hash_at_wait;
} position;

typedef struct history {
    position now;
    uint64_t waits_at_message;    /* how many came before the latest message */
    uint64_t hashes[KEPT_HASHES]; /* the latest, by length */
} history;

int hd_mpi_history_open(transport *t)
{
    t->histories = calloc((size_t)t->ranks, sizeof *t->histories);
    return t->histories ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
}

int hd_mpi_halt_for_histories(transport *t, int a, int b)
{
    return hd_mpi_halt(t, heddle_fail(HEDDLE_BAD_ARGUMENT,
                                      "the ranks' graphs differ: rank %d or rank %d has left out a call that "
                                      "concerns both, or made one of its own",
                                      a < b ? a : b, a < b ? b : a));
}

/* `origin` is the rank that has the value, so that both ends hash the same. */
static const position *record(transport *t, int peer, enum entry_kind kind, int origin, uint64_t id)
{
    history *h = &t->histories[peer];
    bool is_message = kind == SENT || kind == EXPECTED;
    uint64_t what = (uint64_t)origin * ENTRY_KINDS + (is_message ? SENT : kind);
    pthread_mutex_lock(&t->history_lock);
    h->now.hash = hash_mix(hash_mix(h->now.hash, what), id);
    h->hashes[++h->now.length % KEPT_HASHES] = h->now.hash;
    h->now.counts[kind]++;
    if (kind == WAITED)
        h->now.hash_at_wait = h->now.hash;
    if (is_message)
        h->waits_at_message = h->now.counts[WAITED];
    pthread_mutex_unlock(&t->history_lock);
    return &h->now;
}

void hd_mpi_record_message(transport *t, envelope *e, bool sending)
{
    enum entry_kind kind = sending ? SENT : EXPECTED;
    const position *now = record(t, e->peer, kind, sending ? t->rank : e->peer, e->id);
    e->number = now->counts[kind] - 1;
    e->history = now->hash;
}

void hd_mpi_record_reuse(transport *t, int owner, int holder, uint64_t id)
{
    record(t, owner == t->rank ? holder : owner, REUSED, owner, id);
}

void hd_mpi_record_wait(transport *t)
{
    for (int peer = 0; peer < t->ranks; peer++)
        record(t, peer, WAITED, 0, 0);
}

uint64_t hd_mpi_history_hash(const transport *t, int peer)
{
    return t->histories[peer].now.hash;
}

static history snapshot(transport *t, int peer)
{
    pthread_mutex_lock(&t->history_lock);
    history copy = t->histories[peer];
    pthread_mutex_unlock(&t->history_lock);
    return copy;
}

/* A message from before the last wait but one has arrived, or that wait would not have ended. */
static bool may_have_open_messages(const history *h)
{
    return (h->now.counts[SENT] || h->now.counts[EXPECTED]) &&
           h->waits_at_message + 1 >= h->now.counts[WAITED];
}

void hd_mpi_probe_if_stuck(transport *t, double now)
{
    uint64_t messages = atomic_load_explicit(&t->messages_sent, memory_order_relaxed) +
                        atomic_load_explicit(&t->messages_received, memory_order_relaxed);
    if (messages != t->messages_at_probe || (!t->open_receives && !t->deliveries.first) ||
        !t->probe_interval) {
        t->messages_at_probe = messages;
        t->probe_interval = FIRST_PROBE;
        t->next_probe = now + FIRST_PROBE;
    }
    if (now < t->next_probe)
        return;
    if (t->probe_interval < LONGEST_PROBE_INTERVAL)
        t->probe_interval *= 2;
    t->next_probe = now + t->probe_interval;
    for (int peer = 0; peer < t->ranks; peer++) {
        history mine = snapshot(t, peer);
        if (may_have_open_messages(&mine))
            hd_mpi_send_copy(t, peer, (packet){.kind = PROBE}, &mine.now, sizeof mine.now);
    }
}

/* Whether a position that is no further than this rank's can be one that this rank has passed. */
static bool may_have_passed(const history *mine, const position *theirs)
{
    const position *now = &mine->now;
    if (now->length - theirs->length < KEPT_HASHES)
        return mine->hashes[theirs->length % KEPT_HASHES] == theirs->hash;
    if (theirs->counts[WAITED] == now->counts[WAITED] && theirs->hash_at_wait != now->hash_at_wait)
        return false;
    return theirs->counts[SENT] <= now->counts[EXPECTED] && theirs->counts[EXPECTED] <= now->counts[SENT] &&
           theirs->counts[REUSED] <= now->counts[REUSED] && theirs->counts[WAITED] <= now->counts[WAITED];
}

/* Only the rank that is further on can compare. */
void hd_mpi_on_probe(transport *t, const packet *p)
{
    history mine = snapshot(t, p->from);
    position theirs;
    memcpy(&theirs, payload_of(p), sizeof theirs);
    if (theirs.length <= mine.now.length && !may_have_passed(&mine, &theirs))
        hd_mpi_halt_for_histories(t, p->from, t->rank);
    else if (theirs.length > mine.now.length && p->kind == PROBE)
        hd_mpi_send_copy(t, p->from, (packet){.kind = PROBE_ANSWER}, &mine.now, sizeof mine.now);
}
