/* The mistakes of troubleshooting.md, to try its recipes on. Usage: mistakes NAME */
#include <heddle.h>
#include <stdio.h>
#include <string.h>

static int increment_cpu(heddle_call *call)
{
    *(double *)heddle_view_of(call, 0).ptr += 1;
    return 0;
}

static int hand_over_cpu(heddle_call *call)
{
    heddle_defer(call);
    return 0;
}

static const heddle_codelet increment = HEDDLE_CODELET(.name = "increment", .cpu = increment_cpu);
static const heddle_codelet hand_over = HEDDLE_CODELET(.name = "hand-over", .cpu = hand_over_cpu);

static void no_release(heddle_runtime *rt, heddle_data x)
{
    heddle_acquire(rt, heddle_read(x), NULL);
    HEDDLE_SUBMIT(rt, &increment, heddle_update(x));
}

static void no_finish(heddle_runtime *rt, heddle_data x)
{
    HEDDLE_SUBMIT(rt, &hand_over, heddle_read(x));
    HEDDLE_SUBMIT(rt, &increment, heddle_update(x));
}

static void read_for_update(heddle_runtime *rt, heddle_data x)
{
    HEDDLE_SUBMIT(rt, &increment, heddle_read(x));
}

static void write_for_update(heddle_runtime *rt, heddle_data x)
{
    HEDDLE_SUBMIT(rt, &increment, heddle_write(x));
}

static void no_value(heddle_runtime *rt, heddle_data x)
{
    heddle_discard(rt, x);
    HEDDLE_SUBMIT(rt, &increment, heddle_update(x));
}

static void no_body(heddle_runtime *rt, heddle_data x)
{
    HEDDLE_SUBMIT(rt, &increment, heddle_update(x), heddle_on_kind(HEDDLE_CUDA));
}

static void wrong_order(heddle_runtime *rt, heddle_data x)
{
    HEDDLE_SUBMIT(rt, &increment, heddle_double(1), heddle_update(x));
}

static const struct {
    const char *name;
    void (*make)(heddle_runtime *rt, heddle_data x);
} mistakes[] = {{"no-release", no_release},
                {"no-finish", no_finish},
                {"read-for-update", read_for_update},
                {"write-for-update", write_for_update},
                {"no-value", no_value},
                {"no-body", no_body},
                {"wrong-order", wrong_order}};
enum { MISTAKES = sizeof mistakes / sizeof *mistakes };

static int report(void)
{
    fprintf(stderr, "%s\n", heddle_error());
    return 1;
}

int main(int argc, char **argv)
{
    int chosen = 0;
    while (chosen < MISTAKES && (argc != 2 || strcmp(argv[1], mistakes[chosen].name) != 0))
        chosen++;
    if (chosen == MISTAKES) {
        for (int i = 0; i < MISTAKES; i++)
            fprintf(stderr, "%s mistakes %s\n", i ? "      " : "Usage:", mistakes[i].name);
        return 2;
    }
    double value = 0;
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL))
        return report();
    heddle_data x = heddle_vector(rt, &value, 1, sizeof value);
    heddle_name(rt, x, "x");
    mistakes[chosen].make(rt, x);
    if (heddle_wait(rt) || heddle_stop(rt))
        return report();
    printf("x = %g\n", value);
    return 0;
}
