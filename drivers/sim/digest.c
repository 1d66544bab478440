#include "digest.h"

#include <errno.h>
#include <heddle/policy.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/random.h"
#include "driver.h"

static uint64_t absorb(uint64_t hash, const void *start, size_t count)
{
    for (const unsigned char *byte = start; count--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3U; /* FNV-1a */
    return hd_mix(hash);
}

/* A tensor's elements, as runs along its first dimension if they lie side by side there. */
typedef struct runs {
    heddle_tensor tensor;
    uint32_t first_axis; /* that counts runs */
    size_t count, bytes;
} runs;

static runs runs_of(heddle_tensor tensor)
{
    runs all = {tensor, tensor.dims && tensor.stride[0] == 1, 1, tensor.element_size};
    for (uint32_t d = 0; d < tensor.dims; d++)
        *(d < all.first_axis ? &all.bytes : &all.count) *= tensor.extent[d];
    all.count = all.bytes ? all.count : 0;
    return all;
}

static char *run_at(const runs *all, size_t run)
{
    const heddle_tensor *tensor = &all->tensor;
    ptrdiff_t offset = 0;
    for (uint32_t d = all->first_axis; d < tensor->dims; run /= tensor->extent[d++])
        offset += (ptrdiff_t)(run % tensor->extent[d]) * tensor->stride[d];
    return (char *)tensor->ptr + offset * (ptrdiff_t)tensor->element_size;
}

static const heddle_layout *layout_of(const heddle_call *call, int index)
{
    const heddle_layout *layout = NULL;
    heddle_describe(call->runtime, heddle_data_of(call, index), NULL, &layout);
    return layout;
}

static int absorb_datum(uint64_t *hash, const heddle_call *call, int index)
{
    runs all = runs_of(heddle_tensor_of(call, index));
    const heddle_layout *layout = layout_of(call, index);
    void *image = layout ? calloc(1, all.bytes + 1) : NULL;
    if (layout && !image)
        return hd_no_memory();
    if (layout) {
        layout->pack(all.tensor.ptr, image);
        all.tensor.ptr = image;
    }
    /* By elements, since a slice's runs may differ between memories. */
    for (size_t run = 0; run < all.count; run++)
        for (size_t at = 0; at < all.bytes; at += all.tensor.element_size)
            *hash = absorb(*hash, run_at(&all, run) + at, all.tensor.element_size);
    free(image);
    return 0;
}

/* The `reproducible` option gives commuting and reducing accesses an order, so they can be compared too. */
static bool is_update(enum heddle_arg_type type)
{
    return type == HEDDLE_ARG_UPDATE || type == HEDDLE_ARG_COMMUTE || type == HEDDLE_ARG_REDUCE;
}

/* Whether another argument shares its elements, which then have both modes. */
static bool is_named_twice(const heddle_call *call, int index)
{
    for (int other = 0; heddle_type_of(call, other) != HEDDLE_ARG_NONE; other++)
        if (other != index && hd_accesses_overlap(call, index, other))
            return true;
    return false;
}

static void scramble(const heddle_call *call, int index, uint64_t seed)
{
    if (is_named_twice(call, index) || layout_of(call, index))
        return;
    runs all = runs_of(heddle_tensor_of(call, index));
    for (size_t run = 0; run < all.count; run++)
        for (char *byte = run_at(&all, run), *end = byte + all.bytes; byte < end; byte++)
            *byte = (char)hd_random(&seed);
}

typedef struct digest {
    FILE *log;
    const heddle_call *call;
    char name[160];
    uint64_t of_name, of_inputs;
    uint64_t *before; /* by argument */
} digest;

static void log_line(const digest *d, const char *verb, uint64_t hash, int index)
{
    fprintf(d->log, "%s %016" PRIx64 " %d %s (number %" PRIu64 ")\n", verb, hash, index, d->name,
            heddle_job_describe(d->call->task).serial);
}

static void name_task(digest *d)
{
    const char *label = heddle_job_describe(d->call->task).label, *codelet = d->call->codelet->name;
    snprintf(d->name, sizeof d->name, label ? "%.70s '%.80s'" : "%.70s", codelet ? codelet : "", label);
    for (char *c = d->name; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    d->of_name = d->of_inputs = absorb(0, d->name, strlen(d->name));
}

/* Pointers and bytes are left out, since addresses differ between runs. */
static int note_input(digest *d, int index, uint64_t seed)
{
    enum heddle_arg_type type = heddle_type_of(d->call, index);
    uint64_t hash = d->of_name + (uint64_t)index;
    int status = 0;
    if (type == HEDDLE_ARG_READ || is_update(type)) {
        status = absorb_datum(&hash, d->call, index);
        log_line(d, "reads", hash, index);
    } else if (type == HEDDLE_ARG_WRITE || type == HEDDLE_ARG_SCRATCH) {
        scramble(d->call, index, seed);
    } else if (type == HEDDLE_ARG_INT) {
        hash = absorb(hash, &(int64_t){heddle_int_of(d->call, index)}, sizeof(int64_t));
    } else if (type == HEDDLE_ARG_DOUBLE) {
        hash = absorb(hash, &(double){heddle_double_of(d->call, index)}, sizeof(double));
    }
    d->before[index] = hash;
    d->of_inputs = hd_mix(d->of_inputs) ^ hash;
    return status;
}

static int note_output(const digest *d, int index)
{
    enum heddle_arg_type type = heddle_type_of(d->call, index);
    bool read_only = type == HEDDLE_ARG_READ;
    if (!read_only && type != HEDDLE_ARG_WRITE && !is_update(type))
        return 0;
    uint64_t hash = (read_only ? d->of_name : d->of_inputs) + (uint64_t)index;
    int status = absorb_datum(&hash, d->call, index);
    if (!status && !read_only)
        log_line(d, "writes", hash, index);
    else if (!status && hash != d->before[index] && !is_named_twice(d->call, index))
        log_line(d, "spoils", hash, index);
    return status;
}

int hd_digest_run(FILE *log, heddle_call *call, uint64_t seed)
{
    int count = 0, status = 0;
    while (heddle_type_of(call, count) != HEDDLE_ARG_NONE)
        count++;
    digest d = {.log = log, .call = call, .before = calloc((size_t)count + 1, sizeof *d.before)};
    if (!d.before)
        return hd_no_memory();
    name_task(&d);
    for (int index = 0; index < count && !status; index++)
        status = note_input(&d, index, seed);
    status = status ? status : call->codelet->cpu(call);
    for (int index = 0; index < count && !status; index++)
        status = note_output(&d, index);
    free(d.before);
    if (!status && ferror(log))
        return heddle_fail(HEDDLE_IO_ERROR, "cannot write the digests");
    return status;
}

static const char heading[] = "heddle-digests 1\n";

static bool holds_something_else(const char *path)
{
    struct stat about;
    if (stat(path, &about) || !S_ISREG(about.st_mode) || !about.st_size)
        return false;
    char line[sizeof heading] = "";
    FILE *file = fopen(path, "re");
    bool ours = file && fgets(line, sizeof line, file) && strcmp(line, heading) == 0;
    if (file)
        fclose(file);
    return !ours;
}

int hd_digest_open(FILE **log, const char *path)
{
    if (holds_something_else(path))
        return heddle_fail(
            HEDDLE_IO_ERROR,
            "cannot write digests to '%s': the file holds something else, and is left as it is", path);
    *log = fopen(path, "ae");
    if (!*log)
        return heddle_fail(HEDDLE_IO_ERROR, "cannot write digests to '%s': %s", path, strerror(errno));
    setvbuf(*log, NULL, _IOLBF, 0); /* so that lines survive a crash, and do not mix */
    fputs(heading, *log);
    return 0;
}
