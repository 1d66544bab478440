/* The models on disk: what survives a run, a damaged file, and other processes. */
#include "fixture.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/store.h"

static fixture f;

static const char *cpu_file(const char *cache)
{
    static char path[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/" HD_STORE_FOLDER, cache);
    mkdir(folder, 0700);
    ck_assert(hd_store_path(path, folder, "some cpu"));
    return path;
}

static void write_file(const char *path, const char *text, size_t length)
{
    FILE *file = fopen(path, "w");
    ck_assert_uint_eq(fwrite(text, 1, length, file), length);
    ck_assert_int_eq(fclose(file), 0);
}

static const char *read_file(const char *path)
{
    static char text[4096];
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    return text;
}

/* Returns the number of warnings. */
static int learn(const char *cache, const char *codelet, double seconds)
{
    open_models(&f, "c", cache);
    record(hd_model_find(f.models, codelet, 7, 4096, 2e6), 0, seconds, 5);
    return close_models(&f);
}

/* 0 if nothing is stored. */
static double recall(const char *cache, const char *codelet)
{
    open_models(&f, "c", cache);
    bool known;
    double seconds = hd_model_predict(hd_model_find(f.models, codelet, 7, 4096, 2e6), 0, &known);
    ck_assert_int_eq(close_models(&f), 0);
    return known ? seconds : 0;
}

START_TEST(any_name_survives_a_run)
{
    static const char *const names[] = {"gemm", "", "two words", "end\nend", "100%", "#", "../x", "\xff\t"};
    const char *cache = make_folder();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        ck_assert_int_eq(learn(cache, names[i], 0.01 * (double)(i + 1)), 0);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_near(recall(cache, names[i]), 0.01 * (double)(i + 1), 1e-6);
    remove_folder(cache);
}
END_TEST

START_TEST(costs_follow_identity_when_devices_are_listed_in_another_order)
{
    const char *cache = make_folder();
    open_models(&f, "cgh", cache);
    hd_model *model = hd_model_find(f.models, "gemm", 1, 8, 1e9 / 3);
    record(model, 1, 0.01, 5);
    record(model, 2, 0.07, 5);
    for (int i = 0; i < 5; i++)
        hd_transfer_record(f.models, 2, true, 1000000000, 0.5);
    close_models(&f);

    open_models(&f, "hgg", cache);
    model = hd_model_find(f.models, "gemm", 1, 8, 1e9 / 3);
    ck_assert_uint_eq(hd_model_samples(model, 0), 5);
    assert_near(hd_model_predict(model, 0, NULL), 0.07, 1e-6);
    assert_near(hd_model_predict(model, 2, NULL), 0.01, 1e-6);
    assert_near(hd_transfer_predict(f.models, 0, true, 1000000000), 0.5, 1e-6);
    assert_near(hd_transfer_predict(f.models, 1, true, 1000000000), 0.1, 1e-3);
    close_models(&f);
    remove_folder(cache);
}
END_TEST

START_TEST(what_is_stored_is_the_mean_of_the_whole_run)
{
    const char *cache = make_folder();
    open_models(&f, "c", cache);
    hd_model *model = hd_model_find(f.models, "gemm", 7, 4096, 2e6);
    record(model, 0, 0.02, 300);
    record(model, 0, 9, 1);
    record(model, 0, 0.01, 100);
    close_models(&f);
    assert_near(recall(cache, "gemm"), 0.0175, 0.02);
    remove_folder(cache);
}
END_TEST

START_TEST(a_timing_of_many_tasks_counts_for_them_all)
{
    const char *cache = make_folder();
    open_models(&f, "c", cache);
    hd_model *model = hd_model_find(f.models, "gemm", 7, 4096, 2e6);
    record(model, 0, 0.02, 104);
    for (int batch = 0; batch < 10; batch++)
        hd_model_record(model, 0, 0.01, 90);
    close_models(&f);
    assert_near(recall(cache, "gemm"), 0.011, 0.01);
    remove_folder(cache);
}
END_TEST

START_TEST(a_simulated_worker_reads_models_and_never_changes_them)
{
    const char *cache = make_folder();
    for (const char *const *workers = (const char *const[]){"g", "s", "g", NULL}; *workers; workers++) {
        open_models(&f, *workers, cache);
        hd_model *model = hd_model_find(f.models, "gemm", 1, 8, 0);
        record(model, 0, **workers == 's' ? 9 : 0.01,
               hd_model_samples(model, 0) && **workers == 'g' ? 0 : 50);
        assert_near(hd_model_predict(model, 0, NULL), 0.01, 1e-6);
        close_models(&f);
    }
    remove_folder(cache);
}
END_TEST

START_TEST(the_first_version_stays_readable_however_it_was_saved)
{
    const char *cache = make_folder();
    char text[4096] = "\xEF\xBB\xBF", *end = text + (_i ? 3 : 0);
    for (const char *c = read_file(SAMPLES "/version-1.txt"); *c; c++)
        end += sprintf(end, _i && *c == '\n' ? " \r\n\r%c" : "%c", _i && *c == ' ' ? '\t' : *c);
    write_file(cpu_file(cache), text, (size_t)(end - text));
    assert_near(recall(cache, "two words"), 1.5e-3, 1e-9);
    remove_folder(cache);
}
END_TEST

START_TEST(a_file_cut_anywhere_gives_one_warning_and_is_replaced)
{
    const char *cache = make_folder(), *sample = read_file(SAMPLES "/version-1.txt");
    for (size_t length = 0; length < strlen(sample) - 1; length++) {
        write_file(cpu_file(cache), sample, length);
        ck_assert_int_eq(learn(cache, "gemm", 0.01), 1);
        assert_near(recall(cache, "gemm"), 0.01, 1e-6);
    }
    remove_folder(cache);
}
END_TEST

START_TEST(a_file_of_another_version_is_left_alone)
{
    static const char newer[] = "heddle-models 2\nwho knows\n";
    const char *cache = make_folder();
    write_file(cpu_file(cache), newer, strlen(newer));
    ck_assert_int_eq(learn(cache, "gemm", 0.01), 1);
    ck_assert_str_eq(read_file(cpu_file(cache)), newer);
    remove_folder(cache);
}
END_TEST

START_TEST(processes_that_save_at_once_lose_nothing)
{
    enum { PROCESSES = 4, ROUNDS = 10 };
    const char *cache = make_folder();
    char name[32];
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        int warnings = 0;
        for (int round = 0; round < ROUNDS; round++) {
            snprintf(name, sizeof name, "%d", process * ROUNDS + round);
            warnings += learn(cache, name, 0.01);
        }
        _exit(warnings);
    }
    for (int process = 0, ending; process < PROCESSES; process++)
        ck_assert(wait(&ending) > 0 && ending == 0);
    for (int i = 0; i < PROCESSES * ROUNDS; i++) {
        snprintf(name, sizeof name, "%d", i);
        assert_near(recall(cache, name), 0.01, 1e-6);
    }
    remove_folder(cache);
}
END_TEST

START_TEST(a_missing_or_read_only_home_costs_one_warning_at_most)
{
    enum { NOBODY = 65534 };
    bool writes_anywhere = geteuid() == 0 && seteuid(NOBODY) != 0;
    ck_assert_int_eq(learn("/dev/null/cache", "gemm", 0.01), 1);
    const char *cache = make_folder();
    learn(cache, "gemm", 0.01);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/" HD_STORE_FOLDER, cache);
    chmod(folder, 0500);
    ck_assert_int_eq(learn(cache, "trsm", 0.01), writes_anywhere ? 0 : 1);
    assert_near(recall(cache, "gemm"), 0.01, 1e-6);
    chmod(folder, 0700);
    remove_folder(cache);

    unsetenv("HOME");
    unsetenv("XDG_CACHE_HOME");
    ck_assert_int_eq(learn("", "gemm", 0.01), 1);
    ck_assert_int_eq(seteuid(getuid()), 0); /* or LeakSanitizer cannot look at the process */
}
END_TEST

START_TEST(a_run_that_learns_nothing_writes_nothing)
{
    const char *cache = make_folder();
    learn(cache, "tiny", 1e-6);
    ck_assert_int_ne(access(cpu_file(cache), F_OK), 0);
    for (int run = 0; run < 2; run++)
        learn(cache, "gemm", 0.01);
    struct stat before, after;
    ck_assert_int_eq(stat(cpu_file(cache), &before), 0);
    learn(cache, "gemm", 0.0101);
    ck_assert_int_eq(stat(cpu_file(cache), &after), 0);
    ck_assert_uint_eq(before.st_ino, after.st_ino);
    remove_folder(cache);
}
END_TEST

START_TEST(a_run_of_countless_shapes_leaves_the_other_models)
{
    const char *cache = make_folder();
    learn(cache, "gemm", 0.01);
    for (size_t run = 0; run < 4; run++) {
        open_models(&f, "c", cache);
        for (size_t i = 0; i < 3000; i++)
            record(hd_model_find(f.models, "rows", run * 3000 + i, i, 0), 0, 1e-3, 1);
        ck_assert_int_eq(close_models(&f), 0);
    }
    assert_near(recall(cache, "gemm"), 0.01, 1e-6);
    remove_folder(cache);
}
END_TEST

START_TEST(first_timings_on_a_device_never_add_up_to_trust)
{
    const char *cache = make_folder();
    for (int run = 0; run < 4; run++) {
        open_models(&f, "g", cache);
        hd_model *model = hd_model_find(f.models, "gemm", 1, 1 << 20, 1e9);
        record(model, 0, 0.8, 1);
        ck_assert_double_lt(hd_model_predict(model, 0, NULL), 0.01);
        ck_assert_int_eq(close_models(&f), 0);
    }
    remove_folder(cache);
}
END_TEST

DEFINE_SUITE("store", ONCE(first_timings_on_a_device_never_add_up_to_trust),
             ONCE(what_is_stored_is_the_mean_of_the_whole_run),
             ONCE(a_timing_of_many_tasks_counts_for_them_all), ONCE(any_name_survives_a_run),
             ONCE(costs_follow_identity_when_devices_are_listed_in_another_order),
             ONCE(a_simulated_worker_reads_models_and_never_changes_them),
             TIMES(the_first_version_stays_readable_however_it_was_saved, 2),
             ONCE(a_file_cut_anywhere_gives_one_warning_and_is_replaced),
             ONCE(a_file_of_another_version_is_left_alone), ONCE(processes_that_save_at_once_lose_nothing),
             ONCE(a_missing_or_read_only_home_costs_one_warning_at_most),
             ONCE(a_run_that_learns_nothing_writes_nothing),
             ONCE(a_run_of_countless_shapes_leaves_the_other_models))
