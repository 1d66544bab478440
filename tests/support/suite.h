/* Each test program defines make_suite(), and main.c runs it. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <check.h>
#include <heddle.h>
#include <string.h>

/* A sanitizer multiplies the time and the memory that a test takes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

Suite *make_suite(void);

/* The path of a file among the reference inputs beside the checkout, valid until the next call. If they are
 * absent it prints that the test is skipped and gives NULL. */
const char *shared_file(const char *name);

/* Says that a test is skipped for want of something; or fails it, if that is among the words of TEST_NEEDS.
 */
void skip_without(const char *need, const char *reason);

/* The path of a new, empty folder, valid until the next call; and its removal, with all that it holds. */
const char *make_folder(void);
void remove_folder(const char *path);

/* A number from the environment, or `fallback`. */
long test_setting(const char *name, long fallback);

/* The size of a long test: `full` under TEST_FULL=1, else `quick`. */
long test_size(long quick, long full);

/* DEFINE_SUITE("name", ONCE(a), TIMES(b, 3)) defines make_suite(). A repeated test gets its round in `_i`.
 * Each test is a case of its own, so that CK_RUN_CASE picks it by name. */
typedef struct suite_entry {
    const TTest *test;
    int rounds;
} suite_entry;
Suite *suite_of(const char *name, const suite_entry *entries, size_t count);

#define TIMES(test, rounds) ((suite_entry){test, rounds})
#define ONCE(test) TIMES(test, 1)
#define DEFINE_SUITE(name, ...)                                           \
    Suite *make_suite(void)                                               \
    {                                                                     \
        const suite_entry entries[] = {__VA_ARGS__};                      \
        return suite_of(name, entries, sizeof entries / sizeof *entries); \
    }

#define assert_ok(call)                                                                    \
    do {                                                                                   \
        int status_ = (call);                                                              \
        ck_assert_msg(status_ == 0, "%s gave %d: %.900s", #call, status_, heddle_error()); \
    } while (0)

#define assert_mentions(text, part) \
    ck_assert_msg(strstr(text, part) != NULL, "'%s' is not in: %.900s", part, text)

#define assert_fails(call, expected, part)     \
    do {                                       \
        ck_assert_int_eq(call, expected);      \
        assert_mentions(heddle_error(), part); \
    } while (0)

#endif
