#include "dispatch/planner.h"

#include "plan/planner.h"

/* It is kept apart from heddle_sched_state(), which stays the planner's own. */
struct hd_planning {
    heddle_policy table;
    const heddle_policy *given;
    hd_planner planner;
};

static hd_planner *planner_of(const heddle_sched *s)
{
    return &s->rt->policy.planning->planner;
}

static int start(heddle_sched *s)
{
    const heddle_policy *given = s->rt->policy.planning->given;
    int status = given->start ? given->start(s) : 0;
    return status ? status : hd_planner_start(planner_of(s), s);
}

static void stop(heddle_sched *s)
{
    const heddle_policy *given = s->rt->policy.planning->given;
    if (given->stop)
        given->stop(s);
    hd_planner_stop(planner_of(s));
}

static void submitted(heddle_sched *s, heddle_job *job)
{
    hd_planner_submitted(planner_of(s), s, job);
}

static void ready(heddle_sched *s, heddle_job *job)
{
    hd_follower_ready(&planner_of(s)->follower, s, job);
}

static void early(heddle_sched *s, heddle_job *job, int worker)
{
    hd_follower_early(&planner_of(s)->follower, s, job, worker);
}

static void started(heddle_sched *s, heddle_job *job, int worker)
{
    (void)worker;
    hd_follower_started(&planner_of(s)->follower, s, job);
}

static void ended(heddle_sched *s, heddle_job *job, int worker)
{
    (void)worker;
    hd_follower_ended(&planner_of(s)->follower, s, job);
}

static void blocked(heddle_sched *s)
{
    hd_planner_blocked(planner_of(s), s, s->rt->policy.table->plan);
}

int hd_adopt_planner(hd_policy *policy)
{
    const heddle_policy *given = policy->table;
    if (given->ready || given->submitted || given->early || given->idle || given->started || given->ended ||
        given->blocked || given->job_size || given->flags)
        return heddle_fail(HEDDLE_POLICY_FAULT,
                           "policy '%s' has `plan`, so it may have no flags, no job_size and no other "
                           "callbacks than `start`, `stop` and `victim`",
                           given->name);
    if (!(policy->planning = calloc(1, sizeof *policy->planning)))
        return hd_no_memory();
    policy->planning->given = given;
    policy->planning->table =
        (heddle_policy)HEDDLE_POLICY(.name = given->name, .summary = given->summary,
                                     .options = given->options, .state_size = given->state_size,
                                     .job_size = sizeof(hd_step), .ready = ready, .start = start,
                                     .stop = stop, .submitted = submitted, .early = early, .started = started,
                                     .ended = ended, .victim = given->victim, .blocked = blocked,
                                     .plan = given->plan);
    policy->table = &policy->planning->table;
    return 0;
}
