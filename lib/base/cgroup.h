/* The limits of a process's cgroups, which hwloc does not read. The header stands alone, so that clients of
 * the public headers may use it too. */
#ifndef HD_CGROUP_H
#define HD_CGROUP_H

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Gives the limit that one cgroup sets, or 0 for none. `unified` tells version 2 from version 1. */
typedef double (*hd_cgroup_reader)(const char *folder, bool unified);

/* The number at `index` in a cgroup's file. One that is absent, or "max", is 0. */
static inline double hd_cgroup_number(const char *folder, const char *name, int index)
{
    char path[PATH_MAX + 32], text[64], *rest = text;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    long long number = 0;
    for (int i = fgets(text, sizeof text, file) ? 0 : index + 1; i <= index; i++)
        number = strtoll(rest, &rest, 10);
    fclose(file);
    return (double)number;
}

static inline double hd_cgroup_least_above(const char *root, const char *controllers, const char *group,
                                           hd_cgroup_reader limit_of)
{
    char folder[PATH_MAX];
    int top = snprintf(folder, sizeof folder, "%s%s%s", root, *controllers ? "/" : "", controllers);
    if (top < 0 || (size_t)top + strlen(group) >= sizeof folder)
        return INFINITY;
    memcpy(folder + top, group, strlen(group) + 1);
    for (double least = INFINITY;;) {
        double limit = limit_of(folder, !*controllers);
        least = limit > 0 && limit < least ? limit : least;
        char *slash = strrchr(folder + top, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* The least limit that a controller has in the process's cgroups and their ancestors, or INFINITY. `root` is
 * where cgroups are mounted, and `membership` is a file in the form of /proc/self/cgroup. */
static inline double hd_cgroup_limit(const char *root, const char *membership, const char *controller,
                                     hd_cgroup_reader limit_of)
{
    double least = INFINITY;
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    char line[PATH_MAX], wanted[64], listed[256];
    snprintf(wanted, sizeof wanted, ",%s,", controller);
    while (fgets(line, sizeof line, file)) { /* number:controllers:path */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        snprintf(listed, sizeof listed, ",%.200s,", controllers);
        if (!*controllers || strstr(listed, wanted))
            least = fmin(least, hd_cgroup_least_above(root, controllers, group, limit_of));
    }
    fclose(file);
    return least;
}

#endif
