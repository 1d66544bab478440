/* Long runs, many runs, forks and exits. */
#include "fixture.h"

#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

static long resident_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmRSS:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    ck_assert(status && fclose(status) == 0 && kib > 0);
    return kib;
}

/* A sanitizer holds on to freed memory, and finds leaks by itself. */
static void assert_no_growth(long before, long slack_kib)
{
    if (!SANITIZED)
        ck_assert_int_le(resident_kib(), before + slack_kib);
}

static int open_files(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    ck_assert(folder && closedir(folder) == 0);
    return count;
}

static void cycle(long times)
{
    for (long i = 0; i < times; i++) {
        int64_t home = 0;
        if (heddle_start(&rt, "cpus=2 cuda=0 opencl=0 models=off") ||
            HEDDLE_SUBMIT(rt, &add, heddle_update(scalar(&home)), heddle_int(1)) || heddle_stop(rt) ||
            home != 1)
            ck_abort_msg("cycle %ld: %s", i, heddle_error());
    }
}

START_TEST(starting_and_stopping_leaves_nothing_behind)
{
    cycle(50);
    long before = resident_kib();
    int files = open_files();
    cycle(test_size(300, 100000));
    assert_no_growth(before, 1024);
    ck_assert_int_eq(open_files(), files);
}
END_TEST

static void flood(int shape, heddle_data x, long tasks)
{
    for (long i = 0; i < tasks; i++) {
        if (shape == 0)
            HEDDLE_SUBMIT(rt, &add, heddle_update(x), heddle_int(1));
        if (shape == 1)
            HEDDLE_SUBMIT(rt, &nothing, heddle_read(x));
        if (shape == 2)
            HEDDLE_SUBMIT(rt, &add, heddle_commute(x), heddle_int(1), heddle_label("a label"));
        if (shape == 3)
            HEDDLE_SUBMIT(rt, &add, heddle_reduce(x), heddle_int(1));
        if (shape == 4) {
            heddle_data temporary = scalar(NULL);
            HEDDLE_SUBMIT(rt, &copy, heddle_write(temporary), heddle_read(x));
            heddle_unregister_async(rt, temporary);
        }
    }
}

/* A chain, readers, commuters, contributors and temporaries. bench/overhead measures the cost of each task.
 */
START_TEST(memory_stays_flat_over_many_tasks)
{
    long tasks = test_size(SANITIZED ? 20000 : 400000, 10000000), warm_up = tasks / 10;
    start(test_size(1, 0) ? "cpus=2 window=1000" : "cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    if (_i == 3)
        assert_ok(heddle_begin_reduction(rt, x, HEDDLE_RESTART, &zero, &accumulate));
    flood(_i, x, warm_up);
    long before = resident_kib();
    flood(_i, x, tasks - warm_up);
    /* The window may first fill after the warm-up. The least allocation for each task would still show. */
    assert_no_growth(before, test_size(8192, 32768));
    SUBMIT(&add, heddle_update(x), heddle_int(1));
    ck_assert_int_eq(value_of(x), _i == 1 || _i == 4 ? 1 : tasks + 1);
    stop();
}
END_TEST

/* Work that grew with the number of readers so far would run into the time limit. */
START_TEST(a_datum_can_have_very_many_readers_pending)
{
    long readers = test_size(SANITIZED ? 20000 : 200000, 1000000);
    start("cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    assert_ok(heddle_acquire(rt, heddle_update(x), NULL));
    flood(1, x, readers);
    SUBMIT(&add, heddle_update(x), heddle_int(1));
    assert_ok(heddle_release(rt, x));
    ck_assert_int_eq(value_of(x), 1);
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_RUN, HEDDLE_ALL), readers + 1);
    stop();
}
END_TEST

START_TEST(a_long_chain_is_skipped_without_deep_recursion)
{
    start("cpus=1");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    assert_ok(heddle_acquire(rt, heddle_update(x), NULL));
    SUBMIT(&failing, heddle_update(x));
    for (int i = 0; i < 50000; i++) {
        flood(0, x, 1);
        heddle_prefetch(rt, x, HEDDLE_HOST);
    }
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_FAILED);
    ck_assert_int_eq(home, 0);
}
END_TEST

static int exit_status_of(pid_t child)
{
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

START_TEST(a_forked_child_gets_errors_and_its_parent_goes_on)
{
    start("cpus=2");
    int64_t home = 0;
    heddle_data x = scalar(&home);
    gate held = {0};
    SUBMIT(&gated, heddle_pointer(&held), heddle_update(x));
    pid_t child = fork();
    if (child == 0) {
        bool refused = HEDDLE_SUBMIT(rt, &nothing) == HEDDLE_BAD_CONTEXT && strstr(heddle_error(), "fork") &&
                       heddle_wait(rt) && heddle_acquire(rt, heddle_read(x), NULL) && !scalar(NULL).serial &&
                       heddle_stop(rt);
        _exit(!refused);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
    held.open = true;
    SUBMIT(&add, heddle_update(x), heddle_int(1));
    stop();
    ck_assert_int_eq(home, 1);
}
END_TEST

enum { PENDING = 5000 };
static int64_t count_at_exit;

static void stop_at_exit(void)
{
    if (heddle_stop(rt) || count_at_exit != PENDING)
        _exit(EXIT_FAILURE);
}

START_TEST(a_process_can_exit_with_tasks_pending)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        /* Registered first, so that it runs after any handler of the library. */
        if (_i)
            atexit(stop_at_exit);
        if (heddle_start(&rt, "cpus=3 cuda=0 opencl=0 models=off"))
            _exit(EXIT_FAILURE);
        flood(0, scalar(&count_at_exit), PENDING);
        exit(EXIT_SUCCESS);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
}
END_TEST

static atomic_int bodies_run;

static int run_slowly(heddle_call *call)
{
    (void)call;
    bodies_run++;
    sleep_us(1000);
    return 0;
}

/* It stands for a library's destructor, after which a body that used that library would crash. */
static void expect_no_more_bodies(void)
{
    int before = bodies_run;
    linger();
    _exit(bodies_run == before && before < PENDING ? EXIT_SUCCESS : EXIT_FAILURE);
}

START_TEST(no_body_starts_while_the_process_is_torn_down)
{
    static const heddle_codelet slow = HEDDLE_CODELET(.name = "slow", .cpu = run_slowly);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        atexit(expect_no_more_bodies);
        if (heddle_start(&rt, "cpus=2 cuda=0 opencl=0 models=off"))
            _exit(EXIT_FAILURE);
        heddle_data chain = _i ? scalar(&count_at_exit) : (heddle_data){0};
        for (int i = 0; i < PENDING; i++)
            HEDDLE_SUBMIT(rt, &slow, _i ? heddle_update(chain) : heddle_int(i));
        while (!bodies_run)
            sleep_us(100);
        exit(EXIT_FAILURE);
    }
    ck_assert_int_eq(exit_status_of(child), 0);
}
END_TEST

DEFINE_SUITE("lifetime", ONCE(starting_and_stopping_leaves_nothing_behind),
             TIMES(memory_stays_flat_over_many_tasks, 5), ONCE(a_datum_can_have_very_many_readers_pending),
             ONCE(a_long_chain_is_skipped_without_deep_recursion),
             ONCE(a_forked_child_gets_errors_and_its_parent_goes_on),
             TIMES(a_process_can_exit_with_tasks_pending, 2),
             TIMES(no_body_starts_while_the_process_is_torn_down, 2))
