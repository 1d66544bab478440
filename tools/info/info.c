/* `heddle info`: the workers and memories that a run with the same options would have. */
#include "command.h"

#include <heddle/sim.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const kind_names[HEDDLE_KINDS] = {"cpu", "cuda", "opencl"};

static const struct {
    unsigned bit;
    const char *name;
} features[] = {{HEDDLE_HAS_FP64, "fp64"},
                {HEDDLE_HAS_SUBGROUPS, "subgroups"},
                {HEDDLE_HAS_SPIRV, "spirv"},
                {HEDDLE_HAS_ATOMICS64, "atomics64"},
                {HEDDLE_ON_HOST_CORES, "on-host-cores"},
                {HEDDLE_SIMULATED, "simulated"}};
enum { FEATURES = sizeof features / sizeof *features };

static json_t *describe_worker(const heddle_worker_info *worker, int number)
{
    json_t *has = json_array();
    for (size_t i = 0; i < FEATURES; i++)
        if (worker->features & features[i].bit)
            json_array_append_new(has, json_string(features[i].name));
    const size_t *shape = worker->max_group_shape;
    return json_pack("{si so so ss si si si si so so si si sI sI s[III]}", "id", number, "name",
                     command_json_text(worker->name), "identity", command_json_text(worker->identity), "kind",
                     kind_names[worker->kind], "memory", worker->memory, "lanes", worker->lanes, "numa_node",
                     worker->numa_node, "core", worker->core, "features", has, "gflops",
                     command_json_number(worker->flops / 1e9), "compute_units", worker->compute_units,
                     "warp_width", worker->warp_width, "local_memory", (json_int_t)worker->local_memory,
                     "max_group_items", (json_int_t)worker->max_group_items, "max_group_shape",
                     (json_int_t)shape[0], (json_int_t)shape[1], (json_int_t)shape[2]);
}

static json_t *describe(const heddle_runtime *rt)
{
    json_t *workers = json_array(), *memories = json_array(), *skipped = json_array();
    for (int i = 0; i < heddle_worker_count(rt); i++)
        json_array_append_new(workers, describe_worker(heddle_worker_at(rt, i), i));
    for (int i = 0; i < heddle_memory_count(rt); i++) {
        const heddle_memory_info *memory = heddle_memory_at(rt, i);
        json_t *capacity =
            memory->capacity == SIZE_MAX ? json_null() : json_integer((json_int_t)memory->capacity);
        json_array_append_new(memories, json_pack("{si so so}", "id", i, "name",
                                                  command_json_text(memory->name), "capacity", capacity));
    }
    const char *name, *reason;
    for (int i = 0; (name = heddle_skipped_at(rt, i, &reason)); i++)
        json_array_append_new(skipped, json_pack("{so so}", "name", command_json_text(name), "reason",
                                                 command_json_text(reason)));
    return json_pack("{ss so so so so}", "version", HEDDLE_VERSION, "policy",
                     command_json_text(heddle_option_value(rt, "policy")), "workers", workers, "memories",
                     memories, "skipped", skipped);
}

static void print_size(size_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    printf("%.4g %s", amount, units[unit]);
}

static void print_worker(const heddle_worker_info *worker, int number)
{
    printf("  %3d  %-6s  %s: memory %d, NUMA node %d", number, kind_names[worker->kind], worker->name,
           worker->memory, worker->numa_node);
    if (worker->core >= 0)
        printf(", bound to CPU %d", worker->core);
    putchar('\n');
    if (worker->kind == HEDDLE_CPU)
        return;
    printf("%15s%d lanes, nominally %.0f GFLOP/s in FP64;", "", worker->lanes, worker->flops / 1e9);
    for (size_t i = 0; i < FEATURES; i++)
        if (worker->features & features[i].bit)
            printf(" %s", features[i].name);
    putchar('\n');
    if (!worker->max_group_items)
        return;
    const size_t *shape = worker->max_group_shape;
    printf("%15s%d compute units, warps of %d, groups of up to %zu items (%zu x %zu x %zu) with ", "",
           worker->compute_units, worker->warp_width, worker->max_group_items, shape[0], shape[1], shape[2]);
    print_size(worker->local_memory);
    puts(" of local memory");
}

static void print(const heddle_runtime *rt)
{
    printf("Heddle %s, policy %s\n\nWorkers\n", HEDDLE_VERSION, heddle_option_value(rt, "policy"));
    for (int i = 0; i < heddle_worker_count(rt); i++)
        print_worker(heddle_worker_at(rt, i), i);
    puts("\nMemories");
    for (int i = 0; i < heddle_memory_count(rt); i++) {
        const heddle_memory_info *memory = heddle_memory_at(rt, i);
        printf("  %3d  %s: ", i, memory->name);
        if (memory->capacity == SIZE_MAX)
            fputs("no limit", stdout);
        else
            print_size(memory->capacity);
        putchar('\n');
    }
    const char *name, *reason;
    for (int i = 0; (name = heddle_skipped_at(rt, i, &reason)); i++)
        printf("%s  %s: %s\n", i ? "" : "\nSkipped\n", name, reason);
}

static int run_info(const command_line *line)
{
    if (command_word(line, 0))
        return command_fail(EXIT_BAD_INPUT, "info takes only flags, not '%s'", command_word(line, 0));
    if (command_value(line, "trace"))
        command_warn("info runs no tasks, so it writes no trace");
    char *options;
    if (asprintf(&options, "%s trace='' digests=''", command_options(line)) < 0)
        return command_fail(EXIT_RUN_FAILED, "out of memory");
    heddle_runtime *rt;
    int status =
        heddle_start_with(&rt, &(heddle_setup)HEDDLE_SETUP(.options = "bodies=off", .overrides = options));
    free(options);
    if (status)
        return command_fail(EXIT_BAD_INPUT, "%s", heddle_error());
    int exit_status = EXIT_OK;
    const char *path = command_value(line, "save");
    status = path ? heddle_save_machine(rt, path) : 0;
    if (status)
        exit_status = command_fail_with(status);
    else if (command_wants_json(line))
        exit_status = command_print_json(describe(rt));
    else
        print(rt);
    status = heddle_stop(rt);
    return status && exit_status == EXIT_OK ? command_fail_with(status) : exit_status;
}

static const command_flag flags[] = {
    {"save", "FILE", "measure the links, and write a machine file for --simulate", 0}, {0}};

const command info_command = {.name = "info",
                              .usage = "[FLAG...]",
                              .summary = "List the workers and memories, and say why a device is skipped",
                              .flags = flags,
                              .takes_options = true,
                              .run = run_info};
