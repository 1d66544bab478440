#include "scarcity.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A shortage ends at last, since the test device waits for memory to drain a lane. */
enum { MAX_BLOCKS = 1024, LASTING = 200 };

/* All relaxed, so that the wrappers order no threads and hide no race. */
static struct {
    atomic_uintptr_t address, caller;
} blocks[MAX_BLOCKS];
static atomic_long countdown;
static atomic_bool watching, keeps_failing;

#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

void scarcity_begin(long nth, bool lasting)
{
    STORE(countdown, nth);
    STORE(keeps_failing, lasting);
    STORE(watching, true);
}

scarcity_report scarcity_end(void)
{
    scarcity_report report = {.struck = LOAD(countdown) <= 0};
    STORE(watching, false);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        if (atomic_exchange(&blocks[i].address, 0)) {
            report.leaks++;
            report.leaked_by = (const void *)LOAD(blocks[i].caller);
        }
    }
    return report;
}

static bool denied(void)
{
    if (!LOAD(watching))
        return false;
    long left = atomic_fetch_sub_explicit(&countdown, 1, memory_order_relaxed);
    bool fails = left == 1 || (left < 1 && left > -LASTING && LOAD(keeps_failing));
    if (fails)
        errno = ENOMEM;
    return fails;
}

static int replace(uintptr_t old, uintptr_t fresh)
{
    for (int i = 0; i < MAX_BLOCKS; i++) {
        uintptr_t expected = old;
        if (LOAD(blocks[i].address) == old &&
            atomic_compare_exchange_strong_explicit(&blocks[i].address, &expected, fresh,
                                                    memory_order_relaxed, memory_order_relaxed))
            return i;
    }
    return -1;
}

static void *remember(void *block, const void *caller)
{
    if (block && LOAD(watching)) {
        int place = replace(0, (uintptr_t)block);
        if (place < 0)
            abort();
        STORE(blocks[place].caller, (uintptr_t)caller);
    }
    return block;
}

static void forget(const void *block)
{
    if (block && LOAD(watching))
        replace((uintptr_t)block, 0);
}

#define WRAPPER(type, name, ...)     \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)
#define UNLESS_DENIED(call) (denied() ? NULL : remember(call, __builtin_return_address(0)))

WRAPPER(void *, malloc, size_t bytes)
{
    return UNLESS_DENIED(__real_malloc(bytes));
}

WRAPPER(void *, calloc, size_t count, size_t size)
{
    return UNLESS_DENIED(__real_calloc(count, size));
}

WRAPPER(void *, aligned_alloc, size_t alignment, size_t bytes)
{
    return UNLESS_DENIED(__real_aligned_alloc(alignment, bytes));
}

WRAPPER(char *, strdup, const char *text)
{
    return UNLESS_DENIED(__real_strdup(text));
}

WRAPPER(void *, realloc, void *old, size_t bytes)
{
    if (denied())
        return NULL;
    forget(old);
    return remember(__real_realloc(old, bytes), __builtin_return_address(0));
}

WRAPPER(void, free, void *block)
{
    forget(block);
    __real_free(block);
}

WRAPPER(void *, mmap64, void *hint, size_t bytes, int protection, int flags, int file, off64_t offset)
{
    return denied() ? MAP_FAILED : __real_mmap64(hint, bytes, protection, flags, file, offset);
}

WRAPPER(int, pthread_create, pthread_t *thread, const pthread_attr_t *settings, void *(*start)(void *),
        void *argument)
{
    return denied() ? EAGAIN : __real_pthread_create(thread, settings, start, argument);
}
