#include "base/error.h"

#include "base/words.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The library's thread-local storage is static, and dlopen() has only about a kilobyte of that for all
 * libraries. So a thread gets room on the heap at its first long message. */
static _Thread_local char short_room[160], *long_room;
static _Thread_local int latest_status;
static pthread_key_t long_room_key;
static bool has_key;

static void free_long_room(void *room)
{
    long_room = NULL;
    free(room);
}

static void create_key(void)
{
    has_key = pthread_key_create(&long_room_key, free_long_room) == 0;
}

static void make_long_room(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (has_key && (long_room = malloc(HD_MESSAGE_SIZE)) && pthread_setspecific(long_room_key, long_room))
        free_long_room(long_room);
}

static char *message(void)
{
    return long_room ? long_room : short_room;
}

const char *heddle_error(void)
{
    return message();
}

const char *heddle_status_text(int status)
{
#define STATUS_TEXT(code, text) text,
    static const char *const texts[] = {HEDDLE_STATUSES(STATUS_TEXT)};
    return status >= 0 && (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

int heddle_fail(int status, const char *format, ...)
{
    char text[HD_MESSAGE_SIZE]; /* the old message may be among the arguments */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!long_room && strlen(text) >= sizeof short_room)
        make_long_room();
    if (!long_room)
        text[sizeof short_room - 1] = '\0';
    memcpy(message(), text, strlen(text) + 1);
    return latest_status = status;
}

int hd_fail_within(int status, const char *format, ...)
{
    char prefix[512];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    return heddle_fail(status, "%s: %s", prefix, message());
}

int hd_adopt_status(int given, const char *deed)
{
    if (latest_status != given)
        return heddle_fail(HEDDLE_FAILED, "%s %d", deed, given);
    return hd_as_failure(given);
}

void hd_error_clear(void)
{
    *message() = '\0';
    latest_status = 0;
}

int hd_error_status(void)
{
    return latest_status;
}

int hd_check_size(size_t size, size_t own, const char *what, const char *macro)
{
    enum { LARGEST_PLAUSIBLE = 4096 };
    if (size > own && size <= LARGEST_PLAUSIBLE)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "%s is from a later Heddle than " HEDDLE_VERSION ": it has %zu bytes, not %zu",
                           what, size, own);
    return size == own ? 0 : heddle_fail(HEDDLE_BAD_ARGUMENT, "%s must get its size from %s()", what, macro);
}

int hd_check_codelet(const heddle_codelet *codelet)
{
    if (!codelet || (codelet->size == sizeof *codelet && !codelet->name))
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a codelet must be made with HEDDLE_CODELET() and have a name");
    int status = hd_check_size(codelet->size, sizeof *codelet, "a codelet", "HEDDLE_CODELET");
    if (!status && codelet->flags & ~HD_CODELET_FLAGS)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a codelet has flags that Heddle " HEDDLE_VERSION " does not know");
    return status;
}

int hd_fail_unknown(const char *what, const char *name, const char *(*name_at)(const void *list, int index),
                    const void *list)
{
    char all[1024] = "";
    const char *nearest = NULL;
    size_t least = strlen(name) / 2 + 2;
    for (int i = 0; name_at(list, i); i++) {
        const char *valid = name_at(list, i);
        size_t used = strlen(all), distance = hd_edit_distance(name, valid);
        snprintf(all + used, sizeof all - used, "%s%s", i ? ", " : "", valid);
        /* A wrong letter is likelier than one too many or too few. */
        if (distance < least || (nearest && distance == least && strlen(valid) == strlen(name))) {
            least = distance;
            nearest = valid;
        }
    }
    if (nearest)
        return heddle_fail(HEDDLE_BAD_OPTION, "unknown %s '%.200s'; did you mean '%s'? Valid ones: %s", what,
                           name, nearest, all);
    return heddle_fail(HEDDLE_BAD_OPTION, "unknown %s '%.200s'. Valid ones: %s", what, name,
                       all[0] ? all : "none");
}
