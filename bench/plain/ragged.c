/* A binary tree of temporaries, each of its own size, which are added into their parents and then freed. */
#include "plain.h"

#include "random.h"

enum { NODES = 4095, FIRST_LEAF = NODES / 2 };

/* About a square with an edge from 32 to 731. Each round has other sizes, so none finds its blocks ready. */
static size_t length_of(int node, int round)
{
    uint64_t bits = random_bits((uint64_t)round, (uint64_t)node), edge = 32 + bits % 700;
    return edge * edge + (bits >> 32) % 512;
}

static heddle_data submit_subtree(heddle_runtime *rt, int node, int round)
{
    heddle_data children[2], sum = heddle_vector(rt, NULL, length_of(node, round), sizeof(double));
    int count = node < FIRST_LEAF ? 2 : 0;
    for (int i = 0; i < count; i++)
        children[i] = submit_subtree(rt, 2 * node + 1 + i, round);
    HEDDLE_SUBMIT(rt, &set_to_one, heddle_write(sum));
    for (int i = 0; i < count; i++) {
        HEDDLE_SUBMIT(rt, &accumulate, heddle_update(sum), heddle_read(children[i]));
        heddle_unregister_async(rt, children[i]);
    }
    return sum;
}

typedef struct trees {
    heddle_runtime *rt;
    uint64_t most_held;
} trees;

static int with_heddle(void *state, int round)
{
    trees *self = state;
    heddle_data root = submit_subtree(self->rt, 0, round);
    int status = expect_first(self->rt, root, NODES);
    uint64_t held = 0;
    for (int memory = HEDDLE_HOST + 1; memory < heddle_memory_count(self->rt); memory++)
        held += heddle_count(self->rt, HEDDLE_BYTES_HELD, memory);
    self->most_held = held > self->most_held ? held : self->most_held;
    heddle_unregister_async(self->rt, root);
    return status ? status : heddle_wait_in_place(self->rt);
}

/* NULL if anything fails. */
static double *launch_subtree(cudaStream_t stream, int node, int round)
{
    double *children[2], *sum;
    size_t length = length_of(node, round);
    int count = node < FIRST_LEAF ? 2 : 0;
    for (int i = 0; i < count; i++)
        if (!(children[i] = launch_subtree(stream, 2 * node + 1 + i, round)))
            return NULL;
    if (cudaMallocAsync((void **)&sum, length * sizeof *sum, stream) ||
        launch_set_to_one(sum, length, stream))
        return NULL;
    for (int i = 0; i < count; i++)
        if (launch_accumulate(sum, length, children[i], length_of(2 * node + 1 + i, round), stream) ||
            cudaFreeAsync(children[i], stream))
            return NULL;
    return sum;
}

static int on_one_stream(void *stream, int round)
{
    double *root = launch_subtree(stream, 0, round);
    return !root || cudaFreeAsync(root, stream) || cudaStreamSynchronize(stream);
}

int run_ragged(heddle_runtime *rt, const request *asked, outcome *result)
{
    (void)asked;
    trees self = {rt, 0};
    int status = time_rounds(with_heddle, &self, 1e-3, result->figures);
    result->bytes_held = self.most_held;
    cudaStream_t stream;
    if (!status && !cudaStreamCreate(&stream)) {
        result->yardstick = time_yardstick(on_one_stream, stream, 1e-3);
        cudaStreamDestroy(stream);
    }
    return status;
}
