#include "shell.h"

#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static char latest[1024];

void default_to_neighbour(const char *name, const char *relative)
{
    char self[PATH_MAX] = "", path[2 * PATH_MAX];
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        perror("/proc/self/exe");
    snprintf(path, sizeof path, "%s/%s", dirname(self), relative);
    setenv(name, path, 0);
}

FILE *open_shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(latest, sizeof latest, format, arguments);
    va_end(arguments);
    fflush(stdout);
    FILE *output = popen(latest, "re");
    if (!output) {
        perror(latest);
        exit(EXIT_FAILURE);
    }
    return output;
}

void close_shell(FILE *output)
{
    while (getc(output) != EOF) {
    }
    if (pclose(output) != 0) {
        fprintf(stderr, "failed: %s\n", latest);
        exit(EXIT_FAILURE);
    }
}
