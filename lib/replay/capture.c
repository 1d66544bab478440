#include "replay/capture.h"

static _Thread_local bool has_replayed;

void hd_allow_captures(hd_runtime *rt)
{
    if (has_replayed)
        hd_add(rt->blocked_replayers, 1, seq_cst);
}

void hd_forbid_captures(hd_runtime *rt)
{
    if (!has_replayed)
        return;
    hd_subtract(rt->blocked_replayers, 1, seq_cst); /* pairs with hd_capture_begin() */
    for (unsigned heard; heard = hd_bell_count(&rt->bell), hd_load(rt->captures, seq_cst);)
        hd_bell_wait(&rt->bell, heard, INFINITY);
}

bool hd_capture_begin(hd_runtime *rt)
{
    hd_add(rt->captures, 1, seq_cst);
    if (hd_load(rt->blocked_replayers, seq_cst))
        return true;
    hd_capture_end(rt);
    return false;
}

void hd_capture_end(hd_runtime *rt)
{
    hd_subtract(rt->captures, 1, seq_cst);
    hd_bell_ring(&rt->bell);
}

void hd_pass_capture_point(heddle_region *region, uint64_t serial)
{
    if (serial > hd_load(region->passed, relaxed)) /* those on different data may run in any order */
        hd_set(region->passed, serial, seq_cst);   /* pairs with the store of `awaited`, before is_past() */
    if (hd_load(region->awaited, seq_cst) == serial)
        hd_bell_ring(&region->rt->bell);
}

/* The task may be waiting for the program itself, so a replay waits for a limited time. After each miss it
 * waits longer and half as often, and not at all while the task that it last waited for is still held up. */
void hd_capture_prepare(heddle_region *region, uint64_t repeats, hd_capture_wait *wait)
{
    const double shortest = 0.02, longest = 0.5;
    has_replayed = true;
    if (!repeats || repeats & (repeats - 1) ||
        hd_load(region->passed, relaxed) < hd_load(region->awaited, relaxed))
        return;
    *wait = (hd_capture_wait){region, 0, hd_real_time() + fmin(shortest * (double)repeats, longest)};
    hd_allow_captures(region->rt); /* already, as the worker may take the task before this thread blocks */
}

bool hd_capture_is_past(const hd_capture_wait *wait)
{
    return hd_load(wait->region->passed, seq_cst) >= wait->serial || hd_real_time() > wait->deadline;
}
