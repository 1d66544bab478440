#include "plain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: plain stream GIB TILE_MIB\n"
    "       plain cholesky ORDER TILE [pin] [prio]\n"
    "       plain mlp WIDTH\n"
    "       plain ragged | turns | acquire | small\n"
    "  The tile must divide the order. pin calls heddle_pin(), and prio gives priorities.\n"
    "  Examples: plain stream 4 16; plain cholesky 32768 2048; plain mlp 256\n";

static const char one_stream[] = "the time of one CUDA stream";

static const struct choice {
    const char *name;
    int numbers; /* that follow the name */
    workload *run;
    const char *unit, *yardstick;
} choices[] = {{"stream", 2, run_stream, "GB/s each way", "the rate of staging both ways with CUDA alone"},
               {"cholesky", 2, run_cholesky, "GFLOP/s", "the rate of resident cuSOLVER"},
               {"ragged", 0, run_ragged, "ms", "the time of one CUDA stream with cudaMallocAsync"},
               {"mlp", 1, run_mlp, "us a layer", one_stream},
               {"turns", 0, run_turns, "us a step", one_stream},
               {"acquire", 0, run_acquire, "us a step", one_stream},
               {"small", 0, run_small, "us a task", one_stream}};

/* 0 if it is no number from 1 to a million. */
static size_t parse_count(const char *text)
{
    char *rest;
    long count = strtol(text, &rest, 10);
    return *rest || count < 1 || count > 1000000 ? 0 : (size_t)count;
}

/* NULL if the command line is wrong. */
static const struct choice *parse(int argc, char **argv, request *asked)
{
    const struct choice *chosen = NULL;
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (argc >= 2 + choices[i].numbers && strcmp(argv[1], choices[i].name) == 0)
            chosen = &choices[i];
    if (!chosen)
        return NULL;
    *asked = (request){.size = chosen->numbers > 0 ? parse_count(argv[2]) : 1,
                       .tile = chosen->numbers > 1 ? parse_count(argv[3]) : 1};
    bool factorises = chosen->run == run_cholesky;
    for (int i = 2 + chosen->numbers; i < argc; i++) {
        bool *flag = strcmp(argv[i], "pin") == 0    ? &asked->pin
                     : strcmp(argv[i], "prio") == 0 ? &asked->prioritise
                                                    : NULL;
        if (!flag || !factorises)
            return NULL;
        *flag = true;
    }
    return asked->size && asked->tile && !(factorises && asked->size % asked->tile) ? chosen : NULL;
}

static void report(const struct choice *chosen, outcome *result)
{
    for (int round = 0; round < ROUNDS; round++)
        printf(" %.2f", result->figures[round]);
    double median = settled(result->figures);
    printf(", median after the first %.2f %s\n", median, chosen->unit);
    if (result->yardstick > 0)
        printf("  %.3f times %s (%.2f)\n", median / result->yardstick, chosen->yardstick, result->yardstick);
    else
        printf("  could not measure %s\n", chosen->yardstick);
    if (result->bytes_held)
        printf("  %.0f MiB held on the device\n", (double)result->bytes_held / 0x1p20);
}

int main(int argc, char **argv)
{
    request asked;
    const struct choice *chosen = parse(argc, argv, &asked);
    if (!chosen) {
        fputs(usage, stderr);
        return 2;
    }
    heddle_runtime *rt = NULL;
    outcome result = {0};
    if (heddle_start(&rt, NULL) || chosen->run(rt, &asked, &result)) {
        fprintf(stderr, "plain: %s\n", heddle_error());
        return 1;
    }
    for (int i = 1; i < argc; i++)
        printf("%s%s", argv[i], i + 1 < argc ? " " : ":");
    report(chosen, &result);
    return heddle_stop(rt) != 0;
}
