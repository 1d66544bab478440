#include "base/thread.h"

_Thread_local hd_thread hd_self;

enum { WORDS = (UINT16_MAX + 1) / 64, SHARED_NUMBER = UINT16_MAX };

/* No lock guards these, so that a fork cannot leave one held. */
static _Atomic uint64_t taken[WORDS] = {1 << HD_NO_THREAD}, epoch;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void give_number_back(void *thread)
{
    hd_thread *self = thread;
    atomic_fetch_and_explicit(&taken[self->number / 64], ~((uint64_t)1 << self->number % 64),
                              memory_order_relaxed);
    self->number = 0;
}

static void create_key(void)
{
    has_key = pthread_key_create(&key, give_number_back) == 0;
}

static uint16_t take_number(void)
{
    for (int word = 0; word < WORDS; word++)
        for (uint64_t bits = hd_load(taken[word], relaxed); ~bits;) {
            int bit = __builtin_ctzll(~bits);
            if (hd_replace(taken[word], &bits, bits | (uint64_t)1 << bit, relaxed, relaxed))
                return (uint16_t)(64 * word + bit);
        }
    return SHARED_NUMBER;
}

void hd_number_thread(hd_thread *self)
{
    self->number = take_number();
    self->born = hd_add(epoch, 1, relaxed) + 1;
    pthread_once(&key_once, create_key);
    if (has_key)
        pthread_setspecific(key, self);
}

uint64_t hd_thread_epoch(void)
{
    return hd_load(epoch, relaxed);
}

void hd_block_signals(sigset_t *previous)
{
    /* Those that a thread brings on itself, and those of profilers. */
    static const int kept[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP,  SIGSYS,
                               SIGABRT, SIGPIPE, SIGXFSZ, SIGPROF, SIGVTALRM};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        sigdelset(&blocked, kept[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, previous);
}

int hd_thread_start(pthread_t *thread, size_t stack, void *(*run)(void *), void *argument)
{
    enum { OWN_USE = 1 << 20 }; /* for thread-local variables and the runtime's frames */
    pthread_attr_t attributes;
    sigset_t previous;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    hd_block_signals(&previous);
    if (!(error = pthread_attr_setstacksize(&attributes, 2 * stack + OWN_USE)))
        error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

void hd_mark_stack(size_t stack)
{
    hd_self.nesting_limit = (uintptr_t)__builtin_frame_address(0) - stack;
}
