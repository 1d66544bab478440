#include "suite.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *shared_file(const char *name)
{
    static char path[PATH_MAX];
    const char *folder = getenv("TEST_SHARED_FOLDER");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "../shared", name);
    if (access(path, R_OK) == 0)
        return path;
    printf("skipped: %s is absent\n", path);
    return NULL;
}

void skip_without(const char *need, const char *reason)
{
    char needs[512], word[64];
    snprintf(needs, sizeof needs, " %s ", getenv("TEST_NEEDS") ? getenv("TEST_NEEDS") : "");
    snprintf(word, sizeof word, " %s ", need);
    ck_assert_msg(!strstr(needs, word), "TEST_NEEDS names %s, which cannot be used: %.900s", need, reason);
    printf("skipped, without %s: %s\n", need, reason);
}

long test_setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 0) : fallback;
}

long test_size(long quick, long full)
{
    return test_setting("TEST_FULL", 0) ? full : quick;
}

Suite *suite_of(const char *name, const suite_entry *entries, size_t count)
{
    Suite *suite = suite_create(name);
    for (const suite_entry *entry = entries; entry < entries + count; entry++) {
        TCase *own = tcase_create(entry->test->name);
        tcase_add_loop_test(own, entry->test, 0, entry->rounds);
        suite_add_tcase(suite, own);
    }
    return suite;
}

int main(void)
{
    SRunner *runner = srunner_create(make_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
