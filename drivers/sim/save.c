/* Writes the machine that a runtime runs on as a machine file. */
#include <heddle/sim.h>

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "machine.h"

typedef struct link_speed {
    double latency, bandwidth;
} link_speed;

static int move_to(heddle_runtime *rt, heddle_arg access, int memory)
{
    int status = heddle_acquire_in(rt, access, memory, NULL);
    return status ? status : heddle_release(rt, access.as.data);
}

/* Half of the quickest of a few round trips. */
static int time_copy(heddle_runtime *rt, int from, int to, size_t bytes, double *seconds)
{
    enum { TRIPS = 12 };
    heddle_data data = heddle_vector(rt, NULL, bytes, 1);
    if (!data.serial)
        return HEDDLE_NO_MEMORY;
    int status = move_to(rt, heddle_write(data), from);
    *seconds = INFINITY;
    for (int trip = 0; trip < TRIPS && !status; trip++) {
        double start = heddle_now(rt);
        status = move_to(rt, heddle_update(data), to);
        status = status ? status : move_to(rt, heddle_update(data), from);
        *seconds = fmin(*seconds, (heddle_now(rt) - start) / 2);
    }
    heddle_discard(rt, data);
    int unregistered = heddle_unregister(rt, data);
    return status ? status : unregistered;
}

static int time_link(heddle_runtime *rt, int from, int to, link_speed *speed)
{
    size_t large = (size_t)64 << 20;
    while (large > 2 && (large > heddle_memory_at(rt, from)->capacity / 2 ||
                         large > heddle_memory_at(rt, to)->capacity / 2))
        large /= 2;
    double seconds = 0;
    int status = time_copy(rt, from, to, 1, &speed->latency);
    status = status ? status : time_copy(rt, from, to, large, &seconds);
    if (!status)
        speed->bandwidth = (double)(large - 1) / fmax(seconds - speed->latency, 1e-9);
    return status;
}

static bool alike(const heddle_worker_info *a, const heddle_worker_info *b)
{
    return a->kind == b->kind && a->memory == b->memory && a->flops == b->flops &&
           strcmp(a->identity, b->identity) == 0;
}

static void write_memory_name(FILE *out, const char *before, int memory)
{
    if (memory == HEDDLE_HOST)
        fprintf(out, "%shost", before);
    else
        fprintf(out, "%sdevice%d", before, memory);
}

/* Numbers are whole, so that no locale can put a comma in them. */
static void write_workers(FILE *out, const heddle_runtime *rt)
{
    static const char *const kinds[] = {
        [HEDDLE_CPU] = "cpu", [HEDDLE_CUDA] = "cuda", [HEDDLE_OPENCL] = "opencl"};
    for (int first = 0, count; first < heddle_worker_count(rt); first += count) {
        const heddle_worker_info *worker = heddle_worker_at(rt, first);
        for (count = 1; heddle_worker_at(rt, first + count); count++)
            if (!alike(worker, heddle_worker_at(rt, first + count)))
                break;
        const char *kind = kinds[worker->kind];
        if (first == 0)
            fprintf(out, "worker %s", kind);
        else
            fprintf(out, count > 1 ? "worker %s%d." : "worker %s%d", kind, first);
        fprintf(out, " count=%d kind=%s", count, kind);
        write_memory_name(out, " memory=", worker->memory);
        fprintf(out, " flops=%.0fM identity=\"", fmax(worker->flops / 1e6, 1));
        for (const char *c = worker->identity; *c; c++) {
            if (*c == '"' || *c == '\\')
                fputc('\\', out);
            fputc(*c == '\n' || *c == '\r' ? ' ' : *c, out);
        }
        fputs("\"\n", out);
    }
}

/* The disk is a memory too, but no worker's. */
static bool has_worker(const heddle_runtime *rt, int memory)
{
    for (int worker = 0; worker < heddle_worker_count(rt); worker++)
        if (heddle_worker_at(rt, worker)->memory == memory)
            return true;
    return memory == HEDDLE_HOST;
}

static int write_machine(FILE *out, heddle_runtime *rt)
{
    bool simulated = heddle_worker_at(rt, 0)->features & HEDDLE_SIMULATED;
    fprintf(out,
            "heddle-machine %d\nsource \"%s\"\n"
            "# Durations come from the models stored under each identity, and else from the nominal flops.\n",
            HD_MACHINE_VERSION, simulated ? "simulated" : "measured");
    for (int memory = 0; memory < heddle_memory_count(rt); memory++) {
        if (!has_worker(rt, memory))
            continue;
        write_memory_name(out, "memory ", memory);
        if (memory != HEDDLE_HOST && heddle_memory_at(rt, memory)->capacity != SIZE_MAX)
            fprintf(out, " capacity=%zuKiB", (heddle_memory_at(rt, memory)->capacity + 1023) >> 10);
        fputc('\n', out);
    }
    write_workers(out, rt);
    for (int to = 1; to < heddle_memory_count(rt); to++)
        for (int from = 0; from < to && has_worker(rt, to); from++) {
            link_speed speed;
            if (!has_worker(rt, from))
                continue;
            int status = time_link(rt, from, to, &speed);
            if (status)
                return status;
            write_memory_name(out, "link ", from);
            write_memory_name(out, " ", to);
            fprintf(out, " bandwidth=%.0fMB/s latency=%.0fns\n", fmax(speed.bandwidth / 1e6, 1),
                    speed.latency * 1e9);
        }
    return 0;
}

int heddle_save_machine(heddle_runtime *rt, const char *path)
{
    if (!rt || !path)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_save_machine needs a runtime and a path");
    /* The text is complete before the file is opened, so a failed measurement destroys nothing. */
    char *text = NULL;
    size_t length = 0;
    FILE *draft = open_memstream(&text, &length);
    if (!draft)
        return hd_no_memory();
    int status = write_machine(draft, rt);
    if ((fclose(draft) != 0 || !text) && !status)
        status = hd_no_memory();
    if (!status) {
        FILE *file = fopen(path, "we");
        bool written = file && fwrite(text, 1, length, file) == length;
        if (!file || fclose(file) != 0 || !written)
            status = heddle_fail(HEDDLE_IO_ERROR, "cannot write '%s': %s", path, strerror(errno));
    }
    free(text);
    return status;
}
