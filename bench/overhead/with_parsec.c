/* PaRSEC through its interface for dynamic task discovery. Each cell is one tile of a tall matrix. */
#include "runtime.h"
#include "workers.h"

#include <parsec.h>
#include <parsec/data_dist/matrix/two_dim_rectangle_cyclic.h>
#include <parsec/interfaces/dtd/insert_function.h>

enum { CELL_DOUBLES = sizeof(cell) / sizeof(double) };

static parsec_taskpool_t *taskpool;
static parsec_dtd_tile_t *tiles[CELL_COUNT];
static int arena;

/* PaRSEC keeps a class of task for each body, with a fixed number of arguments. */
#define BODY(name)                                                          \
    static int name(parsec_execution_stream_t *stream, parsec_task_t *task) \
    {                                                                       \
        (void)stream, (void)task;                                           \
        work();                                                             \
        return PARSEC_HOOK_RETURN_DONE;                                     \
    }
BODY(with_none)
BODY(with_one)
BODY(with_two)
BODY(with_three)
BODY(with_four)

void runtime_run(int threads, int cell_count, void (*program)(void))
{
    static parsec_matrix_block_cyclic_t column;
    const int rows = CELL_DOUBLES * CELL_COUNT;
    parsec_context_t *context = parsec_init(threads, NULL, NULL);
    bench_require_workers("PaRSEC", parsec_context_query(context, PARSEC_CONTEXT_QUERY_CORES), threads);
    parsec_data_collection_t *collection = &column.super.super;
    taskpool = parsec_dtd_taskpool_new();
    parsec_dtd_attach_arena_datatype(
        context, parsec_matrix_adt_new_rect(parsec_datatype_double_t, CELL_DOUBLES, 1, CELL_DOUBLES), &arena);
    parsec_matrix_block_cyclic_init(&column, PARSEC_MATRIX_DOUBLE, PARSEC_MATRIX_TILE, 0, CELL_DOUBLES, 1,
                                    rows, 1, 0, 0, rows, 1, 1, 1, 1, 1, 0, 0);
    column.mat = cells;
    parsec_dtd_data_collection_init(collection);
    parsec_context_add_taskpool(context, taskpool);
    parsec_context_start(context);
    for (int i = 0; i < cell_count; i++)
        tiles[i] = PARSEC_DTD_TILE_OF_KEY(collection, collection->data_key(collection, i, 0));
    program();
    parsec_dtd_data_flush_all(taskpool, collection);
    parsec_taskpool_wait(taskpool);
    parsec_context_wait(context);
}

/* The list of arguments ends at the first size that says so, and the rest are ignored. */
void runtime_submit(int count, const int *uses)
{
    static parsec_dtd_funcptr_t *const bodies[] = {with_none, with_one, with_two, with_three, with_four};
#define USE(i, mode) \
    (i) < count ? PASSED_BY_REF : PARSEC_DTD_ARG_END, (i) < count ? tiles[uses[i]] : NULL, (mode) | arena
    parsec_dtd_insert_task(taskpool, bodies[count], 0, PARSEC_DEV_CPU, "work",
                           USE(0, PARSEC_INOUT | PARSEC_AFFINITY), USE(1, PARSEC_INPUT), USE(2, PARSEC_INPUT),
                           USE(3, PARSEC_INPUT), PARSEC_DTD_ARG_END);
}

void runtime_wait(void)
{
    parsec_taskpool_wait(taskpool);
}
