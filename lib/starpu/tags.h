/* Tags. These need the lock. */
#ifndef HD_SP_TAGS_H
#define HD_SP_TAGS_H

#include "job.h"

/* Ties a job that is being submitted to its tag, and to its turn on its worker. */
void hd_sp_bind_tags(hd_sp_job *job);
void hd_sp_fire_tags(hd_sp_job *job);
void hd_sp_unbind_tags(hd_sp_job *job);

#endif
