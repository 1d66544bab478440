/* Memory that the program or its interfaces allocate on a node. */
#ifndef HD_SP_MEMORY_H
#define HD_SP_MEMORY_H

#include "layer.h"

/* Gives back what is kept for reuse, and unpins what the program has not freed. Later frees are direct. */
void hd_sp_stop_memory(void);

/* disk.c */
uintptr_t hd_sp_disk_allocate(unsigned node, size_t bytes);
void hd_sp_stop_disks(void);

#endif
