#include "audit.h"

#include "halt.h"
#include "polling.h"
#include "wire.h"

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

/* A step on its way from the program's thread to the progress thread. */
typedef struct posted_step {
    event event;
    step step;
} posted_step;

static void send_step(void *owner, event *e)
{
    posted_step *posted = hd_container(e, posted_step, event);
    hd_mpi_send_copy(owner, 0, (packet){.kind = AUDIT}, &posted->step, sizeof(step));
    free(posted);
}

static void post_step(transport *t, step taken)
{
    if (!t->checking)
        return;
    posted_step *posted = malloc(sizeof *posted);
    if (!posted) {
        hd_mpi_halt_for_memory(t);
        return;
    }
    posted->step = taken;
    hd_mpi_post(&t->engine, &posted->event, send_step);
}

void hd_mpi_audit_message(transport *t, const envelope *e, bool sending)
{
    post_step(t, (step){e->peer, sending, e->id, e->bytes});
}

void hd_mpi_audit_wait(transport *t)
{
    t->waits_logged++;
    post_step(t, (step){.peer = EVERYONE});
}

void hd_mpi_wait_for_audit(transport *t)
{
    double since = hd_real_time();
    while (t->logs && atomic_load_explicit(&t->waits_audited, memory_order_acquire) < t->waits_logged &&
           !atomic_load_explicit(&t->halt_status, memory_order_relaxed))
        hd_mpi_pause(since);
}

int hd_mpi_audit_open(transport *t)
{
    if (!t->checking || t->rank != 0)
        return 0;
    t->logs = calloc((size_t)t->ranks, sizeof *t->logs);
    return t->logs ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
}

static void drop_first(audit_log *log)
{
    entry *first = log->first;
    log->first = first->next;
    free(first);
}

void hd_mpi_audit_free(transport *t)
{
    for (int rank = 0; t->logs && rank < t->ranks; rank++)
        while (t->logs[rank].first)
            drop_first(&t->logs[rank]);
    free(t->logs);
}

static const step *next_step(const transport *t, int rank)
{
    return t->logs[rank].first ? &t->logs[rank].first->step : NULL;
}

static void describe_step(const transport *t, int rank, char *text, size_t room)
{
    const step *s = next_step(t, rank);
    char what[80] = "the end of a task";
    if (s->id != NO_DATUM || s->bytes)
        snprintf(what, sizeof what, "datum %" PRIu64 " (%" PRIu64 " bytes)", s->id, s->bytes);
    if (s->peer == EVERYONE)
        snprintf(text, room, "rank %d waits or stops", rank);
    else
        snprintf(text, room, "rank %d %s %s %s rank %d", rank, s->sending ? "sends" : "expects", what,
                 s->sending ? "to" : "from", s->peer);
}

static void halt_for_difference(transport *t, int a, int b)
{
    char first[160], second[160];
    describe_step(t, a, first, sizeof first);
    describe_step(t, b, second, sizeof second);
    hd_mpi_halt(t, heddle_fail(HEDDLE_BAD_ARGUMENT, "the ranks' graphs differ: %s where %s", first, second));
}

/* Whether following the peers of next steps from a rank leads back to it. */
static bool is_in_ring(const transport *t, int start)
{
    int rank = start;
    for (int hops = 0; hops < t->ranks; hops++) {
        const step *s = next_step(t, rank);
        if (!s || s->peer == EVERYONE)
            return false;
        rank = s->peer;
        if (rank == start)
            return true;
    }
    return false;
}

/* Drops a rank's next step, and lists the rank to have the one after it looked at. */
static void play(transport *t, int rank, int *list)
{
    audit_log *log = &t->logs[rank];
    drop_first(log);
    if (!log->listed) {
        log->listed = true;
        log->next_listed = *list;
        *list = rank;
    }
}

static void look_at_wait(transport *t, int rank, int *list)
{
    int waiting = 0;
    for (int other = 0; other < t->ranks; other++) {
        const step *s = next_step(t, other);
        if (s && s->peer == rank)
            halt_for_difference(t, other, rank);
        waiting += s && s->peer == EVERYONE;
    }
    if (waiting < t->ranks)
        return;
    for (int other = 0; other < t->ranks; other++)
        play(t, other, list);
    count_up(&t->waits_audited, 1);
}

static void look_at_message(transport *t, int rank, const step *mine, int *list)
{
    int other = mine->peer;
    const step *theirs = next_step(t, other);
    if (!theirs)
        return;
    if (theirs->peer == rank && theirs->sending != mine->sending && theirs->id == mine->id &&
        theirs->bytes == mine->bytes) {
        play(t, rank, list);
        play(t, other, list);
    } else if (theirs->peer == EVERYONE || is_in_ring(t, rank)) {
        halt_for_difference(t, rank, other);
    }
}

void hd_mpi_on_audit(transport *t, const packet *p)
{
    audit_log *log = &t->logs[p->from];
    entry *added = calloc(1, sizeof *added);
    if (!added) {
        hd_mpi_halt_for_memory(t);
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
        list = t->logs[rank].next_listed;
        t->logs[rank].listed = false;
        const step *s = next_step(t, rank);
        if (s && s->peer == EVERYONE)
            look_at_wait(t, rank, &list);
        else if (s)
            look_at_message(t, rank, s, &list);
    }
}
