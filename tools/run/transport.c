/* The calls that differ under --mpi, and what they do in one process. */
#include "transport.h"

#include <string.h>

bool app_mine(const app_run *run, size_t i, size_t j)
{
    return run->transport->owner(run, i, j) == run->rank;
}

heddle_data app_place(app_run *run, heddle_data data, size_t i, size_t j)
{
    run->transport->place(run, data, run->transport->owner(run, i, j));
    return data;
}

int app_submit(app_run *run, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    return run->transport->submit(run, codelet, args, count);
}

int app_begin_reduction(app_run *run, heddle_data data, enum heddle_reduction_start start,
                        const heddle_codelet *identity, const heddle_codelet *combine)
{
    return run->transport->begin_reduction(run, data, start, identity, combine);
}

int app_discard(app_run *run, heddle_data data)
{
    return run->transport->discard(run, data);
}

int app_drop_copies(app_run *run, heddle_data data)
{
    return run->transport->drop_copies(run, data);
}

int app_wait(app_run *run)
{
    return run->transport->wait(run);
}

int app_read(app_run *run, heddle_data data, void *to, size_t bytes)
{
    return run->transport->read(run, data, to, bytes);
}

int app_agree(app_run *run, int status)
{
    return run->transport->agree(run, status);
}

int app_sum(app_run *run, double *numbers, size_t count)
{
    return run->transport->sum(run, numbers, count);
}

int app_take_census(app_run *run, app_census *census)
{
    double sums[] = {heddle_worker_count(run->rt), 0, 0};
    for (int i = 0; i < heddle_worker_count(run->rt); i++) {
        const heddle_worker_info *worker = heddle_worker_at(run->rt, i);
        if (!(worker->features & HEDDLE_ON_HOST_CORES)) {
            sums[1]++;
            sums[2] += (double)heddle_memory_at(run->rt, worker->memory)->capacity;
        }
    }
    int status = app_sum(run, sums, 3);
    *census = (app_census){sums[0], sums[1], sums[2]};
    return status;
}

static int local_start(app_run *run, const heddle_setup *setup)
{
    run->rank = 0;
    run->ranks = 1;
    return heddle_start_with(&run->rt, setup);
}

static int local_stop(app_run *run)
{
    return heddle_stop(run->rt);
}

static int local_agree(app_run *run, int status)
{
    (void)run;
    return status;
}

static int local_owner(const app_run *run, size_t i, size_t j)
{
    (void)run, (void)i, (void)j;
    return 0;
}

static int local_place(app_run *run, heddle_data data, int rank)
{
    (void)run, (void)data, (void)rank;
    return 0;
}

static int local_submit(app_run *run, const heddle_codelet *codelet, const heddle_arg *args, size_t count)
{
    return heddle_submit(run->rt, codelet, args, count);
}

static int local_begin_reduction(app_run *run, heddle_data data, enum heddle_reduction_start start,
                                 const heddle_codelet *identity, const heddle_codelet *combine)
{
    return heddle_begin_reduction(run->rt, data, start, identity, combine);
}

static int local_discard(app_run *run, heddle_data data)
{
    return heddle_discard(run->rt, data);
}

static int local_drop_copies(app_run *run, heddle_data data)
{
    (void)run, (void)data;
    return 0;
}

static int local_wait(app_run *run)
{
    return heddle_wait_in_place(run->rt);
}

static int local_read(app_run *run, heddle_data data, void *to, size_t bytes)
{
    heddle_view view;
    int status = heddle_acquire(run->rt, heddle_read(data), &view);
    if (status)
        return status;
    if (run->computes)
        memcpy(to, view.ptr, bytes);
    return heddle_release(run->rt, data);
}

static int local_sum(app_run *run, double *numbers, size_t count)
{
    (void)run, (void)numbers, (void)count;
    return 0;
}

const app_transport app_one_process = {.start = local_start,
                                       .stop = local_stop,
                                       .agree = local_agree,
                                       .owner = local_owner,
                                       .place = local_place,
                                       .submit = local_submit,
                                       .begin_reduction = local_begin_reduction,
                                       .discard = local_discard,
                                       .drop_copies = local_drop_copies,
                                       .wait = local_wait,
                                       .read = local_read,
                                       .sum = local_sum};
