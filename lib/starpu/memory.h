/* Memory that the program or its interfaces allocate on a node. */
#ifndef HD_SP_MEMORY_H
#define HD_SP_MEMORY_H

#include "layer.h"

/* Where the program lets data spill, or NULL. */
const char *hd_sp_swap_folder(void);

/* disk.c */
uintptr_t hd_sp_disk_allocate(unsigned node, size_t bytes);
void hd_sp_stop_disks(void);

#endif
