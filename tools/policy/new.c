/* `heddle policy new`: writes a working policy to start from. */
#include "kit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

/* Each @ stands for the name. */
static const char template[] =
    "/* @: a scheduling policy for Heddle. <heddle/policy.h> has all that it can ask and answer.\n"
    " *   cc -shared -fPIC @.c -o @.so $(pkg-config --cflags --libs heddle)\n"
    " *   heddle policy check ./@.so && heddle run cholesky --policy ./@.so:depth=1 */\n"
    "#include <heddle/policy.h>\n"
    "\n"
    "/* Runs once. The state is `state_size` zeroed bytes: here, the value of the option. */\n"
    "static int start(heddle_sched *s)\n"
    "{\n"
    "    return heddle_sched_number(s, \"depth\", heddle_sched_state(s));\n"
    "}\n"
    "\n"
    "/* Runs once for each job, when its predecessors have ended. Callbacks take turns, so none needs a "
    "lock. */\n"
    "static void ready(heddle_sched *s, heddle_job *job)\n"
    "{\n"
    "    const double *depth = heddle_sched_state(s);\n"
    "    /* The lowest key runs first: here, the job with the longest path of work still to come. */\n"
    "    double key = -*depth * heddle_job_critical_path(s, job);\n"
    "    /* Any worker that can run the job may take it from the shared queue. To choose, pass a worker's\n"
    "     * number: heddle_job_runs_on() and heddle_job_seconds() tell which can, and how fast. */\n"
    "    heddle_place(s, job, HEDDLE_SHARED, key);\n"
    "}\n"
    "\n"
    "static const heddle_option options[] = {\n"
    "    {\"depth\", \"1\", \"1 favours long paths, -1 short ones, and 0 keeps the order of arrival\"},\n"
    "    {0}};\n"
    "\n"
    "const heddle_policy heddle_plugin = HEDDLE_POLICY(\n"
    "    .name = \"@\", .summary = \"the longest remaining path first\", .options = options,\n"
    "    .state_size = sizeof(double), .start = start, .ready = ready);\n";

static bool write_policy(FILE *file, const char *name)
{
    for (const char *c = template; *c; c++)
        if (*c == '@')
            fputs(name, file);
        else
            fputc(*c, file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

int policy_new(const command_line *line, const char *name)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    size_t length = strspn(name, allowed);
    if (length == 0 || length > LONGEST_NAME || *name == '-' ||
        (name[length] && strcmp(name + length, ".c") != 0))
        return command_fail(EXIT_BAD_INPUT,
                            "'%s' is no name for a policy: use up to %d letters, digits, _ and -", name,
                            LONGEST_NAME);
    char stem[LONGEST_NAME + 1], path[LONGEST_NAME + 3];
    snprintf(stem, sizeof stem, "%.*s", (int)length, name);
    snprintf(path, sizeof path, "%s.c", stem);

    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return command_fail(EXIT_BAD_INPUT, "%s exists already, and is left as it is", path);
    if (!file || !write_policy(file, stem)) {
        int status = command_fail(EXIT_RUN_FAILED, "cannot write %s: %s", path, strerror(errno));
        if (file)
            remove(path);
        return status;
    }
    if (command_wants_json(line))
        return command_print_json(json_pack("{ss}", "file", path));
    printf("Wrote %s. Next:\n"
           "  cc -shared -fPIC %s -o %s.so $(pkg-config --cflags --libs heddle)\n"
           "  heddle policy check ./%s.so\n"
           "  heddle run cholesky --policy ./%s.so\n",
           path, path, stem, stem, stem);
    return EXIT_OK;
}
