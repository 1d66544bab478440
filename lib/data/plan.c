/* Commits to a copy, which its device's worker then issues. */
#include "data/internal.h"

void hd_plan_copy(hd_store *store, hd_replica *from, hd_replica *to, bool demanded)
{
    bool outward = to->memory == HEDDLE_HOST;
    hd_memory *port = &store->memories[outward ? from->memory : to->memory];
    if (hd_is_host_home(to)) {
        hd_home_verify(store, to->datum);
        hd_home_will_change(store, to->datum);
    }
    hd_set_state(store, to, HD_ARRIVING);
    hd_count_arrival(to, 1);
    to->source = from;
    to->demanded = demanded;
    from->pins++;
    to->pins++;
    store->memories[from->memory].sending_bytes += to->datum->bytes;
    store->memories[from->memory].users++;
    store->memories[to->memory].users++;
    hd_bump(to->datum->copies, 1);
    hd_bump(store->memories[to->memory].arriving_bytes, to->datum->bytes);
    hd_list_append(&port->lanes[outward ? HD_LANE_OUT : HD_LANE_IN].planned, &to->moving);
    hd_store_request(store, port);
}
