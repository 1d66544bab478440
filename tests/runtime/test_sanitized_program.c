/* A program that is built with ThreadSanitizer, against the shared library, which is not. */
#include "suite.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

static heddle_runtime *rt;
static atomic_int reports;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's own hooks
const char *__tsan_default_options(void);
void __tsan_on_report(void *report);

const char *__tsan_default_options(void)
{
    return "exitcode=0";
}

__attribute__((no_sanitize("thread"))) void __tsan_on_report(void *report)
{
    (void)report;
    reports++;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static int add_one(heddle_call *call)
{
    heddle_view view = heddle_view_of(call, 0);
    for (size_t i = 0; i < view.rows; i++)
        ((long *)view.ptr)[i]++;
    return 0;
}

static int clear(heddle_call *call)
{
    *(long *)heddle_view_of(call, 0).ptr = 0;
    return 0;
}

static int merge(heddle_call *call)
{
    *(long *)heddle_view_of(call, 0).ptr += *(long *)heddle_view_of(call, 1).ptr;
    return 0;
}

/* (counter, ...): it is plain memory, which only the order of tasks guards. */
static int count(heddle_call *call)
{
    ++*(long *)heddle_pointer_of(call, 0);
    return 0;
}

#define EVERYWHERE(which)                         \
    static const heddle_codelet which##_codelet = \
        HEDDLE_CODELET(.name = #which, .cpu = (which), .cuda = (which))
EVERYWHERE(add_one);
EVERYWHERE(clear);
EVERYWHERE(merge);
EVERYWHERE(count);

static void count_at_end(int status, void *counter)
{
    *(long *)counter += status == 0;
}

/* (counter, data) */
static int delegate(heddle_call *call)
{
    long *counter = heddle_pointer_of(call, 0), own[8] = {0};
    for (size_t i = 0; i < 8; i++)
        HEDDLE_SUBMIT(rt, &count_codelet, heddle_pointer(&own[i]), heddle_cores(1, 2));
    HEDDLE_SUBMIT(rt, &add_one_codelet, heddle_update(heddle_data_of(call, 1)));
    int status = heddle_wait(rt);
    for (size_t i = 0; i < 8; i++)
        *counter += own[i];
    return status;
}

static void *work(void *in)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = delegate);
    long array[4] = {0}, total = 0, counter = 0;
    heddle_data x = heddle_vector(in, array, 4, sizeof *array),
                sum = heddle_vector(in, &total, 1, sizeof total);
    heddle_partition(in, x, 1, 0, 0);
    heddle_begin_reduction(in, sum, HEDDLE_ACCUMULATE, &clear_codelet, &merge_codelet);
    for (int round = 0; round < 10; round++) {
        heddle_task event, last;
        heddle_event(in, &event);
        HEDDLE_SUBMIT(in, &count_codelet, heddle_pointer(&counter), heddle_update(x), heddle_after(event));
        for (size_t i = 0; i < 8; i++) {
            heddle_arg place = i % 2 ? heddle_on_worker(round % heddle_worker_count(in)) : (heddle_arg){0};
            HEDDLE_SUBMIT(in, &add_one_codelet, heddle_commute(heddle_tile(in, x, i % 4, 0, 0)), place);
            HEDDLE_SUBMIT(in, &add_one_codelet, heddle_reduce(sum), place);
        }
        HEDDLE_SUBMIT(in, &parent, heddle_pointer(&counter), heddle_update(x),
                      heddle_on_end(count_at_end, &counter), heddle_handle(&last));
        counter++;
        heddle_finish(in, event, 0);
        heddle_wait_task(in, last);
        counter++;
        heddle_wait(in);
        array[0]++;
    }
    return heddle_unregister(in, x) || heddle_unregister(in, sum) || array[0] != 40 || total != 80 ||
                   counter != 120
               ? in
               : NULL;
}

START_TEST(a_program_without_races_gets_no_report)
{
    static const char *const policies[] = {"auto", "lws", "eager", "heft"};
    char options[128];
    snprintf(options, sizeof options, "models=off policy=%s %s", policies[_i / 2],
             _i % 2 ? "bodies=on simulate=cpu=2,gpu=2" : "cpus=3 cuda=0 opencl=0");
    assert_ok(heddle_start(&rt, options));
    heddle_runtime *group;
    pthread_t other;
    void *wrong;
    assert_ok(heddle_group_open(rt, &group, NULL, 0));
    ck_assert_int_eq(pthread_create(&other, NULL, work, group), 0);
    ck_assert_ptr_null(work(rt));
    pthread_join(other, &wrong);
    ck_assert_ptr_null(wrong);
    assert_ok(heddle_stop(rt));
    ck_assert_int_eq(reports, 0);
}
END_TEST

/* Relaxed atomics order nothing. */
static int count_with_another(heddle_call *call)
{
    static atomic_int steps;
    int first = atomic_fetch_add_explicit(&steps, 1, memory_order_relaxed) == 0;
    while (atomic_load_explicit(&steps, memory_order_relaxed) < (first ? 2 : 3))
        sched_yield();
    count(call);
    atomic_fetch_add_explicit(&steps, 1, memory_order_relaxed);
    return 0;
}

START_TEST(a_race_between_unordered_tasks_is_still_reported)
{
    static const heddle_codelet racer = HEDDLE_CODELET(.name = "racer", .cpu = count_with_another);
    static long counter;
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    assert_ok(heddle_start(&rt, "cpus=2 cuda=0 opencl=0 models=off"));
    for (int worker = 0; worker < 2; worker++)
        assert_ok(HEDDLE_SUBMIT(rt, &racer, heddle_pointer(&counter), heddle_on_worker(worker)));
    assert_ok(heddle_stop(rt));
    ck_assert_int_gt(reports, 0);
}
END_TEST

DEFINE_SUITE("sanitized program", TIMES(a_program_without_races_gets_no_report, 8),
             ONCE(a_race_between_unordered_tasks_is_still_reported))
