/* Orders Heddle's work after the program's own, when the program hands device memory over.
 *
 * Calls such as cudaMemset() return before their work has run, and the lanes are not ordered with the default
 * streams. The program has a home on a device until it registers it, and again from a wait until it next
 * names it. It has any replica while it is acquired. Call these on the thread that hands the memory over,
 * without locks. */
#ifndef HD_HANDOVER_H
#define HD_HANDOVER_H

#include "dispatch/runtime.h"

/* Has the work in a memory follow what this thread has left on the device's default streams. */
void hd_follow_program(hd_runtime *rt, int memory);
void hd_note_device_home(hd_runtime *rt, int memory);
void hd_follow_handed_homes(hd_runtime *rt, const heddle_arg *args, size_t count);

/* Follows the program for each home on a device that is named for the first time since a wait. */
static inline void hd_follow_homes(hd_runtime *rt, const heddle_arg *args, size_t count)
{
    if (hd_unlikely(hd_load(rt->follows_homes, relaxed)))
        hd_follow_handed_homes(rt, args, count);
}

static inline void hd_note_wait(hd_runtime *rt)
{
    if (hd_unlikely(hd_load(rt->follows_homes, relaxed)))
        hd_add(rt->waits, 1, relaxed);
}

#endif
