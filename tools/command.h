/* What the subcommands of `heddle` share. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include <heddle.h>
#include <jansson.h>
#include <stdio.h>

#include "formats/input.h"

enum { EXIT_OK, EXIT_RUN_FAILED, EXIT_BAD_INPUT };

/* `--name VALUE` or `--name=VALUE`, or a bare `--name` if `value` is NULL. A `value` in brackets is a number
 * that may be left out. A flag whose `value` begins with FILE names a file to write, which is checked against
 * the inputs before the subcommand runs. */
typedef struct command_flag {
    const char *name, *value, *help;
    char letter; /* a short form, or 0 */
} command_flag;

typedef struct command_line command_line;

/* A subcommand NAME defines `const command NAME_command`, and its meson.build adds NAME to `subcommands`.
 * Every one takes --help and --json. */
typedef struct command {
    const char *name, *usage, *summary;
    const command_flag *flags; /* ends with a NULL name */
    bool takes_options;        /* the runtime's options are flags too, unless `flags` has the same name */
    bool runs_many;            /* it ignores the environment, and records no trace */
    bool runs_tasks;           /* so it writes the files that `trace` and `digests` name */
    int plain_words;           /* how many of the first words name no file; the rest count as inputs */
    int (*run)(const command_line *line); /* returns the exit status */
} command;

/* The word `index` after the subcommand that is no flag, or NULL past the last. */
const char *command_word(const command_line *line, int index);
/* The last value given for a flag, "" for a bare one, or NULL. The second gives each value in turn. */
const char *command_value(const command_line *line, const char *flag);
const char *command_value_at(const command_line *line, const char *flag, int index);
/* Parses a flag as a whole number in [least, most], leaving *number alone if it is absent. False after
 * printing the error. */
bool command_number(const command_line *line, const char *flag, int64_t least, int64_t most, int64_t *number);
bool command_wants_json(const command_line *line);
/* The value that a runtime option gets from the flags, or else from the environment; or NULL. */
const char *command_option(const command_line *line, const char *name);
/* For an input that the command line does not name: false after printing the error if it is an output too. */
bool command_may_read(const char *path);
/* The runtime options among the flags, quoted for heddle_setup.overrides. */
const char *command_options(const command_line *line);
/* The whole command line, quoted for a POSIX shell. */
const char *command_text(const command_line *line);

/* Finds the name that a misspelt word most likely meant. Start from {.word = word} and offer each name. */
typedef struct command_guess {
    const char *word, *nearest; /* `nearest` stays NULL while no name is close */
    size_t distance;
} command_guess;
void command_offer(command_guess *guess, const char *name);

/* Prints "heddle: message" on stderr, and with --json also {"error": message} on stdout. Returns `status`. */
int command_fail(int status, const char *format, ...) HEDDLE_PRINTF(2, 3);
/* command_fail() with heddle_error(), and the exit status that suits a status of the library. */
int command_fail_with(int heddle_status);
/* Drops all later output of these functions, so that of several processes only one speaks. */
void command_silence(void);
void command_warn(const char *format, ...) HEDDLE_PRINTF(1, 2);
/* A JSON string, in which bytes that are not UTF-8 become '?'; and a number, or null if it is not finite. */
json_t *command_json_text(const char *text);
json_t *command_json_number(double number);
/* Prints the one JSON object of a run and frees it. Returns the exit status. */
int command_print_json(json_t *object);
/* Redraws a line of progress on stderr, if that is a terminal and the work has taken a while. It is cleared
 * when `done` reaches `total`. */
void command_progress(const char *what, uint64_t done, uint64_t total);

#endif
