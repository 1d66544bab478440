#include "run/gang.h"

#include "base/random.h"
#include "dispatch/cost.h"
#include "dispatch/push.h"
#include "dispatch/take.h"
#include "dispatch/wake.h"
#include "run/openmp.h"

static bool may_join(const hd_worker *worker, const hd_worker *leader, const hd_task *task)
{
    const hd_team *team = hd_team_of(task);
    return worker != leader && worker->info.memory == leader->info.memory &&
           (!team || team->has[worker->index]);
}

static bool is_free(hd_worker *worker)
{
    return !worker->gang.leader && !worker->gang.task &&
           (worker->simulated ? !worker->in_flight : hd_load(worker->idle, relaxed));
}

/* The free cores, divided among the wide tasks that are ready and any other work. */
static int fair_share(hd_worker *worker, const hd_task *task)
{
    hd_runtime *rt = worker->rt;
    int cores = 1, wide = hd_load(rt->wide_tasks, relaxed);
    hd_lock_take(&rt->gang_lock);
    for (hd_worker *other = rt->workers; other->role == HD_CPU_WORKER; other++)
        cores += may_join(other, worker, task) && is_free(other);
    hd_unlock(&rt->gang_lock);
    return cores / (wide > 1 ? wide : 1 + hd_work_visible(worker));
}

/* More cores can be slower. So it halves the width while the models say that this gains, and tries a width
 * that they do not know if the task is short enough to risk it. */
static int fastest_width(hd_worker *worker, hd_task *task, int most)
{
    const double short_enough = 10e-3;
    int *width = &hd_placement_of(task)->width, best = *width = most, least = task->extras.least_cores;
    bool known;
    double soonest = hd_predict(worker->rt, task, worker, &known, NULL);
    while (known && *width > least) {
        *width = *width / 2 > least ? *width / 2 : least;
        double seconds = hd_predict(worker->rt, task, worker, &known, NULL);
        if (known ? seconds >= soonest : soonest >= short_enough)
            break;
        soonest = seconds;
        best = *width;
    }
    return best;
}

int hd_choose_width(hd_worker *worker, hd_task *task)
{
    hd_placement *placement = hd_placement_of(task);
    int most = hd_cores_with(task, worker), least = task->extras.least_cores;
    most = task->extras.most_cores < most ? task->extras.most_cores : most;
    int wanted = placement->width ? placement->width : least < most ? fair_share(worker, task) : least;
    wanted = wanted > most ? most : wanted < least ? least : wanted;
    placement->width = placement->width || wanted == least ? wanted : fastest_width(worker, task, wanted);
    if (placement->counted_wide)
        hd_subtract(worker->rt->wide_tasks, 1, relaxed);
    placement->counted_wide = false;
    return placement->width;
}

void hd_gang_lead(hd_worker *worker, hd_task *task)
{
    hd_runtime *rt = worker->rt;
    worker->leads = true;
    hd_lock_take(&rt->gang_lock);
    worker->gang = (hd_gang){.task = task, .size = 1};
    hd_add(rt->gangs, 1, seq_cst); /* pairs with a worker's announcing that it will sleep */
    hd_unlock(&rt->gang_lock);
}

static bool is_formed(const hd_gang *gang)
{
    return gang->task && gang->size == hd_width(gang->task);
}

/* A leader that joins holds its own task up, so it does so only if the free cores are too few. */
static bool is_called(const hd_worker *worker)
{
    const hd_worker *leader = worker->rt->recruiter;
    assert(hd_is_locked(&worker->rt->gang_lock));
    if (!leader || !may_join(worker, leader, leader->gang.task))
        return false;
    int missing = hd_width(leader->gang.task) - leader->gang.size;
    for (hd_worker *other = worker->rt->workers; worker->gang.task && other->role == HD_CPU_WORKER; other++)
        missing -= may_join(other, leader, leader->gang.task) && is_free(other);
    return missing > 0;
}

/* Those that are awake come by themselves. The nearest that sleep are woken in case they do not. Only a free
 * one is sure to come, since a parent's wait may be over by the time that it is up. */
static void recruit(hd_worker *leader)
{
    assert(hd_is_locked(&leader->rt->gang_lock));
    hd_runtime *rt = leader->rt;
    int count = rt->machine.worker_count, missing = hd_width(leader->gang.task) - 1;
    rt->recruiter = leader;
    leader->gang.next = NULL;
    const hd_victims *nearest = hd_rank_victims(leader), in_order[] = {{1, count}, {0, 0}};
    for (const hd_victims *run = nearest ? nearest : in_order; run->from; run++)
        for (int step = run->from; step < run->to && (missing || leader->simulated); step++) {
            hd_worker *other = hd_worker_after(leader, step);
            if (other->role == HD_CPU_WORKER && may_join(other, leader, leader->gang.task) &&
                !other->gang.leader && !other->gang.task && hd_load(other->state, seq_cst) != HD_AWAKE) {
                hd_wake_later(&leader->sched, other);
                missing -= is_free(other);
            }
        }
}

static void join(hd_worker *worker)
{
    assert(hd_is_locked(&worker->rt->gang_lock));
    hd_runtime *rt = worker->rt;
    hd_worker *leader = worker->gang.leader = rt->recruiter;
    worker->gang.next = leader->gang.next;
    leader->gang.next = worker;
    leader->gang.size++;
    if (!is_formed(&leader->gang))
        return;
    rt->recruiter = NULL;
    for (hd_worker *other = rt->workers; other->role == HD_CPU_WORKER; other++)
        if (other->gang.task && !other->gang.leader && (other == leader || !is_formed(&other->gang)))
            hd_wake_later(&worker->sched, other);
}

enum hd_gang_state hd_gang_step_slowly(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    hd_gang *gang = &worker->gang;
    enum hd_gang_state state = HD_GANG_WAITS;
    hd_lock_take(&rt->gang_lock);
    if (is_formed(gang))
        state = HD_GANG_FORMED;
    else if (!gang->leader && is_called(worker))
        join(worker);
    else if (!gang->leader && !gang->task)
        state = HD_IN_NO_GANG;
    else if (!gang->leader && !rt->recruiter)
        recruit(worker);
    hd_unlock(&rt->gang_lock);
    if (state != HD_IN_NO_GANG)
        hd_spill_next(worker);
    hd_wake_now(&worker->sched);
    return state;
}

bool hd_gang_calls_slowly(hd_worker *worker)
{
    hd_lock_take(&worker->rt->gang_lock);
    bool calls = is_called(worker);
    hd_unlock(&worker->rt->gang_lock);
    return calls;
}

bool hd_gang_may_move(hd_worker *worker, void *unused)
{
    hd_runtime *rt = worker->rt;
    const hd_gang *gang = &worker->gang;
    (void)unused;
    hd_lock_take(&rt->gang_lock);
    bool may = !gang->leader && (!gang->task || is_formed(gang) || !rt->recruiter || is_called(worker));
    hd_unlock(&rt->gang_lock);
    return may;
}

/* The list does not change from the gang's forming until its dismissal. */
void hd_gang_occupy(hd_worker *worker)
{
    if (worker->rt->trace)
        worker->gang.formed_at = hd_clock_now(&worker->rt->machine.clock);
    if (worker->simulated)
        return;
    const hd_topology *topology = &worker->rt->machine.topology;
    int size = worker->gang.size, *cores = worker->bound ? malloc((size_t)size * sizeof *cores) : NULL;
    uint64_t mark = 0;
    if (cores) {
        int *core = cores;
        for (const hd_worker *member = worker; member; member = member->gang.next)
            mark += hd_mix((uint64_t)(*core++ = member->core) + 1);
        hd_bind_to_cores(topology, cores, size);
    }
    worker->openmp_threads = hd_openmp_set_threads(size);
    if (worker->openmp_threads && cores && mark != worker->openmp_gang) {
        hd_openmp_bind_threads(topology, cores, size);
        worker->openmp_gang = mark;
    }
    free(cores);
}

static void trace_members(hd_worker *leader)
{
    const hd_gang *gang = &leader->gang;
    hd_trace_member span = {.task = hd_task_serial(gang->task),
                            .width = gang->size,
                            .start = gang->formed_at,
                            .end = hd_clock_now(&leader->rt->machine.clock)};
    for (const hd_worker *member = gang->next; member; member = member->gang.next) {
        span.worker = member->index;
        hd_trace_stood_by(leader->rt->trace, leader->index, &span);
    }
}

void hd_gang_dismiss(hd_worker *worker)
{
    hd_runtime *rt = worker->rt;
    if (rt->trace)
        trace_members(worker);
    worker->leads = false;
    if (worker->openmp_threads)
        hd_openmp_set_threads(worker->openmp_threads);
    if (worker->bound)
        hd_bind_to_core(&rt->machine.topology, worker->core);
    hd_lock_take(&rt->gang_lock);
    for (hd_worker *member = worker->gang.next, *next; member; member = next) {
        next = member->gang.next;
        member->gang.leader = member->gang.next = NULL;
        hd_wake_later(&worker->sched, member);
    }
    worker->gang = (hd_gang){0};
    hd_subtract(rt->gangs, 1, release);
    hd_unlock(&rt->gang_lock);
    hd_wake_now(&worker->sched);
}
