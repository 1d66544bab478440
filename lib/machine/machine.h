/* The devices, workers, memories and links of a runtime. Only the meters change after the start. */
#ifndef HD_MACHINE_H
#define HD_MACHINE_H

#include "base/array.h"
#include "base/error.h"
#include "base/sync.h"
#include "driver.h"

/* Where a worker works. */
typedef struct hd_seat {
    hd_device *device;       /* for a core, the CPU driver's or a simulated one */
    heddle_worker_info info; /* what the program sees of it */
    int core;                /* in the process's share: the one that it is bound to, or else belongs near */
    int alike;      /* how many workers, from this one on, can run the same tasks: the rest of its class */
    int most_cores; /* the most cores that a task can have with it: those that work in its memory */
    bool bound;     /* to that core */
    bool moves;     /* it issues the copies of its memory */
} hd_seat;

typedef struct hd_memory_site {
    heddle_memory_info info; /* what the program sees of it */
    hd_device *device;       /* NULL for the host's */
    int mover;               /* the worker that issues its copies */
} hd_memory_site;

typedef struct hd_skipped {
    char *name, *reason; /* of a device that is not used; why not */
} hd_skipped;

typedef struct hd_machine {
    const hd_options *options; /* the runtime's */
    hd_clock clock;            /* real or virtual */
    hd_seat *seats;      /* cores, devices, and last the service worker, which `worker_count` leaves out */
    int worker_count;    /* that the program sees */
    int core_count;      /* CPU workers, real or simulated */
    int cpu_count;       /* those that are threads on real cores: all of them, or none */
    unsigned kinds;      /* a bit for each that there are workers of */
    bool crowded;        /* the program's thread has no core of its own */
    bool oversubscribed; /* nor has each worker */
    hd_memory_site *memories; /* the host's first */
    int memory_count;         /* with the disk */
    int disk;                 /* the memory that the host spills to, or -1 */
    bool *reach;              /* at [to * memory_count + from], for hd_reaches(); or NULL, as the next is */
    hd_route *routes;     /* in a simulation, at [from * memory_count + to], unless memories are very many */
    hd_topology topology; /* of the process's share of the host */
    HD_ARRAY(hd_device *) devices;    /* all that must be discarded */
    size_t used_devices;              /* the first of those, which have workers */
    hd_device host;                   /* for the service worker, and for bodies that have no worker */
    HD_ARRAY(hd_skipped) skipped;     /* for heddle_skipped_at() */
    int processes;                    /* that share the host's cores, this one included */
    struct hd_meters *_Atomic meters; /* of a real machine's energy, or NULL until they are asked for */
    pthread_mutex_t meters_lock;      /* for opening them */
} hd_machine;

/* Call hd_machine_close() whatever this returns. */
int hd_machine_open(hd_machine *machine, const hd_options *options, const heddle_setup *setup,
                    const hd_driver *const *drivers);
void hd_machine_close(hd_machine *machine);

/* The exact cost of an uncontended copy in a simulation. Neither end is the disk. */
hd_route hd_ask_for_route(const hd_machine *machine, int from, int to);
/* The same, from the table if there is one. */
static inline hd_route hd_simulated_route(const hd_machine *machine, int from, int to)
{
    return machine->routes ? machine->routes[from * machine->memory_count + to]
                           : hd_ask_for_route(machine, from, to);
}

/* Whether a copy needs no stop on the host; and the same, from the table if there is one. */
bool hd_ask_for_reach(const hd_machine *machine, int to, int from);
static inline bool hd_reaches(const hd_machine *machine, int to, int from)
{
    return machine->reach ? machine->reach[to * machine->memory_count + from]
                          : hd_ask_for_reach(machine, to, from);
}

/* Opens the devices that the options select, CPU ones first. */
int hd_devices_open(hd_machine *machine, const heddle_setup *setup, const hd_driver *const *drivers);

#endif
