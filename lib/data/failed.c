/* Which values are marked failed. */
#include "data/directory.h"

void hd_mark_failed(hd_store *store, hd_datum *datum, const hd_box *box)
{
    hd_directory *directory = hd_directory_of(datum);
    hd_set(store->has_had_failures, true, relaxed);
    if (!directory) {
        hd_set(datum->failed, true, relaxed);
        return;
    }
    if (!hd_box_map_set(&directory->failures, box, NULL)) {
        directory->all_failed = true;
        box = &directory->grid.box;
    }
    hd_set(directory->has_failures, true, relaxed);
    HD_EACH_BOX (entry, &directory->slices, box)
        hd_set(hd_slice_of(directory, entry)->failed, true, relaxed);
}

void hd_store_fail(hd_store *store, hd_datum *datum)
{
    hd_store_lock(store);
    hd_mark_failed(store, datum, hd_directory_of(datum) ? hd_box_of(datum) : NULL);
    hd_store_unlock(store);
}

static bool has_failed_part(const hd_directory *directory, const hd_datum *datum)
{
    return directory->all_failed || hd_box_set_next(&directory->failures, hd_box_of(datum), NULL);
}

static bool may_be_failed(const hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    return directory ? hd_load(directory->has_failures, relaxed)
                     : hd_load(((hd_datum *)datum)->failed, relaxed);
}

bool hd_store_is_failed(hd_store *store, const hd_datum *datum)
{
    if (hd_likely(!may_be_failed(datum)))
        return false;
    hd_store_lock(store);
    hd_directory *directory = hd_directory_of(datum);
    bool failed = directory ? has_failed_part(directory, datum) : may_be_failed(datum);
    hd_store_unlock(store);
    return failed;
}

static void clear(hd_store *store, hd_datum *datum)
{
    hd_set(datum->failed, false, relaxed);
    hd_store_set_cause(store, datum, NULL);
}

/* Without the memory to cut a failure out, it stays. */
static void heal_parts(hd_store *store, hd_directory *directory, const hd_datum *datum)
{
    hd_box_map_erase(&directory->failures, hd_box_of(datum));
    directory->all_failed &= !hd_box_contains(hd_box_of(datum), &directory->grid.box);
    hd_set(directory->has_failures, directory->all_failed || directory->failures.top, relaxed);
    HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum)) {
        hd_datum *slice = hd_slice_of(directory, entry);
        if (hd_load(slice->failed, relaxed) && !has_failed_part(directory, slice))
            clear(store, slice);
    }
}

void hd_store_heal(hd_store *store, hd_datum *datum)
{
    if (hd_likely(!may_be_failed(datum)))
        return;
    hd_store_lock(store);
    if (hd_directory_of(datum))
        heal_parts(store, hd_directory_of(datum), datum);
    else
        clear(store, datum);
    hd_store_unlock(store);
}
