#include "flow.h"

typedef struct datum_state {
    uint32_t writer; /* its place plus 1, or 0 for the host */
    uint32_t reader; /* of the present value, likewise */
} datum_state;

typedef struct builder {
    graph_flow *flow;
    uint32_t *place; /* by task */
    size_t *latest;  /* by place: its latest edge to a successor, plus 1 */
    datum_state *data;
} builder;

static flow_edge *edge_between(builder *b, uint32_t from, uint32_t to)
{
    if (b->latest[from] <= b->flow->first[to]) {
        if (LIST_PUSH(b->flow->edges, (flow_edge){.from = from, .to = to}))
            return NULL;
        b->latest[from] = b->flow->edges.count;
    }
    return &b->flow->edges.at[b->latest[from] - 1];
}

static int add_task(builder *b, const graph *g, uint32_t place)
{
    const graph_task *task = &g->tasks.at[g->order[place]];
    b->place[g->order[place]] = place;
    for (uint32_t e = task->first_edge; e < task[1].first_edge; e++)
        if (!edge_between(b, b->place[g->edges.at[e].from], place))
            return HEDDLE_NO_MEMORY;
    for (const graph_use *use = g->uses.at + task->first_use; use < g->uses.at + task[1].first_use; use++) {
        datum_state *datum = &b->data[use->datum];
        uint64_t bytes = g->data.at[use->datum].bytes;
        if (!use->reads || datum->reader == place + 1)
            continue;
        flow_edge *edge =
            datum->writer ? edge_between(b, datum->writer - 1, place) : &b->flow->initial[place];
        if (!edge)
            return HEDDLE_NO_MEMORY;
        edge->bytes += bytes;
        edge->largest = bytes > edge->largest ? bytes : edge->largest;
        b->flow->shares |= datum->reader && bytes;
        datum->reader = place + 1;
    }
    for (const graph_use *use = g->uses.at + task->first_use; use < g->uses.at + task[1].first_use; use++)
        if (use->writes)
            b->data[use->datum] = (datum_state){.writer = place + 1};
    b->flow->first[place + 1] = b->flow->edges.count;
    return 0;
}

int flow_of(graph_flow *flow, const graph *g)
{
    *flow = (graph_flow){.first = calloc(g->order_count + 1, sizeof *flow->first),
                         .initial = calloc(g->order_count + 1, sizeof *flow->initial)};
    builder b = {flow, calloc(g->tasks.count, sizeof *b.place), calloc(g->order_count + 1, sizeof *b.latest),
                 calloc(g->data.count + 1, sizeof *b.data)};
    bool room = flow->first && flow->initial && b.place && b.latest && b.data &&
                hd_array_reserve(flow->edges, g->edges.count + 1);
    int status = room ? 0 : trace_no_memory();
    for (uint32_t place = 0; place < g->order_count && !status; place++)
        status = add_task(&b, g, place);
    free(b.place);
    free(b.latest);
    free(b.data);
    return status;
}

void flow_free(graph_flow *flow)
{
    free(flow->edges.at);
    free(flow->first);
    free(flow->initial);
}
