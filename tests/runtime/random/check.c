/* Sequential execution, with the rules by which failure spreads. */
#include "program.h"

#include <heddle.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Accesses in a group run in any order, so the failure of one may or may not reach the others. */
typedef struct group_state {
    bool begun;
    bool failed_before;
    bool spoilt; /* by more than a skip that the group itself would have to explain */
} group_state;

typedef struct model {
    const program *p;
    const outcome *seen;
    unsigned **homes;
    bool *failed, *discarded; /* for each element */
    group_state *groups;
    bool *cancellable;            /* for each op */
    bool *unexplained;            /* likewise: it was skipped, and only its groups can say why */
    bool must_report, may_report; /* at the next wait */
    char *why;
    size_t room;
} model;

static HEDDLE_PRINTF(3, 4) bool differ(model *m, int index, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t length = (size_t)snprintf(m->why, m->room, "op %d: ", index);
    vsnprintf(m->why + length, m->room - length, format, values);
    va_end(values);
    return false;
}

static bool expect_status(model *m, int index, int expected)
{
    int status = m->seen[index].status;
    return status == expected || differ(m, index, "its status is '%s', not '%s'", heddle_status_text(status),
                                        heddle_status_text(expected));
}

static bool is_failed(const model *m, int piece_index)
{
    return piece_flagged(m->p, m->failed, piece_index) > 0;
}

static void mark_written(model *m, const op *o, bool failed)
{
    for (const use *u = o->uses; u < o->uses + o->use_count; u++) {
        if (u->mode == USE_READ || u->mode == USE_SCRATCH)
            continue;
        if (failed || u->mode == USE_WRITE)
            piece_flag(m->p, m->failed, u->piece, failed);
        piece_flag(m->p, m->discarded, u->piece, false);
    }
}

static void initialise(model *m, const use *u)
{
    const piece *part = &m->p->pieces[u->piece];
    const array *whole = &m->p->arrays[part->array];
    for (size_t i = 0; whole->initialised && u->mode != USE_SCRATCH && i < piece_elements(part); i++) {
        size_t place = element_place(m->p, part, i);
        if (m->discarded[whole->first_element + place])
            memset(m->homes[part->array] + place * whole->element_words, 0,
                   whole->element_words * sizeof(unsigned));
    }
}

static unsigned take_step(model *m, const op *o)
{
    for (int u = 0; u < o->use_count; u++)
        initialise(m, &o->uses[u]);
    step s = home_step(m->p, o);
    unsigned *data[MAX_USES], *scratch[MAX_USES] = {NULL};
    for (int u = 0; u < MAX_USES; u++) {
        int whole = m->p->pieces[o->uses[u].piece].array;
        if (o->uses[u].mode == USE_SCRATCH)
            scratch[u] = must_allocate(home_words(&m->p->arrays[whole]), sizeof(unsigned));
        data[u] = scratch[u] ? scratch[u] : m->homes[whole];
    }
    unsigned digest = step_run(&s, data);
    for (int u = 0; u < MAX_USES; u++)
        free(scratch[u]);
    mark_written(m, o, false);
    return digest;
}

static bool check_step(model *m, int index, const op *o)
{
    unsigned digest = take_step(m, o);
    if (m->seen[index].early)
        return differ(m, index, "it ran before its explicit predecessor");
    if (m->seen[index].misplaced)
        return differ(m, index, "it ran on a worker or a number of cores that it was not allowed");
    return !m->seen[index].has_digest || m->seen[index].digest == digest ||
           differ(m, index, "it read other values than in sequence");
}

static group_state *enter_group(model *m, const use *u)
{
    group_state *group = &m->groups[u->group];
    if (!group->begun)
        group->failed_before = is_failed(m, u->piece);
    group->begun = true;
    return group;
}

enum skipping { MUST_RUN, MAY_BE_SKIPPED, MUST_BE_SKIPPED };

static enum skipping skipping_of(model *m, const op *task)
{
    bool must = task->target != NONE && m->seen[task->target].status != 0, may = false;
    for (const use *u = task->uses; u < task->uses + task->use_count; u++) {
        if (u->group != NONE) {
            must |= enter_group(m, u)->failed_before && u->mode == USE_COMMUTE;
            may = true;
        } else if (u->mode == USE_READ || u->mode == USE_UPDATE) {
            must |= is_failed(m, u->piece);
        }
    }
    return must ? MUST_BE_SKIPPED : may ? MAY_BE_SKIPPED : MUST_RUN;
}

static void spoil_groups(model *m, const op *task)
{
    for (const use *u = task->uses; u < task->uses + task->use_count; u++)
        if (u->group != NONE)
            m->groups[u->group].spoilt = true;
}

/* A refused task is in no group, but the skips that it causes may reach those that are open on its arrays. */
static void spoil_groups_around(model *m, const op *refused)
{
    const piece *pieces = m->p->pieces;
    for (const use *own = refused->uses; own < refused->uses + refused->use_count; own++)
        for (const op *o = m->p->ops; o < refused && own->mode != USE_READ; o++)
            for (const use *u = o->uses; u < o->uses + o->use_count; u++)
                if (u->group != NONE && pieces[u->piece].array == pieces[own->piece].array)
                    m->groups[u->group].spoilt = true;
}

static bool check_task(model *m, int index, const op *task)
{
    int status = m->seen[index].status, expected = task->fails ? HEDDLE_FAILED : 0;
    enum skipping skipping = skipping_of(m, task);
    if (task->flavour == TASK_REFUSED)
        expected = HEDDLE_NO_WORKER;
    else if (status == HEDDLE_CANCELLED && m->cancellable[index])
        expected = HEDDLE_CANCELLED;
    else if (task->fails && status == HEDDLE_FAILED)
        expected = HEDDLE_FAILED; /* it may have been issued before its input failed */
    else if (skipping == MUST_BE_SKIPPED || (skipping == MAY_BE_SKIPPED && status == HEDDLE_SKIPPED))
        expected = HEDDLE_SKIPPED;
    if (!expect_status(m, index, expected))
        return false;
    if (status == 0)
        return check_step(m, index, task);
    m->unexplained[index] = status == HEDDLE_SKIPPED && skipping == MAY_BE_SKIPPED;
    if (!m->unexplained[index])
        spoil_groups(m, task);
    if (task->flavour == TASK_REFUSED)
        spoil_groups_around(m, task);
    mark_written(m, task, true);
    m->may_report = true;
    m->must_report |= status != HEDDLE_SKIPPED;
    return true;
}

static bool check_acquire(model *m, int index, const op *o)
{
    if (o->limited && m->seen[index].status == HEDDLE_TIMED_OUT) {
        m->may_report |= is_failed(m, o->uses[0].piece);
        return true;
    }
    bool refused = o->uses[0].mode != USE_WRITE && is_failed(m, o->uses[0].piece);
    m->may_report |= refused;
    if (refused && o->uses[0].mode == USE_UPDATE)
        mark_written(m, o, true);
    return expect_status(m, index, refused ? HEDDLE_SKIPPED : 0) && (refused || check_step(m, index, o));
}

static bool check_renewal(model *m, int index, op o)
{
    int whole = o.uses[0].piece;
    bool failed = is_failed(m, whole), homeless = m->p->arrays[m->p->pieces[whole].array].homeless;
    m->may_report |= failed;
    piece_flag(m->p, m->failed, whole, false);
    piece_flag(m->p, m->discarded, whole, homeless);
    if (homeless)
        return m->seen[index].status == 0 || expect_status(m, index, failed ? HEDDLE_SKIPPED : 0);
    if (failed)
        o.uses[0].mode = USE_WRITE;
    return expect_status(m, index, failed ? HEDDLE_SKIPPED : 0) && check_step(m, index, &o);
}

static void begin_reduction(model *m, op o)
{
    if (o.uses[0].mode == USE_WRITE) {
        mark_written(m, &o, false);
        o.uses[0].mode = USE_ZERO;
        take_step(m, &o);
    }
    m->may_report |= enter_group(m, &o.uses[0])->failed_before;
}

/* With several threads, any of their waits may be the one that reports a failure. */
static bool check_wait(model *m, int index)
{
    bool reported = m->seen[index].status != 0, must = m->must_report, may = m->may_report;
    m->must_report = false; /* a reduction may yet skip its own tasks for an old failure */
    if (m->p->threads > 1)
        return m->p->features & (WITH_FAILURES | WITH_CANCELLING) || expect_status(m, index, 0);
    if (must && !reported && m->p->ops[index].scope == 0)
        return differ(m, index, "the wait hides a failure");
    return may || expect_status(m, index, 0);
}

static bool check_op(model *m, int index)
{
    const op *o = &m->p->ops[index];
    int made = o->parent == NONE || (m->seen[o->parent].ends > 0 && m->seen[o->parent].status == 0);
    if (m->seen[index].ends != made)
        return differ(m, index, "it ended %d times, not %d", m->seen[index].ends, made);
    if (!made)
        return true;
    switch (o->kind) {
    case OP_TASK:
        return check_task(m, index, o);
    case OP_RESUME:
    case OP_HAND_BACK:
        return expect_status(m, index, 0) && check_step(m, index, o);
    case OP_ACQUIRE:
    case OP_ACQUIRE_ASYNC:
        return check_acquire(m, index, o);
    case OP_RENEW:
        return check_renewal(m, index, *o);
    case OP_WAIT:
        return check_wait(m, index);
    case OP_WAIT_TASK:
        return expect_status(m, index, m->seen[o->target].status);
    case OP_EVENT:
        m->may_report |= o->fails;
        m->must_report |= o->fails;
        return expect_status(m, index, o->fails ? HEDDLE_FAILED : 0);
    case OP_BEGIN_REDUCTION:
        begin_reduction(m, *o);
        break;
    case OP_DISCARD:
        piece_flag(m->p, m->failed, o->uses[0].piece, false);
        piece_flag(m->p, m->discarded, o->uses[0].piece, true);
        break;
    case OP_CANCEL:
    case OP_CANCEL_ALL:
        m->may_report = true;
        break;
    default:
        break;
    }
    return expect_status(m, index, 0);
}

/* Padding must be as it was. What has failed or was discarded may hold anything. */
static bool check_home(model *m, int index, const unsigned *home)
{
    const array *a = &m->p->arrays[index];
    for (size_t word = 0; !a->homeless && word < home_words(a); word++) {
        size_t element = a->first_element + word / a->element_words;
        if (home[word] != m->homes[index][word] && !m->failed[element] && !m->discarded[element])
            return differ(m, m->p->op_count, "after the stop, word %zu of the home of array %d is wrong",
                          word, index);
    }
    return true;
}

static bool is_in_failed_group(const model *m, const op *task)
{
    for (const use *u = task->uses; u < task->uses + task->use_count; u++)
        if (u->group != NONE && (m->groups[u->group].failed_before || m->groups[u->group].spoilt))
            return true;
    return false;
}

/* The cause of a skip in a group may come later in the program, and by way of other groups. */
static bool check_skips(model *m)
{
    const program *p = m->p;
    for (bool spread = true; spread;) {
        spread = false;
        for (int i = 0; i < p->op_count; i++)
            if (m->unexplained[i] && is_in_failed_group(m, &p->ops[i])) {
                m->unexplained[i] = false;
                spoil_groups(m, &p->ops[i]);
                spread = true;
            }
    }
    for (int i = 0; i < p->op_count; i++)
        if (m->unexplained[i])
            return differ(m, i, "it was skipped, though nothing in its groups had failed");
    return true;
}

static bool lies_in(const program *p, int scope, int outer)
{
    while (scope > outer)
        scope = p->outer[scope];
    return scope == outer;
}

static void look_ahead(model *m)
{
    const program *p = m->p;
    for (int i = 0; i < p->op_count; i++) {
        const op *o = &p->ops[i];
        if (o->kind == OP_CANCEL)
            m->cancellable[o->target] = true;
        for (int other = 0; o->kind == OP_CANCEL_ALL && other < p->op_count; other++)
            m->cancellable[other] |=
                (other < i || p->ops[other].thread != o->thread) && lies_in(p, p->ops[other].scope, o->scope);
    }
}

bool program_check(const program *p, const outcome *seen, unsigned *const *homes, char *why, size_t room)
{
    model m = {.p = p,
               .seen = seen,
               .homes = must_allocate((size_t)p->array_count, sizeof *m.homes),
               .failed = must_allocate(p->elements, sizeof *m.failed),
               .discarded = must_allocate(p->elements, sizeof *m.discarded),
               .groups = must_allocate((size_t)p->group_count, sizeof *m.groups),
               .cancellable = must_allocate((size_t)p->op_count, sizeof *m.cancellable),
               .unexplained = must_allocate((size_t)p->op_count, sizeof *m.unexplained),
               .why = why,
               .room = room};
    for (int i = 0; i < p->array_count; i++) {
        m.homes[i] = must_allocate(home_words(&p->arrays[i]), sizeof(unsigned));
        home_fill(p, i, m.homes[i]);
        piece_flag(p, m.discarded, p->arrays[i].piece, p->arrays[i].homeless);
    }
    look_ahead(&m);

    bool same = true;
    for (int i = 0; same && i < p->op_count; i++)
        same = check_op(&m, i);
    same = same && check_skips(&m);
    for (int i = 0; i < p->array_count; i++) {
        same = same && (!homes || check_home(&m, i, homes[i]));
        free(m.homes[i]);
    }
    free(m.homes);
    free(m.failed);
    free(m.discarded);
    free(m.groups);
    free(m.cancellable);
    free(m.unexplained);
    return same;
}
