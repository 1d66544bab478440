/* Enqueues launches on a device's lanes. Its worker does most itself. Those whose bodies are costly it posts
 * on their lane's feed, for an idle core, and collects afterwards. Until it has, the lane is not its own. */
#ifndef HD_FEED_H
#define HD_FEED_H

#include "run/lane.h"

/* Calls a launch's bodies on this thread, whose `s` it is. Gives a failure that it has reported, or 0. That
 * of one task in a bundle becomes its `result` instead. */
int hd_enqueue(heddle_sched *s, hd_worker *worker, int lane, hd_launch *launch);
/* Gives a launch that is the last on its lane an event. */
void hd_record_end(hd_device *device, int lane, hd_launch *launch);
/* Has a lane's later work follow a launch that has had hd_record_end(). */
void hd_follow(hd_device *device, int lane, const hd_launch *launch);
void hd_share_failure(hd_runtime *rt, const hd_launch *launch);

/* What the latest launches of a codelet have shown of its body. */
hd_habits *hd_habits_of(hd_lanes *lanes, const hd_task *first, bool is_batch);

void hd_feed_post(hd_worker *worker, hd_feed *feed, hd_launch *launch);
/* The oldest posted launch, once it is enqueued and has its event; or NULL. */
hd_launch *hd_feed_collect(hd_feed *feed);

static inline unsigned hd_feed_length(const hd_feed *feed)
{
    return hd_load(((hd_feed *)feed)->posted, relaxed) - feed->collected;
}

/* Pairs with the store that queues a feed, for a worker that is about to sleep. */
static inline bool hd_feeds_wait(hd_runtime *rt)
{
    return hd_load(rt->feeds_wait, seq_cst);
}

/* Works off a feed that has no thread, and gives whether there was one. With an `is_needed`, it stays for
 * more launches until the feed has been empty for a while, or that says that `helper` has work of its own. */
bool hd_feed_help(hd_worker *helper, bool (*is_needed)(hd_worker *helper));

/* Only a device's body counts. One that asks for its worker's state keeps others that do out until it
 * returns. */
void hd_note_question(const heddle_call *call, enum hd_question question);

#endif
