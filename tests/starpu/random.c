/* Seeded programs on families of data, against the same steps made one by one on plain arrays. */
#include "fixture.h"

#include "base/random.h"

enum { FAMILIES = 4, ROWS = 7, COLS = 6, LD = 9, MOST_PARTS = 16, STEPS = 150 };

typedef struct part {
    starpu_data_handle_t handle;
    uint32_t first[2], extent[2];
} part;

typedef struct family {
    bool is_own;
    int64_t home[LD * COLS];
    uint64_t expected[LD * COLS];
    part parts[MOST_PARTS]; /* the first is the root */
    int count;
} family;

static family families[FAMILIES];
static uint64_t state;
static starpu_tag_t next_tag, first_closed;

static unsigned below(unsigned limit)
{
    return (unsigned)(hd_random(&state) % limit);
}

#define EACH(place, p)                                                                                     \
    for (uint32_t n_ = 0, place;                                                                           \
         n_ < (p)->extent[0] * (p)->extent[1] &&                                                           \
         (place = (p)->first[0] + n_ % (p)->extent[0] + LD * ((p)->first[1] + n_ / (p)->extent[0]), true); \
         n_++)

static void plan(family *f, int parent, unsigned dim, unsigned parts)
{
    starpu_data_handle_t children[3];
    struct starpu_data_filter filter = {f->is_own ? cut_tile
                                        : dim     ? starpu_matrix_filter_vertical_block
                                                  : starpu_matrix_filter_block,
                                        parts, .filter_arg = dim};
    part whole = f->parts[parent];
    starpu_data_partition_plan(whole.handle, &filter, children);
    for (unsigned i = 0, first = whole.first[dim]; i < parts; i++) {
        part *added = &f->parts[f->count++];
        *added = whole;
        added->handle = children[i];
        added->first[dim] = first;
        first += added->extent[dim] = whole.extent[dim] / parts + (i < whole.extent[dim] % parts);
    }
}

static void fill(family *f, int k)
{
    INSERT(&set, STARPU_W, f->parts[0].handle, VALUE(int, k));
    EACH(place, f->parts)
    f->expected[place] = (uint64_t)k;
}

static void open_family(family *f, int number)
{
    *f = (family){.is_own = number & 1, .count = 1};
    f->parts[0] =
        (part){integers(f->is_own, number & 2 ? f->home : NULL, ROWS, COLS, LD), {0, 0}, {ROWS, COLS}};
    starpu_data_set_reduction_methods(f->parts[0].handle, &combine, &zero);
    fill(f, number);
    plan(f, 0, 0, 3);
    plan(f, 0, 1, 2);
    plan(f, 1, 1, 3);
}

static void open_gates(void)
{
    for (; first_closed < next_tag; first_closed += 2)
        starpu_tag_notify_from_apps(first_closed);
}

static void check(const family *f, const part *p)
{
    open_gates();
    starpu_data_acquire(p->handle, STARPU_R);
    tile t = tile_of(starpu_data_get_interface_on_node(p->handle, STARPU_MAIN_RAM));
    bool is_right = true;
    EACH(place, p)
    is_right &=
        ((uint64_t *)(t.base + t.offset))[place % LD - p->first[0] + t.ld * (place / LD - p->first[1])] ==
        f->expected[place];
    starpu_data_release(p->handle);
    ck_assert(is_right);
}

/* The two inputs are often of different plans. */
static void submit_task(family *f, const part *x, const family *g)
{
    const part *y = &g->parts[below((unsigned)g->count)], *z = &g->parts[below((unsigned)g->count)];
    static const int modes[] = {STARPU_W, STARPU_RW, STARPU_RW, STARPU_RW | STARPU_COMMUTE, STARPU_REDUX};
    int mode = modes[below(5)], k = (int)below(100);
    uint64_t sum = (uint64_t)k, factor = mode == STARPU_W ? 0 : mode == STARPU_RW ? 3 : 1;
    EACH(place, y)
    sum += g->expected[place];
    EACH(place, z)
    sum += g->expected[place];
    EACH(place, x)
    f->expected[place] = factor * f->expected[place] + sum;
    struct starpu_codelet *codelet = !factor ? &set : factor == 1 ? &add : &mix;
    int worker = below(2) ? -1 : (int)below(starpu_worker_get_count());
    if (below(8)) {
        INSERT(codelet, mode, x->handle, STARPU_R, y->handle, STARPU_R, z->handle, VALUE(int, k),
               STARPU_EXECUTE_ON_WORKER, worker);
        return;
    }
    starpu_tag_declare_deps(next_tag + 1, 1, next_tag); /* later tasks on its data must not overtake it */
    INSERT(codelet, mode, x->handle, STARPU_R, y->handle, STARPU_R, z->handle, VALUE(int, k),
           STARPU_EXECUTE_ON_WORKER, worker, STARPU_TAG, next_tag + 1);
    next_tag += 2;
}

static void step(void)
{
    unsigned target = below(FAMILIES), sort = below(40);
    family *f = &families[target], *g = &families[(target + 1 + below(FAMILIES - 1)) % FAMILIES];
    const part *x = &f->parts[below((unsigned)f->count)];
    if (sort == 0) {
        check(f, x);
    } else if (sort == 1) {
        starpu_data_invalidate_submit(f->parts[0].handle);
        fill(f, (int)below(100));
    } else if (sort == 2) {
        starpu_data_wont_use(x->handle);
    } else if (sort == 3) {
        open_gates();
    } else {
        submit_task(f, x, g);
    }
}

START_TEST(random_programs_match_the_sequential_result)
{
    static const char *const policies[] = {"auto", "eager", "random", "dmda"};
    setenv("STARPU_SCHED", policies[_i % 4], 1);
    setenv("STARPU_NWORKER_PER_CUDA", _i % 3 ? "1" : "2", 1);
    START();
    state = (uint64_t)(test_setting("TEST_SEED", 1) + _i);
    for (int i = 0; i < FAMILIES; i++)
        open_family(&families[i], i);
    for (int i = 0; i < STEPS; i++)
        step();
    for (family *f = families; f < families + FAMILIES; f++) {
        starpu_data_partition_clean(f->parts[0].handle, 2,
                                    (starpu_data_handle_t[]){f->parts[4].handle, f->parts[5].handle});
        check(f, f->parts);
        starpu_data_unregister(f->parts[0].handle);
    }
    starpu_shutdown();
    ck_assert_int_eq(live_tiles, 0);
}
END_TEST

DEFINE_SUITE("starpu-random", TIMES(random_programs_match_the_sequential_result, (int)test_size(12, 120)))
