/* A rank never gets an old value with a status of 0, however the value changed or whichever call was left
 * out. */
#include "scenario.h"

#include <stdio.h>

/* Rank 0 owns `x`, which starts as 1, and rank 1 adds it into `sum`. All ranks have an array for x. */
typedef struct pair {
    heddle_mpi *mpi;
    heddle_runtime *rt;
    heddle_data parent, x, sum;
    size_t length;
} pair;

static int64_t array[2 * LARGE];

static void fill(int64_t *elements, size_t length, int64_t value)
{
    for (size_t i = 0; i < length; i++)
        elements[i] = value;
}

static pair start_pair(size_t length)
{
    pair p = {.mpi = start(""), .length = length};
    p.rt = heddle_mpi_runtime(p.mpi);
    fill(array, 2 * length, rank == 0 ? 1 : -1);
    p.parent = heddle_vector(p.rt, array, 2 * length, sizeof *array);
    expect_ok(heddle_partition(p.rt, p.parent, length, 0, 0));
    p.x = heddle_tile(p.rt, p.parent, 0, 0, 0);
    expect_ok(heddle_mpi_own(p.mpi, p.x, 0, 1000));
    p.sum = filled(p.mpi, SMALL, 1, 0);
    return p;
}

static int add_x(const pair *p)
{
    return HEDDLE_MPI_SUBMIT(p->mpi, &add, heddle_update(p->sum), heddle_read(p->x));
}

static int set_to_50(void *data)
{
    const pair *p = data;
    return HEDDLE_SUBMIT(p->rt, &set, heddle_write(p->x), heddle_int(50));
}

enum change { ACQUIRE, PLAIN_TASK, REPLAY, TILE, PARENT, ARRAY, DISCARD, CHANGES };

/* Makes x 50 on this rank alone, or discards it. */
static void change(pair *p, enum change how)
{
    heddle_view view;
    heddle_region *region;
    switch (how) {
    case ACQUIRE:
        expect_ok(heddle_acquire(p->rt, heddle_update(p->x), &view));
        fill(view.ptr, p->length, 50);
        expect_ok(heddle_release(p->rt, p->x));
        break;
    case PLAIN_TASK:
        expect_ok(set_to_50(p));
        break;
    case REPLAY:
        expect_ok(heddle_record(p->rt, &region, set_to_50, p));
        expect_ok(heddle_replay(p->rt, region, NULL, 0));
        break;
    case TILE:
        expect_ok(heddle_partition(p->rt, p->x, p->length / 2, 0, 0));
        for (size_t i = 0; i < 2; i++)
            expect_ok(
                HEDDLE_SUBMIT(p->rt, &set, heddle_write(heddle_tile(p->rt, p->x, i, 0, 0)), heddle_int(50)));
        break;
    case PARENT:
        expect_ok(HEDDLE_SUBMIT(p->rt, &set, heddle_write(p->parent), heddle_int(50)));
        break;
    case ARRAY:
        expect_ok(heddle_wait(p->rt));
        fill(array, p->length, 50);
        break;
    default:
        expect_ok(heddle_discard(p->rt, p->x));
    }
}

static void for_each_change(const char *name, void (*try)(pair *p, enum change how))
{
    for (int how = 0; how < CHANGES; how++)
        for (size_t length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
            snprintf(context, sizeof context, "%s, change %d, length %zu", name, how, length);
            pair p = start_pair(length);
            expect_ok(add_x(&p));
            try(&p, how);
        }
}

static void then_reuse(pair *p, enum change how)
{
    if (rank == 0)
        change(p, how);
    add_x(p);
    expect_error(heddle_mpi_wait(p->mpi), HEDDLE_BAD_ARGUMENT, "old copy of datum 1000");
    expect(heddle_mpi_stop(p->mpi) != 0);
}

static void expect_sum(pair *p, enum change how, int64_t sum)
{
    if (how == DISCARD) {
        expect(heddle_mpi_stop(p->mpi) == HEDDLE_NO_VALUE);
        return;
    }
    expect(value_of(p->mpi, p->sum) == sum);
    expect_ok(heddle_mpi_stop(p->mpi));
}

static void then_drop(pair *p, enum change how)
{
    if (rank == 0)
        change(p, how);
    expect_ok(heddle_mpi_drop(p->mpi, p->x));
    add_x(p);
    expect_sum(p, how, 51);
}

static void then_gather(pair *p, enum change how)
{
    if (rank == 0)
        change(p, how);
    heddle_mpi_gather(p->mpi, &p->x, 1, HEDDLE_MPI_ALL);
    add_x(p);
    expect_sum(p, how, 51);
}

static void then_move(pair *p, enum change how)
{
    if (rank == 0)
        change(p, how);
    heddle_mpi_move(p->mpi, p->x, 1);
    add_x(p);
    expect_sum(p, how, 51);
}

static void after_a_wait(pair *p, enum change how)
{
    expect_ok(heddle_mpi_wait(p->mpi));
    if (rank == 0)
        change(p, how);
    add_x(p);
    add_x(p);
    expect_sum(p, how, 101);
}

static void before_a_wait(pair *p, enum change how)
{
    if (rank == 0)
        change(p, how);
    expect_ok(how % 2 ? heddle_mpi_wait(p->mpi) : heddle_mpi_wait_in_place(p->mpi));
    if (rank == 1) {
        expect_error(heddle_acquire(p->rt, heddle_read(p->x), NULL), HEDDLE_NO_VALUE, "out of date");
        heddle_wait(p->rt);
    }
    add_x(p);
    expect_sum(p, how, 51);
}

void owner_changes_a_value(void)
{
    for_each_change("reuse", then_reuse);
    for_each_change("drop", then_drop);
    for_each_change("gather", then_gather);
    for_each_change("move", then_move);
    for_each_change("after a wait", after_a_wait);
    for_each_change("before a wait", before_a_wait);
}

static void holder_then_reuse(pair *p, enum change how)
{
    if (rank == 1)
        change(p, how);
    add_x(p);
    expect_error(heddle_mpi_stop(p->mpi), HEDDLE_BAD_ARGUMENT, "its copy of datum 1000");
}

static void holder_after_a_wait(pair *p, enum change how)
{
    expect_ok(heddle_mpi_wait(p->mpi));
    if (rank == 1)
        change(p, how);
    expect_ok(add_x(p));
    expect(value_of(p->mpi, p->sum) == 2);
    expect_ok(heddle_mpi_stop(p->mpi));
}

void holder_changes_its_copy(void)
{
    for_each_change("reuse", holder_then_reuse);
    for_each_change("after a wait", holder_after_a_wait);
}

/* Each round rewrites the owner's array, or leaves it alone, between waits. */
void wait_hands_arrays_back(void)
{
    for (size_t length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
        pair p = start_pair(length);
        expect_ok(HEDDLE_MPI_SUBMIT_ON(p.mpi, 1, &increase, heddle_update(p.x), heddle_int(1)));
        expect_ok(heddle_mpi_wait(p.mpi));
        expect(rank != 0 || array[length - 1] == 2);
        for (int round = 0; round < 6; round++) {
            if (round == 4)
                expect_ok(heddle_mpi_wait_in_place(p.mpi));
            if (rank == 0 && round % 2 == 0)
                fill(array, length, 10 + round);
            expect_ok(add_x(&p));
            expect_ok(heddle_mpi_wait(p.mpi));
        }
        expect(rank != 1 || heddle_mpi_describe(p.mpi).messages_received == 1 + 3);
        expect(value_of(p.mpi, p.sum) == 10 + 10 + 12 + 12 + 14 + 14);
        expect_ok(heddle_mpi_stop(p.mpi));
    }
}

static void expect_out_of_date(const pair *p)
{
    expect_error(heddle_acquire(p->rt, heddle_read(p->x), NULL), HEDDLE_NO_VALUE, "out of date");
    expect(heddle_acquire(p->rt, heddle_read(p->parent), NULL) == HEDDLE_NO_VALUE);
    expect(HEDDLE_SUBMIT(p->rt, &fails, heddle_read(p->x)) == HEDDLE_NO_VALUE);
    expect(heddle_wait(p->rt) == HEDDLE_NO_VALUE);
}

void only_holders_can_read(void)
{
    pair p = start_pair(SMALL);
    if (rank != 0) {
        expect_out_of_date(&p);
        expect_ok(set_to_50(&p));
        expect_out_of_date(&p);
    }
    expect_ok(heddle_mpi_scatter(p.mpi, &p.x, 1, 1));
    expect(value_of(p.mpi, p.x) == 50);
    expect_ok(HEDDLE_MPI_SUBMIT(p.mpi, &increase, heddle_update(p.x), heddle_int(1)));
    if (rank != 0)
        expect_out_of_date(&p);
    expect_ok(heddle_mpi_move(p.mpi, p.x, 1));
    if (rank != 1)
        expect_out_of_date(&p);
    expect(value_of(p.mpi, p.x) == 51);

    /* A holder that leaves out a write learns of it at the wait. */
    if (rank != 0)
        expect_ok(HEDDLE_MPI_SUBMIT(p.mpi, &increase, heddle_update(p.x), heddle_int(1)));
    expect_error(heddle_mpi_wait(p.mpi), HEDDLE_BAD_ARGUMENT, "rank 0 has left out a call");
    if (rank != 1)
        expect_out_of_date(&p);
    expect(value_of(p.mpi, p.x) == 52);

    /* One that has unregistered its copy may leave out the rest. */
    if (rank == 2)
        expect_ok(heddle_unregister(p.rt, p.parent));
    else
        expect_ok(HEDDLE_MPI_SUBMIT(p.mpi, &increase, heddle_update(p.x), heddle_int(1)));
    if (rank != 2)
        expect_ok(heddle_mpi_gather(p.mpi, &p.x, 1, 0));
    expect_ok(heddle_mpi_wait(p.mpi));

    /* A copy outlives its owner's registration. */
    if (rank == 1)
        expect_ok(heddle_unregister(p.rt, p.parent));
    expect_ok(heddle_mpi_wait(p.mpi));
    if (rank == 0) {
        expect_ok(heddle_acquire(p.rt, heddle_read(p.x), NULL));
        expect(array[0] == 53);
    }
    expect_ok(heddle_mpi_stop(p.mpi));
}

void parts_cannot_be_read_or_changed(void)
{
    for (int changer = -1; changer < 2; changer++) {
        pair p = start_pair(SMALL);
        heddle_data term = filled(p.mpi, SMALL, 1, 5);
        expect_ok(heddle_mpi_begin_reduction(p.mpi, p.x, HEDDLE_ACCUMULATE, &zero, &add));
        expect_ok(HEDDLE_MPI_SUBMIT(p.mpi, &add, heddle_reduce(p.x), heddle_read(term)));
        expect_out_of_date(&p);
        if (rank == changer)
            expect_ok(set_to_50(&p));
        if (changer < 0)
            expect(value_of(p.mpi, p.x) == 6);
        int status = heddle_mpi_stop(p.mpi);
        expect(changer < 0 ? status == 0
                           : status == HEDDLE_BAD_ARGUMENT && strstr(heddle_error(), "reduction"));
    }
}

/* A new datum takes the place of the old one in the library's records. */
void parts_are_not_lost_unnoticed(void)
{
    for (int quitter = HEDDLE_MPI_ALL; quitter < 2; quitter++)
        for (int successors = 0; successors < 2; successors++) {
            heddle_mpi *mpi = start("");
            heddle_data sum = filled(mpi, SMALL, 0, 1);
            expect_ok(heddle_mpi_begin_reduction(mpi, sum, HEDDLE_ACCUMULATE, &zero, &add));
            for (int r = 0; r < ranks; r++)
                expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, r, &increase, heddle_reduce(sum), heddle_int(1)));
            if (quitter == HEDDLE_MPI_ALL || quitter == rank)
                expect_ok(heddle_unregister(heddle_mpi_runtime(mpi), sum));
            if (successors)
                heddle_mpi_own(mpi, heddle_vector(heddle_mpi_runtime(mpi), NULL, SMALL, 8), 0, 1U << 20);
            expect_error(heddle_mpi_stop(mpi), HEDDLE_BAD_ARGUMENT, "has unregistered datum");
        }
}

enum { CALLS = 9 };

/* Each of these calls concerns both ranks. Gives whether the wait succeeded. */
static bool run_without(pair *p, int left_out, bool acquires)
{
    for (int call = 0; call < CALLS; call++) {
        if (call == left_out)
            continue;
        if (call == 2 || call == 6)
            HEDDLE_MPI_SUBMIT(p->mpi, &increase, heddle_update(p->x), heddle_int(10));
        else if (call == 4)
            HEDDLE_MPI_SUBMIT(p->mpi, &add, heddle_update(p->x), heddle_read(p->sum));
        else
            add_x(p);
    }
    heddle_data own = rank == 0 ? p->x : p->sum;
    if (acquires && !heddle_acquire(p->rt, heddle_read(own), NULL))
        heddle_release(p->rt, own);
    return heddle_mpi_wait(p->mpi) == 0;
}

/* With default options, and whether the ranks then block in a wait or in an acquire. */
void calls_are_left_out(void)
{
    for (int trial = 0; trial < 2 * CALLS; trial++)
        for (size_t length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
            int culprit = trial % 2, call = trial / 2;
            snprintf(context, sizeof context, "rank %d leaves out call %d, length %zu", culprit, call,
                     length);
            pair p = start_pair(length);
            expect(!run_without(&p, rank == culprit ? call : -1, call % 3 == 1));
            expect(strstr(heddle_error(), "graphs differ"));
            heddle_mpi_stop(p.mpi);
        }
    /* The holder could have acquired its old copy meanwhile, so even a gather does not put this right. */
    for (int gathers = 0; gathers < 2; gathers++) {
        pair p = start_pair(SMALL);
        expect(value_of(p.mpi, p.x) == 1);
        if (rank == 0)
            expect_ok(HEDDLE_MPI_SUBMIT(p.mpi, &increase, heddle_update(p.x), heddle_int(1)));
        if (gathers)
            heddle_mpi_gather(p.mpi, &p.x, 1, 1);
        expect_error(heddle_mpi_stop(p.mpi), HEDDLE_BAD_ARGUMENT, "left out a call");
    }
    pair p = start_pair(SMALL);
    expect(run_without(&p, -1, true));
    expect(value_of(p.mpi, p.sum) == 1 + 1 + 11 + 24 + 34 + 34);

    /* No message goes missing here. */
    if (rank != 0)
        expect_ok(HEDDLE_MPI_SUBMIT(p.mpi, &increase, heddle_update(p.x), heddle_int(1)));
    expect_error(heddle_mpi_stop(p.mpi), HEDDLE_BAD_ARGUMENT, "another rank submitted");
}
