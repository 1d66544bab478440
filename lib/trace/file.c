#include "trace/file.h"

#include <heddle/trace.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct preamble {
    char magic[sizeof HEDDLE_TRACE_MAGIC - 1];
    uint8_t version;
    uint8_t process[8];
} preamble;

static uint64_t first_use;

static void note_first_use(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    first_use = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The process number alone would not do: containers give every run the same one. */
static preamble own_preamble(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_first_use);
    uint64_t process = first_use ^ (uint64_t)getpid() << 40;
    preamble head = {.version = HEDDLE_TRACE_VERSION};
    memcpy(head.magic, HEDDLE_TRACE_MAGIC, sizeof head.magic);
    memcpy(head.process, &process, sizeof head.process);
    return head;
}

static void find_rank(hd_trace_file *file)
{
    static const char *const launchers[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *rank_text = getenv(launchers[i][0]), *ranks_text = getenv(launchers[i][1]);
        if (!rank_text || !ranks_text)
            continue;
        long rank = strtol(rank_text, NULL, 10), ranks = strtol(ranks_text, NULL, 10);
        if (rank >= 0 && rank < ranks && ranks <= INT_MAX) {
            file->rank = (int)rank;
            file->ranks = (int)ranks;
            return;
        }
    }
}

/* Gives 0, EBUSY if the file is another runtime's, EEXIST if it holds something other than a trace, or an
 * errno. The lock shows a runtime that is still writing, and the preamble one of this process that has
 * stopped. */
static int take(int descriptor, const preamble *own)
{
    struct stat status;
    if (fstat(descriptor, &status))
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISBLK(status.st_mode) ? EEXIST : 0;
    if (flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return EBUSY;
    preamble found = {0};
    ssize_t length = pread(descriptor, &found, sizeof found, 0);
    if (length < 0)
        return errno;
    if (length && memcmp(found.magic, own->magic, sizeof found.magic) != 0)
        return EEXIST;
    if (!memcmp(&found, own, sizeof found))
        return EBUSY;
    /* ext4 makes the close of a truncated file wait for its blocks, so a new one is left alone. */
    return length && ftruncate(descriptor, 0) ? errno : 0;
}

static int open_numbered(hd_trace_file *file, const char *path, unsigned number, const preamble *own)
{
    char numbered[16] = "", ranked[32] = "";
    if (number)
        snprintf(numbered, sizeof numbered, ".%u", number);
    if (file->rank)
        snprintf(ranked, sizeof ranked, HEDDLE_TRACE_RANK_SUFFIX "%d", file->rank);
    if (snprintf(file->path, sizeof file->path, "%s%s%s", path, numbered, ranked) >= (int)sizeof file->path)
        return ENAMETOOLONG;
    file->descriptor = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file->descriptor < 0)
        return errno;
    int error = take(file->descriptor, own);
    if (error)
        close(file->descriptor);
    return error;
}

static int fail_to_write(const hd_trace_file *file, int error)
{
    char reason[128];
    return heddle_fail(HEDDLE_IO_ERROR, "cannot write the trace '%s': %s", file->path,
                       error == EEXIST ? "the file holds something other than a trace, and is left as it is"
                                       : strerror_r(error, reason, sizeof reason));
}

int hd_trace_file_open(hd_trace_file *file, const hd_options *options)
{
    enum { MOST_TRIES = 1 << 16 };
    static atomic_uint next_number = 2;
    *file = (hd_trace_file){.ranks = 1};
    find_rank(file);
    preamble own = own_preamble();
    unsigned number = 0;
    int error = open_numbered(file, options->trace, number, &own);
    for (int tries = 0; (error == EBUSY || (error == EEXIST && number)) && tries < MOST_TRIES; tries++) {
        number = atomic_fetch_add_explicit(&next_number, 1, memory_order_relaxed);
        error = open_numbered(file, options->trace, number, &own);
    }
    if (error)
        return fail_to_write(file, error);
    if (number)
        hd_warn(options, "the trace '%s' is another runtime's, so this one writes '%s'", options->trace,
                file->path);
    hd_trace_file_write(file, &(struct iovec){&own, sizeof own}, 1);
    return file->error ? hd_trace_file_close(file) : 0;
}

void hd_trace_file_write(hd_trace_file *file, struct iovec *parts, int count)
{
    while (count && !file->error) {
        ssize_t written = writev(file->descriptor, parts, count);
        if (written < 0) {
            file->error = errno == EINTR ? 0 : errno;
            continue;
        }
        size_t done = (size_t)written;
        for (; count && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
}

int hd_trace_file_close(hd_trace_file *file)
{
    if (close(file->descriptor) && !file->error)
        file->error = errno;
    return file->error ? fail_to_write(file, file->error) : 0;
}
