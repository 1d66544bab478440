/* A libFuzzer target for tables of durations. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lab/durations.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static heddle_runtime *rt;
    char path[32];
    duration_table table;
    int file = memfd_create("durations", 0);
    if ((!rt && heddle_start(&rt, "env=off bodies=off simulate=cpu=2,gpu=2")) ||
        write(file, data, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (duration_table_read(&table, rt, path) == 0 &&
        table.cells.count != table.kinds.texts.count * table.columns.texts.count)
        abort();
    duration_table_free(&table);
    close(file);
    return 0;
}
