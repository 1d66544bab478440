/* The library as an interpreter has it: loaded by dlopen(), and then called from new threads. */
#include "suite.h"

#include <dlfcn.h>
#include <pthread.h>

static void *library;
#define LOADED(function) (__extension__(__typeof__(function) *) dlsym(library, #function))

static void *register_and_fail(void *rt)
{
    static double x;
    ck_assert(LOADED(heddle_vector)(rt, &x, 1, sizeof x).serial);
    for (int length = 1; length < 2000; length++) {
        LOADED(heddle_fail)(HEDDLE_FAILED, "%*s", length, "");
        ck_assert_uint_eq(strlen(LOADED(heddle_error)()), length);
    }
    return NULL;
}

START_TEST(a_threads_first_call_works)
{
    heddle_runtime *rt;
    pthread_t thread;
    ck_assert_msg((library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL)), "%s", dlerror());
    ck_assert_int_eq(LOADED(heddle_start)(&rt, "cpus=1 cuda=0 opencl=0 models=off"), 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, register_and_fail, rt), 0);
    pthread_join(thread, NULL);
    ck_assert_int_eq(LOADED(heddle_stop)(rt), 0);
}
END_TEST

DEFINE_SUITE("loaded at run time", ONCE(a_threads_first_call_works))
