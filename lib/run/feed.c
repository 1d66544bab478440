#include "run/feed.h"

#include "base/random.h"
#include "dispatch/failure.h"
#include "run/launch.h"

#include <sched.h>

/* How long a core stays with an empty feed. The libraries' state for the lane is in its cache. */
#define LINGER_SECONDS 100e-6

void hd_share_failure(hd_runtime *rt, const hd_launch *launch)
{
    for (hd_link *link = launch->tasks.first; link; link = link->next)
        hd_report_as_is(rt, hd_task_of_link(link), launch->status);
}

void hd_record_end(hd_device *device, int lane, hd_launch *launch)
{
    if (device->driver->record(device, HD_LANE_COMPUTE + lane, &launch->event)) {
        launch->event = NULL;
        device->driver->drain(device, HD_LANE_COMPUTE + lane);
    }
}

void hd_follow(hd_device *device, int lane, const hd_launch *launch)
{
    if (launch->event && device->driver->wait(device, HD_LANE_COMPUTE + lane, launch->event))
        while (device->driver->poll(device, launch->event) == HD_PENDING)
            sched_yield();
}

void hd_note_question(const heddle_call *call, enum hd_question question)
{
    const hd_frame *frame = hd_self.innermost;
    if (!frame || frame->kind != HD_IN_DEVICE_BODY || frame->call->device != call->device)
        return;
    hd_lanes *lanes = frame->rt->workers[call->worker].lanes;
    uint8_t *asked = &lanes->at[call->lane].feed.asked;
    if (question == HD_ASKED_WORKER_STATE && !(*asked & question))
        pthread_mutex_lock(&lanes->worker_state);
    *asked |= question;
}

hd_habits *hd_habits_of(hd_lanes *lanes, const hd_task *first_task, bool is_batch)
{
    const heddle_codelet *variant = hd_placement_of(first_task)->variant;
    uintptr_t key = (uintptr_t)variant + is_batch;
    hd_habits *first = &lanes->habits[hd_mix(key) % (HD_HABITS / 2) * 2];
    for (hd_habits *habits = first; habits <= first + 1; habits++)
        if (habits->key == key && habits->body == variant->cuda)
            return habits;
    first[1] = first[0];
    *first = (hd_habits){.key = key, .body = variant->cuda};
    return first;
}

static heddle_call call_of(hd_worker *worker, int lane, hd_task *task)
{
    return (heddle_call){
        &worker->rt->handle, task, hd_placement_of(task)->variant, worker->device, worker->index, lane, NULL};
}

HD_INLINE int call_body(heddle_sched *s, hd_worker *worker, hd_launch *launch, heddle_call *const *calls,
                        size_t count)
{
    hd_feed *feed = &worker->lanes->at[calls[0]->lane].feed;
    feed->asked = 0;
    double start = launch->timed ? hd_real_time() : 0;
    int status = hd_launch_bodies(s, calls, count, launch->seconds / (double)hd_calls_of(launch));
    launch->body_seconds = launch->timed ? hd_real_time() - start : 0;
    launch->asked = feed->asked;
    if (launch->asked & HD_ASKED_WORKER_STATE)
        pthread_mutex_unlock(&worker->lanes->worker_state);
    for (size_t i = 0; i < count; i++)
        hd_placement_of(calls[i]->task)->status_word = calls[i]->status;
    return status;
}

/* Apart, so that a single task does not go far down a cold stack. */
static __attribute__((noinline)) int call_batch(heddle_sched *s, hd_worker *worker, int lane,
                                                hd_launch *launch)
{
    heddle_call calls[HD_MOST_BATCHED], *list[HD_MOST_BATCHED];
    hd_link *link = launch->tasks.first;
    for (size_t i = 0; i < launch->count; i++, link = link->next) {
        calls[i] = call_of(worker, lane, hd_task_of_link(link));
        list[i] = &calls[i];
    }
    return call_body(s, worker, launch, list, launch->count);
}

int hd_enqueue(heddle_sched *s, hd_worker *worker, int lane, hd_launch *launch)
{
    if (launch->count > 1 && !launch->is_bundle)
        return call_batch(s, worker, lane, launch);
    for (hd_link *link = launch->tasks.first; link; link = link->next) {
        heddle_call call = call_of(worker, lane, hd_task_of_link(link));
        int status = call_body(s, worker, launch, (heddle_call *[]){&call}, 1);
        if (!launch->is_bundle)
            return status;
        hd_placement_of(call.task)->result = status;
    }
    return 0;
}

static void queue(hd_runtime *rt, hd_feed *feed)
{
    hd_lock_take(&rt->feeds_lock);
    hd_list_append(&rt->feeds, &feed->link);
    hd_set(rt->feeds_wait, true, seq_cst);
    hd_unlock(&rt->feeds_lock);
}

static hd_feed *dequeue(hd_runtime *rt)
{
    hd_lock_take(&rt->feeds_lock);
    hd_link *first = rt->feeds.first;
    if (first)
        hd_list_remove(&rt->feeds, first);
    if (!rt->feeds.first)
        hd_set(rt->feeds_wait, false, relaxed);
    hd_unlock(&rt->feeds_lock);
    return first ? hd_container(first, hd_feed, link) : NULL;
}

/* The poster and a helper that leaves each change one word and then look at the other, so one of them sees
 * that a launch is left with nobody. */
static void queue_unless_attended(hd_runtime *rt, hd_feed *feed)
{
    if (!hd_load(feed->attended, seq_cst) && !hd_exchange(feed->attended, true, seq_cst))
        queue(rt, feed);
}

void hd_feed_post(hd_worker *worker, hd_feed *feed, hd_launch *launch)
{
    unsigned posted = hd_load(feed->posted, relaxed);
    assert(hd_feed_length(feed) < HD_FEED_ROOM);
    feed->launches[posted % HD_FEED_ROOM] = launch;
    hd_set(feed->posted, posted + 1, seq_cst);
    queue_unless_attended(worker->rt, feed);
}

hd_launch *hd_feed_collect(hd_feed *feed)
{
    if (!hd_feed_length(feed) || hd_load(feed->enqueued, acquire) == feed->collected)
        return NULL;
    return feed->launches[feed->collected++ % HD_FEED_ROOM];
}

/* `entered` is the result of making the device usable on this thread. */
static void enqueue_posted(hd_worker *helper, hd_feed *feed, hd_launch *launch, int entered)
{
    hd_device *device = feed->worker->device;
    for (int i = 0; i < launch->awaited_count && !entered; i++)
        hd_follow(device, feed->lane, launch->awaited[i]);
    launch->status = entered ? hd_report(helper->rt, hd_task_of_link(launch->tasks.first), entered)
                             : hd_enqueue(&helper->sched, feed->worker, feed->lane, launch);
    if (launch->status)
        hd_share_failure(helper->rt, launch);
    hd_record_end(device, feed->lane, launch);
}

bool hd_feed_help(hd_worker *helper, bool (*is_needed)(hd_worker *helper))
{
    hd_feed *feed = hd_feeds_wait(helper->rt) ? dequeue(helper->rt) : NULL;
    if (!feed)
        return false;
    hd_device *device = feed->worker->device;
    int entered = device->driver->enter ? device->driver->enter(device) : 0;
    unsigned next = hd_load(feed->enqueued, relaxed);
    double idle_since = 0;
    do {
        if (next != hd_load(feed->posted, acquire)) {
            enqueue_posted(helper, feed, feed->launches[next % HD_FEED_ROOM], entered);
            hd_set(feed->enqueued, ++next, release);
            idle_since = 0;
        } else if (!idle_since) {
            idle_since = hd_real_time();
        } else if (hd_real_time() - idle_since > LINGER_SECONDS || helper->rt->machine.oversubscribed) {
            break;
        }
    } while (!entered && is_needed && !helper->sched.to_run.first && !is_needed(helper));
    if (!entered && device->driver->leave)
        device->driver->leave(device);
    hd_set(feed->attended, false, seq_cst);
    if (next != hd_load(feed->posted, seq_cst))
        queue_unless_attended(helper->rt, feed);
    return true;
}
