/* Refuses a command line that would write to one of its own inputs, or twice to one file. Files are told
 * apart by what the system says they are, so no spelling or link gets past. */
#include "cli.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

typedef struct output {
    char origin[64]; /* the flag or variable that names it */
    const char *path;
    struct stat file; /* if it does not exist yet, its folder */
    char new_name[NAME_MAX + 1];
} output;

static HD_ARRAY(output) outputs;

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Finds where opening a path that leads nowhere would create a file. */
static bool locate_new(output *out)
{
    enum { MOST_LINKS = 40 };
    char path[2 * PATH_MAX], target[PATH_MAX], copy[PATH_MAX];
    snprintf(path, sizeof path, "%s", out->path);
    ssize_t length;
    for (int links = 0; links < MOST_LINKS && (length = readlink(path, target, sizeof target - 1)) > 0;
         links++) {
        target[length] = '\0';
        snprintf(copy, sizeof copy, "%.*s", PATH_MAX - 1, path);
        snprintf(path, sizeof path, "%s/%s", *target == '/' ? "" : dirname(copy), target);
    }
    const char *slash = strrchr(path, '/');
    snprintf(out->new_name, sizeof out->new_name, "%.*s", NAME_MAX, slash ? slash + 1 : path);
    return *out->new_name && stat(dirname(path), &out->file) == 0;
}

/* Devices and pipes hold nothing that a write could destroy. */
static bool add_output(const char *prefix, const char *name, const char *path)
{
    output out = {.path = path};
    if (!path || !*path || (stat(path, &out.file) == 0 ? !S_ISREG(out.file.st_mode) : !locate_new(&out)))
        return true;
    snprintf(out.origin, sizeof out.origin, "%s%s", prefix, name);
    for (size_t i = 0; i < outputs.count; i++)
        if (is_same(&outputs.at[i].file, &out.file) && strcmp(outputs.at[i].new_name, out.new_name) == 0)
            return !command_fail(EXIT_BAD_INPUT, "%s and %s would both write to '%s'", outputs.at[i].origin,
                                 out.origin, path);
    return hd_array_append(outputs, out) || !command_fail(EXIT_RUN_FAILED, "out of memory");
}

static bool add_outputs(const command *chosen, const command_line *line)
{
    bool sound = true;
    for (const command_flag *flag = chosen->flags; sound && flag && flag->name; flag++) {
        const char *path = command_value(line, flag->name);
        if (path && strncmp(flag->value ? flag->value : "", "FILE", 4) == 0)
            sound = add_output("--", flag->name, path);
    }
    static const char *const recorders[][2] = {{"trace", "HEDDLE_TRACE"}, {"digests", "HEDDLE_DIGESTS"}};
    for (size_t i = 0; sound && chosen->runs_tasks && i < sizeof recorders / sizeof *recorders; i++) {
        bool is_flag = command_value(line, recorders[i][0]);
        sound =
            add_output(is_flag ? "--" : "", recorders[i][!is_flag], command_option(line, recorders[i][0]));
    }
    return sound;
}

bool command_may_read(const char *path)
{
    struct stat input, printed;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) ||
        !S_ISREG(input.st_mode))
        return true;
    if (fstat(STDOUT_FILENO, &printed) == 0 && is_same(&input, &printed)) {
        command_spare_output();
        return !command_fail(EXIT_BAD_INPUT, "standard output is the input '%s'", path);
    }
    for (size_t i = 0; i < outputs.count; i++)
        if (is_same(&input, &outputs.at[i].file))
            return !command_fail(EXIT_BAD_INPUT, "%s '%s' would overwrite the input '%s'",
                                 outputs.at[i].origin, outputs.at[i].path, path);
    return true;
}

/* Only a policy knows which of its options are files, and a path may hold the marks that part them. So every
 * stretch between two marks is tried: the whole, a plug-in's path, and the value of each option. */
static bool may_read_parts(const char *text)
{
    enum { MOST_MARKS = 16 }; /* within one path */
    for (const char *start = text; *start; start += strcspn(start, ",="), start += *start != '\0') {
        start += start == text ? 0 : strspn(start, " ");
        const char *end = start;
        for (int marks = 0; *end && marks < MOST_MARKS; marks++) {
            char path[PATH_MAX];
            end += 1 + strcspn(end + 1, ",: ");
            snprintf(path, sizeof path, "%.*s", (int)(end - start), start);
            if (strcmp(path, "-") != 0 && !command_may_read(path))
                return false;
        }
    }
    return true;
}

bool command_check_files(const command *chosen, const command_line *line)
{
    bool sound = add_outputs(chosen, line);
    const char *text;
    for (int i = 0; sound && (text = command_word(line, i)); i++)
        sound = i < chosen->plain_words || command_may_read(text);
    static const char *const names[] = {"machine", "simulate", "durations", "policy", "policies"};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
        bool (*may_read)(const char *) = n < 3 ? command_may_read : may_read_parts;
        for (int i = 0; sound && (text = command_value_at(line, names[n], i)); i++)
            sound = may_read(text);
        if (sound && chosen->takes_options && (text = command_option(line, names[n])))
            sound = may_read(text);
    }
    return sound;
}
