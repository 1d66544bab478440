#include "base/ranges.h"

#include "base/random.h"

#include <stdbool.h>

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

/* Runs ascend, so only the last one that starts before `end` can reach past `start`. */
static bool touches(const hd_range *range, uintptr_t start, uintptr_t end)
{
    if (end <= range->start)
        return false;
    size_t offset = end - 1 - range->start;
    size_t slice = range->depth > 1 ? at_most(offset / range->slice_pitch, range->depth - 1) : 0;
    offset -= slice * range->slice_pitch;
    size_t run = range->height > 1 ? at_most(offset / range->pitch, range->height - 1) : 0;
    return range->start + slice * range->slice_pitch + run * range->pitch + range->width > start;
}

static bool overlap(const hd_range *a, const hd_range *b)
{
    if (a->space != b->space || a->end <= b->start || b->end <= a->start)
        return false;
    if (a->height * a->depth > b->height * b->depth)
        return overlap(b, a);
    for (size_t slice = 0; slice < a->depth; slice++)
        for (size_t run = 0; run < a->height; run++) {
            uintptr_t start = a->start + slice * a->slice_pitch + run * a->pitch;
            if (touches(b, start, start + a->width))
                return true;
        }
    return false;
}

hd_range *hd_ranges_overlap(hd_range *root, const hd_range *range)
{
    if (!root || root->furthest_end <= range->start)
        return NULL;
    hd_range *found = hd_ranges_overlap(root->below[0], range);
    if (found || root->start >= range->end)
        return found;
    return overlap(root, range) ? root : hd_ranges_overlap(root->below[1], range);
}

static hd_range *refresh(hd_range *node)
{
    node->furthest_end = node->end;
    for (int side = 0; side < 2; side++)
        if (node->below[side] && node->below[side]->furthest_end > node->furthest_end)
            node->furthest_end = node->below[side]->furthest_end;
    return node;
}

static bool outranks(const hd_range *a, const hd_range *b)
{
    return hd_mix((uintptr_t)a) > hd_mix((uintptr_t)b);
}

static int side_for(const hd_range *node, const hd_range *range)
{
    return range->start != node->start ? range->start > node->start : (uintptr_t)range > (uintptr_t)node;
}

void hd_ranges_insert(hd_range **root, hd_range *range)
{
    hd_range *node = *root;
    if (!node) {
        range->below[0] = range->below[1] = NULL;
        *root = refresh(range);
        return;
    }
    int side = side_for(node, range);
    hd_ranges_insert(&node->below[side], range);
    hd_range *child = node->below[side];
    if (outranks(child, node)) {
        node->below[side] = child->below[!side];
        child->below[!side] = refresh(node);
        *root = child;
    }
    refresh(*root);
}

static hd_range *join(hd_range *left, hd_range *right)
{
    if (!left || !right)
        return left ? left : right;
    if (outranks(left, right)) {
        left->below[1] = join(left->below[1], right);
        return refresh(left);
    }
    right->below[0] = join(left, right->below[0]);
    return refresh(right);
}

void hd_ranges_remove(hd_range **root, hd_range *range)
{
    hd_range *node = *root;
    if (node == range) {
        *root = join(range->below[0], range->below[1]);
        return;
    }
    hd_ranges_remove(&node->below[side_for(node, range)], range);
    refresh(node);
}
