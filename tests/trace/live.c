/* What a running program's trace holds. */
#include "formats/reader.h"
#include "run_heddle.h"
#include "test_device.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_TASKS = 4096, TILES = 12, TILE_BYTES = 64 << 10 };

typedef struct contents {
    trace_task tasks[MOST_TASKS]; /* the program's own, in submission order, without what they point to */
    uint64_t predecessors[MOST_TASKS][4];
    size_t task_count, copies, evictions, levels, names;
    uint64_t copied_bytes;
    trace_member members[4];
    size_t member_count;
} contents;

static contents *read_trace(void)
{
    static contents found;
    static size_t places[2 * MOST_TASKS];
    memset(&found, 0, sizeof found);
    trace_reader *reader;
    assert_ok(trace_open(&reader, "live"));
    size_t in_flight = 0;
    for (trace_event event; trace_next(reader, &event);) {
        const trace_task *task = event.task;
        in_flight += (event.type == TRACE_SUBMITTED) - (event.type == TRACE_ENDED);
        if (event.type == TRACE_SUBMITTED && !task->internal)
            places[task->index] = found.task_count++;
        if (event.type == TRACE_ENDED && !task->internal) {
            found.tasks[places[task->index]] = *task;
            for (size_t e = 0; e < task->edge_count && e < 4; e++)
                found.predecessors[places[task->index]][e] = task->edges[e].predecessor;
        }
        if (event.type == TRACE_STOOD_BY && found.member_count < 4)
            found.members[found.member_count++] = event.member;
        found.copies += event.type == TRACE_COPIED;
        found.copied_bytes += event.type == TRACE_COPIED ? event.data.bytes : 0;
        found.evictions += event.type == TRACE_EVICTED;
        found.levels += event.type == TRACE_MEMORY_USED;
        found.names += event.type == TRACE_NAMED;
    }
    assert_ok(trace_status(reader));
    ck_assert(!trace_was_cut(reader) && !in_flight);
    trace_close(reader);
    return &found;
}

static bool follows(const contents *trace, size_t task, size_t predecessor)
{
    for (int e = 0; e < 4; e++)
        if (trace->predecessors[task][e] == trace->tasks[predecessor].serial)
            return true;
    return false;
}

static void enter_scratch_folder(void)
{
    ck_assert_int_eq(chdir(scratch_folder()), 0);
}

static int nap_cpu(heddle_call *call)
{
    (void)call;
    return usleep(200);
}

static int refuse_cpu(heddle_call *call)
{
    (void)call;
    return 1;
}

static double nap_seconds(const heddle_call *call, int worker)
{
    (void)call;
    (void)worker;
    return 0.25;
}

static const heddle_codelet nap = HEDDLE_CODELET(.name = "nap", .cpu = nap_cpu, .cuda = test_body);
static const heddle_codelet refuse = HEDDLE_CODELET(.name = "refuse", .cpu = refuse_cpu);
static const heddle_codelet known = HEDDLE_CODELET(.name = "known", .cpu = nap_cpu, .seconds = nap_seconds);

static heddle_runtime *start(const char *options)
{
    heddle_runtime *rt;
    assert_ok(heddle_start_with(
        &rt, &(heddle_setup)HEDDLE_SETUP(.options = options, .overrides = "cuda=0 opencl=0 trace=live")));
    return rt;
}

/* The second round waits after each task, and the edges must be the same. */
START_TEST(the_graph_is_recorded_whatever_has_ended)
{
    heddle_runtime *rt = start("cpus=2");
    int x = 0, y = 0;
    heddle_data a = heddle_vector(rt, &x, 1, sizeof x), b = heddle_vector(rt, &y, 1, sizeof y);
    heddle_task first;
    assert_ok(HEDDLE_SUBMIT(rt, &nap, heddle_write(a), heddle_handle(&first), heddle_priority(3)));
    const heddle_arg later[] = {heddle_read(a), heddle_read(a), heddle_update(a), heddle_after(first)};
    for (int i = 0; i < 4; i++) {
        if (_i)
            assert_ok(heddle_wait(rt));
        assert_ok(HEDDLE_SUBMIT(rt, &known, later[i], heddle_flops(1e6)));
    }
    assert_ok(HEDDLE_SUBMIT(rt, &refuse, heddle_write(b)));
    assert_ok(HEDDLE_SUBMIT(rt, &nap, heddle_read(b)));
    ck_assert_int_ne(heddle_stop(rt), 0);

    const contents *trace = read_trace();
    ck_assert_uint_eq(trace->task_count, 7);
    ck_assert(follows(trace, 1, 0) && follows(trace, 2, 0) && !follows(trace, 2, 1));
    ck_assert(follows(trace, 3, 1) && follows(trace, 3, 2) && follows(trace, 4, 0) && follows(trace, 6, 5));
    ck_assert(trace->tasks[0].priority == 3 && trace->tasks[1].flops == 1e6);
    ck_assert_double_eq(trace->tasks[1].predicted, 0.25);
    ck_assert_double_ge(trace->tasks[0].at[STAGE_END] - trace->tasks[0].at[STAGE_START], 200e-6);
    ck_assert_double_ge(trace->tasks[1].at[STAGE_READY], trace->tasks[0].at[STAGE_END]);
    ck_assert_int_eq(trace->tasks[5].status, HEDDLE_FAILED);
    ck_assert_int_eq(trace->tasks[6].status, HEDDLE_SKIPPED);
}
END_TEST

START_TEST(a_small_device_shows_copies_evictions_and_waits)
{
    static char tiles[TILES][TILE_BYTES];
    test_rig *rig = test_rig_create((test_config){.capacity = 4UL * TILE_BYTES, .delay_us = 200});
    heddle_runtime *rt;
    assert_ok(test_rig_start(rig, &rt, _i ? "cpus=1 trace=live policy=dmda" : "cpus=1 trace=live"));
    heddle_data data[TILES];
    for (int i = 0; i < TILES; i++) {
        data[i] = heddle_vector(rt, tiles[i], TILE_BYTES, 1);
        assert_ok(heddle_name(rt, data[i], "tile"));
    }
    for (int i = 0; i < 3 * TILES; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &nap, heddle_update(data[i % TILES]), heddle_on_kind(HEDDLE_CUDA)));
    assert_ok(heddle_wait(rt));
    uint64_t evictions = heddle_count(rt, HEDDLE_EVICTIONS, HEDDLE_ALL);
    assert_ok(heddle_stop(rt));

    const contents *trace = read_trace();
    ck_assert(trace->task_count == 3UL * TILES && trace->names == TILES && trace->levels);
    ck_assert_uint_eq(trace->copies, test_count(rig, TEST_COPIES, HEDDLE_ALL));
    ck_assert_uint_eq(trace->copied_bytes, test_count(rig, TEST_BYTES_COPIED, HEDDLE_ALL));
    ck_assert(evictions && trace->evictions >= evictions);
    outcome run = run_heddle("trace live --json");
    ck_assert_str_eq(text_at(run, "workers.0.name"), "cpu0");
    ck_assert_double_eq(number_at(run, "workers.1.tasks"), 3 * TILES);
    ck_assert_double_gt(number_at(run, "waits.transfer"), 0);
    ck_assert_double_gt(number_at(run, "policy_seconds"), 0);
    ck_assert_double_gt(number_at(run, "links.0.busy"), 0);
    ck_assert_double_le(number_at(run, "memories.1.peak"), 4 * TILE_BYTES);
    ck_assert_uint_eq(test_rig_destroy(rig), 0);
}
END_TEST

static int parent_cpu(heddle_call *call)
{
    return HEDDLE_SUBMIT(heddle_runtime_of(call), &nap, heddle_update(heddle_data_of(call, 0)));
}

START_TEST(a_parent_finishes_after_its_child)
{
    static const heddle_codelet parent = HEDDLE_CODELET(.name = "parent", .cpu = parent_cpu);
    heddle_runtime *rt = start("cpus=1");
    int x = 0;
    assert_ok(HEDDLE_SUBMIT(rt, &parent, heddle_update(heddle_vector(rt, &x, 1, sizeof x))));
    assert_ok(heddle_stop(rt));
    const trace_task *tasks = read_trace()->tasks;
    ck_assert_uint_eq(tasks[1].parent, tasks[0].serial);
    ck_assert_double_le(tasks[0].at[STAGE_END], tasks[1].at[STAGE_START]);
    ck_assert_double_ge(tasks[0].at[STAGE_FINISHED], tasks[1].at[STAGE_END]);
}
END_TEST

START_TEST(a_simulation_is_traced_on_its_own_clock)
{
    heddle_runtime *rt = start("simulate='cpu=2'");
    int x = 0;
    heddle_data a = heddle_vector(rt, &x, 1, sizeof x);
    for (int i = 0; i < 4; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &known, heddle_update(a)));
    assert_ok(heddle_stop(rt));
    outcome run = run_heddle("trace live --json");
    ck_assert(json_is_true(value_at(run, "simulated")));
    ck_assert_double_eq_tol(number_at(run, "critical_path"), 1, 1e-6);
    ck_assert_double_eq_tol(number_at(run, "makespan"), 1, 1e-3);
}
END_TEST

static double sum_of_workers(outcome run, const char *field)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(value_at(run, "workers")); i++)
        sum += json_number_value(json_object_get(json_array_get(value_at(run, "workers"), i), field));
    return sum;
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Two tasks of three cores cannot share four, so the run takes 0.5 s and its work is 1.5 s. */
static void trace_two_wide_tasks(void)
{
    heddle_runtime *rt = start("simulate='cpu=4'");
    for (int i = 0; i < 2; i++)
        assert_ok(HEDDLE_SUBMIT(rt, &known, heddle_cores(3, 3)));
    assert_ok(heddle_stop(rt));
}

START_TEST(every_format_shows_the_members_of_a_wide_task)
{
    trace_two_wide_tasks();
    outcome run = run_heddle("trace live --json");
    ck_assert_double_eq_tol(number_at(run, "makespan"), 0.5, 1e-3);
    ck_assert_double_eq_tol(number_at(run, "work"), 1.5, 1e-3);
    ck_assert_double_eq_tol(sum_of_workers(run, "busy"), 1.5, 1e-3);
    ck_assert_double_eq(sum_of_workers(run, "tasks"), 2);
    ck_assert_double_eq(number_at(run, "codelets.0.mean_width"), 3);
    ck_assert_uint_eq(count_of(run_heddle("trace live --to csv").out, ",0,,3,"), 2);
    ck_assert_uint_eq(count_of(run_heddle("trace live --to csv --table members").out, ",known,"), 4);
    ck_assert_uint_eq(count_of(run_heddle("trace live --to csv --table members --until 0.1").out, ",known,"),
                      2);
    ck_assert_uint_eq(count_of(run_heddle("trace live --to perfetto").out, "\"width\":3"), 6);
    ck_assert_uint_eq(count_of(run_heddle("trace live --to paje").out, " T W"), 2 * 6 + 1); /* and the type */
    ck_assert_uint_eq(count_of(run_heddle("trace live --to dot").out, "cores=3"), 2);
    ck_assert_ptr_nonnull(strstr(run_heddle("trace live --to html").out, "\"members\" data-rows=\"4\""));
}
END_TEST

static const struct {
    const char *command;
    double makespan;
} wide_replays[] = {{"simulate live --json --machine cpu=4", 0.5},
                    {"simulate live --json --machine cpu=6", 0.25},
                    {"simulate live --json --machine cpu=2", 0.75},
                    {"simulate live --json --machine cpu=1", 1.5},
                    {"simulate live --json --machine cpu=4 --policy fixed:file=plan.csv", 0.5},
                    {"simulate live.dot --json --machine cpu=4", 0.5},
                    {"simulate written.dot --json --machine cpu=4", 0.5}};

START_TEST(a_graph_from_a_trace_keeps_the_widths)
{
    trace_two_wide_tasks();
    ck_assert_int_eq(run_heddle("trace live -o plan.csv").status, 0);
    ck_assert_int_eq(run_heddle("trace live -o live.dot").status, 0);
    ck_assert_int_eq(run_heddle("graph live -o written.dot").status, 0);
    outcome run = run_heddle("%s", wide_replays[_i].command);
    ck_assert_double_eq_tol(number_at(run, "makespan"), wide_replays[_i].makespan, 1e-3);
    ck_assert_double_eq_tol(number_at(run, "work"), 1.5, 1e-3);
}
END_TEST

/* Submits two children of one core at each of `depth` levels, and waits for them. */
static int fork_cpu(heddle_call *call)
{
    heddle_runtime *rt = heddle_runtime_of(call);
    int64_t depth = heddle_int_of(call, 0);
    usleep(1000);
    for (int i = 0; i < 2 && depth; i++)
        assert_ok(HEDDLE_SUBMIT(rt, heddle_codelet_of(call), heddle_int(depth - 1)));
    return heddle_wait(rt);
}

static const heddle_codelet forks = HEDDLE_CODELET(.name = "fork", .cpu = fork_cpu, .seconds = nap_seconds);
static const char *const two_cores[] = {"cpus=2", "simulate=cpu=2 bodies=on"};

START_TEST(a_wide_task_has_members_before_and_after_its_wait)
{
    heddle_runtime *rt = start(two_cores[_i]);
    assert_ok(HEDDLE_SUBMIT(rt, &forks, heddle_int(1), heddle_cores(2, 2)));
    assert_ok(heddle_stop(rt));
    const contents *trace = read_trace();
    trace_task parent = trace->tasks[0];
    ck_assert_uint_eq(trace->member_count, 2);
    for (const trace_member *member = trace->members; member < trace->members + 2; member++)
        ck_assert(member->task == parent.serial && member->width == 2 && member->worker == !parent.worker);
    ck_assert_double_ge(trace->members[0].end - parent.at[STAGE_START], 1e-3);
    for (int child = 1; child <= 2; child++)
        ck_assert_double_le(trace->tasks[child].at[STAGE_END], trace->members[1].start);
}
END_TEST

START_TEST(children_inside_a_wait_count_once_as_work)
{
    heddle_runtime *rt = start(two_cores[_i]);
    assert_ok(HEDDLE_SUBMIT(rt, &forks, heddle_int(4)));
    assert_ok(heddle_stop(rt));
    const contents *trace = read_trace();
    ck_assert_uint_eq(trace->task_count, 31);
    for (const trace_task *child = trace->tasks + 1; child < trace->tasks + 31; child++) {
        const trace_task *parent = trace->tasks;
        while (parent < child && parent->serial != child->parent)
            parent++;
        ck_assert(parent < child && child->worker >= 0);
        ck_assert_double_le(parent->at[STAGE_START], child->at[STAGE_SUBMITTED]);
        ck_assert_double_lt(child->at[STAGE_START], child->at[STAGE_END]);
        ck_assert_double_le(child->at[STAGE_END], parent->at[STAGE_END]);
    }
    outcome run = run_heddle("trace live --json");
    ck_assert_double_ge(number_at(run, "work"), 31e-3);
    ck_assert_double_le(number_at(run, "work"), 2 * number_at(run, "makespan") + 1e-9);
}
END_TEST

START_TEST(a_task_of_a_group_is_ready_when_its_event_is_signalled)
{
    heddle_runtime *rt = start(two_cores[_i]), *group;
    heddle_task event;
    assert_ok(heddle_group_open(rt, &group, (const int[]){1}, 1));
    assert_ok(heddle_event(rt, &event));
    assert_ok(HEDDLE_SUBMIT(group, &known, heddle_after(event)));
    assert_ok(HEDDLE_SUBMIT(rt, &known));
    heddle_task other;
    assert_ok(HEDDLE_SUBMIT(rt, &known, heddle_handle(&other)));
    assert_ok(heddle_wait_task(rt, other));
    double signalled = heddle_now(rt);
    assert_ok(heddle_finish(rt, event, 0));
    assert_ok(heddle_group_close(group));
    assert_ok(heddle_stop(rt));
    const contents *trace = read_trace();
    ck_assert_uint_eq(trace->task_count, 3);
    ck_assert(trace->predecessors[0][0] == event.serial && trace->tasks[0].worker == 1);
    ck_assert_double_ge(trace->tasks[0].at[STAGE_READY], signalled - 1e-9);
    ck_assert_double_eq(number_at(run_heddle("trace live --json"), "outcomes.done"), 3);
    ck_assert_int_eq(run_heddle("simulate live").status, 0);
}
END_TEST

static const struct {
    int (*wait)(heddle_runtime *rt);
    heddle_arg (*access)(heddle_data data);
    int rounds, kind, copies; /* of the datum, in each round after the first, if they deserve advice */
} loops[] = {{heddle_wait, heddle_update, 10, HEDDLE_CUDA, 2},
             {heddle_wait, heddle_read, 10, HEDDLE_CUDA, 1},
             {heddle_wait, heddle_write, 3, HEDDLE_CUDA, 1},
             {heddle_wait, heddle_update, 2, HEDDLE_CUDA, 0},
             {heddle_wait, heddle_update, 10, HEDDLE_CPU, 0},
             {heddle_wait_in_place, heddle_update, 10, HEDDLE_CUDA, 0}};

START_TEST(waits_that_move_the_same_data_again_and_again_get_advice)
{
    static char array[TILE_BYTES];
    heddle_runtime *rt;
    assert_ok(heddle_start(&rt, "env=off simulate=cpu=1,gpu=1 bodies=off trace=live"));
    heddle_data data = heddle_vector(rt, array, sizeof array, 1);
    for (int round = 0; round < loops[_i].rounds; round++) {
        assert_ok(HEDDLE_SUBMIT(rt, &nap, loops[_i].access(data), heddle_on_kind(loops[_i].kind)));
        assert_ok(loops[_i].wait(rt));
    }
    assert_ok(heddle_stop(rt));
    ck_assert_double_eq(number_at(run_heddle("trace live --json"), "round_trips.bytes"),
                        (loops[_i].rounds - 1) * loops[_i].copies * TILE_BYTES);
    ck_assert_int_eq(strstr(run_heddle("trace live").out, "heddle_wait_in_place") != NULL,
                     loops[_i].copies > 0);
}
END_TEST

START_TEST(a_trace_that_cannot_be_written_stops_the_start)
{
    heddle_runtime *rt;
    assert_fails(heddle_start(&rt, "cuda=0 opencl=0 trace=absent/live"), HEDDLE_IO_ERROR, "'absent/live'");
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("live");
    tcase_add_checked_fixture(tests, enter_scratch_folder, NULL);
    tcase_add_loop_test(tests, the_graph_is_recorded_whatever_has_ended, 0, 2);
    tcase_add_loop_test(tests, a_small_device_shows_copies_evictions_and_waits, 0, 2);
    tcase_add_test(tests, a_parent_finishes_after_its_child);
    tcase_add_test(tests, a_simulation_is_traced_on_its_own_clock);
    tcase_add_test(tests, every_format_shows_the_members_of_a_wide_task);
    tcase_add_loop_test(tests, a_graph_from_a_trace_keeps_the_widths, 0,
                        sizeof wide_replays / sizeof *wide_replays);
    tcase_add_loop_test(tests, a_wide_task_has_members_before_and_after_its_wait, 0, 2);
    tcase_add_loop_test(tests, children_inside_a_wait_count_once_as_work, 0, 2);
    tcase_add_loop_test(tests, a_task_of_a_group_is_ready_when_its_event_is_signalled, 0, 2);
    tcase_add_loop_test(tests, waits_that_move_the_same_data_again_and_again_get_advice, 0,
                        sizeof loops / sizeof *loops);
    tcase_add_test(tests, a_trace_that_cannot_be_written_stops_the_start);
    Suite *suite = suite_create("live traces");
    suite_add_tcase(suite, tests);
    return suite;
}
