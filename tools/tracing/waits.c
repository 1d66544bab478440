/* Finds data that waits move again and again. heddle_wait() brings a datum home and drops its replicas, so a
 * loop that waits in each round pays for the same copies in each round. */
#include "recording.h"

#include <string.h>

/* The start of a copy, or the end of a wait's hand-back. */
typedef struct step {
    uint64_t datum, bytes;
    double time;
    uint32_t source;
    bool hands_back;
} step;

static int step_order(const void *left, const void *right)
{
    const step *a = left, *b = right;
    if (a->source != b->source)
        return REC_COMPARE(a->source, b->source);
    if (a->datum != b->datum)
        return REC_COMPARE(a->datum, b->datum);
    /* On a simulated clock, the next round's copy starts just as the wait ends. */
    return a->time != b->time ? REC_COMPARE(a->time, b->time) : b->hands_back - a->hands_back;
}

static void gather_steps(recording *rec, spool *steps)
{
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        if (!rec->status && task.internal && task.access_count &&
            strcmp(rec_codelet(rec, &task), HEDDLE_TRACE_HAND_BACK) == 0)
            spool_append(steps, 1,
                         &(step){rec_access_at(rec, task.first_access).datum, 0, task.at[STAGE_FINISHED],
                                 task.source, true});
    }
    for (uint64_t i = 0; steps->count && i < rec->datum_events.count; i++) {
        rec_datum_event copy = rec_datum_event_at(rec, i);
        if (!rec->status && copy.type == TRACE_COPIED)
            spool_append(
                steps, 1,
                &(step){copy.datum, copy.bytes, copy.start, rec->memories.at[copy.to].source, false});
    }
    spool_sort(steps, step_order);
}

rec_round_trips rec_find_round_trips(recording *rec)
{
    enum { LEAST_ROUNDS = 3 }; /* two may be a warm-up and the run */
    spool steps = SPOOL_OF(step, &rec->status);
    gather_steps(rec, &steps);
    rec_round_trips found = {0};
    step previous = {0}, next;
    uint64_t rounds = 0, in_round = 0, uncounted = 0;
    for (uint64_t i = 0; i < steps.count; i++, previous = next) {
        spool_read(&steps, i, 1, &next);
        if (next.source != previous.source || next.datum != previous.datum)
            rounds = in_round = uncounted = 0;
        in_round += next.bytes;
        if (!next.hands_back || !in_round)
            continue;
        uncounted += rounds++ ? in_round : 0; /* the first round's copies are needed anyway */
        in_round = 0;
        if (rounds < LEAST_ROUNDS)
            continue;
        found.data += rounds == LEAST_ROUNDS;
        found.rounds = rounds > found.rounds ? rounds : found.rounds;
        found.bytes += uncounted;
        uncounted = 0;
    }
    spool_free(&steps);
    return found;
}
