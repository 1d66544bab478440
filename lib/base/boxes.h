/* Boxes of elements, and sets of them that find what overlaps a box in about logarithmic time. */
#ifndef HD_BOXES_H
#define HD_BOXES_H

#include <heddle.h>

typedef struct hd_box {
    int rank;
    size_t first[HEDDLE_MAX_DIMS], end[HEDDLE_MAX_DIMS]; /* `end` is one past the last */
} hd_box;

size_t hd_box_volume(const hd_box *box);
bool hd_box_contains(const hd_box *outer, const hd_box *inner);
bool hd_boxes_meet(const hd_box *a, const hd_box *b);
/* Shrinks a box to what it shares with another that it meets. */
void hd_box_clip(hd_box *box, const hd_box *to);
/* Extends a box by another, if the two are disjoint and together a box. */
bool hd_box_join(hd_box *box, const hd_box *other);

/* A box in a set, with a value of the set's size. It is one allocation. */
typedef struct hd_box_entry {
    struct hd_box_entry *below[2], *above; /* a treap, by the first corner */
    size_t words[]; /* its corners, the corners around its subtree, and then the value */
} hd_box_entry;

typedef struct hd_box_set {
    hd_box_entry *top;
    int rank;          /* of all its boxes */
    size_t value_size; /* a multiple of a pointer's */
} hd_box_set;

static inline void *hd_entry_value(const hd_box_set *set, const hd_box_entry *entry)
{
    return (size_t *)entry->words + 4 * (size_t)set->rank;
}

/* For sets whose values are pointers. */
static inline void *hd_entry_item(const hd_box_set *set, const hd_box_entry *entry)
{
    return *(void **)hd_entry_value(set, entry);
}

hd_box hd_entry_box(const hd_box_set *set, const hd_box_entry *entry);

/* An entry that is in no set yet. Its value is zeros if that is NULL. NULL if memory is short. */
hd_box_entry *hd_box_set_make(const hd_box_set *set, const hd_box *box, const void *value);
void hd_box_set_insert(hd_box_set *set, hd_box_entry *entry);
void hd_box_set_remove(hd_box_set *set, hd_box_entry *entry); /* the caller frees or reuses it */
/* The first two in one, for a pointer. */
hd_box_entry *hd_box_set_add(hd_box_set *set, const hd_box *box, void *item);
void hd_box_set_free(hd_box_set *set);

/* The next entry that meets a box, after one that is in the set; or with a NULL `after` the first. */
hd_box_entry *hd_box_set_next(const hd_box_set *set, const hd_box *box, const hd_box_entry *after);

/* The body may remove the entry that it has, and no other. */
#define HD_EACH_BOX(entry, set, box)                                           \
    for (hd_box_entry *entry = hd_box_set_next(set, box, NULL), *entry##_next; \
         entry && (entry##_next = hd_box_set_next(set, box, entry), true); entry = entry##_next)

/* The rest is for a set of disjoint boxes, which is then a map from elements to values. Where memory is short
 * they give false, and every element keeps its value. */

/* Cuts entries, so that each lies inside the box or outside it. */
bool hd_box_map_split(hd_box_set *map, const hd_box *box);
bool hd_box_map_erase(hd_box_set *map, const hd_box *box);
bool hd_box_map_set(hd_box_set *map, const hd_box *box, const void *value);
/* Puts one entry in place of all that meet its box, after a split at that box. */
void hd_box_map_replace(hd_box_set *map, hd_box_entry *entry);

#endif
