/* StarPU-MPI. Each rank runs these tests in one process, in step with the others. */
#include "fixture.h"

#include "base/random.h"

#include <starpu_mpi.h>

#define MPI_INSERT(...) ck_assert_int_eq(starpu_mpi_task_insert(MPI_COMM_WORLD, __VA_ARGS__, 0), 0)

enum { DATA = 6, LONG = 600 }; /* a long datum does not fit an envelope */

static int rank, ranks;

/* Through MPI's profiling interface, these see the library's calls to MPI where it should make none. */
static atomic_bool mpi_is_the_programs;
static _Atomic(MPI_Comm) idle_comm = MPI_COMM_NULL;
static atomic_int probes, intrusions;

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    int error = PMPI_Iprobe(source, tag, comm, flag, status);
    probes++;
    intrusions += mpi_is_the_programs || comm == idle_comm;
    return error;
}

static int64_t everywhere(starpu_data_handle_t handle)
{
    starpu_mpi_get_data_on_all_nodes_detached(MPI_COMM_WORLD, handle);
    return first_of(handle);
}

static starpu_data_handle_t owned(int number, int owner, uint32_t length)
{
    starpu_data_handle_t handle = integers(number % 2, NULL, length, 1, length);
    starpu_mpi_data_register(handle, number + (1LL << 40), owner);
    starpu_data_set_reduction_methods(handle, &combine, &zero);
    MPI_INSERT(&set, STARPU_W, handle, VALUE(int, number));
    return handle;
}

START_TEST(random_programs_match_the_sequential_result)
{
    static const int modes[] = {STARPU_W, STARPU_RW, STARPU_RW, STARPU_REDUX, STARPU_MPI_REDUX};
    starpu_data_handle_t data[DATA];
    uint64_t expected[DATA], state = (uint64_t)_i;
    starpu_mpi_cache_set(_i % 2);
    for (int i = 0; i < DATA; i++)
        data[i] = owned((int)(expected[i] = (uint64_t)i), i % ranks, i < 2 ? LONG : 1);
    for (int step = 0; step < 100; step++) {
        uint64_t draw = hd_random(&state), x = draw % DATA, y = (x + 1 + (draw >> 8) % (DATA - 1)) % DATA;
        int mode = modes[(draw >> 16) % 5], where = (int)((draw >> 24) % (unsigned)ranks),
            sort = (int)((draw >> 32) % 16);
        uint64_t factor = mode == STARPU_W ? 0 : mode == STARPU_RW ? 3 : 1;
        if (sort == 0) {
            starpu_mpi_data_migrate(MPI_COMM_WORLD, data[x], where);
        } else if (sort == 1) {
            starpu_mpi_cache_flush(MPI_COMM_WORLD, data[x]);
        } else {
            MPI_INSERT(!factor       ? &set
                       : factor == 1 ? &add
                                     : &mix,
                       mode, data[x], STARPU_R, data[y], VALUE(int, step), STARPU_EXECUTE_ON_NODE,
                       sort % 2 ? where : -1);
            expected[x] = factor * expected[x] + (uint64_t)step + expected[y] * (y < 2 ? LONG : 1);
        }
    }
    for (int i = 0; i < DATA; i++) {
        ck_assert_uint_eq((uint64_t)everywhere(data[i]), expected[i]);
        starpu_data_unregister(data[i]);
    }
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
}
END_TEST

START_TEST(a_value_is_sent_once_until_it_changes)
{
    size_t before[8], after[8];
    starpu_mpi_cache_set(1);
    starpu_mpi_comm_stats_enable();
    starpu_data_handle_t x = owned(1, 0, 1), y = owned(2, 1, 1);
    starpu_mpi_comm_stats_retrieve(before);
    for (int i = 0; i < 6; i++) {
        if (i == 3)
            MPI_INSERT(&add, STARPU_RW, x, VALUE(int, 1));
        MPI_INSERT(&add, STARPU_RW, y, STARPU_R, x);
    }
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
    starpu_mpi_comm_stats_retrieve(after);
    ck_assert_uint_eq(after[1] - before[1], rank ? 0 : 2 * sizeof(int64_t));
    ck_assert_int_eq(everywhere(y), 2 + 3 * 1 + 3 * 2);
    starpu_data_unregister(x);
    starpu_data_unregister(y);
}
END_TEST

START_TEST(transfers_match_by_tag_in_any_order)
{
    int64_t sent[] = {rank, 10 + rank}, got[] = {-1, -1};
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    starpu_data_handle_t out[2], in[2];
    atomic_int callbacks = 0;
    MPI_Status status;
    for (int i = 0; i < 2; i++) {
        in[i] = integers(false, &got[i], 1, 1, 1);
        starpu_mpi_isend_detached(out[i] = integers(false, &sent[i], 1, 1, 1), next, i, MPI_COMM_WORLD, count,
                                  &callbacks);
    }
    starpu_mpi_recv(in[1], MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status);
    starpu_mpi_irecv_detached_unlock_tag(in[0], previous, 0, MPI_COMM_WORLD, 77);
    starpu_tag_wait(77);
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
    starpu_mpi_barrier(MPI_COMM_WORLD);
    ck_assert(status.MPI_SOURCE == previous && callbacks == 2 && got[0] == previous &&
              got[1] == 10 + previous);
    for (int i = 0; i < 2; i++) {
        starpu_data_unregister(in[i]);
        starpu_data_unregister(out[i]);
    }
}
END_TEST

static int type_of_tile(starpu_data_handle_t handle, MPI_Datatype *type)
{
    tile t = tile_of(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM));
    MPI_Type_vector((int)t.cols, (int)t.rows, (int)t.ld, MPI_INT64_T, type);
    return MPI_Type_commit(type);
}

static void free_type(MPI_Datatype *type)
{
    MPI_Type_free(type);
}

/* The rounds have a matrix, a user's interface, and that with a datatype. In each, the first value has to be
 * kept until its receive is posted, and the second is awaited. */
START_TEST(large_values_keep_each_sides_padding_whether_early_or_late)
{
    enum { COLS = 3 };
    static int64_t homes[2][COLS][LONG + 2];
    uint32_t ld = LONG + 2, length = LONG - 1;
    starpu_data_handle_t data[2];
    starpu_mpi_req request;
    for (int i = 0; i < 2; i++) {
        int64_t *home = homes[i][0];
        for (uint32_t k = 0; k < COLS * ld; k++)
            home[k] = rank % 2 ? -1 : i + 2 * (int64_t)k;
        data[i] = integers(_i, home, length, COLS, rank % 2 ? ld : LONG);
    }
    if (_i == 2)
        starpu_mpi_datatype_register(data[0], type_of_tile, free_type);
    if (rank % 2)
        starpu_mpi_irecv(data[1], &request, rank - 1, 1, MPI_COMM_WORLD);
    starpu_mpi_barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 2 && rank % 2 == 0; i++)
        starpu_mpi_send(data[i], rank + 1, i, MPI_COMM_WORLD);
    if (rank % 2) {
        starpu_mpi_wait(&request, NULL);
        starpu_mpi_recv(data[0], rank - 1, 0, MPI_COMM_WORLD, NULL);
    }
    starpu_mpi_datatype_unregister(data[0]);
    int wrong = 0;
    for (int i = 0; i < 2; i++) {
        starpu_data_unregister(data[i]);
        for (uint32_t k = 0; k < COLS * ld && rank % 2; k++)
            wrong += homes[i][k / ld][k % ld] !=
                     (k % ld < length ? i + 2 * (int64_t)(k / ld * LONG + k % ld) : -1);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(hundreds_of_transfers_may_be_under_way)
{
    enum { COUNT = 300 };
    starpu_data_handle_t data[COUNT];
    for (int i = 0; i < COUNT; i++)
        data[i] = owned(i, i % 2, LONG);
    for (int i = 0; i < COUNT; i++)
        starpu_mpi_get_data_on_all_nodes_detached(MPI_COMM_WORLD, data[i]);
    int wrong = 0;
    for (int i = COUNT; i--;)
        wrong += first_of(data[i]) != i;
    for (int i = 0; i < COUNT; i++)
        starpu_data_unregister(data[i]);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

static void use_mpi_alone(void)
{
    mpi_is_the_programs = true;
    MPI_Barrier(MPI_COMM_WORLD);
    mpi_is_the_programs = false;
}

START_TEST(mpi_is_the_programs_once_it_has_seen_its_last_transfer_end)
{
    for (int i = 0; i < 8; i++) {
        starpu_data_handle_t x = owned(i, 0, i < 4 ? 1 : LONG);
        starpu_mpi_get_data_on_node(MPI_COMM_WORLD, x, 1);
        use_mpi_alone();
        starpu_mpi_get_data_on_node_detached(MPI_COMM_WORLD, x, 2, NULL, NULL);
        starpu_data_unregister(x);
        use_mpi_alone();
    }
    ck_assert(probes && !intrusions);
}
END_TEST

/* So the program may free it, though a receive on another is pending. */
START_TEST(a_communicator_with_no_transfer_is_left_alone)
{
    int64_t sent = rank, got = -1;
    starpu_data_handle_t out = integers(false, &sent, 1, 1, 1), in = integers(false, &got, 1, 1, 1);
    starpu_mpi_req request;
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    starpu_mpi_irecv(in, &request, rank, 4, MPI_COMM_WORLD);
    starpu_mpi_barrier(other);
    idle_comm = other;
    starpu_mpi_send(out, rank, 4, MPI_COMM_WORLD);
    starpu_mpi_wait(&request, NULL);
    idle_comm = MPI_COMM_NULL;
    MPI_Comm_free(&other);
    starpu_data_unregister(in);
    starpu_data_unregister(out);
    ck_assert(got == rank && !intrusions);
}
END_TEST

START_TEST(a_synchronous_send_ends_only_once_it_is_received)
{
    int64_t sent = rank, got = -1;
    int is_over;
    starpu_data_handle_t out = integers(false, &sent, 1, 1, 1), in = integers(false, &got, 1, 1, 1);
    starpu_mpi_req request;
    starpu_mpi_issend(out, &request, (rank + 1) % ranks, 3, MPI_COMM_WORLD);
    starpu_mpi_barrier(MPI_COMM_WORLD);
    starpu_mpi_test(&request, &is_over, NULL);
    starpu_mpi_barrier(MPI_COMM_WORLD);
    starpu_mpi_recv(in, (rank + ranks - 1) % ranks, 3, MPI_COMM_WORLD, NULL);
    starpu_mpi_wait(&request, NULL);
    starpu_data_unregister(in);
    starpu_data_unregister(out);
    ck_assert(!is_over && got == (rank + ranks - 1) % ranks);
}
END_TEST

START_TEST(a_program_may_submit_between_the_exchanges)
{
    struct starpu_data_descr buffers[2];
    struct starpu_mpi_task_exchange_params params;
    starpu_data_handle_t x = owned(3, 1, 1), y = owned(4, 2, 1);
    struct starpu_task *task = starpu_task_build(&mix, STARPU_RW, x, STARPU_R, y, 0);
    starpu_mpi_task_exchange_data_before_execution(MPI_COMM_WORLD, task, buffers, &params);
    ck_assert_int_eq(params.do_execute, rank == 1);
    if (params.do_execute)
        ck_assert_int_eq(starpu_task_submit(task), 0);
    else
        starpu_task_destroy(task);
    starpu_mpi_task_exchange_data_after_execution(MPI_COMM_WORLD, buffers, 2, params);
    ck_assert_int_eq(everywhere(x), 3 * 3 + 4);
    starpu_data_unregister(x);
    starpu_data_unregister(y);
}
END_TEST

START_TEST(a_root_scatters_and_gathers)
{
    int64_t homes[DATA] = {0, 1, 2, 3, 4, 5};
    starpu_data_handle_t data[DATA];
    for (int i = 0; i < DATA; i++) {
        data[i] = rank && i % ranks != rank ? NULL : integers(false, rank ? NULL : &homes[i], 1, 1, 1);
        if (data[i])
            starpu_mpi_data_register(data[i], i, i % ranks);
    }
    starpu_mpi_scatter_detached(data, DATA, 0, MPI_COMM_WORLD, NULL, NULL, NULL, NULL);
    for (int i = 0; i < DATA; i++)
        MPI_INSERT(&mix, STARPU_RW, data[i], VALUE(int, 1));
    starpu_mpi_gather_detached(data, DATA, 0, MPI_COMM_WORLD, NULL, NULL, NULL, NULL);
    for (int64_t i = 0; i < DATA; i++) {
        if (data[i])
            starpu_data_unregister(data[i]);
        ck_assert_int_eq(homes[i], rank ? i : 3 * i + 1);
    }
}
END_TEST

static void start_ranks(void)
{
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    starpu_conf_noworker(&conf);
    conf.ncpus = 1;
    STARPU_ASSERT(!starpu_mpi_init_conf(NULL, NULL, 0, MPI_COMM_WORLD, &conf));
    rank = starpu_mpi_world_rank();
    ranks = starpu_mpi_world_size();
}

/* Rank 1 is still in its first session, waiting for the second value, when the first arrives. */
START_TEST(a_value_that_comes_before_a_restart_is_received_after_it)
{
    int64_t value = rank ? 0 : 5;
    starpu_data_handle_t x = integers(false, &value, 1, 1, 1);
    for (int tag = 8; tag <= 9 && rank == 0; tag++)
        starpu_mpi_send(x, 1, tag, MPI_COMM_WORLD);
    if (rank == 1)
        starpu_mpi_recv(x, 0, 9, MPI_COMM_WORLD, NULL);
    starpu_data_unregister(x);
    starpu_mpi_shutdown();
    start_ranks();
    x = integers(false, NULL, 1, 1, 1);
    if (rank == 1) {
        starpu_mpi_recv(x, 0, 8, MPI_COMM_WORLD, NULL);
        ck_assert_int_eq(first_of(x), 5);
    }
    starpu_data_unregister(x);
}
END_TEST

START_TEST(all_ranks_stop)
{
    ck_assert_int_eq(starpu_mpi_shutdown(), 0);
    ck_assert(!starpu_is_initialized() && !live_tiles);
    MPI_Finalize();
}
END_TEST

Suite *make_suite(void)
{
    const suite_entry tests[] = {TIMES(random_programs_match_the_sequential_result, 4),
                                 ONCE(a_value_is_sent_once_until_it_changes),
                                 ONCE(transfers_match_by_tag_in_any_order),
                                 TIMES(large_values_keep_each_sides_padding_whether_early_or_late, 3),
                                 ONCE(hundreds_of_transfers_may_be_under_way),
                                 ONCE(mpi_is_the_programs_once_it_has_seen_its_last_transfer_end),
                                 ONCE(a_communicator_with_no_transfer_is_left_alone),
                                 ONCE(a_synchronous_send_ends_only_once_it_is_received),
                                 ONCE(a_program_may_submit_between_the_exchanges),
                                 ONCE(a_root_scatters_and_gathers),
                                 ONCE(a_value_that_comes_before_a_restart_is_received_after_it),
                                 ONCE(all_ranks_stop)};
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    start_ranks();
    return suite_of("starpu-ranks", tests, sizeof tests / sizeof *tests);
}
