/* `heddle run`. The build defines APPLICATIONS as X(name) for each, and APPLICATION_NAMES as their list. */
#include "measure.h"
#include "sides.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define X(name) extern const app name##_app;
APPLICATIONS
#undef X

#define X(name) &name##_app,
static const app *const apps[] = {APPLICATIONS NULL};
#undef X

enum { MOST_REPEATS = 1000 };

/* NULL after printing the error. */
static const app *find_app(const char *name)
{
    command_guess guess = {.word = name ? name : ""};
    for (const app *const *each = apps; *each; each++) {
        if (strcmp((*each)->name, guess.word) == 0)
            return *each;
        command_offer(&guess, (*each)->name);
    }
    if (name && guess.nearest) {
        command_fail(EXIT_BAD_INPUT, "unknown application '%s'; did you mean %s?", name, guess.nearest);
        return NULL;
    }
    char list[2048] = "";
    for (const app *const *each = apps; *each; each++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "\n  %-12s %s", (*each)->name,
                 (*each)->summary);
    if (name)
        command_fail(EXIT_BAD_INPUT, "unknown application '%s'; there are:%s", name, list);
    else
        command_fail(EXIT_BAD_INPUT, "name an application to run:%s", list);
    return NULL;
}

static int read_solving_flags(const command_line *line, app_run *run)
{
    const char *rhs = run->rhs_file = command_value(line, "rhs"), *solution = command_value(line, "solution");
    if (!rhs && !solution)
        return EXIT_OK;
    if (!run->app->takes_file)
        return command_fail(EXIT_BAD_INPUT, "%s solves no system, so it takes no --%s", run->app->name,
                            rhs ? "rhs" : "solution");
    if (!rhs)
        return command_fail(EXIT_BAD_INPUT, "--solution needs a right-hand side; give one with --rhs");
    if (command_value_at(line, "rhs", 1))
        return command_fail(EXIT_BAD_INPUT, "give --rhs once, with a column for each right-hand side");
    if (!run->file && !run->size)
        return command_fail(EXIT_BAD_INPUT,
                            "--rhs needs a matrix; give its file, or --size for a generated one");
    if (run->file && strcmp(run->file, "-") == 0 && strcmp(rhs, "-") == 0)
        return command_fail(EXIT_BAD_INPUT, "the matrix and --rhs cannot both come from standard input");
    if (solution && strcmp(solution, "-") == 0)
        return command_fail(EXIT_BAD_INPUT,
                            "--solution needs a file, since the report goes to standard output");
    return command_may_read(rhs) ? EXIT_OK : EXIT_BAD_INPUT;
}

static int read_arguments(const command_line *line, app_run *run, int64_t *repeats)
{
    int64_t size = 0, tile = 0, iterations = 0;
    if (!command_number(line, "size", 1, INT32_MAX, &size) ||
        !command_number(line, "tile", 1, INT32_MAX, &tile) ||
        !command_number(line, "iterations", 1, INT32_MAX, &iterations) ||
        !command_number(line, "repeat", 1, MOST_REPEATS, repeats))
        return EXIT_BAD_INPUT;
    run->size = (size_t)size;
    run->tile = (size_t)tile;
    run->iterations = (size_t)iterations;
    run->file = command_word(line, 1);
    const char *name = run->app->name;
    if (run->file && !run->app->takes_file)
        return command_fail(EXIT_BAD_INPUT, "%s reads no file, but '%s' was given", name, run->file);
    if (command_word(line, 2))
        return command_fail(EXIT_BAD_INPUT, "%s reads one file, but '%s' is a second", name,
                            command_word(line, 2));
    if (run->file && size)
        return command_fail(EXIT_BAD_INPUT, "give a file or --size, not both");
    if (iterations && !run->app->takes_iterations)
        return command_fail(EXIT_BAD_INPUT, "%s does not iterate, so it takes no --iterations", name);
    if (read_solving_flags(line, run))
        return EXIT_BAD_INPUT;
    if (!command_value(line, "mpi"))
        return EXIT_OK;
    if (!run->app->takes_mpi)
        return command_fail(EXIT_BAD_INPUT, "%s runs in one process only, so it takes no --mpi", name);
#ifdef HAVE_MPI
    run->transport = &app_mpi;
    return EXIT_OK;
#else
    return command_fail(EXIT_BAD_INPUT, "this heddle was built without MPI");
#endif
}

static int by_seconds(const void *left, const void *right)
{
    const app_sample *a = left, *b = right;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static void set_count(json_t *object, const char *key, double count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

/* The figures are those of the median run, but for the residual, which is the last or the one that failed. */
static json_t *summarise(const app_run *run, app_sample *samples, size_t count)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(runs, json_pack("{so so}", "seconds", command_json_number(samples[i].seconds),
                                              "residual", command_json_number(samples[i].residual)));
    double residual = samples[count - 1].residual;
    qsort(samples, count, sizeof *samples, by_seconds);
    const app_sample *median = &samples[count / 2];

    json_t *result =
        json_pack("{ss sI sI so si sb}", "application", run->app->name, "size", (json_int_t)run->size, "tile",
                  (json_int_t)run->tile, "policy", command_json_text(heddle_option_value(run->rt, "policy")),
                  "ranks", run->ranks, "simulated", *heddle_option_value(run->rt, "simulate") != 0);
    json_object_set_new(result, "seconds", command_json_number(median->seconds));
    json_object_set_new(result, "gflops", command_json_number(run->flops / 1e9 / median->seconds));
    json_object_set_new(result, "residual", command_json_number(residual));
    json_object_update(result, run->reported);
    json_t *tasks = json_object();
    set_count(tasks, "cpu", median->tasks[HEDDLE_CPU]);
    set_count(tasks, "cuda", median->tasks[HEDDLE_CUDA]);
    set_count(tasks, "opencl", median->tasks[HEDDLE_OPENCL]);
    json_object_set_new(result, "tasks", tasks);
    set_count(result, "launches", median->launches);
    set_count(result, "bytes_moved", median->bytes_moved);
    set_count(result, "evictions", median->evictions);
    json_object_set_new(result, "joules",
                        json_pack("{so so so}", "cpu", command_json_number(median->joules[HEDDLE_CPU]),
                                  "cuda", command_json_number(median->joules[HEDDLE_CUDA]), "opencl",
                                  command_json_number(median->joules[HEDDLE_OPENCL])));
    json_object_set_new(result, "runs", runs);
    return result;
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void print_reported(json_t *reported)
{
    const char *key;
    json_t *value;
    json_object_foreach(reported, key, value)
    {
        printf("  %-16s ", strcmp(key, "logdet") == 0 ? "log-determinant" : key);
        if (json_is_string(value))
            fputs(json_string_value(value), stdout);
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
        putchar('\n');
    }
}

static void print_result(const app_run *run, const json_t *result)
{
    printf("%s of %s, size %zu, tile %zu, policy %s", run->app->name,
           run->file ? run->file : "generated input", run->size, run->tile,
           json_string_value(json_object_get(result, "policy")));
    if (run->ranks > 1)
        printf(", %d ranks", run->ranks);
    printf("\n  %-16s %.4g s%s, %.*f GFLOP/s\n", "time", number_at(result, "seconds"),
           json_is_true(json_object_get(result, "simulated")) ? " (simulated)" : "",
           number_at(result, "gflops") < 10 ? 3 : 1, number_at(result, "gflops"));
    const json_t *runs = json_object_get(result, "runs"), *tasks = json_object_get(result, "tasks");
    if (json_array_size(runs) > 1) {
        printf("  %-16s", "the median of");
        for (size_t i = 0; i < json_array_size(runs); i++)
            printf(" %.4g", number_at(json_array_get(runs, i), "seconds"));
        puts(" s");
    }
    print_reported(run->reported);
    if (run->computes)
        printf("  %-16s %.2e\n", "residual", run->residual);
    printf("  %-16s %.0f on cpu, %.0f on cuda, %.0f on opencl\n", "tasks", number_at(tasks, "cpu"),
           number_at(tasks, "cuda"), number_at(tasks, "opencl"));
    printf("  %-16s %.1f MiB\n", "moved", number_at(result, "bytes_moved") / 0x1p20);
    const char *kind;
    json_t *joules;
    json_object_foreach(json_object_get(result, "joules"), kind, joules)
    {
        if (json_is_number(joules))
            printf("  energy on %-6s %.4g J\n", kind, json_number_value(joules));
    }
}

static bool is_right(const app_run *run)
{
    return !run->computes || run->residual <= run->tolerance;
}

/* Gives *result unless it prints an error. */
static int repeat(app_run *run, size_t repeats, json_t **result)
{
    static app_sample samples[MOST_REPEATS];
    size_t done = 0;
    do {
        if (app_measure(run, &samples[done++]))
            return command_fail(EXIT_RUN_FAILED, "%s", heddle_error());
    } while (done < repeats && is_right(run));
    *result = summarise(run, samples, done);
    return EXIT_OK;
}

/* Frees the result. A wrong answer is printed with its figures, since they help to find the cause. */
static int conclude(const command_line *line, const app_run *run, json_t *result)
{
    char error[128];
    json_object_update(result, run->reported); /* a transport reports as it stops */
    snprintf(error, sizeof error, "the check failed: the residual is %.2e, and at most %.2e passes",
             run->residual, run->tolerance);
    if (!is_right(run))
        json_object_set_new(result, "error", json_string(error));
    int exit_status = EXIT_OK;
    if (command_wants_json(line))
        exit_status = command_print_json(json_incref(result));
    else if (run->rank == 0)
        print_result(run, result);
    json_decref(result);
    return is_right(run) ? exit_status : command_fail(EXIT_RUN_FAILED, "%s", error);
}

static int run_app(const command_line *line)
{
    app_run run = {.app = find_app(command_word(line, 0)), .transport = &app_one_process};
    int64_t repeats = 1;
    if (!run.app || read_arguments(line, &run, &repeats))
        return EXIT_BAD_INPUT;

    json_t *result = NULL;
    const char *solution = command_value(line, "solution");
    int exit_status, status = app_open(&run, command_options(line));
    if (!status && solution)
        status = app_agree(&run, run.rank == 0 ? app_may_write(solution) : 0);
    if (status)
        exit_status = command_fail(status == HEDDLE_DEVICE_FAULT ? EXIT_RUN_FAILED : EXIT_BAD_INPUT, "%s",
                                   heddle_error());
    else
        exit_status = repeat(&run, (size_t)repeats, &result);
    if (exit_status == EXIT_OK && solution && is_right(&run) &&
        app_agree(&run, run.rank == 0 ? app_write_solution(&run, solution) : 0))
        exit_status = command_fail(EXIT_RUN_FAILED, "%s", heddle_error());
    /* Under mpirun, the first rank to exit with an error ends the others. */
    fflush(stdout);
    if (app_close(&run) && exit_status == EXIT_OK)
        exit_status = command_fail(EXIT_RUN_FAILED, "%s", heddle_error());
    if (exit_status == EXIT_OK)
        exit_status = conclude(line, &run, result);
    else
        json_decref(result);
    json_decref(run.reported);
    return exit_status;
}

static const command_flag flags[] = {
    {"size", "N", "the size of a generated problem, such as the order of a matrix", 0},
    {"tile", "B", "the edge of a tile; the default suits the size and the workers", 0},
    {"iterations", "N", "the steps of an application that iterates, or the most that it may take", 0},
    {"rhs", "B.mtx", "solve for the right-hand sides in the columns of this Matrix Market file", 0},
    {"solution", "FILE.mtx", "write their solutions there, if they pass the check", 0},
    {"repeat", "N", "run N times on fresh input, and report the median", 0},
    {"mpi", NULL, "spread the work over the ranks that mpirun started", 0},
    {0}};

const command run_command = {.name = "run",
                             .usage = "APPLICATION [FILE.mtx] [FLAG...]",
                             .summary = "Run an application, time it and check its answer\n\n"
                                        "The applications are " APPLICATION_NAMES ".",
                             .flags = flags,
                             .takes_options = true,
                             .runs_tasks = true,
                             .plain_words = 1,
                             .run = run_app};
