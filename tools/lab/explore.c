/* heddle explore: runs a program's CPU bodies in submission order and then in many seeded orders and places,
 * and compares what each task reads and writes. The program is unchanged; the environment sets its options.
 */
#include <errno.h>
#include <fcntl.h>
#include <heddle/lab.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "formats/support.h"
#include "formats/text.h"

/* Two nodes, so that a program with only CPU bodies has its data moved too. */
#define EXPLORE_MACHINE "nodes=2,cpu=2,gpu=1"
enum { DIGESTS, OUTPUT, ERRORS, FILES };

enum order {
    SERIAL,
    SHUFFLED,
    COMMUTED /* commuting and reducing tasks change places too, so rounding may differ */
};

typedef struct exploration {
    char **argv;
    const char *machine;
    char folder[PATH_MAX], paths[FILES][PATH_MAX + 16];
    unsigned patience; /* seconds; 0 for the first run, which sets it */

    /* What the first run did. */
    trace_table expected; /* how often it logged each hash */
    uint64_t lines, output;
    int ending;
    bool compare_output;

    bool spoils;       /* the finding is one that check mode shows */
    char finding[640]; /* empty while all runs agree */
} exploration;

typedef struct variable {
    const char *name, *value;
} variable;

enum { VARIABLES = 7 };

static void list_variables(variable list[VARIABLES], const exploration *e, const char *seed, enum order order,
                           const char *digests)
{
    list[0] = (variable){"HEDDLE_SIMULATE", e->machine};
    list[1] = (variable){"HEDDLE_BODIES", "on"};
    list[2] = (variable){"HEDDLE_REPRODUCIBLE", order == COMMUTED ? "off" : "on"};
    list[3] = (variable){"HEDDLE_DIGESTS", digests};
    list[4] = (variable){"HEDDLE_POLICY", order == SERIAL ? "eager" : "shuffle"};
    list[5] = (variable){"HEDDLE_WINDOW", order == SERIAL ? "1" : "auto"};
    list[6] = (variable){"HEDDLE_SEED", seed};
}

static bool redirect(int descriptor, const char *path, int flags)
{
    int file = open(path, flags | O_CLOEXEC, 0600);
    return file >= 0 && dup2(file, descriptor) >= 0;
}

static _Noreturn void become_program(const exploration *e, uint64_t seed, enum order order)
{
    char number[24];
    variable list[VARIABLES];
    snprintf(number, sizeof number, "%" PRIu64, seed);
    list_variables(list, e, number, order, order == COMMUTED ? "/dev/null" : e->paths[DIGESTS]);
    bool ready = redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
                 redirect(STDOUT_FILENO, e->paths[OUTPUT], O_WRONLY | O_CREAT | O_TRUNC) &&
                 redirect(STDERR_FILENO, e->paths[ERRORS], O_WRONLY | O_CREAT | O_TRUNC);
    for (int i = 0; i < VARIABLES; i++)
        ready = ready && setenv(list[i].name, list[i].value, 1) == 0;
    alarm(e->patience);
    if (ready)
        execvp(e->argv[0], e->argv);
    fprintf(stderr, "cannot run %s: %s\n", e->argv[0], strerror(errno));
    _exit(127);
}

static int run_program(const exploration *e, uint64_t seed, enum order order, int *ending)
{
    unlink(e->paths[DIGESTS]);
    fflush(NULL);
    pid_t process = fork();
    if (process == 0)
        become_program(e, seed, order);
    if (process < 0 || waitpid(process, ending, 0) != process)
        return heddle_fail(HEDDLE_NO_MEMORY, "cannot start a process: %s", strerror(errno));
    return 0;
}

static uint64_t hash_of_file(const char *path)
{
    uint64_t hash = 1;
    FILE *file = fopen(path, "re");
    for (int c; file && (c = getc_unlocked(file)) != EOF;)
        hash = (hash ^ (unsigned)c) * 0x100000001b3U;
    if (file)
        fclose(file);
    return hash;
}

static void show_errors(const exploration *e)
{
    char text[2048];
    FILE *file = fopen(e->paths[ERRORS], "re");
    if (!file)
        return;
    fseek(file, 1 - (long)sizeof text, SEEK_END); /* a shorter file stays at its start */
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    fputs(text, stderr);
}

/* Comparing */

static void blame(exploration *e, const char *verb, long argument, const char *task)
{
    const char *fault =
        strcmp(verb, "spoils") == 0 ? "is declared read-only, but the body changes it"
        : strcmp(verb, "writes") == 0
            ? "gets another result from the same inputs: the body reads or only partly fills some argument "
              "that it declares write-only, ignores a view's ld, uses memory that it does not declare, or "
              "depends on its worker"
            : "holds another value than in submission order: something writes to it without declaring so";
    e->spoils = strcmp(verb, "spoils") == 0;
    snprintf(e->finding, sizeof e->finding, "argument %ld of task %s %s", argument, task, fault);
}

/* Counts the hashes of a run in `seen`, and stops at the first that `expected`, if given, has fewer of. */
static int read_digests(exploration *e, const trace_table *expected, trace_table *seen, uint64_t *lines)
{
    FILE *file = fopen(e->paths[DIGESTS], "re");
    int status = 0;
    *lines = 0;
    for (char line[256]; file && !status && !*e->finding && fgets(line, sizeof line, file);) {
        char *rest = line + strcspn(line, " ");
        if (!*rest || !strchr(rest, '\n'))
            continue;
        *rest++ = 0;
        if (strcmp(line, "heddle-digests") == 0) {
            if (strcmp(rest, "1\n") != 0)
                status = heddle_fail(HEDDLE_BAD_ARGUMENT, "the program uses another version of Heddle");
            continue;
        }
        uint64_t hash = strtoull(rest, &rest, 16), count = trace_table_get(seen, hash) + 1;
        long argument = strtol(rest, &rest, 10);
        rest[strcspn(rest, "\n")] = 0;
        ++*lines;
        if (strcmp(line, "spoils") == 0 || (expected && count > trace_table_get(expected, hash)))
            blame(e, line, argument, rest + (*rest == ' '));
        else if (!trace_table_put(seen, hash, count))
            status = HEDDLE_NO_MEMORY;
    }
    if (file)
        fclose(file);
    return status;
}

static void describe_ending(char *text, size_t room, int ending)
{
    if (!WIFSIGNALED(ending))
        snprintf(text, room, "exits with %d", WEXITSTATUS(ending));
    else if (WTERMSIG(ending) == SIGALRM)
        snprintf(text, room, "does not end in time");
    else
        snprintf(text, room, "dies of a signal (%s)", strsignal(WTERMSIG(ending)));
}

static int run_first(exploration *e)
{
    time_t start = time(NULL);
    int status = run_program(e, 0, SERIAL, &e->ending);
    status = status ? status : read_digests(e, NULL, &e->expected, &e->lines);
    e->output = hash_of_file(e->paths[OUTPUT]);
    e->patience = 10 + 20 * (unsigned)(time(NULL) - start + 1);
    if (!status && !e->lines) {
        show_errors(e);
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "%s ran no task with data in the simulation; it must start Heddle "
                           "without env=off, and have CPU bodies",
                           e->argv[0]);
    }
    return status;
}

/* Only the program's own check can tell rounding from a wrong result. */
static int run_commuted(exploration *e, uint64_t seed)
{
    int ending = 0, status = run_program(e, seed, COMMUTED, &ending);
    char now[64];
    describe_ending(now, sizeof now, ending);
    if (!status && ending != e->ending)
        snprintf(e->finding, sizeof e->finding,
                 "the program %s only when commuting and reducing tasks change places: one of those accesses "
                 "needs its order, and should be an update",
                 now);
    return status;
}

static int run_again(exploration *e, uint64_t seed, enum order order)
{
    trace_table seen = {0};
    uint64_t lines = 0;
    int ending = 0, status = run_program(e, seed, order, &ending);
    status = status ? status : read_digests(e, &e->expected, &seen, &lines);
    free(seen.cells);
    if (status || *e->finding)
        return status;

    char now[64], before[64];
    describe_ending(now, sizeof now, ending);
    describe_ending(before, sizeof before, e->ending);
    bool same_output = hash_of_file(e->paths[OUTPUT]) == e->output;
    if (ending != e->ending)
        snprintf(e->finding, sizeof e->finding, "the program %s, but at first it %s", now, before);
    else if (lines != e->lines)
        snprintf(e->finding, sizeof e->finding, "the program runs fewer tasks than at first");
    else if (order == SERIAL) /* Output that differs even in one order holds times or the like. */
        e->compare_output &= same_output;
    else if (e->compare_output && !same_output)
        snprintf(
            e->finding, sizeof e->finding,
            "all declared data agree, but the program prints something else than in submission order: tasks "
            "share memory that they do not declare, unless it prints their order or workers "
            "(--ignore-output)");
    return 0;
}

/* Reporting */

static char *recipe_for(const exploration *e, uint64_t seed, enum order order)
{
    char *text = NULL, number[24];
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    variable list[VARIABLES];
    snprintf(number, sizeof number, "%" PRIu64, seed);
    list_variables(list, e, number, order, "/dev/null");
    for (int i = 0; i < VARIABLES; i++) {
        fprintf(out, "%s=", list[i].name);
        lab_write_quoted(out, list[i].value);
        fputc(' ', out);
    }
    fputs(e->spoils ? "HEDDLE_CHECK=on " : "", out);
    for (char **word = e->argv; *word; word++) {
        lab_write_quoted(out, *word);
        fputs(word[1] ? " " : "", out);
    }
    fclose(out);
    return text;
}

static int report_finding(const exploration *e, bool json, uint64_t seed, enum order order)
{
    char *recipe = recipe_for(e, seed, order);
    show_errors(e);
    if (json)
        command_print_json(json_pack("{sb sI so so}", "agree", false, "seed", (json_int_t)seed, "finding",
                                     command_json_text(e->finding), "reproduce", command_json_text(recipe)));
    else
        printf("seed %" PRIu64 ": %s\nTo run the program in that order, as for a debugger:\n  %s\n", seed,
               e->finding, recipe ? recipe : "");
    free(recipe);
    return EXIT_RUN_FAILED;
}

static int search(exploration *e, bool json, uint64_t first, uint64_t seeds)
{
    int status = run_first(e);
    if (!status && *e->finding)
        return report_finding(e, json, 0, SERIAL);
    status = status ? status : run_again(e, first, SERIAL);
    if (!status && *e->finding)
        return report_finding(e, json, first, SERIAL);
    uint64_t done = 0;
    enum order order = SHUFFLED;
    for (; done < seeds && !status && !*e->finding; done++) {
        command_progress("exploring", done, seeds);
        order = SHUFFLED;
        status = run_again(e, first + done, order);
        if (!status && !*e->finding) {
            order = COMMUTED;
            status = run_commuted(e, first + done);
        }
    }
    command_progress("exploring", seeds, seeds);
    if (status)
        return command_fail_with(status);
    if (*e->finding)
        return report_finding(e, json, first + done - 1, order);

    if (e->ending) {
        char ending[64];
        describe_ending(ending, sizeof ending, e->ending);
        show_errors(e);
        return command_fail(EXIT_RUN_FAILED, "the runs agree, but in each the program %s", ending);
    }
    if (json)
        return command_print_json(json_pack("{sb sI sb}", "agree", true, "seeds", (json_int_t)seeds,
                                            "output_compared", e->compare_output));
    printf("%" PRIu64 " seeds agree with submission order, in %" PRIu64 " reads and writes%s.\n", seeds,
           e->lines, e->compare_output ? " and in the output" : "");
    return EXIT_OK;
}

static int search_in_folder(exploration *e, bool json, uint64_t first, uint64_t seeds)
{
    char pattern[PATH_MAX];
    const char *base = getenv("TMPDIR");
    snprintf(pattern, sizeof pattern, "%s/heddle-explore-XXXXXX", base && *base ? base : "/tmp");
    if (!mkdtemp(pattern) || !realpath(pattern, e->folder))
        return command_fail(EXIT_RUN_FAILED, "cannot make %s: %s", pattern, strerror(errno));
    for (int file = 0; file < FILES; file++)
        snprintf(e->paths[file], sizeof e->paths[file], "%s/%d", e->folder, file);
    signal(SIGCHLD, SIG_DFL);
    int exit_status = search(e, json, first, seeds);
    for (int file = 0; file < FILES; file++)
        unlink(e->paths[file]);
    rmdir(e->folder);
    return exit_status;
}

static int explore(const command_line *line)
{
    int64_t seed = 1, seeds = 50;
    if (!command_number(line, "seed", 1, INT64_MAX / 2, &seed) ||
        !command_number(line, "seeds", 1, INT32_MAX, &seeds))
        return EXIT_BAD_INPUT;
    int words = 0;
    while (command_word(line, words))
        words++;
    if (!words)
        return command_fail(EXIT_BAD_INPUT, "explore needs a program, as in: heddle explore -- ./solver 100");
    const char *machine = command_value(line, "machine");
    exploration e = {.machine = machine && *machine ? machine : EXPLORE_MACHINE,
                     .compare_output = !command_value(line, "ignore-output")};
    int status = heddle_lab_check(
        NULL, &(heddle_lab_setup)HEDDLE_LAB_SETUP(.machine = e.machine, .policy = "shuffle"));
    if (status)
        return command_fail_with(status);
    e.argv = calloc((size_t)words + 1, sizeof *e.argv);
    if (!e.argv)
        return command_fail_with(trace_no_memory());
    for (int i = 0; i < words; i++)
        e.argv[i] = (char *)command_word(line, i);
    int exit_status = search_in_folder(&e, command_wants_json(line), (uint64_t)seed, (uint64_t)seeds);
    free(e.expected.cells);
    free(e.argv);
    return exit_status;
}

const command explore_command = {
    .name = "explore",
    .usage = "[--seeds N] [--machine M] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a program in many simulated orders and places, to find a wrong access mode",
    .flags = (const command_flag[]){{"seeds", "N", "how many orders to try; by default 50", 0},
                                    {"seed", "N", "the first seed; by default 1", 0},
                                    {"machine", "M",
                                     "a file, a preset, or counts; by default " EXPLORE_MACHINE, 'm'},
                                    {"ignore-output", NULL, "do not compare what the program prints", 0},
                                    {0}},
    .runs_tasks = true,
    .run = explore};
