/* Memory and threads for the untimed parts of an application. */
#include "host.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cgroup.h"

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

typedef struct app_block {
    struct app_block *next;
    char *start;
    size_t bytes;
} app_block;

size_t app_thread_count(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : APP_MOST_THREADS;
    return count < 1 ? 1 : count < APP_MOST_THREADS ? (size_t)count : APP_MOST_THREADS;
}

typedef struct share {
    void (*work)(void *user, size_t item, size_t thread);
    void *user;
    size_t items, thread, threads;
    pthread_t id;
    bool started;
} share;

static void *do_share(void *argument)
{
    const share *mine = argument;
    for (size_t item = mine->thread; item < mine->items; item += mine->threads)
        mine->work(mine->user, item, mine->thread);
    return NULL;
}

static void deal_out(size_t threads, size_t items, void (*work)(void *user, size_t item, size_t thread),
                     void *user)
{
    share shares[APP_MOST_THREADS];
    size_t busy = items < threads ? items : threads;
    for (size_t i = 0; i < busy; i++) {
        shares[i] = (share){.work = work, .user = user, .items = items, .thread = i, .threads = threads};
        shares[i].started = i > 0 && pthread_create(&shares[i].id, NULL, do_share, &shares[i]) == 0;
    }
    for (size_t i = 0; i < busy; i++)
        if (shares[i].started)
            pthread_join(shares[i].id, NULL);
        else
            do_share(&shares[i]);
}

void app_parallel(size_t items, void (*work)(void *user, size_t item, size_t thread), void *user)
{
    deal_out(app_thread_count(), items, work, user);
}

void app_at_once(size_t items, void (*work)(void *user, size_t item, size_t thread), void *user)
{
    deal_out(APP_MOST_THREADS, items, work, user);
}

/* SIZE_MAX if the system does not say. */
static size_t available_memory(void)
{
    static const char label[] = "MemAvailable:";
    size_t bytes = SIZE_MAX;
    FILE *file = fopen("/proc/meminfo", "r");
    if (!file)
        return bytes;
    for (char line[256]; bytes == SIZE_MAX && fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            bytes = strtoull(line + strlen(label), NULL, 10) * 1024;
    fclose(file);
    return bytes;
}

static double memory_limit_of(const char *folder, bool unified)
{
    return hd_cgroup_number(folder, unified ? "memory.max" : "memory.limit_in_bytes", 0);
}

size_t app_cgroup_memory(const char *root, const char *membership)
{
    double limit = hd_cgroup_limit(root, membership, "memory", memory_limit_of);
    return limit < 0x1p62 ? (size_t)limit : SIZE_MAX; /* version 1 writes "no limit" as nearly 2^63 */
}

size_t app_free_memory(void)
{
    size_t available = available_memory(), limit = app_cgroup_memory("/sys/fs/cgroup", "/proc/self/cgroup");
    return limit < available ? limit : available;
}

static void touch_pages(void *user, size_t item, size_t thread)
{
    (void)thread;
    const app_block *block = user;
    for (size_t at = item * HUGE_PAGE; at < (item + 1) * HUGE_PAGE && at < block->bytes; at += PAGE)
        block->start[at] = 0;
}

static char *map_block(app_run *run, size_t bytes)
{
    app_block *block = malloc(sizeof *block);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (run->computes ? 0 : MAP_NORESERVE);
    char *start = block ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        free(block);
        return NULL;
    }
    *block = (app_block){run->blocks, start, bytes};
    run->blocks = block;
    if (run->computes) {
        /* Pinning would fault the pages in one by one, on one NUMA node. */
        madvise(start, bytes, MADV_HUGEPAGE);
        app_parallel((bytes + HUGE_PAGE - 1) / HUGE_PAGE, touch_pages, block);
    }
    return start;
}

void *app_allocate(app_run *run, size_t count, size_t element_size)
{
    double wanted = (double)count * (double)element_size, available = (double)app_free_memory();
    size_t bytes = wanted < 0x1p62 ? (count * element_size / PAGE + 1) * PAGE : SIZE_MAX;
    char *start = NULL;
    if (bytes <= run->lent_bytes) {
        start = run->lent;
        run->lent += bytes;
        run->lent_bytes -= bytes;
    } else if (bytes != SIZE_MAX && (wanted < available || !run->computes)) {
        start = map_block(run, bytes);
    }
    if (!start) {
        heddle_fail(HEDDLE_NO_MEMORY, "the problem is too large for memory: it needs %.3g GiB%s",
                    wanted / 0x1p30,
                    wanted < available ? ", which the system refuses" : ", more than is free");
        return NULL;
    }
    return run->computes && heddle_pin(run->rt, start, bytes) ? NULL : start;
}

void app_free_blocks(app_run *run)
{
    while (run->blocks) {
        app_block *block = run->blocks;
        run->blocks = block->next;
        munmap(block->start, block->bytes);
        free(block);
    }
}

int app_read_matrix(const char *path, enum matrix_shape shape, sparse_matrix *matrix)
{
    FILE *file = input_open(strcmp(path, "-") == 0 ? NULL : path);
    if (!file)
        return heddle_fail(HEDDLE_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    int status = matrix_market_read(file, path, shape, app_free_memory(), matrix);
    if (ferror(file))
        status = heddle_fail(HEDDLE_IO_ERROR, "cannot read %s: %s", path, input_error());
    fclose(file);
    return status;
}
