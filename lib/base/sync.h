/* Atomics with their memory order spelt out, a spin lock for short sections, and a place to sleep. */
#ifndef HD_SYNC_H
#define HD_SYNC_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

/* Two cache lines, since processors fetch them in pairs. */
#define HD_APART _Alignas(128)

/* For the few functions on a task's path that must be specialised for their callers, and for any that only
 * prefetches, since GCC drops a call to one as having no effect. */
#define HD_INLINE static inline __attribute__((always_inline))

#define hd_likely(condition) __builtin_expect(!!(condition), 1)
#define hd_unlikely(condition) __builtin_expect(!!(condition), 0)

/* A program's ThreadSanitizer cannot see the atomics of a library that was built without it, and would take
 * all that they order for races. So where it is loaded, each acquire and release is announced to it. */
#ifdef __SANITIZE_THREAD__
#define HD_ANNOUNCES_ORDER false
#else
#define HD_ANNOUNCES_ORDER true
#endif
extern void hd_tsan_acquire(void *address) __asm__("__tsan_acquire")
    __attribute__((weak, cold, visibility("default")));
extern void hd_tsan_release(void *address) __asm__("__tsan_release")
    __attribute__((weak, cold, visibility("default")));

static inline void hd_announce_release(const volatile void *atomic, memory_order order)
{
    if (HD_ANNOUNCES_ORDER && order != memory_order_relaxed && order != memory_order_acquire &&
        hd_unlikely(hd_tsan_release))
        hd_tsan_release((void *)atomic);
}

static inline void hd_announce_acquire(const volatile void *atomic, memory_order order)
{
    if (HD_ANNOUNCES_ORDER && order != memory_order_relaxed && order != memory_order_release &&
        hd_unlikely(hd_tsan_acquire))
        hd_tsan_acquire((void *)atomic);
}

/* Gives operation(&atomic, ...). Its variables are numbered, since uses nest. */
#define HD_ATOMIC(number, ...) HD_ATOMIC_WITH(number, __VA_ARGS__)
#define HD_ATOMIC_WITH(number, operation, atomic, before, after, ...)       \
    __extension__({                                                         \
        __auto_type hd_at##number = &(atomic);                              \
        hd_announce_release(hd_at##number, memory_order_##before);          \
        __auto_type hd_got##number = operation(hd_at##number, __VA_ARGS__); \
        hd_announce_acquire(hd_at##number, memory_order_##after);           \
        hd_got##number;                                                     \
    })
#define HD_STORE_OPERATION(...) (atomic_store_explicit(__VA_ARGS__), 0)

#define hd_load(atomic, order) \
    HD_ATOMIC(__COUNTER__, atomic_load_explicit, atomic, relaxed, order, memory_order_##order)
#define hd_set(atomic, value, order) \
    (void)HD_ATOMIC(__COUNTER__, HD_STORE_OPERATION, atomic, order, relaxed, value, memory_order_##order)
#define hd_exchange(atomic, value, order) \
    HD_ATOMIC(__COUNTER__, atomic_exchange_explicit, atomic, order, order, value, memory_order_##order)
#define hd_add(atomic, amount, order) \
    HD_ATOMIC(__COUNTER__, atomic_fetch_add_explicit, atomic, order, order, amount, memory_order_##order)
#define hd_subtract(atomic, amount, order) \
    HD_ATOMIC(__COUNTER__, atomic_fetch_sub_explicit, atomic, order, order, amount, memory_order_##order)
#define hd_set_bits(atomic, bits, order) \
    HD_ATOMIC(__COUNTER__, atomic_fetch_or_explicit, atomic, order, order, bits, memory_order_##order)
#define hd_replace(atomic, expected, value, success, failure)                                           \
    HD_ATOMIC(__COUNTER__, atomic_compare_exchange_strong_explicit, atomic, success, success, expected, \
              value, memory_order_##success, memory_order_##failure)
/* Adds to a counter that has one writer at a time, without a locked instruction. */
#define hd_bump(atomic, amount) hd_set(atomic, hd_load(atomic, relaxed) + (amount), release)

static inline void hd_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

typedef struct hd_lock {
    atomic_bool held;
} hd_lock;

void hd_lock_contended(hd_lock *lock);

static inline bool hd_try_lock(hd_lock *lock)
{
    return !hd_exchange(lock->held, true, acquire);
}

static inline void hd_lock_take(hd_lock *lock)
{
    if (hd_unlikely(!hd_try_lock(lock)))
        hd_lock_contended(lock);
}

static inline void hd_unlock(hd_lock *lock)
{
    hd_set(lock->held, false, release);
}

static inline bool hd_is_locked(hd_lock *lock)
{
    return hd_load(lock->held, relaxed);
}

/* A sleeper reads the count, checks its condition, and sleeps unless the bell has rung since. */
typedef struct hd_bell {
    atomic_uint rings;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} hd_bell;

static inline void hd_bell_init(hd_bell *bell)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&bell->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&bell->mutex, NULL);
    atomic_init(&bell->rings, 0);
}

static inline void hd_bell_destroy(hd_bell *bell)
{
    pthread_cond_destroy(&bell->changed);
    pthread_mutex_destroy(&bell->mutex);
}

static inline void hd_bell_ring(hd_bell *bell)
{
    pthread_mutex_lock(&bell->mutex);
    hd_add(bell->rings, 1, seq_cst);
    pthread_mutex_unlock(&bell->mutex);
    pthread_cond_broadcast(&bell->changed);
}

/* False if `seconds`, which may be INFINITY, ran out. */
static inline bool hd_bell_wait(hd_bell *bell, unsigned heard, double seconds)
{
    enum { NANOSECONDS = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long long end = until.tv_nsec + (long long)(NANOSECONDS * (seconds <= 0    ? 0
                                                               : seconds < 1e6 ? seconds
                                                                               : 1e6));
    until.tv_sec += (time_t)(end / NANOSECONDS);
    until.tv_nsec = (long)(end % NANOSECONDS);
    pthread_mutex_lock(&bell->mutex);
    int timed_out = 0;
    while (hd_load(bell->rings, relaxed) == heard && !timed_out)
        timed_out = __builtin_isinf(seconds) ? pthread_cond_wait(&bell->changed, &bell->mutex)
                                             : pthread_cond_timedwait(&bell->changed, &bell->mutex, &until);
    pthread_mutex_unlock(&bell->mutex);
    return !timed_out;
}

static inline unsigned hd_bell_count(hd_bell *bell)
{
    return hd_load(bell->rings, seq_cst);
}

#endif
