/* What a recording can be turned into. A failure is left in rec->status, or on the stream. */
#ifndef TRACING_EXPORT_H
#define TRACING_EXPORT_H

#include "recording.h"

#include <jansson.h>
#include <stdio.h>

enum export_table {
    TABLE_TASKS,
    TABLE_COPIES,
    TABLE_EVICTIONS,
    TABLE_MEMORY,
    TABLE_MESSAGES,
    TABLE_MEMBERS,
    TABLES
};

typedef struct export_job {
    recording *rec;
    FILE *out;
    double from, until; /* only what touches this time is written */
    enum export_table table;
    json_t *summary;
    bool shortened; /* the page was full, and `until` has been moved */
} export_job;

enum { HTML_MOST_EVENTS = 2000000 };

void export_csv(export_job *job);
void export_dot(export_job *job);
void export_html(export_job *job);
void export_paje(export_job *job);
void export_perfetto(export_job *job);

/* NULL after a failure. */
json_t *summary_of(recording *rec);
void summary_print(FILE *out, json_t *summary);

/* What they share */

extern const char *const export_causes[CAUSES], *const export_outcomes[OUTCOMES];
extern const char *const export_kinds[HEDDLE_KINDS];

static inline bool export_covers(const export_job *job, double start, double end)
{
    return start <= job->until && end >= job->from;
}

static inline bool export_covers_task(const export_job *job, const rec_task *task)
{
    return export_covers(job, task->at[STAGE_START], task->at[STAGE_FINISHED]);
}

/* The policy's choice in words, such as "shared" or "worker 3". Gives `buffer` or a constant. */
const char *export_queue(const rec_task *task, char buffer[static 32]);

static inline int64_t export_whole_nanoseconds(double seconds)
{
    return seconds > 0 ? (int64_t)((seconds < 4e9 ? seconds : 4e9) * 1e9 + 0.5) : 0;
}

/* Writes a time to the nanosecond: in seconds with 9 decimals, in microseconds with 3. printf's %f would
 * take most of a conversion's time. */
void export_nanoseconds(FILE *out, double seconds, int decimals);

/* Writes JSON that is also safe inside an HTML script element. */
void export_json(export_job *job, const json_t *value);
void export_json_text(export_job *job, const char *text);

#endif
