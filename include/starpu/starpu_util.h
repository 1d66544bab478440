/* The conveniences that StarPU programs take from its headers: attributes, checks, atomics and threads. */
#ifndef HEDDLE_STARPU_UTIL_H
#define HEDDLE_STARPU_UTIL_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <starpu_config.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define STARPU_ATTRIBUTE_UNUSED __attribute__((unused))
#define STARPU_ATTRIBUTE_NORETURN __attribute__((noreturn))
#define STARPU_ATTRIBUTE_MALLOC __attribute__((malloc))
#define STARPU_ATTRIBUTE_PURE __attribute__((pure))
#define STARPU_ATTRIBUTE_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define STARPU_ATTRIBUTE_FORMAT(...) __attribute__((format(__VA_ARGS__)))
#define STARPU_ATTRIBUTE_VISIBILITY_DEFAULT __attribute__((visibility("default")))
#define STARPU_ATTRIBUTE_WARN_UNUSED_RESULT __attribute__((warn_unused_result))
#define STARPU_WARN_UNUSED_RESULT STARPU_ATTRIBUTE_WARN_UNUSED_RESULT
#define STARPU_DEPRECATED __attribute__((deprecated))
#define STARPU_INLINE __inline__
#define __starpu_inline __inline__
#define __starpu_func__ __func__
#define STARPU_GNUC_PREREQ(major, minor) (__GNUC__ * 1000 + __GNUC_MINOR__ >= (major)*1000 + (minor))
#define STARPU_LIKELY(condition) __builtin_expect((condition) != 0, 1)
#define STARPU_UNLIKELY(condition) __builtin_expect((condition) != 0, 0)
#define STARPU_MIN(a, b) ((b) < (a) ? (b) : (a))
#define STARPU_MAX(a, b) ((b) > (a) ? (b) : (a))
#define STARPU_CACHELINE_SIZE 64
#define STARPU_POISON_PTR ((void *)0xdeadbeef)

/* Checks. Each that fails prints its place and ends the process. */

#define STARPU_ABORT_MSG(...)                                         \
    do {                                                              \
        fprintf(stderr, "%s:%d: %s: ", __FILE__, __LINE__, __func__); \
        fprintf(stderr, " " __VA_ARGS__);                             \
        fputc('\n', stderr);                                          \
        abort();                                                      \
    } while (0)
#define STARPU_ABORT() STARPU_ABORT_MSG("aborted")
#define STARPU_ASSERT_MSG_ALWAYS(condition, ...) \
    do {                                         \
        if (!(condition))                        \
            STARPU_ABORT_MSG(__VA_ARGS__);       \
    } while (0)
#ifdef STARPU_NO_ASSERT
#define STARPU_ASSERT_MSG(condition, ...) ((void)sizeof(!(condition)))
#else
#define STARPU_ASSERT_MSG STARPU_ASSERT_MSG_ALWAYS
#endif
#define STARPU_ASSERT(condition) STARPU_ASSERT_MSG(condition, "%s is false", #condition)
#define STARPU_STATIC_ASSERT STARPU_ASSERT
#define STARPU_ASSERT_ACCESSIBLE(address) ((void)*(const volatile char *)(address))

/* These two are blocks, since programs write them with and without a semicolon. */
#define STARPU_CHECK_RETURN_VALUE_IS(result, expected, ...)                                      \
    {                                                                                            \
        int heddle_starpu_got = (result);                                                        \
        if (heddle_starpu_got != (expected)) {                                                   \
            fprintf(stderr, "got %d (%s) at ", heddle_starpu_got, strerror(-heddle_starpu_got)); \
            STARPU_ABORT_MSG(__VA_ARGS__);                                                       \
        }                                                                                        \
    }
#define STARPU_CHECK_RETURN_VALUE(result, ...) STARPU_CHECK_RETURN_VALUE_IS(result, 0, __VA_ARGS__)

/* Atomics. A sum gives the new value, and the others the old one. */

#define STARPU_ATOMIC_ADD __sync_add_and_fetch
#define STARPU_ATOMIC_ADDL __sync_add_and_fetch
#define STARPU_ATOMIC_ADD64 __sync_add_and_fetch
#define STARPU_ATOMIC_OR __sync_fetch_and_or
#define STARPU_ATOMIC_ORL __sync_fetch_and_or
#define STARPU_ATOMIC_OR64 __sync_fetch_and_or
#define STARPU_BOOL_COMPARE_AND_SWAP __sync_bool_compare_and_swap
#define STARPU_VAL_COMPARE_AND_SWAP __sync_val_compare_and_swap
#define STARPU_BOOL_COMPARE_AND_SWAP32 __sync_bool_compare_and_swap
#define STARPU_VAL_COMPARE_AND_SWAP32 __sync_val_compare_and_swap
#define STARPU_BOOL_COMPARE_AND_SWAP64 __sync_bool_compare_and_swap
#define STARPU_VAL_COMPARE_AND_SWAP64 __sync_val_compare_and_swap
#define STARPU_BOOL_COMPARE_AND_SWAP_PTR __sync_bool_compare_and_swap
#define STARPU_VAL_COMPARE_AND_SWAP_PTR __sync_val_compare_and_swap
#define STARPU_VAL_EXCHANGE(address, value) __atomic_exchange_n(address, value, __ATOMIC_SEQ_CST)
#define STARPU_VAL_EXCHANGE32 STARPU_VAL_EXCHANGE
#define STARPU_VAL_EXCHANGE64 STARPU_VAL_EXCHANGE
#define STARPU_VAL_EXCHANGEL STARPU_VAL_EXCHANGE
#define STARPU_TEST_AND_SET __sync_lock_test_and_set
#define STARPU_RELEASE __sync_lock_release
#define STARPU_SYNCHRONIZE __sync_synchronize
#define STARPU_RMB __sync_synchronize
#define STARPU_WMB __sync_synchronize

/* Random numbers */

#define starpu_seed(seed) starpu_getenv_number_default("STARPU_RAND_SEED", seed)
#define starpu_srand48(seed) srand48(starpu_seed(seed))
#define starpu_srand48_r(seed, state) srand48_r(starpu_seed(seed), state)
#define starpu_drand48_data struct drand48_data
#define starpu_drand48 drand48
#define starpu_lrand48 lrand48
#define starpu_erand48 erand48
#define starpu_drand48_r drand48_r
#define starpu_lrand48_r lrand48_r
#define starpu_erand48_r erand48_r

/* Threads are POSIX's. The names in capitals check the result. */

#define starpu_pthread_t pthread_t
#define starpu_pthread_attr_t pthread_attr_t
#define starpu_pthread_mutex_t pthread_mutex_t
#define starpu_pthread_mutexattr_t pthread_mutexattr_t
#define starpu_pthread_cond_t pthread_cond_t
#define starpu_pthread_condattr_t pthread_condattr_t
#define starpu_pthread_rwlock_t pthread_rwlock_t
#define starpu_pthread_rwlockattr_t pthread_rwlockattr_t
#define starpu_pthread_barrier_t pthread_barrier_t
#define starpu_pthread_barrierattr_t pthread_barrierattr_t
#define starpu_pthread_key_t pthread_key_t
#define starpu_pthread_spinlock_t pthread_spinlock_t
#define starpu_pthread_self pthread_self
#define starpu_pthread_equal pthread_equal
#define starpu_pthread_exit pthread_exit
#define starpu_pthread_detach pthread_detach
#define starpu_pthread_attr_init pthread_attr_init
#define starpu_pthread_attr_destroy pthread_attr_destroy
#define starpu_pthread_attr_setdetachstate pthread_attr_setdetachstate
#define starpu_pthread_attr_setstacksize pthread_attr_setstacksize
#define starpu_pthread_mutexattr_init pthread_mutexattr_init
#define starpu_pthread_mutexattr_destroy pthread_mutexattr_destroy
#define starpu_pthread_mutexattr_settype pthread_mutexattr_settype
#define starpu_pthread_getspecific pthread_getspecific
#define starpu_pthread_mutex_trylock pthread_mutex_trylock
#define starpu_pthread_cond_timedwait pthread_cond_timedwait
#define starpu_pthread_rwlock_tryrdlock pthread_rwlock_tryrdlock
#define starpu_pthread_rwlock_trywrlock pthread_rwlock_trywrlock
#define starpu_pthread_barrier_wait pthread_barrier_wait
#define starpu_pthread_spin_init pthread_spin_init
#define starpu_pthread_spin_destroy pthread_spin_destroy
#define starpu_pthread_spin_lock pthread_spin_lock
#define starpu_pthread_spin_trylock pthread_spin_trylock
#define starpu_pthread_spin_unlock pthread_spin_unlock
#define starpu_pthread_create pthread_create
#define starpu_pthread_join pthread_join
#define starpu_pthread_mutex_init pthread_mutex_init
#define starpu_pthread_mutex_destroy pthread_mutex_destroy
#define starpu_pthread_mutex_lock pthread_mutex_lock
#define starpu_pthread_mutex_unlock pthread_mutex_unlock
#define starpu_pthread_cond_init pthread_cond_init
#define starpu_pthread_cond_destroy pthread_cond_destroy
#define starpu_pthread_cond_signal pthread_cond_signal
#define starpu_pthread_cond_broadcast pthread_cond_broadcast
#define starpu_pthread_cond_wait pthread_cond_wait
#define starpu_pthread_rwlock_init pthread_rwlock_init
#define starpu_pthread_rwlock_destroy pthread_rwlock_destroy
#define starpu_pthread_rwlock_rdlock pthread_rwlock_rdlock
#define starpu_pthread_rwlock_wrlock pthread_rwlock_wrlock
#define starpu_pthread_rwlock_unlock pthread_rwlock_unlock
#define starpu_pthread_barrier_init pthread_barrier_init
#define starpu_pthread_barrier_destroy pthread_barrier_destroy
#define starpu_pthread_key_create pthread_key_create
#define starpu_pthread_key_delete pthread_key_delete
#define starpu_pthread_setspecific pthread_setspecific
#define starpu_sem_t sem_t
#define starpu_sem_init sem_init
#define starpu_sem_destroy sem_destroy
#define starpu_sem_getvalue sem_getvalue
#define starpu_sem_post sem_post
#define starpu_sem_wait sem_wait
#define starpu_sem_trywait sem_trywait

#define HEDDLE_STARPU_POSIX(call) STARPU_ASSERT_MSG_ALWAYS((call) == 0, "%s failed", #call)
#define STARPU_PTHREAD_CREATE(...) HEDDLE_STARPU_POSIX(pthread_create(__VA_ARGS__))
#define STARPU_PTHREAD_JOIN(...) HEDDLE_STARPU_POSIX(pthread_join(__VA_ARGS__))
#define STARPU_PTHREAD_MUTEX_INIT(...) HEDDLE_STARPU_POSIX(pthread_mutex_init(__VA_ARGS__))
#define STARPU_PTHREAD_MUTEX_DESTROY(...) HEDDLE_STARPU_POSIX(pthread_mutex_destroy(__VA_ARGS__))
#define STARPU_PTHREAD_MUTEX_LOCK(...) HEDDLE_STARPU_POSIX(pthread_mutex_lock(__VA_ARGS__))
#define STARPU_PTHREAD_MUTEX_UNLOCK(...) HEDDLE_STARPU_POSIX(pthread_mutex_unlock(__VA_ARGS__))
#define STARPU_PTHREAD_COND_INIT(...) HEDDLE_STARPU_POSIX(pthread_cond_init(__VA_ARGS__))
#define STARPU_PTHREAD_COND_DESTROY(...) HEDDLE_STARPU_POSIX(pthread_cond_destroy(__VA_ARGS__))
#define STARPU_PTHREAD_COND_SIGNAL(...) HEDDLE_STARPU_POSIX(pthread_cond_signal(__VA_ARGS__))
#define STARPU_PTHREAD_COND_BROADCAST(...) HEDDLE_STARPU_POSIX(pthread_cond_broadcast(__VA_ARGS__))
#define STARPU_PTHREAD_COND_WAIT(...) HEDDLE_STARPU_POSIX(pthread_cond_wait(__VA_ARGS__))
#define STARPU_PTHREAD_RWLOCK_INIT(...) HEDDLE_STARPU_POSIX(pthread_rwlock_init(__VA_ARGS__))
#define STARPU_PTHREAD_RWLOCK_DESTROY(...) HEDDLE_STARPU_POSIX(pthread_rwlock_destroy(__VA_ARGS__))
#define STARPU_PTHREAD_RWLOCK_RDLOCK(...) HEDDLE_STARPU_POSIX(pthread_rwlock_rdlock(__VA_ARGS__))
#define STARPU_PTHREAD_RWLOCK_WRLOCK(...) HEDDLE_STARPU_POSIX(pthread_rwlock_wrlock(__VA_ARGS__))
#define STARPU_PTHREAD_RWLOCK_UNLOCK(...) HEDDLE_STARPU_POSIX(pthread_rwlock_unlock(__VA_ARGS__))
#define STARPU_PTHREAD_BARRIER_INIT(...) HEDDLE_STARPU_POSIX(pthread_barrier_init(__VA_ARGS__))
#define STARPU_PTHREAD_BARRIER_DESTROY(...) HEDDLE_STARPU_POSIX(pthread_barrier_destroy(__VA_ARGS__))
#define STARPU_PTHREAD_KEY_CREATE(...) HEDDLE_STARPU_POSIX(pthread_key_create(__VA_ARGS__))
#define STARPU_PTHREAD_KEY_DELETE(...) HEDDLE_STARPU_POSIX(pthread_key_delete(__VA_ARGS__))
#define STARPU_PTHREAD_SETSPECIFIC(...) HEDDLE_STARPU_POSIX(pthread_setspecific(__VA_ARGS__))
#define STARPU_PTHREAD_BARRIER_WAIT(barrier) HEDDLE_STARPU_POSIX(pthread_barrier_wait(barrier) > 0)
#define STARPU_PTHREAD_MUTEX_TRYLOCK pthread_mutex_trylock
#define STARPU_PTHREAD_RWLOCK_TRYRDLOCK pthread_rwlock_tryrdlock
#define STARPU_PTHREAD_RWLOCK_TRYWRLOCK pthread_rwlock_trywrlock
#define STARPU_PTHREAD_COND_TIMEDWAIT pthread_cond_timedwait
#define STARPU_PTHREAD_GETSPECIFIC pthread_getspecific
#define STARPU_PTHREAD_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define STARPU_PTHREAD_COND_INITIALIZER PTHREAD_COND_INITIALIZER
#define STARPU_PTHREAD_RWLOCK_INITIALIZER PTHREAD_RWLOCK_INITIALIZER
#define STARPU_PTHREAD_BARRIER_SERIAL_THREAD PTHREAD_BARRIER_SERIAL_THREAD

#endif
