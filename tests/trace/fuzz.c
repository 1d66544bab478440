/* libFuzzer's way into the reader, the analyses and every conversion. samples/ is the corpus to start from.
 */
#include "tracing/export.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static void convert(export_job job)
{
    void (*const writers[])(export_job *) = {export_dot, export_html, export_paje, export_perfetto};
    job.summary = summary_of(job.rec);
    job.out = fopen("/dev/null", "w");
    if (!job.summary || !job.out)
        abort();
    summary_print(job.out, job.summary);
    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++)
        writers[i](&job);
    for (job.table = 0; job.table < TABLES; job.table++)
        export_csv(&job);
    if (job.rec->status)
        abort();
    fclose(job.out);
    json_decref(job.summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    int file = memfd_create("trace", 0);
    if (file < 0 || write(file, bytes, count) != (ssize_t)count)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    recording rec;
    if (!rec_load(&rec, (const char *[]){path, path}, 1 + count % 2)) /* twice, to try the merging */
        convert((export_job){.rec = &rec, .until = INFINITY});
    rec_free(&rec);
    close(file);
    return 0;
}
