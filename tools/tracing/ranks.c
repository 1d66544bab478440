/* Pairs the ranks' sends with their receives, and puts all the files on one clock. */
#include "recording.h"

#include <string.h>

/* A send or a receive. The two ends of a message have the same label. */
typedef struct endpoint {
    uint64_t label_hash, task;
    bool receives;
} endpoint;

static int endpoint_order(const void *left, const void *right)
{
    const endpoint *a = left, *b = right;
    if (a->label_hash != b->label_hash)
        return REC_COMPARE(a->label_hash, b->label_hash);
    return a->receives != b->receives ? a->receives - b->receives : REC_COMPARE(a->task, b->task);
}

static endpoint endpoint_at(spool *endpoints, uint64_t index)
{
    endpoint found;
    spool_read(endpoints, index, 1, &found);
    return found;
}

static void gather_endpoints(recording *rec, spool *endpoints)
{
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        const char *codelet = rec_codelet(rec, &task);
        bool sends = !strcmp(codelet, "mpi_send"), receives = !strcmp(codelet, "mpi_receive");
        task.only_posts = sends || !strcmp(codelet, "mpi_gate");
        if (task.only_posts)
            spool_write(&rec->tasks, i, 1, &task);
        if (!(sends || receives) || !task.label || task.outcome == OUTCOME_UNFINISHED)
            continue;
        rec_text_buffer label;
        spool_append(endpoints, 1, &(endpoint){trace_hash(rec_text(rec, task.label, label)), i, receives});
    }
    spool_sort(endpoints, endpoint_order);
}

static void add_message(recording *rec, uint64_t send, uint64_t receive)
{
    rec_task task = rec_task_at(rec, receive);
    task.sender = send;
    spool_write(&rec->tasks, receive, 1, &task);
    spool_append(&rec->messages, 1, &receive);
}

static int index_order(const void *a, const void *b)
{
    return REC_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Where a label is used again, its sends and its receives pair up in order. */
static void match_messages(recording *rec)
{
    spool endpoints = SPOOL_OF(endpoint, &rec->status);
    gather_endpoints(rec, &endpoints);
    uint64_t label_hash = 0, next_send = 0;
    for (uint64_t i = 0; i < endpoints.count; i++) {
        endpoint end = endpoint_at(&endpoints, i);
        if (end.label_hash != label_hash)
            next_send = i;
        label_hash = end.label_hash;
        endpoint send = endpoint_at(&endpoints, next_send);
        if (end.receives && !send.receives) {
            add_message(rec, send.task, end.task);
            next_send++;
        }
    }
    rec->unmatched_messages = endpoints.count - 2 * rec->messages.count;
    spool_free(&endpoints);
    spool_sort(&rec->messages, index_order);
}

static bool has_messages(const recording *rec)
{
    for (size_t i = 0; i < rec->codelets.texts.count; i++)
        if (!strncmp(rec->codelets.texts.at[i], REC_MPI_PREFIX, strlen(REC_MPI_PREFIX)))
            return true;
    return false;
}

static void align_by_time_of_day(recording *rec)
{
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < rec->sources.count; i++)
        if (rec->sources.at[i].origin && rec->sources.at[i].origin < earliest)
            earliest = rec->sources.at[i].origin;
    for (size_t i = 0; i < rec->sources.count; i++)
        if (rec->sources.at[i].origin)
            rec->sources.at[i].shift = (double)(rec->sources.at[i].origin - earliest) / 1e9;
}

/* Hosts' clocks differ. Delays each rank that would receive a message before it was sent, and says whether
 * there was one. */
static bool delay_early_receivers(recording *rec)
{
    bool delayed = false;
    for (uint64_t i = 0; i < rec->messages.count; i++) {
        rec_task receive = rec_task_at(rec, rec_message_at(rec, i)), send = rec_task_at(rec, receive.sender);
        double least = rec->sources.at[send.source].shift + send.at[STAGE_START] - receive.at[STAGE_FINISHED];
        if (send.source != receive.source && least > rec->sources.at[receive.source].shift) {
            rec->sources.at[receive.source].shift = least;
            delayed = true;
        }
    }
    return delayed;
}

static void apply_shifts(recording *rec)
{
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        for (int stage = 0; stage < STAGES; stage++)
            task.at[stage] += rec->sources.at[task.source].shift;
        spool_write(&rec->tasks, i, 1, &task);
    }
    for (uint64_t i = 0; i < rec->members.count; i++) {
        rec_member member = rec_member_at(rec, i);
        double shift = rec->sources.at[rec->workers.at[member.worker].source].shift;
        member.start += shift;
        member.end += shift;
        spool_write(&rec->members, i, 1, &member);
    }
    for (uint64_t i = 0; i < rec->datum_events.count; i++) {
        rec_datum_event event = rec_datum_event_at(rec, i);
        double shift = rec->sources.at[rec->memories.at[event.from].source].shift;
        event.start += shift;
        event.end += shift;
        spool_write(&rec->datum_events, i, 1, &event);
    }
}

void rec_join_ranks(recording *rec)
{
    enum { MOST_ROUNDS = 8 }; /* clocks that drift apart never settle */
    if (has_messages(rec))
        match_messages(rec);
    if (rec->sources.count == 1)
        return;
    align_by_time_of_day(rec);
    for (int round = 0; round < MOST_ROUNDS; round++)
        if (!delay_early_receivers(rec))
            break;
    apply_shifts(rec);
}
