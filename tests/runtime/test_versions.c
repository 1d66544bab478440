/* What a library that is built on the runtime uses: versions, out-of-date values and its own refusals. */
#include "fixture.h"

static uint64_t version_of(heddle_data data)
{
    uint64_t version;
    assert_ok(heddle_data_version(rt, data, true, &version));
    return version;
}

static int add_one(void *data)
{
    return HEDDLE_SUBMIT(rt, &add, heddle_update(*(heddle_data *)data), heddle_int(1));
}

enum change { TASK, ACQUIRE, DISCARD, REFUSAL, REDUCTION, REPLAY, OWN_TILE, PARENT, ARRAY, CHANGES };

START_TEST(every_kind_of_change_gives_a_new_version)
{
    start("cpus=1");
    int64_t home[4] = {0};
    heddle_data parent = heddle_vector(rt, home, 4, 8);
    assert_ok(heddle_partition(rt, parent, 2, 0, 0));
    heddle_data x = heddle_tile(rt, parent, 0, 0, 0);
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    heddle_region *region;
    assert_ok(heddle_record(rt, &region, add_one, &x));
    for (int i = 0; i < 3; i++) /* so that the next replay could reuse the edges */
        assert_ok(heddle_replay(rt, region, NULL, 0));
    uint64_t before = version_of(x);
    switch (_i) {
    case TASK:
        assert_ok(add_one(&x));
        break;
    case ACQUIRE:
        assert_ok(heddle_acquire(rt, heddle_write(x), NULL));
        break;
    case DISCARD:
        assert_ok(heddle_discard(rt, x));
        break;
    case REFUSAL:
        ck_assert_int_ne(HEDDLE_SUBMIT(rt, NULL, heddle_write(x)), 0);
        break;
    case REDUCTION:
        assert_ok(heddle_begin_reduction(rt, x, HEDDLE_RESTART, &zero, &accumulate));
        break;
    case REPLAY:
        assert_ok(heddle_replay(rt, region, NULL, 0));
        break;
    case OWN_TILE:
        assert_ok(add_one((heddle_data[]){heddle_tile(rt, x, 1, 0, 0)}));
        break;
    case PARENT:
        assert_ok(add_one(&parent));
        break;
    default:
        assert_ok(heddle_wait(rt));
        assert_ok(heddle_data_version(rt, x, false, &before));
        home[1]++;
        assert_ok(heddle_wait(rt));
    }
    uint64_t after = version_of(x);
    ck_assert_uint_ne(after, before);
    ck_assert_uint_eq(version_of(x), after);
    heddle_stop(rt);
}
END_TEST

START_TEST(reads_waits_and_siblings_keep_the_version)
{
    start_devices((test_config){0}, "cpus=1");
    int64_t home[2] = {0};
    heddle_data parent = heddle_vector(rt, home, 2, 8);
    assert_ok(heddle_partition(rt, parent, 1, 0, 0));
    heddle_data x = heddle_tile(rt, parent, 0, 0, 0), sibling = heddle_tile(rt, parent, 1, 0, 0);
    SUBMIT(&set, heddle_write(parent), heddle_int(5), on_cpu());
    uint64_t before = version_of(x);
    for (int round = 0; round < 3; round++) {
        SUBMIT(&accumulate, heddle_update(sibling), heddle_read(x), on_device(0));
        SUBMIT(&nothing, heddle_read(parent));
        assert_ok(heddle_wait(rt));
        ck_assert_uint_eq(version_of(x), before);
    }
    ck_assert_int_eq(heddle_data_version(rt, x, true, NULL), HEDDLE_BAD_ARGUMENT);
    assert_ok(heddle_unregister(rt, parent));
    ck_assert_int_eq(heddle_data_version(rt, x, true, &before), HEDDLE_BAD_HANDLE);
    stop();
}
END_TEST

START_TEST(an_out_of_date_value_is_kept_but_cannot_be_read)
{
    start("cpus=1");
    int64_t home[4] = {7, 7, 7, 7};
    heddle_data parent = heddle_vector(rt, home, 4, 8);
    assert_ok(heddle_partition(rt, parent, 2, 0, 0));
    heddle_data x = heddle_tile(rt, parent, 0, 0, 0);
    assert_ok(heddle_partition(rt, x, 1, 0, 0));
    assert_ok(heddle_set_out_of_date(rt, x, true));
    heddle_data barred[] = {parent, x, heddle_tile(rt, x, 1, 0, 0)};
    for (size_t i = 0; i < LENGTH(barred); i++) {
        ck_assert_int_eq(heddle_acquire(rt, heddle_read(barred[i]), NULL), HEDDLE_NO_VALUE);
        ck_assert_int_eq(HEDDLE_SUBMIT(rt, &nothing, heddle_read(barred[i])), HEDDLE_NO_VALUE);
        ck_assert_int_eq(heddle_wait(rt), HEDDLE_NO_VALUE);
    }
    ck_assert_int_eq(value_of(heddle_tile(rt, parent, 1, 0, 0)), 7);
    assert_ok(heddle_set_out_of_date(rt, x, false));
    ck_assert_int_eq(value_of(parent), 7);
    stop();
}
END_TEST

static int refuse(void *user)
{
    (void)user;
    heddle_refuse(rt, heddle_fail(HEDDLE_UNSUPPORTED, "the library says no"));
    return 0;
}

static int refuse_in_body(heddle_call *call)
{
    return refuse(call);
}

START_TEST(a_librarys_refusal_reaches_the_wait_or_the_record)
{
    static const heddle_codelet refusing = HEDDLE_CODELET(.name = "refusing", .cpu = refuse_in_body);
    start("cpus=1");
    heddle_region *region;
    assert_ok(heddle_refuse(rt, 0));
    if (_i == 0)
        refuse(NULL);
    else if (_i == 1)
        SUBMIT(&refusing);
    ck_assert_int_ne(_i == 2 ? heddle_record(rt, &region, refuse, NULL) : heddle_wait(rt), 0);
    ck_assert_ptr_nonnull(strstr(heddle_error(), "the library says no"));
    stop();
}
END_TEST

DEFINE_SUITE("versions", TIMES(every_kind_of_change_gives_a_new_version, CHANGES),
             ONCE(reads_waits_and_siblings_keep_the_version),
             ONCE(an_out_of_date_value_is_kept_but_cannot_be_read),
             TIMES(a_librarys_refusal_reaches_the_wait_or_the_record, 3))
