/* Atomics with their memory order spelt out, a spin lock for short sections, and a place to sleep. */
#ifndef HD_SYNC_H
#define HD_SYNC_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Two cache lines, since processors fetch them in pairs. */
#define HD_APART _Alignas(128)

#define hd_load(atomic, order) atomic_load_explicit(&(atomic), memory_order_##order)
#define hd_store(atomic, value, order) atomic_store_explicit(&(atomic), value, memory_order_##order)
#define hd_exchange(atomic, value, order) atomic_exchange_explicit(&(atomic), value, memory_order_##order)
#define hd_add(atomic, amount, order) atomic_fetch_add_explicit(&(atomic), amount, memory_order_##order)
#define hd_subtract(atomic, amount, order) atomic_fetch_sub_explicit(&(atomic), amount, memory_order_##order)
#define hd_replace(atomic, expected, value, success, failure)                                   \
    atomic_compare_exchange_strong_explicit(&(atomic), expected, value, memory_order_##success, \
                                            memory_order_##failure)
/* Adds to a counter that has one writer at a time, without a locked instruction. */
#define hd_bump(atomic, amount) hd_store(atomic, hd_load(atomic, relaxed) + (amount), release)

#define hd_likely(condition) __builtin_expect(!!(condition), 1)
#define hd_unlikely(condition) __builtin_expect(!!(condition), 0)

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
    hd_store(lock->held, false, release);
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

void hd_bell_init(hd_bell *bell);
void hd_bell_destroy(hd_bell *bell);
void hd_bell_ring(hd_bell *bell);
/* False if `seconds`, which may be INFINITY, ran out. */
bool hd_bell_wait(hd_bell *bell, unsigned heard, double seconds);

static inline unsigned hd_bell_count(hd_bell *bell)
{
    return hd_load(bell->rings, seq_cst);
}

#endif
