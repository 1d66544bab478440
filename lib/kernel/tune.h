/* Picks the group for each launch of a range. The first launches of each class of range try the candidates
 * in turn, as real work with a timer on it, so nothing runs twice and nothing waits. The caller locks. */
#ifndef HD_KERNEL_TUNE_H
#define HD_KERNEL_TUNE_H

#include "kernel/text.h"

enum { HD_CANDIDATES = 8, HD_TRIALS = 3, HD_RANGE_CLASSES = 16 };

typedef struct hd_candidate {
    size_t group[3];
    double pace;      /* the fewest seconds that it has taken for an item */
    int begun, timed; /* trials */
} hd_candidate;

typedef struct hd_range_class {
    uint32_t key;
    int count, best;
    bool settled;
    hd_candidate candidates[HD_CANDIDATES]; /* the first is the default */
} hd_range_class;

typedef struct hd_tuner {
    size_t max_items, max_shape[3];
    bool costly_groups; /* the driver compiles the kernel again for each group, so try few */
    bool changed;       /* since it was loaded */
    int count;
    hd_range_class classes[HD_RANGE_CLASSES];
} hd_tuner;

/* A launch whose time the tuner wants. */
typedef struct hd_trial {
    hd_range_class *ranges; /* NULL if it does not */
    hd_candidate *candidate;
    double items;
} hd_trial;

/* Sets `group`, and tells whether that choice is final. With a NULL `trial` it gives the best so far. */
bool hd_tuner_choose(hd_tuner *tuner, const size_t range[3], size_t group[3], hd_trial *trial);
/* Ends a trial, with negative seconds if it was not timed. */
void hd_tuner_record(hd_tuner *tuner, const hd_trial *trial, double seconds);

/* What has been learnt, finished or not, as lines of text. Loading ignores what it cannot use. */
void hd_tuner_save(const hd_tuner *tuner, hd_text *out);
void hd_tuner_load(hd_tuner *tuner, const char *text);

#endif
