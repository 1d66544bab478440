#include "workers.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

heddle_runtime *rt;
static const char *folder;

void start_with(const char *options, ...)
{
    char own[512], all[600];
    va_list arguments;
    va_start(arguments, options);
    vsnprintf(own, sizeof own, options, arguments);
    va_end(arguments);
    snprintf(all, sizeof all, "cpus=1 models=off stall=60 opencl=1 %s", own);
    if (heddle_start(&rt, all) == 0)
        return;
    skip_without("opencl", heddle_error());
    snprintf(all, sizeof all, "cpus=1 models=off stall=60 %s", own);
    assert_ok(heddle_start(&rt, all));
}

void start_workers(void)
{
    start_with("lanes=2");
}

void stop_workers(void)
{
    if (rt)
        assert_ok(heddle_stop(rt));
    rt = NULL;
    const char *path = getenv("OCLGRIND_LOG");
    FILE *log = path ? fopen(path, "r") : NULL;
    if (log) {
        char complaint[900] = "";
        size_t length = fread(complaint, 1, sizeof complaint - 1, log);
        fclose(log);
        ck_assert_msg(length == 0, "Oclgrind says: %s", complaint);
    }
}

TCase *case_on_workers(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, start_workers, stop_workers);
    suite_add_tcase(suite, tests);
    return tests;
}

heddle_codelet *create(heddle_kernel kernel)
{
    heddle_codelet *codelet;
    kernel.size = sizeof kernel;
    assert_ok(heddle_kernel_create(rt, &kernel, &codelet));
    return codelet;
}

heddle_kernel_info info_of(const heddle_codelet *codelet, int worker)
{
    heddle_kernel_info info = HEDDLE_KERNEL_INFO();
    assert_ok(heddle_kernel_describe(codelet, worker, &info));
    return info;
}

int worker_of_kind(int kind)
{
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        if (heddle_worker_at(rt, worker)->kind == kind)
            return worker;
    skip_without(kind == HEDDLE_CUDA ? "cuda" : "opencl", "there is no such device");
    return -1;
}

const char *own_folder(void)
{
    if (!folder)
        folder = make_folder();
    return folder;
}

const char *write_own_file(const char *name, const void *bytes, size_t count)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", own_folder(), name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, count, file), count);
    fclose(file);
    return path;
}

void remove_own_folder(void)
{
    if (folder)
        remove_folder(folder);
    folder = NULL;
}
