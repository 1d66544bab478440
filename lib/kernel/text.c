#include "kernel/text.h"

#include "base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *hd_text_extend(hd_text *text, size_t count)
{
    if (text->failed)
        return NULL;
    size_t needed = text->length + count + 1;
    if (needed > text->room)
        text->bytes = hd_array_grown(text->bytes, &text->room, needed, 1);
    text->failed = needed > text->room;
    if (text->failed)
        return NULL;
    text->length += count;
    text->bytes[text->length] = '\0';
    return text->bytes + text->length - count;
}

void hd_text_add(hd_text *text, const void *bytes, size_t count)
{
    char *place = hd_text_extend(text, count);
    if (place && count)
        memcpy(place, bytes, count);
}

void hd_text_put(hd_text *text, const char *string)
{
    hd_text_add(text, string, strlen(string));
}

void hd_text_print(hd_text *text, const char *format, ...)
{
    va_list measure, print;
    va_start(measure, format);
    va_copy(print, measure);
    int count = vsnprintf(NULL, 0, format, measure);
    char *place = count < 0 ? NULL : hd_text_extend(text, (size_t)count);
    if (place)
        vsnprintf(place, (size_t)count + 1, format, print);
    else
        text->failed = true;
    va_end(print);
    va_end(measure);
}

void hd_text_free(hd_text *text)
{
    free(text->bytes);
    *text = (hd_text){0};
}

int hd_text_read(hd_text *text, const char *path, size_t limit)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    int error = 0;
    for (ssize_t got = 1; got && !error;) {
        char chunk[16384];
        got = read(file, chunk, sizeof chunk);
        if (got >= 0)
            hd_text_add(text, chunk, (size_t)got);
        else if (errno != EINTR)
            error = errno;
        if (text->failed)
            error = ENOMEM;
        else if (text->length > limit)
            error = EFBIG;
    }
    close(file);
    return error;
}
