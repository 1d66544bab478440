#include "cluster.h"

#include "base/words.h"
#include "call.h"
#include "tasks.h"

#include <stdlib.h>
#include <string.h>

/* A codelet that only one node's workers accept. */
typedef struct confined {
    heddle_codelet codelet, original;
    table_node in_table; /* by the node and the original's address */
    struct confined *next;
} confined;

typedef struct cluster {
    table by_original;
    confined *all;
} cluster;

int hd_mpi_cluster_open(heddle_mpi *mpi)
{
    if (!*heddle_option_value(mpi->rt, "simulate"))
        return 0;
    if (mpi->ranks > 1)
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "one process simulates all the nodes of a machine, so start it "
                           "without mpirun, as in simulate=nodes=%d,cpu=16",
                           mpi->ranks);
    int nodes = 1;
    for (int worker = 0; worker < heddle_worker_count(mpi->rt); worker++)
        if (heddle_worker_at(mpi->rt, worker)->numa_node >= nodes)
            nodes = heddle_worker_at(mpi->rt, worker)->numa_node + 1;
    if (nodes > 1 && hd_is_on(heddle_option_value(mpi->rt, "bodies")))
        return heddle_fail(HEDDLE_UNSUPPORTED,
                           "a simulated cluster runs no bodies, because the values of the "
                           "other ranks' data are not known");
    mpi->cluster = calloc(1, sizeof *mpi->cluster);
    mpi->ranks = nodes;
    return mpi->cluster ? 0 : heddle_fail(HEDDLE_NO_MEMORY, "out of memory");
}

void hd_mpi_cluster_free(cluster *c)
{
    if (!c)
        return;
    hd_mpi_table_take_all(&c->by_original);
    for (confined *next; c->all; c->all = next) {
        next = c->all->next;
        free(c->all);
    }
    free(c);
}

static int accept_own_node(const heddle_call *call, int worker)
{
    const confined *self = (const confined *)heddle_codelet_of(call);
    if (heddle_worker_at(heddle_runtime_of(call), worker)->numa_node != self->in_table.origin)
        return heddle_fail(HEDDLE_NO_WORKER, "it belongs to another node");
    return self->original.accepts ? self->original.accepts(call, worker) : 0;
}

static confined *confine_one(cluster *c, const heddle_codelet *codelet, int node)
{
    heddle_codelet original = {0};
    memcpy(&original, codelet, codelet->size < sizeof original ? codelet->size : sizeof original);
    table_node *found = hd_mpi_table_take(&c->by_original, node, (uintptr_t)codelet);
    confined *copy = found ? hd_container(found, confined, in_table) : NULL;
    /* An address may be used again for another codelet. */
    if (!copy || memcmp(&copy->original, &original, sizeof original) != 0) {
        if (!(copy = malloc(sizeof *copy)))
            return NULL;
        *copy = (confined){original, original, {.origin = node, .number = (uintptr_t)codelet}, c->all};
        copy->codelet.accepts = accept_own_node;
        c->all = copy;
    }
    hd_mpi_table_add(&c->by_original, &copy->in_table);
    return copy;
}

static const heddle_codelet *confine(cluster *c, const heddle_codelet *codelet, int node)
{
    confined *first = confine_one(c, codelet, node);
    for (confined *copy = first; copy && copy->original.alternative;) {
        if (copy->codelet.alternative != copy->original.alternative)
            break; /* the rest of the list has been done */
        confined *next = confine_one(c, copy->original.alternative, node);
        if (!next)
            return NULL;
        copy->codelet.alternative = &next->codelet;
        copy = next;
    }
    return first ? &first->codelet : NULL;
}

int hd_mpi_cluster_submit(heddle_mpi *mpi, int node, const heddle_codelet *codelet, const heddle_arg *args,
                          size_t count)
{
    const heddle_codelet *local = mpi->ranks > 1 ? confine(mpi->cluster, codelet, node) : codelet;
    return hd_mpi_note(mpi, local ? heddle_submit(mpi->rt, local, args, count)
                                  : heddle_fail(HEDDLE_NO_MEMORY, "out of memory"));
}

int hd_mpi_cluster_touch(heddle_mpi *mpi, int node, heddle_arg access)
{
    static const heddle_codelet touch =
        HEDDLE_CODELET(.name = "mpi_place", .cpu = hd_mpi_do_nothing, .seconds = hd_mpi_no_time);
    return hd_mpi_cluster_submit(mpi, node, &touch, &access, 1);
}
