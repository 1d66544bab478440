#include "gates.h"

#include "handle.h"

atomic_size_t hd_sp_pending, hd_sp_holds;
hd_sp_trigger hd_sp_none_pending;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hd_list may_start;

void hd_sp_lock(void)
{
    pthread_mutex_lock(&lock);
}

/* What one step lets start joins the same list, so a chain does not grow the stack. */
static void issue_all(void *steps)
{
    hd_list *list = hd_sp_self.starting = steps;
    while (list->first) {
        hd_sp_step *step = hd_container(list->first, hd_sp_step, link);
        hd_sp_hold *hold = step->lingers ? NULL : step->hold;
        int done = !step->is_merger;
        hd_list_remove(list, &step->link);
        step->issue(step);
        hd_sp_lock();
        if (hold)
            hd_sp_end_hold(hold);
        hd_sp_add_pending(-done);
        hd_sp_unlock();
    }
    hd_sp_self.starting = NULL;
}

void hd_sp_unlock(void)
{
    hd_list steps = {0};
    hd_list_splice(hd_sp_self.starting ? hd_sp_self.starting : &steps, &may_start);
    pthread_mutex_unlock(&lock);
    if (steps.first)
        hd_sp_as_callback(issue_all, &steps);
}

void hd_sp_connect(hd_sp_trigger *trigger, hd_sp_gate *gate)
{
    hd_sp_edge *edge = hd_sp_resize(NULL, sizeof *edge);
    *edge = (hd_sp_edge){.trigger = trigger, .gate = gate, .tokens = trigger->fired};
    hd_list_append(&trigger->edges, &edge->of_trigger);
    hd_list_append(&gate->edges, &edge->of_gate);
    gate->missing += !edge->tokens;
}

static void cut(hd_sp_edge *edge)
{
    if (edge->trigger)
        hd_list_remove(&edge->trigger->edges, &edge->of_trigger);
    hd_list_remove(&edge->gate->edges, &edge->of_gate);
    edge->gate->missing -= !edge->tokens;
    free(edge);
}

void hd_sp_fire(hd_sp_trigger *trigger)
{
    trigger->fired = true;
    for (hd_link *link = trigger->edges.first, *next; link; link = next) {
        hd_sp_edge *edge = hd_container(link, hd_sp_edge, of_trigger);
        next = link->next;
        if (!edge->tokens++ && !--edge->gate->missing)
            edge->gate->opened(edge->gate);
    }
}

void hd_sp_pass(hd_sp_gate *gate)
{
    for (hd_link *link = gate->edges.first, *next; link; link = next) {
        hd_sp_edge *edge = hd_container(link, hd_sp_edge, of_gate);
        next = link->next;
        gate->missing += !--edge->tokens;
        if (!edge->trigger && !edge->tokens)
            cut(edge);
    }
}

void hd_sp_drop_trigger(hd_sp_trigger *trigger)
{
    for (hd_link *link = trigger->edges.first; link; link = link->next)
        hd_container(link, hd_sp_edge, of_trigger)->trigger = NULL;
    trigger->edges = (hd_list){0};
}

void hd_sp_fire_once(hd_sp_trigger *trigger)
{
    hd_sp_trigger last = *trigger;
    hd_sp_drop_trigger(trigger);
    hd_sp_fire(&last);
}

void hd_sp_drop_gate(hd_sp_gate *gate)
{
    for (hd_link *link = gate->edges.first, *next; link; link = next) {
        next = link->next;
        cut(hd_container(link, hd_sp_edge, of_gate));
    }
}

typedef struct waiter {
    hd_sp_gate gate;
    heddle_task event;
} waiter;

static void wake(hd_sp_gate *gate)
{
    hd_sp_drop_gate(gate);
    hd_sp_signal(hd_container(gate, waiter, gate)->event);
}

void hd_sp_unlock_and_await(hd_sp_trigger *trigger)
{
    if (trigger->fired) {
        hd_sp_unlock();
        return;
    }
    waiter self = {.gate.opened = wake, .event = hd_sp_event()};
    hd_sp_connect(trigger, &self.gate);
    hd_sp_unlock();
    hd_sp_await(self.event);
}

void hd_sp_try_step(hd_sp_step *step)
{
    if (!step->waiting || step->gate.missing || (step->tag_gate && step->tag_gate->missing))
        return;
    step->waiting = false;
    hd_sp_pass(&step->gate);
    if (step->tag_gate)
        hd_sp_pass(step->tag_gate);
    hd_list_append(&may_start, &step->link);
}

void hd_sp_step_opened(hd_sp_gate *gate)
{
    hd_sp_try_step(hd_container(gate, hd_sp_step, gate));
}

void hd_sp_add_pending(int change)
{
    hd_sp_none_pending.fired = false;
    if (hd_add(hd_sp_pending, (size_t)change, seq_cst) + (size_t)change == 0)
        hd_sp_fire(&hd_sp_none_pending);
}

void hd_sp_reset_gates(void)
{
    hd_set(hd_sp_pending, 0, relaxed);
    hd_set(hd_sp_holds, 0, relaxed);
}

void hd_sp_end_hold(hd_sp_hold *hold)
{
    for (hd_sp_claim *claim = hold->claims; claim < hold->claims + hold->count; claim++) {
        if (claim->list)
            hd_list_remove(claim->list, &claim->link);
        if (claim->handle)
            hd_sp_unref(claim->handle);
    }
    hd_sp_fire_once(&hold->issued);
    free(hold);
    hd_subtract(hd_sp_holds, 1, release);
}
