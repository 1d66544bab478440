/* Parses a subcommand's words and flags, and prints its help. */
#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/words.h"

typedef struct argument {
    const char *flag; /* NULL for a word */
    const char *value;
    bool is_option;
} argument;

struct command_line {
    char *options, *text;
    bool ignores_environment;
    int count;
    argument arguments[];
};

static const command_flag common_flags[] = {
    {"json", NULL, "print one JSON object", 0}, {"help", NULL, "print this help", 'h'}, {0}};

/* An option that is on or off may be given bare. */
static bool is_switch(const heddle_option *option)
{
    return strcmp(option->fallback, "on") == 0 || strcmp(option->fallback, "off") == 0;
}

static bool is_switch_value(const char *word)
{
    bool value;
    return hd_parse_boolean(word, &value);
}

static bool is_number(const char *word)
{
    char *end;
    return !isnan(strtod(word, &end)) && end != word && !*end;
}

/* Looks for `name`, or for `letter` if that is not 0. */
static const command_flag *find_flag(const command *chosen, const char *name, char letter)
{
    const command_flag *lists[] = {chosen->flags, common_flags};
    for (size_t i = 0; i < 2; i++)
        for (const command_flag *flag = lists[i]; flag && flag->name; flag++)
            if (letter ? flag->letter == letter : strcmp(flag->name, name) == 0)
                return flag;
    return NULL;
}

static const heddle_option *find_option(const command *chosen, const char *name)
{
    for (int i = 0; chosen->takes_options && heddle_option_at(i); i++)
        if (strcmp(heddle_option_at(i)->name, name) == 0)
            return heddle_option_at(i);
    return NULL;
}

static void report_unknown(const command *chosen, const char *typed, const char *name)
{
    command_guess guess = {.word = name};
    for (const command_flag *flag = chosen->flags; flag && flag->name; flag++)
        command_offer(&guess, flag->name);
    for (const command_flag *flag = common_flags; flag->name; flag++)
        command_offer(&guess, flag->name);
    for (int i = 0; chosen->takes_options && heddle_option_at(i); i++)
        command_offer(&guess, heddle_option_at(i)->name);
    int length = (int)strcspn(typed, "=");
    if (guess.nearest)
        command_fail(EXIT_BAD_INPUT, "unknown flag %.*s; did you mean --%s?", length, typed, guess.nearest);
    else
        command_fail(EXIT_BAD_INPUT, "unknown flag %.*s; `heddle %s --help` lists the flags", length, typed,
                     chosen->name);
}

/* Parses the flag at words[0]. Returns how many words it took, or 0 after printing the error. */
static int parse_flag(const command *chosen, char *const *words, argument *parsed)
{
    const char *typed = words[0], *next = words[1], *equals = strchr(typed, '=');
    bool is_long = typed[1] == '-';
    const char *start = typed + (is_long ? 2 : 1);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);

    const command_flag *flag = NULL;
    if (is_long)
        flag = find_flag(chosen, name, 0);
    else if (strlen(name) == 1)
        flag = find_flag(chosen, name, name[0]);
    const heddle_option *option = is_long && !flag ? find_option(chosen, name) : NULL;
    if (!flag && !option) {
        report_unknown(chosen, typed, name);
        return 0;
    }

    *parsed = (argument){flag ? flag->name : option->name, equals ? equals + 1 : "", !flag};
    if (flag && !flag->value && equals) {
        command_fail(EXIT_BAD_INPUT, "--%s takes no value", parsed->flag);
        return 0;
    }
    if (equals || (flag && !flag->value))
        return 1;
    if (flag && *flag->value == '[' && !(next && is_number(next)))
        return 1;
    if (option && is_switch(option) && !(next && is_switch_value(next))) {
        parsed->value = "on";
        return 1;
    }
    if (!next || strncmp(next, "--", 2) == 0) {
        command_fail(EXIT_BAD_INPUT, "--%s needs a value: %s", parsed->flag,
                     flag ? flag->help : option->help);
        return 0;
    }
    parsed->value = next;
    return 2;
}

/* A shell and the parser of options both read this form. */
static void write_quoted(FILE *to, const char *word)
{
    fputc('\'', to);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\"'\"'", to);
        else
            fputc(*word, to);
    fputc('\'', to);
}

static void write_shell_word(FILE *to, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)])
        fputs(word, to);
    else
        write_quoted(to, word);
}

static bool make_text(command_line *line, int argc, char **argv)
{
    size_t length;
    FILE *to = open_memstream(&line->text, &length);
    if (!to)
        return false;
    fputs("heddle", to);
    for (int i = 1; i < argc; i++) {
        fputc(' ', to);
        write_shell_word(to, argv[i]);
    }
    return fclose(to) == 0;
}

static bool make_options(command_line *line)
{
    size_t length;
    FILE *to = open_memstream(&line->options, &length);
    if (!to)
        return false;
    for (const argument *given = line->arguments; given < line->arguments + line->count; given++)
        if (given->is_option) {
            fprintf(to, " %s=", given->flag);
            write_quoted(to, given->value);
        }
    return fclose(to) == 0;
}

static bool parse_arguments(command_line *line, const command *chosen, int argc, char **argv)
{
    bool only_words = false;
    for (int i = 2, taken; i < argc; i += taken) {
        argument parsed = {.value = argv[i]};
        taken = 1;
        if (!only_words && strcmp(argv[i], "--") == 0) {
            only_words = true;
            continue;
        }
        if (!only_words && argv[i][0] == '-' && argv[i][1])
            taken = parse_flag(chosen, argv + i, &parsed);
        if (!taken)
            return false;
        line->arguments[line->count++] = parsed;
    }
    return true;
}

command_line *command_parse(const command *chosen, int argc, char **argv)
{
    command_line *line = calloc(1, sizeof *line + (size_t)argc * sizeof(argument));
    bool parsed = !line || parse_arguments(line, chosen, argc, argv);
    if (line && parsed && make_text(line, argc, argv) && make_options(line)) {
        const char *env = command_value(line, "env");
        line->ignores_environment = env ? !hd_is_on(env) : chosen->runs_many;
        return line;
    }
    if (parsed)
        command_fail(EXIT_RUN_FAILED, "out of memory");
    command_line_free(line);
    return NULL;
}

void command_line_free(command_line *line)
{
    if (!line)
        return;
    free(line->options);
    free(line->text);
    free(line);
}

const char *command_word(const command_line *line, int index)
{
    for (int i = 0; i < line->count; i++)
        if (!line->arguments[i].flag && index-- == 0)
            return line->arguments[i].value;
    return NULL;
}

const char *command_value_at(const command_line *line, const char *flag, int index)
{
    for (int i = 0; i < line->count; i++)
        if (line->arguments[i].flag && strcmp(line->arguments[i].flag, flag) == 0 && index-- == 0)
            return line->arguments[i].value;
    return NULL;
}

const char *command_value(const command_line *line, const char *flag)
{
    for (int i = line->count - 1; i >= 0; i--)
        if (line->arguments[i].flag && strcmp(line->arguments[i].flag, flag) == 0)
            return line->arguments[i].value;
    return NULL;
}

/* As in the library, the letter case of the option's name is free, and the last variable that is set wins. */
const char *command_option(const command_line *line, const char *name)
{
    const char *value = command_value(line, name);
    if (value || line->ignores_environment)
        return value;
    size_t prefix = strlen("HEDDLE_"), length = strlen(name);
    for (char **variable = environ; variable && *variable; variable++) {
        const char *rest = strncmp(*variable, "HEDDLE_", prefix) == 0 ? *variable + prefix : "";
        if (strncasecmp(rest, name, length) == 0 && rest[length] == '=' && rest[length + 1])
            value = rest + length + 1;
    }
    return value;
}

bool command_number(const command_line *line, const char *flag, int64_t least, int64_t most, int64_t *number)
{
    const char *text = command_value(line, flag);
    if (!text)
        return true;
    char *end;
    errno = 0;
    int64_t parsed = strtoll(text, &end, 10);
    if (errno || end == text || *end || parsed < least || parsed > most) {
        command_fail(EXIT_BAD_INPUT, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                     flag, least, most, text);
        return false;
    }
    *number = parsed;
    return true;
}

bool command_wants_json(const command_line *line)
{
    return command_value(line, "json") != NULL;
}

const char *command_options(const command_line *line)
{
    return line->options;
}

const char *command_text(const command_line *line)
{
    return line->text;
}

static void print_flag(const command_flag *flag, const char *fallback)
{
    int width = flag->letter ? printf("  -%c, --%s", flag->letter, flag->name) : printf("  --%s", flag->name);
    if (flag->value)
        width += printf(" %s", flag->value);
    printf("%*s%s", width < 26 ? 26 - width : 1, "", flag->help);
    if (*fallback)
        printf(" [%s]", fallback);
    putchar('\n');
}

void command_print_help(const command *chosen)
{
    printf("Usage: heddle %s %s\n\n%s\n\nFlags:\n", chosen->name, chosen->usage, chosen->summary);
    for (const command_flag *flag = chosen->flags; flag && flag->name; flag++)
        print_flag(flag, "");
    for (const command_flag *flag = common_flags; flag->name; flag++)
        print_flag(flag, "");
    if (!chosen->takes_options)
        return;
    printf("\nOptions of the runtime%s:\n",
           chosen->runs_many ? "" : ", which HEDDLE_NAME in the environment also sets");
    for (int i = 0; heddle_option_at(i); i++) {
        const heddle_option *option = heddle_option_at(i);
        command_flag flag = {option->name, is_switch(option) ? "[on|off]" : "VALUE", option->help, 0};
        if (!find_flag(chosen, option->name, 0) && !(chosen->runs_many && strcmp(option->name, "trace") == 0))
            print_flag(&flag, option->fallback);
    }
}
