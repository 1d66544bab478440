/* Whatever goes wrong on one rank, every rank returns, with the same error. */
#include "scenario.h"

#include <stdio.h>

static void keep_status(int status, void *user)
{
    *(int *)user = status;
}

void failure_crosses_ranks(void)
{
    heddle_mpi *mpi = start("");
    for (size_t length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
        int last = ranks - 1, dependant = -1, unrelated = -1;
        heddle_data x = filled(mpi, length, last, 1), y = filled(mpi, length, 0, 1);
        heddle_data z = filled(mpi, length, 1, 1), apart = filled(mpi, length, 0, 1);
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &fails, heddle_update(x)));
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(y), heddle_read(x)));
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(z), heddle_read(y),
                                    heddle_on_end(keep_status, &dependant)));
        expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, 1, &increase, heddle_update(apart), heddle_int(1),
                                       heddle_on_end(keep_status, &unrelated)));
        expect_error(heddle_mpi_wait(mpi), HEDDLE_FAILED, "on purpose");
        expect(dependant == (rank == 1 ? HEDDLE_SKIPPED : -1) && unrelated == (rank == 1 ? 0 : -1));
        expect(value_of(mpi, apart) == 2);

        heddle_data failed[] = {x, y, z};
        for (int i = 0; i < 3; i++)
            expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, 1, &set, heddle_write(failed[i]), heddle_int(4)));
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(y), heddle_read(x)));
        expect(value_of(mpi, y) == 8);
        expect_ok(heddle_mpi_wait(mpi));
    }
    expect_ok(heddle_mpi_stop(mpi));
}

void explicit_edges(void)
{
    heddle_mpi *mpi = start("check=on");
    heddle_task good, bad;
    int after_good = -1, after_bad = -1;
    heddle_data x = filled(mpi, SMALL, 0, 0), y = filled(mpi, SMALL, 1, 0);
    heddle_data own = heddle_vector(heddle_mpi_runtime(mpi), NULL, 1, sizeof(int64_t));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(x), heddle_int(1), heddle_handle(&good)));
    expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, 0, &fails, heddle_handle(&bad)));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &set, heddle_write(own), heddle_int(1), heddle_after(good),
                                heddle_on_end(keep_status, &after_good)));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(y), heddle_read(x), heddle_after(good),
                                heddle_after(bad), heddle_on_end(keep_status, &after_bad)));
    expect_error(heddle_mpi_wait(mpi), HEDDLE_FAILED, "on purpose");
    expect(after_good == 0 && after_bad == (rank == 1 ? HEDDLE_SKIPPED : -1));
    heddle_mpi_stop(mpi);
}

static const heddle_codelet bodiless = HEDDLE_CODELET(.name = "bodiless");

#define expect_refused(call, status, part)                \
    do {                                                  \
        expect_error(call, status, part);                 \
        expect_error(heddle_mpi_wait(mpi), status, part); \
    } while (0)

void refusals(void)
{
    heddle_mpi *mpi = start("");
    heddle_runtime *rt = heddle_mpi_runtime(mpi);
    heddle_data x = filled(mpi, SMALL, 0, 1), y = filled(mpi, LARGE, 1, 1), null = {0};
    heddle_data unowned = heddle_vector(rt, NULL, 1, 8), unwritten = heddle_vector(rt, NULL, LARGE, 8);
    heddle_task task;
    expect_ok(heddle_mpi_own(mpi, unwritten, 0, 0));
    expect_refused(heddle_mpi_own(mpi, unowned, ranks, 0), HEDDLE_BAD_ARGUMENT, "no rank");
    expect_refused(heddle_mpi_own(mpi, x, 1, 0), HEDDLE_BAD_ARGUMENT, "already belongs");
    expect_refused(heddle_mpi_own(mpi, null, 0, 0), HEDDLE_BAD_HANDLE, "");
    expect_refused(heddle_mpi_move(mpi, unowned, 0), HEDDLE_BAD_ARGUMENT, "no owner");
    expect_refused(heddle_mpi_gather(mpi, NULL, 1, 0), HEDDLE_BAD_ARGUMENT, "NULL");
    expect_refused(heddle_mpi_scatter(mpi, &x, 1, HEDDLE_MPI_ALL), HEDDLE_BAD_ARGUMENT, "no rank");
    expect_refused(heddle_mpi_begin_reduction(mpi, x, HEDDLE_RESTART, NULL, &add), HEDDLE_BAD_ARGUMENT,
                   "identity");
    expect_refused(HEDDLE_MPI_SUBMIT_ON(mpi, -7, &fails), HEDDLE_BAD_ARGUMENT, "no rank -7");
    expect_refused(HEDDLE_MPI_SUBMIT(mpi, &fails, heddle_handle(&task)), HEDDLE_BAD_ARGUMENT, "no handle");
    expect(heddle_mpi_wait(NULL) == HEDDLE_BAD_ARGUMENT);

    /* Only one rank can know of these, and the others hear at the wait. Unrelated tasks go on. */
    expect(HEDDLE_MPI_SUBMIT_ON(mpi, 1, &bodiless, heddle_read(x)) == (rank == 1 ? HEDDLE_NO_WORKER : 0));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(x), heddle_read(y)));
    expect_error(heddle_mpi_wait(mpi), HEDDLE_NO_WORKER, "bodiless");
    expect(value_of(mpi, x) == 2);
    expect(heddle_mpi_gather(mpi, &unwritten, 1, 1) == (rank == 0 ? HEDDLE_NO_VALUE : 0));
    expect(heddle_mpi_wait(mpi) == HEDDLE_NO_VALUE);

    expect_refused(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_reduce(y), heddle_read(x)), HEDDLE_BAD_ARGUMENT,
                   "heddle_mpi_begin_reduction");
    expect_refused(HEDDLE_MPI_SUBMIT_ON(mpi, HEDDLE_MPI_ALL, &increase, heddle_update(x), heddle_int(1)),
                   HEDDLE_BAD_ARGUMENT, "every rank");
    expect_ok(heddle_mpi_gather(mpi, &x, 1, HEDDLE_MPI_ALL));
    expect(heddle_acquire(rt, heddle_read(x), NULL) == HEDDLE_SKIPPED);
    heddle_mpi_stop(mpi);
}

static int call_heddle_mpi(heddle_call *call)
{
    heddle_mpi *mpi = heddle_pointer_of(call, 1);
    heddle_data x = heddle_data_of(call, 0);
    expect_error(HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(x), heddle_int(1)), HEDDLE_BAD_CONTEXT,
                 "heddle_mpi_submit is for the program");
    expect_error(HEDDLE_MPI_SUBMIT_ON(mpi, 1, &fails), HEDDLE_BAD_CONTEXT, "heddle_mpi_submit");
    expect_error(heddle_mpi_gather(mpi, &x, 1, HEDDLE_MPI_ALL), HEDDLE_BAD_CONTEXT, "heddle_mpi_gather");
    expect_error(heddle_mpi_move(mpi, x, 1), HEDDLE_BAD_CONTEXT, "heddle_mpi_move");
    expect_error(heddle_mpi_wait(mpi), HEDDLE_BAD_CONTEXT, "heddle_mpi_wait");
    expect_error(heddle_mpi_stop(mpi), HEDDLE_BAD_CONTEXT, "heddle_mpi_stop");
    return 0;
}

static void wait_in_callback(int status, void *mpi)
{
    expect(status == 0);
    expect_error(heddle_mpi_wait(mpi), HEDDLE_BAD_CONTEXT, "heddle_mpi_wait");
}

/* Only one rank runs the body, so any of its calls would set the ranks' graphs apart. */
void calls_from_a_body(void)
{
    static const heddle_codelet meddling = HEDDLE_CODELET(.name = "meddling", .cpu = call_heddle_mpi);
    heddle_mpi *mpi = start("check=on");
    heddle_data x = filled(mpi, SMALL, 0, 1);
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &meddling, heddle_read(x), heddle_pointer(mpi)));
    expect(heddle_mpi_wait(mpi) != 0 && strstr(heddle_error(), "heddle_mpi_submit is for the program"));
    expect(heddle_count(heddle_mpi_runtime(mpi), HEDDLE_TASKS_RUN, 0) == (rank == 0 ? 2 : 0));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(x), heddle_int(0),
                                heddle_on_end(wait_in_callback, mpi)));
    expect_error(heddle_mpi_wait(mpi), HEDDLE_BAD_CONTEXT, "heddle_mpi_wait is for the program");
    expect(value_of(mpi, x) == 1 && heddle_mpi_owner(mpi, x, NULL) == 0);
    expect_ok(heddle_mpi_stop(mpi));
}

static int submit_in_region(void *mpi)
{
    HEDDLE_MPI_SUBMIT_ON(mpi, rank, &fails);
    return 0;
}

enum { OWN, MOVE, SCATTER, GATHER, DROP, REDUCE, SUBMIT, KINDS_OF_CALL };

static int call_wrongly(heddle_mpi *mpi, int kind)
{
    heddle_data null = {0};
    switch (kind) {
    case OWN:
        return heddle_mpi_own(mpi, null, 0, 0);
    case MOVE:
        return heddle_mpi_move(mpi, null, 0);
    case SCATTER:
        return heddle_mpi_scatter(mpi, &null, 1, 0);
    case GATHER:
        return heddle_mpi_gather(mpi, &null, 1, 0);
    case DROP:
        return heddle_mpi_drop(mpi, null);
    case REDUCE:
        return heddle_mpi_begin_reduction(mpi, null, HEDDLE_RESTART, &zero, &add);
    default:
        return HEDDLE_MPI_SUBMIT(mpi, &zero, heddle_write(null));
    }
}

/* One rank's refusal reaches its own plain wait, and still reaches the others. */
void refusals_reach_all_ranks(void)
{
    heddle_mpi *mpi = start("");
    heddle_runtime *rt = heddle_mpi_runtime(mpi);
    for (int kind = 0; kind < KINDS_OF_CALL; kind++) {
        expect(rank != 1 ||
               (call_wrongly(mpi, kind) == HEDDLE_BAD_HANDLE && heddle_wait(rt) == HEDDLE_BAD_HANDLE));
        expect_error(heddle_mpi_wait_in_place(mpi), HEDDLE_BAD_HANDLE, "rank 1: ");
    }
    heddle_region *region;
    expect_error(heddle_record(rt, &region, submit_in_region, mpi), HEDDLE_BAD_CONTEXT, "heddle_mpi_submit");
    heddle_mpi_wait(mpi);

    /* Only the owner's stop can know that its array holds no result, and the ranks must agree. */
    int64_t home = 0;
    heddle_data x = heddle_vector(rt, rank == 1 ? &home : NULL, 1, sizeof home);
    expect_ok(heddle_mpi_own(mpi, x, 1, 0));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &fails, heddle_update(x)));
    expect(heddle_mpi_wait(mpi) == HEDDLE_FAILED);
    uint64_t failed_stops = total(heddle_mpi_stop(mpi) != 0);
    expect(failed_stops == (uint64_t)ranks);

    expect_error(heddle_mpi_start(rank == 1 ? NULL : &mpi, MPI_COMM_WORLD, NULL), HEDDLE_BAD_ARGUMENT,
                 "NULL");
}

void later_setup(void)
{
    heddle_mpi *mpi;
    heddle_setup setup = HEDDLE_SETUP(.options = "cpus=1 cuda=0 opencl=0 models=off bind=off");
    setup.size += rank == 1 ? 8 : 0;
    expect_error(heddle_mpi_start(&mpi, MPI_COMM_WORLD, &setup), HEDDLE_BAD_ARGUMENT, "a later Heddle");
    expect(mpi == NULL);
}

/* The rank that sees a refusal goes straight to the stop, as programs do. The others know nothing yet. */
void giving_up(void)
{
    heddle_mpi *mpi = start("window=4");
    heddle_data x = filled(mpi, LARGE, 0, 1), y = filled(mpi, LARGE, 1, 1);
    int status = HEDDLE_MPI_SUBMIT_ON(mpi, 1, &bodiless, heddle_read(x));
    for (int step = 0; !status && step < 50; step++) {
        HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(x), heddle_read(y));
        HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(y), heddle_read(x));
    }
    if (!status)
        expect_error(heddle_mpi_wait(mpi), HEDDLE_NO_WORKER, "bodiless");
    expect(heddle_mpi_stop(mpi) != 0);
}

void cancelling(void)
{
    heddle_mpi *mpi = start("");
    for (int canceller = 0; canceller < ranks; canceller++) {
        heddle_data x = filled(mpi, LARGE, 0, 1), small = filled(mpi, SMALL, 1, 1);
        for (int step = 0; step < 40; step++) {
            expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, step % ranks, &add, heddle_update(x), heddle_read(small)));
            expect_ok(heddle_mpi_gather(mpi, &x, 1, HEDDLE_MPI_ALL));
            /* The others are held back, so most of these tasks cannot have started. */
            if (step == 39 && rank == canceller)
                expect_ok(heddle_cancel_all(heddle_mpi_runtime(mpi)));
            if (step == (rank == canceller ? 39 : 0))
                total(0);
        }
        expect(heddle_mpi_wait(mpi) == HEDDLE_CANCELLED);
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &set, heddle_write(x), heddle_int(3)));
        expect(value_of(mpi, x) == 3);
    }
    heddle_mpi_stop(mpi);
}

enum difference {
    MISSING_TASK,
    EXTRA_READ,
    OTHER_DATUM,
    CROSSED,
    RING,
    OTHER_CODELET,
    LOCAL_TASK,
    EXTRA_WAIT,
    DIFFERENCES
};

static void submit_differently(heddle_mpi *mpi, enum difference difference, const heddle_data *on,
                               heddle_data spare)
{
    int next = (rank + 1) % ranks;
    switch (difference) {
    case MISSING_TASK:
    case EXTRA_READ:
        if (rank == (difference == EXTRA_READ))
            HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(on[1]), heddle_read(on[0]));
        break;
    case OTHER_DATUM:
        HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(on[1]), heddle_read(rank ? spare : on[0]));
        break;
    case CROSSED:
        if (rank < 2)
            HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(on[rank]), heddle_read(on[!rank]));
        break;
    case RING: /* each waits for the next, and none reaches the wait */
        HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(on[rank]), heddle_read(on[next]));
        expect(heddle_acquire(heddle_mpi_runtime(mpi), heddle_read(on[rank]), NULL) == HEDDLE_SKIPPED);
        break;
    case OTHER_CODELET:
        HEDDLE_MPI_SUBMIT(mpi, rank ? &set : &increase, heddle_update(on[0]), heddle_int(1));
        break;
    case LOCAL_TASK:
        if (rank != 0)
            HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(on[0]), heddle_int(1));
        break;
    default:
        if (rank == 1)
            expect_error(heddle_mpi_wait(mpi), HEDDLE_BAD_ARGUMENT, "graphs differ");
    }
}

void graphs_differ(void)
{
    for (int difference = 0; difference < DIFFERENCES; difference++) {
        snprintf(context, sizeof context, "difference %d", difference);
        heddle_mpi *mpi = start("check=on");
        heddle_data on[5] = {{0}}, spare = filled(mpi, LARGE, 0, 1);
        for (int owner = 0; owner < ranks; owner++)
            on[owner] = filled(mpi, LARGE, owner, 1);
        submit_differently(mpi, difference, on, spare);
        expect_error(heddle_mpi_stop(mpi), HEDDLE_BAD_ARGUMENT, "graphs differ");
    }
}

/* Returns whether all went well; then the result must be right. */
static bool run_short_of_memory(void)
{
    heddle_mpi *mpi;
    const heddle_setup setup = HEDDLE_SETUP(.options = "cpus=1 cuda=0 opencl=0 models=off bind=off");
    int status = heddle_mpi_start(&mpi, MPI_COMM_WORLD, &setup);
    if (status) {
        expect(status == HEDDLE_NO_MEMORY);
        return false;
    }
    static int64_t values[2][LARGE];
    values[0][0] = values[1][0] = 1;
    heddle_data data[2];
    for (int i = 0; i < 2; i++) {
        data[i] = heddle_vector(heddle_mpi_runtime(mpi), values[i], i ? LARGE : SMALL, sizeof(int64_t));
        heddle_mpi_own(mpi, data[i], i, (uint64_t)i);
    }
    HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(data[0]), heddle_read(data[1]));
    HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(data[1]), heddle_read(data[0]));
    heddle_mpi_gather(mpi, data, 2, HEDDLE_MPI_ALL);
    status = heddle_mpi_stop(mpi);
    expect(status ? status == HEDDLE_NO_MEMORY : values[0][0] == 2 && values[1][0] == 3);
    return !status;
}

void memory_runs_out(void)
{
    uint64_t failures = 0;
    for (long nth = 1, struck = 1; struck; nth++) {
        snprintf(context, sizeof context, "allocation %ld", nth);
        fail_allocation(rank == 1 ? nth : 0);
        bool well = run_short_of_memory();
        struck = (long)total(fail_allocation(0) <= 0 && rank == 1);
        uint64_t agreeing = total(well);
        expect(agreeing == (well ? (uint64_t)ranks : 0) && (struck || well));
        failures += !well;
    }
    expect(failures >= 10);
}
