#include "layer.h"

#include <ctype.h>

hd_sp_layer hd_sp;
_Thread_local hd_sp_thread hd_sp_self;

static void HEDDLE_PRINTF(1, 0) say(const char *format, va_list values)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, values);
    fprintf(stderr, "heddle-starpu: %s\n", text);
}

void hd_sp_die(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    abort();
}

void hd_sp_warn(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (starpu_getenv_number("STARPU_SILENT") <= 0)
        say(format, values);
    va_end(values);
}

void *hd_sp_resize(void *memory, size_t bytes)
{
    void *resized = realloc(memory, bytes ? bytes : 1);
    if (!resized)
        hd_sp_die("out of memory, for %zu bytes", bytes);
    return resized;
}

void *hd_sp_zeros(size_t bytes)
{
    return memset(hd_sp_resize(NULL, bytes), 0, bytes);
}

void hd_sp_require_runtime(void)
{
    if (!hd_sp.rt)
        hd_sp_die("call starpu_init() first");
}

void hd_sp_require_program(const char *function)
{
    hd_sp_require_runtime();
    if (hd_sp_self.frame)
        hd_sp_die("%s() blocks, so a codelet or a callback cannot call it", function);
}

void hd_sp_check_outcome(int status, const char *what)
{
    if (status)
        hd_sp_die("%s ended with '%s'; this thread's last error was '%s'", what, heddle_status_text(status),
                  heddle_error());
}

void hd_sp_call_back(void (*function)(void *), void *arg, struct starpu_task *task)
{
    if (!function)
        return;
    hd_sp_thread *self = &hd_sp_self;
    hd_sp_frame frame = {.outer = self->frame, .task = task, .width = 1};
    frame.worker = frame.outer ? frame.outer->worker : self->worker ? hd_sp.first_of[self->worker - 1] : -1;
    self->frame = &frame;
    function(arg);
    self->frame = frame.outer;
}

int hd_sp_nothing(heddle_call *call)
{
    (void)call;
    return 0;
}

uint64_t hd_sp_in_heddle(void)
{
    uint64_t ended = heddle_count(hd_sp.rt, HEDDLE_TASKS_ENDED, HEDDLE_ALL);
    uint64_t submitted = heddle_count(hd_sp.rt, HEDDLE_TASKS_SUBMITTED, HEDDLE_ALL);
    return submitted > ended ? submitted - ended : 0;
}

heddle_task hd_sp_event(void)
{
    heddle_task event;
    hd_sp_check(heddle_event(hd_sp.rt, &event));
    return event;
}

void hd_sp_signal(heddle_task event)
{
    hd_sp_check(heddle_finish(hd_sp.rt, event, 0));
}

/* With a time limit, a thread that has paused the workers may wait too, as it may in StarPU. */
void hd_sp_await(heddle_task event)
{
    int status;
    do
        status =
            starpu_is_paused() ? heddle_wait_task_for(hd_sp.rt, event, 1) : heddle_wait_task(hd_sp.rt, event);
    while (status == HEDDLE_TIMED_OUT);
    hd_sp_check(status);
}

static atomic_int pauses;

void starpu_pause(void)
{
    hd_add(pauses, 1, seq_cst);
    hd_sp_check(heddle_pause(hd_sp.rt));
}

void starpu_resume(void)
{
    hd_sp_check(heddle_resume(hd_sp.rt));
    hd_subtract(pauses, 1, seq_cst);
}

int starpu_is_paused(void)
{
    return hd_load(pauses, seq_cst) > 0;
}

struct heddle_runtime *heddle_starpu_runtime(void)
{
    return hd_sp.rt;
}

char *starpu_getenv(const char *name)
{
    return getenv(name);
}

static double number_in(const char *name, double fallback, bool whole)
{
    char *text = getenv(name), *end;
    if (!text || !*text)
        return fallback;
    double number = whole ? (double)strtol(text, &end, 10) : strtod(text, &end);
    if (end == text || end[strspn(end, " \t\r\n")] || (whole && (number < -1 || number > INT_MAX)))
        hd_sp_die("%s is '%s', which is not a %s", name, text, whole ? "count" : "number");
    return number;
}

int starpu_getenv_number(const char *name)
{
    return (int)number_in(name, -1, true);
}

int starpu_getenv_number_default(const char *name, int fallback)
{
    int number = starpu_getenv_number(name);
    return number < 0 ? fallback : number;
}

float starpu_getenv_float_default(const char *name, float fallback)
{
    return (float)number_in(name, fallback, false);
}

/* A count of bytes, which may end in K, M or G. */
int starpu_get_env_size_default(const char *name, int fallback)
{
    static const char units[] = "BKMG";
    char *text = getenv(name), *end;
    if (!text || !*text)
        return fallback;
    long count = strtol(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : units;
    if (end == text || !unit || count < 0 || count > INT_MAX >> 10 * (unit - units))
        hd_sp_die("%s is '%s', which is not a size under 2G", name, text);
    return (int)count << 10 * (unit - units);
}
