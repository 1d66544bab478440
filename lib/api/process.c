#include "api/process.h"

#include "dispatch/wake.h"

atomic_uint hd_generation;

static hd_lock runtimes_lock;
static hd_list runtimes;
static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;

static void forget_runtimes(void)
{
    hd_add(hd_generation, 1, relaxed);
    runtimes = (hd_list){0};
    hd_unlock(&runtimes_lock);
}

static void halt(hd_runtime *rt)
{
    hd_set(rt->exiting, true, seq_cst);
    hd_add(rt->pauses, 1, seq_cst);
}

void hd_resume_after_exit(hd_runtime *rt)
{
    if (hd_likely(!hd_load(rt->exiting, relaxed)) || !hd_exchange(rt->exiting, false, seq_cst))
        return;
    hd_subtract(rt->pauses, 1, seq_cst);
    hd_wake_all(rt);
}

/* Libraries that bodies use are about to be torn down, so workers start nothing more, and running bodies get
 * a moment to end. A later exit handler that waits or stops sets them going again. */
static void pause_runtimes(void)
{
    const double patience = 0.5;
    double start = hd_real_time();
    hd_lock_take(&runtimes_lock);
    for (hd_link *link = runtimes.first; link; link = link->next)
        halt(hd_container(link, hd_runtime, link));
    for (hd_link *link = runtimes.first; link && !hd_self.innermost; link = link->next)
        while (!hd_all_asleep(hd_container(link, hd_runtime, link), NULL) &&
               hd_real_time() - start < patience)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    hd_unlock(&runtimes_lock);
}

static void install_handlers(void)
{
    pthread_atfork(NULL, NULL, forget_runtimes);
    atexit(pause_runtimes);
}

void hd_process_join(hd_runtime *rt)
{
    pthread_once(&handlers_once, install_handlers);
    hd_lock_take(&runtimes_lock);
    hd_list_append(&runtimes, &rt->link);
    hd_unlock(&runtimes_lock);
}

void hd_process_part(hd_runtime *rt)
{
    hd_lock_take(&runtimes_lock);
    hd_list_remove(&runtimes, &rt->link);
    hd_unlock(&runtimes_lock);
}
