#include "spares.h"

enum { BATCH = 64, MOST_BATCHES = 256 };

typedef struct batch {
    size_t count;
    struct starpu_task *tasks[BATCH];
} batch;

static batch *full[MOST_BATCHES];
static atomic_size_t full_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t at_thread_exit;
static _Thread_local batch *own;

static void free_batch(batch *gone)
{
    while (gone && gone->count)
        free(gone->tasks[--gone->count]);
    free(gone);
}

static void free_own(void *unused)
{
    (void)unused;
    free_batch(own);
    own = NULL;
}

static void make_key(void)
{
    if (pthread_key_create(&at_thread_exit, free_own))
        hd_sp_die("cannot make a key for threads");
}

static void replace_own(batch *next)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    pthread_setspecific(at_thread_exit, next);
    free_batch(own);
    own = next;
}

static batch *take_full(void)
{
    pthread_mutex_lock(&lock);
    batch *taken = hd_load(full_count, relaxed) ? full[hd_subtract(full_count, 1, relaxed) - 1] : NULL;
    pthread_mutex_unlock(&lock);
    return taken;
}

struct starpu_task *hd_sp_take_spare(void)
{
    if ((!own || !own->count) && hd_load(full_count, relaxed))
        replace_own(take_full());
    if (!own || !own->count)
        return hd_sp_resize(NULL, sizeof(struct starpu_task));
    /* Another core had the next one last. */
    for (size_t line = 0; own->count > 1 && line < sizeof(struct starpu_task); line += STARPU_CACHELINE_SIZE)
        __builtin_prefetch((char *)own->tasks[own->count - 2] + line, 1);
    return own->tasks[--own->count];
}

void hd_sp_give_spare(struct starpu_task *task)
{
    if (own && own->count == BATCH) {
        pthread_mutex_lock(&lock);
        if (hd_load(full_count, relaxed) < MOST_BATCHES) {
            full[hd_add(full_count, 1, relaxed)] = own;
            own = NULL;
        }
        pthread_mutex_unlock(&lock);
    }
    batch *room = own;
    if (!room || room->count == BATCH)
        replace_own(room = hd_sp_zeros(sizeof *room));
    room->tasks[room->count++] = task;
}

void hd_sp_free_spares(void)
{
    for (batch *gone; (gone = take_full());)
        free_batch(gone);
    free_own(NULL);
}
