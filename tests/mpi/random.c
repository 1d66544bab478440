/* Seeded random programs, each checked against a sequential model that every rank keeps.
 *
 * A datum's value is one number v, and its element e holds v * (2e + 1). So a torn, stale or misplaced copy
 * shows, and adding two data element by element adds their values. */
#include "scenario.h"
#include "test_device.h"

#include <heddle/policy.h>
#include <stdio.h>
#include <stdlib.h>

enum { DATA = 10, STEPS = 150, MOST_ACCESSES = 4, ROOM = 4096 };

/* A user's structure, kept backwards. */
typedef struct chain {
    size_t length;
    uint64_t *backwards;
} chain;

typedef struct model {
    heddle_data data;
    uint64_t value;
    int owner;
    bool is_chain, failed, reducing;
    chain object;
    uint64_t home[ROOM];
} model;

typedef struct program {
    heddle_mpi *mpi;
    uint64_t random;
    bool skips, has_failures, must_fail, failed_before;
    model data[DATA];
    heddle_task earlier; /* the latest task with a handle */
    int earlier_rank;
    bool earlier_failed;
} program;

static uint64_t mix(uint64_t a, uint64_t b)
{
    a = (a ^ b) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
    return a ^ a >> 29;
}

static int pick(program *p, int below)
{
    expect(below > 0);
    p->random = mix(p->random, 1);
    return (int)(p->random >> 33) % below;
}

static size_t chain_size(const void *object)
{
    return ((const chain *)object)->length * sizeof(uint64_t);
}

static void pack_chain(const void *object, void *image)
{
    const chain *c = object;
    for (size_t e = 0; e < c->length; e++)
        memcpy((char *)image + e * sizeof(uint64_t), &c->backwards[c->length - 1 - e], sizeof(uint64_t));
}

static void unpack_chain(void *object, const void *image)
{
    chain *c = object;
    for (size_t e = 0; e < c->length; e++)
        memcpy(&c->backwards[c->length - 1 - e], (const char *)image + e * sizeof(uint64_t),
               sizeof(uint64_t));
}

static const heddle_layout chain_layout =
    HEDDLE_LAYOUT(.name = "chain", .packed_size = chain_size, .pack = pack_chain, .unpack = unpack_chain);

static size_t length_of(heddle_view v)
{
    return v.element_size == 1 ? v.rows / sizeof(uint64_t) : v.rows * v.cols * v.layers;
}

static uint64_t *element(heddle_view v, size_t e)
{
    if (v.element_size == 1)
        return &((chain *)v.ptr)->backwards[length_of(v) - 1 - e];
    return (uint64_t *)v.ptr + e % v.rows + e / v.rows % v.cols * v.ld + e / v.rows / v.cols * v.plane;
}

static void store(heddle_view v, uint64_t value)
{
    for (size_t e = 0; e < length_of(v); e++)
        *element(v, e) = value * (2 * e + 1);
}

static uint64_t load(heddle_view v)
{
    uint64_t value = *element(v, 0);
    for (size_t e = 0; e < length_of(v); e++)
        expect(*element(v, e) == value * (2 * e + 1));
    return value;
}

static bool adds(int mode)
{
    return mode == HEDDLE_ARG_COMMUTE || mode == HEDDLE_ARG_REDUCE;
}

static bool mixes_in(int mode)
{
    return mode == HEDDLE_ARG_READ || mode == HEDDLE_ARG_UPDATE;
}

/* Argument 0 is a salt, and 0 for a task that fails. The accesses follow. */
static int step_cpu(heddle_call *call)
{
    uint64_t result = (uint64_t)heddle_int_of(call, 0);
    if (!result)
        return heddle_fail(HEDDLE_FAILED, "on purpose");
    for (int i = 1; heddle_type_of(call, i); i++)
        if (mixes_in(heddle_type_of(call, i)))
            result = mix(result, load(heddle_view_of(call, i)));
    for (int i = 1; heddle_type_of(call, i); i++) {
        heddle_view view = heddle_view_of(call, i);
        if (heddle_type_of(call, i) != HEDDLE_ARG_READ)
            store(view, result + (adds(heddle_type_of(call, i)) ? load(view) : 0));
    }
    return 0;
}

static int zero_cpu(heddle_call *call)
{
    store(heddle_view_of(call, 0), 0);
    return 0;
}

static int sum_cpu(heddle_call *call)
{
    store(heddle_view_of(call, 0), load(heddle_view_of(call, 0)) + load(heddle_view_of(call, 1)));
    return 0;
}

static const heddle_codelet step = HEDDLE_CODELET(.name = "step", .cpu = step_cpu);
static const heddle_codelet device_step = HEDDLE_CODELET(.name = "step", .cpu = step_cpu, .cuda = test_body);
static const heddle_codelet identity = HEDDLE_CODELET(.name = "zero", .cpu = zero_cpu, .cuda = test_body);
static const heddle_codelet sum = HEDDLE_CODELET(.name = "sum", .cpu = sum_cpu, .cuda = test_body);

static void create_datum(program *p, model *m, uint64_t id)
{
    static const size_t shapes[][3] = {{1, 1, 1},    {5, 3, 2},   {1024, 1, 1},
                                       {1025, 1, 1}, {37, 41, 1}, {20, 9, 7}};
    const size_t *shape = shapes[pick(p, 6)];
    heddle_runtime *rt = heddle_mpi_runtime(p->mpi);
    m->owner = pick(p, ranks);
    m->is_chain = pick(p, 6) == 0;
    m->object = (chain){shape[0] * shape[1] * shape[2], m->home};
    bool has_home = pick(p, 1 << ranks) >> rank & 1;
    size_t ld = shape[0] + (size_t)rank % 3, plane = ld * shape[1] + (size_t)rank % 2 * ld;
    if (m->is_chain)
        m->data = heddle_object(rt, &chain_layout, &m->object);
    else if (has_home)
        m->data = heddle_block(rt, m->home, shape[0], shape[1], shape[2], ld, plane, sizeof(uint64_t));
    else
        m->data = heddle_block(rt, NULL, shape[0], shape[1], shape[2], 0, 0, sizeof(uint64_t));
    expect_ok(heddle_mpi_own(p->mpi, m->data, m->owner, id));
    m->value = id + 1;
    expect_ok(HEDDLE_MPI_SUBMIT(p->mpi, &step, heddle_int((int64_t)m->value), heddle_write(m->data)));
}

/* Whether the rules make this rank take part in a call that reads a datum, or changes it. */
static bool concerns_me(const program *p, const model *m, bool changes)
{
    bool held;
    heddle_mpi_owner(p->mpi, m->data, &held);
    return !p->skips || m->owner == rank || (held && (changes || m->reducing));
}

static void apply_to_model(program *p, model **used, const heddle_arg *accesses, int count, uint64_t salt,
                           bool *failed)
{
    uint64_t result = salt;
    for (int i = 0; i < count; i++)
        if (mixes_in((int)accesses[i].type)) {
            result = mix(result, used[i]->value);
            *failed |= used[i]->failed;
        }
    p->must_fail |= !salt && !*failed && !adds((int)accesses[0].type);
    *failed |= !salt;
    for (int i = 0; i < count; i++) {
        int mode = (int)accesses[i].type;
        used[i]->reducing = mode == HEDDLE_ARG_REDUCE;
        if (mode != HEDDLE_ARG_READ) {
            used[i]->value = result + (adds(mode) ? used[i]->value : 0);
            used[i]->failed = *failed || (adds(mode) && used[i]->failed);
        }
    }
}

static void random_task(program *p)
{
    heddle_arg args[MOST_ACCESSES + 4] = {{0}}, *accesses = args + 1;
    model *used[MOST_ACCESSES];
    int count = 1 + pick(p, MOST_ACCESSES), first = pick(p, DATA), stride = 1 + 2 * pick(p, 2);
    int named = pick(p, 4) ? HEDDLE_MPI_OWNER : pick(p, ranks), runner = named;
    expect(count > 0);
    bool concerned = false, fits_device = true, sums = false;
    for (int i = 0; i < count; i++) {
        model *m = used[i] = &p->data[(first + i * stride) % DATA];
        static const int modes[] = {HEDDLE_ARG_UPDATE, HEDDLE_ARG_WRITE, HEDDLE_ARG_UPDATE,
                                    HEDDLE_ARG_COMMUTE};
        int mode = i == 0 ? modes[pick(p, 4)] : sums || pick(p, 4) ? HEDDLE_ARG_READ : modes[pick(p, 2)];
        if (i == 0 && m->reducing && pick(p, 5))
            mode = HEDDLE_ARG_REDUCE;
        sums |= adds(mode);
        accesses[i] = (heddle_arg){.type = (uint32_t)mode, .as.data = m->data};
        concerned |= concerns_me(p, m, mode != HEDDLE_ARG_READ);
        fits_device &= !m->is_chain;
    }
    if (named == HEDDLE_MPI_OWNER)
        runner = used[accesses[0].type == HEDDLE_ARG_REDUCE && count > 1]->owner;
    uint64_t salt = p->has_failures && pick(p, 40) == 0 ? 0 : (uint64_t)pick(p, 1 << 30) + 1;
    args[0] = heddle_int((int64_t)salt);
    accesses[count] = heddle_priority(pick(p, 5) - 2);

    bool follows = p->earlier.serial && pick(p, 10) == 0, has_handle = !sums && pick(p, 10) == 0;
    bool failed = follows && p->earlier_failed;
    if (follows)
        accesses[count + 1] = heddle_after(p->earlier);
    if (has_handle)
        accesses[count + 2] = heddle_handle(&p->earlier);
    if (concerned || runner == rank || has_handle || (follows && p->earlier_rank == rank))
        expect_ok(heddle_mpi_submit(p->mpi, named, fits_device && salt ? &device_step : &step, args,
                                    (size_t)count + 4));
    apply_to_model(p, used, accesses, count, salt, &failed);
    if (has_handle) {
        p->earlier_rank = runner;
        p->earlier_failed = failed;
    }
}

static void check_value(program *p, model *m, int root)
{
    heddle_runtime *rt = heddle_mpi_runtime(p->mpi);
    bool wanted = root == rank || root == HEDDLE_MPI_ALL;
    if (wanted || concerns_me(p, m, false))
        expect_ok(heddle_mpi_gather(p->mpi, &m->data, 1, root));
    m->reducing = false;
    if (!wanted)
        return;
    heddle_view view;
    expect(heddle_acquire(rt, heddle_read(m->data), &view) == (m->failed ? HEDDLE_SKIPPED : 0));
    if (!m->failed) {
        expect(load(view) == m->value);
        expect_ok(heddle_release(rt, m->data));
    }
}

static void wait_for_all(program *p)
{
    int status = pick(p, 2) ? heddle_mpi_wait(p->mpi) : heddle_mpi_wait_in_place(p->mpi);
    expect(!status || p->has_failures);
    /* The first thing to go wrong may be a skip, for want of a value that failed before the last wait. */
    expect(!p->must_fail || status == HEDDLE_FAILED || (p->failed_before && status == HEDDLE_SKIPPED));
    p->failed_before |= status != 0;
    p->must_fail = false;
    for (int i = 0; i < DATA; i++)
        p->data[i].reducing = false;
}

/* Where the other ranks can still get the right value: they have their copies confirmed, or lose them. */
static void change_on_owner(program *p, model *m)
{
    heddle_runtime *rt = heddle_mpi_runtime(p->mpi);
    check_value(p, m, m->owner);
    m->value = (uint64_t)pick(p, 1 << 30);
    heddle_view view;
    if (rank == m->owner) {
        expect_ok(heddle_acquire(rt, heddle_update(m->data), &view));
        store(view, m->value);
        expect_ok(heddle_release(rt, m->data));
    }
    if (pick(p, 2))
        check_value(p, m, HEDDLE_MPI_ALL);
    else
        wait_for_all(p);
}

static void random_call(program *p)
{
    model *m = &p->data[pick(p, DATA)];
    int other = pick(p, ranks), choice = pick(p, 40);
    if (choice < 2 && other != m->owner) {
        expect_ok(heddle_mpi_move(p->mpi, m->data, other));
        m->owner = other;
        m->reducing = false;
    } else if (choice < 4) {
        if (concerns_me(p, m, true))
            expect_ok(heddle_mpi_drop(p->mpi, m->data));
    } else if (choice < 6) {
        check_value(p, m, other);
    } else if (choice < 8) {
        check_value(p, m, HEDDLE_MPI_ALL);
    } else if (choice < 11 && !m->is_chain) {
        bool restart = pick(p, 2);
        expect_ok(heddle_mpi_begin_reduction(p->mpi, m->data, restart ? HEDDLE_RESTART : HEDDLE_ACCUMULATE,
                                             &identity, &sum));
        m->reducing = true;
        m->value = restart ? 0 : m->value;
        m->failed &= !restart;
    } else if (choice == 11 && pick(p, 3) == 0) {
        wait_for_all(p);
    } else if (choice == 12 && !p->has_failures) {
        change_on_owner(p, m);
    } else {
        random_task(p);
    }
}

static void run_program(uint64_t seed, bool has_failures)
{
    static const int windows[] = {0, 2, 16, 1000};
    program *p = calloc(1, sizeof *p);
    expect(p);
    *p = (program){.random = mix(seed, (uint64_t)ranks), .has_failures = has_failures};
    int policies = 0;
    while (heddle_policy_at(policies))
        policies++;
    char options[128];
    int policy = pick(p, policies), window = windows[pick(p, 4)], cpus = 1 + pick(p, 2), check = pick(p, 2);
    if (!strcmp(heddle_policy_at(policy)->name, "fixed")) /* it needs a schedule */
        policy = 0;
    snprintf(options, sizeof options, "policy=%s window=%d cpus=%d check=%s", heddle_policy_at(policy)->name,
             window, cpus, check ? "on" : "off");
    p->skips = pick(p, 2);
    snprintf(context, sizeof context, "TEST_SEED=%d, %s", (int)seed, options);

    p->mpi = start(options);
    for (int i = 0; i < DATA; i++)
        create_datum(p, &p->data[i], (uint64_t)i);
    for (int i = 0; i < STEPS; i++)
        random_call(p);
    for (int i = 0; i < DATA; i++)
        check_value(p, &p->data[i], p->data[i].owner);
    wait_for_all(p);
    expect(heddle_mpi_stop(p->mpi) == 0 || has_failures);
    free(p);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

/* TEST_SEED and TEST_SEEDS give the first seed and their number. */
static void run_programs(uint64_t first, uint64_t count, bool has_failures, bool on_devices)
{
    first = setting("TEST_SEED", first);
    for (uint64_t seed = first; seed < first + setting("TEST_SEEDS", count); seed++) {
        rig = on_devices ? test_rig_create((test_config){.seed = seed, .delay_us = 50}) : NULL;
        cuda_support = on_devices && seed % 2 ? CUDA_ON : CUDA_NOT_BUILT;
        run_program(seed, has_failures);
        expect(!rig || test_rig_destroy(rig) == 0);
    }
    rig = NULL;
    cuda_support = CUDA_NOT_BUILT;
}

void random_programs(void)
{
    run_programs(1, 12, false, false);
}

void random_failures(void)
{
    run_programs(101, 6, true, false);
}

void random_on_devices(void)
{
    run_programs(208, 4, false, true);
}
