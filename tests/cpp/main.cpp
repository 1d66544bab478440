#include "cases.hpp"

Suite *make_suite()
{
    Suite *suite = suite_create("C++");
    for (const TTest *test : all_cases) {
        TCase *one = tcase_create(test->name);
        tcase_add_test(one, test);
        suite_add_tcase(suite, one);
    }
    return suite;
}
