#include "kernel/tune.h"

#include <stdlib.h>
#include <string.h>

/* A smaller launch takes about as long in any groups, and timing it would measure noise. */
enum { LEAST_TUNED_LOG = 15, MAX_GROUP_LOG = 10 };

/* A candidate must beat the default by this factor, so that noise changes nothing. */
static const double margin = 1.02;
static const double attoseconds = 1e18;

static uint32_t ceiling_log(size_t n, uint32_t most)
{
    uint32_t log = 0;
    while (log < most && ((size_t)1 << log) < n)
        log++;
    return log;
}

/* A byte for the order of each extent, as far as that can matter to a group, and one for that of the size. */
static uint32_t class_of(const size_t range[3])
{
    uint32_t key = 0, size = 0;
    for (int axis = 0; axis < 3; axis++) {
        key |= ceiling_log(range[axis], MAX_GROUP_LOG) << 8 * axis;
        size += ceiling_log(range[axis], 40);
    }
    return key | (size < LEAST_TUNED_LOG ? 0 : size / 4) << 24;
}

/* Fits a group of at most `items` and `rows` into the class's ranges and the device's limits. */
static void shape_group(const hd_tuner *tuner, uint32_t key, size_t items, size_t rows, size_t group[3])
{
    while (items > 1 && items > tuner->max_items)
        items /= 2;
    for (int axis = 0; axis < 3; axis++) {
        size_t extent = (size_t)1 << (key >> 8 * axis & 0xff),
               side = axis == 0 && rows < items ? rows : items;
        while (side > 1 && (side > extent || side > tuner->max_shape[axis]))
            side /= 2;
        group[axis] = side;
        items /= side;
    }
}

static hd_candidate *find_candidate(hd_range_class *ranges, const size_t group[3])
{
    for (int i = 0; i < ranges->count; i++)
        if (memcmp(ranges->candidates[i].group, group, sizeof ranges->candidates[i].group) == 0)
            return &ranges->candidates[i];
    return NULL;
}

static void list_candidates(const hd_tuner *tuner, hd_range_class *ranges)
{
    /* Items and rows. A range of one dimension takes all the items as rows. */
    static const size_t shapes[HD_CANDIDATES][2] = {{256, 128}, {1024, 1024}, {128, 128}, {512, 128},
                                                    {256, 32},  {256, 256},   {512, 32},  {64, 64}};
    bool flat = (ranges->key & 0xffff00) == 0;
    for (int i = 0; i < (tuner->costly_groups ? 2 : HD_CANDIDATES); i++) {
        size_t *group = ranges->candidates[ranges->count].group;
        shape_group(tuner, ranges->key, shapes[i][0], shapes[i][!flat], group);
        ranges->count += !find_candidate(ranges, group);
    }
    ranges->settled = ranges->count == 1;
}

static hd_range_class *find_class(hd_tuner *tuner, uint32_t key)
{
    for (int i = 0; i < tuner->count; i++)
        if (tuner->classes[i].key == key)
            return &tuner->classes[i];
    if (key >> 24 == 0 || tuner->count == HD_RANGE_CLASSES)
        return NULL;
    hd_range_class *ranges = &tuner->classes[tuner->count++];
    *ranges = (hd_range_class){.key = key};
    list_candidates(tuner, ranges);
    return ranges;
}

bool hd_tuner_choose(hd_tuner *tuner, const size_t range[3], size_t group[3], hd_trial *trial)
{
    uint32_t key = class_of(range);
    hd_range_class *ranges = find_class(tuner, key);
    if (trial)
        *trial = (hd_trial){0};
    if (!ranges) {
        /* Where groups are costly, one serves all small ranges. */
        if (tuner->costly_groups)
            key = MAX_GROUP_LOG;
        shape_group(tuner, key, tuner->costly_groups ? 32 : 256, 256, group);
        return true;
    }
    hd_candidate *chosen = &ranges->candidates[ranges->best];
    if (trial && !ranges->settled) {
        hd_candidate *least = ranges->candidates;
        for (int i = 1; i < ranges->count; i++)
            if (ranges->candidates[i].begun < least->begun)
                least = &ranges->candidates[i];
        if (least->begun < HD_TRIALS) {
            chosen = least;
            chosen->begun++;
            *trial = (hd_trial){ranges, chosen, (double)range[0] * (double)range[1] * (double)range[2]};
        }
    }
    memcpy(group, chosen->group, sizeof chosen->group);
    return ranges->settled;
}

static void rank_candidates(hd_range_class *ranges)
{
    ranges->best = 0;
    ranges->settled = true;
    double to_beat = ranges->candidates[0].pace / margin;
    for (int i = 0; i < ranges->count; i++) {
        const hd_candidate *candidate = &ranges->candidates[i];
        ranges->settled &= candidate->timed >= HD_TRIALS;
        if (candidate->timed && candidate->pace < to_beat) {
            ranges->best = i;
            to_beat = candidate->pace;
        }
    }
}

void hd_tuner_record(hd_tuner *tuner, const hd_trial *trial, double seconds)
{
    hd_candidate *candidate = trial->candidate;
    if (seconds < 0) {
        candidate->begun--;
        return;
    }
    /* Other lanes can only slow a launch down, so the best trial is the truest. */
    double pace = seconds / trial->items;
    if (!candidate->timed++ || pace < candidate->pace)
        candidate->pace = pace;
    rank_candidates(trial->ranges);
    tuner->changed = true;
}

void hd_tuner_save(const hd_tuner *tuner, hd_text *out)
{
    for (const hd_range_class *ranges = tuner->classes; ranges < tuner->classes + tuner->count; ranges++)
        for (const hd_candidate *c = ranges->candidates; c < ranges->candidates + ranges->count; c++)
            if (c->timed && c->pace < 1)
                hd_text_print(out, "%u %zu %zu %zu %d %llu\n", ranges->key, c->group[0], c->group[1],
                              c->group[2], c->timed, (unsigned long long)(c->pace * attoseconds));
}

static bool is_class(unsigned long long key)
{
    return key <= UINT32_MAX && (key & 0xff) <= MAX_GROUP_LOG && (key >> 8 & 0xff) <= MAX_GROUP_LOG &&
           (key >> 16 & 0xff) <= MAX_GROUP_LOG;
}

void hd_tuner_load(hd_tuner *tuner, const char *text)
{
    for (;;) {
        enum { KEY, ROWS, COLS, LAYERS, TIMED, PACE, FIELDS };
        unsigned long long line[FIELDS];
        for (int i = 0; i < FIELDS; i++) {
            char *end;
            line[i] = strtoull(text, &end, 10);
            if (end == text)
                return;
            text = end;
        }
        hd_range_class *ranges = is_class(line[KEY]) ? find_class(tuner, (uint32_t)line[KEY]) : NULL;
        hd_candidate *candidate =
            ranges ? find_candidate(ranges, (size_t[]){line[ROWS], line[COLS], line[LAYERS]}) : NULL;
        if (candidate && line[TIMED] <= HD_TRIALS) {
            candidate->begun = candidate->timed = (int)line[TIMED];
            candidate->pace = (double)line[PACE] / attoseconds;
            rank_candidates(ranges);
        }
    }
}
