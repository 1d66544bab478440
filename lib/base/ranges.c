#include "base/ranges.h"

#include "base/random.h"

#include <stdbool.h>

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

static size_t gcd(size_t a, size_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* Addresses cannot tell the blocks of one array apart, since each spans many others. Their remainders can. */
void hd_range_complete(hd_range *range)
{
    size_t modulus = 0, span = range->width;
    for (int l = range->depth; l--;)
        range->levels[l].modulus = modulus = gcd(range->levels[l].pitch, modulus);
    for (hd_range_level *level = range->levels; level < range->levels + range->depth; level++) {
        size_t first = range->start % level->modulus;
        bool wraps = span > level->modulus - first;
        level->own[0] = wraps ? 0 : first;
        level->own[1] = wraps ? level->modulus : first + span;
        span += (level->count - 1) * level->pitch;
    }
    range->end = range->start + span;
}

/* Runs ascend, so only the last one that starts before `end` can reach past `start`. */
static bool touches(const hd_range *range, uintptr_t start, uintptr_t end)
{
    if (end <= range->start)
        return false;
    uintptr_t run = range->start;
    for (int l = range->depth; l--;)
        run += at_most((end - 1 - run) / range->levels[l].pitch, range->levels[l].count - 1) *
               range->levels[l].pitch;
    return run + range->width > start;
}

/* Goes down only where the span of a part of `a` touches `b`. */
static bool part_overlaps(const hd_range *a, int depth, uintptr_t start, size_t span, const hd_range *b)
{
    bool touching = touches(b, start, start + span);
    if (!touching || !depth)
        return touching;
    const hd_range_level *level = &a->levels[depth - 1];
    span -= (level->count - 1) * level->pitch;
    for (size_t i = 0; i < level->count; i++)
        if (part_overlaps(a, depth - 1, start + i * level->pitch, span, b))
            return true;
    return false;
}

static size_t runs_of(const hd_range *range)
{
    size_t runs = 1;
    for (int l = 0; l < range->depth; l++)
        runs *= range->levels[l].count;
    return runs;
}

static bool same_modulus(const hd_range *a, const hd_range *b, int level)
{
    return level < a->depth && level < b->depth && a->levels[level].modulus == b->levels[level].modulus;
}

static bool remainders_meet(const hd_range *node, bool of_subtree, const hd_range *range)
{
    for (int l = 0; l < node->depth; l++) {
        const size_t *taken = of_subtree ? node->levels[l].subtree : node->levels[l].own;
        if (same_modulus(node, range, l) &&
            (taken[1] <= range->levels[l].own[0] || range->levels[l].own[1] <= taken[0]))
            return false;
    }
    return true;
}

static bool overlap(const hd_range *a, const hd_range *b)
{
    if (a->end <= b->start || b->end <= a->start || !remainders_meet(a, false, b))
        return false;
    return runs_of(a) > runs_of(b) ? overlap(b, a)
                                   : part_overlaps(a, a->depth, a->start, a->end - a->start, b);
}

hd_range *hd_ranges_overlap(hd_range *root, const hd_range *range)
{
    if (!root || root->furthest_end <= range->start || !remainders_meet(root, true, range))
        return NULL;
    if (root->space != range->space)
        return hd_ranges_overlap(root->below[range->space > root->space], range);
    hd_range *found = hd_ranges_overlap(root->below[0], range);
    if (found || root->start >= range->end)
        return found;
    return overlap(root, range) ? root : hd_ranges_overlap(root->below[1], range);
}

static void take_in(hd_range *node, const hd_range *child)
{
    if (child->furthest_end > node->furthest_end)
        node->furthest_end = child->furthest_end;
    for (int l = 0; l < node->depth; l++) {
        size_t *taken = node->levels[l].subtree;
        const size_t *more =
            same_modulus(node, child, l) ? child->levels[l].subtree : (size_t[]){0, SIZE_MAX};
        taken[0] = at_most(taken[0], more[0]);
        taken[1] = taken[1] > more[1] ? taken[1] : more[1];
    }
}

static hd_range *refresh(hd_range *node)
{
    node->furthest_end = node->end;
    for (hd_range_level *level = node->levels; level < node->levels + node->depth; level++) {
        level->subtree[0] = level->own[0];
        level->subtree[1] = level->own[1];
    }
    for (int side = 0; side < 2; side++)
        if (node->below[side])
            take_in(node, node->below[side]);
    return node;
}

static bool outranks(const hd_range *a, const hd_range *b)
{
    return hd_mix((uintptr_t)a) > hd_mix((uintptr_t)b);
}

static int side_for(const hd_range *node, const hd_range *range)
{
    if (range->space != node->space)
        return range->space > node->space;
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
