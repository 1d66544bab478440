#include "workers/simulated.h"

#include <string.h>

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        continue;
}

static void *make_steps(void *argument)
{
    hd_simulated *own = argument;
    hd_mark_stack(own->worker->rt->stack);
    for (await(&own->go); own->step; await(&own->go)) {
        own->moved = own->step(own->worker);
        sem_post(&own->done);
    }
    return NULL;
}

int hd_simulated_start(hd_worker *worker)
{
    hd_simulated *own = worker->simulated;
    sem_init(&own->go, 0, 0);
    sem_init(&own->done, 0, 0);
    int error = hd_thread_start(&worker->thread, worker->rt->stack, make_steps, own);
    own->has_thread = !error;
    return error ? heddle_fail(HEDDLE_NO_MEMORY, "cannot create a thread for the bodies of worker %d: %s",
                               worker->index, strerror(error))
                 : 0;
}

void hd_simulated_stop(hd_worker *worker)
{
    hd_simulated *own = worker->simulated;
    if (!own->has_thread)
        return;
    own->step = NULL;
    sem_post(&own->go);
    pthread_join(worker->thread, NULL);
    sem_destroy(&own->go);
    sem_destroy(&own->done);
}

bool hd_simulated_step(hd_worker *worker, bool (*step)(hd_worker *))
{
    hd_simulated *own = worker->simulated;
    if (!own->has_thread)
        return step(worker);
    own->step = step;
    sem_post(&own->go);
    await(&own->done);
    return own->moved;
}

void hd_simulated_park(hd_worker *worker, bool moved)
{
    hd_simulated *own = worker->simulated;
    own->moved = moved;
    own->parked = true;
    sem_post(&own->done);
    await(&own->go);
    own->parked = false;
}
