/* The events of a body's own commands. A marker behind a terminated command may complete all the same: it
 * always does under Oclgrind, and under PoCL if the command had ended by then. */
#include "device.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct watched {
    hd_link link;
    cl_event event;
    const hd_opencl_lane *lane;
    cl_event marker; /* the lane's next one, or NULL until that is recorded */
} watched;

static _Thread_local struct {
    hd_opencl_device *device;
    const hd_opencl_lane *lane; /* NULL outside a body */
    bool short_of_memory;
} body;

void hd_opencl_begin_watching(hd_opencl_device *device, const hd_opencl_lane *lane)
{
    body.device = device;
    body.lane = lane;
    body.short_of_memory = false;
}

int hd_opencl_end_watching(int status)
{
    body.lane = NULL;
    return !status && body.short_of_memory ? hd_no_memory() : status;
}

void heddle_opencl_watch(cl_command_queue queue, cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; body.lane && body.lane->queue == queue && events && i < count; i++) {
        watched *added = malloc(sizeof *added);
        body.short_of_memory |= !added;
        if (added && hd_cl.RetainEvent(events[i]) == CL_SUCCESS) {
            *added = (watched){.event = events[i], .lane = body.lane};
            hd_list_append(&body.device->watched, &added->link);
        } else {
            free(added);
        }
    }
}

void hd_opencl_mark_watched(hd_opencl_device *device, const hd_opencl_lane *lane, cl_event marker)
{
    for (hd_link *link = device->watched.first; link; link = link->next) {
        watched *one = hd_container(link, watched, link);
        if (one->lane == lane && !one->marker)
            one->marker = marker;
    }
}

cl_int hd_opencl_watched_error(const hd_opencl_device *device, cl_event marker)
{
    for (hd_link *link = device->watched.first; link; link = link->next) {
        const watched *one = hd_container(link, watched, link);
        cl_int state = CL_COMPLETE;
        if (one->marker == marker)
            hd_cl.GetEventInfo(one->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (state < 0)
            return state;
    }
    return CL_SUCCESS;
}

void hd_opencl_forget_watched(hd_opencl_device *device, cl_event marker)
{
    for (hd_link *link = device->watched.first, *next; link; link = next) {
        watched *one = hd_container(link, watched, link);
        next = link->next;
        if (one->marker != marker)
            continue;
        hd_list_remove(&device->watched, link);
        hd_cl.ReleaseEvent(one->event);
        free(one);
    }
}
