/* Finds the datum for an array. A block is a span of memory that is registered once, and a view is a part of
 * it that a task has named. Blocks are told apart by address, since unrelated objects may share memory. All
 * of this needs the runtime's mutex. */
#ifndef HP_REGISTRY_H
#define HP_REGISTRY_H

#include "base/array.h"
#include "base/list.h"
#include "cover.h"

typedef struct hp_block {
    hp_span span;  /* first, as the key of the tree */
    hd_link link;  /* in one of the registry's lists while it has no users */
    hd_list *list; /* which one */
    size_t users;  /* accesses of tasks that are not yet collected */
    heddle_data data;
    heddle_tensor home;
    int memory;
    HD_ARRAY(PyObject *) owners; /* keep the memory alive; several if blocks were joined */
    bool sole_owner;             /* there is one, and the memory goes when it does */
    char token;                  /* the home of an object that is no array */
    PyObject *failure;           /* the future of the task that last left it marked failed, or NULL */
    struct hp_view *views;
} hp_block;

typedef struct hp_view {
    struct hp_view *next_in_bucket, *next_in_block;
    uint64_t hash;
    char *start;
    npy_intp element;
    hp_block *block; /* NULL for an array with no elements */
    heddle_data data;
    ptrdiff_t offset; /* in bytes, from the first element of the datum to that of the view */
    bool exact;       /* the datum is the view itself */
    int dims;
    hp_axis axes[];
} hp_view;

/* References to drop once the mutex is free. */
typedef HD_ARRAY(PyObject *) hp_garbage;
void hp_add_garbage(hp_garbage *garbage, PyObject *object);
void hp_drop_garbage(hp_garbage *garbage);

typedef struct hp_registry {
    heddle_runtime *rt;
    bool lets_go; /* of the GIL for every call of Heddle's, since a policy or a simulated body may need it */
    uint64_t removals; /* rises when views go */
    void *tree;        /* of blocks, for tsearch() */
    hp_view **buckets;
    size_t bucket_count, view_count;
    hd_list just_idle, idle; /* a sweep has yet to look at the first */
    size_t new_blocks;       /* since the last sweep */
    size_t new_bytes;        /* of those registered since the caller last cleared this */
} hp_registry;

/* Beside Heddle's statuses: blocks must be joined, and tasks still use one. */
enum { HP_BLOCK_IN_USE = -1 };

/* Finds or makes the view of an ndarray or a device array. Any other object stands for itself.
 * It may let go of the GIL, and may join blocks, which ends their views. */
int hp_view_of(hp_registry *registry, PyObject *object, hp_view **view, hp_garbage *garbage);

/* Whether the object lies in any block. */
bool hp_is_registered(hp_registry *registry, PyObject *object);

void hp_use_block(hp_block *block);
void hp_leave_block(hp_registry *registry, hp_block *block);

enum hp_sweep {
    HP_SWEEP_SOME, /* those that just fell idle, and a few others in turn */
    HP_SWEEP_ALL,
    HP_SWEEP_EVEN_HELD /* also those that the program still refers to */
};

/* Unregisters idle blocks that nothing else refers to. It may let go of the GIL. */
void hp_sweep(hp_registry *registry, enum hp_sweep sweep, hp_garbage *garbage);

/* Once every block is gone. */
void hp_registry_free(hp_registry *registry);

#endif
