#include "input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static ssize_t read_some(void *file, char *buffer, size_t size)
{
    int count = gzread(file, buffer, size < 1 << 30 ? (unsigned)size : 1 << 30), error;
    gzerror(file, &error);
    if (count > 0 || error == Z_OK)
        return count;
    if (error != Z_ERRNO)
        errno = error == Z_MEM_ERROR ? ENOMEM : EBADMSG;
    return -1;
}

static int seek(void *file, off64_t *offset, int whence)
{
    *offset = gzseek(file, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

static int close_input(void *file)
{
    return gzclose(file) == Z_OK ? 0 : EOF;
}

FILE *input_open(const char *path)
{
    gzFile file = path ? gzopen(path, "rbe") : gzdopen(dup(STDIN_FILENO), "rb");
    FILE *stream =
        file ? fopencookie(file, "r", (cookie_io_functions_t){read_some, NULL, seek, close_input}) : NULL;
    if (file && !stream)
        gzclose(file);
    return stream;
}

const char *input_error(void)
{
    return errno == EBADMSG ? "its compressed data is damaged or cut short" : strerror(errno);
}
