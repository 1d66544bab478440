/* What a program for another release passes is refused in so many words, and never half understood. */
#include "suite.h"

#include <heddle/model.h>
#include <heddle/policy.h>

#include <heddle/kernel_language.h>

#define OPTIONS "cpus=1 cuda=0 opencl=0 models=off"
#define LATER "a later Heddle than " HEDDLE_VERSION
#define UNKNOWN_FLAGS "flags that Heddle " HEDDLE_VERSION " does not know"

enum { GROWTH = 8 };

static heddle_runtime *started(void)
{
    heddle_runtime *rt;
    assert_ok(heddle_start(&rt, OPTIONS));
    return rt;
}

static int do_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}
static const heddle_codelet idle = HEDDLE_CODELET(.name = "idle", .cpu = do_nothing);

static void visit_nothing(const heddle_timing *timing, void *user)
{
    (void)timing, (void)user;
}

START_TEST(a_later_setup_is_refused)
{
    heddle_runtime *rt;
    heddle_setup setup = HEDDLE_SETUP(.options = OPTIONS);
    setup.size += GROWTH;
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_BAD_ARGUMENT, LATER);
    assert_fails(heddle_models_visit(&setup, visit_nothing, NULL), HEDDLE_BAD_ARGUMENT, LATER);
    setup.size = 0;
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_BAD_ARGUMENT, "HEDDLE_SETUP()");
}
END_TEST

START_TEST(a_later_codelet_is_refused_wherever_it_is_given)
{
    heddle_runtime *rt = started();
    heddle_codelet later = idle, first = idle;
    later.size += _i == 0 ? GROWTH : 0;
    later.flags = _i == 0 ? 0 : _i == 1 ? HEDDLE_BY_IDENTITY << 1 : UINT64_C(1) << 63 | HEDDLE_PROMPT;
    first.alternative = &later;
    const char *reason = _i == 0 ? LATER : UNKNOWN_FLAGS;
    heddle_data x = heddle_vector(rt, NULL, 1, 8);
    assert_fails(heddle_submit(rt, &later, NULL, 0), HEDDLE_BAD_ARGUMENT, reason);
    assert_fails(heddle_submit(rt, &first, NULL, 0), HEDDLE_BAD_ARGUMENT, reason);
    assert_fails(heddle_begin_reduction(rt, x, HEDDLE_RESTART, &idle, &later), HEDDLE_BAD_ARGUMENT, reason);
    assert_fails(heddle_stop(rt), HEDDLE_BAD_ARGUMENT, reason);
}
END_TEST

static void place(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, HEDDLE_SHARED, 0);
}

START_TEST(a_later_policy_is_refused)
{
    static const char *const reasons[] = {"(160 bytes)", "interface version 3", UNKNOWN_FLAGS};
    heddle_runtime *rt;
    heddle_policy later = HEDDLE_POLICY(.name = "later", .ready = place);
    later.size += _i == 0 ? GROWTH : 0;
    later.interface_version += _i == 1;
    later.flags = _i == 2 ? HEDDLE_IN_ORDER << 1 : 0;
    const heddle_setup setup = HEDDLE_SETUP(.options = OPTIONS, .policy = &later);
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_POLICY_FAULT, reasons[_i]);
}
END_TEST

START_TEST(an_earlier_setup_or_policy_is_refused)
{
    heddle_runtime *rt;
    heddle_policy earlier = HEDDLE_POLICY(.name = "earlier", .ready = place);
    earlier.interface_version--;
    heddle_setup setup = HEDDLE_SETUP(.options = OPTIONS, .policy = &earlier);
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_POLICY_FAULT, "rebuild it");
    setup.size = offsetof(heddle_setup, worker_start);
    assert_fails(heddle_start_with(&rt, &setup), HEDDLE_BAD_ARGUMENT, "HEDDLE_SETUP()");
}
END_TEST

START_TEST(a_later_layout_or_view_is_refused)
{
    heddle_runtime *rt = started();
    double home[2];
    heddle_layout layout = HEDDLE_LAYOUT(.name = "later");
    layout.size += GROWTH;
    ck_assert_uint_eq(heddle_object(rt, &layout, home).serial, 0);
    assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, LATER);

    heddle_view view = {.ptr = home, .element_size = sizeof *home, .rows = 2, .cols = 1, .layers = 1};
    for (size_t i = 0; i < sizeof view.reserved / sizeof *view.reserved; i++) {
        view.reserved[i] = 1;
        ck_assert_uint_eq(heddle_register(rt, HEDDLE_HOST, view).serial, 0);
        assert_fails(heddle_wait(rt), HEDDLE_BAD_ARGUMENT, "reserved");
        view.reserved[i] = 0;
    }
    ck_assert_uint_ne(heddle_register(rt, HEDDLE_HOST, view).serial, 0);
    assert_ok(heddle_stop(rt));
}
END_TEST

START_TEST(a_later_argument_is_refused)
{
    heddle_runtime *rt = started();
    heddle_arg marked = heddle_int(1);
    marked.reserved = 2;
    const heddle_arg later[] = {{.type = HEDDLE_ARG_UNORDERED + 1},
                                {.type = HEDDLE_ARG_BYTES + 1},
                                {.type = HEDDLE_ARG_DETACHED + 1},
                                heddle_on_kind(HEDDLE_KINDS),
                                marked};
    for (size_t i = 0; i < sizeof later / sizeof *later; i++)
        assert_fails(heddle_submit(rt, &idle, &later[i], 1), HEDDLE_BAD_ARGUMENT, "argument 0");
    ck_assert_uint_eq(heddle_count(rt, HEDDLE_TASKS_SUBMITTED, 0), 0);
    ck_assert_int_eq(heddle_stop(rt), HEDDLE_BAD_ARGUMENT);
}
END_TEST

static int create_state(heddle_call *call, void **value)
{
    *value = call;
    return 0;
}

static int use_later_state(heddle_call *call)
{
    static const heddle_state later = {.size = sizeof later + GROWTH, .create = create_state};
    return heddle_worker_state(call, &later) ? 0 : heddle_fail(HEDDLE_FAILED, "%s", heddle_error());
}

START_TEST(a_later_state_is_refused)
{
    static const heddle_codelet stateful = HEDDLE_CODELET(.name = "stateful", .cpu = use_later_state);
    heddle_runtime *rt = started();
    assert_ok(heddle_submit(rt, &stateful, NULL, 0));
    assert_fails(heddle_stop(rt), HEDDLE_FAILED, LATER);
}
END_TEST

HEDDLE_KERNEL(clear, (__global int *x), { x[get_global_id(0)] = 0; })

START_TEST(a_later_kernel_or_its_description_is_refused)
{
    heddle_runtime *rt = started();
    heddle_codelet *codelet;
    heddle_kernel kernel = HEDDLE_KERNEL_OF(clear);
    kernel.size += GROWTH;
    assert_fails(heddle_kernel_create(rt, &kernel, &codelet), HEDDLE_BAD_ARGUMENT, LATER);
    kernel.size -= GROWTH;
    assert_ok(heddle_kernel_create(rt, &kernel, &codelet));
    heddle_kernel_info info = {.size = sizeof info + GROWTH};
    assert_fails(heddle_kernel_describe(codelet, 0, &info), HEDDLE_BAD_ARGUMENT, LATER);
    assert_ok(heddle_stop(rt));
}
END_TEST

DEFINE_SUITE("growth", ONCE(a_later_setup_is_refused),
             TIMES(a_later_codelet_is_refused_wherever_it_is_given, 3), TIMES(a_later_policy_is_refused, 3),
             ONCE(an_earlier_setup_or_policy_is_refused), ONCE(a_later_layout_or_view_is_refused),
             ONCE(a_later_argument_is_refused), ONCE(a_later_state_is_refused),
             ONCE(a_later_kernel_or_its_description_is_refused))
