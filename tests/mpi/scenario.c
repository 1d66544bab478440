#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int rank, ranks;
char context[256];

void broken(const char *file, int line, const char *what)
{
    fprintf(stderr, "rank %d of %d: %s:%d: not so: %s\n  in: %s\n  last error: %s\n", rank, ranks, file, line,
            what, context, heddle_error());
    _Exit(EXIT_FAILURE);
}

static void warn_with_context(const char *message, void *user)
{
    (void)user;
    fprintf(stderr, "rank %d, in %s: %s\n", rank, context, message);
}

heddle_mpi *start(const char *options)
{
    char all[256];
    snprintf(all, sizeof all, "cpus=1 models=off bind=off %s %s", rig ? "" : "cuda=0 opencl=0", options);
    heddle_mpi *mpi;
    const heddle_setup setup = HEDDLE_SETUP(.options = all, .warn = warn_with_context);
    expect_ok(heddle_mpi_start(&mpi, MPI_COMM_WORLD, &setup));
    return mpi;
}

uint64_t total(uint64_t mine)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return mine;
}

void sleep_ms(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

static void change_all(heddle_call *call, bool keep, int64_t amount)
{
    heddle_view x = heddle_view_of(call, 0);
    for (int64_t *element = x.ptr; element < (int64_t *)x.ptr + x.rows; element++)
        *element = (keep ? *element : 0) + amount;
}

static int set_cpu(heddle_call *call)
{
    change_all(call, false, heddle_int_of(call, 1));
    return 0;
}

static int add_cpu(heddle_call *call)
{
    change_all(call, true, *(const int64_t *)heddle_view_of(call, 1).ptr);
    return 0;
}

static int increase_cpu(heddle_call *call)
{
    change_all(call, true, heddle_int_of(call, 1));
    return 0;
}

static int zero_cpu(heddle_call *call)
{
    change_all(call, false, 0);
    return 0;
}

static int fail_cpu(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_FAILED, "on purpose");
}

const heddle_codelet set = HEDDLE_CODELET(.name = "set", .cpu = set_cpu);
const heddle_codelet add = HEDDLE_CODELET(.name = "add", .cpu = add_cpu);
const heddle_codelet increase = HEDDLE_CODELET(.name = "increase", .cpu = increase_cpu);
const heddle_codelet zero = HEDDLE_CODELET(.name = "zero", .cpu = zero_cpu);
const heddle_codelet fails = HEDDLE_CODELET(.name = "fails", .cpu = fail_cpu);

heddle_data filled(heddle_mpi *mpi, size_t length, int owner, int64_t value)
{
    heddle_data data = heddle_vector(heddle_mpi_runtime(mpi), NULL, length, sizeof(int64_t));
    static uint64_t next_id;
    expect_ok(heddle_mpi_own(mpi, data, owner, next_id++));
    expect_ok(HEDDLE_MPI_SUBMIT(mpi, &set, heddle_write(data), heddle_int(value)));
    return data;
}

int64_t value_of(heddle_mpi *mpi, heddle_data data)
{
    heddle_view view;
    expect_ok(heddle_mpi_gather(mpi, &data, 1, HEDDLE_MPI_ALL));
    expect_ok(heddle_acquire(heddle_mpi_runtime(mpi), heddle_read(data), &view));
    const int64_t *elements = view.ptr, value = elements[0];
    for (size_t i = 0; i < view.rows; i++)
        expect(elements[i] == value);
    expect_ok(heddle_release(heddle_mpi_runtime(mpi), data));
    return value;
}

/* MPI_Finalize() unloads the modules that its own leaks would be known by, so the check comes before it. */
void __lsan_do_leak_check(void) __attribute__((weak));
static void check_for_leaks(void)
{
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
}

/* The next three take the place of the program's own MPI_Init_thread(). */

static void never_initialised(void)
{
    for (int again = 0; again < 2; again++) {
        heddle_mpi *mpi = start("");
        heddle_data x = filled(mpi, SMALL, heddle_mpi_describe(mpi).ranks - 1, 7);
        expect(value_of(mpi, x) == 7);
        expect_ok(heddle_mpi_stop(mpi));
    }
}

/* The other ranks are left waiting in a start, until the launcher ends them. */
static void one_exits(void)
{
    heddle_mpi *mpi = start("");
    bool gives_up = heddle_mpi_describe(mpi).rank == 0;
    expect_ok(heddle_mpi_stop(mpi));
    if (gives_up)
        exit(3);
    start("");
}

static void low_thread_level(void)
{
    int level;
    heddle_mpi *mpi;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    expect(level < MPI_THREAD_MULTIPLE);
    expect_error(heddle_mpi_start(&mpi, MPI_COMM_WORLD, NULL), HEDDLE_UNSUPPORTED, "MPI_THREAD_MULTIPLE");
    expect(!mpi);
    check_for_leaks();
    MPI_Finalize();
    expect_error(heddle_mpi_start(&mpi, MPI_COMM_WORLD, NULL), HEDDLE_UNSUPPORTED, "finalised");
}

static void run_named(const char *name)
{
#define RUN_IF_NAMED(scenario)      \
    if (!strcmp(name, #scenario)) { \
        scenario();                 \
        return;                     \
    }
    SCENARIOS(RUN_IF_NAMED)
    broken(__FILE__, __LINE__, "there is a scenario of that name");
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "never_initialised")) {
        never_initialised();
        check_for_leaks();
    } else if (argc == 2 && !strcmp(argv[1], "one_exits")) {
        one_exits();
    } else if (argc == 2 && !strcmp(argv[1], "low_thread_level")) {
        low_thread_level();
    } else {
        int level;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        for (int i = 1; i < argc; i++) {
            snprintf(context, sizeof context, "%s", argv[i]);
            run_named(argv[i]);
        }
        check_for_leaks();
        MPI_Finalize();
    }
    return EXIT_SUCCESS;
}
