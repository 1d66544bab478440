// A C++ exception that leaves a record's callback.
#include <check.h>
#include <heddle.h>

#include <stdexcept>

extern "C" Suite *make_suite();

namespace
{
heddle_runtime *rt;
heddle_codelet increment = HEDDLE_INIT(heddle_codelet, );
heddle_data counter;

int submit(void * /*user*/)
{
    return HEDDLE_SUBMIT(rt, &increment, heddle_update(counter));
}

int submit_and_throw(void *user)
{
    submit(user);
    throw std::runtime_error("from the callback");
}

START_TEST(an_exception_ends_the_recording)
{
    increment.name = "increment";
    increment.cpu = [](heddle_call *call) {
        ++*static_cast<int64_t *>(heddle_view_of(call, 0).ptr);
        return 0;
    };
    ck_assert_int_eq(heddle_start(&rt, "cpus=1 cuda=0 opencl=0 models=off"), 0);
    int64_t value = 0;
    counter = heddle_vector(rt, &value, 1, sizeof value);
    heddle_region *region = nullptr;
    try {
        heddle_record(rt, &region, submit_and_throw, nullptr);
        ck_abort_msg("the exception was swallowed");
    } catch (const std::runtime_error &) {
        ck_assert_ptr_null(region);
    }
    ck_assert_int_eq(submit(nullptr), 0);
    ck_assert_int_eq(heddle_wait(rt), 0);
    ck_assert_int_eq(value, 1);
    ck_assert_int_eq(heddle_record(rt, &region, submit, nullptr), 0);
    ck_assert_int_eq(heddle_replay(rt, region, nullptr, 0), 0);
    ck_assert_int_eq(heddle_stop(rt), 0);
    ck_assert_int_eq(value, 2);
}
END_TEST
} // namespace

Suite *make_suite()
{
    Suite *suite = suite_create("exceptions");
    TCase *tests = tcase_create("record");
    tcase_add_test(tests, an_exception_ends_the_recording);
    suite_add_tcase(suite, tests);
    return suite;
}
