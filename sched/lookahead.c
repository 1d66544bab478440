/* HEFT with lookahead (Bittencourt, Sakellariou and Madeira, 2010): a task goes where its children would end
 * soonest, if HEFT then booked them with no regard for their other, unbooked inputs. */
#include "builtin.h"

#include <heddle/plan.h>
#include <math.h>

#include "plan/costs.h"

/* Trying a child takes a look at all its inputs, which for a wide join would cost the square of its width. */
enum { MOST_INPUTS = 256 };

typedef struct lookahead {
    const size_t *order;
    size_t *places;   /* by task: where it is in the order */
    size_t *children; /* the places of those of the task in hand, ascending */
    size_t child_count;
    double *ends; /* of that task, by worker */
} lookahead;

static int ascending(const void *a, const void *b)
{
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static void list_children(lookahead *self, const heddle_plan *plan, const heddle_plan_task *task)
{
    self->child_count = 0;
    for (const heddle_plan_edge *edge = task->outputs; edge < task->outputs + task->output_count; edge++)
        if (plan->tasks[edge->task].input_count <= MOST_INPUTS)
            self->children[self->child_count++] = self->places[edge->task];
    qsort(self->children, self->child_count, sizeof *self->children, ascending);
}

/* The latest end of the task and its children. It stops once that is clearly past `bound`. */
static double try_worker(const lookahead *self, heddle_plan *plan, size_t task, int worker, double bound)
{
    heddle_plan_begin_trial(plan);
    double latest = heddle_plan_book(plan, task, worker, 0);
    for (size_t i = 0; i < self->child_count && !hd_clearly_less(bound, latest); i++)
        latest = fmax(latest, heddle_plan_book(plan, self->order[self->children[i]], HEDDLE_EARLIEST_END, 0));
    heddle_plan_undo(plan);
    return latest;
}

/* Where the children cannot tell workers apart, the task's own end does. */
static int choose_worker(lookahead *self, heddle_plan *plan, size_t task)
{
    const heddle_plan_slot *slots = heddle_plan_slots(plan, task);
    for (int worker = 0; worker < plan->workers; worker++)
        self->ends[worker] = slots[worker].end;
    list_children(self, plan, &plan->tasks[task]);
    double least = INFINITY;
    int best = 0;
    for (int worker = 0; worker < plan->workers; worker++) {
        if (self->ends[worker] == INFINITY || hd_clearly_less(least, self->ends[worker]))
            continue;
        double latest = try_worker(self, plan, task, worker, least);
        if (hd_clearly_less(latest, least) ||
            (!hd_clearly_less(least, latest) && hd_clearly_less(self->ends[worker], self->ends[best]))) {
            least = latest;
            best = worker;
        }
    }
    return best;
}

static int plan_lookahead(heddle_sched *s, heddle_plan *plan)
{
    (void)s;
    lookahead self = {.order = heddle_plan_order(plan, NULL),
                      .places = calloc(plan->count, sizeof *self.places),
                      .children = calloc(plan->count, sizeof *self.children),
                      .ends = calloc((size_t)plan->workers, sizeof *self.ends)};
    bool room = self.places && self.children && self.ends;
    for (size_t i = 0; room && i < plan->count; i++)
        self.places[self.order[i]] = i;
    for (size_t i = 0; room && i < plan->count; i++)
        heddle_plan_book(plan, self.order[i], choose_worker(&self, plan, self.order[i]), 0);
    free(self.places);
    free(self.children);
    free(self.ends);
    return room ? 0 : hd_policy_no_memory();
}

const heddle_policy hd_policy_lookahead =
    HEDDLE_POLICY(.name = "lookahead", .summary = "heft, with each task where its children would end soonest",
                  .plan = plan_lookahead);
