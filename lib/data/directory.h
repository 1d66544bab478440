/* Which replicas hold which elements of an array that has slices.
 *
 * The array's value is a set of disjoint *parts*. Each has the stamp of the write that made it. The root's
 * replica in a memory may hold any of the parts, and the slices that lie in it share them. A slice's own
 * block holds those whose stamp is not past its `as_of`. Every part is held by a root's replica, or by a
 * block of the slice that wrote it, its *owner*.
 *
 * A view that is no box leaves the rest of its box at home when it is written elsewhere. It owns the box, and
 * goes home before anything else uses any of that.
 *
 * CPU tasks on an untracked slice tell the directory nothing. That is safe because nothing has copied those
 * elements since their stamp was set. All of this needs the store's lock. */
#ifndef HD_DIRECTORY_H
#define HD_DIRECTORY_H

#include "data/internal.h"

typedef struct hd_part {
    uint64_t stamp;
    hd_datum *owner; /* NULL if it was written in a root's replica */
    uint64_t
        bits[]; /* for each memory, whether the root's replica holds it; and whether it is arriving there */
} hd_part;

enum hd_part_bit { HD_HELD_THERE, HD_ARRIVES_THERE };

typedef struct hd_directory {
    hd_datum *root;
    hd_grid grid;
    hd_box_set parts;
    hd_box_set slices;        /* those that are listed, and the root */
    hd_box_set failures;      /* the elements that are marked failed */
    atomic_bool has_failures; /* that has any, or `all_failed` */
    bool all_failed;          /* there was no memory to tell which */
    bool has_views;           /* that are no boxes */
    bool mirrored;            /* slices are to lie in the root's replicas where they can */
    size_t local_bytes;       /* that have been copied within one memory */
    uint64_t clock;           /* the latest stamp */
    size_t held[];            /* for each memory, how many elements the root's replica holds */
} hd_directory;

static inline hd_part *hd_part_of(const hd_directory *directory, const hd_box_entry *entry)
{
    return hd_entry_value(&directory->parts, entry);
}

static inline hd_datum *hd_slice_of(const hd_directory *directory, const hd_box_entry *entry)
{
    return hd_entry_item(&directory->slices, entry);
}

static inline bool hd_part_is(const hd_part *part, enum hd_part_bit which, int memory)
{
    return part->bits[memory / 32] >> (memory % 32 * 2 + (int)which) & 1;
}

static inline void hd_set_part(hd_part *part, enum hd_part_bit which, int memory, bool value)
{
    uint64_t bit = (uint64_t)1 << (memory % 32 * 2 + (int)which);
    part->bits[memory / 32] = value ? part->bits[memory / 32] | bit : part->bits[memory / 32] & ~bit;
}

static inline bool hd_is_roots(const hd_replica *replica)
{
    return !replica->datum->parent;
}

/* directory.c */

int hd_directory_add(hd_store *store, hd_datum *slice);
void hd_directory_remove(hd_datum *datum);
/* Call it before a slice is used, since it may not be listed. */
void hd_list_slice(hd_datum *datum);
/* Makes a datum tracked, with all that overlaps it, since its elements are about to be copied. */
void hd_track_overlaps(hd_store *store, hd_datum *datum);
/* Something that overlaps a datum and has copies; or NULL. */
hd_datum *hd_copying_overlap(const hd_datum *datum);
/* Whether a task may be writing any of its elements. `seen` counts only those that went through the store. */
bool hd_may_be_written(const hd_datum *datum, bool seen);
bool hd_replica_holds(const hd_replica *replica, const hd_part *part);
/* Notes whether a datum is whole in a replica, once none of its copies is arriving there. Gives that. */
bool hd_refresh_state(hd_store *store, hd_datum *datum, hd_replica *in);
/* Whether a replica other than `except` holds a part for good. */
bool hd_is_held_elsewhere(const hd_store *store, const hd_part *part, const hd_replica *except);
/* The replica holds nothing from now on. */
void hd_directory_forget(hd_store *store, hd_replica *replica);
/* Makes a datum's replica the only holder of its elements. With none, they have no value. */
int hd_directory_write(hd_store *store, hd_datum *datum, hd_replica *to);

/* tidy.c */

/* Makes one part of those in a box, if they fill it and are alike. */
void hd_coalesce_parts(hd_directory *directory, const hd_box *box);
/* If many parts meet a datum, joins those that are alike. Gives whether there are still many. */
bool hd_tidy_parts(const hd_datum *datum);

/* parts.c */

enum { HD_OUT_OF_REACH = -20 }; /* some part has to stop on the host */

/* What is to be copied, and for whom. */
typedef struct hd_wish {
    hd_datum *datum;
    hd_replica *to;
    bool demanded;
    const hd_claim *early;    /* whose predecessors may still be writing in its memory; or NULL */
    const hd_replica *beyond; /* if not NULL, only the parts that must stop in `to` on their way here */
    hd_replica *victim;       /* if not NULL, only the parts that this alone holds */
} hd_wish;

/* Gives 0 if `to` has them, and HD_WAIT if they are on their way. */
int hd_fetch_parts(hd_store *store, const hd_wish *wish);
/* Sends home the views that own parts of a datum's box, but for `spared`. Gives 0 once none does. */
int hd_send_views_home(hd_store *store, hd_datum *datum, const hd_datum *spared, const hd_claim *claim);
/* Plans a copy of all of a slice's own elements: a view's, or a block's as it stands. */
void hd_plan_whole_slice(hd_store *store, hd_move *move);
bool hd_holds_alone(const hd_store *store, const hd_replica *replica);
void hd_parts_arrive(hd_store *store, const hd_move *move, bool succeeded);

#endif
