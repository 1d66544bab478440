// Check's test cases for C++: CASE(name) { ... } defines one and lists it.
#ifndef TESTS_CASES_HPP
#define TESTS_CASES_HPP

#include <check.h>
#undef fail // which iostreams have too
#include <heddle.hpp>

#include <string>
#include <vector>

extern "C" {
Suite *make_suite();
void skip_without(const char *need, const char *reason);
}

inline std::vector<const TTest *> all_cases;

#define CASE(name)                                                          \
    static void name##_body();                                              \
    START_TEST(name)                                                        \
    {                                                                       \
        name##_body();                                                      \
    }                                                                       \
    END_TEST                                                                \
    static const bool name##_is_listed = (all_cases.push_back(name), true); \
    static void name##_body()

// Check's macros would split a condition at the commas of a template.
#define expect(...) ck_assert_msg((__VA_ARGS__), "%s", #__VA_ARGS__)

inline const std::string two_cores = "cpus=2 cuda=0 opencl=0 models=off";

// The exception of that type which a function throws.
template <class Exception, class Function> Exception thrown_by(Function function)
{
    try {
        function();
    } catch (const Exception &exception) {
        return exception;
    }
    ck_abort_msg("nothing was thrown");
    std::terminate();
}

inline bool mentions(const std::exception &exception, const char *part)
{
    return std::string(exception.what()).find(part) != std::string::npos;
}

#endif
