/* A merge sort whose tasks submit children, and wait for them. */
#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1 << 20, LEAF = 4096 };

static int compare(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static void merge(int *keys, int *spare, int64_t half, int64_t count)
{
    memcpy(spare, keys, (size_t)count * sizeof *keys);
    for (int64_t i = 0, j = half, k = 0; k < count; k++)
        keys[k] = j == count || (i < half && spare[i] <= spare[j]) ? spare[i++] : spare[j++];
}

static int sort_cpu(heddle_call *call)
{
    heddle_runtime *rt = heddle_runtime_of(call);
    const heddle_codelet *self = heddle_codelet_of(call);
    int *keys = heddle_pointer_of(call, 0), *spare = heddle_pointer_of(call, 1);
    int64_t count = heddle_int_of(call, 2), half = count / 2;
    if (heddle_is_cancelled(call))
        return HEDDLE_CANCELLED;
    if (count <= LEAF) {
        qsort(keys, (size_t)count, sizeof *keys, compare);
        return 0;
    }
    HEDDLE_SUBMIT(rt, self, heddle_pointer(keys), heddle_pointer(spare), heddle_int(half));
    HEDDLE_SUBMIT(rt, self, heddle_pointer(keys + half), heddle_pointer(spare + half),
                  heddle_int(count - half));
    int status = heddle_wait(rt); /* for these two, which this worker runs unless others take them */
    if (!status)
        merge(keys, spare, half, count);
    return status;
}
static const heddle_codelet sort = HEDDLE_CODELET(.name = "merge-sort", .cpu = sort_cpu);

int main(void)
{
    static int keys[N], spare[N];
    for (int i = 0; i < N; i++)
        keys[i] = (int)((unsigned)i * 2654435761U % N); /* a permutation */

    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) ||
        HEDDLE_SUBMIT(rt, &sort, heddle_pointer(keys), heddle_pointer(spare), heddle_int(N)) ||
        heddle_stop(rt)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    int in_place = 0;
    for (int i = 0; i < N; i++)
        in_place += keys[i] == i;
    printf("%d keys are in place\n", in_place);
    return in_place != N;
}
