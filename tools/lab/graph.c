/* heddle graph: writes any graph with its costs, as DOT or as SAGA's JSON, for other tools to take. */
#include <heddle/lab.h>
#include <limits.h>
#include <strings.h>

#include "command.h"
#include "setup.h"

/* The file has the hidden tasks too, and an edge wherever data passes. */
static int print_counts(const heddle_graph *g, const char *path)
{
    heddle_graph_parts *parts;
    int status = heddle_graph_split(g, &parts);
    if (status)
        return command_fail_with(status);
    json_t *counts = json_pack("{so sI sI}", "file", command_json_text(path), "task_count",
                               (json_int_t)parts->task_count, "edge_count", (json_int_t)parts->edge_count);
    heddle_lab_free(parts);
    return command_print_json(counts);
}

static int write_graph(const command_line *line)
{
    int64_t seed = 1, processors = 0;
    if (!command_word(line, 0) || command_word(line, 1))
        return command_fail(EXIT_BAD_INPUT,
                            "graph takes one graph: a file, or a generator such as cholesky:tiles=8");
    if (!command_number(line, "seed", 0, INT64_MAX, &seed) ||
        !command_number(line, "processors", 1, INT_MAX, &processors))
        return EXIT_BAD_INPUT;
    const char *path = command_value(line, "output"), *format = command_value(line, "to");
    path = path && strcmp(path, "-") != 0 ? path : NULL;
    bool only_json = !path && command_wants_json(line);
    if (!format)
        format = !path ? (only_json ? "json" : "dot") : strrchr(path, '.') ? strrchr(path, '.') + 1 : "";
    bool as_dot = !strcasecmp(format, "dot") || !strcasecmp(format, "gv");
    if (!as_dot && strcasecmp(format, "json") != 0 && strcasecmp(format, "saga") != 0)
        return command_fail(EXIT_BAD_INPUT,
                            "say what to write: a file that ends in .dot or .json, or --to dot or saga");
    if (as_dot && only_json)
        return command_fail(EXIT_BAD_INPUT, "with --json, standard output is JSON; give -o FILE for the DOT");

    trace_names shown = {0};
    heddle_lab_setup setup = HEDDLE_LAB_SETUP(.seed = (uint64_t)seed, .warn = lab_warn_once, .user = &shown);
    heddle_graph *g;
    int status = heddle_graph_load(&g, command_word(line, 0), &setup);
    status = status ? status
                    : heddle_graph_write(g, path, as_dot ? HEDDLE_GRAPH_DOT : HEDDLE_GRAPH_SAGA,
                                         (int)processors, &setup);
    int exit_status = status                             ? command_fail_with(status)
                      : path && command_wants_json(line) ? print_counts(g, path)
                                                         : EXIT_OK;
    heddle_graph_free(g);
    trace_names_free(&shown);
    return exit_status;
}

const command graph_command = {
    .name = "graph",
    .usage = "GRAPH [-o FILE] [--to FORMAT]",
    .summary = "Write a graph from a file or a generator, with its costs, as DOT or SAGA's JSON",
    .flags =
        (const command_flag[]){
            {"output", "FILE", "write there, not to standard output", 'o'},
            {"to", "FORMAT", "dot or saga; by default what the output's name ends in", 0},
            {"processors", "N", "give a graph with no machine N equal processors; for SAGA by default 4", 0},
            {"seed", "N", "of generators; by default 1", 0},
            {0}},
    .run = write_graph};
