/* Measures each runtime whose program is built beside this one, on the same cores, one after another. */
#include "results.h"

#include <getopt.h>
#include <hwloc.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: overhead [--cores N] [--quick] [--only RUNTIME,...] [--measure WHAT,...] [--plot FILE.svg]\n"
    "  --cores    how many cores to run on; by default all\n"
    "  --quick    only the cost of empty tasks, with three runs of a slow runtime in place of five\n"
    "  --only     of heddle, heddle-labels, heddle-devices, heddle-plugin, starpu, taskflow, parsec,\n"
    "             gcc-openmp, llvm-openmp, starpu-insert, heddle-starpu, heddle-starpu-insert\n"
    "  --measure  of empty, metg, start, scale; by default all\n"
    "  --plot     follow efficiency past the METG, up to 90%, and draw it\n";

typedef struct runtime {
    const char *name, *program;
    const char *plugin;
    const char *left_out; /* a measurement that does not suit it */
} runtime;

/* Taskflow has no window, and would hold gigabytes for ten million tasks. OpenMP keeps its threads between
 * regions, and PaRSEC is started only once. */
static const runtime runtimes[] = {
    {"heddle", "overhead-heddle", NULL, ""},
    {"heddle-labels", "overhead-heddle-labels", NULL, "metg,start,scale"},
    {"heddle-devices", "overhead-heddle-devices", NULL, "metg,start,scale"},
    {"heddle-plugin", "overhead-heddle", "serial-policy.so", ""},
    {"starpu", "overhead-starpu", NULL, ""},
    {"starpu-insert", "overhead-starpu-insert", NULL, "metg,start,scale"},
    {"heddle-starpu", "overhead-heddle-starpu", NULL, "metg,start,scale"},
    {"heddle-starpu-insert", "overhead-heddle-starpu-insert", NULL, "metg,start,scale"},
    {"taskflow", "overhead-taskflow", NULL, "scale"},
    {"parsec", "overhead-parsec", NULL, "start,scale"},
    {"gcc-openmp", "overhead-gcc-openmp", NULL, "start,scale"},
    {"llvm-openmp", "overhead-llvm-openmp", NULL, "start,scale"}};
enum { RUNTIME_COUNT = sizeof runtimes / sizeof *runtimes };

typedef struct request {
    int cores;
    bool quick;
    const char *only, *measures, *plot, *folder;
} request;

static bool is_listed(const char *list, const char *name)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    }
    return false;
}

static bool all_listed(const char *names, const char *valid)
{
    for (size_t length; *names; names += length + (names[length] == ',')) {
        char name[32];
        length = strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        if (!is_listed(valid, name))
            return false;
    }
    return true;
}

/* Binds this process to `wanted` CPUs, or to one for each core if that is 0, and returns how many it got.
 * A core's second hardware thread is taken only when the cores have run out. */
static int bind_to_cores(int wanted)
{
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine))
        return 0;
    hwloc_topology_set_flags(machine,
                             HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "opencl");
    hwloc_bitmap_t chosen = hwloc_bitmap_alloc();
    int count = 0;
    if (chosen && hwloc_topology_load(machine) == 0) {
        int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
        int cores = (int)hwloc_get_nbobjs_by_depth(machine, depth);
        int cpus = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PU);
        for (int i = 0; i < cores * cpus && count < (wanted ? wanted : cores); i++) {
            hwloc_obj_t core = hwloc_get_obj_by_depth(machine, depth, i % cores);
            hwloc_obj_t cpu =
                hwloc_get_obj_inside_cpuset_by_type(machine, core->cpuset, HWLOC_OBJ_PU, i / cores);
            count += cpu && hwloc_bitmap_set(chosen, cpu->os_index) == 0;
        }
        if (hwloc_set_cpubind(machine, chosen, HWLOC_CPUBIND_PROCESS))
            count = 0;
    }
    hwloc_bitmap_free(chosen);
    hwloc_topology_destroy(machine);
    return count;
}

static _Noreturn void become(const request *asked, const runtime *which, const char *program,
                             const char *what)
{
    char cores[16], plugin[PATH_MAX];
    snprintf(cores, sizeof cores, "%d", asked->cores);
    if (which->plugin) {
        snprintf(plugin, sizeof plugin, "%s/%s", asked->folder, which->plugin);
        setenv("HEDDLE_POLICY", plugin, 1);
    }
    execl(program, program, cores, what, (char *)NULL);
    perror(program);
    _exit(EXIT_FAILURE);
}

static void read_figures(FILE *output, results *into)
{
    char line[128];
    while (fgets(line, sizeof line, output) && into->count < MAX_FIGURES) {
        figure *next = &into->figures[into->count++];
        char *rest = line + strcspn(line, " ");
        snprintf(next->name, sizeof next->name, "%.*s", (int)(rest - line), line);
        next->value = strtod(rest, &rest);
        next->efficiency = strtod(rest, NULL);
    }
}

/* Each measurement has a process of its own, so that none inherits another's memory or threads. */
static bool measure(const request *asked, const runtime *which, const char *program, const char *what,
                    results *into)
{
    FILE *output = tmpfile();
    if (!output)
        return false;
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(output), STDOUT_FILENO);
        become(asked, which, program, what);
    }
    int status = 0;
    bool succeeded = child > 0 && waitpid(child, &status, 0) == child && status == 0;
    rewind(output);
    read_figures(output, into);
    fclose(output);
    return succeeded;
}

static bool measure_all(const request *asked, const runtime *which, const char *program, results *into)
{
    const char *const names[] = {"empty", "metg", "start", "scale"};
    const char *const forms[] = {asked->quick ? "quick" : "empty", asked->plot ? "curves" : "metg", "start",
                                 "scale"};
    bool succeeded = true;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        bool plotted = asked->plot && strcmp(names[i], "metg") == 0;
        if (!(plotted || is_listed(asked->measures, names[i])) || is_listed(which->left_out, names[i]))
            continue;
        if (!measure(asked, which, program, forms[i], into)) {
            fprintf(stderr, "overhead: measuring '%s' of %s failed\n", names[i], which->name);
            succeeded = false;
        }
    }
    return succeeded;
}

static bool parse(int argc, char **argv, request *asked)
{
    static const char every_runtime[] = "heddle,heddle-labels,heddle-devices,heddle-plugin,starpu,"
                                        "starpu-insert,heddle-starpu,heddle-starpu-insert,"
                                        "taskflow,parsec,gcc-openmp,llvm-openmp";
    static const char every_measure[] = "empty,metg,start,scale";
    static const struct option flags[] = {
        {"cores", required_argument, NULL, 'c'}, {"quick", no_argument, NULL, 'q'},
        {"only", required_argument, NULL, 'o'},  {"measure", required_argument, NULL, 'm'},
        {"plot", required_argument, NULL, 'p'},  {NULL, 0, NULL, 0}};
    *asked = (request){0};
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        char *end;
        long cores;
        switch (flag) {
        case 'c':
            cores = strtol(optarg, &end, 10);
            if (*end || cores < 1 || cores > INT_MAX)
                return false;
            asked->cores = (int)cores;
            break;
        case 'q':
            asked->quick = true;
            break;
        case 'o':
            asked->only = optarg;
            break;
        case 'm':
            asked->measures = optarg;
            break;
        case 'p':
            asked->plot = optarg;
            break;
        default:
            return false;
        }
    }
    if (!asked->only)
        asked->only = every_runtime;
    if (!asked->measures)
        asked->measures = asked->quick ? "empty" : every_measure;
    return optind == argc && all_listed(asked->only, every_runtime) &&
           all_listed(asked->measures, every_measure);
}

int main(int argc, char **argv)
{
    request asked;
    if (!parse(argc, argv, &asked)) {
        fputs(usage, stderr);
        return 2;
    }
    char self[PATH_MAX];
    asked.folder = realpath("/proc/self/exe", self) ? dirname(self) : ".";
    int bound = bind_to_cores(asked.cores);
    if (bound == 0 || bound < asked.cores) {
        fprintf(stderr, "overhead: only %d cores can be used\n", bound);
        return 2;
    }
    asked.cores = bound;

    static results all[RUNTIME_COUNT];
    size_t count = 0;
    bool succeeded = true;
    for (const runtime *which = runtimes; which < runtimes + RUNTIME_COUNT; which++) {
        char program[PATH_MAX + 32];
        snprintf(program, sizeof program, "%s/%s", asked.folder, which->program);
        if (!is_listed(asked.only, which->name))
            continue;
        if (access(program, X_OK) != 0) {
            fprintf(stderr, "overhead: %s is not built\n", which->name);
            continue;
        }
        all[count].runtime = which->name;
        succeeded &= measure_all(&asked, which, program, &all[count++]);
    }
    if (count == 0)
        return 1;

    printf("On %d cores; lower is better, and ratios are to %s.\n", asked.cores, all[0].runtime);
    print_table(all, count);
    if (asked.plot && !write_plot(asked.plot, all, count, asked.cores)) {
        perror(asked.plot);
        return 1;
    }
    return succeeded ? 0 : 1;
}
