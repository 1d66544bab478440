/* The Nth allocation of heddle_kernel_create() fails, for every N. The linker sends the library's calls here.
 */
#include "workers.h"

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(increment, (__global int *x), { x[get_global_id(0)]++; })

static _Thread_local int countdown;

static bool strikes(void)
{
    return countdown > 0 && --countdown == 0;
}

#define WRAP(type, name, parameters, arguments)              \
    type __real_##name parameters, __wrap_##name parameters; \
    type __wrap_##name parameters                            \
    {                                                        \
        return strikes() ? NULL : __real_##name arguments;   \
    }
typedef void *memory;
typedef char *string;
WRAP(memory, malloc, (size_t bytes), (bytes))
WRAP(memory, calloc, (size_t count, size_t size), (count, size))
WRAP(memory, realloc, (void *old, size_t bytes), (old, bytes))
WRAP(string, strdup, (const char *text), (text))

/* A shortage in the cache is only a miss, so some of these succeed, and must then work. */
START_TEST(a_shortage_is_an_error_and_no_more)
{
    const heddle_kernel kernel = HEDDLE_KERNEL_OF(increment);
    int x = 0, launched = 0, refused = 0;
    heddle_data data = heddle_vector(rt, &x, 1, sizeof x);
    for (int nth = 1, left = 0; left == 0; nth++) {
        heddle_codelet *codelet;
        countdown = nth;
        int status = heddle_kernel_create(rt, &kernel, &codelet);
        left = countdown;
        countdown = 0;
        ck_assert_msg(status == 0 || (status == HEDDLE_NO_MEMORY && !codelet), "%d: %s", nth, heddle_error());
        refused += status != 0;
        for (int worker = 0; worker < heddle_worker_count(rt) && !status; worker++, launched++)
            assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(worker)));
    }
    assert_ok(heddle_unregister(rt, data));
    ck_assert_int_eq(x, launched);
    ck_assert_int_ge(refused, 10);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernels short of memory");
    tcase_add_test(case_on_workers(suite, "shortage"), a_shortage_is_an_error_and_no_more);
    return suite;
}
