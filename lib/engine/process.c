/* What a runtime must know of its process: a fork, an exit, and where a call is made from. */
#include "engine/engine.h"

_Thread_local hd_frame *hd_innermost;
atomic_uint hd_generation;

static hd_lock runtimes_lock;
static hd_list runtimes;
static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;

int hd_refuse_context(const heddle_runtime *rt, const char *function)
{
    static const char *const places[] = {[HD_IN_BODY] = "a body",
                                         [HD_IN_DEVICE_BODY] = "a device's body",
                                         [HD_IN_CALLBACK] = "a callback",
                                         [HD_RECORDING] = "a region that is being recorded",
                                         [HD_UNDER_LOCK] = "a policy or a codelet's question"};
    if (!rt)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s was given a null runtime", function);
    if (rt->generation != hd_load(hd_generation, relaxed))
        return heddle_fail(HEDDLE_BAD_CONTEXT,
                           "%s was given a runtime from before a fork, which only the parent process can use",
                           function);
    return heddle_fail(HEDDLE_BAD_CONTEXT, "%s cannot be called from %s", function,
                       places[hd_frame_in(rt)->kind]);
}

static void forget_runtimes(void)
{
    hd_add(hd_generation, 1, relaxed);
    runtimes = (hd_list){0};
    hd_unlock(&runtimes_lock);
}

/* Libraries that bodies use are about to be torn down, so workers start nothing more, and running bodies get
 * a moment to end. A later exit handler that waits or stops sets them going again. */
static void pause_runtimes(void)
{
    const double patience = 0.5;
    double start = hd_real_time();
    hd_lock_take(&runtimes_lock);
    for (hd_link *link = runtimes.first; link; link = link->next)
        hd_store(hd_container(link, heddle_runtime, link)->paused, true, seq_cst);
    for (hd_link *link = runtimes.first; link && !hd_innermost; link = link->next)
        while (!hd_all_asleep(hd_container(link, heddle_runtime, link)) && hd_real_time() - start < patience)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    hd_unlock(&runtimes_lock);
}

static void install_handlers(void)
{
    pthread_atfork(NULL, NULL, forget_runtimes);
    atexit(pause_runtimes);
}

void hd_process_join(heddle_runtime *rt)
{
    pthread_once(&handlers_once, install_handlers);
    hd_lock_take(&runtimes_lock);
    hd_list_append(&runtimes, &rt->link);
    hd_unlock(&runtimes_lock);
}

void hd_process_part(heddle_runtime *rt)
{
    hd_lock_take(&runtimes_lock);
    hd_list_remove(&runtimes, &rt->link);
    hd_unlock(&runtimes_lock);
}
