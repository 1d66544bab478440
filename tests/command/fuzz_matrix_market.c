/* A libFuzzer target: whatever is accepted must be sorted, in range and finite. */
#include "matrix_market.h"

#include <heddle.h>
#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    FILE *file = fmemopen((void *)bytes, count, "r");
    if (!file)
        return 0;
    sparse_matrix matrix;
    int status = matrix_market_read(file, "input", (enum matrix_shape)(count % 3), 1 << 30, &matrix);
    for (size_t i = 0; !status && i < matrix.count; i++) {
        matrix_entry entry = matrix.entries[i];
        if (entry.row >= matrix.order || entry.col >= matrix.cols || !isfinite(entry.value) ||
            sparse_matrix_seek(&matrix, entry.row, entry.col) != i)
            abort();
    }
    sparse_matrix_free(&matrix);
    fclose(file);
    return 0;
}
