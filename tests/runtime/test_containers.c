/* The sets of boxes and the pool, against plain arrays that are slow and surely right. */
#include "base/boxes.h"
#include "base/pool.h"
#include "base/random.h"
#include "suite.h"

#include <stdlib.h>

enum { SIDE = 6, RANK = 3, CELLS = SIDE * SIDE * SIDE };

static hd_box random_box(uint64_t *random)
{
    hd_box box = {.rank = RANK};
    for (int a = 0; a < RANK; a++) {
        box.first[a] = hd_random(random) % SIDE;
        box.end[a] = box.first[a] + 1 + hd_random(random) % (SIDE - box.first[a]);
    }
    return box;
}

static hd_box cell_at(size_t number)
{
    hd_box cell = {.rank = RANK};
    for (int a = 0; a < RANK; number /= SIDE, a++)
        cell.end[a] = (cell.first[a] = number % SIDE) + 1;
    return cell;
}

START_TEST(a_set_finds_exactly_the_boxes_that_meet_one)
{
    enum { MOST = 60 };
    uint64_t random = (uint64_t)_i;
    hd_box_set set = {NULL, RANK, sizeof(void *)};
    hd_box boxes[MOST];
    hd_box_entry *entries[MOST] = {0};
    for (int round = 0; round < 1000; round++) {
        size_t changed = hd_random(&random) % MOST;
        if (entries[changed])
            hd_box_set_remove(&set, entries[changed]);
        free(entries[changed]);
        boxes[changed] = random_box(&random);
        entries[changed] =
            hd_random(&random) % 4 ? hd_box_set_add(&set, &boxes[changed], &boxes[changed]) : NULL;
        hd_box query = random_box(&random);
        int found[MOST] = {0};
        HD_EACH_BOX (entry, &set, &query)
            found[(hd_box *)hd_entry_item(&set, entry) - boxes]++;
        for (int i = 0; i < MOST; i++)
            if (found[i] != (entries[i] && hd_boxes_meet(&boxes[i], &query)))
                ck_abort_msg("box %d was found %d times in round %d", i, found[i], round);
    }
    hd_box_set_free(&set);
}
END_TEST

START_TEST(a_map_gives_each_element_its_latest_value)
{
    uint64_t random = (uint64_t)_i;
    hd_box_set map = {NULL, RANK, sizeof(size_t)};
    size_t expected[CELLS] = {0};
    for (size_t round = 1; round < 200; round++) {
        hd_box box = random_box(&random);
        size_t value = round % 3 ? round : 0;
        ck_assert(value ? hd_box_map_set(&map, &box, &value) : hd_box_map_erase(&map, &box));
        for (size_t i = 0; i < CELLS; i++) {
            hd_box cell = cell_at(i);
            size_t sum = 0;
            expected[i] = hd_box_contains(&box, &cell) ? value : expected[i];
            HD_EACH_BOX (entry, &map, &cell)
                sum += *(size_t *)hd_entry_value(&map, entry);
            if (sum != expected[i])
                ck_abort_msg("element %zu is %zu, not %zu", i, sum, expected[i]);
        }
    }
    hd_box_set_free(&map);
}
END_TEST

static void take(hd_pool *pool, size_t size, hd_block *block)
{
    if (hd_pool_take(pool, size, 0, block))
        return;
    hd_slab *slab = hd_pool_plan(pool, size, 0, SIZE_MAX / 2);
    ck_assert_ptr_nonnull(slab);
    slab->buffer = slab;
    hd_pool_add(pool, slab);
    ck_assert(hd_pool_take(pool, size, 0, block));
}

START_TEST(a_pools_blocks_never_overlap_waste_little_and_join_again)
{
    enum { MOST = 100 };
    uint64_t random = (uint64_t)_i;
    hd_pool pool = {0};
    hd_block blocks[MOST] = {{0}};
    size_t peak = 0;
    for (int round = 0; round < 20000; round++) {
        hd_block *block = &blocks[hd_random(&random) % MOST];
        if (block->size)
            hd_pool_give(&pool, block);
        take(&pool, 1 + hd_random(&random) % ((size_t)1 << (8 + round % 15)), block);
        peak = pool.used > peak ? pool.used : peak;
        bool right = block->offset % 256 == 0 && block->offset + block->size <= hd_slab_of(block)->bytes;
        for (const hd_block *other = blocks; other < blocks + MOST; other++)
            right &= other == block || other->buffer != block->buffer ||
                     other->offset >= block->offset + block->size ||
                     block->offset >= other->offset + other->size;
        if (!right)
            ck_abort_msg("the block of round %d is misplaced", round);
    }
    ck_assert_uint_le(pool.held, 3 * peak);
    for (int i = 0; i < MOST; i++)
        hd_pool_give(&pool, &blocks[i]);
    ck_assert_uint_eq(pool.used, 0);
    for (hd_slab *slab; (slab = hd_pool_take_idle(&pool, 0));)
        hd_pool_retire(&pool, slab);
    ck_assert_uint_eq(pool.held, 0);
    hd_pool_close(&pool);
}
END_TEST

DEFINE_SUITE("containers", TIMES(a_set_finds_exactly_the_boxes_that_meet_one, 4),
             TIMES(a_map_gives_each_element_its_latest_value, 4),
             TIMES(a_pools_blocks_never_overlap_waste_little_and_join_again, 4))
