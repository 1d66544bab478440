/* Picks the subcommand. The build defines SUBCOMMANDS as X(name) for each. */
#include "cli.h"

#include <errno.h>
#include <string.h>

#define X(name) extern const command name##_command;
SUBCOMMANDS
#undef X

#define X(name) &name##_command,
static const command *const commands[] = {SUBCOMMANDS NULL};
#undef X

static void print_overview(FILE *to)
{
    fputs("Usage: heddle COMMAND [ARGUMENT...]\n\n"
          "Heddle runs graphs of tasks on CPU cores and GPUs.\n\nCommands:\n",
          to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  %-10s %.*s\n", (*each)->name, (int)strcspn((*each)->summary, "\n"), (*each)->summary);
    fputs("\n`heddle COMMAND --help` describes one, and `heddle --version` prints the version.\n"
          "The exit status is 0 for success, 1 for a failed run or check, and 2 for bad usage or input.\n",
          to);
}

/* NULL after printing the error. */
static const command *find_command(const char *name)
{
    command_guess guess = {.word = name};
    for (const command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, name) == 0)
            return *each;
        command_offer(&guess, (*each)->name);
    }
    if (guess.nearest)
        command_fail(EXIT_BAD_INPUT, "unknown command '%s'; did you mean %s?", name, guess.nearest);
    else
        command_fail(EXIT_BAD_INPUT, "unknown command '%s'; `heddle --help` lists the commands", name);
    return NULL;
}

static int run_subcommand(int argc, char **argv)
{
    const command *chosen = find_command(argv[1]);
    command_line *line = chosen ? command_parse(chosen, argc, argv) : NULL;
    if (!line)
        return EXIT_BAD_INPUT;
    int status = EXIT_OK;
    if (command_value(line, "help"))
        command_print_help(chosen);
    else
        status = command_check_files(chosen, line) ? chosen->run(line) : EXIT_BAD_INPUT;
    command_line_free(line);
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("heddle " HEDDLE_VERSION);
        return EXIT_OK;
    }
    if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 && strcmp(argv[1], "help") != 0)
        return run_subcommand(argc, argv);
    if (argc == 2) {
        print_overview(stdout);
        return EXIT_OK;
    }
    const command *chosen = find_command(argv[2]);
    if (chosen)
        command_print_help(chosen);
    return chosen ? EXIT_OK : EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
    /* Known before parsing, so that a usage error is JSON too. */
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--json") == 0)
            command_use_json();
    /* `heddle --json info` means `heddle info --json`. */
    if (argc > 2 && strcmp(argv[1], "--json") == 0) {
        char *flag = argv[1];
        argv[1] = argv[2];
        argv[2] = flag;
    }
    int status = dispatch(argc, argv);
    if ((fflush(stdout) || ferror(stdout)) && status == EXIT_OK) {
        fprintf(stderr, "heddle: cannot write the output: %s\n", strerror(errno));
        return EXIT_RUN_FAILED;
    }
    return status;
}
