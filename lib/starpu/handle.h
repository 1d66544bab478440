/* A StarPU handle. It becomes a datum of Heddle's when it is first used: an array if Heddle can describe it,
 * and otherwise an object that its interface's operations allocate and copy. */
#ifndef HD_SP_HANDLE_H
#define HD_SP_HANDLE_H

#include "arrays.h"

typedef struct _starpu_data_state hd_sp_handle;

/* The last node never exists, so its interface stays as a model with no memory. */
enum { HD_SP_SPARE_NODE = STARPU_MAXNODES - 1 };

/* What the steps issued so far leave in a datum. Only a member of a family can have a part. */
enum hd_sp_value { HD_SP_NO_VALUE, HD_SP_PART_VALUE, HD_SP_WHOLE_VALUE };

/* One way to cut a datum. The children of an array are slices of it. Where they cannot be, the plan is
 * `aliased`: they are data of their own, whose homes lie in the parent's host memory. */
typedef struct hd_sp_plan {
    struct hd_sp_plan *next; /* of the same parent */
    hd_sp_handle *parent;
    bool aliased;
    bool is_open;     /* its aliased children have the value; so may other plans, unless one is `active` */
    unsigned spread;  /* bit v: the other plans have been told that a child's value became v */
    hd_list reducing; /* the children that may have an open reduction, in them or below */
    hd_list reads, writes, unordered; /* the claims of waiting steps on anything below it */
    unsigned count;
    hd_sp_handle *children[];
} hd_sp_plan;

/* The claims of waiting steps: the latest group that needs no order within itself, and the one before. */
typedef struct hd_sp_queue {
    hd_list groups[2], unordered;
    int latest, sort; /* which group that is, and its enum hd_sp_sort */
} hd_sp_queue;

typedef struct hd_sp_reduction {
    struct starpu_codelet *combine, *initialise;
    void *combine_arg, *initialise_arg;
    hd_sp_handle **partials; /* one for each worker, made as they are needed */
    size_t contributions;    /* since it was opened */
    hd_link link;            /* in its plan's `reducing` */
} hd_sp_reduction;

struct _starpu_data_state {
    /* These are read for each task, and seldom change. */
    heddle_data data;   /* null until its first use */
    hd_sp_handle *root; /* of its family; itself if it is no child */
    atomic_bool plain;  /* it has a datum and a whole value, and a write needs nothing more */
    atomic_int detours; /* of a root: the family's open reductions and aliased plans */
    int home;           /* a memory, or -1 */
    bool is_array;      /* to Heddle */
    bool is_slice;      /* of its root's datum, or of the nearest ancestor's that is no slice */
    bool is_workspace;  /* it stands for an object as scratch, so each replica has an interface of its own */
    atomic_bool has_scratch; /* it, or its workspace, has a datum */
    atomic_bool sequential;
    size_t stride; /* between its interfaces */
    struct starpu_data_interface_ops *ops;

    /* These change under the lock. */
    enum hd_sp_value value;
    hd_sp_plan *plan, *plans; /* that it is a child in; that cut it */
    hd_sp_plan *partition;    /* the one from starpu_data_partition() */
    hd_sp_plan *active;       /* the aliased one whose children alone have the value */
    hd_sp_plan *written;      /* the one whose child was last written */
    hd_sp_queue queue;
    hd_sp_reduction reduction;
    unsigned aliased_plans;             /* of a root: in its family */
    hd_sp_handle *workspace;            /* see `is_workspace` */
    hd_sp_handle *stands_for;           /* of a workspace */
    struct hd_sp_acquire *writer;       /* the granted acquire that holds later steps back */
    hd_sp_handle *duplicate, *original; /* a read-only copy of its present value; what it is that of */
    unsigned sharers;                   /* of a read-only copy: the unregistrations that it has left */
    uint32_t write_through;             /* a mask of nodes */
    bool owns_home;                     /* it was given one to be cut in */

    hd_sp_array shape;      /* of an array; for a root with no host home, at a made-up address */
    atomic_uint references; /* its registration, objects and claims */
    atomic_uint allocated;  /* a mask of the nodes whose interface has memory */
    atomic_int acquires;    /* that are granted */
    atomic_bool acquired_to_write;
    uint32_t provided;                 /* those where the program gave that memory */
    hd_lock interfaces_lock;           /* guards their addresses, and the next */
    uint8_t replicas[STARPU_MAXNODES]; /* of an object: how many share each node's interface */
    int home_node;                     /* as it was given */
    unsigned coordinate_count;
    int coordinates[5];
    bool stays_in_core; /* a hint, which is only kept */
    char *name;
    void *user_data, *sched_data;
    uint32_t *dimensions;  /* what n-dimensional interfaces point to */
    struct hd_sp_replica { /* an object, to Heddle. This one is the home or the model. */
        hd_sp_handle *handle;
        void *interface;
        unsigned node;
    } object;
    hd_link in_heddle; /* among those that have a datum and are no slices */
    void *mpi;         /* libheddle-starpumpi's */
    void (*free_mpi)(void *mpi);
    max_align_t interfaces[]; /* one for each node */
};

typedef struct hd_sp_replica hd_sp_replica;

static inline void *hd_sp_interface(hd_sp_handle *handle, unsigned node)
{
    return (char *)handle->interfaces + node * handle->stride;
}

/* Its holder may be allocating, which takes long. */
static inline void hd_sp_lock_interfaces(hd_sp_handle *handle)
{
    while (!hd_try_lock(&handle->interfaces_lock))
        sched_yield();
}

static inline hd_sp_handle *hd_sp_parent(const hd_sp_handle *handle)
{
    return handle->plan ? handle->plan->parent : NULL;
}

static inline hd_sp_handle *hd_sp_ref(hd_sp_handle *handle)
{
    hd_add(handle->references, 1, relaxed);
    return handle;
}

void hd_sp_unref(hd_sp_handle *handle);

/* Decides between an array and an object, from its interfaces as they are now. */
void hd_sp_classify(hd_sp_handle *handle);

/* Gives an array's interface on a node the address of the replica there. */
void *hd_sp_refresh(hd_sp_handle *handle, unsigned node, const heddle_tensor *replica);

/* The same for the one that was just acquired. It does nothing for an object. */
void hd_sp_refresh_acquired(hd_sp_handle *handle, int memory);

/* Frees what libheddle-starpumpi has for a handle and those below it, once the program is done with them. */
void hd_sp_forget_ranks(hd_sp_handle *handle);

/* For messages. */
const char *hd_sp_name_of(const hd_sp_handle *handle);

#endif
