/* Graphs made from a description such as "layered:tasks=200:ccr=5". */
#include "graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* X(name, least, most, whole) */
#define PARAMETERS(X)                            \
    X(tasks, 1, 1e15, true)                      \
    X(shape, 1e-3, 1e3, false)                   \
    X(degree, 1, 1e6, true)                      \
    X(jump, 1, 1e6, true)                        \
    X(ccr, 0, 1e3, false)                        \
    X(beta, 0, 2, false)                         \
    X(processors, 0, GRAPH_MAX_PROCESSORS, true) \
    X(cost, 0, 1e5, false)                       \
    X(spread, 0, 1, false)                       \
    X(bytes, 0, 1e12, true)                      \
    X(width, 1, 1e15, true)                      \
    X(height, 1, 1e15, true)                     \
    X(steps, 1, 1e15, true)                      \
    X(tiles, 1, 1e15, true)                      \
    X(tile, 1, 1e6, true)                        \
    X(seed, 0, 0x1p53, true)

typedef struct recipe {
#define FIELD(name, least, most, whole) double name;
    PARAMETERS(FIELD)
    graph *g;
    uint64_t random;
    int status; /* the first failure; later steps do nothing */
} recipe;

static const struct parameter {
    const char *name;
    size_t offset;
    double least, most;
    bool whole;
} parameters[] = {
#define ROW(name, least, most, whole) {#name, offsetof(recipe, name), least, most, whole},
    PARAMETERS(ROW)};

/* In [0, 1): a 64-bit congruential generator, scrambled so that neighbouring seeds do not look alike. */
static double uniform(recipe *r)
{
    r->random = r->random * 6364136223846793005U + 1442695040888963407U;
    return (double)((r->random ^ r->random >> 29) * 0x2545f4914f6cdd1dU >> 11) * 0x1p-53;
}

static double around(recipe *r, double mean, double spread)
{
    return mean * (1 + spread * (2 * uniform(r) - 1));
}

static uint32_t below(recipe *r, double limit)
{
    return (uint32_t)(uniform(r) * limit);
}

enum { NAME_SIZE = 64 };

static uint32_t add_named(recipe *r, const char *name, const char *kind, double seconds, double flops)
{
    uint32_t task = 0;
    r->status = r->status ? r->status : graph_define_new(r->g, name, kind, seconds, flops, &task);
    return task;
}

/* Writes "kind(1,2,3)". With snprintf() this was a tenth of a whole simulation. */
static const char *name_at(char name[NAME_SIZE], const char *kind, int count, const uint32_t *numbers)
{
    char *start = name + NAME_SIZE - 2;
    memcpy(start, ")", 2);
    while (count--) {
        for (uint32_t left = numbers[count], digits = 0; left || !digits; left /= 10, digits++)
            *--start = (char)('0' + left % 10);
        *--start = count ? ',' : '(';
    }
    for (size_t length = strlen(kind); length;)
        *--start = kind[--length];
    return start;
}

/* A task of about the recipe's cost. */
static uint32_t add_task(recipe *r, const char *kind, int count, const uint32_t *numbers)
{
    char name[NAME_SIZE];
    return add_named(r, name_at(name, kind, count, numbers), kind, around(r, r->cost, r->spread), 0);
}

/* Layered graphs, after Topcuoglu, Hariri and Wu, with the `jump` of Arabnejad and Barbosa */

static void add_layered_task(recipe *r, uint32_t number)
{
    double mean = around(r, r->cost, 1), costs[GRAPH_MAX_PROCESSORS];
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "t%u", number + 1);
    uint32_t task = add_named(r, name, NULL, r->g->processors ? 0 : mean, 0);
    for (int p = 0; p < r->g->processors; p++)
        costs[p] = around(r, mean, r->beta / 2);
    if (r->g->processors && !r->status)
        r->status = graph_set_costs(r->g, task, costs);
}

static void add_layered_edge(recipe *r, uint32_t from, uint32_t to)
{
    r->status = r->status ? r->status : graph_add_delay(r->g, from, to, around(r, r->ccr * r->cost, 1));
}

static void make_layered(recipe *r)
{
    if ((r->status = graph_admit(r->tasks, r->tasks * r->degree)) ||
        (r->status = graph_admit_costs(r->tasks, r->processors)))
        return;
    r->g->processors = (int)r->processors;
    uint32_t count = (uint32_t)r->tasks, levels = 0, *starts = calloc(count + (size_t)1, sizeof *starts);
    if (!starts) {
        r->status = trace_no_memory();
        return;
    }
    double mean_width = fmax(r->shape * sqrt(r->tasks), 1);
    for (uint32_t task = 0; task < count; starts[++levels] = task) {
        uint32_t width = 1 + below(r, 2 * mean_width - 1);
        for (; width-- > 0 && task < count; task++)
            add_layered_task(r, task);
    }
    /* Each task gets a parent in the level above, and then more, for a mean degree of `degree`. */
    for (uint32_t level = 1; level < levels; level++) {
        uint32_t reach = starts[level > r->jump ? level - (uint32_t)r->jump : 0];
        for (uint32_t task = starts[level]; task < starts[level + 1] && !r->status; task++) {
            add_layered_edge(r, starts[level - 1] + below(r, starts[level] - starts[level - 1]), task);
            for (uint32_t more = below(r, 2 * r->degree - 1); more > 0; more--)
                add_layered_edge(r, reach + below(r, starts[level] - reach), task);
        }
    }
    free(starts);
}

/* Fork-join and stencil. Each task writes one file, which all its successors read. */

static uint32_t add_producer(recipe *r, uint32_t task)
{
    r->status = r->status ? r->status : graph_add_file_use(r->g, task, task, r->bytes, true);
    return task;
}

static void consume(recipe *r, uint32_t from, uint32_t to)
{
    r->status = r->status ? r->status : graph_add_edge(r->g, from, to, 0);
    r->status = r->status ? r->status : graph_add_file_use(r->g, to, from, r->bytes, false);
}

static void make_forkjoin(recipe *r)
{
    r->status = graph_admit((r->width + 1) * r->steps + 1, 2 * r->width * r->steps);
    uint32_t fork = add_producer(r, add_named(r, "fork", "join", around(r, r->cost, r->spread), 0));
    for (uint32_t step = 0; step < r->steps && !r->status; step++) {
        for (uint32_t i = 0; i < r->width; i++)
            consume(r, fork, add_producer(r, add_task(r, "work", 2, (uint32_t[]){step, i})));
        uint32_t join = add_producer(r, add_task(r, "join", 1, &step));
        for (uint32_t branch = fork + 1; branch < join; branch++)
            consume(r, branch, join);
        fork = join;
    }
}

static void make_stencil(recipe *r)
{
    double count = r->width * r->height * r->steps;
    if ((r->status = graph_admit(count, 5 * count)))
        return;
    uint32_t width = (uint32_t)r->width, height = (uint32_t)r->height, plane = width * height;
    for (uint32_t task = 0; width && plane && task < count && !r->status; task++) {
        uint32_t x = task % width, y = task % plane / width, step = task / plane;
        add_producer(r, add_task(r, "cell", 3, (uint32_t[]){step, x, y}));
        const bool exists[] = {true, x > 0, x + 1 < width, y > 0, y + 1 < height};
        const uint32_t neighbour[] = {task, task - 1, task + 1, task - width, task + width};
        for (int i = 0; step > 0 && i < 5; i++)
            if (exists[i])
                consume(r, neighbour[i] - plane, task);
    }
}

/* Right-looking factorisations of a matrix in tiles, which tasks update in place */

typedef struct tiled {
    recipe *recipe;
    uint32_t side, task;
    uint32_t *writers; /* of each tile: the latest, plus 1 */
    double cube;       /* of a tile's order */
} tiled;

static bool open_tiles(tiled *m, recipe *r, double tasks)
{
    if ((r->status = graph_admit(tasks, 3 * tasks)))
        return false;
    *m = (tiled){.recipe = r, .side = (uint32_t)r->tiles, .cube = r->tile * r->tile * r->tile};
    r->g->tile = r->tile;
    m->writers = calloc((size_t)m->side * m->side, sizeof *m->writers);
    r->status = m->writers ? 0 : trace_no_memory();
    for (uint32_t i = 0, datum; i < m->side * m->side && !r->status; i++)
        r->status = graph_add_datum(r->g, (uint64_t)(r->tile * r->tile) * sizeof(double), true, &datum);
    return true;
}

/* A tile is read only after its last update, so the only edges are from writers. */
static void use_tile(tiled *m, uint32_t i, uint32_t j, bool writes)
{
    recipe *r = m->recipe;
    uint32_t tile = i + j * m->side;
    r->status = r->status ? r->status : graph_add_use(r->g, (graph_use){m->task, tile, true, writes});
    if (!r->status && m->writers[tile] &&
        !(r->status = graph_add_edge(r->g, m->writers[tile] - 1, m->task, 0)))
        r->g->edges.at[r->g->edges.count - 1].implied = true;
    if (!r->status && writes)
        m->writers[tile] = m->task + 1;
}

static void update_tile(tiled *m, const char *kind, double cubes, uint32_t i, uint32_t j, uint32_t k)
{
    char name[NAME_SIZE];
    m->task = add_named(m->recipe, name_at(name, kind, 3, (uint32_t[]){i, j, k}), kind, 0, cubes * m->cube);
    use_tile(m, i, j, true);
}

static void make_cholesky(recipe *r)
{
    tiled m;
    if (!open_tiles(&m, r, r->tiles * (r->tiles + 1) * (r->tiles + 2) / 6))
        return;
    for (uint32_t k = 0; k < m.side && !r->status; k++) {
        update_tile(&m, "potrf", 1.0 / 3, k, k, k);
        for (uint32_t i = k + 1; i < m.side; i++) {
            update_tile(&m, "trsm", 1, i, k, k);
            use_tile(&m, k, k, false);
        }
        for (uint32_t j = k + 1; j < m.side; j++)
            for (uint32_t i = j; i < m.side; i++) {
                update_tile(&m, i == j ? "syrk" : "gemm", i == j ? 1 : 2, i, j, k);
                use_tile(&m, i, k, false);
                if (i != j)
                    use_tile(&m, j, k, false);
            }
    }
    free(m.writers);
}

static void make_lu(recipe *r)
{
    tiled m;
    if (!open_tiles(&m, r, r->tiles * (r->tiles + 1) * (2 * r->tiles + 1) / 6))
        return;
    for (uint32_t k = 0; k < m.side && !r->status; k++) {
        update_tile(&m, "getrf", 2.0 / 3, k, k, k);
        for (uint32_t i = k + 1; i < m.side; i++) {
            update_tile(&m, "trsm", 1, i, k, k);
            use_tile(&m, k, k, false);
            update_tile(&m, "trsm", 1, k, i, k);
            use_tile(&m, k, k, false);
        }
        for (uint32_t j = k + 1; j < m.side; j++)
            for (uint32_t i = k + 1; i < m.side; i++) {
                update_tile(&m, "gemm", 2, i, j, k);
                use_tile(&m, i, k, false);
                use_tile(&m, k, j, false);
            }
    }
    free(m.writers);
}

/* Descriptions */

static const struct generator {
    const char *name;
    void (*make)(recipe *r);
    const char *defaults; /* they also say which parameters it has */
} generators[] = {
    {"layered", make_layered,
     ":tasks=100:shape=1:degree=3:jump=1:ccr=1:beta=0.5:processors=4:cost=50:seed=1"},
    {"forkjoin", make_forkjoin, ":width=16:steps=4:cost=1:spread=0.5:bytes=1048576:seed=1"},
    {"stencil", make_stencil, ":width=16:height=1:steps=16:cost=1:spread=0.5:bytes=1048576:seed=1"},
    {"cholesky", make_cholesky, ":tiles=8:tile=1024"},
    {"lu", make_lu, ":tiles=8:tile=1024"},
};

static bool begins_with(const char *text, const char *word, const char *enders)
{
    return strcspn(text, enders) == strlen(word) && strncasecmp(text, word, strlen(word)) == 0;
}

static const struct generator *generator_of(const char *source)
{
    for (size_t i = 0; i < sizeof generators / sizeof *generators; i++)
        if (begins_with(source, generators[i].name, ":"))
            return &generators[i];
    return NULL;
}

bool graph_is_generator(const char *source)
{
    return generator_of(source) != NULL;
}

static const struct parameter *parameter_of(const struct generator *generator, const char *setting)
{
    for (size_t i = 0; i < sizeof parameters / sizeof *parameters; i++) {
        char key[24];
        snprintf(key, sizeof key, ":%s=", parameters[i].name);
        if (begins_with(setting, parameters[i].name, "=:,") && strstr(generator->defaults, key))
            return &parameters[i];
    }
    return NULL;
}

static int apply(recipe *r, const struct generator *generator, const char *text)
{
    for (char *end; *(text += strspn(text, ":,")); text = end) {
        const struct parameter *p = parameter_of(generator, text);
        if (!p)
            return GRAPH_ERROR("unknown parameter '%.*s'; the defaults are %s%s", (int)strcspn(text, "=:,"),
                               text, generator->name, generator->defaults);
        text += strlen(p->name);
        double value = strtod(text + (*text == '='), &end);
        if (*text != '=' || end == text + 1 || !strchr(":,", *end) ||
            !(value >= p->least && value <= p->most) || (p->whole && value != floor(value)))
            return GRAPH_ERROR("%s needs a %snumber from %g to %g", p->name, p->whole ? "whole " : "",
                               p->least, p->most);
        memcpy((char *)r + p->offset, &value, sizeof value);
    }
    return 0;
}

int graph_generate(graph *g, const char *source, uint64_t seed)
{
    const struct generator *generator = generator_of(source);
    recipe r = {.g = g};
    apply(&r, generator, generator->defaults);
    bool random = r.seed > 0;
    r.seed = -1;
    int status = apply(&r, generator, source + strlen(generator->name));
    if (status)
        return status;
    g->seeded = random && r.seed < 0;
    r.random = r.seed < 0 ? seed : (uint64_t)r.seed;
    generator->make(&r);
    return r.status;
}
