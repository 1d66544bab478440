/* The description of a simulated machine. Each line of its file makes a group of equal things, and links
 * are rules between groups, so that a thousand nodes cost no more to describe than one. */
#ifndef HD_SIM_MACHINE_H
#define HD_SIM_MACHINE_H

#include <heddle.h>

enum {
    HD_MACHINE_VERSION = 2, /* version 1 lacks only the watts */
    HD_MACHINE_MAX_BYTES = 1 << 20,
    HD_MACHINE_MAX_LINES = 1024,
    HD_MACHINE_MAX_COUNT = 1 << 18,
    HD_LINK_MAX_BUSES = 4,
    HD_ANY_GROUP = -1
};

/* The members of all groups of one sort are numbered in the order of the file. */
typedef struct hd_group {
    const char *name;
    int first, count;
} hd_group;

/* Memory 0 is the host's. */
typedef struct hd_memory_group {
    hd_group group;
    size_t capacity;
} hd_memory_group;

typedef struct hd_worker_group {
    hd_group group;
    const char *identity;
    int kind;
    int memories; /* the group over which these workers are spread */
    double flops, overhead;
    double idle, busy; /* watts; both 0 if they are not given */
} hd_worker_group;

typedef struct hd_bus_group {
    hd_group group;
    int memories; /* the group that it serves, or HD_ANY_GROUP */
    double bandwidth;
} hd_bus_group;

typedef struct hd_sim_link {
    int ends[2]; /* groups of memories */
    int within;  /* a group of memories whose members split both ends into islands, or HD_ANY_GROUP */
    int bus_count, buses[HD_LINK_MAX_BUSES];
    double latency, bandwidth; /* no more than that of any bus on the way */
} hd_sim_link;

typedef struct hd_sim_machine {
    char *text;      /* names point into it */
    bool contention; /* copies to or from one memory take turns */
    int memory_groups, worker_groups, bus_groups, link_count;
    int memory_count, worker_count, bus_count;
    hd_memory_group *memories;
    hd_worker_group *workers;
    hd_bus_group *buses;
    hd_sim_link *links;
} hd_sim_machine;

/* A memory, as a member of its group. */
typedef struct hd_site {
    int group, member;
} hd_site;

/* Which of `parts` equal parts holds a member of a group. */
static inline int hd_part_of(const hd_group *group, int member, int parts)
{
    return (int)((int64_t)member * parts / group->count);
}

/* Loads a preset, counts such as "cpu=8,gpu=2", or a file. Call hd_sim_machine_free() whatever it returns.
 * HEDDLE_BAD_OPTION, HEDDLE_IO_ERROR. */
int hd_sim_machine_load(hd_sim_machine *machine, const char *name);
/* Likewise, for the text of a file. It takes `text`, which came from malloc(). */
int hd_sim_machine_parse(hd_sim_machine *machine, char *text);
void hd_sim_machine_free(hd_sim_machine *machine);

/* The first link that joins two memories, or NULL. */
const hd_sim_link *hd_sim_machine_link(const hd_sim_machine *machine, hd_site a, hd_site b);

#endif
