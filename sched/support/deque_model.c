#include "deque_model.h"

#include <math.h>
#include <stdlib.h>

enum { LOOKAHEAD = 128 }; /* held jobs compared for one choice, so that long queues cost no more */

const heddle_option hd_dmda_options[] = {
    {"alpha", "1", "the weight of the predicted end"},
    {"beta", "1", "the weight of the time spent copying"},
    {"gamma", "0", "the weight of the predicted energy, in seconds for a joule"},
    {0}};

int hd_dm_start(heddle_sched *s)
{
    hd_dm *dm = heddle_sched_state(s);
    int status = hd_costs_start(&dm->costs, s);
    if (status)
        return status;
    dm->alpha = 1;
    dm->queues = calloc((size_t)dm->costs.workers, sizeof *dm->queues);
    dm->fetch_seconds = calloc((size_t)dm->costs.memories, sizeof *dm->fetch_seconds);
    return dm->queues && dm->fetch_seconds ? 0 : hd_policy_no_memory();
}

static int read_weight(const heddle_sched *s, const char *name, double *weight)
{
    int status = heddle_sched_number(s, name, weight);
    if (!status && *weight < 0)
        return heddle_fail(HEDDLE_BAD_OPTION, "%s is %g, but a weight cannot be negative", name, *weight);
    return status;
}

int hd_dmda_start(heddle_sched *s)
{
    hd_dm *dm = heddle_sched_state(s);
    int status = hd_dm_start(s);
    dm->data_aware = dm->costs.memories > 1;
    if (!status)
        status = read_weight(s, "alpha", &dm->alpha);
    if (!status)
        status = read_weight(s, "beta", &dm->beta);
    return status ? status : read_weight(s, "gamma", &dm->gamma);
}

void hd_dm_stop(heddle_sched *s)
{
    hd_dm *dm = heddle_sched_state(s);
    for (int worker = 0; dm->queues && worker < dm->costs.workers; worker++)
        free(dm->queues[worker].held.at);
    free(dm->queues);
    free(dm->fetch_seconds);
    free(dm->costs.on);
}

/* The best worker for a job whose predecessors end in `lead` seconds. All times count from `now`. */
static hd_dm_job choose(hd_dm *dm, heddle_sched *s, heddle_job *job, double now, double lead)
{
    hd_dm_job best = {.worker = hd_costs_price(&dm->costs, s, job)};
    double best_score = INFINITY;
    for (int memory = 0; dm->data_aware && memory < dm->costs.memories; memory++)
        dm->fetch_seconds[memory] = -1;
    for (int worker = 0; worker < dm->costs.workers; worker++) {
        const hd_price *seat = &dm->costs.on[worker];
        const hd_dm_queue *queue = &dm->queues[worker];
        double drained = queue->waiting + (queue->busy_until > now ? queue->busy_until - now : 0);
        if (seat->seconds == INFINITY || dm->alpha * (drained + seat->seconds) > best_score)
            continue;
        double *fetch = &dm->fetch_seconds[seat->memory];
        if (*fetch < 0)
            *fetch = heddle_job_fetch_seconds(s, job, worker, NULL);
        double begin = drained > lead + *fetch ? drained : lead + *fetch;
        double score = dm->alpha * (begin + seat->seconds) + dm->beta * *fetch;
        if (dm->gamma > 0)
            score += dm->gamma * heddle_job_joules(s, job, worker);
        /* A worker that is overdue looks as free as an idle one, so ties go to the shorter queue. */
        if (hd_clearly_less(score, best_score) || (score < INFINITY && !hd_clearly_less(best_score, score) &&
                                                   queue->assigned < dm->queues[best.worker].assigned)) {
            best = (hd_dm_job){.worker = worker, .seconds = seat->seconds, .delay = begin - drained};
            best_score = score;
        }
    }
    return best;
}

static void assign(hd_dm *dm, heddle_job *job, hd_dm_job choice)
{
    choice.assigned = true;
    *(hd_dm_job *)heddle_job_state(job) = choice;
    dm->queues[choice.worker].waiting += choice.seconds + choice.delay;
    dm->queues[choice.worker].assigned++;
}

static int assign_best(hd_dm *dm, heddle_sched *s, heddle_job *job)
{
    hd_dm_job choice = choose(dm, s, job, heddle_now(dm->costs.runtime), 0);
    assign(dm, job, choice);
    return choice.worker;
}

void hd_dm_ready(heddle_sched *s, heddle_job *job)
{
    heddle_place(s, job, assign_best(heddle_sched_state(s), s, job), 0);
}

void hd_dm_hold(heddle_sched *s, heddle_job *job, double key)
{
    hd_dm *dm = heddle_sched_state(s);
    int worker = assign_best(dm, s, job);
    if (dm->queues[worker].committed && key < dm->queues[worker].last_key)
        heddle_place(s, job, worker, key);
    else if (hd_heap_push(&dm->queues[worker].held, (hd_heap_entry){key, dm->arrivals++, job}))
        heddle_job_prefetch(s, job, HEDDLE_ALL, worker);
    else
        hd_policy_give_up(s);
}

void hd_dm_commit(heddle_sched *s, heddle_job *job, int worker, double key)
{
    hd_dm *dm = heddle_sched_state(s);
    hd_dm_queue *queue = &dm->queues[worker];
    if (queue->held.count > 0 && queue->held.at[0].key <= key)
        return;
    double now = heddle_now(dm->costs.runtime);
    hd_dm_job choice = choose(dm, s, job, now, fmax(queue->busy_until - now, 0));
    if (choice.worker != worker)
        return;
    choice.committed = true;
    queue->last_key = queue->committed++ ? fmax(queue->last_key, key) : key;
    assign(dm, job, choice);
    heddle_place(s, job, worker, key);
}

void hd_dm_early(heddle_sched *s, heddle_job *job, int worker)
{
    hd_dm_commit(s, job, worker, 0);
}

void hd_dm_idle(heddle_sched *s, int worker)
{
    hd_dm *dm = heddle_sched_state(s);
    hd_heap *held = &dm->queues[worker].held;
    hd_heap_entry seen[LOOKAHEAD];
    size_t count = 0, best = 0, fewest = SIZE_MAX;
    while (fewest > 0 && count < LOOKAHEAD && held->count > 0 && (!count || held->at[0].key == seen[0].key)) {
        size_t missing = 0;
        seen[count] = hd_heap_take(held, 0);
        heddle_job_fetch_seconds(s, seen[count].item, worker, &missing);
        if (missing < fewest) {
            fewest = missing;
            best = count;
        }
        count++;
    }
    for (size_t i = 0; i < count; i++)
        if (i != best)
            hd_heap_push(held, seen[i]); /* into the room that it left */
    if (count > 0)
        heddle_place(s, seen[best].item, worker, seen[best].key);
}

void hd_dm_blocked(heddle_sched *s)
{
    hd_dm *dm = heddle_sched_state(s);
    for (int worker = 0; worker < dm->costs.workers; worker++)
        hd_pass_on_if_lost(s, &dm->queues[worker].held, worker);
}

void hd_dm_started(heddle_sched *s, heddle_job *job, int worker)
{
    (void)worker;
    hd_dm *dm = heddle_sched_state(s);
    hd_dm_job *mine = heddle_job_state(job);
    if (!mine->assigned || mine->started)
        return;
    hd_dm_queue *queue = &dm->queues[mine->worker];
    mine->started = true;
    queue->committed -= mine->committed;
    queue->waiting = fmax(queue->waiting - mine->seconds - mine->delay, 0);
    queue->running += mine->seconds;
    queue->busy_until = fmax(queue->busy_until, heddle_now(dm->costs.runtime)) + mine->seconds;
}

void hd_dm_ended(heddle_sched *s, heddle_job *job, int worker)
{
    hd_dm *dm = heddle_sched_state(s);
    const hd_dm_job *mine = heddle_job_state(job);
    if (!mine->assigned)
        return;
    hd_dm_started(s, job, worker); /* a skipped job never was */
    hd_dm_queue *queue = &dm->queues[mine->worker];
    queue->running = fmax(queue->running - mine->seconds, 0);
    if (--queue->assigned == 0)
        queue->waiting = queue->running = 0; /* so that rounding cannot pile up */
    queue->busy_until = heddle_now(dm->costs.runtime) + queue->running;
}
