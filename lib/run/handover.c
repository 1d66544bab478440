#include "run/handover.h"

static hd_device *follower_of(const hd_runtime *rt, int memory)
{
    hd_device *device = rt->store.memories[memory].device;
    return device && device->driver->follow_program ? device : NULL;
}

void hd_follow_program(hd_runtime *rt, int memory)
{
    hd_device *device = follower_of(rt, memory);
    if (device)
        device->driver->follow_program(device);
}

void hd_note_device_home(hd_runtime *rt, int memory)
{
    if (follower_of(rt, memory))
        hd_set(rt->follows_homes, true, relaxed);
    hd_follow_program(rt, memory);
}

void hd_follow_handed_homes(hd_runtime *rt, const heddle_arg *args, size_t count)
{
    if (!args)
        return;
    unsigned waits = hd_load(rt->waits, relaxed) + 1;
    int followed = HEDDLE_HOST;
    for (const heddle_arg *arg = args; arg < args + count; arg++) {
        bool is_access = arg->type >= HEDDLE_ARG_READ && arg->type <= HEDDLE_ARG_UNORDERED;
        hd_node *node = is_access ? hd_graph_node(&rt->graph, arg->as.data) : NULL;
        if (!node || node->datum.home <= HEDDLE_HOST || hd_load(node->datum.followed, acquire) == waits)
            continue;
        if (node->datum.home != followed)
            hd_follow_program(rt, followed = node->datum.home);
        hd_set(node->datum.followed, waits, release);
    }
}
