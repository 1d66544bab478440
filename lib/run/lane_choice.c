#include "run/lane_choice.h"

#include "run/feed.h"

#define CROSSING_SECONDS 10e-6

bool hd_lanes_is_urgent(const hd_worker *worker, double key)
{
    const hd_lanes *lanes = worker->lanes;
    bool overtakes = false;
    for (int l = HD_URGENT_LANE + 1; l < lanes->count && key < 0; l++) {
        if (lanes->at[l].issued > lanes->at[l].done && lanes->at[l].last_key <= key)
            return false;
        overtakes |= lanes->at[l].issued > lanes->at[l].done;
    }
    return overtakes;
}

static void forget_needs(hd_lanes *lanes)
{
    for (hd_lane *lane = lanes->needs; lane; lane = lane->next_needed)
        lane->needed = 0;
    lanes->needs = NULL;
}

static void add_needs(hd_lanes *lanes, hd_task *task)
{
    bool follows_any = task->early && hd_load(task->pending, acquire) > 1; /* beside its token */
    for (uint32_t i = 0; follows_any && i < task->edge_count; i++) {
        hd_edge *edge = &hd_task_edges(task)[i];
        const hd_task *before = hd_load(edge->from, relaxed) & HD_ISSUED ? hd_edge_source(edge) : NULL;
        hd_lane *lane = before ? &lanes->at[hd_placement_of(before)->lane] : NULL;
        if (lane && hd_placement_of(before)->launch > lane->done &&
            hd_placement_of(before)->launch > lane->needed) {
            if (!lane->needed) {
                lane->next_needed = lanes->needs;
                lanes->needs = lane;
            }
            lane->needed = hd_placement_of(before)->launch;
            lane->needed_seconds = hd_placement_of(before)->lane_mark - lane->done_seconds;
        }
    }
}

void hd_find_needs(hd_lanes *lanes, const hd_list *tasks)
{
    forget_needs(lanes);
    for (hd_link *link = tasks->first; link; link = link->next)
        add_needs(lanes, hd_task_of_link(link));
}

/* When the launches that one needs could have crossed to another lane. */
typedef struct crossing {
    double latest, next_latest;
    int latest_lane;
} crossing;

static crossing find_crossing(const hd_lanes *lanes)
{
    crossing found = {.latest_lane = -1};
    for (const hd_lane *lane = lanes->needs; lane; lane = lane->next_needed) {
        double crossed = lane->needed_seconds + CROSSING_SECONDS;
        if (crossed > found.latest)
            found = (crossing){crossed, found.latest, lane->feed.lane};
        else if (crossed > found.next_latest)
            found.next_latest = crossed;
    }
    return found;
}

double hd_needed_seconds(hd_lanes *lanes, hd_task *task)
{
    forget_needs(lanes);
    add_needs(lanes, task);
    return find_crossing(lanes).latest;
}

int hd_choose_lane(hd_worker *worker, double key, int width, bool may_post)
{
    hd_lanes *lanes = worker->lanes;
    const hd_lane *only = lanes->needs && !lanes->needs->next_needed ? lanes->needs : NULL;
    if (only && only->needed == only->issued && only != &lanes->at[HD_URGENT_LANE])
        return only->feed.lane; /* the next link of a chain */
    int first = lanes->count == 1 || hd_lanes_is_urgent(worker, key) ? HD_URGENT_LANE : HD_URGENT_LANE + 1,
        best = first;
    double soonest = INFINITY, fullest = 0;
    crossing needs = find_crossing(lanes);
    for (int l = first; l < lanes->count; l++) {
        const hd_lane *lane = &lanes->at[l];
        if (l >= width && l != needs.latest_lane)
            continue;
        double backlog = lane->issued_seconds - lane->done_seconds;
        double crossed = l == needs.latest_lane ? needs.next_latest : needs.latest;
        double start = backlog > crossed ? backlog : crossed;
        if (lanes->posted) /* if the worker must wait for the feed, all lanes wait with it */
            start += lane->feed.seconds *
                     (may_post && hd_feed_length(&lane->feed) < HD_FEED_ROOM ? 1 : lanes->count);
        if (start < soonest || (start == soonest && backlog > fullest)) {
            soonest = start;
            fullest = backlog;
            best = l;
        }
    }
    return best;
}
