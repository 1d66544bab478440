/* The CPU quota of a cgroup, which hwloc does not read. */
#include "base/topology.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads up to two numbers. One that is absent, or "max", is 0. */
static void read_numbers(const char *folder, const char *name, long numbers[2])
{
    char path[PATH_MAX + 32], text[64], *rest;
    numbers[0] = numbers[1] = 0;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(text, sizeof text, file)) {
        numbers[0] = strtol(text, &rest, 10);
        numbers[1] = strtol(rest, NULL, 10);
    }
    fclose(file);
}

static int cpus_of_folder(const char *folder, bool unified)
{
    long quota[2], period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified && quota[0] > 0) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (int)((quota[0] + quota[1] - 1) / quota[1]) : 0;
}

static int tighter(int a, int b)
{
    return !a || (b && b < a) ? b : a;
}

static int cpus_of_hierarchy(const char *root, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    int top = snprintf(folder, sizeof folder, "%s%s%s", root, *controllers ? "/" : "", controllers);
    if (top < 0 || (size_t)top + strlen(group) >= sizeof folder)
        return 0;
    memcpy(folder + top, group, strlen(group) + 1);
    for (int cpus = 0;;) {
        cpus = tighter(cpus, cpus_of_folder(folder, !*controllers));
        char *slash = strrchr(folder + top, '/');
        if (!slash)
            return cpus;
        *slash = '\0';
    }
}

static bool controls_cpu(const char *controllers)
{
    char padded[256];
    snprintf(padded, sizeof padded, ",%.200s,", controllers);
    return !*controllers || strstr(padded, ",cpu,");
}

int hd_cgroup_cpus(const char *root, const char *membership)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    int cpus = 0;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* number:controllers:path */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (controls_cpu(controllers))
            cpus = tighter(cpus, cpus_of_hierarchy(root, controllers, group));
    }
    fclose(file);
    return cpus;
}
