#include "base/boxes.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum corner { FIRST, END, LOWEST, HIGHEST };

size_t hd_box_volume(const hd_box *box)
{
    size_t volume = 1;
    for (int d = 0; d < box->rank; d++)
        volume *= box->end[d] - box->first[d];
    return volume;
}

bool hd_box_contains(const hd_box *outer, const hd_box *inner)
{
    for (int d = 0; d < outer->rank; d++)
        if (inner->first[d] < outer->first[d] || inner->end[d] > outer->end[d])
            return false;
    return true;
}

static bool meets(const hd_box *box, const size_t *first, const size_t *end)
{
    for (int d = 0; d < box->rank; d++)
        if (first[d] >= box->end[d] || box->first[d] >= end[d])
            return false;
    return true;
}

bool hd_boxes_meet(const hd_box *a, const hd_box *b)
{
    return meets(a, b->first, b->end);
}

void hd_box_clip(hd_box *box, const hd_box *to)
{
    for (int d = 0; d < box->rank; d++) {
        box->first[d] = box->first[d] > to->first[d] ? box->first[d] : to->first[d];
        box->end[d] = box->end[d] < to->end[d] ? box->end[d] : to->end[d];
    }
}

bool hd_box_join(hd_box *box, const hd_box *other)
{
    int axis = -1;
    for (int d = 0; d < box->rank; d++) {
        if (box->first[d] == other->first[d] && box->end[d] == other->end[d])
            continue;
        if (axis >= 0)
            return false;
        axis = d;
    }
    if (axis >= 0 && box->end[axis] == other->first[axis])
        box->end[axis] = other->end[axis];
    else if (axis >= 0 && box->first[axis] == other->end[axis])
        box->first[axis] = other->first[axis];
    else
        return false;
    return true;
}

static size_t *corner(const hd_box_set *set, const hd_box_entry *entry, enum corner which)
{
    return (size_t *)entry->words + (size_t)which * (size_t)set->rank;
}

hd_box hd_entry_box(const hd_box_set *set, const hd_box_entry *entry)
{
    hd_box box = {.rank = set->rank};
    for (int d = 0; d < set->rank; d++) {
        box.first[d] = corner(set, entry, FIRST)[d];
        box.end[d] = corner(set, entry, END)[d];
    }
    return box;
}

hd_box_entry *hd_box_set_make(const hd_box_set *set, const hd_box *box, const void *value)
{
    size_t bytes = (size_t)set->rank * sizeof(size_t);
    hd_box_entry *entry = calloc(1, sizeof *entry + 4 * bytes + set->value_size);
    if (!entry)
        return NULL;
    memcpy(corner(set, entry, FIRST), box->first, bytes);
    memcpy(corner(set, entry, END), box->end, bytes);
    if (value)
        memcpy(hd_entry_value(set, entry), value, set->value_size);
    return entry;
}

/* In the order of memory, so that a subtree of tiles is a compact run of them. */
static bool comes_after(const hd_box_set *set, const hd_box_entry *a, const hd_box_entry *b)
{
    for (int d = set->rank; d--;)
        if (a->words[d] != b->words[d])
            return a->words[d] > b->words[d];
    for (int d = set->rank; d--;)
        if (corner(set, a, END)[d] != corner(set, b, END)[d])
            return corner(set, a, END)[d] > corner(set, b, END)[d];
    return (uintptr_t)a > (uintptr_t)b;
}

static bool outranks(const hd_box_entry *a, const hd_box_entry *b)
{
    return hd_mix((uintptr_t)a) > hd_mix((uintptr_t)b);
}

/* Follows every change of a node's children. It is the top until its own parent has had this. */
static hd_box_entry *refresh(const hd_box_set *set, hd_box_entry *node)
{
    for (int side = 0; side < 2; side++)
        if (node->below[side])
            node->below[side]->above = node;
    node->above = NULL;
    for (int d = 0; d < set->rank; d++) {
        size_t lowest = corner(set, node, FIRST)[d], highest = corner(set, node, END)[d];
        for (int side = 0; side < 2; side++) {
            const hd_box_entry *child = node->below[side];
            if (child && corner(set, child, LOWEST)[d] < lowest)
                lowest = corner(set, child, LOWEST)[d];
            if (child && corner(set, child, HIGHEST)[d] > highest)
                highest = corner(set, child, HIGHEST)[d];
        }
        corner(set, node, LOWEST)[d] = lowest;
        corner(set, node, HIGHEST)[d] = highest;
    }
    return node;
}

static hd_box_entry *insert(const hd_box_set *set, hd_box_entry *node, hd_box_entry *entry)
{
    if (!node) {
        entry->below[0] = entry->below[1] = NULL;
        return refresh(set, entry);
    }
    int side = comes_after(set, entry, node);
    hd_box_entry *child = node->below[side] = insert(set, node->below[side], entry);
    if (!outranks(child, node))
        return refresh(set, node);
    node->below[side] = child->below[!side];
    child->below[!side] = refresh(set, node);
    return refresh(set, child);
}

void hd_box_set_insert(hd_box_set *set, hd_box_entry *entry)
{
    set->top = insert(set, set->top, entry);
}

static hd_box_entry *merge(const hd_box_set *set, hd_box_entry *left, hd_box_entry *right)
{
    if (!left || !right)
        return left ? left : right;
    if (outranks(left, right)) {
        left->below[1] = merge(set, left->below[1], right);
        return refresh(set, left);
    }
    right->below[0] = merge(set, left, right->below[0]);
    return refresh(set, right);
}

static hd_box_entry *without(const hd_box_set *set, hd_box_entry *node, const hd_box_entry *entry)
{
    if (!node || node == entry)
        return node ? merge(set, node->below[0], node->below[1]) : NULL;
    int side = comes_after(set, entry, node);
    node->below[side] = without(set, node->below[side], entry);
    return refresh(set, node);
}

void hd_box_set_remove(hd_box_set *set, hd_box_entry *entry)
{
    if ((set->top = without(set, set->top, entry)))
        set->top->above = NULL;
}

hd_box_entry *hd_box_set_add(hd_box_set *set, const hd_box *box, void *item)
{
    hd_box_entry *entry = hd_box_set_make(set, box, &item);
    if (entry)
        hd_box_set_insert(set, entry);
    return entry;
}

static void free_tree(hd_box_entry *node)
{
    if (!node)
        return;
    free_tree(node->below[0]);
    free_tree(node->below[1]);
    free(node);
}

void hd_box_set_free(hd_box_set *set)
{
    free_tree(set->top);
    set->top = NULL;
}

static hd_box_entry *first_under(const hd_box_set *set, hd_box_entry *node, const hd_box *box)
{
    for (; node && meets(box, corner(set, node, LOWEST), corner(set, node, HIGHEST)); node = node->below[1]) {
        hd_box_entry *found = first_under(set, node->below[0], box);
        if (found || meets(box, corner(set, node, FIRST), corner(set, node, END)))
            return found ? found : node;
    }
    return NULL;
}

hd_box_entry *hd_box_set_next(const hd_box_set *set, const hd_box *box, const hd_box_entry *after)
{
    hd_box_entry *found = first_under(set, after ? after->below[1] : set->top, box);
    for (hd_box_entry *above; !found && after && (above = after->above); after = above)
        if (after == above->below[0])
            found = meets(box, corner(set, above, FIRST), corner(set, above, END))
                        ? above
                        : first_under(set, above->below[1], box);
    return found;
}

/* Leaves an entry what it has on one side of `at`, and makes another of the rest. */
static bool cut(hd_box_set *map, hd_box_entry *entry, int axis, size_t at, enum corner moved)
{
    hd_box rest = hd_entry_box(map, entry);
    (moved == FIRST ? rest.end : rest.first)[axis] = at;
    hd_box_entry *other = hd_box_set_make(map, &rest, hd_entry_value(map, entry));
    if (!other)
        return false;
    hd_box_set_remove(map, entry);
    corner(map, entry, moved)[axis] = at;
    hd_box_set_insert(map, entry);
    hd_box_set_insert(map, other);
    return true;
}

/* The slowest axis is cut first, which leaves the rest in runs as long as can be. */
bool hd_box_map_split(hd_box_set *map, const hd_box *box)
{
    HD_EACH_BOX (entry, map, box)
        for (int d = map->rank; d--;)
            if ((corner(map, entry, FIRST)[d] < box->first[d] && !cut(map, entry, d, box->first[d], FIRST)) ||
                (corner(map, entry, END)[d] > box->end[d] && !cut(map, entry, d, box->end[d], END)))
                return false;
    return true;
}

static void erase_inside(hd_box_set *map, const hd_box *box)
{
    for (hd_box_entry *entry; (entry = hd_box_set_next(map, box, NULL));) {
        hd_box_set_remove(map, entry);
        free(entry);
    }
}

bool hd_box_map_erase(hd_box_set *map, const hd_box *box)
{
    if (!hd_box_map_split(map, box))
        return false;
    erase_inside(map, box);
    return true;
}

void hd_box_map_replace(hd_box_set *map, hd_box_entry *entry)
{
    hd_box box = hd_entry_box(map, entry);
    erase_inside(map, &box);
    hd_box_set_insert(map, entry);
}

bool hd_box_map_set(hd_box_set *map, const hd_box *box, const void *value)
{
    hd_box_entry *entry = hd_box_map_split(map, box) ? hd_box_set_make(map, box, value) : NULL;
    if (entry)
        hd_box_map_replace(map, entry);
    return entry;
}
