#include "base/options.h"

#include "base/error.h"
#include "base/values.h"
#include "base/words.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPTION_ROW(field, name, parser, fallback, help) {name, fallback, help},
static const heddle_option table[] = {HD_OPTIONS(OPTION_ROW)};

static const char separators[] = " \t\r\n,;";
static const char variable_prefix[] = "HEDDLE_";

const heddle_option *heddle_option_at(int index)
{
    return index >= 0 && index < HD_OPTION_COUNT ? &table[index] : NULL;
}

static const char *option_name(const void *list, int index)
{
    (void)list;
    return index < HD_OPTION_COUNT ? table[index].name : NULL;
}

/* Letter case is ignored and _ stands for -, which also makes the environment's names match. */
static int find_option(const char *name, size_t length)
{
    for (int index = 0; index < HD_OPTION_COUNT; index++) {
        const char *valid = table[index].name;
        size_t i = 0;
        while (i < length && valid[i] == (name[i] == '_' ? '-' : hd_lower(name[i])))
            i++;
        if (i == length && !valid[i])
            return index;
    }
    return -1;
}

static int fail_unknown_option(const char *name, size_t length)
{
    char copy[128];
    snprintf(copy, sizeof copy, "%.*s", (int)length, name);
    return hd_fail_unknown("option", copy, option_name, NULL);
}

static int parse_value(hd_options *options, int index, const char *text)
{
    const char *expected = NULL;
    switch (index) {
#define PARSE_OPTION(field, name, parser, fallback, help)    \
    case HD_OPTION_##field:                                  \
        expected = hd_value_##parser(text, &options->field); \
        break;
        HD_OPTIONS(PARSE_OPTION)
    default:
        break;
    }
    if (expected)
        return heddle_fail(HEDDLE_BAD_OPTION, "option %s cannot be '%.200s': it takes %s", table[index].name,
                           text, expected);
    return 0;
}

/* Takes `value`, which may be NULL for want of memory. */
static int set_option(hd_options *options, int index, char *value)
{
    if (!value)
        return hd_no_memory();
    free(options->given[index]);
    options->given[index] = value;
    return parse_value(options, index, value);
}

/* Copies a value up to the next pair, joining quoted and bare parts as a shell does. A comma ends the value
 * unless what follows continues a list, as in simulate=cpu=8,gpu=2. Gives NULL if a quote is left open. */
static const char *copy_value(const char *text, char *value, bool is_list)
{
    char quote = 0;
    for (; *text; text++) {
        if (quote ? *text == quote : *text == '"' || *text == '\'') {
            quote = (char)(quote ? 0 : *text);
            continue;
        }
        if (!quote && strchr(separators, *text)) {
            size_t next = strcspn(text + 1, "= \t\r\n,;");
            if (!is_list || *text != ',' || !next || find_option(text + 1, next) >= 0)
                break;
        }
        *value++ = *text;
    }
    *value = '\0';
    return quote ? NULL : text;
}

static int apply_string(hd_options *options, const char *text)
{
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, "= \t\r\n,;");
        int index = find_option(text, length);
        if (index < 0)
            return fail_unknown_option(text, length);
        text += length + strspn(text + length, " \t");
        if (*text++ != '=')
            return heddle_fail(HEDDLE_BAD_OPTION, "option %s needs a value, as in %s=%s", table[index].name,
                               table[index].name, table[index].fallback);
        if (text[-2] == ' ')
            text += strspn(text, " \t");
        char *value = malloc(strlen(text) + 1);
        if (value && !(text = copy_value(text, value, index == HD_OPTION_simulate))) {
            free(value);
            return heddle_fail(HEDDLE_BAD_OPTION, "option %s has a quote that is not closed",
                               table[index].name);
        }
        int status = set_option(options, index, value);
        if (status)
            return status;
    }
    return 0;
}

/* Other software may share the prefix, so an unknown variable is a warning, not an error. */
static int apply_environment(hd_options *options)
{
    for (char **variable = environ; variable && *variable; variable++) {
        if (strncmp(*variable, variable_prefix, strlen(variable_prefix)) != 0)
            continue;
        const char *name = *variable + strlen(variable_prefix);
        size_t length = strcspn(name, "=");
        if (!name[length] || !name[length + 1])
            continue;
        int index = find_option(name, length);
        if (index < 0) {
            fail_unknown_option(name, length);
            hd_warn(options, "ignoring %s%.*s: %s", variable_prefix, (int)length, name, heddle_error());
            continue;
        }
        int status = set_option(options, index, strdup(name + length + 1));
        if (status)
            return hd_fail_within(status, "%s%.*s", variable_prefix, (int)length, name);
    }
    return 0;
}

int hd_options_parse(hd_options *options, const heddle_setup *setup)
{
    *options = (hd_options){.warn = setup->warn, .user = setup->user};
    for (int index = 0; index < HD_OPTION_COUNT; index++)
        parse_value(options, index, table[index].fallback);
    int status = apply_string(options, setup->options);
    /* The overrides come twice, since they too may say env=off. */
    if (!status)
        status = apply_string(options, setup->overrides);
    if (!status && options->env)
        status = apply_environment(options);
    return status ? status : apply_string(options, setup->overrides);
}

void hd_options_free(hd_options *options)
{
    for (int index = 0; index < HD_OPTION_COUNT; index++)
        free(options->given[index]);
}

const char *hd_options_value(const hd_options *options, const char *name)
{
    int index = find_option(name, strlen(name));
    if (index < 0)
        return NULL;
    return options->given[index] ? options->given[index] : table[index].fallback;
}

static bool make_directories(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool hd_cache_path(const hd_options *options, const char *leaf, bool create, char *path, size_t room)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    int length = -1;
    if (*options->cache)
        length = snprintf(path, room, "%s/%s", options->cache, leaf);
    else if (cache && *cache)
        length = snprintf(path, room, "%s/heddle/%s", cache, leaf);
    else if (home && *home)
        length = snprintf(path, room, "%s/.cache/heddle/%s", home, leaf);
    return length > 0 && (size_t)length < room && (!create || make_directories(path));
}

void hd_warn(const hd_options *options, const char *format, ...)
{
    char text[HD_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (options->warn)
        options->warn(text, options->user);
    else
        fprintf(stderr, "heddle: %s\n", text);
}
