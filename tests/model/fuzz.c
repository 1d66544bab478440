/* A libFuzzer target for the reader of model files. What it accepts must survive being written and read. */
#include <stdlib.h>
#include <string.h>

#include "model/store.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    hd_sheet first = {.text = calloc(1, count + 1)}, second = {0};
    memcpy(first.text, bytes, count);
    if (hd_sheet_parse(&first, count) == HD_SHEET_GOOD) {
        size_t length;
        FILE *file = open_memstream(&second.text, &length);
        hd_sheet_print(file, first.identity, first.timings, first.count);
        fclose(file);
        if (hd_sheet_parse(&second, length) != HD_SHEET_GOOD || second.count != first.count)
            abort();
    }
    free(first.text);
    free(first.timings);
    free(second.text);
    free(second.timings);
    return 0;
}
