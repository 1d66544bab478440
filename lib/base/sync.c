#include "base/sync.h"

#include <sched.h>

void hd_lock_contended(hd_lock *lock)
{
    /* A holder that keeps it this long has probably lost its core, perhaps to us. */
    enum { SPINS = 24, YIELDS = 200 };
    for (int tries = 0; hd_is_locked(lock) || !hd_try_lock(lock); tries += tries < YIELDS) {
        if (tries < SPINS) /* backing off lets the holder keep the cache lines that it works on */
            for (int pauses = tries < 5 ? 1 << tries : 32; pauses; pauses--)
                hd_relax();
        else if (tries < YIELDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
}
