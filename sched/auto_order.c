/* Works out the order that a program would otherwise have to give as priorities.
 *
 * Each job gets a deadline. Data is to be finished in the order in which the program finishes it, so that
 * results can leave and temporaries die early, and every job is due a little before the jobs that wait for
 * it, which pulls the critical path forward.
 *
 * If one device has inputs to load, they are taken to come in the order that unlocks the most work for the
 * time on the link. Turns then come from a dry run, in which the device always takes the earliest deadline
 * among the jobs whose data has arrived. */
#include "auto.h"

#include <math.h>

/* How many times its own duration a job is due before its successors, which leaves room for wrong estimates.
 */
#define LEAD 4
/* No greedy order can lose more than the critical path. Below this share of the run, cores gain more from
 * keeping their caches warm. */
#define TELLING_PATH 0.03

typedef struct job_state {
    double deadline;
    double path;      /* the longest from its start, in seconds */
    double arrival;   /* of the last of its data */
    uint32_t waiting; /* predecessors that have not run, in the pass at hand */
    uint32_t missing; /* data that is not loaded */
    uint32_t blocker; /* 1 + the one datum that it and all its ancestors lack, once that is so; or 0 */
    uint32_t blocked; /* those of `waiting` that have a blocker, */
    uint64_t blocker_sum, blocker_squares; /* and the sums that tell whether it is the same */
    bool has_run;                          /* in the pass that orders the loads */
    bool takes_over;                       /* see find_handovers() */
} job_state;

typedef struct datum_state {
    double work;         /* of the jobs that write it */
    double load_seconds; /* 0 if it needs no load, or has had it */
    double unlocks;      /* seconds of the jobs that it blocks */
    uint32_t last_writer;
    uint32_t latest_user;              /* 1 + that job, in the pass at hand */
    uint32_t first_reader, end_reader; /* in `readers` */
    bool wanted, has_risen;            /* by a job whose predecessors have run; since it was last offered */
} datum_state;

typedef struct orderer {
    const hd_auto_graph *graph;
    job_state *jobs;
    datum_state *data;
    uint32_t *readers; /* the jobs that need each datum loaded */
    hd_heap wanted;    /* data, best first; those whose score has risen since are there again */
    hd_heap runnable, late;
    HD_ARRAY(uint32_t) changed, risen; /* jobs to look at again; data to offer again */
} orderer;

/* Gives whether the order can matter. Times are those of the clock, if the work were shared out evenly. */
static bool set_deadlines(orderer *self, const hd_auto_machine *machine, int lanes)
{
    const hd_auto_graph *graph = self->graph;
    const double workers[2] = {fmax(machine->cpus, 1), fmax(machine->workers - machine->cpus, 1)};
    const double stretch[2] = {LEAD, LEAD * lanes}; /* lanes share a device, so each is that much slower */
    double clock = 0, longest = 0;
    bool uses_devices = false;
    for (uint32_t job = 0; job < graph->count; job++)
        HD_EACH_USE (use, graph, job)
            if (use->writes)
                self->data[use->datum].last_writer = job;
    for (uint32_t job = 0; job < graph->count; job++) {
        const hd_listed *listed = &graph->jobs[job];
        double work = listed->seconds / workers[listed->for_devices];
        bool goes_on = false, finishes = false;
        HD_EACH_USE (use, graph, job) {
            datum_state *datum = &self->data[use->datum];
            if (use->writes) {
                datum->work += work;
                work = 0;
                clock += datum->last_writer == job ? datum->work : 0;
                *(datum->last_writer == job ? &finishes : &goes_on) = true;
            }
        }
        clock += work;
        self->jobs[job].deadline = goes_on && !finishes ? INFINITY : clock;
        uses_devices |= listed->for_devices;
    }
    for (size_t job = graph->count; job-- > 0;) {
        const hd_listed *listed = &graph->jobs[job];
        job_state *own = &self->jobs[job];
        own->deadline = fmin(own->deadline, clock);
        HD_EACH_SUCCESSOR (next, graph, job) {
            own->deadline = fmin(own->deadline, self->jobs[*next].deadline);
            own->path = fmax(own->path, self->jobs[*next].path);
        }
        own->deadline -= stretch[listed->for_devices] * listed->seconds;
        own->path += listed->seconds;
        longest = fmax(longest, own->path);
    }
    return uses_devices || longest > TELLING_PATH * clock;
}

static void count_predecessors(orderer *self)
{
    for (size_t i = 0; i < self->graph->successors.count; i++)
        self->jobs[self->graph->successors.at[i]].waiting++;
}

static bool lacks(const orderer *self, uint32_t job, const hd_auto_use *use)
{
    return self->graph->jobs[job].for_devices && self->data[use->datum].load_seconds > 0;
}

/* An array and its tiles are different data here. An edge between jobs that share no datum is the sign that a
 * value passes from one of them to another, and so need not be loaded for the later job. */
static void find_handovers(orderer *self)
{
    const hd_auto_graph *graph = self->graph;
    for (uint32_t job = 0; job < graph->count; job++) {
        HD_EACH_USE (use, graph, job)
            self->data[use->datum].latest_user = job + 1;
        HD_EACH_SUCCESSOR (next, graph, job) {
            bool shares = false;
            HD_EACH_USE (use, graph, *next)
                shares |= self->data[use->datum].latest_user == job + 1;
            self->jobs[*next].takes_over |= !shares;
        }
    }
}

/* Finds the data that a device is the first to read, and that it lacks. Gives whether there is any. */
static bool find_loads(orderer *self, heddle_sched *s, int memory)
{
    const hd_auto_graph *graph = self->graph;
    find_handovers(self);
    for (size_t d = 0; d < graph->data.count; d++) {
        const hd_auto_datum *datum = &graph->data.at[d];
        if (graph->jobs[datum->first_job].for_devices && !self->jobs[datum->first_job].takes_over &&
            graph->uses.at[datum->first_use].reads && datum->only_on_host)
            self->data[d].load_seconds = heddle_link_seconds(s, HEDDLE_HOST, memory, datum->bytes);
    }
    for (uint32_t job = 0; job < graph->count; job++)
        HD_EACH_USE (use, graph, job)
            self->data[use->datum].end_reader += lacks(self, job, use);
    uint32_t total = 0;
    for (datum_state *datum = self->data; datum < self->data + graph->data.count; datum++) {
        datum->first_reader = total;
        total += datum->end_reader;
        datum->end_reader = datum->first_reader;
    }
    for (uint32_t job = 0; job < graph->count; job++)
        HD_EACH_USE (use, graph, job)
            if (lacks(self, job, use)) {
                self->readers[self->data[use->datum].end_reader++] = job;
                self->jobs[job].missing++;
            }
    return total > 0;
}

static bool want(orderer *self, uint32_t index)
{
    datum_state *datum = &self->data[index];
    if (datum->has_risen)
        return true;
    datum->has_risen = true;
    return hd_array_append(self->risen, index);
}

/* The one datum that would let a job run, plus 1; or 0. Work that also waits for another is no reason to load
 * it, or data would be loaded for the sake of jobs that are far off. */
static uint32_t blocker_of(const orderer *self, uint32_t job)
{
    const job_state *own = &self->jobs[job];
    if (own->waiting > own->blocked || own->missing > 1 ||
        own->blocked * own->blocker_squares != own->blocker_sum * own->blocker_sum)
        return 0;
    uint32_t blocker = own->blocked ? (uint32_t)(own->blocker_sum / own->blocked) : 0;
    HD_EACH_USE (use, self->graph, job)
        if (own->missing && lacks(self, job, use))
            return !blocker || blocker == use->datum + 1 ? use->datum + 1 : 0;
    return blocker && self->data[blocker - 1].load_seconds > 0 ? blocker : 0;
}

/* A job has become blocked, with a `change` of 1, or has run, with -1. */
static bool tell_successors(orderer *self, uint32_t job, int change)
{
    uint64_t blocker = self->jobs[job].blocker;
    HD_EACH_SUCCESSOR (next, self->graph, job) {
        job_state *after = &self->jobs[*next];
        after->waiting -= change < 0;
        after->blocked += blocker ? (uint32_t)change : 0;
        after->blocker_sum += (uint64_t)change * blocker;
        after->blocker_squares += (uint64_t)change * blocker * blocker;
        if (after->waiting == after->blocked && (!after->waiting || !after->blocker) &&
            !hd_array_append(self->changed, *next))
            return false;
    }
    return true;
}

static bool look_at(orderer *self, uint32_t job)
{
    job_state *own = &self->jobs[job];
    if (own->waiting == 0 && own->missing == 0) {
        bool is_new = !own->has_run;
        own->has_run = true;
        return !is_new || tell_successors(self, job, -1);
    }
    HD_EACH_USE (use, self->graph, job)
        if (own->waiting == 0 && lacks(self, job, use) && !self->data[use->datum].wanted) {
            self->data[use->datum].wanted = true;
            if (!want(self, use->datum))
                return false;
        }
    if (own->blocker || !(own->blocker = blocker_of(self, job)))
        return true;
    self->data[own->blocker - 1].unlocks += self->graph->jobs[job].seconds;
    return want(self, own->blocker - 1) && tell_successors(self, job, 1);
}

static bool load(orderer *self, uint32_t index, double arrival)
{
    datum_state *datum = &self->data[index];
    datum->load_seconds = 0;
    for (uint32_t i = datum->first_reader; i < datum->end_reader; i++) {
        job_state *reader = &self->jobs[self->readers[i]];
        reader->arrival = arrival;
        reader->missing--;
        if (reader->waiting == reader->blocked && !hd_array_append(self->changed, self->readers[i]))
            return false;
    }
    return true;
}

static bool offer_risen(orderer *self)
{
    while (self->risen.count > 0) {
        uint32_t index = self->risen.at[--self->risen.count];
        datum_state *datum = &self->data[index];
        datum->has_risen = false;
        if (!hd_heap_push(&self->wanted,
                          (hd_heap_entry){.key = -datum->unlocks / datum->load_seconds, .order = index}))
            return false;
    }
    return true;
}

/* Runs all that it can, loads the best datum that the jobs next in line lack, and so on. */
static bool order_loads(orderer *self)
{
    double clock = 0;
    count_predecessors(self);
    for (uint32_t job = 0; job < self->graph->count; job++)
        if (self->jobs[job].waiting == 0 && !hd_array_append(self->changed, job))
            return false;
    for (;;) {
        while (self->changed.count > 0)
            if (!look_at(self, self->changed.at[--self->changed.count]))
                return false;
        if (!offer_risen(self))
            return false;
        if (self->wanted.count == 0)
            return true;
        uint32_t index = (uint32_t)hd_heap_take(&self->wanted, 0).order;
        if (self->data[index].load_seconds == 0)
            continue;
        clock += self->data[index].load_seconds;
        if (!load(self, index, clock))
            return false;
    }
}

static bool enqueue(orderer *self, uint32_t job, double clock)
{
    const job_state *own = &self->jobs[job];
    return own->arrival > clock
               ? hd_heap_push(&self->late, (hd_heap_entry){.key = own->arrival, .order = job})
               : hd_heap_push(&self->runnable, (hd_heap_entry){.key = own->deadline, .order = job});
}

static bool dry_run(orderer *self, uint32_t *order)
{
    const hd_auto_graph *graph = self->graph;
    double clock = 0;
    count_predecessors(self);
    for (uint32_t job = 0; job < graph->count; job++)
        if (self->jobs[job].waiting == 0 && !enqueue(self, job, clock))
            return false;
    while (self->runnable.count > 0 || self->late.count > 0) {
        if (self->runnable.count == 0)
            clock = fmax(clock, self->late.at[0].key);
        while (self->late.count > 0 && self->late.at[0].key <= clock)
            if (!enqueue(self, (uint32_t)hd_heap_take(&self->late, 0).order, clock))
                return false;
        if (self->runnable.count == 0)
            return false; /* a prediction was not a number */
        uint32_t job = *order++ = (uint32_t)hd_heap_take(&self->runnable, 0).order;
        clock += graph->jobs[job].for_devices ? graph->jobs[job].seconds : 0;
        HD_EACH_SUCCESSOR (next, graph, job)
            if (--self->jobs[*next].waiting == 0 && !enqueue(self, *next, clock))
                return false;
    }
    return true;
}

bool hd_auto_order(const hd_auto_graph *graph, heddle_sched *s, const hd_auto_machine *machine,
                   uint32_t *order)
{
    const heddle_worker_info *last = heddle_worker_at(heddle_sched_runtime(s), machine->workers - 1);
    orderer self = {.graph = graph,
                    .jobs = calloc(graph->count, sizeof *self.jobs),
                    .data = calloc(graph->data.count + 1, sizeof *self.data),
                    .readers = malloc((graph->uses.count + 1) * sizeof *self.readers)};
    bool ordered = self.jobs && self.data && self.readers &&
                   set_deadlines(&self, machine, last->lanes > 1 ? last->lanes : 1);
    if (ordered && machine->workers == machine->cpus + 1 && find_loads(&self, s, last->memory))
        ordered = order_loads(&self);
    ordered = ordered && dry_run(&self, order);
    free(self.jobs);
    free(self.data);
    free(self.readers);
    free(self.wanted.at);
    free(self.changed.at);
    free(self.risen.at);
    free(self.runnable.at);
    free(self.late.at);
    return ordered;
}
