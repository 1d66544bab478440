/* Keeps the calls that make a region. */
#ifndef HD_RECORD_H
#define HD_RECORD_H

#include "replay/region.h"

int hd_record_submission(heddle_region *region, const heddle_codelet *codelet, const heddle_arg *args,
                         size_t count);
int hd_record_discard(heddle_region *region, heddle_data data);
int hd_record_unregistration(heddle_region *region, heddle_data data);
int hd_record_reduction(heddle_region *region, heddle_data data, bool accumulate,
                        const heddle_codelet *identity, const heddle_codelet *combine);
/* Keeps this thread's message if it is the region's first refusal. Returns `status`. */
int hd_refuse_in_region(heddle_region *region, int status);
/* At the end of the recording. Gives its first refusal. */
int hd_complete_region(heddle_region *region);
void hd_free_region(heddle_region *region); /* that is in no list */

/* These take the takeover lock. */
void hd_forget_region(heddle_region *forgotten);
void hd_forget_regions(hd_runtime *rt);

#endif
