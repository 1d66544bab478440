/* Tensors, slices, and values whose size only their sender knows. */
#include "../support/entries.h"
#include "scenario.h"

#include <stdlib.h>

static int number_cpu(heddle_call *call)
{
    heddle_tensor tensor = heddle_tensor_of(call, 0);
    for (size_t i = 0; i < entries(&tensor); i++)
        *entry(&tensor, i) = (int64_t)i + 1;
    return 0;
}

/* Each rank pads its array differently. */
void tensors_travel(void)
{
    static const heddle_codelet number = HEDDLE_CODELET(.name = "number", .cpu = number_cpu);
    heddle_mpi *mpi = start("");
    heddle_runtime *rt = heddle_mpi_runtime(mpi);
    for (size_t side = 2; side < 20; side += 7) {
        ptrdiff_t pitch = (ptrdiff_t)side + rank, span = pitch * pitch * pitch;
        int64_t *home = calloc(3 * (size_t)span, sizeof *home);
        expect(home);
        heddle_tensor tensor = {.ptr = home + 2 * span,
                                .element_size = 8,
                                .dims = 4,
                                .extent = {side, 3, side, side},
                                .stride = {pitch, -span, 1, pitch * pitch}};
        heddle_data data = heddle_register_tensor(rt, HEDDLE_HOST, &tensor);
        expect_ok(heddle_mpi_own(mpi, data, 1, side));
        expect_ok(HEDDLE_MPI_SUBMIT(mpi, &number, heddle_write(data)));
        expect_ok(heddle_mpi_gather(mpi, &data, 1, HEDDLE_ALL));
        expect_ok(heddle_mpi_wait(mpi));
        for (size_t i = 0; i < entries(&tensor); i++)
            *entry(&tensor, i) -= (int64_t)i + 1;
        for (ptrdiff_t i = 0; i < 3 * span; i++)
            expect(home[i] == 0);
        expect_ok(heddle_unregister(rt, data));
        free(home);
    }
    expect_ok(heddle_mpi_stop(mpi));

    mpi = start("");
    heddle_tensor twisted = {
        .element_size = 8, .dims = 2, .extent = {2, 2}, .stride = {1 + !rank, 2 - !rank}};
    heddle_data data = heddle_register_tensor(heddle_mpi_runtime(mpi), HEDDLE_HOST, &twisted);
    expect_ok(heddle_mpi_own(mpi, data, 0, 1));
    HEDDLE_MPI_SUBMIT(mpi, &number, heddle_write(data));
    heddle_mpi_gather(mpi, &data, 1, 1);
    expect_error(heddle_mpi_wait(mpi), HEDDLE_BAD_ARGUMENT, "strides in another order");
    heddle_mpi_stop(mpi);
}

/* Its length is the first element of argument 1, and so is each of its elements. */
static int grow_array_cpu(heddle_call *call)
{
    int64_t length = *(int64_t *)heddle_view_of(call, 1).ptr;
    int status = heddle_resize(call, 0, (size_t[]){(size_t)length});
    for (int64_t i = 0; i < length && !status; i++)
        ((int64_t *)heddle_view_of(call, 0).ptr)[i] = length;
    return status;
}

static int sum_array_cpu(heddle_call *call)
{
    heddle_view from = heddle_view_of(call, 1);
    for (size_t i = 0; i < from.rows; i++)
        *(int64_t *)heddle_view_of(call, 0).ptr += ((int64_t *)from.ptr)[i];
    return 0;
}

/* The same as an object, whose image is its length and then as many zeros. */
static size_t run_size(const void *object)
{
    return 8 + 8 * (size_t) * (const int64_t *)object;
}

static void pack_run(const void *object, void *image)
{
    memset(image, 0, run_size(object));
    memcpy(image, object, 8);
}

static void unpack_run(void *object, const void *image)
{
    memcpy(object, image, 8);
}

static int grow_object_cpu(heddle_call *call)
{
    memcpy(heddle_view_of(call, 0).ptr, heddle_view_of(call, 1).ptr, 8);
    return 0;
}

static int sum_object_cpu(heddle_call *call)
{
    int64_t length = *(int64_t *)heddle_view_of(call, 1).ptr;
    *(int64_t *)heddle_view_of(call, 0).ptr += length * length;
    return 0;
}

/* No rank waits, and only the one that runs a task learns its length. */
static void pass_around(heddle_mpi *mpi, heddle_data data, heddle_body grow_cpu, heddle_body sum_cpu)
{
    static const int64_t lengths[] = {3, LARGE, 0, 2L * LARGE, 1, 1, SMALL};
    const heddle_codelet grow = HEDDLE_CODELET(.name = "grow", .cpu = grow_cpu);
    const heddle_codelet sum = HEDDLE_CODELET(.name = "sum", .cpu = sum_cpu);
    heddle_data totals[5];
    int64_t expected = 0;
    expect_ok(heddle_mpi_own(mpi, data, 0, 1U << 20));
    for (int r = 0; r < ranks; r++)
        totals[r] = filled(mpi, 1, r, 0);
    for (int i = 0; i < (int)(sizeof lengths / sizeof *lengths); i++) {
        heddle_data length = filled(mpi, 1, i % ranks, lengths[i]);
        expect_ok(HEDDLE_MPI_SUBMIT_ON(mpi, i % ranks, &grow, heddle_write(data), heddle_read(length)));
        for (int r = 0; r < ranks; r++)
            expect_ok(HEDDLE_MPI_SUBMIT(mpi, &sum, heddle_update(totals[r]), heddle_read(data)));
        expected += lengths[i] * lengths[i];
    }
    for (int r = 0; r < ranks; r++)
        expect(value_of(mpi, totals[r]) == expected);
    expect_ok(heddle_mpi_stop(mpi));
}

void sizes_travel(void)
{
    static const heddle_layout layout =
        HEDDLE_LAYOUT(.name = "run", .packed_size = run_size, .pack = pack_run, .unpack = unpack_run);
    const heddle_tensor estimate = {.element_size = 8, .dims = 1, .flags = HEDDLE_RESIZABLE, .extent = {10}};
    int64_t object = rank;
    heddle_mpi *mpi = start("");
    pass_around(mpi, heddle_register_tensor(heddle_mpi_runtime(mpi), HEDDLE_HOST, &estimate), grow_array_cpu,
                sum_array_cpu);
    mpi = start("");
    pass_around(mpi, heddle_object(heddle_mpi_runtime(mpi), &layout, &object), grow_object_cpu,
                sum_object_cpu);
}

/* Slices may have different owners. Where they overlap, a rank must not compute from its own old elements. */
void slices_have_owners(void)
{
    for (size_t overlap = 0; overlap < 2; overlap++) {
        int64_t home[8] = {0};
        heddle_mpi *mpi = start("");
        heddle_runtime *rt = heddle_mpi_runtime(mpi);
        heddle_data whole = heddle_vector(rt, home, 8, 8), halves[2];
        for (size_t i = 0; i < 2; i++) {
            halves[i] = heddle_slice(rt, whole, (size_t[]){i * (4 - overlap)}, (size_t[]){4 + overlap}, NULL);
            heddle_mpi_own(mpi, halves[i], (int)i, i);
        }
        HEDDLE_MPI_SUBMIT(mpi, &set, heddle_write(halves[0]), heddle_int(5));
        HEDDLE_MPI_SUBMIT(mpi, &increase, heddle_update(halves[1]), heddle_int(1));
        heddle_mpi_gather(mpi, halves, 2, HEDDLE_ALL);
        expect((heddle_mpi_wait(mpi) == 0) == !overlap);
        expect(overlap || (home[3] == 5 && home[4] == 1));
        heddle_mpi_stop(mpi);
    }
}
