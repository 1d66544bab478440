#include "fixture.h"

#include <sys/resource.h>
#include <sys/wait.h>

bool start(void)
{
    const char *asked = getenv("TEST_DEVICE"), *device = asked ? asked : "";
    struct starpu_conf conf;
    setenv("HEDDLE_MODELS", "off", 1);
    starpu_conf_init(&conf);
    conf.ncpus = 2;
    conf.ncuda = strcmp(device, "cuda") ? 0 : 2;
    conf.nopencl = !strcmp(device, "opencl");
    ck_assert_int_eq(starpu_init(&conf), 0);
    if (!*device || starpu_worker_get_count() > 2)
        return true;
    starpu_shutdown();
    skip_without(device, "there is no such device");
    return false;
}

int some_device(void)
{
    return 0; /* devices come first */
}

void assert_dies(void (*misuse)(void), const char *part)
{
    char message[1024] = "";
    int ends[2], status;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        unsetenv("TEST_DEVICE");
        start();
        misuse();
        _exit(0);
    }
    close(ends[1]);
    FILE *errors = fdopen(ends[0], "r");
    message[fread(message, 1, sizeof message - 1, errors)] = '\0';
    fclose(errors);
    waitpid(child, &status, 0);
    assert_mentions(message, part);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

atomic_int live_tiles;

static size_t bytes_of(const tile *t)
{
    return (size_t)t->rows * t->cols * sizeof(int64_t);
}

static void register_tile(starpu_data_handle_t handle, int home, void *given)
{
    for (int node = 0; node < STARPU_MAXNODES; node++) {
        tile *local = starpu_data_get_interface_on_node(handle, (unsigned)node);
        *local = *(tile *)given;
        if (node != home)
            *local = (tile){local->id, 0, 0, local->rows, local->cols, local->rows};
    }
}

static starpu_ssize_t allocate_tile(void *interface, unsigned node)
{
    tile *t = interface;
    STARPU_ASSERT(!t->base);
    if (!(t->base = starpu_malloc_on_node(node, bytes_of(t))))
        return -ENOMEM;
    live_tiles++;
    return (starpu_ssize_t)bytes_of(t);
}

static void free_tile(void *interface, unsigned node)
{
    tile *t = interface;
    starpu_free_on_node(node, t->base, bytes_of(t));
    t->base = 0;
    live_tiles--;
}

static int copy_tile(void *from, unsigned from_node, void *to, unsigned to_node, void *async)
{
    const tile *a = from, *b = to;
    const size_t unit = sizeof(int64_t);
    return starpu_interface_copy2d(a->base, a->offset, from_node, b->base, b->offset, to_node, a->rows * unit,
                                   a->cols, a->ld * unit, b->ld * unit, async);
}

static size_t size_of_tile(starpu_data_handle_t handle)
{
    return bytes_of(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM));
}

static void *address_of_tile(void *interface, unsigned node)
{
    const tile *t = interface;
    (void)node;
    return (void *)(t->base + t->offset);
}

static tile dense_at(const tile *like, void *memory)
{
    return (tile){like->id, (uintptr_t)memory, 0, like->rows, like->cols, like->rows};
}

static int pack_tile(starpu_data_handle_t handle, unsigned node, void **image, starpu_ssize_t *bytes)
{
    tile *t = starpu_data_get_interface_on_node(handle, node);
    *bytes = (starpu_ssize_t)bytes_of(t);
    if (!image)
        return 0;
    tile packed = dense_at(t, *image = (void *)starpu_malloc_on_node_flags(node, bytes_of(t), 0));
    return copy_tile(t, node, &packed, node, NULL);
}

static int peek_tile(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes)
{
    tile *t = starpu_data_get_interface_on_node(handle, node), packed = dense_at(t, image);
    STARPU_ASSERT(bytes == bytes_of(t));
    return copy_tile(&packed, node, t, node, NULL);
}

void cut_tile(void *parent, void *child, struct starpu_data_filter *filter, unsigned index, unsigned parts)
{
    tile *part = child;
    size_t offset;
    *part = *(tile *)parent;
    uint32_t *length = filter->filter_arg ? &part->cols : &part->rows;
    starpu_filter_nparts_compute_chunk_size_and_offset(*length, parts, sizeof(int64_t), index,
                                                       filter->filter_arg ? part->ld : 1, length, &offset);
    part->offset += offset;
}

starpu_data_handle_t integers(bool is_own, int64_t *home, uint32_t rows, uint32_t cols, uint32_t ld)
{
    static const struct starpu_data_copy_methods methods = {.any_to_any = copy_tile};
    static struct starpu_data_interface_ops ops = {.register_data_handle = register_tile,
                                                   .allocate_data_on_node = allocate_tile,
                                                   .free_data_on_node = free_tile,
                                                   .copy_methods = &methods,
                                                   .to_pointer = address_of_tile,
                                                   .get_size = size_of_tile,
                                                   .interfaceid = STARPU_UNKNOWN_INTERFACE_ID,
                                                   .interface_size = sizeof(tile),
                                                   .pack_data = pack_tile,
                                                   .peek_data = peek_tile,
                                                   .name = "tile"};
    starpu_data_handle_t handle;
    int node = home ? STARPU_MAIN_RAM : -1;
    if (is_own)
        starpu_data_register(&handle, node,
                             &(tile){STARPU_UNKNOWN_INTERFACE_ID, (uintptr_t)home, 0, rows, cols, ld}, &ops);
    else
        starpu_matrix_data_register(&handle, node, (uintptr_t)home, ld, rows, cols, sizeof *home);
    return handle;
}

tile tile_of(const void *buffer)
{
    const struct starpu_matrix_interface *m = buffer;
    if (m->id != STARPU_MATRIX_INTERFACE_ID)
        return *(const tile *)buffer;
    return (tile){m->id, m->ptr ? m->ptr : m->dev_handle, m->ptr ? 0 : m->offset, m->nx, m->ny, m->ld};
}

/* The stand-in GPU has no kernels, so every worker computes on a copy on the host. */
static tile fetch(void *buffer, bool reads)
{
    tile there = tile_of(buffer), here = dense_at(&there, calloc(1, bytes_of(&there) + 1));
    if (reads)
        copy_tile(&there, starpu_worker_get_local_memory_node(), &here, STARPU_MAIN_RAM, NULL);
    return here;
}

static void store(tile here, void *buffer)
{
    tile there = tile_of(buffer);
    copy_tile(&here, STARPU_MAIN_RAM, &there, starpu_worker_get_local_memory_node(), NULL);
    free((void *)here.base);
}

#define EACH(element, t)                                                                              \
    for (uint64_t *element = (uint64_t *)(t).base; element < (uint64_t *)((t).base + bytes_of(&(t))); \
         element++)

static void compute(void **buffers, void *values, uint64_t factor)
{
    int k = 0;
    starpu_codelet_unpack_args(values, &k);
    uint64_t sum = (uint64_t)k;
    for (void **input = buffers + 1; *input; input++) {
        tile y = fetch(*input, true);
        EACH(element, y)
        sum += *element;
        free((void *)y.base);
    }
    tile x = fetch(buffers[0], factor);
    EACH(element, x)
    *element = factor * *element + sum;
    store(x, buffers[0]);
}

static void set_body(void **buffers, void *values)
{
    compute(buffers, values, 0);
}

static void mix_body(void **buffers, void *values)
{
    compute(buffers, values, 3);
}

static void add_body(void **buffers, void *values)
{
    compute(buffers, values, 1);
}

static void combine_body(void **buffers, void *values)
{
    tile x = fetch(buffers[0], true), y = fetch(buffers[1], true);
    const uint64_t *next = (uint64_t *)y.base;
    (void)values;
    EACH(element, x)
    *element += *next++;
    free((void *)y.base);
    store(x, buffers[0]);
}

#define EVERYWHERE(which, body)                                          \
    struct starpu_codelet which = {.cpu_funcs = {body},                  \
                                   .cuda_funcs = {body},                 \
                                   .opencl_funcs = {body},               \
                                   .nbuffers = STARPU_VARIABLE_NBUFFERS, \
                                   .name = #which}
EVERYWHERE(set, set_body);
EVERYWHERE(zero, set_body);
EVERYWHERE(mix, mix_body);
EVERYWHERE(add, add_body);
EVERYWHERE(combine, combine_body);

int64_t first_of(starpu_data_handle_t handle)
{
    starpu_data_acquire(handle, STARPU_R);
    tile t = tile_of(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM));
    int64_t value = *(int64_t *)(t.base + t.offset);
    starpu_data_release(handle);
    return value;
}

void count(void *counter)
{
    ++*(atomic_int *)counter;
}

void plan_halves(starpu_data_handle_t x, bool is_own, unsigned dim, starpu_data_handle_t *halves)
{
    struct starpu_data_filter filter = {is_own ? cut_tile
                                        : dim  ? starpu_matrix_filter_vertical_block
                                               : starpu_matrix_filter_block,
                                        2, .filter_arg = dim};
    starpu_data_partition_plan(x, &filter, halves);
}
