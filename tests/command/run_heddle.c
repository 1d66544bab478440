#include "run_heddle.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *folder;
static char *last_out, *last_err;
static json_t *last_json;

static void remove_scratch_folder(void)
{
    remove_folder(folder);
}

const char *scratch_folder(void)
{
    if (!folder) {
        folder = make_folder();
        atexit(remove_scratch_folder);
    }
    return folder;
}

void write_scratch_file(const char *name, const char *contents)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(contents, file);
    ck_assert_int_eq(fclose(file), 0);
}

/* Closes the file. */
static char *contents_of(FILE *file)
{
    fseek(file, 0, SEEK_END);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *text = calloc(length + 1, 1);
    ck_assert_ptr_nonnull(text);
    ck_assert_uint_eq(fread(text, 1, length, file), length);
    fclose(file);
    return text;
}

HEDDLE_PRINTF(2, 0) static outcome run(const char *prefix, const char *format, va_list args)
{
    char words[16384], line[sizeof words + 32], shell[] = "sh", flag[] = "-c";
    ck_assert_int_lt(vsnprintf(words, sizeof words, format, args), sizeof words);
    snprintf(line, sizeof line, "%s%s", prefix, words);
    const char *chosen = getenv("TEST_HEDDLE");
    setenv("HEDDLE", chosen ? chosen : BUILT_HEDDLE, 1);

    FILE *out = tmpfile(), *err = tmpfile();
    ck_assert(out && err);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch_folder());
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
    pid_t child;
    ck_assert_int_eq(
        posix_spawn(&child, "/bin/sh", &actions, NULL, (char *[]){shell, flag, line, NULL}, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    int status;
    struct rusage usage;
    ck_assert_int_eq(wait4(child, &status, 0, &usage), child);

    free(last_out);
    free(last_err);
    json_decref(last_json);
    last_out = contents_of(out);
    last_err = contents_of(err);
    last_json = json_loads(last_out, 0, NULL);
    return (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), last_out, last_err,
                     json_is_object(last_json) ? last_json : NULL, usage.ru_maxrss};
}

outcome run_heddle(const char *arguments, ...)
{
    va_list args;
    va_start(args, arguments);
    outcome result = run("exec \"$HEDDLE\" ", arguments, args);
    va_end(args);
    return result;
}

outcome run_shell(const char *line, ...)
{
    va_list args;
    va_start(args, line);
    outcome result = run("", line, args);
    va_end(args);
    return result;
}

json_t *value_at(outcome run, const char *path)
{
    json_t *value = run.json;
    for (const char *key = path; value && *key;) {
        size_t length = strcspn(key, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_getn(value, key, length);
        key += length + (key[length] == '.');
    }
    ck_assert_msg(value != NULL, "no '%s' in: %.900s%.900s", path, run.out, run.err);
    return value;
}

double number_at(outcome run, const char *path)
{
    ck_assert_msg(json_is_number(value_at(run, path)), "'%s' is no number in: %.900s", path, run.out);
    return json_number_value(value_at(run, path));
}

const char *text_at(outcome run, const char *path)
{
    ck_assert_msg(json_is_string(value_at(run, path)), "'%s' is no string in: %.900s", path, run.out);
    return json_string_value(value_at(run, path));
}

bool has_devices(const char *flag)
{
    outcome run = run_heddle("info --cpus 1 --cuda 0 --opencl 0 %s --json", flag);
    size_t wanted = strtoul(strchr(flag, ' '), NULL, 10);
    if (json_array_size(json_object_get(run.json, "workers")) > wanted)
        return true;
    skip_without(strstr(flag, "cuda") ? "cuda" : "opencl", run.err);
    return false;
}
