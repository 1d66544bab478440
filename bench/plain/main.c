#include "plain.h"

#include "timing.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: plain stream GIB TILE_MIB\n"
    "       plain cholesky ORDER TILE [pin] [prio]\n"
    "  The tile must divide the order. pin calls heddle_pin(), and prio gives priorities.\n"
    "  Examples: plain stream 4 16; plain cholesky 32768 2048\n";

/* 0 if it is no number from 1 to a million. */
static size_t parse_count(const char *text)
{
    char *rest;
    long count = strtol(text, &rest, 10);
    return *rest || count < 1 || count > 1000000 ? 0 : (size_t)count;
}

/* The first round also loads libraries, allocates and learns, so the median leaves it out. */
static void report(outcome *result, double unit, const char *unit_name, const char *yardstick)
{
    for (int round = 0; round < ROUNDS; round++)
        printf(" %.1f", result->rates[round] / unit);
    double median = bench_median(result->rates + 1, ROUNDS - 1);
    printf(", median after the first %.1f %s\n", median / unit, unit_name);
    if (result->yardstick > 0)
        printf("  %.3f of %s (%.1f)\n", median / result->yardstick, yardstick, result->yardstick / unit);
}

int main(int argc, char **argv)
{
    bool streams = argc == 4 && strcmp(argv[1], "stream") == 0, pin = false, prioritise = false;
    bool understood = streams || (argc >= 4 && strcmp(argv[1], "cholesky") == 0);
    size_t size = understood ? parse_count(argv[2]) : 0, tile = understood ? parse_count(argv[3]) : 0;
    for (int i = 4; i < argc; i++) {
        bool *flag = strcmp(argv[i], "pin") == 0 ? &pin : strcmp(argv[i], "prio") == 0 ? &prioritise : NULL;
        if (flag)
            *flag = true;
        understood &= flag != NULL;
    }
    if (!understood || !size || !tile || (!streams && size % tile)) {
        fputs(usage, stderr);
        return 2;
    }

    heddle_runtime *rt = NULL;
    outcome result = {0};
    int status = heddle_start(&rt, NULL);
    if (!status)
        status = streams ? run_stream(rt, size << 30, tile << 20, &result)
                         : run_cholesky(rt, size, tile, pin, prioritise, &result);
    if (status) {
        fprintf(stderr, "plain: %s\n", heddle_error());
        return 1;
    }
    for (int i = 1; i < argc; i++)
        printf("%s%s", argv[i], i + 1 < argc ? " " : ":");
    if (streams)
        report(&result, 1e9, "GB/s each way", "staging both ways with CUDA alone");
    else
        report(&result, 1e9, "GFLOP/s", "resident cuSOLVER");
    return heddle_stop(rt) != 0;
}
