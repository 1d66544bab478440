/* Joins parts, or going by rows and then by columns would leave one for each element.
 *
 * The joined part has the latest of their stamps, so a slice's own block may fetch again what it has. */
#include "data/directory.h"

static const uint64_t ARRIVING = 0xaaaaaaaaaaaaaaaaU; /* those of a part's bits */

static size_t words_of(const hd_directory *directory)
{
    return (directory->parts.value_size - sizeof(hd_part)) / sizeof(uint64_t);
}

/* A copy looks for its parts as they were, so none that is arriving may change. */
static bool are_alike(const hd_directory *directory, const hd_part *a, const hd_part *b)
{
    for (size_t word = 0; word < words_of(directory); word++)
        if (a->bits[word] != b->bits[word] || a->bits[word] & ARRIVING)
            return false;
    return !a->owner && !b->owner;
}

/* Without the memory, they stay apart. */
static void join(hd_directory *directory, const hd_box *box, const hd_part *like, uint64_t stamp)
{
    hd_box_entry *joined = hd_box_set_make(&directory->parts, box, like);
    if (!joined)
        return;
    hd_part_of(directory, joined)->stamp = stamp;
    hd_box_map_replace(&directory->parts, joined);
}

void hd_coalesce_parts(hd_directory *directory, const hd_box *box)
{
    const hd_part *first = NULL;
    size_t volume = 0, count = 0;
    uint64_t stamp = 0;
    HD_EACH_BOX (entry, &directory->parts, box) {
        const hd_part *part = hd_part_of(directory, entry);
        hd_box own = hd_entry_box(&directory->parts, entry);
        first = first ? first : part;
        if (!hd_box_contains(box, &own) || !are_alike(directory, first, part))
            return;
        volume += hd_box_volume(&own);
        stamp = part->stamp > stamp ? part->stamp : stamp;
        count++;
    }
    if (count > 1 && volume == hd_box_volume(box))
        join(directory, box, first, stamp);
}

/* More than the halo of a tile meets in three dimensions. */
static bool meets_many(const hd_directory *directory, const hd_box *box)
{
    enum { MANY = 64 };
    int count = 0;
    for (hd_box_entry *entry = NULL;
         count <= MANY && (entry = hd_box_set_next(&directory->parts, box, entry));)
        count++;
    return count > MANY;
}

/* Once a root's replica has it, its writer's block is just a copy. */
static void disown_if_held(const hd_directory *directory, hd_part *part)
{
    for (size_t word = 0; word < words_of(directory); word++)
        if (part->bits[word] & ~ARRIVING)
            part->owner = NULL;
}

bool hd_tidy_parts(const hd_datum *datum)
{
    hd_directory *directory = hd_directory_of(datum);
    const hd_box *box = hd_box_of(datum);
    if (!meets_many(directory, box))
        return false;
    HD_EACH_BOX (entry, &directory->parts, box)
        disown_if_held(directory, hd_part_of(directory, entry));
    /* Parts come in the order of memory, so neighbours mostly follow each other. */
    for (hd_box_entry *first = hd_box_set_next(&directory->parts, box, NULL), *next; first; first = next) {
        hd_box run = hd_entry_box(&directory->parts, first);
        size_t count = 1;
        for (next = first; (next = hd_box_set_next(&directory->parts, box, next)); count++) {
            hd_box other = hd_entry_box(&directory->parts, next);
            if (!are_alike(directory, hd_part_of(directory, first), hd_part_of(directory, next)) ||
                !hd_box_join(&run, &other))
                break;
        }
        if (count > 1)
            hd_coalesce_parts(directory, &run);
    }
    return meets_many(directory, box);
}
