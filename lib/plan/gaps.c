#include "gaps.h"

#include <math.h>

#include "costs.h"

void hd_gaps_free(hd_gaps *gaps)
{
    free(gaps->nodes.at);
    free(gaps->journal.at);
}

void hd_gaps_reset(hd_gaps *gaps, double end)
{
    gaps->nodes.count = 1;
    gaps->journal.count = 0;
    gaps->root = 0;
    gaps->end = end;
    gaps->last_gap = -INFINITY;
    gaps->shortest = INFINITY;
}

/* The first gap of a subtree that has `seconds` left at `ready` or later, or 0. */
static uint32_t first_fit(const hd_gap *nodes, uint32_t index, double ready, double seconds)
{
    for (; index; index = nodes[index].child[1]) {
        const hd_gap *gap = &nodes[index];
        if (hd_clearly_less(ready + gap->longest, ready + seconds))
            return 0;
        if (hd_clearly_less(gap->to, ready + seconds))
            continue;
        uint32_t earlier = gap->from >= ready ? first_fit(nodes, gap->child[0], ready, seconds) : 0;
        if (earlier)
            return earlier;
        if (!hd_clearly_less(gap->to, gap->from + seconds))
            return index;
    }
    return 0;
}

double hd_gaps_find(const hd_gaps *gaps, double ready, double seconds)
{
    bool too_late = hd_clearly_less(gaps->last_gap, ready + seconds);
    uint32_t index = too_late ? 0 : first_fit(gaps->nodes.at, gaps->root, ready, seconds);
    double free_from = index ? gaps->nodes.at[index].from : gaps->end;
    return free_from > ready ? free_from : ready;
}

static void measure(hd_gap *nodes, uint32_t index)
{
    hd_gap *gap = &nodes[index];
    gap->longest = gap->to - gap->from;
    for (int side = 0; side < 2; side++)
        if (nodes[gap->child[side]].longest > gap->longest)
            gap->longest = nodes[gap->child[side]].longest;
}

static uint32_t heap_rank(uint32_t index)
{
    index = (index ^ (index >> 16)) * 0x45d9f3bU;
    return (index ^ (index >> 16)) * 0x45d9f3bU;
}

/* Returns the subtree's new root. */
static uint32_t insert(hd_gap *nodes, uint32_t root, uint32_t fresh)
{
    if (!root)
        return fresh;
    int side = nodes[fresh].from >= nodes[root].from;
    uint32_t child = nodes[root].child[side] = insert(nodes, nodes[root].child[side], fresh);
    if (heap_rank(child) > heap_rank(root)) {
        nodes[root].child[side] = nodes[child].child[!side];
        nodes[child].child[!side] = root;
        measure(nodes, root);
        root = child;
    }
    measure(nodes, root);
    return root;
}

/* Ends the last gap that begins by `time` there. Returns where it ended before, or -INFINITY if none does. */
static double cut(hd_gap *nodes, uint32_t index, double time)
{
    if (!index)
        return -INFINITY;
    hd_gap *gap = &nodes[index];
    double end = cut(nodes, gap->child[gap->from <= time], time);
    if (end == -INFINITY && gap->from <= time) {
        end = gap->to;
        gap->to = time < end ? time : end;
    }
    measure(nodes, index);
    return end;
}

static bool add(hd_gaps *gaps, double from, double to)
{
    if (to <= from || hd_clearly_less(to, from + gaps->shortest))
        return true;
    if (!hd_array_append(gaps->nodes, (hd_gap){.from = from, .to = to, .longest = to - from}))
        return false;
    gaps->root = insert(gaps->nodes.at, gaps->root, (uint32_t)gaps->nodes.count - 1);
    gaps->last_gap = fmax(gaps->last_gap, to);
    return true;
}

/* Cutting or inserting at a time changes only the nodes on the way to it. */
static bool journal_path(hd_gaps *gaps, double time)
{
    const hd_gap *nodes = gaps->nodes.at;
    for (uint32_t index = gaps->root; index; index = nodes[index].child[nodes[index].from <= time])
        if (!hd_array_append(gaps->journal, (hd_old_gap){index, nodes[index]}))
            return false;
    return true;
}

bool hd_gaps_take(hd_gaps *gaps, double start, double seconds, bool revocable)
{
    if (revocable && !(journal_path(gaps, fmin(start, gaps->end)) &&
                       (start >= gaps->end || journal_path(gaps, start + seconds))))
        return false;
    if (start < gaps->end)
        return add(gaps, start + seconds, cut(gaps->nodes.at, gaps->root, start));
    double idle_from = gaps->end;
    gaps->end = start + seconds;
    return add(gaps, idle_from, start);
}

hd_gaps_mark hd_gaps_save(const hd_gaps *gaps)
{
    return (hd_gaps_mark){gaps->nodes.count, gaps->journal.count, gaps->root, gaps->end, gaps->last_gap};
}

void hd_gaps_restore(hd_gaps *gaps, hd_gaps_mark mark)
{
    while (gaps->journal.count > mark.journal) {
        const hd_old_gap *old = &gaps->journal.at[--gaps->journal.count];
        gaps->nodes.at[old->index] = old->was;
    }
    gaps->nodes.count = mark.nodes;
    gaps->root = mark.root;
    gaps->end = mark.end;
    gaps->last_gap = mark.last_gap;
}
