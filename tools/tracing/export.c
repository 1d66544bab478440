#include "export.h"

#include <heddle/policy.h>

#include <string.h>

const char *const export_causes[CAUSES] = {"submission", "dependencies", "policy", "queue",
                                           "memory",     "transfer",     "launch", "no_work_left"};
const char *const export_outcomes[OUTCOMES] = {"done", "failed", "skipped", "cancelled", "unfinished"};
const char *const export_kinds[HEDDLE_KINDS] = {"cpu", "cuda", "opencl"};

const char *export_queue(const rec_task *task, char buffer[static 32])
{
    int queue = task->queue;
    if (task->outcome == OUTCOME_UNFINISHED || task->internal || task->parent)
        return "";
    if (queue >= HEDDLE_HERE && queue < 0)
        return queue == HEDDLE_SHARED ? "shared" : queue == HEDDLE_LOCAL ? "local" : "here";
    if (queue >= 0)
        snprintf(buffer, 32, "worker %d", queue);
    else if (queue <= HEDDLE_DEQUE(0))
        snprintf(buffer, 32, "deque %d", HEDDLE_DEQUE(0) - queue);
    else if (queue <= HEDDLE_KIND_QUEUE(0) && queue > HEDDLE_KIND_QUEUE(HEDDLE_KINDS))
        snprintf(buffer, 32, "any %s", export_kinds[HEDDLE_KIND_QUEUE(0) - queue]);
    else
        return "";
    return buffer;
}

/* In JSON a '<' can only be inside a string, where its escape means the same. */
static int write_without_markup(const char *text, size_t length, void *out)
{
    for (const char *mark; (mark = memchr(text, '<', length)); text = mark + 1) {
        fwrite(text, 1, (size_t)(mark - text), out);
        fputs("\\u003c", out);
        length -= (size_t)(mark - text) + 1;
    }
    fwrite(text, 1, length, out);
    return 0;
}

void export_json(export_job *job, const json_t *value)
{
    if (json_dump_callback(value, write_without_markup, job->out, JSON_ENCODE_ANY | JSON_COMPACT))
        job->rec->status = trace_no_memory();
}

void export_json_text(export_job *job, const char *text)
{
    json_t *value = json_string(text);
    export_json(job, value);
    json_decref(value);
}

void export_nanoseconds(FILE *out, double seconds, int decimals)
{
    char digits[32], *end = digits + sizeof digits, *at = end;
    uint64_t left = (uint64_t)export_whole_nanoseconds(seconds);
    for (int place = 0; left || place <= decimals; place++, left /= 10) {
        if (place && place == decimals)
            *--at = '.';
        *--at = (char)('0' + left % 10);
    }
    fwrite(at, 1, (size_t)(end - at), out);
}
