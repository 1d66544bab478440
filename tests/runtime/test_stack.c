/* The stacks and signal masks of the threads that run bodies, and the memory of the values that they get. */
#include "fixture.h"

#include <dirent.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum chain {
    CALLBACKS,
    GRANTS,
    RELEASES,
    FINISHES,
    SIGNALS,
    PROMPT_TASKS,
    CHILDREN,
    PROMPT_CHILDREN,
    DETACHED,
    CHAINS
};
enum { LINKS = 3000, MOST_GROWTH = 32 << 10 };

static enum chain chain;
static atomic_int links;
static heddle_data datum;
static heddle_task handles[LINKS + 1];

/* Counts a link, and gives its number, from 1. */
static int count_link(void)
{
    static _Thread_local uintptr_t first;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    first = first ? first : here;
    if (here + MOST_GROWTH < first)
        ck_abort_msg("the stack has grown by %zu bytes at link %d", (size_t)(first - here), (int)links);
    return ++links;
}

static int link_body(heddle_call *call);
static const heddle_codelet plain_link = HEDDLE_CODELET(.name = "link", .cpu = link_body);
static const heddle_codelet prompt_link =
    HEDDLE_CODELET(.name = "prompt-link", .cpu = link_body, .flags = HEDDLE_PROMPT);
static const heddle_codelet prompt_nothing =
    HEDDLE_CODELET(.name = "prompt", .cpu = link_body, .flags = HEDDLE_PROMPT, .user = &chain);

static int link_body(heddle_call *call)
{
    if (heddle_codelet_of(call)->user)
        return 0;
    int number = count_link();
    if (chain == FINISHES)
        return heddle_finish(rt, heddle_defer(call), 0);
    if (chain == SIGNALS)
        return heddle_finish(rt, handles[number], 0);
    if (chain == PROMPT_TASKS || number == LINKS)
        return 0;
    return HEDDLE_SUBMIT(rt, heddle_codelet_of(call),
                         chain == DETACHED ? heddle_detached() : (heddle_arg){0});
}

static void submit_next(int status, void *unused)
{
    if (!status && count_link() < LINKS)
        HEDDLE_SUBMIT(rt, &prompt_nothing, heddle_on_end(submit_next, unused));
}

static void release_granted(int status, heddle_view view, void *unused)
{
    (void)view;
    if (!status && count_link() < LINKS && chain == GRANTS)
        heddle_acquire_async(rt, heddle_update(datum), HEDDLE_HOST, release_granted, unused);
    heddle_release(rt, datum);
}

static void queue_link(int number)
{
    if (chain == RELEASES) {
        assert_ok(heddle_acquire_async(rt, heddle_update(datum), HEDDLE_HOST, release_granted, NULL));
    } else if (chain == SIGNALS) {
        handles[number + 1] = new_event();
        SUBMIT(&prompt_link, heddle_after(handles[number]));
    } else {
        SUBMIT(&prompt_link, heddle_update(datum));
    }
}

START_TEST(no_chain_grows_the_stack)
{
    start_either(_i, 2, 0, "");
    int64_t home = 0;
    chain = (enum chain)(_i / 2);
    datum = scalar(&home);
    handles[0] = new_event();
    SUBMIT(&nothing, heddle_update(datum), heddle_after(handles[0]));
    if (chain == CALLBACKS)
        SUBMIT(&nothing, heddle_on_end(submit_next, NULL));
    else if (chain == GRANTS)
        assert_ok(heddle_acquire_async(rt, heddle_update(datum), HEDDLE_HOST, release_granted, NULL));
    else if (chain >= CHILDREN)
        SUBMIT(chain == CHILDREN ? &plain_link : &prompt_link);
    else
        for (int i = 0; i < LINKS; i++)
            queue_link(i);
    assert_ok(heddle_finish(rt, handles[0], 0));
    assert_ok(heddle_wait(rt));
    ck_assert_int_eq(links, LINKS);
    stop();
}
END_TEST

static void use_stack(size_t bytes)
{
    volatile char *room = __builtin_alloca(bytes);
    for (size_t i = bytes; i >= 1024; i -= 1024)
        room[i - 1] = 1;
}

/* (levels, bytes): keeps that many bytes of stack, waits for a child that does likewise, and uses 7 MiB more.
 */
BODY(descend)
{
    int64_t levels = heddle_int_of(call, 0), bytes = heddle_int_of(call, 1);
    volatile char *kept = __builtin_alloca((size_t)bytes);
    kept[0] = 1;
    if (levels)
        HEDDLE_SUBMIT(rt, &descend, heddle_int(levels - 1), heddle_int(bytes));
    int status = heddle_wait(rt);
    if (!levels || status == HEDDLE_NO_MEMORY)
        use_stack(7 << 20);
    return status ? heddle_fail(HEDDLE_FAILED, "%s", heddle_error()) : 0;
}

static void limit_stack(rlim_t bytes)
{
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_STACK, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    ck_assert_int_eq(setrlimit(RLIMIT_STACK, &limit), 0);
}

START_TEST(waits_nest_until_the_stack_is_full_and_are_then_refused)
{
    limit_stack(8 << 20);
    start_either(_i, 1, 0, _i / 2 ? "stack=64MiB" : "");
    SUBMIT(&descend, heddle_int(200), heddle_int(100000));
    if (_i / 2)
        assert_ok(heddle_wait(rt));
    else
        assert_fails(heddle_wait(rt), HEDDLE_FAILED, "the option stack");
    stop();
}
END_TEST

BODY(fill_stack)
{
    use_stack((size_t)heddle_int_of(call, 0));
    return 0;
}

START_TEST(a_body_has_its_stack_whatever_the_limit)
{
    static const heddle_codelet on_lane =
        HEDDLE_CODELET(.name = "on-lane", .cpu = fill_stack_body, .cuda = fill_stack_body);
    limit_stack(_i / 2 % 2 ? RLIM_INFINITY : 1 << 20);
    start_either(_i, 1, 1, _i / 4 ? "stack=20MiB" : "");
    for (int worker = 0; worker < 2; worker++)
        SUBMIT(&on_lane, heddle_int((_i / 4 ? 20 : 8) << 20), heddle_on_worker(worker));
    SUBMIT(&fill_stack, heddle_int(1 << 20));
    stop();
    assert_fails(heddle_start(&rt, "stack=1MiB"), HEDDLE_BAD_OPTION, "stack");
}
END_TEST

static unsigned long long blocked_signals_of(const char *thread)
{
    char path[300], line[256];
    unsigned long long mask = 0;
    snprintf(path, sizeof path, "/proc/self/task/%s/status", thread);
    FILE *status = fopen(path, "r");
    ck_assert_ptr_nonnull(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "SigBlk:", 7) == 0)
            mask = strtoull(line + 7, NULL, 16);
    fclose(status);
    return mask;
}

static bool blocks(const char *thread, int signal)
{
    return blocked_signals_of(thread) >> (signal - 1) & 1;
}

static int check_profilable(heddle_call *call)
{
    sigset_t blocked;
    (void)call;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGPROF) || sigismember(&blocked, SIGVTALRM) ||
           sigismember(&blocked, SIGSEGV);
}

START_TEST(every_thread_leaves_the_programs_signals_alone)
{
    static const heddle_codelet profiled =
        HEDDLE_CODELET(.name = "profiled", .cpu = check_profilable, .cuda = check_profilable);
    char options[300];
    const char *folder = make_folder();
    snprintf(options, sizeof options, "host-memory=1MiB trace=%s/trace", folder);
    start_either(_i, 2, 1, options);
    for (int worker = 0; worker < 3; worker++)
        SUBMIT(&profiled, heddle_on_worker(worker));
    assert_ok(heddle_wait(rt));
    DIR *threads = opendir("/proc/self/task");
    int others = 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        const char *thread = entry->d_name;
        if (*thread == '.')
            continue;
        bool is_other = strtol(thread, NULL, 10) != getpid();
        others += is_other;
        const int asynchronous[] = {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGRTMIN + 1};
        for (size_t i = 0; i < LENGTH(asynchronous); i++)
            ck_assert_int_eq(blocks(thread, asynchronous[i]), is_other);
    }
    closedir(threads);
    ck_assert_int_ge(others, 3);
    stop();
    remove_folder(folder);
}
END_TEST

static int leave_by_jump(void *place)
{
    SUBMIT(&failing);
    longjmp(*(jmp_buf *)place, 1);
}

/* Unlike an exception, a jump cannot be seen. */
START_TEST(a_jump_out_of_a_record_is_refused_at_the_next_wait)
{
    static jmp_buf place;
    static heddle_region *region;
    start("cpus=1");
    if (!setjmp(place))
        heddle_record(rt, &region, leave_by_jump, &place);
    use_stack(1 << 16);
    SUBMIT(&nothing);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_CONTEXT, "being recorded");
    assert_fails(heddle_stop(rt), HEDDLE_BAD_CONTEXT, "being recorded");
}
END_TEST

/* Each value is a type that is aligned to its size, after an odd byte. */
static int check_alignment(heddle_call *call)
{
    size_t count;
    for (int index = 1; heddle_type_of(call, index) == HEDDLE_ARG_BYTES; index++) {
        const char *value = heddle_bytes_of(call, index, &count);
        if ((uintptr_t)value % count || value[count - 1] != 7)
            return heddle_fail(HEDDLE_FAILED, "%zu bytes lie at %p", count, (const void *)value);
    }
    return 0;
}

static int submit_aligned(void *place)
{
    static const heddle_codelet aligned = HEDDLE_CODELET(.name = "aligned", .cpu = check_alignment,
                                                         .cuda = check_alignment, .flags = HEDDLE_CAPTURABLE);
    char bytes[4096];
    memset(bytes, 7, sizeof bytes);
    for (size_t size = 16; size <= sizeof bytes; size *= 2)
        SUBMIT(&aligned, heddle_update(datum), heddle_bytes(bytes, 1), heddle_bytes(bytes, size),
               heddle_label("odd"), heddle_bytes(bytes, 64), *(heddle_arg *)place);
    return 0;
}

START_TEST(bytes_are_aligned_for_any_type_also_when_replayed)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home = 0;
    datum = scalar(&home);
    heddle_arg place = _i ? on_device(0) : on_cpu();
    heddle_region *region;
    submit_aligned(&place);
    assert_ok(heddle_record(rt, &region, submit_aligned, &place));
    for (int i = 0; i < 8; i++) {
        assert_ok(heddle_replay(rt, region, NULL, 0));
        assert_ok(heddle_wait_in_place(rt));
    }
    ck_assert_int_eq(test_count(rig, TEST_GRAPH_LAUNCHES, 0) > 0, _i);
    stop();
}
END_TEST

DEFINE_SUITE("stack", TIMES(no_chain_grows_the_stack, 2 * CHAINS),
             TIMES(waits_nest_until_the_stack_is_full_and_are_then_refused, 4),
             TIMES(a_body_has_its_stack_whatever_the_limit, 8),
             TIMES(every_thread_leaves_the_programs_signals_alone, 2),
             ONCE(a_jump_out_of_a_record_is_refused_at_the_next_wait),
             TIMES(bytes_are_aligned_for_any_type_also_when_replayed, 2))
