/* Follows a schedule from a file: each task's worker, and each worker's order. */
#include "builtin.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "plan/follower.h"
#include "support/schedule_file.h"

typedef struct fixed {
    hd_follower follower;
    hd_schedule schedule;
    bool share_unlisted;
    uint64_t submissions;
    double tasks; /* how many the program will submit, or -1 if that is not known */
} fixed;

static int start(heddle_sched *s)
{
    fixed *self = heddle_sched_state(s);
    const char *path = heddle_sched_option(s, "file"), *unlisted = heddle_sched_option(s, "unlisted");
    if (!*path)
        return heddle_fail(HEDDLE_BAD_OPTION, "fixed needs a schedule, as in fixed:file=schedule.csv");
    self->share_unlisted = strcmp(unlisted, "share") == 0;
    if (!self->share_unlisted && strcmp(unlisted, "fail") != 0)
        return heddle_fail(HEDDLE_BAD_OPTION, "unlisted is '%s', but must be fail or share", unlisted);
    self->tasks = -1;
    int status = *heddle_sched_option(s, "tasks") ? heddle_sched_number(s, "tasks", &self->tasks) : 0;
    status = status ? status : hd_follower_start(&self->follower, s);
    return status ? status : hd_schedule_read(&self->schedule, path, self->follower.costs.workers);
}

static void stop(heddle_sched *s)
{
    fixed *self = heddle_sched_state(s);
    hd_schedule_free(&self->schedule);
    hd_follower_stop(&self->follower);
}

static const hd_schedule_row *claim_row(fixed *self, const heddle_job_info *info, uint64_t number)
{
    const hd_schedule_row *row = info->label ? hd_schedule_claim(&self->schedule, info->label) : NULL;
    if (!row && info->codelet->name)
        row = hd_schedule_claim(&self->schedule, info->codelet->name);
    if (row || info->label)
        return row;
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return hd_schedule_claim(&self->schedule, text);
}

HEDDLE_PRINTF(2, 3) static void refuse(heddle_sched *s, const char *format, ...)
{
    fixed *self = heddle_sched_state(s);
    char reason[1024];
    int length = snprintf(reason, sizeof reason, "%.200s ", heddle_sched_option(s, "file"));
    va_list args;
    va_start(args, format);
    vsnprintf(reason + length, sizeof reason - (size_t)length, format, args);
    va_end(args);
    self->follower.failed = true;
    heddle_sched_fail(s, reason);
}

static const char *name_of(const heddle_job_info *info)
{
    return info->label ? info->label : info->codelet->name;
}

static void refuse_spare_rows(heddle_sched *s)
{
    const fixed *self = heddle_sched_state(s);
    const hd_schedule_row *rows = self->schedule.rows.at;
    for (size_t i = 0, first = 0; i < self->schedule.rows.count; i++) {
        first = strcmp(rows[i].task, rows[first].task) == 0 ? first : i;
        if (i - first < rows[first].claimed)
            continue;
        refuse(s,
               rows[first].claimed ? "has a row too many for task '%.200s', on line %zu"
                                   : "has a row for '%.200s' on line %zu, but there is no such task",
               rows[i].task, rows[i].line);
        return;
    }
}

static bool arrange_deliveries(hd_follower *follower, const heddle_sched *s, heddle_job *job, int uses)
{
    const hd_step *step = heddle_job_state(job);
    for (int i = 0; i < uses; i++) {
        heddle_use use = heddle_job_use(s, job, i);
        hd_producer from = hd_follower_producer(follower, use.data);
        if (step->scheduled && use.reads && from.job && !hd_follower_deliver(follower, from, step->worker))
            return false;
        if (use.writes &&
            !hd_follower_note_write(follower, use.data, (hd_producer){step->scheduled ? job : NULL, i}))
            return false;
    }
    return true;
}

static void submitted(heddle_sched *s, heddle_job *job)
{
    fixed *self = heddle_sched_state(s);
    if (self->follower.failed)
        return;
    heddle_job_info info = heddle_job_describe(job);
    uint64_t number = self->submissions++;
    const hd_schedule_row *row = claim_row(self, &info, number);
    if (row) {
        *(hd_step *)heddle_job_state(job) =
            (hd_step){.start = row->start, .turn = row->turn, .worker = row->worker};
        hd_follower_add(&self->follower, s, job);
    } else if (!self->share_unlisted) {
        refuse(s, "has no row for task %" PRIu64 ", '%.200s'; unlisted=share would run it", number,
               name_of(&info));
        return;
    }
    if (!arrange_deliveries(&self->follower, s, job, info.uses))
        hd_follower_give_up(&self->follower, s);
    else if ((double)self->submissions == self->tasks)
        refuse_spare_rows(s);
}

/* A program may be holding a task back for reasons of its own, so only a known graph can prove an order
 * wrong. */
static void blocked(heddle_sched *s)
{
    fixed *self = heddle_sched_state(s);
    if (self->tasks < 0) {
        hd_follower_blocked(&self->follower, s);
        return;
    }
    const hd_track *track = hd_follower_stuck(&self->follower, s);
    for (size_t i = 0; track && i < self->schedule.rows.count; i++) {
        const hd_schedule_row *row = &self->schedule.rows.at[i];
        if (row->worker != track - self->follower.tracks || row->turn != track->next_turn)
            continue;
        heddle_job_info behind = heddle_job_describe(track->ready.at[0].item);
        refuse(
            s,
            "cannot be followed: on worker %d, task '%.200s' comes after '%.200s', which never becomes ready",
            row->worker, name_of(&behind), row->task);
        return;
    }
}

static void ready(heddle_sched *s, heddle_job *job)
{
    fixed *self = heddle_sched_state(s);
    const hd_step *step = heddle_job_state(job);
    if (step->scheduled)
        hd_follower_ready(&self->follower, s, job);
    else if (!self->follower.failed)
        heddle_place(s, job, HEDDLE_SHARED, 0);
}

static void early(heddle_sched *s, heddle_job *job, int worker)
{
    hd_follower_early(&((fixed *)heddle_sched_state(s))->follower, s, job, worker);
}

static void started(heddle_sched *s, heddle_job *job, int worker)
{
    (void)worker;
    hd_follower_started(&((fixed *)heddle_sched_state(s))->follower, s, job);
}

static void ended(heddle_sched *s, heddle_job *job, int worker)
{
    (void)worker;
    hd_follower_ended(&((fixed *)heddle_sched_state(s))->follower, s, job);
}

static const heddle_option options[] = {
    {"file", "", "a CSV file with the columns task, worker and start"},
    {"unlisted", "fail", "for a task that the file lacks: fail, or share it among the workers"},
    {"tasks", "", "how many will come; a row too many or an impossible order then fails the run"},
    {0}};

const heddle_policy hd_policy_fixed =
    HEDDLE_POLICY(.name = "fixed", .summary = "follows a schedule from a file", .options = options,
                  .state_size = sizeof(fixed), .job_size = sizeof(hd_step), .start = start, .stop = stop,
                  .submitted = submitted, .ready = ready, .early = early, .started = started, .ended = ended,
                  .blocked = blocked);
