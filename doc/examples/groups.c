/* Two libraries share a runtime. One fails, and the other neither waits for it nor hears of that. */
#include <heddle.h>
#include <math.h>
#include <stdio.h>

static int root_cpu(heddle_call *call)
{
    double *x = heddle_view_of(call, 0).ptr;
    if (*x < 0)
        return heddle_fail(HEDDLE_FAILED, "%g has no root", *x);
    *x = sqrt(*x);
    return 0;
}
static const heddle_codelet root = HEDDLE_CODELET(.name = "root", .cpu = root_cpu);

static int run(heddle_runtime *rt)
{
    static double good = 81, bad = -1;
    heddle_runtime *anywhere, *confined;
    if (heddle_group_open(rt, &anywhere, NULL, 0) || heddle_group_open(rt, &confined, (int[]){0}, 1))
        return 1;
    heddle_data x = heddle_vector(rt, &good, 1, sizeof good), y = heddle_vector(rt, &bad, 1, sizeof bad);

    HEDDLE_SUBMIT(confined, &root, heddle_update(y)); /* on worker 0 */
    HEDDLE_SUBMIT(anywhere, &root, heddle_update(x));
    if (heddle_group_close(anywhere)) /* waits for its own task, and hands `good` back */
        return 1;
    printf("one group: %g\n", good);
    if (heddle_group_close(confined))
        printf("the other: %s\n", heddle_error());
    return heddle_discard(rt, y); /* or the stop would report that `bad` has no value */
}

int main(void)
{
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) || run(rt) || heddle_stop(rt)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    return 0;
}
