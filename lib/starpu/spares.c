#include "spares.h"

enum { BATCH = 64, MOST_BATCHES = 256 };
enum sort { TASKS, ARGS, SORTS };

typedef struct batch {
    size_t count;
    void *blocks[BATCH];
} batch;

static struct {
    HD_APART atomic_size_t count;
    batch *at[MOST_BATCHES];
} full[SORTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t at_thread_exit;
static _Thread_local batch *own[SORTS];

static void free_batch(batch *gone)
{
    while (gone && gone->count)
        free(gone->blocks[--gone->count]);
    free(gone);
}

static void free_own(void *unused)
{
    (void)unused;
    for (enum sort sort = 0; sort < SORTS; sort++) {
        free_batch(own[sort]);
        own[sort] = NULL;
    }
}

static void make_key(void)
{
    if (pthread_key_create(&at_thread_exit, free_own))
        hd_sp_die("cannot make a key for threads");
}

static batch *replace_own(enum sort sort, batch *next)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    pthread_setspecific(at_thread_exit, own);
    free_batch(own[sort]);
    return own[sort] = next;
}

static batch *take_full(enum sort sort)
{
    pthread_mutex_lock(&lock);
    batch *taken = hd_load(full[sort].count, relaxed)
                       ? full[sort].at[hd_subtract(full[sort].count, 1, relaxed) - 1]
                       : NULL;
    pthread_mutex_unlock(&lock);
    return taken;
}

/* NULL if there is none. Another core had the next one last, so `bytes` of that are fetched. */
HD_INLINE void *take(enum sort sort, size_t bytes)
{
    batch *from = own[sort];
    if ((!from || !from->count) && hd_load(full[sort].count, relaxed))
        from = replace_own(sort, take_full(sort));
    if (!from || !from->count)
        return NULL;
    for (size_t line = 0; from->count > 1 && line < bytes; line += STARPU_CACHELINE_SIZE)
        __builtin_prefetch((char *)from->blocks[from->count - 2] + line, 1);
    return from->blocks[--from->count];
}

HD_INLINE void give(enum sort sort, void *block)
{
    if (own[sort] && own[sort]->count == BATCH) {
        pthread_mutex_lock(&lock);
        if (hd_load(full[sort].count, relaxed) < MOST_BATCHES) {
            full[sort].at[hd_add(full[sort].count, 1, relaxed)] = own[sort];
            own[sort] = NULL;
        }
        pthread_mutex_unlock(&lock);
    }
    batch *room = own[sort];
    if (!room || room->count == BATCH)
        room = replace_own(sort, hd_sp_zeros(sizeof *room));
    room->blocks[room->count++] = block;
}

struct starpu_task *hd_sp_take_spare(void)
{
    struct starpu_task *task = take(TASKS, sizeof *task);
    return task ? task : hd_sp_resize(NULL, sizeof *task);
}

void hd_sp_give_spare(struct starpu_task *task)
{
    give(TASKS, task);
}

void hd_sp_free_arg_later(void *arg)
{
    give(ARGS, arg);
}

void hd_sp_free_an_arg(void)
{
    free(take(ARGS, 2 * (size_t)STARPU_CACHELINE_SIZE));
}

void hd_sp_free_spares(void)
{
    for (enum sort sort = 0; sort < SORTS; sort++)
        for (batch *gone; (gone = take_full(sort));)
            free_batch(gone);
    free_own(NULL);
}
