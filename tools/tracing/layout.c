/* Goes through a recording in the order of time: gives each task and copy a track, and accounts for the
 * time of workers and links. */
#include "recording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_LEVELS = 16 }; /* past this, things share a track and overlap */

/* The tasks of one launch, which the trace gives the same start and end. */
typedef struct batch {
    double start, end;
    int placed;
} batch;

typedef struct layout {
    recording *rec;
    trace_table tracks, links; /* to an index + 1 */
    HD_ARRAY(batch) batches;   /* the latest of each lane, by its first track */
} layout;

int rec_moment_order(const void *left, const void *right)
{
    const rec_moment *a = left, *b = right;
    if (a->time != b->time)
        return REC_COMPARE(a->time, b->time);
    if (a->part != b->part)
        return REC_COMPARE(a->part, b->part);
    return a->kind != b->kind ? REC_COMPARE(a->kind, b->kind) : REC_COMPARE(a->index, b->index);
}

void rec_add_start(spool *moments, enum moment_kind kind, uint64_t index, double start, double end)
{
    spool_append(moments, 1, &(rec_moment){start, index, kind, end > start ? PART_START : PART_WHOLE});
}

static void build_timeline(recording *rec)
{
    double start = INFINITY, end = 0;
    for (uint64_t i = 0; i < rec->tasks.count; i++) {
        rec_task task = rec_task_at(rec, i);
        start = fmin(start, task.at[STAGE_SUBMITTED]);
        end = fmax(end, task.at[STAGE_FINISHED]);
        if (task.worker >= 0)
            rec_add_start(&rec->timeline, MOMENT_TASK, i, task.at[STAGE_START], task.at[STAGE_END]);
    }
    for (uint64_t i = 0; i < rec->members.count; i++) {
        rec_member member = rec_member_at(rec, i);
        rec_add_start(&rec->timeline, MOMENT_MEMBER, i, member.start, member.end);
    }
    for (uint64_t i = 0; i < rec->datum_events.count; i++) {
        rec_datum_event event = rec_datum_event_at(rec, i);
        if (event.type == TRACE_COPIED) {
            start = fmin(start, event.start);
            end = fmax(end, event.end);
        }
        rec_add_start(&rec->timeline, MOMENT_DATUM, i, event.start, event.end);
    }
    rec->start = fmin(start, end);
    rec->end = end;
    spool_sort(&rec->timeline, rec_moment_order);
}

static char *track_name(const recording *rec, const rec_track *track)
{
    char lane[32] = "", level[32] = "", *name;
    if (track->level)
        snprintf(level, sizeof level, " (%d)", track->level + 1);
    if (track->link >= 0) {
        const rec_link *link = &rec->links.at[track->link];
        const char *from = rec->memories.at[link->from].name, *to = rec->memories.at[link->to].name;
        return asprintf(&name, "%s to %s%s", from, to, level) < 0 ? NULL : name;
    }
    const rec_worker *worker = &rec->workers.at[track->worker];
    if (worker->lanes > 1 || track->lane)
        snprintf(lane, sizeof lane, " lane %d", track->lane);
    return asprintf(&name, "%s%s%s", worker->name, lane, level) < 0 ? NULL : name;
}

/* Finds or adds a track. -1 without memory. */
static int track_like(layout *lay, rec_track wanted)
{
    recording *rec = lay->rec;
    uint64_t owner = wanted.link < 0 ? 2 * (uint64_t)wanted.worker : 2 * (uint64_t)wanted.link + 1;
    uint64_t key = owner << 24 | (uint64_t)wanted.lane << 8 | (uint64_t)wanted.level;
    uint64_t found = trace_table_get(&lay->tracks, key);
    if (found)
        return (int)found - 1;
    rec_track *track = LIST_ADD(rec->tracks);
    if (track) {
        *track = wanted;
        track->name = track_name(rec, track);
    }
    if (track && track->name && trace_table_put(&lay->tracks, key, rec->tracks.count))
        return (int)rec->tracks.count - 1;
    rec->status = trace_no_memory();
    return -1;
}

/* Takes the lowest level of a lane or link that is free at `start`. */
static int occupy(layout *lay, rec_track wanted, double start, double end)
{
    for (;; wanted.level++) {
        int index = track_like(lay, wanted);
        if (index < 0)
            return -1;
        rec_track *track = &lay->rec->tracks.at[index];
        if (track->free_at <= start || wanted.level == MOST_LEVELS - 1) {
            track->free_at = fmax(track->free_at, end);
            return index;
        }
    }
}

/* A worker's idle time is blamed on the stages that its next task was in meanwhile. */
static void account(rec_worker *worker, const rec_task *task)
{
    for (int stage = STAGE_SUBMITTED; stage <= STAGE_END; stage++) {
        double *total = stage == STAGE_END ? &worker->busy : &worker->idle[stage];
        *total += fmax(task->at[stage] - worker->free_at, 0);
        worker->free_at = fmax(worker->free_at, task->at[stage]);
    }
}

static void share_batch_time(layout *lay, rec_track lane, rec_task *task)
{
    int first = track_like(lay, lane);
    if (first < 0 || !LIST_REACH(lay->batches, (size_t)first + 1)) {
        lay->rec->status = HEDDLE_NO_MEMORY;
        return;
    }
    batch *launch = &lay->batches.at[first];
    double start = task->at[STAGE_START], end = task->at[STAGE_END], share = (end - start) / task->batch;
    if (launch->start != start || launch->end != end || launch->placed >= task->batch)
        *launch = (batch){start, end, 0};
    task->predicted /= (float)task->batch;
    task->at[STAGE_START] = start + share * launch->placed;
    if (++launch->placed < task->batch)
        task->at[STAGE_END] = start + share * launch->placed;
}

static void place_task(layout *lay, uint64_t index)
{
    recording *rec = lay->rec;
    rec_task task = rec_task_at(rec, index);
    rec->workers.at[task.worker].tasks += !task.internal;
    account(&rec->workers.at[task.worker], &task);
    rec_track lane = {.source = task.source, .worker = task.worker, .link = -1, .lane = task.lane};
    if (task.batch > 1)
        share_batch_time(lay, lane, &task);
    task.track = occupy(lay, lane, task.at[STAGE_START], task.at[STAGE_END]);
    spool_write(&rec->tasks, index, 1, &task);
}

/* A member is as busy as its leader, but the task counts only for the leader. */
static void place_member(layout *lay, uint64_t index)
{
    recording *rec = lay->rec;
    rec_member member = rec_member_at(rec, index);
    rec_task task = rec_task_at(rec, member.task);
    task.at[STAGE_START] = member.start;
    task.at[STAGE_END] = member.end;
    account(&rec->workers.at[member.worker], &task);
    rec_track lane = {.source = task.source, .worker = member.worker, .link = -1};
    member.track = occupy(lay, lane, member.start, member.end);
    spool_write(&rec->members, index, 1, &member);
}

static void place_copy(layout *lay, uint64_t index, rec_datum_event *copy)
{
    recording *rec = lay->rec;
    uint64_t key = (uint64_t)copy->from << 32 | (uint64_t)copy->to;
    if (!trace_table_get(&lay->links, key) && (!LIST_REACH(rec->links, rec->links.count + 1) ||
                                               !trace_table_put(&lay->links, key, rec->links.count))) {
        rec->status = HEDDLE_NO_MEMORY;
        return;
    }
    int number = (int)trace_table_get(&lay->links, key) - 1;
    rec_link *link = &rec->links.at[number];
    link->from = copy->from;
    link->to = copy->to;
    link->copies++;
    link->demanded += copy->demanded;
    link->bytes += copy->bytes;
    link->busy += fmax(copy->end - fmax(copy->start, link->free_at), 0);
    link->free_at = fmax(link->free_at, copy->end);
    rec_track wanted = {.source = rec->memories.at[copy->from].source, .worker = -1, .link = number};
    copy->track = occupy(lay, wanted, copy->start, copy->end);
    spool_write(&rec->datum_events, index, 1, copy);
}

static void place_datum_event(layout *lay, uint64_t index)
{
    rec_datum_event event = rec_datum_event_at(lay->rec, index);
    rec_memory *memory = &lay->rec->memories.at[event.from];
    if (event.type == TRACE_COPIED) {
        place_copy(lay, index, &event);
    } else if (event.type == TRACE_EVICTED) {
        memory->evictions++;
        memory->evicted_bytes += event.bytes;
    } else if (event.bytes > memory->peak) {
        memory->peak = event.bytes;
    }
}

void rec_lay_out(recording *rec)
{
    layout lay = {.rec = rec};
    build_timeline(rec);
    for (size_t i = 0; i < rec->workers.count; i++) {
        rec->workers.at[i].free_at = rec->start;
        track_like(&lay, (rec_track){.source = rec->workers.at[i].source, .worker = (int)i, .link = -1});
    }
    for (uint64_t i = 0; i < rec->timeline.count && !rec->status; i++) {
        rec_moment moment = rec_moment_at(rec, i);
        if (moment.kind == MOMENT_TASK)
            place_task(&lay, moment.index);
        else if (moment.kind == MOMENT_MEMBER)
            place_member(&lay, moment.index);
        else
            place_datum_event(&lay, moment.index);
    }
    for (size_t i = 0; i < rec->workers.count; i++)
        rec->workers.at[i].idle[CAUSE_NO_WORK_LEFT] = rec->end - rec->workers.at[i].free_at;
    free(lay.tracks.cells);
    free(lay.links.cells);
    free(lay.batches.at);
}
