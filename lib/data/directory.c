/* The books of an array that has slices. */
#include "data/directory.h"

const hd_box *hd_box_of(const hd_datum *datum)
{
    return datum->parent ? &datum->shape.form->box : &hd_directory_of(datum)->grid.box;
}

bool hd_data_overlap(const hd_datum *a, const hd_datum *b)
{
    return a == b ||
           (a->root == b->root && a->bytes && b->bytes && hd_boxes_meet(hd_box_of(a), hd_box_of(b)));
}

static void free_directory(hd_directory *directory)
{
    hd_box_set_free(&directory->parts);
    hd_box_set_free(&directory->failures);
    free(directory);
}

/* The root may be anywhere by now, and have copies on their way. */
static void enter_first_part(const hd_store *store, hd_directory *directory, hd_box_entry *entry)
{
    hd_datum *root = directory->root;
    hd_part *part = hd_part_of(directory, entry);
    part->stamp = directory->clock = 1;
    for (int m = 0; m < store->memory_count; m++) {
        bool valid = hd_replica_is(&root->replicas[m], HD_VALID);
        hd_set_part(part, HD_HELD_THERE, m, valid);
        hd_set_part(part, HD_ARRIVES_THERE, m, root->replicas[m].arriving);
        directory->held[m] = valid ? hd_box_volume(&directory->grid.box) : 0;
        root->replicas[m].in_root = true;
    }
    if (hd_valid_replica(store, root, NULL))
        hd_box_set_insert(&directory->parts, entry);
    else
        free(entry);
}

static int open_directory(hd_store *store, hd_datum *root)
{
    size_t memories = (size_t)store->memory_count;
    hd_directory *directory = calloc(1, sizeof *directory + memories * sizeof *directory->held);
    if (!directory)
        return hd_no_memory();
    directory->root = root;
    directory->grid = hd_grid_of(&root->shape);
    const hd_box *all = &directory->grid.box;
    directory->parts =
        (hd_box_set){NULL, all->rank, sizeof(hd_part) + (memories + 31) / 32 * sizeof(uint64_t)};
    directory->slices = (hd_box_set){NULL, all->rank, sizeof root};
    directory->failures = (hd_box_set){NULL, all->rank, 0};
    bool failed = hd_load(root->failed, relaxed);
    hd_box_entry *part = hd_box_set_make(&directory->parts, all, NULL);
    if (!part || (failed && !hd_box_map_set(&directory->failures, all, NULL)) ||
        !(root->entry = hd_box_set_add(&directory->slices, all, root))) {
        free(part);
        free_directory(directory);
        return hd_no_memory();
    }
    root->listed = true;
    enter_first_part(store, directory, part);
    hd_set(directory->has_failures, failed, relaxed);
    hd_set(root->directory, directory, release);
    return 0;
}

int hd_store_open_directory(hd_store *store, hd_datum *root)
{
    if (hd_directory_of(root))
        return 0;
    hd_store_lock(store);
    int status = open_directory(store, root);
    hd_store_unlock(store);
    return status;
}

int hd_directory_add(hd_store *store, hd_datum *slice)
{
    assert(hd_is_locked(&store->lock));
    hd_datum *root = slice->root;
    hd_directory *directory = hd_directory_of(root);
    if (!(slice->entry = hd_box_set_make(&directory->slices, hd_box_of(slice), &slice)))
        return hd_no_memory();
    hd_set(slice->directory, directory, relaxed);
    directory->has_views |= !hd_is_exact(slice);
    bool at_home = root->home == HEDDLE_HOST && !hd_load(root->tracked, relaxed);
    hd_set(slice->tracked, !at_home, relaxed);
    hd_set(slice->written_in, hd_load(root->written_in, relaxed), relaxed);
    if (root->home >= 0) {
        slice->replicas[root->home].in_root = true;
        hd_set_state(store, &slice->replicas[root->home], at_home ? HD_VALID : HD_STALE);
    }
    hd_list_slice(slice);
    if (root->home >= 0 && !at_home) /* or policies would take it for far away */
        hd_refresh_state(store, slice, &root->replicas[root->home]);
    return 0;
}

void hd_directory_remove(hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    if (datum->listed)
        hd_box_set_remove(&directory->slices, datum->entry);
    free(datum->entry);
    hd_set(datum->directory, NULL, relaxed);
    /* Its root is going too, and nothing may be copied from the blocks that go first. */
    hd_box_set_free(&directory->parts);
    if (!datum->parent)
        free_directory(directory);
}

void hd_list_slice(hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    datum->idle_visits = 0;
    if (datum->listed)
        return;
    hd_box_set_insert(&directory->slices, datum->entry);
    datum->listed = true;
    hd_set(datum->failed,
           directory->all_failed || hd_box_set_next(&directory->failures, hd_box_of(datum), NULL), relaxed);
}

void hd_track_overlaps(hd_store *store, hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    hd_list_slice(datum);
    HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum))
        hd_track(store, hd_slice_of(directory, entry));
}

hd_datum *hd_copying_overlap(const hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum))
        if (hd_load(hd_slice_of(directory, entry)->copies, relaxed))
            return hd_slice_of(directory, entry);
    return NULL;
}

bool hd_may_be_written(const hd_datum *datum, bool seen)
{
    hd_directory *directory = hd_directory_of(datum);
    HD_EACH_BOX (entry, &directory->slices, hd_box_of(datum)) {
        hd_datum *other = hd_slice_of(directory, entry);
        if (other->writers || (!seen && !hd_load(other->tracked, relaxed)))
            return true;
    }
    return false;
}

bool hd_replica_holds(const hd_replica *replica, const hd_part *part)
{
    return hd_is_roots(replica) ? hd_part_is(part, HD_HELD_THERE, replica->memory)
                                : replica->as_of >= part->stamp;
}

bool hd_refresh_state(hd_store *store, hd_datum *datum, hd_replica *in)
{
    hd_directory *directory = hd_directory_of(datum);
    hd_replica *own = &datum->replicas[in->memory];
    bool whole = in->placed && !store->memories[in->memory].lost;
    size_t volume = 0;
    HD_EACH_BOX (entry, &directory->parts, hd_box_of(datum)) {
        hd_box box = hd_entry_box(&directory->parts, entry);
        if (!(whole &= hd_replica_holds(in, hd_part_of(directory, entry))))
            break;
        hd_box_clip(&box, hd_box_of(datum));
        volume += hd_box_volume(&box);
    }
    hd_list_slice(datum);
    own->in_root = hd_is_roots(in);
    hd_set_state(store, own, whole && volume ? HD_VALID : HD_STALE);
    return whole;
}

bool hd_is_held_elsewhere(const hd_store *store, const hd_part *part, const hd_replica *except)
{
    for (int m = 0; m < store->memory_count; m++) {
        const hd_replica *own = part->owner ? &part->owner->replicas[m] : NULL;
        if ((hd_part_is(part, HD_HELD_THERE, m) && !(except && hd_is_roots(except) && except->memory == m)) ||
            (own && own != except && own->as_of >= part->stamp))
            return true;
    }
    return false;
}

void hd_directory_forget(hd_store *store, hd_replica *replica)
{
    hd_directory *directory = hd_directory_of(replica->datum);
    int m = replica->memory;
    if (!hd_is_roots(replica)) {
        replica->as_of = 0;
        replica->datum->sole = replica->datum->sole == replica ? NULL : replica->datum->sole;
        if (!replica->in_root && !replica->arriving)
            hd_make_stale(store, replica);
        return;
    }
    HD_EACH_BOX (entry, &directory->parts, &directory->grid.box)
        hd_set_part(hd_part_of(directory, entry), HD_HELD_THERE, m, false);
    directory->held[m] = 0;
    HD_EACH_BOX (entry, &directory->slices, &directory->grid.box) {
        hd_datum *slice = hd_slice_of(directory, entry);
        slice->sole = slice->sole == replica ? NULL : slice->sole;
        if (slice->replicas[m].in_root && !slice->replicas[m].arriving) {
            hd_set_state(store, &slice->replicas[m], HD_STALE);
            hd_list_forget(&store->memories[m].finished, &slice->replicas[m].finished);
        }
    }
}

int hd_directory_write(hd_store *store, hd_datum *datum, hd_replica *to)
{
    hd_directory *directory = hd_directory_of(datum);
    const hd_box *box = hd_box_of(datum);
    hd_box_entry *made = NULL;
    hd_tidy_parts(datum);
    if (!hd_box_map_split(&directory->parts, box) ||
        (to && !(made = hd_box_set_make(&directory->parts, box, NULL))))
        return hd_no_memory();
    HD_EACH_BOX (entry, &directory->parts, box) {
        hd_box old = hd_entry_box(&directory->parts, entry);
        for (int m = 0; m < store->memory_count; m++)
            directory->held[m] -=
                hd_part_is(hd_part_of(directory, entry), HD_HELD_THERE, m) ? hd_box_volume(&old) : 0;
        hd_box_set_remove(&directory->parts, entry);
        free(entry);
    }
    if (!to)
        return 0;
    hd_part *part = hd_part_of(directory, made);
    part->stamp = ++directory->clock;
    if (hd_is_roots(to)) {
        hd_set_part(part, HD_HELD_THERE, to->memory, true);
        directory->held[to->memory] += hd_box_volume(box);
    } else {
        part->owner = datum;
        to->as_of = part->stamp;
    }
    hd_box_set_insert(&directory->parts, made);
    return 0;
}
