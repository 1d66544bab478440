/* What is remembered between runs: compiled kernels and tuned groups. */
#include "workers.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/cache.h"
#include "kernel/tune.h"

#include <heddle/kernel_language.h>

HEDDLE_KERNEL(increment, (__global int *x), { x[get_global_id(0)]++; })

static hd_text text_of(const char *string)
{
    hd_text text = {0};
    hd_text_put(&text, string);
    return text;
}

static glob_t entries(void)
{
    char pattern[128];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/kernels/*", own_folder());
    glob(pattern, 0, NULL, &found);
    return found;
}

static bool holds(const hd_text *key, const char *wanted)
{
    hd_text value = {0};
    bool hit = hd_cache_load(&(hd_options){.cache = own_folder()}, key, &value);
    ck_assert(!hit || strcmp(value.bytes, wanted) == 0);
    hd_text_free(&value);
    return hit;
}

/* An entry as version 1 writes it. */
static const char sample_name[] = "kernels/ba41aa06bbf608db";
static const char sample[] = "heddle-kernel-cache 1 3 5 40a0c38ba2cfdb9c\nkeyvalue";

START_TEST(a_cut_or_changed_entry_is_a_miss)
{
    hd_text key = text_of("key"), value = text_of("value");
    hd_cache_store(&(hd_options){.cache = own_folder()}, &key, &value);
    ck_assert(holds(&key, "value"));
    for (size_t place = 0; place < sizeof sample - 1; place++) {
        char changed[sizeof sample];
        memcpy(changed, sample, sizeof sample);
        changed[place] ^= 2;
        write_own_file(sample_name, changed, sizeof sample - 1);
        ck_assert(!holds(&key, ""));
        write_own_file(sample_name, sample, place);
        ck_assert(!holds(&key, ""));
    }
    write_own_file(sample_name, sample, sizeof sample - 1);
    ck_assert(holds(&key, "value"));
    hd_text_free(&key);
    hd_text_free(&value);
}
END_TEST

START_TEST(an_entry_of_a_later_version_is_a_miss)
{
    static const char later[] = "heddle-kernel-cache 2 3 5 40a0c38ba2cfdb9c\nkeyvalue";
    hd_text key = text_of("key"), value = text_of("value");
    hd_cache_store(&(hd_options){.cache = own_folder()}, &key, &value);
    write_own_file(sample_name, later, sizeof later - 1);
    ck_assert(!holds(&key, ""));
    hd_text_free(&key);
    hd_text_free(&value);
}
END_TEST

static const char *own_path(const char *name)
{
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", own_folder(), name);
    return path;
}

static void last_used(const char *name, time_t when)
{
    ck_assert_int_eq(utimensat(AT_FDCWD, own_path(name), (struct timespec[]){{when, 0}, {when, 0}}, 0), 0);
}

/* The large files take no room on the disk. */
START_TEST(a_full_cache_loses_what_was_used_longest_ago)
{
    static const struct {
        const char *name;
        bool stays;
    } by_age[] = {{"kernels/notes.txt", true},
                  {"kernels/0000000000000003.a1B2c3", false},
                  {"kernels/0000000000000002", false},
                  {"kernels/0000000000000004", true},
                  {"kernels/0000000000000001", true}};
    const hd_options options = {.cache = own_folder()};
    hd_text key = text_of("key"), other = text_of("other"), value = text_of("value");
    hd_cache_store(&options, &key, &value);
    last_used(sample_name, 1);
    for (size_t i = 0; i < sizeof by_age / sizeof *by_age; i++) {
        hd_cache_store(&options, &other, &value);
        ck_assert(i < 2 || access(own_path(by_age[1].name), F_OK) == 0);
        ck_assert_int_eq(truncate(write_own_file(by_age[i].name, "", 0), HD_CACHE_BYTES / 4), 0);
        last_used(by_age[i].name, 100 + (time_t)i);
    }
    ck_assert(holds(&key, "value"));

    hd_cache_store(&options, &other, &value);
    for (size_t i = 0; i < sizeof by_age / sizeof *by_age; i++)
        ck_assert_msg((access(own_path(by_age[i].name), F_OK) == 0) == by_age[i].stays, "%s", by_age[i].name);
    ck_assert(holds(&key, "value") && holds(&other, "value"));
    hd_text_free(&key);
    hd_text_free(&other);
    hd_text_free(&value);
}
END_TEST

START_TEST(readers_never_see_half_of_what_others_write)
{
    enum { WRITERS = 3, ROUNDS = 100, BYTES = 100000 };
    const hd_options options = {.cache = own_folder()};
    hd_text key = text_of("key"), value = {0};
    memset(hd_text_extend(&value, BYTES), 'v', BYTES);
    hd_cache_store(&options, &key, &value);
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() != 0)
            continue;
        for (int round = 0; round < ROUNDS; round++)
            hd_cache_store(&options, &key, &value);
        _exit(0);
    }
    for (int ended = 0; ended<WRITERS; ended += waitpid(-1, NULL, WNOHANG)> 0)
        ck_assert(holds(&key, value.bytes));
    glob_t found = entries();
    ck_assert_uint_eq(found.gl_pathc, 1);
    globfree(&found);
    hd_text_free(&key);
    hd_text_free(&value);
}
END_TEST

/* Starts a runtime, runs a kernel on each device, and counts those that had to compile it. */
static int compilations(const char *cache, const char *options)
{
    start_with("cache='%s'", cache);
    heddle_codelet *codelet =
        create((heddle_kernel)HEDDLE_KERNEL_OF(increment, .launch = HEDDLE_SINGLE, .options = options));
    int count = 0, x = 0, workers = heddle_worker_count(rt);
    heddle_data data = heddle_vector(rt, &x, 1, sizeof x);
    for (int worker = 0; worker < workers; worker++) {
        assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(worker)));
        count += (int)info_of(codelet, worker).compiled;
    }
    stop_workers();
    ck_assert_int_eq(x, workers);
    return count;
}

START_TEST(a_second_start_compiles_nothing)
{
    int cold = compilations(own_folder(), NULL);
    glob_t found = entries();
    ck_assert_uint_eq(found.gl_pathc, cold);
    ck_assert_int_eq(compilations(own_folder(), NULL), 0);
    ck_assert_int_eq(compilations(own_folder(), "-cl-mad-enable --fmad=false"), cold);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ck_assert_int_eq(truncate(found.gl_pathv[i], 5000), 0);
    ck_assert_int_eq(compilations(own_folder(), NULL), cold);
    ck_assert_int_eq(compilations(own_folder(), NULL), 0);
    ck_assert_int_ge(compilations(write_own_file("not a folder", "", 0), NULL), cold);
    globfree(&found);
}
END_TEST

/* Gives each trial a time by which groups of `fastest` items win. Returns how many trials there were. */
static int tune(hd_tuner *tuner, const size_t range[3], size_t fastest, double lead, int most,
                size_t group[3])
{
    int trials = 0;
    for (hd_trial trial; trials < most && !hd_tuner_choose(tuner, range, group, &trial); trials++) {
        ck_assert_uint_le(group[0] * group[1] * group[2], tuner->max_items);
        ck_assert_uint_le(group[2], tuner->max_shape[2]);
        double spike = trials == 2 ? 100 : 1;
        hd_tuner_record(tuner, &trial,
                        spike * (group[0] * group[1] * group[2] == fastest ? 1e-3 / lead : 1e-3));
    }
    return trials;
}

static hd_tuner new_tuner(size_t max_items)
{
    return (hd_tuner){.max_items = max_items, .max_shape = {1024, 1024, 64}};
}

START_TEST(the_fastest_group_wins_and_is_remembered)
{
    const size_t line[3] = {1 << 20, 1, 1}, tower[3] = {2, 1, 1 << 20}, tiny[3] = {100, 1, 1};
    size_t group[3];
    hd_tuner first = new_tuner(1024), second = first, noisy = first, narrow = new_tuner(96), old = first;
    ck_assert_int_eq(tune(&first, tiny, 64, 2, 100, group), 0);
    ck_assert_int_eq(tune(&first, line, 128, 2, 7, group), 7);
    hd_text saved = {0};
    hd_tuner_save(&first, &saved);
    hd_tuner_load(&second, saved.bytes);
    ck_assert_int_eq(tune(&second, line, 128, 2, 100, group), 5 * HD_TRIALS - 7);
    ck_assert_uint_eq(group[0], 128);
    hd_text_free(&saved);

    tune(&noisy, line, 128, 1.01, 100, group);
    ck_assert_uint_eq(group[0], 256);
    tune(&narrow, line, 1024, 2, 100, group);
    ck_assert_uint_eq(group[0], 64);
    tune(&first, tower, 64, 2, 100, group);
    ck_assert(group[0] == 2 && group[2] == 32);

    /* As version 1 writes it, with a group that this device cannot run and a line of nonsense. */
    hd_tuner_load(&old,
                  "83886090 256 1 1 3 900\n83886090 512 1 1 3 500\n83886090 4096 1 1 3 1\n99 1 1 1 9 9\nx");
    hd_tuner_choose(&old, line, group, NULL);
    ck_assert_uint_eq(group[0], 512);
}
END_TEST

START_TEST(devices_tune_during_real_work_and_remember)
{
    enum { LENGTH = 40000, LAUNCHES = 20, MAX_WORKERS = 64 };
    static int x[LENGTH];
    size_t groups[MAX_WORKERS] = {0};
    int launched = 0;
    for (int run = 0; run < 2; run++) {
        start_with("cache='%s'", own_folder());
        heddle_codelet *codelet = create((heddle_kernel)HEDDLE_KERNEL_OF(increment));
        heddle_data data = heddle_vector(rt, x, LENGTH, sizeof *x);
        for (int worker = 1; worker < heddle_worker_count(rt) && worker < MAX_WORKERS; worker++) {
            for (int i = 0; i < (run ? 1 : LAUNCHES); i++, launched++) {
                assert_ok(HEDDLE_SUBMIT(rt, codelet, heddle_update(data), heddle_on_worker(worker)));
                if (run || i == 0 || i >= LAUNCHES - 2)
                    assert_ok(heddle_wait(rt));
                if (run == 0 && i == 0)
                    ck_assert_uint_eq(info_of(codelet, worker).tuned, 0);
            }
            heddle_kernel_info info = info_of(codelet, worker);
            ck_assert_uint_eq(info.tuned, 1);
            ck_assert(info.group[0] <= info.max_group_items && info.warp_width > 0);
            ck_assert(run == 0 || info.group[0] == groups[worker]);
            groups[worker] = info.group[0];
            if (heddle_worker_at(rt, worker)->kind == HEDDLE_CUDA)
                ck_assert(info.registers > 0 && info.occupancy > 0 && info.occupancy <= 1);
        }
        stop_workers();
    }
    for (int i = 0; i < LENGTH; i++)
        if (x[i] != launched)
            ck_abort_msg("element %d is %d, not %d", i, x[i], launched);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("kernel cache");
    TCase *tests = tcase_create("cache");
    tcase_add_checked_fixture(tests, NULL, remove_own_folder);
    tcase_add_test(tests, a_cut_or_changed_entry_is_a_miss);
    tcase_add_test(tests, an_entry_of_a_later_version_is_a_miss);
    tcase_add_test(tests, a_full_cache_loses_what_was_used_longest_ago);
    tcase_add_test(tests, readers_never_see_half_of_what_others_write);
    tcase_add_test(tests, a_second_start_compiles_nothing);
    tcase_add_test(tests, the_fastest_group_wins_and_is_remembered);
    tcase_add_test(tests, devices_tune_during_real_work_and_remember);
    suite_add_tcase(suite, tests);
    return suite;
}
