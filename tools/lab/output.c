#include "output.h"

#include <errno.h>
#include <string.h>

#include "command.h"

static FILE *open_or_complain(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        command_fail(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    return file;
}

FILE *lab_create(const char *path)
{
    return open_or_complain(path, "we");
}

bool lab_close(FILE *file, const char *path)
{
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return true;
    command_fail(EXIT_RUN_FAILED, "cannot write %s: %s", path, strerror(errno));
    return false;
}

bool lab_can_write(const char *path)
{
    FILE *probe = path ? open_or_complain(path, "ae") : NULL;
    return !path || (probe && lab_close(probe, path));
}
