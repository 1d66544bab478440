/* The Nth allocation or thread creation fails, for every N; under a sanitizer, for every seventh. */
#include "fixture.h"
#include "scarcity.h"

enum { SIDE = 32, FAN = 12 };

typedef struct tally {
    atomic_int accepted, ended;
    atomic_bool told; /* some call reported an error */
    char message[500];
} tally;
static tally seen;

static void count_end(int status, void *user)
{
    (void)status, (void)user;
    seen.ended++;
}

static void note(int status)
{
    if (status && !atomic_exchange(&seen.told, true))
        snprintf(seen.message, sizeof seen.message, "%s", heddle_error());
}

/* The return value is ignored on purpose: a wait must report a refusal. */
#define TRY(...) (seen.accepted += HEDDLE_SUBMIT(rt, __VA_ARGS__, heddle_on_end(count_end, NULL)) == 0)

static int add_through_children(heddle_call *call)
{
    heddle_data temporary = heddle_matrix(rt, NULL, SIDE, SIDE, 0, 8);
    TRY(&set, heddle_write(temporary), heddle_int(1));
    TRY(&accumulate, heddle_update(heddle_data_of(call, 0)), heddle_read(temporary));
    note(heddle_unregister_async(rt, temporary));
    return heddle_wait(rt);
}

static void release_at_once(int status, heddle_view view, void *data)
{
    (void)view;
    note(status ? status : heddle_release(rt, *(heddle_data *)data));
}

static int create_state(heddle_call *call, void **value)
{
    *value = call;
    return 0;
}

static int use_state(heddle_call *call)
{
    static const heddle_state state = HEDDLE_STATE(.create = create_state);
    return heddle_lane_state(call, &state) ? 0 : HEDDLE_NO_MEMORY;
}

static int submit_increment(void *data)
{
    return HEDDLE_SUBMIT(rt, &add, heddle_parameter(1, heddle_update(*(heddle_data *)data)),
                         heddle_parameter(0, heddle_int(1)));
}

static void add_by_replay(heddle_data *data, int times)
{
    heddle_region *region;
    note(heddle_record(rt, &region, submit_increment, data));
    for (int i = 0; i < times && region; i++)
        note(heddle_replay(rt, region, (heddle_arg[]){heddle_int(1), heddle_update(*data)}, i ? 2 : 0));
}

static int add_through_a_group(heddle_call *call)
{
    heddle_runtime *group;
    int status = heddle_group_open(rt, &group, (int[]){0}, 1);
    if (status)
        return status;
    HEDDLE_SUBMIT(group, &add, heddle_update(heddle_data_of(call, 0)), heddle_int(1), heddle_cores(1, 2));
    TRY(&nothing, heddle_detached());
    return heddle_group_close(group);
}

/* The stop frees the group. */
static void add_after_an_event(heddle_data data)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "grouping", .cpu = add_through_a_group);
    heddle_runtime *group;
    heddle_task event;
    note(heddle_group_open(rt, &group, NULL, 0));
    note(heddle_event(rt, &event));
    HEDDLE_SUBMIT(group ? group : rt, &parent, heddle_update(data), heddle_after(event), heddle_cores(1, 2));
    int status = heddle_acquire_for(rt, heddle_read(data), HEDDLE_HOST, 0, NULL);
    note(status == HEDDLE_TIMED_OUT ? 0 : status ? status : heddle_release(rt, data));
    note(heddle_finish(rt, event, 0));
}

static int grow_and_set(heddle_call *call)
{
    int status = heddle_resize(call, 0, (size_t[]){SIDE, SIDE});
    return status ? status : set.cpu(call);
}

/* Adds 3: by overlapping halves, by every second column, and from data whose size and value come late. */
static void add_through_slices(heddle_data whole, heddle_arg far)
{
    static const heddle_codelet growing = HEDDLE_CODELET(.name = "growing", .cpu = grow_and_set);
    for (size_t i = 0; i < 2; i++) {
        TRY(&add,
            heddle_update(heddle_slice(rt, whole, (size_t[]){i * 8, 0}, (size_t[]){SIDE - 8, SIDE}, NULL)),
            heddle_int(1), i ? far : on_cpu());
        TRY(&add,
            heddle_update(
                heddle_slice(rt, whole, (size_t[]){0, i}, (size_t[]){SIDE, SIDE / 2}, (ptrdiff_t[]){1, 2})),
            heddle_int(1), far);
    }
    TRY(&add, heddle_update(heddle_slice(rt, whole, (size_t[]){8, 0}, (size_t[]){SIDE - 16, SIDE}, NULL)),
        heddle_int(-1), far);
    heddle_data zeros = heddle_matrix(rt, NULL, SIDE, SIDE, 0, 8),
                ones = heddle_register_tensor(
                    rt, HEDDLE_HOST,
                    &(heddle_tensor){.element_size = 8, .dims = 2, .flags = HEDDLE_RESIZABLE});
    note(heddle_set_initialiser(rt, zeros, &zero));
    TRY(&growing, heddle_write(ones), heddle_int(1));
    TRY(&add, heddle_update(heddle_slice(rt, zeros, (size_t[]){1, 1}, (size_t[]){2, 2}, NULL)),
        heddle_int(0));
    TRY(&accumulate, heddle_update(whole), heddle_read(zeros), far);
    TRY(&accumulate, heddle_update(whole), heddle_read(ones), far);
    note(heddle_unregister_async(rt, zeros));
}

/* Leaves 9 + FAN in each element of the home. */
static void use_everything(int64_t *home)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = add_through_children);
    static const heddle_codelet stateful =
        HEDDLE_CODELET(.name = "stateful", .cpu = use_state, .cuda = use_state);
    static const char filler[1000];
    static heddle_data whole;
    heddle_arg far = heddle_on_worker(heddle_worker_count(rt) - 1);
    whole = heddle_matrix(rt, home, SIDE, SIDE, 0, 8);
    note(heddle_name(rt, whole, "whole"));
    note(heddle_partition(rt, whole, SIDE / 2, SIDE / 2, 0));
    for (size_t i = 0; i < 4; i++)
        TRY(&add, heddle_commute(heddle_tile(rt, whole, i % 2, i / 2, 0)), heddle_int(1),
            i % 2 ? far : on_cpu());
    TRY(&parent, heddle_update(whole), heddle_label("a parent"));
    note(heddle_acquire_async(rt, heddle_update(whole), HEDDLE_HOST, release_at_once, &whole));
    for (int i = 0; i < FAN; i++)
        TRY(&nothing, heddle_read(whole), heddle_priority(i));
    note(heddle_begin_reduction(rt, whole, HEDDLE_ACCUMULATE, &zero, &accumulate));
    for (int i = 0; i < FAN; i++)
        TRY(&add, heddle_reduce(whole), heddle_int(1), i % 2 ? far : on_cpu());
    for (int i = 0; i < 8; i++)
        TRY(&zero, heddle_write(heddle_matrix(rt, NULL, SIDE, SIDE, 0, 8)), on_cpu());
    note(heddle_prefetch(rt, whole, heddle_worker_at(rt, heddle_worker_count(rt) - 1)->memory));
    TRY(&add, heddle_update(whole), heddle_int(1), heddle_bytes(filler, sizeof filler), far);
    TRY(&stateful, heddle_scratch(whole), far);
    add_through_slices(whole, far);
    add_by_replay(&whole, 2);
    add_after_an_event(whole);
    heddle_task failed = {0};
    heddle_data spoilt = scalar(NULL);
    note(heddle_wait(rt));
    TRY(&failing, heddle_write(spoilt), heddle_handle(&failed));
    if (heddle_wait_task(rt, failed) == 0 || heddle_wait(rt) == 0)
        abort();
    note(heddle_discard(rt, spoilt));
    note(heddle_unregister(rt, whole));
}

static const struct {
    const char *options;
    int devices;
} setups[] = {{"cpus=2", 0},
              {"cpus=2 policy=eager check=on reproducible=on host-memory=48KiB spill=.", 0},
              {"cpus=1 lanes=2 device-memory=24KiB", 1},
              {"cpus=1 lanes=1 policy=lws", 2}};

static void ignore_warning(const char *message, void *user)
{
    (void)message, (void)user;
}

static bool run_with_fault(int which, long nth, bool lasting)
{
    static int64_t home[SIDE * SIDE];
    memset(home, 0, sizeof home);
    seen = (tally){0};
    int devices = setups[which].devices;
    rig = devices ? test_rig_create((test_config){.devices = devices, .wants_pinned = true}) : NULL;
    heddle_setup setup = HEDDLE_SETUP(.options = setups[which].options, .warn = ignore_warning,
                                      .overrides = rig ? "models=off" : "models=off cuda=0 opencl=0");

    scarcity_begin(nth, lasting);
    int started = rig ? test_rig_start_with(rig, &rt, &setup) : heddle_start_with(&rt, &setup);
    note(started);
    if (started == 0) {
        use_everything(home);
        note(heddle_stop(rt));
    }
    scarcity_report report = scarcity_end();

    ck_assert_msg(started == 0 || (started == HEDDLE_NO_MEMORY && !rt), "N=%ld: %.500s", nth, heddle_error());
    ck_assert_msg(seen.ended == seen.accepted, "N=%ld: %d of %d tasks ended", nth, seen.ended, seen.accepted);
    ck_assert_msg(report.leaks == 0, "N=%ld: %d leaks, one from %p", nth, report.leaks, report.leaked_by);
    ck_assert_msg(report.struck || !seen.told, "it fails by itself: %s", seen.message);
    for (size_t i = 0; i < LENGTH(home) && !seen.told; i++)
        if (home[i] != 9 + FAN)
            ck_abort_msg("N=%ld: no error, but element %zu is %ld", nth, i, (long)home[i]);
    ck_assert_msg(!rig || test_rig_destroy(rig) == 0, "N=%ld: the devices saw a leak or a violation", nth);
    return report.struck;
}

START_TEST(a_failed_request_gives_an_error_and_no_leak_or_hang)
{
    long nth = test_setting("TEST_SEED", 1);
    heddle_fail(0, "%999s", ""); /* a thread keeps its room for long messages, which is no leak */
    while (run_with_fault(_i / 2, nth, _i % 2))
        nth += test_size(SANITIZED ? 7 : 1, 1);
    ck_assert_int_gt(nth, 20);
}
END_TEST

DEFINE_SUITE("no memory", TIMES(a_failed_request_gives_an_error_and_no_leak_or_hang, 2 * LENGTH(setups)))
