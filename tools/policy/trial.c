/* A seeded random program on a seeded machine. It has all that a policy must cope with: tasks that only some
 * workers can run, pinned ones, priorities, commuting accesses, waits midway, a small window, scarce memory,
 * and a failure whose successor is skipped. */
#include "kit.h"
#include "random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DATA = 24, LONGEST_DATUM = 256, MOST_INPUTS = 3, MOST_TASKS = 300 };

static int below(uint64_t *random, int limit)
{
    return (int)((random_next(random) >> 32) % (uint64_t)limit);
}

trial trial_of(uint64_t seed)
{
    uint64_t random = random_start(seed);
    trial made = {.seed = seed, .simulated = seed % 10 != 0};
    made.tasks = 1 + below(&random, seed <= 20 ? 30 : MOST_TASKS);
    made.data = 1 + below(&random, MOST_DATA);
    int cpus = 1 + below(&random, 6), gpus = 1 + below(&random, 4), shape = below(&random, 8), length;
    if (!made.simulated)
        length = snprintf(made.machine, sizeof made.machine, "cpus=%d cuda=0 opencl=0", 1 + gpus);
    else if (shape == 0)
        length = snprintf(made.machine, sizeof made.machine, "simulate=cpu=%d", cpus);
    else if (shape == 1)
        length = snprintf(made.machine, sizeof made.machine, "simulate=classic=%d", cpus);
    else if (shape == 2)
        length = snprintf(made.machine, sizeof made.machine, "simulate=gpu=%d", gpus);
    else
        length = snprintf(made.machine, sizeof made.machine, "simulate=cpu=%d+gpu=%d%s", cpus, gpus,
                          shape == 3 ? " device-memory=12KiB" : "");
    if (below(&random, 4) == 0)
        snprintf(made.machine + length, sizeof made.machine - (size_t)length, " window=%d",
                 4 << below(&random, 4));
    return made;
}

/* Every task sets, changes or adds to the last element of its argument 1, from its inputs and argument 0. */
static uint64_t stir(uint64_t value, uint64_t input)
{
    return value * 0x100000001b3U + input;
}

static uint64_t outcome(enum heddle_arg_type mode, const uint64_t *old, uint64_t stirred)
{
    if (mode == HEDDLE_ARG_WRITE)
        return stirred;
    return mode == HEDDLE_ARG_COMMUTE ? *old + stirred : stir(*old, stirred);
}

static uint64_t *last_element(heddle_view view)
{
    return (uint64_t *)view.ptr + view.rows - 1;
}

static int stir_body(heddle_call *call)
{
    uint64_t stirred = (uint64_t)heddle_int_of(call, 0), *target = last_element(heddle_view_of(call, 1));
    for (int i = 2; heddle_type_of(call, i) != HEDDLE_ARG_NONE; i++)
        stirred = stir(stirred, *last_element(heddle_view_of(call, i)));
    *target = outcome(heddle_type_of(call, 1), target, stirred);
    return 0;
}

static int failing_body(heddle_call *call)
{
    (void)call;
    return heddle_fail(HEDDLE_FAILED, "it is meant to fail");
}

static int on_even_workers(const heddle_call *call, int worker)
{
    (void)call;
    return worker % 2 ? heddle_fail(HEDDLE_NO_WORKER, "it runs only on even workers") : 0;
}

static const heddle_codelet anywhere =
    HEDDLE_CODELET(.name = "anywhere", .cpu = stir_body, .cuda = stir_body);
static const heddle_codelet cpu_only = HEDDLE_CODELET(.name = "cpu-only", .cpu = stir_body);
static const heddle_codelet even_only = HEDDLE_CODELET(.name = "even-workers-only", .cpu = stir_body,
                                                       .cuda = stir_body, .accepts = on_even_workers);
static const heddle_codelet failing =
    HEDDLE_CODELET(.name = "failing", .cpu = failing_body, .cuda = failing_body);

typedef struct program {
    const trial *trial;
    heddle_runtime *rt;
    uint64_t random;
    heddle_data data[MOST_DATA];
    size_t lengths[MOST_DATA];
    uint64_t expected[MOST_DATA], homes[MOST_DATA][LONGEST_DATUM];
} program;

static const heddle_codelet *choose_codelet(program *p, heddle_arg *restriction)
{
    int workers = heddle_worker_count(p->rt), choice = below(&p->random, 10);
    if (choice == 0)
        *restriction = heddle_on_worker(below(&p->random, workers));
    if (choice == 1)
        *restriction = heddle_on_kind(heddle_worker_at(p->rt, workers - 1)->kind);
    if (choice == 2 && p->trial->simulated) /* real CPU workers count as alike */
        return &even_only;
    return choice >= 8 && heddle_worker_at(p->rt, 0)->kind == HEDDLE_CPU ? &cpu_only : &anywhere;
}

static int submit_one(program *p, int number)
{
    enum { EXTRAS = 4 };
    heddle_arg args[2 + MOST_INPUTS + EXTRAS] = {heddle_int(number)};
    int target = below(&p->random, p->trial->data), mode = below(&p->random, 6);
    args[1] = (mode == 0 ? heddle_write : mode == 1 ? heddle_commute : heddle_update)(p->data[target]);
    size_t count = 2;
    uint64_t stirred = (uint64_t)number;
    for (int inputs = below(&p->random, MOST_INPUTS + 1); inputs > 0; inputs--) {
        int input = below(&p->random, p->trial->data);
        if (input == target)
            continue;
        args[count++] = heddle_read(p->data[input]);
        stirred = stir(stirred, p->expected[input]);
    }
    p->expected[target] = outcome(args[1].type, &p->expected[target], stirred);

    char label[16];
    snprintf(label, sizeof label, "t%d", number);
    args[count++] = heddle_label(label);
    bool plain = p->trial->seed % 3 == 2; /* long tasks and no priorities leave the order to the policy */
    int priority = below(&p->random, 7) - 3;
    args[count++] = heddle_priority(plain ? 0 : priority);
    args[count++] = heddle_flops((plain ? 1e7 : 1e4) * (1 << below(&p->random, 12)));
    const heddle_codelet *codelet = choose_codelet(p, &args[count++]);
    return heddle_submit(p->rt, codelet, args, count);
}

static int compare(const program *p, int index, uint64_t found)
{
    if (found == p->expected[index])
        return 0;
    return heddle_fail(HEDDLE_FAILED, "datum %d is not what running the tasks in order gives", index);
}

static int look_at(program *p, int index)
{
    heddle_view view;
    int status = heddle_acquire(p->rt, heddle_read(p->data[index]), &view);
    if (status) { /* the wait knows the first cause, of which this may be only an effect */
        int cause = heddle_wait_in_place(p->rt);
        return cause ? cause : status;
    }
    uint64_t found = *last_element(view);
    status = heddle_release(p->rt, p->data[index]);
    return status ? status : compare(p, index, found);
}

static int fail_and_skip(program *p)
{
    int status = heddle_wait_in_place(p->rt);
    if (status)
        return status;
    heddle_data spoilt = heddle_vector(p->rt, NULL, 1, sizeof(uint64_t));
    HEDDLE_SUBMIT(p->rt, &failing, heddle_write(spoilt));
    HEDDLE_SUBMIT(p->rt, &anywhere, heddle_int(0), heddle_update(spoilt), heddle_label("skipped"));
    heddle_discard(p->rt, spoilt);
    status = heddle_wait_in_place(p->rt);
    return status == HEDDLE_FAILED ? 0 : status;
}

static int submit_all(program *p)
{
    for (int i = 0; i < p->trial->data; i++) {
        p->lengths[i] = (size_t)LONGEST_DATUM >> below(&p->random, 6);
        p->data[i] = heddle_vector(p->rt, p->homes[i], p->lengths[i], sizeof(uint64_t));
    }
    int status = 0;
    for (int number = 0; !status && number < p->trial->tasks; number++) {
        int pause = below(&p->random, 200);
        if (pause == 0)
            status = heddle_wait_in_place(p->rt);
        else if (pause == 1)
            status = fail_and_skip(p);
        else if (pause <= 3)
            status = look_at(p, below(&p->random, p->trial->data));
        if (!status)
            status = submit_one(p, number);
    }
    return status ? status : heddle_wait_in_place(p->rt);
}

static int start(program *p, const char *policy)
{
    char *options = NULL;
    size_t length;
    FILE *text = open_memstream(&options, &length);
    if (!text)
        return heddle_fail(HEDDLE_NO_MEMORY, "out of host memory");
    fprintf(text, "env=off models=off bind=off seed=%" PRIu64 " %s%s policy='", p->trial->seed,
            p->trial->machine, p->trial->simulated ? " bodies=on" : "");
    for (; *policy; policy++)
        if (*policy == '\'')
            fputs("'\"'\"'", text);
        else
            fputc(*policy, text);
    fputc('\'', text);
    int status =
        fclose(text) ? heddle_fail(HEDDLE_NO_MEMORY, "out of host memory") : heddle_start(&p->rt, options);
    free(options);
    return status;
}

int trial_run(const trial *which, const char *policy, bool *started)
{
    program p = {.trial = which, .random = random_start(~which->seed)};
    int status = start(&p, policy);
    if (status)
        return status;
    *started = true;
    status = submit_all(&p);
    if (status) {
        char message[1024];
        snprintf(message, sizeof message, "%s", heddle_error());
        heddle_stop(p.rt);
        return heddle_fail(status, "%s", message);
    }
    status = heddle_stop(p.rt);
    for (int i = 0; !status && i < which->data; i++)
        status = compare(&p, i, p.homes[i][p.lengths[i] - 1]);
    return status;
}
