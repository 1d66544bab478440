/* Where data goes, how often, and when it is freed. */
#include "scenario.h"
#include "test_device.h"

#include <stdatomic.h>

void late_ranks(void)
{
    for (int late = 0; late < ranks; late++) {
        heddle_mpi *mpi = start("");
        if (rank == late)
            sleep_ms(1000);
        heddle_data small = filled(mpi, SMALL, 0, 1), large = filled(mpi, LARGE, ranks - 1, 1);
        int64_t x = 1, y = 1;
        for (int step = 0; step < 20; step++, x += y, y += x) {
            expect_ok(
                HEDDLE_MPI_SUBMIT_ON(mpi, step % ranks, &add, heddle_update(small), heddle_read(large)));
            expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(large), heddle_read(small)));
        }
        expect(value_of(mpi, small) == x && value_of(mpi, large) == y);
        expect_ok(heddle_mpi_stop(mpi));
    }
}

void idle_ranks(void)
{
    expect_ok(heddle_mpi_stop(start("")));
    heddle_mpi *mpi = start("check=on");
    expect_ok(heddle_mpi_wait(mpi));
    heddle_data only = filled(mpi, LARGE, 1, 5);
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(only), heddle_int(1)));
    expect_ok(heddle_mpi_wait(mpi));
    expect(heddle_count(heddle_mpi_runtime(mpi), HEDDLE_TASKS_SUBMITTED, 0) == (rank == 1 ? 2 : 0));
    expect(rank == 1 || heddle_count(heddle_mpi_runtime(mpi), HEDDLE_BYTES_HELD, HEDDLE_ALL) == 0);
    expect(value_of(mpi, only) == 6);
    expect_ok(heddle_mpi_stop(mpi));
}

void each_version_once(void)
{
    heddle_mpi *mpi = start("");
    heddle_data x = filled(mpi, LARGE, 0, 1), sum = filled(mpi, SMALL, 1, 0);
    bool held;
    for (int version = 1; version <= 3; version++) {
        for (int reader = 0; reader < 5; reader++) {
            expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_update(sum), heddle_read(x)));
            if (reader == 2)
                expect_ok(heddle_mpi_wait(mpi));
        }
        expect(heddle_mpi_owner(mpi, x, &held) == 0 && held == (rank <= 1));
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(x), heddle_int(1)));
        expect(heddle_mpi_owner(mpi, x, &held) == 0 && held == (rank == 0));
    }
    expect_ok(heddle_mpi_wait(mpi));
    heddle_mpi_info info = heddle_mpi_describe(mpi);
    expect(info.messages_received == (rank == 1 ? 3 : 0) && info.messages_sent == (rank == 0 ? 3 : 0));
    expect(info.bytes_received == info.messages_received * LARGE * sizeof(int64_t));
    expect(value_of(mpi, sum) == 30);
    expect_ok(heddle_mpi_stop(mpi));
}

/* With five ranks the owner sends three times or fewer. Its sends are held back until all are submitted; even
 * so, a thread that loses its core for long splits a tree in two, so the best of several tries counts. */
void spreads_as_tree(void)
{
    expect(ranks == 5);
    for (size_t length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
        heddle_mpi *mpi = start("");
        uint64_t fewest = UINT64_MAX, tries = 8;
        for (uint64_t i = 0; i < tries; i++) {
            uint64_t before = heddle_mpi_describe(mpi).messages_sent;
            heddle_data x = filled(mpi, length, 0, 9);
            if (rank == 0)
                expect_ok(heddle_acquire(heddle_mpi_runtime(mpi), heddle_update(x), NULL));
            expect_ok(heddle_mpi_gather(mpi, &x, 1, HEDDLE_MPI_ALL));
            if (rank == 0)
                expect_ok(heddle_release(heddle_mpi_runtime(mpi), x));
            expect(value_of(mpi, x) == 9);
            expect_ok(heddle_mpi_wait(mpi));
            uint64_t sent = heddle_mpi_describe(mpi).messages_sent - before;
            fewest = sent < fewest ? sent : fewest;
        }
        expect(rank != 0 || fewest == 3);
        expect(total(heddle_mpi_describe(mpi).messages_received) == 4 * tries);
        expect_ok(heddle_mpi_stop(mpi));
    }
}

static int slow_add_cpu(heddle_call *call)
{
    sleep_ms(1);
    return add.cpu(call);
}

/* 160 MiB are ready at once for a slow reader, which may hold only its lookahead of 32 MiB. */
void copies_are_dropped(void)
{
    enum { TILES = 160, LENGTH = 1 << 17 };
    static const heddle_codelet slow_add = HEDDLE_CODELET(.name = "slow add", .cpu = slow_add_cpu);
    heddle_mpi *mpi = start("window=0");
    heddle_data tiles[TILES], sum = filled(mpi, SMALL, 1, 0);
    for (int i = 0; i < TILES; i++)
        tiles[i] = filled(mpi, LENGTH, 0, 1);
    expect_ok(heddle_mpi_wait(mpi));
    for (int i = 0; i < TILES; i++) {
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &slow_add, heddle_update(sum), heddle_read(tiles[i])));
        expect_ok(heddle_mpi_drop(mpi, tiles[i]));
    }
    uint64_t most = 0;
    for (int sample = 0; sample < 100; sample++, sleep_ms(1)) {
        uint64_t held = heddle_count(heddle_mpi_runtime(mpi), HEDDLE_BYTES_HELD, HEDDLE_HOST);
        most = held > most ? held : most;
    }
    expect(value_of(mpi, sum) == TILES);
    expect(rank == 0 || most <= 80 << 20); /* the pool grows by doubling */
    expect_ok(heddle_mpi_stop(mpi));
}

void scatter_and_gather(void)
{
    enum { GRID = 3, SIDE = 40, ORDER = GRID * SIDE, TILES = GRID * GRID };
    heddle_mpi *mpi = start("check=on");
    int root = ranks - 1;
    static int64_t whole[ORDER * ORDER];
    heddle_data tiles[TILES];
    for (int i = 0; i < ORDER * ORDER; i++)
        whole[i] = i;
    for (size_t t = 0; t < TILES; t++) {
        size_t i = t % GRID, j = t / GRID;
        int64_t *home = rank == root ? &whole[(i + j * ORDER) * SIDE] : NULL;
        tiles[t] = heddle_matrix(heddle_mpi_runtime(mpi), home, SIDE, SIDE, home ? ORDER : 0, sizeof *whole);
        expect_ok(heddle_mpi_own(mpi, tiles[t], heddle_mpi_block_cyclic(mpi, i, j, 0), t));
    }
    expect_ok(heddle_mpi_scatter(mpi, tiles, TILES, root));
    for (int t = 0; t < TILES; t++) {
        expect_ok(heddle_mpi_move(mpi, tiles[t], (heddle_mpi_owner(mpi, tiles[t], NULL) + t) % ranks));
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(tiles[t]), heddle_int(1000000)));
    }
    expect_ok(heddle_mpi_gather(mpi, tiles, TILES, root));
    expect(heddle_mpi_block_cyclic(mpi, 7, 5, ranks) == 7 % ranks);
    expect(heddle_mpi_block_cyclic(mpi, 7, 5, 1) == 5 % ranks);
    expect(ranks != 4 || heddle_mpi_block_cyclic(mpi, 3, 2, 0) == 2);
    expect_ok(heddle_mpi_stop(mpi));
    for (int i = 0; rank == root && i < ORDER * ORDER; i++)
        expect(whole[i] == i + (i / ORDER % SIDE ? 0 : 1000000)); /* only each tile's first column changes */
}

void reductions(void)
{
    heddle_mpi *mpi = start("cpus=2 check=on");
    heddle_data sum = filled(mpi, LARGE, 1, 100), terms[12];
    for (int i = 0; i < 12; i++)
        terms[i] = filled(mpi, SMALL, i % ranks, i);
    for (int round = 0; round < 2; round++) {
        expect_ok(
            heddle_mpi_begin_reduction(mpi, sum, round ? HEDDLE_RESTART : HEDDLE_ACCUMULATE, &zero, &add));
        for (int i = 0; i < 12; i++)
            expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_reduce(sum), heddle_read(terms[i])));
        if (round == 0) { /* the terms stay where they are, and each other rank sends one part */
            expect_ok(heddle_mpi_wait(mpi));
            expect(total(heddle_mpi_describe(mpi).messages_sent) == (uint64_t)ranks - 1);
        }
        expect(value_of(mpi, sum) == (round ? 66 : 166));
    }
    expect_ok(heddle_mpi_stop(mpi));
}

/* More at once than the 32,767 tags that MPI promises, to a rank that is not there yet. */
void many_messages(void)
{
    enum { COUNT = 34000 };
    heddle_mpi *mpi = start("window=0");
    heddle_data sum = filled(mpi, 1, 1, 0);
    if (rank == 1)
        sleep_ms(100);
    for (int i = 0; i < COUNT; i++) {
        heddle_data term = filled(mpi, 1, 0, i);
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &add, heddle_commute(sum), heddle_read(term)));
        expect_ok(heddle_unregister_async(heddle_mpi_runtime(mpi), term));
    }
    expect(value_of(mpi, sum) == (int64_t)COUNT * (COUNT - 1) / 2);
    expect_ok(heddle_mpi_stop(mpi));
}

/* Rank 1 is late, and until it comes rank 0 must be held up by its window, also if all that it has to tell is
 * failures. */
void outcomes_do_not_pile_up(void)
{
    enum { COUNT = 4000 };
    for (int failing = 0; failing < 2; failing++) {
        heddle_mpi *mpi = start("window=64");
        heddle_data x = filled(mpi, SMALL, 0, 0);
        heddle_task task;
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, failing ? &fails : &zero, heddle_write(x), heddle_handle(&task)));
        MPI_Request finished;
        if (rank == 1) {
            int early;
            MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &finished);
            sleep_ms(300);
            MPI_Test(&finished, &early, MPI_STATUS_IGNORE);
            expect(!early);
        }
        heddle_data own = filled(mpi, SMALL, 1, 0);
        for (int i = 0; i < COUNT; i++)
            expect_ok(
                HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(own), heddle_int(1), heddle_after(task)));
        if (rank == 0)
            MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        else if (rank == 1)
            MPI_Wait(&finished, MPI_STATUS_IGNORE);
        expect(failing || value_of(mpi, own) == COUNT);
        expect(heddle_mpi_stop(mpi) == (failing ? HEDDLE_FAILED : 0));
    }
}

/* The progress thread packs and unpacks a layout, which shows the order of arrival and lets a test hold it
 * up. The owner stalls on the last value, so the receiver has all the others on offer and its few pulls are
 * stuck. */
enum { TICKETS = 64, TICKET_BYTES = 16384, STUCK_PULLS = 8 };
typedef struct ticket {
    int landed;
    bool stalls;
} ticket;
static atomic_int landings;

static size_t ticket_size(const void *object)
{
    (void)object;
    return TICKET_BYTES;
}

static void pack_ticket(const void *object, void *image)
{
    memset(image, 0, TICKET_BYTES);
    if (((const ticket *)object)->stalls) {
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void unpack_ticket(void *object, const void *image)
{
    (void)image;
    ((ticket *)object)->landed = atomic_fetch_add_explicit(&landings, 1, memory_order_relaxed);
}

static int look_cpu(heddle_call *call)
{
    (void)call;
    return 0;
}

void priority_order(void)
{
    static const heddle_layout layout = HEDDLE_LAYOUT(.name = "ticket", .packed_size = ticket_size,
                                                      .pack = pack_ticket, .unpack = unpack_ticket);
    static const heddle_codelet look = HEDDLE_CODELET(.name = "look", .cpu = look_cpu);
    expect(ranks == 2);
    heddle_mpi *mpi = start("");
    ticket tickets[TICKETS] = {[TICKETS - 1].stalls = true};
    atomic_store_explicit(&landings, 0, memory_order_relaxed);
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < TICKETS; i++) {
        heddle_data data = heddle_object(heddle_mpi_runtime(mpi), &layout, &tickets[i]);
        expect_ok(heddle_mpi_own(mpi, data, 0, (uint64_t)i));
        if (rank == 0 && tickets[i].stalls)
            sleep_ms(100);
        expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, 1, &look, heddle_read(data), heddle_priority(i)));
    }
    if (rank == 1) {
        sleep_ms(200);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    expect_ok(heddle_mpi_stop(mpi));
    /* The stuck pulls took whatever was ready first. Each later one had the whole choice. */
    int early_though_low = 0;
    for (int i = 0; i < TICKETS / 2; i++)
        early_though_low += tickets[i].landed < TICKETS / 2 - STUCK_PULLS;
    expect(rank == 0 || early_though_low <= STUCK_PULLS);
}

static const heddle_codelet *on_device(const heddle_codelet *codelet, heddle_codelet *copy)
{
    *copy = *codelet;
    copy->cuda = test_body;
    return copy;
}

/* A value goes from one rank's device to another's. The test device's memory is one that MPI can reach. */
void device_data(void)
{
    heddle_codelet copies[2];
    const heddle_codelet *device_set = on_device(&set, &copies[0]), *device_add = on_device(&add, &copies[1]);
    for (cuda_support = CUDA_NOT_BUILT; cuda_support <= CUDA_ON; cuda_support++) {
        bool direct = cuda_support == CUDA_ON;
        atomic_store_explicit(&contexts_entered, 0, memory_order_relaxed);
        rig = test_rig_create((test_config){.wants_pinned = true, .delay_us = 100});
        heddle_mpi *mpi = start("");
        heddle_data x = filled(mpi, LARGE, 0, 0), sums[5] = {{0}};
        for (int to = 1; to < ranks; to++)
            sums[to] = filled(mpi, SMALL, to, 0);
        heddle_arg there = heddle_on_kind(HEDDLE_CUDA);
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, device_set, heddle_write(x), heddle_int(3), there));
        for (int to = 1; to < ranks; to++)
            expect_ok(HEDDLE_MPI_SUBMIT(mpi, device_add, heddle_update(sums[to]), heddle_read(x), there));
        expect_ok(heddle_mpi_wait(mpi));
        expect((test_count(rig, TEST_BYTES_COPIED, HEDDLE_ALL) < LARGE * sizeof(int64_t)) == direct);
        expect(test_count(rig, TEST_PAGEABLE_COPIES, HEDDLE_ALL) == 0);
        for (int to = 1; to < ranks; to++)
            expect(value_of(mpi, sums[to]) == 3);
        expect_ok(heddle_mpi_stop(mpi));
        expect(atomic_load_explicit(&contexts_entered, memory_order_relaxed) == direct);
        expect(test_rig_destroy(rig) == 0);
    }
    rig = NULL;
    cuda_support = CUDA_NOT_BUILT;
}

/* More bytes than MPI can count in an int. It takes 5 GiB, so the suite runs it only on request. */
void huge_datum(void)
{
    heddle_mpi *mpi = start("");
    expect(value_of(mpi, filled(mpi, ((size_t)1 << 28) + 12345, 0, 77)) == 77);
    expect_ok(heddle_mpi_stop(mpi));
}
