/* A program in a Turkish locale, where numbers have a comma and I is not a big i. */
#include "fixture.h"

#include <ctype.h>
#include <locale.h>

static void speak_turkish(void)
{
    setenv("LOCPATH", LOCALES, 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "tr_TR.UTF-8"));
    unsetenv("LOCPATH");
    ck_assert_int_ne(tolower('I'), 'i');
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}

START_TEST(variables_are_heeded)
{
    speak_turkish();
    setenv("HEDDLE_WINDOW", "7", 1);
    setenv("HEDDLE_POLICY", "PRIO", 1);
    start("cpus=1");
    ck_assert_str_eq(heddle_option_value(rt, "window"), "7");
    ck_assert_str_eq(heddle_option_value(rt, "policy"), "PRIO");
    stop();
}
END_TEST

START_TEST(sizes_keep_their_meaning)
{
    speak_turkish();
    start("cpus=1 HOST-MEMORY=1.5MIB");
    ck_assert_uint_eq(heddle_memory_at(rt, HEDDLE_HOST)->capacity, 3 << 19);
    stop();
}
END_TEST

START_TEST(a_machine_keeps_its_meaning)
{
    speak_turkish();
    start("SIMULATE=CLASSIC=3");
    ck_assert_int_eq(heddle_worker_count(rt), 3);
    stop();
}
END_TEST

DEFINE_SUITE("locale", ONCE(variables_are_heeded), ONCE(sizes_keep_their_meaning),
             ONCE(a_machine_keeps_its_meaning))
