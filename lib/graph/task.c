/* What a task says of itself. */
#include "graph/task.h"

#include <math.h>
#include <stdio.h>

double hd_flops_of(heddle_runtime *rt, const hd_task *task)
{
    if (hd_task_extras(task)->flops >= 0)
        return task->extras.flops;
    heddle_call call = {.runtime = rt, .task = (hd_task *)task, .codelet = task->codelet, .worker = -1};
    double flops = task->codelet && task->codelet->flops ? task->codelet->flops(&call) : 0;
    return isfinite(flops) && flops > 0 ? flops : 0;
}

unsigned hd_barred_kinds(const hd_task *task)
{
    const unsigned all = (1U << HEDDLE_KINDS) - 1;
    unsigned kinds = task->codelet ? 0 : all;
    for (const heddle_codelet *next = task->codelet; next; next = next->alternative)
        kinds |= (next->cpu ? 1U << HEDDLE_CPU : 0) | (next->cuda ? 1U << HEDDLE_CUDA : 0) |
                 (next->opencl ? 1U << HEDDLE_OPENCL : 0);
    int pinned = hd_task_extras(task)->kind;
    return all & ~(pinned >= 0 ? 1U << pinned : kinds);
}

const char *hd_task_label(const hd_task *task, char label[HD_LABEL_SIZE])
{
    const char *own = hd_given_label(task), *name = task->codelet ? task->codelet->name : NULL;
    unsigned long long serial = hd_task_serial(task);
    if (own && name)
        snprintf(label, HD_LABEL_SIZE, "task '%.80s' (%.40s, number %llu)", own, name, serial);
    else if (name)
        snprintf(label, HD_LABEL_SIZE, "task '%.120s' (number %llu)", name, serial);
    else
        snprintf(label, HD_LABEL_SIZE, "%s (number %llu)", own, serial);
    return label;
}
