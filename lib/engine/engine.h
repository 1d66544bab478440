/* What the engine's files share, in the order of a task's life. */
#ifndef HD_ENGINE_H
#define HD_ENGINE_H

#include "engine/runtime.h"

#include <assert.h>

/* devices.c, machine.c, policy.c, process.c */

/* Opens the devices that the options select, into rt->devices, CPU ones first. */
int hd_devices_open(heddle_runtime *rt, const heddle_setup *setup, const hd_driver *const *drivers);

int hd_machine_open(heddle_runtime *rt);
void hd_machine_close(heddle_runtime *rt);
int hd_policy_load(heddle_runtime *rt, const heddle_policy *own);
int hd_policy_start(heddle_runtime *rt);
void hd_policy_close(heddle_runtime *rt);
hd_store_hooks hd_engine_store_hooks(heddle_runtime *rt);
void hd_process_join(heddle_runtime *rt);
void hd_process_part(heddle_runtime *rt);

/* The frames that a call is allowed in, beside the program's own threads. */
enum {
    HD_PROGRAM_ONLY = 0,
    HD_OR_BODY = 1 << HD_IN_BODY,
    HD_OR_CALLBACK = 1 << HD_IN_CALLBACK,
    HD_ANYWHERE = HD_OR_BODY | HD_OR_CALLBACK | 1 << HD_IN_DEVICE_BODY | 1 << HD_RECORDING
};
int hd_refuse_context(const heddle_runtime *rt, const char *function);

static inline int hd_check_context(const heddle_runtime *rt, unsigned allowed, const char *function)
{
    const hd_frame *frame = hd_frame_in(rt);
    bool fine =
        rt && rt->generation == hd_load(hd_generation, relaxed) && (!frame || allowed & 1U << frame->kind);
    return hd_likely(fine) ? 0 : hd_refuse_context(rt, function);
}

/* submit.c */

/* A turn at the graph's lock, after which whatever became ready is set going. */
typedef struct hd_turn {
    heddle_sched sched;
    hd_submitter by;
    hd_frame frame;
} hd_turn;

/* In a body, what is submitted becomes its children. After an error there is no turn to close. */
int hd_turn_open(hd_turn *turn, heddle_runtime *rt, unsigned allowed, const char *function);
void hd_turn_open_for(hd_turn *turn, heddle_runtime *rt, hd_scope *scope);
/* Waits for the window if need be, which drops the lock, and gets slots ready for `count` tasks. */
void hd_turn_make_room(hd_turn *turn, size_t count);
int hd_turn_close(hd_turn *turn, int status);
/* Keeps a refusal for the next wait, which in a body is that body's. Returns `status`. */
int hd_note_refusal(heddle_runtime *rt, int status);
extern const hd_graph_hooks hd_engine_graph_hooks;

/* record.c */

static inline heddle_region *hd_recording(const heddle_runtime *rt)
{
    const hd_frame *frame = hd_frame_in(rt);
    return frame && frame->kind == HD_RECORDING ? frame->region : NULL;
}

int hd_record_submission(heddle_region *region, const heddle_codelet *codelet, const heddle_arg *args,
                         size_t count);
int hd_record_discard(heddle_region *region, heddle_data data);
int hd_record_reduction(heddle_region *region, heddle_data data, bool accumulate,
                        const heddle_codelet *identity, const heddle_codelet *combine);
void hd_forget_regions(heddle_runtime *rt);

/* fusion.c */

/* Shares out the time of a fused task among the models of the tasks that it stands for. */
void hd_fusion_learn(const hd_task *fused, double seconds);

/* capture.c */

/* Bracket the time that a thread is blocked in Heddle. The second waits for any capture that has begun. */
void hd_allow_captures(heddle_runtime *rt);
void hd_forbid_captures(heddle_runtime *rt);

/* handover.c; call on the thread that hands the memory over, without locks */

/* Has the work in a memory follow what this thread has left on the device's default streams. */
void hd_follow_program(heddle_runtime *rt, int memory);
void hd_note_device_home(heddle_runtime *rt, int memory);
void hd_follow_handed_homes(heddle_runtime *rt, const heddle_arg *args, size_t count);

/* Follows the program for each home on a device that is named for the first time since a wait. */
static inline void hd_follow_homes(heddle_runtime *rt, const heddle_arg *args, size_t count)
{
    if (hd_unlikely(rt && hd_load(rt->follows_homes, relaxed)))
        hd_follow_handed_homes(rt, args, count);
}

/* cost.c */

int hd_vet(heddle_runtime *rt, hd_task *task);
bool hd_can_run(heddle_runtime *rt, const hd_task *task, const hd_worker *worker);
bool hd_fits(const heddle_runtime *rt, const hd_task *task, int memory);
/* Predicts with the alternative that the worker would choose, which goes to *variant if that is not NULL. */
double hd_predict(heddle_runtime *rt, hd_task *task, const hd_worker *worker, bool *known,
                  const heddle_codelet **variant);
hd_model *hd_model_of(heddle_runtime *rt, hd_task *task, const heddle_codelet *variant);

/* place.c */

void hd_policy_lock(heddle_runtime *rt);
void hd_policy_unlock(heddle_runtime *rt);
/* Acts on the result of counting a task down. Needs the policy's lock, unless the task is a child. */
void hd_advance(heddle_sched *s, hd_task *task, enum hd_progress progress);
/* Puts a task back in the queue that it came from, or in a worker's own. */
void hd_requeue(heddle_sched *s, hd_task *task);
void hd_send_to(heddle_sched *s, hd_task *task, hd_worker *worker);
/* Sends a task to some other worker that can run it. False if there is none. */
bool hd_send_elsewhere(heddle_sched *s, hd_task *task, const hd_worker *except, bool only_cpu);
void hd_spill_next(hd_worker *worker);
void hd_tell_started(hd_worker *worker, hd_task *task);
void hd_tell_blocked(heddle_runtime *rt, bool stalled);
void hd_policy_changed(heddle_sched *s);
/* Stops calling the policy, and fails the jobs that it holds. Needs the graph's lock. */
void hd_abandon_held(heddle_sched *s);

enum { HD_MAX_JOB_SIZE = 64 << 10 };

/* Fails the next wait in the policy's name. `task` may be NULL. */
void hd_blame_policy(heddle_runtime *rt, const hd_task *task, const char *format, ...) HEDDLE_PRINTF(3, 4);

static inline bool hd_policy_listens(heddle_runtime *rt)
{
    return !hd_load(rt->policy.broken, relaxed);
}

/* take.c */

hd_task *hd_take(hd_worker *worker);
double hd_best_key(const hd_worker *worker);
hd_task *hd_take_child(hd_worker *worker, const hd_task *ancestor);
bool hd_child_visible(hd_worker *worker, const hd_task *ancestor);
/* Whether hd_take() might succeed. It reads everything afresh, for a worker that is about to sleep. */
bool hd_work_visible(hd_worker *worker);
bool hd_work_offered(hd_worker *worker); /* likewise, without stealing */
void hd_rank_victims(hd_worker *worker);

/* stage.c */

/* Gets a task its data. If it gives false, the task has been staged, sent back or ended. */
bool hd_stage(hd_worker *worker, hd_task *task);
/* Takes the staged tasks that may now go further, leaving out any that are not descendants of `ancestor`. */
void hd_unstage(hd_worker *worker, const hd_task *ancestor, hd_list *retry);
void hd_keep_staged(hd_worker *worker, hd_task *task);
/* Whether hd_unstage() would take any. */
bool hd_staged_can_retry(hd_worker *worker);

static inline bool hd_staged_may_move(hd_worker *worker)
{
    return worker->staged.first && hd_load(worker->rt->store.epoch, seq_cst) != worker->store_epoch;
}

/* Has the staged tasks tried again, though the store has no news. */
static inline void hd_owe_retry(hd_worker *worker)
{
    worker->store_epoch--;
}
/* Has the staged tasks that cannot run while `ancestor` waits give back their memory, which its descendants
 * may need. */
void hd_loosen_staged(hd_worker *worker, const hd_task *ancestor);
static inline void hd_prefetch_data(const hd_task *task, int memory)
{
    for (const hd_slot *slot = task->slots; slot < task->slots + task->slot_count; slot++) {
        if (!(slot->mode & (HD_READ | HD_WRITE)))
            continue;
        const hd_node *node = hd_node_of(slot->as.datum);
        __builtin_prefetch(node, 0);
        __builtin_prefetch(&node->datum.shape, 0);
        __builtin_prefetch(&node->datum.shape.plane, 0);
        __builtin_prefetch(&node->replicas[memory], 1);
        __builtin_prefetch(&node->replicas[memory].pins, 1);
        if (slot->mode & HD_WRITE) {
            __builtin_prefetch(&node->datum.copies, 1);
            __builtin_prefetch(&node->datum.last_writer, 0);
        }
    }
}

int hd_claim_in(heddle_sched *s, hd_task *task, int memory);
void hd_unclaim(heddle_sched *s, hd_task *task);
const hd_datum *hd_failed_input(const hd_task *task);
void hd_heal_outputs(const hd_task *task);
/* Check mode: hashes what a task only reads, and afterwards fails it if that has changed. */
int hd_check_before(heddle_runtime *rt, hd_task *task, int memory);
int hd_check_after(heddle_runtime *rt, hd_task *task, int memory);

static inline void hd_mark_time(heddle_runtime *rt, double *time)
{
    *time = hd_clock_now(&rt->clock);
}

#define HD_TRACE_TIME(rt, task, stage)                     \
    do {                                                   \
        if (hd_unlikely((rt)->trace))                      \
            hd_mark_time(rt, &hd_task_trace(task)->stage); \
    } while (0)

/* cpu_worker.c, device_worker.c, lanes.c, service.c */

void hd_cpu_work(hd_worker *worker);
bool hd_cpu_has_room(const hd_worker *worker);
/* Runs one descendant of a task whose body waits. False if none can run now. */
bool hd_cpu_help(hd_worker *worker, const hd_task *ancestor);
/* Turns what a body returned into a status, and reports a failure. */
int hd_body_status(heddle_runtime *rt, hd_task *task, int returned);

/* The two halves of a step of a device's worker or the steward. Each gives whether anything happened. */
bool hd_device_poll(hd_worker *worker);
bool hd_device_issue(hd_worker *worker);
bool hd_device_has_room(hd_worker *worker);
bool hd_device_is_busy(const hd_worker *worker);
void hd_device_work(hd_worker *worker);
/* Once the driver says that the device is lost, fails what was only there. */
void hd_notice_loss(hd_worker *worker);

int hd_lanes_open(hd_worker *worker);
/* Launches a list of tasks that have their data, as one batch if there are several. */
void hd_lanes_launch(hd_worker *worker, hd_list *tasks, size_t count, double seconds, double key);
bool hd_lanes_poll(hd_worker *worker);
bool hd_lanes_mark(hd_worker *worker); /* records an event on each lane that has work past its last */
bool hd_lanes_is_urgent(const hd_worker *worker, double key);
typedef struct hd_load_level {
    int launches, urgent_launches;
    double seconds;
} hd_load_level;
hd_load_level hd_lanes_load(const hd_worker *worker);
/* Ends a task whose work on a device is over, and whose predecessors have ended. */
void hd_conclude(heddle_sched *s, hd_task *task);

/* Runs one of the runtime's own tasks, or a prompt one, or leaves it to the steward. */
void hd_serve(heddle_sched *s, hd_task *task);
/* The device that should move a value between a parent and its tiles, or NULL for the host. */
hd_worker *hd_retile_worker(heddle_runtime *rt, const hd_task *task);
void hd_pass_on_failure(const hd_task *retile);

/* acquire.c */

void hd_grant(heddle_sched *s, hd_task *task, int status);
bool hd_thread_holds(heddle_runtime *rt);
/* Refuses a blocking call that an acquire of this thread would hold up for ever. */
int hd_check_not_held(heddle_runtime *rt, heddle_data data, bool writes);
void hd_release_all(heddle_runtime *rt);

/* family.c */

typedef struct hd_family {
    hd_scope scope;
    hd_worker *worker;
    atomic_int holds; /* the body, the children and a deferral */
    atomic_int children;
    atomic_int status;   /* its own failure */
    int child_status;    /* under the failure lock: the first that no wait has reported */
    char *child_message; /* or NULL for want of memory */
} hd_family;

static inline hd_family *hd_parent_family(const hd_task *task)
{
    return (hd_family *)hd_task_extras(task)->scope;
}

hd_family *hd_family_of(heddle_call *call); /* NULL if memory is short */
bool hd_descends(const hd_task *task, const hd_task *ancestor);
void hd_family_body_over(heddle_sched *s, hd_task *task, int status);
void hd_family_child_over(heddle_sched *s, hd_family *family);
int hd_wait_for_children(heddle_call *call, bool hands_back);

/* end.c */

/* Keeps this thread's message for the next wait, of the program or else of `family`, unless one is kept. */
void hd_keep_failure(heddle_runtime *rt, hd_family *family, int status);
/* The same for a task's failure, with its name in front. Returns `status`. */
int hd_report(heddle_runtime *rt, const hd_task *task, int status);
void hd_report_doom(heddle_runtime *rt, const hd_task *task, int status);
int hd_take_failure(heddle_runtime *rt);
void hd_fail_outputs(const hd_task *task);
void hd_end(heddle_sched *s, hd_task *task, int status);
void hd_count_ended(heddle_sched *s, bool internal);
uint64_t hd_ended(heddle_runtime *rt);
void hd_do_chores(heddle_sched *s);

static inline void hd_flush(heddle_sched *s)
{
    if (hd_unlikely(s->chores.first || s->has_wakes))
        hd_do_chores(s);
}

static inline void hd_body_over(heddle_sched *s, hd_task *task, int status)
{
    if (hd_unlikely(task->extended))
        hd_family_body_over(s, task, status);
    else
        hd_end(s, task, status);
}

/* sleep.c */

void hd_wake(hd_worker *worker);
void hd_wake_later(heddle_sched *s, hd_worker *worker);
void hd_wake_now(heddle_sched *s);
void hd_wake_all(heddle_runtime *rt);
void hd_wake_for_data(void *runtime);
/* Spins and then sleeps, until there may be work. It may give a task that it found. */
hd_task *hd_cpu_idle(hd_worker *worker);
void hd_stand_aside(hd_worker *worker);
/* Says which core a thread is submitting from, or with -1 that it blocks. Gives whether that is news, and the
 * worker there is awake. */
bool hd_submitter_moves(heddle_runtime *rt, int core);
void hd_device_idle(hd_worker *worker, double idle_since);
/* Sleeps in a state unless `has_work` holds once that state is visible to wakers. */
void hd_doze(hd_worker *worker, enum hd_worker_state state, double seconds,
             bool (*has_work)(hd_worker *, void *), void *context);
bool hd_all_asleep(heddle_runtime *rt);

/* simulate.c */

int hd_simulation_open(heddle_runtime *rt);
void hd_simulation_close(heddle_runtime *rt);
/* False if nothing can happen any more. */
bool hd_simulate_step(heddle_runtime *rt);
/* Lets other threads step for a moment, from a body that waits for what one of them must do. */
void hd_simulation_yield(heddle_runtime *rt);
hd_route hd_simulated_route(const heddle_runtime *rt, int from, int to);
/* What waking is to a thread. */
void hd_stir(hd_worker *worker);
void hd_stir_all(heddle_runtime *rt);

/* wait.c, stall.c */

/* Rings for the program's threads if enough tasks have ended. `worker` is the caller, or NULL. */
void hd_tell_waiters(heddle_runtime *rt, hd_worker *worker);

typedef struct hd_goal {
    /* `patient` is false after a quiet spell, when a weaker or dearer test will do. */
    bool (*reached)(heddle_runtime *rt, const struct hd_goal *goal, bool patient);
    uint64_t ended; /* the count of ended tasks to wake at, or UINT64_MAX if something else will ring */
    void *context;
    const char *what;
} hd_goal;

void hd_block_until(heddle_runtime *rt, const hd_goal *goal);
/* With `releasing`, it ends each acquire as it is granted. */
void hd_wait_for_all(heddle_runtime *rt, bool releasing);

/* Gives the program its homes back after such a wait, which began when the graph had made `hand_backs`. */
int hd_hand_back(heddle_runtime *rt, uint64_t hand_backs);

/* Something that one of the runtime's own tasks sets off, for the thread that submitted it. */
typedef struct hd_signal {
    heddle_runtime *rt;
    atomic_bool raised;
    int status;
    heddle_view view;
    char message[HD_MESSAGE_SIZE / 4];
} hd_signal;

void hd_signal_init(hd_signal *signal, heddle_runtime *rt);
void hd_signal_raise(int status, void *context);
int hd_signal_wait(hd_signal *signal, const char *what);

typedef struct hd_watchdog {
    uint64_t progress;
    double quiet_since;
    bool told_policy, reported, started;
} hd_watchdog;

/* Called while the program is blocked: prods the policy, fails what it lost, and reports a stall. Gives
 * whether that set anything going. */
bool hd_watch(heddle_runtime *rt, hd_watchdog *dog, const char *what);

#endif
