/* Simulates programs as a user first writes them: textbook loops over tiles that start and end on the host.
 * Each runs under the default policy with no priorities, with textbook ones where there are any, and under
 * the other policies that are named. */
#include <heddle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "Usage: order MACHINE [POLICY]...\n";

typedef struct program {
    heddle_runtime *rt;
    int across;              /* tiles */
    double edge;             /* of one */
    bool prioritised;        /* the program gives priorities */
    heddle_data matrices[3]; /* registered as they are first used */
} program;

static int never_called(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_UNSUPPORTED, "this program is only simulated");
}

static const heddle_codelet work = HEDDLE_CODELET(.name = "work", .cpu = never_called, .cuda = never_called);

/* Each matrix is one array, cut into tiles. A simulation never touches it, so it only needs an address. */
static heddle_data tile(program *p, int matrix, int i, int j)
{
    size_t edge = (size_t)p->edge, order = edge * (size_t)p->across;
    if (!p->matrices[matrix].serial) {
        void *home = (void *)((size_t)(matrix + 1) * order * order * sizeof(double));
        p->matrices[matrix] = heddle_matrix(p->rt, home, order, order, 0, sizeof(double));
        heddle_partition(p->rt, p->matrices[matrix], edge, edge, 0);
    }
    return heddle_tile(p->rt, p->matrices[matrix], (size_t)i, (size_t)j, 0);
}

#define A(i, j) tile(p, 0, i, j)
#define TASK(cubes, rank, ...)                                                     \
    HEDDLE_SUBMIT(p->rt, &work, heddle_flops((cubes)*p->edge * p->edge * p->edge), \
                  heddle_priority(p->prioritised ? -(rank) : 0), __VA_ARGS__)

static void cholesky(program *p)
{
    for (int k = 0; k < p->across; k++) {
        TASK(1.0 / 3, 3 * k, heddle_update(A(k, k)));
        for (int i = k + 1; i < p->across; i++)
            TASK(1, i + 2 * k, heddle_update(A(i, k)), heddle_read(A(k, k)));
        for (int j = k + 1; j < p->across; j++) {
            TASK(1, 2 * j + k, heddle_update(A(j, j)), heddle_read(A(j, k)));
            for (int i = j + 1; i < p->across; i++)
                TASK(2, i + j + k, heddle_update(A(i, j)), heddle_read(A(i, k)), heddle_read(A(j, k)));
        }
    }
}

static void lu(program *p)
{
    for (int k = 0; k < p->across; k++) {
        TASK(2.0 / 3, 3 * k, heddle_update(A(k, k)));
        for (int i = k + 1; i < p->across; i++) {
            TASK(1, i + 2 * k, heddle_update(A(i, k)), heddle_read(A(k, k)));
            TASK(1, i + 2 * k, heddle_update(A(k, i)), heddle_read(A(k, k)));
        }
        for (int j = k + 1; j < p->across; j++)
            for (int i = k + 1; i < p->across; i++)
                TASK(2, i + j + k, heddle_update(A(i, j)), heddle_read(A(i, k)), heddle_read(A(k, j)));
    }
}

static void gemm(program *p)
{
    for (int i = 0; i < p->across; i++)
        for (int j = 0; j < p->across; j++)
            for (int k = 0; k < p->across; k++)
                TASK(2, 0, heddle_update(A(i, j)), heddle_read(tile(p, 1, i, k)),
                     heddle_read(tile(p, 2, k, j)));
}

/* The sweeps together take about twice as long as a copy of the grid. */
static void stencil(program *p)
{
    enum { SWEEPS = 16 };
    int last = p->across - 1;
    for (int step = 0, from = 0; step < SWEEPS; step++, from = !from)
        for (int i = 0; i <= last; i++)
            for (int j = 0; j <= last; j++)
                TASK(0.5, 0, heddle_write(tile(p, !from, i, j)), heddle_read(tile(p, from, i, j)),
                     heddle_read(tile(p, from, i - (i > 0), j)),
                     heddle_read(tile(p, from, i + (i < last), j)),
                     heddle_read(tile(p, from, i, j - (j > 0))),
                     heddle_read(tile(p, from, i, j + (j < last))));
}

#define NTH(n) A((n) / p->across, (n) % p->across)

static void fft(program *p)
{
    for (int span = 1, count = p->across * p->across; span < count; span *= 2)
        for (int n = 0; n < count; n++)
            if (!(n & span))
                TASK(2, 0, heddle_update(NTH(n)), heddle_update(NTH(n + span)));
}

/* Two passes over the leaves, and then a reduction, level by level. */
static void tree(program *p)
{
    int count = p->across * p->across;
    for (int n = 0; n < 2 * count; n++)
        TASK(2, 0, heddle_update(NTH(n % count)));
    for (int span = 1; span < count; span *= 2)
        for (int n = 0; n < count; n += 2 * span)
            TASK(2, 0, heddle_update(NTH(n)), heddle_read(NTH(n + span)));
}

static const struct {
    const char *name;
    void (*submit)(program *p);
    int order, tile;
    bool has_priorities;
} programs[] = {{"cholesky", cholesky, 32768, 2048, true},
                {"cholesky", cholesky, 32768, 512, true},
                {"lu", lu, 32768, 2048, true},
                {"lu", lu, 32768, 512, true},
                {"gemm", gemm, 16384, 2048, false},
                {"stencil", stencil, 16384, 1024, false},
                {"fft", fft, 16384, 1024, false},
                {"tree", tree, 16384, 1024, false}};

/* Milliseconds until the results are home. */
static double simulate(size_t which, const char *machine, const char *policy, bool prioritised)
{
    char options[1024];
    snprintf(options, sizeof options, "simulate='%s' policy='%s' models=off bodies=off", machine, policy);
    program p = {
        NULL, programs[which].order / programs[which].tile, programs[which].tile, prioritised, {{0}}};
    int status = heddle_start(&p.rt, options);
    double seconds = 0;
    if (!status) {
        programs[which].submit(&p);
        status = heddle_wait(p.rt);
        seconds = heddle_now(p.rt);
    }
    if (status || heddle_stop(p.rt)) {
        fprintf(stderr, "order: %s\n", heddle_error());
        exit(1);
    }
    return 1e3 * seconds;
}

int main(int count, char **words)
{
    if (count < 2 || *words[1] == '-') {
        fputs(usage, stderr);
        return 2;
    }
    printf("%-20s %10s %10s", "milliseconds", "auto", "priorities");
    for (int word = 2; word < count; word++)
        printf(" %10s", words[word]);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        printf("\n%-9s %5d %4d %10.1f", programs[i].name, programs[i].order, programs[i].tile,
               simulate(i, words[1], "auto", false));
        if (programs[i].has_priorities)
            printf(" %10.1f", simulate(i, words[1], "auto", true));
        else
            printf(" %10s", "-");
        for (int word = 2; word < count; word++)
            printf(" %10.1f", simulate(i, words[1], words[word], programs[i].has_priorities));
    }
    putchar('\n');
    return 0;
}
