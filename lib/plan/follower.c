#include "follower.h"

#include <math.h>
#include <stdlib.h>

int hd_follower_start(hd_follower *self, heddle_sched *s)
{
    int status = hd_costs_start(&self->costs, s);
    if (status)
        return status;
    self->tracks = calloc((size_t)self->costs.workers, sizeof *self->tracks);
    return self->tracks && hd_array_append(self->deliveries, (hd_delivery){0}) ? 0 : hd_policy_no_memory();
}

void hd_follower_stop(hd_follower *self)
{
    for (int worker = 0; self->tracks && worker < self->costs.workers; worker++)
        free(self->tracks[worker].ready.at);
    free(self->tracks);
    free(self->producers.at);
    free(self->deliveries.at);
    free(self->costs.on);
}

void hd_follower_give_up(hd_follower *self, heddle_sched *s)
{
    self->failed = true;
    hd_policy_give_up(s);
}

hd_producer hd_follower_producer(const hd_follower *self, heddle_data data)
{
    return data.slot < self->producers.count ? self->producers.at[data.slot] : (hd_producer){0};
}

bool hd_follower_note_write(hd_follower *self, heddle_data data, hd_producer producer)
{
    if (!hd_array_reach(self->producers, (size_t)data.slot + 1))
        return false;
    self->producers.at[data.slot] = producer;
    return true;
}

bool hd_follower_deliver(hd_follower *self, hd_producer from, int worker)
{
    hd_step *step = heddle_job_state(from.job);
    int memory = self->costs.on[worker].memory;
    if (self->costs.on[step->worker].memory == memory)
        return true;
    /* A repeat is harmless, so the search for one stops where a long list would make it slow. */
    uint32_t index = step->deliveries;
    for (int tries = 0; index && tries < 16; tries++, index = self->deliveries.at[index].next)
        if (self->deliveries.at[index].use == from.use &&
            self->costs.on[self->deliveries.at[index].worker].memory == memory)
            return true;

    index = self->spare_deliveries;
    if (index)
        self->spare_deliveries = self->deliveries.at[index].next;
    else if (self->deliveries.count < UINT32_MAX && hd_array_reserve(self->deliveries, 1))
        index = (uint32_t)self->deliveries.count++;
    else
        return false;
    self->deliveries.at[index] = (hd_delivery){from.use, worker, step->deliveries};
    step->deliveries = index;
    return true;
}

static void release(heddle_sched *s, hd_track *track, heddle_job *job)
{
    const hd_step *step = heddle_job_state(job);
    if (track->next_turn <= step->turn)
        track->next_turn = step->turn + 1;
    track->starting = job;
    heddle_place(s, job, step->worker, 0);
}

/* A worker gets one job at a time, or it could overtake one whose inputs are late. */
static void advance(heddle_sched *s, hd_track *track)
{
    if (!track->starting && track->ready.count > 0 && track->ready.at[0].order <= track->next_turn)
        release(s, track, hd_heap_take(&track->ready, 0).item);
}

void hd_follower_ready(hd_follower *self, heddle_sched *s, heddle_job *job)
{
    hd_step *step = heddle_job_state(job);
    step->ready = true;
    if (self->failed || !step->scheduled)
        return;
    hd_track *track = &self->tracks[step->worker];
    if (!hd_heap_push(&track->ready, (hd_heap_entry){0, step->turn, job})) {
        hd_follower_give_up(self, s);
        return;
    }
    if (!heddle_sched_scarce(s, self->costs.on[step->worker].memory))
        heddle_job_prefetch(s, job, HEDDLE_ALL, step->worker);
    advance(s, track);
}

void hd_follower_add(hd_follower *self, heddle_sched *s, heddle_job *job)
{
    hd_step *step = heddle_job_state(job);
    step->scheduled = true;
    self->unfinished++;
    if (step->ready)
        hd_follower_ready(self, s, job);
}

void hd_follower_early(hd_follower *self, heddle_sched *s, heddle_job *job, int worker)
{
    const hd_step *step = heddle_job_state(job);
    hd_track *track = &self->tracks[worker];
    if (!self->failed && step->scheduled && step->worker == worker && !track->starting &&
        step->turn <= track->next_turn)
        release(s, track, job);
}

void hd_follower_started(hd_follower *self, heddle_sched *s, heddle_job *job)
{
    const hd_step *step = heddle_job_state(job);
    hd_track *track = &self->tracks[step->worker];
    if (self->failed || track->starting != job)
        return;
    track->starting = NULL;

    advance(s, track);
}

static void send_outputs(hd_follower *self, heddle_sched *s, heddle_job *job)
{
    hd_step *step = heddle_job_state(job);
    uint32_t oldest =
        0; /* the list is newest first, and the readers that were planned first should go first */
    for (uint32_t index = step->deliveries, next; index; oldest = index, index = next) {
        next = self->deliveries.at[index].next;
        self->deliveries.at[index].next = oldest;
    }
    for (uint32_t index = oldest, next; index; index = next) {
        hd_delivery *delivery = &self->deliveries.at[index];
        if (!heddle_sched_scarce(s, self->costs.on[delivery->worker].memory))
            heddle_job_prefetch(s, job, delivery->use, delivery->worker);
        next = delivery->next;
        delivery->next = self->spare_deliveries;
        self->spare_deliveries = index;
    }
    for (int i = 0, uses = heddle_job_describe(job).uses; i < uses; i++) {
        heddle_data data = heddle_job_use(s, job, i).data;
        if (hd_follower_producer(self, data).job == job)
            self->producers.at[data.slot].job = NULL;
    }
}

void hd_follower_ended(hd_follower *self, heddle_sched *s, heddle_job *job)
{
    const hd_step *step = heddle_job_state(job);
    if (self->failed || !step->scheduled)
        return;
    send_outputs(self, s, job);
    hd_follower_started(self, s, job); /* a skipped job never was */

    self->unfinished--;
    self->clock = fmax(self->clock, step->end);
}

hd_track *hd_follower_stuck(hd_follower *self, heddle_sched *s)
{
    hd_track *earliest = NULL;
    double soonest = INFINITY;
    if (self->failed || !heddle_sched_stalled(s))
        return NULL;
    for (int worker = 0; worker < self->costs.workers; worker++) {
        hd_track *track = &self->tracks[worker];
        const hd_step *step =
            !track->starting && track->ready.count > 0 ? heddle_job_state(track->ready.at[0].item) : NULL;
        if (step && (!earliest || step->start < soonest)) {
            earliest = track;
            soonest = step->start;
        }
    }
    return earliest;
}

void hd_follower_blocked(hd_follower *self, heddle_sched *s)
{
    hd_track *earliest = hd_follower_stuck(self, s);
    if (earliest)
        release(s, earliest, hd_heap_take(&earliest->ready, 0).item);
}
