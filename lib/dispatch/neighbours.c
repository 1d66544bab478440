/* The graph as a policy sees it: jobs only, with the runtime's own tasks between them left out. A task ends
 * under a serialised policy's lock, so one that is alive during a callback stays so. */
#include "dispatch/runtime.h"

enum {
    DEEPEST = 256,
    DEEPEST_UNMARKED = 2
}; /* a long chain of discards or acquires is no guide to scheduling */

typedef struct gathering {
    heddle_job **jobs;
    size_t room, count;
    uint64_t visit; /* 0 for a concurrent policy, which may then see a job twice */
    bool forwards;
    int indirect; /* tasks met beyond the runtime's own */
} gathering;

static void gather_around(gathering *found, const hd_task *task, int depth);

static void gather(gathering *found, hd_task *task, int depth)
{
    if (!task || hd_load(task->state, acquire) == HD_BUILDING ||
        (found->visit && hd_placement_of(task)->visit == found->visit))
        return;
    /* With no marks, a mesh of the runtime's own tasks would be walked once for each way through it. */
    if (!found->visit && depth > 0 && ++found->indirect > DEEPEST)
        return;
    if (found->visit)
        hd_placement_of(task)->visit = found->visit;
    if (hd_task_role(task) != HD_JOB) {
        if (depth < (found->visit ? DEEPEST : DEEPEST_UNMARKED))
            gather_around(found, task, depth + 1);
    } else if (found->count++ < found->room) {
        found->jobs[found->count - 1] = task;
    }
}

static void gather_around(gathering *found, const hd_task *task, int depth)
{
    if (found->forwards) {
        for (hd_edge *edge = hd_first_edge(hd_load(((hd_task *)task)->successors, acquire));
             edge && (depth == 0 || found->indirect <= DEEPEST); edge = edge->next)
            gather(found, edge->to, depth);
        return;
    }
    for (uint32_t i = 0; i < task->edge_count; i++)
        gather(found, hd_edge_source(&hd_task_edges(task)[i]), depth);
}

static size_t neighbours(const heddle_sched *s, const hd_task *job, heddle_job **jobs, size_t room,
                         bool forwards)
{
    hd_policy *policy = &s->rt->policy;
    gathering found = {jobs, room, 0, policy->serial ? ++policy->visits : 0, forwards, 0};
    if (policy->serial || forwards)
        gather_around(&found, job, 0);
    return found.count;
}

size_t heddle_job_predecessors(const heddle_sched *s, const heddle_job *job, heddle_job **jobs, size_t room)
{
    return neighbours(s, job, jobs, room, false);
}

size_t heddle_job_successors(const heddle_sched *s, const heddle_job *job, heddle_job **jobs, size_t room)
{
    return neighbours(s, job, jobs, room, true);
}

static double fastest(const heddle_sched *s, hd_task *task)
{
    double least = hd_task_role(task) == HD_JOB ? INFINITY : 0;
    for (int w = s->rt->machine.cpu_count && !(task->flags & HD_IRREGULAR) ? s->rt->machine.cpu_count - 1 : 0;
         w < s->rt->machine.worker_count && least > 0; w++)
        least = fmin(least, heddle_job_seconds(s, task, w, NULL));
    return least < INFINITY ? least : 0;
}

/* A path is measured again once what follows the task has grown by a quarter, which keeps the cost of all
 * the measuring within a constant factor of the graph's size for each doubling. */
static bool is_fresh(const hd_task *task, uint64_t latest)
{
    uint64_t serial = hd_task_serial(task);
    return hd_placement_of(task)->path_serial >= serial &&
           latest - hd_placement_of(task)->path_serial <= (hd_placement_of(task)->path_serial - serial) / 4;
}

typedef struct visit {
    hd_task *task;
    hd_edge *next;
    double longest;
} visit;

double heddle_job_critical_path(const heddle_sched *s, heddle_job *job)
{
    /* A serialised policy has one shard, whose serials have no gaps. */
    hd_shard *shard = s->rt->graph.shards;
    uint64_t latest = hd_load(shard->submitted, acquire) + hd_load(shard->children, acquire);
    HD_ARRAY(visit) stack = {0}; /* a chain may be as long as the window, which is too deep to recurse */
    if (!s->rt->policy.serial)
        return 0;
    for (hd_task *task = job; !is_fresh(job, latest);) {
        if (task && !hd_array_reserve(stack, 1))
            break;
        if (task)
            stack.at[stack.count++] = (visit){task, hd_first_edge(hd_load(task->successors, acquire)), 0};
        visit *top = &stack.at[stack.count - 1];
        for (task = NULL; top->next && !task;) {
            hd_task *after = top->next->to;
            bool counts = hd_load(after->state, acquire) != HD_BUILDING && hd_task_serial(after) <= latest;
            if (counts && !is_fresh(after, latest)) {
                task = after;
                continue;
            }
            top->longest = counts ? fmax(top->longest, hd_placement_of(after)->path) : top->longest;
            top->next = top->next->next;
        }
        if (!task) {
            hd_placement_of(top->task)->path = top->longest + fastest(s, top->task);
            hd_placement_of(top->task)->path_serial = latest;
            stack.count--;
        }
    }
    free(stack.at);
    return is_fresh(job, latest) ? hd_placement_of(job)->path : fastest(s, job);
}
