#include "run/lanes.h"

#include "dispatch/cost.h"
#include "dispatch/failure.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/announce.h"
#include "run/feed.h"
#include "run/lane_choice.h"
#include "run/lane_end.h"
#include "run/launch.h"

#include <sched.h>

/* An event costs a tenth of a tiny kernel, so those share one. Longer launches get their own, since a lane
 * that waits for a later event waits for more than it needs. */
#define EVENT_SECONDS 15e-6
#define SHARED_EVENT_SECONDS 300e-6
/* Bodies that take this long on the host repay their hand-over to a core, if the worker has more to do. From
 * the second figure on they would hold up whatever may come. */
#define COSTLY_SECONDS 4e-6
#define VERY_COSTLY_SECONDS 50e-6
enum { MOST_UNMARKED = 56, LANES_FOR_BATCHES = 4, LANES_FOR_TINY_TASKS = 3 };

int hd_lanes_open(hd_worker *worker)
{
    size_t count = (size_t)worker->info.lanes;
    size_t bytes = sizeof(hd_lanes) + count * (sizeof(hd_lane) + count * sizeof(uint64_t));
    hd_lanes *lanes = worker->lanes = hd_aligned_zeros(_Alignof(hd_lanes), bytes);
    if (!lanes)
        return hd_no_memory();
    lanes->count = (int)count;
    lanes->bundle_share = 0.25;
    lanes->worker_state = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t l = 0; l < count; l++) {
        lanes->at[l].awaited = (uint64_t *)(void *)(lanes->at + count) + l * count;
        lanes->at[l].feed.worker = worker;
        lanes->at[l].feed.lane = (int)l;
    }
    return 0;
}

static bool runs_on_host(const hd_task *task)
{
    enum hd_role role = hd_task_role(task);
    return role == HD_ACQUIRE || role == HD_SETTLE ? hd_task_extras(task)->memory <= HEDDLE_HOST
                                                   : role < HD_SETTLE && task->kinds == 1 << HEDDLE_CPU;
}

static bool is_awaited_on_host(hd_task *task)
{
    enum { MOST_LOOKS = 4 };
    const hd_edge *edge = hd_first_edge(hd_load(task->successors, acquire));
    for (int looks = 0; edge && looks < MOST_LOOKS; edge = edge->next, looks++)
        if (runs_on_host(edge->to))
            return true;
    return false;
}

/* Only while the lane's feed is empty. */
static void mark(hd_worker *worker, int index)
{
    hd_lane *lane = &worker->lanes->at[index];
    hd_launch *last = hd_launch_at(lane, lane->issued);
    hd_task *task = hd_task_of_link(last->tasks.first);
    if (worker->device->copies_on_any_lane && last->count == 1 && !last->status && is_awaited_on_host(task))
        hd_parcel_send_out(&worker->rt->store, &task->claim, &last->out, HD_LANE_COMPUTE + index);
    hd_record_end(worker->device, index, last);
    last->marked = true;
    lane->marked = lane->issued;
    lane->marked_seconds = lane->issued_seconds;
}

bool hd_lanes_mark(hd_worker *worker)
{
    bool marked = false;
    for (int l = 0; worker->in_flight && l < worker->lanes->count; l++)
        if (worker->lanes->at[l].marked < worker->lanes->at[l].issued &&
            !hd_feed_length(&worker->lanes->at[l].feed)) {
            mark(worker, l);
            marked = true;
        }
    return marked;
}

/* Gives the launch of another lane whose event a lane must now follow. */
static hd_launch *await(hd_worker *worker, int index, int other_index, uint64_t number)
{
    hd_lane *other = &worker->lanes->at[other_index];
    if (other->marked < number)
        mark(worker, other_index);
    number = hd_next_marked(other, number);
    worker->lanes->at[index].awaited[other_index] = number;
    return hd_launch_at(other, number);
}

HD_INLINE void prefetch_successor(hd_task *task)
{
    const hd_edge *edge = hd_first_edge(hd_load(task->successors, acquire));
    if (edge)
        hd_task_prefetch(edge->to);
}

/* Blocks of the pool are buffers of their own. A home is not, slices share their root's, and unordered tasks
 * overlap on one block. */
static bool may_share_buffer(const hd_launch *launch, int memory)
{
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        const hd_task *task = hd_task_of_link(link);
        for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++)
            if (slot->mode & (HD_READ | HD_WRITE) &&
                (slot->mode & HD_UNORDERED || slot->as.datum->home == memory || slot->in_root ||
                 (!slot->as.datum->parent && hd_directory_of(slot->as.datum))))
                return true;
    }
    return false;
}

/* What comes before the bodies, on the worker's thread. Gives a failure that it has reported, or 0. */
static int prepare(hd_worker *worker, int index, hd_launch *launch)
{
    hd_device *device = worker->device;
    hd_task *first = hd_task_of_link(launch->tasks.first);
    if ((device->driver->serialise && may_share_buffer(launch, worker->info.memory) &&
         device->driver->serialise(device, HD_LANE_COMPUTE + index)) ||
        (launch->in.slots &&
         hd_parcel_send_in(&worker->rt->store, &first->claim, &launch->in, HD_LANE_COMPUTE + index)))
        return hd_report(worker->rt, first, hd_error_status());
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        int status = hd_prepare_launch(worker, hd_task_of_link(link));
        if (status)
            return status;
    }
    prefetch_successor(first);
    hd_bump(worker->run, launch->count);
    hd_bump(worker->launches, hd_calls_of(launch));
    return 0;
}

/* A body's first call on a lane may load a library or make a handle. No lane is polled meanwhile, and that
 * time is no task's: what was in flight is charged no more for it than was predicted. */
static int enqueue_unclocked(hd_worker *worker, int index, hd_launch *launch)
{
    hd_lanes *lanes = worker->lanes;
    double start = hd_clock_now(&worker->rt->machine.clock);
    int status = hd_enqueue(&worker->sched, worker, index, launch);
    double now = hd_clock_now(&worker->rt->machine.clock);
    if (now - start >= VERY_COSTLY_SECONDS) {
        hd_share_time(lanes, fmin(now, start + lanes->load.seconds));
        lanes->shared_until = now;
    }
    return status;
}

static bool is_first_call(hd_worker *worker, int index, hd_task *task)
{
    const heddle_codelet *variant = hd_placement_of(task)->variant;
    hd_model *model = hd_task_is_internal(task) || variant->flags & HEDDLE_BLOCKING
                          ? NULL
                          : hd_model_of(worker->rt, task, variant);
    return model && hd_model_is_first_call(model, worker->index, index);
}

static uint64_t lane_bit(int index)
{
    return (uint64_t)1 << index % 64;
}

/* A rise counts for little, since a thread may just have been interrupted. */
static void note_habits(hd_lanes *lanes, int index, const hd_launch *launch)
{
    if (!launch->timed && launch->asked != HD_ASKED_LANE)
        return;
    hd_habits *habits =
        hd_habits_of(lanes, hd_task_of_link(launch->tasks.first), launch->count > hd_calls_of(launch));
    habits->keeps_to_lane = launch->asked == HD_ASKED_LANE;
    if (launch->timed && habits->lanes & lane_bit(index) && !habits->seconds)
        habits->seconds = launch->body_seconds;
    else if (launch->timed && habits->lanes & lane_bit(index))
        habits->seconds += (fmin(launch->body_seconds, 2 * habits->seconds) - habits->seconds) / 4;
    habits->lanes |= lane_bit(index);
}

static bool collect(hd_worker *worker, hd_lane *lane)
{
    hd_lanes *lanes = worker->lanes;
    hd_launch *launch = hd_feed_collect(&lane->feed);
    if (!launch)
        return false;
    lanes->posted--;
    lane->feed.seconds = hd_feed_length(&lane->feed) ? lane->feed.seconds - launch->expected_seconds : 0;
    for (int i = 0; i < launch->awaited_count; i++)
        launch->awaited[i]->awaiters--;
    note_habits(lanes, lane->feed.lane, launch);
    launch->marked = true;
    lane->marked++;
    if (!launch->status)
        hd_announce(worker, launch);
    return true;
}

bool hd_lanes_collect(hd_worker *worker)
{
    hd_lanes *lanes = worker->lanes;
    bool progress = false;
    if (lanes->posted && hd_feeds_wait(worker->rt) && !hd_load(worker->rt->stagers, relaxed) &&
        !hd_wake_for_errand(worker->rt))
        progress = hd_feed_help(worker, NULL);
    for (hd_lane *lane = lanes->at; lanes->posted && lane < lanes->at + lanes->count; lane++)
        while (collect(worker, lane))
            progress = true;
    return progress;
}

/* Waits until a feed is no longer than `length`. Its tasks' successors may have been announced meanwhile, but
 * none has been launched. */
static void shorten_feed(hd_worker *worker, hd_lane *lane, unsigned length)
{
    while (hd_feed_length(&lane->feed) > length)
        if (!collect(worker, lane) && !hd_feed_help(worker, NULL) && worker->rt->machine.crowded)
            sched_yield();
}

/* What is posted can no longer be overtaken, so on average the feeds are only half full. */
bool hd_lanes_feeds_have_room(const hd_lanes *lanes)
{
    return lanes->posted < HD_FEED_ROOM / 2 * lanes->count;
}

static bool has_more_to_do(hd_worker *worker)
{
    return worker->lanes->posted || worker->lanes->draft_count || worker->staged_count ||
           hd_store_copying(&worker->rt->store.memories[worker->info.memory]) || hd_work_visible(worker);
}

static bool is_worth_posting(hd_worker *worker, const hd_feed *feed, double seconds)
{
    hd_runtime *rt = worker->rt;
    if (hd_feed_length(feed))
        return true;
    return seconds >= COSTLY_SECONDS && (seconds >= VERY_COSTLY_SECONDS || has_more_to_do(worker)) &&
           (hd_load(((hd_feed *)feed)->attended, relaxed) || hd_load(rt->searchers, relaxed) > 0 ||
            hd_load(rt->sleepers, relaxed) || hd_load(rt->stagers, relaxed));
}

static int count_crossings(const hd_lanes *lanes, int index)
{
    int crossings = 0;
    for (const hd_lane *other = lanes->needs; other; other = other->next_needed)
        crossings += other->feed.lane != index && other->needed > lanes->at[index].awaited[other->feed.lane];
    return crossings;
}

/* A launch that is to be posted takes the events along, since only one thread at a time may use a lane. */
static void cross_lanes(hd_worker *worker, int index, hd_launch *launch, bool posts)
{
    hd_lanes *lanes = worker->lanes;
    double longest = -1;
    for (const hd_lane *other = lanes->needs; other; other = other->next_needed) {
        int l = other->feed.lane;
        if (l == index || other->needed <= lanes->at[index].awaited[l])
            continue;
        hd_launch *awaited = await(worker, index, l, other->needed);
        if (posts) {
            launch->awaited[launch->awaited_count++] = awaited;
            awaited->awaiters++;
        } else {
            hd_follow(worker->device, index, awaited);
        }
        if (other->needed_seconds > longest) {
            longest = other->needed_seconds;
            launch->after_lane = l;
            launch->after_launch = other->needed;
        }
    }
}

static bool is_tiny(const hd_draft *draft)
{
    return draft->seconds < EVENT_SECONDS * (draft->is_bundle ? (double)draft->count : 1);
}

/* A few lanes keep a device busy with batches, which fill it, and with tiny tasks, which come no faster than
 * one thread enqueues them. More would only make for more events. */
static int useful_lanes(const hd_lanes *lanes, const hd_draft *draft, bool may_post)
{
    if (hd_is_batch(draft))
        return LANES_FOR_BATCHES;
    return may_post || !is_tiny(draft) ? lanes->count : LANES_FOR_TINY_TASKS;
}

/* Chooses a launch's lane, and whether to post it there, and waits until that lane can take it. */
static int clear_a_lane(hd_worker *worker, const hd_draft *draft, const hd_habits *habits, bool *posts)
{
    hd_lanes *lanes = worker->lanes;
    const hd_task *first = hd_task_of_link(draft->tasks.first);
    bool is_region = hd_task_extras(first)->learn;
    bool may_post = habits->keeps_to_lane && worker->device->shares_lanes && !worker->parcel.slots &&
                    !is_region && !worker->rt->options.check &&
                    !(hd_placement_of(first)->variant->flags & HEDDLE_BLOCKING);
    /* A graph holds the state of the lane that it was captured on, such as a cuBLAS workspace. */
    int index = is_region
                    ? lanes->count - 1
                    : hd_choose_lane(worker, draft->key, useful_lanes(lanes, draft, may_post), may_post);
    hd_lane *lane = &lanes->at[index];
    /* The first call on a lane makes its handles, and only the worker can keep that out of the timings. */
    *posts = may_post && habits->lanes & lane_bit(index) &&
             is_worth_posting(worker, &lane->feed, habits->seconds) &&
             count_crossings(lanes, index) <= HD_MOST_AWAITED;
    for (int l = 0; lanes->posted && l < lanes->count; l++)
        if (l == index || is_region) /* nothing else may use the device during a capture */
            shorten_feed(worker, &lanes->at[l], *posts ? HD_FEED_ROOM - 1 : 0);
    if (*posts && lane->marked < lane->issued && !hd_feed_length(&lane->feed))
        mark(worker, index);
    return index;
}

static void enqueue_here(hd_worker *worker, int index, hd_launch *launch)
{
    bool is_first = is_first_call(worker, index, hd_task_of_link(launch->tasks.first));
    if (!launch->status) {
        launch->status = is_first ? enqueue_unclocked(worker, index, launch)
                                  : hd_enqueue(&worker->sched, worker, index, launch);
        note_habits(worker->lanes, index, launch);
    }
    if (launch->status)
        hd_share_failure(worker->rt, launch);
}

static void post(hd_worker *worker, hd_lane *lane, hd_launch *launch, double expected_seconds)
{
    assert(!launch->status);
    worker->lanes->posted++;
    lane->marked_seconds = lane->issued_seconds;
    lane->feed.seconds += launch->expected_seconds = expected_seconds;
    hd_feed_post(worker, &lane->feed, launch);
    if (hd_feeds_wait(worker->rt))
        hd_wake_for_errand(worker->rt);
}

/* Its parcels are empty already, and nothing awaits it. Clearing it all would show beside a tiny kernel. */
static hd_launch *begin_launch(hd_worker *worker, int index, const hd_draft *draft)
{
    hd_lane *lane = &worker->lanes->at[index];
    assert(lane->issued - lane->done < HD_LANE_LAUNCHES);
    hd_launch *launch = hd_launch_at(lane, lane->issued + 1);
    launch->tasks = draft->tasks;
    launch->count = draft->count;
    launch->is_bundle = draft->is_bundle;
    launch->first_seconds = draft->first_seconds;
    launch->seconds = draft->seconds;
    launch->began = 0;
    launch->event = NULL;
    launch->marked = false;
    launch->after_launch = 0;
    launch->after_lane = launch->awaited_count = 0;
    if (hd_unlikely(worker->parcel.slots)) {
        launch->in = worker->parcel;
        worker->parcel = (hd_parcel){0};
    }
    for (hd_link *link = draft->tasks.first; link; link = link->next) {
        hd_task *task = hd_task_of_link(link);
        task->worker = worker->index;
        hd_placement_of(task)->lane = index;
        hd_placement_of(task)->launch = lane->issued + 1;
        hd_placement_of(task)->lane_mark = lane->issued_seconds + draft->seconds;
        hd_placement_of(task)->status_word = NULL;
        hd_placement_of(task)->result = hd_placement_of(task)->status_value = 0;
        __builtin_prefetch(hd_first_edge(hd_load(task->successors, relaxed)), 1);
    }
    return launch;
}

static void count_launch(hd_worker *worker, int index, const hd_draft *draft)
{
    hd_lanes *lanes = worker->lanes;
    hd_lane *lane = &lanes->at[index];
    lane->issued++;
    lane->issued_seconds += draft->seconds;
    lane->last_key = draft->key;
    lanes->load.seconds += draft->seconds;
    lanes->load.urgent_launches += index == HD_URGENT_LANE;
    worker->in_flight = ++lanes->load.launches;
}

void hd_lanes_launch(hd_worker *worker, const hd_draft *draft)
{
    hd_lanes *lanes = worker->lanes;
    hd_habits habits = *hd_habits_of(lanes, hd_task_of_link(draft->tasks.first), hd_is_batch(draft));
    bool posts;
    hd_find_needs(lanes, &draft->tasks);
    int index = clear_a_lane(worker, draft, &habits, &posts);
    hd_lane *lane = &lanes->at[index];
    hd_launch *launch = begin_launch(worker, index, draft);
    cross_lanes(worker, index, launch, posts);
    if (lane->issued == lane->done || worker->rt->trace) {
        launch->began = hd_clock_now(&worker->rt->machine.clock);
        hd_share_time(lanes, launch->began);
    }
    launch->timed = habits.keeps_to_lane;
    launch->status = prepare(worker, index, launch);
    if (!posts)
        enqueue_here(worker, index, launch);
    count_launch(worker, index, draft);
    if (posts) {
        post(worker, lane, launch, habits.seconds * (double)hd_calls_of(launch));
        return;
    }
    if (!is_tiny(draft) || lane->issued_seconds - lane->marked_seconds >= SHARED_EVENT_SECONDS ||
        lane->issued - lane->marked >= MOST_UNMARKED || worker->rt->machine.clock.simulated)
        mark(worker, index);
    if (!launch->status)
        hd_announce(worker, launch);
}
