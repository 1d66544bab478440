/* Builds a graph in memory, and holds three policies' schedules against its lower bound. */
#include <heddle/lab.h>
#include <stdio.h>

static int compare(const heddle_graph *graph)
{
    static const char *const policies[] = {"eager", "dmda", "heft"};
    for (int i = 0; i < 3; i++) {
        heddle_lab_setup setup = HEDDLE_LAB_SETUP(.machine = "cpu=2,gpu=1", .policy = policies[i]);
        heddle_result *result;
        int status = heddle_simulate(graph, &setup, &result);
        if (status)
            return status;
        printf("%-6s %.3f s, at least %.3f; %.1f J; %s ran on worker %d\n", policies[i], result->makespan,
               result->lower_bound, result->joules, result->schedule[1].task, result->schedule[1].worker);
        heddle_lab_free(result);
    }
    return 0;
}

int main(void)
{
    const heddle_graph_task tasks[] = {{.name = "read", .seconds = 0.1},
                                       {.name = "left", .flops = 4e11},
                                       {.name = "right", .flops = 1e9},
                                       {.name = "join", .seconds = 0.1}};
    const heddle_graph_edge edges[] = {{.from = 0, .to = 1, .bytes = 1 << 30},
                                       {.from = 0, .to = 2, .bytes = 1 << 30},
                                       {.from = 1, .to = 3},
                                       {.from = 2, .to = 3}};
    heddle_graph_parts parts =
        HEDDLE_GRAPH_PARTS(.tasks = tasks, .task_count = 4, .edges = edges, .edge_count = 4);
    heddle_graph *graph;
    int status = heddle_graph_build(&graph, &parts, NULL);
    status = status ? status : compare(graph);
    if (status)
        fprintf(stderr, "%s\n", heddle_error());
    heddle_graph_free(graph);
    return status != 0;
}
