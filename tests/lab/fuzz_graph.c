/* A libFuzzer target for graph files. Traces have their own. */
#include <stdlib.h>
#include <string.h>

#include "lab/graph.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "r");
    graph g = {.source = strdup("")};
    if (file && graph_read(&g, file) == 0 && graph_finish(&g) == 0 && g.task_count > g.order_count)
        abort();
    graph_free(&g);
    if (file)
        fclose(file);
    return 0;
}
