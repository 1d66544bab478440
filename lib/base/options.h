/* The one table of options, and their parsed values. */
#ifndef HD_OPTIONS_H
#define HD_OPTIONS_H

#include <heddle.h>

enum { HD_AUTO = -1 }; /* a count that was left to Heddle */

/* X(field, name, parser, default, help) */
#define HD_OPTIONS(X)                                                                                        \
    X(policy, "policy", text, "auto", "a policy's name or a plug-in's path, then :option=value for each")    \
    X(cpus, "cpus", count, "auto", "CPU workers; auto is one a core, less one for each device")              \
    X(reserve, "reserve", number, "0", "cores that cpus=auto leaves to the program as well")                 \
    X(cuda, "cuda", count, "auto", "CUDA devices; auto is all")                                              \
    X(opencl, "opencl", count, "auto", "OpenCL devices; auto is all that are not the CPU or a CUDA card")    \
    X(devices, "devices", text, "", "use only devices with this in their name")                              \
    X(require, "require", features, "",                                                                      \
      "use only devices with these, joined by +: fp64, subgroups, spirv, atomics64")                         \
    X(lanes, "lanes", positive, "8", "compute streams or queues on each device")                             \
    X(device_memory, "device-memory", size, "all", "the most memory to use on each device, such as 8MiB")    \
    X(host_memory, "host-memory", size, "all",                                                               \
      "the most host memory for data with no home; the rest spills")                                         \
    X(spill, "spill", text, "/var/tmp", "the directory that data spills to")                                 \
    X(window, "window", count, "auto", "tasks in flight before a submission blocks; 0 is no limit")          \
    X(stack, "stack", size, "8MiB", "the stack that each body has at least, or the process's limit if more") \
    X(bind, "bind", flag, "on", "bind workers to cores when they fill the process's share")                  \
    X(batch, "batch", flag, "on", "merge like tasks into calls of their batch body")                         \
    X(check, "check", flag, "off", "name a task or program that changes data which it may not")              \
    X(reproducible, "reproducible", flag, "off", "reduce and commute in an order that never changes")        \
    X(stall, "stall", real, "2", "seconds without progress before a stall is reported")                      \
    X(seed, "seed", number, "1", "the seed of random policies and of simulations")                           \
    X(models, "models", flag, "on", "load and save the durations that Heddle learns")                        \
    X(cache, "cache", text, "",                                                                              \
      "the directory for models and kernels; by default heddle in the user's cache")                         \
    X(trace, "trace", text, "", "record a trace in this file")                                               \
    X(simulate, "simulate", text, "",                                                                        \
      "run on a simulated machine: a file, a preset, or counts such as cpu=8,gpu=2")                         \
    X(bodies, "bodies", flag, "off", "in a simulation, run the CPU bodies in a seeded order")                \
    X(digests, "digests", text, "", "with bodies, write a digest of each task's data to this file")          \
    X(noise, "noise", real, "0", "in a simulation, the relative spread of durations")                        \
    X(estimates, "estimates", error, "0",                                                                    \
      "the relative error to put in the durations that policies get, or none")                               \
    X(powercap, "powercap", text, "/sys/class/powercap", "the directory of the processors' energy counters") \
    X(env, "env", flag, "on", "let HEDDLE_ variables in the environment set options")

typedef const char *hd_option_text;
typedef int hd_option_count, hd_option_positive;
typedef unsigned hd_option_features;
typedef size_t hd_option_size; /* SIZE_MAX for "all" */
typedef bool hd_option_flag;
typedef double hd_option_real;
typedef double hd_option_error; /* INFINITY for "none" */
typedef uint64_t hd_option_number;

#define HD_OPTION_INDEX(field, name, parser, fallback, help) HD_OPTION_##field,
enum { HD_OPTIONS(HD_OPTION_INDEX) HD_OPTION_COUNT };

typedef struct hd_options {
#define HD_OPTION_FIELD(field, name, parser, fallback, help) hd_option_##parser field;
    HD_OPTIONS(HD_OPTION_FIELD)
    char *given[HD_OPTION_COUNT]; /* NULL where the default holds */
    void (*warn)(const char *message, void *user);
    void *user;
} hd_options;

/* Applies the defaults, the program's string, the environment and the overrides, in that order. Call
 * hd_options_free() whatever it returns. */
int hd_options_parse(hd_options *options, const heddle_setup *setup);
void hd_options_free(hd_options *options);
const char *hd_options_value(const hd_options *options, const char *name);

/* Parses "8MiB", "1.5 GB", "4096" and the like. */
bool hd_parse_size(const char *text, size_t *bytes);

/* Writes the path of `leaf` in the cache directory, creating the directories down to and including it if
 * `create` is set. False if there is no such place. */
bool hd_cache_path(const hd_options *options, const char *leaf, bool create, char *path, size_t room);

/* Tells the user of something that is not an error. */
void hd_warn(const hd_options *options, const char *format, ...) HEDDLE_PRINTF(2, 3);

#endif
