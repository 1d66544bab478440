/* What the recorder writes is what the reader reads, whole, cut off or damaged. */
#include "base/random.h"
#include "formats/reader.h"
#include "run_heddle.h"
#include "story.h"

#include <heddle/trace.h>

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct tally {
    int status;
    bool cut;
    size_t events[TRACE_STOOD_BY + 1], all;
} tally;

static tally read_all(const char *path)
{
    trace_reader *reader;
    tally seen = {.status = trace_open(&reader, path)};
    if (seen.status)
        return seen;
    for (trace_event event; trace_next(reader, &event); seen.all++)
        seen.events[event.type]++;
    seen.status = trace_status(reader);
    seen.cut = trace_was_cut(reader);
    trace_close(reader);
    return seen;
}

static void enter_scratch_folder(void)
{
    ck_assert_int_eq(chdir(scratch_folder()), 0);
}

static size_t load(const char *path, uint8_t *bytes, size_t room)
{
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    size_t count = fread(bytes, 1, room, file);
    fclose(file);
    ck_assert_uint_lt(count, room);
    return count;
}

static tally read_bytes(const uint8_t *bytes, size_t count)
{
    FILE *file = fopen("changed", "wb");
    ck_assert(file && fwrite(bytes, 1, count, file) == count && !fclose(file));
    return read_all("changed");
}

static void check_third_task(const trace_task *task)
{
    static const double stages[STAGES] = {0, 3, 3.5, 3.75, 4, 4.75, 5, 8, 8};
    for (int stage = 0; stage < STAGES; stage++)
        ck_assert_double_eq(task->at[stage], stages[stage]);
    ck_assert_str_eq(task->codelet, "right");
    ck_assert_str_eq(task->label, HOSTILE_LABEL);
    ck_assert(task->index == 2 && task->priority == -2 && task->flops == 6e9 && !task->internal);
    ck_assert(task->worker == 2 && task->lane == 1 && task->queue == 2 && task->batch == 1 && task->early);
    ck_assert(task->key == -1.5 && task->deciding == 0.5 && task->predicted == 3);
    ck_assert(task->edge_count == 2 && task->edges[0].predecessor == 1 && task->edges[0].bytes == 1024);
    ck_assert(task->access_count == 2 && task->accesses[1].datum == 8 && task->accesses[1].bytes == 2048);
    ck_assert(task->accesses[0].reads && !task->accesses[0].writes && task->accesses[1].writes);
}

/* Once as it is written today, and once as the first release wrote it. */
START_TEST(the_story_reads_back)
{
    story_write("story");
    const char *path = _i ? SAMPLES "/story-v1.trace" : "story";
    trace_reader *reader;
    assert_ok(trace_open(&reader, path));
    const trace_machine *machine = trace_machine_of(reader);
    ck_assert(machine->simulated && machine->worker_count == 3 && machine->memory_count == 2);
    ck_assert_str_eq(machine->policy, "story");
    ck_assert_str_eq(machine->workers[2].identity, "a card");
    ck_assert(machine->workers[2].kind == HEDDLE_CUDA && machine->workers[2].flops == 1e13);
    ck_assert(machine->memories[0].capacity == UINT64_MAX && machine->memories[1].capacity == 4096);
    for (trace_event event; trace_next(reader, &event);) {
        const trace_data_event *data = &event.data;
        if (event.type == TRACE_ENDED && event.task->serial == 3)
            check_third_task(event.task);
        if (event.type == TRACE_COPIED && data->datum == 7)
            ck_assert(data->to == 1 && data->demanded && data->start == 4 && data->end == 4.75);
        if (event.type == TRACE_EVICTED)
            ck_assert(data->datum == 9 && data->from == 1 && data->bytes == 4096 && data->start == 3.75);
        if (event.type == TRACE_NAMED)
            ck_assert_str_eq(data->name, "A<1>");
    }
    trace_close(reader);
    tally seen = read_all(path);
    ck_assert(!seen.status && !seen.cut && seen.events[TRACE_ENDED] == 6 && seen.all == 18);
}
END_TEST

/* Each task's fields follow from its serial, so the reader can check them. */
enum { TASKS_A_THREAD = 20000, THREADS = 4 };

typedef struct writer {
    hd_trace *trace;
    pthread_mutex_t *submission_lock;
    uint64_t *serials;
    int stream;
} writer;

static void codelet_of(uint64_t serial, char name[static 128])
{
    /* More names than slots, and some too long to be cached. */
    snprintf(name, 128, "%0*d", serial % 7 ? 1 : 100, (int)(hd_mix(serial) % 600));
}

static void *write_tasks(void *argument)
{
    writer *w = argument;
    for (int i = 0; i < TASKS_A_THREAD; i++) {
        pthread_mutex_lock(w->submission_lock);
        uint64_t serial = *w->serials += 1 + (uint64_t)i % 3;
        char name[128];
        codelet_of(serial, name);
        hd_trace_submitted(w->trace, &(hd_trace_submission){.task = serial, .codelet = name});
        for (uint64_t e = 0; e < serial % 5; e++)
            hd_trace_edge(w->trace, serial / (e + 2), hd_mix(serial + e));
        pthread_mutex_unlock(w->submission_lock);
        double start = (double)(hd_mix(serial) % 1000000) / 1024;
        hd_trace_ran(
            w->trace, w->stream,
            &(hd_trace_run){.task = serial, .key = 1 / (double)serial, .start = start, .end = start + 1});
    }
    return NULL;
}

static bool follows_from_serial(const trace_task *task)
{
    char name[128];
    codelet_of(task->serial, name);
    bool right = !strcmp(task->codelet, name) && task->edge_count == task->serial % 5 &&
                 task->key == 1 / (double)task->serial &&
                 fabs(task->at[STAGE_START] - (double)(hd_mix(task->serial) % 1000000) / 1024) < 1e-9;
    for (size_t e = 0; right && e < task->edge_count; e++)
        right = task->edges[e].predecessor == task->serial / (e + 2) &&
                task->edges[e].bytes == hd_mix(task->serial + e);
    return right;
}

START_TEST(threads_record_at_once)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint64_t serials = 0;
    hd_trace *trace = story_open("threads", false);
    writer writers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        writers[i] = (writer){trace, &lock, &serials, i < 2 ? i : HD_TRACE_ANY};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, write_tasks, &writers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_ok(hd_trace_close(trace));

    trace_reader *reader;
    assert_ok(trace_open(&reader, "threads"));
    long right = 0;
    for (trace_event event; trace_next(reader, &event);)
        right += event.type == TRACE_ENDED && follows_from_serial(event.task);
    assert_ok(trace_status(reader));
    ck_assert_int_eq(right, (long)THREADS * TASKS_A_THREAD);
    trace_close(reader);
}
END_TEST

START_TEST(a_cut_at_any_byte_keeps_the_whole_records)
{
    uint8_t bytes[4096];
    size_t size = load(SAMPLES "/story-v1.trace", bytes, sizeof bytes), before = 0;
    bool opened = false;
    for (size_t length = 0; length < size; length++) {
        tally seen = read_bytes(bytes, length);
        if (seen.status) {
            ck_assert_msg(!opened, "at %zu: %s", length, heddle_error());
            assert_mentions(heddle_error(), length < 9 ? "'changed' is" : "cut off");
            continue;
        }
        opened = true;
        ck_assert(seen.cut && seen.all >= before && seen.all <= before + 1);
        before = seen.all;
    }
    ck_assert_uint_eq(before, 18);
}
END_TEST

START_TEST(damage_is_named)
{
    uint8_t bytes[4096];
    size_t size = load(SAMPLES "/story-v1.trace", bytes, sizeof bytes);
    bytes[size - 1] = 0x7f;
    assert_fails(read_bytes(bytes, size).status, HEDDLE_IO_ERROR, "is damaged before byte");
    bytes[size - 1] = HEDDLE_TRACE_END;
    assert_fails(read_bytes(bytes, size + 1).status, HEDDLE_IO_ERROR, "follows the end");
    bytes[sizeof HEDDLE_TRACE_MAGIC - 1] = 9;
    assert_fails(read_bytes(bytes, size).status, HEDDLE_IO_ERROR, "format version 9");
    bytes[1] = 'h';
    assert_fails(read_bytes(bytes, size).status, HEDDLE_IO_ERROR, "not a Heddle trace");
    assert_fails(read_all("absent").status, HEDDLE_IO_ERROR, "No such file");
    assert_fails(read_all(".").status, HEDDLE_IO_ERROR, "directory");
}
END_TEST

START_TEST(odd_text_and_times_are_tamed)
{
    char longest[2 * HEDDLE_TRACE_MAX_TEXT] = "a\xff\xed\xa0\x80";
    memset(longest + 5, 'x', sizeof longest - 6);
    hd_trace *trace = story_open("odd", true);
    hd_trace_submitted(trace, &(hd_trace_submission){.task = UINT64_MAX, .label = longest, .time = NAN});
    hd_trace_ran(trace, 0,
                 &(hd_trace_run){.task = UINT64_MAX, .ready = 5, .taken = 9, .start = 4, .end = INFINITY});
    assert_ok(hd_trace_close(trace));

    trace_reader *reader;
    trace_event event;
    assert_ok(trace_open(&reader, "odd"));
    ck_assert(trace_next(reader, &event) && trace_next(reader, &event));
    ck_assert_str_eq(event.task->codelet, "unnamed");
    ck_assert(!strncmp(event.task->label, "a????x", 6) && strlen(event.task->label) == HEDDLE_TRACE_MAX_TEXT);
    ck_assert(event.task->at[STAGE_READY] == 4 && event.task->at[STAGE_START] == 4);
    ck_assert(isfinite(event.task->at[STAGE_END]));
    trace_close(reader);
}
END_TEST

/* A child records one task and then hangs. Returns once that task is in the file. */
static pid_t start_hanging_writer(const char *path)
{
    pid_t child = fork();
    if (!child) {
        hd_trace *trace = story_open(path, false);
        hd_trace_submitted(trace, &(hd_trace_submission){.task = 1, .codelet = "stuck"});
        sleep(100);
        _exit(1);
    }
    while (!read_all(path).events[TRACE_SUBMITTED])
        usleep(10000);
    return child;
}

static void end_writer(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

START_TEST(a_killed_program_leaves_its_trace)
{
    end_writer(start_hanging_writer("killed"));
    tally seen = read_all("killed");
    ck_assert(!seen.status && seen.cut && seen.all == 1);
}
END_TEST

START_TEST(runtimes_never_share_a_file)
{
    pid_t child = start_hanging_writer("run");
    story_write("run");
    ck_assert(read_all("run").all == 1 && read_all("run.2").all == 18);
    end_writer(child);

    hd_trace *first = story_open("run", true); /* replaces what an ended process left */
    story_write("run");
    assert_ok(hd_trace_close(first));
    story_write("run");
    ck_assert(read_all("run").all == 0 && !read_all("run").cut);
    ck_assert(read_all("run.3").all == 18 && read_all("run.4").all == 18);
}
END_TEST

START_TEST(a_full_disk_is_reported_at_the_close)
{
    hd_trace *trace = story_open("full", true);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, RLIM_INFINITY}), 0);
    for (uint64_t task = 1; task < 100000; task++)
        hd_trace_submitted(trace, &(hd_trace_submission){.task = task, .codelet = "filler"});
    assert_fails(hd_trace_close(trace), HEDDLE_IO_ERROR, "cannot write the trace 'full'");
    tally seen = read_all("full");
    ck_assert(!seen.status && seen.cut && seen.all > 10000);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("format");
    tcase_add_checked_fixture(tests, enter_scratch_folder, NULL);
    tcase_add_loop_test(tests, the_story_reads_back, 0, 2);
    tcase_add_test(tests, threads_record_at_once);
    tcase_add_test(tests, a_cut_at_any_byte_keeps_the_whole_records);
    tcase_add_test(tests, damage_is_named);
    tcase_add_test(tests, odd_text_and_times_are_tamed);
    tcase_add_test(tests, a_killed_program_leaves_its_trace);
    tcase_add_test(tests, runtimes_never_share_a_file);
    tcase_add_test(tests, a_full_disk_is_reported_at_the_close);
    Suite *suite = suite_create("trace format");
    suite_add_tcase(suite, tests);
    return suite;
}
