/* The critical path: the chain of dependencies and messages whose durations have the greatest sum. */
#include "recording.h"

#include <math.h>
#include <stdlib.h>

/* The longest chain that ends in a task. */
typedef struct chain {
    double length;
    double done; /* when the task and all before it were */
    uint64_t previous;
} chain;

typedef struct search {
    recording *rec;
    spool chains;
    uint64_t *next; /* for each source, its first task that has no chain yet */
    uint64_t last;  /* of the longest so far */
} search;

static chain chain_at(search *s, uint64_t task)
{
    chain found;
    spool_read(&s->chains, task, 1, &found);
    return found;
}

static void follow(search *s, chain *into, uint64_t predecessor)
{
    chain before = chain_at(s, predecessor);
    into->done = fmax(into->done, before.done);
    if (into->previous == NO_TASK || before.length > into->length) {
        into->length = before.length;
        into->previous = predecessor;
    }
}

/* A task counts only from when its predecessors were done, as a device's times may overlap and a receive is
 * posted ahead. That keeps the path within the makespan. A message's flight counts for its receive. */
static void extend(search *s, uint64_t index, const rec_task *task, bool with_sender)
{
    chain longest = {.previous = NO_TASK};
    for (uint32_t i = 0; i < task->edge_count; i++)
        follow(s, &longest, rec_edge_at(s->rec, task->first_edge + i).from);
    if (with_sender)
        follow(s, &longest, task->sender);
    double end = task->at[task->only_posts || task->batch > 1 ? STAGE_END : STAGE_FINISHED];
    longest.length += fmax(end - fmax(task->at[STAGE_START], longest.done), 0);
    longest.done = fmax(longest.done, end);
    spool_write(&s->chains, index, 1, &longest);
    if (longest.length > s->rec->critical_seconds) {
        s->rec->critical_seconds = longest.length;
        s->last = index;
    }
}

/* Goes on through one source's tasks until a receive whose send has no chain yet. With `force`, it passes
 * the first such. Says whether it got anywhere. */
static bool advance(search *s, size_t number, bool force)
{
    const rec_source *source = &s->rec->sources.at[number];
    uint64_t *next = &s->next[number], first = *next;
    for (; *next < source->first_task + source->task_count; ++*next) {
        rec_task task = rec_task_at(s->rec, *next);
        bool receives = task.sender != NO_TASK;
        bool blocked = receives && task.sender >= s->next[rec_task_at(s->rec, task.sender).source];
        if (blocked && !(force && *next == first))
            break;
        extend(s, *next, &task, receives && !blocked);
    }
    return *next > first;
}

static bool advance_any(search *s, bool force)
{
    bool moved = false;
    for (size_t i = 0; i < s->rec->sources.count; i++)
        moved |= advance(s, i, force && !moved);
    return moved;
}

void rec_find_critical_path(recording *rec)
{
    search s = {rec, SPOOL_OF(chain, &rec->status), calloc(rec->sources.count, sizeof *s.next), NO_TASK};
    if (!s.next) {
        rec->status = trace_no_memory();
        return;
    }
    for (size_t i = 0; i < rec->sources.count; i++)
        s.next[i] = rec->sources.at[i].first_task;
    for (bool moved = true; moved && !rec->status;)
        moved = advance_any(&s, false) || advance_any(&s, true);
    for (uint64_t i = s.last; i != NO_TASK && !rec->status; i = chain_at(&s, i).previous) {
        rec_task task = rec_task_at(rec, i);
        task.critical = true;
        rec->critical_tasks += !task.internal;
        spool_write(&rec->tasks, i, 1, &task);
    }
    spool_free(&s.chains);
    free(s.next);
}
