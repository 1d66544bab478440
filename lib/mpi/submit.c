/* Turning a task of the shared graph into this rank's share of it. */
#include "call.h"
#include "cluster.h"
#include "copies.h"
#include "directory.h"
#include "reduction.h"
#include "tasks.h"

/* A task's handle on the ranks where it does not run names that rank in its slot. A refused task's does so
 * on every rank. No runtime has this number. */
enum { REMOTE_SERIAL = 1 };
static const uint32_t REMOTE_RUNTIME = UINT32_MAX;

static bool is_access(const heddle_arg *arg)
{
    return arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED &&
           arg->type != HEDDLE_ARG_SCRATCH;
}

static bool reads(const heddle_arg *access)
{
    return access->type != HEDDLE_ARG_WRITE && access->type != HEDDLE_ARG_REDUCE;
}

static bool writes(const heddle_arg *access)
{
    return access->type != HEDDLE_ARG_READ && access->type != HEDDLE_ARG_REDUCE;
}

static datum *owned_datum(const heddle_mpi *mpi, const heddle_arg *arg)
{
    return is_access(arg) ? hd_mpi_find(mpi, arg->as.data) : NULL;
}

typedef struct task_plan {
    int rank; /* that runs it */
    purpose why;
    bool concerns_me; /* apart from running it */
    bool has_predecessors, wants_handle;
    const char *fault;
} task_plan;

static task_plan plan_task(const heddle_mpi *mpi, int rank, const heddle_arg *args, size_t count)
{
    enum { WRITTEN, PRIVATE, READ, REDUCED, NOTHING } decided_by = NOTHING, role;
    task_plan task = {.rank = HEDDLE_MPI_ALL};
    bool changes_owned = false;
    for (const heddle_arg *arg = args; arg < args + count; arg++) {
        if (!is_access(arg)) {
            if (arg->type == HEDDLE_ARG_PRIORITY)
                task.why.priority = (int)arg->as.integer;
            task.has_predecessors |= arg->type == HEDDLE_ARG_AFTER;
            task.wants_handle |= arg->type == HEDDLE_ARG_HANDLE;
            continue;
        }
        const datum *d = hd_mpi_find(mpi, arg->as.data);
        if (d) {
            role = writes(arg) ? WRITTEN : reads(arg) ? READ : REDUCED;
            changes_owned |= role != READ;
            task.concerns_me |= d->owner == mpi->rank || d->has_copy || hd_mpi_is_reducing(d);
            if (role == REDUCED && !hd_mpi_is_reducing(d) && !mpi->cluster)
                task.fault = "reduces into a datum without heddle_mpi_begin_reduction()";
        } else {
            role = arg->type == HEDDLE_ARG_READ ? NOTHING : PRIVATE;
        }
        if (role < decided_by) {
            decided_by = role;
            task.rank = d ? d->owner : HEDDLE_MPI_ALL;
        }
    }
    if (rank != HEDDLE_MPI_OWNER)
        task.rank = rank;
    if (task.rank == HEDDLE_MPI_ALL && changes_owned)
        task.fault = "runs on every rank, so it may not write a datum that has an owner";
    else if (task.rank == HEDDLE_MPI_ALL && task.wants_handle)
        task.fault = "runs on every rank, so it has no handle";
    return task;
}

static bool runs_here(const heddle_mpi *mpi, int rank)
{
    return rank == mpi->rank || rank == HEDDLE_MPI_ALL;
}

static void store_handles(const heddle_arg *args, size_t count, int rank)
{
    for (size_t i = 0; i < count; i++) {
        heddle_task *handle = args[i].type == HEDDLE_ARG_HANDLE ? args[i].as.pointer : NULL;
        if (handle)
            *handle = (heddle_task){REMOTE_RUNTIME, (uint32_t)rank, REMOTE_SERIAL};
    }
}

/* Every rank that sees the call refuses it alike, so no message is due. */
static void refuse(heddle_mpi *mpi, const heddle_arg *args, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (args[i].type == HEDDLE_ARG_HANDLE && args[i].as.pointer)
            *(heddle_task *)args[i].as.pointer = (heddle_task){0};
        if (!is_access(&args[i]) || args[i].type == HEDDLE_ARG_READ)
            continue;
        datum *d = hd_mpi_find(mpi, args[i].as.data);
        if (d) {
            hd_mpi_close_reduction(mpi, d);
            hd_mpi_forget_copies(mpi, args[i].as.data, d);
        }
        if (!d || d->owner == mpi->rank)
            hd_mpi_mark_failed(mpi, args[i].as.data);
    }
}

static void count_task(heddle_mpi *mpi, int rank, const heddle_codelet *codelet, const heddle_arg *args,
                       size_t count)
{
    tally *seen = &mpi->tallies[rank == HEDDLE_MPI_ALL ? mpi->ranks : rank];
    seen->count++;
    if (!mpi->checking)
        return;
    uint64_t hash = 0;
    for (const char *letter = codelet->name; letter && *letter; letter++)
        hash = hash_mix(hash, (unsigned char)*letter);
    for (size_t i = 0; i < count; i++) {
        const datum *d = owned_datum(mpi, &args[i]);
        if (d)
            hash = hash_mix(hash_mix(hash, args[i].type), d->id);
    }
    seen->hash = hash_mix(seen->hash, hash);
}

static void bring_inputs(heddle_mpi *mpi, const task_plan *task, const heddle_arg *args, size_t count)
{
    for (const heddle_arg *arg = args; arg < args + count; arg++) {
        datum *d = owned_datum(mpi, arg);
        if (!d)
            continue;
        if (hd_mpi_is_reducing(d) && arg->type != HEDDLE_ARG_REDUCE)
            hd_mpi_close_reduction(mpi, d);
        else if (hd_mpi_is_reducing(d))
            hd_mpi_before_contribution(mpi, arg->as.data, d, task->rank);
        if (reads(arg))
            hd_mpi_fetch(mpi, arg->as.data, d, task->rank, task->why);
    }
}

static void return_outputs(heddle_mpi *mpi, const task_plan *task, const heddle_arg *args, size_t count)
{
    for (int pass = 0; pass < 2; pass++)
        for (const heddle_arg *arg = args; arg < args + count; arg++) {
            datum *d = arg->type != HEDDLE_ARG_READ ? owned_datum(mpi, arg) : NULL;
            if (!d)
                continue;
            if (!writes(arg)) {
                if (pass == 0 && hd_mpi_is_reducing(d))
                    hd_mpi_after_contribution(mpi, d, task->rank);
                continue;
            }
            if (pass == 1 && d->is_marked)
                hd_mpi_written(mpi, arg->as.data, d, task->rank, task->why);
            d->is_marked = pass == 0;
        }
}

/* Carries an explicit edge to the rank that runs a task. Returns the predecessor to use there. */
static heddle_task carry_edge(heddle_mpi *mpi, const task_plan *task, heddle_task before)
{
    bool is_remote = before.runtime == REMOTE_RUNTIME;
    if (!before.serial || (is_remote && before.slot >= (uint32_t)mpi->ranks))
        return before;
    if (is_remote && (int)before.slot != mpi->rank)
        return runs_here(mpi, task->rank) ? hd_mpi_receive_outcome(mpi, (int)before.slot, task->why) : before;
    heddle_task local = is_remote ? (heddle_task){0} : before;
    for (int rank = 0; rank < mpi->ranks; rank++)
        if (rank != mpi->rank && (rank == task->rank || task->rank == HEDDLE_MPI_ALL))
            hd_mpi_send_outcome(mpi, local, rank, task->why);
    return before;
}

/* Gives the arguments to submit on this rank, or NULL if memory is short. */
static const heddle_arg *carry_edges(heddle_mpi *mpi, const task_plan *task, const heddle_arg *args,
                                     size_t count)
{
    heddle_arg *local = hd_array_reserve(mpi->args, count) ? mpi->args.at : NULL;
    for (size_t i = 0; i < count; i++) {
        heddle_arg arg = args[i];
        if (arg.type == HEDDLE_ARG_AFTER)
            arg.as.task = carry_edge(mpi, task, arg.as.task);
        if (local)
            local[i] = arg;
    }
    return local;
}

static void submit_here(heddle_mpi *mpi, const heddle_codelet *codelet, const heddle_arg *local,
                        const heddle_arg *args, size_t count)
{
    if (count && !local) {
        hd_mpi_note(mpi, heddle_fail(HEDDLE_NO_MEMORY, "out of memory"));
        for (size_t i = 0; i < count; i++)
            if (is_access(&args[i]) && args[i].type != HEDDLE_ARG_READ)
                hd_mpi_mark_failed(mpi, args[i].as.data);
    } else if (!hd_mpi_note(mpi, heddle_submit(mpi->rt, codelet, local, count))) {
        return;
    }
    store_handles(args, count, mpi->rank);
}

/* Whether this rank has nothing to do for a task, except to count it. */
static bool is_unrelated(const heddle_mpi *mpi, const task_plan *task)
{
    return !task->concerns_me && task->rank != mpi->rank && task->rank >= 0 && task->rank < mpi->ranks &&
           !task->has_predecessors && !task->wants_handle && !task->fault && !mpi->checking && !mpi->cluster;
}

int heddle_mpi_submit(heddle_mpi *mpi, int rank, const heddle_codelet *codelet, const heddle_arg *args,
                      size_t count)
{
    /* Among many ranks most tasks are unrelated, and asking where the call comes from would add a fifth to
     * their cost. The starter's thread is no worker, so it may at least look first. */
    bool looks_first = mpi && codelet && args && pthread_equal(pthread_self(), mpi->starter);
    int refusal = looks_first ? 0 : hd_mpi_begin_call(mpi, __func__);
    if (refusal || !mpi)
        return refusal;
    if (count && !args)
        return hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the arguments are NULL", __func__));
    task_plan task = plan_task(mpi, rank, args, count);
    if (looks_first && is_unrelated(mpi, &task)) {
        mpi->tallies[task.rank].count++;
        return 0;
    }
    if (looks_first && (refusal = hd_mpi_begin_call(mpi, __func__)))
        return refusal;
    if (!codelet)
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "%s: the codelet is NULL", __func__));
    else if (task.fault)
        hd_mpi_note(mpi, heddle_fail(HEDDLE_BAD_ARGUMENT, "task '%s' %s", codelet->name, task.fault));
    else if (rank != HEDDLE_MPI_OWNER && rank != HEDDLE_MPI_ALL)
        hd_mpi_check_rank(mpi, rank, __func__);
    if (!codelet || mpi->of_call.status) {
        refuse(mpi, args, count);
        return hd_mpi_end_call(mpi);
    }
    if (mpi->cluster)
        return hd_mpi_cluster_submit(mpi, task.rank == HEDDLE_MPI_ALL ? 0 : task.rank, codelet, args, count);
    count_task(mpi, task.rank, codelet, args, count);

    bool here = runs_here(mpi, task.rank);
    task.why.for_device = codelet->cuda != NULL;
    if (here || task.concerns_me)
        bring_inputs(mpi, &task, args, count);
    const heddle_arg *local = task.has_predecessors ? carry_edges(mpi, &task, args, count) : args;
    if (here)
        submit_here(mpi, codelet, local, args, count);
    else if (task.wants_handle)
        store_handles(args, count, task.rank);
    if (here || task.concerns_me)
        return_outputs(mpi, &task, args, count);
    return hd_mpi_end_call(mpi);
}
