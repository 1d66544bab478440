/* Each test program defines make_suite(), and main.c runs it. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <check.h>
#include <heddle.h>
#include <string.h>

Suite *make_suite(void);

/* The path of a file among the reference inputs beside the checkout, valid until the next call. If they are
 * absent it prints that the test is skipped and gives NULL. */
const char *shared_file(const char *name);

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
