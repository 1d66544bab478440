#include "fixture.h"

#include <time.h>

heddle_runtime *rt;
test_rig *rig;

static pthread_mutex_t warnings_lock = PTHREAD_MUTEX_INITIALIZER;
static char warnings[1 << 16];

static void keep_warning(const char *message, void *user)
{
    (void)user;
    pthread_mutex_lock(&warnings_lock);
    size_t length = strlen(warnings);
    snprintf(warnings + length, sizeof warnings - length, "%s\n", message);
    pthread_mutex_unlock(&warnings_lock);
}

bool warned_of(const char *part)
{
    pthread_mutex_lock(&warnings_lock);
    bool found = strstr(warnings, part) != NULL;
    pthread_mutex_unlock(&warnings_lock);
    return found;
}

void start_policy(const heddle_policy *policy, const test_config *devices, const char *options)
{
    char all[512];
    snprintf(all, sizeof all, "models=off %s %s", devices ? "" : "cuda=0 opencl=0", options);
    heddle_setup setup = HEDDLE_SETUP(.options = all, .policy = policy, .warn = keep_warning);
    rig = devices ? test_rig_create(*devices) : NULL;
    assert_ok(rig ? test_rig_start_with(rig, &rt, &setup) : heddle_start_with(&rt, &setup));
}

void start(const char *options)
{
    start_policy(NULL, NULL, options);
}

void start_devices(test_config config, const char *options)
{
    start_policy(NULL, &config, options);
}

void start_either(int round, int cpus, int devices, const char *options)
{
    char all[256];
    if (round % 2)
        snprintf(all, sizeof all, "bodies=on cuda=auto simulate=cpu=%d,gpu=%d %s", cpus, devices, options);
    else
        snprintf(all, sizeof all, "cpus=%d %s", cpus, options);
    start_policy(NULL, devices && round % 2 == 0 ? &(test_config){.devices = devices} : NULL, all);
}

void stop(void)
{
    stop_with(0);
}

void stop_with(int expected)
{
    int status = heddle_stop(rt);
    ck_assert_msg(status == expected, "the stop gave %d, not %d: %.900s", status, expected, heddle_error());
    if (rig)
        ck_assert_uint_eq(test_rig_destroy(rig), 0);
    rt = NULL;
    rig = NULL;
}

const char *policy_name(int index)
{
    const heddle_policy *policy;
    for (int i = 0; (policy = heddle_policy_at(i)); i++)
        if (strcmp(policy->name, "fixed") != 0 && index-- == 0)
            return policy->name;
    return NULL;
}

int policy_count(void)
{
    int count = 0;
    while (policy_name(count))
        count++;
    return count;
}

int device_worker(int device)
{
    int first = 0;
    while (heddle_worker_at(rt, first)->kind == HEDDLE_CPU)
        first++;
    return first + device;
}

int device_memory(int device)
{
    return heddle_worker_at(rt, device_worker(device))->memory;
}

heddle_arg on_device(int device)
{
    return heddle_on_worker(device_worker(device));
}

heddle_arg on_cpu(void)
{
    return heddle_on_kind(HEDDLE_CPU);
}

heddle_runtime *new_group(heddle_runtime *outer)
{
    heddle_runtime *group;
    assert_ok(heddle_group_open(outer, &group, NULL, 0));
    return group;
}

heddle_runtime *group_on(heddle_runtime *outer, int worker)
{
    heddle_runtime *group;
    assert_ok(heddle_group_open(outer, &group, &worker, 1));
    return group;
}

heddle_task new_event(void)
{
    heddle_task event;
    assert_ok(heddle_event(rt, &event));
    return event;
}

heddle_data scalar(int64_t *home)
{
    return heddle_vector(rt, home, 1, sizeof *home);
}

heddle_data named(const char *name, heddle_data data)
{
    assert_ok(heddle_name(rt, data, name));
    return data;
}

size_t elements_in(heddle_view view)
{
    return view.rows * view.cols * view.layers;
}

int64_t *element(heddle_view view, size_t i)
{
    size_t column = i / view.rows;
    return (int64_t *)test_address(view) + i % view.rows + column % view.cols * view.ld +
           column / view.cols * view.plane;
}

int64_t value_of(heddle_data data)
{
    heddle_view view;
    assert_ok(heddle_acquire(rt, heddle_read(data), &view));
    int64_t value = *element(view, 0);
    for (size_t i = 1; i < elements_in(view); i++)
        if (*element(view, i) != value)
            ck_abort_msg("element %zu is %ld, but the first is %ld", i, (long)*element(view, i), (long)value);
    assert_ok(heddle_release(rt, data));
    return value;
}

#define PORTABLE(which) \
    const heddle_codelet which = HEDDLE_CODELET(.name = #which, .cpu = which##_body, .cuda = test_body)

static int nothing_body(heddle_call *call)
{
    (void)call;
    return 0;
}
PORTABLE(nothing);

static int scale_and_add(heddle_call *call, int64_t factor, int64_t term)
{
    heddle_view data = heddle_view_of(call, 0);
    for (size_t i = 0; i < elements_in(data); i++)
        *element(data, i) = (factor ? factor * *element(data, i) : 0) + term;
    return 0;
}

static int set_body(heddle_call *call)
{
    return scale_and_add(call, 0, heddle_int_of(call, 1));
}
PORTABLE(set);

static int add_body(heddle_call *call)
{
    return scale_and_add(call, 1, heddle_int_of(call, 1));
}
PORTABLE(add);

static int append_body(heddle_call *call)
{
    return scale_and_add(call, 10, heddle_int_of(call, 1));
}
PORTABLE(append);

static int zero_body(heddle_call *call)
{
    return scale_and_add(call, 0, 0);
}
PORTABLE(zero);

static int copy_body(heddle_call *call)
{
    heddle_view to = heddle_view_of(call, 0), from = heddle_view_of(call, 1);
    for (size_t i = 0; i < elements_in(to); i++)
        *element(to, i) = *element(from, i);
    return 0;
}
PORTABLE(copy);

static int accumulate_body(heddle_call *call)
{
    heddle_view to = heddle_view_of(call, 0);
    for (int index = 1; heddle_type_of(call, index) != HEDDLE_ARG_NONE; index++) {
        heddle_view from = heddle_view_of(call, index);
        for (size_t i = 0; i < elements_in(to); i++)
            *element(to, i) += *element(from, i);
    }
    return 0;
}
PORTABLE(accumulate);

static int failing_body(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_FAILED, "on purpose");
}
const heddle_codelet failing = HEDDLE_CODELET(.name = "failing", .cpu = failing_body, .cuda = failing_body);

void pass_gate(gate *at)
{
    at->arrived++;
    AWAIT(at->open);
}

static int gated_body(heddle_call *call)
{
    pass_gate(heddle_pointer_of(call, 0));
    return 0;
}
PORTABLE(gated);

void occupy(int worker, gate *until)
{
    int before = until->arrived;
    SUBMIT(&gated, heddle_pointer(until), heddle_on_worker(worker));
    AWAIT(until->arrived > before);
}

void stall_device(gate *until)
{
    static const heddle_codelet stalling = HEDDLE_CODELET(.name = "stalling", .cuda = gated_body);
    SUBMIT(&stalling, heddle_pointer(until));
    AWAIT(until->arrived);
}

static int meeting_body(heddle_call *call)
{
    gate *at = heddle_pointer_of(call, 0);
    at->arrived++;
    AWAIT(at->arrived >= heddle_int_of(call, 1));
    return 0;
}
PORTABLE(meeting);

void log_entry(logbook *book, int entry, int worker)
{
    size_t place = (size_t)book->count++;
    if (place < LENGTH(book->entries)) {
        book->entries[place] = entry;
        book->workers[place] = worker;
    }
}

const char *log_text(const logbook *book)
{
    static char text[1024];
    size_t length = 0;
    text[0] = '\0';
    for (int i = 0; i < book->count && i < (int)LENGTH(book->entries); i++)
        length += (size_t)snprintf(text + length, sizeof text - length, i ? " %d" : "%d", book->entries[i]);
    return text;
}

static int logged_body(heddle_call *call)
{
    log_entry(heddle_pointer_of(call, 0), (int)heddle_int_of(call, 1), heddle_worker_of(call));
    return 0;
}
PORTABLE(logged);

static void note_ending(int status, void *user)
{
    ending *end = user;
    end->status = status;
    end->calls++;
}

heddle_arg watch(ending *end)
{
    return heddle_on_end(note_ending, end);
}

void sleep_us(long microseconds)
{
    struct timespec pause = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&pause, NULL);
}

pthread_t spawn(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, function, argument), 0);
    return thread;
}
