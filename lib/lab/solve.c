/* States a schedule to Z3 as choices of processor and order, which imply differences between times. Each
 * schedule that it finds tightens the deadline, until it shows that there is none. */
#include "solve.h"

#include <math.h>
#include <time.h>
#include <z3.h>

/* Times are whole ticks, rounded down. That lets in more schedules, never fewer, so a proof holds. */
#define TICKS 0x1p28 /* in the first makespan */

typedef struct problem {
    const classic *c;
    classic_bounds bounds;
    double horizon;
    Z3_context z3;
    Z3_solver solver;
    Z3_ast origin, deadline, start[SOLVE_MAX_TASKS], end[SOLVE_MAX_TASKS];
    Z3_ast on[SOLVE_MAX_TASKS][SOLVE_MAX_PROCESSORS];
    bool precedes[SOLVE_MAX_TASKS][SOLVE_MAX_TASKS];
} problem;

static int ticks(const problem *s, double seconds)
{
    return (int)(fmin(seconds / s->horizon, 2) * TICKS);
}

static Z3_ast new_choice(const problem *s)
{
    return Z3_mk_fresh_const(s->z3, "choice", Z3_mk_bool_sort(s->z3));
}

static Z3_ast new_time(const problem *s)
{
    return Z3_mk_fresh_const(s->z3, "time", Z3_mk_int_sort(s->z3));
}

/* later - earlier >= gap */
static Z3_ast apart(const problem *s, Z3_ast earlier, Z3_ast later, int gap)
{
    return Z3_mk_ge(s->z3, Z3_mk_sub(s->z3, 2, (Z3_ast[]){later, earlier}),
                    Z3_mk_int(s->z3, gap, Z3_mk_int_sort(s->z3)));
}

/* At least one of these holds. */
#define REQUIRE(s, ...)       \
    Z3_solver_assert(         \
        (s)->z3, (s)->solver, \
        Z3_mk_or((s)->z3, sizeof(Z3_ast[]){__VA_ARGS__} / sizeof(Z3_ast), (Z3_ast[]){__VA_ARGS__}))

static Z3_ast not_on(const problem *s, size_t task, size_t processor)
{
    return Z3_mk_not(s->z3, s->on[task][processor]);
}

static void state_task(problem *s, size_t task)
{
    const classic *c = s->c;
    double head = INFINITY, seconds = INFINITY, tail = INFINITY;
    s->start[task] = new_time(s);
    s->end[task] = new_time(s);
    for (size_t p = 0, i = task * c->processors; p < c->processors; p++, i++) {
        s->on[task][p] = new_choice(s);
        for (size_t q = 0; q < p; q++)
            REQUIRE(s, not_on(s, task, p), not_on(s, task, q));
        REQUIRE(s, not_on(s, task, p), apart(s, s->origin, s->start[task], ticks(s, s->bounds.head[i])));
        REQUIRE(s, not_on(s, task, p), apart(s, s->start[task], s->end[task], ticks(s, c->seconds[i])));
        REQUIRE(s, not_on(s, task, p), apart(s, s->end[task], s->deadline, ticks(s, s->bounds.tail[i])));
        head = fmin(head, s->bounds.head[i]);
        seconds = fmin(seconds, c->seconds[i]);
        tail = fmin(tail, s->bounds.tail[i]);
    }
    Z3_solver_assert(s->z3, s->solver, Z3_mk_or(s->z3, (unsigned)c->processors, s->on[task]));
    /* These follow from the above, but prune before a processor is chosen. */
    REQUIRE(s, apart(s, s->origin, s->start[task], ticks(s, head)));
    REQUIRE(s, apart(s, s->start[task], s->end[task], ticks(s, seconds)));
    REQUIRE(s, apart(s, s->end[task], s->deadline, ticks(s, tail)));
}

static void state_edge(problem *s, const flow_edge *edge)
{
    const classic *c = s->c;
    Z3_ast end = s->end[edge->from], start = s->start[edge->to];
    REQUIRE(s, apart(s, end, start, 0));
    for (size_t p = 0; p < c->processors; p++) {
        if (!c->g->links)
            REQUIRE(s, not_on(s, edge->from, p), s->on[edge->to][p],
                    apart(s, end, start, ticks(s, classic_delay(c, edge, p, p + 1))));
        for (size_t q = 0; c->g->links && q < c->processors; q++)
            REQUIRE(s, not_on(s, edge->from, p), not_on(s, edge->to, q),
                    apart(s, end, start, ticks(s, classic_delay(c, edge, p, q))));
    }
    s->precedes[edge->from][edge->to] = true;
    for (size_t before = 0; before < edge->from; before++)
        s->precedes[before][edge->to] |= s->precedes[before][edge->from];
}

static void state_no_overlap(problem *s, size_t a, size_t b)
{
    Z3_ast together = new_choice(s);
    for (size_t p = 0; p < s->c->processors; p++)
        REQUIRE(s, not_on(s, a, p), not_on(s, b, p), together);
    REQUIRE(s, Z3_mk_not(s->z3, together), apart(s, s->end[a], s->start[b], 0),
            apart(s, s->end[b], s->start[a], 0));
}

/* Of two equal processors, the first gets the first task, or each schedule would be refuted once for each
 * numbering. */
static void state_numbering(problem *s, size_t p)
{
    const classic *c = s->c;
    for (size_t task = 0; task < c->tasks; task++)
        if (c->g->links || classic_seconds(c, task, p) != classic_seconds(c, task, p - 1))
            return;
    Z3_ast options[SOLVE_MAX_TASKS + 1];
    for (size_t task = 0; task < c->tasks; task++) {
        options[task] = not_on(s, task, p);
        Z3_solver_assert(s->z3, s->solver, Z3_mk_or(s->z3, (unsigned)task + 1, options));
        options[task] = s->on[task][p - 1];
    }
}

static void state_problem(problem *s)
{
    const classic *c = s->c;
    s->origin = new_time(s);
    s->deadline = new_time(s);
    for (size_t task = 0; task < c->tasks; task++)
        state_task(s, task);
    for (size_t e = 0; e < c->flow.edges.count; e++)
        state_edge(s, &c->flow.edges.at[e]);
    for (size_t b = 0; b < c->tasks; b++)
        for (size_t a = 0; a < b; a++)
            if (!s->precedes[a][b])
                state_no_overlap(s, a, b);
    for (size_t p = 1; p < c->processors; p++)
        state_numbering(s, p);
}

/* A processor's load must fit too. That is implied, but orders alone would have to try every permutation to
 * see it. */
static void state_deadline(problem *s, int deadline)
{
    enum { COARSER = 64 }; /* so that the sum of the weights is an int */
    const classic *c = s->c;
    REQUIRE(s, apart(s, s->deadline, s->origin, -deadline));
    for (size_t p = 0; p < c->processors; p++) {
        Z3_ast choices[SOLVE_MAX_TASKS];
        int weights[SOLVE_MAX_TASKS];
        double head = INFINITY, tail = INFINITY;
        for (size_t task = 0; task < c->tasks; task++) {
            choices[task] = s->on[task][p];
            weights[task] = ticks(s, classic_seconds(c, task, p)) / COARSER;
            head = fmin(head, s->bounds.head[task * c->processors + p]);
            tail = fmin(tail, s->bounds.tail[task * c->processors + p]);
        }
        int room = deadline - ticks(s, head + tail);
        REQUIRE(s, Z3_mk_pble(s->z3, (unsigned)c->tasks, choices, weights, room > 0 ? room / COARSER : 0));
    }
}

static Z3_ast value_in(const problem *s, Z3_model model, Z3_ast term)
{
    Z3_ast value = term;
    Z3_model_eval(s->z3, model, term, true, &value);
    return value;
}

static double time_in(const problem *s, Z3_model model, Z3_ast time)
{
    int64_t number = 0;
    Z3_get_numeral_int64(s->z3, value_in(s, model, time), &number);
    return (double)number;
}

/* Keeps the model's processors and order, and starts each task as early as the true durations allow. Gives
 * the makespan. */
static double read_schedule(const problem *s, trial_slot *slots)
{
    const classic *c = s->c;
    Z3_model model = Z3_solver_get_model(s->z3, s->solver);
    Z3_model_inc_ref(s->z3, model);
    double middle[SOLVE_MAX_TASKS], free_at[SOLVE_MAX_PROCESSORS] = {0}, makespan = 0;
    for (size_t task = 0; task < c->tasks; task++) {
        /* By middles, a task of no length goes before one that starts with it. */
        middle[task] = time_in(s, model, s->start[task]) + time_in(s, model, s->end[task]);
        for (size_t p = 0; p < c->processors; p++)
            if (Z3_get_bool_value(s->z3, value_in(s, model, s->on[task][p])) == Z3_L_TRUE)
                slots[task].worker = (int)p;
    }
    Z3_model_dec_ref(s->z3, model);
    for (size_t done = 0; done < c->tasks; done++) {
        size_t task = 0;
        for (size_t other = 1; other < c->tasks; other++)
            task = middle[other] < middle[task] ? other : task;
        middle[task] = INFINITY;
        size_t here = (size_t)slots[task].worker;
        double start = fmax(free_at[here], classic_release(c, task));
        for (size_t e = c->flow.first[task]; e < c->flow.first[task + 1]; e++) {
            const trial_slot *from = &slots[c->flow.edges.at[e].from];
            start =
                fmax(start, from->end + classic_delay(c, &c->flow.edges.at[e], (size_t)from->worker, here));
        }
        slots[task].start = start;
        makespan = fmax(makespan, free_at[here] = slots[task].end = start + classic_seconds(c, task, here));
    }
    return makespan;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void set_parameter(const problem *s, const char *name, unsigned value)
{
    Z3_params parameters = Z3_mk_params(s->z3);
    Z3_params_inc_ref(s->z3, parameters);
    Z3_params_set_uint(s->z3, parameters, Z3_mk_string_symbol(s->z3, name), value);
    Z3_solver_set_params(s->z3, s->solver, parameters);
    Z3_params_dec_ref(s->z3, parameters);
}

static void search(problem *s, double until, solution *best)
{
    for (int deadline = (int)TICKS + 1; now() < until;) {
        int wanted = ticks(s, best->makespan * (1 - SOLVE_TOLERANCE));
        deadline =
            wanted < deadline ? wanted : deadline - 1; /* rounding may have let in one that is no shorter */
        state_deadline(s, deadline);
        set_parameter(s, "timeout", (unsigned)fmax(1, fmin(1e3 * (until - now()), 4e9)));
        Z3_lbool answer = Z3_solver_check(s->z3, s->solver);
        best->proven = answer == Z3_L_FALSE;
        if (answer != Z3_L_TRUE)
            return;
        trial_slot slots[SOLVE_MAX_TASKS] = {0};
        double makespan = read_schedule(s, slots);
        if (makespan < best->makespan) {
            memcpy(best->slots, slots, s->c->tasks * sizeof *slots);
            best->makespan = makespan;
        }
    }
}

int solve_classic(const classic *c, double seconds, solution *best)
{
    double until = now() + seconds;
    problem *s = calloc(1, sizeof *s);
    if (!s)
        return trace_no_memory();
    s->c = c;
    s->horizon = best->makespan;
    int status = classic_bound(c, &s->bounds);
    if (!status) {
        Z3_config config = Z3_mk_config();
        s->z3 = Z3_mk_context(config);
        Z3_del_config(config);
        s->solver = Z3_mk_simple_solver(s->z3);
        Z3_solver_inc_ref(s->z3, s->solver);
        set_parameter(s, "arith.solver", 1); /* the one for differences */
        set_parameter(s, "relevancy", 0);
        state_problem(s);
        search(s, until, best);
        Z3_solver_dec_ref(s->z3, s->solver);
        Z3_del_context(s->z3);
    }
    classic_bounds_free(&s->bounds);
    free(s);
    return status;
}
