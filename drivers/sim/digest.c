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

static char *column_of(const heddle_view *view, size_t column)
{
    return (char *)view->ptr +
           (column % view->cols * view->ld + column / view->cols * view->plane) * view->element_size;
}

static const heddle_layout *layout_of(const heddle_call *call, int index)
{
    heddle_view home;
    const heddle_layout *layout = NULL;
    heddle_describe(call->runtime, heddle_data_of(call, index), &home, &layout);
    return layout;
}

static int absorb_datum(uint64_t *hash, const heddle_call *call, int index)
{
    heddle_view view = heddle_view_of(call, index);
    const heddle_layout *layout = layout_of(call, index);
    void *image = layout ? calloc(1, view.rows + 1) : NULL;
    if (layout && !image)
        return hd_no_memory();
    if (layout) {
        layout->pack(view.ptr, image);
        view.ptr = image;
    }
    for (size_t column = 0; view.rows && column < view.cols * view.layers; column++)
        *hash = absorb(*hash, column_of(&view, column), view.rows * view.element_size);
    free(image);
    return 0;
}

static bool is_access(enum heddle_arg_type type)
{
    return type != HEDDLE_ARG_NONE && type < HEDDLE_ARG_INT;
}

/* The `reproducible` option gives commuting and reducing accesses an order, so they can be compared too. */
static bool is_update(enum heddle_arg_type type)
{
    return type == HEDDLE_ARG_UPDATE || type == HEDDLE_ARG_COMMUTE || type == HEDDLE_ARG_REDUCE;
}

/* Whether another argument is the same datum, which then has their modes merged. */
static bool is_named_twice(const heddle_call *call, int index)
{
    for (int other = 0; heddle_type_of(call, other) != HEDDLE_ARG_NONE; other++)
        if (other != index && is_access(heddle_type_of(call, other)) &&
            heddle_data_of(call, other).serial == heddle_data_of(call, index).serial)
            return true;
    return false;
}

static void scramble(const heddle_call *call, int index, uint64_t seed)
{
    if (is_named_twice(call, index) || layout_of(call, index))
        return;
    heddle_view view = heddle_view_of(call, index);
    for (size_t column = 0; column < view.cols * view.layers; column++)
        for (size_t byte = 0; byte < view.rows * view.element_size; byte++)
            column_of(&view, column)[byte] = (char)hd_random(&seed);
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
