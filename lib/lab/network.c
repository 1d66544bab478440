#include "network.h"

#include <math.h>
#include <strings.h>

const char *network_name(const graph *g, const char *asked)
{
    return !g->processors && asked && *asked ? asked : *g->machine ? g->machine : DEFAULT_MACHINE;
}

bool network_is_count(const char *machine, const char *sort)
{
    size_t length = strlen(sort);
    return strncasecmp(machine, sort, length) == 0 &&
           !machine[length + strspn(machine + length, "0123456789")];
}

void network_warn(const graph *g, const heddle_lab_setup *setup)
{
    const char *asked = setup->machine;
    if (!asked || !*asked)
        return;
    if (g->processors && strcasecmp(asked, g->machine) != 0)
        lab_warn(setup, g, "it has a cost for each of %d processors, so it runs on those and not on %s",
                 g->processors, asked);
    if (!g->processors && g->has_delays && !network_is_count(asked, "classic="))
        lab_warn(
            setup, g,
            "its delays do not hold on %s: each stands for a MiB, which costs nothing between workers that "
            "share a memory; classic=N charges them",
            asked);
}

int network_write(FILE *out, const graph *g)
{
    enum { MOST_NODES = 42 }; /* each link takes one of a machine file's 1,024 statements */
    if (g->processors > MOST_NODES)
        return GRAPH_ERROR("%s has %d nodes with unequal links, past the limit of %d", g->source,
                           g->processors, MOST_NODES);
    fputs("heddle-machine 2\ncontention off\nmemory host\n", out);
    for (int a = 0; a < g->processors; a++) {
        fprintf(out, "memory p%d\nworker p%d kind=cpu memory=p%d flops=20G\nlink host p%d bandwidth=1MiB/s\n",
                a, a, a, a);
        for (int b = 0; b < a; b++)
            fprintf(out, "link p%d p%d bandwidth=%s\n", b, a,
                    lab_exact(fmin(graph_link(g, a, b) * GRAPH_BYTES_PER_DELAY, 1e19)).text);
    }
    return 0;
}
