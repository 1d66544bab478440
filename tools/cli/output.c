/* Errors, warnings, JSON and progress. */
#include "cli.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool json_pending; /* standard output still awaits its one object */
static bool silent;
static atomic_bool progress_drawn;

void command_use_json(void)
{
    json_pending = true;
}

void command_spare_output(void)
{
    json_pending = false;
}

void command_silence(void)
{
    silent = true;
}

static void clear_progress(void)
{
    if (atomic_exchange_explicit(&progress_drawn, false, memory_order_relaxed))
        fputs("\r\033[K", stderr);
}

static void say(const char *prefix, const char *message)
{
    clear_progress();
    if (!silent)
        fprintf(stderr, "heddle: %s%s\n", prefix, message);
}

json_t *command_json_text(const char *text)
{
    json_t *string = json_string(text);
    char *copy = string || !text ? NULL : strdup(text);
    if (!copy)
        return string ? string : json_null();
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    string = json_string(copy);
    free(copy);
    return string;
}

json_t *command_json_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

int command_print_json(json_t *object)
{
    json_pending = false;
    if (!object)
        return command_fail(EXIT_RUN_FAILED, "out of memory for the JSON output");
    bool failed = !silent && (json_dumpf(object, stdout, JSON_INDENT(2)) || putchar('\n') == EOF);
    json_decref(object);
    return failed ? command_fail(EXIT_RUN_FAILED, "cannot write the output") : EXIT_OK;
}

int command_fail(int status, const char *format, ...)
{
    char message[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    say("", message);
    if (json_pending)
        command_print_json(json_pack("{so}", "error", command_json_text(message)));
    return status;
}

int command_fail_with(int heddle_status)
{
    bool bad_input = heddle_status == HEDDLE_BAD_OPTION || heddle_status == HEDDLE_BAD_ARGUMENT ||
                     heddle_status == HEDDLE_IO_ERROR || heddle_status == HEDDLE_NO_WORKER;
    return command_fail(bad_input ? EXIT_BAD_INPUT : EXIT_RUN_FAILED, "%s", heddle_error());
}

void command_warn(const char *format, ...)
{
    char message[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    say("warning: ", message);
}

void command_progress(const char *what, uint64_t done, uint64_t total)
{
    static const double quiet_seconds = 0.5, redraw_seconds = 0.1;
    static double next_draw; /* 0 between pieces of work */
    if (done >= total) {
        next_draw = 0;
        clear_progress();
        return;
    }
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (next_draw == 0)
        next_draw = now + quiet_seconds;
    if (now < next_draw)
        return;
    next_draw = now + redraw_seconds;
    if (silent || !isatty(STDERR_FILENO))
        return;
    fprintf(stderr, "\r%s: %.0f%% (%llu of %llu)\033[K", what, floor(100.0 * (double)done / (double)total),
            (unsigned long long)done, (unsigned long long)total);
    atomic_store_explicit(&progress_drawn, true, memory_order_relaxed);
}
