/* Where there are several places to run a job, and its duration is known, `auto` chooses workers for the
 * whole graph as HEFT does.
 *
 * A plan is followed loosely: a worker takes the earliest of its jobs that is ready, and never waits for a
 * better one, which a body that blocks could keep from it for ever. That can spoil a plan, so where the jobs
 * are long enough to repay it, several are made from slightly different ranks and judged by a dry run. */
#include "auto.h"

#include <math.h>

#include "plan/plan.h"

/* What one attempt takes for each job and worker, and the share of the predicted run that they all may. */
#define ATTEMPT_SECONDS 0.3e-6
#define PLANNING_SHARE 0.005
enum { MOST_ATTEMPTS = 24, MOST_PAIRS = 1 << 19 }; /* the second is of a job and a worker, in all attempts */

typedef struct writer {
    uint32_t job; /* 1 + its number, or 0 */
    int use;
} writer;

/* An edge, in the list of those that lead to one job. */
typedef struct back_edge {
    uint32_t from, next; /* the second is 1 + its place, or 0 */
} back_edge;

static bool add_inputs(hd_plan *plan, const hd_auto_graph *graph, uint32_t job, writer *writers)
{
    int number = 0;
    HD_EACH_USE (use, graph, job) {
        writer *from = &writers[use->datum];
        hd_input input = {.bytes = graph->data.at[use->datum].bytes, .use = number, .task = HD_NO_TASK};
        if (from->job)
            input = (hd_input){graph->jobs[from->job - 1].job, input.bytes, from->use, from->job - 1};
        if (use->reads && !hd_plan_add_input(plan, input))
            return false;
        if (use->writes)
            *from = (writer){job + 1, number};
        number++;
    }
    return true;
}

static bool build(hd_plan *plan, const hd_auto_graph *graph)
{
    writer *writers = calloc(graph->data.count + 1, sizeof *writers);
    back_edge *edges = calloc(graph->successors.count + 1, sizeof *edges);
    uint32_t *first_edges = calloc(graph->count, sizeof *first_edges), edge_count = 0;
    bool room = writers && edges && first_edges;
    for (uint32_t job = 0; room && job < graph->count; job++) {
        room = hd_plan_add_task(plan, graph->jobs[job].job) && add_inputs(plan, graph, job, writers);
        for (uint32_t edge = first_edges[job]; room && edge; edge = edges[edge - 1].next)
            room = hd_plan_add_input(plan, (hd_input){.use = -1, .task = edges[edge - 1].from});
        HD_EACH_SUCCESSOR (next, graph, job) {
            edges[edge_count++] = (back_edge){job, first_edges[*next]};
            first_edges[*next] = edge_count;
        }
    }
    free(writers);
    free(edges);
    free(first_edges);
    return room && hd_plan_close(plan);
}

typedef struct booking {
    double rank, start, seconds;
    int worker;
} booking;

/* A worker's jobs in a dry run. Cores that share a queue share the first. */
typedef struct track {
    hd_heap late, ready; /* by the arrival of their inputs; by their planned start */
} track;

typedef struct mapper {
    hd_plan plan;
    int cpus; /* that share a queue */
    double *ranks;
    booking *best, *next;
    track *tracks;
} mapper;

/* Gives the plan's own makespan. */
static double attempt(mapper *self)
{
    heddle_plan *plan = &self->plan.shown;
    const size_t *order = heddle_plan_order(plan, self->ranks);
    double makespan = 0;
    heddle_plan_begin_trial(plan);
    for (size_t i = 0; i < plan->count; i++) {
        const heddle_plan_task *task = &plan->tasks[order[i]];
        heddle_plan_book(plan, order[i], HEDDLE_EARLIEST_END, 0);
        self->next[order[i]] =
            (booking){self->ranks[order[i]], task->start, task->end - task->start, task->worker};
        makespan = fmax(makespan, task->end);
    }
    heddle_plan_undo(plan);
    return makespan;
}

static track *track_of(const mapper *self, int worker)
{
    return &self->tracks[worker < self->cpus ? 0 : worker];
}

static bool expect(mapper *self, size_t job)
{
    int worker = self->next[job].worker;
    double ready = heddle_plan_slots(&self->plan.shown, job)[worker].ready;
    return hd_heap_push(&track_of(self, worker)->late, (hd_heap_entry){.key = ready, .order = job});
}

/* Starts a job on the worker that can start one first. Gives its end, or INFINITY if memory is short. */
static double start_one(mapper *self)
{
    heddle_plan *plan = &self->plan.shown;
    double now = INFINITY;
    int worker = 0;
    for (int w = 0; w < plan->workers; w++) {
        const track *own = track_of(self, w);
        double arrival = own->ready.count ? 0 : own->late.count ? own->late.at[0].key : INFINITY;
        if (fmax(arrival, plan->free_at[w]) < now) {
            now = fmax(arrival, plan->free_at[w]);
            worker = w;
        }
    }
    track *own = track_of(self, worker);
    while (own->late.count > 0 && own->late.at[0].key <= now) {
        size_t job = hd_heap_take(&own->late, 0).order;
        if (!hd_heap_push(&own->ready, (hd_heap_entry){.key = self->next[job].start, .order = job}))
            return INFINITY;
    }
    if (own->ready.count == 0)
        return INFINITY;
    size_t job = hd_heap_take(&own->ready, 0).order;
    const heddle_plan_task *task = &plan->tasks[job];
    heddle_plan_book(plan, job, worker, now);
    for (size_t i = 0; i < task->output_count; i++)
        if (plan->tasks[task->outputs[i].task].unbooked_inputs == 0 && !expect(self, task->outputs[i].task))
            return INFINITY;
    return task->end;
}

/* The makespan of the latest attempt, when it is followed loosely. */
static double dry_run(mapper *self)
{
    heddle_plan *plan = &self->plan.shown;
    double makespan = 0;
    for (track *each = self->tracks; each < self->tracks + plan->workers; each++)
        each->late.count = each->ready.count = 0;
    heddle_plan_begin_trial(plan);
    for (size_t job = 0; job < plan->count; job++)
        if (plan->tasks[job].input_count == 0 && !expect(self, job))
            makespan = INFINITY;
    for (size_t started = 0; started < plan->count && makespan < INFINITY; started++)
        makespan = fmax(makespan, start_one(self));
    heddle_plan_undo(plan);
    return makespan;
}

static void search(mapper *self, heddle_sched *s)
{
    const heddle_plan *plan = &self->plan.shown;
    double pairs = (double)plan->count * plan->workers;
    for (size_t job = 0; job < plan->count; job++)
        self->ranks[job] = plan->tasks[job].upward;
    double affordable = fmin(PLANNING_SHARE * attempt(self) / ATTEMPT_SECONDS, MOST_PAIRS) / pairs;
    int attempts = (int)fmin(affordable, MOST_ATTEMPTS);
    double shortest = attempts > 1 && !*self->plan.fault ? dry_run(self) : 0;
    memcpy(self->best, self->next, plan->count * sizeof *self->best);
    while (--attempts > 0) {
        for (size_t job = 0; job < plan->count; job++)
            self->ranks[job] =
                self->best[job].rank + (2 * heddle_sched_random(s) - 1) * plan->tasks[job].seconds;
        attempt(self);
        double makespan = *self->plan.fault ? INFINITY : dry_run(self);
        if (hd_clearly_less(makespan, shortest)) {
            shortest = makespan;
            memcpy(self->best, self->next, plan->count * sizeof *self->best);
        }
    }
}

static bool hand_out(const mapper *self, hd_listed *entries, size_t count, uint32_t *order)
{
    hd_heap by_start = {0};
    bool room = true;
    for (size_t job = 0; room && job < count; job++)
        room = hd_heap_push(&by_start, (hd_heap_entry){.key = self->best[job].start, .order = job});
    while (room && by_start.count > 0) {
        uint32_t job = *order++ = (uint32_t)hd_heap_take(&by_start, 0).order;
        entries[job].mark = HD_MAPPED | (unsigned)self->best[job].worker;
        entries[job].seconds = (float)self->best[job].seconds;
    }
    free(by_start.at);
    return room;
}

bool hd_auto_map(const hd_auto_graph *graph, heddle_sched *s, const hd_auto_machine *machine,
                 hd_listed *entries, uint32_t *order)
{
    mapper self = {.cpus = machine->more_cores ? 0 : machine->cpus,
                   .ranks = calloc(graph->count, sizeof *self.ranks),
                   .best = calloc(graph->count, sizeof *self.best),
                   .next = calloc(graph->count, sizeof *self.next),
                   .tracks = calloc((size_t)machine->workers, sizeof *self.tracks)};
    bool room = self.ranks && self.best && self.next && self.tracks && hd_plan_start(&self.plan, s) == 0;
    if (room) {
        for (int w = 0; w < machine->workers; w++)
            self.plan.free_at[w] = w < machine->cpus ? hd_peek(&machine->backlogs[0]) / machine->cpus
                                                     : hd_peek(&machine->backlogs[w]);
        hd_plan_open(&self.plan, s, 0);
        room = build(&self.plan, graph);
    }
    if (room)
        search(&self, s);
    room = room && !*self.plan.fault && hand_out(&self, entries, graph->count, order);
    for (int w = 0; self.tracks && w < machine->workers; w++) {
        free(self.tracks[w].late.at);
        free(self.tracks[w].ready.at);
    }
    free(self.tracks);
    free(self.ranks);
    free(self.best);
    free(self.next);
    hd_plan_stop(&self.plan);
    return room;
}

/* A plan takes copies never to contend, but a device has only one link. */
static bool is_bound_by_links(const hd_auto_graph *graph, heddle_sched *s, int memory, int uses_per_load)
{
    double computing = 0, copying = 0;
    for (size_t job = 0; job < graph->count; job++) {
        computing += graph->jobs[job].for_devices ? graph->jobs[job].seconds : 0;
        HD_EACH_USE (use, graph, job)
            copying += heddle_link_seconds(s, HEDDLE_HOST, memory, graph->data.at[use->datum].bytes);
    }
    return copying / uses_per_load > computing;
}

bool hd_auto_can_map(const hd_auto_graph *graph, heddle_sched *s, const hd_auto_machine *machine)
{
    const heddle_worker_info *last = heddle_worker_at(heddle_sched_runtime(s), machine->workers - 1);
    int devices = machine->workers - machine->cpus;
    bool uses_devices = false, known = true;
    for (size_t job = 0; job < graph->count; job++)
        uses_devices |= graph->jobs[job].for_devices;
    if (!uses_devices || hd_auto_has_one_choice(machine) ||
        (last->kind != HEDDLE_CPU &&
         is_bound_by_links(graph, s, last->memory, devices == 1 ? HD_USES_PER_LOAD : 1)))
        return false;
    for (size_t job = 0; known && job < graph->count; job++)
        for (int w = machine->cpus ? machine->cpus - 1 : 0; known && w < machine->workers; w++)
            heddle_job_seconds(s, graph->jobs[job].job, w, &known);
    return known;
}

static bool reads(const heddle_sched *s, const heddle_job *job, heddle_data data)
{
    heddle_use use;
    for (int u = 0; (use = heddle_job_use(s, job, u)).data.serial; u++)
        if (use.data.serial == data.serial)
            return use.reads;
    return false;
}

void hd_send_outputs(heddle_sched *s, heddle_job *job, int worker)
{
    enum { MOST = 64 }; /* successors and uses; the rest are fetched once their readers are ready */
    const heddle_runtime *rt = heddle_sched_runtime(s);
    heddle_job *successors[MOST];
    size_t count = heddle_job_successors(s, job, successors, MOST);
    for (size_t i = count < MOST ? count : MOST; i-- > 0;) {
        hd_auto_job *next = hd_auto_state(successors[i]);
        unsigned mark = hd_turn(next) < 0 ? hd_mark(next) : 0;
        int reader = (int)(mark & HD_WORKER_BITS);
        if (!(mark & HD_MAPPED) ||
            heddle_worker_at(rt, reader)->memory == heddle_worker_at(rt, worker)->memory)
            continue;
        heddle_use use;
        for (int u = 0; u < MOST && (use = heddle_job_use(s, job, u)).data.serial; u++)
            if (use.writes && reads(s, successors[i], use.data))
                heddle_job_prefetch(s, job, u, reader);
    }
}
